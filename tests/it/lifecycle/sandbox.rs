//! A sandbox ends by its date, with the guards in force.

use anyhow::{Result, ensure};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use testkit::kube::{condition, text};
use testkit::world::{Builder, World};
use testkit::{hub, wait};

use super::policies::delete_when_allowed;
use super::tenant::{Tenant, until};
use crate::journey::order;

fn ending_in(seconds: i64) -> Value {
    let end = Timestamp::now() + SignedDuration::from_secs(seconds);
    json!({"spec": {"endsAt": end.strftime("%FT%TZ").to_string()}})
}

pub async fn ends_in_order_and_leaves_only_its_claim(
    world: &World,
    builder: Builder,
    kind: &str,
) -> Result<()> {
    let (kube, tenant) = (
        &world.kube,
        Tenant::built_by(builder, kind, &builder.namespace("sandbox"))?,
    );
    let claim = tenant.build(world).await?;
    let refusal = kube.patch(&tenant.claim, &ending_in(3600)).await.err();
    let is_refused =
        refusal.is_some_and(|it| it.to_string().contains("a cluster that is protected"));
    ensure!(is_refused, "a protected claim got an end date");
    tenant.unprotect(kube).await?;

    // A busy hub may see a near date only after it has passed, and then refuses it like this one.
    let accepted = |claim: &Value| condition(claim, "Accepted").clone();
    for seconds in [-60, 15, 30, 60, 120, 240] {
        let patch = ending_in(seconds);
        kube.patch(&tenant.claim, &patch).await?;
        let is_judged = |claim: &Value| {
            text(&accepted(claim)["message"]).contains(text(&patch["spec"]["endsAt"]))
                || claim["status"]["phase"] != "Ready"
        };
        let judged = until(world, &tenant.claim, "the date to be judged", is_judged).await?;
        if accepted(&judged)["reason"] != "EndInPast" {
            ensure!(seconds > 0, "a date in the past was accepted");
            break;
        }
        tenant.nothing_was_ever_deleted(world)?;
    }

    until(world, &tenant.claim, "Ended", |claim| {
        claim["status"]["phase"] == "Ended"
    })
    .await?;
    wait::until("the record and its copy to go", || async {
        let left = tenant.live_entries(&world.vault, "secret").await?;
        ensure!(
            tenant.composed(world).is_empty() && left.is_empty(),
            "left in Vault: {left:?}"
        );
        Ok(())
    })
    .await?;
    let left = tenant.in_the_clouds(world).await?;
    ensure!(left.is_empty(), "left in the clouds: {left:?}");
    let entry = hub::managed_cluster(text(&claim["status"]["connection"]["hubName"]));
    let entry = json!({"apiVersion": entry.api_version, "kind": entry.kind, "metadata": {"name": entry.name}});
    order::teardown_was_ordered(&world.mirror, &tenant.claim, &entry)?;

    let is_at_rest = |claim: &Value| {
        accepted(claim)["reason"] == "Ended" && claim["status"]["connection"].is_null()
    };
    until(world, &tenant.claim, "to show no cluster", is_at_rest).await?;
    delete_when_allowed(kube, &tenant.claim).await?;
    tenant.leaves_nothing(world).await
}
