//! A relay in front of moto, which logs the requests and can refuse them.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use serde_json::json;

use super::Moto;
use crate::openshift::background::Background;
use crate::pki;
use crate::stand_in::{ByPrefix, Reply, Request, accept, form, listen, lock, serve};
use crate::traffic::{Call, Traffic};

/// The starts of the names of the actions that change nothing.
const READS: [&str; 4] = ["Get", "List", "Describe", "AssumeRole"];

/// Clones are handles to the same tap, which stops when the last is dropped.
#[derive(Clone)]
pub struct Tap {
    url: String,
    relay: Relay,
    _thread: Arc<Background>,
}

#[derive(Clone)]
struct Relay {
    moto: String,
    client: reqwest::Client,
    traffic: Traffic,
    refusals: Arc<Mutex<ByPrefix<Option<Refusal>>>>,
}

/// An error of IAM's that moto never gives.
#[derive(Clone, Copy, Debug)]
pub enum Refusal {
    AccessDenied,
    InvalidClientTokenId,
    Throttling,
}

impl Tap {
    pub fn start(moto: &Moto) -> Result<Self> {
        pki::install_crypto_provider();
        let (listener, address) = listen()?;
        let relay = Relay {
            moto: moto.url().into(),
            client: reqwest::Client::builder()
                .no_proxy()
                .tls_certs_only([])
                .build()?,
            traffic: Traffic::default(),
            refusals: Arc::default(),
        };
        let shared = relay.clone();
        let thread = Background::spawn("AWS", move || {
            accept(listener, move |stream| {
                let relay = shared.clone();
                serve(stream, move |request| {
                    // A request that has arrived is carried out and logged, even if its client dies.
                    let answer = tokio::spawn(relay.clone().answer(request));
                    async { answer.await.unwrap_or_else(|_| Reply::dropped()) }
                })
            })
        })?;
        Ok(Self {
            url: format!("http://{address}"),
            relay,
            _thread: Arc::new(thread),
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// The environment that points AWS's clients here.
    pub fn env(&self) -> Vec<(String, String)> {
        super::env_for(&self.url)
    }

    /// A call's action is the `Action` of its body.
    pub fn traffic(&self) -> &Traffic {
        &self.relay.traffic
    }

    /// Refuses the calls whose role or access key id starts with `prefix`.
    pub fn refuse(&self, prefix: &str, refusal: Option<Refusal>) {
        *lock(&self.relay.refusals).at(prefix) = refusal;
    }
}

impl Relay {
    async fn answer(self, request: Request) -> Reply {
        let is_form = request
            .header("content-type")
            .is_some_and(|kind| kind.contains("x-www-form-urlencoded"));
        let fields = form(if is_form { &request.body } else { b"" });
        let (role, login) = (
            fields.get("RoleName").map_or("", String::as_str),
            access_key_id(&request).unwrap_or_default(),
        );
        let refusal = [role, login]
            .into_iter()
            .find_map(|name| lock(&self.refusals).find(name, |refusal| *refusal));
        let reply = match refusal {
            Some(refusal) => refusal.reply(),
            None => (self.forward(&request).await).unwrap_or_else(|_| Reply::empty(502)),
        };
        let mut call = Call::new(&request, role, login, reply.status);
        call.is_write = match fields.get("Action") {
            Some(action) => !READS.iter().any(|start| action.starts_with(start)),
            None => !matches!(&*request.method, "GET" | "HEAD"),
        };
        if is_form {
            call.body = json!(fields);
        }
        self.traffic.pass(call, reply).await
    }

    async fn forward(&self, request: &Request) -> Result<Reply> {
        let mut url = url::Url::parse(&self.moto)?;
        url.set_path(&request.path);
        if !request.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&request.query);
        }
        let mut headers = request.headers.clone();
        for name in ["transfer-encoding", "expect"] {
            headers.remove(name);
        }
        let sent = self.client.request(request.method.parse()?, url);
        let response = sent.headers(headers).body(request.body.clone()).send();
        let mut response = response.await?;
        let headers = std::mem::take(response.headers_mut());
        let mut reply = Reply::empty(response.status().as_u16());
        reply.body = response.bytes().await?;
        for (name, value) in &headers {
            if !matches!(name.as_str(), "connection" | "transfer-encoding") {
                reply = reply.header(name.as_str(), value.to_str()?);
            }
        }
        Ok(reply)
    }
}

impl Refusal {
    fn reply(self) -> Reply {
        let (status, message) = match self {
            Self::AccessDenied => (403, "The caller is not authorized to perform this action"),
            Self::InvalidClientTokenId => (
                403,
                "The security token included in the request is invalid.",
            ),
            Self::Throttling => (400, "Rate exceeded"),
        };
        let error = format!("<Type>Sender</Type><Code>{self:?}</Code><Message>{message}</Message>");
        let xml = format!("<ErrorResponse><Error>{error}</Error></ErrorResponse>");
        Reply::content(status, "text/xml", xml)
    }
}

fn access_key_id(request: &Request) -> Option<&str> {
    let (_, scope) = request.header("authorization")?.split_once("Credential=")?;
    scope.split('/').next()
}
