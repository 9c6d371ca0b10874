//! A platform moves to another Vault, mount and prefix, and the provider is killed at each write.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};
use slipway_api::record_copy::{CopyReply, REPLY_KEY};
use testkit::crossplane::NAMESPACE as PLATFORM;
use testkit::kube::{ApiServer, Ref, is_true, secret, text};
use testkit::tap::Taps;
use testkit::vault::Vault;
use testkit::world::{Builder, Clusters, PROVIDER, Setup, World};
use testkit::{tools, wait};

use super::guarded;
use super::policies::delete_when_allowed;
use super::tenant::{Tenant, active_grant, until};
use crate::provider::rig::vault_policy;

const OLD_MOUNT: &str = "secret";
const NEW_MOUNT: &str = "moved";
/// Far more than two moves write. A provider that gets nowhere between two kills reaches it.
const MOST_KILLS: usize = 300;

/// Makes a mount in this Vault, and a ProviderConfig that reaches only that mount. Returns the
/// settings that move clusters there.
pub async fn prepare(hub: &World, vault: &Vault, address: &str) -> Result<Value> {
    vault.mount_kv(NEW_MOUNT, 2).await?;
    let policy = vault_policy("provider")?
        .replace(&format!("\"{OLD_MOUNT}/"), &format!("\"{NEW_MOUNT}/"))
        .replace("clusters/", "fleet/");
    let token = vault.token_with_policy("moved", &policy).await?;
    let mut spec = hub.kube.get(&usual_config()).await?.unwrap_or_default()["spec"].take();
    spec["vault"]["address"] = address.into();
    spec["vault"]["auth"]["token"]["secretRef"]["name"] = "moved".into();
    let config = json!({"apiVersion": PROVIDER, "kind": "ProviderConfig", "metadata": {"name": "moved"}, "spec": spec});
    let secret = secret(PLATFORM, "moved", &[("token", &token)]);
    hub.kube.apply_all(&[secret, config]).await?;
    let from = json!({"providerConfig": "default", "mount": OLD_MOUNT, "prefix": "clusters"});
    Ok(
        json!({"providerConfig": "moved", "vault": {"mount": NEW_MOUNT, "prefix": "fleet", "moveFrom": from}}),
    )
}

/// A settled claim would read its settings only after ten minutes.
pub async fn wake(hub: &World, tenant: &Tenant) -> Result<()> {
    let touch = json!({"metadata": {"annotations": {"touched": "1"}}});
    hub.kube.patch(&tenant.claim, &touch).await.map(drop)
}

fn usual_config() -> Ref {
    Ref::cluster(PROVIDER, "ProviderConfig", "default")
}

/// A hub whose provider reaches the API server and both Vaults through the taps.
struct Move {
    hub: World,
    new_vault: Vault,
    taps: Taps,
    /// Both clouds and both builders. The first has a grant.
    tenants: [Tenant; 2],
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager, kubectl, vault and moto"]
async fn a_move_to_another_vault_survives_a_kill_at_each_write() -> Result<()> {
    let moving = Move::start().await?;
    let outcome = moving.run().await;
    if outcome.is_err() {
        eprintln!("{}", moving.hub.diagnosis());
    }
    outcome
}

impl Move {
    async fn start() -> Result<Self> {
        let (vault, taps) = (Arc::new(Vault::start_tls().await?), Taps::default());
        let (server, clusters, new_vault) = tokio::try_join!(
            ApiServer::start(),
            Clusters::start(vault.clone()),
            Vault::start_tls()
        )?;
        let setup = Setup {
            // A killed provider's successor would wait for the Lease to run out.
            provider_args: vec!["--leader-election=false".into()],
            tap_to_hub: Some(taps.open("kube", server.url(), server.ca().pem()).await?),
            ..Setup::default()
        };
        let address = taps.open("old", vault.address(), vault.ca_pem()).await?;
        let hub = World::start_with(&crate::BUILT, &setup, server, vault, clusters);
        let hub = guarded(hub).await?;
        let tapped = json!({"spec": {"vault": {"address": address}}});
        hub.kube.patch(&usual_config(), &tapped).await?;
        hub.connect_to_clouds(&["Rosa"]).await?;
        let mut tenants = [
            Tenant::built_by(Builder::Workspace, "Aro", "moving-wa")?,
            Tenant::built_by(Builder::Native, "Rosa", "moving-nr")?,
        ];
        tenants[1].manifest["spec"]["zones"] = json!(["euw1-az1"]);
        Ok(Self {
            hub,
            new_vault,
            taps,
            tenants,
        })
    }

    async fn run(&self) -> Result<()> {
        let Self { hub, new_vault, .. } = self;
        try_join_all(self.tenants.iter().map(|it| it.build(hub))).await?;
        let access = hub.kube.create(&self.tenants[0].grant_in_vault()).await?;
        active_grant(hub, &access).await?;
        let logins = self.logins_in_use().await?;
        let (url, ca) = (new_vault.address(), new_vault.ca_pem());
        let settings = prepare(hub, new_vault, &self.taps.open("new", url, ca).await?).await?;

        self.taps.cut_at_new_write();
        hub.edit_settings(settings).await?;
        try_join_all(self.tenants.iter().map(|it| wake(hub, it))).await?;
        let kills = self.kill_at_each_write(&logins).await?;
        tools::note(&format!("the provider was killed {kills} times"));
        ensure!(kills >= 40, "only {kills} kills: {:#?}", self.taps.cuts());

        // Nothing may need the old Vault any more.
        hub.vault.seal().await?;
        for (tenant, entries) in self.tenants.iter().zip([4, 3]) {
            let is_moved = |it: &Value| it["status"]["connection"]["vault"]["mount"] == NEW_MOUNT;
            until(hub, &tenant.claim, "the new mount", is_moved).await?;
            tenant.ready(hub).await?;
            tenant.kept_its_cluster(hub)?;
            tenant.nothing_was_ever_deleted(hub)?;
            let moved = tenant.live_entries(new_vault, NEW_MOUNT).await?;
            ensure!(
                moved.len() == entries,
                "not a login, a credential, a copy and any grant: {moved:?}"
            );
        }
        ensure!(self.logins_in_use().await? == logins, "a login has changed");
        active_grant(hub, &access).await?;
        self.a_teardown_empties_the_new_place().await
    }

    /// Each process gets one new write, so the move must go on from every state between two writes.
    async fn kill_at_each_write(&self, logins: &[Value]) -> Result<usize> {
        let provider = &self.hub.provider;
        for kills in 0..MOST_KILLS {
            wait::within(3 * wait::DEADLINE, "a write or the end", || async {
                provider.ensure_running()?;
                match self.taps.is_cut() {
                    true => Ok(()),
                    false => self.has_ended().await,
                }
            })
            .await?;
            if !self.taps.is_cut() {
                self.taps.heal();
                return Ok(kills);
            }
            provider.kill();
            let write = self.taps.cuts().pop();
            let now = self.logins_in_use().await;
            ensure!(
                now.with_context(|| format!("after {write:?}"))? == logins,
                "a login has changed after {write:?}"
            );
            self.taps.heal();
            self.taps.cut_at_new_write();
            provider.revive()?;
        }
        anyhow::bail!("the move does not end: {:#?}", self.taps.cuts())
    }

    /// The login that each cluster's publication points to. Fails unless that mount also has the
    /// copy of the record, which a new hub would need.
    async fn logins_in_use(&self) -> Result<Vec<Value>> {
        let mut logins = Vec::new();
        for tenant in &self.tenants {
            let publication = self.composed(tenant, "VaultPublication").await?;
            let entry = &publication["spec"]["forProvider"];
            let (mount, path) = (text(&entry["mount"]), text(&entry["path"]));
            let vault = match mount {
                NEW_MOUNT => &self.new_vault,
                _ => &*self.hub.vault,
            };
            let login = vault.kv_get(mount, path).await?;
            logins.push(login.with_context(|| format!("no login at {mount}/{path}"))?);
            let entries = tenant.live_entries(vault, mount).await?;
            ensure!(
                entries.iter().any(|path| path.contains("/_records/")),
                "no copy beside the login: {entries:?}"
            );
        }
        Ok(logins)
    }

    async fn has_ended(&self) -> Result<()> {
        for tenant in &self.tenants {
            let record = self.composed(tenant, "ConfigMap").await?;
            let reply: CopyReply = serde_json::from_str(text(&record["data"][REPLY_KEY]))?;
            let has_arrived = reply.place.as_ref().is_some_and(|it| it.mount == NEW_MOUNT);
            ensure!(has_arrived && reply.other_place.is_none(), "{reply:#?}");
            let publication = self.composed(tenant, "VaultPublication").await?;
            ensure!(is_true(&publication, "Ready"), "{}", publication["status"]);
            let left = tenant.live_entries(&self.hub.vault, OLD_MOUNT).await?;
            ensure!(left.is_empty(), "left behind: {left:?}");
        }
        Ok(())
    }

    /// The object as it is now. The mirror may not have seen the last write yet.
    async fn composed(&self, tenant: &Tenant, kind: &str) -> Result<Value> {
        let composed = tenant.composed(&self.hub);
        let found = composed.iter().find(|object| object["kind"] == kind);
        let at = Ref::of(found.with_context(|| format!("no {kind}"))?);
        self.hub.kube.get(&at).await?.context("it is gone")
    }

    async fn a_teardown_empties_the_new_place(&self) -> Result<()> {
        let (hub, tenant) = (&self.hub, &self.tenants[1]);
        tenant.unprotect(&hub.kube).await?;
        delete_when_allowed(&hub.kube, &tenant.claim).await?;
        tenant.leaves_nothing(hub).await?;
        let left = tenant.live_entries(&self.new_vault, NEW_MOUNT).await?;
        ensure!(left.is_empty(), "{left:?}");
        Ok(())
    }
}
