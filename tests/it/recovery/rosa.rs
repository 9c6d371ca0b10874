//! ROSA builds and edits that the cluster manager refuses or fails.

use anyhow::{Result, ensure};
use serde_json::json;
use testkit::kube::is_true;
use testkit::moto::Subnet;
use testkit::world::World;

use super::claim::Claim;

pub async fn a_refused_pool_holds_nothing_up_and_is_not_forgotten(hub: &World) -> Result<()> {
    let pools = json!({"gpu": {"machineSize": "g5.2xlarge"}, "batch": {"autoscaling": {"min": 0, "max": 2}}});
    let claim = Claim::new(
        hub,
        "Rosa",
        "pools",
        json!({"version": "4.19.20", "machinePools": pools}),
    )?;
    let (ocm, prefix) = (&claim.clouds.ocm, &claim.prefix);
    ocm.refuse_machine_type(prefix, Some("g5.2xlarge"));
    claim.create().await?;
    claim
        .until("Ready", |claim| is_true(claim, "Ready"))
        .await?;
    ensure!(
        claim
            .says("g5.2xlarge")
            .await?
            .starts_with("spec.machinePools")
    );

    let name = claim.name().await?;
    let pool = |pool: &str| ocm.get(&name, &format!("node_pools/{pool}"));
    claim
        .edit(json!({"machinePools": {"gpu": {"machineSize": "g5.4xlarge"}}}))
        .await?;
    claim
        .cloud("the corrected pool", || {
            pool("gpu-0")["aws_node_pool"]["instance_type"] == "g5.4xlarge"
        })
        .await?;
    claim.settled().await?;

    ocm.refuse_pool_deletes(prefix, Some("The node pool is being upgraded"));
    claim.edit(json!({"machinePools": {"batch": null}})).await?;
    claim.says("The node pool is being upgraded").await?;
    ocm.refuse_pool_deletes(prefix, None);
    claim
        .cloud("the deletion of the pool", || pool("batch-0").is_null())
        .await?;
    claim.settled().await?;

    // An upgrade has the Workspace polled until the last pool has followed.
    let is_polled = || {
        claim
            .workspace()
            .is_ok_and(|it| it["metadata"]["annotations"]["crossplane.io/poll-interval"] == "5m")
    };
    claim.edit(json!({"version": "4.19.21"})).await?;
    for (policies, field) in [
        ("control_plane/upgrade_policies", "version"),
        ("node_pools/gpu-0/upgrade_policies", "workerVersion"),
    ] {
        claim
            .cloud("an upgrade", || {
                !ocm.list(&name, policies).is_empty() && is_polled()
            })
            .await?;
        claim.settled().await?;
        ocm.finish_upgrades(prefix);
        if field == "workerVersion" {
            claim.poll().await?;
        }
        claim
            .until(field, |claim| claim["status"][field] == "4.19.21")
            .await?;
    }
    claim
        .cloud("the end of the polling", || !is_polled())
        .await?;

    ocm.refuse_pool_deletes(prefix, Some("The node pool is being upgraded"));
    claim.tear_down().await
}

pub async fn refused_values_are_corrected_and_zero_egress_takes_a_proxy(hub: &World) -> Result<()> {
    let missing = "subnet-0123456789abcdef0";
    let spec = json!({
        "egress": "Zero", "proxy": {"httpsProxy": "http://proxy.example.com:3128"}, "domain": "taken",
        "machineCidr": "10.7.0.0/16", "existingNetwork": {"privateSubnetIds": [missing]},
    });
    let claim = Claim::new(hub, "Rosa", "zero", spec)?;
    let (ocm, prefix) = (&claim.clouds.ocm, &claim.prefix);
    let subnet = Subnet {
        cidr: "10.8.0.0/24",
        zone: "eu-west-1a",
        tags: &[("kubernetes.io/role/internal-elb", "1")],
    };
    let subnet = claim
        .clouds
        .aws
        .create_vpc("eu-west-1", "10.8.0.0/16", &[subnet])
        .await?
        .subnet_ids
        .remove(0);
    claim
        .set_profile(json!({"limits": {"existingNetworks": [missing, subnet]}}))
        .await?;
    ocm.plant("strangers", json!({"domain_prefix": "taken"}));
    ocm.refuse_machine_type(prefix, Some("m5.xlarge"));
    claim.create().await?;

    claim.stuck("SubnetsUnfit").await?;
    claim
        .edit(json!({"existingNetwork": {"privateSubnetIds": [subnet]}}))
        .await?;
    claim.says("is not within 10.7.0.0/16").await?;
    claim.edit(json!({"machineCidr": "10.8.0.0/16"})).await?;
    ensure!(claim.stuck("DomainTaken").await?.starts_with("spec.domain"));
    claim.edit(json!({"domain": "free"})).await?;
    ensure!(
        claim
            .stuck("SizeNotOffered")
            .await?
            .starts_with("spec.workers.machineSize")
    );
    claim
        .edit(json!({"workers": {"machineSize": "m6i.xlarge", "count": 3}}))
        .await?;
    claim.settled().await?;

    let cluster = ocm.cluster(&claim.name().await?).unwrap_or_default();
    ensure!(
        cluster["proxy"]["no_proxy"]
            .as_str()
            .is_some_and(|it| it.contains("amazonaws.com")),
        "{cluster}"
    );
    ensure!(
        cluster["aws"]["subnet_ids"] == json!([subnet]) && cluster["nodes"]["compute"] == 3,
        "{cluster}"
    );
    claim.tear_down().await
}

pub async fn a_failed_install_is_named_and_leaves_nothing(hub: &World) -> Result<()> {
    let claim = Claim::new(hub, "Rosa", "broken", json!({}))?;
    claim
        .clouds
        .ocm
        .fail_installs(&claim.prefix, Some("The nodes cannot reach the internet"));
    claim.create().await?;
    claim.stuck("InstallFailed").await?;
    ensure!(
        !claim
            .tenant
            .composed(hub)
            .iter()
            .any(|object| object["kind"] == "VaultPublication")
    );
    claim.tear_down().await?;

    claim.clouds.ocm.fail_installs(&claim.prefix, None);
    hub.kube.create(&claim.tenant.manifest).await?;
    claim.settled().await?;
    claim.tear_down().await
}

/// rhcs cannot read the ingress or the pools of such a cluster.
pub async fn a_cluster_that_was_deleted_elsewhere_lets_its_claim_go(hub: &World) -> Result<()> {
    let spec = json!({"ingressVisibility": "Private", "machinePools": {"apps": {}}});
    let claim = Claim::new(hub, "Rosa", "vanished", spec)?;
    claim.create().await?;
    claim.settled().await?;
    claim.clouds.ocm.remove(&claim.name().await?, "");
    claim.poll().await?;
    claim.says("#a-cluster-is-gone").await?;
    ensure!(
        !claim
            .clouds
            .ocm
            .names()
            .iter()
            .any(|name| name.starts_with(&claim.prefix)),
        "it was built again"
    );
    claim.tear_down().await
}
