//! The provider's flags. Crossplane sets none, so each has a default that suits a pod.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Parser};
use slipway_telemetry::{BadListenAddress, parse_listen_address};

const LONGEST: Duration = Duration::from_secs(24 * 3600);

/// Builds clusters, publishes their credentials to Vault, registers them with the fleet hub, and seeds GitOps.
///
/// Connects through KUBECONFIG if there is one, and otherwise as the pod's service account.
#[derive(Clone, Debug, Parser)]
#[command(name = "provider-slipway", version)]
pub struct Options {
    /// Log every reconcile
    #[arg(long, short)]
    pub debug: bool,
    /// Where to serve /metrics, /healthz and /readyz; empty turns them off
    #[arg(long, default_value = ":8080", value_name = "ADDRESS", value_parser = listen_address)]
    pub metrics_address: ListenAddress,
    /// How often a settled object is checked for drift
    #[arg(long, default_value = "1m", value_name = "DURATION", value_parser = parse_duration)]
    pub poll_interval: Duration,

    /// How often a settled AroCluster or RosaCluster is checked, and the longest wait after its cloud has refused
    #[arg(long, default_value = "10m", value_name = "DURATION", value_parser = parse_duration)]
    pub cluster_poll_interval: Duration,
    /// The longest that one reconcile of one object may take
    #[arg(long, default_value = "1m", value_name = "DURATION", value_parser = parse_duration)]
    pub timeout: Duration,
    /// How long a login that someone has stored in Vault is kept while the cluster still takes the old one
    #[arg(long, default_value = "1h", value_name = "DURATION", value_parser = parse_duration)]
    pub login_grace: Duration,
    /// Reconciles of one kind that run at once, not counting those that have turned out slow
    #[arg(long, default_value_t = 16, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub concurrency: u16,
    /// Work only while holding a Lease, so that replicas can overlap
    #[arg(long, default_value_t = true, value_name = "BOOL", action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    pub leader_election: bool,
    /// The namespace of the Lease, and of the ConfigMap that confirms a takeover [default: that of the pod or the kubeconfig]
    #[arg(long, env = "POD_NAMESPACE", value_name = "NAMESPACE")]
    pub leader_election_namespace: Option<String>,
    /// How long a silent leader keeps the Lease
    #[arg(long, default_value = "30s", value_name = "DURATION", value_parser = parse_duration)]
    pub lease_duration: Duration,
    /// The token that Vault's Kubernetes login presents
    #[arg(
        long,
        default_value = "/var/run/secrets/kubernetes.io/serviceaccount/token",
        value_name = "FILE"
    )]
    pub service_account_token: PathBuf,

    /// The token that a ProviderConfig's azure.credentials.workloadIdentity presents
    #[arg(
        long,
        default_value = "/var/run/secrets/azure/tokens/azure-identity-token",
        value_name = "FILE"
    )]
    pub azure_token_file: PathBuf,

    /// The token that a ProviderConfig's aws.credentials.webIdentity presents
    #[arg(
        long,
        default_value = "/var/run/secrets/eks.amazonaws.com/serviceaccount/token",
        value_name = "FILE"
    )]
    pub aws_token_file: PathBuf,
}

impl Options {
    /// The namespace in which the provider runs.
    pub(crate) fn own_namespace<'a>(&'a self, kube: &'a kube::Client) -> &'a str {
        let named = self.leader_election_namespace.as_deref();
        named.unwrap_or(kube.default_namespace())
    }
}

/// An alias, because clap would take a spelled-out `Option` to mean that the flag has no default.
type ListenAddress = Option<std::net::SocketAddr>;

fn listen_address(text: &str) -> Result<ListenAddress, BadListenAddress> {
    parse_listen_address(text)
}

/// Reads a duration as Go writes it, such as `90s` or `1m30s`.
pub(super) fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    const REMEDY: &str = "use a duration from 1ms to 24h, such as 500ms, 30s or 1m30s";
    let is_in_range = |duration: &Duration| (Duration::from_millis(1)..=LONGEST).contains(duration);
    slipway_api::duration::parse(text)
        .filter(is_in_range)
        .ok_or(REMEDY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_from_a_millisecond_to_a_day() {
        for (text, millis) in [("1ms", 1), ("24h", 86_400_000)] {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)));
        }
        for bad in ["10", "0s", "999us", "25h", "2d"] {
            assert!(parse_duration(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn no_flag_is_needed_and_an_empty_address_turns_metrics_off() {
        let defaults = Options::parse_from(["provider-slipway"]);
        assert_eq!(
            (defaults.metrics_address, defaults.leader_election),
            ("0.0.0.0:8080".parse().ok(), true)
        );
        let quiet = Options::parse_from([
            "provider-slipway",
            "--metrics-address=",
            "--leader-election=false",
        ]);
        assert_eq!(
            (quiet.metrics_address, quiet.leader_election),
            (None, false)
        );
    }
}
