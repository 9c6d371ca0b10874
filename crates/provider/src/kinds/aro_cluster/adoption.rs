//! Adopts an ARO cluster once managing it would change nothing in it.

use jiff::Timestamp;
use slipway_api::Reason;

use super::comparison::fixed_values;
use super::running::{UNCONFIRMED, is_renewal_due};
use super::{Cx, Site, principal, spec};
use crate::cloud::azure::{Cluster, State};
use crate::kinds::cluster::adoption::{self, Adoptions, Candidate};
use crate::kinds::cluster::{Problem, tags};
use crate::kinds::vault_publication::certificate_expiry;

pub(super) async fn adopt(
    cx: &mut Cx,
    adoptions: &Adoptions,
    site: &Site,
    cluster: &Cluster,
) -> Result<(), Problem> {
    let state = format!("Azure has the cluster in the state {}", cluster.state_name);
    match cluster.state {
        State::Succeeded => {}
        State::Creating | State::Updating => {
            return Err(Problem::waiting(
                Reason::Creating,
                format!("{state}, and it is adopted after that"),
            ));
        }
        State::Failed | State::Deleting | State::Other => {
            let remedy =
                "repair it with `az aro update`, because only a healthy cluster is adopted";
            return Err(Problem::refused(Reason::ClusterFailed, state)
                .remedy(remedy)
                .at("adopt"));
        }
    }
    let (spec, principal) = (spec(cx), principal(cx).await?);
    let mut values = fixed_values(spec, cluster);
    values.if_known("version", &spec.version, &cluster.version);
    values.if_known(
        "the service principal",
        &principal.as_ref().map(|it| it.client_id.clone()),
        &cluster.client_id,
    );
    let mut differences = values.differences();
    differences.extend(
        tags::Change::between(&cluster.tags, &spec.tags, &Default::default()).differences(),
    );
    adoption::refuse_differences(&differences)?;

    let admin = site.azure.credentials(&site.id).await?;
    let expiry = admin.and_then(|admin| certificate_expiry(&admin.kubeconfig));
    if is_renewal_due(expiry, cluster.modified_at, Timestamp::now()) {
        let cause = "the cluster is not adopted, because its admin kubeconfig is due for renewal, and that takes an update";
        let remedy = "run `az aro update` when it suits you. It restarts ARO's operator, and starts stopped machines";
        return Err(Problem::refused(Reason::ClusterDiffers, cause)
            .remedy(remedy)
            .at("adopt"));
    }

    let full_id = site.id.to_string();
    let candidate = Candidate {
        id: &full_id,
        name: &site.id.name,
        api_url: cluster.api_url.as_deref(),
        openshift_id: None,
    };
    adoptions
        .take(cx, &candidate, |known| {
            known.cloud.created_at = cluster.created_at.clone();
            known.cloud.principal = principal.map(|it| format!("{UNCONFIRMED}{}", it.digest()));
        })
        .await
}

/// The ranges of the cluster's two subnets. The network may be another team's, so a login that
/// cannot read it must not keep the cluster from being managed.
pub(super) async fn network_ranges(site: &Site, cluster: &Cluster) -> Option<String> {
    let mut ranges = Vec::new();
    for subnet in [&cluster.control_plane_subnet_id, &cluster.worker_subnet_id] {
        match site.azure.subnet_ranges(subnet.as_deref()?).await {
            Ok(its) => ranges.extend(its),
            Err(error) => {
                tracing::warn!("no address pool can keep clear of this cluster: {error}");
                return None;
            }
        }
    }
    Some(ranges.join(","))
}
