//! What an AroMachinePools does to a cluster, and what it leaves alone.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testkit::kube::Ref;
use testkit::openshift::operators::{INFRASTRUCTURE, machine_set};

use super::crashes::{Crash, Run};
use super::day_two::{Aro, is_change, is_done, workers};
use super::rig::Fleet;

const EXAMPLE: &str = "aro-machine-pools";
const MACHINES: &str = "machine.openshift.io/v1beta1";
const AUTOSCALING: &str = "autoscaling.openshift.io/v1beta1";
const NAMESPACE: &str = "openshift-machine-api";

fn set(name: &str) -> Ref {
    Ref::namespaced(
        MACHINES,
        "MachineSet",
        NAMESPACE,
        &format!("{INFRASTRUCTURE}-{name}"),
    )
}

async fn machine_of(fleet: &Fleet, name: &str) -> Result<Value> {
    let found = fleet.remote.get(&set(name)).await?.context("no such set")?;
    Ok(found["spec"]["template"]["spec"].clone())
}

async fn scale(fleet: &Fleet, name: &str, replicas: u32) -> Result<()> {
    let patch = json!({"spec": {"replicas": replicas}});
    fleet.remote.patch(&set(name), &patch).await.map(drop)
}

async fn ranges(fleet: &Fleet) -> Result<Value> {
    let autoscalers = fleet.remote.list(AUTOSCALING, "MachineAutoscaler").await?;
    let range = |it: &Value| json!([it["spec"]["minReplicas"], it["spec"]["maxReplicas"]]);
    Ok(autoscalers.iter().map(range).collect())
}

async fn replicas(aro: &Aro) -> Result<String> {
    Ok(aro
        .operators
        .replicas()
        .await?
        .join(" ")
        .replace("slipway-", "")
        .replace("worker-eastus", "w"))
}

/// A MachineAutoscaler that somebody has made inside the cluster.
fn autoscaler_of(name: &str, most: u32) -> Value {
    let target = json!({"apiVersion": MACHINES, "kind": "MachineSet", "name": set(name).name});
    json!({
        "apiVersion": AUTOSCALING, "kind": "MachineAutoscaler", "metadata": {"namespace": NAMESPACE, "name": "theirs"},
        "spec": {"minReplicas": 1, "maxReplicas": most, "scaleTargetRef": target},
    })
}

fn pool(count: u32) -> Value {
    json!({"count": count, "zone": "1", "machineSize": "Standard_D16s_v5", "diskSizeGiB": 128})
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn pools_are_made_changed_put_to_sleep_and_removed() -> Result<()> {
    let fleet = Fleet::start().await?;
    let mut aro = Aro::new(&fleet, "prod", EXAMPLE).await?;
    let installers = machine_of(&fleet, "worker-eastus2").await?;
    aro.apply(&fleet, json!({})).await?;
    aro.reaches(&fleet, workers(6)).await?;
    assert_eq!(
        replicas(&aro).await?,
        "batch-1=0 batch-2=0 batch-3=0 db-2=2 w1=2 w2=1 w3=1"
    );
    assert_eq!(ranges(&fleet).await?, json!([[0, 2], [0, 2], [0, 1]]));
    let autoscaler = Ref::cluster(
        "autoscaling.openshift.io/v1",
        "ClusterAutoscaler",
        "default",
    );
    let autoscaler = fleet.remote.get(&autoscaler).await?.unwrap_or_default();
    assert_eq!(autoscaler["spec"]["scaleDown"]["enabled"], true);
    let mut expected = installers.clone();
    let own = json!({"vmSize": "Standard_E8s_v5", "osDisk": {"diskSizeGB": 256}, "tags": {"cost-centre": "4711"}});
    let own =
        json!({"metadata": {"labels": {"example.com/role": "db"}}, "providerSpec": {"value": own}});
    slipway_api::merge(&mut expected, own);
    assert_eq!(machine_of(&fleet, "slipway-db-2").await?, expected);
    let batch = machine_of(&fleet, "slipway-batch-3").await?;
    assert_eq!(
        batch["taints"],
        json!([{"key": "spot", "effect": "NoSchedule"}])
    );
    let azure = &batch["providerSpec"]["value"];
    assert_eq!(
        [&azure["spotVMOptions"], &azure["zone"]],
        [&json!({}), &json!("3")]
    );

    // What the autoscaler chooses stays, and what a person does to a fixed pool does not.
    scale(&fleet, "slipway-batch-1", 2).await?;
    scale(&fleet, "slipway-db-2", 7).await?;
    aro.reaches(&fleet, workers(8)).await?;
    aro.is_silent(&fleet).await?;

    let labels = json!({"example.com/role": null, "tier": "gold"});
    let pools = json!({"db": {"labels": labels}, "batch": {"taints": null}});
    aro.apply(
        &fleet,
        json!({"machinePools": pools, "tags": {"cost-centre": null, "team": "a"}}),
    )
    .await?;
    aro.reaches(&fleet, workers(8)).await?;
    let db = machine_of(&fleet, "slipway-db-2").await?;
    assert_eq!(db["metadata"]["labels"], json!({"tier": "gold"}));
    assert_eq!(db["providerSpec"]["value"]["tags"], json!({"team": "a"}));
    assert_eq!(
        machine_of(&fleet, "slipway-batch-1").await?["taints"],
        Value::Null
    );

    let asleep = json!({"batch": {"autoscaling": null, "count": 0}, "db": {"count": 0}});
    aro.apply(&fleet, json!({"workerCount": 3, "machinePools": asleep}))
        .await?;
    aro.reaches(&fleet, workers(3)).await?;
    assert_eq!(
        replicas(&aro).await?,
        "batch-1=0 batch-2=0 batch-3=0 db-2=0 w1=1 w2=1 w3=1"
    );
    assert_eq!(ranges(&fleet).await?, json!([]));
    aro.is_silent(&fleet).await?;

    let awake = json!({"batch": {"autoscaling": {"min": 2, "max": 6}, "count": null}, "db": null});
    aro.apply(&fleet, json!({"machinePools": awake})).await?;
    aro.reaches(&fleet, workers(5)).await?;
    let left = "batch-1=1 batch-2=1 batch-3=0 w1=1 w2=1 w3=1";
    assert_eq!(replicas(&aro).await?, left);
    assert_eq!(machine_of(&fleet, "worker-eastus2").await?, installers);

    fleet.remove(&aro.object).await?;
    assert_eq!(replicas(&aro).await?, left);
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn others_sets_are_left_alone_and_each_obstacle_has_a_way_out() -> Result<()> {
    let fleet = Fleet::start().await?;
    let mut aro = Aro::new(&fleet, "prod", EXAMPLE).await?;
    // The first has an installer's name, and is not for workers.
    for (name, role, zone) in [
        ("worker-eastus4", "master", "4"),
        ("slipway-gpu-1", "worker", "1"),
        ("theirs", "infra", "1"),
    ] {
        fleet
            .remote
            .create(&machine_set(name, role, zone, 1))
            .await?;
    }
    scale(&fleet, "worker-eastus1", 4).await?;
    let pools = json!({"batch": null, "db": null, "gpu": pool(3)});
    aro.apply(&fleet, json!({"workerCount": null, "machinePools": pools}))
        .await?;
    aro.fails(&fleet, "MachineSetNotOurs", "slipway-gpu-1")
        .await?;
    aro.apply(&fleet, json!({"machinePools": {"gpu": {"zone": "4"}}}))
        .await?;
    aro.fails(&fleet, "PoolElsewhere", "the zone 4").await?;
    aro.apply(
        &fleet,
        json!({"machinePools": {"gpu": null, "../x": pool(1)}}),
    )
    .await?;
    aro.fails(&fleet, "InvalidSpec", "../x").await?;
    assert_eq!(fleet.rig.taps.count(is_change), 0);

    aro.operators
        .knobs(|it| it.sizes_without_quota = vec!["Standard_D16s_v5".into()]);
    aro.apply(
        &fleet,
        json!({"machinePools": {"../x": null, "big": pool(3)}}),
    )
    .await?;
    aro.fails(&fleet, "MachinesFailed", "exceeding approved quota")
        .await?;
    let all_made = |it: &Value| it["status"]["replicas"] == 3;
    fleet
        .remote
        .wait_for(&set("slipway-big-1"), "its machines", all_made)
        .await?;
    aro.operators.knobs(|it| it.sizes_without_quota.clear());
    for machine in fleet
        .remote
        .select(MACHINES, "Machine", None, "slipway.crossplane.io/pool=big")
        .await?
    {
        fleet.remote.delete(&Ref::of(&machine)).await?;
    }
    aro.reaches(&fleet, workers(11)).await?;

    for name in ["worker-eastus1", "worker-eastus2", "worker-eastus3"] {
        scale(&fleet, name, 0).await?;
    }
    aro.apply(&fleet, json!({"machinePools": null})).await?;
    aro.fails(&fleet, "TooFewWorkers", "left with 1 workers")
        .await?;
    assert_eq!(
        replicas(&aro).await?,
        "big-1=3 gpu-1=1 theirs=1 w1=0 w2=0 w3=0 w4=1"
    );
    aro.apply(&fleet, json!({"workerCount": 3})).await?;
    aro.reaches(&fleet, workers(5)).await?;

    let theirs = autoscaler_of("worker-eastus1", 4);
    fleet.remote.create(&theirs).await?;
    aro.apply(&fleet, json!({"workerCount": 6})).await?;
    aro.fails(&fleet, "MachineSetNotOurs", "MachineAutoscaler")
        .await?;
    assert_eq!(
        replicas(&aro).await?,
        "gpu-1=1 theirs=1 w1=1 w2=1 w3=1 w4=1"
    );
    fleet.remote.delete(&Ref::of(&theirs)).await?;
    aro.reaches(&fleet, workers(8)).await?;
    assert_eq!(
        replicas(&aro).await?,
        "gpu-1=1 theirs=1 w1=2 w2=2 w3=2 w4=1"
    );

    for name in [
        "worker-eastus1",
        "worker-eastus2",
        "worker-eastus3",
        "slipway-gpu-1",
    ] {
        fleet.remote.delete(&set(name)).await?;
    }
    aro.apply(
        &fleet,
        json!({"workerCount": null, "machinePools": {"new": pool(3)}}),
    )
    .await?;
    aro.fails(&fleet, "NoWorkerTemplate", "for the pool new")
        .await?;
    fleet
        .remote
        .create(&machine_set("by-hand", "worker", "1", 0))
        .await?;
    aro.reaches(&fleet, workers(4)).await?;

    aro.site.set_up(false);
    fleet.remove(&aro.object).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn working_machines_stay_until_others_work_and_a_crowded_cluster_wakes_as_far_as_it_can()
-> Result<()> {
    let fleet = Fleet::start().await?;
    let mut aro = Aro::new(&fleet, "prod", EXAMPLE).await?;
    let mut old = pool(3);
    old["machineSize"] = "Standard_D4s_v5".into();
    let pools = json!({"batch": null, "db": null, "old": old});
    aro.apply(
        &fleet,
        json!({"workerCount": null, "maxWorkers": 9, "machinePools": pools}),
    )
    .await?;
    aro.reaches(&fleet, workers(6)).await?;
    for name in ["worker-eastus1", "worker-eastus2", "worker-eastus3"] {
        scale(&fleet, name, 0).await?;
    }
    aro.reaches(&fleet, workers(3)).await?;
    aro.operators
        .knobs(|it| it.sizes_without_quota = vec!["Standard_D16s_v5".into()]);
    aro.apply(
        &fleet,
        json!({"machinePools": {"old": null, "new": pool(3)}}),
    )
    .await?;
    aro.fails(&fleet, "MachinesFailed", "quota").await?;
    fleet
        .says_that(
            &aro.object,
            "Progressing",
            "Scaling",
            "until three other workers",
        )
        .await?;
    assert_eq!(replicas(&aro).await?, "new-1=3 old-1=3 w1=0 w2=0 w3=0");
    aro.apply(
        &fleet,
        json!({"workerCount": 3, "machinePools": {"new": {"count": 0}}}),
    )
    .await?;
    aro.reaches(&fleet, workers(3)).await?;
    assert_eq!(replicas(&aro).await?, "new-1=0 w1=1 w2=1 w3=1");

    // While it sleeps, somebody adds a set that may grow far beyond the limit.
    aro.operators.knobs(|it| it.sizes_without_quota.clear());
    fleet
        .remote
        .create(&machine_set("theirs", "infra", "1", 4))
        .await?;
    let theirs = fleet.remote.create(&autoscaler_of("theirs", 100)).await?;
    aro.apply(&fleet, json!({"machinePools": {"new": {"count": 5}}}))
        .await?;
    aro.fails(&fleet, "NoRoom", "it gets 3 fewer").await?;
    assert_eq!(replicas(&aro).await?, "new-1=2 theirs=4 w1=1 w2=1 w3=1");
    fleet.remote.delete(&Ref::of(&theirs)).await?;
    scale(&fleet, "theirs", 0).await?;
    aro.reaches(&fleet, workers(8)).await?;

    // Somebody's autoscaler holds up only the set that it stands for.
    fleet
        .remote
        .create(&autoscaler_of("slipway-new-1", 5))
        .await?;
    aro.apply(
        &fleet,
        json!({"workerCount": 4, "machinePools": {"new": {"count": 1}}}),
    )
    .await?;
    aro.fails(&fleet, "MachineSetNotOurs", "MachineAutoscaler")
        .await?;
    assert_eq!(replicas(&aro).await?, "new-1=5 theirs=0 w1=2 w2=1 w3=1");
    fleet.remove(&aro.object).await?;
    fleet.finish().await
}

/// Makes the pools, and then removes one and resizes the first workers.
async fn life(fleet: &mut Fleet, name: &str, crash: Crash) -> Result<Value> {
    let mut aro = Aro::new(fleet, name, EXAMPLE).await?;
    let mut run = Run::counting(fleet, crash, is_change);
    let mut states = Vec::new();
    for (edit, count) in [
        (
            json!({"workerCount": 5, "machinePools": {"batch": {"zone": "1"}}}),
            7,
        ),
        (
            json!({"workerCount": 4, "machinePools": {"batch": null}}),
            6,
        ),
    ] {
        aro.apply(run.fleet, edit).await?;
        run.until(&aro.object, |it| is_done(it, &workers(count)))
            .await?;
        states.push(json!([replicas(&aro).await?, ranges(run.fleet).await?]));
    }
    run.ensure_crashed(crash)?;
    run.remove(&aro.object).await?;
    Ok(states.into())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn pools_survive_a_crash_at_each_write() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let expected = json!([
        ["batch-1=0 db-2=2 w1=2 w2=2 w3=1", [[0, 5]]],
        ["db-2=2 w1=2 w2=1 w3=1", []]
    ]);
    assert_eq!(life(&mut fleet, "unbroken", Crash::Never).await?, expected);
    // Two of the installer's sets grow; two sets and two autoscalers are made; one set shrinks; and
    // an autoscaler and its set are deleted.
    let writes = fleet
        .rig
        .taps
        .count(|call| is_change(call) && call.status < 300);
    assert_eq!(writes, 9, "{:#?}", fleet.outside_writes());
    for n in 1..=writes {
        let end = life(&mut fleet, &format!("crash-{n}"), Crash::After(n)).await?;
        assert_eq!(end, expected, "after write {n}");
    }
    fleet.finish().await
}
