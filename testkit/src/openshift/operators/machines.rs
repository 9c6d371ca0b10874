//! The machine API, and the operator that passes a MachineAutoscaler's limits to its set.
//!
//! As upstream: a machine keeps the spec that it was made with, and a failed one counts as a
//! replica until somebody deletes it.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Knobs, report};
use crate::kube::{Kube, Ref, text};

pub const API: &str = "machine.openshift.io/v1beta1";
pub const AUTOSCALING: &str = "autoscaling.openshift.io/v1beta1";
/// The id that the installer has given the cluster's infrastructure.
pub const INFRASTRUCTURE: &str = "prod-x7k2p";
const NAMESPACE: &str = "openshift-machine-api";
const SET_LABEL: &str = "machine.openshift.io/cluster-api-machineset";
const LIMITS: [(&str, &str); 2] = [
    (
        "machine.openshift.io/cluster-api-autoscaler-node-group-min-size",
        "minReplicas",
    ),
    (
        "machine.openshift.io/cluster-api-autoscaler-node-group-max-size",
        "maxReplicas",
    ),
];

/// A MachineSet like the installer's. `name` follows [`INFRASTRUCTURE`].
pub fn machine_set(name: &str, role: &str, zone: &str, replicas: u32) -> Value {
    let name = format!("{INFRASTRUCTURE}-{name}");
    let selected =
        json!({"machine.openshift.io/cluster-api-cluster": INFRASTRUCTURE, SET_LABEL: name});
    let mut labels = selected.clone();
    labels["machine.openshift.io/cluster-api-machine-role"] = role.into();
    labels["machine.openshift.io/cluster-api-machine-type"] = role.into();
    let azure = json!({
        "apiVersion": API, "kind": "AzureMachineProviderSpec", "location": "eastus", "zone": zone,
        "vmSize": "Standard_D4s_v5", "subnet": "worker", "vnet": "prod", "publicLoadBalancer": INFRASTRUCTURE,
        "image": {"publisher": "azureopenshift", "offer": "aro4", "sku": "aro_419", "version": "419.6.20250523"},
        "osDisk": {"diskSizeGB": 128, "osType": "Linux", "managedDisk": {"storageAccountType": "Premium_LRS"}},
        "userDataSecret": {"name": "worker-user-data"},
    });
    let template =
        json!({"metadata": {"labels": labels}, "spec": {"providerSpec": {"value": azure}}});
    json!({
        "apiVersion": API, "kind": "MachineSet",
        "metadata": {"namespace": NAMESPACE, "name": name, "labels": labels},
        "spec": {"replicas": replicas, "selector": {"matchLabels": selected}, "template": template},
    })
}

pub async fn install(kube: &Kube, workers: u32) -> Result<()> {
    kube.create_namespace(NAMESPACE).await?;
    for zone in 1..=3 {
        let (name, replicas) = (format!("worker-eastus{zone}"), (workers + 3 - zone) / 3);
        kube.create(&machine_set(&name, "worker", &zone.to_string(), replicas))
            .await?;
    }
    Ok(())
}

pub async fn reconcile(kube: &Kube, knobs: &Knobs) -> Result<()> {
    let autoscalers = kube.list(AUTOSCALING, "MachineAutoscaler").await?;
    let mut machines = kube.list(API, "Machine").await?;
    for set in kube.list(API, "MachineSet").await? {
        let name = &set["metadata"]["name"];
        let its = machines.extract_if(.., |it| it["metadata"]["labels"][SET_LABEL] == *name);
        scale(kube, &set, its.collect(), knobs).await?;
        let autoscaler = autoscalers
            .iter()
            .find(|it| it["spec"]["scaleTargetRef"]["name"] == *name);
        for (annotation, field) in LIMITS {
            let limit = json!(autoscaler.map(|it| it["spec"][field].to_string()));
            if set["metadata"]["annotations"][annotation] != limit {
                let patch = json!({"metadata": {"annotations": {annotation: limit}}});
                kube.patch(&Ref::of(&set), &patch).await?;
            }
        }
    }
    for orphan in machines {
        kube.delete(&Ref::of(&orphan)).await?;
    }
    Ok(())
}

async fn scale(kube: &Kube, set: &Value, machines: Vec<Value>, knobs: &Knobs) -> Result<()> {
    let wanted = usize::try_from(set["spec"]["replicas"].as_u64().unwrap_or_default())?;
    let template = &set["spec"]["template"];
    for _ in machines.len()..wanted {
        let prefix = format!("{}-", text(&set["metadata"]["name"]));
        let metadata = json!({"namespace": NAMESPACE, "generateName": prefix, "labels": template["metadata"]["labels"]});
        kube.create(&json!({"apiVersion": API, "kind": "Machine", "metadata": metadata, "spec": template["spec"]})).await?;
    }
    for surplus in machines.iter().skip(wanted) {
        kube.delete(&Ref::of(surplus)).await?;
    }
    let kept = || machines.iter().take(wanted);
    for new in kept().filter(|it| it["status"]["phase"].is_null()) {
        let size = text(&new["spec"]["providerSpec"]["value"]["vmSize"]);
        let status = if knobs.sizes_without_quota.iter().any(|it| it == size) {
            let message = format!("failed to create vm: exceeding approved quota for {size}");
            json!({"phase": "Failed", "errorReason": "InvalidConfiguration", "errorMessage": message})
        } else {
            json!({"phase": "Running"})
        };
        report(kube, new, status).await?;
    }
    let ready = kept()
        .filter(|it| it["status"]["phase"] == "Running")
        .count();
    report(
        kube,
        set,
        json!({"replicas": kept().count(), "readyReplicas": ready}),
    )
    .await
}
