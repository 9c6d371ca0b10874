//! The provider's rig, with a fleet hub on its API server and a new cluster beside it.

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use testkit::hub::{self, Hub, Product};
use testkit::kube::{Kube, Ref, condition, secret, text};
use testkit::openshift::{Cluster, OAuth};
use testkit::wait;
use tokio::sync::OnceCell;

use crate::provider::rig::{API, CANARY, Rig};
use testkit::tap::Call;

pub const CLUSTERS: &str = "cluster.open-cluster-management.io/v1";
pub const WORKS: &str = "work.open-cluster-management.io/v1";
pub const OWNER: &str = "slipway.crossplane.io/owner";
pub const FORCED: &str = "import.open-cluster-management.io/immediate-import";
pub const IMPORT: &str = "ManagedClusterImportSucceeded";
pub const REPOSITORY: &str = "https://git.example.com/fleet.git";
pub const ARGO: &str = "openshift-gitops";

/// One API server plays every new cluster, each behind an API URL of its own.
pub async fn new_cluster() -> Result<&'static Cluster> {
    static CLUSTER: OnceCell<Cluster> = OnceCell::const_new();
    CLUSTER.get_or_try_init(Cluster::start).await
}

pub fn password() -> String {
    format!("{CANARY}: pass/word")
}

/// One test's turn. The hub starts with no clusters, and the new cluster without GitOps.
pub struct Fleet {
    pub rig: Rig,
    pub kube: Kube,
    pub hub: &'static Hub,
    pub cluster: &'static Cluster,
    /// The new cluster, as its administrator.
    pub remote: Kube,
}

/// A cluster to register. Its FleetRegistration, GitOpsSeed, ManagedCluster and Vault entry all
/// have its name.
pub struct Member {
    pub name: String,
    pub oauth: OAuth,
    pub registration: Ref,
    pub seed: Ref,
    pub managed_cluster: Ref,
    pub import_secret: Ref,
}

impl Fleet {
    /// The provider runs, and its ProviderConfig trusts the new cluster's CA.
    pub async fn start() -> Result<Self> {
        static HUB: OnceCell<Hub> = OnceCell::const_new();
        let (rig, cluster) = tokio::try_join!(Rig::new(), new_cluster())?;
        let options = hub::Options {
            product: Product::Acm,
            public_root: Some(cluster.ca_pem().into()),
        };
        let hub = HUB
            .get_or_try_init(|| Hub::start(rig.server, options))
            .await?;
        let kube = rig.server.admin()?;
        if kube
            .list(
                "agent.open-cluster-management.io/v1",
                "KlusterletAddonConfig",
            )
            .await
            .is_err()
        {
            Hub::install(&kube, Product::Acm).await?;
        }
        rig.server.start_these_controllers(&["namespace"])?;

        let mut fleet = Self {
            rig,
            kube,
            hub,
            cluster,
            remote: cluster.admin()?,
        };
        fleet.clear().await?;
        fleet
            .reach_clusters(
                json!({"caBundleSecretRef": fleet.rig.secret_key("cas", cluster.ca_pem()).await?}),
            )
            .await?;
        fleet.rig.restart(&[]).await?;
        Ok(fleet)
    }

    /// Detaches every cluster, and removes what seeds have left on the new one.
    pub async fn clear(&self) -> Result<()> {
        let clusters: Vec<_> = self
            .kube
            .list(CLUSTERS, "ManagedCluster")
            .await?
            .iter()
            .map(Ref::of)
            .collect();
        for cluster in &clusters {
            self.hub
                .knobs(&cluster.name, |knobs| *knobs = hub::Knobs::default());
            self.kube.delete(cluster).await?;
        }
        for cluster in &clusters {
            self.kube.wait_until_gone(cluster).await?;
        }
        let trust = ["argocd-tls-certs-cm", "argocd-ssh-known-hosts-cm"]
            .map(|name| Ref::namespaced("v1", "ConfigMap", ARGO, name));
        for object in seeded_objects()
            .iter()
            .chain([&repository_secret()])
            .chain(&trust)
        {
            // Argo CD's kinds do not exist until some test has installed the operator.
            if self.remote.path(object).await.is_ok() {
                self.remote.delete(object).await?;
            }
        }
        Ok(())
    }

    /// Merges these settings into the ProviderConfig's `clusters`.
    pub async fn reach_clusters(&self, settings: Value) -> Result<()> {
        let config = Ref::cluster(API, "ProviderConfig", "default");
        self.kube
            .patch(&config, &json!({"spec": {"clusters": settings}}))
            .await
            .map(drop)
    }

    /// A cluster of which Vault knows nothing yet.
    pub fn member(&self, name: &str) -> Result<Member> {
        let name = format!("{}-{name}", self.rig.namespace);
        Ok(Member {
            oauth: self.cluster.oauth("cluster-admin", &password())?,
            registration: Ref::cluster(API, "FleetRegistration", &name),
            seed: Ref::cluster(API, "GitOpsSeed", &name),
            managed_cluster: hub::managed_cluster(&name),
            import_secret: hub::import_secret(&name),
            name,
        })
    }

    /// A cluster whose Vault entry is like ROSA's.
    pub async fn rosa(&self, name: &str) -> Result<Member> {
        let member = self.member(name)?;
        self.publish(&member, member.entry()).await?;
        Ok(member)
    }

    /// A cluster that has joined.
    pub async fn joined(&self, name: &str) -> Result<Member> {
        let member = self.rosa(name).await?;
        self.register(&member, json!({})).await?;
        self.ready(&member.registration).await?;
        Ok(member)
    }

    pub async fn publish(&self, member: &Member, entry: Value) -> Result<()> {
        self.rig
            .vault
            .kv_put("secret", &self.rig.path(&member.name), entry)
            .await
    }

    /// Applies the member's FleetRegistration, with these fields of `forProvider` besides the
    /// required ones.
    pub async fn register(&self, member: &Member, fields: Value) -> Result<Value> {
        self.kube
            .apply(&self.object(&member.registration, fields))
            .await
    }

    /// Applies the member's GitOpsSeed, with these fields of `forProvider` besides the required
    /// ones.
    pub async fn seed(&self, member: &Member, mut fields: Value) -> Result<Value> {
        for (field, default) in [("url", REPOSITORY), ("path", "clusters/team-a/rosa/prod")] {
            if fields["repository"][field].is_null() {
                fields["repository"][field] = default.into();
            }
        }
        self.kube.apply(&self.object(&member.seed, fields)).await
    }

    /// Stores a repository's password on the hub, and returns the fields of a seed that uses it.
    pub async fn private_repository(&self, version: &str) -> Result<Value> {
        let password = format!("{CANARY}-{version}");
        self.kube
            .apply(&secret(
                &self.rig.namespace,
                "git",
                &[("username", "bot"), ("password", &password)],
            ))
            .await?;
        Ok(
            json!({"repository": {"credentialsSecretRef": {"namespace": self.rig.namespace, "name": "git"}}}),
        )
    }

    fn object(&self, at: &Ref, mut fields: Value) -> Value {
        if fields["clusterName"].is_null() {
            fields["clusterName"] = at.name.as_str().into();
        }
        fields["credentials"] = json!({"mount": "secret", "path": self.rig.path(&at.name)});
        json!({"apiVersion": API, "kind": at.kind, "metadata": {"name": at.name}, "spec": {"forProvider": fields}})
    }

    /// Waits until the present spec is Ready and Synced, and a registration has seen to the
    /// provider's credential.
    pub async fn ready(&self, object: &Ref) -> Result<Value> {
        let is_kept = |found: &Value| {
            let keeps =
                object.kind == "FleetRegistration" && found["spec"]["managementPolicies"][0] == "*";
            !keeps || !condition(found, "CredentialKept").is_null()
        };
        self.kube
            .wait_for(object, "Ready", |found| is_settled(found) && is_kept(found))
            .await
    }

    /// Takes away the rights of the provider's own accounts on the new cluster.
    pub async fn demote_provider(&self) -> Result<()> {
        for binding in self
            .remote
            .list("rbac.authorization.k8s.io/v1", "ClusterRoleBinding")
            .await?
        {
            if binding["subjects"][0]["namespace"] == slipway_api::provider::PROVIDER_NAMESPACE {
                self.remote.delete(&Ref::of(&binding)).await?;
            }
        }
        Ok(())
    }

    /// Waits until `Ready` has this reason for the present spec, and returns its message.
    pub async fn says(&self, object: &Ref, reason: &str) -> Result<String> {
        self.says_that(object, "Ready", reason, "").await
    }

    /// Waits until a condition has this reason and these words for the present spec, and returns
    /// its message.
    pub async fn says_that(
        &self,
        object: &Ref,
        kind: &str,
        reason: &str,
        words: &str,
    ) -> Result<String> {
        let matches = |found: &Value| {
            let condition = condition(found, kind);
            condition["reason"] == reason
                && condition["observedGeneration"] == found["metadata"]["generation"]
                && text(&condition["message"]).contains(words)
        };
        let found = self
            .kube
            .wait_for(object, &format!("{reason} {words}"), matches)
            .await?;
        Ok(text(&condition(&found, kind)["message"]).into())
    }

    pub async fn get(&self, object: &Ref) -> Result<Value> {
        self.kube
            .get(object)
            .await?
            .with_context(|| format!("{object} does not exist"))
    }

    pub async fn exists(&self, object: &Ref) -> Result<bool> {
        Ok(self.kube.get(object).await?.is_some())
    }

    pub async fn remove(&self, object: &Ref) -> Result<()> {
        self.kube.delete(object).await?;
        self.kube.wait_until_gone(object).await
    }

    pub async fn works(&self, member: &Member) -> Result<Vec<Value>> {
        self.kube
            .select(WORKS, "ManifestWork", Some(&member.name), "")
            .await
    }

    /// The kubeconfig of each import of the member that succeeded, once there are this many.
    pub async fn imports(&self, member: &Member, count: usize) -> Result<Vec<Value>> {
        let imports = || self.hub.knobs(&member.name, |knobs| knobs.imports.clone());
        wait::until("an import", || async {
            (imports().len() >= count).then_some(()).context("none yet")
        })
        .await?;
        imports()
            .iter()
            .map(|yaml| {
                testkit::yaml::parse_all(yaml)?
                    .pop()
                    .context("an empty kubeconfig")
            })
            .collect()
    }

    /// The provider's writes so far to what it manages, as `METHOD path`.
    pub fn outside_writes(&self) -> Vec<String> {
        self.rig
            .taps
            .calls(is_outside_write)
            .iter()
            .map(|call| format!("{} {}", call.method, call.path))
            .collect()
    }

    /// Ends a test as [`Rig::finish`] does, and looks for secrets in the hub's objects too.
    pub async fn finish(self) -> Result<()> {
        let objects = [
            self.kube.list(CLUSTERS, "ManagedCluster").await?,
            self.kube.list(WORKS, "ManifestWork").await?,
        ];
        let public = json!(objects).to_string();
        for secret in [
            CANARY,
            &BASE64_STANDARD.encode(CANARY),
            "eyJhbGci",
            "PRIVATE KEY",
        ] {
            ensure!(
                !public.contains(secret),
                "{secret} is in a ManagedCluster or a ManifestWork"
            );
        }
        self.rig.finish().await
    }
}

impl Member {
    /// What ROSA returns.
    pub fn entry(&self) -> Value {
        json!({"apiURL": self.oauth.api_url(), "username": "cluster-admin", "password": password()})
    }

    pub fn work(&self, stage: &str) -> Ref {
        hub::manifest_work(&self.name, &format!("slipway-gitops-{stage}"))
    }
}

pub fn is_settled(object: &Value) -> bool {
    ["Ready", "Synced"]
        .map(|kind| condition(object, kind))
        .iter()
        .all(|condition| {
            condition["status"] == "True"
                && condition["observedGeneration"] == object["metadata"]["generation"]
        })
}

/// Any write but those to the provider's own objects and their events.
pub fn is_outside_write(call: &Call) -> bool {
    call.is_write()
        && !call.path.contains("/slipway.crossplane.io/")
        && !call.path.ends_with("/events")
}

/// What a seed has the new cluster's agent apply.
pub fn seeded_objects() -> [Ref; 6] {
    let (operator, rbac) = ("openshift-gitops-operator", "rbac.authorization.k8s.io/v1");
    [
        Ref::namespaced(
            "operators.coreos.com/v1alpha1",
            "Subscription",
            operator,
            operator,
        ),
        Ref::namespaced(
            "operators.coreos.com/v1",
            "OperatorGroup",
            operator,
            operator,
        ),
        Ref::cluster(rbac, "ClusterRole", "slipway-gitops-seed"),
        Ref::cluster(rbac, "ClusterRoleBinding", "slipway-gitops-controller"),
        Ref::namespaced("argoproj.io/v1alpha1", "ApplicationSet", ARGO, "slipway"),
        Ref::namespaced("argoproj.io/v1beta1", "ArgoCD", ARGO, ARGO),
    ]
}

pub fn repository_secret() -> Ref {
    Ref::secret(ARGO, "slipway-repository")
}
