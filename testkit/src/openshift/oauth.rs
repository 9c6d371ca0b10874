//! A stand-in for OpenShift's OAuth server.
//!
//! kube-apiserver does not serve OAuth discovery, so the API URL is a front that answers that one
//! path and passes everything else through, the caller's token included. The tokens are real ones,
//! of a ServiceAccount that is bound to `cluster-admin`.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION};
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio_rustls::TlsAcceptor;

use super::Background;
use crate::kube::{ApiServer, Kube, Ref, secret, secret_data, text};
use crate::pki;
use crate::stand_in::lock;

/// The namespace of the ServiceAccounts that stand for users.
pub(super) const USERS: &str = "openshift-authentication";
const KUBEADMIN: &str = "kubeadmin";
const SHORTEST_KUBEADMIN_PASSWORD: usize = 23;

type Reply = Response<Full<Bytes>>;
type LoginCheck = Arc<dyn Fn(&str, &str) -> bool + Send + Sync>;

/// A way for the OAuth server to differ from the usual.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    /// 401 for the right password too, as in the minutes after an install.
    NotReady,
    /// Discovery names an `http://` endpoint.
    PlainHttp,
    /// A login is redirected to the login endpoint again, without a token.
    Redirects,
    /// A login ends in a redirect that carries `error=access_denied`.
    Denies,
    /// Any password is right, so that one server can play many clusters, each with a login of its
    /// own.
    AnyPassword,
}

/// One user's way in. Its two listeners close when it is dropped.
pub struct OAuth {
    shared: Arc<Shared>,
    _servers: Background,
}

struct Shared {
    api_url: String,
    oauth_url: String,
    real_url: String,
    /// The `Authorization` header of the right user name and password.
    basic: Mutex<String>,
    account: String,
    http: reqwest::Client,
    admin: Kube,
    /// What the API URL serves.
    api_tls: Mutex<TlsAcceptor>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    quirk: Option<Quirk>,
    check: Option<LoginCheck>,
    refusals_left: usize,
    attempts: usize,
    tokens: Vec<String>,
    /// How many of the first tokens no longer work.
    revoked: usize,
    kubeadmin: Option<Kubeadmin>,
}

/// The Secret that holds kubeadmin's hash.
struct Kubeadmin {
    /// A Secret that is created anew is ignored.
    uid: String,
    /// When it was last read. Any write ends the user's sessions.
    resource_version: String,
}

impl OAuth {
    pub(super) fn start(server: &ApiServer, username: &str, password: &str) -> Result<Self> {
        let listen = || {
            TcpListener::bind((Ipv4Addr::LOCALHOST, crate::ports::free()?))
                .map_err(anyhow::Error::from)
        };
        let (api, oauth) = (listen()?, listen()?);
        let tls = server.ca().server()?.acceptor()?;
        let shared = Arc::new(Shared {
            api_url: format!("https://{}", api.local_addr()?),
            oauth_url: format!("https://{}", oauth.local_addr()?),
            real_url: server.url().into(),
            basic: basic(username, password).into(),
            account: format!("user-{}", api.local_addr()?.port()),
            http: pki::http_client(server.ca().pem())?,
            admin: server.admin()?,
            api_tls: tls.clone().into(),
            state: Mutex::default(),
        });
        let (theirs, fronts) = (Arc::clone(&shared), Arc::clone(&shared));
        let servers = Background::spawn("OAuth", move || async move {
            let front = serve(
                api,
                move || lock(&fronts.api_tls).clone(),
                Arc::clone(&theirs),
                front,
            );
            tokio::try_join!(front, serve(oauth, move || tls.clone(), theirs, authorize)).map(drop)
        })?;
        Ok(Self {
            shared,
            _servers: servers,
        })
    }

    /// What the cloud reports as the cluster's API URL.
    pub fn api_url(&self) -> &str {
        &self.shared.api_url
    }

    /// The OAuth server, which is on another port, as it is on another host in OpenShift.
    pub fn oauth_url(&self) -> &str {
        &self.shared.oauth_url
    }

    /// Has the API URL serve this certificate, as a named certificate does on OpenShift.
    pub fn set_api_certificate(&self, certificate: &pki::Identity) -> Result<()> {
        *lock(&self.shared.api_tls) = certificate.acceptor()?;
        Ok(())
    }

    /// As in OpenShift, the tokens that the old password earned go on working.
    pub fn change_login(&self, username: &str, password: &str) {
        *lock(&self.shared.basic) = basic(username, password);
    }

    /// Takes the user names and passwords that pass `check`, in place of the one login.
    pub fn check_logins_with(&self, check: impl Fn(&str, &str) -> bool + Send + Sync + 'static) {
        self.shared.state().check = Some(Arc::new(check));
    }

    /// Gives the cluster the Secret `kube-system/kubeadmin`, which then decides the one login, as on
    /// ARO. An API server has only one such Secret, so this replaces any earlier one.
    pub async fn install_kubeadmin(&self, password: &str) -> Result<Ref> {
        let hash = bcrypt::hash(password, 4)?;
        let wanted = secret("kube-system", KUBEADMIN, &[(KUBEADMIN, &hash)]);
        self.shared.admin.delete(&Ref::of(&wanted)).await?;
        let created = self.shared.admin.create(&wanted).await?;
        self.shared.state().kubeadmin = Some(Kubeadmin {
            uid: text(&created["metadata"]["uid"]).into(),
            resource_version: text(&created["metadata"]["resourceVersion"]).into(),
        });
        Ok(Ref::of(&created))
    }

    /// Whether a login would work now. It does not count as an attempt.
    pub async fn accepts(&self, username: &str, password: &str) -> Result<bool> {
        self.shared.accepts(&basic(username, password)).await
    }

    /// Answers the next logins with 401, whatever their password.
    pub fn refuse_next(&self, logins: usize) {
        self.shared.state().refusals_left = logins;
    }

    pub fn set_quirk(&self, quirk: Option<Quirk>) {
        self.shared.state().quirk = quirk;
    }

    /// How many requests the OAuth server has had.
    pub fn attempts(&self) -> usize {
        self.shared.state().attempts
    }

    /// Every token minted so far.
    pub fn tokens(&self) -> Vec<String> {
        self.shared.state().tokens.clone()
    }

    /// Makes [`Self::api_url`] refuse every token minted so far, as it does a day later.
    pub fn expire_tokens(&self) {
        let mut state = self.shared.state();
        state.revoked = state.tokens.len();
    }
}

impl Shared {
    async fn accepts(&self, authorization: &str) -> Result<bool> {
        let login = BASE64_STANDARD
            .decode(authorization.trim_start_matches("Basic "))
            .unwrap_or_default();
        let login = String::from_utf8_lossy(&login);
        let (username, password) = login.split_once(':').unwrap_or_default();
        if self.state().kubeadmin.is_some() {
            let is_right = |hash: String| bcrypt::verify(password, &hash).unwrap_or(false);
            return Ok(username == KUBEADMIN
                && password.len() >= SHORTEST_KUBEADMIN_PASSWORD
                && self.read_kubeadmin().await?.is_some_and(is_right));
        }
        let check = self.state().check.clone();
        Ok(match check {
            Some(check) => check(username, password),
            None => authorization == *lock(&self.basic),
        })
    }

    /// Gives kubeadmin's hash, if that user exists. It ends the sessions if the Secret has changed.
    async fn read_kubeadmin(&self) -> Result<Option<String>> {
        if self.state().kubeadmin.is_none() {
            return Ok(None);
        }
        let at = Ref::secret("kube-system", KUBEADMIN);
        let found = self.admin.get(&at).await?.unwrap_or_default();
        let (metadata, state) = (&found["metadata"], &mut *self.state());
        let Some(known) = &mut state.kubeadmin else {
            return Ok(None);
        };
        if text(&metadata["resourceVersion"]) != known.resource_version {
            known.resource_version = text(&metadata["resourceVersion"]).into();
            state.revoked = state.tokens.len();
        }
        let exists = metadata["uid"] == known.uid && metadata["deletionTimestamp"].is_null();
        Ok(secret_data(&found).remove(KUBEADMIN).filter(|_| exists))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn serve<F>(
    listener: TcpListener,
    tls: impl Fn() -> TlsAcceptor,
    shared: Arc<Shared>,
    handle: fn(Arc<Shared>, Request<Incoming>) -> F,
) -> Result<()>
where
    F: Future<Output = Result<Reply>> + Send + 'static,
{
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let (tls, shared) = (tls(), Arc::clone(&shared));
        tokio::spawn(async move {
            let service =
                hyper::service::service_fn(move |request| handle(Arc::clone(&shared), request));
            let stream = TokioIo::new(tls.accept(stream).await.ok()?);
            hyper::server::conn::http1::Builder::new()
                .serve_connection(stream, service)
                .await
                .ok()
        });
    }
}

fn basic(username: &str, password: &str) -> String {
    format!(
        "Basic {}",
        BASE64_STANDARD.encode(format!("{username}:{password}"))
    )
}

fn reply(status: u16, body: impl Into<Bytes>) -> Result<Reply> {
    Ok(Response::builder()
        .status(status)
        .header(CONTENT_TYPE, "application/json")
        .body(Full::new(body.into()))?)
}

fn redirect(location: &str) -> Result<Reply> {
    Ok(Response::builder()
        .status(302)
        .header(LOCATION, location)
        .body(Full::default())?)
}

fn header<'a>(request: &'a Request<Incoming>, name: &str) -> &'a str {
    request
        .headers()
        .get(name)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
}

async fn front(shared: Arc<Shared>, request: Request<Incoming>) -> Result<Reply> {
    if request.uri().path() == "/.well-known/oauth-authorization-server" {
        let issuer = match shared.state().quirk {
            Some(Quirk::PlainHttp) => shared.oauth_url.replace("https:", "http:"),
            _ => shared.oauth_url.clone(),
        };
        let metadata = json!({"issuer": issuer, "authorization_endpoint": format!("{issuer}/oauth/authorize")});
        return reply(200, metadata.to_string());
    }
    shared.read_kubeadmin().await?;
    let expired = {
        let state = shared.state();
        state.tokens[..state.revoked]
            .iter()
            .any(|token| header(&request, "authorization").ends_with(token))
    };
    if expired {
        let status =
            json!({"kind": "Status", "status": "Failure", "message": "Unauthorized", "code": 401});
        return reply(401, status.to_string());
    }
    let (head, body) = request.into_parts();
    let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
    let mut forward = shared
        .http
        .request(head.method, format!("{}{path}", shared.real_url));
    for name in [ACCEPT, AUTHORIZATION, CONTENT_TYPE] {
        if let Some(value) = head.headers.get(&name) {
            forward = forward.header(name, value);
        }
    }
    let answer = forward
        .body(body.collect().await?.to_bytes())
        .send()
        .await?;
    reply(answer.status().as_u16(), answer.bytes().await?)
}

async fn authorize(shared: Arc<Shared>, request: Request<Incoming>) -> Result<Reply> {
    let (quirk, refuse) = {
        let mut state = shared.state();
        state.attempts += 1;
        let refuse = state.refusals_left > 0 || state.quirk == Some(Quirk::NotReady);
        state.refusals_left = state.refusals_left.saturating_sub(1);
        (state.quirk, refuse)
    };
    let query: Vec<_> = request
        .uri()
        .query()
        .unwrap_or_default()
        .split('&')
        .collect();
    let implicit = query.contains(&"response_type=token")
        && query.contains(&"client_id=openshift-challenging-client");
    if request.uri().path() != "/oauth/authorize" || !implicit {
        return reply(400, r#"{"error":"unauthorized_client"}"#);
    }
    let is_known = quirk == Some(Quirk::AnyPassword)
        || shared.accepts(header(&request, "authorization")).await?;
    if refuse || header(&request, "x-csrf-token").is_empty() || !is_known {
        return reply(401, "");
    }
    let landing = format!("{}/oauth/token/implicit", shared.oauth_url);
    match quirk {
        Some(Quirk::Redirects) => {
            return redirect(&format!("{}{}", shared.oauth_url, request.uri()));
        }
        Some(Quirk::Denies) => {
            return redirect(&format!(
                "{landing}?error=access_denied&error_description=scope+denied"
            ));
        }
        _ => {}
    }
    let binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": shared.account},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": USERS, "name": shared.account}],
    });
    shared.admin.apply(&binding).await?;
    let token = shared
        .admin
        .service_account_token(USERS, &shared.account)
        .await?;
    shared.state().tokens.push(token.clone());
    redirect(&format!(
        "{landing}#access_token={token}&expires_in=86400&scope=user%3Afull&token_type=Bearer"
    ))
}
