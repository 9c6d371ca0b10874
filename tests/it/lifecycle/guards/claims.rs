//! Deleting and replacing claims, composites and tenants' namespaces.

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use rig::Cloud;
use rig::fields::adopted_id;
use serde_json::{Value, json};
use testkit::kube::{Kube, Ref};

use super::{Built, hub, switch_off};
use crate::lifecycle::policies::{self, catch_up, is_refused, refusal, try_delete};
use crate::lifecycle::{CLAIMS, PAUSED};

const ALLOWED: &str = "";
const PROTECTED: &str = "protected cluster";
const NOT_SYNCED: &str = "has not passed that on";
const STILL_DOOMED: &str = "has not reached the cluster's object";
const UNCHECKED: &str = "slipway.crossplane.io/delete-unchecked";

/// Checks the answer to a dry-run delete: these words, or `ALLOWED`.
async fn answers(kube: &Kube, at: &Ref, expected: &str) -> Result<()> {
    let answer = try_delete(kube, at, "Foreground").await;
    let checked = match expected {
        ALLOWED => refusal(answer)?.map_or(Ok(()), |message| Err(anyhow::anyhow!(message))),
        words => is_refused(answer, words),
    };
    checked.with_context(|| format!("deleting {at}"))
}

/// A name; the patches to the claim and to its composite; `Deletable`; and the answers for claim,
/// namespace and composite.
type Case = (
    &'static str,
    Value,
    Value,
    Option<&'static str>,
    [&'static str; 3],
);

fn cases(cloud: Cloud) -> Vec<Case> {
    let (same, off) = (|| json!({}), switch_off);
    let empty = || json!({"spec": {"resourceRefs": null}});
    let unchecked = |mut patch: Value| {
        patch["metadata"]["annotations"][UNCHECKED] = "true".into();
        patch
    };
    let adopting = |destroys: bool| json!({"spec": {"deletionProtection": false, "adopt": {"id": adopted_id(cloud), "destroyWithClaim": destroys}}});
    vec![
        (
            "adopted",
            adopting(false),
            adopting(false),
            Some("True/LeavesCluster"),
            [ALLOWED; 3],
        ),
        (
            "doomed",
            adopting(true),
            adopting(true),
            Some("True/Unprotected"),
            [ALLOWED; 3],
        ),
        (
            "just-spared",
            adopting(false),
            adopting(true),
            Some("True/Unprotected"),
            [STILL_DOOMED, ALLOWED, ALLOWED],
        ),
        (
            "spared-unseen",
            adopting(false),
            adopting(false),
            Some("True/Unprotected"),
            [STILL_DOOMED, STILL_DOOMED, ALLOWED],
        ),
        (
            "protected",
            same(),
            same(),
            Some("False/Protected"),
            [PROTECTED; 3],
        ),
        (
            "unprotected",
            off(),
            off(),
            Some("True/Unprotected"),
            [ALLOWED; 3],
        ),
        ("never-composed", same(), empty(), None, [ALLOWED; 3]),
        (
            "refused-at-once",
            same(),
            empty(),
            Some("True/NoCluster"),
            [ALLOWED; 3],
        ),
        // A claim whose delete was let through a moment earlier must not be left terminating.
        (
            "about-to-be-built",
            same(),
            empty(),
            Some("False/Protected"),
            [PROTECTED, PROTECTED, ALLOWED],
        ),
        (
            "condition-behind",
            same(),
            same(),
            Some("True/NoCluster"),
            [PROTECTED; 3],
        ),
        // Crossplane has written an old condition back from its cache.
        (
            "condition-gone-back",
            off(),
            off(),
            Some("True/NoCluster"),
            [UNCHECKED; 3],
        ),
        (
            "just-switched-off",
            off(),
            same(),
            Some("False/Protected"),
            [NOT_SYNCED, PROTECTED, PROTECTED],
        ),
        (
            "function-behind",
            off(),
            off(),
            Some("False/Protected"),
            ["still False (Protected)"; 3],
        ),
        (
            "just-switched-on",
            same(),
            off(),
            Some("True/Unprotected"),
            [PROTECTED, ALLOWED, ALLOWED],
        ),
        (
            "orphan-pending",
            off(),
            unchecked(off()),
            Some("False/OrphanPending"),
            ["still False (OrphanPending)"; 3],
        ),
        ("restored", same(), same(), None, [PROTECTED; 3]),
        ("restored-unprotected", off(), off(), None, [UNCHECKED; 3]),
        (
            "function-down",
            off(),
            off(),
            Some("Unknown/FatalError"),
            [UNCHECKED; 3],
        ),
        (
            "function-gone",
            off(),
            unchecked(off()),
            Some("Unknown/FatalError"),
            [ALLOWED; 3],
        ),
        (
            "only-annotated",
            same(),
            unchecked(same()),
            Some("Unknown/FatalError"),
            [PROTECTED; 3],
        ),
        // Its delete reaches only the empty twin.
        (
            "twin",
            json!({"spec": {"resourceRef": {"name": "twin"}}}),
            same(),
            None,
            [ALLOWED, PROTECTED, PROTECTED],
        ),
    ]
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn a_claim_can_go_only_when_its_composite_can() -> Result<()> {
    let kube = hub().await?;
    for cloud in Cloud::BOTH {
        let kind = cloud.kind().api().kind;
        let mut expectations = Vec::new();
        for (name, claim, composite, deletable, expected) in cases(cloud) {
            let built = Built::new(&kube, kind, &format!("{}-{name}", kind.to_lowercase())).await?;
            kube.patch(&built.claim, &claim).await?;
            kube.patch(&built.composite, &composite).await?;
            if let Some(verdict) = deletable {
                built.set_deletable(&kube, verdict).await?;
            }
            expectations.extend(
                [built.claim, built.namespace, built.composite]
                    .into_iter()
                    .zip(expected),
            );
        }
        catch_up(&kube, kind).await?;
        for (at, expected) in expectations {
            answers(&kube, &at, expected).await?;
        }
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn every_kind_of_delete_is_refused_with_the_edit_that_allows_it() -> Result<()> {
    let kube = hub().await?;
    let built = Built::new(&kube, "Rosa", "every-delete").await?;
    catch_up(&kube, "Rosa").await?;
    let edit = r#"kubectl patch -n every-delete rosa/prod --type=merge -p '{"spec":{"deletionProtection":false}}'"#;
    // Argo CD prunes in the foreground. Orphaning a claim does not stop Crossplane from deleting
    // its composite.
    for propagation in ["Foreground", "Background", "Orphan"] {
        for at in [&built.claim, &built.composite, &built.namespace] {
            is_refused(kube.delete_with(at, propagation).await, edit)
                .with_context(|| format!("{at}, {propagation}"))?;
        }
    }
    // So does the namespace controller delete claims, and Crossplane the composites of a deleted
    // XRD.
    for at in [&built.claim, &built.composite] {
        let all = kube
            .collection(CLAIMS, &at.kind, at.namespace.as_deref())
            .await?;
        let all = format!("{all}?fieldSelector=metadata.name%3D{}", at.name);
        is_refused(kube.request(Method::DELETE, &all, None).await, edit)?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn a_namespace_goes_once_its_last_claim_is_unprotected() -> Result<()> {
    let kube = hub().await?;
    let (aro, rosa) = (
        Built::new(&kube, "Aro", "two-claims").await?,
        Built::new(&kube, "Rosa", "two-claims").await?,
    );
    let metadata = json!({"namespace": "two-claims", "name": "never-bound"});
    let unbound = json!({"apiVersion": CLAIMS, "kind": "Aro", "metadata": metadata, "spec": policies::spec("Aro")});
    let unbound = Ref::of(&kube.create(&unbound).await?);
    aro.unprotect(&kube).await?;
    catch_up(&kube, "Aro").await?;
    catch_up(&kube, "Rosa").await?;

    answers(&kube, &unbound, ALLOWED).await?;
    answers(&kube, &aro.claim, ALLOWED).await?;
    answers(&kube, &aro.namespace, "rosa/prod").await?;
    rosa.unprotect(&kube).await?;
    policies::delete_when_allowed(&kube, &rosa.namespace).await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn a_deletion_under_way_is_never_stopped() -> Result<()> {
    let kube = hub().await?;
    let built = Built::new(&kube, "Aro", "under-way").await?;
    built.unprotect(&kube).await?;
    kube.delete_with(&built.composite, "Foreground").await?;
    for at in [&built.claim, &built.composite] {
        kube.patch(at, &json!({"spec": {"deletionProtection": true}}))
            .await?;
    }
    catch_up(&kube, "Aro").await?;
    for at in [&built.claim, &built.composite, &built.namespace] {
        answers(&kube, at, ALLOWED).await?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn a_protected_composite_can_be_orphaned_while_paused_and_that_cannot_become_a_destroy()
-> Result<()> {
    let kube = hub().await?;
    let built = Built::new(&kube, "Aro", "orphaned").await?;
    kube.patch(
        &built.composite,
        &json!({"metadata": {"annotations": {PAUSED: "true"}}}),
    )
    .await?;
    answers(&kube, &built.composite, PROTECTED).await?;
    kube.delete_with(&built.composite, "Orphan").await?;
    answers(&kube, &built.composite, "being released").await?;
    kube.delete_with(&built.composite, "Orphan").await?;
    policies::delete_when_allowed(&kube, &built.claim).await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn a_claim_cannot_drop_its_composite_but_can_be_pointed_at_another() -> Result<()> {
    let kube = hub().await?;
    for kind in ["Aro", "Rosa"] {
        let built = Built::new(&kube, kind, "replaced").await?;
        let mut from_git = kube.get(&built.claim).await?.context("no claim")?;
        from_git["spec"] = policies::spec(kind);
        is_refused(kube.replace(&from_git).await, "use kubectl apply")?;

        from_git["metadata"] = json!({"namespace": "replaced", "name": "prod"});
        ensure!(kube.apply(&from_git).await?["spec"]["resourceRef"]["name"] == "replaced");
        kube.patch(
            &built.claim,
            &json!({"spec": {"resourceRef": {"name": "another"}}}),
        )
        .await?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn only_a_claim_that_has_lost_its_cluster_can_name_another_composite() -> Result<()> {
    let kube = hub().await?;
    let built = Built::new(&kube, "Rosa", "rebound").await?;
    for (accepted, synced, is_allowed) in [
        ("Valid", "True", false),
        ("OtherHub", "True", false),
        ("OwnedElsewhere", "True", true),
        ("Valid", "False", true),
    ] {
        let (status, time) = (accepted == "Valid", "2026-01-01T00:00:00Z");
        let conditions = json!([
            {"type": "Accepted", "status": if status { "True" } else { "False" }, "reason": accepted, "lastTransitionTime": time},
            {"type": "Synced", "status": synced, "reason": "Reconciled", "lastTransitionTime": time},
        ]);
        kube.patch_status(&built.claim, &json!({"conditions": conditions}))
            .await?;
        let patch = json!({"spec": {"resourceRef": {"name": accepted.to_lowercase()}}});
        let answer = kube.patch(&built.claim, &patch).await;
        match is_allowed {
            true => drop(answer?),
            false => is_refused(answer, "with the composite rebound")?,
        }
    }
    Ok(())
}
