//! The sections of provider-slipway's ProviderConfig that point at the stand-ins for the clouds.

use serde_json::{Value, json};

use crate::azure::Azure;
use crate::kube::{secret, text};
use crate::ocm::Ocm;

pub const AWS_SECRET_KEY: &str = "canary-aws-secret-key";

/// The most that a ProviderConfig allows, so that no test waits for its turn.
const REQUESTS_PER_SECOND: u32 = 1000;

/// A section of a ProviderConfig's `spec`, and the Secret that it names.
pub struct Account {
    pub section: Value,
    pub secret: Value,
}

impl Account {
    /// `spec.azure`. `login` is such as [`Azure::login_json`] gives.
    pub fn azure(azure: &Azure, login: &str, namespace: &str, secret_name: &str) -> Self {
        let at = |key: &str| json!({"namespace": namespace, "name": secret_name, "key": key});
        let data = [("credentials", login), ("ca.crt", azure.ca())];
        Self {
            section: json!({
                "credentials": {"secretRef": at("credentials")},
                "resourceManagerURL": azure.url(),
                "authorityURL": azure.url(),
                "caBundleSecretRef": at("ca.crt"),
                "requestsPerSecond": REQUESTS_PER_SECOND,
            }),
            secret: secret(namespace, secret_name, &data),
        }
    }

    /// `spec.aws`. `login` is such as [`Ocm::login_json`] gives, and its client id is also the id of
    /// the access key. `aws_url` is that of moto or of its tap.
    pub fn aws(ocm: &Ocm, login: &str, aws_url: &str, namespace: &str, secret_name: &str) -> Self {
        let at = |key: &str| json!({"namespace": namespace, "name": secret_name, "key": key});
        let parsed: Value = serde_json::from_str(login).unwrap_or_default();
        let key = format!(
            "[default]\naws_access_key_id = {}\naws_secret_access_key = {AWS_SECRET_KEY}\n",
            text(&parsed["clientId"])
        );
        Self {
            section: json!({
                "credentials": {"secretRef": at("aws")},
                "endpointURL": aws_url,
                "clusterManager": {"secretRef": at("ocm"), "url": ocm.url(), "tokenURL": ocm.token_url()},
                "requestsPerSecond": REQUESTS_PER_SECOND,
            }),
            secret: secret(namespace, secret_name, &[("aws", &key), ("ocm", login)]),
        }
    }
}
