//! Listening, and sending each request to the service that it is for.
//!
//! Some clients put a label in front of a host's name, which an IP address does not allow. They are
//! given made-up names and a proxy, whose tunnels all end here.

use std::net::TcpListener;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

use super::{Shared, entra, resources};
use crate::stand_in::{Reply, Request, accept, lock, serve};
use crate::traffic::Call;

const SUFFIX: &str = "azure.test";
pub const HOSTS: [&str; 4] = [
    "127.0.0.1",
    "login.azure.test",
    "*.login.azure.test",
    "*.blob.azure.test",
];

pub async fn run(
    direct: TcpListener,
    proxy: TcpListener,
    tls: TlsAcceptor,
    state: Shared,
) -> Result<()> {
    let connection = |stream| serve_tls(stream, tls.clone(), Arc::clone(&state));
    let tunnel = |stream| {
        let (tls, state) = (tls.clone(), Arc::clone(&state));
        async move { serve_tls(open_tunnel(stream).await?, tls, state).await }
    };
    tokio::try_join!(accept(direct, connection), accept(proxy, tunnel)).map(drop)
}

async fn open_tunnel(mut stream: TcpStream) -> Result<TcpStream> {
    // One byte at a time, so that nothing of the TLS handshake is read.
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(stream.read_u8().await?);
    }
    let head = String::from_utf8(head)?;
    let target = head
        .strip_prefix("CONNECT ")
        .and_then(|rest| rest.split(' ').next())
        .unwrap_or_default();
    let is_ours = target.ends_with(&format!(".{SUFFIX}:443"));
    let status = if is_ours {
        "200 OK"
    } else {
        "403 Not a host of the Azure stand-in"
    };
    stream
        .write_all(format!("HTTP/1.1 {status}\r\n\r\n").as_bytes())
        .await?;
    ensure!(is_ours, "refused a tunnel to {target}");
    Ok(stream)
}

async fn serve_tls(stream: TcpStream, tls: TlsAcceptor, state: Shared) -> Result<()> {
    serve(tls.accept(stream).await?, move |request| {
        let (reply, call) = route(&state, &request);
        let traffic = lock(&state).traffic.clone();
        async move {
            match call {
                Some(call) => traffic.pass(call, reply).await,
                None => reply,
            }
        }
    })
    .await
}

/// Also gives the call, if it was for Resource Manager.
fn route(shared: &Shared, request: &Request) -> (Reply, Option<Call>) {
    let mut state = lock(shared);
    state.requests += 1;
    let reply = if request
        .header("host")
        .is_some_and(|host| host.contains(".blob."))
    {
        state.answer_blob(request)
    } else if request.path == "/metadata/endpoints" {
        Reply::json(200, &endpoints(&state.url))
    } else if request.path.ends_with("/.well-known/openid-configuration") {
        entra::configuration(&state.url, request)
    } else if request.path.ends_with("/token") {
        entra::issue_token(&state, request)
    } else {
        let reply = resources::answer(&mut state, shared, request);
        let (subject, login) = (state.subject_of(&request.path), request.login());
        let call = Call {
            is_write: matches!(&*request.method, "PUT" | "PATCH" | "DELETE"),
            ..Call::new(request, subject, &login.unwrap_or_default(), reply.status)
        };
        return (reply, Some(call));
    };
    (reply, None)
}

/// Tells a client where the services of this cloud are.
fn endpoints(url: &str) -> Value {
    json!({
        "name": "StandIn",
        "resourceManager": url,
        "microsoftGraphResourceId": url,
        "authentication": {"loginEndpoint": entra::AUTHORITY, "audiences": [url], "tenant": "common", "identityProvider": "AAD"},
        "suffixes": {"storage": SUFFIX, "keyVaultDns": format!("vault.{SUFFIX}")},
    })
}
