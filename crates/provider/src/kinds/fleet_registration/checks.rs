//! Checks of the hub that come before a cluster is registered or adopted.

use slipway_api::Reason;
use slipway_api::provider::FleetRegistrationParameters;
use slipway_clients::acm::{self, Hub, ManagedCluster, Product};
use slipway_clients::hub::Fields;

use super::Cx;
use super::metadata::LOCAL_CLUSTER;
use crate::Error;

/// The condition that is false while the spec names a ManagedClusterSet that does not exist.
const CLUSTER_SET_FOUND: &str = "ClusterSetFound";

/// Fails unless the spec may take over a ManagedCluster that does not have its owner mark.
pub(super) fn may_adopt(
    spec: &FleetRegistrationParameters,
    cluster: &ManagedCluster,
) -> Result<(), Error> {
    let problem = match cluster.owner() {
        _ if cluster.label(LOCAL_CLUSTER) == Some("true") => {
            "is the hub itself; choose another name".into()
        }
        None if !spec.adopt => {
            "exists and was not made by Slipway; choose another name, or set adopt".into()
        }
        Some(mark) if Some(mark) != spec.adopt_from.as_deref() => {
            format!("belongs to {mark}; choose another name, or set adoptFrom to that mark")
        }
        _ => return Ok(()),
    };
    Err(Error::refused(
        Reason::NotOurs,
        format!("{cluster} {problem}"),
    ))
}

pub(super) fn can_import(product: Option<Product>) -> Result<(), Error> {
    let problem = match product {
        Some(Product::Acm | Product::Mce) => return Ok(()),
        Some(Product::Ocm) => {
            "this hub runs plain Open Cluster Management, which cannot import a cluster from a Secret"
        }
        None => "this cluster is not a fleet hub: it has no ManagedCluster API",
    };
    Err(Error::failed(
        Reason::HubUnsupported,
        format!("{problem}; the platform team must install ACM or MCE"),
    ))
}

/// The hub adopts any namespace that has the cluster's name. When the cluster is detached, the hub
/// deletes that namespace with everything in it.
pub(super) async fn namespace_is_free(hub: &Hub, name: &str) -> Result<(), Error> {
    let Some(namespace) = hub.get(acm::NAMESPACE, None, name).await? else {
        return Ok(());
    };
    if namespace.is_terminating() || namespace.label(ManagedCluster::NAMESPACE_LABEL).is_some() {
        let message = format!(
            "{namespace} is left from an earlier cluster; waiting for the hub or its administrator to remove it"
        );
        return Err(Error::waiting(Reason::NamespaceInUse, message));
    }
    let message = format!(
        "{namespace} exists, and the hub would delete it when the cluster is detached; choose another name"
    );
    Err(Error::refused(Reason::NotOurs, message))
}

/// The hub silently accepts a cluster into a set that does not exist, so the provider reports it.
pub(super) async fn report_missing_cluster_set(cx: &mut Cx, hub: &Hub, set: Option<&str>) {
    match set {
        Some(set) if hub.lacks_cluster_set(set).await => {
            let message = format!(
                "the hub has no ManagedClusterSet {set}, so no placement selects the cluster; create it"
            );
            cx.set_condition(
                CLUSTER_SET_FOUND,
                false,
                Reason::ClusterSetNotFound,
                message,
            );
        }
        _ => cx.remove_condition(CLUSTER_SET_FOUND),
    }
}
