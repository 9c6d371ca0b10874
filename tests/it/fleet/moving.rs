//! Accounts that an earlier release made in namespaces of which ROSA's `dedicated-admins` are
//! admins.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use slipway_api::provider::{
    FORMER_GRANT_NAMESPACE, FORMER_PROVIDER_NAMESPACE, GRANT_NAMESPACE, PROVIDER_NAMESPACE,
};
use testkit::kube::{Ref, items, text};
use testkit::wait;

use super::rig::Fleet;
use super::site::{RBAC, Site, marked};
use testkit::tap::{Call, Fault};

fn account_of(token: &str) -> Result<Ref> {
    use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
    let claims: Value = serde_json::from_slice(
        &BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1).context("no JWT")?)?,
    )?;
    let ["system", "serviceaccount", namespace, name] =
        text(&claims["sub"]).split(':').collect::<Vec<_>>()[..]
    else {
        anyhow::bail!("not an account's token");
    };
    Ok(Ref::namespaced("v1", "ServiceAccount", namespace, name))
}

async fn stored(fleet: &Fleet, site: &Site) -> Result<Value> {
    fleet
        .rig
        .vault
        .kv_get("secret", &site.credential_path())
        .await?
        .context("there is no credential")
}

/// Makes the provider's account, binding and credential what the earlier release left. The provider
/// must be stopped.
async fn move_back(fleet: &Fleet, site: &Site) -> Result<Ref> {
    let mut credential = stored(fleet, site).await?;
    let account = account_of(text(&credential["token"]))?;
    fleet
        .remote
        .create_namespace(FORMER_PROVIDER_NAMESPACE)
        .await?;
    credential["token"] = fleet
        .remote
        .service_account_token(FORMER_PROVIDER_NAMESPACE, &account.name)
        .await?
        .into();
    let subject = json!({"kind": "ServiceAccount", "namespace": FORMER_PROVIDER_NAMESPACE, "name": account.name});
    fleet
        .remote
        .patch(
            &Ref::cluster(RBAC, "ClusterRoleBinding", &account.name),
            &json!({"subjects": [subject]}),
        )
        .await?;
    fleet.remote.delete(&account).await?;
    fleet
        .rig
        .vault
        .kv_put("secret", &site.credential_path(), credential)
        .await?;
    Ok(Ref {
        namespace: Some(FORMER_PROVIDER_NAMESPACE.into()),
        ..account
    })
}

/// Makes a grant's account where the earlier release had it.
async fn make_former(fleet: &Fleet, account: &Ref) -> Result<Ref> {
    let marks = fleet.remote.get(account).await?.context("no account")?["metadata"].take();
    let metadata = json!({
        "namespace": FORMER_GRANT_NAMESPACE, "name": account.name,
        "labels": marks["labels"], "annotations": marks["annotations"],
    });
    fleet
        .remote
        .create_namespace(FORMER_GRANT_NAMESPACE)
        .await?;
    let former = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
    Ok(Ref::of(&fleet.remote.create(&former).await?))
}

#[test]
fn the_namespaces_are_among_those_that_rosa_keeps_from_dedicated_admins() {
    assert!(
        [PROVIDER_NAMESPACE, GRANT_NAMESPACE]
            .iter()
            .all(|namespace| namespace.starts_with("openshift-"))
    );
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn the_providers_account_moves_without_the_admin_user_and_survives_a_crash_at_each_write()
-> Result<()> {
    let mut fleet = Fleet::start().await?;
    let site = Site::built(&fleet, "prod").await?;
    fleet.register(&site.member, json!({})).await?;
    fleet.ready(&site.member.registration).await?;
    site.remove_admin_user();

    // The binding, the account, its token, the entry, its mark, the binding again, and the former
    // account.
    let is_step = |call: &Call| call.is_write() && call.path.contains("slipway-provider");
    for n in 0..7 {
        fleet.rig.kill();
        let former = move_back(&fleet, &site).await?;
        let (mut passed, earlier) = (0, fleet.rig.taps.count(is_step));
        fleet.rig.taps.inject(move |call| {
            passed += usize::from(is_step(call));
            (passed > n && is_step(call)).then_some(Fault::Hang)
        });
        let doomed = fleet.rig.spawn(&[])?;
        let reached = || async {
            (fleet.rig.taps.count(is_step) > earlier + n)
                .then_some(())
                .context("not yet")
        };
        wait::until(&format!("write {n}"), reached).await?;
        doomed.process.kill();

        fleet.rig.restart(&[]).await?;
        fleet
            .remote
            .wait_until_gone(&former)
            .await
            .with_context(|| format!("before write {n}"))?;
        let account = account_of(text(&stored(&fleet, &site).await?["token"]))?;
        assert_eq!(account.namespace.as_deref(), Some(PROVIDER_NAMESPACE));
        let binding = fleet
            .remote
            .get(&Ref::cluster(RBAC, "ClusterRoleBinding", &account.name))
            .await?
            .unwrap_or_default();
        assert_eq!(
            Vec::from_iter(
                items(&binding["subjects"])
                    .iter()
                    .map(|it| &it["namespace"])
            ),
            [PROVIDER_NAMESPACE]
        );
    }
    site.grant(&fleet, "ci")
        .bind(&fleet, json!({}))
        .await?
        .works()
        .await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_grants_former_account_keeps_its_role_while_a_token_may_be_in_use_and_goes_with_the_grant()
-> Result<()> {
    let fleet = Fleet::start().await?;
    let site = Site::built(&fleet, "prod").await?;
    let (grant, remote) = (site.grant(&fleet, "ci"), &fleet.remote);
    grant.bind(&fleet, json!({})).await?;
    let account = account_of(&grant.delivered(&fleet).await?["token"])?;
    assert_eq!(account.namespace.as_deref(), Some(GRANT_NAMESPACE));

    let former = make_former(&fleet, &account).await?;
    let owner = format!("AccessGrant/{}", grant.object.name);
    for role in ["view", "edit"] {
        grant.bind(&fleet, json!({"role": role})).await?;
        wait::until("both accounts to have just that role", || async {
            let bindings = marked(remote, &owner)
                .await?
                .into_iter()
                .filter(|it| it["kind"] == "ClusterRoleBinding");
            let rights = bindings.map(|it| {
                format!(
                    "{} {}",
                    text(&it["roleRef"]["name"]),
                    text(&it["subjects"][0]["namespace"])
                )
            });
            let mut rights: Vec<_> = rights.collect();
            rights.sort();
            ensure!(
                rights
                    == [GRANT_NAMESPACE, FORMER_GRANT_NAMESPACE].map(|it| format!("{role} {it}")),
                "{rights:?}"
            );
            Ok(())
        })
        .await?;
    }

    fleet.remove(&grant.object).await?;
    assert_eq!(
        (remote.get(&former).await?, grant.traces(&fleet).await?),
        (None, Vec::new())
    );
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn while_a_cluster_refuses_the_move_the_former_accounts_tokens_are_renewed() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let site = Site::built(&fleet, "prod").await?;
    let grant = site.grant(&fleet, "ci");
    fleet.register(&site.member, json!({})).await?;
    fleet.ready(&site.member.registration).await?;
    grant.bind(&fleet, json!({})).await?;
    site.remove_admin_user();

    fleet.rig.kill();
    let former = move_back(&fleet, &site).await?;
    let mut due = stored(&fleet, &site).await?;
    due["renewsAt"] = "2000-01-01T00:00:00Z".into();
    fleet
        .rig
        .vault
        .kv_put("secret", &site.credential_path(), due.clone())
        .await?;
    let account = account_of(&grant.delivered(&fleet).await?["token"])?;
    let grants_former = make_former(&fleet, &account).await?;
    fleet.remote.delete(&account).await?;
    let refusal = r#"{"kind": "Status", "status": "Failure", "code": 403, "reason": "Forbidden", "message": "policy"}"#;
    fleet.rig.taps.inject(move |call| {
        (call.is_write() && call.path.contains("/openshift-slipway-"))
            .then_some(Fault::Answer(403, refusal))
    });
    let refused = fleet.rig.spawn(&[])?;
    wait::until("new tokens of the former accounts", || async {
        let credential = stored(&fleet, &site).await?;
        ensure!(
            credential["token"] != due["token"]
                && account_of(text(&credential["token"]))? == former
        );
        ensure!(account_of(&grant.delivered(&fleet).await?["token"])? == grants_former);
        Ok(())
    })
    .await?;
    grant.consumer(&fleet).await?.works().await?;
    fleet
        .says_that(
            &site.member.registration,
            "CredentialKept",
            "ClusterRefused",
            "policy",
        )
        .await?;

    refused.process.kill();
    fleet.rig.restart(&[]).await?;
    fleet.remote.wait_until_gone(&former).await?;
    wait::until("a token of the new account", || async {
        ensure!(account_of(&grant.delivered(&fleet).await?["token"])? == account);
        Ok(())
    })
    .await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn while_a_cluster_refuses_the_new_binding_the_former_account_is_not_succeeded() -> Result<()>
{
    let mut fleet = Fleet::start().await?;
    let site = Site::built(&fleet, "prod").await?;
    let grant = site.grant(&fleet, "ci");
    grant.bind(&fleet, json!({})).await?;
    let account = account_of(&grant.delivered(&fleet).await?["token"])?;
    let former = make_former(&fleet, &account).await?;
    grant.bind(&fleet, json!({"role": "edit"})).await?;

    fleet.rig.kill();
    let all = marked(&fleet.remote, &format!("AccessGrant/{}", grant.object.name)).await?;
    for binding in all
        .iter()
        .filter(|it| it["subjects"][0]["namespace"] == GRANT_NAMESPACE)
    {
        fleet.remote.delete(&Ref::of(binding)).await?;
    }
    fleet.remote.delete(&account).await?;
    let refusal = r#"{"kind": "Status", "status": "Failure", "code": 403, "reason": "Forbidden", "message": "policy"}"#;
    fleet.rig.taps.inject(move |call| {
        (call.is_write() && call.path.contains("/clusterrolebindings"))
            .then_some(Fault::Answer(403, refusal))
    });
    let refused = fleet.rig.spawn(&[])?;
    let is_delivered = async |holder: &Ref| {
        ensure!(account_of(&grant.delivered(&fleet).await?["token"])? == *holder);
        Ok(())
    };
    wait::until("a token of the former account", || is_delivered(&former)).await?;
    grant.consumer(&fleet).await?.works().await?;
    assert_eq!(fleet.remote.get(&account).await?, None);

    refused.process.kill();
    fleet.rig.restart(&[]).await?;
    wait::until("a token of the new account", || async {
        ensure!(account_of(&grant.delivered(&fleet).await?["token"])? == account);
        Ok(())
    })
    .await?;
    fleet.finish().await
}
