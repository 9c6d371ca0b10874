//! Writes kubeconfigs that hold only a server, its CAs, a proxy, a user and a namespace.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use slipway_api::names::is_dns_label;
use slipway_manifest as manifest;
use url::Url;

use super::credentials::{ApiCredential, Login, Method, current_context, from_kubeconfig};
use super::network::endpoint;

/// The names in a grant's kubeconfig start with this, so that merging the file replaces no other
/// context.
const GRANT_PREFIX: &str = "slipway-";

pub(super) struct Kubeconfig<'a> {
    pub cluster_name: &'a str,
    /// Also the name of the context.
    pub user_name: &'a str,
    pub server: &'a Url,
    pub cas: Option<&'a str>,
    pub proxy: Option<&'a Url>,
    pub user: Value,
    pub namespace: Option<&'a str>,
}

impl Kubeconfig<'_> {
    pub fn write(self) -> SecretString {
        let Self {
            cluster_name,
            user_name,
            ..
        } = self;
        let mut cluster = json!({"server": endpoint(self.server, "")});
        if let Some(cas) = self.cas {
            cluster["certificate-authority-data"] = BASE64.encode(cas).into();
        }
        if let Some(proxy) = self.proxy {
            cluster["proxy-url"] = proxy.as_str().into();
        }
        let mut context = json!({"cluster": cluster_name, "user": user_name});
        if let Some(namespace) = self.namespace {
            context["namespace"] = namespace.into();
        }
        manifest::to_yaml(&json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": cluster_name, "cluster": cluster}],
            "users": [{"name": user_name, "user": self.user}],
            "contexts": [{"name": user_name, "context": context}],
            "current-context": user_name,
        }))
        .into()
    }
}

/// Rebuilds a grant's kubeconfig from only the parts that the provider writes. Others can write to
/// the place of delivery, and a kubeconfig can name programs to run and files to send. The error
/// quotes nothing from the kubeconfig.
pub fn rebuild_delivered(text: &str) -> Result<SecretString, String> {
    let Login { server, ca, method } = from_kubeconfig(text)?;
    let token = match &method {
        Method::Direct(ApiCredential::Token(token)) => token.expose_secret(),
        _ => "",
    };
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("the kubeconfig's user has no token".into());
    }
    let config = manifest::parse_kubeconfig(text).unwrap_or_default();
    let name = config["current-context"]
        .as_str()
        .filter(|name| name.starts_with(GRANT_PREFIX) && is_dns_label(name));
    let namespace = current_context(&config)?["namespace"]
        .as_str()
        .filter(|name| is_dns_label(name));
    let name = name.unwrap_or("slipway-grant");
    let kubeconfig = Kubeconfig {
        cluster_name: name,
        user_name: name,
        server: &server,
        cas: ca.as_deref(),
        proxy: None,
        user: json!({"token": token}),
        namespace,
    };
    Ok(kubeconfig.write())
}
