//! What the stand-ins for cloud APIs share: a small HTTP server, faults by cluster name, and the
//! install hook.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::HeaderMap;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper_util::rt::TokioIo;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};

/// How long an install, an update or a deletion runs when it is not held.
pub(crate) const OPERATION_TIME: Duration = Duration::from_secs(1);
/// How often a waiting task looks at the state again.
pub(crate) const TICK: Duration = Duration::from_millis(50);

/// A way in which an API answers nobody for a while.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outage {
    /// 429, with `Retry-After`.
    Throttled,
    /// 503.
    Unavailable,
}

/// Says what a cluster's install has made, given the cluster's name.
pub(crate) type Hook<T> = Arc<dyn Fn(&str) -> T + Send + Sync>;

/// Calls the hook on a thread of its own, so that it may block, start a runtime or call the
/// stand-in.
pub(crate) async fn call<T: Send + 'static>(hook: Hook<T>, name: String) -> Option<T> {
    let (send, result) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || send.send(hook(&name)).is_ok());
    result.await.ok()
}

/// Faults, each set for the clusters whose names start with a prefix.
#[derive(Default)]
pub(crate) struct ByPrefix<T>(BTreeMap<String, T>);

impl<T: Default> ByPrefix<T> {
    pub fn at(&mut self, prefix: &str) -> &mut T {
        self.0.entry(prefix.into()).or_default()
    }

    pub fn lift(&mut self, prefix: &str) {
        self.0.remove(prefix);
    }

    /// The longest prefix that has this fault decides.
    pub fn find<F>(&self, name: &str, fault: impl Fn(&T) -> Option<F>) -> Option<F> {
        self.0
            .iter()
            .rev()
            .filter(|(prefix, _)| name.starts_with(*prefix))
            .find_map(|(_, faults)| fault(faults))
    }

    pub fn any(&self, name: &str, is_set: impl Fn(&T) -> bool) -> bool {
        self.find(name, |faults| is_set(faults).then_some(()))
            .is_some()
    }
}

/// The secrets that are valid for each client id. The newest is the last.
#[derive(Default)]
pub(crate) struct Secrets(BTreeMap<String, Vec<String>>);

impl Secrets {
    pub fn set(&mut self, client_id: &str, secrets: &[&str]) {
        self.0.insert(
            client_id.into(),
            secrets.iter().map(ToString::to_string).collect(),
        );
    }

    pub fn add(&mut self, client_id: &str) {
        self.0
            .entry(client_id.into())
            .or_default()
            .push(format!("platform-secret-{}", serial()));
    }

    pub fn keep_newest(&mut self, client_id: &str) {
        if let Some(secrets) = self.0.get_mut(client_id) {
            secrets.drain(..secrets.len().saturating_sub(1));
        }
    }

    pub fn newest_or_new(&mut self, client_id: &str) -> String {
        if self.0.get(client_id).is_none_or(Vec::is_empty) {
            self.add(client_id);
        }
        self.0[client_id].last().cloned().unwrap_or_default()
    }

    /// `None` for a client id that was never set.
    pub fn accepts(&self, client_id: &str, secret: &str) -> Option<bool> {
        self.0
            .get(client_id)
            .map(|secrets| secrets.iter().any(|valid| valid == secret))
    }
}

pub(crate) struct Request {
    pub method: String,
    /// As it was sent, with its escapes.
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn parameter(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }

    /// The client id in the bearer token, if that is one which [`token`] has made.
    pub fn login(&self) -> Option<String> {
        let token = self.header("authorization")?.strip_prefix("Bearer ")?;
        let claims = BASE64_URL_SAFE_NO_PAD
            .decode(token.split('.').nth(1)?)
            .ok()?;
        let claims: Value = serde_json::from_slice(&claims).ok()?;
        claims["appid"].as_str().map(Into::into)
    }

    /// Null unless the body is JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// A field of a form, or an empty string.
    pub fn field(&self, name: &str) -> String {
        form(&self.body).remove(name).unwrap_or_default()
    }
}

pub(crate) fn form(encoded: &[u8]) -> BTreeMap<String, String> {
    url::form_urlencoded::parse(encoded).into_owned().collect()
}

pub(crate) struct Reply {
    pub status: u16,
    headers: Vec<(String, String)>,
    pub body: Bytes,
}

impl Reply {
    /// No reply has this status.
    const DROPPED: u16 = 0;

    /// Closes the connection in place of an answer.
    pub fn dropped() -> Self {
        Self::empty(Self::DROPPED)
    }

    pub fn empty(status: u16) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: Bytes::new(),
        }
    }

    pub fn content(status: u16, content_type: &str, body: impl Into<Bytes>) -> Self {
        Self {
            body: body.into(),
            ..Self::empty(status)
        }
        .header("content-type", content_type)
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::content(status, "application/json", body.to_string())
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

/// A listener on a free loopback port, ready to be handed to another thread's runtime.
pub(crate) fn listen() -> Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}

/// Runs a task for each connection.
pub(crate) async fn accept<F>(
    listener: TcpListener,
    connection: impl Fn(tokio::net::TcpStream) -> F,
) -> Result<()>
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let listener = tokio::net::TcpListener::from_std(listener)?;
    loop {
        let (stream, _) = listener.accept().await?;
        let _ = stream.set_nodelay(true);
        tokio::spawn(connection(stream));
    }
}

/// Answers the requests of one connection.
pub(crate) async fn serve<F: Future<Output = Reply>>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    answer: impl Fn(Request) -> F + Clone,
) -> Result<()> {
    let service = hyper::service::service_fn(move |request: http::Request<Incoming>| {
        let answer = answer.clone();
        async move {
            let (head, body) = request.into_parts();
            let request = Request {
                method: head.method.to_string(),
                path: head.uri.path().into(),
                query: form(head.uri.query().unwrap_or_default().as_bytes()),
                headers: head.headers,
                body: body.collect().await?.to_bytes(),
            };
            let reply = answer(request).await;
            anyhow::ensure!(reply.status != Reply::DROPPED, "the reply is dropped");
            let mut response = http::Response::builder().status(reply.status);
            for (name, value) in reply.headers {
                response = response.header(name, value);
            }
            anyhow::Ok(response.body(Full::new(reply.body))?)
        }
    });
    Ok(hyper::server::conn::http1::Builder::new()
        .serve_connection(TokioIo::new(stream), service)
        .await?)
}

pub(crate) fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A number that is never given twice.
pub(crate) fn serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// A fresh id in the shape of a UUID.
pub(crate) fn uuid() -> String {
    format!(
        "{:08x}-51b0-4a7e-9c3d-{:012x}",
        Timestamp::now().subsec_nanosecond(),
        serial()
    )
}

/// A JSON Web Token that does not expire. Clients read its claims and do not check its signature.
pub(crate) fn token(mut claims: Value) -> String {
    claims["exp"] = 4_102_444_800u64.into();
    let [header, claims] = [json!({"alg": "none"}), claims]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    format!("{header}.{claims}.")
}

/// Applies a JSON merge patch: objects are merged, null removes a member, and all else replaces.
pub(crate) fn merge(target: &mut Value, patch: Value) {
    let Value::Object(changes) = patch else {
        *target = patch;
        return;
    };
    if !target.is_object() {
        *target = json!({});
    }
    for (key, value) in changes {
        if value.is_null() {
            remove(target, &key);
        } else {
            merge(&mut target[&key], value);
        }
    }
}

/// Takes a member out of an object. Null if there was none.
pub(crate) fn remove(object: &mut Value, key: &str) -> Value {
    object
        .as_object_mut()
        .and_then(|members| members.remove(key))
        .unwrap_or_default()
}
