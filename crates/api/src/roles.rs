//! A role on a cluster, everywhere or in some namespaces, and the platform's limits on handing one
//! out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names::is_dns_label;
use super::provider::RESERVED_NAMESPACES;
use super::{Diagnostic, Diagnostics, quoted, suggestion};
use crate::Reason;

pub(crate) const MAX_NAMESPACES: usize = 32;
pub(crate) const MAX_ROLE_LENGTH: usize = 128;
pub(crate) const NAMESPACE_PATTERN: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";

const CLUSTER_WIDE: [&str; 1] = ["view"];
const IN_NAMESPACES: [&str; 3] = ["view", "edit", "admin"];

/// Whoever can run a pod or read a Secret in one of these, or in one that starts with it and a hyphen, can become
/// cluster-admin. On ROSA every service account in `dedicated-admin` administers all of the customer's namespaces.
const PRIVILEGED: [&str; 7] = [
    "dedicated-admin",
    "default",
    "hypershift",
    "kube",
    "multicluster-engine",
    "open-cluster-management",
    "openshift",
];

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct RoleLimits {
    /// The ClusterRoles that may be given on a whole cluster, and so in any namespace. Default: view.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_wide: Option<Vec<String>>,
    /// The ClusterRoles that may be given in named namespaces, except the cluster's own, such as kube-system and
    /// openshift-config. Default: view, edit and admin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_namespaces: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum OutOfPolicy {
    #[default]
    Report,
    Revoke,
}

/// A ClusterRole and where it holds. No namespaces means the whole cluster.
#[derive(Debug, Clone, Copy)]
pub struct Rights<'a> {
    pub role: &'a str,
    pub namespaces: &'a [String],
}

fn is_role(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    name.len() <= MAX_ROLE_LENGTH
        && name.starts_with(is_plain)
        && name.ends_with(is_plain)
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-.:_".contains(&byte))
}

fn is_privileged(namespace: &str) -> bool {
    PRIVILEGED.iter().any(|own| {
        namespace
            .strip_prefix(own)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    })
}

/// Checks the fields `role` and `namespaces` of the object at `field`.
pub(crate) fn check_rights(
    field: &str,
    role: &str,
    namespaces: Option<&[String]>,
    diagnostics: &mut Diagnostics,
) {
    if !is_role(role) {
        let message = format!("{} is not allowed here", quoted(role));
        diagnostics.error(
            format!("{field}.role"),
            Reason::InvalidName,
            message,
            "write a ClusterRole's name, such as view",
        );
    }
    let Some(namespaces) = namespaces else { return };
    // An empty list is most likely a template that found nothing, and must not turn into the whole
    // cluster.
    if !(1..=MAX_NAMESPACES).contains(&namespaces.len()) {
        let remedy = format!(
            "list one to {MAX_NAMESPACES}, or leave the field out to ask for the whole cluster"
        );
        let message = format!("lists {} namespaces", namespaces.len());
        return diagnostics.error(
            format!("{field}.namespaces"),
            Reason::OutOfBounds,
            message,
            remedy,
        );
    }
    for (index, namespace) in namespaces.iter().enumerate() {
        let field = || format!("{field}.namespaces[{index}]");
        if !is_dns_label(namespace) {
            let message = format!("{} is not allowed here", quoted(namespace));
            diagnostics.error(
                field(),
                Reason::InvalidName,
                message,
                "write the name of a namespace on the cluster",
            );
        } else if RESERVED_NAMESPACES.contains(&namespace.as_str()) {
            diagnostics.error(
                field(),
                Reason::InvalidName,
                format!("{namespace} is Slipway's own"),
                "take it out",
            );
        } else if namespaces[..index].contains(namespace) {
            diagnostics.error(
                field(),
                Reason::Repeated,
                format!("{namespace} is listed twice"),
                "list each namespace once",
            );
        }
    }
}

impl Rights<'_> {
    /// Whether it gives nothing that `other` does not. Roles are compared by name: the hub cannot see their rules.
    pub fn is_within(self, other: Rights<'_>) -> bool {
        let is_listed = || {
            self.namespaces
                .iter()
                .all(|namespace| other.namespaces.contains(namespace))
        };
        self.role == other.role
            && (other.namespaces.is_empty() || (!self.namespaces.is_empty() && is_listed()))
    }
}

impl RoleLimits {
    /// `setting` is where the limits stand, such as `access.roles`.
    pub fn check(&self, setting: &str, diagnostics: &mut Diagnostics) {
        for (name, roles) in [
            ("clusterWide", &self.cluster_wide),
            ("inNamespaces", &self.in_namespaces),
        ] {
            for role in roles.iter().flatten().filter(|role| !is_role(role)) {
                let message = format!("{} is not allowed here", quoted(role));
                let remedy = "write each ClusterRole's name in full";
                diagnostics.error(
                    format!("settings.{setting}.{name}"),
                    Reason::InvalidSetting,
                    message,
                    remedy,
                );
            }
        }
    }

    /// Why the rights asked for at `field` are more than these limits allow.
    pub fn excess(&self, setting: &str, field: &str, rights: Rights<'_>) -> Option<Diagnostic> {
        let (everywhere, in_some) = (
            or_default(&self.cluster_wide, &CLUSTER_WIDE),
            or_default(&self.in_namespaces, &IN_NAMESPACES),
        );
        let Rights { role, namespaces } = rights;
        if everywhere.contains(&role) {
            return None;
        }
        let diagnostic = |part: &str, message: String, remedy: String, list: &str| {
            let remedy =
                format!("{remedy}, or ask the platform team to add {role} to {setting}.{list}");
            Diagnostic::new(
                format!("{field}.{part}"),
                Reason::OutsideLimits,
                message,
                remedy,
            )
        };
        if in_some.contains(&role) && !namespaces.is_empty() {
            let index = namespaces
                .iter()
                .position(|namespace| is_privileged(namespace))?;
            let message = format!(
                "{role} in {} amounts to {role} on the whole cluster",
                namespaces[index]
            );
            let remedy = "name only your own namespaces".to_owned();
            return Some(diagnostic(
                &format!("namespaces[{index}]"),
                message,
                remedy,
                "clusterWide",
            ));
        }
        Some(if namespaces.is_empty() {
            let remedy = match in_some.contains(&role) {
                true => "list the namespaces in which it is needed".to_owned(),
                false => suggestion(role, everywhere),
            };
            diagnostic(
                "role",
                format!("{role} is not allowed on a whole cluster"),
                remedy,
                "clusterWide",
            )
        } else {
            let others = everywhere.iter().filter(|role| !in_some.contains(role));
            let remedy = suggestion(role, in_some.iter().chain(others).copied());
            diagnostic(
                "role",
                format!("{role} is not allowed"),
                remedy,
                "inNamespaces",
            )
        })
    }
}

fn or_default<'a>(roles: &'a Option<Vec<String>>, default: &[&'a str]) -> Vec<&'a str> {
    roles.as_ref().map_or_else(
        || default.to_vec(),
        |roles| roles.iter().map(String::as_str).collect(),
    )
}
