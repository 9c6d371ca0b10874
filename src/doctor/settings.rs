//! The Compositions' Inputs, the settings and the profiles, as the function judges them; and what they name.

use std::collections::BTreeSet;

use k8s_openapi::jiff::Timestamp;
use k8s_openapi::jiff::tz::TimeZone;
use serde_json::{Value, json};
use slipway_api::names::is_dns_label;
use slipway_api::settings::PROFILE_LABEL;
use slipway_api::{Diagnostic, Reason};
use slipway_clients::hub::{ApiKind, Error, Fields, Lookup, SECRET};
use slipway_engine::Verdict;
use slipway_wire::proto::resource_selector::Match;

use super::azure;
use super::finding::{Code, Report};
use super::survey::{ACCESS_COMPOSITION, Survey, Use, group_of};
use crate::offline::access::{self, AccessCase};
use crate::offline::{Hub, Reconciled};

const NAMESPACE: ApiKind = ("v1", "Namespace");
/// The name of the pretended claim, and its namespace where it is to have no profile.
const PROBE: &str = "slipway-doctor";

pub async fn check(survey: &Survey<'_>, report: &mut Report) -> Result<(), Error> {
    let foreign = survey.clouds.iter().filter(|cloud| cloud.input.is_none()).map(|cloud| cloud.composition.name());
    for name in foreign.chain((survey.offers_access && survey.access_input.is_none()).then_some(ACCESS_COMPOSITION)) {
        let message = format!("no step of the Composition {name} runs function-slipway");
        report.add(Code::CompositionRefused, message, "install Slipway's, or follow docs/operating/migration.md");
    }
    for fault in survey.access_input.iter().flat_map(|input| faults_of_access(survey, input)) {
        let message = format!("the Composition for ClusterAccess: {}: {}", fault.field, fault.message);
        report.add(Code::CompositionRefused, message, &fault.remedy);
    }
    // The installation's fault comes back under every profile, and is told where it first shows.
    let mut told = Vec::new();
    let today = Timestamp::now().to_zoned(TimeZone::UTC).date();
    for it in &survey.uses {
        let mut faults = faults_of(survey, it).await?;
        if it.profile.api().kind == slipway_clouds::aro::API.kind {
            faults.extend(azure::faults_of(&it.settings, today));
        }
        for (code, fault) in faults {
            let place = match (code, &it.tenant) {
                (Code::CompositionRefused, _) => format!("the Composition for {}", it.profile.api().kind),
                (_, Some(namespace)) => format!("{} claims in {namespace}", it.profile.api().kind),
                (_, None) => format!("{} claims", it.profile.api().kind),
            };
            if !told.contains(&fault) {
                report.add(code, format!("{place}: {}: {}", fault.field, fault.message), &fault.remedy);
                told.push(fault);
            }
        }
    }
    namespaces(survey, report).await?;
    references(survey, report).await
}

/// What the function holds against the platform when it is asked for the smallest claim.
async fn faults_of(survey: &Survey<'_>, it: &Use) -> Result<Vec<(Code, Diagnostic)>, Error> {
    let mut verdict = compose(survey, it, &[]).await?;
    // A refusal hides what a build would wait for, and this team may just not be allowed such a claim.
    if matches!(&verdict, Verdict::Refused(faults) if faults.iter().all(|fault| code_of(fault, true).is_none())) {
        verdict = compose(survey, it, &["limits", "defaults"]).await?;
    }
    let (is_refused, faults) = match verdict {
        Verdict::Refused(faults) => (true, faults),
        Verdict::Composed { obstacles, .. } => (false, obstacles),
        Verdict::Fetch => (false, Vec::new()),
    };
    // The smallest claim asks for neither a grant nor sign-on.
    let is_unasked = |fault: &Diagnostic| matches!(fault.field.split('.').nth(1), Some("access" | "signOn"));
    let unasked = crate::engine()
        .check_settings(&it.merged, &[])
        .into_iter()
        .filter(is_unasked)
        .map(|it| (Code::SettingsRefused, it));
    Ok(faults.into_iter().filter_map(|fault| Some((code_of(&fault, is_refused)?, fault))).chain(unasked).collect())
}

/// What the function holds against this Input by itself.
fn faults_of_access(survey: &Survey<'_>, input: &Value) -> Vec<Diagnostic> {
    let spec = access::smallest_spec(PROBE);
    let case = AccessCase { namespace: PROBE, name: PROBE, spec: &spec, input, objects: &[] };
    let faults = access::render(&survey.engine, &case).err().unwrap_or_default();
    faults.into_iter().filter(|fault| code_of(fault, true).is_some()).collect()
}

/// `None` for a fault of the pretended claim's, such as that its Secret does not exist.
fn code_of(fault: &Diagnostic, is_refused: bool) -> Option<Code> {
    match fault.field.split(['.', '[']).next()? {
        _ if fault.reason == Reason::ProfileRequired => None,
        "settings" if is_refused => Some(Code::SettingsRefused),
        "settings" => Some(Code::SettingsIncomplete),
        "input" | "blueprint" => Some(Code::CompositionRefused),
        _ => None,
    }
}

/// One pass, with the hub's own settings but for those `left_out`, and with the Secrets that it asks for.
async fn compose(survey: &Survey<'_>, it: &Use, left_out: &[&str]) -> Result<Verdict, Error> {
    let without = |mut holder: Value, field: &str| {
        if let Some(layer) = holder.get_mut(field).and_then(Value::as_object_mut) {
            layer.retain(|setting, _| !left_out.contains(&setting.as_str()));
            // Clusters that are older than the profiles still use the installation's settings alone.
            if !layer.is_empty() {
                layer.insert("requireProfile".into(), false.into());
            }
        }
        holder
    };
    let namespace = it.tenant.as_deref().filter(|namespace| is_dns_label(namespace)).unwrap_or(PROBE);
    let mut pretended = Hub::new(
        it.profile.api(),
        namespace,
        PROBE,
        it.profile.smallest_spec(PROBE),
        without(it.input.clone(), "settings"),
    );
    survey.configs.iter().for_each(|config| pretended.put(without(config.clone(), "data")));
    let mut fetched = BTreeSet::new();
    loop {
        let Ok(Reconciled { answer, .. }) = pretended.call(&survey.engine, pretended.request()) else {
            let fault =
                Diagnostic::new("input", Reason::TooDeep, "cannot be sent to the function", "flatten the Input");
            return Ok(Verdict::Refused(vec![fault]));
        };
        let asked = answer.response.requirements.into_iter().flat_map(|asked| asked.resources.into_values());
        let secrets =
            asked.filter(|selector| selector.kind == SECRET.1).filter_map(|selector| match selector.r#match {
                Some(Match::MatchName(name)) => Some((selector.namespace?, name)),
                _ => None,
            });
        let known = pretended.objects.len();
        for (namespace, name) in secrets.filter(|secret| fetched.insert(secret.clone())).collect::<Vec<_>>() {
            survey.hub.get(SECRET, Some(&namespace), &name).await?.into_iter().for_each(|secret| pretended.put(secret));
        }
        if pretended.objects.len() == known {
            return Ok(answer.verdict);
        }
    }
}

async fn namespaces(survey: &Survey<'_>, report: &mut Report) -> Result<(), Error> {
    let platform: BTreeSet<&str> = survey.uses.iter().map(|it| it.settings.namespace.as_str()).collect();
    for name in platform.into_iter().filter(|name| is_dns_label(name)) {
        if survey.hub.metadata(NAMESPACE, None, name).await?.is_none() {
            let message = format!("the platform's namespace {name} does not exist");
            report.add(Code::NamespaceMissing, message, "create it, or correct the setting `namespace`");
        }
    }
    for (profile, name) in
        survey.configs.iter().filter_map(|config| Some((config.name(), config.label(PROFILE_LABEL)?)))
    {
        if survey.hub.metadata(NAMESPACE, None, name).await?.is_none() {
            report.add(
                Code::ProfileUnused,
                format!("the profile {profile} is for the namespace {name:?}, which does not exist"),
                format!("correct its label {PROFILE_LABEL}, or create the namespace"),
            );
        }
    }
    Ok(())
}

async fn references(survey: &Survey<'_>, report: &mut Report) -> Result<(), Error> {
    let configs: BTreeSet<(String, &str)> = survey.uses.iter().flat_map(Use::provider_configs).collect();
    // A kind that is missing is another check's finding.
    for (api_version, name) in configs.iter().filter(|(version, _)| survey.hub.serves((version, "ProviderConfig"))) {
        let what = format!("the ProviderConfig {name} of {}", group_of(api_version));
        match survey.hub.get((api_version, "ProviderConfig"), None, name).await? {
            Some(config) => secrets_of(survey.hub, &config["spec"], &what, report).await?,
            None => report.add(
                Code::ProviderConfigMissing,
                format!("the settings name {what}, and there is none"),
                "create it after the model in examples/hub/4-settings, or correct the setting",
            ),
        }
    }
    // The function reads the client's secret only for a claim that asks for sign-on.
    for it in &survey.uses {
        secrets_of(survey.hub, &json!(it.settings)["signOn"], "the setting signOn", report).await?;
    }
    let repositories =
        survey.composing("GitOpsSeed").map(|it| &it.settings.gitops.repository).filter(|it| it.url.is_some());
    let secrets = repositories.filter_map(|repository| repository.credentials_secret_ref.as_ref());
    for (namespace, name) in BTreeSet::from_iter(secrets.map(|secret| (&secret.namespace, &secret.name))) {
        if survey.hub.metadata(SECRET, Some(namespace), name).await?.is_none() {
            let message = format!(
                "gitops.repository.credentialsSecretRef names the Secret {namespace}/{name}, and there is none"
            );
            report.add(Code::SecretMissing, message, "create it, with the keys of an Argo CD repository Secret");
        }
    }
    Ok(())
}

async fn secrets_of(hub: &Lookup, reader: &Value, what: &str, report: &mut Report) -> Result<(), Error> {
    let mut references = Vec::new();
    secret_references(reader, &mut references);
    for [namespace, name, key] in references {
        if hub.secret_value(namespace, name, key).await?.is_none() {
            let message =
                format!("{what} reads the key {key} of the Secret {namespace}/{name}, which is missing or empty");
            let fix = format!(
                "give it a value, as by `kubectl -n {namespace} create secret generic {name} --from-file={key}=FILE`"
            );
            report.add(Code::SecretMissing, message, fix);
        }
    }
    Ok(())
}

/// Every provider names a key as `…secretRef: {namespace, name, key}`, and ignores it beside another `source`.
fn secret_references<'a>(value: &'a Value, found: &mut Vec<[&'a str; 3]>) {
    value.items().iter().for_each(|item| secret_references(item, found));
    for (field, inner) in value.as_object().into_iter().flatten() {
        if !field.to_lowercase().ends_with("secretref") {
            secret_references(inner, found);
        } else if value["source"].as_str().is_none_or(|source| source == "Secret") && inner["key"].is_string() {
            found.push(["namespace", "name", "key"].map(|part| inner[part].text()));
        }
    }
}
