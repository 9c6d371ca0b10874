//! Pools of workers: `node_pools` on a hosted cluster, `machine_pools` on a Classic one.

use serde_json::{Value, json};

use super::error::Error;
use super::objects::merge;
use super::{State, catalog};
use crate::kube::{items, text};

impl State {
    pub(super) fn check_pool(
        &self,
        cluster_path: &str,
        list: &str,
        wanted: &Value,
    ) -> Result<(), Error> {
        let (state, id) = (self.state_of(cluster_path), text(&wanted["id"]));
        if state != "ready" {
            return Err(Error::refused(format!(
                "Cluster is in state '{state}', and a pool can be added only when it is ready"
            )));
        }
        if self.objects.contains_key(&format!("{list}/{id}")) {
            return Err(Error::refused(format!(
                "Machine pool '{id}' already exists"
            )));
        }
        let machine_type = wanted["instance_type"]
            .as_str()
            .unwrap_or(text(&wanted["aws_node_pool"]["instance_type"]));
        self.check_machine_type(self.name_of(cluster_path), machine_type)
    }

    pub(super) fn check_pool_delete(&self, cluster_path: &str, list: &str) -> Result<(), Error> {
        if let Some(reason) = self.faults.find(self.name_of(cluster_path), |faults| {
            faults.pool_delete_refusal.clone()
        }) {
            return Err(Error::refused(reason));
        }
        if self.members(list).count() == 1 {
            return Err(Error::refused(
                "The last node pool can not be deleted from a cluster.",
            ));
        }
        Ok(())
    }

    /// Stores a pool with OCM's defaults, and gives its path.
    pub(super) fn store_pool(&mut self, cluster_path: &str, wanted: Value) -> String {
        let cluster = &self.objects[cluster_path];
        let (list, pool) = if is_hosted(cluster) {
            ("node_pools", node_pool(cluster, wanted))
        } else {
            ("machine_pools", machine_pool(wanted))
        };
        let path = format!("{cluster_path}/{list}/{}", text(&pool["id"]));
        self.objects.insert(path.clone(), pool);
        path
    }

    pub(super) fn store_first_pools(&mut self, cluster_path: &str) {
        let cluster = self.objects[cluster_path].clone();
        let (nodes, machine_type) = (
            &cluster["nodes"],
            text(&cluster["nodes"]["compute_machine_type"]["id"]),
        );
        let (zones, workers) = (
            items(&nodes["availability_zones"]).len(),
            nodes["compute"].as_u64().unwrap_or(2),
        );
        if !is_hosted(&cluster) {
            self.store_pool(
                cluster_path,
                json!({"id": "worker", "instance_type": machine_type, "replicas": workers}),
            );
            return;
        }
        // Nothing promises that the pools are in the order of the subnets.
        for (index, subnet) in items(&cluster["aws"]["subnet_ids"])
            .iter()
            .take(zones)
            .rev()
            .enumerate()
        {
            let id = if zones == 1 {
                "workers".to_owned()
            } else {
                format!("workers-{index}")
            };
            let (replicas, machines) = (
                workers / zones as u64,
                json!({"instance_type": machine_type}),
            );
            self.store_pool(
                cluster_path,
                json!({"id": id, "subnet": subnet, "replicas": replicas, "aws_node_pool": machines}),
            );
        }
    }
}

fn is_hosted(cluster: &Value) -> bool {
    cluster["hypershift"]["enabled"] == true
}

fn node_pool(cluster: &Value, wanted: Value) -> Value {
    let machines = json!({"instance_profile": "worker", "ec2_metadata_http_tokens": "optional", "root_volume": {"size": 300}});
    let mut pool = json!({"auto_repair": true, "availability_zone": "zone", "aws_node_pool": machines, "status": {"current_replicas": 1}});
    let running = catalog::version(
        wanted["version"]["id"]
            .as_str()
            .unwrap_or(text(&cluster["version"]["id"])),
    );
    merge(&mut pool, wanted);
    pool["version"] = running;
    pool
}

fn machine_pool(mut pool: Value) -> Value {
    pool["availability_zones"] = if pool["subnets"].is_null() {
        json!(["a", "b", "c"])
    } else {
        json!(["a"])
    };
    pool
}
