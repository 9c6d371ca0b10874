//! The admission policies on a real API server with no Crossplane, so that every state can be set
//! up and held.

mod claims;
mod native;
mod objects;
mod released;
mod state;
mod uninstall;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testkit::kube::{ApiServer, Kube, Ref, Scope};
use testkit::yaml;
use tokio::sync::OnceCell;

use super::{CLAIMS, policies};

const WORKSPACES: &str = "opentofu.upbound.io/v1beta1";
const USAGES: &str = "protection.crossplane.io/v1beta1";
/// Every hub has these, as part of Crossplane.
const USAGE_KINDS: [(&str, &str, Scope); 2] = [
    (USAGES, "ClusterUsage", Scope::Cluster),
    (USAGES, "Usage", Scope::Namespaced),
];

/// A client of the server that these tests share. It has both clouds' kinds and the guards, and no
/// controllers.
async fn hub() -> Result<Kube> {
    static SERVER: OnceCell<ApiServer> = OnceCell::const_new();
    let start = || async {
        let server = ApiServer::start().await?;
        let kube = server.admin()?;
        let runners = [
            (WORKSPACES, "Workspace", Scope::Cluster),
            (WORKSPACES, "ProviderConfig", Scope::Cluster),
        ];
        kube.install_upstream(&[runners, USAGE_KINDS].concat())
            .await?;
        kube.install_crds(&yaml::read("package/crds")?).await?;
        for xrd in yaml::read("xrds")? {
            kube.install_xrd(&xrd).await?;
        }
        policies::install(&kube).await?;
        policies::catch_up(&kube, "Aro").await?;
        policies::catch_up(&kube, "Rosa").await?;
        anyhow::Ok(server)
    };
    SERVER.get_or_try_init(start).await?.admin()
}

/// A protected claim `prod` with a cluster, in a namespace of its own.
struct Built {
    claim: Ref,
    composite: Ref,
    namespace: Ref,
}

impl Built {
    async fn new(kube: &Kube, kind: &str, namespace: &str) -> Result<Self> {
        kube.create_namespace(namespace).await?;
        let composite = Ref::of(
            &kube
                .create(&policies::composite(kind, namespace, namespace))
                .await?,
        );
        let mut spec = policies::spec(kind);
        spec["resourceRef"] =
            json!({"apiVersion": CLAIMS, "kind": composite.kind, "name": composite.name});
        let metadata = json!({"namespace": namespace, "name": "prod"});
        let claim = kube
            .create(
                &json!({"apiVersion": CLAIMS, "kind": kind, "metadata": metadata, "spec": spec}),
            )
            .await?;
        Ok(Self {
            claim: Ref::of(&claim),
            composite,
            namespace: policies::namespace(namespace),
        })
    }

    /// Plays the function. `verdict` is the condition's status and reason, such as
    /// `False/Protected`.
    async fn set_deletable(&self, kube: &Kube, verdict: &str) -> Result<()> {
        let (status, reason) = verdict.split_once('/').context("no reason")?;
        let condition = json!({"type": "Deletable", "status": status, "reason": reason, "lastTransitionTime": "2026-01-01T00:00:00Z"});
        kube.patch_status(&self.composite, &json!({"conditions": [condition]}))
            .await
            .map(drop)
    }

    async fn unprotect(&self, kube: &Kube) -> Result<()> {
        for at in [&self.claim, &self.composite] {
            kube.patch(at, &switch_off()).await?;
        }
        self.set_deletable(kube, "True/Unprotected").await
    }
}

fn switch_off() -> Value {
    json!({"spec": {"deletionProtection": false}})
}
