//! What settled native clusters cost the provider, with a real API server and stand-ins for the clouds.
//!
//! The provider has its default flags, under which a cluster is checked every ten minutes. So as not
//! to wait for that, the cost is measured in two parts: the CPU while no check is due, and the CPU of
//! one check while an annotation makes one kind's checks frequent. Their sum at the default interval
//! is the share of a core. The first part is also inside the second, so the result errs high.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use slipway_api::provider::{API_VERSION, NativeKind, OWNER_MARK, OWNER_TAG, POLL_INTERVAL};
use testkit::accounts::Account;
use testkit::azure::Azure;
use testkit::crossplane::{self, NAMESPACE};
use testkit::kube::{ApiServer, Kube, Mirror, Ref, is_true, secret, text};
use testkit::meter::Meter;
use testkit::moto::Moto;
use testkit::ocm::Ocm;
use testkit::process::Process;
use testkit::{ports, wait, yaml};
use tokio::time::sleep;

const ACCOUNT: &str = "provider-slipway";
/// The CPU of a Workspace's poll for ARO and for ROSA, from the benchmark `runner`.
const WORKSPACE_POLLS: [f64; 2] = [4.2, 8.9];

#[derive(Parser)]
struct Arguments {
    /// Half are ARO and half are ROSA.
    #[arg(long, default_value_t = 1000)]
    clusters: usize,
    /// For how many seconds to measure each of the three parts.
    #[arg(long, default_value_t = 20)]
    window: u64,
    /// The seconds between a cluster's checks while its kind is measured.
    #[arg(long, default_value_t = 10)]
    interval: u64,
    /// The provider's binary [default: the static release build].
    #[arg(long, env = "SLIPWAY_PROVIDER")]
    provider: Option<String>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let (arguments, started) = (Arguments::parse(), Instant::now());
    let binary = arguments
        .provider
        .map_or_else(|| xpkg::binary::path(ACCOUNT), Ok)?;
    let (server, moto) = tokio::try_join!(ApiServer::start(), Moto::start("unused"))?;
    let (kube, azure, ocm) = (server.admin()?, Azure::start()?, Ocm::start()?);
    install(&kube, &azure, &ocm, &moto).await?;
    let each = arguments.clusters / 2;
    let planted = (0..each).flat_map(|number| [aro(&azure, number), rosa(&ocm, number)]);
    create_all(&kube, planted.flatten()).await?;
    let kinds = NativeKind::ALL.map(|kind| (API_VERSION, kind.as_str()));
    let mirror = Mirror::start(&kube, &kinds).await?;
    // Each ARO cluster is given its service principal once, and the end of that is then noticed sooner.
    let interval = Duration::from_secs(arguments.interval);
    set_interval(&kube, kinds[0].1, Some(interval)).await?;

    let (mut command, address) = (
        Command::new(binary),
        format!("127.0.0.1:{}", ports::free()?),
    );
    command
        .env(
            "KUBECONFIG",
            server
                .service_account_kubeconfig(NAMESPACE, ACCOUNT)
                .await?,
        )
        .env("POD_NAMESPACE", NAMESPACE)
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .arg(format!("--metrics-address={address}"));
    let provider = Process::spawn(ACCOUNT, &mut command)?;
    let spawned = Instant::now();
    let all_settled = || async {
        provider.ensure_running()?;
        let objects = mirror.objects();
        ensure!(objects.len() == 2 * each, "only {} objects", objects.len());
        for object in objects {
            let status = &object["status"];
            let is_idle = status["atProvider"]["operation"].is_null();
            ensure!(
                is_idle && is_true(&object, "Ready") && is_true(&object, "Synced"),
                "{status}"
            );
        }
        Ok(())
    };
    wait::within(
        Duration::from_secs(240),
        "every cluster to settle",
        all_settled,
    )
    .await?;
    println!(
        "{} clusters settled after {:.0?}, of which the provider took {:.0?}",
        2 * each,
        started.elapsed(),
        spawned.elapsed()
    );

    let (meter, window) = (Meter(provider.id()), Duration::from_secs(arguments.window));
    let mut share = 0.0;
    let usual = slipway_provider::Options::parse_from([ACCOUNT]).cluster_poll_interval;
    for ((_, kind), workspace) in kinds.into_iter().zip(WORKSPACE_POLLS) {
        set_interval(&kube, kind, Some(interval)).await?;
        // Past the reconciles that the edits cause.
        sleep(interval).await;
        let before = (reconciles(&address, kind).await?, meter.cpu()?);
        sleep(window).await;
        let checks = reconciles(&address, kind).await? - before.0;
        ensure!(
            checks > 0.0,
            "no {kind} was checked; give a longer --window"
        );
        let cpu = (meter.cpu()? - before.1).as_secs_f64() / checks;
        println!(
            "One check of a settled {kind}: {:.2} ms of CPU over {checks} checks, 1/{:.0} of a Workspace's (target: 1/1000)",
            1000.0 * cpu,
            workspace / cpu
        );
        share += cpu * each as f64 / usual.as_secs_f64();
        all_settled().await?;
        set_interval(&kube, kind, None).await?;
    }
    sleep(interval).await;
    let before = meter.cpu()?;
    sleep(window).await;
    let idle = (meter.cpu()? - before).div_duration_f64(window);
    println!("Between checks: {:.2} % of a core", 100.0 * idle);
    println!(
        "With a check every {usual:?}: {:.2} % of a core (target: 10)",
        100.0 * (idle + share)
    );
    println!(
        "Peak memory: {:.1} MiB (target: 150)",
        meter.peak_mebibytes()?
    );
    Ok(())
}

/// The provider's kinds and rights, and one ProviderConfig for both clouds.
async fn install(kube: &Kube, azure: &Azure, ocm: &Ocm, moto: &Moto) -> Result<()> {
    let crds = yaml::read("package/crds")?;
    kube.create_namespace(NAMESPACE).await?;
    kube.install_crds(&crds).await?;
    kube.apply_all(&yaml::read("package/rbac")?).await?;
    kube.apply_all(&crossplane::provider_rights(ACCOUNT, &crds))
        .await?;
    let azure = Account::azure(azure, &azure.login_json(), NAMESPACE, "azure");
    let aws = Account::aws(ocm, &ocm.login_json(), moto.url(), NAMESPACE, "aws");
    let spec = json!({"azure": azure.section, "aws": aws.section});
    let config = json!({"apiVersion": API_VERSION, "kind": "ProviderConfig", "metadata": {"name": "default"}, "spec": spec});
    kube.apply_all(&[azure.secret, aws.secret, config]).await
}

/// Plants a cluster with a service principal, and gives that one's Secret and the cluster's object.
fn aro(azure: &Azure, number: usize) -> [Value; 2] {
    let (name, input) = (format!("aro-{number:04}"), format!("principal-{number}"));
    azure.plant("fleet", &name, json!({"tags": {OWNER_TAG: name}}));
    let planted = &azure.cluster(&name).unwrap_or_default()["properties"];
    let key = |key: &str| json!({"namespace": NAMESPACE, "name": input, "key": key});
    let fields = json!({
        "location": "eastus", "resourceGroupName": "fleet", "managedResourceGroupName": format!("aro-{name}"),
        "apiServerVisibility": "Public", "ingressVisibility": "Public",
        "network": {
            "controlPlaneSubnetId": planted["masterProfile"]["subnetId"],
            "workerSubnetId": planted["workerProfiles"][0]["subnetId"],
        },
        "servicePrincipal": {"clientIDRef": key("id"), "clientSecretRef": key("secret")},
    });
    let id = text(&planted["servicePrincipalProfile"]["clientId"]);
    let principal = secret(NAMESPACE, &input, &[("id", id), ("secret", "first")]);
    [principal, object(NativeKind::AroCluster, &name, fields)]
}

/// Plants a cluster, and gives its connection Secret and its object. It has no IAM roles, which the
/// check of a settled cluster never reads.
fn rosa(ocm: &Ocm, number: usize) -> [Value; 2] {
    let name = format!("rosa-{number:04}");
    let patch = json!({"aws": {"tags": {OWNER_TAG: name}}, "api": {"listening": "internal"}});
    ocm.plant(&name, patch);
    let planted = ocm.cluster(&name).unwrap_or_default();
    let fields = json!({
        "region": "us-east-2", "version": planted["version"]["raw_id"],
        "network": {"privateSubnetIds": ["subnet-0a"], "availabilityZones": ["us-east-2a"]},
    });
    let login = [
        ("clusterID", text(&planted["id"])),
        ("username", "cluster-admin"),
        ("password", "first"),
    ];
    let mut connection = secret(NAMESPACE, &name, &login);
    connection["metadata"]["annotations"] = json!({OWNER_MARK: name});
    [connection, object(NativeKind::RosaCluster, &name, fields)]
}

fn object(kind: NativeKind, name: &str, mut fields: Value) -> Value {
    fields["owner"] = name.into();
    let spec = json!({"forProvider": fields, "writeConnectionSecretToRef": {"namespace": NAMESPACE, "name": name}});
    json!({"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

async fn create_all(kube: &Kube, objects: impl Iterator<Item = Value>) -> Result<()> {
    let create = async |object| kube.create(&object).await.map(drop);
    stream::iter(objects)
        .map(create)
        .buffer_unordered(16)
        .try_collect()
        .await
}

async fn set_interval(kube: &Kube, kind: &str, interval: Option<Duration>) -> Result<()> {
    let interval = interval.map(|it| format!("{}s", it.as_secs()));
    let patch = json!({"metadata": {"annotations": {POLL_INTERVAL: interval}}});
    for object in kube.list(API_VERSION, kind).await? {
        kube.patch(&Ref::of(&object), &patch).await?;
    }
    Ok(())
}

/// How many reconciles of this kind have succeeded, by the provider's metrics.
async fn reconciles(address: &str, kind: &str) -> Result<f64> {
    let http = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .build()?;
    let metrics = http
        .get(format!("http://{address}/metrics"))
        .send()
        .await?
        .text()
        .await?;
    let series = format!(
        r#"slipway_reconciles_total{{kind="{kind}",result="success",reason="Available"}} "#
    );
    let count = metrics.lines().find_map(|line| line.strip_prefix(&series));
    Ok(count.context("the provider has no such metric")?.parse()?)
}
