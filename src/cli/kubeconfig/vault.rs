//! Vault as its own CLI finds it, under the caller's token and no other.

use std::ffi::OsString;
use std::path::Path;

use secrecy::SecretString;
use slipway_clients::vault::{Data, Error, Login, Server, Session};

use crate::cli::connection::Failure;

const LOG_IN: &str = "run `vault login`, or set VAULT_TOKEN";

#[derive(clap::Args)]
pub struct Caller {
    /// Vault's address. It is never taken from the hub, since your token is sent there.
    #[arg(long, value_name = "URL", env = "VAULT_ADDR", hide_env_values = true)]
    vault_address: Option<String>,
    /// PEM certificates to trust for Vault, in place of the system's.
    #[arg(long, value_name = "FILE", env = "VAULT_CACERT", hide_env_values = true)]
    vault_ca_cert: Option<OsString>,
    /// The Vault namespace.
    #[arg(long, value_name = "NAME", env = "VAULT_NAMESPACE", hide_env_values = true)]
    vault_namespace: Option<String>,
}

impl Caller {
    pub async fn read(&self, mount: &str, path: &str) -> Result<Data, Failure> {
        let entry = slipway_clients::hub::printable(&format!("{mount}/{path}"));
        let session = Session::new(&self.server()?, Login::Token(token()?));
        let found = async { session?.read(mount, path).await }.await.map_err(|error| match error {
            // Their own words are about the provider's token.
            Error::InvalidToken => Failure::new("Vault does not accept your token", LOG_IN),
            Error::Denied(_) | Error::NoMount(_) => Failure::new(
                format!("your Vault token may not read {entry}"),
                "log in with a role that may: your team's for a grant, and for an admin login one with the policy \
                 slipway-break-glass",
            ),
            Error::Settings(_) => Failure::new(
                error.to_string().replace(", or set allowPlainHTTP", ""),
                "check VAULT_ADDR, VAULT_CACERT and VAULT_TOKEN",
            ),
            Error::Path(_) => Failure::new(error, "correct the mount or the path"),
            _ => Failure::new(error, "check VAULT_ADDR and VAULT_CACERT, and what `vault status` says"),
        })?;
        found.map(|found| found.data).ok_or_else(|| {
            Failure::new(
                format!("Vault has nothing at {entry}"),
                "check that VAULT_ADDR names the Vault that the hub uses",
            )
        })
    }

    /// A variable that is set and empty counts as unset, as it does for Vault's CLI.
    fn server(&self) -> Result<Server, Failure> {
        let address = self.vault_address.clone().filter(|address| !address.is_empty());
        let address = address
            .ok_or_else(|| Failure::new("Vault's address is not known", "set VAULT_ADDR, or pass --vault-address"))?;
        let namespace =
            self.vault_namespace.as_deref().map(|name| name.trim_matches('/')).filter(|name| !name.is_empty());
        let ca_file = self.vault_ca_cert.as_ref().filter(|file| !file.is_empty());
        let ca_bundle = ca_file.map(|file| certificates(Path::new(file))).transpose()?.map(String::into_bytes);
        Ok(Server { address, allow_plain_http: false, namespace: namespace.map(Into::into), ca_bundle })
    }
}

pub fn certificates(file: &Path) -> Result<String, Failure> {
    std::fs::read_to_string(file).map_err(|error| {
        Failure::new(format!("cannot read {}: {error}", file.display()), "name a file of PEM certificates")
    })
}

/// There is no flag for it, which every user of the machine could read.
fn token() -> Result<SecretString, Failure> {
    let stored = || std::fs::read_to_string(std::env::home_dir()?.join(".vault-token")).ok();
    let token = std::env::var("VAULT_TOKEN").ok().filter(|token| !token.is_empty()).or_else(stored);
    token.map(Into::into).ok_or_else(|| Failure::new("you have no Vault token", LOG_IN))
}
