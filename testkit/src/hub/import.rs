//! What the import controller does with an auto-import Secret: load it unfiltered, and install the
//! klusterlet.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::kube::{Kube, secret_data, text};
use crate::{pki, yaml};

const NAMESPACE: &str = "open-cluster-management-agent";
const ACCOUNT: &str = "klusterlet-work-sa";
const RBAC: &str = "rbac.authorization.k8s.io";

/// Returns the work agent's client, which has the klusterlet's rights and no more. An error is the
/// condition's message.
pub(super) async fn install_klusterlet(
    secret: &Value,
    public_root: Option<&str>,
) -> Result<Kube, String> {
    let invalid = format!(
        "AutoImportSecretInvalid {}/auto-import-secret",
        text(&secret["metadata"]["namespace"])
    );
    let target = Target::load(secret, public_root)
        .await
        .map_err(|error| format!("{invalid}; generate kube client by secret error: {error:#}"))?;
    let attempt = tokio::time::timeout(Duration::from_secs(60), target.install()).await;
    attempt
        .context("timed out")
        .flatten()
        .map_err(|error| match error.downcast_ref() {
            Some(::kube::Error::Api(status)) if matches!(status.code, 401 | 403) => {
                format!(
                    "{invalid}; please check its permission, apply resources error: {}",
                    status.message
                )
            }
            Some(::kube::Error::Api(status)) if matches!(status.code, 409 | 429 | 500) => {
                format!(
                    "Try to import managed cluster, apply resources error: {}. Will Retry",
                    status.message
                )
            }
            _ => format!("Try to import managed cluster, error: {error:#}"),
        })
}

struct Target {
    client: ::kube::Client,
    server: String,
    ca: String,
}

impl Target {
    async fn load(secret: &Value, public_root: Option<&str>) -> Result<Self> {
        let kind = text(&secret["type"]);
        ensure!(
            matches!(kind, "auto-import/kubeconfig" | "Opaque"),
            "unsupported secret type {kind}"
        );
        let kubeconfig = secret_data(secret)
            .remove("kubeconfig")
            .context("kubeconfig is missing")?;
        let mut kubeconfig = yaml::parse_all(&kubeconfig)?
            .pop()
            .context("kubeconfig is empty")?;
        let cluster = kubeconfig
            .pointer_mut("/clusters/0/cluster")
            .context("kubeconfig has no cluster")?;
        // As in Go's client, a CA in the kubeconfig shuts out the public roots.
        let ca = match cluster["certificate-authority-data"].as_str() {
            Some(data) => String::from_utf8(BASE64_STANDARD.decode(data)?)?,
            None => public_root
                .context("x509: certificate signed by unknown authority")?
                .to_owned(),
        };
        cluster["certificate-authority-data"] = BASE64_STANDARD.encode(&ca).into();
        let server = text(&cluster["server"]).to_owned();
        let proxy = cluster["proxy-url"].as_str().map(str::parse).transpose()?;

        pki::install_crypto_provider();
        let mut config = ::kube::Config::from_custom_kubeconfig(
            serde_json::from_value(kubeconfig)?,
            &Default::default(),
        )
        .await?;
        config.proxy_url = proxy;
        config.default_retry = false;
        Ok(Self {
            client: config.try_into()?,
            server,
            ca,
        })
    }

    async fn install(&self) -> Result<Kube> {
        let accounts = format!("/api/v1/namespaces/{NAMESPACE}/serviceaccounts");
        self.apply(
            "/api/v1/namespaces",
            "v1",
            "Namespace",
            json!({"metadata": {"name": NAMESPACE}}),
        )
        .await?;
        self.apply(
            &accounts,
            "v1",
            "ServiceAccount",
            json!({"metadata": {"name": ACCOUNT}}),
        )
        .await?;

        let (version, roles) = (
            format!("{RBAC}/v1"),
            format!("/apis/{RBAC}/v1/clusterroles"),
        );
        let rules = json!([
            {"apiGroups": [""], "resources": ["namespaces"], "verbs": ["*"]},
            {"apiGroups": ["apiextensions.k8s.io"], "resources": ["customresourcedefinitions"], "verbs": ["*"]},
            {"apiGroups": [RBAC], "resources": ["*"], "verbs": ["*"]},
        ]);
        let execution = json!({"metadata": {"name": "klusterlet-work-execution"}, "rules": rules});
        self.apply(&roles, &version, "ClusterRole", execution)
            .await?;
        let selector =
            json!({"matchLabels": {"open-cluster-management.io/aggregate-to-work": "true"}});
        let aggregate = json!({"metadata": {"name": "klusterlet-work-aggregate"}, "aggregationRule": {"clusterRoleSelectors": [selector]}});
        self.apply(&roles, &version, "ClusterRole", aggregate)
            .await?;
        for role in [
            "admin",
            "klusterlet-work-execution",
            "klusterlet-work-aggregate",
        ] {
            let binding = json!({
                "metadata": {"name": format!("{ACCOUNT}-{role}")},
                "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
                "subjects": [{"kind": "ServiceAccount", "namespace": NAMESPACE, "name": ACCOUNT}],
            });
            self.apply(
                &format!("/apis/{RBAC}/v1/clusterrolebindings"),
                &version,
                "ClusterRoleBinding",
                binding,
            )
            .await?;
        }

        let request = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {"expirationSeconds": 86_400}});
        let request = http::Request::post(format!("{accounts}/{ACCOUNT}/token"))
            .header("Content-Type", "application/json")
            .body(request.to_string().into_bytes())?;
        let answer: Value = self.client.request(request).await?;
        Kube::new(&self.server, &self.ca, text(&answer["status"]["token"]))
    }

    async fn apply(
        &self,
        collection: &str,
        api_version: &str,
        kind: &str,
        mut object: Value,
    ) -> Result<()> {
        (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
        let path = format!(
            "{collection}/{}?fieldManager=import&force=true",
            text(&object["metadata"]["name"])
        );
        let request =
            http::Request::patch(path).header("Content-Type", "application/apply-patch+yaml");
        self.client
            .request::<Value>(request.body(object.to_string().into_bytes())?)
            .await?;
        Ok(())
    }
}
