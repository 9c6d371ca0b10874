//! Loopback proxies between the provider and the test's servers. They record requests, inject
//! faults, and can cut the provider off at a chosen write, so the provider itself needs no hooks
//! for tests.

use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Context, Result};
use http::request::Parts;
use http::{HeaderMap, Method, Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use reqwest::Body;
use tokio::net::TcpListener;

use crate::stand_in::lock;

/// One request that went through a tap.
#[derive(Clone, Debug)]
pub struct Call {
    /// The name given to [`Taps::open`].
    pub server: &'static str,
    pub method: Method,
    pub path: String,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// 0 until it is answered.
    pub status: u16,
}

impl Call {
    pub fn is_login(&self) -> bool {
        self.path.starts_with("/v1/auth/") && self.path.ends_with("/login")
    }

    /// Whether it changes something that lasts. Logins, reviews and leader election do not.
    pub fn is_write(&self) -> bool {
        let is_passing = self.path.starts_with("/v1/auth/")
            || self.path.ends_with("reviews")
            || self.path.contains("/leases");
        self.method != Method::GET && !is_passing
    }

    /// Whether [`Taps::cut_at_write`] counts it. Writes to ProviderConfigs fall anywhere in the
    /// sequence.
    pub fn is_cuttable(&self) -> bool {
        self.is_write() && !self.path.contains("/providerconfigs/")
    }

    fn line(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    /// Digits do not count, because a repeated write has a later time and version.
    fn repeats(&self, other: &Self) -> bool {
        let gist = |call: &Self| {
            let mut body = call.body.clone();
            body.retain(|byte| !byte.is_ascii_digit());
            (call.server, call.line(), body)
        };
        gist(self) == gist(other)
    }
}

/// What a tap does in place of forwarding.
#[derive(Clone)]
pub enum Fault {
    /// Never answers.
    Hang,
    /// Answers with this status and body.
    Answer(u16, &'static str),
    /// Answers 307 with this location.
    Redirect(String),
    /// Forwards once the test has added a permit.
    Gate(Arc<tokio::sync::Semaphore>),
}

type Rule = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;

/// A set of proxies with one log, so that writes to different servers are counted in one sequence.
#[derive(Clone, Default)]
pub struct Taps(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    calls: Vec<Call>,
    rule: Option<Rule>,
    plan: Plan,
    cut: bool,
    /// The writes that have been cut at.
    cuts: Vec<Call>,
}

/// Where to cut.
#[derive(Default)]
enum Plan {
    #[default]
    Nowhere,
    AtWrite(usize),
    AtNewWrite,
    /// The write to cut at has been sent.
    Reached,
}

impl Taps {
    /// Starts a plain HTTP proxy to `upstream`, which lives as long as the test's runtime, and
    /// returns its URL.
    pub async fn open(&self, server: &'static str, upstream: &str, ca_pem: &str) -> Result<String> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        crate::pki::install_crypto_provider();
        let root = reqwest::Certificate::from_pem(ca_pem.as_bytes())?;
        let http = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([root])
            .build()?;
        let tap = Arc::new(Tap {
            taps: self.clone(),
            server,
            upstream: upstream.into(),
            http,
        });
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let _ = stream.set_nodelay(true);
                let tap = tap.clone();
                let service = service_fn(move |request| tap.clone().answer(request));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        Ok(url)
    }

    /// The requests so far that match.
    pub fn calls(&self, matching: impl Fn(&Call) -> bool) -> Vec<Call> {
        self.state()
            .calls
            .iter()
            .filter(|call| matching(call))
            .cloned()
            .collect()
    }

    pub fn count(&self, matching: impl Fn(&Call) -> bool) -> usize {
        self.state()
            .calls
            .iter()
            .filter(|call| matching(call))
            .count()
    }

    /// The writes so far, as `METHOD path`.
    pub fn writes(&self) -> Vec<String> {
        self.calls(Call::is_write).iter().map(Call::line).collect()
    }

    /// Puts each further request to `rule`, until [`Self::heal`].
    pub fn inject(&self, rule: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        self.state().rule = Some(Box::new(rule));
    }

    /// Lets `n` more writes reach their servers. The last gets no answer, and no later one is
    /// forwarded, so killing the provider once [`Self::is_cut`] is the same as a crash at that very
    /// write.
    pub fn cut_at_write(&self, n: usize) {
        self.state().plan = Plan::AtWrite(n);
    }

    /// The same for the next write that has not been cut at before. A provider that starts again
    /// may repeat a write, and would otherwise never get further.
    pub fn cut_at_new_write(&self) {
        self.state().plan = Plan::AtNewWrite;
    }

    /// The writes that have been cut at, as `METHOD path`.
    pub fn cuts(&self) -> Vec<String> {
        self.state().cuts.iter().map(Call::line).collect()
    }

    pub fn is_cut(&self) -> bool {
        self.state().cut
    }

    pub async fn wait_for_cut(&self) -> Result<()> {
        crate::wait::until("the cut", || async {
            self.is_cut().then_some(()).context("too few writes")
        })
        .await
    }

    /// Ends all faults and cuts.
    pub fn heal(&self) {
        let mut state = self.state();
        (state.rule, state.plan, state.cut) = (None, Plan::Nowhere, false);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0)
    }
}

impl State {
    /// Logs the call. Returns its place in the log, its fault, and whether it is the write to cut
    /// at.
    fn admit(&mut self, call: Call) -> (usize, Option<Fault>, bool) {
        let mut fault = self.rule.as_mut().and_then(|rule| rule(&call));
        let last = match &mut self.plan {
            Plan::Reached if call.is_write() => {
                fault = Some(Fault::Hang);
                false
            }
            Plan::AtWrite(left) if call.is_cuttable() => {
                *left -= 1;
                *left == 0
            }
            Plan::AtNewWrite => call.is_cuttable() && !self.cuts.iter().any(|it| call.repeats(it)),
            _ => false,
        };
        if last {
            self.plan = Plan::Reached;
            self.cuts.push(call.clone());
        }
        self.calls.push(call);
        (self.calls.len() - 1, fault, last)
    }
}

struct Tap {
    taps: Taps,
    server: &'static str,
    upstream: String,
    http: reqwest::Client,
}

impl Tap {
    async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Response<Body>, hyper::Error> {
        let (head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes().to_vec();
        let (index, fault, last) = self.taps.state().admit(Call {
            server: self.server,
            method: head.method.clone(),
            path: head.uri.path().into(),
            headers: head.headers.clone(),
            body: body.clone(),
            status: 0,
        });
        let canned = |status, body| {
            Response::builder()
                .status(status)
                .body(Body::from(body))
                .unwrap()
        };
        let response = match fault {
            Some(Fault::Hang) => std::future::pending().await,
            Some(Fault::Answer(status, body)) => canned(status, body),
            Some(Fault::Redirect(to)) => Response::builder()
                .status(307)
                .header("Location", to)
                .body("".into())
                .unwrap(),
            Some(Fault::Gate(_)) | None => {
                if let Some(Fault::Gate(gate)) = fault {
                    drop(gate.acquire().await);
                }
                self.forward(head, body)
                    .await
                    .unwrap_or_else(|_| canned(502, ""))
            }
        };
        if last {
            self.taps.state().cut = true;
            std::future::pending::<()>().await;
        }
        self.taps.state().calls[index].status = response.status().as_u16();
        Ok(response)
    }

    async fn forward(&self, mut head: Parts, body: Vec<u8>) -> Result<Response<Body>> {
        head.headers.remove(http::header::HOST);
        let request = self
            .http
            .request(head.method, format!("{}{}", self.upstream, head.uri))
            .headers(head.headers);
        Ok(request.body(body).send().await?.into())
    }
}
