//! The ways in which a ProviderConfig logs in, and the conditions that say whether they work.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testkit::azure::{SUBSCRIPTION_ID, TENANT_ID};
use testkit::kube::{condition, text};
use testkit::moto::{ACCOUNT_ID, Refusal};
use testkit::wait::until;

use super::cluster::Cluster;
use super::hub::{FEDERATED_TOKEN, Hub, same};

async fn reports(cluster: &Cluster<'_>, login: &str, status: &str, words: &str) -> Result<()> {
    until(&format!("{login} to say {words:?}"), || async {
        let config = cluster
            .hub
            .kube
            .get(&cluster.config())
            .await?
            .unwrap_or_default();
        let found = condition(&config, login);
        ensure!(
            found["status"] == status && text(&found["message"]).contains(words),
            "{found}"
        );
        Ok(())
    })
    .await
}

fn with_wrong_secret(login: &str) -> Result<String> {
    let mut login: Value = serde_json::from_str(login)?;
    login["clientSecret"] = "canary-wrong".into();
    Ok(login.to_string())
}

pub async fn to_azure(hub: &Hub) -> Result<()> {
    const LOGIN: &str = "AzureLogin";
    let cluster = Cluster::aro(hub).await?;
    let (azure, name) = (&hub.azure, &cluster.name);
    reports(&cluster, LOGIN, "True", SUBSCRIPTION_ID).await?;
    azure.unregister(&format!("{name}-new"), true);
    for (login, words) in [
        ("canary, and not JSON".to_owned(), "must hold JSON"),
        (azure.stranger_login(), "AuthorizationFailed"),
        (
            azure.login_of(&format!("{name}-new")),
            "az provider register",
        ),
        (with_wrong_secret(&azure.login_of(name))?, "AADSTS7000215"),
    ] {
        cluster.log_in(&login).await?;
        reports(&cluster, LOGIN, "False", words).await?;
    }
    cluster.create(json!({})).await?;
    cluster.fails("CredentialsRefused", "AADSTS7000215").await?;

    let federate = async |client_id: &str| {
        let identity = json!({"clientID": client_id, "tenantID": TENANT_ID, "subscriptionID": SUBSCRIPTION_ID});
        let credentials = json!({"secretRef": null, "workloadIdentity": identity});
        hub.kube
            .patch(
                &cluster.config(),
                &json!({"spec": {"azure": {"credentials": credentials}}}),
            )
            .await
    };
    let [untrusted, trusted] = [1, 2].map(|n| format!("fede7a7e-0000-4000-8000-00000000000{n}"));
    azure.trust_token(&trusted, FEDERATED_TOKEN);
    federate(&untrusted).await?;
    reports(&cluster, LOGIN, "False", "No matching federated identity").await?;
    federate(&trusted).await?;
    reports(&cluster, LOGIN, "True", SUBSCRIPTION_ID).await?;
    cluster.settled().await?;
    same(&hub.writes(name)[0].login, json!(trusted))?;
    cluster.destroy().await
}

pub async fn to_aws(hub: &Hub) -> Result<()> {
    let cluster = Cluster::rosa(hub).await?;
    let (ocm, name) = (&hub.ocm, &cluster.name);
    reports(&cluster, "AwsLogin", "True", ACCOUNT_ID).await?;
    reports(&cluster, "ClusterManagerLogin", "True", "company").await?;
    hub.aws.refuse(
        &format!("{name}-revoked"),
        Some(Refusal::InvalidClientTokenId),
    );
    let revoked = ocm.login_of(&format!("{name}-revoked"));
    cluster.log_in(&with_wrong_secret(&revoked)?).await?;
    reports(&cluster, "AwsLogin", "False", "InvalidClientTokenId").await?;
    reports(&cluster, "ClusterManagerLogin", "False", "invalid_client").await?;
    cluster.create(json!({})).await?;
    cluster
        .fails("CredentialsRefused", "invalid_client")
        .await?;
    cluster.log_in(&revoked).await?;
    cluster
        .fails("CredentialsRefused", "InvalidClientTokenId")
        .await?;
    same(cluster.writes(), json!([]))?;

    let role = format!("arn:aws:iam::{ACCOUNT_ID}:role/provider");
    let credentials = json!({"secretRef": null, "webIdentity": {"roleARN": role}});
    hub.kube
        .patch(
            &cluster.config(),
            &json!({"spec": {"aws": {"credentials": credentials}}}),
        )
        .await?;
    reports(&cluster, "AwsLogin", "True", ACCOUNT_ID).await?;
    cluster.settled().await?;
    let calls = hub.aws.traffic().calls("");
    ensure!(calls.iter().any(
        |call| call.body["WebIdentityToken"] == FEDERATED_TOKEN && call.body["RoleArn"] == role
    ));
    let creator = &cluster.in_cloud()["properties"]["rosa_creator_arn"];
    ensure!(
        text(creator).ends_with("assumed-role/provider/provider-slipway"),
        "it was made by {creator}"
    );
    cluster.destroy().await
}
