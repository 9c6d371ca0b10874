//! A backup of one hub, restored into another that is empty: new UIDs, no status, and the same
//! Vault and clouds.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use slipway_api::record_copy::{ASK_VAULT, FENCED, TAKEOVER_CONFIG_MAP};
use testkit::cloud::is_cloud_resource;
use testkit::kube::{ApiError, Kube, Ref, condition, is_true, text};
use testkit::world::{Builder, World};
use testkit::{crossplane, hub, wait};
use tokio::sync::Mutex;

use super::policies::is_refused;
use super::tenant::{Tenant, composite_of, until, vault_version};
use super::{CLAIMS, PAUSED};

/// Says which resource of the cloud, or which Terraform state, an object stands for.
pub const EXTERNAL_NAME: &str = "/metadata/annotations/crossplane.io~1external-name";

struct Backup {
    tenant: Tenant,
    claim: Value,
    composite: Value,
    record: Value,
    /// All else that was composed, the cluster's object and what follows it last.
    objects: Vec<Value>,
    external_names: BTreeMap<Ref, Value>,
}

impl Backup {
    /// Builds a cluster on the old hub, and puts the tenant's namespace and Secret on the new one.
    async fn take(
        old: &World,
        new: &World,
        builder: Builder,
        kind: &str,
        name: &str,
    ) -> Result<Self> {
        let mut tenant = Tenant::built_by(builder, kind, &builder.namespace(name))?;
        // A takeover is for a whole installation, and the other scenarios still need the old hub.
        tenant.settings = json!({"installation": name});
        let claim = tenant.build(old).await?;
        let composite = old
            .kube
            .get(&composite_of(&claim))
            .await?
            .context("no composite")?;
        let mut objects: Vec<_> = tenant
            .composed(old)
            .iter()
            .map(|object| (**object).clone())
            .collect();
        let record = objects
            .iter()
            .position(|object| object["kind"] == "ConfigMap")
            .context("no record")?;
        let record = objects.remove(record);
        objects.sort_by_key(|object| {
            [
                builder.object_kind(kind).as_str(),
                "VaultPublication",
                "FleetRegistration",
                "GitOpsSeed",
            ]
            .iter()
            .position(|kind| object["kind"] == *kind)
        });
        tenant.move_in(&new.kube).await?;
        take_over(new).await?;
        Ok(Self {
            external_names: tenant.each(old, EXTERNAL_NAME),
            tenant,
            claim,
            composite,
            record,
            objects,
        })
    }

    async fn restore_objects(&self, kube: &Kube) -> Result<()> {
        for object in &self.objects {
            match kube.create(&stripped(object)).await {
                // As Velero does, it leaves alone what is there already.
                Err(error) if ApiError::code_of(&error) == Some(409) => {}
                other => {
                    drop(other.with_context(|| format!("cannot restore {}", Ref::of(object)))?)
                }
            }
        }
        Ok(())
    }

    /// A guard refuses the composite, because Vault has all that it knows.
    async fn composite_is_refused(&self, kube: &Kube) -> Result<()> {
        is_refused(
            kube.create(&stripped(&self.composite)).await,
            "Go on with the restore",
        )
    }

    /// The composite as in the backup of an earlier release, which kept no copy in Vault.
    fn earlier_composite(&self) -> Value {
        let mut composite = stripped(&self.composite);
        if let Some(annotations) = composite["metadata"]["annotations"].as_object_mut() {
            annotations.remove(ASK_VAULT);
        }
        composite
    }

    /// Ready on the new hub, and nothing exists twice.
    async fn is_whole_on(&self, world: &World) -> Result<()> {
        let claim = self.tenant.ready(world).await?;
        let connection = &claim["status"]["connection"];
        ensure!(
            *connection == self.claim["status"]["connection"],
            "{connection:#}"
        );
        ensure!(
            self.tenant.each(world, EXTERNAL_NAME) == self.external_names,
            "an object stands for something new"
        );
        ensure!(
            vault_version(world, &claim).await? == Some(1),
            "the Vault entry was written again"
        );

        let name = text(&connection["hubName"]);
        let joined = world
            .kube
            .get(&hub::managed_cluster(name))
            .await?
            .unwrap_or_default();
        ensure!(
            is_true(&joined, "ManagedClusterJoined"),
            "the new hub has {joined:#}"
        );
        ensure!(
            world.hub.knobs(name, |knobs| knobs.imports.len()) == 1,
            "not imported exactly once"
        );
        self.tenant.kept_its_cluster(world)?;
        self.tenant.nothing_was_ever_deleted(world)
    }

    /// The objects that Crossplane made on this hub, as `plural/name`.
    fn made_anew(&self, world: &World) -> Result<Vec<String>> {
        let cluster = text(&self.claim["status"]["connection"]["hubName"]);
        let writes = world.server.writes()?.into_iter();
        let made = writes.filter(|write| {
            write.user == crossplane::USER && write.code == 201 && write.resource != "events"
        });
        Ok(made
            .filter(|write| write.name.starts_with(cluster))
            .map(|write| format!("{}/{}", write.resource, write.name))
            .collect())
    }
}

/// Keeps a takeover on this hub from reaching the installation that the other scenarios use.
pub async fn keep_apart(hub: &World) -> Result<()> {
    hub.edit_settings(json!({"installation": "spare"})).await
}

/// Lets this hub take over every installation that its settings and its claims name by now.
pub async fn take_over(hub: &World) -> Result<()> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());
    let _turn = ONE_AT_A_TIME.lock().await;
    let id = hub
        .kube
        .get(&Ref::cluster("v1", "Namespace", "kube-system"))
        .await?;
    let confirmation = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"namespace": crossplane::NAMESPACE, "name": TAKEOVER_CONFIG_MAP},
        "data": {"hub": id.unwrap_or_default()["metadata"]["uid"]},
    });
    if hub.kube.get(&Ref::of(&confirmation)).await?.is_some() {
        hub.kube.delete(&Ref::of(&confirmation)).await?;
    }
    hub.kube.create(&confirmation).await.map(drop)
}

/// What Velero leaves of an object.
fn stripped(object: &Value) -> Value {
    let mut kept = object.clone();
    kept.as_object_mut().map(|fields| fields.remove("status"));
    if let Some(metadata) = kept["metadata"].as_object_mut() {
        metadata.retain(|field, _| {
            ["name", "namespace", "labels", "annotations", "finalizers"].contains(&field.as_str())
        });
    }
    kept
}

/// On ROSA, because only the objects know the ids of what AWS has made.
pub async fn objects_first(old: &World, new: &World, builder: Builder) -> Result<()> {
    let backup = Backup::take(old, new, builder, "Rosa", "restored").await?;
    for object in backup.objects.iter().chain([&backup.record]) {
        let mut stale = stripped(object);
        stale["metadata"]["ownerReferences"] = object["metadata"]["ownerReferences"].clone();
        is_refused(
            new.kube.create(&stale).await,
            "Remove metadata.ownerReferences",
        )
        .with_context(|| format!("restoring {} as it was", Ref::of(object)))?;
    }

    new.kube.create(&stripped(&backup.record)).await?;
    backup.restore_objects(&new.kube).await?;
    backup.composite_is_refused(&new.kube).await?;
    new.kube.create(&stripped(&backup.claim)).await?;
    new.kube.apply_as("argocd", &backup.tenant.manifest).await?;
    backup.is_whole_on(new).await?;
    let made = backup.made_anew(new)?;
    ensure!(made.is_empty(), "made again: {made:#?}");
    Ok(())
}

/// Argo CD syncs the claim while a backup of everything is being restored.
pub async fn git_amid_a_whole_backup(old: &World, new: &World, builder: Builder) -> Result<()> {
    let mut backup = Backup::take(old, new, builder, "Aro", "amid").await?;
    // The backup was taken after the old hub had lost its login to Vault.
    for object in &mut backup.objects {
        if is_cloud_resource(object) || object["kind"] == "Workspace" {
            for annotation in [PAUSED, FENCED] {
                object["metadata"]["annotations"][annotation] = "true".into();
            }
        }
    }
    backup.composite_is_refused(&new.kube).await?;
    backup.restore_objects(&new.kube).await?;
    new.kube.apply_as("argocd", &backup.tenant.manifest).await?;
    // Only the profile names this installation, so the provider knows no index to look in yet.
    let record = text(&backup.record["metadata"]["name"]);
    stops(new, &backup.tenant.claim, "RecordMissing", record).await?;
    new.kube.create(&stripped(&backup.record)).await?;
    backup.is_whole_on(new).await?;

    backup.composite_is_refused(&new.kube).await?;
    let claim = stripped(&backup.claim);
    is_refused(
        new.kube.patch(&Ref::of(&claim), &claim).await,
        "skip this claim",
    )?;
    let mut composites = new.kube.list(CLAIMS, "xAro").await?;
    composites.retain(|it| it["spec"]["claimRef"]["namespace"] == backup.tenant.namespace);
    ensure!(composites.len() == 1, "{composites:#?}");
    Ok(())
}

/// With the backup of an earlier release, restored as its manual says.
pub async fn claims_first_but_paused(old: &World, new: &World, builder: Builder) -> Result<()> {
    let backup = Backup::take(old, new, builder, "Aro", "paused").await?;
    for mut paused in [stripped(&backup.claim), backup.earlier_composite()] {
        paused["metadata"]["annotations"][PAUSED] = "true".into();
        new.kube.create(&paused).await?;
        new.kube
            .wait_for_reason(&Ref::of(&paused), "Synced", "ReconcilePaused")
            .await?;
    }
    // It has no condition yet, and is protected all the same.
    super::policies::refuses_to_delete(&new.kube, &backup.tenant.claim, "protected cluster")
        .await?;

    backup.restore_objects(&new.kube).await?;
    new.kube.create(&stripped(&backup.record)).await?;
    for object in [&backup.composite, &backup.claim] {
        new.kube
            .patch(
                &Ref::of(object),
                &json!({"metadata": {"annotations": {PAUSED: null}}}),
            )
            .await?;
    }
    backup.is_whole_on(new).await?;
    let made = backup.made_anew(new)?;
    ensure!(made.is_empty(), "made again: {made:#?}");
    Ok(())
}

/// With the backup of an earlier release, whose composite no guard may refuse.
pub async fn composite_first_and_the_rest_late(
    old: &World,
    new: &World,
    builder: Builder,
) -> Result<()> {
    let backup = Backup::take(old, new, builder, "Aro", "backwards").await?;
    let (composite, claim) = (Ref::of(&backup.composite), &backup.tenant.claim);

    new.kube.create(&backup.earlier_composite()).await?;
    stops(
        new,
        &composite,
        "RecordMissing",
        text(&backup.record["metadata"]["name"]),
    )
    .await?;
    let made = backup.made_anew(new)?;
    ensure!(
        made.is_empty(),
        "made while it should have stopped: {made:#?}"
    );

    // With the record back, Vault supplies the rest. The backup's objects then come too late.
    new.kube.create(&stripped(&backup.record)).await?;
    until(new, &composite, "Ready", |composite| {
        is_true(composite, "Ready")
    })
    .await?;
    backup.restore_objects(&new.kube).await?;

    // Git brings the claim back, without the reference to its composite.
    new.kube.create(&backup.tenant.manifest).await?;
    let twin = composite_of(&stops(new, claim, "OwnedElsewhere", &composite.name).await?);
    new.kube
        .patch(
            claim,
            &json!({"spec": {"resourceRef": {"name": composite.name}}}),
        )
        .await?;
    until(new, claim, "its own composite", |claim| {
        is_true(claim, "Ready")
    })
    .await?;
    new.kube.delete(&twin).await?;
    wait::until("the twin to go", || async {
        new.kube
            .get(&twin)
            .await?
            .is_none()
            .then_some(())
            .context("not yet")
    })
    .await?;
    backup.is_whole_on(new).await
}

async fn stops(world: &World, at: &Ref, reason: &str, naming: &str) -> Result<Value> {
    let stopped = until(world, at, reason, |object| {
        condition(object, "Accepted")["reason"] == reason
    })
    .await?;
    let message = text(&condition(&stopped, "Accepted")["message"]);
    ensure!(
        message.contains(naming),
        "{reason} does not name {naming}: {message}"
    );
    Ok(stopped)
}
