//! An ARO cluster, as Azure reports it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use slipway_api::common::Visibility;
use slipway_api::provider::{ARO_POOL_INFIX, AroEgress, FirstWorkers};

use crate::cloud::{items, number, strings, text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum State {
    Creating,
    /// An update by anybody, or Microsoft's maintenance. The cluster works meanwhile.
    Updating,
    Deleting,
    Succeeded,
    /// Azure does not say which operation has failed.
    Failed,
    /// A state that this release does not know, in which nothing is changed.
    Other,
}

pub(crate) struct Cluster {
    pub state: State,
    /// Azure's own word for the state.
    pub state_name: String,
    pub tags: BTreeMap<String, String>,
    pub created_at: Option<String>,
    pub modified_at: Option<Timestamp>,
    pub version: Option<String>,
    pub api_url: Option<String>,
    pub api_ip: Option<String>,
    pub console_url: Option<String>,
    pub ingress_ip: Option<String>,
    /// Absent if the cluster has managed identities.
    pub client_id: Option<String>,
    /// The operators that have a managed identity.
    pub operators: Vec<String>,
    /// The version that those identities were last prepared for.
    pub upgradeable_to: Option<String>,
    pub location: Option<String>,
    pub domain: Option<String>,
    pub control_plane_subnet_id: Option<String>,
    pub worker_subnet_id: Option<String>,
    pub preconfigured_nsg: bool,
    pub pod_cidr: Option<String>,
    pub service_cidr: Option<String>,
    pub api_visibility: Option<Visibility>,
    pub ingress_visibility: Option<Visibility>,
    pub egress: AroEgress,
    pub fips: bool,
    pub encryption_at_host: bool,
    pub disk_encryption_set_id: Option<String>,
    pub control_plane_size: Option<String>,
    /// As they were at the install.
    pub workers: FirstWorkers,
    /// The workers of all MachineSets but those of Slipway's pools, if Azure could ask the cluster.
    pub present_workers: Option<u32>,
}

impl Cluster {
    pub(super) fn read(resource: &Value) -> Option<Self> {
        let properties = &resource["properties"];
        let state_name = text(&properties["provisioningState"])?;
        let [profile, network, master, api] = [
            "clusterProfile",
            "networkProfile",
            "masterProfile",
            "apiserverProfile",
        ]
        .map(|key| &properties[key]);
        let identities = &properties["platformWorkloadIdentityProfile"];
        let operators = identities["platformWorkloadIdentities"].as_object();
        let workers = &properties["workerProfiles"][0];
        // ARO lists every IngressController of the cluster, sorted by name.
        let ingresses = &properties["ingressProfiles"];
        let ingress = items(ingresses)
            .find(|it| it["name"] == "default")
            .unwrap_or(&ingresses[0]);
        Some(Self {
            state: match &*state_name {
                "Accepted" | "Creating" => State::Creating,
                "Updating" | "AdminUpdating" => State::Updating,
                "Deleting" => State::Deleting,
                "Succeeded" => State::Succeeded,
                "Failed" => State::Failed,
                _ => State::Other,
            },
            state_name,
            tags: strings(&resource["tags"]),
            created_at: text(&resource["systemData"]["createdAt"]),
            modified_at: resource["systemData"]["lastModifiedAt"]
                .as_str()
                .and_then(|at| at.parse().ok()),
            version: text(&profile["version"]),
            api_url: text(&api["url"]),
            api_ip: text(&api["ip"]),
            console_url: text(&properties["consoleProfile"]["url"]),
            ingress_ip: text(&ingress["ip"]),
            client_id: text(&properties["servicePrincipalProfile"]["clientId"]),
            operators: operators
                .into_iter()
                .flat_map(|it| it.keys().cloned())
                .collect(),
            upgradeable_to: text(&identities["upgradeableTo"]),
            location: text(&resource["location"]),
            domain: text(&profile["domain"]),
            control_plane_subnet_id: text(&master["subnetId"]),
            worker_subnet_id: text(&workers["subnetId"]),
            preconfigured_nsg: network["preconfiguredNSG"] == "Enabled",
            pod_cidr: text(&network["podCidr"]),
            service_cidr: text(&network["serviceCidr"]),
            api_visibility: Visibility::deserialize(&api["visibility"]).ok(),
            ingress_visibility: Visibility::deserialize(&ingress["visibility"]).ok(),
            egress: AroEgress::deserialize(&network["outboundType"]).unwrap_or_default(),
            fips: profile["fipsValidatedModules"] == "Enabled",
            encryption_at_host: master["encryptionAtHost"] == "Enabled",
            disk_encryption_set_id: text(&master["diskEncryptionSetId"]),
            control_plane_size: text(&master["vmSize"]),
            present_workers: items(&properties["workerProfilesStatus"])
                .filter(|set| !set["name"].as_str().is_some_and(is_of_a_pool))
                .filter_map(|set| number(&set["count"]))
                .reduce(u32::saturating_add),
            workers: FirstWorkers {
                count: number(&workers["count"]),
                machine_size: text(&workers["vmSize"]),
                disk_size_gib: number(&workers["diskSizeGB"]),
            },
        })
    }
}

/// The cluster's own name may hold the same word, but only a pool's set ends in a zone by itself.
fn is_of_a_pool(name: &str) -> bool {
    let parts = name.rsplit_once('-');
    parts.is_some_and(|(start, zone)| zone.len() == 1 && start.contains(ARO_POOL_INFIX))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_workers_of_slipways_pools_are_not_counted_as_somebody_elses() {
        let sets = json!([
            {"name": "my-slipway-x7k2p-worker-eastus1", "count": 3},
            {"name": "prod-x7k2p-slipway-db-1", "count": 20},
            {"name": "by-hand", "count": 2},
        ]);
        let properties = json!({"provisioningState": "Succeeded", "workerProfilesStatus": sets});
        let cluster = Cluster::read(&json!({"properties": properties})).unwrap();
        assert_eq!(cluster.present_workers, Some(5));
    }
}
