//! One `Aro` or `Rosa` claim on a simulated hub.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::{Value, json};
use slipway::simulator::{ObjectId, Reconciled, Simulator, cloud};
use slipway_api::record_copy::{CopyRequest, REQUEST_KEY};
use slipway_api::{Diagnostic, merge};
use slipway_engine::{Engine, Verdict};
use slipway_wire as wire;
use slipway_wire::proto::RunFunctionResponse;

use crate::providers::provide;
use crate::{CANARY, Cloud, PLATFORM, PULL_SECRET, settings};

pub static ENGINE: LazyLock<Engine> = LazyLock::new(slipway_clouds::engine);

pub fn id(kind: &str, namespace: &str, name: &str) -> ObjectId {
    ObjectId {
        kind: kind.into(),
        namespace: namespace.into(),
        name: name.into(),
    }
}

#[derive(Clone)]
pub struct Rig {
    pub hub: Simulator,
    pub cloud: Cloud,
    pub namespace: String,
}

impl Rig {
    pub fn new(cloud: Cloud) -> Self {
        Self::named(cloud, "team-a", "prod")
    }

    pub fn named(cloud: Cloud, namespace: &str, name: &str) -> Self {
        let hub = Simulator::new(cloud.kind().api(), namespace, name, cloud.spec(), json!({}));
        let mut rig = Self {
            hub,
            cloud,
            namespace: namespace.into(),
        };
        rig.edit_settings(settings());
        rig.set_tenant_secret(&cloud.tenant_json(CANARY).to_string());
        rig.hub
            .put(cloud::secret(PLATFORM, "pull", "json", PULL_SECRET));
        rig
    }

    /// A finished cluster. Built once, since most tests start from one.
    pub fn settled(cloud: Cloud) -> Self {
        static SETTLED: LazyLock<[Rig; 2]> =
            LazyLock::new(|| Cloud::BOTH.map(|cloud| Rig::new(cloud).built()));
        SETTLED[cloud as usize].clone()
    }

    pub fn built(mut self) -> Self {
        self.settle();
        assert_eq!(self.phase(), "Ready", "{:#}", self.hub.composite["status"]);
        self
    }

    /// Gives a live Workspace the module that an earlier release wrote.
    pub fn with_module_of_revision(mut self, revision: u32) -> Self {
        self.edit_record(json!({"moduleRevision": revision}));
        self.get_mut("workspace")["spec"]["forProvider"]["module"] =
            self.cloud.module_of_revision(revision).into();
        self
    }

    pub fn with_input(mut self, yaml: &str) -> Self {
        self.hub.input = slipway_manifest::parse_one(yaml).unwrap();
        self
    }

    pub fn edit_spec(&mut self, patch: Value) {
        merge(&mut self.hub.composite["spec"], patch);
    }

    pub fn edit_settings(&mut self, patch: Value) {
        self.edit_config("slipway", json!({}), patch);
    }

    pub fn edit_profile(&mut self, patch: Value) {
        self.edit_config(
            "profile",
            json!({"slipway.crossplane.io/namespace": self.namespace}),
            patch,
        );
    }

    pub fn edit_config(&mut self, name: &str, labels: Value, patch: Value) {
        let config = self
            .hub
            .objects
            .entry(id("EnvironmentConfig", "", name))
            .or_insert(Value::Null);
        merge(
            config,
            json!({"kind": "EnvironmentConfig", "metadata": {"name": name, "labels": labels}, "data": patch}),
        );
    }

    pub fn set_tenant_secret(&mut self, value: &str) {
        self.hub
            .put(cloud::secret(&self.namespace, "tenant", "json", value));
    }

    pub fn delete_tenant_secret(&mut self) {
        self.hub
            .objects
            .remove(&id("Secret", &self.namespace, "tenant"));
    }

    pub fn reconcile(&mut self) -> Reconciled {
        let reconciled = self.hub.reconcile(&ENGINE).unwrap();
        assert!(
            !matches!(reconciled.answer.verdict, Verdict::Fetch),
            "the requirements never settled"
        );
        reconciled
    }

    /// Reconciles, and lets the providers answer, until nothing changes.
    pub fn settle(&mut self) -> Reconciled {
        for _ in 0..60 {
            let before = (self.hub.objects.clone(), self.hub.composite.clone());
            self.providers(|_| true);
            let reconciled = self.reconcile();
            if (&self.hub.objects, &self.hub.composite) == (&before.0, &before.1) {
                return reconciled;
            }
        }
        panic!("never settled: {:#}", self.hub.composite["status"]);
    }

    /// Builds until `key` exists. Its provider has not answered yet.
    pub fn until_exists(&mut self, key: &str) {
        for _ in 0..40 {
            self.providers(|_| true);
            self.reconcile();
            if self.has(key) {
                return;
            }
        }
        panic!("{key} never appeared: {:#}", self.hub.composite["status"]);
    }

    /// The diagnostics of a reconcile that must be refused, and must change no object.
    #[track_caller]
    pub fn refusal(&mut self) -> Vec<Diagnostic> {
        let before = self.hub.objects.clone();
        match self.reconcile().answer.verdict {
            Verdict::Refused(diagnostics) if self.hub.objects == before => diagnostics,
            other => panic!("expected a refusal, got {other:?}"),
        }
    }

    #[track_caller]
    pub fn refusal_codes(&mut self) -> Vec<&'static str> {
        self.refusal()
            .iter()
            .map(|diagnostic| diagnostic.reason.as_str())
            .collect()
    }

    /// One turn of the controllers, for the composed keys that `chosen` accepts.
    pub fn providers(&mut self, mut chosen: impl FnMut(&str) -> bool) {
        self.hub
            .objects
            .retain(|_, object| !(testkit::kube::is_deleting(object) && chosen(key_of(object))));
        let mut secrets = Vec::new();
        for object in self
            .hub
            .objects
            .values_mut()
            .filter(|object| !key_of(object).is_empty() && object["apiVersion"] != "v1")
        {
            if chosen(key_of(object)) {
                secrets.extend(provide(object));
            }
        }
        secrets.into_iter().for_each(|secret| self.hub.put(secret));
        cloud::label_in_use(&mut self.hub);
        cloud::copy_records(&mut self.hub);
    }

    pub fn has(&self, key: &str) -> bool {
        self.hub.observed().contains_key(key)
    }

    pub fn keys(&self) -> Vec<String> {
        self.hub.observed().into_keys().map(str::to_owned).collect()
    }

    #[track_caller]
    pub fn get(&self, key: &str) -> &Value {
        self.hub
            .observed()
            .get(key)
            .unwrap_or_else(|| panic!("{key} is not among {:?}", self.keys()))
    }

    #[track_caller]
    pub fn get_mut(&mut self, key: &str) -> &mut Value {
        let id = ObjectId::of(self.get(key));
        self.hub.objects.get_mut(&id).unwrap()
    }

    #[track_caller]
    pub fn take(&mut self, key: &str) -> Value {
        let id = ObjectId::of(self.get(key));
        self.hub.objects.remove(&id).unwrap()
    }

    pub fn record(&self) -> Value {
        serde_json::from_str(self.get("record")["data"]["record.json"].as_str().unwrap()).unwrap()
    }

    /// What the function asks the provider to keep in Vault.
    pub fn request(&self) -> CopyRequest {
        serde_json::from_str(self.get("record")["data"][REQUEST_KEY].as_str().unwrap()).unwrap()
    }

    pub fn edit_record(&mut self, patch: Value) {
        let mut record = self.record();
        merge(&mut record, patch);
        self.get_mut("record")["data"]["record.json"] = record.to_string().into();
    }

    pub fn confirm(&mut self, value: &str) {
        self.get_mut("record")["metadata"]["annotations"][slipway_engine::CONFIRM_ANNOTATION] =
            value.into();
    }

    /// A value of the copy of the tenant's Secret.
    pub fn input(&self, key: &str) -> String {
        String::from_utf8(cloud::decoded(&self.get("inputs")["data"][key]).unwrap()).unwrap()
    }

    pub fn varmap(&self) -> &Value {
        &self.get("workspace")["spec"]["forProvider"]["varmap"]
    }

    pub fn phase(&self) -> &str {
        self.hub.composite["status"]["phase"]
            .as_str()
            .unwrap_or_default()
    }

    /// A condition's status, reason and message.
    pub fn condition(&self, kind: &str) -> (&str, &str, &str) {
        let condition = testkit::kube::condition(&self.hub.composite, kind);
        ["status", "reason", "message"]
            .map(|field| condition[field].as_str().unwrap_or_default())
            .into()
    }

    pub fn set_condition(
        &mut self,
        key: &str,
        kind: &str,
        status: &str,
        reason: &str,
        message: &str,
    ) {
        let object = self.get_mut(key);
        let mut conditions = object["status"]["conditions"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        conditions.retain(|condition| condition["type"] != kind);
        conditions
            .push(json!({"type": kind, "status": status, "reason": reason, "message": message}));
        merge(object, json!({"status": {"conditions": conditions}}));
    }

    /// As a backup tool puts things back: new UIDs, no owners, no status. A claim that is applied
    /// anew also has no references to its objects.
    pub fn restore(&mut self, keep_references: bool, keep_managed_fields: bool) {
        let uid = format!(
            "{}+",
            self.hub.composite["metadata"]["uid"].as_str().unwrap()
        );
        merge(
            &mut self.hub.composite,
            json!({"metadata": {"uid": uid}, "status": null}),
        );
        if !keep_references {
            self.edit_spec(json!({"resourceRefs": null}));
        }
        self.hub
            .objects
            .retain(|_, object| !testkit::kube::is_deleting(object));
        for object in self.hub.objects.values_mut() {
            merge(
                object,
                json!({"metadata": {"ownerReferences": null}, "status": null}),
            );
            if !keep_managed_fields {
                merge(object, json!({"metadata": {"managedFields": null}}));
            }
        }
    }
}

/// Applies an edit that must be accepted. No provider answers, so the Workspace's outputs stay.
#[track_caller]
pub fn edit(rig: &mut Rig, patch: Value) {
    rig.edit_spec(patch);
    rig.reconcile();
    rig.reconcile();
    assert_eq!(
        rig.condition("Accepted").0,
        "True",
        "{:?}",
        rig.condition("Accepted")
    );
}

pub fn key_of(object: &Value) -> &str {
    object["metadata"]["annotations"]["crossplane.io/composition-resource-name"]
        .as_str()
        .unwrap_or_default()
}

pub fn desired(response: &RunFunctionResponse) -> BTreeMap<String, Value> {
    let resources = response
        .desired
        .iter()
        .flat_map(|desired| &desired.resources);
    resources
        .map(|(key, resource)| (key.clone(), wire::decode(resource.bytes()).unwrap()))
        .collect()
}
