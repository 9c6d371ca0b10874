//! Compares an ARO cluster with the spec, and adopts one that matches.

use slipway_api::Reason;
use slipway_api::provider::AroClusterParameters;

use super::running::UNCONFIRMED;
use super::{Cx, principal, spec};
use crate::cloud::azure::{Cluster, ClusterId, State};
use crate::kinds::cluster::adoption::{self, Adoptions, Candidate};
use crate::kinds::cluster::{Comparison, Problem, tags};

/// The values that no update can change.
pub(super) fn fixed_values(spec: &AroClusterParameters, cluster: &Cluster) -> Comparison {
    let mut values = Comparison::default();
    values.if_known("location", &Some(spec.location.clone()), &cluster.location);
    values.if_known("domain", &spec.domain, &cluster.domain);
    if let Some(network) = &spec.network {
        let [control_plane, workers] =
            [&network.control_plane_subnet_id, &network.worker_subnet_id]
                .map(|id| Some(id.clone()));
        values.if_known(
            "network.controlPlaneSubnetId",
            &control_plane,
            &cluster.control_plane_subnet_id,
        );
        values.if_known(
            "network.workerSubnetId",
            &workers,
            &cluster.worker_subnet_id,
        );
        values.always(
            "network.preconfiguredNSG",
            network.preconfigured_nsg,
            cluster.preconfigured_nsg,
        );
    }
    values.if_known("podCidr", &spec.pod_cidr, &cluster.pod_cidr);
    values.if_known("serviceCidr", &spec.service_cidr, &cluster.service_cidr);
    values.if_known(
        "apiServerVisibility",
        &Some(spec.api_server_visibility),
        &cluster.api_visibility,
    );
    values.if_known(
        "ingressVisibility",
        &Some(spec.ingress_visibility),
        &cluster.ingress_visibility,
    );
    values.always("egress", spec.egress, cluster.egress);
    values.always("fips", spec.fips, cluster.fips);
    values.always(
        "encryption.atHost",
        spec.encryption.at_host,
        cluster.encryption_at_host,
    );
    values.always(
        "encryption.diskEncryptionSetId",
        &spec.encryption.disk_encryption_set_id,
        &cluster.disk_encryption_set_id,
    );
    values.if_known(
        "controlPlane.machineSize",
        &spec.control_plane.machine_size,
        &cluster.control_plane_size,
    );
    values.if_known("workers.count", &spec.workers.count, &cluster.workers.count);
    values.if_known(
        "workers.machineSize",
        &spec.workers.machine_size,
        &cluster.workers.machine_size,
    );
    values.if_known(
        "workers.diskSizeGiB",
        &spec.workers.disk_size_gib,
        &cluster.workers.disk_size_gib,
    );
    let login = |has_principal| {
        if has_principal {
            "a service principal"
        } else {
            "managed identities"
        }
    };
    if spec.service_principal.is_some() || spec.managed_identities.is_some() {
        values.always(
            "servicePrincipal",
            login(spec.service_principal.is_some()),
            login(cluster.client_id.is_some()),
        );
    }
    values
}

pub(super) async fn adopt(
    cx: &mut Cx,
    adoptions: &Adoptions,
    id: &ClusterId,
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

    let full_id = id.to_string();
    let candidate = Candidate {
        id: &full_id,
        name: &id.name,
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
