//! Reads what `rosa describe cluster -o json` prints.

use serde_json::Value;
use slipway_api::{Diagnostic, Reason};

use super::fields::{API, MACHINES, PODS, SERVICES};
use crate::ExistingCluster;

pub fn read(description: &Value) -> Option<ExistingCluster> {
    if description["product"]["id"] != "rosa" {
        return None;
    }
    let [aws, network, nodes] = ["aws", "network", "nodes"].map(|key| &description[key]);
    let mut cluster = ExistingCluster::new(
        &API,
        description["name"].as_str()?,
        description["id"].as_str()?,
    );
    cluster.note_health(&description["state"], "ready");
    cluster.set("region", description["region"]["id"].clone());
    if description["hypershift"]["enabled"] == true {
        cluster.set_if_allowed("version", &description["version"]["raw_id"]);
        cluster.notes.push("Its pools and identity providers are left alone. Add machinePools or signOn once it is adopted.");
    } else {
        cluster.set("controlPlaneType", "Classic");
        cluster
            .notes
            .push("Slipway manages no pools and no upgrades of an adopted Classic cluster.");
    }
    if description["external_auth_config"]["enabled"] == true {
        let message = "names a cluster with external authentication, which cannot have the admin that Slipway needs";
        cluster.obstacle = Some(Diagnostic::new(
            "spec.adopt.id",
            Reason::NotOffered,
            message,
            "adopt another cluster",
        ));
    }
    cluster.set_if_allowed("domain", &description["domain_prefix"]);
    cluster.set_range(&MACHINES, &network["machine_cidr"]);
    cluster.set_range(&PODS, &network["pod_cidr"]);
    cluster.set_range(&SERVICES, &network["service_cidr"]);
    cluster.set_if_allowed("hostPrefix", &network["host_prefix"]);
    let is_private = description["api"]["listening"] == "internal";
    cluster.set(
        "apiServerVisibility",
        if is_private { "Private" } else { "Public" },
    );
    if !is_private {
        cluster.notes.push("ROSA does not say who can reach the routes. If they are private, add ingressVisibility: Private.");
    }
    let has_zero_egress =
        description["properties"]["zero_egress"] == "true" || aws["zero_egress"]["enabled"] == true;
    cluster.set("egress", has_zero_egress.then_some("Zero"));
    cluster.set("fips", (description["fips"] == true).then_some(true));
    cluster.set("encryption.kmsKeyArn", aws["kms_key_arn"].clone());
    cluster.set(
        "encryption.etcd",
        (description["etcd_encryption"] == true).then_some(true),
    );
    cluster.set(
        "encryption.etcdKmsKeyArn",
        aws["etcd_encryption"]["kms_key_arn"].clone(),
    );
    cluster.set(
        "requireImdsV2",
        aws["ec2_metadata_http_tokens"] == "required",
    );
    let most = nodes["autoscale_compute"].get("max_replicas");
    cluster.set_if_allowed("workers.count", most.unwrap_or(&nodes["compute"]));
    cluster.set(
        "workers.machineSize",
        nodes["compute_machine_type"]["id"].clone(),
    );
    cluster.set(
        "workers.diskSizeGiB",
        nodes["compute_root_volume"]["aws"]["size"].clone(),
    );
    if description["proxy"].is_object() || description["additional_trust_bundle"].is_string() {
        cluster
            .notes
            .push("Its proxy and its trust bundle stay as they are until the claim sets proxy.");
    }
    Some(cluster)
}
