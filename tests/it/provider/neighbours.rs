//! Objects on the hub that are none of the provider's business, and watches that do not work.

use anyhow::{Result, ensure};
use serde_json::json;
use testkit::kube::{Ref, secret};
use testkit::wait;

use super::publication::{Publication, values};
use super::rig::Rig;
use testkit::tap::Fault;

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_secret_that_cannot_be_read_holds_up_no_other() -> Result<()> {
    let mut rig = Rig::new().await?;
    let odd = rig
        .kube
        .create(&crate::campaign::odd_secret(&rig.namespace))
        .await?;
    assert!(
        odd["metadata"]["managedFields"]
            .to_string()
            .contains("9999-12-31"),
        "{}",
        odd["metadata"]
    );
    rig.restart(&["--poll-interval=1h"]).await?;
    let it = Publication::published(&rig, "prod").await?;

    // The same through the watch.
    rig.kube
        .patch(&Ref::of(&odd), &json!({"metadata": {"labels": {"a": "b"}}}))
        .await?;
    rig.kube
        .create(&secret(&rig.namespace, "later", &[("a", "b")]))
        .await?;
    it.set_source(&rig, &values(2)).await?;
    it.wait_for_entry(&rig, &values(2)).await?;
    assert!(!rig.provider().process.logs().contains("a watch failed"));
    rig.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_provider_whose_watch_keeps_failing_is_not_ready_and_does_not_count_as_working()
-> Result<()> {
    for collection in [
        "/api/v1/secrets",
        "/apis/opentofu.upbound.io/v1beta1/workspaces",
    ] {
        is_unready_while_it_cannot_list(collection).await?;
    }
    Ok(())
}

async fn is_unready_while_it_cannot_list(collection: &'static str) -> Result<()> {
    let rig = Rig::new().await?;
    rig.taps
        .inject(move |call| (call.path == collection).then_some(Fault::Answer(200, "not a list")));
    let provider = rig.spawn(&[])?;
    let answers = async |expected: u16| {
        wait::until("the readiness probe", || async {
            let (status, _) = provider.get("/readyz").await?;
            ensure!(status == expected, "it is {status}");
            Ok(())
        })
        .await
    };
    provider.wait_for_log("a watch failed").await?;
    answers(503).await?;
    provider.wait_for_metric("slipway_leader 0").await?;

    rig.taps.heal();
    answers(200).await?;
    provider.wait_for_metric("slipway_leader 1").await?;
    Publication::published(&rig, "prod").await?;
    rig.finish().await
}
