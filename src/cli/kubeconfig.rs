//! `slipway kubeconfig`

mod admin;
mod grant;
mod vault;

use std::path::PathBuf;

use super::connection::{Connection, Target, block_on, parse_namespace, parse_target};

/// Prints the kubeconfig of a ClusterAccess grant or, with --admin, of a cluster's admin.
///
/// A grant's is read from the Secret beside its claim, or else from Vault. The admin's is for emergencies: it is built
/// from the cluster's Vault entry, and tried on the cluster first. Vault is only ever read under your own token, from
/// $VAULT_TOKEN or ~/.vault-token.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  (umask 077; slipway kubeconfig -n team-a deploy > deploy.kubeconfig)\n  \
                        slipway kubeconfig -n team-a --admin checkout\n  \
                        slipway kubeconfig --admin checkout --vault-path clusters/team-a/rosa/checkout"
)]
pub struct Arguments {
    /// The ClusterAccess. With --admin, the cluster: write aro/NAME or rosa/NAME if the namespace has both.
    #[arg(value_name = "NAME", value_parser = parse_target)]
    target: Target,
    /// The claim's namespace [default: the context's].
    #[arg(long, short, value_parser = parse_namespace)]
    namespace: Option<String>,
    /// The cluster's admin, in place of a grant.
    #[arg(long)]
    admin: bool,
    /// The cluster's entry within the mount, for when the hub cannot be asked.
    #[arg(long, value_name = "PATH", requires = "admin")]
    vault_path: Option<String>,
    /// The mount that --vault-path is in.
    #[arg(
        long,
        value_name = "MOUNT",
        default_value = "secret",
        requires = "vault_path"
    )]
    vault_mount: String,
    /// PEM certificates to trust for the cluster, besides the system's and the entry's own.
    #[arg(long, value_name = "FILE", requires = "admin")]
    certificate_authority: Option<PathBuf>,
    /// An HTTP proxy through which to reach the cluster. The kubeconfig names it too.
    #[arg(long, value_name = "URL", requires = "admin")]
    proxy_url: Option<String>,
    #[command(flatten)]
    vault: vault::VaultFlags,
    #[command(flatten)]
    connection: Connection,
}

/// Returns the kubeconfig, or `None` after printing the error.
pub fn run(arguments: &Arguments) -> Option<String> {
    if arguments.target.api.is_some() && !arguments.admin {
        let usage =
            "that names a cluster: name a ClusterAccess, or add --admin for the cluster's admin\n";
        clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, usage).exit()
    }
    if arguments.admin {
        block_on(admin::kubeconfig(arguments))
    } else {
        block_on(grant::kubeconfig(arguments))
    }
}
