//! Deleting a native cluster, or its claim.

use anyhow::Result;
use serde_json::{Value, json};
use slipway_api::provider::API_VERSION;
use testkit::kube::{Kube, Ref};
use testkit::yaml;

use super::{Built, hub};
use crate::lifecycle::policies::{self, catch_up, delete_when_allowed, is_refused, try_delete};

fn example(kind: &str, name: &str) -> Result<Value> {
    let file = format!("examples/provider/{}-cluster.yaml", kind.to_lowercase());
    let mut cluster = yaml::read(file)?.remove(0);
    cluster["metadata"] = json!({"name": name, "labels": {"crossplane.io/composite": name}});
    Ok(cluster)
}

/// Gives the composite a native cluster in place of its Workspace.
async fn make_native(kube: &Kube, kind: &str, composite: &Ref) -> Result<Ref> {
    let cluster = Ref::of(&kube.create(&example(kind, &composite.name)?).await?);
    let reference = json!({"apiVersion": API_VERSION, "kind": cluster.kind, "name": cluster.name});
    kube.patch(composite, &json!({"spec": {"resourceRefs": [reference]}}))
        .await?;
    catch_up(kube, kind).await?;
    Ok(cluster)
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn a_native_cluster_goes_only_with_its_unprotected_composite() -> Result<()> {
    let kube = hub().await?;
    for kind in ["Aro", "Rosa"] {
        let name = format!("native-{}", kind.to_lowercase());
        let built = Built::new(&kube, kind, &name).await?;
        let cluster = make_native(&kube, kind, &built.composite).await?;
        for at in [&built.claim, &built.composite, &built.namespace] {
            let answer = try_delete(&kube, at, "Background").await;
            is_refused(answer, "destroy a protected cluster")?;
        }
        let crd = format!("{}clusters.slipway.crossplane.io", kind.to_lowercase());
        let crd = Ref::cluster("apiextensions.k8s.io/v1", "CustomResourceDefinition", &crd);
        let answer = try_delete(&kube, &crd, "Background").await;
        is_refused(answer, "a cluster depends on this")?;

        built.unprotect(&kube).await?;
        catch_up(&kube, kind).await?;
        let answer = kube.delete(&cluster).await;
        is_refused(answer, &format!("not its {kind}Cluster"))?;
        kube.delete_with(&built.composite, "Foreground").await?;
        delete_when_allowed(&kube, &cluster).await?;

        let mut released = example(kind, &format!("{name}-released"))?;
        released["metadata"]["labels"]["slipway.crossplane.io/cluster"] = name.as_str().into();
        let answer = kube.delete(&Ref::of(&kube.create(&released).await?)).await;
        is_refused(answer, "was released or is being restored")?;
        let alone = kube.create(&example(kind, "alone")?).await?;
        kube.delete(&Ref::of(&alone)).await?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn a_refusal_says_whether_an_adopted_cluster_would_be_destroyed() -> Result<()> {
    let kube = hub().await?;
    for (name, destroys, harm) in [
        ("adopted-kept", false, "would stop managing"),
        ("adopted-destroyed", true, "would destroy"),
    ] {
        kube.create_namespace(name).await?;
        let mut composite = policies::composite("Rosa", name, name);
        composite["spec"]["adopt"] = json!({"id": "a".repeat(32), "destroyWithClaim": destroys});
        let composite = Ref::of(&kube.create(&composite).await?);
        let cluster = make_native(&kube, "Rosa", &composite).await?;
        for at in [&composite, &policies::namespace(name), &cluster] {
            is_refused(try_delete(&kube, at, "Background").await, harm)?;
        }
    }
    Ok(())
}
