//! A ManifestWork holds objects that a cluster's own agent applies.
//!
//! Anyone who can read ManifestWorks can read their manifests, so no manifest may hold a secret.

use serde_json::{Value, json};

use super::object::{truncated, wraps_object};
use super::{Condition, Error, Hub, MANIFEST_WORK, Object};
use crate::hub::{Fields, contains};

pub(super) const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "provider-slipway");

/// One object in a ManifestWork.
pub struct Manifest {
    plural: &'static str,
    object: Value,
    strategy: Value,
    feedback: Vec<Value>,
}

impl Manifest {
    /// The agent applies only the given fields. By default it would replace the object's whole
    /// spec.
    pub fn applied(plural: &'static str, object: Value) -> Self {
        let strategy = json!({"type": "ServerSideApply", "serverSideApply": {"force": true}});
        Self {
            plural,
            object,
            strategy,
            feedback: Vec::new(),
        }
    }

    /// The agent writes nothing, and reports whether the object exists.
    pub fn observed(plural: &'static str, object: Value) -> Self {
        Self {
            plural,
            object,
            strategy: json!({"type": "ReadOnly"}),
            feedback: Vec::new(),
        }
    }

    /// Asks the agent to report the scalar at a JSON path, under `name`.
    pub fn reporting(mut self, name: &str, path: &str) -> Self {
        self.feedback.push(json!({"name": name, "path": path}));
        self
    }

    /// Asks the agent to report the status and message of a condition. Read them with
    /// [`ManifestWork::reported_condition`].
    pub fn reporting_condition(self, type_: &str) -> Self {
        let path = format!(r#".status.conditions[?(@.type=="{type_}")]"#);
        self.reporting(type_, &format!("{path}.status"))
            .reporting(&format!("{type_}Message"), &format!("{path}.message"))
    }

    /// The entry for `manifestConfigs`. Its identifier is derived from the object, because the
    /// agent silently ignores an entry whose identifier does not match.
    fn config(&self) -> Value {
        let metadata = &self.object["metadata"];
        let (group, _) = self.object["apiVersion"]
            .text()
            .split_once('/')
            .unwrap_or_default();
        let mut identifier = json!({"resource": self.plural, "name": metadata["name"]});
        // The hub drops empty strings when it rewrites a work, which would then look changed.
        for (field, value) in [
            ("group", group),
            ("namespace", metadata["namespace"].text()),
        ] {
            if !value.is_empty() {
                identifier[field] = value.into();
            }
        }
        let mut config = json!({"resourceIdentifier": identifier, "updateStrategy": self.strategy});
        if !self.feedback.is_empty() {
            config["feedbackRules"] = json!([{"type": "JSONPaths", "jsonPaths": self.feedback}]);
        }
        config
    }
}

/// A ManifestWork.
#[derive(Clone)]
pub struct ManifestWork(pub Object);

wraps_object!(ManifestWork);

impl ManifestWork {
    /// Builds a work that orphans its objects. By default, detaching the cluster would delete them
    /// all.
    pub fn new(cluster: &str, name: &str, annotations: Value, manifests: &[Manifest]) -> Self {
        let labels = json!({MANAGED_BY.0: MANAGED_BY.1});
        let metadata = json!({"namespace": cluster, "name": name, "labels": labels, "annotations": annotations});
        let mut spec = Self::orphaning();
        spec["workload"] =
            json!({"manifests": Vec::from_iter(manifests.iter().map(|manifest| &manifest.object))});
        spec["manifestConfigs"] = manifests.iter().map(Manifest::config).collect();
        Self(Object::new(
            MANIFEST_WORK,
            json!({"metadata": metadata, "spec": spec}),
        ))
    }

    /// The part of a spec that makes a work leave its objects behind.
    pub fn orphaning() -> Value {
        json!({"deleteOption": {"propagationPolicy": "Orphan"}})
    }

    pub async fn get(hub: &Hub, cluster: &str, name: &str) -> Result<Option<Self>, Error> {
        Ok(hub.get(MANIFEST_WORK, Some(cluster), name).await?.map(Self))
    }

    pub fn orphans(&self) -> bool {
        contains(&self["spec"], &Self::orphaning())
    }

    /// Whether the agent may still follow an earlier spec. A work that was never edited has no
    /// earlier spec.
    pub fn agent_may_have_older_spec(&self) -> bool {
        self["metadata"]["generation"] != 1 && !self.is_status_current()
    }

    /// Whether this work equals `wanted`. The hub adds defaults to the spec, but never to the
    /// manifests.
    pub fn matches(&self, wanted: &Self) -> bool {
        contains(self, wanted) && self["spec"]["workload"] == wanted["spec"]["workload"]
    }

    /// Whether the status describes the current spec.
    fn is_status_current(&self) -> bool {
        *self.status_condition("Applied").observed_generation() == self["metadata"]["generation"]
    }

    pub fn is_applied(&self) -> bool {
        self.is_status_current() && self.status_condition("Applied").is_true()
    }

    /// The first manifest that could not be applied, and why. The work's own condition names
    /// neither.
    pub fn failure(&self) -> Option<String> {
        let failed = self
            .reports()
            .iter()
            .find(|report| Condition::find(report, "Applied").is_false())?;
        let meta = &failed["resourceMeta"];
        let why = Condition::find(failed, "Applied").message();
        Some(format!(
            "{} {}: {why}",
            meta["kind"].text(),
            meta["name"].text()
        ))
    }

    /// Whether the object of this kind exists on the cluster, as the agent last reported it.
    pub fn presence(&self, kind: &str) -> Condition<'_> {
        Condition::find(self.report(kind), "Available")
    }

    /// A string that the agent reported about the object of this kind.
    pub fn feedback(&self, kind: &str, name: &str) -> Option<&str> {
        let values = self.report(kind)["statusFeedback"]["values"].items();
        let value = values.iter().find(|value| value["name"] == name)?;
        value["fieldValue"]["string"]
            .as_str()
            .filter(|value| !value.is_empty())
            .map(truncated)
    }

    /// Whether a condition of the object of this kind is true, and its message, if the agent has
    /// reported it.
    pub fn reported_condition(&self, kind: &str, type_: &str) -> Option<(bool, &str)> {
        let message = self
            .feedback(kind, &format!("{type_}Message"))
            .unwrap_or_default();
        Some((self.feedback(kind, type_)? == "True", message))
    }

    fn report(&self, kind: &str) -> &Value {
        self.reports()
            .iter()
            .find(|report| report["resourceMeta"]["kind"] == kind)
            .unwrap_or(&Value::Null)
    }

    fn reports(&self) -> &[Value] {
        if self.is_status_current() {
            self["status"]["resourceStatus"]["manifests"].items()
        } else {
            &[]
        }
    }
}
