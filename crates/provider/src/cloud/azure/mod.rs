//! Azure Resource Manager's calls for ARO clusters.
//!
//! A write only starts an operation, and gives the URL at which Azure reports on it.

mod cluster;
mod id;
mod request;

use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;

pub(crate) use self::cluster::{Cluster, State};
pub(crate) use self::id::ClusterId;
pub(crate) use self::request::{Principal, Request};
use super::cached::Cached;
use super::error::{tidy, without_secrets};
use super::http::{Http, Reply, below};
use super::{CloudError, ErrorKind, items, oauth, text};

const API_VERSION: &str = "2025-07-25";
/// The version of the API that says whether a resource provider is registered.
const PROVIDERS_API_VERSION: &str = "2021-04-01";
const NETWORK_API_VERSION: &str = "2024-05-01";
const PROVIDER: &str = "Microsoft.RedHatOpenShift";
const CHECK_KEPT: Duration = Duration::from_secs(900);

pub(super) struct Login {
    pub client_id: String,
    pub tenant_id: String,
    pub subscription_id: String,
    pub proof: Proof,
}

pub(super) enum Proof {
    Secret(SecretString),
    TokenFile(PathBuf),
}

pub(crate) struct ResourceManager {
    http: Http,
    url: Url,
    authority: Url,
    login: Login,
    token: Cached<SecretString>,
    check: Cached<()>,
}

pub(crate) struct AdminCredentials {
    pub username: String,
    pub password: String,
    pub kubeconfig: String,
}

pub(crate) enum Outcome {
    Running,
    Succeeded,
    /// It holds Azure's words.
    Failed(String),
    /// Azure keeps an operation for a week.
    Forgotten,
}

impl ResourceManager {
    pub(super) fn new(http: Http, url: Url, authority: Url, login: Login) -> Self {
        Self {
            http,
            url,
            authority,
            login,
            token: Cached::default(),
            check: Cached::default(),
        }
    }

    pub fn subscription(&self) -> &str {
        &self.login.subscription_id
    }

    /// Checks that the login works, and can see ARO in the subscription.
    pub async fn check(&self) -> Result<(), CloudError> {
        let check = async {
            let mut url = below(
                &self.url,
                ["subscriptions", self.subscription(), "providers", PROVIDER],
            );
            url.query_pairs_mut()
                .append_pair("api-version", PROVIDERS_API_VERSION);
            let provider = self
                .send(Method::GET, url, None, "read the subscription")
                .await?
                .json();
            if provider["registrationState"] == "NotRegistered" {
                let message = format!(
                    "{PROVIDER} is not registered in the subscription; run `az provider register -n {PROVIDER}`"
                );
                return Err(CloudError::new(ErrorKind::Denied, message));
            }
            Ok(((), CHECK_KEPT))
        };
        self.check.get(check).await
    }

    /// `None` only if Azure says that the cluster or its resource group does not exist.
    pub async fn cluster(&self, id: &ClusterId) -> Result<Option<Cluster>, CloudError> {
        let action = "read the cluster";
        match self
            .send(Method::GET, self.url_of(id.segments()), None, action)
            .await
        {
            Ok(reply) => Cluster::read(&reply.json())
                .map(Some)
                .ok_or_else(|| self.unreadable(action)),
            // Credentials of another tenant get a 404 too, for the subscription.
            Err(error) if matches!(&*error.code, "ResourceNotFound" | "ResourceGroupNotFound") => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    pub async fn subnet_ranges(&self, id: &str) -> Result<Vec<String>, CloudError> {
        let mut url = below(&self.url, id.split('/').filter(|part| !part.is_empty()));
        url.query_pairs_mut()
            .append_pair("api-version", NETWORK_API_VERSION);
        let subnet = self
            .send(Method::GET, url, None, "read a subnet")
            .await?
            .json();
        let properties = &subnet["properties"];
        // Azure gives whichever of the two fields the subnet was made with.
        let listed = items(&properties["addressPrefixes"]);
        Ok(listed
            .chain([&properties["addressPrefix"]])
            .filter_map(text)
            .collect())
    }

    /// On a cluster that exists a PUT is an update, so call this only for one that was not found.
    pub async fn create(
        &self,
        id: &ClusterId,
        request: &Request,
    ) -> Result<Option<String>, CloudError> {
        self.write(Method::PUT, id, Some(request), "create the cluster")
            .await
    }

    pub async fn update(
        &self,
        id: &ClusterId,
        request: &Request,
    ) -> Result<Option<String>, CloudError> {
        self.write(Method::PATCH, id, Some(request), "update the cluster")
            .await
    }

    pub async fn delete(&self, id: &ClusterId) -> Result<Option<String>, CloudError> {
        self.write(Method::DELETE, id, None, "delete the cluster")
            .await
    }

    /// `secrets` are taken out of the operation's error.
    pub async fn outcome(&self, operation: &str, secrets: &[&str]) -> Result<Outcome, CloudError> {
        // The URL comes from a status that others may write, and must not get the token to another host.
        let Some(url) = Url::parse(operation)
            .ok()
            .filter(|url| url.origin() == self.url.origin())
        else {
            return Ok(Outcome::Forgotten);
        };
        let body = match self
            .send(Method::GET, url, None, "read the operation")
            .await
        {
            Ok(reply) => reply.json(),
            Err(error) if error.kind == ErrorKind::NotFound => return Ok(Outcome::Forgotten),
            Err(error) => return Err(error),
        };
        Ok(match body["status"].as_str() {
            Some("Succeeded") => Outcome::Succeeded,
            Some("Failed" | "Canceled") => {
                let code = body["error"]["code"].as_str().unwrap_or("Canceled");
                Outcome::Failed(tidy(&without_secrets(
                    &format!("{code}: {}", words_of(&body["error"])),
                    secrets,
                )))
            }
            _ => Outcome::Running,
        })
    }

    /// `None` if the cluster has none to give, because its install or its deletion has failed.
    pub async fn credentials(
        &self,
        id: &ClusterId,
    ) -> Result<Option<AdminCredentials>, CloudError> {
        let action = "list the cluster's credentials";
        let list = |call| {
            self.send(
                Method::POST,
                self.url_of(id.segments().chain([call])),
                None,
                action,
            )
        };
        let login = match list("listCredentials").await {
            Err(error) if error.code == "RequestNotAllowed" => return Ok(None),
            reply => reply?.json(),
        };
        let admin = list("listAdminCredentials").await?.json();
        let read = || {
            Some(AdminCredentials {
                username: text(&login["kubeadminUsername"])?,
                password: text(&login["kubeadminPassword"])?,
                kubeconfig: String::from_utf8(
                    BASE64_STANDARD.decode(text(&admin["kubeconfig"])?).ok()?,
                )
                .ok()?,
            })
        };
        read().map(Some).ok_or_else(|| self.unreadable(action))
    }

    /// The versions that can be installed in a region.
    pub async fn versions(&self, location: &str) -> Result<Vec<String>, CloudError> {
        let url = self.url_of(self.region(location).chain(["openshiftversions"]));
        let list = self
            .send(Method::GET, url, None, "list the versions")
            .await?
            .json();
        Ok(items(&list["value"])
            .filter_map(|it| text(&it["properties"]["version"]))
            .collect())
    }

    /// The operators that need a managed identity in a minor version, such as `4.20`.
    pub async fn operators(&self, location: &str, minor: &str) -> Result<Vec<String>, CloudError> {
        let url = self.url_of(
            self.region(location)
                .chain(["platformWorkloadIdentityRoleSets", minor]),
        );
        let set = self
            .send(Method::GET, url, None, "list the operators' roles")
            .await?
            .json();
        let roles = items(&set["properties"]["platformWorkloadIdentityRoles"]);
        Ok(roles
            .filter_map(|role| text(&role["operatorName"]))
            .collect())
    }

    /// Tries a cluster's own login. ARO would accept a wrong one, and fail ten minutes later.
    pub async fn try_login(&self, principal: &Principal) -> Result<(), CloudError> {
        let proof = [("client_secret", principal.client_secret.expose_secret())];
        self.log_in(
            &self.http.apart(),
            &principal.client_id,
            &proof,
            "let the cluster's service principal log in",
        )
        .await
        .map(drop)
    }

    async fn write(
        &self,
        method: Method,
        id: &ClusterId,
        request: Option<&Request>,
        action: &str,
    ) -> Result<Option<String>, CloudError> {
        let reply = self
            .send(method, self.url_of(id.segments()), request, action)
            .await?;
        Ok(reply.header("azure-asyncoperation").map(str::to_owned))
    }

    fn region<'a>(&'a self, location: &'a str) -> impl Iterator<Item = &'a str> {
        [
            "subscriptions",
            self.subscription(),
            "providers",
            PROVIDER,
            "locations",
            location,
        ]
        .into_iter()
    }

    fn url_of<'a>(&self, segments: impl Iterator<Item = &'a str>) -> Url {
        let mut url = below(&self.url, segments);
        url.query_pairs_mut()
            .append_pair("api-version", API_VERSION);
        url
    }

    async fn send(
        &self,
        method: Method,
        url: Url,
        body: Option<&Request>,
        action: &str,
    ) -> Result<Reply, CloudError> {
        let token = self.token.get(self.new_token()).await?;
        let is_post = method == Method::POST;
        let request = self
            .http
            .request(method, url)
            .bearer_auth(token.expose_secret());
        let request = match body {
            Some(body) => request.json(&body.json),
            // Azure refuses a POST that does not state its length.
            None if is_post => request.header(reqwest::header::CONTENT_LENGTH, 0),
            None => request,
        };
        let reply = self.http.send(request, action).await?;
        if reply.is_success() {
            return Ok(reply);
        }
        if reply.status == 401 {
            self.token.forget().await;
        }
        let error = &reply.json()["error"];
        let words = without_secrets(
            &words_of(error),
            &body.map(Request::secrets).unwrap_or_default(),
        );
        Err(CloudError::answered(
            self.http.service,
            action,
            reply.status,
            error["code"].as_str().unwrap_or_default(),
            &words,
        ))
    }

    async fn new_token(&self) -> Result<(SecretString, Duration), CloudError> {
        let (client_id, action) = (&self.login.client_id, "let the provider log in");
        match &self.login.proof {
            Proof::Secret(secret) => {
                self.log_in(
                    &self.http,
                    client_id,
                    &[("client_secret", secret.expose_secret())],
                    action,
                )
                .await
            }
            Proof::TokenFile(path) => {
                let token = oauth::read_token_file(path, "--azure-token-file").await?;
                let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
                self.log_in(
                    &self.http,
                    client_id,
                    &[
                        ("client_assertion", &token),
                        ("client_assertion_type", kind),
                    ],
                    action,
                )
                .await
            }
        }
    }

    /// The first field of `proof` is the secret one.
    async fn log_in(
        &self,
        http: &Http,
        client_id: &str,
        proof: &[(&str, &str)],
        action: &str,
    ) -> Result<(SecretString, Duration), CloudError> {
        let url = below(
            &self.authority,
            [&self.login.tenant_id, "oauth2", "v2.0", "token"],
        );
        let scope = format!("{}/.default", self.url.origin().ascii_serialization());
        let fields = [&[("client_id", client_id), ("scope", &scope)], proof].concat();
        let secret = proof.first().map_or("", |(_, secret)| secret);
        oauth::token(
            http,
            http.request(Method::POST, url),
            &fields,
            secret,
            action,
        )
        .await
    }

    fn unreadable(&self, action: &str) -> CloudError {
        CloudError::unreadable(self.http.service, action)
    }
}

/// An error's message, its target and its inner errors.
fn words_of(error: &Value) -> String {
    let mut words = text(&error["message"]).unwrap_or_default();
    if let Some(target) = text(&error["target"]) {
        words += &format!(" ({target})");
    }
    for inner in items(&error["details"]) {
        words += &format!(
            " {}: {}",
            inner["code"].as_str().unwrap_or("Detail"),
            words_of(inner)
        );
    }
    words
}
