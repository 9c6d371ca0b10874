//! One claim on a pretended hub, with stand-ins for the providers that fill in what real ones do.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use slipway::simulator::{ObjectId, Reconciled, Simulator, cloud};
use slipway_api::{Diagnostic, merge};
use slipway_clouds::KINDS;
use slipway_engine::{ClusterKind, Engine, Verdict};
use slipway_wire as wire;
use slipway_wire::proto::RunFunctionResponse;

pub static ENGINE: LazyLock<Engine> = LazyLock::new(slipway_clouds::engine);

/// Short and plain, so that only knowing its value can remove it from a message.
pub const CANARY: &str = "Canary-p&ss/w0rd";
pub const CLIENT_ID: &str = "aaaaaaaa-0000-0000-0000-000000000001";
pub const OBJECT_ID: &str = "bbbbbbbb-0000-0000-0000-000000000001";
pub const PULL_SECRET: &str = r#"{"auths":{"quay.example":{"auth":"pull-canary"}}}"#;
pub const PLATFORM: &str = "crossplane-system";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cloud {
    Aro,
    Rosa,
}

impl Cloud {
    pub const BOTH: [Self; 2] = [Self::Aro, Self::Rosa];

    pub fn kind(self) -> &'static dyn ClusterKind {
        KINDS[self as usize]
    }

    pub fn workspace(self) -> &'static slipway_workspace::Workspace {
        match self {
            Self::Aro => &slipway_clouds::aro::WORKSPACE,
            Self::Rosa => &slipway_clouds::rosa::WORKSPACE,
        }
    }

    pub fn module_of_revision(self, revision: u32) -> String {
        let release = if revision == 1 {
            "v0.1"
        } else {
            "v0.1-revision-2"
        };
        let path = testkit::repo::path(format!(
            "tests/fixtures/{release}/{}.desired.json.gz",
            self.kind().api().slug
        ));
        let desired: Value = serde_json::from_reader(flate2::read::GzDecoder::new(
            std::fs::File::open(path).unwrap(),
        ))
        .unwrap();
        desired["workspace"]["spec"]["forProvider"]["module"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn spec(self) -> Value {
        let secret = json!({"secretName": "tenant", "key": "json"});
        match self {
            Self::Aro => json!({"location": "eastus", "servicePrincipalSecret": secret}),
            Self::Rosa => json!({"region": "us-east-2", "adminSecret": secret}),
        }
    }

    pub fn tenant_json(self, password: &str) -> Value {
        match self {
            Self::Aro => {
                json!({"spClientId": CLIENT_ID, "spClientSecret": password, "spObjectId": OBJECT_ID})
            }
            Self::Rosa => json!({"admin_username": "operator", "admin_password": password}),
        }
    }
}

pub fn settings() -> Value {
    json!({
        "installation": "hub",
        "gitops": {"repository": {"url": "https://git.example/fleet.git"}},
        "azure": {
            "resourceProviderObjectId": "cccccccc-0000-0000-0000-000000000001",
            "version": "4.19.20",
            "routesToPrivateClusters": true,
            "pullSecretRef": {"namespace": PLATFORM, "name": "pull", "key": "json"},
        },
    })
}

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

    /// Passes and provider turns until nothing changes.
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

    /// The faults of a pass that must be refused, and must change no object.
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

/// Makes an object ready, with late-initialised fields. Gives a Workspace's connection Secret.
fn provide(object: &mut Value) -> Option<Value> {
    let name = object["metadata"]["name"].as_str().unwrap().to_owned();
    let wanted = object["spec"]["forProvider"].clone();
    let mut secret = None;
    let at_provider = match object["kind"].as_str().unwrap() {
        "Usage" | "ClusterUsage" => Value::Null,
        "Workspace" => {
            let mut outputs = json!({"apiURL": "https://api.example:6443", "consoleURL": "https://console.example", "clusterID": "c-1", "version": "4.19.20"});
            if wanted["module"]
                .as_str()
                .is_some_and(|module| module.contains("clusterDomain"))
            {
                outputs["clusterDomain"] = "example".into();
            }
            if wanted["varmap"]["region"].is_string() {
                let provider = "arn:aws:iam::111122223333:oidc-provider/oidc.example/c-1";
                merge(
                    &mut outputs,
                    json!({"oidcIssuer": "oidc.example/c-1", "oidcProviderARN": provider}),
                );
            }
            if wanted["varmap"]["location"].is_string() {
                merge(
                    &mut outputs,
                    json!({"apiIP": "10.0.0.4", "ingressIP": "10.0.1.254"}),
                );
            }
            let mut data = outputs.clone();
            merge(
                &mut data,
                json!({"username": "kubeadmin", "password": format!("Output-{CANARY}")}),
            );
            let data: Value = data
                .as_object()
                .unwrap()
                .iter()
                .map(|(key, value)| (key, BASE64_STANDARD.encode(value.as_str().unwrap())))
                .collect();
            secret = Some(
                json!({"apiVersion": "v1", "kind": "Secret", "metadata": object["spec"]["writeConnectionSecretToRef"], "data": data}),
            );
            json!({"outputs": outputs})
        }
        "VaultPublication" => {
            json!({"mount": wanted["mount"], "path": wanted["path"], "version": 1})
        }
        "ClusterLogin" => json!({"bindings": 1}),
        "FleetRegistration" | "GitOpsSeed" => json!({"clusterName": wanted["clusterName"]}),
        _ => {
            merge(
                object,
                json!({"spec": {"forProvider": {"lateInitialised": true, "tags": {"crossplane-name": name}}}}),
            );
            json!({"id": format!("id-of-{name}"), "availabilityZone": wanted["availabilityZoneId"].as_str().map(|id| format!("name-of-{id}"))})
        }
    };
    let conditions = [("Ready", "Available"), ("Synced", "ReconcileSuccess")]
        .map(|(kind, reason)| json!({"type": kind, "status": "True", "reason": reason}));
    merge(
        object,
        json!({"status": {"atProvider": at_provider, "conditions": conditions}}),
    );
    secret
}
