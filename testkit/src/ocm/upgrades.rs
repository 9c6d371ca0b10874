//! The upgrade policies of a control plane and of its pools.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::error::Error;
use super::objects::split_at_cluster;
use super::{State, catalog};
use crate::kube::{items, text};

const SHORTEST_NOTICE: SignedDuration = SignedDuration::from_mins(5);

impl State {
    pub(super) fn check_upgrade(&self, list: &str, wanted: &Value) -> Result<(), Error> {
        let (cluster_path, version) = (split_at_cluster(list).0, &wanted["version"]);
        let owner = self.objects.get(owner_of(list)).unwrap_or(&Value::Null);
        if !items(&owner["version"]["available_upgrades"]).contains(version) {
            return Err(Error::refused(format!(
                "Version {version} is not an available upgrade"
            )));
        }
        if self.members(list).any(is_pending) {
            return Err(Error::refused(
                "There is already an upgrade policy for this resource",
            ));
        }
        // Red Hat's client leaves it out when it asks for a Classic cluster's gates.
        let next_run = text(&wanted["next_run"]).parse::<Timestamp>();
        if next_run.is_ok_and(|at| at < Timestamp::now() + SHORTEST_NOTICE) {
            return Err(Error::refused(
                "'next_run' must be at least 5 minutes from now",
            ));
        }
        let agreements = format!("{cluster_path}/gate_agreements");
        if version == catalog::GATED_VERSION && self.members(&agreements).next().is_none() {
            let gate = json!({"id": "gate", "description": "Some APIs have been removed", "sts_only": false});
            let reason = "There are missing version gate agreements for this cluster";
            return Err(Error::refused(reason).details(json!([gate])));
        }
        Ok(())
    }

    pub(super) fn check_upgrade_delete(&self, path: &str) -> Result<(), Error> {
        match text(&self.objects[path]["state"]["value"]) {
            "started" | "delayed" => Err(Error::refused(
                "An upgrade that has started cannot be cancelled",
            )),
            _ => Ok(()),
        }
    }

    /// The paths of these clusters' upgrades that have not ended.
    pub(super) fn pending_upgrades(&self, prefix: &str) -> Vec<String> {
        let is_chosen = |path: &str| self.name_of(split_at_cluster(path).0).starts_with(prefix);
        self.objects
            .iter()
            .filter(|(path, it)| {
                path.contains("/upgrade_policies/") && is_pending(it) && is_chosen(path)
            })
            .map(|(path, _)| path.clone())
            .collect()
    }

    pub(super) fn finish_upgrades(&mut self, prefix: &str) {
        for path in self.pending_upgrades(prefix) {
            let policy = self.objects.remove(&path).unwrap_or_default();
            self.objects
                .entry(owner_of(&path).into())
                .and_modify(|owner| owner["version"] = catalog::version(text(&policy["version"])));
        }
    }
}

fn is_pending(policy: &Value) -> bool {
    !matches!(
        text(&policy["state"]["value"]),
        "completed" | "failed" | "cancelled"
    )
}

/// The path of the cluster or the pool that a policy, or a list of them, is for.
fn owner_of(path: &str) -> &str {
    let (owner, _) = path.split_once("/upgrade_policies").unwrap_or_default();
    owner.trim_end_matches("/control_plane")
}
