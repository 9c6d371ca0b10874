//! What the cluster manager knows of, in terms that do not depend on its API.

use std::collections::BTreeMap;

use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use slipway_api::common::Visibility;
use slipway_api::provider::{
    ControlPlaneType, FirstWorkers, RosaClusterParameters, RosaEncryption, RosaProxy, Taint,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum State {
    Installing,
    Ready,
    /// An install that ends here cannot be resumed.
    Error,
    Hibernating,
    Uninstalling,
    /// Any other state, in which nothing is changed.
    Other,
}

#[derive(Clone)]
pub(crate) struct Cluster {
    pub id: String,
    pub name: String,
    /// The id that OpenShift itself has for the cluster.
    pub openshift_id: Option<String>,
    pub state: State,
    /// The cluster manager's own word for the state.
    pub state_name: String,
    /// What the cluster is doing, or why it has failed.
    pub explanation: Option<String>,
    pub has_limited_support: bool,
    /// Such a cluster has no identity providers, and so no admin with a password.
    pub has_external_authentication: bool,
    pub is_protected: bool,
    pub tags: BTreeMap<String, String>,
    /// The [`NewCluster::admin_mark`] that it was created with.
    pub admin_mark: Option<String>,
    pub api_url: Option<String>,
    pub console_url: Option<String>,
    pub version: Option<String>,
    pub available_upgrades: Vec<String>,
    pub channel: Option<String>,
    pub channel_group: String,
    pub aws_account: Option<String>,
    pub billing_account: Option<String>,
    pub oidc_config_id: Option<String>,
    /// The trust bundle is never given back, so only its presence means anything.
    pub proxy: RosaProxy,
    pub control_plane_type: ControlPlaneType,
    pub region: Option<String>,
    pub domain: Option<String>,
    pub subnet_ids: Vec<String>,
    pub machine_cidr: Option<String>,
    pub pod_cidr: Option<String>,
    pub service_cidr: Option<String>,
    pub host_prefix: Option<u32>,
    pub api_visibility: Visibility,
    pub has_zero_egress: bool,
    pub fips: bool,
    pub encryption: RosaEncryption,
    pub requires_imds_v2: bool,
    pub workers: FirstWorkers,
}

pub(crate) struct NewCluster<'a> {
    pub name: &'a str,
    pub spec: &'a RosaClusterParameters,
    pub tags: &'a BTreeMap<String, String>,
    pub zones: &'a [String],
    pub creator_arn: &'a str,
    pub aws_account: &'a str,
    pub billing_account: Option<&'a str>,
    pub roles: &'a ClusterRoles,
    pub oidc_config: &'a OidcConfig,
    pub admin: &'a Admin,
    /// Tells later which password the cluster was created with. It says nothing about the password.
    pub admin_mark: &'a str,
}

/// The ARNs of a cluster's account roles, and the start of the names of its operators' roles.
pub(crate) struct ClusterRoles {
    pub installer: String,
    pub support: String,
    pub worker: String,
    pub operator_prefix: String,
}

pub(crate) struct Admin {
    pub username: String,
    pub password: SecretString,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct OidcConfig {
    pub id: String,
    /// The issuer's URL without `https://`.
    pub issuer: String,
}

/// Something that several clusters could share.
#[derive(Clone, Copy)]
pub(crate) enum Dependency<'a> {
    OidcConfig(&'a OidcConfig),
    /// It holds the role's ARN.
    InstallerRole(&'a str),
}

pub(crate) struct Subnet {
    pub id: String,
    pub vpc: String,
    pub zone: String,
    pub range: Option<ipnet::Ipv4Net>,
}

pub(crate) struct Ingress {
    pub id: String,
    pub visibility: Visibility,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pool {
    pub name: String,
    pub subnet: String,
    pub size: String,
    pub disk: Option<u32>,
    pub is_spot: bool,
    pub scale: Scale,
    pub labels: BTreeMap<String, String>,
    /// They are sorted, so that two lists can be compared.
    pub taints: Vec<Taint>,
    pub version: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scale {
    Fixed(u32),
    Between { min: u32, max: u32 },
}

/// A cluster's control plane, or one of its pools.
#[derive(Clone, Copy)]
pub(crate) struct Upgraded<'a> {
    pub cluster: &'a str,
    pub pool: Option<&'a str>,
}

pub(crate) struct Upgrade {
    pub id: String,
    pub version: String,
    pub state: UpgradeState,
    pub explanation: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum UpgradeState {
    /// It has not begun, and can be cancelled.
    Scheduled,
    Running,
    Failed,
    Cancelled,
    Completed,
}

pub(crate) struct Gate {
    pub id: String,
    pub description: String,
    /// A gate that is only about IAM needs no person, because AWS manages a hosted cluster's policies.
    pub needs_person: bool,
}

pub(crate) struct IdentityProvider {
    pub id: String,
    pub name: String,
}
