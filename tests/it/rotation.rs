//! A tenant rotates the admin passwords of claimed clusters with `slipway rotate`.
//!
//! The clusters that Workspaces build share their logins, so this has a hub of its own.
//! `fleet::passwords::rotating` has the failures and the kills.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};
use testkit::kube::{ApiServer, Ref, condition, is_true, text};
use testkit::openshift::OAuth;
use testkit::vault::Vault;
use testkit::wait;
use testkit::world::{Builder, Clusters, World};

use crate::lifecycle::guarded;
use crate::lifecycle::policies::delete_when_allowed;
use crate::lifecycle::tenant::{Tenant, active_grant, until, vault_version};
use crate::operating::command::User;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager, kubectl, vault and moto"]
async fn a_tenant_rotates_the_password_under_either_builder() -> Result<()> {
    let _turn = crate::scenario::BUSY_HUB.lock().await;
    let vault = Arc::new(Vault::start_tls().await?);
    let (server, clusters) = tokio::try_join!(ApiServer::start(), Clusters::start(vault.clone()))?;
    let hub = guarded(World::start_on(&crate::BUILT, server, vault, clusters)).await?;
    let outcome = run(&hub).await;
    if outcome.is_err() {
        eprintln!("{}", hub.diagnosis());
    }
    outcome
}

async fn run(hub: &World) -> Result<()> {
    hub.connect_to_clouds(&["Aro", "Rosa"]).await?;
    hub.allow_namespaces_without_profile().await?;
    let mut tenants = [
        Tenant::built_by(Builder::Workspace, "Aro", "turn-wa")?,
        Tenant::built_by(Builder::Workspace, "Rosa", "turn-wr")?,
        Tenant::built_by(Builder::Native, "Rosa", "turn-nr")?,
        Tenant::built_by(Builder::Native, "Aro", "turn-na")?,
    ];
    tenants[2].settings = json!({"vault": {"rotateAfter": "90d"}});
    let claims = try_join_all(tenants.iter().map(|it| it.build(hub))).await?;
    let [aro, rosa, native_rosa, native_aro] = &tenants;
    ensure!(claims[0]["status"]["passwordRotation"].is_null());
    let is_scheduled = |claim: &Value| claim["status"]["passwordRotation"]["dueAt"].is_string();
    until(hub, &native_rosa.claim, "a due time", is_scheduled).await?;

    // So far the cluster has no Secret for kubeadmin, as if that user had been removed.
    let line = command(native_aro);
    let user = user_of(hub, native_aro).await?;
    user.is_refused(&line, "kubeadmin has been removed").await?;
    let warns = |claim: &Value| {
        text(&condition(claim, "Accepted")["message"]).contains("kubeadmin has been removed")
    };
    until(hub, &native_aro.claim, "a warning", warns).await?;
    native_aro.ready(hub).await?;
    // Both ARO claims have one API server, so this request must not outlast its refusal.
    let withdrawal = json!({"metadata": {"annotations": {"slipway.crossplane.io/rotate": null}}});
    hub.kube.patch(&native_aro.claim, &withdrawal).await?;
    let is_clear = |claim: &Value| !warns(claim) && claim["status"]["passwordRotation"].is_null();
    until(hub, &native_aro.claim, "the warning to end", is_clear).await?;

    let oauth = workspaces_oauth(hub, "Aro")?;
    let first = entry(hub, &claims[0]).await?;
    oauth.install_kubeadmin(text(&first["password"])).await?;
    show_to_cluster_manager(hub, &claims[1]).await?;
    let ocm = &hub.clusters.native.ocm;
    let accepts = async |tenant: &Tenant, login: &Value| {
        let [username, password] = ["username", "password"].map(|key| text(&login[key]));
        if tenant.claim.kind == "Aro" {
            return oauth.accepts(username, password).await;
        }
        let mut names = ocm.names().into_iter();
        let name = names.find(|name| name.starts_with(&tenant.namespace));
        Ok(ocm.accepts_admin(&name.context("no cluster")?, username, password))
    };

    let rotations = [aro, rosa, native_rosa].map(async |tenant| {
        let claim = tenant.ready(hub).await?;
        let first = entry(hub, &claim).await?;
        ensure!(accepts(tenant, &first).await?);
        let said = user_of(hub, tenant).await?.text(&command(tenant)).await?;
        let second = entry(hub, &claim).await?;
        ensure!(
            said.contains("has a new admin password") && !said.contains(text(&second["password"]))
        );
        ensure!(accepts(tenant, &second).await? && !accepts(tenant, &first).await?);

        let claim = tenant.ready(hub).await?;
        ensure!(
            claim["status"]["connection"]["vault"]["version"] == 2,
            "{claim:#}"
        );
        let access = hub.kube.create(&tenant.grant_in_vault()).await?;
        ensure!(is_true(&active_grant(hub, &access).await?, "Ready"));
        ensure!(vault_version(hub, &claim).await? == Some(2));
        tenant.kept_its_cluster(hub)?;

        hub.kube.delete(&Ref::of(&access)).await?;
        tenant.unprotect(&hub.kube).await?;
        delete_when_allowed(&hub.kube, &tenant.claim).await?;
        tenant.leaves_nothing(hub).await?;
        wait::until("Vault to be empty", || async {
            let left = tenant.live_entries(&hub.vault, "secret").await?;
            ensure!(left.is_empty(), "{left:?}");
            Ok(())
        })
        .await
    });
    try_join_all(rotations).await.map(drop)
}

fn command(tenant: &Tenant) -> String {
    format!(
        "rotate -n {} {} --timeout 2m",
        tenant.namespace, tenant.claim.name
    )
}

async fn user_of(hub: &World, tenant: &Tenant) -> Result<User> {
    User::bound_to(&hub.server, "slipway:tenant", &tenant.namespace, false).await
}

async fn entry(hub: &World, claim: &Value) -> Result<Value> {
    let at = &claim["status"]["connection"]["vault"];
    let entry = hub.vault.kv_get(text(&at["mount"]), text(&at["path"]));
    entry.await?.context("Vault has no entry")
}

fn workspaces_oauth<'a>(hub: &'a World, kind: &str) -> Result<&'a OAuth> {
    hub.clusters.of(kind).oauth().context("it is not built")
}

/// Does what Terraform would have done, since a Workspace's stand-in calls no cloud.
async fn show_to_cluster_manager(hub: &World, claim: &Value) -> Result<()> {
    let (ocm, login) = (hub.clusters.native.ocm.clone(), entry(hub, claim).await?);
    let name = text(&claim["metadata"]["namespace"]).to_owned();
    let hash = bcrypt::hash(text(&login["password"]), 4)?;
    let users = json!({"items": [{"username": login["username"], "hashed_password": hash}]});
    let id = &claim["status"]["connection"]["clusterID"];
    ocm.plant(&name, json!({"id": id, "htpasswd": {"users": users}}));
    ocm.edit(&name, "", json!({"api": {"url": login["apiURL"]}}))?;
    workspaces_oauth(hub, "Rosa")?
        .check_logins_with(move |username, password| ocm.accepts_admin(&name, username, password));
    Ok(())
}
