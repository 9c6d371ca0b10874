//! What a FleetRegistration puts on the hub, and what it leaves alone.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testkit::hub::{self, Hub, Product};
use testkit::kube::{ApiError, Ref, is_true, items};
use testkit::{wait, yaml};

use super::rig::{CLUSTERS, Fleet, Member, OWNER, is_settled, seeded_objects};
use crate::provider::rig::force_delete;

const SET: &str = "cluster.open-cluster-management.io/clusterset";

fn foreign_cluster(member: &Member, metadata: Value) -> Value {
    let mut cluster = json!({"apiVersion": CLUSTERS, "kind": "ManagedCluster", "metadata": metadata, "spec": {"hubAcceptsClient": true}});
    cluster["metadata"]["name"] = member.name.as_str().into();
    cluster
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn the_examples_work_on_their_own() -> Result<()> {
    let fleet = Fleet::start().await?;
    let (legacy, path) = (fleet.member("legacy")?, "clusters/team-a/rosa/legacy");
    fleet
        .rig
        .vault
        .kv_put("secret", path, legacy.entry())
        .await?;
    let registration = fleet
        .kube
        .apply(&yaml::read("examples/provider/fleet-registration.yaml")?[0])
        .await?;
    let registration = fleet.ready(&Ref::of(&registration)).await?;
    assert_eq!(
        registration["status"]["atProvider"],
        json!({"clusterName": "legacy", "clusterSet": "production", "hub": "ACM"})
    );
    let on = json!({"enabled": true});
    assert_eq!(
        fleet.get(&hub::addon_config("legacy")).await?["spec"],
        json!({"applicationManager": on, "certPolicyController": on, "policyController": on, "searchCollector": {"enabled": false}})
    );

    // The seed needs neither the registration nor Vault.
    let orphan = json!({"spec": {"deletionPolicy": "Orphan"}});
    fleet
        .remove(&Ref::of(
            &fleet.kube.patch(&Ref::of(&registration), &orphan).await?,
        ))
        .await?;
    fleet
        .rig
        .vault
        .delete(&format!("secret/metadata/{path}"))
        .await?;
    let seed = fleet
        .kube
        .apply(&yaml::read("examples/provider/gitops-seed.yaml")?[0])
        .await?;
    fleet.ready(&Ref::of(&seed)).await?;
    for object in seeded_objects() {
        assert!(fleet.remote.get(&object).await?.is_some(), "{object}");
    }
    fleet.finish().await
}

/// Without this, the other tests could pass under RBAC that a real hub's webhook would refuse.
#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn the_hub_demands_the_rights_to_accept_a_cluster_and_to_join_a_set() -> Result<()> {
    let fleet = Fleet::start().await?;
    let (namespace, cluster) = (
        &fleet.rig.namespace,
        foreign_cluster(&fleet.member("prod")?, json!({})),
    );
    let user = fleet.rig.server.with_token(
        &fleet
            .kube
            .service_account_token(namespace, "weaker")
            .await?,
    )?;
    for (right, words) in [
        ("managedclusters/accept", "HubAcceptsClient"),
        ("managedclustersets/join", "ClusterSet"),
    ] {
        let mut rbac = yaml::read("package/rbac/provider-fleet.yaml")?;
        rbac[0]["rules"] = items(&rbac[0]["rules"])
            .iter()
            .filter(|rule| rule["resources"][0] != right)
            .cloned()
            .collect();
        rbac.iter_mut()
            .for_each(|object| object["metadata"]["name"] = "weaker".into());
        rbac[1]["roleRef"]["name"] = "weaker".into();
        rbac[1]["subjects"] =
            json!([{"kind": "ServiceAccount", "namespace": namespace, "name": "weaker"}]);
        fleet.kube.apply_all(&rbac).await?;
        wait::until(&format!("a refusal for want of {right}"), || async {
            let refusal = user
                .dry_run(&cluster)
                .await
                .err()
                .map(|error| error.to_string())
                .unwrap_or_default();
            ensure!(refusal.contains(words), "the answer is {refusal:?}");
            Ok(())
        })
        .await?;
    }
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn labels_set_and_addons_follow_the_spec_and_the_hubs_own_fields_stay() -> Result<()> {
    let fleet = Fleet::start().await?;
    let prod = fleet.rosa("prod").await?;
    fleet
        .register(
            &prod,
            json!({"clusterSet": "a", "labels": {"vendor": "auto-detect", "tier": "gold"}}),
        )
        .await?;
    fleet.ready(&prod.registration).await?;
    let theirs = json!({
        "metadata": {"labels": {"theirs": "x"}},
        "spec": {"managedClusterClientConfigs": [{"url": "https://api.example.com"}], "taints": [{"key": "a", "effect": "NoSelect"}]},
    });
    let before = fleet.kube.patch(&prod.managed_cluster, &theirs).await?;

    let addons = json!({"policyController": false});
    fleet
        .register(
            &prod,
            json!({"clusterSet": "b", "labels": {"vendor": "auto-detect"}, "addons": addons}),
        )
        .await?;
    fleet.ready(&prod.registration).await?;
    let labels = json!({"name": prod.name, "vendor": "OpenShift", "theirs": "x", SET: "b"});
    let after = fleet.get(&prod.managed_cluster).await?;
    assert_eq!(
        (&after["metadata"]["labels"], &after["spec"]),
        (&labels, &before["spec"])
    );
    assert_eq!(
        fleet.get(&hub::addon_config(&prod.name)).await?["spec"]["policyController"]["enabled"],
        false
    );

    fleet
        .kube
        .patch(
            &prod.managed_cluster,
            &json!({"metadata": {"labels": {SET: "c"}}}),
        )
        .await?;
    fleet.kube.delete(&hub::addon_config(&prod.name)).await?;
    fleet
        .kube
        .wait_for(&prod.managed_cluster, "its set", |found| {
            found["metadata"]["labels"] == labels
        })
        .await?;
    fleet
        .kube
        .wait_for(&hub::addon_config(&prod.name), "its return", |_| true)
        .await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_bad_name_or_label_never_reaches_the_hub() -> Result<()> {
    let fleet = Fleet::start().await?;
    let prod = fleet.rosa("prod").await?;
    for name in ["Prod", "a.b", "a/b", "", &"a".repeat(64)] {
        let refusal = fleet
            .register(&prod, json!({"clusterName": name}))
            .await
            .unwrap_err();
        assert_eq!(ApiError::code_of(&refusal), Some(422), "{name}");
    }
    for fields in [
        json!({"clusterName": "local-cluster"}),
        json!({"labels": {"local-cluster": "true"}}),
    ] {
        fleet.register(&prod, fields).await?;
        assert!(
            fleet
                .says(&prod.registration, "InvalidSpec")
                .await?
                .contains("local-cluster")
        );
    }
    assert_eq!(fleet.outside_writes(), [""; 0]);
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn the_hubs_product_is_found_by_discovery() -> Result<()> {
    let fleet = Fleet::start().await?;
    let crd = |name| Ref::cluster("apiextensions.k8s.io/v1", "CustomResourceDefinition", name);
    fleet
        .remove(&crd(
            "klusterletaddonconfigs.agent.open-cluster-management.io",
        ))
        .await?;
    fleet
        .remove(&crd("multiclusterengines.multicluster.openshift.io"))
        .await?;
    // That ACM's API group is served proves nothing.
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let names = json!({"kind": "Other", "plural": "others"});
    let other = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "others.agent.open-cluster-management.io"},
        "spec": {"group": "agent.open-cluster-management.io", "names": names, "scope": "Cluster", "versions": [version]},
    });
    fleet.kube.install_crds(&[other]).await?;

    let prod = fleet.rosa("prod").await?;
    fleet
        .register(&prod, json!({"addons": {"searchCollector": true}}))
        .await?;
    let message = fleet.says(&prod.registration, "HubUnsupported").await?;
    assert!(
        message.contains("plain Open Cluster Management") && message.contains("install ACM or MCE"),
        "{message}"
    );
    assert_eq!(fleet.outside_writes(), [""; 0]);

    Hub::install(&fleet.kube, Product::Mce).await?;
    assert_eq!(
        fleet.ready(&prod.registration).await?["status"]["atProvider"]["hub"],
        "MCE"
    );
    Hub::install(&fleet.kube, Product::Acm).await?;
    fleet
        .kube
        .wait_for(&hub::addon_config(&prod.name), "its creation", |_| true)
        .await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_cluster_or_namespace_that_is_not_ours_is_neither_taken_nor_deleted() -> Result<()> {
    let fleet = Fleet::start().await?;
    let [unmarked, marked, the_hub, namespace] = [
        fleet.rosa("unmarked").await?,
        fleet.rosa("marked").await?,
        fleet.rosa("hub").await?,
        fleet.rosa("ns").await?,
    ];
    fleet
        .kube
        .create(&foreign_cluster(&unmarked, json!({})))
        .await?;
    fleet
        .kube
        .create(&foreign_cluster(
            &marked,
            json!({"annotations": {OWNER: "another/claim"}}),
        ))
        .await?;
    fleet
        .kube
        .create(&foreign_cluster(
            &the_hub,
            json!({"labels": {"local-cluster": "true"}}),
        ))
        .await?;
    fleet.kube.create_namespace(&namespace.name).await?;
    let cases = [
        (&unmarked, false, "was not made by Slipway"),
        (&marked, true, "belongs to another/claim"),
        (&the_hub, true, "is the hub itself"),
        (&namespace, true, "the hub would delete it"),
    ];
    for (member, adopt, words) in cases {
        fleet.register(member, json!({"adopt": adopt})).await?;
        fleet
            .says_that(&member.registration, "Ready", "NotOurs", words)
            .await?;
        fleet.remove(&member.registration).await?;
    }
    assert_eq!(fleet.outside_writes(), [""; 0]);

    let at = hub::addon_config(&unmarked.name);
    let metadata = json!({"namespace": at.namespace, "name": at.name});
    let mut chosen = json!({"apiVersion": at.api_version, "kind": at.kind, "metadata": metadata});
    for addon in [
        "applicationManager",
        "certPolicyController",
        "policyController",
        "searchCollector",
    ] {
        chosen["spec"][addon] = json!({"enabled": false});
    }
    let chosen =
        testkit::wait::until("the cluster's namespace", || fleet.kube.create(&chosen)).await?;
    for (member, fields) in [
        (&unmarked, json!({"adopt": true})),
        (&marked, json!({"adoptFrom": "another/claim"})),
    ] {
        fleet.register(member, fields).await?;
        fleet.ready(&member.registration).await?;
        let mark = &fleet.get(&member.managed_cluster).await?["metadata"]["annotations"][OWNER];
        assert_eq!(*mark, format!("FleetRegistration/{}", member.name));
    }

    assert_eq!(fleet.get(&at).await?["spec"], chosen["spec"]);

    // A cluster that was handed on is no longer ours to detach.
    fleet
        .kube
        .patch(
            &unmarked.managed_cluster,
            &json!({"metadata": {"annotations": {OWNER: "successor"}}}),
        )
        .await?;
    let unadopted = json!({"metadata": {"annotations": {"slipway.crossplane.io/adopted": null}}, "spec": {"forProvider": {"adopt": false}}});
    fleet.kube.patch(&unmarked.registration, &unadopted).await?;
    fleet.says(&unmarked.registration, "NotOurs").await?;
    // Nor is one that was adopted, whatever the deletion policy.
    for member in [&unmarked, &marked] {
        fleet.remove(&member.registration).await?;
        assert!(
            fleet.get(&member.managed_cluster).await?["metadata"]["deletionTimestamp"].is_null()
        );
    }
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_hundred_reconciles_a_restart_and_a_restore_write_nothing() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let prod = fleet.rosa("prod").await?;
    let fields = json!({"labels": {"cloud": "auto-detect"}, "reimport": "from the start"});
    fleet.register(&prod, fields.clone()).await?;
    fleet
        .seed(&prod, fleet.private_repository("1").await?)
        .await?;
    fleet.ready(&prod.registration).await?;
    fleet.ready(&prod.seed).await?;
    fleet.rig.wait_for_reconciles(&prod.seed, 2).await?;

    let delivered = || {
        anyhow::Ok(
            fleet
                .cluster
                .server()
                .writes()?
                .iter()
                .filter(|it| it.resource == "secrets")
                .count(),
        )
    };
    let deliveries = delivered()?;
    let (writes, logins) = (fleet.rig.taps.writes(), prod.oauth.attempts());
    let vault_calls = fleet
        .rig
        .taps
        .count(|call| call.server == "vault" && call.path.contains("/data/"));
    for _ in 0..2 {
        fleet.rig.restart(&["--poll-interval=10ms"]).await?;
        tokio::try_join!(
            fleet.rig.wait_for_reconciles(&prod.registration, 50),
            fleet.rig.wait_for_reconciles(&prod.seed, 50)
        )?;
    }
    assert_eq!(fleet.rig.taps.writes(), writes);

    // A restored object has a new UID and no status.
    let outside = fleet.outside_writes();
    fleet.rig.kill();
    for object in [&prod.registration, &prod.seed] {
        force_delete(&fleet.kube, object).await?;
    }
    fleet.register(&prod, fields).await?;
    fleet
        .seed(&prod, fleet.private_repository("1").await?)
        .await?;
    fleet.rig.restart(&[]).await?;
    fleet.ready(&prod.registration).await?;
    fleet.ready(&prod.seed).await?;
    assert_eq!(
        (fleet.outside_writes(), prod.oauth.attempts(), delivered()?),
        (outside, logins, deliveries)
    );
    // Each of the three starts checks the provider's credential once, reading it and the cluster's
    // entry.
    assert_eq!(
        fleet
            .rig
            .taps
            .count(|call| call.server == "vault" && call.path.contains("/data/")),
        vault_calls + 6
    );
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn with_vault_sealed_running_clusters_are_untouched_and_new_ones_wait() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let (running, new) = (fleet.joined("running").await?, fleet.rosa("new").await?);
    fleet
        .seed(&running, fleet.private_repository("1").await?)
        .await?;
    fleet.ready(&running.seed).await?;

    fleet.rig.vault.seal().await?;
    fleet.rig.restart(&[]).await?;
    let writes = fleet.outside_writes();
    fleet.register(&new, json!({})).await?;
    assert!(
        fleet
            .says(&new.registration, "VaultSealed")
            .await?
            .contains("unseal")
    );
    for object in [&running.registration, &running.seed] {
        fleet.rig.wait_for_reconciles(object, 3).await?;
        assert!(is_settled(&fleet.get(object).await?), "{object}");
    }
    // What needs Vault says so, and costs a running cluster neither its readiness nor a write.
    fleet.register(&running, json!({"reimport": "now"})).await?;
    fleet.private_repository("2").await?;
    for object in [&running.registration, &running.seed] {
        fleet
            .says_that(object, "Synced", "ReconcileError", "sealed")
            .await?;
        assert!(is_true(&fleet.get(object).await?, "Ready"), "{object}");
    }
    assert_eq!(fleet.outside_writes(), writes);

    fleet.rig.vault.unseal().await?;
    for object in [&new.registration, &running.registration, &running.seed] {
        fleet.ready(object).await?;
    }
    fleet.imports(&running, 2).await?;
    fleet.finish().await
}
