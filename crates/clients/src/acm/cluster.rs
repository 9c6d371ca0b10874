//! A ManagedCluster, and the objects in its namespace that drive its import.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use slipway_api::provider::Addons;

use super::{ADDON_CONFIG, Condition, Error, Hub, MANAGED_CLUSTER, Object, SECRET};

/// The hub's record of a cluster.
#[derive(Clone)]
pub struct ManagedCluster(pub Object);

/// How far the hub's import controller has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Import<'a> {
    /// It has not used any credentials yet.
    Pending,
    /// It gives this reason. MCE 2.9 and newer keep the Secret and retry; older ones delete it and give up.
    Failed(&'a str),
    /// It met this error, which it expects to pass, and tries again by itself.
    Retrying(&'a str),
    /// The klusterlet was installed and the Secret deleted, but the cluster has not called back yet.
    Applied,
    /// The cluster called back once. This says nothing of its health now.
    Done,
}

impl ManagedCluster {
    /// The label that makes a cluster a member of a ManagedClusterSet.
    pub const SET_LABEL: &str = "cluster.open-cluster-management.io/clusterset";
    /// The label by which the hub marks a namespace as a cluster's, to be deleted with it.
    pub const NAMESPACE_LABEL: &str = "cluster.open-cluster-management.io/managedCluster";
    /// An empty value forces an import. The hub then writes `Completed`, so this is never part of a desired state.
    pub const IMMEDIATE_IMPORT: &str = "import.open-cluster-management.io/immediate-import";
    /// With this annotation the hub ignores the import Secret.
    pub const DISABLE_IMPORT: &str = "import.open-cluster-management.io/disable-auto-import";
    /// Names the KlusterletConfig that gives the cluster's agent its proxy and its image mirrors.
    pub const KLUSTERLET_CONFIG: &str = "agent.open-cluster-management.io/klusterlet-config";
    /// The one name under which the hub looks for import credentials.
    pub const IMPORT_SECRET: &str = "auto-import-secret";

    pub async fn get(hub: &Hub, name: &str) -> Result<Option<Self>, Error> {
        Ok(hub.get(MANAGED_CLUSTER, None, name).await?.map(Self))
    }

    /// Whether the hub's administrators admit the cluster.
    pub fn is_accepted(&self) -> bool {
        self.0.json()["spec"]["hubAcceptsClient"] == true
    }

    pub fn has_joined(&self) -> bool {
        self.0.condition("ManagedClusterJoined").is_true()
    }

    /// False when the cluster's API server is unhealthy, and Unknown after five minutes without a lease.
    pub fn availability(&self) -> Condition<'_> {
        self.0.condition("ManagedClusterConditionAvailable")
    }

    pub fn is_available(&self) -> bool {
        self.has_joined() && self.availability().is_true()
    }

    pub fn import_condition(&self) -> Condition<'_> {
        self.0.condition("ManagedClusterImportSucceeded")
    }

    pub fn import(&self) -> Import<'_> {
        let condition = self.import_condition();
        match condition.reason() {
            _ if condition.is_true() => Import::Done,
            "ManagedClusterImportFailed" => Import::Failed(condition.message()),
            // The reason is the same before and after the Secret is used; only the message differs.
            _ if condition.message().starts_with("Importing resources are applied") => Import::Applied,
            _ if ["error: ", "failed: "].iter().any(|sign| condition.message().contains(sign)) => {
                Import::Retrying(condition.message())
            }
            _ => Import::Pending,
        }
    }
}

/// The import Secret, as a kubeconfig: of the forms that the hub accepts, no other verifies the cluster's certificate.
pub fn import_secret(cluster: &str, annotations: Value, kubeconfig: &SecretString) -> Object {
    let metadata = json!({"namespace": cluster, "name": ManagedCluster::IMPORT_SECRET, "annotations": annotations});
    // MCE 2.8 and older give up after one attempt unless told otherwise. Newer ones ignore the count.
    let data = json!({"kubeconfig": BASE64.encode(kubeconfig.expose_secret()), "autoImportRetry": BASE64.encode("5")});
    Object::new(SECRET, json!({"metadata": metadata, "type": "auto-import/kubeconfig", "data": data}))
}

/// ACM's KlusterletAddonConfig, with the four add-ons that it requires and none of its deprecated fields.
pub fn addon_config(cluster: &str, addons: Addons) -> Object {
    let switch = |enabled: Option<bool>| json!({"enabled": enabled.unwrap_or(true)});
    let spec = json!({
        "applicationManager": switch(addons.application_manager),
        "certPolicyController": switch(addons.cert_policy_controller),
        "policyController": switch(addons.policy_controller),
        "searchCollector": switch(addons.search_collector),
    });
    Object::new(ADDON_CONFIG, json!({"metadata": {"namespace": cluster, "name": cluster}, "spec": spec}))
}
