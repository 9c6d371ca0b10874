//! Call metrics, under the names that functions built on Crossplane's Go SDK use.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use tonic::Code;

const METHOD: [(&str, &str); 3] = [
    ("grpc_method", "RunFunction"),
    ("grpc_service", "apiextensions.fn.proto.v1.FunctionRunnerService"),
    ("grpc_type", "unary"),
];

pub struct Metrics {
    started: Counter,
    handled: Family<[(&'static str, &'static str); 1], Counter>,
    seconds: Histogram,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let metrics = Self {
            started: Counter::default(),
            handled: Family::default(),
            seconds: Histogram::new(exponential_buckets(0.000_125, 2.0, 14)),
        };
        let registry =
            registry.sub_registry_with_labels(METHOD.into_iter().map(|(name, value)| (name.into(), value.into())));
        registry.register("grpc_server_started", "Calls started", metrics.started.clone());
        registry.register("grpc_server_handled", "Calls finished, by status code", metrics.handled.clone());
        registry.register("grpc_server_handling_seconds", "Time taken by a pass", metrics.seconds.clone());
        metrics
    }

    pub fn observe(&self, code: Code, taken: Duration) {
        let code = match code {
            Code::Ok => "OK",
            Code::InvalidArgument => "InvalidArgument",
            _ => "Internal",
        };
        self.started.inc();
        self.handled.get_or_create(&[("grpc_code", code)]).inc();
        self.seconds.observe(taken.as_secs_f64());
    }
}
