//! One call.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use jiff::Timestamp;
use slipway_engine::{Engine, Verdict};
use slipway_wire::proto::{RunFunctionRequest, RunFunctionResponse};
use tonic::{Request, Response, Status};

use super::metrics::Metrics;
use crate::grpc::function_runner_service_server::FunctionRunnerService;

pub struct Service {
    engine: Engine,
    metrics: Metrics,
}

impl Service {
    pub fn new(metrics: Metrics) -> Self {
        Self {
            engine: slipway_clouds::engine(),
            metrics,
        }
    }

    fn answer(&self, request: &RunFunctionRequest) -> Result<RunFunctionResponse, Status> {
        // After a gRPC error Crossplane changes nothing, which is also the right end for a bug of
        // ours.
        let answer = catch_unwind(AssertUnwindSafe(|| {
            self.engine.run(request, Timestamp::now())
        }))
        .map_err(|_| {
            Status::internal("the function failed on this request; its log has the place")
        })?
        .map_err(|error| Status::invalid_argument(error.to_string()))?;
        match &answer.verdict {
            Verdict::Fetch => tracing::debug!("asked for required resources"),
            Verdict::Refused(errors) => {
                tracing::debug!(codes = ?errors.iter().map(|diagnostic| diagnostic.reason).collect::<Vec<_>>(), "refused")
            }
            Verdict::Composed { .. } => tracing::debug!("composed"),
        }
        Ok(answer.response)
    }
}

#[tonic::async_trait]
impl FunctionRunnerService for Service {
    /// A reconcile is short and never waits, so it runs where it is called.
    async fn run_function(
        &self,
        request: Request<RunFunctionRequest>,
    ) -> Result<Response<RunFunctionResponse>, Status> {
        let (started, request) = (Instant::now(), request.get_ref());
        let tag = request.meta.as_ref().map_or("", |meta| meta.tag.as_str());
        let _span =
            tracing::info_span!("run_function", tag = %slipway_api::shortened(tag, 64)).entered();
        let answer = self.answer(request);
        if let Err(status) = &answer {
            tracing::warn!("{}", status.message());
        }
        self.metrics.observe(
            answer
                .as_ref()
                .map_or_else(Status::code, |_| tonic::Code::Ok),
            started.elapsed(),
        );
        answer.map(Response::new)
    }
}
