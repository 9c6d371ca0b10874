//! Crashes, and a Vault that is sealed, overloaded or silent.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testkit::kube::{condition, text};
use testkit::wait;

use super::publication::{Publication, conditions, values, vault_writes};
use super::rig::Rig;
use testkit::tap::{Call, Fault};

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn with_vault_sealed_published_objects_stay_ready_new_ones_say_why_and_all_recover()
-> Result<()> {
    let rig = Rig::start().await?;
    let (running, leaving) = (
        Publication::published(&rig, "running").await?,
        Publication::published(&rig, "leaving").await?,
    );
    let ready = condition(&running.wait_until_settled(&rig).await?, "Ready").clone();
    rig.vault.seal().await?;
    let new = Publication::new(&rig, "new");
    new.set_source(&rig, &values(1)).await?;
    new.apply(&rig, json!({})).await?;
    rig.kube.delete(&leaving.object).await?;

    assert_eq!(
        condition(
            &running.wait_for_error(&rig, "Vault is sealed").await?,
            "Ready"
        ),
        &ready
    );
    for it in [&new, &leaving] {
        rig.kube
            .wait_for_reason(&it.object, "Ready", "VaultSealed")
            .await?;
    }
    rig.wait_for_reconciles(&new.object, 1).await?;
    let writes = |call: &Call| call.is_write() && call.path.contains("/vaultpublications/");
    let before = rig.taps.count(writes);
    rig.wait_for_reconciles(&new.object, 3).await?;
    assert_eq!(
        rig.taps.count(writes),
        before,
        "a lasting outage is reported once"
    );

    rig.vault.unseal().await?;
    new.wait_until_settled(&rig).await?;
    assert_eq!(
        running.wait_until_settled(&rig).await?["status"]["atProvider"]["version"],
        1
    );
    rig.kube.wait_until_gone(&leaving.object).await?;
    assert_eq!(leaving.entry(&rig).await?, None);
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn no_failure_is_taken_for_an_absent_entry() -> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication::published(&rig, "prod").await?;
    for (status, body, words) in [
        (
            429,
            r#"{"errors": ["rate limit quota exceeded"]}"#,
            "HTTP 429",
        ),
        (
            412,
            r#"{"errors": ["required index state not present"]}"#,
            "HTTP 412",
        ),
        (
            404,
            r#"{"errors": ["no handler for route"]}"#,
            "no handler for route",
        ),
        (
            404,
            "<html>a router's page</html>",
            "HTTP 404: the reply is not one that Vault's API gives",
        ),
        (
            200,
            r#"{"password": "c4n4ry"#,
            "HTTP 200: the reply is not one that Vault's API gives",
        ),
        (200, "[]", "HTTP 200"),
    ] {
        rig.taps
            .inject(move |call| (call.server == "vault").then_some(Fault::Answer(status, body)));
        rig.kube.delete(&it.object).await?;
        it.wait_for_error(&rig, words).await?;
        rig.wait_for_reconciles(&it.object, 1).await?;
    }
    rig.taps.heal();
    rig.kube.wait_until_gone(&it.object).await?;
    assert_eq!(it.entry(&rig).await?, None);
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn objects_that_get_no_answer_delay_no_other() -> Result<()> {
    let mut rig = Rig::new().await?;
    rig.restart(&["--concurrency=1", "--timeout=1h"]).await?;
    // The API server's silence has no limit but the reconcile's deadline, so these reconciles do
    // not end during the test.
    let is_dead = |call: &Call| call.path.contains("/secrets/dead");
    rig.taps
        .inject(move |call| is_dead(call).then_some(Fault::Hang));
    for name in ["dead-1", "dead-2"] {
        Publication::new(&rig, name).apply(&rig, json!({})).await?;
    }
    wait::until("both to hang", || async {
        (rig.taps.count(is_dead) == 2)
            .then_some(())
            .context("not yet")
    })
    .await?;
    Publication::published(&rig, "alive").await?;
    assert_eq!(rig.taps.count(is_dead), 2);
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_reconcile_has_a_deadline() -> Result<()> {
    let mut rig = Rig::new().await?;
    rig.restart(&["--timeout=2s"]).await?;
    let it = Publication::published(&rig, "prod").await?;
    rig.taps
        .inject(|call| (call.server == "vault").then_some(Fault::Hang));
    assert_eq!(
        conditions(&it.wait_for_error(&rig, "no answer within 2s").await?)[0],
        "True Available"
    );
    rig.taps.heal();
    it.wait_until_settled(&rig).await?;
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_crash_at_any_write_ends_as_an_unbroken_run_does() -> Result<()> {
    let mut rig = Rig::new().await?;
    for (mount, writes_to_vault) in [("secret", 6), ("kv", 3)] {
        let counted = |rig: &Rig| [rig.taps.count(Call::is_cuttable), vault_writes(rig)];
        let before = counted(&rig);
        let unbroken = life(&mut rig, mount, None).await?;
        let after = counted(&rig);
        assert_eq!(after[1] - before[1], writes_to_vault);
        for n in 1..=after[0] - before[0] {
            assert_eq!(
                life(&mut rig, mount, Some(n)).await?,
                unbroken,
                "on {mount}, after a crash at write {n}"
            );
        }
    }
    rig.finish().await
}

/// Creates, changes and deletes a publication, killing the provider at write `crash_at`. Returns
/// the state after each step.
async fn life(
    rig: &mut Rig,
    mount: &'static str,
    mut crash_at: Option<usize>,
) -> Result<Vec<String>> {
    const FLAGS: &[&str] = &["--poll-interval=30ms"];
    let name = format!("{mount}-{}", crash_at.unwrap_or(0));
    let it = Publication {
        mount,
        ..Publication::new(rig, &name)
    };
    let (mut states, unbroken) = (Vec::new(), crash_at.is_none());
    rig.restart(FLAGS).await?;
    crash_at.inspect(|&n| rig.taps.cut_at_write(n));
    for password in [Some(1), Some(2), None] {
        match password {
            Some(n) => {
                it.set_source(rig, &values(n)).await?;
                it.apply(rig, json!({})).await?;
            }
            None => rig.kube.delete(&it.object).await?,
        }
        loop {
            let step = async {
                match password {
                    Some(_) => rig
                        .wait_for_reconciles(&it.object, 2)
                        .await
                        .and(it.wait_until_settled(rig).await.map(drop)),
                    // The last writes are answered after the object has gone.
                    None if crash_at.is_some() => std::future::pending().await,
                    None if unbroken => rig
                        .wait_for_event(&it.object, "Normal Deleted")
                        .await
                        .map(drop),
                    None => rig.kube.wait_until_gone(&it.object).await,
                }
            };
            tokio::select! {
                done = step => break done?,
                cut = rig.taps.wait_for_cut() => cut?,
            }
            crash_at = None;
            rig.restart(FLAGS).await?;
        }
        states.push(state(rig, &it).await?);
    }
    Ok(states)
}

/// All that lasts, without what differs from one publication to the next.
async fn state(rig: &Rig, it: &Publication) -> Result<String> {
    let object = rig.kube.get(&it.object).await?.unwrap_or_default();
    let metadata = if it.mount == "kv" {
        Value::Null
    } else {
        it.metadata(rig).await?
    };
    let state = json!({
        "entry": it.entry(rig).await?,
        "versions": metadata["current_version"],
        "marks": metadata["custom_metadata"],
        "finalizers": object["metadata"]["finalizers"],
        "name": text(&object["metadata"]["annotations"]["crossplane.io/external-name"]),
        "conditions": conditions(&object),
        "atProvider": object["status"]["atProvider"],
    });
    let source = rig.kube.get(&it.source).await?.context("no source")?;
    Ok(state
        .to_string()
        .replace(&it.object.name, "NAME")
        .replace(text(&source["metadata"]["uid"]), "UID"))
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_change_that_the_watch_missed_is_found_when_it_starts_over() -> Result<()> {
    const TOO_OLD: &str = concat!(
        r#"{"type": "ERROR", "object": {"status": "Failure", "reason": "Expired", "code": 410}}"#,
        "\n"
    );
    let is_watch = |call: &Call| {
        call.path == "/api/v1/secrets"
            && call.headers["Accept"]
                .to_str()
                .is_ok_and(|accept| !accept.contains("List"))
    };
    let rig = Rig::new().await?;
    let it = Publication::new(&rig, "prod");
    it.set_source(&rig, &values(1)).await?;
    it.apply(&rig, json!({})).await?;
    rig.taps
        .inject(move |call| is_watch(call).then_some(Fault::Answer(500, "")));
    let _provider = rig.spawn(&["--poll-interval=1h"])?;
    it.wait_until_settled(&rig).await?;

    it.set_source(&rig, &values(2)).await?;
    rig.taps
        .inject(move |call| is_watch(call).then_some(Fault::Answer(200, TOO_OLD)));
    it.wait_for_entry(&rig, &values(2)).await?;
    rig.finish().await
}
