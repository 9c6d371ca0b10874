//! An ARO cluster's pull secret: the tenant's if the claim names one, else the platform's. ARO
//! reads it once, at creation.

use serde_json::Value;
use slipway_api::claim::{Progress, TenantSecretRef};
use slipway_api::{DesiredValue, Diagnostic, Diagnostics, Reason, quoted};
use slipway_engine::layout::{Context, FixedValues};
use slipway_engine::secret::{SecretValue, Source, Unusable};

use super::fields::NEW_PULL_SECRET;
use super::settings::Azure;

/// In the record: whether the accepted claim names one.
const KEY: &str = "ownPullSecret";
const TENANTS_FIELD: &str = "spec.pullSecretRef";
const PLATFORMS_FIELD: &str = "settings.azure.pullSecretRef";
const CONTENTS: &str = "a Red Hat pull secret";

/// Empty stands for none.
pub fn supply(
    tenants: Option<&TenantSecretRef>,
    context: &Context<'_>,
    fixed_values: &mut FixedValues<'_>,
    prerequisites: &mut Vec<Diagnostic>,
    diagnostics: &mut Diagnostics,
) -> DesiredValue {
    // A Workspace that exists does not wait for a Secret, and would go on with the platform's pull
    // secret.
    let is_late = context.progress == Progress::Workspace
        && fixed_values.recorded(KEY, diagnostics) != Some(true);
    fixed_values.keep_unless(KEY, false, diagnostics, |_| Some(tenants.is_some()));
    let fresh = match tenants {
        // The platform's pull secret must not replace the tenant's, because the cluster would be
        // registered to another Red Hat account permanently.
        Some(secret) => of_tenant(secret, is_late, context, prerequisites, diagnostics),
        None => of_platform(context, prerequisites),
    };
    fresh.map_or(DesiredValue::Keep(Some(String::new())), DesiredValue::New)
}

/// The pull secret as compact JSON, if ARO and then its installer would take it.
fn read(source: &Source<'_>, value: &SecretValue) -> Result<String, Unusable> {
    let object = source.read(value)?;
    // ARO drops the entry for telemetry before the installer sees it.
    let is_login = |(registry, entry): (&String, &Value)| match entry.get("auth") {
        Some(auth) => auth.is_string(),
        None => {
            entry.get("credsStore").is_some()
                || (registry == "cloud.openshift.com" && entry.is_object())
        }
    };
    let problem = match object.get("auths").and_then(Value::as_object) {
        None => "has no map named auths",
        Some(auths) if !auths.iter().all(is_login) => {
            "has an entry in auths without the string auth"
        }
        Some(_) => return Ok(Value::Object(object).to_string()),
    };
    let remedy =
        "make it hold the file from https://console.redhat.com/openshift/install/pull-secret";
    Err(Unusable::Invalid(vec![source.invalid(problem, remedy)]))
}

fn of_tenant(
    secret: &TenantSecretRef,
    is_late: bool,
    context: &Context<'_>,
    prerequisites: &mut Vec<Diagnostic>,
    diagnostics: &mut Diagnostics,
) -> Option<String> {
    let source = Source::of_tenant(TENANTS_FIELD, secret, CONTENTS);
    let value = context.secret(
        &context.identity.namespace,
        &secret.secret_name,
        &secret.key,
    );
    match read(&source, value) {
        Ok(text) if context.progress < Progress::Built => return Some(text),
        Ok(text) if !context.observed.is_copied(&text) => {
            let name = quoted(&secret.secret_name);
            let message = format!(
                "Secret {name} has changed, but ARO keeps the pull secret that it was built with"
            );
            let remedy =
                format!("{NEW_PULL_SECRET}, then delete this Secret, which is no longer needed");
            diagnostics.warn(TENANTS_FIELD, Reason::PullSecretKept, message, remedy);
        }
        Ok(_) => {}
        Err(_) if context.progress >= Progress::Built => {}
        Err(Unusable::Absent(diagnostic)) if is_late => diagnostics.errors.push(diagnostic),
        Err(Unusable::Absent(diagnostic)) => prerequisites.push(diagnostic),
        // The build goes on with Slipway's copy of the Secret.
        Err(Unusable::Invalid(errors)) if context.progress >= Progress::Workspace && !is_late => {
            prerequisites.extend(errors)
        }
        Err(Unusable::Invalid(errors)) => diagnostics.errors.extend(errors),
    }
    None
}

/// Once the cluster is built, the platform's Secret is no longer fetched.
fn of_platform(context: &Context<'_>, prerequisites: &mut Vec<Diagnostic>) -> Option<String> {
    let is_live = context.progress >= Progress::Workspace;
    let Some(secret) = &Azure::of(context.settings).pull_secret_ref else {
        if context.settings.gitops.repository.url.is_some() && !is_live {
            let message = "is not set, and without a pull secret an ARO cluster has no operator catalog to install GitOps from";
            let remedy = "name a Secret that holds a Red Hat pull secret";
            prerequisites.push(Diagnostic::new(
                PLATFORMS_FIELD,
                Reason::PullSecretMissing,
                message,
                remedy,
            ));
        }
        return (!is_live).then(String::new);
    };
    let source = Source {
        field: PLATFORMS_FIELD,
        name: &secret.name,
        key: &secret.key,
        contents: CONTENTS,
    };
    match read(&source, context.platform_secret) {
        Ok(text) => return Some(text),
        Err(_) if is_live => {}
        Err(Unusable::Absent(diagnostic)) => prerequisites.push(diagnostic),
        Err(Unusable::Invalid(errors)) => prerequisites.extend(errors),
    }
    None
}
