//! The loop's Prometheus metrics. Labels are kinds and reasons, so their number does not grow with the fleet.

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

use super::pass::Outcome;
use super::shared::locked;
use super::{Error, Severity};

type Labels = Vec<(&'static str, String)>;
type Reading = Box<dyn Fn() -> BTreeMap<Labels, i64> + Send + Sync>;

#[derive(Clone)]
pub(super) struct Metrics {
    passes: Family<Labels, Counter>,
    durations: Family<Labels, Histogram>,
    object_counts: Arc<Mutex<Vec<Reading>>>,
}

impl Metrics {
    pub fn new(registry: &mut Registry) -> Self {
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.005, 3.0, 10));
        let metrics = Self {
            passes: Family::default(),
            durations: Family::new_with_constructor(histogram),
            object_counts: Arc::default(),
        };
        registry.register("reconciles", "Passes over objects, by how they ended", metrics.passes.clone());
        registry.register("reconcile_duration_seconds", "The time that a pass takes", metrics.durations.clone());
        let counts = metrics.object_counts.clone();
        register_gauges(registry, "managed_resources", "Objects, by their conditions.", move || {
            locked(&counts).iter().flat_map(|count| count()).collect()
        });
        metrics
    }

    pub fn record_pass(&self, kind: &str, result: &Result<Outcome, Error>, took: Duration) {
        let (result, reason) = match result {
            Ok(Outcome::Settled | Outcome::Unfinished) => ("success", Reason::Available),
            Ok(Outcome::Paused) => ("success", Reason::ReconcilePaused),
            Ok(Outcome::Released) => ("success", Reason::Deleted),
            Err(error) if error.severity == Severity::Waiting => ("waiting", error.reason),
            Err(error) => ("error", error.reason),
        };
        let labels = vec![("kind", kind.to_owned()), ("result", result.into()), ("reason", reason.to_string())];
        self.passes.get_or_create(&labels).inc();
        self.durations.get_or_create(&vec![("kind", kind.to_owned())]).observe(took.as_secs_f64());
    }

    pub fn count_objects<R: Managed>(&self, store: &Store<R>) {
        let store = store.clone();
        locked(&self.object_counts).push(Box::new(move || {
            let mut counts = BTreeMap::new();
            for object in store.state() {
                let [ready, synced] = ["Ready", "Synced"].map(|type_| object.managed_status()?.condition(type_));
                // The encoder does not escape labels, and anyone who may write a status can put anything in it.
                let word = |text: Option<&String>| {
                    text.filter(|text| text.chars().all(char::is_alphanumeric)).map_or("Unknown".into(), String::clone)
                };
                let labels = vec![
                    ("kind", R::kind(&()).into_owned()),
                    ("ready", word(ready.map(|ready| &ready.status))),
                    ("synced", word(synced.map(|synced| &synced.status))),
                    ("reason", word(ready.map(|ready| &ready.reason))),
                ];
                *counts.entry(labels).or_default() += 1;
            }
            counts
        }));
    }
}

/// Adds gauges that are worked out at each scrape, so that a deleted object leaves no series behind.
pub(super) fn register_gauges(
    registry: &mut Registry,
    name: &'static str,
    help: &'static str,
    read: impl Fn() -> BTreeMap<Labels, i64> + Send + Sync + 'static,
) {
    registry.register_collector(Box::new(Gauges { name, help, read: Box::new(read) }));
}

struct Gauges {
    name: &'static str,
    help: &'static str,
    read: Reading,
}

impl fmt::Debug for Gauges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Collector for Gauges {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let (mut family, series) =
            (encoder.encode_descriptor(self.name, self.help, None, MetricType::Gauge)?, (self.read)());
        // As a family, a gauge without labels would be written with empty braces.
        if let Some(value) = series.get(&Labels::new()) {
            return ConstGauge::new(*value).encode(family);
        }
        series.into_iter().try_for_each(|(labels, value)| ConstGauge::new(value).encode(family.encode_family(&labels)?))
    }
}
