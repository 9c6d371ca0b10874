//! Each remedy that asks a person to act, done as the claim says it, until the claim recovers.
//!
//! One claim meets the refusals of a table in turn. A remedy in the cloud is done by lifting the
//! stand-in's refusal.

pub mod azure;
pub mod cluster_manager;
pub mod network;
pub mod runner;
pub mod state;

use anyhow::{Context, Result, ensure};
use rig::Cloud;
use serde_json::Value;
use slipway_engine::{Explanation, failure_of};
use testkit::kube::{Ref, condition, text};

use self::Remedy::{Edit, InCloud, Secret, Settings};
use super::claim::{Claim, eventually};

enum Remedy {
    InCloud,
    /// A patch of the claim's spec.
    Edit(Value),
    /// Other members in the claim's Secret.
    Secret(Value),
    Settings(Value),
}

impl Claim<'_> {
    /// Waits until the claim gives this reason with these words, and follows the remedy.
    async fn follow(&self, reason: &str, words: &str, remedy: Remedy) -> Result<()> {
        self.until(reason, |claim| {
            let cluster = condition(claim, "ClusterReady");
            cluster["reason"] == reason
                && text(&cluster["message"]).contains(words.trim_end_matches('.'))
        })
        .await?;
        match remedy {
            InCloud => Ok(()),
            Edit(spec) => self.edit(spec).await,
            Secret(members) => self.edit_secret(members).await.map(drop),
            Settings(settings) => self.set_profile(settings).await,
        }
    }

    /// Spares the wait for the runner's next retry.
    async fn retry_now(&self) {
        // The first refusal comes before there is a Workspace.
        drop(self.poll().await);
    }

    /// Waits until `slipway status` gives this reason for an object, and gives the remedy. No pass
    /// runs in a teardown.
    pub async fn stuck_leaving(&self, at: &Ref, reason: &str) -> Result<String> {
        let cloud = if self.tenant.claim.kind == "Aro" {
            Cloud::Aro
        } else {
            Cloud::Rosa
        };
        eventually(self.hub, &format!("{at}: {reason}"), async || {
            let object = self.hub.mirror.get(at).context("it is gone")?;
            let Some(Explanation::Stuck(fault)) =
                failure_of(cloud.kind(), &object, None, true, &[])
            else {
                anyhow::bail!("it has {}", object["status"]);
            };
            ensure!(fault.reason.as_str() == reason, "{fault}");
            Ok(fault.to_string())
        })
        .await
    }
}
