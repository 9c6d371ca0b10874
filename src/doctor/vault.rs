//! Logs in to Vault as the provider does, and asks what that login may do where the settings will
//! have it write.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;
use slipway_api::names::is_plain_path;
use slipway_api::provider::{CREDENTIAL_PREFIX, SecretKeyRef, VaultAuth, VaultConfig};
use slipway_clients::hub::{Error, Fields};
use slipway_clients::vault::{self, Jwt, KvVersion, Login, Probe, Server};

use super::finding::{Code, Report};
use super::inventory::{Inventory, OWN_KINDS};

/// Stands for a namespace that has no profile, and for a claim's name.
const PROBE: &str = "slipway-doctor";
/// The shipped policies say what the provider needs. Each is written for one mount, and for this
/// prefix.
const KV1_POLICY: &str = include_str!("../../package/vault/provider-kv1.hcl");
const KV2_POLICY: &str = include_str!("../../package/vault/provider.hcl");
const SHIPPED_PREFIX: &str = "clusters/*";

/// By mount, the path of one entry for each namespace that has settings of its own.
type Places<'a> = BTreeMap<&'a str, BTreeSet<String>>;

pub async fn check(inventory: &Inventory<'_>, report: &mut Report) -> Result<(), Error> {
    let mut configs: BTreeMap<&str, Places> = BTreeMap::new();
    for it in inventory.composing("VaultPublication") {
        let (vault, namespace) = (&it.settings.vault, it.tenant.as_deref().unwrap_or(PROBE));
        let path = format!(
            "{}/{namespace}/{}/{PROBE}",
            vault.prefix,
            it.kind.api().slug
        );
        if is_plain_path(&vault.mount) && is_plain_path(&path) {
            configs
                .entry(&it.settings.provider_config)
                .or_default()
                .entry(&vault.mount)
                .or_default()
                .insert(path);
        }
    }
    if inventory.composing("VaultPublication").next().is_none() {
        report.has_nothing_to_check("no Composition publishes to Vault");
    }
    for (name, places) in configs {
        let config = inventory
            .hub
            .get((OWN_KINDS, "ProviderConfig"), None, name)
            .await?
            .unwrap_or_default();
        if config["spec"].is_object() && config["spec"]["vault"].is_null() {
            report.add(
                Code::VaultConfigInvalid,
                format!("the setting providerConfig names the ProviderConfig {name}, which has no spec.vault"),
                "add it after the model in examples/hub/4-settings/vault.yaml, or correct the setting",
            );
            continue;
        }
        let login_of = match VaultConfig::deserialize(&config["spec"]["vault"]) {
            Ok(config) => login_of(inventory, config).await?,
            Err(_) => None,
        };
        let Some((server, credential)) = login_of else {
            let message = format!(
                "no login was tried for the ProviderConfig {name}: it, its Secrets or the provider's Deployment are missing"
            );
            report.add(
                Code::NotChecked,
                message,
                "put that right, and run this again",
            );
            continue;
        };
        let outcome = match Probe::log_in(&server, credential).await {
            Ok(probe) => {
                let outcome = examine(&probe, name, &places, report).await;
                probe.log_out().await;
                outcome
            }
            Err(error) => Err(error),
        };
        if let Err(error) = outcome {
            failed(name, &error, report);
        }
    }
    Ok(())
}

/// The provider's Vault server and login. `None` if something that the login needs is missing.
async fn login_of(
    inventory: &Inventory<'_>,
    config: VaultConfig,
) -> Result<Option<(Server, Login)>, Error> {
    let value = async |at: &SecretKeyRef| {
        inventory
            .hub
            .secret_value(&at.secret.namespace, &at.secret.name, &at.key)
            .await
    };
    let text = |bytes: Vec<u8>| slipway_api::text::decode_lossy(&bytes).as_ref().into();
    let ca_bundle = match &config.ca_bundle_secret_ref {
        Some(at) => value(at).await?,
        None => None,
    };
    if config.ca_bundle_secret_ref.is_some() && ca_bundle.is_none() {
        return Ok(None);
    }
    let credential = match (config.auth, inventory.provider_account()) {
        (VaultAuth::Token(auth), _) => value(&auth.secret_ref).await?.map(text).map(Login::Token),
        (VaultAuth::AppRole(auth), _) => {
            value(&auth.secret_ref)
                .await?
                .map(text)
                .map(|secret_id| Login::AppRole {
                    mount: auth.mount,
                    role_id: auth.role_id,
                    secret_id,
                })
        }
        (VaultAuth::Kubernetes(auth), Some((namespace, account))) => {
            let jwt = Jwt::Value(inventory.hub.token_for(namespace, account).await?);
            Some(Login::Kubernetes {
                mount: auth.mount,
                role: auth.role,
                jwt,
            })
        }
        (VaultAuth::Kubernetes(_), None) => None,
    };
    let VaultConfig {
        address,
        allow_plain_http,
        namespace,
        ..
    } = config;
    Ok(credential.map(|credential| {
        (
            Server {
                address,
                allow_plain_http,
                namespace,
                ca_bundle,
            },
            credential,
        )
    }))
}

async fn examine(
    probe: &Probe,
    name: &str,
    places: &Places<'_>,
    report: &mut Report,
) -> Result<(), vault::Error> {
    probe.check_namespace().await?;
    for (mount, paths) in places {
        match probe.kv_version(mount).await {
            Ok(kv) => policy(probe, name, kv, mount, paths, report).await?,
            Err(error @ vault::Error::NoMount(_)) => failed(name, &error, report),
            Err(error) => return Err(error),
        }
    }
    if let Some(left) = probe.time_left().await? {
        report.add(
            Code::VaultTokenExpires,
            format!(
                "the token of the ProviderConfig {name} cannot be renewed for ever; its lease ends in {} hours",
                left.as_secs() / 3600
            ),
            "use the Kubernetes or AppRole login, or a token made with `vault token create -period=24h -orphan`",
        );
    }
    Ok(())
}

async fn policy(
    probe: &Probe,
    name: &str,
    kv: KvVersion,
    mount: &str,
    paths: &BTreeSet<String>,
    report: &mut Report,
) -> Result<(), vault::Error> {
    let (shipped, file, values) = match kv {
        KvVersion::V1 => (KV1_POLICY, "provider-kv1.hcl", ""),
        KvVersion::V2 => (KV2_POLICY, "provider.hcl", "data/"),
    };
    let fix = format!(
        "give its role or token just the policy package/vault/{file}, with your mount and prefix in it"
    );
    let (rules, mut lacks, mut lacks_own) = (rules_of(shipped), Vec::new(), Vec::new());
    for (path, (area, wanted)) in paths
        .iter()
        .flat_map(|path| rules.iter().map(move |rule| (path, rule)))
    {
        let path = format!("{mount}/{area}{path}");
        let held = probe.capabilities(&path).await?;
        let lacking = wanted
            .iter()
            .filter(|wanted| !held.iter().any(|held| held == *wanted || held == "root"));
        let lacking = lacking.map(String::as_str).collect::<Vec<_>>().join(", ");
        let list = if area.contains(CREDENTIAL_PREFIX) {
            &mut lacks_own
        } else {
            &mut lacks
        };
        list.extend(
            (!lacking.is_empty()).then(|| format!("{lacking} {}", path.replace(PROBE, "*"))),
        );
    }
    if !lacks.is_empty() {
        lacks.append(&mut lacks_own);
        let message = format!(
            "the login of the ProviderConfig {name} may not {}",
            lacks.join("; nor ")
        );
        report.add(Code::VaultPolicyTooNarrow, message, &fix);
    } else if !lacks_own.is_empty() {
        let message = format!(
            "the provider can keep no credential of its own, and depends on each cluster's admin user: the login of \
             the ProviderConfig {name} may not {}",
            lacks_own.join("; nor ")
        );
        report.add(Code::VaultPolicyOutdated, message, &fix);
    }
    let elsewhere = probe
        .capabilities(&format!("{mount}/{values}{PROBE}"))
        .await?;
    if elsewhere.iter().any(|held| held != "deny") {
        let message = format!(
            "the login of the ProviderConfig {name} reaches entries in {mount}/ that are no cluster's"
        );
        report.add(Code::VaultPolicyTooWide, message, &fix);
    }
    Ok(())
}

/// For each rule, what stands between the mount and the prefix, such as `data/`, and the
/// capabilities.
fn rules_of(policy: &str) -> Vec<(String, Vec<String>)> {
    let policy: Value = hcl::from_str(policy).unwrap_or_default();
    let rules = policy["path"]
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(path, rule)| {
            let area = path.split_once('/')?.1.strip_suffix(SHIPPED_PREFIX)?;
            Some((
                area.to_owned(),
                rule["capabilities"]
                    .items()
                    .iter()
                    .map(|it| it.text().to_owned())
                    .collect(),
            ))
        });
    rules.collect()
}

fn failed(name: &str, error: &vault::Error, report: &mut Report) {
    use vault::Error::*;
    let (code, fix) = match error {
        Settings(_) | PlainHttp | Path(_) => (
            Code::VaultConfigInvalid,
            "correct its spec.vault, or the Secret that it names",
        ),
        Sealed => (Code::VaultSealed, "run `vault operator unseal`"),
        Unreachable { .. } | Redirected | Busy(_) | Conflict | Unexpected { .. } => (
            Code::VaultUnreachable,
            "check its address and CA bundle. This was tried from here: if only the hub has a route, pass --skip vault",
        ),
        Login { .. } => (
            Code::VaultLoginRefused,
            "for the Kubernetes login, run package/vault/setup.sh, apply package/rbac, and let Vault reach the hub's API \
             server. For an AppRole, supply a new secret ID before trying again: five refusals lock the role",
        ),
        Damaged(_) | NewerFormat { .. } => (Code::NotChecked, "do that, and run this again"),
        InvalidToken => (Code::VaultLoginRefused, "put a new token in its Secret"),
        NoMount(_) => (
            Code::VaultMountMissing,
            "run package/vault/setup.sh, or correct the setting vault.mount and the policy",
        ),
        Denied(_) => (
            Code::NotChecked,
            "give the login Vault's default policy, which lets a token ask what it may do",
        ),
    };
    report.add(code, format!("the ProviderConfig {name}: {error}"), fix);
}
