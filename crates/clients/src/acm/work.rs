//! ManifestWorks: objects that the hub has a cluster's own agent apply.
//!
//! Anyone who can read works can read their manifests, so none may hold a secret.

use serde_json::{Value, json};

use super::object::{items, shortened, text};
use super::{Condition, Error, Hub, MANIFEST_WORK, Object, contains};

pub(super) const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "provider-slipway");

/// One object of a work.
pub struct Manifest {
    plural: &'static str,
    object: Value,
    strategy: Value,
    feedback: Vec<Value>,
}

impl Manifest {
    /// Applies just the fields given. The agent's default would replace an object's whole spec.
    pub fn applied(plural: &'static str, object: Value) -> Self {
        let strategy = json!({"type": "ServerSideApply", "serverSideApply": {"force": true}});
        Self { plural, object, strategy, feedback: Vec::new() }
    }

    /// Writes nothing, and reports whether the object exists.
    pub fn observed(plural: &'static str, object: Value) -> Self {
        Self { plural, object, strategy: json!({"type": "ReadOnly"}), feedback: Vec::new() }
    }

    /// Has the agent report the scalar at a JSON path, under `name`.
    pub fn reporting(mut self, name: &str, path: &str) -> Self {
        self.feedback.push(json!({"name": name, "path": path}));
        self
    }

    /// Has the agent report the status and the message of a condition, for [`Work::reported_condition`].
    pub fn reporting_condition(self, type_: &str) -> Self {
        let path = format!(r#".status.conditions[?(@.type=="{type_}")]"#);
        self.reporting(type_, &format!("{path}.status"))
            .reporting(&format!("{type_}Message"), &format!("{path}.message"))
    }

    /// The agent ignores, without a word, a config whose identifier is a little off. So it is derived.
    fn config(&self) -> Value {
        let metadata = &self.object["metadata"];
        let (group, _) = text(&self.object["apiVersion"]).split_once('/').unwrap_or_default();
        let mut identifier = json!({"resource": self.plural, "name": metadata["name"]});
        // The hub drops empty strings when it rewrites a work, which would then look changed.
        for (field, value) in [("group", group), ("namespace", text(&metadata["namespace"]))] {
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
pub struct Work(pub Object);

impl Work {
    /// A work that orphans its objects. By default, detaching the cluster would delete them all.
    pub fn new(cluster: &str, name: &str, annotations: Value, manifests: &[Manifest]) -> Self {
        let labels = json!({MANAGED_BY.0: MANAGED_BY.1});
        let metadata = json!({"namespace": cluster, "name": name, "labels": labels, "annotations": annotations});
        let mut spec = Self::orphaning();
        spec["workload"] = json!({"manifests": Vec::from_iter(manifests.iter().map(|manifest| &manifest.object))});
        spec["manifestConfigs"] = manifests.iter().map(Manifest::config).collect();
        Self(Object::new(MANIFEST_WORK, json!({"metadata": metadata, "spec": spec})))
    }

    /// The part of a spec that makes a work leave its objects behind.
    pub fn orphaning() -> Value {
        json!({"deleteOption": {"propagationPolicy": "Orphan"}})
    }

    pub async fn get(hub: &Hub, cluster: &str, name: &str) -> Result<Option<Self>, Error> {
        Ok(hub.get(MANIFEST_WORK, Some(cluster), name).await?.map(Self))
    }

    pub fn orphans(&self) -> bool {
        contains(&self.0.json()["spec"], &Self::orphaning())
    }

    /// Whether the cluster may still go by an earlier spec. A work that was never edited has had no other.
    pub fn may_be_outdated_there(&self) -> bool {
        self.0.json()["metadata"]["generation"] != 1 && !self.is_seen()
    }

    /// Whether this work is as `wanted` asks. The hub adds defaults around the manifests, never in them.
    pub fn matches(&self, wanted: &Self) -> bool {
        let (found, wanted) = (self.0.json(), wanted.0.json());
        contains(found, wanted) && found["spec"]["workload"] == wanted["spec"]["workload"]
    }

    /// Whether the status speaks of the present spec.
    fn is_seen(&self) -> bool {
        *self.0.condition("Applied").observed_generation() == self.0.json()["metadata"]["generation"]
    }

    pub fn is_applied(&self) -> bool {
        self.is_seen() && self.0.condition("Applied").is_true()
    }

    /// The first manifest that could not be applied, and why. The work's own condition does not say.
    pub fn failure(&self) -> Option<String> {
        let failed = self.reports().iter().find(|report| Condition::find(report, "Applied").is_false())?;
        let (meta, why) = (&failed["resourceMeta"], Condition::find(failed, "Applied").message());
        Some(format!("{} {}: {why}", text(&meta["kind"]), text(&meta["name"])))
    }

    /// Whether the object of this kind exists on the cluster, as far as the agent has said.
    pub fn presence(&self, kind: &str) -> Condition<'_> {
        Condition::find(self.report(kind), "Available")
    }

    /// A string that the agent reported about the object of this kind.
    pub fn feedback(&self, kind: &str, name: &str) -> Option<&str> {
        let value = items(&self.report(kind)["statusFeedback"]["values"]).iter().find(|value| value["name"] == name)?;
        value["fieldValue"]["string"].as_str().filter(|value| !value.is_empty()).map(shortened)
    }

    /// Whether a condition of the object of this kind is true, and its message, if the agent has reported it.
    pub fn reported_condition(&self, kind: &str, type_: &str) -> Option<(bool, &str)> {
        let message = self.feedback(kind, &format!("{type_}Message")).unwrap_or_default();
        Some((self.feedback(kind, type_)? == "True", message))
    }

    fn report(&self, kind: &str) -> &Value {
        self.reports().iter().find(|report| report["resourceMeta"]["kind"] == kind).unwrap_or(&Value::Null)
    }

    fn reports(&self) -> &[Value] {
        if self.is_seen() { items(&self.0.json()["status"]["resourceStatus"]["manifests"]) } else { &[] }
    }
}
