//! A grant's kubeconfig, from where the provider has delivered it.

use k8s_openapi::jiff::Timestamp;
use secrecy::ExposeSecret;
use serde_json::Value;
use slipway_api::access::{GRANTED, KIND};
use slipway_api::claim::API_VERSION;
use slipway_clients::cluster::rebuild_delivered;
use slipway_clients::hub::{Fields, Lookup, printable};
use slipway_engine::ACCEPTED;

use super::Arguments;
use crate::cli::connection::Failure;
use crate::cli::output::tell;

const KEY: &str = "kubeconfig";
const EXPIRY_KEY: &str = "expiresAt";

struct Delivery {
    kubeconfig: String,
    /// Delivered with it, and so newer than the claim's status can be.
    expires_at: Option<Timestamp>,
}

pub async fn kubeconfig(arguments: &Arguments) -> Result<String, Failure> {
    let (hub, namespace) = arguments.connection.lookup(arguments.namespace.as_deref()).await?;
    let name = &arguments.target.name;
    let Some(claim) = hub.get((API_VERSION, KIND), Some(&namespace), name).await? else {
        let remedy =
            format!("`kubectl -n {namespace} get clusteraccesses` lists them. For a cluster's admin, add --admin");
        return Err(Failure::new(format!("there is no {KIND} {name} in the namespace {namespace}"), remedy));
    };
    let (status, what) = (&claim["status"], format!("the {KIND} {namespace}/{name}"));
    let describe = format!("see `kubectl -n {namespace} describe clusteraccess {name}`");
    let (phase, granted) = (status["phase"].text(), claim.condition(GRANTED));
    if phase == "Ending" && granted["reason"] == "RevocationFailed" {
        let message = format!("the revocation of {what} is failing: {}", printable(granted["message"].text()));
        return Err(Failure::new(message, "it is tried again by itself; if the cause lasts, tell the platform team"));
    }
    if phase == "Ending" || claim.is_terminating() {
        return Err(Failure::new(format!("{what} is being revoked"), format!("create another, or {describe}")));
    }
    if phase == "Ended" {
        return Err(Failure::new(format!("{what} has ended"), "create another"));
    }
    let Some(Delivery { kubeconfig, expires_at }) = delivery(arguments, &hub, &namespace, status).await? else {
        return Err(Failure::new(format!("{what} has delivered no kubeconfig{}", why(&claim)), describe));
    };
    let kubeconfig = rebuild_delivered(&kubeconfig).map_err(|problem| {
        let remedy = "the provider puts it right at its next poll; find out who else writes there";
        Failure::new(format!("what {what} has delivered was changed: {problem}"), remedy)
    })?;
    match expires_at {
        Some(end) if end <= Timestamp::now() => {
            return Err(Failure::new(format!("the token of {what} lapsed at {end}{}", why(&claim)), describe));
        }
        Some(end) => {
            tell(format_args!("note: this kubeconfig works until {end}; run the command again for a newer one"))
        }
        None => {}
    }
    Ok(kubeconfig.expose_secret().to_owned())
}

/// Someone who may not read the Secret may still have a way to the copy in Vault.
async fn delivery(
    arguments: &Arguments,
    hub: &Lookup,
    namespace: &str,
    status: &Value,
) -> Result<Option<Delivery>, Failure> {
    let entry = status["vault"]["mount"].as_str().zip(status["vault"]["path"].as_str());
    let secret = match hub.get(slipway_clients::hub::SECRET, Some(namespace), status["secretName"].text()).await {
        Err(error) if error.is_forbidden() && entry.is_some() => None,
        answer => answer?,
    };
    let decoded = |key: &str| String::from_utf8(crate::offline::cloud::decoded(&secret.as_ref()?["data"][key])?).ok();
    match (Delivery::read(decoded), entry) {
        (None, Some((mount, path))) => {
            let data = arguments.vault.read(mount, path).await?;
            Ok(Delivery::read(|key| data.get(key).map(|value| value.expose_secret().to_owned())))
        }
        (delivery, _) => Ok(delivery),
    }
}

impl Delivery {
    fn read(value: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let kubeconfig = value(KEY).filter(|kubeconfig| !kubeconfig.is_empty())?;
        Some(Self { kubeconfig, expires_at: value(EXPIRY_KEY).and_then(|time| time.parse().ok()) })
    }
}

/// The words of the first condition that is not true, after a colon.
fn why(claim: &Value) -> String {
    let conditions = [ACCEPTED, GRANTED].map(|kind| claim.condition(kind));
    let words = conditions.iter().filter(|it| it["status"] != "True").find_map(|it| it["message"].as_str());
    words.map(|words| format!(": {}", printable(words))).unwrap_or_default()
}
