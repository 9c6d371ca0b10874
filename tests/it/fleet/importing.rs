//! The credentials that the hub is given, and for how long.

use std::io::{ErrorKind, Read};

use anyhow::Result;
use serde_json::{Value, json};
use testkit::kube::{Ref, condition, secret, secret_data, text};
use testkit::openshift::Quirk;
use testkit::pki::Ca;
use testkit::process::Scratch;
use testkit::wait;
use tokio::net::TcpListener;

use super::proxy::Proxy;
use super::rig::{FORCED, Fleet, IMPORT, Member, OWNER};

fn token(kubeconfig: &Value) -> &str {
    text(&kubeconfig["users"][0]["user"]["token"])
}

/// Whether the hub was given nothing but a token of the provider's account that lasts an hour.
fn is_a_loan(kubeconfig: &Value) -> bool {
    let is_token_alone = kubeconfig["users"][0]["user"]
        .as_object()
        .is_some_and(|user| user.len() == 1);
    let lent = slipway_clients::spoke::AccountToken::parse(token(kubeconfig));
    is_token_alone && lent.is_some_and(|lent| lent.lifetime().as_secs() <= 3601)
}

/// Lets a paused import fail once, on a login that no longer works, and pauses it again.
async fn fail_import(fleet: &mut Fleet, member: &Member) -> Result<()> {
    // Meanwhile the provider is stopped, so that it cannot renew the token first.
    fleet.rig.kill();
    member.oauth.expire_tokens();
    fleet.demote_provider().await?;
    fleet
        .hub
        .knobs(&member.name, |knobs| knobs.import_paused = false);
    fleet
        .kube
        .wait_for_reason(
            &member.managed_cluster,
            IMPORT,
            "ManagedClusterImportFailed",
        )
        .await?;
    fleet
        .hub
        .knobs(&member.name, |knobs| knobs.import_paused = true);
    fleet.rig.restart(&[]).await
}

async fn reimported(fleet: &Fleet, member: &Member, request: &str) -> Result<()> {
    let done = |found: &Value| found["status"]["atProvider"]["reimported"] == request;
    fleet
        .kube
        .wait_for(&member.registration, "the re-import", done)
        .await?;
    fleet.ready(&member.registration).await.map(drop)
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn nothing_is_on_the_hub_until_vault_gives_back_a_login_that_works() -> Result<()> {
    let fleet = Fleet::start().await?;
    let prod = fleet.member("prod")?;
    fleet.register(&prod, json!({})).await?;
    assert!(
        fleet
            .says(&prod.registration, "VaultEntryNotFound")
            .await?
            .contains(&fleet.rig.path(&prod.name))
    );
    fleet
        .publish(
            &prod,
            json!({"apiURL": prod.oauth.api_url(), "username": "cluster-admin", "password": ""}),
        )
        .await?;
    fleet
        .says(&prod.registration, "CredentialsUnusable")
        .await?;
    prod.oauth.set_quirk(Some(Quirk::NotReady));
    fleet.publish(&prod, prod.entry()).await?;
    fleet
        .says_that(
            &prod.registration,
            "Ready",
            "WaitingForLogin",
            "normal for some minutes",
        )
        .await?;
    // A claim takes any false `Synced` for a fault that someone must mend.
    assert_eq!(
        condition(&fleet.get(&prod.registration).await?, "Synced")["status"],
        "True"
    );
    assert_eq!(fleet.outside_writes(), [""; 0]);

    fleet
        .hub
        .knobs(&prod.name, |knobs| knobs.import_paused = true);
    prod.oauth.set_quirk(None);
    let handed_over = fleet
        .kube
        .wait_for(&prod.import_secret, "its creation", |_| true)
        .await?;
    assert_eq!(handed_over["type"], "auto-import/kubeconfig");
    assert!(
        !json!(secret_data(&handed_over))
            .to_string()
            .contains("pass/word")
    );
    fleet.says(&prod.registration, "Importing").await?;

    fleet
        .hub
        .knobs(&prod.name, |knobs| knobs.import_paused = false);
    fleet.ready(&prod.registration).await?;
    fleet.rig.wait_for_reconciles(&prod.registration, 3).await?;
    assert!(!fleet.exists(&prod.import_secret).await?);
    let imports = fleet.imports(&prod, 1).await?;
    assert!(imports.len() == 1 && is_a_loan(&imports[0]));
    assert_eq!(prod.oauth.tokens().len(), 1, "the admin logs in once");
    assert_ne!(prod.oauth.tokens()[0], token(&imports[0]));
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_used_secret_is_not_replaced_while_the_cluster_has_yet_to_call_back() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let prod = fleet.rosa("prod").await?;
    fleet.hub.knobs(&prod.name, |knobs| knobs.offline = true);
    fleet.register(&prod, json!({})).await?;
    assert!(
        fleet
            .says(&prod.registration, "Joining")
            .await?
            .contains("reach the hub")
    );
    fleet.kube.wait_until_gone(&prod.import_secret).await?;
    let writes = fleet.outside_writes();
    fleet.rig.restart(&[]).await?;
    fleet.rig.wait_for_reconciles(&prod.registration, 3).await?;
    assert_eq!(fleet.outside_writes(), writes);

    fleet.hub.knobs(&prod.name, |knobs| knobs.offline = false);
    fleet.ready(&prod.registration).await?;
    // The hub would keep a late Secret for ever. Ours is removed, and an administrator's is not.
    let mut late = secret(&prod.name, "auto-import-secret", &[("kubeconfig", "late")]);
    fleet.kube.apply(&late).await?;
    fleet.rig.wait_for_reconciles(&prod.registration, 2).await?;
    assert!(fleet.exists(&prod.import_secret).await?);
    late["metadata"]["annotations"] = json!({OWNER: format!("FleetRegistration/{}", prod.name)});
    fleet.kube.apply(&late).await?;
    fleet.kube.wait_until_gone(&prod.import_secret).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_failed_import_shows_the_hubs_reason_and_is_retried_with_a_new_token() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let prod = fleet.rosa("prod").await?;
    fleet
        .hub
        .knobs(&prod.name, |knobs| knobs.import_paused = true);
    fleet.register(&prod, json!({})).await?;
    fleet
        .kube
        .wait_for(&prod.import_secret, "its creation", |_| true)
        .await?;
    fleet
        .kube
        .wait_until_true(&prod.registration, "CredentialKept")
        .await?;
    fail_import(&mut fleet, &prod).await?;
    fleet
        .says_that(
            &prod.registration,
            "Ready",
            "ImportFailed",
            "AutoImportSecretInvalid",
        )
        .await?;
    fleet
        .hub
        .knobs(&prod.name, |knobs| knobs.import_paused = false);

    fleet.ready(&prod.registration).await?;
    assert!(is_a_loan(&fleet.imports(&prod, 1).await?[0]) && prod.oauth.tokens().len() > 1);
    fleet.kube.wait_until_gone(&prod.import_secret).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_cluster_is_imported_again_on_request_with_what_vault_holds_by_then() -> Result<()> {
    let fleet = Fleet::start().await?;
    let prod = fleet.joined("prod").await?;

    // Day 300: the token is long dead, the password has been changed, and the klusterlet is lost.
    prod.oauth.expire_tokens();
    let rotated = fleet.cluster.oauth("cluster-admin", "rotated")?;
    rotated.set_quirk(Some(Quirk::NotReady));
    fleet
        .publish(&prod, json!({"apiURL": rotated.api_url(), "username": "cluster-admin", "password": "rotated"}))
        .await?;
    fleet
        .hub
        .knobs(&prod.name, |knobs| knobs.klusterlet_lost = true);
    assert!(
        fleet
            .says(&prod.registration, "Unavailable")
            .await?
            .contains("reimport")
    );
    fleet
        .register(&prod, json!({"reimport": "day 300"}))
        .await?;
    // A refusal is excused before the first import only.
    fleet.says(&prod.registration, "ClusterLoginFailed").await?;
    rotated.set_quirk(None);
    reimported(&fleet, &prod, "day 300").await?;
    let import = fleet.imports(&prod, 2).await?.remove(1);
    assert!(is_a_loan(&import) && import["clusters"][0]["cluster"]["server"] == rotated.api_url());

    let completed = |found: &Value| found["metadata"]["annotations"][FORCED] == "Completed";
    fleet
        .kube
        .wait_for(&prod.managed_cluster, "Completed", completed)
        .await?;
    fleet
        .hub
        .knobs(&prod.name, |knobs| knobs.loses_next_immediate_import = true);
    fleet
        .register(&prod, json!({"reimport": "day 301"}))
        .await?;
    reimported(&fleet, &prod, "day 301").await?;
    fleet
        .kube
        .wait_for(&prod.managed_cluster, "Completed", completed)
        .await?;
    fleet.rig.wait_for_reconciles(&prod.registration, 3).await?;
    assert_eq!(fleet.imports(&prod, 3).await?.len(), 3);
    assert!(
        completed(&fleet.get(&prod.managed_cluster).await?)
            && !fleet.exists(&prod.import_secret).await?
    );
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_failing_reimport_is_reported_while_the_cluster_stays_ready() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let prod = fleet.joined("prod").await?;
    fleet
        .kube
        .wait_until_true(&prod.managed_cluster, IMPORT)
        .await?;
    fleet
        .hub
        .knobs(&prod.name, |knobs| knobs.import_paused = true);
    fleet.register(&prod, json!({"reimport": "now"})).await?;
    let forced = |found: &Value| found["metadata"]["annotations"][FORCED] == "";
    fleet
        .kube
        .wait_for(&prod.managed_cluster, "a forced import", forced)
        .await?;
    fail_import(&mut fleet, &prod).await?;
    fleet
        .says_that(
            &prod.registration,
            "Reimported",
            "ImportFailed",
            "AutoImportSecretInvalid",
        )
        .await?;
    assert!(fleet.ready(&prod.registration).await?["status"]["atProvider"]["reimported"].is_null());

    fleet
        .hub
        .knobs(&prod.name, |knobs| knobs.import_paused = false);
    reimported(&fleet, &prod, "now").await?;
    assert!(condition(&fleet.get(&prod.registration).await?, "Reimported").is_null());
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn the_hub_is_given_the_proxy_and_the_extra_cas_that_the_provider_needed() -> Result<()> {
    let fleet = Fleet::start().await?;
    let prod = fleet.rosa("prod").await?;
    let proxy = Proxy::to(&[prod.oauth.api_url(), prod.oauth.oauth_url()]).await?;
    fleet
        .rig
        .secret_key("cas", Ca::new("another CA")?.pem())
        .await?;
    fleet.reach_clusters(json!({"proxyURL": proxy.url})).await?;
    fleet.register(&prod, json!({})).await?;
    let host = prod.oauth.api_url().trim_start_matches("https://");
    fleet
        .says_that(&prod.registration, "Ready", "ClusterTLSFailed", host)
        .await?;

    fleet.rig.secret_key("cas", fleet.cluster.ca_pem()).await?;
    fleet.ready(&prod.registration).await?;
    let cluster = &fleet.imports(&prod, 1).await?[0]["clusters"][0]["cluster"];
    assert_eq!(cluster["proxy-url"], format!("{}/", proxy.url));
    assert!(cluster["certificate-authority-data"].is_string() && proxy.tunnels() > 0);
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn extra_cas_do_not_shut_out_the_public_roots_that_aro_and_rosa_rely_on() -> Result<()> {
    let (mut fleet, scratch) = (Fleet::start().await?, Scratch::new()?);
    fleet
        .rig
        .secret_key("cas", Ca::new("another CA")?.pem())
        .await?;
    fleet.rig.env.push((
        "SSL_CERT_FILE",
        scratch
            .write("public-roots.pem", fleet.cluster.ca_pem())?
            .into(),
    ));
    fleet.rig.restart(&[]).await?;

    let (aro, rosa) = (fleet.member("aro")?, fleet.rosa("rosa").await?);
    let mut entry = aro.entry();
    entry["kubeconfig"] = fleet.cluster.admin_kubeconfig()?.into();
    fleet.publish(&aro, entry).await?;
    for (member, server) in [
        (&aro, fleet.cluster.api_url()),
        (&rosa, rosa.oauth.api_url()),
    ] {
        fleet.register(member, json!({})).await?;
        fleet.ready(&member.registration).await?;
        assert_eq!(
            fleet.imports(member, 1).await?[0]["clusters"][0]["cluster"],
            json!({"server": server})
        );
        assert!(
            is_a_loan(&fleet.imports(member, 1).await?[0]),
            "ARO's certificate lasts a year, and cannot be revoked"
        );
    }
    assert_eq!(
        aro.oauth.attempts(),
        0,
        "ARO's certificate needs no OAuth server"
    );
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn dead_clusters_delay_no_other_and_time_out_by_name() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    // With this deadline a connection may hang for an hour, which is longer than any wait of the
    // test.
    fleet.rig.restart(&["--timeout=6h"]).await?;
    let silent = TcpListener::bind("127.0.0.1:0").await?;
    let (mut dead, host) = (fleet.member("dead")?, silent.local_addr()?.to_string());
    let mut entry = dead.entry();
    entry["apiURL"] = format!("https://{host}").into();
    let (mut registrations, mut hung) = (Vec::new(), Vec::new());
    // More than the default --concurrency.
    for n in 0..20 {
        dead.name = format!("{}-dead-{n}", fleet.rig.namespace);
        dead.registration.name = dead.name.clone();
        fleet.publish(&dead, entry.clone()).await?;
        registrations.push(Ref::of(&fleet.register(&dead, json!({})).await?));
    }
    for _ in &registrations {
        hung.push(
            tokio::time::timeout(wait::DEADLINE, silent.accept())
                .await??
                .0
                .into_std()?,
        );
    }

    fleet.joined("live").await?;
    for (registration, mut connection) in registrations.iter().zip(&hung) {
        let end = connection
            .read_to_end(&mut Vec::new())
            .map_err(|error| error.kind());
        assert_eq!(end, Err(ErrorKind::WouldBlock), "a connection was given up");
        assert!(
            fleet.get(registration).await?["status"].is_null(),
            "a reconcile of {registration} has ended"
        );
    }

    fleet.rig.restart(&["--timeout=6s"]).await?;
    let words = format!("{host}: it did not answer in time");
    fleet
        .says_that(&dead.registration, "Ready", "ClusterUnreachable", &words)
        .await?;
    fleet.finish().await
}
