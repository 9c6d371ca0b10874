//! One claim in a namespace of its own, and what it has composed.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use slipway_engine::Identity;
use testkit::kube::{Kube, Ref, is_deleting, is_true, secret, text};
use testkit::vault::Vault;
use testkit::world::{Builder, World, profile};
use testkit::{wait, yaml};

use super::CLAIMS;
use crate::journey::order::{belongs_to, is_version_check};
use crate::journey::tenant::{ADMIN_PASSWORD, ADMIN_USERNAME, CLIENT_SECRET};

pub const CLUSTER_LABEL: &str = "slipway.crossplane.io/cluster";

pub struct Tenant {
    pub namespace: String,
    /// As it is in Git.
    pub manifest: Value,
    pub claim: Ref,
    pub secret: Value,
    pub builder: Builder,
    /// What its profile says, apart from the builder.
    pub settings: Value,
}

impl Tenant {
    /// The example claim of this kind. Nothing is created yet.
    pub fn new(kind: &str, namespace: &str) -> Result<Self> {
        let mut manifest = yaml::read(format!("examples/{}.yaml", kind.to_lowercase()))?.remove(0);
        manifest["metadata"]["namespace"] = namespace.into();
        let principal = json!({
            "spClientId": format!("11111111-1111-4111-8111-{:012x}", number_of(namespace)),
            "spObjectId": "22222222-2222-4222-8222-222222222222",
            "spClientSecret": CLIENT_SECRET,
        });
        let admin = json!({"admin_username": ADMIN_USERNAME, "admin_password": ADMIN_PASSWORD});
        let (field, contents) = if kind == "Aro" {
            ("servicePrincipalSecret", principal)
        } else {
            ("adminSecret", admin)
        };
        let named = &manifest["spec"][field];
        let secret = secret(
            namespace,
            text(&named["secretName"]),
            &[(text(&named["key"]), &contents.to_string())],
        );
        Ok(Self {
            namespace: namespace.into(),
            claim: Ref::of(&manifest),
            manifest,
            secret,
            builder: Builder::Workspace,
            settings: Value::Null,
        })
    }

    /// The same for either builder.
    pub fn built_by(builder: Builder, kind: &str, namespace: &str) -> Result<Self> {
        let tenant = Self {
            builder,
            ..Self::new(kind, namespace)?
        };
        // The clouds' stand-ins know a tenant's cluster by the start of its name.
        let name = Identity::new(
            "test-hub",
            namespace,
            &kind.to_lowercase(),
            &tenant.claim.name,
        )
        .name;
        ensure!(
            name.starts_with(namespace),
            "{namespace} is too long for {name}"
        );
        Ok(tenant)
    }

    /// A ClusterAccess for the claim, which is delivered to Vault.
    pub fn grant_in_vault(&self) -> Value {
        let cluster = json!({"kind": self.claim.kind, "name": self.claim.name});
        json!({
            "apiVersion": CLAIMS,
            "kind": "ClusterAccess",
            "metadata": {"namespace": self.namespace, "name": "audit"},
            "spec": {"clusterRef": cluster, "role": "view", "deliverTo": {"vault": true}},
        })
    }

    /// The namespace, with a profile unless that would have nothing to say.
    pub async fn onboard(&self, kube: &Kube) -> Result<()> {
        kube.create_namespace(&self.namespace).await?;
        let mut settings = self.settings.clone();
        if self.builder == Builder::Native {
            settings["builder"] = "Native".into();
        }
        if !settings.is_null() {
            let profile = profile(&self.namespace, settings);
            kube.apply_as("onboarding", &profile).await?;
        }
        Ok(())
    }

    /// The namespace and the Secret.
    pub async fn move_in(&self, kube: &Kube) -> Result<()> {
        self.onboard(kube).await?;
        kube.apply(&self.secret).await.map(drop)
    }

    /// Creates the claim, and gives it as it is once Ready.
    pub async fn build(&self, world: &World) -> Result<Value> {
        self.move_in(&world.kube).await?;
        world.kube.create(&self.manifest).await?;
        self.ready(world).await
    }

    pub async fn ready(&self, world: &World) -> Result<Value> {
        let is_ready =
            |claim: &Value| is_true(claim, "Ready") && claim["status"]["phase"] == "Ready";
        let claim = until(world, &self.claim, "Ready", is_ready).await?;
        // The mirror follows each kind on its own.
        let composite = world
            .kube
            .get(&composite_of(&claim))
            .await?
            .context("no composite")?;
        let expected = testkit::kube::items(&composite["spec"]["resourceRefs"]).len();
        wait::until(
            "the mirror to show every object as the composite's",
            || async {
                let owned = self
                    .composed(world)
                    .iter()
                    .filter(|object| is_owned_by(object, &composite))
                    .count();
                ensure!(owned == expected, "{owned} of {expected}");
                Ok(())
            },
        )
        .await?;
        Ok(claim)
    }

    /// What the function composed for the claim, by the label that a backup selects.
    pub fn composed(&self, world: &World) -> Vec<Arc<Value>> {
        let mut objects = world.mirror.objects();
        objects.retain(|object| {
            belongs_to(object, &self.claim)
                && object["metadata"]["labels"][CLUSTER_LABEL].is_string()
        });
        objects
    }

    /// The object that stands for the cluster: a Workspace, or the native builder's.
    pub fn cluster(&self, world: &World) -> Result<Ref> {
        let kind = self.builder.object_kind(&self.claim.kind);
        let composed = self.composed(world);
        composed
            .iter()
            .find(|object| object["kind"] == kind)
            .map(|found| Ref::of(found))
            .with_context(|| format!("no {kind}"))
    }

    /// A field of each composed object.
    pub fn each(&self, world: &World, pointer: &str) -> BTreeMap<Ref, Value> {
        let field = |object: &Arc<Value>| {
            (
                Ref::of(object),
                object.pointer(pointer).cloned().unwrap_or_default(),
            )
        };
        self.composed(world).iter().map(field).collect()
    }

    pub fn nothing_was_ever_deleted(&self, world: &World) -> Result<()> {
        for change in world
            .mirror
            .history()
            .iter()
            .filter(|change| belongs_to(&change.object, &self.claim))
        {
            let is_lost = change.object["apiVersion"] != CLAIMS
                && !is_version_check(&change.object)
                && (change.deleted || is_deleting(&change.object));
            ensure!(!is_lost, "{} was deleted", Ref::of(&change.object));
        }
        Ok(())
    }

    pub async fn unprotect(&self, kube: &Kube) -> Result<()> {
        kube.patch(&self.claim, &json!({"spec": {"deletionProtection": false}}))
            .await
            .map(drop)
    }

    pub async fn all_gone(&self, world: &World) -> Result<()> {
        wait::within(
            3 * wait::DEADLINE,
            &format!("the teardown of {}", self.claim),
            || async {
                let objects = world.mirror.objects();
                let left = objects.iter().filter(|object| {
                    belongs_to(object, &self.claim) || Ref::of(object) == self.claim
                });
                let left: Vec<_> = left.map(|object| Ref::of(object).to_string()).collect();
                ensure!(left.is_empty(), "still there: {left:#?}");
                Ok(())
            },
        )
        .await
    }

    /// The clusters and IAM roles that the provider has made for the claim, and that still exist.
    pub async fn in_the_clouds(&self, world: &World) -> Result<Vec<String>> {
        let history = world.mirror.history();
        let mut versions = history.iter().map(|change| &change.object);
        let is_its = |it: &&Arc<Value>| Builder::is_cluster(it) && belongs_to(it, &self.claim);
        let Some(cluster) = versions.find(is_its) else {
            return Ok(Vec::new());
        };
        let mut names = Vec::new();
        for field in ["clusterName", "rolePrefix"] {
            if let Some(prefix) = cluster["spec"]["forProvider"][field].as_str() {
                names.extend(world.clusters.native.names(prefix).await?);
            }
        }
        Ok(names)
    }

    pub async fn leaves_nothing(&self, world: &World) -> Result<()> {
        self.all_gone(world).await?;
        let left = self.in_the_clouds(world).await?;
        ensure!(left.is_empty(), "left in the clouds: {left:?}");
        Ok(())
    }

    /// The paths on this mount at which Vault has values of the tenant's.
    pub async fn live_entries(&self, vault: &Vault, mount: &str) -> Result<Vec<String>> {
        let mut live = Vec::new();
        for path in vault.kv_paths(mount).await? {
            if path.contains(&self.namespace) && vault.kv_get(mount, &path).await?.is_some() {
                live.push(path);
            }
        }
        Ok(live)
    }

    /// How often the provider has had a cloud accept a new cluster for this namespace.
    pub fn creates(&self, world: &World) -> usize {
        let writes = world
            .clusters
            .native
            .writes(&format!("{}-", self.namespace));
        let is_create = |write: &&String| {
            (write.starts_with("PUT ") || write.starts_with("POST ")) && !write.contains('/')
        };
        writes.iter().filter(is_create).count()
    }

    /// The claim has never had a second cluster, and its first is still there.
    pub fn kept_its_cluster(&self, world: &World) -> Result<()> {
        let (creates, expected) = (
            self.creates(world),
            usize::from(self.builder == Builder::Native),
        );
        ensure!(creates == expected, "the provider built {creates} clusters");
        ensure!(
            !world.clusters.was_destroyed(&self.namespace),
            "the cluster of {} was destroyed",
            self.claim
        );
        Ok(())
    }
}

/// Azure lets no two clusters have the same service principal.
fn number_of(namespace: &str) -> u32 {
    let mut hasher = DefaultHasher::new();
    namespace.hash(&mut hasher);
    hasher.finish() as u32
}

pub fn composite_of(claim: &Value) -> Ref {
    let reference = &claim["spec"]["resourceRef"];
    Ref::cluster(CLAIMS, text(&reference["kind"]), text(&reference["name"]))
}

pub fn is_owned_by(object: &Value, owner: &Value) -> bool {
    let owners = testkit::kube::items(&object["metadata"]["ownerReferences"]);
    owners
        .iter()
        .any(|reference| reference["uid"] == owner["metadata"]["uid"])
}

/// The version of the claim's Vault entry, if there is one.
pub async fn vault_version(world: &World, claim: &Value) -> Result<Option<u64>> {
    let entry = &claim["status"]["connection"]["vault"];
    let metadata = world
        .vault
        .kv_metadata(text(&entry["mount"]), text(&entry["path"]))
        .await?;
    Ok(metadata
        .filter(|it| !testkit::vault::is_deleted_whole(it))
        .and_then(|it| it["current_version"].as_u64()))
}

/// The ClusterAccess, once its grant works.
pub async fn active_grant(world: &World, access: &Value) -> Result<Value> {
    let is_active = |it: &Value| is_true(it, "Ready") && it["status"]["phase"] == "Active";
    until(world, &Ref::of(access), "Active", is_active).await
}

/// Unlike `World::wait_for`, this goes on when some Workspace fails for a while: it may be another
/// scenario's.
pub async fn until(
    world: &World,
    at: &Ref,
    what: &str,
    check: impl Fn(&Value) -> bool,
) -> Result<Value> {
    wait::within(3 * wait::DEADLINE, &format!("{at}: {what}"), || async {
        world
            .processes()
            .try_for_each(|process| process.ensure_running())?;
        let object = world.mirror.get(at).context("it does not exist")?;
        ensure!(check(&object), "its status is {:#}", object["status"]);
        Ok((*object).clone())
    })
    .await
}
