//! The cluster-version operator and the machine-config operator.
//!
//! As upstream: a request's version must match its image; a minor step is refused while a gate is
//! closed, the identities are unprepared or an operator objects; a refused request is tried again;
//! and the control plane completes without waiting for the workers.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::updates::{numbers, release, retrieve};
use super::{Course, Knobs, LONG_AGO, new_condition, report};
use crate::azure::Azure;
use crate::kube::{Kube, Ref, items, text};
use crate::stand_in::uuid;

pub const CONFIG: &str = "config.openshift.io/v1";
pub const OPERATOR: &str = "operator.openshift.io/v1";
pub const MACHINE_CONFIG: &str = "machineconfiguration.openshift.io/v1";
const UPGRADEABLE_TO: &str = "cloudcredential.openshift.io/upgradeable-to";

pub fn cluster_version() -> Ref {
    Ref::cluster(CONFIG, "ClusterVersion", "version")
}

pub fn gates() -> Ref {
    Ref::namespaced("v1", "ConfigMap", "openshift-config-managed", "admin-gates")
}

fn acks() -> Ref {
    Ref::namespaced("v1", "ConfigMap", "openshift-config", "admin-acks")
}

fn credentials() -> Ref {
    Ref::cluster(OPERATOR, "CloudCredential", "cluster")
}

fn worker_pool() -> Ref {
    Ref::cluster(MACHINE_CONFIG, "MachineConfigPool", "worker")
}

fn configuration(version: &str) -> Value {
    json!({"name": format!("rendered-worker-{version}")})
}

fn history_entry(version: &str, state: &str) -> Value {
    let mut entry = release(version);
    entry["state"] = state.into();
    entry["verified"] = true.into();
    entry["startedTime"] = LONG_AGO.into();
    entry["completionTime"] = json!((state == "Completed").then_some(LONG_AGO));
    entry
}

fn object(at: &Ref) -> Value {
    let mut metadata = json!({"name": at.name});
    if let Some(namespace) = &at.namespace {
        metadata["namespace"] = namespace.as_str().into();
    }
    json!({"apiVersion": at.api_version, "kind": at.kind, "metadata": metadata})
}

/// ARO leaves the channel empty, and the installed release in `desiredUpdate`.
pub async fn install(kube: &Kube, version: &str) -> Result<()> {
    for at in [gates(), acks()] {
        kube.create_namespace(at.namespace.as_deref().unwrap_or_default())
            .await?;
        kube.delete(&at).await?;
        kube.create(&object(&at)).await?;
    }
    for (at, spec) in [
        (
            cluster_version(),
            json!({"clusterID": uuid(), "desiredUpdate": release(version)}),
        ),
        (credentials(), json!({"credentialsMode": ""})),
        (
            worker_pool(),
            json!({"configuration": configuration(version)}),
        ),
    ] {
        let mut object = object(&at);
        object["spec"] = spec;
        kube.create(&object).await?;
    }
    let status = json!({
        "desired": release(version), "history": [history_entry(version, "Completed")], "availableUpdates": [],
        "observedGeneration": 1, "versionHash": "none",
    });
    kube.patch_status(&cluster_version(), &status).await?;
    reconcile_workers(kube, &Knobs::default()).await
}

pub async fn prepare_identities(kube: &Kube, version: Option<&str>) -> Result<()> {
    let patch = json!({"metadata": {"annotations": {UPGRADEABLE_TO: version}}, "spec": {"credentialsMode": "Manual"}});
    kube.patch(&credentials(), &patch).await.map(drop)
}

async fn get(kube: &Kube, at: &Ref) -> Result<Value> {
    kube.get(at).await?.with_context(|| format!("{at} is gone"))
}

pub async fn reconcile(kube: &Kube, knobs: &Knobs, azure: Option<(&Azure, Value)>) -> Result<()> {
    reconcile_workers(kube, knobs).await?;
    let cluster = get(kube, &cluster_version()).await?;
    let mut history = items(&cluster["status"]["history"]).to_vec();
    let current = text(&history.first().context("no history")?["version"]).to_owned();
    if let Some((azure, resource)) = azure {
        follow_azure(kube, azure, &resource, &current).await?;
    }
    let objections = objections(kube, knobs, &current).await?;
    let asked = &cluster["spec"]["desiredUpdate"];
    let (mut refusal, mut failure) = (None, None);
    if history[0]["state"] == "Partial" {
        match &knobs.control_plane {
            Course::Finishes => {
                let spec = json!({"spec": {"configuration": configuration(&current)}});
                kube.patch(&worker_pool(), &spec).await?;
                history[0] = history_entry(&current, "Completed");
            }
            Course::Stalls => {}
            Course::Fails(message) => failure = Some(message.as_str()),
        }
    } else if asked["version"].as_str().is_some_and(|it| it != current) {
        refusal = refuse(asked, &current, &objections, knobs);
        if refusal.is_none() {
            history.insert(0, history_entry(text(&asked["version"]), "Partial"));
        }
    }

    let current = text(&history[0]["version"]);
    let [available, conditional, retrieved] =
        retrieve(text(&cluster["spec"]["channel"]), current, knobs);
    let reason = match &objections[..] {
        [] => "AsExpected",
        [(reason, _)] => reason,
        _ => "MultipleReasons",
    };
    let objected = Vec::from_iter(objections.iter().map(|(_, message)| message.as_str()));
    let conditions = json!([
        retrieved,
        new_condition(
            "ReleaseAccepted",
            refusal.is_none(),
            "PreconditionChecks",
            refusal.as_deref().unwrap_or_default()
        ),
        new_condition(
            "Failing",
            failure.is_some(),
            "ClusterOperatorDegraded",
            failure.unwrap_or_default()
        ),
        new_condition(
            "Progressing",
            history[0]["state"] == "Partial",
            "AsExpected",
            ""
        ),
        new_condition(
            "Upgradeable",
            objections.is_empty(),
            reason,
            &objected.join("\n")
        ),
    ]);
    let status = json!({
        "observedGeneration": cluster["metadata"]["generation"], "desired": release(current), "history": history,
        "availableUpdates": available, "conditionalUpdates": conditional, "conditions": conditions,
    });
    report(kube, &cluster, status).await
}

async fn follow_azure(kube: &Kube, azure: &Azure, resource: &Value, current: &str) -> Result<()> {
    let properties = &resource["properties"];
    if properties["provisioningState"] != "Succeeded" {
        return Ok(());
    }
    if properties["clusterProfile"]["version"] != current {
        let patch = json!({"properties": {"clusterProfile": {"version": current}}});
        azure.edit(text(&resource["name"]), patch)?;
    }
    let (identities, told) = (
        &properties["platformWorkloadIdentityProfile"],
        get(kube, &credentials()).await?,
    );
    let is_told = told["spec"]["credentialsMode"] == "Manual"
        && told["metadata"]["annotations"][UPGRADEABLE_TO] == identities["upgradeableTo"];
    if identities["platformWorkloadIdentities"].is_object() && !is_told {
        prepare_identities(kube, identities["upgradeableTo"].as_str()).await?;
    }
    Ok(())
}

/// The reason and the message of all that stands against leaving the current minor version.
async fn objections(
    kube: &Kube,
    knobs: &Knobs,
    current: &str,
) -> Result<Vec<(&'static str, String)>> {
    let (minor, _) = current.rsplit_once('.').unwrap_or_default();
    let (gates, acks) = (get(kube, &gates()).await?, get(kube, &acks()).await?);
    let mut objections = Vec::new();
    for (key, message) in gates["data"].as_object().into_iter().flatten() {
        if key.starts_with(&format!("ack-{minor}-")) && acks["data"][key] != "true" {
            objections.push(("AdminAckRequired", text(message).to_owned()));
        }
    }
    let credentials = get(kube, &credentials()).await?;
    let mut prepared = numbers(text(
        &credentials["metadata"]["annotations"][UPGRADEABLE_TO],
    ));
    prepared.truncate(2);
    if credentials["spec"]["credentialsMode"] == "Manual" && prepared <= numbers(minor) {
        let message =
            "Upgradeable annotation cloudcredential.openshift.io/upgradeable-to needs updating";
        objections.push(("MissingUpgradeableAnnotation", message.into()));
    }
    objections.extend(knobs.objection.clone().map(|it| ("DegradedOperator", it)));
    Ok(objections)
}

fn refuse(
    asked: &Value,
    current: &str,
    objections: &[(&str, String)],
    knobs: &Knobs,
) -> Option<String> {
    let version = text(&asked["version"]);
    let (from, to) = (numbers(current), numbers(version));
    if asked["image"].is_string() && asked["image"] != release(version)["image"] {
        return Some(format!(
            "the release image does not have the version {version}"
        ));
    }
    if to < from {
        return Some(format!(
            "Precondition \"ClusterVersionRollback\" failed: {version} is less than {current}"
        ));
    }
    let objection = objections.first().filter(|_| to.get(..2) != from.get(..2));
    let objection = objection.map(|(_, message)| {
        format!("Precondition \"ClusterVersionUpgradeable\" failed: {message}")
    });
    knobs.refusal.clone().or(objection)
}

async fn reconcile_workers(kube: &Kube, knobs: &Knobs) -> Result<()> {
    let pool = get(kube, &worker_pool()).await?;
    let (wanted, mut reached) = (
        &pool["spec"]["configuration"],
        &pool["status"]["configuration"],
    );
    let mut failure = None;
    match &knobs.workers {
        _ if reached == wanted || pool["spec"]["paused"] == true => {}
        Course::Finishes => reached = wanted,
        Course::Stalls => {}
        Course::Fails(message) => failure = Some(message.as_str()),
    }
    let conditions = json!([
        new_condition("Updated", reached == wanted, "AsExpected", ""),
        new_condition(
            "NodeDegraded",
            failure.is_some(),
            "AsExpected",
            failure.unwrap_or_default()
        ),
        new_condition("Degraded", failure.is_some(), "AsExpected", ""),
    ]);
    report(
        kube,
        &pool,
        json!({"configuration": reached, "conditions": conditions}),
    )
    .await
}
