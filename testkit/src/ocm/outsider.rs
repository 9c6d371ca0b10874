//! Looking at clusters, and changing them as an outsider. None of this counts as a request or a
//! write.
//!
//! A `path` starts at the cluster, such as `node_pools/workers-0`. The empty path is the cluster
//! itself.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Ocm, Urls, clusters, objects};
use crate::kube::text;
use crate::traffic::Traffic;

impl Ocm {
    pub fn cluster(&self, name: &str) -> Option<Value> {
        self.state().cluster_named(name).cloned()
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self
            .state()
            .members("clusters")
            .map(|cluster| text(&cluster["name"]).into())
            .collect();
        names.sort();
        names
    }

    /// Null if there is none.
    pub fn get(&self, name: &str, path: &str) -> Value {
        let state = self.state();
        state
            .full_path(name, path)
            .and_then(|path| state.objects.get(&path).cloned())
            .unwrap_or_default()
    }

    /// The members of a list, such as `node_pools` or `identity_providers`.
    pub fn list(&self, name: &str, path: &str) -> Vec<Value> {
        let state = self.state();
        state
            .full_path(name, path)
            .map(|path| state.members(&path).cloned().collect())
            .unwrap_or_default()
    }

    /// Adds a member to a list, with none of the API's checks.
    pub fn add(&self, name: &str, list: &str, object: Value) -> Result<()> {
        let mut state = self.state();
        let list = state.full_path(name, list).context("no such cluster")?;
        state.create(&list, object);
        Ok(())
    }

    /// Patches an object, with none of the API's checks.
    pub fn edit(&self, name: &str, path: &str, patch: Value) -> Result<()> {
        let mut state = self.state();
        let object = state
            .full_path(name, path)
            .and_then(|path| state.objects.get_mut(&path));
        objects::update(
            object.with_context(|| format!("OCM has no {name}/{path}"))?,
            patch,
        );
        Ok(())
    }

    /// Makes an object, and all that is under it, vanish at once.
    pub fn remove(&self, name: &str, path: &str) {
        let mut state = self.state();
        if let Some(path) = state.full_path(name, path) {
            state.remove(&path);
        }
    }

    /// Adds somebody else's ready cluster. `patch` is merged into a plain hosted one, and the hook
    /// is not called.
    pub fn plant(&self, name: &str, patch: Value) {
        let mut cluster = clusters::plain(name);
        objects::update(&mut cluster, patch);
        let mut state = self.state();
        let path = state.store_cluster(cluster);
        state.finish_install(&path, Ok(Urls::fake(name)));
    }

    /// Whether this user is one of the cluster's admins, and has this password.
    pub fn accepts_admin(&self, name: &str, username: &str, password: &str) -> bool {
        let hashes = {
            let state = self.state();
            let path = state.full_path(name, "");
            path.map(|path| state.admin_hashes(&path))
        };
        let is_right = |[name, hash]: &[String; 2]| {
            name == username && bcrypt::verify(password, hash).unwrap_or(false)
        };
        hashes.iter().flatten().any(is_right)
    }

    /// Puts a cluster into a state such as `hibernating`, where it stays.
    pub fn set_state(&self, name: &str, state: &str) -> Result<()> {
        self.edit(
            name,
            "",
            json!({"state": state, "status": {"state": state}}),
        )
    }

    /// Sets the one reason for which Red Hat limits its support, or takes it away.
    pub fn limit_support(&self, name: &str, summary: Option<&str>) -> Result<()> {
        const REASON: &str = "limited_support_reasons/reason";
        self.remove(name, REASON);
        if let Some(summary) = summary {
            let mut state = self.state();
            let path = state.full_path(name, REASON).context("no such cluster")?;
            state
                .objects
                .insert(path, json!({"id": "reason", "summary": summary}));
        }
        let count = u8::from(summary.is_some());
        self.edit(
            name,
            "",
            json!({"status": {"limited_support_reason_count": count}}),
        )
    }

    /// Adds a VPC that `aws_inquiries/vpcs` finds. A subnet is its id, its zone and its range.
    pub fn add_vpc(&self, region: &str, id: &str, subnets: &[[&str; 3]]) {
        let subnets = subnets.iter().map(|[id, zone, range]| json!({"subnet_id": id, "availability_zone": zone, "cidr_block": range}));
        let vpc = json!({"id": id, "aws_subnets": Vec::from_iter(subnets)});
        self.state()
            .objects
            .insert(format!("vpcs/{region}/{id}"), vpc);
    }

    /// Gives the upgrades of these clusters that have not ended a state such as `started` or `failed`.
    pub fn set_upgrade_state(&self, prefix: &str, value: &str, description: &str) {
        let mut state = self.state();
        for path in state.pending_upgrades(prefix) {
            let new = json!({"value": value, "description": description});
            state.objects.entry(path).and_modify(|it| it["state"] = new);
        }
    }

    pub fn oidc_config_ids(&self) -> Vec<String> {
        let state = self.state();
        let configs = state.members("oidc_configs");
        configs.map(|config| text(&config["id"]).into()).collect()
    }

    pub fn oidc_configs(&self) -> usize {
        self.state().members("oidc_configs").count()
    }

    /// Completes the scheduled upgrades of these clusters and of their pools.
    pub fn finish_upgrades(&self, prefix: &str) {
        self.state().finish_upgrades(prefix);
    }

    /// Every accepted write to these clusters, oldest first, such as `POST prod` or
    /// `PATCH prod/node_pools/gpu`.
    ///
    /// An OIDC config belongs to no cluster, so only the empty prefix shows `POST oidc_configs`.
    pub fn writes(&self, prefix: &str) -> Vec<String> {
        self.state()
            .writes
            .iter()
            .filter(|(name, _)| name.starts_with(prefix))
            .map(|(_, line)| line.clone())
            .collect()
    }

    /// The requests to the API. Those for tokens are not among them.
    pub fn traffic(&self) -> Traffic {
        self.state().traffic.clone()
    }

    /// The number of requests of any kind so far.
    pub fn requests(&self) -> usize {
        self.state().requests
    }
}
