//! The bodies of the writes to an ARO cluster.

use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value, json};
use slipway_api::provider::{AroClusterParameters, AroEgress, AroNetwork};
use slipway_api::short_digest;

use super::ClusterId;
use crate::cloud::without_nulls;

/// The login of a cluster's service principal.
pub(crate) struct Principal {
    pub client_id: String,
    pub client_secret: SecretString,
}

impl Principal {
    /// The function works out the same, to tell whether Azure has the tenant's present secret.
    pub fn digest(&self) -> String {
        short_digest(&format!(
            "{} {}",
            self.client_id,
            self.client_secret.expose_secret()
        ))
    }

    fn profile(&self) -> Value {
        json!({"clientId": self.client_id, "clientSecret": self.client_secret.expose_secret()})
    }
}

/// It has no `Debug`, because it holds secrets.
pub(crate) struct Request {
    pub(super) json: Value,
}

impl Request {
    pub fn create(
        id: &ClusterId,
        spec: &AroClusterParameters,
        network: &AroNetwork,
        tags: &BTreeMap<String, String>,
        principal: Option<&Principal>,
        pull_secret: Option<&str>,
    ) -> Self {
        let switch = |is_on| if is_on { "Enabled" } else { "Disabled" };
        let managed_group = spec
            .managed_resource_group_name
            .clone()
            .unwrap_or_else(|| format!("{}-managed", id.name));
        let (at_host, encryption_set) = (
            switch(spec.encryption.at_host),
            &spec.encryption.disk_encryption_set_id,
        );
        let identities = spec.managed_identities.as_ref();
        let operators = identities.map(|identities| {
            let named = identities
                .operators
                .iter()
                .map(|(name, id)| (name.clone(), json!({"resourceId": id})));
            named.collect::<Map<_, _>>()
        });
        let json = without_nulls(json!({
            "location": spec.location,
            "tags": tags,
            "identity": identities.map(|it| json!({"type": "UserAssigned", "userAssignedIdentities": {&it.cluster: {}}})),
            "properties": {
                "clusterProfile": {
                    "domain": spec.domain.as_ref().unwrap_or(&id.name),
                    "version": spec.version,
                    "resourceGroupId": format!("/subscriptions/{}/resourceGroups/{managed_group}", id.subscription),
                    "fipsValidatedModules": switch(spec.fips),
                    "pullSecret": pull_secret,
                },
                "networkProfile": {
                    "podCidr": spec.pod_cidr.as_deref().unwrap_or("10.128.0.0/14"),
                    "serviceCidr": spec.service_cidr.as_deref().unwrap_or("172.30.0.0/16"),
                    "outboundType": match spec.egress {
                        AroEgress::LoadBalancer => "Loadbalancer",
                        AroEgress::UserDefinedRouting => "UserDefinedRouting",
                    },
                    "preconfiguredNSG": switch(network.preconfigured_nsg),
                },
                "masterProfile": {
                    "vmSize": spec.control_plane.machine_size.as_deref().unwrap_or("Standard_D8s_v5"),
                    "subnetId": network.control_plane_subnet_id,
                    "encryptionAtHost": at_host,
                    "diskEncryptionSetId": encryption_set,
                },
                "workerProfiles": [{
                    "name": "worker",
                    "vmSize": spec.workers.machine_size.as_deref().unwrap_or("Standard_D4s_v5"),
                    "count": spec.workers.count.unwrap_or(3),
                    "diskSizeGB": spec.workers.disk_size_gib.unwrap_or(128),
                    "subnetId": network.worker_subnet_id,
                    "encryptionAtHost": at_host,
                    "diskEncryptionSetId": encryption_set,
                }],
                "apiserverProfile": {"visibility": spec.api_server_visibility},
                "ingressProfiles": [{"name": "default", "visibility": spec.ingress_visibility}],
                "servicePrincipalProfile": principal.map(Principal::profile),
                "platformWorkloadIdentityProfile": {"platformWorkloadIdentities": operators},
            },
        }));
        Self { json }
    }

    /// `tags` replace the whole map. Even an update without changes checks the cluster and renews its certificates.
    pub fn update(tags: Option<&BTreeMap<String, String>>, principal: Option<&Principal>) -> Self {
        let json = match (tags, principal.map(Principal::profile)) {
            (Some(tags), Some(profile)) => {
                json!({"tags": tags, "properties": {"servicePrincipalProfile": profile}})
            }
            (Some(tags), None) => json!({"tags": tags}),
            (None, Some(profile)) => json!({"properties": {"servicePrincipalProfile": profile}}),
            (None, None) => json!({"properties": {}}),
        };
        Self { json }
    }

    /// Has ARO check the managed identities against this version's roles, and tell the cluster.
    pub fn prepare_identities(version: &str) -> Self {
        let profile = json!({"upgradeableTo": version});
        Self {
            json: json!({"properties": {"platformWorkloadIdentityProfile": profile}}),
        }
    }

    pub fn digest(&self) -> String {
        short_digest(&self.json.to_string())
    }

    pub(super) fn secrets(&self) -> Vec<&str> {
        let properties = &self.json["properties"];
        let secrets = [
            &properties["servicePrincipalProfile"]["clientSecret"],
            &properties["clusterProfile"]["pullSecret"],
        ];
        secrets.into_iter().filter_map(Value::as_str).collect()
    }
}
