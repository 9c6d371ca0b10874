//! The provider's own credential for a cluster.

use anyhow::{Context, Result};
use http::Method;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use slipway_api::provider::PROVIDER_NAMESPACE;
use testkit::kube::{ApiServer, Options, is_true, text};
use testkit::wait;

use super::rig::{Fleet, is_settled};
use super::site::{RBAC, Site};
use crate::provider::rig::vault_policy;
use testkit::tap::{Call, Fault};

const KEPT: &str = "CredentialKept";

async fn stored(fleet: &Fleet, site: &Site) -> Result<Value> {
    fleet
        .rig
        .vault
        .kv_get("secret", &site.credential_path())
        .await?
        .context("there is no credential")
}

/// Waits for a token other than the one in `old`. Two that were issued in one second differ too.
async fn replaced(fleet: &Fleet, site: &Site, old: &Value) -> Result<Value> {
    let new = || async {
        Some(stored(fleet, site).await?)
            .filter(|new| new["token"] != old["token"])
            .context("the same")
    };
    wait::until("a new credential", new).await
}

/// How many accounts and bindings the provider has on the cluster, for any entry.
async fn footprint(fleet: &Fleet) -> Result<[usize; 2]> {
    let accounts = fleet
        .remote
        .select("v1", "ServiceAccount", Some(PROVIDER_NAMESPACE), "")
        .await?;
    let bindings = fleet.remote.list(RBAC, "ClusterRoleBinding").await?;
    Ok([
        accounts.len(),
        bindings
            .iter()
            .filter(|it| it["subjects"][0]["namespace"] == PROVIDER_NAMESPACE)
            .count(),
    ])
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn grants_reimport_and_renewal_survive_the_removal_of_the_admin_user() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let (site, before) = (Site::new(&fleet, "prod").await?, footprint(&fleet).await?);
    let (prod, vault, publication) = (&site.member, fleet.rig.vault, site.publish(&fleet).await?);

    // As the released version left it: registered, under a Vault policy that knows of no such
    // credential.
    let released = vault_policy("provider")?.replace("/slipway-provider/", "/unused/");
    fleet
        .rig
        .use_token(&vault.token_with_policy("released", &released).await?)
        .await?;
    let registration = fleet.register(prod, json!({})).await?;
    fleet
        .says_that(
            &prod.registration,
            KEPT,
            "VaultDenied",
            &site.credential_path(),
        )
        .await?;
    fleet
        .kube
        .wait_for(&prod.registration, "Ready", is_settled)
        .await?;
    assert_eq!(
        footprint(&fleet).await?,
        before.map(|count| count + 1),
        "the hub is lent a token of that account"
    );
    vault
        .write(
            "sys/policies/acl/released",
            json!({"policy": vault_policy("provider")?}),
        )
        .await?;
    assert_eq!(
        fleet.kube.wait_until_true(&prod.registration, KEPT).await?["spec"],
        registration["spec"]
    );
    assert_eq!(prod.oauth.attempts(), 1, "the admin logs in once");
    assert_eq!(
        vault.kv_get("secret", &site.path).await?,
        Some(site.entry())
    );

    let on_call = vault
        .token_with_policy("on-call", &vault_policy("break-glass")?)
        .await?;
    for (path, status) in [(site.path.clone(), 200), (site.credential_path(), 403)] {
        assert_eq!(
            vault
                .request_as(&on_call, Method::GET, &format!("secret/data/{path}"), None)
                .await?
                .0,
            status
        );
    }

    // Some days later, with no grant in existence and the hub's agent lost.
    site.remove_admin_user();
    fleet
        .hub
        .knobs(&prod.name, |knobs| knobs.klusterlet_lost = true);
    fleet.says(&prod.registration, "Unavailable").await?;
    let mut old = stored(&fleet, &site).await?;
    old["renewsAt"] = "2001-01-01T00:00:00Z".into();
    vault
        .kv_put("secret", &site.credential_path(), old.clone())
        .await?;
    fleet.rig.restart(&[]).await?;
    let new = replaced(&fleet, &site, &old).await?;
    let [expiry, renewal] =
        ["expiresAt", "renewsAt"].map(|time| text(&new[time]).parse::<Timestamp>());
    assert_eq!(expiry?.duration_since(renewal?).as_hours(), 25 * 24);
    let series = format!(
        r#"slipway_credential_expiry_timestamp_seconds{{entry="secret/{}"}}"#,
        site.path
    );
    fleet.rig.provider().wait_for_metric(&series).await?;

    fleet
        .says_that(&publication, "LoginWorks", "LoginRefused", "")
        .await?;
    let attempts = prod.oauth.attempts();
    fleet
        .register(prod, json!({"reimport": "without the admin"}))
        .await?;
    let lent = fleet.imports(prod, 2).await?.remove(1);
    let lent =
        slipway_clients::spoke::AccountToken::parse(text(&lent["users"][0]["user"]["token"]))
            .context("no token")?;
    assert!(
        lent.lifetime().as_secs() <= 3601,
        "the hub was given the provider's own token"
    );
    fleet.ready(&prod.registration).await?;
    // Detaching is no teardown: the credential stays for as long as the entry.
    fleet.remove(&prod.registration).await?;
    let ci = site.grant(&fleet, "ci");
    let consumer = ci.bind(&fleet, json!({})).await?;
    consumer.works().await?;
    fleet.remove(&ci.object).await?;
    consumer.is_refused().await?;
    assert_eq!(prod.oauth.attempts(), attempts);

    fleet.remove(&publication).await?;
    assert_eq!(
        vault.kv_metadata("secret", &site.credential_path()).await?,
        None
    );
    assert_eq!(footprint(&fleet).await?[1], before[1]);
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn the_only_way_to_revoke_a_grant_outlasts_the_publication() -> Result<()> {
    let fleet = Fleet::start().await?;
    let site = Site::new(&fleet, "prod").await?;
    let (publication, grant) = (site.publish(&fleet).await?, site.grant(&fleet, "ci"));
    let consumer = grant.bind(&fleet, json!({})).await?;
    fleet.kube.wait_until_true(&grant.object, KEPT).await?;
    // The token that the old password gave is still good.
    site.member.oauth.change_login("cluster-admin", "another");
    fleet.remove(&publication).await?;
    stored(&fleet, &site).await?;

    fleet.remove(&grant.object).await?;
    consumer.is_refused().await?;
    assert_eq!(
        fleet
            .rig
            .vault
            .kv_metadata("secret", &site.credential_path())
            .await?,
        None
    );
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_cluster_that_caps_the_lifetime_of_tokens_is_not_said_to_do_without_its_admin()
-> Result<()> {
    let args = vec!["--service-account-max-token-expiration=1h".into()];
    let (fleet, capped) = tokio::try_join!(
        Fleet::start(),
        ApiServer::start_with(Options {
            args,
            ..Options::default()
        })
    )?;
    let site = Site::new(&fleet, "prod").await?;
    let kubeconfig = capped.kubeconfig(json!({"token": capped.admin_token()}));
    fleet
        .publish(&site.member, json!({"kubeconfig": kubeconfig.to_string()}))
        .await?;
    let grant = site.grant(&fleet, "ci");
    grant.bind(&fleet, json!({})).await?;
    fleet
        .says_that(
            &grant.object,
            KEPT,
            "TokenLifetimeCapped",
            "keep the admin user",
        )
        .await?;
    fleet.remove(&grant.object).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn without_a_publication_the_credential_goes_with_its_last_user_unless_it_is_the_only_way_in()
-> Result<()> {
    let mut fleet = Fleet::start().await?;
    let (site, before) = (Site::built(&fleet, "prod").await?, footprint(&fleet).await?);
    let (vault, [one, two]) = (
        fleet.rig.vault,
        ["one", "two"].map(|name| site.grant(&fleet, name)),
    );

    // The provider dies at each write that makes the credential: binding, account, token, mark,
    // entry.
    let is_step = |call: &Call| call.is_write() && call.path.contains("slipway-provider");
    for n in 0..5 {
        let (mut passed, earlier) = (0, fleet.rig.taps.count(is_step));
        fleet.rig.taps.inject(move |call| {
            passed += usize::from(is_step(call));
            (passed > n && is_step(call)).then_some(Fault::Hang)
        });
        one.apply(&fleet, json!({})).await?;
        let reached = || async {
            (fleet.rig.taps.count(is_step) > earlier + n)
                .then_some(())
                .context("not yet")
        };
        wait::until("the crash", reached).await?;
        fleet.rig.restart(&[]).await?;
        fleet.kube.wait_until_true(&one.object, KEPT).await?;
        assert_eq!(
            footprint(&fleet).await?,
            before.map(|count| count + 1),
            "before write {n}"
        );
        fleet.remove(&one.object).await?;
        assert_eq!(footprint(&fleet).await?, before, "before write {n}");
        assert_eq!(
            vault.kv_metadata("secret", &site.credential_path()).await?,
            None
        );
    }

    // Someone takes the provider's rights away, and the admin login makes them anew.
    for grant in [&one, &two] {
        grant.bind(&fleet, json!({})).await?;
        fleet.kube.wait_until_true(&grant.object, KEPT).await?;
    }
    let old = stored(&fleet, &site).await?;
    fleet.demote_provider().await?;
    replaced(&fleet, &site, &old).await?;

    site.remove_admin_user();
    for grant in [&one, &two] {
        fleet.remove(&grant.object).await?;
    }
    assert!(
        fleet
            .rig
            .wait_for_event(&two.object, "Warning CredentialLeft")
            .await?
            .contains("only way in")
    );
    for grant in [&one, &two] {
        grant.bind(&fleet, json!({})).await?.works().await?;
    }

    // The entry is given up, and both go at once.
    vault
        .delete(&format!("secret/metadata/{}", site.path))
        .await?;
    fleet.rig.wait_for_reconciles(&one.object, 1).await?;
    assert!(is_true(&fleet.get(&one.object).await?, "Ready"));
    tokio::try_join!(fleet.remove(&one.object), fleet.remove(&two.object))?;
    assert_eq!(
        [one.traces(&fleet).await?, two.traces(&fleet).await?].concat(),
        [""; 0]
    );
    assert_eq!(
        vault.kv_metadata("secret", &site.credential_path()).await?,
        None
    );
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn an_outage_does_not_cost_the_provider_its_only_way_in() -> Result<()> {
    let fleet = Fleet::start().await?;
    let site = Site::built(&fleet, "prod").await?;
    let registration = &site.member.registration;
    fleet.register(&site.member, json!({})).await?;
    fleet.kube.wait_until_true(registration, KEPT).await?;
    let credential = stored(&fleet, &site).await?;

    site.remove_admin_user();
    site.set_up(false);
    fleet.remove(registration).await?;
    assert!(
        fleet
            .rig
            .wait_for_event(registration, "Warning CredentialLeft")
            .await?
            .contains("only way in")
    );
    assert_eq!(stored(&fleet, &site).await?, credential);

    site.set_up(true);
    site.grant(&fleet, "ci")
        .bind(&fleet, json!({}))
        .await?
        .works()
        .await?;
    fleet.finish().await
}
