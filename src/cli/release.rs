//! `slipway release`

use std::path::PathBuf;
use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::tell;
use crate::api::claim::ClaimApi;
use crate::api::names::{is_dns_label, is_dns_subdomain};
use crate::blueprint::CLUSTER_LABEL;
use crate::layout::KINDS;
use crate::release::{Error, Release, Step};

const POLL: Duration = Duration::from_millis(500);

/// Removes a claim from the hub, and keeps its cluster, network, Vault entry and place in the fleet.
///
/// Creating the same claim again takes everything up as it is. An interrupted release is finished by
/// running it again. It needs a hub administrator's rights, and leaves deletion protection as it is.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  slipway release -n team-a rosa/checkout\n  slipway release aro ledger --context hub"
)]
pub struct Arguments {
    /// aro/NAME or rosa/NAME; or just the kind, with NAME after it.
    #[arg(value_name = "KIND/NAME", value_parser = parse_target)]
    target: Target,
    /// The claim's name, if the first argument is just its kind.
    #[arg(value_parser = parse_name)]
    name: Option<String>,
    /// The claim's namespace [default: the context's].
    #[arg(long, short, value_parser = parse_namespace)]
    namespace: Option<String>,
    /// The kubeconfig file [default: $KUBECONFIG, or ~/.kube/config].
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use [default: its current one].
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// How long to go on before giving up, such as 90s or 10m.
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration)]
    timeout: Duration,
}

#[derive(Clone)]
struct Target {
    api: &'static ClaimApi,
    name: Option<String>,
}

fn parse_target(text: &str) -> Result<Target, String> {
    let (kind, name) = text.split_once('/').map_or((text, None), |(kind, name)| (kind, Some(name)));
    // As `kubectl get -o name` prints it, too.
    let kind = kind.to_lowercase();
    let kind = kind.strip_suffix(&format!(".{}", crate::api::claim::GROUP)).unwrap_or(&kind);
    let mut apis = KINDS.into_iter().map(|known| known.profile().api);
    let api = apis.find(|api| api.slug == kind.strip_suffix('s').unwrap_or(kind));
    Ok(Target { api: api.ok_or("write aro/NAME or rosa/NAME")?, name: name.map(parse_name).transpose()? })
}

fn parse_name(text: &str) -> Result<String, String> {
    is_dns_subdomain(text).then(|| text.into()).ok_or("a name has lower-case letters, digits, hyphens and dots".into())
}

fn parse_namespace(text: &str) -> Result<String, String> {
    is_dns_label(text).then(|| text.into()).ok_or("a namespace has lower-case letters, digits and hyphens".into())
}

fn parse_duration(text: &str) -> Result<Duration, String> {
    let parsed = text.parse::<k8s_openapi::jiff::SignedDuration>().ok().and_then(|parsed| parsed.try_into().ok());
    parsed.filter(|parsed: &Duration| !parsed.is_zero()).ok_or("write a number and a unit, such as 90s or 10m".into())
}

/// What stays, or `None` once the error has been told. The steps are told as they are taken.
pub fn run(arguments: &Arguments) -> Option<String> {
    let ((Some(name), None) | (None, Some(name))) = (&arguments.target.name, &arguments.name) else {
        let usage = "name one claim, as KIND/NAME or as KIND NAME\n";
        clap::Error::raw(clap::error::ErrorKind::WrongNumberOfValues, usage).exit()
    };
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let outcome = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => runtime.block_on(release(arguments, name)),
        Err(error) => Err(format!("cannot start: {error}")),
    };
    outcome.inspect_err(|error| tell(format_args!("error: {error}"))).ok()
}

async fn release(arguments: &Arguments, name: &str) -> Result<String, String> {
    let config = configuration(arguments).await.map_err(|error| {
        // A parser's text can quote the file, which holds credentials.
        let cause =
            if matches!(error, KubeconfigError::Parse(_)) { "it is malformed".into() } else { error.to_string() };
        format!("cannot use the kubeconfig: {cause}\n  remedy: check --kubeconfig, --context and $KUBECONFIG")
    })?;
    let namespace = arguments.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
    let client = kube::Client::try_from(config)
        .map_err(|_| "cannot use the kubeconfig's certificates or login\n  remedy: check that kubectl works with it")?;
    let mut release = Release::new(client, arguments.target.api, &namespace, name);

    let mut awaited = "the hub to answer".to_owned();
    let finished = tokio::time::timeout(arguments.timeout, finish(&mut release, &mut awaited)).await;
    let again = "run the same command again; it goes on from where this one stopped";
    match finished {
        Ok(Ok(cluster)) => Ok(summary(&release, cluster.as_deref())),
        Ok(Err(error @ Error::NoSuchClaim(_))) => Err(format!("{error}\n  remedy: check the name, -n and --context")),
        Ok(Err(error @ Error::TooLate(_))) => {
            Err(format!("{error}\n  remedy: let it finish; if the claim is paused, unpause it"))
        }
        Ok(Err(error @ Error::NotItsComposite { .. })) => {
            Err(format!("{error}\n  remedy: point spec.resourceRef back at this claim's own composite"))
        }
        Ok(Err(error)) => Err(format!("{error}\n  remedy: put that right and {again}")),
        Err(_) => {
            Err(format!("gave up waiting for {awaited}\n  remedy: check that Crossplane is running, and {again}"))
        }
    }
}

async fn configuration(arguments: &Arguments) -> Result<kube::Config, KubeconfigError> {
    let file = arguments.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from)?;
    let options = KubeConfigOptions { context: arguments.context.clone(), ..KubeConfigOptions::default() };
    kube::Config::from_custom_kubeconfig(file, &options).await
}

/// Gives the name of the cluster that stays, if Slipway built one.
async fn finish(release: &mut Release, awaited: &mut String) -> Result<Option<String>, Error> {
    loop {
        match release.step().await {
            Ok(Step::Done) => return release.cluster().await,
            Ok(Step::Did(what)) => {
                tell(what);
                continue;
            }
            Ok(Step::WaitingFor(what)) if what != *awaited => {
                tell(format_args!("waiting for {what}"));
                *awaited = what;
            }
            Ok(Step::WaitingFor(_)) => {}
            Err(stale @ Error::Stale { .. }) => *awaited = format!("this to pass: {stale}"),
            Err(error) => return Err(error),
        }
        tokio::time::sleep(POLL).await;
    }
}

fn summary(release: &Release, cluster: Option<&str>) -> String {
    let mut lines = vec![format!("{} is released. Nothing else was deleted.", release.claim())];
    if !release.kept().is_empty() {
        let kinds: Vec<_> = release.kept().iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        lines.push(format!("These stay on the hub, with all that they stand for: {}.", kinds.join(", ")));
    }
    match cluster {
        Some(cluster) => lines.push(format!(
            "Its objects have the label {CLUSTER_LABEL}={cluster}. Create the same claim to take them up again."
        )),
        None if release.kept().is_empty() => {}
        None => lines.push("Slipway has no record of them, so the same claim would build a second cluster.".into()),
    }
    lines.join("\n") + "\n"
}
