//! What the tenant writes: two claims, and the Secrets that they name.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testkit::kube::{Kube, Ref, secret, text};
pub use testkit::world::{ADMIN_PASSWORD, ADMIN_USERNAME, CLIENT_SECRET};
use testkit::world::{Builder, profile};
use testkit::{repo, yaml};

const NAMESPACE: &str = "team-a";
pub const NATIVE_NAMESPACE: &str = "team-b";

pub fn canaries() -> [String; 2] {
    [CLIENT_SECRET.into(), ADMIN_PASSWORD.into()]
}

pub struct Tenant {
    pub builder: Builder,
    pub manifests: Vec<Value>,
    pub secrets: Vec<Ref>,
}

impl Tenant {
    /// Creates `aro.yaml` and `rosa.yaml` of the folder in `SLIPWAY_CLAIMS`, or else of
    /// `examples/`, as they are.
    ///
    /// The native builder's are in a namespace whose profile chooses it, and there the Aro claim
    /// names no service principal.
    pub async fn create_claims(kube: &Kube, builder: Builder) -> Result<Self> {
        let folder =
            repo::path_from_env("SLIPWAY_CLAIMS").unwrap_or_else(|| repo::path("examples"));
        let principal = json!({
            "spClientId": "11111111-1111-4111-8111-111111111111",
            "spObjectId": "22222222-2222-4222-8222-222222222222",
            "spClientSecret": CLIENT_SECRET,
        });
        let admin = json!({"admin_username": ADMIN_USERNAME, "admin_password": ADMIN_PASSWORD});

        let mut tenant = Self {
            builder,
            manifests: Vec::new(),
            secrets: Vec::new(),
        };
        for (kind, field, contents) in [
            ("Aro", "servicePrincipalSecret", principal),
            ("Rosa", "adminSecret", admin),
        ] {
            let file = folder.join(format!("{}.yaml", kind.to_lowercase()));
            let claim = yaml::read(&file)?
                .into_iter()
                .find(|object| object["kind"] == kind);
            let mut claim = claim.with_context(|| format!("{} holds no {kind}", file.display()))?;
            let namespace = match builder {
                Builder::Workspace => claim["metadata"]["namespace"].as_str().unwrap_or(NAMESPACE),
                Builder::Native => NATIVE_NAMESPACE,
            }
            .to_owned();
            if builder == Builder::Native {
                kube.apply(&profile(&namespace, json!({"builder": "Native"})))
                    .await?;
                slipway_api::merge(&mut claim["spec"], json!({"servicePrincipalSecret": null}));
            }
            claim["metadata"]["namespace"] = namespace.as_str().into();
            kube.create_namespace(&namespace).await?;
            if let Some(named) = claim["spec"].get(field) {
                let secret = secret(
                    &namespace,
                    text(&named["secretName"]),
                    &[(text(&named["key"]), &contents.to_string())],
                );
                tenant.secrets.push(Ref::of(&kube.create(&secret).await?));
            }
            kube.create(&claim).await?;
            tenant.manifests.push(claim);
        }
        Ok(tenant)
    }

    pub fn claims(&self) -> impl Iterator<Item = Ref> {
        self.manifests.iter().map(Ref::of)
    }
}
