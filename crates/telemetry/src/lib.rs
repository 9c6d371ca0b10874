//! Logs, metrics, health endpoints and shutdown for the function and the provider.
//!
//! Both servers log one JSON object per line to stderr. Each builds its own Prometheus registry and
//! passes it to [`serve`], which answers `/metrics`, `/healthz` and `/readyz` on one port. This
//! crate defines no metric of Slipway's own, only the standard [`ProcessMetrics`].

mod process;

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode, header};
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
pub use process::ProcessMetrics;
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Sends logs to stderr, one JSON object per line. `debug` applies only to Slipway's own crates.
pub fn init_logs(debug: bool) {
    let own = if debug {
        LevelFilter::DEBUG
    } else {
        LevelFilter::INFO
    };
    // The client libraries log expected 404s as errors, and quote bodies that they cannot parse,
    // which may hold secrets. Their failures reach our own logs as errors with safe text.
    let silent = ["vaultrs", "rustify", "kube_client", "kube_runtime"]
        .map(|target| (target, LevelFilter::OFF));
    // A target matches by prefix, so "slipway" covers all of the workspace's libraries.
    let filter = Targets::new()
        .with_default(LevelFilter::WARN)
        .with_target("slipway", own)
        .with_targets(silent);
    let json = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_span_list(false);
    // A second call in one process keeps the first subscriber.
    let _ = tracing_subscriber::registry()
        .with(json.with_writer(std::io::stderr))
        .with(filter)
        .try_init();
}

/// Completes on SIGTERM or SIGINT.
pub async fn shutdown_signal() {
    async fn received(kind: SignalKind) {
        match signal(kind) {
            Ok(mut signals) => drop(signals.recv().await),
            // Without a handler the signal still ends the process, but abruptly.
            Err(_) => std::future::pending().await,
        }
    }
    tokio::select! {
        () = received(SignalKind::terminate()) => {}
        () = received(SignalKind::interrupt()) => {}
    }
}

/// A flag's value that names no socket address.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0:?} is not a listen address: use IP:PORT, or :PORT for every interface")]
pub struct BadListenAddress(String);

/// Reads `IP:PORT` or Go's `:PORT`. The empty string means "do not listen".
pub fn parse_listen_address(text: &str) -> Result<Option<SocketAddr>, BadListenAddress> {
    if text.is_empty() {
        return Ok(None);
    }
    let address = match text.strip_prefix(':') {
        Some(port) => port
            .parse()
            .ok()
            .map(|port: u16| (Ipv4Addr::UNSPECIFIED, port).into()),
        None => text.parse().ok(),
    };
    address
        .map(Some)
        .ok_or_else(|| BadListenAddress(text.to_owned()))
}

/// Serves `/metrics`, `/healthz` and `/readyz` until the future is dropped.
pub async fn serve(
    listener: TcpListener,
    registry: Arc<Registry>,
    is_ready: impl Fn() -> bool + Clone + Send + Sync + 'static,
) {
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                // The usual cause is a lack of file descriptors, so an immediate retry would fail
                // too.
                tracing::warn!(%error, "cannot accept a metrics connection");
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        let (registry, is_ready) = (registry.clone(), is_ready.clone());
        let service = service_fn(move |request: http::Request<_>| {
            let response = respond(request.uri().path(), &registry, is_ready());
            std::future::ready(Ok::<_, Infallible>(response))
        });
        // The timer enables hyper's limit on how long a client may take to send its headers.
        tokio::spawn(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .serve_connection(TokioIo::new(stream), service),
        );
    }
}

fn respond(path: &str, registry: &Registry, ready: bool) -> Response<Full<Bytes>> {
    const PLAIN: &str = "text/plain; charset=utf-8";
    const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    let (status, content_type, body) = match path {
        "/metrics" => {
            let mut text = String::new();
            match prometheus_client::encoding::text::encode(&mut text, registry) {
                Ok(()) => (StatusCode::OK, OPEN_METRICS, text),
                Err(_) => (
                    StatusCode::INTERNAL_SERVER_ERROR,
                    PLAIN,
                    "cannot encode the metrics\n".into(),
                ),
            }
        }
        "/readyz" if !ready => (StatusCode::SERVICE_UNAVAILABLE, PLAIN, "not ready\n".into()),
        "/healthz" | "/readyz" => (StatusCode::OK, PLAIN, "ok\n".into()),
        _ => (
            StatusCode::NOT_FOUND,
            PLAIN,
            "try /metrics, /healthz or /readyz\n".into(),
        ),
    };
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listen_addresses_take_the_go_form_and_empty_is_off() {
        assert_eq!(parse_listen_address(""), Ok(None));
        assert_eq!(
            parse_listen_address(":8080"),
            Ok("0.0.0.0:8080".parse().ok())
        );
        assert_eq!(
            parse_listen_address("[::1]:80"),
            Ok("[::1]:80".parse().ok())
        );
        for bad in ["8080", ":", ":65536", "localhost"] {
            assert_eq!(parse_listen_address(bad), Err(BadListenAddress(bad.into())));
        }
    }

    #[test]
    fn a_server_that_is_not_ready_is_still_healthy() {
        let status = |path, ready| respond(path, &Registry::default(), ready).status().as_u16();
        assert_eq!(
            [
                status("/healthz", false),
                status("/readyz", false),
                status("/readyz", true)
            ],
            [200, 503, 200]
        );
    }
}
