//! Single sign-on to a cluster.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::fleet_registration::DNS_LABEL;
use super::managed::{ManagedSpec, SecretKeyRef};
use super::target::{ROLE_NAME, TargetCluster};

/// The cluster, its identity provider, and what each group may do.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[cfg_attr(
    feature = "crds",
    derive(kube::CustomResource),
    kube(
        group = "slipway.crossplane.io",
        version = "v1alpha1",
        kind = "ClusterLogin",
        doc = "A ClusterLogin keeps a cluster's group bindings and, if asked, an OpenID Connect entry in its OAuth settings.",
        status = "ClusterLoginStatus",
        category = "crossplane",
        category = "managed",
        category = "slipway",
        printcolumn = r#"{"name": "SYNCED", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Synced')].status"}"#,
        printcolumn = r#"{"name": "READY", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].status"}"#,
        printcolumn = r#"{"name": "PROVIDER", "type": "string", "jsonPath": ".spec.forProvider.identityProvider.name"}"#,
        printcolumn = r#"{"name": "REASON", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].reason"}"#,
        printcolumn = r#"{"name": "AGE", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
    )
)]
#[serde(rename_all = "camelCase")]
pub struct ClusterLoginSpec {
    /// The cluster, its identity provider, and what each group may do.
    pub for_provider: ClusterLoginParameters,
    #[serde(flatten)]
    pub managed: ManagedSpec,
}

/// The cluster, its identity provider, and what each group may do.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterLoginParameters {
    /// The cluster that people sign on to.
    pub cluster: TargetCluster,
    /// The mark by which this object knows what it made on the cluster. The default is `ClusterLogin/<name>`. It
    /// cannot be changed.
    #[schemars(length(max = 512), regex(pattern = r"^[!-~]+$"))]
    pub owner: Option<String>,
    /// The identity provider. Others on the cluster are left in place.
    pub identity_provider: Option<IdentityProvider>,
    /// The roles of groups. Removing an item removes its bindings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub groups: Vec<GroupBinding>,
}

/// An entry among the cluster's identity providers.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct IdentityProvider {
    /// The name on the login page, and the end of the redirect URL. OpenShift ties users to it, so keep it.
    #[schemars(
        length(max = 63),
        regex(pattern = r"^[A-Za-z0-9]([-A-Za-z0-9._]*[A-Za-z0-9])?$")
    )]
    pub name: String,
    /// The entry to keep in the cluster's OAuth settings. Leave it out where something else keeps the entry, as on ROSA.
    #[serde(rename = "openID")]
    pub open_id: Option<OpenIdClient>,
}

/// An OpenID Connect provider, and the cluster's client there.
#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenIdClient {
    /// The issuer: an https URL without a query or a fragment.
    #[schemars(
        length(max = 2048),
        regex(pattern = r"^https://[^\s/?#@]+(/[^\s?#]*)?$")
    )]
    pub issuer: String,
    /// The client's ID.
    #[serde(rename = "clientID")]
    #[schemars(length(min = 1, max = 512))]
    pub client_id: String,
    /// Where the client's secret is on the hub. It is sent straight to the cluster, and again when it changes.
    pub client_secret_ref: SecretKeyRef,
    /// Scopes to ask for besides `openid`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(min = 1, max = 256)))]
    pub extra_scopes: Vec<String>,
    /// Which claims of the ID token say what.
    pub claims: Option<OpenIdClaims>,
    /// PEM certificates by which the cluster verifies the issuer, in place of the system's.
    #[schemars(length(max = 65536))]
    pub ca: Option<String>,
}

/// For each fact about a user, the claims to read it from. The first that has a value counts.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenIdClaims {
    /// The default is `preferred_username`.
    #[schemars(length(max = 8), inner(length(min = 1, max = 256)))]
    pub preferred_username: Option<Vec<String>>,
    /// The default is `name`.
    #[schemars(length(max = 8), inner(length(min = 1, max = 256)))]
    pub name: Option<Vec<String>>,
    /// The default is `email`.
    #[schemars(length(max = 8), inner(length(min = 1, max = 256)))]
    pub email: Option<Vec<String>>,
    /// The default is `groups`.
    #[schemars(length(max = 8), inner(length(min = 1, max = 256)))]
    pub groups: Option<Vec<String>>,
}

/// One role of one group.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct GroupBinding {
    /// The group, as the identity provider names it. Kubernetes' own groups, which start with `system:`, are refused.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// A ClusterRole on the cluster, such as `view`, `edit` or `admin`.
    #[schemars(length(max = 253), regex(pattern = ROLE_NAME))]
    pub role: String,
    /// The role holds in these namespaces only, which are bound when they appear and never created. Leave the field
    /// out for the whole cluster.
    #[schemars(length(min = 1, max = 64), inner(length(max = 63), regex(pattern = DNS_LABEL)))]
    pub namespaces: Option<Vec<String>>,
}

/// The status of a ClusterLogin.
#[cfg(feature = "crds")]
pub type ClusterLoginStatus = super::ManagedStatus<ClusterLoginObservation>;

/// Sign-on as it stands.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct ClusterLoginObservation {
    /// The URL to register with the identity provider's client.
    #[serde(rename = "redirectURL")]
    pub redirect_url: Option<String>,
    /// How many bindings this object has on the cluster.
    pub bindings: Option<i64>,
}

#[cfg(feature = "crds")]
impl super::Managed for ClusterLogin {
    type AtProvider = ClusterLoginObservation;

    fn managed(&self) -> &ManagedSpec {
        &self.spec.managed
    }

    fn managed_status(&self) -> Option<&ClusterLoginStatus> {
        self.status.as_ref()
    }
}
