//! What no composite speaks for: the objects of a released cluster, as any release has left them,
//! and the grants.

use anyhow::Result;
use serde_json::{Value, json};
use testkit::kube::{Ref, Scope, schemaless};

use super::{USAGES, hub};
use crate::lifecycle::CLAIMS;
use crate::lifecycle::policies::{
    delete_when_allowed, is_refused, namespace, refuses_to_delete, try_delete,
};
use crate::lifecycle::tenant::CLUSTER_LABEL;

const CLOUD: &str = "released.example.com/v1";
const CLUSTER: &str = "team-a-old";

fn crd(name: &str) -> Ref {
    Ref::cluster("apiextensions.k8s.io/v1", "CustomResourceDefinition", name)
}

fn released(api_version: &str, kind: &str, namespace: Option<&str>, name: &str) -> Value {
    let metadata = json!({"name": format!("{CLUSTER}-{name}"), "namespace": namespace, "labels": {CLUSTER_LABEL: CLUSTER}});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
}

fn usage(by: &Value, of: &Value) -> Value {
    let end = |it: &Value| json!({"apiVersion": it["apiVersion"], "kind": it["kind"], "resourceRef": {"name": it["metadata"]["name"]}});
    let namespace = of["metadata"]["namespace"].as_str();
    let mut usage = released(
        USAGES,
        if namespace.is_some() {
            "Usage"
        } else {
            "ClusterUsage"
        },
        namespace,
        "usage",
    );
    usage["spec"] = json!({"by": end(by), "of": end(of), "replayDeletion": true});
    usage
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn a_released_clusters_objects_kinds_and_namespace_stay_until_each_object_is_given_up()
-> Result<()> {
    let kube = hub().await?;
    kube.install_crds(
        &["Network", "Subnet", "Bucket"].map(|kind| schemaless(CLOUD, kind, Scope::Cluster)),
    )
    .await?;
    kube.install_crds(&[schemaless(
        "example.com/v1",
        "ProviderConfig",
        Scope::Cluster,
    )])
    .await?;
    kube.create_namespace("records").await?;
    let [network, subnet] = ["Network", "Subnet"].map(|kind| released(CLOUD, kind, None, "it"));
    let record = released("v1", "ConfigMap", Some("records"), "record");
    let objects = [
        usage(&subnet, &network),
        usage(&network, &record),
        subnet,
        network,
        record,
    ];
    kube.apply_all(&objects).await?;

    let [networks, subnets, configs] = [
        "networks.released.example.com",
        "subnets.released.example.com",
        "providerconfigs.example.com",
    ]
    .map(crd);
    let foundations = [networks, subnets, configs, namespace("records")];
    for at in objects.iter().map(Ref::of).chain(foundations.clone()) {
        refuses_to_delete(&kube, &at, CLUSTER).await?;
    }
    let all = kube.collection(CLOUD, "Network", None).await?;
    is_refused(
        kube.request(reqwest::Method::DELETE, &all, None).await,
        "which was released",
    )?;
    try_delete(&kube, &crd("buckets.released.example.com"), "Background").await?;

    let given_up =
        json!({"metadata": {"annotations": {"slipway.crossplane.io/delete-unchecked": "true"}}});
    for at in objects.iter().map(Ref::of) {
        kube.patch(&at, &given_up).await?;
        kube.delete(&at).await?;
    }
    for at in &foundations {
        delete_when_allowed(&kube, at).await?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn the_namespace_of_any_released_object_stays() -> Result<()> {
    let kube = hub().await?;
    kube.create_namespace("extras").await?;
    let extra = released("v1", "Secret", Some("extras"), "extra");
    let mut of_a_claim = usage(&extra, &extra);
    let owner = json!({"apiVersion": CLAIMS, "kind": "xRosa", "name": "old", "uid": "1"});
    of_a_claim["metadata"]["ownerReferences"] = json!([owner]);
    let at = Ref::of(&kube.create(&of_a_claim).await?);
    try_delete(&kube, &namespace("extras"), "Background").await?;
    kube.patch(&at, &json!({"metadata": {"ownerReferences": null}}))
        .await?;
    refuses_to_delete(&kube, &namespace("extras"), CLUSTER).await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn a_released_cluster_of_2023_keeps_its_objects_and_their_kinds() -> Result<()> {
    let kube = hub().await?;
    let (terraform, ec2) = ("tf.upbound.io/v1beta1", "ec2.aws.upbound.io/v1beta1");
    let kinds = [
        (terraform, "Workspace", "rosa"),
        (ec2, "Subnet", "private-subnet-c"),
        (ec2, "VPC", "unrelated"),
    ];
    kube.install_crds(
        &kinds.map(|(api_version, kind, _)| schemaless(api_version, kind, Scope::Cluster)),
    )
    .await?;
    kube.apply_all(&testkit::yaml::read(
        "package/guards/foundations-2023.yaml",
    )?)
    .await?;
    let objects = kinds.map(|(api_version, kind, key)| {
        let annotations = json!({"crossplane.io/composition-resource-name": key});
        let labels =
            json!({"crossplane.io/claim-name": "old", "crossplane.io/claim-namespace": "of-2023"});
        let metadata = json!({"name": key, "labels": labels, "annotations": annotations});
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
    });
    kube.apply_all(&objects).await?;
    let [workspace, subnet, unrelated] = objects.each_ref().map(Ref::of);
    kube.delete(&unrelated).await?;
    kube.create_namespace("of-2023").await?;
    let foundations = [
        crd("workspaces.tf.upbound.io"),
        crd("subnets.ec2.aws.upbound.io"),
        namespace("of-2023"),
    ];
    for at in &foundations {
        testkit::wait::within(
            2 * testkit::wait::DEADLINE,
            "the API server to know the Workspaces",
            || async {
                is_refused(
                    try_delete(&kube, at, "Background").await,
                    "First delete its Workspace rosa",
                )
            },
        )
        .await?;
    }
    for at in [&workspace, &subnet] {
        is_refused(kube.delete(at).await, "which was released")?;
        kube.patch(at, &json!({"metadata": {"annotations": {"slipway.crossplane.io/delete-unchecked": "true"}}}))
            .await?;
        kube.delete(at).await?;
    }
    testkit::wait::until("the kind to be free", || {
        try_delete(&kube, &foundations[1], "Background")
    })
    .await
    .map(drop)
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn the_kind_of_the_grants_stays_while_there_is_one() -> Result<()> {
    let kube = hub().await?;
    let spec = json!({"clusterRef": {"kind": "Rosa", "name": "prod"}, "role": "view"});
    let grant = json!({"apiVersion": CLAIMS, "kind": "xClusterAccess", "metadata": {"name": "held"}, "spec": spec});
    let grant = Ref::of(&kube.create(&grant).await?);
    let kinds = ["xclusteraccesses", "clusteraccesses"]
        .map(|plural| crd(&format!("{plural}.crossplane.redhat-cop.com")));
    for at in &kinds {
        refuses_to_delete(&kube, at, "would revoke every grant").await?;
    }
    kube.delete(&grant).await?;
    testkit::wait::until("the kind to be free", || {
        try_delete(&kube, &kinds[0], "Background")
    })
    .await
    .map(drop)
}
