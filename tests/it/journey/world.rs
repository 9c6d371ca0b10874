//! A hub with Slipway installed from the repository's own files, and everything around it.

use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::controller::Controller;
use testkit::crossplane::{self, Crossplane, NAMESPACE, Platform};
use testkit::hub::{self, Hub};
use testkit::kube::{ApiServer, Kube, Mirror, Ref, Scope, condition, is_true, secret};
use testkit::pki::Ca;
use testkit::process::{Process, Scratch};
use testkit::vault::Vault;
use testkit::{cloud, ports, repo, wait, workspace, yaml};

use super::clusters::{Clusters, PULL_SECRET};

const CLAIMS: &str = "crossplane.redhat-cop.com/v1alpha1";
const PROVIDER: &str = "slipway.crossplane.io/v1alpha1";
const PROVIDER_ACCOUNT: &str = "provider-slipway";

/// Other providers' kinds that the two blueprints compose.
const UPSTREAM: [(&str, &str); 15] = [
    ("ec2.aws.upbound.io/v1beta1", "VPC"),
    ("ec2.aws.upbound.io/v1beta1", "InternetGateway"),
    ("ec2.aws.upbound.io/v1beta1", "Subnet"),
    ("ec2.aws.upbound.io/v1beta1", "EIP"),
    ("ec2.aws.upbound.io/v1beta1", "NATGateway"),
    ("ec2.aws.upbound.io/v1beta1", "RouteTable"),
    ("ec2.aws.upbound.io/v1beta2", "Route"),
    ("ec2.aws.upbound.io/v1beta1", "RouteTableAssociation"),
    ("ec2.aws.upbound.io/v1beta2", "VPCEndpoint"),
    ("ec2.aws.upbound.io/v1beta1", "VPCEndpointRouteTableAssociation"),
    ("azure.upbound.io/v1beta1", "ResourceGroup"),
    ("network.azure.upbound.io/v1beta2", "VirtualNetwork"),
    ("network.azure.upbound.io/v1beta2", "Subnet"),
    ("authorization.azure.upbound.io/v1beta1", "RoleAssignment"),
    ("opentofu.upbound.io/v1beta1", "Workspace"),
];

const ALSO_COMPOSED: [(&str, &str); 5] = [
    ("v1", "ConfigMap"),
    ("v1", "Secret"),
    (PROVIDER, "VaultPublication"),
    (PROVIDER, "FleetRegistration"),
    (PROVIDER, "GitOpsSeed"),
];

const ALSO_WATCHED: [(&str, &str); 6] = [
    (CLAIMS, "Aro"),
    (CLAIMS, "xAro"),
    (CLAIMS, "Rosa"),
    (CLAIMS, "xRosa"),
    ("cluster.open-cluster-management.io/v1", "ManagedCluster"),
    ("work.open-cluster-management.io/v1", "ManifestWork"),
];

/// Fields are dropped in this order: clients before their servers.
pub struct World {
    stand_ins: [Controller; 2],
    pub hub: Hub,
    pub mirror: Mirror,
    pub crossplane: Crossplane,
    function: Process,
    provider: Process,
    pub provider_user: String,
    vault_token: String,
    pub clusters: Clusters,
    pub vault: Arc<Vault>,
    pub kube: Kube,
    pub server: ApiServer,
    pub ca: Ca,
    _files: Scratch,
}

impl World {
    pub async fn start() -> Result<Self> {
        let vault = Arc::new(Vault::start_tls().await?);
        let (server, clusters) = tokio::try_join!(ApiServer::start(), Clusters::start(vault.clone()))?;
        Self::start_on(server, vault, clusters).await
    }

    /// Installs Slipway on a server that may hold something already, beside a Vault and clusters that may too.
    pub async fn start_on(server: ApiServer, vault: Arc<Vault>, clusters: Clusters) -> Result<Self> {
        let (kube, files, ca) = (server.admin()?, Scratch::new()?, Ca::new("crossplane")?);
        let hub = Hub::start(&server, hub::Options::default()).await?;

        let function_port = ports::free()?;
        let composed = [UPSTREAM.as_slice(), &ALSO_COMPOSED].concat();
        let platform = Platform {
            xrds: &yaml::read("xrds")?,
            compositions: &[
                yaml::read("compositions/aro/composition.yaml")?,
                yaml::read("compositions/rosa/composition.yaml")?,
            ]
            .concat(),
            composed: &composed,
            function_name: "function-slipway",
            function_port,
            ca: &ca,
        };
        let crossplane = start_crossplane(&server, &platform).await?;
        let function = start_function(&server, &crossplane, &platform, &files).await?;
        server.start_controllers()?;

        let policy = std::fs::read_to_string(repo::path("package/vault/provider.hcl"))?;
        let vault_token = vault.token_with_policy("slipway", &policy).await?;
        kube.apply_all(&configuration(&vault, &vault_token, &clusters)).await?;
        let provider = start_provider(&server, &crossplane).await?;

        let usages = crossplane::KINDS.map(|(api_version, kind, _)| (api_version, kind));
        let mirror = Mirror::start(&kube, &[composed.as_slice(), &usages, &ALSO_WATCHED].concat()).await?;
        Ok(Self {
            stand_ins: [cloud::start(&kube, &mirror), workspace::start(&kube, &mirror, clusters.clone())],
            hub,
            mirror,
            crossplane,
            function,
            provider,
            provider_user: format!("system:serviceaccount:{NAMESPACE}:{PROVIDER_ACCOUNT}"),
            vault_token,
            clusters,
            vault,
            kube,
            server,
            ca,
            _files: files,
        })
    }

    /// The programs that handle secrets.
    pub fn processes(&self) -> impl Iterator<Item = &Process> {
        [&self.function, &self.provider].into_iter().chain(self.crossplane.process())
    }

    /// Ends a wait that cannot succeed: a program has died, or a Workspace has failed.
    pub fn ensure_healthy(&self) -> Result<()> {
        for workspace in self.mirror.objects().iter().filter(|object| object["kind"] == "Workspace") {
            let synced = condition(workspace, "Synced");
            ensure!(
                synced["status"] != "False",
                wait::Hopeless(format!("{}: {}", Ref::of(workspace), synced["message"]))
            );
        }
        self.processes().try_for_each(Process::ensure_running)
    }

    pub fn secrets(&self) -> Vec<String> {
        self.clusters.secrets().into_iter().chain([self.vault_token.clone()]).collect()
    }

    /// Waits for the mirror to show the object passing the check.
    pub async fn wait_for(&self, at: &Ref, what: &str, check: impl Fn(&Value) -> bool) -> Result<Value> {
        wait::within(2 * wait::DEADLINE, &format!("{at}: {what}"), || async {
            self.ensure_healthy()?;
            let object = self.mirror.get(at).context("it does not exist")?;
            ensure!(check(&object), "its status is {:#}", object["status"]);
            Ok((*object).clone())
        })
        .await
    }

    /// What is stuck and what each part last said, for the report of a failure.
    pub fn diagnosis(&self) -> String {
        let objects = self.mirror.objects();
        let stuck =
            objects.iter().filter(|object| object["status"]["conditions"].is_array() && !is_true(object, "Ready"));
        let mut lines: Vec<_> =
            stuck.map(|object| format!("{}: {}", Ref::of(object), object["status"]["conditions"])).collect();
        lines.extend(self.stand_ins.iter().flat_map(Controller::failures).chain(self.crossplane.failures()));
        lines.extend([self.function.tail(), self.provider.tail()]);
        lines.join("\n")
    }
}

async fn start_crossplane(server: &ApiServer, platform: &Platform<'_>) -> Result<Crossplane> {
    if crossplane::installs_packages() {
        return Crossplane::install(server, platform).await;
    }
    let kube = server.admin()?;
    kube.install_upstream(&UPSTREAM.map(|(api_version, kind)| (api_version, kind, Scope::Cluster))).await?;
    kube.install_crds(&yaml::read("package/crds")?).await?;
    Crossplane::start(server, platform).await
}

/// Both binaries run with `--debug`, so that the search for secrets covers all that they can log.
async fn start_function(
    server: &ApiServer,
    crossplane: &Crossplane,
    platform: &Platform<'_>,
    files: &Scratch,
) -> Result<Process> {
    let mut command = match crossplane.pod(server, platform.function_name).await? {
        Some(command) => command,
        None => {
            platform.ca.server()?.write_to(files.path())?;
            let mut command = Command::new(env!("CARGO_BIN_EXE_function-slipway"));
            command.arg("--tls-certs-dir").arg(files.path());
            command
        }
    };
    command.args(["--debug", "--metrics-address", "", "--address", &format!("127.0.0.1:{}", platform.function_port)]);
    let function = Process::spawn("function-slipway", &mut command)?;
    function.wait_for_port(platform.function_port).await?;
    Ok(function)
}

/// The provider has only the rights that we ship and those that Crossplane grants to every provider.
async fn start_provider(server: &ApiServer, crossplane: &Crossplane) -> Result<Process> {
    let mut command = match crossplane.pod(server, "provider-slipway").await? {
        Some(command) => command,
        None => {
            let kube = server.admin()?;
            kube.apply_all(&yaml::read("package/rbac")?).await?;
            kube.apply_all(&crossplane::provider_rights(PROVIDER_ACCOUNT, &yaml::read("package/crds")?)).await?;
            let mut command = Command::new(env!("CARGO_BIN_EXE_provider-slipway"));
            command.env("KUBECONFIG", server.service_account_kubeconfig(NAMESPACE, PROVIDER_ACCOUNT).await?);
            command.env("POD_NAMESPACE", NAMESPACE);
            command
        }
    };
    Process::spawn("provider-slipway", command.args(["--debug", "--metrics-address", ""]))
}

/// What a platform team sets up once.
fn configuration(vault: &Vault, vault_token: &str, clusters: &Clusters) -> [Value; 3] {
    let values = [
        ("token", vault_token),
        ("vault.crt", vault.ca_pem()),
        ("clusters.crt", &clusters.ca_bundle()),
        ("pull", PULL_SECRET),
    ];
    let key = |key: &str| json!({"namespace": NAMESPACE, "name": "platform", "key": key});
    let provider_config = json!({
        "apiVersion": PROVIDER,
        "kind": "ProviderConfig",
        "metadata": {"name": "default"},
        "spec": {
            "vault": {"address": vault.address(), "caBundleSecretRef": key("vault.crt"), "auth": {"token": {"secretRef": key("token")}}},
            "clusters": {"caBundleSecretRef": key("clusters.crt")},
        },
    });
    let settings = json!({
        "apiVersion": "apiextensions.crossplane.io/v1beta1",
        "kind": "EnvironmentConfig",
        "metadata": {"name": "slipway"},
        "data": {
            "installation": "test-hub",
            "azure": {"resourceProviderObjectId": "33333333-3333-4333-8333-333333333333", "version": "4.19.20", "pullSecretRef": key("pull")},
            "gitops": {"repository": {"url": "https://git.example.com/fleet.git"}},
        },
    });
    [secret(NAMESPACE, "platform", &values), provider_config, settings]
}
