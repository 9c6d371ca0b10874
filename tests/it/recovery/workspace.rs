//! What a scenario does to a Workspace itself, which need not have a claim.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::kube::{Ref, condition, secret_data, text};
use testkit::world::World;

use super::claim::{eventually, is_settled};

const PAUSED: &str = "crossplane.io/paused";

/// Applies the Workspace, and gives its outputs once it has settled.
pub async fn run(hub: &World, workspace: &Value) -> Result<Value> {
    let (at, generation) = (
        Ref::of(workspace),
        hub.kube.apply(workspace).await?["metadata"]["generation"].take(),
    );
    eventually(hub, &format!("{at} to settle"), async || {
        let seen = hub.mirror.get(&at).context("not there")?;
        ensure!(
            seen["metadata"]["generation"] == generation && is_settled(&seen),
            "{}",
            seen["status"]
        );
        Ok(seen["status"]["atProvider"]["outputs"].clone())
    })
    .await
}

pub async fn destroy(hub: &World, workspace: &Value) -> Result<()> {
    let at = Ref::of(workspace);
    hub.kube.delete(&at).await?;
    eventually(hub, &format!("{at} to go"), async || {
        hub.mirror
            .get(&at)
            .is_none()
            .then_some(())
            .context("it is there")
    })
    .await
}

/// Waits until the runner reports an error with these words, and gives the Workspace.
pub async fn fails_with(hub: &World, at: &Ref, words: &str) -> Result<Value> {
    eventually(hub, &format!("{at} to say {words:?}"), async || {
        let seen = hub.mirror.get(at).context("not there")?;
        ensure!(
            text(&condition(&seen, "Synced")["message"]).contains(words),
            "{}",
            seen["status"]
        );
        Ok((*seen).clone())
    })
    .await
}

/// Pauses the Workspace, waits until no run is under way, does `work`, and lets the Workspace go
/// on.
pub async fn while_paused(
    hub: &World,
    at: &Ref,
    work: impl Future<Output = Result<()>>,
) -> Result<()> {
    let set = async |value: Value| {
        hub.kube
            .patch(at, &json!({"metadata": {"annotations": {PAUSED: value}}}))
            .await
    };
    set("true".into()).await?;
    eventually(hub, &format!("{at} to pause"), async || {
        let seen = hub.mirror.get(at).context("not there")?;
        ensure!(
            condition(&seen, "Synced")["reason"] == "ReconcilePaused",
            "{}",
            seen["status"]
        );
        Ok(())
    })
    .await?;
    work.await?;
    set(Value::Null).await.map(drop)
}

/// The user name and the password that the Workspace has published.
pub async fn admin_of(hub: &World, workspace: &Value) -> Result<[String; 2]> {
    let at = &workspace["spec"]["writeConnectionSecretToRef"];
    let secret = hub
        .kube
        .get(&Ref::secret(text(&at["namespace"]), text(&at["name"])))
        .await?;
    let mut published = secret_data(&secret.context("nothing is published")?);
    Ok(["username", "password"].map(|key| published.remove(key).unwrap_or_default()))
}
