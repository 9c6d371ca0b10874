//! What a delivered kubeconfig can do, and what a grant leaves alone.

use anyhow::{Context, Result};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use testkit::kube::{ApiError, Ref, condition, is_true, secret, secret_data, text};
use testkit::{wait, yaml};

use super::rig::{Fleet, is_settled};
use super::site::{Consumer, Site, marked};
use crate::provider::publication::{Publication, values};
use testkit::tap::{Call, Fault};

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_kubeconfig_does_what_its_role_allows_and_no_more_until_it_is_revoked() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let site = Site::new(&fleet, "prod").await?;
    let (ci, [app, late]) = (
        site.grant(&fleet, "ci"),
        ["app", "late"].map(|it| format!("{}-{it}", fleet.rig.namespace)),
    );
    let maps = |namespace: &str| format!("namespaces/{namespace}/configmaps");
    fleet.remote.create_namespace(&app).await?;

    // Merged together with the cluster's claim, and before GitOps has made one of its namespaces.
    let mut fields = json!({"role": "edit", "namespaces": [app, late]});
    ci.apply(&fleet, fields.clone()).await?;
    fleet.says(&ci.object, "WaitingForCluster").await?;
    assert_eq!(
        ci.operation(&fleet, "Bind InProgress").await?["reason"],
        "WaitingForCluster"
    );
    fleet.publish(&site.member, site.entry()).await?;
    assert!(
        fleet
            .says(&ci.object, "NamespaceNotFound")
            .await?
            .contains(&late)
    );
    fleet.remote.create_namespace(&late).await?;
    let status = fleet.ready(&ci.object).await?["status"]["atProvider"].clone();
    ci.operation(&fleet, "Bind Succeeded").await?;

    let (delivered, first) = (ci.delivered(&fleet).await?, ci.consumer(&fleet).await?);
    assert_eq!(
        Vec::from_iter(delivered.keys()),
        slipway_api::provider::GRANT_KEYS
    );
    assert_eq!(
        fleet.rig.vault.kv_get("secret", &ci.vault_path).await?,
        Some(json!(delivered))
    );
    assert_eq!(
        (text(&status["expiresAt"]), &delivered["apiURL"]),
        (delivered["expiresAt"].as_str(), &site.url)
    );
    let [expiry, renewal] =
        ["expiresAt", "renewsAt"].map(|time| text(&status[time]).parse::<Timestamp>());
    assert_eq!(expiry?.duration_since(renewal?).as_mins(), 30);
    assert_eq!(
        yaml::parse_all(&delivered["kubeconfig"])?[0]["contexts"][0]["context"]["namespace"],
        app
    );
    for (status, verb, collection) in [
        (200, "write", maps(&app)),
        (200, "write", maps(&late)),
        (403, "read", maps("default")),
        (403, "read", "secrets".into()),
        (403, "write", "namespaces".into()),
        (403, "write", format!("namespaces/{app}/resourcequotas")),
        (
            403,
            "read",
            "namespaces/openshift-slipway-access/serviceaccounts".into(),
        ),
    ] {
        first.gets(&[status], verb, &collection).await?;
    }

    // Settled, a restart included, it writes nothing anywhere.
    fleet
        .kube
        .wait_until_true(&ci.object, "CredentialKept")
        .await?;
    fleet.rig.wait_for_reconciles(&ci.object, 2).await?;
    let writes = fleet.rig.taps.writes();
    fleet.rig.restart(&["--poll-interval=10ms"]).await?;
    fleet.rig.wait_for_reconciles(&ci.object, 5).await?;
    assert_eq!(fleet.rig.taps.writes(), writes);
    fleet
        .rig
        .provider()
        .wait_for_metric(r#"slipway_grant_operations{type="Bind",state="Succeeded"} 1"#)
        .await?;
    fleet
        .rig
        .provider()
        .wait_for_metric("slipway_grant_expiry_timestamp_seconds{name=")
        .await?;

    // Renewal comes when it is due, however rarely the provider polls.
    fleet.rig.restart(&["--poll-interval=1h"]).await?;
    fields["renewAfterSeconds"] = 2.into();
    ci.apply(&fleet, fields).await?;
    let mut token = delivered["token"].clone();
    for _ in 0..2 {
        let renewed = fleet
            .kube
            .wait_for(&ci.secret, "a renewal", |it| {
                secret_data(it)["token"] != token
            })
            .await?;
        token = secret_data(&renewed)["token"].clone();
    }
    ci.operation(&fleet, "Renew Succeeded").await?;
    let renewed = ci.consumer(&fleet).await?;
    for consumer in [&first, &renewed] {
        consumer.gets(&[200], "write", &maps(&app)).await?;
    }

    // Another role replaces the old one for tokens that are out already.
    ci.bind(&fleet, json!({"role": "view"})).await?;
    first.gets(&[403], "write", &maps(&app)).await?;
    first.works().await?;
    first.gets(&[403], "read", "secrets").await?;
    assert_eq!(
        ci.traces(&fleet).await?,
        ["ServiceAccount", "ClusterRoleBinding", "Secret", "Vault"]
    );

    fleet.remove(&ci.object).await?;
    assert_eq!(ci.traces(&fleet).await?, [""; 0]);
    renewed.is_refused().await?;
    // The same name is another account, which brings no old token back to life.
    ci.bind(&fleet, json!({})).await?.works().await?;
    first.gets(&[401], "read", &maps("default")).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_grant_repairs_what_is_its_own_and_overwrites_nothing_else() -> Result<()> {
    let fleet = Fleet::start().await?;
    let site = Site::built(&fleet, "prod").await?;
    let (ci, namespace, vault) = (
        site.grant(&fleet, "ci"),
        &fleet.rig.namespace,
        fleet.rig.vault,
    );

    for bad in [
        json!({"namespaces": []}),
        json!({"deliverTo": {}}),
        json!({"role": "a/b"}),
        json!({"endsAt": "soon"}),
    ] {
        assert_eq!(
            ApiError::code_of(&ci.apply(&fleet, bad).await.unwrap_err()),
            Some(422)
        );
    }
    let theirs = fleet
        .kube
        .apply(&secret(namespace, "ci", &[("theirs", "kept")]))
        .await?;
    vault
        .kv_put("secret", &ci.vault_path, json!({"theirs": "kept"}))
        .await?;
    let (to_secret, to_vault) = (
        json!({"secretRef": {"namespace": namespace, "name": "ci"}}),
        |path: &str| json!({"vault": {"mount": "secret", "path": path}}),
    );
    for (fields, reason) in [
        (json!({"deliverTo": to_secret}), "ForeignSecret"),
        (
            json!({"deliverTo": to_vault(&ci.vault_path)}),
            "ForeignEntry",
        ),
        (json!({"deliverTo": to_vault(&site.path)}), "InvalidSpec"),
        (
            json!({"deliverTo": to_vault(&site.credential_path())}),
            "InvalidSpec",
        ),
        (json!({"namespaces": ["slipway-system"]}), "InvalidSpec"),
        (
            json!({"cluster": {"owner": "hub/another-team/rosa/prod"}}),
            "NotOurs",
        ),
    ] {
        ci.apply(&fleet, fields).await?;
        fleet.says(&ci.object, reason).await?;
        assert_eq!(ci.operation(&fleet, "Bind Failed").await?["reason"], reason);
    }
    let mut forbidden = json!({"deliverTo": to_vault("outside/the/policy")});
    ci.apply(&fleet, forbidden.clone()).await?;
    fleet.says(&ci.object, "VaultDenied").await?;
    forbidden["endsAt"] = "2001-01-01T00:00:00Z".into();
    ci.apply(&fleet, forbidden).await?;
    fleet.says(&ci.object, "Ended").await?;
    fleet.remove(&ci.object).await?;
    assert_eq!(fleet.outside_writes(), [""; 0]);
    assert_eq!(fleet.get(&ci.secret).await?, theirs);

    fleet.kube.delete(&ci.secret).await?;
    vault
        .delete(&format!("secret/metadata/{}", ci.vault_path))
        .await?;
    ci.apply(&fleet, json!({"role": "veiw"})).await?;
    assert!(
        fleet
            .says(&ci.object, "RoleNotFound")
            .await?
            .contains("veiw")
    );
    ci.bind(&fleet, json!({})).await?;

    // Its binding gains a subject, its token is spoilt, and then its account is deleted.
    let owned = marked(&fleet.remote, &format!("AccessGrant/{}", ci.object.name)).await?;
    let (account, binding) = (Ref::of(&owned[0]), Ref::of(&owned[1]));
    fleet
        .remote
        .patch(
            &binding,
            &json!({"subjects": [owned[1]["subjects"][0], {"kind": "User", "name": "extra"}]}),
        )
        .await?;
    fleet
        .remote
        .wait_for(&binding, "its repair", |found| {
            found["subjects"] == owned[1]["subjects"]
        })
        .await?;
    let token = ci.delivered(&fleet).await?["token"].clone();
    fleet
        .kube
        .patch(
            &ci.secret,
            &json!({"stringData": {"token": format!("{token}x")}}),
        )
        .await?;
    fleet
        .kube
        .wait_for(&ci.secret, "its repair", |found| {
            secret_data(found)["token"] == token
        })
        .await?;
    fleet.remote.delete(&account).await?;
    fleet
        .kube
        .wait_for(&ci.secret, "a new token", |found| {
            secret_data(found)["token"] != token
        })
        .await?;
    ci.consumer(&fleet).await?.works().await?;

    // It moves from both places to one on KV version 1.
    ci.apply(
        &fleet,
        json!({"deliverTo": {"vault": {"mount": "kv", "path": ci.vault_path}}}),
    )
    .await?;
    fleet.ready(&ci.object).await?;
    assert_eq!(
        ci.traces(&fleet).await?,
        ["ServiceAccount", "ClusterRoleBinding"]
    );
    let moved = vault
        .read(&format!("kv/{}", ci.vault_path))
        .await?
        .unwrap_or_default();
    let consumer = Consumer::of(text(&moved["data"]["kubeconfig"]))?;
    consumer.works().await?;

    // Someone else's Secret is in the way, and still the narrower rights take hold, and so does
    // deletion.
    let theirs = fleet
        .kube
        .apply(&secret(namespace, "ci", &[("theirs", "kept")]))
        .await?;
    ci.apply(
        &fleet,
        json!({"deliverTo": to_secret, "namespaces": ["default"]}),
    )
    .await?;
    fleet.says(&ci.object, "ForeignSecret").await?;
    consumer.gets(&[403], "read", "configmaps").await?;
    fleet.remove(&ci.object).await?;
    consumer.is_refused().await?;
    assert_eq!(fleet.get(&ci.secret).await?, theirs);
    assert_eq!(vault.read(&format!("kv/{}", ci.vault_path)).await?, None);
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn an_outage_fails_a_renewal_and_leaves_the_grant_ready_while_its_token_lasts() -> Result<()>
{
    let mut fleet = Fleet::start().await?;
    let site = Site::built(&fleet, "prod").await?;
    let ci = site.grant(&fleet, "ci");
    ci.bind(&fleet, json!({"renewAfterSeconds": 2})).await?;
    // On a slow machine the first token is due at once, and the outage would hit the bind.
    ci.operation(&fleet, "Renew Succeeded").await?;
    site.set_up(false);
    assert_eq!(
        ci.operation(&fleet, "Renew Failed").await?["reason"],
        "ClusterUnreachable"
    );
    let grant = fleet.get(&ci.object).await?;
    assert!(is_true(&grant, "Ready") && !is_true(&grant, "Synced"));

    fleet.rig.kill();
    let lapsed = Timestamp::now() - SignedDuration::from_secs(1);
    fleet
        .kube
        .patch_status(
            &ci.object,
            &json!({"atProvider": {"expiresAt": lapsed.to_string()}}),
        )
        .await?;
    fleet.rig.restart(&[]).await?;
    fleet
        .kube
        .wait_for(&ci.object, "unreadiness", |it| {
            condition(it, "Ready")["reason"] == "ClusterUnreachable"
        })
        .await?;

    site.set_up(true);
    ci.operation(&fleet, "Renew Succeeded").await?;
    fleet.kube.wait_for(&ci.object, "Ready", is_settled).await?;
    ci.consumer(&fleet).await?.works().await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn the_example_grant_works_on_its_own() -> Result<()> {
    let fleet = Fleet::start().await?;
    let (legacy, example) = (
        fleet.member("legacy")?,
        yaml::read("examples/provider/access-grant.yaml")?.remove(0),
    );
    let spec: &Value = &example["spec"]["forProvider"];
    let (path, to) = (
        text(&spec["cluster"]["credentials"]["path"]),
        &spec["deliverTo"]["secretRef"],
    );
    fleet
        .rig
        .vault
        .kv_put("secret", path, legacy.entry())
        .await?;
    fleet.kube.create_namespace(text(&to["namespace"])).await?;
    fleet.remote.create_namespace("shop").await?;
    let grant = Ref::of(&fleet.kube.apply(&example).await?);
    fleet.ready(&grant).await?;
    let delivered = fleet
        .get(&Ref::secret(text(&to["namespace"]), text(&to["name"])))
        .await?;
    Consumer::of(&secret_data(&delivered)["kubeconfig"])?
        .gets(&[200], "write", "namespaces/shop/configmaps")
        .await?;
    fleet.remove(&grant).await?;
    // Other examples use the same path.
    fleet
        .rig
        .vault
        .delete(&format!("secret/metadata/{path}"))
        .await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_grant_does_not_take_a_path_that_a_publication_is_writing() -> Result<()> {
    let fleet = Fleet::start().await?;
    let (site, rig) = (Site::built(&fleet, "prod").await?, &fleet.rig);
    let grant = site.grant(&fleet, "ci");
    let publication = Publication {
        path: grant.vault_path.clone(),
        ..Publication::new(rig, "rival")
    };
    let (gate, path) = (
        std::sync::Arc::new(tokio::sync::Semaphore::new(0)),
        grant.vault_path.clone(),
    );
    let is_contested = move |call: &Call| call.is_write() && call.path.ends_with(&path);
    let (is_held, held) = (is_contested.clone(), Fault::Gate(gate.clone()));
    rig.taps
        .inject(move |call| is_held(call).then(|| held.clone()));
    publication.set_source(rig, &values(1)).await?;
    publication.apply(rig, json!({})).await?;
    let is_writing = || async {
        (rig.taps.count(&is_contested) > 0)
            .then_some(())
            .context("not yet")
    };
    wait::until("the publication's mark", is_writing).await?;

    // This is long enough for a grant that did not wait its turn to send its own mark.
    grant.apply(&fleet, json!({})).await?;
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    gate.add_permits(1);
    publication.wait_until_settled(rig).await?;
    fleet
        .says_that(
            &grant.object,
            "Synced",
            "ReconcileError",
            "is not this grant's",
        )
        .await?;
    assert_eq!(
        (rig.taps.count(&is_contested), publication.entry(rig).await?),
        (2, Some(values(1)))
    );
    fleet.remove(&grant.object).await?;
    fleet.finish().await
}
