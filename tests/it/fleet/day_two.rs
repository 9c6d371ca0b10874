//! A ClusterUpgrade or an AroMachinePools on a newly installed ARO cluster, whose operators are
//! stand-ins.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testkit::kube::{Ref, condition, is_true, text};
use testkit::openshift::Operators;
use testkit::tap::Call;
use testkit::yaml;

use super::rig::{Fleet, is_settled};
use super::site::Site;

pub const INSTALLED: &str = "4.19.20";

pub struct Aro {
    pub site: Site,
    pub operators: Operators,
    pub object: Ref,
    manifest: Value,
}

impl Aro {
    /// The cluster, and the example of this name for it, which is not applied yet.
    pub async fn new(fleet: &Fleet, name: &str, example: &str) -> Result<Self> {
        let site = Site::built(fleet, name).await?;
        let mut manifest = yaml::read(format!("examples/provider/{example}.yaml"))?.remove(0);
        manifest["metadata"]["name"] = site.member.name.as_str().into();
        manifest["spec"]["forProvider"]["cluster"]["credentials"]["path"] =
            site.path.as_str().into();
        Ok(Self {
            operators: Operators::start(fleet.cluster, INSTALLED, 3).await?,
            object: Ref::of(&manifest),
            site,
            manifest,
        })
    }

    /// Merges `fields` into `spec.forProvider`, and applies the object.
    pub async fn apply(&mut self, fleet: &Fleet, fields: Value) -> Result<()> {
        slipway_api::merge(&mut self.manifest["spec"]["forProvider"], fields);
        fleet.kube.apply(&self.manifest).await.map(drop)
    }

    /// Waits for a failure of the present spec, and checks that the object is ready all the same.
    pub async fn fails(&self, fleet: &Fleet, reason: &str, words: &str) -> Result<Value> {
        let has_failed = |it: &Value| {
            let synced = condition(it, "Synced");
            it["status"]["atProvider"]["failure"]["reason"] == reason
                && synced["status"] == "False"
                && synced["observedGeneration"] == it["metadata"]["generation"]
                && text(&synced["message"]).contains(words)
        };
        let what = format!("{reason}: {words}");
        let found = fleet.kube.wait_for(&self.object, &what, has_failed).await?;
        ensure!(is_true(&found, "Ready"), "{:#}", found["status"]);
        Ok(found["status"]["atProvider"].clone())
    }

    /// Waits until nothing is under way, and `atProvider` is exactly this.
    pub async fn reaches(&self, fleet: &Fleet, expected: Value) -> Result<()> {
        let what = expected.to_string();
        let check = |it: &Value| is_done(it, &expected);
        fleet
            .kube
            .wait_for(&self.object, &what, check)
            .await
            .map(drop)
    }

    /// Checks that several reconciles write nothing, neither to the cluster nor to the object.
    pub async fn is_silent(&self, fleet: &Fleet) -> Result<()> {
        let is_kept = |it: &Value| is_true(it, "CredentialKept");
        fleet
            .kube
            .wait_for(&self.object, "its credential", is_kept)
            .await?;
        fleet.rig.wait_for_reconciles(&self.object, 1).await?;
        let writes = || fleet.rig.taps.count(Call::is_cuttable);
        let before = writes();
        fleet.rig.wait_for_reconciles(&self.object, 2).await?;
        ensure!(writes() == before, "{:#?}", fleet.outside_writes());
        Ok(())
    }
}

pub fn is_done(object: &Value, at_provider: &Value) -> bool {
    is_settled(object)
        && condition(object, "Progressing").is_null()
        && object["status"]["atProvider"] == *at_provider
}

pub fn running(version: &str) -> Value {
    json!({"version": version, "workerVersion": version})
}

pub fn workers(count: u32) -> Value {
    json!({"workers": count, "readyWorkers": count})
}

/// A write that upgrades or scales the cluster.
pub fn is_change(call: &Call) -> bool {
    call.is_write() && (call.path.contains(".openshift.io/") || call.path.contains("/admin-acks"))
}
