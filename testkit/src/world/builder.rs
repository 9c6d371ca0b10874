//! The two builders, as a test chooses between them.

use serde_json::{Value, json};

use crate::kube::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builder {
    Workspace,
    Native,
}

impl Builder {
    /// Whether the object stands for a cluster, under either builder.
    pub fn is_cluster(object: &Value) -> bool {
        ["Workspace", "AroCluster", "RosaCluster"].contains(&text(&object["kind"]))
    }

    /// The kind of the object that stands for the cluster of such a claim.
    pub fn object_kind(self, claim_kind: &str) -> String {
        match self {
            Self::Workspace => "Workspace".into(),
            Self::Native => format!("{claim_kind}Cluster"),
        }
    }

    /// The name of that object's CRD.
    pub fn crd(self, claim_kind: &str) -> String {
        match self {
            Self::Workspace => "workspaces.opentofu.upbound.io".into(),
            Self::Native => format!(
                "{}clusters.slipway.crossplane.io",
                claim_kind.to_lowercase()
            ),
        }
    }

    /// The name of that object's entry in the blueprint.
    pub fn entry(self) -> &'static str {
        match self {
            Self::Workspace => "workspace",
            Self::Native => "cluster",
        }
    }

    /// A namespace of this builder's own, so that one hub can run a scenario with both.
    pub fn namespace(self, name: &str) -> String {
        match self {
            Self::Workspace => name.into(),
            Self::Native => format!("n-{name}"),
        }
    }
}

/// A namespace's profile. It has the namespace's name, so that a test can add to it.
pub fn profile(namespace: &str, data: Value) -> Value {
    json!({
        "apiVersion": "apiextensions.crossplane.io/v1beta1",
        "kind": "EnvironmentConfig",
        "metadata": {"name": namespace, "labels": {"slipway.crossplane.io/namespace": namespace}},
        "data": data,
    })
}
