//! Teardown is ordered and finishes, with the guards in force.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::cloud::is_cloud_resource;
use testkit::kube::{Change, Ref, condition, is_deleting, is_true, text};
use testkit::world::{Builder, INSTALL_FAILURE, World};
use testkit::{hub, wait};

use super::policies::{delete_when_allowed, is_refused, namespace, try_delete};
use super::tenant::{Tenant, composite_of, until, vault_version};
use crate::journey::order;

const THE_EDIT: &str = r#"--type=merge -p '{"spec":{"deletionProtection":false}}'"#;

pub async fn in_the_foreground_after_every_accident_was_refused(
    world: &World,
    builder: Builder,
) -> Result<()> {
    let (kube, tenant) = (
        &world.kube,
        Tenant::built_by(builder, "Aro", &builder.namespace("foreground"))?,
    );
    let claim = tenant.build(world).await?;
    let cluster = tenant.cluster(world)?;

    for at in [
        &tenant.claim,
        &composite_of(&claim),
        &namespace(&tenant.namespace),
    ] {
        is_refused(kube.delete_with(at, "Foreground").await, THE_EDIT)
            .with_context(|| format!("deleting {at}"))?;
    }
    let xrd = "xaros.crossplane.redhat-cop.com";
    for at in [
        Ref::cluster(
            "apiextensions.crossplane.io/v1",
            "CompositeResourceDefinition",
            xrd,
        ),
        Ref::cluster(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            &builder.crd("Aro"),
        ),
        namespace(testkit::crossplane::NAMESPACE),
    ] {
        // Dry runs, since other scenarios depend on these.
        is_refused(
            try_delete(kube, &at, "Foreground").await,
            "a cluster depends on this",
        )
        .with_context(|| format!("deleting {at}"))?;
    }
    is_refused(
        kube.delete(&cluster).await,
        &format!("not its {}", cluster.kind),
    )?;
    let annotations =
        kube.get(&cluster).await?.context("it is gone")?["metadata"]["annotations"].to_string();
    ensure!(
        !annotations.contains("deletion-attempt"),
        "a Usage will replay the delete: {annotations}"
    );
    wait::until("a replace that meets no conflict", || async {
        let mut replacement = tenant.manifest.clone();
        let live = kube.get(&tenant.claim).await?.unwrap_or_default();
        replacement["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
        is_refused(kube.replace(&replacement).await, "spec.resourceRef")
    })
    .await?;
    tenant.nothing_was_ever_deleted(world)?;

    // With no pause between the two, which wedges an unguarded claim.
    tenant.unprotect(kube).await?;
    delete_when_allowed(kube, &tenant.claim).await?;
    leaves_in_order(world, &tenant, &claim).await?;
    // Each kind has a watch of its own, so only the revisions say what came first.
    let history = world.mirror.history();
    let gone = |wanted: &dyn Fn(&Value) -> bool| {
        history
            .iter()
            .rfind(|change| change.deleted && wanted(&change.object))
            .map(|change| change.revision)
    };
    let (last_object, itself) = (
        gone(&|object| order::belongs_to(object, &tenant.claim)),
        gone(&|object| Ref::of(object) == tenant.claim),
    );
    ensure!(
        last_object < itself,
        "the claim went before what it had composed"
    );
    Ok(())
}

pub async fn in_the_background_with_the_secret_gone_and_the_cluster_unreachable(
    world: &World,
    builder: Builder,
) -> Result<()> {
    let mut tenant = Tenant::built_by(builder, "Aro", &builder.namespace("background"))?;
    tenant.manifest["spec"]["compositeDeletePolicy"] = "Background".into();
    tenant.manifest["spec"]["deletionProtection"] = false.into();
    let route = world.clusters.own_route(&tenant.namespace);
    let claim = tenant.build(world).await?;
    let name = text(&claim["status"]["connection"]["hubName"]);
    let registration = tenant
        .composed(world)
        .into_iter()
        .find(|object| object["kind"] == "FleetRegistration");
    let registration = Ref::of(registration.as_deref().context("no FleetRegistration")?);
    until(
        world,
        &registration,
        "the provider's own credential",
        |it| is_true(it, "CredentialKept"),
    )
    .await?;

    route.cut();
    world.hub.knobs(name, |knobs| knobs.offline = true);
    let is_lost = |cluster: &Value| {
        condition(cluster, "ManagedClusterConditionAvailable")["status"] == "Unknown"
    };
    until(
        world,
        &hub::managed_cluster(name),
        "the hub to lose it",
        is_lost,
    )
    .await?;
    world.kube.delete(&Ref::of(&tenant.secret)).await?;
    delete_when_allowed(&world.kube, &tenant.claim).await?;
    // The claim goes at once and the record last, which must not be taken for a release.
    world.kube.wait_until_gone(&tenant.claim).await?;
    let release = super::release::slipway_release(world, &tenant.claim).await?;
    ensure!(release.code == Some(1), "{release:?}");
    leaves_in_order(world, &tenant, &claim).await?;
    ensure!(
        route.was_tried_since_the_cut(),
        "the provider never missed the cluster"
    );
    let entries = world.vault.kv_paths("secret").await?;
    let left = entries
        .iter()
        .find(|path| path.contains(&format!("/{}/", tenant.namespace)));
    ensure!(left.is_none(), "Vault still has {left:?}");
    Ok(())
}

pub async fn with_the_namespace(world: &World, builder: Builder) -> Result<()> {
    let tenant = Tenant::built_by(builder, "Rosa", &builder.namespace("whole-namespace"))?;
    let claim = tenant.build(world).await?;
    tenant.unprotect(&world.kube).await?;
    delete_when_allowed(&world.kube, &namespace(&tenant.namespace)).await?;
    leaves_in_order(world, &tenant, &claim).await?;
    world
        .kube
        .wait_until_gone(&namespace(&tenant.namespace))
        .await
}

pub async fn during_the_install(world: &World, builder: Builder) -> Result<()> {
    let tenant = Tenant::built_by(builder, "Aro", &builder.namespace("installing"))?;
    world.clusters.hold(&tenant.namespace, true);
    tenant.move_in(&world.kube).await?;
    world.kube.create(&tenant.manifest).await?;
    let cluster = wait::within(3 * wait::DEADLINE, "the cluster's object", || async {
        tenant.cluster(world)
    })
    .await?;
    let has_begun = |it: &Value| match builder {
        Builder::Workspace => {
            it["metadata"]["annotations"]["crossplane.io/external-create-pending"].is_string()
        }
        Builder::Native => it["status"]["atProvider"]["state"] == "Creating",
    };
    until(world, &cluster, "the install to begin", has_begun).await?;

    is_refused(world.kube.delete(&tenant.claim).await, THE_EDIT)?;
    tenant.unprotect(&world.kube).await?;
    delete_when_allowed(&world.kube, &tenant.claim).await?;
    until(world, &cluster, "its deletion", is_deleting).await?;
    let too_late = super::release::slipway_release(world, &tenant.claim).await?;
    ensure!(
        too_late.code == Some(1) && too_late.stderr.contains("cannot be turned into a release"),
        "{too_late:?}"
    );
    world.clusters.hold(&tenant.namespace, false);
    cluster_leaves_first(world, &tenant).await
}

pub async fn after_a_failed_install(world: &World, builder: Builder, kind: &str) -> Result<()> {
    let namespace = builder.namespace(&format!("failed-{}", kind.to_lowercase()));
    let mut tenant = Tenant::built_by(builder, kind, &namespace)?;
    if kind == "Rosa" {
        tenant.manifest["spec"]["zones"] = json!(["euw1-az1"]);
    }
    world.clusters.fail_installs(&namespace);
    tenant.move_in(&world.kube).await?;
    world.kube.create(&tenant.manifest).await?;
    let says_why = |claim: &Value| {
        text(&condition(claim, "ClusterReady")["message"]).contains(INSTALL_FAILURE)
    };
    until(world, &tenant.claim, "the cause of the failure", says_why).await?;

    tenant.unprotect(&world.kube).await?;
    delete_when_allowed(&world.kube, &tenant.claim).await?;
    cluster_leaves_first(world, &tenant).await
}

/// For a cluster that never came as far as Vault.
async fn cluster_leaves_first(world: &World, tenant: &Tenant) -> Result<()> {
    tenant.leaves_nothing(world).await?;
    ensure!(
        world.clusters.was_destroyed(&tenant.namespace),
        "nothing was destroyed"
    );

    let history = world.mirror.history();
    let own = |wanted: &dyn Fn(&Value) -> bool| -> Vec<&Change> {
        history
            .iter()
            .filter(|change| {
                order::belongs_to(&change.object, &tenant.claim) && wanted(&change.object)
            })
            .collect()
    };
    let is_needed =
        |it: &Value| is_cloud_resource(it) || it["kind"] == "Secret" || it["kind"] == "ConfigMap";
    order::gone_before(&own(&Builder::is_cluster), &own(&is_needed))
}

/// Protection is on, and there is nothing for it to protect.
pub async fn of_a_claim_that_never_got_a_cluster(world: &World, builder: Builder) -> Result<()> {
    let tenant = Tenant::built_by(builder, "Aro", &builder.namespace("no-secret"))?;
    tenant.onboard(&world.kube).await?;
    world.kube.create(&tenant.manifest).await?;
    let is_stuck = |claim: &Value| {
        condition(claim, "Deletable")["reason"] == "NoCluster"
            && claim["status"].to_string().contains("ledger-principal")
    };
    until(
        world,
        &tenant.claim,
        "the missing Secret to be reported",
        is_stuck,
    )
    .await?;
    world.kube.delete(&tenant.claim).await?;
    tenant.all_gone(world).await
}

/// The tenant has no Secret, so that the corrected claim gets its network and no cluster.
pub async fn of_a_claim_with_a_version_that_is_not_offered(
    world: &World,
    kind: &str,
) -> Result<()> {
    let namespace = format!("no-version-{}", kind.to_lowercase());
    let mut tenant = Tenant::built_by(Builder::Native, kind, &namespace)?;
    tenant.manifest["spec"]["version"] = "4.19.99".into();
    tenant.onboard(&world.kube).await?;
    world.kube.create(&tenant.manifest).await?;
    let is_told = |claim: &Value| {
        let network = condition(claim, "NetworkReady");
        network["reason"] == "VersionNotOffered"
            && text(&network["message"]).starts_with("spec.version: ")
    };
    until(world, &tenant.claim, "the version to be refused", is_told).await?;
    let composed = tenant.composed(world);
    ensure!(
        !composed
            .iter()
            .any(|it| testkit::cloud::is_cloud_resource(it)),
        "{composed:#?}"
    );

    // ARO's network is the smaller one.
    if kind == "Aro" {
        let corrected = json!({"spec": {"version": "4.19.20"}});
        world.kube.patch(&tenant.claim, &corrected).await?;
        let has_network = |claim: &Value| condition(claim, "NetworkReady")["status"] == "True";
        until(world, &tenant.claim, "the network", has_network).await?;
    }
    world.kube.delete(&tenant.claim).await?;
    tenant.all_gone(world).await
}

async fn leaves_in_order(world: &World, tenant: &Tenant, claim: &Value) -> Result<()> {
    tenant.leaves_nothing(world).await?;
    let hub_entry = hub::managed_cluster(text(&claim["status"]["connection"]["hubName"]));
    let hub_entry = json!({"apiVersion": hub_entry.api_version, "kind": hub_entry.kind, "metadata": {"name": hub_entry.name}});
    order::teardown_was_ordered(&world.mirror, &tenant.claim, &hub_entry)?;
    ensure!(
        vault_version(world, claim).await?.is_none(),
        "the Vault entry is still there"
    );
    Ok(())
}
