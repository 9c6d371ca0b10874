//! A hub is given up: its clusters are left running by a change of the Composition, and Slipway is
//! uninstalled.
//!
//! Both reach every claim, so this has a hub of its own.

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};
use testkit::kube::{Ref, condition, is_deleting, is_true, items};
use testkit::world::{Builder, World, profile};
use testkit::{crossplane, wait, yaml};

use super::guarded;
use super::policies::{delete_when_allowed, is_refused, refuses_to_delete};
use super::tenant::{Tenant, until};
use crate::journey::order::belongs_to;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager, kubectl and vault"]
async fn orphaning_arrives_before_any_delete_and_an_uninstall_finishes() -> Result<()> {
    let world = guarded(World::start(&crate::BUILT)).await?;
    let outcome = retire(&world).await;
    if outcome.is_err() {
        eprintln!("{}", world.diagnosis());
    }
    outcome
}

async fn retire(world: &World) -> Result<()> {
    let kube = &world.kube;
    world.connect_to_clouds(&["Aro"]).await?;
    let hasty = [Builder::Workspace, Builder::Native]
        .map(|builder| Tenant::built_by(builder, "Aro", &builder.namespace("hasty")));
    let hasty: Vec<_> = hasty.into_iter().collect::<Result<_>>()?;
    let refused = Tenant::built_by(Builder::Workspace, "Aro", "refused")?;
    let all = || hasty.iter().chain([&refused]);
    try_join_all(all().map(|tenant| tenant.build(world))).await?;

    let faulty_profile = profile(&refused.namespace, json!({"mistyped": true}));
    kube.apply(&faulty_profile).await?;
    orphan_every_cluster(world).await?;

    // With no pause after the change, which destroys the cluster of an unguarded claim.
    try_join_all(hasty.iter().map(async |tenant| {
        tenant.unprotect(kube).await?;
        delete_when_allowed(kube, &tenant.claim).await
    }))
    .await?;

    // The function's answer is not applied while it refuses, so the cluster still says Delete.
    refused.unprotect(kube).await?;
    let is_pending = |claim: &Value| condition(claim, "Deletable")["reason"] == "OrphanPending";
    let claim = until(world, &refused.claim, "OrphanPending", is_pending).await?;
    ensure!(!is_true(&claim, "Accepted"), "{:#}", claim["status"]);
    refuses_to_delete(kube, &refused.claim, "still False (OrphanPending)").await?;
    kube.patch(
        &Ref::of(&faulty_profile),
        &json!({"data": {"mistyped": null}}),
    )
    .await?;
    // Crossplane does not watch settings, and an edit saves waiting for its next look.
    kube.patch(
        &refused.claim,
        &json!({"metadata": {"annotations": {"example.com/look": "again"}}}),
    )
    .await?;
    until(world, &refused.claim, "Deletable", |claim| {
        is_true(claim, "Deletable")
    })
    .await?;
    uninstall_too_soon(world, &refused).await?;
    delete_when_allowed(kube, &refused.claim).await?;

    for tenant in all() {
        tenant.all_gone(world).await?;
        let history = world.mirror.history();
        let mut versions = history.iter().map(|change| &change.object);
        let doomed = versions
            .find(|it| Builder::is_cluster(it) && belongs_to(it, &tenant.claim) && is_deleting(it));
        ensure!(
            doomed.context("never deleted")?["spec"]["deletionPolicy"] == "Orphan",
            "{}",
            tenant.claim
        );
        tenant.kept_its_cluster(world)?;
    }
    uninstall(world).await
}

async fn orphan_every_cluster(world: &World) -> Result<()> {
    let composition = Ref::of(&yaml::read("compositions/aro/composition.yaml")?[0]);
    let mut pipeline = world
        .kube
        .get(&composition)
        .await?
        .context("no Composition")?["spec"]["pipeline"]
        .take();
    pipeline[0]["input"]["patches"] =
        json!({"workspace": {"template": {"spec": {"deletionPolicy": "Orphan"}}}});
    world
        .kube
        .patch(&composition, &json!({"spec": {"pipeline": pipeline}}))
        .await
        .map(drop)
}

/// While a cluster is left, which must then still be deletable.
async fn uninstall_too_soon(world: &World, tenant: &Tenant) -> Result<()> {
    let (kube, xrd) = (&world.kube, Ref::of(&yaml::read("xrds/aro.yaml")?[0]));
    is_refused(
        kube.delete_with(&xrd, "Foreground").await,
        "a cluster depends on this",
    )?;
    if crossplane::installs_packages() {
        for name in ["aro", "rosa", "access", "apis"] {
            remove_packages(world, "Configuration", &format!("slipway-{name}")).await?;
        }
        // The garbage collector has come to the XRDs, and nothing depends on this one.
        kube.wait_until_gone(&Ref::of(&yaml::read("xrds/rosa.yaml")?[0]))
            .await?;
    }
    ensure!(
        kube.get(&xrd).await?.is_some_and(|xrd| !is_deleting(&xrd)),
        "{xrd} was deleted"
    );
    tenant.nothing_was_ever_deleted(world)
}

/// With the guards in force throughout.
async fn uninstall(world: &World) -> Result<()> {
    let (kube, xrds) = (&world.kube, yaml::read("xrds")?);
    for xrd in &xrds {
        delete_when_allowed(kube, &Ref::of(xrd)).await?;
        kube.wait_until_gone(&Ref::of(xrd)).await?;
    }
    for name in ["default", "slipway-aro"] {
        let config = Ref::cluster("slipway.crossplane.io/v1alpha1", "ProviderConfig", name);
        delete_when_allowed(kube, &config).await?;
        kube.wait_until_gone(&config).await?;
    }
    if crossplane::installs_packages() {
        remove_packages(world, "Provider", "slipway").await?;
        remove_packages(world, "Function", "slipway").await?;
        wait::until("our CRDs to go", || async {
            let crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
            let all = kube.request(reqwest::Method::GET, crds, None).await?;
            let names = items(&all["items"])
                .iter()
                .map(|crd| crd["metadata"]["name"].to_string());
            let left = Vec::from_iter(
                names.filter(|name| name.contains("slipway") || name.contains("redhat-cop")),
            );
            ensure!(left.is_empty(), "still there: {left:?}");
            Ok(())
        })
        .await?;
    }
    Ok(())
}

async fn remove_packages(world: &World, kind: &str, name: &str) -> Result<()> {
    for package in world.kube.list("pkg.crossplane.io/v1", kind).await? {
        if package["metadata"]["name"].to_string().contains(name) {
            world.kube.delete(&Ref::of(&package)).await?;
        }
    }
    wait::until(&format!("the {kind} revisions of {name} to go"), || async {
        let revisions = world
            .kube
            .list("pkg.crossplane.io/v1", &format!("{kind}Revision"))
            .await?;
        let left = revisions
            .iter()
            .find(|revision| revision["metadata"]["name"].to_string().contains(name));
        left.map_or(Ok(()), |revision| {
            anyhow::bail!("{}: {:#}", Ref::of(revision), revision["status"])
        })
    })
    .await
}
