//! Runs the real provider-opentofu, with the rights that Crossplane gives a provider.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{Pod, has_plugin};
use crate::crossplane::{self, NAMESPACE};
use crate::kube::ApiServer;
use crate::process::Process;
use crate::{repo, yaml};

const ACCOUNT: &str = "provider-opentofu";
/// Leader election learns its namespace only from this file of a pod.
const AS_IN_A_POD: &str = r#"
    mount -t tmpfs tmpfs /var/run && mkdir -p "$ACCOUNT_FOLDER" && printf %s "$POD_NAMESPACE" >"$ACCOUNT_FOLDER/namespace" &&
    exec "$1" $(cat "$2")"#;

pub(super) async fn start(binary: &Path, pod: &Pod, server: &ApiServer) -> Result<Process> {
    // It serves its metrics on every interface, with no flag to change that.
    crossplane::ensure_only_loopback()?;
    ensure!(
        has_plugin("azapi") && has_plugin("rhcs"),
        "SLIPWAY_RUNNER needs SLIPWAY_AZAPI and SLIPWAY_RHCS too"
    );
    let folder = repo::path_from_env("SLIPWAY_RUNNER_CRDS").context(
        "SLIPWAY_RUNNER is set, so set SLIPWAY_RUNNER_CRDS to package/crds in its source",
    )?;
    // The shipped activation policy leaves the namespaced Workspace out.
    let mut crds = yaml::read(folder)?;
    crds.retain(|crd| crd["metadata"]["name"] != "workspaces.opentofu.m.upbound.io");
    let kube = server.admin()?;
    kube.install_crds(&crds).await?;

    let [mut role, binding] = crossplane::provider_rights(ACCOUNT, &crds);
    role["rules"].as_array_mut().context("no rules")?.push(json!({
        "apiGroups": ["apiextensions.k8s.io"], "resources": ["customresourcedefinitions"], "verbs": ["get", "list", "watch"],
    }));
    kube.apply_all(&[role, binding]).await?;

    let mut command = pod.command("unshare");
    command
        .args(["--mount", "sh", "-c", AS_IN_A_POD, "sh"])
        .arg(binary)
        .arg(pod.flags_file());
    command
        .env(
            "ACCOUNT_FOLDER",
            "/var/run/secrets/kubernetes.io/serviceaccount",
        )
        .env("POD_NAMESPACE", NAMESPACE);
    command.env(
        "KUBECONFIG",
        server
            .service_account_kubeconfig(NAMESPACE, ACCOUNT)
            .await?,
    );
    Process::group(ACCOUNT, command)
}
