//! Argo CD's health checks, run by a real Lua with as few libraries as Argo CD opens.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testkit::kube::text;
use testkit::{tools, yaml};

use super::run;

fn lua(value: &Value) -> String {
    let table = |entries: Vec<String>| format!("{{{}}}", entries.join(","));
    match value {
        Value::Array(items) => table(items.iter().map(lua).collect()),
        Value::Object(fields) => table(
            fields
                .iter()
                .map(|(key, value)| format!("[{key:?}]={}", lua(value)))
                .collect(),
        ),
        scalar => scalar.to_string(),
    }
}

/// Checks the status and message that the kind's script gives for each object.
fn check(kind: &str, cases: &[(Value, &str)]) -> Result<()> {
    let argo = yaml::kustomize("package/install/argocd")?
        .pop()
        .context("nothing was built")?;
    let script =
        text(&argo["spec"]["extraConfig"][format!("resource.customizations.health.{kind}")]);
    for (object, expected) in cases {
        let program = format!(
            "local health = assert(load([=[{script}]=], 'check', 't', {{ipairs = ipairs, obj = {}}}))()
             io.write(health.status, ' ', health.message or '')",
            lua(object)
        );
        assert_eq!(
            run(tools::command("lua")?.args(["-e", &program]))?.trim(),
            *expected,
            "{object}"
        );
    }
    Ok(())
}

/// Each condition is written as `Type Status Reason`.
fn object(conditions: &[&str]) -> Value {
    let conditions = conditions.iter().map(|condition| {
        let words: Vec<_> = condition.split(' ').collect();
        json!({"type": words[0], "status": words[1], "reason": words[2], "observedGeneration": 1})
    });
    json!({"metadata": {"generation": 1}, "status": {"conditions": Value::from_iter(conditions)}})
}

#[test]
#[ignore = "needs kubectl and lua"]
fn a_claim_is_healthy_only_when_it_is_ready_and_nobody_needs_to_act() -> Result<()> {
    let (accepted, ready, unready) = (
        "Accepted True Accepted",
        "Ready True Available",
        "Ready False Waiting",
    );
    let mut leaving = object(&[accepted, ready]);
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    let cases = [
        (
            json!({"metadata": {}}),
            "Progressing Waiting for Crossplane.",
        ),
        (
            object(&[
                unready,
                accepted,
                "VaultReady False Waiting",
                "ClusterReady False InProgress",
            ]),
            "Progressing ClusterReady: InProgress",
        ),
        (
            object(&[
                unready,
                accepted,
                "NetworkReady False InProgress",
                "ClusterReady False MissingSecret",
            ]),
            "Degraded ClusterReady: MissingSecret",
        ),
        (
            object(&[
                ready,
                accepted,
                "GitOpsReady True Skipped",
                "Deletable False Protected",
            ]),
            "Healthy The cluster is built, in Vault and in the fleet.",
        ),
        (
            object(&[ready, accepted, "Upgraded False UpgradeWaiting"]),
            "Suspended Upgraded: UpgradeWaiting",
        ),
        (
            object(&[ready, accepted, "Upgraded False Upgrading"]),
            "Progressing Upgraded: Upgrading",
        ),
        (
            object(&[
                ready,
                accepted,
                "ClusterReady True Upgrading",
                "Upgraded False UpgradeStalled",
            ]),
            "Degraded Upgraded: UpgradeStalled",
        ),
        (
            object(&[unready, "Accepted True Ending", "ClusterReady False Ending"]),
            "Progressing Accepted: Ending",
        ),
        (
            object(&[unready, "Accepted True Ended", "ClusterReady False Ended"]),
            "Healthy Accepted: Ended",
        ),
        (
            object(&[ready, "Accepted False InvalidField"]),
            "Degraded Accepted: InvalidField",
        ),
        (
            object(&[ready, "Accepted Unknown FatalError"]),
            "Degraded Accepted: FatalError",
        ),
        (
            object(&[ready, accepted, "VaultReady True NotSynced"]),
            "Degraded VaultReady: NotSynced",
        ),
        (
            object(&[ready, accepted, "ClusterReady True ClusterFailed"]),
            "Degraded ClusterReady: ClusterFailed",
        ),
        (
            object(&[ready, accepted, "ClusterReady True Upgrading"]),
            "Progressing ClusterReady: Upgrading",
        ),
        (
            object(&[unready, accepted, "ClusterReady False Retrying"]),
            "Progressing ClusterReady: Retrying",
        ),
        (
            object(&[ready, accepted, "ClusterReady True Retrying"]),
            "Healthy The cluster is built, in Vault and in the fleet.",
        ),
        (
            object(&[ready, accepted, "Synced False ReconcilePaused"]),
            "Suspended Synced: ReconcilePaused",
        ),
        (
            object(&["Synced False ReconcileError"]),
            "Degraded Synced: ReconcileError",
        ),
        (leaving, "Progressing The cluster is being deleted."),
    ];
    check("crossplane.redhat-cop.com_Aro", &cases)?;
    check("crossplane.redhat-cop.com_Rosa", &cases)
}

#[test]
#[ignore = "needs kubectl and lua"]
fn a_native_cluster_is_healthy_when_it_works_as_its_spec_asks() -> Result<()> {
    let (synced, ready) = ("Synced True ReconcileSuccess", "Ready True Available");
    let [mut edited, mut leaving] = [object(&[synced, ready]), object(&[synced, ready])];
    edited["metadata"]["generation"] = 2.into();
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    let waiting = "Progressing Waiting for provider-slipway.";
    let cases = [
        (json!({"metadata": {}}), waiting),
        (edited, waiting),
        (leaving, "Progressing The cluster is being deleted."),
        (object(&[synced, ready]), "Healthy Ready: Available"),
        (
            object(&[synced, "Ready False Creating"]),
            "Progressing Ready: Creating",
        ),
        (
            object(&["Synced False ReconcileError", ready]),
            "Degraded Synced: ReconcileError",
        ),
        (
            object(&["Synced False ReconcilePaused", ready]),
            "Suspended Synced: ReconcilePaused",
        ),
        (
            object(&[synced, ready, "Supported False LimitedSupport"]),
            "Degraded Supported: LimitedSupport",
        ),
    ];
    check("slipway.crossplane.io_AroCluster", &cases)?;
    check("slipway.crossplane.io_RosaCluster", &cases)
}

#[test]
#[ignore = "needs kubectl and lua"]
fn a_grant_is_healthy_while_it_works_and_once_it_has_ended_on_its_date() -> Result<()> {
    let with = |granted: &str| object(&["Accepted True Accepted", &format!("Granted {granted}")]);
    let mut leaving = with("True Available");
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    let cases = [
        (
            json!({"metadata": {}}),
            "Progressing Waiting for Crossplane.",
        ),
        (
            with("False WaitingForCluster"),
            "Progressing Granted: WaitingForCluster",
        ),
        (with("True Available"), "Healthy Granted: Available"),
        (with("True NotSynced"), "Degraded Granted: NotSynced"),
        (with("False Ended"), "Healthy Granted: Ended"),
        (
            with("False ClusterReplaced"),
            "Degraded Granted: ClusterReplaced",
        ),
        (
            object(&["Accepted False OutsideLimits", "Granted True Available"]),
            "Degraded Accepted: OutsideLimits",
        ),
        (
            leaving,
            "Progressing Access is being revoked, and may still work.",
        ),
    ];
    check("crossplane.redhat-cop.com_ClusterAccess", &cases)
}

#[test]
#[ignore = "needs kubectl and lua"]
fn a_wave_waits_for_its_packages_and_applications() -> Result<()> {
    let healthy = object(&["Installed True Active", "Healthy True Healthy"]);
    let mut upgraded = healthy.clone();
    upgraded["metadata"]["generation"] = 2.into();
    let waiting = "Progressing Waiting for Crossplane.";
    let unhealthy = object(&["Installed True Active", "Healthy False Unhealthy"]);
    let cases = [
        (json!({"metadata": {}}), waiting),
        (unhealthy, waiting),
        (upgraded, waiting),
        (healthy, "Healthy"),
    ];
    for kind in ["Configuration", "Function", "Provider"] {
        check(&format!("pkg.crossplane.io_{kind}"), &cases)?;
    }

    let application =
        |sync, health| json!({"status": {"sync": {"status": sync}, "health": {"status": health}}});
    let cases = [
        (json!({}), "Progressing Not synced yet."),
        (
            application("OutOfSync", "Healthy"),
            "Progressing Not synced yet.",
        ),
        (application("Synced", "Degraded"), "Degraded"),
        (application("Synced", "Healthy"), "Healthy"),
    ];
    check("argoproj.io_Application", &cases)
}
