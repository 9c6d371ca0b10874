//! Single sign-on for one cluster: the provider's entry, and the groups that get roles.
//!
//! As a rule the ClusterLogin keeps the entry, and reads the client secret where it is. In a cloud
//! that lets only its own API change the entry, the entry goes through the builder, with a copy of
//! the secret.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use slipway_api::claim::Progress;
use slipway_api::roles::OutOfPolicy;
use slipway_api::settings::{INSTALLATION_CONFIG, SecretKeyRef, Settings};
use slipway_api::sign_on::{
    DEFAULT_NAME, GroupRole, SignOnSettings, SignOnSpec, TokenClaims, check_groups,
};
use slipway_api::{DesiredValue, Diagnostic, Diagnostics, Reason, pem, quoted};

use super::{Context, Layout};
use crate::secret::SecretValue;

/// The client secret's name under `inputs`.
pub const INPUT: &str = "signOnClientSecret";
const SECRET_FIELD: &str = "settings.signOn.clientSecretRef";

/// Writes the identity provider in the form that a builder takes.
pub type SignOnEntry = fn(&SignOn) -> Value;

/// What blueprints read as `layout.signOn`, with every default filled in.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SignOn {
    /// The provider's name on the login page.
    pub name: String,
    /// The provider's issuer URL.
    pub issuer: String,
    /// The client's id.
    pub client_id: String,
    /// Where the client's secret is.
    client_secret_ref: SecretKeyRef,
    /// PEM certificates to trust for the provider, if the settings have any.
    pub ca_bundle: Option<String>,
    /// The scopes to ask for besides openid.
    pub extra_scopes: Vec<String>,
    /// The token's claims that describe a user.
    pub claims: Claims,
    /// The groups that get a role: the platform's, then the claim's.
    groups: Vec<GroupRole>,
    /// The provider as ROSA's module takes it in the variable sign_on. Absent on ARO.
    module_entry: Option<Value>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Claims {
    /// Those that may hold the user name.
    pub preferred_username: Vec<String>,
    /// Those that may hold the display name.
    pub name: Vec<String>,
    /// Those that may hold the mail address.
    pub email: Vec<String>,
    /// Those that list the user's groups.
    pub groups: Vec<String>,
}

/// The sign-on that a cluster has now.
pub(crate) struct InForce {
    /// OpenShift keeps it in each user's identity, so another name would lock out all who have logged in.
    pub name: Option<String>,
    pub groups: Vec<GroupRole>,
}

/// Adds sign-on to a kind's layout, if the claim asks for it. `accepted` is the last spec that was accepted.
pub(crate) fn add_to(
    layout: Option<&mut Layout>,
    entry: Option<SignOnEntry>,
    context: &Context<'_>,
    accepted: &Value,
    in_force: &InForce,
    diagnostics: &mut Diagnostics,
) {
    let Some(mut sign_on) = resolve(context, accepted, in_force, diagnostics) else {
        return;
    };
    let Some(layout) = layout else { return };
    if let Some(entry) = entry {
        let (secret, lack) = sign_on.client_secret(context);
        layout.inputs.insert(INPUT, secret);
        // A Workspace that names a key which the copy lacks can neither run nor be destroyed.
        let is_late = context.progress >= Progress::Workspace && accepted.get("signOn").is_none();
        let reported = if is_late {
            &mut diagnostics.errors
        } else {
            &mut layout.prerequisites
        };
        reported.extend(lack);
        sign_on.module_entry = Some(entry(&sign_on));
    }
    layout.values["signOn"] = serde_json::to_value(sign_on).unwrap_or_default();
}

/// `None` if the claim has no sign-on, or if there are errors.
fn resolve(
    context: &Context<'_>,
    accepted: &Value,
    in_force: &InForce,
    diagnostics: &mut Diagnostics,
) -> Option<SignOn> {
    let wanted = SignOnSpec::deserialize(context.spec.get("signOn")?)
        .ok()?
        .groups;
    let known = diagnostics.errors.len();
    check_groups("spec.signOn.groups", &wanted, diagnostics);
    let Some(settings) = &context.settings.sign_on else {
        let remedy = format!(
            "name an OpenID Connect provider under signOn, in the EnvironmentConfig named {INSTALLATION_CONFIG} or in the \
             team's profile"
        );
        diagnostics.error(
            "settings.signOn",
            Reason::MissingSetting,
            "is not set, and the claim asks for sign-on",
            remedy,
        );
        return None;
    };
    settings.check(diagnostics);
    if diagnostics.errors.len() > known {
        return None;
    }
    let accepted = SignOnSpec::deserialize(&accepted["signOn"])
        .unwrap_or_default()
        .groups;
    let mut groups = settings.groups.clone();
    within_limits(wanted, &accepted, &in_force.groups, settings, diagnostics)
        .for_each(|group| add(&mut groups, group));

    let or = |written: &Option<Vec<String>>, default: &[&str]| {
        written
            .clone()
            .unwrap_or_else(|| default.iter().map(|word| (*word).to_owned()).collect())
    };
    Some(SignOn {
        name: in_force
            .name
            .as_deref()
            .or(settings.name.as_deref())
            .unwrap_or(DEFAULT_NAME)
            .to_owned(),
        issuer: settings.issuer.clone()?,
        client_id: settings.client_id.clone()?,
        client_secret_ref: settings.client_secret_ref.clone()?,
        ca_bundle: settings.ca_bundle.clone(),
        extra_scopes: or(&settings.extra_scopes, &["email", "profile"]),
        claims: Claims {
            preferred_username: or(&settings.claims.preferred_username, &["preferred_username"]),
            name: or(&settings.claims.name, &["name"]),
            email: or(&settings.claims.email, &["email"]),
            groups: or(&settings.claims.groups, &["groups"]),
        },
        groups,
        module_entry: None,
    })
}

/// A binding that the limits no longer allow is no reason to refuse the cluster's claim. A new or wider one is.
fn within_limits(
    wanted: Vec<GroupRole>,
    accepted: &[GroupRole],
    bound: &[GroupRole],
    settings: &SignOnSettings,
    diagnostics: &mut Diagnostics,
) -> impl Iterator<Item = GroupRole> {
    let only_reports = settings.out_of_policy.unwrap_or_default() == OutOfPolicy::Report;
    wanted
        .into_iter()
        .enumerate()
        .filter_map(move |(index, group)| {
            let field = format!("spec.signOn.groups[{index}]");
            let Some(diagnostic) = settings
                .roles
                .excess("signOn.roles", &field, group.rights())
            else {
                return Some(group);
            };
            let covers = |earlier: &GroupRole| {
                earlier.name == group.name && group.rights().is_within(earlier.rights())
            };
            if !accepted.iter().any(covers) {
                diagnostics.errors.push(diagnostic);
                return None;
            }
            // The claim still lists a binding that was revoked, and going back to Report must not
            // make it again.
            let is_kept = only_reports && bound.iter().any(covers);
            let outcome = if is_kept {
                "the binding is older, and is kept"
            } else {
                "the group does not have it"
            };
            diagnostics.warn(
                diagnostic.field,
                Reason::OutOfPolicy,
                format!("{}; {outcome}", diagnostic.message),
                diagnostic.remedy,
            );
            is_kept.then_some(group)
        })
}

/// Joins a role that the platform and the claim both give to one group.
pub(crate) fn add(groups: &mut Vec<GroupRole>, group: GroupRole) {
    let Some(known) = groups
        .iter_mut()
        .find(|known| known.name == group.name && known.role == group.role)
    else {
        return groups.push(group);
    };
    known.namespaces = known
        .namespaces
        .take()
        .zip(group.namespaces)
        .map(|(known, more)| {
            known
                .into_iter()
                .chain(more)
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect()
        });
}

/// Where the client's secret is, if the claim asks for sign-on.
pub(crate) fn client_secret_ref(spec: &Value, settings: &Settings) -> Option<SecretKeyRef> {
    spec.get("signOn")?;
    settings.sign_on.as_ref()?.client_secret_ref.clone()
}

/// Reports the identity provider's settings that OpenShift would reject.
pub fn check_cloud_rules(context: &Context<'_>, diagnostics: &mut Diagnostics) {
    let Some(settings) = context
        .settings
        .sign_on
        .as_ref()
        .filter(|_| context.spec.get("signOn").is_some())
    else {
        return;
    };
    let mut refuse = |field: &str, message: &str, remedy: &str| {
        diagnostics.error(
            format!("settings.signOn.{field}"),
            Reason::InvalidSetting,
            message,
            remedy,
        );
    };
    let TokenClaims {
        preferred_username,
        name,
        email,
        groups,
    } = &settings.claims;
    if [preferred_username, name, email, groups]
        .iter()
        .all(|claims| claims.as_ref().is_some_and(Vec::is_empty))
    {
        refuse(
            "claims",
            "names no claim at all",
            "list one under preferredUsername, name or email",
        );
    }
    if settings
        .issuer
        .as_ref()
        .is_some_and(|issuer| url::Url::parse(issuer).is_err())
    {
        refuse("issuer", "is not a URL", "check its host and its port");
    }
    if settings
        .ca_bundle
        .as_ref()
        .is_some_and(|bundle| !pem::are_intact(bundle))
    {
        refuse(
            "caBundle",
            "has a certificate that is not whole",
            "copy it again",
        );
    }
}

impl SignOn {
    /// The copy follows the source, and keeps its value while there is none: a Workspace cannot even be destroyed
    /// without it. The diagnostic says what a new cluster must wait for.
    fn client_secret(&self, context: &Context<'_>) -> (DesiredValue, Option<Diagnostic>) {
        let SecretKeyRef {
            namespace,
            name,
            key,
        } = &self.client_secret_ref;
        let (reason, what) = match context.secret(namespace, name, key) {
            SecretValue::Found(bytes) => match slipway_api::sign_on::client_secret_in(bytes) {
                Some(text) => return (DesiredValue::New(text), None),
                None => (
                    Reason::InvalidSecret,
                    format!(
                        "does not have one line of text under the key {}",
                        quoted(key)
                    ),
                ),
            },
            SecretValue::TooLarge => (
                Reason::InvalidSecret,
                format!("has more than 128 KiB under the key {}", quoted(key)),
            ),
            SecretValue::NoKey => (Reason::InvalidSecret, format!("has no key {}", quoted(key))),
            SecretValue::NoSecret | SecretValue::NotAskedFor => {
                (Reason::SecretMissing, "does not exist".to_owned())
            }
        };
        let remedy = format!(
            "put the secret of the sign-on client under its key {}",
            quoted(key)
        );
        (
            DesiredValue::Keep(None),
            Some(Diagnostic::new(
                SECRET_FIELD,
                reason,
                format!("Secret {namespace}/{name} {what}"),
                remedy,
            )),
        )
    }
}
