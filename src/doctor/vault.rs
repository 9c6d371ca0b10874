//! Logs in to Vault as the provider does. It asks what that login may do where the settings will
//! have it write and where clusters have their entries already, and reads the indexes there.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;
use slipway_api::names::is_plain_path;
use slipway_api::provider::{CREDENTIAL_PREFIX, SecretKeyRef, VaultAuth, VaultConfig};
use slipway_api::record_copy::VaultPlace;
use slipway_clients::hub::{Error, Fields};
use slipway_clients::vault::{self, Jwt, KvVersion, Login, Probe, Server};

use super::finding::{Code, Report};
use super::index::{self, Readings};
use super::inventory::{Inventory, OWN_KINDS};
use super::moves;
use super::records::{Recorded, named};

/// Stands for a namespace that has no profile, and for a claim's name.
const PROBE: &str = "slipway-doctor";
/// The shipped policies say what the provider needs. Each is written for one mount, and for this
/// prefix.
const KV1_POLICY: &str = include_str!("../../package/vault/provider-kv1.hcl");
const KV2_POLICY: &str = include_str!("../../package/vault/provider.hcl");
const SHIPPED_PREFIX: &str = "clusters/*";

/// What the provider needs of one place.
#[derive(Default)]
struct Site<'a> {
    /// `<namespace>/<kind>/<name>` of one claim for each namespace that has settings of its own.
    claims: BTreeSet<String>,
    installations: BTreeSet<&'a str>,
    is_in_settings: bool,
    /// The clusters that have entries there.
    clusters: Vec<&'a Recorded>,
}

/// The places of one ProviderConfig.
type Sites<'a> = BTreeMap<VaultPlace, Site<'a>>;

pub async fn check(inventory: &Inventory<'_>, report: &mut Report) -> Result<(), Error> {
    let configs = sites(inventory);
    if configs.is_empty() && inventory.composing("VaultPublication").next().is_none() {
        report.has_nothing_to_check("no Composition publishes to Vault");
    }
    let mut readings = Readings::default();
    for (name, sites) in &configs {
        let config = inventory
            .hub
            .get((OWN_KINDS, "ProviderConfig"), None, name)
            .await?
            .unwrap_or_default();
        let holders = holders(sites.values());
        if config["spec"]["vault"].is_null() && !holders.is_empty() {
            report.add(
                Code::VaultConfigInvalid,
                format!("the ProviderConfig {name} is missing or has no spec.vault{holders}"),
                "put it back, and keep it until vault.moveFrom has moved those clusters",
            );
            continue;
        }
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
                "no login was tried for the ProviderConfig {name}: it, its Secrets or the provider's Deployment are missing{holders}"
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
                let outcome = examine(&probe, name, sites, &mut readings, report).await;
                probe.log_out().await;
                outcome
            }
            Err(error) => Err(error),
        };
        if let Err(error) = outcome {
            failed(name, &error, &holders, report);
        }
    }
    moves::check(inventory, report);
    index::check(inventory, &readings, report).await
}

/// By ProviderConfig, the places that the settings name and those that clusters have pinned.
fn sites<'a>(inventory: &'a Inventory<'_>) -> BTreeMap<String, Sites<'a>> {
    let mut all = Sites::new();
    for it in inventory.composing("VaultPublication") {
        let place = it.settings.vault_place();
        // A new hub has no record that could lead to the clusters of an unfinished move.
        let earlier = it.settings.vault.move_from.as_ref();
        let earlier = earlier.filter(|_| inventory.records.is_empty());
        for place in earlier
            .map(|from| from.place(&place))
            .into_iter()
            .chain([place])
        {
            let site = all.entry(place).or_default();
            let namespace = it.tenant.as_deref().unwrap_or(PROBE);
            site.claims
                .insert(format!("{namespace}/{}/{PROBE}", it.kind.api().slug));
            site.installations
                .extend(it.settings.installation.as_deref());
            site.is_in_settings = true;
        }
    }
    for record in &inventory.records {
        let identity = &record.identity;
        let namespace = match inventory.use_for(record) {
            Some(it) => it.tenant.as_deref().unwrap_or(PROBE),
            None => &identity.namespace,
        };
        for place in record.places() {
            let site = all.entry(place.clone()).or_default();
            site.claims
                .insert(format!("{namespace}/{}/{PROBE}", identity.kind));
            site.installations.insert(&identity.installation);
            site.clusters.push(record);
        }
    }
    // The check of the settings reports what is no path.
    let mut configs: BTreeMap<String, Sites<'_>> = BTreeMap::new();
    for (place, mut site) in all {
        site.claims.retain(|claim| is_plain_path(claim));
        site.installations.retain(|name| is_plain_path(name));
        if is_plain_path(&place.mount) && is_plain_path(&place.prefix) {
            let sites = configs.entry(place.provider_config.clone()).or_default();
            sites.insert(place, site);
        }
    }
    configs
}

/// Ends a message about places that no setting names, with the clusters for which they matter.
fn holders<'a>(sites: impl Iterator<Item = &'a Site<'a>>) -> String {
    let mut clusters = BTreeMap::new();
    for site in sites {
        if site.is_in_settings {
            return String::new();
        }
        clusters.extend(site.clusters.iter().map(|it| (it.claim(), *it)));
    }
    format!(
        ". The settings no longer name this place, but it has the entries of {}",
        named(&Vec::from_iter(clusters.into_values()))
    )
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
    sites: &Sites<'_>,
    readings: &mut Readings,
    report: &mut Report,
) -> Result<(), vault::Error> {
    probe.check_namespace().await?;
    for (place, site) in sites {
        let holders = holders([site].into_iter());
        let kv = match probe.kv_version(&place.mount).await {
            Ok(kv) => kv,
            Err(error @ vault::Error::NoMount(_)) => {
                failed(name, &error, &holders, report);
                continue;
            }
            Err(error) => return Err(error),
        };
        readings
            .engines
            .insert((name.to_owned(), place.mount.clone()), kv);
        let is_allowed = policy(probe, kv, place, site, report).await?;
        for installation in &site.installations {
            match probe.index(place, installation).await {
                Ok(index) => {
                    let reading = index.map(|it| (place.clone(), (*installation).to_owned(), it));
                    readings.indexes.extend(reading);
                }
                Err(vault::Error::Denied(_)) if !is_allowed => {}
                Err(error) => failed(name, &error, &holders, report),
            }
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

/// Returns whether the login may do all that the provider needs at the place.
async fn policy(
    probe: &Probe,
    kv: KvVersion,
    place: &VaultPlace,
    site: &Site<'_>,
    report: &mut Report,
) -> Result<bool, vault::Error> {
    let VaultPlace {
        provider_config: name,
        mount,
        prefix,
    } = place;
    let (shipped, file, values) = match kv {
        KvVersion::V1 => (KV1_POLICY, "provider-kv1.hcl", ""),
        KvVersion::V2 => (KV2_POLICY, "provider.hcl", "data/"),
    };
    let fix = format!(
        "give its role or token just the policy package/vault/{file}, with your mount and prefix in it"
    );
    let (mut lacks, mut lacks_own) = (Vec::new(), Vec::new());
    for (area, wanted) in rules_of(shipped) {
        let (list, below) = if area.contains(CREDENTIAL_PREFIX) {
            (&mut lacks_own, own_paths(place, site))
        } else {
            (&mut lacks, Vec::from_iter(site.claims.iter().cloned()))
        };
        let mut found = Vec::new();
        for path in &below {
            let path = format!("{mount}/{area}{prefix}/{path}");
            let held = probe.capabilities(&path).await?;
            let lacking = wanted
                .iter()
                .filter(|wanted| !held.iter().any(|held| held == *wanted || held == "root"));
            let lacking = lacking.map(String::as_str).collect::<Vec<_>>().join(", ");
            found.extend((!lacking.is_empty()).then_some((lacking, path)));
        }
        // The provider's own area is as a rule missing as a whole, and is then named once.
        if area.contains(CREDENTIAL_PREFIX)
            && found.len() == below.len()
            && let Some((lacking, _)) = found.first()
            && found.iter().all(|(its, _)| its == lacking)
        {
            list.push(format!("{lacking} {mount}/{area}{prefix}/*"));
            continue;
        }
        list.extend(
            found
                .iter()
                .map(|(lacking, path)| format!("{lacking} {}", path.replace(PROBE, "*"))),
        );
    }
    let (is_allowed, holders) = (
        lacks.is_empty() && lacks_own.is_empty(),
        holders([site].into_iter()),
    );
    if !lacks.is_empty() {
        lacks.append(&mut lacks_own);
        let message = format!(
            "the login of the ProviderConfig {name} may not {}{holders}",
            lacks.join("; nor ")
        );
        report.add(Code::VaultPolicyTooNarrow, message, &fix);
    } else if !lacks_own.is_empty() {
        let message = format!(
            "the provider cannot keep the copies of records, the index and its own credentials, so new claims and \
             teardowns wait: the login of the ProviderConfig {name} may not {}{holders}",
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
    Ok(is_allowed)
}

/// The paths of the provider's credentials, the copies and the indexes, below the twin of the prefix.
fn own_paths(place: &VaultPlace, site: &Site<'_>) -> Vec<String> {
    let copies = site
        .claims
        .iter()
        .map(|claim| place.copy_entry(&format!("{PROBE}/{claim}")));
    let indexes = site
        .installations
        .iter()
        .map(|name| place.index_entry(name));
    let twin = format!("{CREDENTIAL_PREFIX}/{}/", place.prefix);
    let documents = copies.chain(indexes);
    let documents = documents.filter_map(|entry| Some(entry.path.strip_prefix(&twin)?.to_owned()));
    site.claims.iter().cloned().chain(documents).collect()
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

/// `holders` is empty for a place that the settings name.
fn failed(name: &str, error: &vault::Error, holders: &str, report: &mut Report) {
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
            "for the Kubernetes login, run package/vault/setup.sh, with --replace-hub if this hub replaces the one that \
             Vault knows. Also apply package/rbac, and let Vault reach the hub's API server. For an AppRole, supply a new \
             secret ID before trying again: five refusals lock the role",
        ),
        Damaged(_) | NewerFormat { .. } => (Code::NotChecked, "do that, and run this again"),
        InvalidToken => (Code::VaultLoginRefused, "put a new token in its Secret"),
        NoMount(_) if !holders.is_empty() => (
            Code::VaultMountMissing,
            "put the mount and its policy back or, if `vault secrets move` has moved it, confirm that with vault.moveFrom",
        ),
        NoMount(_) => (
            Code::VaultMountMissing,
            "correct the setting vault.mount, or create the mount and give the login the provider's policy for it. For \
             the mount secret, package/vault/setup.sh does both",
        ),
        Denied(_) => (
            Code::NotChecked,
            "give the login Vault's default policy, which lets a token ask what it may do",
        ),
    };
    report.add(
        code,
        format!("the ProviderConfig {name}: {error}{holders}"),
        fix,
    );
}
