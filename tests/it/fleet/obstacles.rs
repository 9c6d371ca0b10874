//! Ways in which a cluster refuses what is sent to it.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testkit::kube::{Kube, Ref};
use testkit::wait;

const ADMISSION: &str = "admissionregistration.k8s.io/v1";
pub const BY_POLICY: &str = "the platform's policy forbids this";

/// Removes its obstacle with [`Self::lift`].
pub struct Obstacle(Vec<Ref>);

impl Obstacle {
    /// An admission policy that refuses to create or update a service account in a namespace.
    pub async fn policy(cluster: &Kube, namespace: &str) -> Result<Self> {
        let validation = json!({"expression": "false", "message": BY_POLICY});
        let constraints = json!({"namespaceSelector": only(namespace), "resourceRules": [rule()]});
        let policy = json!({"matchConstraints": constraints, "validations": [validation]});
        let binding = json!({"policyName": "obstacle", "validationActions": ["Deny"]});
        let objects = [
            object("ValidatingAdmissionPolicy", "spec", policy),
            object("ValidatingAdmissionPolicyBinding", "spec", binding),
        ];
        Self::raise(cluster, namespace, &objects).await
    }

    /// A webhook that nothing serves, so that the API server answers 500.
    pub async fn dead_webhook(cluster: &Kube, namespace: &str) -> Result<Self> {
        let webhook = json!({
            "name": "dead.example.com",
            "clientConfig": {"url": format!("https://127.0.0.1:{}/", testkit::ports::free()?)},
            "namespaceSelector": only(namespace),
            "rules": [rule()],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        });
        Self::raise(
            cluster,
            namespace,
            &[object(
                "ValidatingWebhookConfiguration",
                "webhooks",
                json!([webhook]),
            )],
        )
        .await
    }

    async fn raise(cluster: &Kube, namespace: &str, objects: &[Value]) -> Result<Self> {
        cluster.create_namespace(namespace).await?;
        cluster.apply_all(objects).await?;
        let metadata = json!({"namespace": namespace, "name": "probe"});
        let probe = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
        wait::until("the obstacle", || async {
            cluster.dry_run(&probe).await.err().context("not in force")
        })
        .await?;
        Ok(Self(objects.iter().map(Ref::of).collect()))
    }

    pub async fn lift(self, cluster: &Kube) -> Result<()> {
        for object in &self.0 {
            cluster.delete(object).await?;
        }
        Ok(())
    }
}

fn only(namespace: &str) -> Value {
    json!({"matchLabels": {"kubernetes.io/metadata.name": namespace}})
}

fn rule() -> Value {
    json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["serviceaccounts"], "operations": ["CREATE", "UPDATE"]})
}

fn object(kind: &str, field: &str, value: Value) -> Value {
    json!({"apiVersion": ADMISSION, "kind": kind, "metadata": {"name": "obstacle"}, field: value})
}
