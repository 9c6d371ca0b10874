//! Replies that Vault itself does not give: OpenBao's, and those of a gateway in front of it.

use anyhow::Result;
use serde_json::json;

use super::publication::{Publication, values};
use super::rig::Rig;
use testkit::tap::{Call, Fault};

fn is_data(call: &Call) -> bool {
    call.path.starts_with("/v1/secret/data/")
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn an_endless_reply_is_cut_off_and_one_that_quotes_the_request_is_withheld() -> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication::published(&rig, "prod").await?;
    let long: &str = "x".repeat(5 << 20).leak();
    rig.taps
        .inject(move |call| is_data(call).then_some(Fault::Answer(200, long)));
    it.wait_for_error(&rig, "longer than 4 MiB").await?;

    let quote: &str = json!({"errors": [format!("cannot store {}", values(2))]})
        .to_string()
        .leak();
    rig.taps.inject(move |call| {
        (is_data(call) && call.is_write()).then_some(Fault::Answer(400, quote))
    });
    it.set_source(&rig, &values(2)).await?;
    it.wait_for_error(&rig, "quotes the request").await?;
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn an_error_whose_words_change_is_one_event() -> Result<()> {
    let rig = Rig::start().await?;
    let (it, mut count) = (Publication::published(&rig, "prod").await?, 0);
    rig.taps.inject(move |call| {
        count += 1;
        is_data(call).then(|| {
            Fault::Answer(
                500,
                json!({"errors": [format!("trace {count}")]})
                    .to_string()
                    .leak(),
            )
        })
    });
    it.wait_for_error(&rig, "trace").await?;
    rig.wait_for_reconciles(&it.object, 4).await?;
    assert_eq!(
        rig.events(&it.object)
            .await?
            .iter()
            .filter(|event| event.starts_with("Warning"))
            .count(),
        1
    );
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn openbaos_bare_denial_of_a_dead_token_is_told_from_a_narrow_policy() -> Result<()> {
    let rig = Rig::start().await?;
    let it = Publication::published(&rig, "prod").await?;
    let denied = Fault::Answer(403, r#"{"errors": ["permission denied"]}"#);
    let by_policy = denied.clone();
    rig.taps
        .inject(move |call| is_data(call).then(|| by_policy.clone()));
    it.wait_for_error(&rig, "check the policy").await?;
    rig.taps
        .inject(move |call| (call.server == "vault").then(|| denied.clone()));
    it.wait_for_error(&rig, "has expired or was revoked")
        .await?;
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_mark_is_written_again_with_its_version_where_openbao_demands_that() -> Result<()> {
    let (rig, mut is_first_try) = (Rig::start().await?, false);
    let demand = Fault::Answer(
        400,
        r#"{"errors": ["metadata check-and-set parameter required for this call"]}"#,
    );
    rig.taps.inject(move |call| {
        let is_mark = call.is_write() && call.path.starts_with("/v1/secret/metadata/");
        is_first_try ^= is_mark;
        (is_mark && is_first_try).then(|| demand.clone())
    });
    let it = Publication::published(&rig, "prod").await?;
    assert!(
        rig.events(&it.object)
            .await?
            .iter()
            .all(|event| event.starts_with("Normal"))
    );
    let marks = rig
        .taps
        .calls(|call| call.is_write() && call.path.starts_with("/v1/secret/metadata/"));
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&marks[1].body)?["metadata_cas"],
        0
    );
    rig.finish().await
}
