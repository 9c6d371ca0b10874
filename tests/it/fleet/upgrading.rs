//! What a ClusterUpgrade does to a cluster, and what it leaves alone.

use anyhow::Result;
use serde_json::{Value, json};
use testkit::kube::{Ref, Scope, schemaless};
use testkit::openshift::operators::{Course, cluster_version};

use super::crashes::{Crash, Run};
use super::day_two::{Aro, INSTALLED, is_change, is_done, running};
use super::rig::Fleet;

const EXAMPLE: &str = "cluster-upgrade";
const GATE: &str = "ack-4.19-removed-apis";

async fn ask_from_inside(fleet: &Fleet, version: &str) -> Result<()> {
    let patch = json!({"spec": {"desiredUpdate": {"version": version, "image": null}}});
    fleet
        .remote
        .patch(&cluster_version(), &patch)
        .await
        .map(drop)
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn an_upgrade_names_each_obstacle_and_goes_on_once_it_is_removed() -> Result<()> {
    let fleet = Fleet::start().await?;
    let mut aro = Aro::new(&fleet, "prod", EXAMPLE).await?;
    aro.operators
        .add_gate(GATE, "Check for removed APIs.")
        .await?;
    aro.operators.add_gate("ack-4.20-later", "Not yet.").await?;
    aro.operators.use_managed_identities(None).await?;
    aro.operators.knobs(|it| {
        it.is_update_service_down = true;
        it.withheld = vec!["4.20.14".into()];
        it.risky = vec!["4.20.13".into()];
        it.objection = Some("an operator is too old".into());
        it.refusal = Some("the signature is wrong".into());
        it.control_plane = Course::Fails("etcd is degraded".into());
        it.workers = Course::Fails("cannot drain a node".into());
    });
    aro.apply(
        &fleet,
        json!({"version": "4.20.14", "acknowledgeUpgradeTo": "4.19"}),
    )
    .await?;
    aro.fails(
        &fleet,
        "UpgradeNotOffered",
        "cannot fetch the updates of stable-4.20",
    )
    .await?;
    aro.operators.knobs(|it| it.is_update_service_down = false);
    aro.fails(&fleet, "UpgradeNotOffered", "On offer: 4.20.40, ")
        .await?;
    aro.apply(&fleet, json!({"version": "4.20.13"})).await?;
    aro.fails(&fleet, "UpgradeNotOffered", "Disks may attach slowly")
        .await?;
    aro.apply(&fleet, json!({"version": "4.20.15"})).await?;
    aro.fails(
        &fleet,
        "UpgradeNotAcknowledged",
        "this: Check for removed APIs; check it",
    )
    .await?;
    aro.is_silent(&fleet).await?;
    aro.apply(&fleet, json!({"acknowledgeUpgradeTo": "4.20"}))
        .await?;
    aro.fails(&fleet, "IdentitiesNotPrepared", "--upgradeable-to 4.20.15")
        .await?;
    aro.operators
        .use_managed_identities(Some("4.20.15"))
        .await?;
    aro.fails(&fleet, "UpgradeBlocked", "an operator is too old")
        .await?;
    assert_eq!(
        aro.operators.version().await?["spec"]["desiredUpdate"]["version"],
        INSTALLED
    );
    aro.operators.knobs(|it| it.objection = None);
    aro.fails(&fleet, "UpgradeBlocked", "the signature is wrong")
        .await?;

    // A refused request that is no longer wanted must not start later.
    aro.apply(&fleet, json!({"version": INSTALLED})).await?;
    aro.reaches(&fleet, running(INSTALLED)).await?;
    assert_eq!(
        aro.operators.version().await?["spec"]["desiredUpdate"],
        Value::Null
    );
    aro.operators.knobs(|it| it.refusal = None);
    assert_eq!(aro.operators.history().await?, [INSTALLED]);

    aro.apply(&fleet, json!({"version": "4.20.15"})).await?;
    let seen = aro
        .fails(&fleet, "UpgradeFailed", "etcd is degraded")
        .await?;
    assert_eq!([&seen["version"], &seen["workerVersion"]], [INSTALLED; 2]);
    aro.operators
        .knobs(|it| it.control_plane = Course::Finishes);
    let seen = aro
        .fails(&fleet, "UpgradeFailed", "cannot drain a node")
        .await?;
    assert_eq!(
        [&seen["version"], &seen["workerVersion"]],
        ["4.20.15", INSTALLED]
    );
    let pool = Ref::cluster(
        "machineconfiguration.openshift.io/v1",
        "MachineConfigPool",
        "worker",
    );
    fleet
        .remote
        .patch(&pool, &json!({"spec": {"paused": true}}))
        .await?;
    aro.fails(&fleet, "UpgradeBlocked", "worker is paused")
        .await?;
    aro.operators.knobs(|it| it.workers = Course::Stalls);
    fleet
        .remote
        .patch(&pool, &json!({"spec": {"paused": false}}))
        .await?;
    fleet
        .says_that(
            &aro.object,
            "Progressing",
            "Upgrading",
            "the workers are following",
        )
        .await?;
    aro.is_silent(&fleet).await?;
    aro.operators.knobs(|it| it.workers = Course::Finishes);
    aro.reaches(&fleet, running("4.20.15")).await?;
    aro.is_silent(&fleet).await?;

    let acks = Ref::namespaced("v1", "ConfigMap", "openshift-config", "admin-acks");
    let acks = fleet.remote.get(&acks).await?.unwrap_or_default();
    assert_eq!(acks["data"], json!({GATE: "true"}));
    assert_eq!(aro.operators.history().await?, [INSTALLED, "4.20.15"]);
    fleet.remove(&aro.object).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn an_upgrade_from_inside_is_neither_fought_nor_undone() -> Result<()> {
    let fleet = Fleet::start().await?;
    let mut aro = Aro::new(&fleet, "prod", EXAMPLE).await?;
    let (api, namespace) = (
        "upgrade.managed.openshift.io/v1alpha1",
        "openshift-managed-upgrade-operator",
    );
    fleet
        .remote
        .install_crds(&[schemaless(api, "UpgradeConfig", Scope::Namespaced)])
        .await?;
    fleet.remote.create_namespace(namespace).await?;
    let scheduled = json!({
        "apiVersion": api, "kind": "UpgradeConfig", "metadata": {"namespace": namespace, "name": "managed-upgrade-config"},
        "spec": {"desired": {"version": "4.19.30"}},
    });
    fleet.remote.apply(&scheduled).await?;
    aro.apply(&fleet, json!({"version": "4.19.25"})).await?;
    aro.fails(&fleet, "UpgradeBlocked", "scheduled an upgrade to 4.19.30")
        .await?;

    aro.operators
        .knobs(|it| it.refusal = Some("not now".into()));
    ask_from_inside(&fleet, "4.19.30").await?;
    aro.fails(&fleet, "UpgradeBlocked", "somebody has asked for 4.19.30")
        .await?;
    fleet.remote.delete(&Ref::of(&scheduled)).await?;
    aro.operators
        .knobs(|it| (it.refusal, it.control_plane) = (None, Course::Stalls));
    fleet
        .says_that(&aro.object, "Progressing", "Upgrading", "to 4.19.30")
        .await?;
    aro.operators
        .knobs(|it| it.control_plane = Course::Finishes);
    aro.reaches(&fleet, running("4.19.30")).await?;

    // A change of the nodes' configuration is no upgrade.
    aro.operators.knobs(|it| it.workers = Course::Stalls);
    let pool = Ref::cluster(
        "machineconfiguration.openshift.io/v1",
        "MachineConfigPool",
        "worker",
    );
    fleet
        .remote
        .patch(
            &pool,
            &json!({"spec": {"configuration": {"name": "other"}}}),
        )
        .await?;
    aro.is_silent(&fleet).await?;
    aro.reaches(&fleet, running("4.19.30")).await?;

    aro.site.set_up(false);
    aro.fails(&fleet, "ClusterUnreachable", "").await?;
    fleet.remove(&aro.object).await?;
    assert_eq!(fleet.rig.taps.count(is_change), 0);
    fleet.finish().await
}

/// A minor upgrade of a cluster on which somebody once forced an update.
async fn life(fleet: &mut Fleet, name: &str, crash: Crash) -> Result<Value> {
    let mut aro = Aro::new(fleet, name, EXAMPLE).await?;
    aro.operators
        .add_gate(GATE, "Check for removed APIs.")
        .await?;
    let forced = json!({"spec": {"desiredUpdate": {"force": true}}});
    fleet.remote.patch(&cluster_version(), &forced).await?;
    let mut run = Run::counting(fleet, crash, is_change);
    aro.apply(run.fleet, json!({})).await?;
    run.until(&aro.object, |it| is_done(it, &running("4.20.15")))
        .await?;
    run.ensure_crashed(crash)?;
    run.remove(&aro.object).await?;
    let spec = &aro.operators.version().await?["spec"];
    Ok(json!([
        spec["channel"],
        spec["desiredUpdate"],
        aro.operators.history().await?
    ]))
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn an_upgrade_survives_a_crash_at_each_write_and_is_never_forced() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let update = json!({"version": "4.20.15", "image": "quay.example.com/ocp-release:4.20.15"});
    let expected = json!(["stable-4.20", update, [INSTALLED, "4.20.15"]]);
    assert_eq!(life(&mut fleet, "unbroken", Crash::Never).await?, expected);
    // The channel, the acknowledgement and the request.
    let writes = fleet
        .rig
        .taps
        .count(|call| is_change(call) && call.status < 300);
    assert_eq!(writes, 3, "{:#?}", fleet.outside_writes());
    for n in 1..=writes {
        let end = life(&mut fleet, &format!("crash-{n}"), Crash::After(n)).await?;
        assert_eq!(end, expected, "after write {n}");
    }
    fleet.finish().await
}
