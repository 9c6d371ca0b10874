//! Reaching Vault: the three logins, tokens' lives, namespaces and TLS.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testkit::kube::{condition, text};
use testkit::pki::Ca;
use testkit::vault::Vault;
use testkit::wait;

use super::publication::{Publication, conditions, values};
use super::rig::{ACCOUNT, CANARY, Rig, vault_policy};
use testkit::tap::{Call, Fault};

/// With an empty `reviewer`, Vault reviews each token using that token itself.
pub async fn enable_kubernetes_login(rig: &Rig, mount: &str, reviewer: &str) -> Result<()> {
    rig.vault
        .write(&format!("sys/auth/{mount}"), json!({"type": "kubernetes"}))
        .await?;
    let config = json!({
        "kubernetes_host": rig.server.url(),
        "kubernetes_ca_cert": rig.server.ca().pem(),
        "token_reviewer_jwt": reviewer,
        "disable_local_ca_jwt": true,
    });
    rig.vault
        .write(&format!("auth/{mount}/config"), config)
        .await
        .map(drop)
}

/// Mounts an AppRole method for this test alone, and returns a ProviderConfig's `auth` for a role
/// with these settings.
async fn app_role(rig: &Rig, mut role: Value) -> Result<Value> {
    let mount = &rig.namespace;
    rig.vault
        .write(&format!("sys/auth/{mount}"), json!({"type": "approle"}))
        .await?;
    role["role_id"] = "provider".into();
    rig.vault
        .write(&format!("auth/{mount}/role/provider"), role)
        .await?;
    rig.vault
        .write(
            &format!("auth/{mount}/role/provider/custom-secret-id"),
            json!({"secret_id": CANARY}),
        )
        .await?;
    let secret = rig.secret_key("secret-id", &format!("{CANARY}\n")).await?;
    Ok(json!({"appRole": {"mount": mount, "roleID": "provider", "secretRef": secret}}))
}

async fn log_in_with(rig: &Rig, auth: &Value) -> Result<()> {
    rig.configure(
        "default",
        json!({"vault": {"address": rig.vault_address, "auth": auth}}),
    )
    .await
    .map(drop)
}

async fn three_publications(rig: &Rig) -> Result<[Publication; 3]> {
    let publications = ["a", "b", "c"].map(|name| Publication::new(rig, name));
    for it in &publications {
        it.set_source(rig, &values(1)).await?;
        it.apply(rig, json!({})).await?;
    }
    Ok(publications)
}

async fn revoke_tokens(rig: &Rig, mount: &str) -> Result<()> {
    rig.vault
        .write(
            &format!("sys/leases/revoke-prefix/auth/{mount}"),
            json!({"sync": true}),
        )
        .await
        .map(drop)
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn kubernetes_login_shares_one_token_and_rereads_its_file_when_that_is_revoked() -> Result<()>
{
    let mut rig = Rig::new().await?;
    enable_kubernetes_login(&rig, "kubernetes", "").await?;
    let role = json!({"bound_service_account_namespaces": ACCOUNT.0, "bound_service_account_names": ACCOUNT.1, "token_policies": "provider"});
    rig.vault
        .write("auth/kubernetes/role/provider-slipway", role)
        .await?;
    log_in_with(&rig, &json!({"kubernetes": {"role": "provider-slipway"}})).await?;
    let publications = three_publications(&rig).await?;
    rig.restart(&[]).await?;
    for it in &publications {
        it.wait_until_settled(&rig).await?;
    }
    let it = &publications[0];
    rig.wait_for_reconciles(&it.object, 3).await?;
    assert_eq!(rig.taps.count(Call::is_login), 1);
    // The log filter goes by a crate's name, so a new name could silence a crate.
    for name in ["slipway_clients", "slipway_provider"] {
        let line = format!(r#""target":"{name}"#);
        rig.provider().wait_for_log(&line).await?;
    }

    for logins in [2, 3] {
        revoke_tokens(&rig, "kubernetes").await?;
        rig.wait_for_reconciles(&it.object, 3).await?;
        assert_eq!(rig.taps.count(Call::is_login), logins);
    }
    assert!(
        rig.events(&it.object)
            .await?
            .iter()
            .all(|event| event.starts_with("Normal")),
        "no reconcile should have failed"
    );

    let own = std::fs::read(&rig.account_token)?;
    std::fs::write(
        &rig.account_token,
        rig.kube
            .service_account_token(ACCOUNT.0, "stranger")
            .await?,
    )?;
    revoke_tokens(&rig, "kubernetes").await?;
    it.wait_for_error(&rig, "Vault refused the login at auth/kubernetes")
        .await?;
    std::fs::write(&rig.account_token, own)?;
    it.wait_until_settled(&rig).await?;
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_lasting_403_is_reported_after_one_fresh_login_and_never_read_as_absent() -> Result<()> {
    let mut rig = Rig::new().await?;
    let policy = |text: &str| {
        rig.vault
            .write("sys/policies/acl/withdrawn", json!({"policy": text}))
    };
    policy(&vault_policy("provider")?).await?;
    log_in_with(
        &rig,
        &app_role(&rig, json!({"token_policies": "withdrawn"})).await?,
    )
    .await?;
    rig.restart(&[]).await?;
    let publications = three_publications(&rig).await?;
    for it in &publications {
        it.wait_until_settled(&rig).await?;
    }

    policy(r#"path "secret/data/elsewhere" { capabilities = ["read"] }"#).await?;
    let [kept, deleted, _] = &publications;
    assert_eq!(
        conditions(
            &kept
                .wait_for_error(&rig, "Vault denied GET secret/data/")
                .await?
        )[0],
        "True Available"
    );
    rig.kube.delete(&deleted.object).await?;
    rig.wait_for_reconciles(&deleted.object, 10).await?;
    assert_eq!(rig.taps.count(Call::is_login), 2);

    policy(&vault_policy("provider")?).await?;
    rig.kube.wait_until_gone(&deleted.object).await?;
    assert_eq!(deleted.entry(&rig).await?, None);
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_wrong_secret_id_does_not_lock_the_role_out() -> Result<()> {
    let mut rig = Rig::new().await?;
    log_in_with(
        &rig,
        &app_role(&rig, json!({"token_policies": "provider"})).await?,
    )
    .await?;
    rig.secret_key("secret-id", &format!("{CANARY}-wrong"))
        .await?;
    rig.restart(&[]).await?;
    let [it, ..] = three_publications(&rig).await?;
    assert_eq!(
        conditions(&it.wait_for_error(&rig, "invalid role or secret ID").await?)[0],
        "False VaultLoginFailed"
    );
    rig.wait_for_reconciles(&it.object, 10).await?;
    assert_eq!(rig.taps.count(Call::is_login), 1);

    rig.secret_key("secret-id", CANARY).await?;
    it.wait_until_settled(&rig).await?;
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn an_outage_during_a_login_is_not_taken_for_a_refusal() -> Result<()> {
    let mut rig = Rig::new().await?;
    log_in_with(
        &rig,
        &app_role(&rig, json!({"token_policies": "provider"})).await?,
    )
    .await?;
    rig.restart(&[]).await?;
    let electing = r#"{"errors": ["local node not active but active cluster node not found"]}"#;
    rig.taps
        .inject(move |call| call.is_login().then_some(Fault::Answer(500, electing)));
    let [it, ..] = three_publications(&rig).await?;
    assert_eq!(
        conditions(&it.wait_for_error(&rig, "local node not active").await?)[0],
        "False VaultError"
    );
    rig.taps.heal();
    it.wait_until_settled(&rig).await?;
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_token_without_policies_gives_a_clear_error_and_is_not_shown() -> Result<()> {
    let mut rig = Rig::new().await?;
    // Vault then leaves out a field that vaultrs requires, whose parse error would quote the token.
    log_in_with(
        &rig,
        &app_role(&rig, json!({"token_no_default_policy": true})).await?,
    )
    .await?;
    rig.restart(&[]).await?;
    let [it, ..] = three_publications(&rig).await?;
    it.wait_for_error(&rig, "that the provider's policy lets it use")
        .await?;
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn tokens_are_replaced_or_renewed_before_they_expire() -> Result<()> {
    let mut rig = Rig::new().await?;
    log_in_with(
        &rig,
        &app_role(
            &rig,
            json!({"token_policies": "provider", "token_ttl": "12s"}),
        )
        .await?,
    )
    .await?;
    rig.restart(&[]).await?;
    // A router's page is not Vault's word that a token cannot be renewed.
    let mut page = Some(Fault::Answer(404, "default backend - 404"));
    rig.taps
        .inject(move |call| page.take_if(|_| call.path.ends_with("/lookup-self")));
    // Nothing uses this one.
    let periodic = rig
        .vault
        .write(
            "auth/token/create",
            json!({"policies": ["provider"], "period": "12s"}),
        )
        .await?;
    let auth = json!({"token": {"secretRef": rig.secret_key("periodic", text(&periodic["auth"]["client_token"])).await?}});
    rig.configure(
        "idle",
        json!({"vault": {"address": rig.vault_address, "auth": auth}}),
    )
    .await?;
    Publication::published(&rig, "prod").await?;

    wait::until("a second login and a renewal", || async {
        let renewals = rig
            .taps
            .count(|call| call.path.ends_with("/renew-self") && call.status == 200);
        (rig.taps.count(Call::is_login) >= 2 && renewals >= 1)
            .then_some(())
            .context("not yet")
    })
    .await?;
    assert_eq!(rig.taps.count(|call| call.status == 403), 0);
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_bad_token_is_explained_and_a_new_one_is_used_at_once() -> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication::published(&rig, "prod").await?;
    for (token, words) in [
        (
            format!("{CANARY}\n{CANARY}"),
            "the Vault token is empty, or holds spaces",
        ),
        (String::new(), "has no value for key value"),
        (format!("{CANARY}-unknown"), "has expired or was revoked"),
    ] {
        rig.use_token(&token).await?;
        it.wait_for_error(&rig, words).await?;
    }
    let token = rig
        .vault
        .token_with_policy("fresh", &vault_policy("provider")?)
        .await?;
    rig.use_token(&format!("{token}\n")).await?;
    it.wait_until_settled(&rig).await?;
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_namespace_goes_with_every_request_and_must_be_honoured_and_a_redirect_is_not_followed()
-> Result<()> {
    let mut rig = Rig::new().await?;
    let auth = app_role(&rig, json!({"token_policies": "provider"})).await?;
    rig.configure(
        "default",
        json!({"vault": {"address": rig.vault_address, "namespace": "org/platform", "auth": auth}}),
    )
    .await?;
    rig.restart(&[]).await?;
    let it = Publication::new(&rig, "prod");
    it.set_source(&rig, &values(1)).await?;
    it.apply(&rig, json!({})).await?;
    it.wait_for_error(&rig, "this Vault has no namespaces")
        .await?;
    assert_eq!(it.metadata(&rig).await?, Value::Null);

    // A stand-in for a server that has namespaces, and not the one that is probed for.
    let is_probe = |call: &Call| {
        call.headers
            .get("X-Vault-Namespace")
            .is_some_and(|it| it == "org/platform/slipway-absent")
    };
    rig.taps.inject(move |call| {
        is_probe(call).then_some(Fault::Answer(404, r#"{"errors": ["namespace not found"]}"#))
    });
    it.wait_until_settled(&rig).await?;
    // An entry that is in the root already goes on following its Secret.
    rig.taps.heal();
    it.set_source(&rig, &values(2)).await?;
    it.wait_for_entry(&rig, &values(2)).await?;
    let calls = rig
        .taps
        .calls(|call| call.server == "vault" && !is_probe(call));
    assert!(calls.iter().any(Call::is_login));
    assert!(
        calls
            .iter()
            .all(|call| call.headers["X-Vault-Namespace"] == "org/platform")
    );

    let elsewhere = rig
        .taps
        .open("elsewhere", rig.vault.address(), rig.vault.ca_pem())
        .await?;
    rig.taps.inject(move |call| {
        (call.server == "vault").then(|| Fault::Redirect(format!("{elsewhere}{}", call.path)))
    });
    it.wait_for_error(&rig, "redirect").await?;
    assert_eq!(rig.taps.count(|call| call.server == "elsewhere"), 0);
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn vaults_certificate_is_always_verified_and_may_come_from_a_private_ca() -> Result<()> {
    let (rig, vault) = tokio::try_join!(Rig::start(), Vault::start_tls())?;
    let token = rig
        .secret_key(
            "tls-token",
            &vault
                .token_with_policy("provider", &vault_policy("provider")?)
                .await?,
        )
        .await?;
    let mut config =
        json!({"vault": {"address": vault.address(), "auth": {"token": {"secretRef": token}}}});
    rig.configure("tls", config.clone()).await?;
    let it = Publication::new(&rig, "prod");
    it.set_source(&rig, &values(1)).await?;
    it.apply(&rig, json!({"providerConfigRef": {"name": "tls"}}))
        .await?;
    // The rig sets VAULT_SKIP_VERIFY. The second message is that of a machine with no system roots
    // at all.
    let untrusted = |object: &Value| {
        let message = text(&condition(object, "Synced")["message"]);
        message.contains("UnknownIssuer") || message.contains("cannot set up TLS")
    };
    rig.kube
        .wait_for(&it.object, "a TLS failure", untrusted)
        .await?;

    config["vault"]["caBundleSecretRef"] = rig.secret_key("ca", "not PEM").await?;
    rig.configure("tls", config).await?;
    it.wait_for_error(&rig, "holds no PEM certificate").await?;
    rig.secret_key("ca", Ca::new("another")?.pem()).await?;
    it.wait_for_error(&rig, "UnknownIssuer").await?;
    rig.secret_key("ca", vault.ca_pem()).await?;
    it.wait_until_settled(&rig).await?;
    assert_eq!(vault.kv_get("secret", &it.path).await?, Some(values(1)));
    rig.finish().await
}
