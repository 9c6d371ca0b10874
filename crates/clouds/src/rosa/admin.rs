//! The admin of a ROSA cluster. rhcs cannot change it, so Slipway's copy of the Secret no longer
//! changes once the Workspace exists.

use std::collections::BTreeMap;

use slipway_api::claim::{Progress, TenantSecretRef};
use slipway_api::{DesiredValue, Diagnostic, Diagnostics, Reason, quoted};
use slipway_engine::layout::{BuilderFailure, Context};
use slipway_engine::secret::{Source, Unusable};

pub const INPUTS: [&str; 2] = ["username", "password"];
const FIELD: &str = "spec.adminSecret";

/// The inputs, and what the Workspace must still wait for. Empty inputs ask the module for a
/// password.
pub fn inputs(
    secret: Option<&TenantSecretRef>,
    context: &Context<'_>,
    diagnostics: &mut Diagnostics,
) -> (BTreeMap<&'static str, DesiredValue>, Vec<Diagnostic>) {
    let admin = secret.map_or(Ok([String::new(), String::new()]), |secret| {
        read(secret, context)
    });
    let mut prerequisites = Vec::new();
    let supplies = match admin {
        // If ROSA has accepted the earlier admin after all, the module keeps that one, and Vault
        // gets it.
        Ok(admin)
            if context.progress < Progress::Workspace
                || context.builder_failure == Some(BuilderFailure::FirstBuild) =>
        {
            admin.map(DesiredValue::New)
        }
        Ok(admin) => {
            if let Some(secret) =
                secret.filter(|_| !admin.iter().all(|value| context.observed.is_copied(value)))
            {
                let message = format!(
                    "Secret {} has changed, but ROSA keeps the admin that it was built with",
                    quoted(&secret.secret_name)
                );
                diagnostics.warn(
                    FIELD,
                    Reason::AdminUnchanged,
                    message,
                    "use the credentials in Vault; the Secret may be deleted",
                );
            }
            admin.map(|value| DesiredValue::Keep(Some(value)))
        }
        // If the copy itself is lost, an empty copy still lets the Workspace run, and be destroyed.
        Err(_) if context.progress >= Progress::Workspace => {
            INPUTS.map(|_| DesiredValue::Keep(Some(String::new())))
        }
        Err(unusable) => {
            match unusable {
                Unusable::Absent(diagnostic) => prerequisites.push(diagnostic),
                Unusable::Invalid(errors) => diagnostics.errors.extend(errors),
            }
            INPUTS.map(|_| DesiredValue::Keep(None))
        }
    };
    (INPUTS.into_iter().zip(supplies).collect(), prerequisites)
}

fn read(secret: &TenantSecretRef, context: &Context<'_>) -> Result<[String; 2], Unusable> {
    let source = Source::of_tenant(FIELD, secret, "JSON with admin_username and admin_password");
    let object = source.read(context.tenant_secret)?;
    match (
        source.member(&object, "admin_username", username_problem),
        source.member(&object, "admin_password", password_problem),
    ) {
        (Ok(username), Ok(password)) => Ok([username, password]),
        (username, password) => Err(Unusable::Invalid(
            username.err().into_iter().chain(password.err()).collect(),
        )),
    }
}

fn username_problem(name: &str) -> Option<&'static str> {
    let is_bad = name.trim().is_empty()
        || name.len() > 255
        || matches!(name, "~" | "." | "..")
        || name.contains(|c: char| c.is_control() || "/:%".contains(c));
    is_bad.then_some("use a name that is not blank, '~', '.' or '..', without '/', ':' and '%'")
}

/// Every broken rule has the same remedy, so that the message says nothing about the password.
/// bcrypt reads 72 bytes.
fn password_problem(password: &str) -> Option<&'static str> {
    let has = |class: fn(&u8) -> bool| password.as_bytes().iter().any(class);
    let is_good = (14..=72).contains(&password.len())
        && !has(|byte| !byte.is_ascii_graphic())
        && has(u8::is_ascii_uppercase)
        && has(u8::is_ascii_lowercase)
        && has(|byte| !byte.is_ascii_alphabetic());
    (!is_good).then_some("use 14 to 72 printable ASCII characters without spaces, with an upper-case letter, a lower-case letter, and a digit or symbol")
}
