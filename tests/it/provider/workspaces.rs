//! The provider wakes a Workspace, by an annotation, when its runner would not notice that there is
//! work.

use anyhow::Result;
use serde_json::{Value, json};
use testkit::kube::{Ref, Scope, schemaless, secret};

use super::rig::Rig;

const API: &str = "opentofu.upbound.io/v1beta1";
const PENDING: &str = "crossplane.io/external-create-pending";
const VERSIONS: &str = "slipway.crossplane.io/secret-versions";
const WOKEN: &str = "slipway.crossplane.io/woken";

fn annotation<'a>(workspace: &'a Value, key: &str) -> &'a Value {
    &workspace["metadata"]["annotations"][key]
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn a_workspace_is_woken_for_a_secret_an_interruption_or_its_interval_and_otherwise_left_alone()
-> Result<()> {
    let mut rig = Rig::start().await?;
    let kube = rig.kube.clone();
    // The runner may be installed after the provider.
    kube.install_crds(&[schemaless(API, "Workspace", Scope::Cluster)])
        .await?;
    let create = async |name: &str, labels: Value| {
        let source = json!({"namespace": rig.namespace, "name": "inputs", "key": "password"});
        let workspace = json!({
            "apiVersion": API, "kind": "Workspace",
            "metadata": {"name": name, "labels": labels, "annotations": {PENDING: "2026-01-01T00:00:00Z"}},
            "spec": {"forProvider": {"env": [{"name": "TF_VAR_password", "secretKeyRef": source}]}},
        });
        kube.create(&workspace)
            .await
            .map(|created| Ref::of(&created))
    };
    let report = async |at: &Ref, status: &str, message: &str| {
        kube.patch_status(
            at,
            &json!({"conditions": [{"type": "Synced", "status": status, "message": message}]}),
        )
        .await
    };
    let foreign = create("foreign", json!({})).await?;
    let ours = create("ours", json!({"slipway.crossplane.io/cluster": "ours"})).await?;
    let untouched = report(&foreign, "False", "cannot determine creation result").await?;

    let mut seen = kube
        .wait_for(&ours, "the versions", |it| {
            annotation(it, VERSIONS).is_string()
        })
        .await?;
    for password in ["first", "second"] {
        kube.apply(&secret(&rig.namespace, "inputs", &[("password", password)]))
            .await?;
        seen = kube
            .wait_for(&ours, password, |it| {
                annotation(it, VERSIONS) != annotation(&seen, VERSIONS)
            })
            .await?;
    }
    // The first apply is under way, so its mark must stay.
    assert!(annotation(&seen, PENDING).is_string() && annotation(&seen, WOKEN).is_null());

    // Its module may make things twice, until it says otherwise. The Secret shows that the provider
    // has looked.
    report(
        &ours,
        "False",
        "cannot determine creation result - remove the annotation",
    )
    .await?;
    for password in ["third", "fourth"] {
        kube.apply(&secret(&rig.namespace, "inputs", &[("password", password)]))
            .await?;
        seen = kube
            .wait_for(&ours, password, |it| {
                annotation(it, VERSIONS) != annotation(&seen, VERSIONS)
            })
            .await?;
    }
    assert!(annotation(&seen, PENDING).is_string());
    kube.patch(
        &ours,
        &json!({"spec": {"forProvider": {"module": slipway_clouds::aro::WORKSPACE.module}}}),
    )
    .await?;
    seen = kube
        .wait_for(&ours, "the resumption", |it| {
            annotation(it, PENDING).is_null()
        })
        .await?;
    assert!(annotation(&seen, WOKEN).is_string());

    report(&ours, "True", "").await?;
    let interval =
        |value: Value| json!({"metadata": {"annotations": {"crossplane.io/poll-interval": value}}});
    kube.patch(&ours, &interval("1s".into())).await?;
    for _ in 0..2 {
        seen = kube
            .wait_for(&ours, "a poll", |it| {
                annotation(it, WOKEN) != annotation(&seen, WOKEN)
            })
            .await?;
    }

    // A new process finds nothing to do. It has looked at every Workspace once it has marked the
    // last.
    rig.kill();
    let settled = kube.patch(&ours, &interval(Value::Null)).await?;
    let last = json!({"apiVersion": API, "kind": "Workspace", "metadata": {"name": "the-last", "labels": settled["metadata"]["labels"]}, "spec": settled["spec"]});
    let last = Ref::of(&kube.create(&last).await?);
    rig.restart(&[]).await?;
    kube.wait_for(&last, "the versions", |it| {
        annotation(it, VERSIONS).is_string()
    })
    .await?;
    assert_eq!(
        [kube.get(&ours).await?, kube.get(&foreign).await?],
        [Some(settled), Some(untouched)]
    );
    for workspace in [ours, foreign, last] {
        kube.delete(&workspace).await?;
    }
    rig.finish().await
}
