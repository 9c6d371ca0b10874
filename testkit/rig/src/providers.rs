//! A stand-in for the providers, which fills in what real ones do.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use slipway_api::merge;

use crate::CANARY;

/// Makes an object ready, with late-initialised fields. Gives a builder's connection Secret.
pub fn provide(object: &mut Value) -> Option<Value> {
    let name = object["metadata"]["name"].as_str().unwrap().to_owned();
    let wanted = object["spec"]["forProvider"].clone();
    let mut secret = None;
    let at_provider = match object["kind"].as_str().unwrap() {
        "Usage" | "ClusterUsage" | "VersionCheck" => Value::Null,
        kind @ ("Workspace" | "AroCluster" | "RosaCluster") => {
            let mut outputs = json!({"apiURL": "https://api.example:6443", "consoleURL": "https://console.example", "clusterID": "c-1", "version": "4.19.20"});
            if kind != "Workspace"
                || wanted["module"]
                    .as_str()
                    .is_some_and(|module| module.contains("clusterDomain"))
            {
                outputs["clusterDomain"] = "example".into();
            }
            if kind == "RosaCluster" || wanted["varmap"]["region"].is_string() {
                let provider = "arn:aws:iam::111122223333:oidc-provider/oidc.example/c-1";
                merge(
                    &mut outputs,
                    json!({"oidcIssuer": "oidc.example/c-1", "oidcProviderARN": provider}),
                );
            }
            if kind == "AroCluster" || wanted["varmap"]["location"].is_string() {
                merge(
                    &mut outputs,
                    json!({"apiIP": "10.0.0.4", "ingressIP": "10.0.1.254"}),
                );
            }
            let mut data = outputs.clone();
            merge(
                &mut data,
                json!({"username": "kubeadmin", "password": format!("Output-{CANARY}")}),
            );
            let data: Value = data
                .as_object()
                .unwrap()
                .iter()
                .map(|(key, value)| (key, BASE64_STANDARD.encode(value.as_str().unwrap())))
                .collect();
            secret = Some(
                json!({"apiVersion": "v1", "kind": "Secret", "metadata": object["spec"]["writeConnectionSecretToRef"], "data": data}),
            );
            json!({"outputs": outputs})
        }
        "VaultPublication" => {
            json!({"mount": wanted["mount"], "path": wanted["path"], "version": 1})
        }
        "UserAssignedIdentity" => {
            json!({"id": format!("id-of-{name}"), "principalId": format!("principal-of-{name}")})
        }
        "ClusterUpgrade" => {
            json!({"version": wanted["version"], "workerVersion": wanted["version"]})
        }
        "AroMachinePools" => json!({"workers": 3, "readyWorkers": 3}),
        "ClusterLogin" => json!({"bindings": 1}),
        "FleetRegistration" | "GitOpsSeed" => json!({"clusterName": wanted["clusterName"]}),
        _ => {
            merge(
                object,
                json!({"spec": {"forProvider": {"lateInitialised": true, "tags": {"crossplane-name": name}}}}),
            );
            json!({"id": format!("id-of-{name}"), "availabilityZone": wanted["availabilityZoneId"].as_str().map(|id| format!("name-of-{id}"))})
        }
    };
    let conditions = [("Ready", "Available"), ("Synced", "ReconcileSuccess")]
        .map(|(kind, reason)| json!({"type": kind, "status": "True", "reason": reason}));
    merge(
        object,
        json!({"status": {"atProvider": at_provider, "conditions": conditions}}),
    );
    secret
}
