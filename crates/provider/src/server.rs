//! The life of the process: connect, wait for the CRDs, become the leader, reconcile, and stop.

use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use kube::Api;
use kube::api::{DynamicObject, ListParams};
use kube::core::ApiResource;
use slipway_clients::lenient::Named;
use slipway_telemetry as telemetry;
use tokio::net::TcpListener;
use tokio::sync::watch;

use crate::leader::Candidate;
use crate::runtime::{Controllers, Stop, register_gauges, stopped};
use crate::{Error, Options, kinds};

/// Leaves time to release the Lease within a pod's default grace period of 30 seconds.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);
const CRD_RETRY: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
enum Fatal {
    // The cause is left out, because a syntax error would quote the kubeconfig.
    #[error("cannot find an API server: run in a pod, or set KUBECONFIG to a valid kubeconfig")]
    NoCluster,
    #[error("cannot set up the Kubernetes client: {0}")]
    Client(kube::Error),
    #[error("cannot listen on {0}: {1}; choose another --metrics-address, or an empty one")]
    Listen(std::net::SocketAddr, std::io::Error),
    #[error("lost the Lease; stopping so that two providers never work at once")]
    LeaseLost,
    #[error("a watch or a controller ended unexpectedly")]
    TaskDied,
}

/// Runs the provider until it is signalled to stop, or cannot go on.
pub async fn run(options: Options) -> ExitCode {
    match serve(options).await {
        Ok(()) => {
            tracing::info!("stopped");
            ExitCode::SUCCESS
        }
        Err(error) => {
            tracing::error!("{error}");
            ExitCode::FAILURE
        }
    }
}

async fn serve(options: Options) -> Result<(), Fatal> {
    let stop = stop_on_signal();
    let config = kube::Config::infer().await.map_err(|_| Fatal::NoCluster)?;
    let kube = kube::Client::try_from(config).map_err(Fatal::Client)?;

    let mut controllers = Controllers::new(kube.clone(), options.clone(), stop.clone());
    kinds::add_all(&mut controllers, &options);
    let ready = Arc::new(AtomicBool::new(false));
    let leading = Arc::new(AtomicBool::new(false));
    serve_telemetry(&mut controllers, &options, &ready, &leading).await?;

    let namespace = options.own_namespace(&kube);
    let mut candidate = options
        .leader_election
        .then(|| Candidate::new(kube.clone(), namespace, options.lease_duration));
    let kinds = controllers.resources();
    let prepare = async {
        wait_until_served(&kube, &kinds).await;
        // Readiness must not wait for the Lease, because a rolling update stops the old leader only
        // after the new pod is ready.
        ready.store(true, Ordering::Relaxed);
        if let Some(candidate) = &mut candidate {
            candidate.acquire().await;
        }
    };
    tokio::select! {
        () = prepare => leading.store(true, Ordering::Relaxed),
        () = stopped(stop.clone()) => return Ok(()),
    };

    let work = work(controllers, stop);
    let Some(mut candidate) = candidate else {
        return work.await;
    };
    tokio::select! {
        result = work => {
            candidate.release().await;
            result
        }
        () = candidate.renew_until_lost() => Err(Fatal::LeaseLost),
    }
}

fn stop_on_signal() -> Stop {
    let (stopping, stop) = watch::channel(false);
    tokio::spawn(async move {
        telemetry::shutdown_signal().await;
        stopping.send_replace(true);
    });
    stop
}

/// Starts the server for metrics and health. It reports `ready` and `leading` as true only while
/// the watches work.
async fn serve_telemetry(
    controllers: &mut Controllers,
    options: &Options,
    ready: &Arc<AtomicBool>,
    leading: &Arc<AtomicBool>,
) -> Result<(), Fatal> {
    let Some(address) = options.metrics_address else {
        return Ok(());
    };
    let while_watches_work = |flag: &Arc<AtomicBool>| {
        let (flag, shared) = (flag.clone(), controllers.shared());
        move || flag.load(Ordering::Relaxed) && shared.health.is_working(Instant::now())
    };
    let is_ready = while_watches_work(ready);
    let is_leading = while_watches_work(leading);
    let mut registry = std::mem::take(&mut controllers.registry);
    register_gauges(
        &mut registry,
        "leader",
        "1 while this replica does the work.",
        move || [(Vec::new(), is_leading().into())].into(),
    );
    let listener = TcpListener::bind(address)
        .await
        .map_err(|error| Fatal::Listen(address, error))?;
    tracing::info!(address = %listener.local_addr().unwrap_or(address), "serving metrics and health");
    tokio::spawn(telemetry::serve(listener, Arc::new(registry), is_ready));
    Ok(())
}

/// Runs the controllers. After the first signal, the running reconciles may finish. A second
/// signal, or the timeout, cancels them.
async fn work(controllers: Controllers, stop: Stop) -> Result<(), Fatal> {
    let drain_ended = pin!(async {
        stopped(stop).await;
        tracing::info!("finishing the reconciles under way");
        drop(tokio::time::timeout(DRAIN_TIMEOUT, telemetry::shutdown_signal()).await);
    });
    tokio::select! {
        clean = controllers.run() => if clean { Ok(()) } else { Err(Fatal::TaskDied) },
        () = drain_ended => Ok(()),
    }
}

/// Crossplane may start the pod before it has created the CRDs, or granted the rights to them.
async fn wait_until_served(kube: &kube::Client, kinds: &[ApiResource]) {
    for kind in kinds {
        let api = Api::<Named<DynamicObject>>::all_with(kube.clone(), kind);
        let mut reported = None;
        while let Err(error) = api.list(&ListParams::default().limit(1)).await {
            let error = Error::kube(format_args!("list {}", kind.plural), &error);
            if reported.as_ref() != Some(&error) {
                tracing::info!(kind = kind.kind, %error, "waiting for the API server to serve a kind");
            }
            reported = Some(error);
            tokio::time::sleep(CRD_RETRY).await;
        }
    }
}
