//! Call metrics, under the names that functions built on Crossplane's Go SDK use.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use slipway_telemetry::ProcessMetrics;
use tonic::Code;

const METHOD: [(&str, &str); 3] = [
    ("grpc_method", "RunFunction"),
    (
        "grpc_service",
        "apiextensions.fn.proto.v1.FunctionRunnerService",
    ),
    ("grpc_type", "unary"),
];

pub struct Metrics {
    /// A call is one message, so this also counts the messages received.
    started: Counter,
    /// The calls that ended well, each with one message sent.
    answered: Counter,
    invalid: Counter,
    failed: Counter,
    seconds: Histogram,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        // Each code is there from the start, so that a rate shows its first failure.
        let handled = Family::<[(&str, &str); 1], Counter>::default();
        let [answered, invalid, failed] = ["OK", "InvalidArgument", "Internal"]
            .map(|code| handled.get_or_create(&[("grpc_code", code)]).clone());
        let seconds = Histogram::new(exponential_buckets(0.000_125, 2.0, 14));
        let metrics = Self {
            started: Counter::default(),
            answered,
            invalid,
            failed,
            seconds,
        };

        registry.register_collector(Box::new(ProcessMetrics::at_start()));
        let registry = registry.sub_registry_with_labels(
            METHOD
                .into_iter()
                .map(|(name, value)| (name.into(), value.into())),
        );
        registry.register(
            "grpc_server_started",
            "Calls started",
            metrics.started.clone(),
        );
        registry.register(
            "grpc_server_handled",
            "Calls finished, by status code",
            handled,
        );
        registry.register(
            "grpc_server_msg_received",
            "Requests received",
            metrics.started.clone(),
        );
        registry.register(
            "grpc_server_msg_sent",
            "Responses sent",
            metrics.answered.clone(),
        );
        registry.register(
            "grpc_server_handling_seconds",
            "Time taken by a call",
            metrics.seconds.clone(),
        );
        metrics
    }

    pub fn observe(&self, code: Code, taken: Duration) {
        self.started.inc();
        match code {
            Code::Ok => self.answered.inc(),
            Code::InvalidArgument => self.invalid.inc(),
            _ => self.failed.inc(),
        };
        self.seconds.observe(taken.as_secs_f64());
    }
}
