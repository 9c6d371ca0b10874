//! What each tenant does. Like Argo CD, a tenant repeats a request until it goes through.

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use serde_json::{Value, json};
use slipway::orphan::{Orphaning, Step};
use slipway_api::merge;
use slipway_clouds::KINDS;
use testkit::kube::{Ref, is_true, items, text};
use testkit::wait;
use testkit::world::{Builder, World};

use crate::journey::order::belongs_to;
use crate::lifecycle::policies::{refusal, try_delete};
use crate::lifecycle::tenant::Tenant;

/// The conditions that a claim gets, in order.
const STEPS: [&str; 5] = [
    "Accepted",
    "NetworkReady",
    "ClusterReady",
    "VaultReady",
    "FleetReady",
];
const PATIENCE: Duration = Duration::from_secs(30 * 60);
const EDITED: &str = "edited";

pub struct Story {
    pub tenant: Tenant,
    arrives_after: Duration,
    /// The step at which the claim is edited, and the one at which it is deleted, if it is.
    edited_at: usize,
    deleted_at: Option<usize>,
    /// Whether the cluster is released once it has joined, and then claimed again.
    pub is_released: bool,
    /// The hub's revision just before the tenant lifted protection.
    pub unprotected_after: Cell<Option<u64>>,
}

impl Story {
    /// Every third claim is deleted, most of those with a cluster behind them. Another third are
    /// released. Any twelve in a row have each such fate with each kind and each builder.
    pub fn new(number: u64, claims: u64, rng: &mut Rng) -> Result<Self> {
        let builder = if matches!(number % 4, 1 | 2) {
            Builder::Native
        } else {
            Builder::Workspace
        };
        let mut tenant = Tenant::built_by(
            builder,
            if number.is_multiple_of(2) {
                "Aro"
            } else {
                "Rosa"
            },
            &format!("tenant-{number}"),
        )?;
        if tenant.claim.kind == "Rosa" {
            // One zone has all the kinds of three.
            tenant.manifest["spec"]["region"] = "us-east-2".into();
            tenant.manifest["spec"]["zones"] = json!(["use2-az1"]);
        }
        let deleted_at =
            (number % 3 == 2).then(|| rng.usize(1..STEPS.len()).max(rng.usize(1..STEPS.len())));
        Ok(Self {
            tenant,
            arrives_after: Duration::from_millis(rng.u64(..claims * 4000)),
            edited_at: rng.usize(..=deleted_at.unwrap_or(STEPS.len() - 1)),
            deleted_at,
            is_released: number % 3 == 1,
            unprotected_after: Cell::new(None),
        })
    }

    pub fn is_deleted(&self) -> bool {
        self.deleted_at.is_some()
    }

    /// Under the mount.
    pub fn vault_entry(&self) -> String {
        let claim = &self.tenant.claim;
        format!(
            "clusters/{}/{}/{}",
            self.tenant.namespace,
            claim.kind.to_lowercase(),
            claim.name
        )
    }

    /// The provider makes a ManagedCluster, which so lacks the labels that Crossplane gives to
    /// composed objects.
    pub fn has_joined_as(&self, object: &Value) -> bool {
        object["kind"] == "ManagedCluster"
            && text(&object["metadata"]["name"]).starts_with(&format!("{}-", self.tenant.namespace))
    }

    /// Returns once the tenant has made its last request, and its cluster has joined or gone.
    pub async fn act(&self, world: &World) -> Result<()> {
        let (kube, tenant) = (&world.kube, &self.tenant);
        tokio::time::sleep(self.arrives_after).await;
        self.until("its creation", || async {
            tenant.move_in(kube).await?;
            kube.apply(&tenant.manifest).await
        })
        .await?;

        self.reaches(world, self.edited_at).await?;
        let edit = json!({"spec": {"tags": {EDITED: tenant.namespace}}});
        self.until("its edit", || kube.patch(&tenant.claim, &edit))
            .await?;
        let Some(step) = self.deleted_at else {
            self.reaches(world, STEPS.len() - 1).await?;
            if self.is_released {
                self.release_and_claim_again(world, &edit).await?;
            }
            return self
                .until("a refusal to delete it", || self.is_guarded(world))
                .await;
        };

        self.reaches(world, step).await?;
        let namespace = self
            .until("the revision", || {
                kube.request(reqwest::Method::GET, "/api/v1/namespaces?limit=1", None)
            })
            .await?;
        self.unprotected_after
            .set(text(&namespace["metadata"]["resourceVersion"]).parse().ok());
        self.until("the end of its protection", || tenant.unprotect(kube))
            .await?;
        self.until("its deletion", || {
            kube.delete_with(&tenant.claim, "Foreground")
        })
        .await?;
        let composite = world
            .mirror
            .select(|at| at.kind == format!("x{}", tenant.claim.kind));
        let composite = composite
            .iter()
            .find(|it| it["spec"]["claimRef"]["namespace"] == tenant.namespace);
        if let Some(composite) = composite {
            // A terminating claim is never synced again, so this needs no long wait to be known.
            let live = self
                .until("its composite", || async {
                    kube.get(&Ref::of(composite)).await
                })
                .await?;
            let is_stuck = live.is_some_and(|live| {
                let mut references = items(&live["spec"]["resourceRefs"]).iter();
                live["spec"]["deletionProtection"] != false && references.any(Builder::is_cluster)
            });
            ensure!(
                !is_stuck,
                "{} was let go while its composite is protected",
                tenant.claim
            );
        }
        self.ends(world).await
    }

    async fn release_and_claim_again(&self, world: &World, edit: &Value) -> Result<()> {
        let (kube, tenant) = (&world.kube, &self.tenant);
        let api = KINDS
            .iter()
            .map(|kind| kind.api())
            .find(|api| api.kind == tenant.claim.kind)
            .context("no API")?;
        let client = world.server.client().await?;
        self.until("its release", || async {
            let step = Orphaning::new(client.clone(), api, &tenant.namespace, &tenant.claim.name)
                .step()
                .await?;
            ensure!(
                step == Step::Done && world.mirror.get(&tenant.claim).is_none(),
                "{step:?}"
            );
            Ok(())
        })
        .await?;
        for object in tenant.composed(world) {
            let at = Ref::of(&object);
            let answer = self
                .until("an answer to a delete", || async {
                    refusal(kube.delete(&at).await)
                })
                .await?;
            answer.with_context(|| format!("the released {at} could be deleted"))?;
        }
        let mut manifest = tenant.manifest.clone();
        merge(&mut manifest, edit.clone());
        self.until("its second claim", || kube.apply(&manifest))
            .await?;
        self.reaches(world, STEPS.len() - 1).await
    }

    /// Waits until the claim is gone with all its objects, or else Ready with its edit applied.
    pub async fn ends(&self, world: &World) -> Result<()> {
        let claim = &self.tenant.claim;
        self.until("its end", || async {
            let live = world.mirror.get(claim);
            let mut own = world
                .mirror
                .select(|at| at.name.starts_with(&format!("{}-", self.tenant.namespace)));
            own.retain(|object| belongs_to(object, claim));
            if self.is_deleted() {
                ensure!(
                    live.is_none() && own.is_empty(),
                    "{} objects are left",
                    own.len()
                );
                return Ok(());
            }
            let live = live.context("it does not exist")?;
            let is_well = ["Ready", "Synced", "Accepted"]
                .iter()
                .all(|kind| is_true(&live, kind));
            ensure!(
                is_well && live["status"]["phase"] == "Ready",
                "{:#}",
                live["status"]
            );
            let is_edited = |object: &Value| {
                object["spec"]["forProvider"]["tags"][EDITED] == self.tenant.namespace
            };
            ensure!(
                own.iter().any(|object| is_edited(object)),
                "its edit has reached no object"
            );
            // ROSA takes a cluster's tags only when it is created.
            if self.tenant.builder == Builder::Native && claim.kind == "Aro" {
                let name = text(&live["status"]["connection"]["hubName"]);
                let cluster = world.clusters.native.cluster(name).unwrap_or_default();
                ensure!(
                    cluster["tags"][EDITED] == self.tenant.namespace,
                    "its edit has not reached Azure"
                );
            }
            Ok(())
        })
        .await
    }

    async fn is_guarded(&self, world: &World) -> Result<()> {
        match refusal(try_delete(&world.kube, &self.tenant.claim, "Foreground").await)? {
            Some(_) => Ok(()),
            None => bail!("a delete would go through"),
        }
    }

    async fn reaches(&self, world: &World, step: usize) -> Result<()> {
        self.until(STEPS[step], || async {
            let claim = world
                .mirror
                .get(&self.tenant.claim)
                .context("it does not exist")?;
            ensure!(is_true(&claim, STEPS[step]), "{}", claim["status"]);
            Ok(())
        })
        .await
    }

    async fn until<T, F: Future<Output = Result<T>>>(
        &self,
        what: &str,
        probe: impl FnMut() -> F,
    ) -> Result<T> {
        wait::within(PATIENCE, &format!("{}: {what}", self.tenant.claim), probe).await
    }
}
