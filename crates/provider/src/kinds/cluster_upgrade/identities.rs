//! Whether a cluster's managed identities have been prepared for a minor version.

use slipway_api::Reason;
use slipway_api::provider::{NativeKind, TargetCluster};
use slipway_api::version::{Minor, Version};
use slipway_clients::hub::Fields;
use slipway_clients::spoke::Session;

use super::next::Next;
use crate::kinds::cluster::Problem;

const CREDENTIALS: &str = "/apis/operator.openshift.io/v1/cloudcredentials/cluster";
/// ARO writes this once it has checked the identities against the new version's roles.
const UPGRADEABLE_TO: &str = "cloudcredential.openshift.io/upgradeable-to";

/// `None` if they are prepared, or if the cluster has none.
pub(super) async fn check(
    session: &Session,
    cluster: &TargetCluster,
    wanted: Version,
) -> Result<Option<Next>, Problem> {
    let credentials = session.get(CREDENTIALS).await?.unwrap_or_default();
    let prepared = credentials
        .annotation(UPGRADEABLE_TO)
        .and_then(|it| Minor::named_in(it.trim_start_matches('v')));
    if credentials["spec"]["credentialsMode"] != "Manual" || prepared >= Some(wanted.minor) {
        return Ok(None);
    }
    let cause = format!(
        "the cluster's managed identities are not prepared for {}",
        wanted.minor
    );
    Ok(Some(match &cluster.cluster_ref {
        Some(builder) if builder.kind == NativeKind::AroCluster => Next::Wait(
            Reason::IdentitiesNotPrepared,
            format!(
                "{cause}; waiting for the AroCluster {} to do that",
                builder.name
            ),
        ),
        _ => Next::Report(
            Problem::failed(Reason::IdentitiesNotPrepared, cause).remedy(format!(
                "on ARO, run `az aro update --upgradeable-to {wanted}`"
            )),
        ),
    }))
}
