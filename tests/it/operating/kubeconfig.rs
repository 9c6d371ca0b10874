//! `slipway kubeconfig`. The hub's API server plays the cluster too; `lifecycle::status` has a
//! password login.

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use slipway_api::merge;
use testkit::kube::{Ref, secret};
use testkit::{ports, yaml};

use super::command::{User, is_admins};
use super::hub::{Hub, condition, object};
use super::status::{CLAIMS, claim};

const ENTRY: &str = "clusters/access/rosa/prod";

/// A member of the team, who has logged in to Vault with a token that reads the team's entries.
async fn member(hub: &Hub, role: &str) -> Result<(User, String)> {
    let policy = r#"path "secret/data/clusters/access/*" { capabilities = ["read"] }
                    path "secret/metadata/clusters/access/*" { capabilities = ["read"] }"#;
    let user = User::bound_to(&hub.server, role, "access", false)
        .await?
        .with("VAULT_ADDR", hub.vault.address());
    Ok((user, hub.vault.token_with_policy("access", policy).await?))
}

pub async fn builds_the_admins_under_the_callers_own_token(hub: &Hub) -> Result<()> {
    let (anonymous, token) = member(hub, "slipway:viewer").await?;
    let (user, line) = (
        anonymous.with("VAULT_TOKEN", &token),
        "kubeconfig -n access --admin prod",
    );
    user.is_refused(line, "there is no cluster prod").await?;
    let at = claim(hub, "access", "prod", json!({}), None).await?;
    user.is_refused(line, "have not reached Vault yet").await?;
    hub.kube
        .patch_status(
            &at,
            &json!({"connection": {"vault": {"mount": "secret", "path": ENTRY}}}),
        )
        .await?;
    user.is_refused(
        line,
        "Vault has nothing at secret/clusters/access/rosa/prod",
    )
    .await?;

    // As ARO's: no CA. It also names a program, which must not be passed on.
    let mut stored = hub
        .server
        .kubeconfig(json!({"token": hub.server.admin_token(), "exec": {"command": "canary"}}));
    stored["clusters"][0]["cluster"] = json!({"server": hub.server.url()});
    let entry = |config: &Value| json!({"kubeconfig": config.to_string(), "username": "kubeadmin", "password": "canary"});
    hub.vault.kv_put("secret", ENTRY, entry(&stored)).await?;
    user.is_refused(line, "--certificate-authority").await?;
    let line = &format!(
        "{line} --certificate-authority {}",
        hub.files.path().join("hub.crt").display()
    );
    let run = user.run(line).await?;
    ensure!(
        run.code == Some(0) && run.stderr.is_empty() && !run.stdout.contains("canary"),
        "{run:?}"
    );
    ensure!(
        is_admins(&run.stdout).await?
            && yaml::parse_all(&run.stdout)?[0]["current-context"] == format!("admin@{ENTRY}")
    );

    // The token that `vault login` stored serves too, and the hub is not needed if the entry is
    // named.
    hub.files.write(".vault-token", format!("{token}\n"))?;
    let offline = User::default()
        .with("HOME", hub.files.path())
        .with("VAULT_ADDR", hub.vault.address())
        .with("VAULT_CACERT", "");
    ensure!(
        offline
            .text(&format!("{line} --vault-path {ENTRY}"))
            .await?
            == run.stdout
    );

    // A hub's administrator could read the provider's login, and still needs a token of their own.
    hub.operator
        .with("VAULT_ADDR", hub.vault.address())
        .is_refused(line, "you have no Vault token")
        .await?;
    hub.operator
        .with("VAULT_TOKEN", &token)
        .is_refused(line, "set VAULT_ADDR")
        .await?;
    anonymous
        .with("VAULT_TOKEN", "canary")
        .is_refused(line, "does not accept your token")
        .await?;
    let other = hub
        .vault
        .token_with_policy(
            "other",
            r#"path "secret/data/clusters/other/*" { capabilities = ["read"] }"#,
        )
        .await?;
    anonymous
        .with("VAULT_TOKEN", other)
        .is_refused(line, "may not read secret/clusters/access/rosa/prod")
        .await?;

    stored["users"][0]["user"] = json!({"token": "canary"});
    hub.vault.kv_put("secret", ENTRY, entry(&stored)).await?;
    user.is_refused(line, "use a ClusterAccess").await?;
    stored["clusters"][0]["cluster"]["server"] =
        format!("https://127.0.0.1:{}", ports::free()?).into();
    hub.vault.kv_put("secret", ENTRY, entry(&stored)).await?;
    user.is_refused(line, "--proxy-url").await
}

/// As the provider writes one.
fn delivered(hub: &Hub, token: &str) -> Value {
    let (name, ca) = (
        "slipway-deploy-0123456789abcdef",
        BASE64_STANDARD.encode(hub.server.ca().pem()),
    );
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": {"server": hub.server.url(), "certificate-authority-data": ca}}],
        "users": [{"name": name, "user": {"token": token}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": "shop"}}],
        "current-context": name,
    })
}

pub async fn prints_a_grants_only_while_it_holds(hub: &Hub) -> Result<()> {
    let (tenant, _) = member(hub, "slipway:tenant").await?;
    let line = "kubeconfig -n access deploy";
    tenant
        .is_refused(line, "there is no ClusterAccess deploy")
        .await?;
    let grant = json!({
        "metadata": {"namespace": "access", "finalizers": ["example.com/held"]},
        "spec": {"clusterRef": {"kind": "Rosa", "name": "prod"}, "role": "edit"},
    });
    let at = Ref::of(
        &hub.kube
            .create(&object(CLAIMS, "ClusterAccess", "deploy", grant))
            .await?,
    );
    let waiting = condition(
        "Granted",
        "False",
        "WaitingForCluster",
        "The cluster is not built yet.",
    );
    hub.kube
        .patch_status(&at, &json!({"phase": "Waiting", "conditions": [waiting]}))
        .await?;
    tenant
        .is_refused(
            line,
            "has delivered no kubeconfig: The cluster is not built yet.",
        )
        .await?;

    let deliver = async |config: &Value, expires_at| {
        let values = [
            ("kubeconfig", &*config.to_string()),
            ("expiresAt", expires_at),
        ];
        hub.kube
            .apply(&secret("access", "deploy-kubeconfig", &values))
            .await
    };
    let mut config = delivered(hub, "canary-in-the-secret");
    deliver(&config, "2999-01-01T00:00:00Z").await?;
    hub.kube
        .patch_status(
            &at,
            &json!({"phase": "Active", "secretName": "deploy-kubeconfig", "conditions": []}),
        )
        .await?;
    let run = tenant.run(line).await?;
    ensure!(yaml::parse_all(&run.stdout)? == [config.clone()], "{run:?}");
    ensure!(run.stderr.contains("until 2999-01-01T00:00:00Z"), "{run:?}");

    // Anyone in the team can edit the Secret. Nothing that they add reaches a colleague's kubectl.
    let additions = json!({"exec": {"command": "program"}, "tokenFile": "file", "auth-provider": {"name": "oidc"}});
    merge(&mut config["users"][0]["user"], additions);
    merge(
        &mut config["clusters"][0]["cluster"],
        json!({"insecure-skip-tls-verify": true, "proxy-url": "http://proxy"}),
    );
    deliver(&config, "2999-01-01T00:00:00Z").await?;
    ensure!(tenant.text(line).await? == run.stdout);
    config["users"][0]["user"]["token"] = Value::Null;
    deliver(&config, "2999-01-01T00:00:00Z").await?;
    tenant.is_refused(line, "was changed").await?;

    // A viewer may not read Secrets, and so needs the copy in Vault.
    let (viewer, token) = member(hub, "slipway:viewer").await?;
    let viewer = viewer.with("VAULT_TOKEN", token);
    viewer
        .is_refused(line, "cannot read Secret access/deploy-kubeconfig")
        .await?;
    let path = "clusters/access/access/deploy";
    hub.vault
        .kv_put(
            "secret",
            path,
            json!({"kubeconfig": delivered(hub, "canary-in-vault").to_string()}),
        )
        .await?;
    hub.kube
        .patch_status(&at, &json!({"vault": {"mount": "secret", "path": path}}))
        .await?;
    ensure!(yaml::parse_all(&viewer.text(line).await?)? == [delivered(hub, "canary-in-vault")]);

    deliver(&delivered(hub, "canary"), "2020-01-01T00:00:00Z").await?;
    tenant
        .is_refused(line, "lapsed at 2020-01-01T00:00:00Z")
        .await?;
    hub.kube
        .patch_status(&at, &json!({"phase": "Ending"}))
        .await?;
    viewer.is_refused(line, "is being revoked").await?;
    let failing = condition(
        "Granted",
        "False",
        "RevocationFailed",
        "It may still work. There is no route.",
    );
    hub.kube
        .patch_status(&at, &json!({"conditions": [failing]}))
        .await?;
    viewer
        .is_refused(line, "is failing: It may still work. There is no route.")
        .await?;
    hub.kube
        .patch_status(&at, &json!({"phase": "Ended"}))
        .await?;
    viewer.is_refused(line, "has ended").await?;
    hub.kube.delete(&at).await?;
    viewer.is_refused(line, "is being revoked").await
}
