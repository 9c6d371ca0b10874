//! The loop's Prometheus metrics. Labels are kinds and reasons, so their number does not grow with
//! the fleet.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use kube::runtime::reflector::Store;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use slipway_api::Reason;
use slipway_api::provider::Managed;

use super::reconcile::{ReconcileResult, Reconciled};
use crate::Severity;
use crate::shared::locked;

pub(crate) type Labels = Vec<(&'static str, String)>;
type ReadGauges = Box<dyn Fn() -> BTreeMap<Labels, i64> + Send + Sync>;

#[derive(Clone)]
pub(super) struct Metrics {
    reconciles: Family<Labels, Counter>,
    durations: Family<Labels, Histogram>,
    object_counts: Arc<Mutex<Vec<ReadGauges>>>,
}

impl Metrics {
    pub fn new(registry: &mut Registry) -> Self {
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.005, 3.0, 10));
        let metrics = Self {
            reconciles: Family::default(),
            durations: Family::new_with_constructor(histogram),
            object_counts: Arc::default(),
        };
        registry.register(
            "reconciles",
            "Reconciles of objects, by how they ended",
            metrics.reconciles.clone(),
        );
        registry.register(
            "reconcile_duration_seconds",
            "The time that a reconcile takes",
            metrics.durations.clone(),
        );
        let counts = metrics.object_counts.clone();
        register_gauges(
            registry,
            "managed_resources",
            "Objects, by their conditions.",
            move || locked(&counts).iter().flat_map(|count| count()).collect(),
        );
        metrics
    }

    pub fn record_reconcile(&self, kind: &str, result: &ReconcileResult, took: Duration) {
        let (result, reason) = match result {
            Ok(Reconciled::Settled | Reconciled::Unfinished) => ("success", Reason::Available),
            Ok(Reconciled::Paused) => ("success", Reason::ReconcilePaused),
            Ok(Reconciled::Released) => ("success", Reason::Deleted),
            Err(error) if error.severity == Severity::Waiting => ("waiting", error.reason),
            Err(error) => ("error", error.reason),
        };
        let labels = vec![
            ("kind", kind.to_owned()),
            ("result", result.into()),
            ("reason", reason.to_string()),
        ];
        self.reconciles.get_or_create(&labels).inc();
        self.durations
            .get_or_create(&vec![("kind", kind.to_owned())])
            .observe(took.as_secs_f64());
    }

    /// Includes the objects of one more kind in the gauge `managed_resources`.
    pub fn count_objects<R: Managed>(&self, store: &Store<R>) {
        let store = store.clone();
        locked(&self.object_counts).push(Box::new(move || {
            let mut counts = BTreeMap::new();
            for object in store.state() {
                *counts.entry(condition_labels(&*object)).or_default() += 1;
            }
            counts
        }));
    }
}

fn condition_labels<R: Managed>(object: &R) -> Labels {
    let [ready, synced] =
        ["Ready", "Synced"].map(|type_| object.managed_status()?.condition(type_));
    // The encoder does not escape labels, and anyone who may write a status can put any text in it.
    let word = |text: Option<&String>| match text {
        Some(text) if text.chars().all(char::is_alphanumeric) => text.clone(),
        _ => "Unknown".into(),
    };
    vec![
        ("kind", R::kind(&()).into_owned()),
        ("ready", word(ready.map(|ready| &ready.status))),
        ("synced", word(synced.map(|synced| &synced.status))),
        ("reason", word(ready.map(|ready| &ready.reason))),
    ]
}

/// Adds gauges that are computed at each scrape, so that a deleted object leaves no series behind.
pub(crate) fn register_gauges(
    registry: &mut Registry,
    name: &'static str,
    help: &'static str,
    read: impl Fn() -> BTreeMap<Labels, i64> + Send + Sync + 'static,
) {
    registry.register_collector(Box::new(Gauges {
        name,
        help,
        read: Box::new(read),
    }));
}

struct Gauges {
    name: &'static str,
    help: &'static str,
    read: ReadGauges,
}

impl fmt::Debug for Gauges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Collector for Gauges {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let mut family =
            encoder.encode_descriptor(self.name, self.help, None, MetricType::Gauge)?;
        let series = (self.read)();
        // As a family, a gauge without labels would be written with empty braces.
        if let Some(value) = series.get(&Labels::new()) {
            return ConstGauge::new(*value).encode(family);
        }
        series.into_iter().try_for_each(|(labels, value)| {
            ConstGauge::new(value).encode(family.encode_family(&labels)?)
        })
    }
}
