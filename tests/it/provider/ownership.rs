//! Whose an entry is, and who may read it.

use std::sync::Arc;

use anyhow::{Context, Result};
use http::Method;
use serde_json::{Value, json};
use testkit::kube::{is_true, text};
use testkit::wait;
use tokio::sync::Semaphore;

use super::logins::enable_kubernetes_login;
use super::publication::{OWNER, Publication, conditions, values, vault_writes};
use super::rig::{API, Rig, force_delete, vault_policy};
use testkit::tap::Fault;

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_foreign_entry_is_reported_and_neither_overwritten_nor_deleted() -> Result<()> {
    let rig = Rig::start().await?;
    let [unmarked, marked, deleted, v1] =
        ["unmarked", "marked", "deleted", "v1"].map(|name| Publication::new(&rig, name));
    let v1 = Publication { mount: "kv", ..v1 };
    for it in [&unmarked, &marked, &deleted] {
        rig.vault.kv_put("secret", &it.path, values(7)).await?;
    }
    rig.vault
        .write(
            &format!("secret/metadata/{}", marked.path),
            json!({"custom_metadata": {OWNER: "other-hub"}}),
        )
        .await?;
    // Its owner can still undelete it.
    rig.vault
        .delete(&format!("secret/data/{}", deleted.path))
        .await?;
    rig.vault
        .write(&format!("kv/{}", v1.path), values(7))
        .await?;

    for (it, words) in [
        (&unmarked, "no owner mark"),
        (&marked, "belongs to other-hub"),
        (&deleted, "no owner mark"),
        (&v1, "no owner mark"),
    ] {
        it.set_source(&rig, &values(1)).await?;
        it.apply(&rig, json!({})).await?;
        assert_eq!(
            conditions(&it.wait_for_error(&rig, words).await?),
            ["False ForeignEntry", "False ReconcileError"]
        );
        rig.wait_for_reconciles(&it.object, 2).await?;
        assert_eq!(
            rig.events(&it.object).await?.len(),
            1,
            "a lasting fault is one event"
        );
        it.delete(&rig).await?;
    }
    assert_eq!(vault_writes(&rig), 0);
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn an_entry_is_taken_over_only_as_the_spec_says_and_the_old_owner_lets_go() -> Result<()> {
    let rig = Rig::start().await?;
    let first = Publication::new(&rig, "first");
    rig.vault.kv_put("secret", &first.path, values(7)).await?;
    first
        .publish(&rig, json!({"forProvider": {"adopt": true}}))
        .await?;
    rig.wait_for_event(&first.object, "Normal Adopted").await?;
    assert_eq!(first.entry(&rig).await?, Some(values(1)));

    let second = Publication {
        path: first.path.clone(),
        ..Publication::new(&rig, "second")
    };
    second.set_source(&rig, &values(1)).await?;
    second
        .apply(
            &rig,
            json!({"forProvider": {"adopt": true, "adoptFrom": "someone-else"}}),
        )
        .await?;
    second
        .wait_for_error(&rig, "belongs to VaultPublication/first")
        .await?;
    let object = second
        .publish(
            &rig,
            json!({"forProvider": {"adoptFrom": "VaultPublication/first"}}),
        )
        .await?;
    assert_eq!(
        object["status"]["atProvider"]["version"], 2,
        "equal values make no version"
    );

    assert_eq!(
        conditions(
            &first
                .wait_for_error(&rig, "belongs to VaultPublication/second")
                .await?
        )[0],
        "False ForeignEntry"
    );
    first.delete(&rig).await?;
    assert_eq!(second.entry(&rig).await?, Some(values(1)));

    // What was adopted stays, even once the spec no longer says so.
    second.publish(&rig, json!({})).await?;
    second.delete(&rig).await?;
    rig.wait_for_event(&second.object, "Normal LeftInPlace")
        .await?;
    assert_eq!(second.entry(&rig).await?, Some(values(1)));
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_failed_adoption_is_not_ready_and_leaves_the_entry_as_it_was() -> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication::new(&rig, "prod");
    rig.vault.kv_put("secret", &it.path, values(7)).await?;
    let policy = r#"path "secret/data/*" { capabilities = ["read"] }
        path "secret/metadata/*" { capabilities = ["create", "read", "update", "delete"] }"#;
    rig.use_token(&rig.vault.token_with_policy("marks-only", policy).await?)
        .await?;
    it.set_source(&rig, &values(1)).await?;
    it.apply(&rig, json!({"forProvider": {"adopt": true}}))
        .await?;
    it.wait_for_error(&rig, "Vault denied POST").await?;
    rig.wait_for_reconciles(&it.object, 2).await?;
    assert!(!is_true(
        &it.wait_for_error(&rig, "Vault denied POST").await?,
        "Ready"
    ));

    it.apply(&rig, json!({})).await?;
    it.wait_for_error(&rig, "no owner mark").await?;
    it.delete(&rig).await?;
    assert_eq!(
        (
            it.entry(&rig).await?,
            &it.metadata(&rig).await?["custom_metadata"]
        ),
        (Some(values(7)), &Value::Null)
    );
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_mark_that_is_lost_while_the_secret_is_away_returns_with_the_secret() -> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication::published(&rig, "prod").await?;
    rig.kube.delete(&it.source).await?;
    it.wait_for_error(&rig, "does not exist").await?;
    rig.vault
        .write(
            &format!("secret/metadata/{}", it.path),
            json!({"custom_metadata": {"only": "this"}}),
        )
        .await?;
    rig.wait_for_reconciles(&it.object, 2).await?;
    it.publish(&rig, json!({})).await?;
    assert_eq!(
        it.metadata(&rig).await?["custom_metadata"][OWNER],
        "VaultPublication/prod"
    );
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn of_publications_racing_for_one_path_exactly_one_writes() -> Result<()> {
    let mut rig = Rig::new().await?;
    let rivals = ["a", "b", "c", "d"].map(|name| Publication {
        path: rig.path("contested"),
        ..Publication::new(&rig, name)
    });
    for (n, it) in (0..).zip(&rivals) {
        it.set_source(&rig, &values(n)).await?;
        it.apply(&rig, json!({})).await?;
    }
    rig.restart(&[]).await?;
    for it in &rivals {
        rig.wait_for_reconciles(&it.object, 2).await?;
    }
    let objects = rig.kube.list(API, "VaultPublication").await?;
    assert_eq!(
        objects
            .iter()
            .filter(|object| is_true(object, "Ready"))
            .count(),
        1
    );
    assert_eq!(vault_writes(&rig), 2, "one mark and one version");
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_version_written_between_reading_and_writing_is_not_overwritten_unseen() -> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication::published(&rig, "prod").await?;
    let (gate, before) = (Arc::new(Semaphore::new(0)), vault_writes(&rig));
    let fault = Fault::Gate(gate.clone());
    rig.taps
        .inject(move |call| (call.server == "vault" && call.is_write()).then(|| fault.clone()));
    it.set_source(&rig, &values(2)).await?;
    wait::until("the write", || async {
        (vault_writes(&rig) > before)
            .then_some(())
            .context("not sent")
    })
    .await?;
    rig.vault.kv_put("secret", &it.path, values(9)).await?;
    gate.add_permits(1);

    rig.wait_for_event(&it.object, "Warning VaultConflict")
        .await?;
    rig.wait_for_event(&it.object, "Warning Repaired").await?;
    assert_eq!(it.entry(&rig).await?, Some(values(2)));
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_restored_publication_knows_its_entry_even_before_its_source_is_back() -> Result<()> {
    let mut rig = Rig::start().await?;
    let it = Publication::published(&rig, "prod").await?;
    rig.kill();
    let writes = vault_writes(&rig);
    force_delete(&rig.kube, &it.object).await?;
    rig.kube.delete(&it.source).await?;
    it.apply(&rig, json!({})).await?;
    rig.restart(&[]).await?;

    assert_eq!(
        rig.kube.wait_until_true(&it.object, "Ready").await?["status"]["atProvider"]["path"],
        it.path
    );
    it.publish(&rig, json!({})).await?;
    assert_eq!(vault_writes(&rig), writes);
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn an_edited_path_neither_abandons_nor_destroys_the_entry() -> Result<()> {
    let rig = Rig::start().await?;
    // Until something is published, a mistake can simply be corrected.
    for mount in ["sekret", "secret/clusters", "cubbyhole"] {
        let mistaken = Publication {
            mount,
            ..Publication::new(&rig, "prod")
        };
        mistaken.apply(&rig, json!({})).await?;
        mistaken
            .wait_for_error(&rig, &format!("no KV engine mounted at {mount:?}"))
            .await?;
    }
    let old = Publication::published(&rig, "prod").await?;

    let (new, writes) = (
        Publication {
            path: rig.path("moved"),
            ..Publication::new(&rig, "prod")
        },
        vault_writes(&rig),
    );
    new.apply(&rig, json!({})).await?;
    assert_eq!(
        conditions(&new.wait_for_error(&rig, &old.path).await?)[0],
        "False ExternalNameChanged"
    );
    old.publish(&rig, json!({})).await?;
    assert_eq!(vault_writes(&rig), writes);

    new.apply(&rig, json!({})).await?;
    new.annotate(&rig, "crossplane.io/external-name", None)
        .await?;
    assert_eq!(
        new.wait_until_settled(&rig).await?["status"]["atProvider"]["path"],
        new.path
    );
    assert_eq!(
        [old.entry(&rig).await?, new.entry(&rig).await?],
        [Some(values(1)), Some(values(1))]
    );

    // A deletion waits too, since it could only guess which entry is meant.
    old.apply(&rig, json!({})).await?;
    rig.kube.delete(&old.object).await?;
    rig.wait_for_reconciles(&old.object, 2).await?;
    assert_eq!(
        [old.entry(&rig).await?, new.entry(&rig).await?],
        [Some(values(1)), Some(values(1))]
    );
    new.apply(&rig, json!({})).await?;
    rig.kube.wait_until_gone(&new.object).await?;
    assert_eq!(
        [old.entry(&rig).await?, new.entry(&rig).await?],
        [Some(values(1)), None]
    );
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn the_team_policy_lets_a_team_read_its_own_grants_and_nothing_else() -> Result<()> {
    let rig = Rig::start().await?;
    let admin = Publication::published(&rig, "prod").await?;
    let [own, neighbour] = [("", "own"), ("0", "other")].map(|(suffix, name)| Publication {
        path: format!("clusters/{}{suffix}/access/ci", rig.namespace),
        ..Publication::new(&rig, name)
    });
    for grant in [&own, &neighbour] {
        grant.publish(&rig, json!({})).await?;
    }

    enable_kubernetes_login(&rig, "teams", &std::fs::read_to_string(&rig.account_token)?).await?;
    let method = rig
        .vault
        .read("sys/auth/teams")
        .await?
        .context("no such method")?;
    let policy =
        vault_policy("team")?.replace("KUBERNETES_ACCESSOR", text(&method["data"]["accessor"]));
    rig.vault
        .write("sys/policies/acl/team", json!({"policy": policy}))
        .await?;
    let role = json!({"bound_service_account_names": "*", "bound_service_account_namespaces": "*", "token_policies": "team"});
    rig.vault.write("auth/teams/role/team", role).await?;
    let jwt = rig
        .kube
        .service_account_token(&rig.namespace, "pipeline")
        .await?;
    let login = rig
        .vault
        .write("auth/teams/login", json!({"role": "team", "jwt": jwt}))
        .await?;

    let status = async |method, part: &str, it: &Publication, body: Option<Value>| {
        let path = format!("secret/{part}/{}", it.path);
        anyhow::Ok(
            rig.vault
                .request_as(text(&login["auth"]["client_token"]), method, &path, body)
                .await?
                .0,
        )
    };
    assert_eq!(status(Method::GET, "data", &own, None).await?, 200);
    assert_eq!(status(Method::GET, "data", &admin, None).await?, 403);
    assert_eq!(status(Method::GET, "data", &neighbour, None).await?, 403);
    assert_eq!(
        status(Method::GET, "metadata", &neighbour, None).await?,
        403
    );
    assert_eq!(
        status(Method::POST, "data", &own, Some(json!({"data": values(2)}))).await?,
        403
    );
    assert_eq!(status(Method::DELETE, "metadata", &own, None).await?, 403);
    rig.finish().await
}
