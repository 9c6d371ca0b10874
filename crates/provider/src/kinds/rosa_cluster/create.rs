//! Asks for a new cluster, and takes up one that has this object's owner mark.

use std::collections::BTreeSet;

use slipway_api::Reason;
use slipway_api::provider::{ControlPlaneType, RosaClusterParameters};

use super::role_set::RoleSet;
use super::{Cx, admin, check_version, iam, pools, roles, settings, sign_on, spec};
use crate::cloud::AwsAccount;
use crate::cloud::cluster_manager::{Cluster, ClusterManager, NewCluster, State};
use crate::kinds::cluster::{ClusterObject, Problem, known, owner, remember, tags};

/// What ROSA takes if the spec names no range.
const DEFAULT_MACHINE_CIDR: &str = "10.0.0.0/16";

/// Every step can be repeated, so an attempt that was cut short starts again from the top.
pub(super) async fn start(cx: &mut Cx, account: &AwsAccount) -> Result<(), Problem> {
    let (manager, spec) = (&account.cluster_manager, spec(cx).clone());
    check_spec(&spec)?;
    if let Some(version) = &spec.version {
        check_version(manager, spec.channel.as_deref(), version).await?;
    }

    let iam = iam(account, &known(cx)?).await?;
    let (organization, wanted) = (
        manager.organization().await?,
        RoleSet::wanted(cx, &iam.caller.account)?,
    );
    let known = remember(cx, |known| {
        known.cloud.organization = Some(organization);
        known.cloud.roles.get_or_insert(wanted.clone());
        known.cloud.worker_count = spec.workers.count;
        known.cloud.trust_bundle = settings::trust_bundle_digest(&spec);
    })
    .await?;
    let set = known.cloud.roles.unwrap_or(wanted);
    let oidc_config = match known.cloud.oidc_config {
        Some(config) => config,
        None => {
            let config = manager.create_oidc_config().await?;
            remember(cx, |known| known.cloud.oidc_config = Some(config.clone())).await?;
            config
        }
    };
    roles::sync(cx, &iam, manager, &set, &oidc_config).await?;

    let (caller, roles) = (&iam.caller, set.arns(&iam.caller));
    let zones = zones(&spec, manager, &roles.installer).await?;
    let (admin, admin_mark) = admin::prepare_first(cx).await?;
    let own_account =
        Some(caller.account.as_str()).filter(|_| caller.partition().bills_own_account());
    let cluster = NewCluster {
        name: &cx.resource.external_name(),
        spec: &spec,
        tags: &tags::with_owner(&spec.tags, &owner(cx)),
        zones: &zones,
        creator_arn: &caller.arn,
        aws_account: &caller.account,
        billing_account: spec.billing_account.as_deref().or(own_account),
        roles: &roles,
        oidc_config: &oidc_config,
        admin: &admin,
        admin_mark: &admin_mark,
    };
    let created = manager.create(&cluster).await?;
    remember(cx, |known| known.id = Some(created.id))
        .await
        .map(drop)
}

/// Learns of our own cluster after a lost reply, or on an object that has lost its annotation.
pub(super) async fn take_up(
    cx: &mut Cx,
    manager: &impl ClusterManager,
    cluster: &Cluster,
) -> Result<(), Problem> {
    let mut taken = known(cx)?;
    taken.id = Some(cluster.id.clone());
    if taken.cloud.organization.is_none() {
        let spec = spec(cx);
        if cluster.control_plane_type == ControlPlaneType::Classic {
            let cause = format!(
                "the cluster {} has this owner mark, and is a Classic cluster",
                cluster.name
            );
            return Err(Problem::refused(Reason::NotOffered, cause)
                .remedy("adopt it, or manage it with a Workspace"));
        }
        taken.cloud.organization = Some(manager.organization().await?);
        taken.cloud.roles = cluster
            .aws_account
            .as_ref()
            .map(|account| RoleSet::wanted(cx, account))
            .transpose()?;
        if let Some(id) = &cluster.oidc_config_id {
            taken.cloud.oidc_config = manager.oidc_config(id).await?;
        }
        // The cluster is ours, so what the spec names in it was made for this spec. Nothing is changed to find out.
        (taken.cloud.worker_count, taken.cloud.trust_bundle) =
            (spec.workers.count, settings::trust_bundle_digest(spec));
        if cluster.state != State::Installing && !cx.is_terminating() {
            taken.cloud.pools = pools::named_in(spec, &manager.pools(&cluster.id).await?);
            taken.cloud.sign_on = sign_on::assumed(cx).await?;
        }
    }
    remember(cx, |known| *known = taken).await.map(drop)
}

fn check_spec(spec: &RosaClusterParameters) -> Result<(), Problem> {
    if spec.control_plane_type == ControlPlaneType::Classic {
        let what = "is Classic, and such a cluster can only be adopted";
        return Err(Problem::invalid(
            "controlPlaneType",
            what,
            "make it Hosted, or build it with a Workspace",
        ));
    }
    if spec.network.private_subnet_ids.is_empty() {
        return Err(Problem::invalid(
            "network.privateSubnetIds",
            "is not set",
            "name a subnet in each zone",
        ));
    }
    Ok(())
}

/// The zones of the private subnets. Subnets whose zones the spec does not name are checked on the way.
async fn zones(
    spec: &RosaClusterParameters,
    manager: &impl ClusterManager,
    installer_role: &str,
) -> Result<Vec<String>, Problem> {
    let network = &spec.network;
    if !network.availability_zones.is_empty() {
        return Ok(network.availability_zones.clone());
    }
    let unfit = |cause: String| {
        let remedy = "name subnets of one VPC in the cluster's account and region, within machineCidr, and each private one in a zone of its own";
        Problem::failed(Reason::SubnetsUnfit, cause)
            .remedy(remedy)
            .at("network")
    };
    let ids = [&network.private_subnet_ids[..], &network.public_subnet_ids].concat();
    let found = manager.subnets(installer_role, &spec.region, &ids).await?;
    let machine_cidr = spec.machine_cidr.as_deref().unwrap_or(DEFAULT_MACHINE_CIDR);
    let machines = machine_cidr.parse::<ipnet::Ipv4Net>().ok();
    let (mut zones, mut vpcs) = (Vec::new(), BTreeSet::new());
    for id in &ids {
        let subnet = found
            .iter()
            .find(|it| it.id == *id)
            .ok_or_else(|| unfit(format!("there is no subnet {id} in {}", spec.region)))?;
        if let Some((_, range)) = machines
            .zip(subnet.range)
            .filter(|(machines, range)| !machines.contains(range))
        {
            return Err(unfit(format!(
                "the subnet {id} ({range}) is not within {machine_cidr}"
            )));
        }
        vpcs.insert(&subnet.vpc);
        if network.private_subnet_ids.contains(id) {
            if zones.contains(&subnet.zone) {
                return Err(unfit(format!(
                    "two private subnets are in the zone {}",
                    subnet.zone
                )));
            }
            zones.push(subnet.zone.clone());
        }
    }
    if vpcs.len() > 1 {
        Err(unfit("the subnets are in more than one VPC".to_owned()))
    } else {
        Ok(zones)
    }
}
