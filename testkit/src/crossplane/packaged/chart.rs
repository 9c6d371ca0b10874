//! What Crossplane's Helm chart sets up: its ClusterRoles, `core init`, and the RBAC manager.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tokio::sync::{Mutex, MutexGuard};

use crate::crossplane::{NAMESPACE, rbac, real};
use crate::kube::{ApiServer, Ref, items};
use crate::process::{Process, Scratch};
use crate::{wait, yaml};

const CLIENT_SECRET: &str = "crossplane-tls-client";

/// Leaves the client certificate that Crossplane issued to itself in `client/` of `files`.
pub async fn install(binary: &Path, server: &ApiServer, files: &Scratch) -> Result<()> {
    let (kube, crds) = (server.admin()?, real::crds()?);
    for template in ["clusterrole.yaml", "rbac-manager-clusterrole.yaml"] {
        let path = crds.join("../charts/crossplane/templates").join(template);
        let template = std::fs::read_to_string(&path)
            .with_context(|| format!("cannot read {}", path.display()))?;
        // The other template lines of these two files only add labels, or ask whether the RBAC
        // manager is wanted.
        let named = template.replace(r#"{{ template "crossplane.name" . }}"#, "crossplane");
        let lines: Vec<_> = named.lines().filter(|line| !line.contains("{{")).collect();
        kube.apply_all(&yaml::parse_all(&lines.join("\n"))?).await?;
    }
    kube.apply(&rbac::binding("crossplane", "crossplane", "crossplane"))
        .await?;
    kube.apply(&rbac::binding(
        "crossplane-rbac-manager",
        "crossplane-rbac-manager",
        "rbac-manager",
    ))
    .await?;
    let role = Ref::cluster("rbac.authorization.k8s.io/v1", "ClusterRole", "crossplane");
    kube.wait_for(&role, "its rules to be aggregated", |role| {
        !items(&role["rules"]).is_empty()
    })
    .await?;

    let mut init = Command::new(binary);
    // The webhook is registered by the caller, with a URL in place of the chart's Service.
    init.args(["core", "init"])
        .env_clear()
        .env("ENABLE_WEBHOOKS", "false")
        .env("CRDS_PATH", crds);
    init.env("TLS_CA_SECRET_NAME", "crossplane-root-ca")
        .env("TLS_CLIENT_SECRET_NAME", CLIENT_SECRET);
    init.env(
        "KUBECONFIG",
        server
            .service_account_kubeconfig(NAMESPACE, "crossplane")
            .await?,
    );
    // It can outrun the API server's discovery of its own CRDs. In a cluster it is restarted too.
    let init = std::sync::Mutex::new(init);
    wait::until("crossplane core init to succeed", || async {
        let process = Process::spawn(
            "crossplane-init",
            &mut *init.lock().ok().context("poisoned")?,
        )?;
        ensure!(process.wait_for_exit().await?.success(), process.tail());
        Ok(())
    })
    .await?;
    super::mount(&kube, CLIENT_SECRET, files, "client").await
}

/// It always listens on port 8080, so hubs take turns, and each stops it once the roles are made.
pub struct RbacManager {
    process: Process,
    _turn: MutexGuard<'static, ()>,
}

impl RbacManager {
    pub async fn start(binary: &Path, server: &ApiServer) -> Result<Self> {
        static TURN: Mutex<()> = Mutex::const_new(());
        let turn = TURN.lock().await;
        let mut command = Command::new(binary);
        command.args(["rbac", "start"]).env_clear();
        command.env(
            "KUBECONFIG",
            server
                .service_account_kubeconfig(NAMESPACE, "rbac-manager")
                .await?,
        );
        Ok(Self {
            process: Process::spawn("crossplane-rbac-manager", &mut command)?,
            _turn: turn,
        })
    }

    /// Waits until the service account can list the kind.
    pub async fn wait_for_rights(
        &self,
        server: &ApiServer,
        account: &str,
        api_version: &str,
        kind: &str,
    ) -> Result<()> {
        let kube = server.with_token(
            &server
                .admin()?
                .service_account_token(NAMESPACE, account)
                .await?,
        )?;
        wait::until(&format!("{account} to have rights to {kind}"), || async {
            self.process.ensure_running()?;
            kube.list(api_version, kind)
                .await
                .with_context(|| self.process.tail())
                .map(drop)
        })
        .await
    }
}
