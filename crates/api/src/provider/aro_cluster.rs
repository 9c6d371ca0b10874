//! An ARO cluster, built through Azure Resource Manager.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::cluster::{Adoption, ClusterFailure, ClusterOutputs, FirstWorkers, OWNER};
use super::managed::{ManagedSpec, SecretKeyRef, SecretRef};
use crate::common::Visibility;

/// The pattern of the name of a resource or a resource group in Azure.
const AZURE_NAME: &str = r"^[-A-Za-z0-9_.()]*[-A-Za-z0-9_()]$";

/// The cluster that is wanted, and where its credentials go.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[cfg_attr(
    feature = "crds",
    derive(kube::CustomResource),
    kube(
        group = "slipway.crossplane.io",
        version = "v1alpha1",
        kind = "AroCluster",
        doc = "An AroCluster builds or adopts an Azure Red Hat OpenShift cluster.",
        status = "AroClusterStatus",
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
pub struct AroClusterSpec {
    /// The cluster that is wanted. Only the tags, the service principal and upgradeableTo can change once it exists.
    pub for_provider: AroClusterParameters,
    /// The Secret that gets apiURL, consoleURL, username, password and kubeconfig.
    pub write_connection_secret_to_ref: SecretRef,
    #[serde(flatten)]
    pub managed: ManagedSpec,
}

/// The cluster that is wanted.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AroClusterParameters {
    /// The cluster's name in Azure. The default is this object's name.
    #[schemars(length(max = 63), regex(pattern = AZURE_NAME))]
    pub cluster_name: Option<String>,
    /// The existing resource group that holds the cluster. It is needed unless the cluster is adopted.
    #[schemars(length(max = 90), regex(pattern = AZURE_NAME))]
    pub resource_group_name: Option<String>,
    /// The resource group that ARO makes for the machines. The default is `<clusterName>-managed`.
    #[schemars(length(max = 90), regex(pattern = AZURE_NAME))]
    pub managed_resource_group_name: Option<String>,
    /// The mark by which this object knows the cluster as its own. The default is `AroCluster/<name>`.
    #[schemars(length(max = 256), regex(pattern = OWNER))]
    pub owner: Option<String>,
    /// Takes over an existing cluster, once every value here is the cluster's own.
    pub adopt: Option<Adoption>,
    /// The Azure region.
    #[schemars(length(max = 64), regex(pattern = r"^[a-z0-9]+$"))]
    pub location: String,
    /// The exact OpenShift version to install. Without it ARO chooses.
    #[schemars(regex(pattern = r"^[0-9]+\.[0-9]+\.[0-9]+$"))]
    pub version: Option<String>,
    /// A name under `<location>.aroapp.io`, or a custom domain. The default is the cluster's name.
    pub domain: Option<String>,
    /// The subnets of the machines. They are needed unless the cluster is adopted.
    pub network: Option<AroNetwork>,
    /// The address range of the pods. The default is 10.128.0.0/14.
    pub pod_cidr: Option<String>,
    /// The address range of the services. The default is 172.30.0.0/16.
    pub service_cidr: Option<String>,
    /// Who can reach the API server. The default is Private.
    #[serde(default)]
    pub api_server_visibility: Visibility,
    /// Who can reach the routes. The default is Private.
    #[serde(default)]
    pub ingress_visibility: Visibility,
    /// How traffic leaves the cluster.
    #[serde(default)]
    pub egress: AroEgress,
    /// Whether the machines use only FIPS-validated cryptography.
    #[serde(default)]
    pub fips: bool,
    /// How the machines' disks are encrypted.
    #[serde(default)]
    pub encryption: AroEncryption,
    /// The machines of the control plane.
    #[serde(default)]
    pub control_plane: AroControlPlane,
    /// The workers. The default is three of the size Standard_D4s_v5, with 128 GiB each.
    #[serde(default)]
    pub workers: FirstWorkers,
    /// The cluster's service principal. A new cluster needs this or managedIdentities.
    pub service_principal: Option<ServicePrincipalRefs>,
    /// The cluster's managed identities, which must have their roles already and must outlive the cluster.
    pub managed_identities: Option<ManagedIdentities>,
    /// An exact version whose minor version the managed identities are prepared for. This upgrades nothing, and is
    /// ignored for a cluster with a service principal.
    #[schemars(regex(pattern = r"^[0-9]+\.[0-9]+\.[0-9]+$"))]
    pub upgradeable_to: Option<String>,
    /// A Red Hat pull secret, which is read only for the install. An empty value stands for none.
    pub pull_secret_ref: Option<SecretKeyRef>,
    /// Tags for the cluster's resource. Tags that others add are left alone.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, String>,
}

/// The subnets of an ARO cluster.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AroNetwork {
    /// The resource id of the control plane's subnet.
    pub control_plane_subnet_id: String,
    /// The resource id of the workers' subnet.
    pub worker_subnet_id: String,
    /// Whether both subnets have a network security group that ARO is to leave in place.
    #[serde(default, rename = "preconfiguredNSG")]
    pub preconfigured_nsg: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
pub enum AroEgress {
    #[default]
    LoadBalancer,
    UserDefinedRouting,
}

/// How the disks of an ARO cluster are encrypted.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AroEncryption {
    /// Whether temporary disks and disk caches are encrypted too.
    #[serde(default)]
    pub at_host: bool,
    /// The resource id of a disk encryption set.
    pub disk_encryption_set_id: Option<String>,
}

/// The control plane of an ARO cluster.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AroControlPlane {
    /// The virtual machine size. The default is Standard_D8s_v5.
    pub machine_size: Option<String>,
}

/// Where a service principal's login is. A change of either value reaches the cluster.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServicePrincipalRefs {
    /// The principal's client id.
    #[serde(rename = "clientIDRef")]
    pub client_id_ref: SecretKeyRef,
    /// Its client secret.
    pub client_secret_ref: SecretKeyRef,
}

/// The user-assigned identities of an ARO cluster.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct ManagedIdentities {
    /// The resource id of the cluster's own identity.
    pub cluster: String,
    /// The resource id of each operator's identity, by the operator's name.
    pub operators: BTreeMap<String, String>,
}

/// The status of an AroCluster.
#[cfg(feature = "crds")]
pub type AroClusterStatus = super::ManagedStatus<AroClusterObservation>;

/// The cluster in Azure.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AroClusterObservation {
    /// Azure's provisioning state, such as Creating or Succeeded.
    pub state: Option<String>,
    /// The values that later stages read. They appear once the cluster has been installed.
    pub outputs: Option<AroOutputs>,
    /// Why the last reconcile failed.
    pub failure: Option<ClusterFailure>,
    /// The last operation that the provider started, until one succeeds.
    pub operation: Option<AroOperation>,
    /// The revisions of the cluster and of the connection Secret at which the credentials were last read.
    pub credentials_revision: Option<String>,
}

/// What an installed ARO cluster reports.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AroOutputs {
    #[serde(flatten)]
    pub cluster: ClusterOutputs,
    /// The API server's IPv4 address.
    #[serde(rename = "apiIP")]
    pub api_ip: Option<String>,
    /// The IPv4 address of the routes.
    #[serde(rename = "ingressIP")]
    pub ingress_ip: Option<String>,
    /// Azure's provisioning state.
    pub provisioning_state: Option<String>,
    /// A digest of the service principal's login that Azure has given to the cluster.
    pub principal_digest: Option<String>,
}

/// An operation of Azure Resource Manager. Only the operation knows why it has failed.
#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AroOperation {
    /// What it does.
    pub kind: AroOperationKind,
    /// Where Azure reports on it, while it runs.
    pub url: Option<String>,
    /// A digest of what was asked for. Another request is tried at once.
    pub request: String,
    /// A digest of the service principal's login that it gives to the cluster.
    pub principal: Option<String>,
    /// How many attempts have failed in a row.
    #[serde(default)]
    pub failures: u32,
    /// Azure's error for the last attempt that failed.
    pub error: Option<String>,
    /// When that attempt was found to have failed (RFC 3339).
    pub failed_at: Option<String>,
}

/// What an operation does to a cluster.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
pub enum AroOperationKind {
    Create,
    Update,
    Delete,
}

#[cfg(feature = "crds")]
impl super::Managed for AroCluster {
    type AtProvider = AroClusterObservation;

    fn managed(&self) -> &ManagedSpec {
        &self.spec.managed
    }

    fn managed_status(&self) -> Option<&AroClusterStatus> {
        self.status.as_ref()
    }
}
