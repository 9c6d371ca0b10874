//! Runs Crossplane's core on a bare API server, with a function that is already listening on
//! loopback.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{NAMESPACE, Platform, Running, api_version};
use crate::kube::{ApiServer, Kube, Ref, is_true, text};
use crate::process::{Process, Scratch};
use crate::{ports, repo, wait, yaml};

pub(super) async fn start(
    binary: &Path,
    server: &ApiServer,
    platform: &Platform<'_>,
    webhook_port: u16,
) -> Result<Running> {
    ensure_only_loopback()?;
    let kube = server.admin()?;
    kube.install_crds(&yaml::read(crds()?)?).await?;

    let files = Scratch::new()?;
    platform
        .ca
        .client("crossplane", None)?
        .write_to(&files.path().join("client"))?;
    platform
        .ca
        .server()?
        .write_to(&files.path().join("server"))?;
    let mut command = core(binary, server, &files, webhook_port).await?;
    let process = Process::spawn(
        "crossplane",
        command
            .arg("--package-runtime=External")
            .args(platform.args),
    )?;
    process.wait_for_port(webhook_port).await?;

    register_function(&kube, platform).await?;
    kube.apply_all(platform.xrds).await?;
    kube.apply_all(platform.compositions).await?;
    wait_for_offers(&kube, platform, &process).await?;
    Ok(Running::Real {
        process,
        _files: files,
    })
}

pub(super) fn crds() -> Result<PathBuf> {
    repo::path_from_env("SLIPWAY_CROSSPLANE_CRDS")
        .context("SLIPWAY_CROSSPLANE is set, so set SLIPWAY_CROSSPLANE_CRDS to cluster/crds in Crossplane's source")
}

/// `crossplane core start`, with its certificates in `client/` and `server/` of `files`.
pub(super) async fn core(
    binary: &Path,
    server: &ApiServer,
    files: &Scratch,
    webhook_port: u16,
) -> Result<Command> {
    let mut command = Command::new(binary);
    command
        .args(["core", "start"])
        .env_clear()
        .env("HOME", files.path());
    command.env(
        "KUBECONFIG",
        server
            .service_account_kubeconfig(NAMESPACE, "crossplane")
            .await?,
    );
    for (variable, folder) in [
        ("TLS_CLIENT_CERTS_DIR", "client"),
        ("TLS_SERVER_CERTS_DIR", "server"),
        ("XPKG_CACHE_DIR", "cache"),
    ] {
        command.env(variable, files.path().join(folder));
    }
    for (variable, port) in [
        ("WEBHOOK_PORT", webhook_port),
        ("METRICS_PORT", ports::free()?),
        ("HEALTH_PROBE_PORT", ports::free()?),
    ] {
        command.env(variable, port.to_string());
    }
    Ok(command)
}

pub(super) async fn wait_for_offers(
    kube: &Kube,
    platform: &Platform<'_>,
    process: &Process,
) -> Result<()> {
    for xrd in platform.xrds {
        wait::until("Crossplane to offer the claim", || async {
            process.ensure_running()?;
            let live = kube.get(&Ref::of(xrd)).await?.unwrap_or_default();
            ensure!(
                is_true(&live, "Established") && is_true(&live, "Offered"),
                "{:#}\n{}",
                live["status"],
                process.tail()
            );
            kube.list(&api_version(xrd), text(&xrd["spec"]["claimNames"]["kind"]))
                .await
        })
        .await?;
    }
    Ok(())
}

/// Core has no setting for the address that it listens on.
pub(crate) fn ensure_only_loopback() -> Result<()> {
    let advice = "the real Crossplane and runner listen on every interface, so they are only started where loopback is the only one; \
                  `cargo xtask test` makes such a network namespace";
    let links = Command::new("ip")
        .args(["-oneline", "link", "show", "up"])
        .output()
        .context(advice)?;
    let only_loopback = String::from_utf8_lossy(&links.stdout)
        .lines()
        .all(|link| link.contains("<LOOPBACK"));
    ensure!(links.status.success() && only_loopback, advice);
    Ok(())
}

/// An active revision with an endpoint is all that core needs. Pausing it keeps the package manager
/// away.
async fn register_function(kube: &Kube, platform: &Platform<'_>) -> Result<()> {
    let name = platform.function_name;
    let revision = json!({
        "apiVersion": "pkg.crossplane.io/v1",
        "kind": "FunctionRevision",
        "metadata": {
            "name": name,
            "labels": {"pkg.crossplane.io/package": name},
            "annotations": {"crossplane.io/paused": "true"},
        },
        "spec": {"desiredState": "Active", "image": format!("registry.invalid/{name}:v0"), "revision": 1},
    });
    kube.apply(&revision).await?;
    let status = json!({"endpoint": format!("dns:///127.0.0.1:{}", platform.function_port), "capabilities": ["composition"]});
    kube.patch_status(&Ref::of(&revision), &status)
        .await
        .map(drop)
}
