//! Deleting a Workspace, and restoring composed objects.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use slipway_api::record_copy::ASK_VAULT;
use testkit::kube::{Kube, Ref};

use super::{Built, USAGES, WORKSPACES, hub};
use crate::lifecycle::CLAIMS;
use crate::lifecycle::policies::{self, catch_up, delete_when_allowed, is_refused, try_delete};

const COMPOSITE_LABEL: &str = "crossplane.io/composite";

fn workspace(name: &str) -> Value {
    json!({
        "apiVersion": WORKSPACES,
        "kind": "Workspace",
        "metadata": {"name": name, "labels": {COMPOSITE_LABEL: name}},
        "spec": {"forProvider": {"source": "Inline", "module": ""}},
    })
}

async fn with_workspace(kube: &Kube, name: &str) -> Result<(Built, Ref)> {
    let built = Built::new(kube, "Rosa", name).await?;
    let workspace = Ref::of(&kube.create(&workspace(name)).await?);
    catch_up(kube, "Rosa").await?;
    Ok((built, workspace))
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn a_workspace_goes_only_with_its_composite() -> Result<()> {
    let kube = hub().await?;
    for propagation in ["Foreground", "Background"] {
        let name = format!("workspace-{}", propagation.to_lowercase());
        let (built, workspace) = with_workspace(&kube, &name).await?;
        is_refused(
            try_delete(&kube, &workspace, "Background").await,
            &format!("the Rosa {name}/prod"),
        )?;
        built.unprotect(&kube).await?;
        catch_up(&kube, "Rosa").await?;
        is_refused(kube.delete(&workspace).await, "not its Workspace")?;

        kube.delete_with(&built.composite, propagation).await?;
        delete_when_allowed(&kube, &workspace).await?;
    }
    kube.delete(&Ref::of(&kube.create(&workspace("somebody-elses")).await?))
        .await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn a_composition_can_drop_the_workspace_of_an_unprotected_claim_only() -> Result<()> {
    let kube = hub().await?;
    let (built, workspace) = with_workspace(&kube, "workspace-dropped").await?;
    kube.patch(
        &workspace,
        &json!({"metadata": {"labels": {COMPOSITE_LABEL: null}}}),
    )
    .await?;
    is_refused(kube.delete(&workspace).await, "spec.deletionProtection")?;
    built.unprotect(&kube).await?;
    delete_when_allowed(&kube, &workspace).await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn nothing_is_composed_once_a_teardown_has_begun() -> Result<()> {
    let kube = hub().await?;
    let (leaving, staying) = (
        Built::new(&kube, "Aro", "leaving").await?,
        Built::new(&kube, "Aro", "staying").await?,
    );
    let compose = async |name: &str, owner: &Ref| {
        let uid = kube.get(owner).await?.context("no composite")?["metadata"]["uid"].take();
        let mut object = workspace(name);
        object["metadata"]["labels"]["slipway.crossplane.io/cluster"] = name.into();
        object["metadata"]["ownerReferences"] =
            json!([{"apiVersion": CLAIMS, "kind": "xAro", "name": owner.name, "uid": uid}]);
        kube.apply_as("apiextensions.crossplane.io/composed/0a1b2c", &object)
            .await
    };
    compose("in-time", &leaving.composite).await?;
    leaving.unprotect(&kube).await?;
    kube.delete_with(&leaving.composite, "Foreground").await?;
    catch_up(&kube, "Aro").await?;

    is_refused(
        compose("latecomer", &leaving.composite).await,
        "its composite is being deleted",
    )?;
    compose("in-time", &leaving.composite).await?;
    compose("anothers", &staying.composite).await.map(drop)
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn only_crossplane_creates_an_object_that_a_composite_owns() -> Result<()> {
    let kube = hub().await?;
    let owned = |name: &str, api_version: &str| {
        let mut object = workspace(name);
        let uid = "00000000-0000-4000-8000-000000000000";
        object["metadata"]["ownerReferences"] =
            json!([{"apiVersion": api_version, "kind": "xAro", "name": "old", "uid": uid}]);
        object
    };
    is_refused(
        kube.create(&owned("stale", CLAIMS)).await,
        "Remove metadata.ownerReferences",
    )?;
    is_refused(
        kube.apply(&owned("stale", CLAIMS)).await,
        "Remove metadata.ownerReferences",
    )?;
    kube.create(&workspace("stale")).await?;
    kube.create(&owned("another-projects", "example.com/v1"))
        .await?;
    kube.apply_as(
        "apiextensions.crossplane.io/composed/0a1b2c",
        &owned("composed", CLAIMS),
    )
    .await
    .map(drop)
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn a_composite_is_restored_only_if_nothing_else_knows_its_resources() -> Result<()> {
    let kube = hub().await?;
    let uncopied = policies::composite("Rosa", "backed-up", "backed-up");
    let mut copied = uncopied.clone();
    copied["metadata"]["annotations"][ASK_VAULT] = "true".into();
    let mut only_recorded = uncopied.clone();
    only_recorded["spec"]["resourceRefs"][1] =
        json!({"apiVersion": USAGES, "kind": "Usage", "name": "version-check-uses-record"});
    let mut empty = uncopied.clone();
    empty["spec"]["resourceRefs"] = Value::Null;
    let access = json!({
        "apiVersion": CLAIMS,
        "kind": "xClusterAccess",
        "metadata": {"name": "backed-up"},
        "spec": {
            "clusterRef": {"kind": "Rosa", "name": "prod"},
            "role": "view",
            "deliverTo": {"vault": true},
            "claimRef": {"apiVersion": CLAIMS, "kind": "ClusterAccess", "namespace": "backed-up", "name": "prod"},
            "resourceRefs": [{"apiVersion": "slipway.crossplane.io/v1alpha1", "kind": "AccessGrant", "name": "grant"}],
        },
    });
    for composite in [&copied, &only_recorded, &empty, &access] {
        is_refused(kube.create(composite).await, "the claim backed-up/prod")?;
    }
    kube.create(&uncopied).await?;
    let made = policies::create_as_crossplane(&kube, &access).await?;
    kube.delete(&Ref::of(&made)).await
}
