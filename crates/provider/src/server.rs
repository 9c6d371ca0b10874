//! The life of the process: connect, wait for the CRDs, lead, work, stop.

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

use super::controller::{Controllers, Stop, stopped};
use super::leader::Candidate;
use super::metrics::register_gauges;
use super::{Error, Options};

/// Leaves time to release the Lease within a pod's default 30 seconds.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);
const CRD_RETRY: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
enum Fatal {
    // The cause is left out, as a kubeconfig's syntax error quotes the file.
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
    let (stopping, stop) = watch::channel(false);
    tokio::spawn(async move {
        telemetry::shutdown_signal().await;
        stopping.send_replace(true);
    });
    let config = kube::Config::infer().await.map_err(|_| Fatal::NoCluster)?;
    let kube = kube::Client::try_from(config).map_err(Fatal::Client)?;

    let mut controllers = Controllers::new(kube.clone(), options.clone(), stop.clone());
    super::add_kinds(&mut controllers);
    let [ready, leading] = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
    let while_working = |flag: &Arc<AtomicBool>| {
        let (flag, health) = (flag.clone(), controllers.health());
        move || flag.load(Ordering::Relaxed) && health.is_working(Instant::now())
    };
    let (is_ready, is_leading) = (while_working(&ready), while_working(&leading));
    let mut registry = std::mem::take(&mut controllers.registry);
    register_gauges(&mut registry, "leader", "1 while this replica does the work.", move || {
        [(Vec::new(), is_leading().into())].into()
    });
    if let Some(address) = options.metrics_address {
        let listener = TcpListener::bind(address).await.map_err(|error| Fatal::Listen(address, error))?;
        tracing::info!(address = %listener.local_addr().unwrap_or(address), "serving metrics and health");
        tokio::spawn(telemetry::serve(listener, Arc::new(registry), is_ready));
    }

    let namespace = options.leader_election_namespace.as_deref().unwrap_or(kube.default_namespace());
    let mut candidate =
        options.leader_election.then(|| Candidate::new(kube.clone(), namespace, options.lease_duration));
    let kinds = controllers.resources();
    let prepare = async {
        wait_until_served(&kube, &kinds).await;
        // Before leading: a rolling update stops the old leader only when its successor is ready.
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
    let Some(mut candidate) = candidate else { return work.await };
    tokio::select! {
        result = work => {
            candidate.release().await;
            result
        }
        () = candidate.keep() => Err(Fatal::LeaseLost),
    }
}

/// The first signal lets the passes under way finish. A second one, or the timeout, cuts them short.
async fn work(controllers: Controllers, stop: Stop) -> Result<(), Fatal> {
    let impatience = pin!(async {
        stopped(stop).await;
        tracing::info!("finishing the passes under way");
        drop(tokio::time::timeout(DRAIN_TIMEOUT, telemetry::shutdown_signal()).await);
    });
    tokio::select! {
        clean = controllers.run() => if clean { Ok(()) } else { Err(Fatal::TaskDied) },
        () = impatience => Ok(()),
    }
}

/// Crossplane may start the pod before it has made the CRDs, or granted the rights to them.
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
