//! A ROSA cluster's ordinary life.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::kube::text;
use testkit::moto::ACCOUNT_ID;
use testkit::ocm::Urls;

use super::cluster::Cluster;
use super::hub::{Hub, same};

pub const ROLES: usize = 11;
pub const CREATE: &str = "POST clusters";

pub async fn is_built_with_its_roles_and_deleted_before_them(hub: &Hub) -> Result<()> {
    let cluster = Cluster::rosa(hub).await?;
    let (ocm, name) = (&hub.ocm, &cluster.name);
    let is_protected = || cluster.in_cloud()["delete_protection"]["enabled"].take();
    ocm.hold(name, true);
    cluster.create(json!({"tags": {"team": "a"}})).await?;
    let seen = cluster.waits("in the state installing").await?;
    same(&seen["outputs"]["usable"], json!(false))?;
    ocm.hold(name, false);
    let seen = cluster.reaches(is_protected, json!(true)).await?;
    let (outputs, urls) = (&seen["outputs"], Urls::fake(name));
    same(
        [&outputs["clusterID"], &outputs["apiURL"]],
        json!([cluster.in_cloud()["id"], urls.api_url]),
    )?;
    same(&seen["availableUpgrades"], json!(["4.19.21", "4.20.3"]))?;
    same(
        &cluster.connection().await?["consoleURL"],
        json!(urls.console_url),
    )?;
    same(cluster.working_admin().await?, json!("cluster-admin"))?;
    has_its_roles(&cluster, outputs).await?;
    same(
        ocm.list(name, "ingresses")[0]["listening"].take(),
        json!("internal"),
    )?;
    same(cluster.count("PATCH clusters/*/ingresses/*"), json!(0))?;
    cluster.is_silent().await?;

    hub.kube.delete(&cluster.connection_secret()).await?;
    let added = cluster.working_admin().await?;
    same(
        names(ocm.list(name, "identity_providers")),
        json!(["cluster-admin", added]),
    )?;

    cluster.edit(json!({"deletionProtection": false})).await?;
    cluster.reaches(is_protected, json!(false)).await?;
    cluster.edit(json!({"deletionProtection": null})).await?;
    cluster.reaches(is_protected, json!(true)).await?;

    ocm.hold(name, true);
    cluster.begin_deletion().await?;
    cluster.waits("ROSA is uninstalling").await?;
    cluster.polled().await?;
    same(cluster.writes().pop(), json!("DELETE clusters/*"))?;
    same(cluster.role_names().await?.len(), json!(ROLES))?;
    ocm.hold(name, false);
    cluster.destroy().await?;
    same(cluster.count(CREATE), json!(1))
}

pub fn names(objects: Vec<Value>) -> Value {
    objects
        .into_iter()
        .map(|mut it| it["name"].take())
        .collect()
}

async fn has_its_roles(cluster: &Cluster<'_>, outputs: &Value) -> Result<()> {
    let (moto, name) = (&cluster.hub.moto, &cluster.name);
    same(cluster.role_names().await?.len(), json!(ROLES))?;
    let (provider, issuer) = (
        text(&outputs["oidcProviderARN"]),
        text(&outputs["oidcIssuer"]),
    );
    ensure!(
        moto.oidc_providers()
            .await?
            .iter()
            .any(|arn| arn == provider),
        "IAM lacks {provider}"
    );
    let sts = &cluster.in_cloud()["aws"]["sts"];
    let config = sts["oidc_config"]["id"]
        .as_str()
        .context("no OIDC configuration")?;
    ensure!(
        issuer.ends_with(config),
        "{issuer} is not the cluster's issuer"
    );

    let installer = format!("{name}-HCP-ROSA-Installer-Role");
    same(
        &sts["role_arn"],
        json!(format!("arn:aws:iam::{ACCOUNT_ID}:role/{installer}")),
    )?;
    let installer = moto.role(&installer).await?;
    same(
        &installer["policies"],
        json!(["arn:aws:iam::aws:policy/service-role/ROSAInstallerPolicy"]),
    )?;
    same(&installer["tags"]["team"], json!("a"))?;
    let operator = moto
        .role(&format!("{name}-kube-system-kms-provider"))
        .await?;
    let trust = &operator["trust"]["Statement"][0];
    same(&trust["Principal"]["Federated"], json!(provider))?;
    same(
        &trust["Condition"]["StringEquals"],
        json!({format!("{issuer}:sub"): ["system:serviceaccount:kube-system:kms-provider"]}),
    )
}

pub async fn has_a_supplied_admin_and_existing_subnets(hub: &Hub) -> Result<()> {
    const PASSWORD: &str = "canary-Password-1234";
    let cluster = Cluster::rosa(hub).await?;
    let (ocm, name) = (&hub.ocm, &cluster.name);
    let subnets = [
        ["subnet-1a", "us-east-2a", "10.0.0.0/24"],
        ["subnet-1b", "us-east-2b", "10.0.1.0/24"],
        ["subnet-2a", "us-east-2a", "10.0.2.0/24"],
        ["subnet-far", "us-east-2c", "10.9.0.0/24"],
    ];
    ocm.add_vpc("us-east-2", name, &subnets);
    let network = |second: &str| json!({"network": {"privateSubnetIds": ["subnet-1a", second], "availabilityZones": null}});
    let mut fields = network("subnet-none");
    fields["admin"] =
        json!({"usernameRef": cluster.key("id"), "passwordRef": cluster.key("secret")});
    cluster.create(fields).await?;
    cluster
        .fails("SubnetsUnfit", "there is no subnet subnet-none")
        .await?;
    for (second, cause) in [
        ("subnet-2a", "two private subnets are in the zone"),
        ("subnet-far", "is not within"),
    ] {
        cluster.edit(network(second)).await?;
        cluster.fails("SubnetsUnfit", cause).await?;
    }
    cluster.edit(network("subnet-1b")).await?;
    cluster.fails("SecretMissing", "-input").await?;
    same(cluster.count(CREATE), json!(0))?;
    cluster.store_secret(PASSWORD).await?;
    cluster.settled().await?;
    same(
        &cluster.in_cloud()["nodes"]["availability_zones"],
        json!(["us-east-2a", "us-east-2b"]),
    )?;
    same(cluster.working_admin().await?, json!(cluster.client_id()))?;
    same(&cluster.connection().await?["password"], json!(PASSWORD))?;
    ensure!(
        cluster
            .calls()
            .iter()
            .all(|call| !call.body.to_string().contains(PASSWORD)),
        "it was sent unhashed"
    );

    cluster.edit(json!({"workers": {"count": 5}})).await?;
    cluster
        .fails("InvalidSpec", "cannot be spread evenly")
        .await?;
    cluster.edit(json!({"workers": {"count": 6}})).await?;
    let replicas = || {
        ocm.list(name, "node_pools")
            .iter()
            .map(|it| it["replicas"].clone())
            .collect()
    };
    cluster.reaches(replicas, json!([3, 3])).await?;

    let ingress = ocm.list(name, "ingresses").remove(0);
    let ingress = format!("ingresses/{}", text(&ingress["id"]));
    ocm.edit(name, &ingress, json!({"listening": "external"}))?;
    cluster
        .reaches(
            || ocm.get(name, &ingress)["listening"].take(),
            json!("internal"),
        )
        .await?;
    for (field, edited, first) in [
        ("fips", json!(true), json!(false)),
        ("ingressVisibility", json!("Public"), json!("Private")),
    ] {
        cluster.edit(json!({field: edited})).await?;
        cluster.fails("FixedValueChanged", field).await?;
        cluster.change(json!({field: first})).await?;
    }
    cluster.destroy().await
}
