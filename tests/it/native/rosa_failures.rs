//! What goes wrong with a ROSA cluster, each followed to its recovery.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use slipway_api::provider::KNOWN_CLUSTER;
use testkit::kube::condition;
use testkit::moto::Refusal;
use testkit::ocm::Outage;

use super::cluster::Cluster;
use super::hub::{Hub, same};
use super::rosa::{CREATE, ROLES};

pub async fn a_create_that_is_refused_or_fails(hub: &Hub) -> Result<()> {
    let cluster = Cluster::rosa(hub).await?;
    let (ocm, name) = (&hub.ocm, &cluster.name);
    let worker_role = format!("{name}-HCP-ROSA-Worker");
    hub.aws.refuse(&worker_role, Some(Refusal::AccessDenied));
    ocm.refuse_machine_type(name, Some("m1.small"));
    ocm.fail_installs(name, Some("No route to the internet"));
    cluster
        .create(json!({"version": "4.20.16", "workers": {"machineSize": "m1.small"}}))
        .await?;
    cluster
        .fails("VersionNotOffered", "in the channel group stable")
        .await?;
    same(cluster.writes(), json!([]))?;
    cluster.edit(json!({"channel": "fast-4.20"})).await?;
    cluster.fails("PermissionDenied", &worker_role).await?;
    hub.aws.refuse(&worker_role, None);
    cluster
        .fails("CloudRefused", "'m1.small' is not supported")
        .await?;
    same(cluster.count(CREATE), json!(0))?;

    cluster.edit(json!({"workers": null})).await?;
    let seen = cluster
        .fails("InstallFailed", "OCM3999: No route to the internet")
        .await?;
    same(
        [&seen["state"], &seen["outputs"]["apiURL"]],
        json!(["error", null]),
    )?;
    cluster.polled().await?;
    same(cluster.count("DELETE clusters/*"), json!(0))?;
    cluster.destroy().await?;

    // The remedy is to make the object again. Its Secret is still there, since no garbage is collected.
    ocm.lift_faults(name);
    hub.kube.wait_until_gone(&cluster.config()).await?;
    cluster.log_in(&ocm.login_of(name)).await?;
    cluster.create(json!({})).await?;
    cluster.settled().await?;
    cluster.working_admin().await?;

    // A cluster that somebody else deletes is not built again, and its roles go with the object.
    ocm.remove(name, "");
    cluster
        .fails("ClusterMissing", "never built in its place")
        .await?;
    cluster.polled().await?;
    cluster.destroy().await?;
    same(cluster.count(CREATE), json!(2))
}

pub async fn a_cluster_that_is_out_of_reach_keeps_its_roles(hub: &Hub) -> Result<()> {
    let cluster = Cluster::rosa(hub).await?;
    let (ocm, name) = (&hub.ocm, &cluster.name);
    cluster.create(json!({})).await?;
    cluster.settled().await?;

    ocm.limit_support(name, Some("The cluster is not checking in"))?;
    let seen = cluster
        .wait_for("limited support", |it| {
            condition(it, "Supported")["status"] == "False"
        })
        .await?;
    same(
        &seen["limitedSupport"],
        json!(["The cluster is not checking in"]),
    )?;
    ocm.limit_support(name, None)?;
    cluster
        .wait_for("full support", |it| condition(it, "Supported").is_null())
        .await?;

    ocm.set_state(name, "hibernating")?;
    let seen = cluster
        .fails("ClusterHibernating", "rosa resume cluster")
        .await?;
    same(&seen["outputs"]["usable"], json!(false))?;
    ocm.set_state(name, "ready")?;
    cluster.settled().await?;
    ocm.set_outage(name, Some(Outage::Unavailable));
    cluster.fails("Outage", "503").await?;
    ensure!(cluster.is_ready().await?, "an outage has made it unready");
    ocm.set_outage(name, None);

    cluster.log_in(&ocm.stranger_login()).await?;
    cluster
        .fails("ClusterMissing", "never built in its place")
        .await?;
    cluster.begin_deletion().await?;
    cluster
        .fails(
            "ClusterMissing",
            "nothing shows that it has been uninstalled",
        )
        .await?;
    ocm.hold(name, true);
    cluster.log_in(&ocm.login_of(name)).await?;
    cluster.waits("ROSA is uninstalling").await?;
    // The uninstall needs the roles too, and to other credentials it looks as if it had ended.
    cluster.log_in(&ocm.stranger_login()).await?;
    cluster
        .fails(
            "ClusterMissing",
            "nothing shows that it has been uninstalled",
        )
        .await?;
    same(cluster.role_names().await?.len(), json!(ROLES))?;
    cluster.log_in(&ocm.login_of(name)).await?;
    ocm.hold(name, false);
    cluster.destroy().await?;
    same(cluster.count(CREATE), json!(1))
}

pub async fn anothers_cluster_and_role_are_untouched(hub: &Hub) -> Result<()> {
    let (cluster, other) = (Cluster::rosa(hub).await?, Cluster::rosa(hub).await?);
    hub.ocm.plant(&cluster.name, json!({}));
    cluster.create(json!({})).await?;
    cluster.fails("NotOurs", "another owner mark").await?;
    cluster.delete().await?;
    same(cluster.writes(), json!([]))?;

    let role = format!("{}-HCP-ROSA-Support-Role", other.name);
    hub.moto
        .iam(
            "CreateRole",
            &[("RoleName", &role), ("AssumeRolePolicyDocument", "{}")],
        )
        .await?;
    other.create(json!({})).await?;
    other.fails("NotOurs", &role).await?;
    other.delete().await?;
    same(other.in_cloud(), Value::Null)?;
    same(other.role_names().await?, json!([role]))?;
    same(hub.aws.traffic().writes(&role).len(), json!(0))
}

pub async fn is_deleted_without_its_annotation(hub: &Hub) -> Result<()> {
    let cluster = Cluster::rosa(hub).await?;
    cluster.create(json!({})).await?;
    cluster.settled().await?;
    let annotated = |text: Value| json!({"metadata": {"annotations": {KNOWN_CLUSTER: text}}});
    cluster
        .while_paused(async || {
            hub.kube
                .patch(&cluster.at, &annotated("damaged".into()))
                .await?;
            cluster.begin_deletion().await
        })
        .await?;
    cluster.fails("Unreadable", "or remove it").await?;
    hub.kube.patch(&cluster.at, &annotated(Value::Null)).await?;
    cluster.destroy().await
}

/// An object that is made again from Git knows nothing, and other credentials do not see its cluster.
pub async fn roles_that_an_unseen_cluster_uses_are_kept(hub: &Hub) -> Result<()> {
    let cluster = Cluster::rosa(hub).await?;
    let (ocm, name) = (&hub.ocm, &cluster.name);
    cluster.create(json!({})).await?;
    cluster.settled().await?;
    let role = format!("{name}-kube-system-capa-controller-manager");
    hub.moto.use_role(&role).await?;
    let trusted = hub.moto.role(&role).await?;
    let make_again = async |login: &str| {
        cluster.delete().await?;
        hub.kube.wait_until_gone(&cluster.config()).await?;
        cluster.log_in(login).await?;
        cluster.create(json!({})).await
    };

    let orphan = json!({"spec": {"deletionPolicy": "Orphan"}});
    hub.kube.patch(&cluster.at, &orphan).await?;
    make_again(&ocm.stranger_login()).await?;
    cluster.fails("ClusterMissing", "is in use").await?;
    make_again(&ocm.login_of(name)).await?;
    cluster.settled().await?;
    same(cluster.role_names().await?.len(), json!(ROLES))?;
    same(hub.moto.role(&role).await?, trusted)?;
    same(cluster.count(CREATE), json!(1))?;
    cluster.destroy().await
}
