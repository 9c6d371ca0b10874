//! A hub is lost, and another is given only the manifests from Git and the same Vault.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};
use slipway_api::provider::CLUSTER_UID;
use slipway_api::record_copy::ASK_VAULT;
use testkit::cloud::is_cloud_resource;
use testkit::crossplane::NAMESPACE as PLATFORM;
use testkit::kube::{Ref, condition, is_deleting, text};
use testkit::wait;
use testkit::world::{Builder, PROVIDER, World, profile};

use super::policies::{delete_when_allowed, refuses_to_delete};
use super::restore::{EXTERNAL_NAME, take_over};
use super::tenant::{Tenant, active_grant, composite_of, until, vault_version};
use super::{PAUSED, vault_move};

const CLAIM_COUNT: usize = 50;
const INSTALLATION: &str = "rebuilt";
/// The namespace whose cluster is still being installed when the hub is lost.
const UNFINISHED: &str = "lost-mid";
/// These claims lack their Secret, so that each has only its network.
const WAITING: &str = "lost-many";

/// What is in Git. Secrets are not.
struct Git {
    /// Both clouds with both builders. The first has a grant.
    built: Vec<Tenant>,
    unfinished: Tenant,
    waiting: Vec<Tenant>,
    grant: Value,
}

impl Git {
    fn new() -> Result<Self> {
        let tenant = |builder, kind: &str, namespace: &str| {
            let mut tenant = Tenant::built_by(builder, kind, namespace)?;
            let pool = json!({"ranges": ["10.64.0.0/12"], "prefixLength": 20});
            tenant.settings = json!({"installation": INSTALLATION, "addressPool": pool, "routingDomain": "default"});
            tenant.manifest["spec"]["deletionProtection"] = false.into();
            if kind == "Rosa" {
                tenant.manifest["spec"]["zones"] = json!(["euw1-az1"]);
            }
            anyhow::Ok(tenant)
        };
        let built = vec![
            tenant(Builder::Workspace, "Aro", "lost-wa")?,
            tenant(Builder::Workspace, "Rosa", "lost-wr")?,
            tenant(Builder::Native, "Aro", "lost-na")?,
            tenant(Builder::Native, "Rosa", "lost-nr")?,
        ];
        let waiting = (built.len() + 1..CLAIM_COUNT).map(|number| {
            let mut tenant = tenant(Builder::Workspace, "Aro", WAITING)?;
            tenant.manifest["metadata"]["name"] = format!("c{number}").into();
            tenant.claim = Ref::of(&tenant.manifest);
            Ok(tenant)
        });
        Ok(Self {
            waiting: waiting.collect::<Result<_>>()?,
            unfinished: tenant(Builder::Native, "Rosa", UNFINISHED)?,
            grant: built[0].grant_in_vault(),
            built,
        })
    }

    fn clusters(&self) -> impl Iterator<Item = &Tenant> {
        self.built.iter().chain([&self.unfinished])
    }

    fn all(&self) -> impl Iterator<Item = &Tenant> {
        self.clusters().chain(&self.waiting)
    }

    /// Applies everything at once, as Argo CD does.
    async fn sync(&self, hub: &World) -> Result<()> {
        for tenant in self.clusters().chain(self.waiting.first()) {
            tenant.onboard(&hub.kube).await?;
        }
        let manifests = self
            .all()
            .map(|tenant| &tenant.manifest)
            .chain([&self.grant]);
        try_join_all(manifests.map(|it| hub.kube.apply_as("argocd", it)))
            .await
            .map(drop)
    }

    async fn ranges(&self, hub: &World) -> Result<BTreeMap<Ref, String>> {
        let mut ranges = BTreeMap::new();
        for tenant in self.all() {
            let has_range = |claim: &Value| claim["status"]["addressRanges"][0].is_string();
            let claim = until(hub, &tenant.claim, "its range", has_range).await?;
            ranges.insert(
                tenant.claim.clone(),
                text(&claim["status"]["addressRanges"][0]).into(),
            );
        }
        Ok(ranges)
    }

    /// The id of everything that the clusters have in the clouds.
    fn ids(&self, hub: &World) -> BTreeMap<Ref, Value> {
        let mut ids =
            BTreeMap::from_iter(self.clusters().flat_map(|it| it.each(hub, EXTERNAL_NAME)));
        ids.retain(|at, id| !id.is_null() && at.kind != "VersionCheck");
        ids
    }

    fn all_kept_their_clusters(&self, hub: &World) -> Result<()> {
        self.clusters().try_for_each(|tenant| {
            tenant.kept_its_cluster(hub)?;
            tenant.nothing_was_ever_deleted(hub)
        })
    }
}

/// It kills the old hub, so no other scenario may run beside it.
pub async fn from_git_and_vault_alone(old: &World, new: &World) -> Result<()> {
    let git = Git::new()?;
    old.clusters.hold(UNFINISHED, true);
    for tenant in git.clusters() {
        tenant.move_in(&old.kube).await?;
    }
    git.sync(old).await?;
    let ranges = git.ranges(old).await?;
    ensure!(
        BTreeSet::from_iter(ranges.values()).len() == CLAIM_COUNT,
        "{ranges:#?}"
    );
    let before = try_join_all(git.built.iter().map(|tenant| tenant.ready(old))).await?;
    let grant = Ref::cluster(
        PROVIDER,
        "AccessGrant",
        text(&active_grant(old, &git.grant).await?["status"]["grantName"]),
    );
    wait_until_vault_has_it_all(&git, old).await?;
    let ids = git.ids(old);
    for process in [&old.provider, old.server.process()] {
        process.kill();
    }

    // Under today's limits this claim would be refused as a new one, and never get a record.
    let outlawed = &git.built[1];
    let limits = profile(&outlawed.namespace, json!({"limits": {"regions": []}}));
    new.kube.apply_as("limits", &limits).await?;
    git.sync(new).await?;
    for tenant in git.clusters().filter(|it| it.claim != outlawed.claim) {
        is_fenced(new, tenant).await?;
        ensure!(
            tenant.composed(new).len() == 1,
            "{} has more than its record",
            tenant.claim
        );
    }
    take_over(new).await?;
    new.clusters.hold(UNFINISHED, false);
    for (tenant, before) in git.built.iter().zip(&before) {
        let now = tenant.ready(new).await?;
        ensure!(
            now["status"]["connection"] == before["status"]["connection"],
            "{:#}",
            now["status"]
        );
        ensure!(
            vault_version(new, &now).await? == Some(1),
            "{} has a new login",
            tenant.claim
        );
    }
    let finished = git.unfinished.ready(new).await?;
    let name = text(&finished["status"]["connection"]["hubName"]);
    let writes = new.clusters.native.writes(name);
    ensure!(
        !writes.iter().any(|it| it.contains("identity_providers")),
        "a further admin: {writes:?}"
    );
    active_grant(new, &git.grant).await?;
    let tie = |hub: &World| {
        hub.mirror
            .get(&grant)
            .map(|it| it["metadata"]["annotations"][CLUSTER_UID].clone())
    };
    ensure!(tie(new).is_some_and(|uid| uid.is_string()) && tie(new) == tie(old));
    ensure!(git.ranges(new).await? == ranges, "a range has changed");
    let now = git.ids(new);
    for (object, id) in &ids {
        ensure!(
            now.get(object) == Some(id),
            "{object} stood for {id}, and now for {:?}",
            now.get(object)
        );
    }
    git.all_kept_their_clusters(new)?;

    the_old_hub_does_no_harm(&git, old).await?;
    git.all_kept_their_clusters(old)?;
    for process in [&old.provider, old.server.process()] {
        process.kill();
    }
    vault_moves_and_a_teardown_leaves_nothing(&git, new).await
}

/// The copy follows a change within moments, but not at once.
async fn wait_until_vault_has_it_all(git: &Git, hub: &World) -> Result<()> {
    let has = async |tenant: &Tenant, wanted: &str| {
        let Ref { kind, name, .. } = &tenant.claim;
        let path = format!(
            "slipway-provider/clusters/_records/{}/{}/{name}",
            tenant.namespace,
            kind.to_lowercase()
        );
        wait::within(
            3 * wait::DEADLINE,
            &format!("{wanted} in {path}"),
            || async {
                let copy = hub.vault.kv_get("secret", &path).await?.unwrap_or_default();
                ensure!(text(&copy["json"]).contains(wanted));
                Ok(())
            },
        )
        .await
    };
    has(&git.built[0], CLUSTER_UID).await?;
    has(&git.unfinished, r#"\"id\":"#).await?;
    for tenant in &git.built {
        has(tenant, "GitOpsSeed").await?;
    }
    for tenant in &git.waiting {
        has(tenant, "/roleAssignments/").await?;
    }
    Ok(())
}

async fn is_fenced(hub: &World, tenant: &Tenant) -> Result<()> {
    let is_refused = |claim: &Value| condition(claim, "Accepted")["reason"] == "OtherHub";
    let claim = until(hub, &tenant.claim, "OtherHub", is_refused).await?;
    let message = text(&condition(&claim, "Accepted")["message"]);
    ensure!(
        message.contains("create configmap slipway-takeover"),
        "{message}"
    );
    Ok(())
}

async fn the_old_hub_does_no_harm(git: &Git, old: &World) -> Result<()> {
    old.server.process().revive()?;
    old.server.wait_until_ready().await?;
    // Before its provider runs, the hub cannot know. This cluster has no registration to hold it.
    let deleted = &git.unfinished;
    let composite = composite_of(&old.kube.get(&deleted.claim).await?.context("no claim")?);
    delete_when_allowed(&old.kube, &deleted.claim).await?;
    refuses_to_delete(&old.kube, &composite, "heard from Vault").await?;

    // The new process would otherwise wait for the Lease of the one that was killed.
    let lease = Ref::namespaced(
        "coordination.k8s.io/v1",
        "Lease",
        PLATFORM,
        "provider-slipway",
    );
    old.kube
        .patch(&lease, &json!({"spec": {"holderIdentity": null}}))
        .await?;
    old.provider.revive()?;
    let edited = &git.built[3];
    for tenant in &git.built {
        is_fenced(old, tenant).await?;
    }
    let writes = old.clusters.native.writes(&edited.namespace);
    let scale = json!({"spec": {"forProvider": {"workers": {"count": 9}}}});
    let cluster = old.kube.patch(&edited.cluster(old)?, &scale).await?;
    until(old, &Ref::of(&cluster), "its refusal of the edit", |it| {
        let ready = condition(it, "Ready");
        ready["reason"] == "OtherHub"
            && ready["observedGeneration"] == cluster["metadata"]["generation"]
    })
    .await?;
    ensure!(old.clusters.native.writes(&edited.namespace) == writes);
    wait::until("every other provider's object to be paused", || async {
        let objects = git.clusters().flat_map(|tenant| tenant.composed(old));
        for object in objects.filter(|it| is_cloud_resource(it) || it["kind"] == "Workspace") {
            ensure!(
                object["metadata"]["annotations"][PAUSED] == "true",
                "{}",
                Ref::of(&object)
            );
        }
        Ok(())
    })
    .await?;
    refuses_to_delete(&old.kube, &git.built[0].claim, "OtherHub").await?;
    let composite = old.kube.get(&composite).await?.context("no composite")?;
    ensure!(
        !is_deleting(&composite) && composite["metadata"]["annotations"][ASK_VAULT].is_string()
    );
    Ok(())
}

async fn vault_moves_and_a_teardown_leaves_nothing(git: &Git, hub: &World) -> Result<()> {
    let tenant = &git.built[0];
    let settings = vault_move::prepare(hub, &hub.vault, hub.vault.address()).await?;
    hub.kube
        .apply_as("move", &profile(&tenant.namespace, settings))
        .await?;
    vault_move::wake(hub, tenant).await?;

    let live_entries = async |mount: &str| tenant.live_entries(&hub.vault, mount).await;
    wait::within(3 * wait::DEADLINE, "the old place to be empty", || async {
        let left = live_entries("secret").await?;
        ensure!(left.is_empty(), "{left:?}");
        Ok(())
    })
    .await?;
    let is_moved = |it: &Value| it["status"]["connection"]["vault"]["mount"] == "moved";
    until(hub, &tenant.claim, "the new mount", is_moved).await?;
    tenant.ready(hub).await?;
    active_grant(hub, &git.grant).await?;
    let moved = live_entries("moved").await?;
    ensure!(
        moved.len() == 4,
        "not a login, a credential, a grant and a copy: {moved:?}"
    );

    hub.kube.delete(&Ref::of(&git.grant)).await?;
    delete_when_allowed(&hub.kube, &tenant.claim).await?;
    tenant.leaves_nothing(hub).await?;
    wait::until("Vault to forget the cluster", || async {
        let left = live_entries("moved").await?;
        let index = format!("slipway-provider/fleet/_index/{INSTALLATION}");
        let index = hub
            .vault
            .kv_get("moved", &index)
            .await?
            .context("no index")?;
        ensure!(
            left.is_empty() && !text(&index["json"]).contains(&tenant.namespace),
            "{left:?}"
        );
        Ok(())
    })
    .await
}
