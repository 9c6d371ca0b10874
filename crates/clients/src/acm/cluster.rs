//! A ManagedCluster, and the objects in its namespace that drive its import.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use slipway_api::provider::Addons;

use super::object::wraps_object;
use super::{ADDON_CONFIG, Condition, Error, Hub, MANAGED_CLUSTER, Object, SECRET};

/// The hub's record of a cluster.
#[derive(Clone)]
pub struct ManagedCluster(pub Object);

wraps_object!(ManagedCluster);

/// How far the hub's import controller has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Import<'a> {
    /// The controller has not used any credentials yet.
    Pending,
    /// The import failed with this message. MCE 2.9 and newer keep the Secret and retry. Older
    /// releases delete the Secret and give up.
    Failed(&'a str),
    /// The controller met this error, which it takes for temporary, and retries by itself.
    Retrying(&'a str),
    /// The klusterlet was installed and the Secret deleted, but the cluster has not contacted the
    /// hub yet.
    Applied,
    /// The cluster has contacted the hub at least once. This says nothing about its health now.
    Done,
}

impl ManagedCluster {
    /// The label that makes a cluster a member of a ManagedClusterSet.
    pub const SET_LABEL: &str = "cluster.open-cluster-management.io/clusterset";
    /// The label that marks a namespace as belonging to a cluster. The hub deletes the namespace
    /// with the cluster.
    pub const NAMESPACE_LABEL: &str = "cluster.open-cluster-management.io/managedCluster";
    /// An empty value in this annotation forces an import. The hub then writes `Completed`, so the
    /// annotation must never be part of a desired state.
    pub const IMMEDIATE_IMPORT: &str = "import.open-cluster-management.io/immediate-import";
    /// With this annotation the hub ignores the import Secret.
    pub const DISABLE_IMPORT: &str = "import.open-cluster-management.io/disable-auto-import";
    /// Names the KlusterletConfig that gives the cluster's agent its proxy and its image mirrors.
    pub const KLUSTERLET_CONFIG: &str = "agent.open-cluster-management.io/klusterlet-config";
    /// The name of the Secret in which the hub looks for import credentials.
    pub const IMPORT_SECRET: &str = "auto-import-secret";

    pub async fn get(hub: &Hub, name: &str) -> Result<Option<Self>, Error> {
        Ok(hub.get(MANAGED_CLUSTER, None, name).await?.map(Self))
    }

    /// Whether the hub's administrators admit the cluster.
    pub fn is_accepted(&self) -> bool {
        self["spec"]["hubAcceptsClient"] == true
    }

    pub fn has_joined(&self) -> bool {
        self.status_condition("ManagedClusterJoined").is_true()
    }

    /// The condition is False when the cluster's API server is unhealthy, and Unknown after five
    /// minutes without a lease.
    pub fn availability(&self) -> Condition<'_> {
        self.status_condition("ManagedClusterConditionAvailable")
    }

    pub fn is_available(&self) -> bool {
        self.has_joined() && self.availability().is_true()
    }

    pub fn import_condition(&self) -> Condition<'_> {
        self.status_condition("ManagedClusterImportSucceeded")
    }

    pub fn import(&self) -> Import<'_> {
        let condition = self.import_condition();
        match condition.reason() {
            _ if condition.is_true() => Import::Done,
            "ManagedClusterImportFailed" => Import::Failed(condition.message()),
            // The reason is the same before and after the Secret is used; only the message differs.
            _ if condition
                .message()
                .starts_with("Importing resources are applied") =>
            {
                Import::Applied
            }
            _ if ["error: ", "failed: "]
                .iter()
                .any(|sign| condition.message().contains(sign)) =>
            {
                Import::Retrying(condition.message())
            }
            _ => Import::Pending,
        }
    }
}

/// Builds the import Secret. It holds a kubeconfig, because with any other form the hub does not
/// verify the cluster's certificate.
pub fn import_secret(cluster: &str, annotations: Value, kubeconfig: &SecretString) -> Object {
    let metadata = json!({"namespace": cluster, "name": ManagedCluster::IMPORT_SECRET, "annotations": annotations});
    // MCE 2.8 and older give up after one attempt unless told otherwise. Newer ones ignore the
    // count.
    let data = json!({"kubeconfig": BASE64.encode(kubeconfig.expose_secret()), "autoImportRetry": BASE64.encode("5")});
    Object::new(
        SECRET,
        json!({"metadata": metadata, "type": "auto-import/kubeconfig", "data": data}),
    )
}

/// ACM's KlusterletAddonConfig, with the four add-ons that it requires and none of its deprecated
/// fields.
pub fn addon_config(cluster: &str, addons: Addons) -> Object {
    let switch = |enabled: Option<bool>| json!({"enabled": enabled.unwrap_or(true)});
    let spec = json!({
        "applicationManager": switch(addons.application_manager),
        "certPolicyController": switch(addons.cert_policy_controller),
        "policyController": switch(addons.policy_controller),
        "searchCollector": switch(addons.search_collector),
    });
    Object::new(
        ADDON_CONFIG,
        json!({"metadata": {"namespace": cluster, "name": cluster}, "spec": spec}),
    )
}
