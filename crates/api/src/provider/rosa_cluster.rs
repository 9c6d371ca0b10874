//! A ROSA cluster, built through Red Hat's cluster manager and AWS's IAM.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::cluster::{Adoption, ClusterFailure, ClusterOutputs, FirstWorkers, OWNER};
use super::managed::{ManagedSpec, SecretKeyRef, SecretRef};
use crate::common::Visibility;

/// The cluster that is wanted, and where its credentials go.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[cfg_attr(
    feature = "crds",
    derive(kube::CustomResource),
    kube(
        group = "slipway.crossplane.io",
        version = "v1alpha1",
        kind = "RosaCluster",
        doc = "A RosaCluster builds or adopts a Red Hat OpenShift Service on AWS cluster.",
        status = "RosaClusterStatus",
        category = "crossplane",
        category = "managed",
        category = "slipway",
        printcolumn = r#"{"name": "SYNCED", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Synced')].status"}"#,
        printcolumn = r#"{"name": "READY", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].status"}"#,
        printcolumn = r#"{"name": "STATE", "type": "string", "jsonPath": ".status.atProvider.state"}"#,
        printcolumn = r#"{"name": "VERSION", "type": "string", "jsonPath": ".status.atProvider.outputs.version"}"#,
        printcolumn = r#"{"name": "FAILURE", "type": "string", "jsonPath": ".status.atProvider.failure.reason"}"#,
        printcolumn = r#"{"name": "AGE", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
    )
)]
#[serde(rename_all = "camelCase")]
pub struct RosaClusterSpec {
    /// The cluster that is wanted.
    pub for_provider: RosaClusterParameters,
    /// The Secret that gets apiURL, consoleURL, username and password.
    pub write_connection_secret_to_ref: SecretRef,
    #[serde(flatten)]
    pub managed: ManagedSpec,
}

/// The cluster that is wanted.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RosaClusterParameters {
    /// The cluster's name, unique in the Red Hat organisation. The default is this object's name.
    #[schemars(length(max = 54), regex(pattern = r"^[a-z]([-a-z0-9]*[a-z0-9])?$"))]
    pub cluster_name: Option<String>,
    /// The start of the names of the cluster's IAM roles. The default is the cluster's name, which must then have at
    /// most 32 characters.
    #[schemars(length(max = 32), regex(pattern = r"^[-A-Za-z0-9_]+$"))]
    pub role_prefix: Option<String>,
    /// The mark by which this object knows the cluster and its roles as its own. The default is `RosaCluster/<name>`.
    #[schemars(length(max = 256), regex(pattern = OWNER))]
    pub owner: Option<String>,
    /// Takes over an existing cluster, once every value here is the cluster's own.
    pub adopt: Option<Adoption>,
    /// The AWS region.
    #[schemars(length(max = 64), regex(pattern = r"^[-a-z0-9]+$"))]
    pub region: String,
    /// Where the control plane runs. A Classic cluster can only be adopted, and gets no pools and no upgrades.
    #[serde(default)]
    pub control_plane_type: ControlPlaneType,
    /// The exact OpenShift version. Raising it upgrades the control plane, and then the pools of this object.
    #[schemars(regex(pattern = r"^[0-9]+\.[0-9]+\.[0-9]+$"))]
    pub version: Option<String>,
    /// The channel that upgrades come from, such as stable-4.20.
    #[schemars(length(max = 32), regex(pattern = r"^[a-z]+-[0-9]+\.[0-9]+$"))]
    pub channel: Option<String>,
    /// A minor version, such as "4.20", whose upgrade gates you agree to.
    pub acknowledge_upgrade_to: Option<String>,
    /// The cluster's part of its host names. Without it ROSA chooses.
    pub domain: Option<String>,
    /// The subnets of the machines and of the load balancers.
    #[serde(default)]
    pub network: RosaNetwork,
    /// An address range that holds every subnet. Without it ROSA takes 10.0.0.0/16.
    pub machine_cidr: Option<String>,
    /// The address range of the pods. Without it ROSA takes 10.128.0.0/14.
    pub pod_cidr: Option<String>,
    /// The address range of the services. Without it ROSA takes 172.30.0.0/16.
    pub service_cidr: Option<String>,
    /// The prefix length of each node's share of podCidr. Without it ROSA takes 23.
    #[schemars(range(min = 23, max = 26))]
    pub host_prefix: Option<u32>,
    /// Who can reach the API server. The default is Private.
    #[serde(default)]
    pub api_server_visibility: Visibility,
    /// Who can reach the routes. The default is Private.
    #[serde(default)]
    pub ingress_visibility: Visibility,
    /// Zero, for a cluster that has no way to the internet.
    pub egress: Option<RosaEgress>,
    /// Whether the nodes use only FIPS-validated cryptography.
    #[serde(default)]
    pub fips: bool,
    /// Encryption with keys of your own.
    #[serde(default)]
    pub encryption: RosaEncryption,
    /// Whether the nodes' metadata service needs a session token. The default for a new cluster is true.
    pub require_imds_v2: Option<bool>,
    /// The first workers, in a pool for each private subnet. Their count can change, unless the cluster is adopted.
    #[serde(default)]
    pub workers: FirstWorkers,
    /// Further pools, by their names in ROSA. Pools that this object has not made are left alone.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub machine_pools: BTreeMap<String, RosaPool>,
    /// The cluster's proxy.
    #[serde(default)]
    pub proxy: RosaProxy,
    /// The AWS account that pays for the subscription. The default is the cluster's own.
    pub billing_account: Option<String>,
    /// The ARN of an IAM policy that bounds the permissions of the roles that this object makes.
    pub permissions_boundary: Option<String>,
    /// The admin that the cluster is built with. Without it, or with empty values, a password is generated.
    pub admin: Option<AdminRefs>,
    /// An OpenID Connect provider for people to log in with.
    pub sign_on: Option<RosaSignOn>,
    /// Whether the cluster manager refuses to let anybody else delete the cluster. The default is true. Deleting this
    /// object lifts the protection. It is not set on an adopted cluster that is to outlive this object.
    pub deletion_protection: Option<bool>,
    /// Tags for the cluster and its roles. The cluster keeps those that it was created with.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, String>,
}

impl RosaClusterParameters {
    pub fn encrypts_etcd(&self) -> bool {
        self.fips
            || self.encryption.etcd == Some(true)
            || self.encryption.etcd_kms_key_arn.is_some()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ControlPlaneType {
    #[default]
    Hosted,
    Classic,
}

/// How a ROSA cluster's way to the internet is limited.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
pub enum RosaEgress {
    Zero,
}

/// The subnets of a ROSA cluster.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RosaNetwork {
    /// The nodes' subnets, each in a zone of its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub private_subnet_ids: Vec<String>,
    /// The subnets for public load balancers. A cluster with a private API server does not use them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub public_subnet_ids: Vec<String>,
    /// The names of the private subnets' zones. Without them, the subnets are looked up and checked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub availability_zones: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RosaEncryption {
    /// The KMS key for the nodes' disks, in the cluster's region.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kms_key_arn: Option<String>,
    /// Encrypts the values in etcd, besides its disks. fips and etcdKmsKeyArn each turn it on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub etcd: Option<bool>,
    /// Hosted only, which cannot encrypt etcd without it: the KMS key for etcd, in the cluster's region.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub etcd_kms_key_arn: Option<String>,
}

/// A pool of nodes in one subnet.
#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct RosaPool {
    /// The instance type. It cannot change.
    pub size: String,
    /// Each node's disk in GiB. It cannot change.
    #[schemars(range(max = 16384))]
    pub disk: u32,
    /// Its subnet, as a position in network.privateSubnetIds that starts at 0. It cannot change.
    #[serde(default)]
    #[schemars(range(max = 64))]
    pub subnet: u32,
    /// Whether the nodes are Spot Instances. It cannot change.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spot: bool,
    /// How many nodes, unless the pool autoscales.
    #[schemars(range(max = 500))]
    pub replicas: Option<u32>,
    /// The fewest nodes of a pool that autoscales.
    #[schemars(range(max = 500))]
    pub min: Option<u32>,
    /// The most nodes of a pool that autoscales.
    #[schemars(range(max = 500))]
    pub max: Option<u32>,
    /// Labels for new nodes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Taints for new nodes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub taints: Vec<Taint>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub struct Taint {
    /// The taint's key.
    pub key: String,
    /// Its value. Empty by default.
    #[serde(default)]
    pub value: String,
    /// What it does to pods that do not tolerate it.
    pub effect: TaintEffect,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema,
)]
pub enum TaintEffect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

/// A cluster's proxy. A value that is left out is left alone, and an empty one is taken away.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RosaProxy {
    /// The proxy for HTTP.
    pub http_proxy: Option<String>,
    /// The proxy for HTTPS.
    pub https_proxy: Option<String>,
    /// The domains, addresses and ranges that are reached directly, joined by commas.
    pub no_proxy: Option<String>,
    /// PEM certificates for the nodes to trust.
    pub trust_bundle: Option<String>,
}

/// Where the login of a cluster's admin is.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AdminRefs {
    /// The user name.
    pub username_ref: SecretKeyRef,
    /// The password.
    pub password_ref: SecretKeyRef,
}

/// An OpenID Connect provider of a ROSA cluster. Any change removes it and adds it again.
#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RosaSignOn {
    /// The provider's name on the login page.
    pub name: String,
    /// The provider's issuer URL.
    pub issuer: String,
    /// The client's id.
    #[serde(rename = "clientID")]
    pub client_id: String,
    /// Where the client's secret is.
    pub client_secret_ref: SecretKeyRef,
    /// The scopes to ask for besides openid.
    #[serde(default)]
    pub extra_scopes: Vec<String>,
    /// The token's claims that describe a user.
    #[serde(default)]
    pub claims: UserClaims,
    /// PEM certificates to trust for the provider.
    pub ca: Option<String>,
}

/// The claims of a token that describe a user.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub struct UserClaims {
    /// Those that may hold the user name.
    pub preferred_username: Vec<String>,
    /// Those that may hold the display name.
    pub name: Vec<String>,
    /// Those that may hold the mail address.
    pub email: Vec<String>,
    /// Those that list the user's groups.
    pub groups: Vec<String>,
}

/// The status of a RosaCluster.
#[cfg(feature = "crds")]
pub type RosaClusterStatus = super::ManagedStatus<RosaClusterObservation>;

/// The cluster in the cluster manager.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RosaClusterObservation {
    /// The cluster manager's state, such as installing or ready.
    pub state: Option<String>,
    /// The values that later stages read.
    pub outputs: Option<RosaOutputs>,
    /// Why the last reconcile failed.
    pub failure: Option<ClusterFailure>,
    /// The versions that the cluster can be upgraded to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub available_upgrades: Vec<String>,
    /// Why Red Hat has limited its support for the cluster.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limited_support: Vec<String>,
    /// A digest of the values that the IAM roles were last made to match.
    pub roles_digest: Option<String>,
}

/// What a ROSA cluster reports.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RosaOutputs {
    #[serde(flatten)]
    pub cluster: ClusterOutputs,
    /// The channel that upgrades come from.
    pub channel: Option<String>,
    /// The oldest version of the pools that this object upgrades.
    pub worker_version: Option<String>,
    /// The issuer of the cluster's service account tokens, without `https://`.
    pub oidc_issuer: Option<String>,
    /// The ARN of the IAM OIDC provider for that issuer.
    #[serde(rename = "oidcProviderARN")]
    pub oidc_provider_arn: Option<String>,
    /// The subnets of the pools of a cluster that is adopted or about to be, joined by commas.
    #[serde(rename = "workerSubnetIDs")]
    pub worker_subnet_ids: Option<String>,
}

#[cfg(feature = "crds")]
impl super::Managed for RosaCluster {
    type AtProvider = RosaClusterObservation;

    fn managed(&self) -> &ManagedSpec {
        &self.spec.managed
    }

    fn managed_status(&self) -> Option<&RosaClusterStatus> {
        self.status.as_ref()
    }
}
