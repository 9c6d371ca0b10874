//! Single sign-on: the provider that the platform names, and the groups that a claim gives roles
//! to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names::{is_dns_label, is_dns_subdomain, is_plain_segment};
use super::provider::ROLE_NAME;
use super::roles::{
    MAX_NAMESPACES, MAX_ROLE_LENGTH, NAMESPACE_PATTERN, OutOfPolicy, Rights, RoleLimits,
    check_rights,
};
use super::settings::SecretKeyRef;
use super::{Diagnostics, quoted};
use crate::Reason;

pub const DEFAULT_NAME: &str = "sso";
const MAX_GROUPS: usize = 32;
const MAX_GROUP_LENGTH: usize = 253;
const MAX_WORD_LENGTH: usize = 256;
const MAX_WORDS: usize = 8;
const MAX_CA_BYTES: usize = 64 * 1024;
/// ROSA's admin logs in through an identity provider of this name.
const TAKEN_NAME: &str = "cluster-admin";

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SignOnSpec {
    /// The provider's groups that get a role on the cluster. Taking one out removes its binding.
    #[schemars(length(max = MAX_GROUPS))]
    pub groups: Vec<GroupRole>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GroupRole {
    /// The group, as the provider's token names it. Entra ID gives object ids.
    #[schemars(length(min = 1, max = MAX_GROUP_LENGTH))]
    pub name: String,
    /// A ClusterRole, such as view, edit or admin.
    #[schemars(length(max = MAX_ROLE_LENGTH), regex(pattern = ROLE_NAME))]
    pub role: String,
    /// The namespaces in which the role holds. Without them it holds on the whole cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_NAMESPACES), inner(length(max = 63), regex(pattern = NAMESPACE_PATTERN)))]
    pub namespaces: Option<Vec<String>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct SignOnSettings {
    /// The name on the login page, and the end of the redirect URL. Default: sso. OpenShift keeps it in each user's
    /// identity, so a cluster keeps its name for as long as it has sign-on.
    pub name: Option<String>,
    /// Required. The provider's issuer URL, exactly as its tokens give it.
    pub issuer: Option<String>,
    /// Required. The id of the client that is registered with the provider.
    pub client_id: Option<String>,
    /// Required. The client's secret, in a namespace that tenants cannot read.
    pub client_secret_ref: Option<SecretKeyRef>,
    /// PEM certificates to trust for the provider, in place of the public ones.
    pub ca_bundle: Option<String>,
    /// Scopes to ask for besides openid. Default: email and profile.
    pub extra_scopes: Option<Vec<String>>,
    pub claims: TokenClaims,
    /// The platform's own groups, which get their roles on every cluster that has sign-on, whatever the limits.
    pub groups: Vec<GroupRole>,
    pub roles: RoleLimits,
    /// What becomes of a group's binding that `roles` no longer allows. Default: Report, which keeps it.
    pub out_of_policy: Option<OutOfPolicy>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct TokenClaims {
    /// The token's claims that may hold the user name; the first with a value counts. Default: preferred_username.
    pub preferred_username: Option<Vec<String>>,
    /// The same for the display name. Default: name.
    pub name: Option<Vec<String>>,
    /// The same for the mail address. Default: email.
    pub email: Option<Vec<String>>,
    /// The claims that list the user's groups. Default: groups.
    pub groups: Option<Vec<String>>,
}

/// How users sign on.
#[derive(JsonSchema)]
pub struct SignOnStatus {
    /// The redirect URL to register with the identity provider's client. It appears once the cluster is built.
    #[schemars(rename = "redirectURL")]
    pub redirect_url: Option<String>,
}

impl GroupRole {
    pub fn rights(&self) -> Rights<'_> {
        Rights {
            role: &self.role,
            namespaces: self.namespaces.as_deref().unwrap_or_default(),
        }
    }
}

/// Checks the list at `field`.
pub fn check_groups(field: &str, groups: &[GroupRole], diagnostics: &mut Diagnostics) {
    if groups.len() > MAX_GROUPS {
        let (message, remedy) = (
            format!("has {} entries", groups.len()),
            format!("list at most {MAX_GROUPS}"),
        );
        return diagnostics.error(field, Reason::OutOfBounds, message, remedy);
    }
    for (index, group) in groups.iter().enumerate() {
        let field = format!("{field}[{index}]");
        if let Some(remedy) = group_problem(&group.name) {
            let message = format!("{} is not allowed here", quoted(&group.name));
            diagnostics.error(
                format!("{field}.name"),
                Reason::InvalidName,
                message,
                remedy,
            );
        }
        check_rights(
            &field,
            &group.role,
            group.namespaces.as_deref(),
            diagnostics,
        );
        if groups[..index]
            .iter()
            .any(|earlier| earlier.name == group.name && earlier.role == group.role)
        {
            let message = format!("gives {} the same role a second time", quoted(&group.name));
            diagnostics.error(
                field,
                Reason::Repeated,
                message,
                "list all its namespaces in one entry",
            );
        }
    }
}

fn group_problem(name: &str) -> Option<&'static str> {
    if name.starts_with("system:") {
        // system:authenticated is everyone whom the provider knows, and system:unauthenticated the
        // whole internet.
        Some(
            "name a group of the identity provider; those that start with system: are the cluster's own",
        )
    } else if name.contains(['/', '%']) || [".", ".."].contains(&name) {
        Some(
            "use a name without / and %, which OpenShift's groups cannot have; in Keycloak, turn off Full group path",
        )
    } else if !(1..=MAX_GROUP_LENGTH).contains(&name.len())
        || name.trim() != name
        || name.contains(char::is_control)
    {
        Some("write the group's name, in at most 253 bytes and with no space around it")
    } else {
        None
    }
}

fn is_word(text: &str) -> bool {
    (1..=MAX_WORD_LENGTH).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic())
}

fn is_issuer(url: &str) -> bool {
    let host = url
        .strip_prefix("https://")
        .and_then(|rest| rest.split('/').next());
    is_word(url)
        && !url.contains(['?', '#', '\\'])
        && host.is_some_and(|host| !host.is_empty() && !host.contains('@'))
}

fn is_certificates(pem: &str) -> bool {
    pem.len() <= MAX_CA_BYTES && super::pem::is_certificates(pem)
}

/// The client's secret in a Secret's value, if that is one line of text. `kubectl create secret --from-file` keeps
/// the line end and the byte order mark that an editor wrote, and no provider's secret has either.
pub fn client_secret_in(value: &[u8]) -> Option<String> {
    let decoded = super::text::decode(value).ok()?;
    let text = decoded.trim();
    (!text.is_empty() && !text.contains(char::is_control)).then(|| text.to_owned())
}

impl SignOnSettings {
    /// Quotes none of the provider's values: what is wrong with one may be that it is the secret.
    pub fn check(&self, diagnostics: &mut Diagnostics) {
        let mut check = |path: &str, is_sound: Option<bool>, form: &str| {
            let field = format!("settings.signOn.{path}");
            match is_sound {
                Some(false) => diagnostics.error(
                    field,
                    Reason::InvalidSetting,
                    "is not allowed",
                    format!("write {form}"),
                ),
                None if !diagnostics.has_error_at(&field) => {
                    diagnostics.error(
                        field,
                        Reason::MissingSetting,
                        "is not set",
                        format!("set it to {form}"),
                    );
                }
                _ => {}
            }
        };
        let is_name = |name: &str| is_dns_label(name) && name != TAKEN_NAME;
        let form =
            "at most 63 lower-case letters, digits and inner hyphens, other than cluster-admin";
        check("name", Some(self.name.as_deref().is_none_or(is_name)), form);
        check(
            "issuer",
            self.issuer.as_deref().map(is_issuer),
            "an https URL without a login, a query or a fragment",
        );
        check(
            "clientId",
            self.client_id.as_deref().map(is_word),
            "the client's id, without spaces",
        );
        let is_place = |at: &SecretKeyRef| {
            is_dns_label(&at.namespace) && is_dns_subdomain(&at.name) && is_plain_segment(&at.key)
        };
        check(
            "clientSecretRef",
            self.client_secret_ref.as_ref().map(is_place),
            "a Secret's namespace, name and key",
        );
        let form = "PEM certificates, 64 KiB at most, and no key";
        check(
            "caBundle",
            Some(self.ca_bundle.as_deref().is_none_or(is_certificates)),
            form,
        );
        let TokenClaims {
            preferred_username,
            name,
            email,
            groups,
        } = &self.claims;
        for (path, words) in [
            ("extraScopes", &self.extra_scopes),
            ("claims.preferredUsername", preferred_username),
            ("claims.name", name),
            ("claims.email", email),
            ("claims.groups", groups),
        ] {
            let are_words = |words: &Vec<String>| {
                words.len() <= MAX_WORDS && words.iter().all(|word| is_word(word))
            };
            check(
                path,
                Some(words.as_ref().is_none_or(are_words)),
                "at most 8 names, one to an item",
            );
        }
        check_groups("settings.signOn.groups", &self.groups, diagnostics);
        self.roles.check("signOn.roles", diagnostics);
    }
}
