//! What a GitOpsSeed puts on its cluster, and in which order.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testkit::kube::{Ref, condition, is_true, secret_data, text};
use testkit::wait;

use super::rig::{ARGO, Fleet, Member, REPOSITORY, repository_secret, seeded_objects};
use crate::provider::rig::{API, CANARY};

async fn stages(fleet: &Fleet, member: &Member) -> Result<Vec<String>> {
    let stage = |work: &Value| text(&work["metadata"]["name"]).replace("slipway-gitops-", "");
    Ok(fleet.works(member).await?.iter().map(stage).collect())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn each_stage_waits_for_the_one_before_and_says_why() -> Result<()> {
    let fleet = Fleet::start().await?;
    let [subscription, _, _, _, set, argo] = seeded_objects();
    let prod = fleet.rosa("prod").await?;
    fleet
        .seed(&prod, json!({"operator": {"catalogSource": "absent"}}))
        .await?;
    fleet.says(&prod.seed, "ClusterNotJoined").await?;

    fleet.register(&prod, json!({})).await?;
    let message = fleet.says(&prod.seed, "OperatorNotFound").await?;
    assert!(
        message.contains("from catalog absent") && message.contains("pull secret"),
        "{message}"
    );
    assert_eq!(stages(&fleet, &prod).await?, ["operator"]);

    fleet
        .seed(&prod, json!({"operator": {"catalogSource": "unpullable"}}))
        .await?;
    fleet
        .says_that(
            &prod.seed,
            "Ready",
            "OperatorNotPulled",
            "bundle unpacking failed",
        )
        .await?;
    let group = Ref {
        api_version: "operators.coreos.com/v1".into(),
        kind: "OperatorGroup".into(),
        ..subscription.clone()
    };
    let annotations =
        &fleet.remote.get(&group).await?.unwrap_or_default()["metadata"]["annotations"];
    assert_eq!(
        annotations["operatorframework.io/bundle-unpack-min-retry-interval"],
        "5m"
    );
    fleet
        .seed(
            &prod,
            json!({"operator": {"catalogSource": "uninstallable"}}),
        )
        .await?;
    fleet
        .says_that(
            &prod.seed,
            "Ready",
            "OperatorInstallFailed",
            "webhook denied",
        )
        .await?;

    // Fields that the cluster's own administrators set must survive our next apply.
    let config = json!({"env": [{"name": "DISABLE_DEFAULT_ARGOCD_INSTANCE", "value": "true"}]});
    fleet
        .remote
        .patch(&subscription, &json!({"spec": {"config": config}}))
        .await?;
    if fleet.remote.path(&argo).await.is_ok() {
        fleet.remote.delete(&argo).await?;
    }
    fleet
        .seed(&prod, json!({"operator": {"channel": "gitops-1.20"}}))
        .await?;
    fleet
        .says_that(&prod.seed, "Ready", "WaitingForArgoCD", "default Argo CD")
        .await?;
    assert_eq!(stages(&fleet, &prod).await?, ["instance", "operator"]);
    assert_eq!(fleet.remote.get(&argo).await?, None);
    let version = Ref {
        kind: "ClusterServiceVersion".into(),
        name: "openshift-gitops-operator.v1.20.0".into(),
        ..subscription.clone()
    };
    fleet
        .remote
        .patch_status(
            &version,
            &json!({"phase": "Failed", "message": "install timeout"}),
        )
        .await?;
    fleet
        .says_that(&prod.seed, "Ready", "OperatorFailed", "install timeout")
        .await?;
    fleet
        .remote
        .patch_status(&version, &json!({"phase": "Succeeded"}))
        .await?;

    let subscribed = fleet
        .remote
        .patch(&subscription, &json!({"spec": {"config": null}}))
        .await?;
    assert_eq!(subscribed["spec"]["channel"], "gitops-1.20");
    let seed = fleet.ready(&prod.seed).await?;
    assert_eq!(
        seed["status"]["atProvider"]["installedCSV"],
        "openshift-gitops-operator.v1.20.0"
    );
    let instance = fleet
        .remote
        .wait_for(&argo, "its creation", |_| true)
        .await?;
    assert_eq!(
        instance["spec"]["sso"]["provider"], "dex",
        "the operator's defaults were lost"
    );

    // An instance that is disabled later is not made again, not even by an upgrade or a change to
    // the seed.
    fleet
        .remote
        .patch(&subscription, &json!({"spec": {"config": config}}))
        .await?;
    wait::until("the instance to stay away", || async {
        fleet.remote.delete(&argo).await?;
        ensure!(
            condition(&fleet.get(&prod.seed).await?, "Ready")["reason"] == "WaitingForArgoCD",
            "it is not missed"
        );
        Ok(())
    })
    .await?;
    fleet
        .remote
        .patch_status(
            &subscription,
            &json!({"installedCSV": "openshift-gitops-operator.v1.21.0"}),
        )
        .await?;
    let is_upgraded = |work: &Value| work["status"].to_string().contains("v1.21.0");
    fleet
        .kube
        .wait_for(
            &prod.work("instance"),
            "a report on the new operator",
            is_upgraded,
        )
        .await?;
    fleet
        .seed(
            &prod,
            json!({"operator": {"channel": "gitops-1.21"}, "repository": {"revision": "v2"}}),
        )
        .await?;
    fleet
        .remote
        .wait_for(&set, "its update", |it| {
            it["spec"]["generators"][0]["git"]["revision"] == "v2"
        })
        .await?;
    assert_eq!(fleet.remote.get(&argo).await?, None);
    fleet
        .remote
        .patch(&subscription, &json!({"spec": {"config": null}}))
        .await?;
    fleet.ready(&prod.seed).await?;
    assert_eq!(
        fleet.remote.wait_for(&argo, "its return", |_| true).await?["spec"]["sso"]["provider"],
        "dex"
    );
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn argo_cd_syncs_each_folder_as_cluster_admin_and_gives_users_no_role() -> Result<()> {
    let fleet = Fleet::start().await?;
    let [subscription, _, _, _, set, argo] = seeded_objects();
    let prod = fleet.joined("prod").await?;
    fleet.seed(&prod, json!({})).await?;
    // No Application is made here, so none is healthy.
    fleet.ready(&prod.seed).await?;

    let spec = fleet
        .remote
        .wait_for(&set, "its creation", |_| true)
        .await?["spec"]
        .take();
    let folders = json!([{"path": "clusters/team-a/rosa/prod/*"}]);
    assert_eq!(
        spec["generators"],
        json!([{"git": {"repoURL": REPOSITORY, "revision": "HEAD", "directories": folders}}])
    );
    assert_eq!(
        spec["template"]["spec"]["syncPolicy"]["automated"],
        json!({"prune": true, "selfHeal": true})
    );
    assert_eq!(spec["syncPolicy"]["preserveResourcesOnDeletion"], true);
    let user =
        format!("system:serviceaccount:{ARGO}:openshift-gitops-argocd-application-controller");
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "spec": {"user": user, "resourceAttributes": {"group": "*", "resource": "*", "verb": "*"}},
    });
    assert_eq!(
        fleet.remote.create(&review).await?["status"]["allowed"],
        true
    );

    // An operator that reports nothing, as during a reinstall, holds up no change.
    fleet
        .remote
        .patch(
            &argo,
            &json!({"spec": {"rbac": {"defaultPolicy": "role:admin"}}}),
        )
        .await?;
    fleet.remote.delete(&subscription).await?;
    let moved = json!({"revision": "v2", "path": "."});
    fleet.seed(&prod, json!({"repository": moved})).await?;
    fleet.ready(&prod.seed).await?;
    let git =
        &fleet.remote.wait_for(&set, "its update", |_| true).await?["spec"]["generators"][0]["git"];
    assert_eq!(
        (&git["revision"], &git["directories"]),
        (&json!("v2"), &json!([{"path": "*"}]))
    );
    let rbac = &fleet.remote.wait_for(&argo, "its update", |_| true).await?["spec"]["rbac"];
    assert_eq!(
        (text(&rbac["defaultPolicy"]), text(&rbac["policy"])),
        ("", "g, cluster-admins, role:admin\n")
    );

    fleet
        .seed(
            &prod,
            json!({"repository": moved, "operator": {"preinstalled": true}}),
        )
        .await?;
    fleet.ready(&prod.seed).await?;
    let manifests = &fleet.get(&prod.work("operator")).await?["spec"]["workload"]["manifests"];
    assert_eq!(
        (&manifests[0]["kind"], &manifests[1]),
        (&json!("ClusterRole"), &Value::Null)
    );
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_repository_that_argo_cd_cannot_read_is_reported_until_it_trusts_the_server() -> Result<()>
{
    let fleet = Fleet::start().await?;
    let (prod, [_, _, _, _, set, _]) = (fleet.joined("prod").await?, seeded_objects());
    for (url, error, field, trust) in [
        (
            "https://private.example.com:8443/fleet.git",
            "unknown authority",
            "caBundle",
            fleet.cluster.ca_pem(),
        ),
        (
            "git@private.example.com:fleet.git",
            "key is unknown",
            "knownHosts",
            "private.example.com ssh-ed25519 AAAAC3Nz\n",
        ),
    ] {
        fleet
            .seed(&prod, json!({"repository": {"url": url}}))
            .await?;
        fleet
            .says_that(&prod.seed, "Ready", "RepositoryUnreadable", error)
            .await?;
        fleet
            .seed(
                &prod,
                json!({"repository": {"url": url, field: "-----BEGIN CERTIFICATE-----"}}),
            )
            .await?;
        fleet
            .says_that(&prod.seed, "Ready", "InvalidSpec", field)
            .await?;
        fleet
            .seed(&prod, json!({"repository": {"url": url, field: trust}}))
            .await?;
        fleet.ready(&prod.seed).await?;
    }
    fleet.remote.delete(&set).await?;
    fleet.says(&prod.seed, "ApplicationSetMissing").await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_repository_credential_goes_straight_to_the_cluster_and_is_kept_there() -> Result<()> {
    let fleet = Fleet::start().await?;
    let (prod, delivered) = (fleet.joined("prod").await?, repository_secret());
    let fields = fleet.private_repository("1").await?;
    let source = Ref::secret(&fleet.rig.namespace, "git");
    fleet.kube.delete(&source).await?;
    fleet.seed(&prod, fields).await?;
    fleet
        .says(&prod.seed, "RepositoryCredentialUnusable")
        .await?;
    assert!(!fleet.exists(&prod.work("bootstrap")).await?);

    fleet.private_repository("1").await?;
    fleet.ready(&prod.seed).await?;
    let secret = fleet.remote.get(&delivered).await?.unwrap_or_default();
    let expected = json!({"type": "git", "url": REPOSITORY, "username": "bot", "password": format!("{CANARY}-1")});
    assert_eq!(json!(secret_data(&secret)), expected);
    assert_eq!(
        secret["metadata"]["labels"]["argocd.argoproj.io/secret-type"],
        "repository"
    );

    fleet.private_repository("2").await?;
    let rotated = |found: &Value| secret_data(found)["password"].ends_with("-2");
    fleet
        .remote
        .wait_for(&delivered, "the new password", rotated)
        .await?;
    fleet.remote.delete(&delivered).await?;
    fleet
        .remote
        .wait_for(&delivered, "its return", rotated)
        .await?;

    fleet.kube.delete(&source).await?;
    fleet
        .says_that(&prod.seed, "Synced", "ReconcileError", "does not exist")
        .await?;
    assert!(
        is_true(&fleet.get(&prod.seed).await?, "Ready")
            && fleet.remote.get(&delivered).await?.is_some()
    );
    fleet.seed(&prod, json!({})).await?;
    fleet.ready(&prod.seed).await?;
    assert_eq!(fleet.remote.get(&delivered).await?, None);
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_manifest_that_the_cluster_refuses_is_named_with_the_clusters_reason() -> Result<()> {
    let fleet = Fleet::start().await?;
    let [_, _, _, binding, _, _] = seeded_objects();
    // A binding's role cannot be changed.
    let role =
        json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"});
    let metadata = json!({"name": binding.name});
    let in_the_way = json!({"apiVersion": binding.api_version, "kind": binding.kind, "metadata": metadata, "roleRef": role});
    fleet.remote.create(&in_the_way).await?;
    let prod = fleet.joined("prod").await?;
    fleet.seed(&prod, json!({})).await?;
    let message = fleet
        .says_that(&prod.seed, "Ready", "ApplyFailed", "ClusterRoleBinding")
        .await?;
    assert!(message.contains("roleRef"), "{message}");
    fleet.remote.delete(&binding).await?;
    fleet.ready(&prod.seed).await?;

    // An earlier success says nothing about a spec that the cluster has not seen.
    fleet.hub.knobs(&prod.name, |knobs| knobs.offline = true);
    fleet.says(&prod.registration, "Unavailable").await?;
    fleet.ready(&prod.seed).await?;
    fleet
        .seed(&prod, json!({"repository": {"revision": "v2"}}))
        .await?;
    fleet.says(&prod.seed, "ClusterUnavailable").await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_seed_refuses_a_bad_address_and_another_owners_cluster_or_works() -> Result<()> {
    let fleet = Fleet::start().await?;
    let prod = fleet.joined("prod").await?;
    let writes = fleet.outside_writes();
    fleet
        .seed(
            &prod,
            json!({"repository": {"url": "https://bot:token@git.example.com/fleet.git"}}),
        )
        .await?;
    assert!(
        fleet
            .says(&prod.seed, "InvalidSpec")
            .await?
            .contains("credentialsSecretRef")
    );
    fleet.seed(&prod, json!({"owner": "another/claim"})).await?;
    assert!(
        fleet
            .says(&prod.seed, "NotOurs")
            .await?
            .contains("ManagedCluster")
    );
    assert_eq!(fleet.outside_writes(), writes);

    fleet.seed(&prod, json!({})).await?;
    fleet.ready(&prod.seed).await?;
    let writes = fleet.outside_writes();
    let fields =
        json!({"clusterName": prod.name, "repository": {"url": REPOSITORY, "path": "other"}});
    let rival = json!({"apiVersion": API, "kind": "GitOpsSeed", "metadata": {"name": "rival"}, "spec": {"forProvider": fields}});
    let rival = Ref::of(&fleet.kube.apply(&rival).await?);
    assert!(
        fleet
            .says(&rival, "NotOurs")
            .await?
            .contains("ManifestWork")
    );
    assert_eq!(fleet.outside_writes(), writes);

    let mark = format!("GitOpsSeed/{}", prod.name);
    fleet
        .kube
        .patch(
            &rival,
            &json!({"spec": {"forProvider": {"adoptFrom": mark}}}),
        )
        .await?;
    fleet.ready(&rival).await?;
    fleet.says(&prod.seed, "NotOurs").await?;
    // The first has lost its works, and the second leaves what it adopted.
    for seed in [&prod.seed, &rival] {
        fleet.remove(seed).await?;
        let works = fleet.works(&prod).await?;
        assert_eq!(
            works
                .iter()
                .filter(|work| work["metadata"]["deletionTimestamp"].is_null())
                .count(),
            3
        );
    }
    fleet.finish().await
}
