//! Compares an ARO cluster with the spec.

use slipway_api::provider::AroClusterParameters;

use crate::cloud::azure::Cluster;
use crate::kinds::cluster::Comparison;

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
