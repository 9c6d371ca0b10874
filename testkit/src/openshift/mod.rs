//! A newly installed cluster: a real API server, with stand-ins for OpenShift's OAuth server and
//! for OLM.
//!
//! ```text
//! let cluster = Cluster::start().await?;
//! let oauth = cluster.oauth("cluster-admin", "a password")?;
//! // ROSA returns oauth.api_url() and the password; ARO also returns cluster.admin_kubeconfig()?.
//! // Neither carries a CA, so give cluster.ca_pem() to the ProviderConfig.
//! ```

pub(crate) mod background;
mod oauth;
mod olm;
pub mod operators;
mod rosa;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use self::background::Background;
pub use self::oauth::{OAuth, Quirk};
pub use self::operators::Operators;
use crate::kube::{ApiServer, Kube};

/// Needs etcd, kube-apiserver and kube-controller-manager. Everything stops when it is dropped.
pub struct Cluster {
    _olm: Background,
    server: ApiServer,
}

impl Cluster {
    /// Starts a cluster that has the catalog `redhat-operators` in `openshift-marketplace`. The
    /// catalog `unpullable` beside it offers a bundle that cannot be fetched, and `uninstallable`
    /// one whose InstallPlan fails.
    pub async fn start() -> Result<Self> {
        let server = ApiServer::start().await?;
        // The `admin` role, and so most of the klusterlet's rights, is empty until this controller
        // fills it.
        server.start_these_controllers(&["clusterrole-aggregation"])?;
        let kube = server.admin()?;
        kube.create_namespace(oauth::USERS).await?;
        olm::install(&kube).await?;
        rosa::install(&kube).await?;
        let kube = server.admin()?;
        Ok(Self {
            _olm: Background::spawn("OLM", move || olm::run(kube))?,
            server,
        })
    }

    /// Gives the cluster an admin user who logs in by password, behind an API URL of its own.
    ///
    /// It can be called many times, so that one API server plays several clusters.
    pub fn oauth(&self, username: &str, password: &str) -> Result<OAuth> {
        OAuth::start(&self.server, username, password)
    }

    /// A kubeconfig like ARO's: `system:admin` with an embedded client certificate, and no CA.
    pub fn admin_kubeconfig(&self) -> Result<String> {
        let admin = self
            .server
            .ca()
            .client("system:admin", Some("system:masters"))?;
        let mut kubeconfig = self.server.kubeconfig(json!({
            "client-certificate-data": BASE64_STANDARD.encode(admin.cert),
            "client-key-data": BASE64_STANDARD.encode(admin.key),
        }));
        kubeconfig["clusters"][0]["cluster"] = json!({"server": self.server.url()});
        Ok(serde_saphyr::to_string(&kubeconfig)?)
    }

    /// The server of [`Self::admin_kubeconfig`]. Logging in by password needs [`OAuth::api_url`].
    pub fn api_url(&self) -> &str {
        self.server.url()
    }

    /// The CA behind every address of this cluster.
    pub fn ca_pem(&self) -> &str {
        self.server.ca().pem()
    }

    /// A new client that may do anything.
    pub fn admin(&self) -> Result<Kube> {
        self.server.admin()
    }

    pub fn server(&self) -> &ApiServer {
        &self.server
    }
}
