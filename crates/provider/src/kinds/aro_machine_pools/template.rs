//! What a pool's MachineSet holds. It starts as a copy of a live one, because only the cluster
//! knows its image, its network and its encryption.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use slipway_api::merge;
use slipway_api::provider::{ARO_POOL_INFIX, AroPool, Taint};

use super::machine_set::{CLUSTER_LABEL, MachineSet, POOL_LABEL, ROLE_LABEL, SET_LABEL};
use crate::spoke::Marks;

/// One pool in one zone.
pub(super) struct Template<'a> {
    pub pool_name: &'a str,
    pub pool: &'a AroPool,
    pub tags: &'a BTreeMap<String, String>,
    /// The set to copy from.
    pub source: &'a MachineSet,
}

impl Template<'_> {
    /// ARO's operator stops guarding the number of workers if a name lacks the infrastructure's id.
    pub fn name(&self) -> String {
        let zone = Some(self.source.zone()).filter(|it| !it.is_empty());
        let id = self.source.infrastructure();
        format!(
            "{id}{ARO_POOL_INFIX}{}-{}",
            self.pool_name,
            zone.unwrap_or("0")
        )
    }

    pub fn new_set(&self, marks: &Marks, replicas: u32) -> Value {
        let (name, id) = (self.name(), self.source.infrastructure());
        let selected = json!({CLUSTER_LABEL: id, SET_LABEL: name});
        let common = json!({
            CLUSTER_LABEL: id, ROLE_LABEL: "worker", "machine.openshift.io/cluster-api-machine-type": "worker",
            POOL_LABEL: self.pool_name,
        });
        let mut metadata = marks.metadata(&name);
        merge(&mut metadata["labels"], common.clone());
        let mut labels = common;
        merge(&mut labels, selected.clone());
        let mut machine = json!({"providerSpec": {"value": self.source.provider_spec()}});
        if let Some(changes) = self.changes_to(&machine) {
            merge(&mut machine, changes);
        }
        json!({
            "apiVersion": "machine.openshift.io/v1beta1",
            "kind": "MachineSet",
            "metadata": metadata,
            "spec": {
                "replicas": replicas,
                "selector": {"matchLabels": selected},
                "template": {"metadata": {"labels": labels}, "spec": machine},
            },
        })
    }

    /// The merge patch that makes a machine's spec the pool's. `None` if it is that already.
    pub fn changes_to(&self, machine: &Value) -> Option<Value> {
        let (pool, present) = (self.pool, &machine["providerSpec"]["value"]);
        let taints = Vec::from_iter(pool.taints.iter().map(taint));
        let patch = json!({
            "metadata": {"labels": exactly(&machine["metadata"]["labels"], &pool.labels)},
            "taints": Some(taints).filter(|it| !it.is_empty()),
            "providerSpec": {"value": {
                "vmSize": pool.machine_size,
                "osDisk": {"diskSizeGB": pool.disk_size_gib},
                // Without a price, a machine is never evicted for its price.
                "spotVMOptions": (pool.spot == Some(true)).then(Map::new),
                "tags": exactly(&present["tags"], &self.all_tags()),
            }},
        });
        let mut patched = machine.clone();
        merge(&mut patched, patch.clone());
        (patched != *machine).then_some(patch)
    }

    /// The tags of the installer's machines may be ones that an Azure Policy demands. A set that is
    /// its own source cannot tell those from the rest, and keeps all.
    fn all_tags(&self) -> BTreeMap<String, String> {
        let inherited = self.source.provider_spec()["tags"].as_object();
        let inherited = inherited.into_iter().flatten();
        let inherited = inherited.filter_map(|(key, it)| Some((key.clone(), it.as_str()?.into())));
        inherited.chain(self.tags.clone()).collect()
    }
}

/// The machine API drops an empty value, which would otherwise look like a difference.
fn taint(taint: &Taint) -> Value {
    let mut value = json!({"key": taint.key, "effect": taint.effect});
    if !taint.value.is_empty() {
        value["value"] = taint.value.as_str().into();
    }
    value
}

/// The merge patch that turns the map `present` into `wanted`.
fn exactly(present: &Value, wanted: &BTreeMap<String, String>) -> Value {
    if wanted.is_empty() {
        return Value::Null;
    }
    let stale = present.as_object().into_iter().flat_map(Map::keys);
    let mut patch = Map::from_iter(stale.map(|key| (key.clone(), Value::Null)));
    patch.extend(
        wanted
            .iter()
            .map(|(key, it)| (key.clone(), it.as_str().into())),
    );
    patch.into()
}
