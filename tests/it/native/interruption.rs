//! A life ends as an unbroken one does, if a write's reply is lost or the provider dies before it.
//!
//! By default, one life of each sort is interrupted at the first write of each kind. With
//! `SLIPWAY_EVERY_WRITE` set, each single write gets a life of its own. The values `drop` and
//! `kill` choose one of the two faults, and any other value chooses both.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};
use slipway_api::provider::KNOWN_CLUSTER;
use testkit::kube::text;
use testkit::tools;
use testkit::traffic::{Call, Fate};
use testkit::wait::until;

use super::cluster::{Cluster, kind_of};
use super::hub::{Hub, same};
use super::lives::Life;

/// The one write whose result cannot be found again: an OIDC configuration has no name and no tag.
const UNFINDABLE: &str = "POST oidc_configs";
/// More at once would make a wait run out of time on two cores.
const SIDE_BY_SIDE: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    DroppedReply,
    Kill,
}

/// The writes at which a life is interrupted.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Moment {
    Never,
    FirstOfEachKind,
    /// Counted from 1, across all services.
    Nth(usize),
}

/// How a life has gone.
#[derive(Default)]
struct Record {
    writes: usize,
    kinds: BTreeSet<String>,
    interrupted: Vec<String>,
}

struct Run<'a> {
    life: Life,
    moment: Moment,
    cluster: Cluster<'a>,
    record: Arc<Mutex<Record>>,
}

/// Holds kills back until every cluster has stored the id of its OIDC configuration. Otherwise a
/// kill that is meant for one life could make another lose its configuration.
type Gate = Arc<OnceLock<()>>;

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and moto"]
async fn a_dropped_reply_or_a_kill_at_any_write_changes_nothing() -> Result<()> {
    let hub = &Hub::share().await?;
    let every_write = std::env::var("SLIPWAY_EVERY_WRITE").unwrap_or_default();
    let mut plan = Vec::from(Life::ALL.map(|life| (life, Moment::Never)));
    if every_write.is_empty() {
        let first_of_each = Life::ALL.map(|life| (life, Moment::FirstOfEachKind));
        plan.extend(first_of_each);
        let ends = live(hub, Fault::DroppedReply, &plan).await?;
        let (unbroken, dropped) = ends.split_at(Life::ALL.len());
        compare(dropped, unbroken)?;
        compare(&live(hub, Fault::Kill, &first_of_each).await?, unbroken)?;
        return hub.finish().await;
    }

    let faults = match &*every_write {
        "drop" => &[Fault::DroppedReply][..],
        "kill" => &[Fault::Kill],
        _ => &[Fault::DroppedReply, Fault::Kill],
    };
    let unbroken = live(hub, Fault::DroppedReply, &plan).await?;
    let each =
        |end: &End| Vec::from_iter((1..=end.record.writes).map(|n| (end.life, Moment::Nth(n))));
    let plan: Vec<_> = unbroken.iter().flat_map(each).collect();
    for &fault in faults {
        let mut done = 0;
        for batch in plan.chunks(SIDE_BY_SIDE) {
            compare(&live(hub, fault, batch).await?, &unbroken)?;
            done += batch.len();
            tools::note(&format!("{fault:?}: {done} of {} writes", plan.len()));
        }
    }
    hub.finish().await
}

/// Checks that each life was interrupted as planned, and has ended as the unbroken one of its sort.
fn compare(ends: &[End], unbroken: &[End]) -> Result<()> {
    for end in ends {
        let model = unbroken
            .iter()
            .find(|it| it.life == end.life)
            .context("no unbroken life")?;
        let interrupted = &end.record.interrupted;
        same(&end.clouds, model.clouds.clone())
            .with_context(|| format!("{:?} after {interrupted:?}", end.life))?;
        if end.moment == Moment::FirstOfEachKind {
            ensure!(
                model
                    .record
                    .kinds
                    .iter()
                    .all(|kind| interrupted.contains(kind)),
                "only {interrupted:?}"
            );
        } else {
            same(interrupted.len(), json!(1))?;
        }
    }
    Ok(())
}

struct End {
    life: Life,
    moment: Moment,
    clouds: Value,
    record: Record,
}

/// Lives these lives side by side.
async fn live(hub: &Hub, fault: Fault, plan: &[(Life, Moment)]) -> Result<Vec<End>> {
    let gate = Gate::default();
    let mut runs = Vec::new();
    for &(life, moment) in plan {
        let run = Run {
            life,
            moment,
            cluster: life.prepare(hub).await?,
            record: Arc::default(),
        };
        run.arm(fault, gate.clone());
        runs.push(run);
    }
    // The life that loses its first OIDC configuration goes ahead, because its own kill cannot wait.
    let ahead = Vec::from_iter(runs.iter().filter(|run| run.loses_oidc_config()));
    let ends = try_join_all(runs.iter().map(async |run| {
        if !run.loses_oidc_config() {
            try_join_all(ahead.iter().map(|run| run.has_oidc_config())).await?;
        }
        run.live().await
    }));
    let opened = async {
        try_join_all(runs.iter().map(Run::has_oidc_config)).await?;
        gate.get_or_init(|| ());
        anyhow::Ok(())
    };
    Ok(tokio::try_join!(ends, opened)?.0)
}

impl Run<'_> {
    fn loses_oidc_config(&self) -> bool {
        self.life == Life::Rosa && matches!(self.moment, Moment::FirstOfEachKind | Moment::Nth(1))
    }

    async fn has_oidc_config(&self) -> Result<()> {
        if self.life != Life::Rosa {
            return Ok(());
        }
        until("the OIDC configuration to be stored", || async {
            let object = self
                .cluster
                .hub
                .kube
                .get(&self.cluster.at)
                .await?
                .unwrap_or_default();
            ensure!(text(&object["metadata"]["annotations"][KNOWN_CLUSTER]).contains("oidcConfig"));
            Ok(())
        })
        .await
    }

    fn arm(&self, fault: Fault, gate: Gate) {
        static ONE_KILL_AT_A_TIME: Mutex<()> = Mutex::new(());
        let (hub, moment) = (self.cluster.hub, self.moment);
        let (record, provider) = (Arc::clone(&self.record), Arc::clone(&hub.provider));
        let hook = move |call: &Call| {
            if !record
                .lock()
                .expect("no hook panics")
                .is_interrupted_at(call, moment)
            {
                return Fate::Sent;
            }
            if fault == Fault::Kill {
                if kind_of(call) != UNFINDABLE {
                    gate.wait();
                }
                let _turn = ONE_KILL_AT_A_TIME.lock();
                provider.kill();
                provider.revive().expect("the provider starts again");
            }
            Fate::Dropped
        };
        for traffic in [
            hub.azure.traffic(),
            hub.ocm.traffic(),
            hub.aws.traffic().clone(),
        ] {
            traffic.on_write(&self.cluster.name, hook.clone());
        }
    }

    async fn live(&self) -> Result<End> {
        let Self { life, moment, .. } = *self;
        let clouds = life
            .live(&self.cluster, usize::from(self.loses_oidc_config()))
            .await;
        let record = std::mem::take(&mut *self.record.lock().expect("no hook panics"));
        let clouds = clouds
            .with_context(|| format!("{life:?}, {moment:?}, after {:?}", record.interrupted))?;
        Ok(End {
            life,
            moment,
            clouds,
            record,
        })
    }
}

impl Record {
    fn is_interrupted_at(&mut self, call: &Call, moment: Moment) -> bool {
        let kind = format!("{} {}", kind_of(call), variant_of(call));
        self.writes += 1;
        let is_new = self.kinds.insert(kind.clone());
        let is_due =
            moment == Moment::Nth(self.writes) || (is_new && moment == Moment::FirstOfEachKind);
        self.interrupted.extend(is_due.then_some(kind));
        is_due
    }
}

/// Tells apart the writes that have one method and path, and different purposes.
fn variant_of(call: &Call) -> Value {
    let body = &call.body;
    if call.method != "PATCH" {
        return json!([body["type"], body["upgrade_type"]]);
    }
    let changed = [body, &body["properties"]]
        .into_iter()
        .filter_map(Value::as_object);
    json!([
        Vec::from_iter(changed.flat_map(|it| it.keys())),
        body["enabled"]
    ])
}
