//! The arguments in a Workspace ProviderConfig's configuration that decide which state and which
//! account it reaches.
//!
//! An argument counts unless it is known to be harmless, since backends and providers have many.

use std::collections::BTreeMap;

use hcl::{Block, Body, Structure};

use super::{Error, with_body};

/// These say how to talk to a backend or a cloud, or prove who one is. None says where, or who.
const HARMLESS: [&str; 25] = [
    "acl",
    "client_certificate_password",
    "client_secret",
    "default_tags",
    "disable_correlation_request_id",
    "dynamodb_table",
    "encrypt",
    "features",
    "http_proxy",
    "https_proxy",
    "ignore_tags",
    "insecure",
    "kms_key_id",
    "max_retries",
    "no_proxy",
    "partner_id",
    "password",
    "resource_provider_registrations",
    "resource_providers_to_register",
    "retry_mode",
    "sas_token",
    "secret_key",
    "snapshot",
    "use_azuread_auth",
    "use_lockfile",
];

/// Those whose values are never secret.
const PUBLIC: [&str; 11] = [
    "bucket",
    "container_name",
    "key",
    "prefix",
    "profile",
    "region",
    "role_arn",
    "storage_account_name",
    "subscription_id",
    "tenant_id",
    "workspace_key_prefix",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Concern {
    /// Where state is kept.
    Backend,
    /// Who a provider is to its cloud.
    Account,
    /// A local value or a variable's default, which any of the others may read.
    Local,
}

#[derive(PartialEq, Eq)]
pub struct Argument {
    pub concern: Concern,
    /// The expression, without comments and in one layout. Empty for a block.
    pub value: String,
    /// Whether the value may be shown.
    pub is_public: bool,
}

pub struct Configuration {
    /// By path, such as `backend.s3.bucket`. Those of the backend file stand under `backend`.
    pub arguments: BTreeMap<String, Argument>,
    /// The key that state is written with, and then the others that it can be read with. Empty text
    /// stands for none.
    state_keys: Vec<String>,
}

impl Configuration {
    pub fn read(text: &str, backend_file: &str) -> Result<Self, Error> {
        let mut configuration = with_body(text, |body| Self::of(&body.into()))?;
        with_body(backend_file, |body| {
            collect(
                &body.into(),
                "backend",
                Concern::Backend,
                &mut configuration.arguments,
            )
        })?;
        Ok(configuration)
    }

    /// Whether it can decrypt the state that `earlier` has written.
    pub fn reads_state_of(&self, earlier: &Self) -> bool {
        earlier
            .state_keys
            .first()
            .is_none_or(|key| self.state_keys.contains(key))
    }

    fn of(body: &Body) -> Self {
        let mut arguments = BTreeMap::new();
        let settings: Vec<&Block> = blocks(body, "terraform")
            .flat_map(|it| it.body().blocks())
            .collect();
        for block in body.blocks().chain(settings.iter().copied()) {
            let mut path = address(block);
            match block.identifier() {
                "backend" | "cloud" => {
                    arguments.insert(
                        path.clone(),
                        Argument {
                            concern: Concern::Backend,
                            value: String::new(),
                            is_public: true,
                        },
                    );
                    collect(block.body(), &path, Concern::Backend, &mut arguments);
                }
                "provider" => {
                    path.extend(
                        argument(block, "alias")
                            .map(|alias| format!(".{}", alias.trim_matches('"'))),
                    );
                    collect(block.body(), &path, Concern::Account, &mut arguments);
                }
                "locals" => collect(block.body(), "local", Concern::Local, &mut arguments),
                "variable" if let Some(value) = argument(block, "default") => {
                    arguments.insert(
                        path,
                        Argument {
                            concern: Concern::Local,
                            value,
                            is_public: false,
                        },
                    );
                }
                _ => {}
            }
        }
        let encryption = settings
            .iter()
            .filter(|it| it.identifier() == "encryption")
            .flat_map(|it| it.body().blocks());
        Self {
            arguments,
            state_keys: state_keys(&Vec::from_iter(encryption)),
        }
    }
}

fn blocks<'a>(body: &'a Body, identifier: &'a str) -> impl Iterator<Item = &'a Block> {
    body.blocks()
        .filter(move |block| block.identifier() == identifier)
}

/// Such as `backend.s3`.
fn address(block: &Block) -> String {
    Vec::from_iter(
        [block.identifier()]
            .into_iter()
            .chain(block.labels().iter().map(|it| it.as_str())),
    )
    .join(".")
}

fn argument(block: &Block, name: &str) -> Option<String> {
    Some(
        block
            .body()
            .attributes()
            .find(|it| it.key() == name)?
            .expr()
            .to_string(),
    )
}

/// Each as its key provider's address, which state records, and that provider's source.
fn state_keys(encryption: &[&Block]) -> Vec<String> {
    let named = |user: &Block, name: &str| {
        let reference = argument(user, name)?;
        encryption.iter().find(|block| address(block) == reference)
    };
    let key_of = |user: &Block| {
        let provider = named(named(user, "method")?, "keys")?;
        let sources = [
            "passphrase",
            "kms_key_id",
            "kms_encryption_key",
            "key_name",
            "vault_key_name",
            "chain",
        ];
        Some(format!(
            "{} {:?}",
            address(provider),
            sources.map(|name| argument(provider, name))
        ))
    };
    let Some(state) = encryption
        .iter()
        .find(|block| block.identifier() == "state")
    else {
        return vec![String::new()];
    };
    [*state]
        .into_iter()
        .chain(blocks(state.body(), "fallback"))
        .map(|user| key_of(user).unwrap_or_default())
        .collect()
}

fn collect(body: &Body, parent: &str, concern: Concern, found: &mut BTreeMap<String, Argument>) {
    let may_skip = concern != Concern::Local;
    for structure in body {
        let name = match structure {
            Structure::Attribute(attribute) => attribute.key(),
            Structure::Block(block) => block.identifier(),
        };
        // A backend is found by its name alone, whoever asks.
        let is_login = concern == Concern::Backend && matches!(name, "access_key" | "token");
        if may_skip && (HARMLESS.contains(&name) || name.starts_with("skip_") || is_login) {
            continue;
        }
        let path = format!("{parent}.{name}");
        match structure {
            Structure::Attribute(attribute) => {
                let is_public = may_skip && PUBLIC.contains(&name);
                let argument = found.entry(path).or_insert(Argument {
                    concern,
                    value: String::new(),
                    is_public,
                });
                argument.value += &attribute.expr().to_string();
            }
            Structure::Block(block) => collect(block.body(), &path, concern, found),
        }
    }
}
