//! What ARO offers in every region: versions, and the operators that need a managed identity.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::cluster::{Cluster, DEFAULT_VERSION};
use super::{Error, State};
use crate::kube::text;
use crate::stand_in::Reply;

pub const VERSIONS: [&str; 4] = [DEFAULT_VERSION, "4.19.21", "4.20.3", "4.20.15"];
/// The same in each of those versions.
pub const OPERATORS: [&str; 8] = [
    "aro-operator",
    "cloud-controller-manager",
    "cloud-network-config",
    "disk-csi-driver",
    "file-csi-driver",
    "image-registry",
    "ingress",
    "machine-api",
];

pub(super) fn role_set(minor: &str) -> Reply {
    if !VERSIONS
        .iter()
        .any(|it| it.starts_with(&format!("{minor}.")))
    {
        let message = format!(
            "The Resource platformWorkloadIdentityRoleSet with version '{minor}' was not found."
        );
        return Error::new("ResourceNotFound", &message).reply(404);
    }
    let roles = OPERATORS.map(|name| json!({"operatorName": name}));
    let properties = json!({"openShiftVersion": minor, "platformWorkloadIdentityRoles": roles});
    Reply::json(200, &json!({"name": minor, "properties": properties}))
}

impl State {
    pub(super) fn registration(&self, login: &str) -> Reply {
        let state = if self.faults.any(login, |faults| faults.is_unregistered) {
            "NotRegistered"
        } else {
            "Registered"
        };
        let provider =
            json!({"namespace": "Microsoft.RedHatOpenShift", "registrationState": state});
        Reply::json(200, &provider)
    }

    pub(super) fn versions(&self, login: &str) -> Reply {
        let offered = VERSIONS
            .into_iter()
            .filter(|version| !self.is_withdrawn(login, version))
            .map(|version| json!({"name": version, "properties": {"version": version}}));
        Reply::json(200, &json!({"value": Vec::from_iter(offered)}))
    }

    pub(super) fn is_withdrawn(&self, name: &str, version: &str) -> bool {
        self.faults.any(name, |faults| {
            faults.withdrawn_version.as_deref() == Some(version)
        })
    }

    /// A new cluster has a service principal, or an identity of its own and one for each operator.
    pub(super) fn check_identities(&self, cluster: &Cluster) -> Result<(), Error> {
        const TARGET: &str =
            "properties.platformWorkloadIdentityProfile.platformWorkloadIdentities";
        let invalid = |message| Err(Error::new("InvalidParameter", message).target(TARGET));
        let profile = &cluster.body["properties"]["platformWorkloadIdentityProfile"];
        let (own, has_principal) = (identities_of(cluster), !cluster.client_id().is_empty());
        let operators = match profile["platformWorkloadIdentities"].as_object() {
            None if has_principal && own.is_empty() => return Ok(()),
            Some(operators) if !has_principal => operators,
            _ => {
                return invalid(
                    "Exactly one of a service principal and platform workload identities is needed.",
                );
            }
        };
        if own.len() != 1 || cluster.body["identity"]["type"] != "UserAssigned" {
            return invalid(
                "The provided cluster identity is invalid; there should be exactly one.",
            );
        }
        let id_of = |identity: &Value| text(&identity["resourceId"]).to_lowercase();
        if BTreeSet::from_iter(operators.values().map(id_of)).len() != operators.len() {
            return invalid("A resource id is used by multiple identities.");
        }
        if BTreeSet::from_iter(operators.keys().map(String::as_str)) != OPERATORS.into() {
            let message = format!(
                "There's a mismatch between the required and expected set of platform workload identities. The \
                 required platform workload identities are '{OPERATORS:?}'"
            );
            return Err(Error::new("PlatformWorkloadIdentityMismatch", &message).target(TARGET));
        }
        if self.clusters.values().any(|it| identities_of(it) == own) {
            let message = "The provided cluster identity is already in use by a cluster.";
            return Err(Error::new("DuplicateClientID", message));
        }
        Ok(())
    }
}

fn identities_of(cluster: &Cluster) -> Vec<String> {
    let assigned = cluster.body["identity"]["userAssignedIdentities"].as_object();
    let ids = assigned.into_iter().flat_map(|assigned| assigned.keys());
    ids.map(|id| id.to_lowercase()).collect()
}
