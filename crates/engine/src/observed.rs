//! What a pass needs to know of each object that exists.

use std::borrow::Cow;
use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use slipway_api::claim::Progress;
use slipway_api::input::Readiness;
use slipway_blueprint::{Blueprint, CLUSTER_LABEL, STAGE_LABEL};
use slipway_wire::proto::Resource;
use slipway_wire::{Node, Object, Reader};

use crate::layout::ObjectRef;

pub const IN_USE_LABEL: &str = "crossplane.io/in-use";

/// By composed key: what Crossplane observed, and what was found by name and taken up again.
pub type Inventory<'a> = BTreeMap<Cow<'a, str>, Observed<'a>>;

#[derive(Clone, Copy)]
pub struct Observed<'a> {
    pub resource: &'a Resource,
    pub object: Object<'a>,
    pub api_version: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
    pub namespace: Option<&'a str>,
    /// The name of the cluster that Slipway composed it for. `None` if Slipway did not.
    pub cluster: Option<&'a str>,
    pub stage: Option<&'a str>,
    /// Whether Crossplane's webhook already refuses to delete it.
    pub is_in_use: bool,
    pub is_terminating: bool,
    /// Whether its `Ready` condition is true, or its output `usable`.
    says_ready: bool,
    /// Whether a condition reports that its provider has failed.
    pub reports_failure: bool,
    annotations: Option<Node<'a>>,
    owners: Option<Node<'a>>,
    pub status: Option<Object<'a>>,
}

#[derive(Clone, Copy)]
pub struct Condition<'a> {
    pub kind: &'a str,
    pub status: &'a str,
    pub reason: &'a str,
    pub message: &'a str,
}

pub fn conditions<'a>(status: Option<Object<'a>>) -> impl Iterator<Item = Condition<'a>> {
    status.and_then(|status| status.get("conditions")).into_iter().flat_map(Node::objects).map(|condition| {
        let [kind, status, reason, message] =
            texts(condition.pick(["type", "status", "reason", "message"])).map(Option::unwrap_or_default);
        Condition { kind, status, reason, message }
    })
}

fn texts<const N: usize>(nodes: [Option<Node<'_>>; N]) -> [Option<&str>; N] {
    nodes.map(|node| node.and_then(Node::as_str))
}

fn pick<'a, const N: usize>(node: Option<Node<'a>>, keys: [&str; N]) -> [Option<Node<'a>>; N] {
    node.and_then(Node::as_object).map_or([None; N], |object| object.pick(keys))
}

impl Condition<'_> {
    /// The cloud providers work in the background, and report a failure there as `LastAsyncOperation`.
    pub fn is_failure(&self) -> bool {
        self.status == "False" && matches!(self.kind, "Synced" | "LastAsyncOperation")
    }
}

impl<'a> Observed<'a> {
    pub fn read(resource: &'a Resource, reader: &'a Reader) -> Self {
        let object = reader.object(resource.bytes());
        let [api_version, kind, metadata, status] = object.pick(["apiVersion", "kind", "metadata", "status"]);
        let [name, namespace, labels, annotations, owners, deleted] =
            pick(metadata, ["name", "namespace", "labels", "annotations", "ownerReferences", "deletionTimestamp"]);
        let [cluster, stage, in_use] = texts(pick(labels, [CLUSTER_LABEL, STAGE_LABEL, IN_USE_LABEL]));
        let [api_version, kind, name, namespace, deleted] = texts([api_version, kind, name, namespace, deleted]);
        let status = status.and_then(Node::as_object);
        let (mut says_ready, mut reports_failure) = (false, false);
        for condition in status.and_then(|status| status.get("conditions")).into_iter().flat_map(Node::objects) {
            // Every pass reads these of every object, and needs their words only after a failure.
            let [kind, status] = texts(condition.pick(["type", "status"])).map(Option::unwrap_or_default);
            says_ready |= kind == "Ready" && status == "True";
            reports_failure |= Condition { kind, status, reason: "", message: "" }.is_failure();
        }
        // A module can say that its cluster is usable while a lesser part, such as a machine pool, still fails.
        let usable = || status?.at(&["atProvider", "outputs", "usable"]);
        says_ready |= kind == Some("Workspace") && usable().is_some_and(Node::is_true);
        Self {
            resource,
            object,
            api_version: api_version.unwrap_or_default(),
            kind: kind.unwrap_or_default(),
            name: name.unwrap_or_default(),
            namespace: namespace.filter(|namespace| !namespace.is_empty()),
            cluster,
            stage,
            is_in_use: in_use == Some("true"),
            is_terminating: deleted.is_some(),
            says_ready,
            reports_failure,
            annotations,
            owners,
            status,
        }
    }

    pub fn is_ready(&self, when: Readiness) -> bool {
        !self.is_terminating && (when == Readiness::Exists || self.says_ready)
    }

    pub fn annotation(&self, key: &str) -> Option<&'a str> {
        self.annotations?.get(key)?.as_str()
    }

    /// The name and UID of its controller.
    pub fn controller(&self) -> Option<(&'a str, &'a str)> {
        let owner = self.owners?.objects().find(|owner| owner.get("controller").is_some_and(Node::is_true))?;
        Some((owner.str("name").unwrap_or_default(), owner.str("uid").unwrap_or_default()))
    }

    pub fn reference(&self) -> ObjectRef {
        ObjectRef {
            api_version: self.api_version.to_owned(),
            kind: self.kind.to_owned(),
            namespace: self.namespace.map(str::to_owned),
            name: self.name.to_owned(),
        }
    }

    /// A Workspace's module.
    pub fn module(&self) -> Option<&'a str> {
        self.object.at(&["spec", "forProvider", "module"])?.as_str()
    }

    /// What a Workspace shows of its module's outputs.
    pub fn outputs(&self) -> Option<Object<'a>> {
        self.status?.at(&["atProvider", "outputs"])?.as_object()
    }

    /// A run that fails still saves the outputs that it knew beforehand, such as the version that it asked for.
    fn reports_cluster(&self) -> bool {
        self.outputs().is_some_and(|outputs| outputs.pick(["clusterID", "apiURL"]).iter().any(Option::is_some))
    }

    /// How far a cluster must have come for this object to be as it is.
    pub fn progress(&self, key: &str, blueprint: &Blueprint) -> Progress {
        match self.kind {
            "ConfigMap" | "Secret" | "Usage" | "ClusterUsage" => Progress::Recorded,
            "Workspace" if blueprint.is_side_workspace(key) => Progress::Network,
            "Workspace" if self.says_ready || self.reports_cluster() => Progress::Built,
            "Workspace" => Progress::Workspace,
            "VaultPublication" if self.says_ready => Progress::Published,
            "FleetRegistration" => Progress::Published,
            _ => Progress::Network,
        }
    }

    /// A Secret's keys and decoded values.
    pub fn secret_data(&self) -> impl Iterator<Item = (&'a str, Vec<u8>)> + use<'a> {
        let data = (self.kind == "Secret").then(|| self.object.get("data")?.as_object()).flatten();
        data.into_iter()
            .flat_map(Object::entries)
            .filter_map(|(key, value)| Some((key, BASE64_STANDARD.decode(value.as_str()?).ok()?)))
    }
}
