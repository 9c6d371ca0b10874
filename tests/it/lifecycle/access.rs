//! A cluster that nobody needs the admin password for, from one merge to its teardown.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use testkit::crossplane::NAMESPACE as PLATFORM;
use testkit::kube::{Kube, Ref, condition, is_true, items, secret, secret_data, text};
use testkit::process::Scratch;
use testkit::world::{Builder, World};
use testkit::{repo, tools, wait, yaml};

use super::policies::delete_when_allowed;
use super::tenant::{Tenant, until};
use crate::contract;
use crate::fleet::signing_on::install_oauth;
use crate::journey::secrecy;
use crate::operating::command::User;

const NAMESPACE: &str = "with-grants";
const CLIENT_SECRET: &str = "canary-sign-on-secret-Xk4";

pub async fn is_merged_with_its_cluster_and_does_not_delay_the_teardown(
    world: &World,
    builder: Builder,
) -> Result<()> {
    world.kube.create_namespace(NAMESPACE).await?;
    world
        .kube
        .apply_all(&[
            secret(PLATFORM, NAMESPACE, &[("secret", CLIENT_SECRET)]),
            profile(),
        ])
        .await?;
    let (token, ()) =
        tokio::try_join!(on_aro_with_a_grant(world, builder), on_rosa(world, builder))?;
    secrecy::nothing_shows(world, &[CLIENT_SECRET.into(), token]).await
}

/// Only this cluster is reached through the stand-in that advertises an OAuth server.
async fn on_rosa(world: &World, builder: Builder) -> Result<()> {
    let mut tenant = Tenant::built_by(builder, "Rosa", NAMESPACE)?;
    tenant.manifest["spec"]["signOn"] = json!({"groups": [{"name": "auditors", "role": "view"}]});
    tenant.manifest["spec"]["zones"] = json!(["euw1-az1"]);
    tenant.manifest["spec"]["deletionProtection"] = false.into();
    let claim = tenant.build(world).await?;
    let redirect = text(&claim["status"]["signOn"]["redirectURL"]);
    ensure!(
        redirect.starts_with("https://") && redirect.ends_with("/oauth2callback/sso"),
        "{:#}",
        claim["status"]
    );
    let client_id = match builder {
        Builder::Workspace => {
            let workspace = world.kube.get(&tenant.cluster(world)?).await?;
            workspace.unwrap_or_default()["spec"]["forProvider"]["varmap"]["sign_on"]["client_id"]
                .take()
        }
        Builder::Native => {
            let name = text(&claim["status"]["connection"]["hubName"]);
            let providers = world.clusters.native.ocm.list(name, "identity_providers");
            let sso = providers.into_iter().find(|it| it["name"] == "sso");
            sso.unwrap_or_default()["open_id"]["client_id"].take()
        }
    };
    ensure!(client_id == NAMESPACE, "the client is {client_id}");
    wait_until_rights_are(
        &world.clusters.of("Rosa").admin()?,
        "auditors",
        [true, false, false],
    )
    .await?;
    delete_when_allowed(&world.kube, &tenant.claim).await?;
    tenant.all_gone(world).await
}

/// Gives the token that was delivered.
async fn on_aro_with_a_grant(world: &World, builder: Builder) -> Result<String> {
    let (kube, cluster) = (&world.kube, world.clusters.of("Aro").admin()?);
    let [access, job] = <[Value; 2]>::try_from(example("ci-job")?)
        .ok()
        .context("not a claim and a Job")?;
    let mut tenant = Tenant::built_by(builder, "Aro", NAMESPACE)?;
    let groups = json!([{"name": "builders", "role": "edit", "namespaces": ["shop"]}, {"name": "readers", "role": "view"}]);
    tenant.manifest["spec"]["signOn"] = json!({"groups": groups});
    tenant.manifest["spec"]["deletionProtection"] = false.into();
    // What GitOps would have put on the cluster.
    cluster.create_namespace("shop").await?;
    cluster.apply(&storefront()).await?;
    let oauth = install_oauth(&cluster, json!([])).await?;

    tenant.move_in(kube).await?;
    let at = Ref::of(&kube.create(&access).await?);
    until(world, &at, "it to wait", |access| {
        access["status"]["phase"] == "Waiting"
    })
    .await?;
    kube.create(&tenant.manifest).await?;
    let claim = tenant.ready(world).await?;
    let is_active =
        |access: &Value| is_true(access, "Ready") && access["status"]["phase"] == "Active";
    let status = until(world, &at, "it to be active", is_active).await?["status"].take();
    ensure!(
        status["lastOperation"]["state"] == "Succeeded",
        "{status:#}"
    );

    let rebound = kube
        .patch(&at, &json!({"spec": {"resourceRef": {"name": "another"}}}))
        .await;
    ensure!(rebound.is_err_and(|error| format!("{error:#}").contains("outlive its claim")));

    let delivery = Ref::secret(NAMESPACE, text(&status["secretName"]));
    let delivered = secret_data(
        &kube
            .get(&delivery)
            .await?
            .context("nothing was delivered")?,
    );
    ensure!(status["expiresAt"] == delivered["expiresAt"], "{status:#}");
    the_contract_is_kept(world, &claim, &status, &delivered).await?;
    kube.dry_run(&job).await?;
    let command = format!("kubeconfig -n {NAMESPACE} {}", at.name);
    ensure!(
        User::of(world.server.admin_kubeconfig()?)
            .text(&command)
            .await?
            == delivered["kubeconfig"]
    );
    the_job_works_and_can_do_no_more(&job, &delivery, &delivered).await?;

    let oauth = cluster.get(&oauth).await?.unwrap_or_default();
    ensure!(
        items(&oauth["spec"]["identityProviders"])
            .iter()
            .any(|entry| entry["openID"]["clientID"] == NAMESPACE)
    );
    wait_until_rights_are(&cluster, "builders", [true, true, false]).await?;
    wait_until_rights_are(&cluster, "readers", [true, false, false]).await?;

    // The profile revokes a role while the claim is refused.
    let set_groups = async |groups: Value| {
        kube.patch(
            &tenant.claim,
            &json!({"spec": {"signOn": {"groups": groups}}}),
        )
        .await
    };
    set_groups(json!([groups[0], groups[1], {"name": "system:typo", "role": "view"}])).await?;
    until(world, &tenant.claim, "a refusal", |claim| {
        condition(claim, "Accepted")["reason"] == "InvalidName"
    })
    .await?;
    let revoke =
        json!({"data": {"signOn": {"roles": {"inNamespaces": []}, "outOfPolicy": "Revoke"}}});
    kube.patch(&Ref::of(&profile()), &revoke).await?;
    wait_until_rights_are(&cluster, "builders", [false, false, false]).await?;
    wait_until_rights_are(&cluster, "readers", [true, false, false]).await?;
    set_groups(json!([{"name": "builders", "role": "view"}])).await?;
    wait_until_rights_are(&cluster, "readers", [false, false, false]).await?;
    wait_until_rights_are(&cluster, "builders", [true, false, false]).await?;

    delete_when_allowed(kube, &tenant.claim).await?;
    tenant.all_gone(world).await?;
    until(world, &at, "it to end", |access| {
        condition(access, "Granted")["reason"] == "ClusterGone"
    })
    .await?;
    kube.delete(&at).await?;
    kube.wait_until_gone(&at).await?;
    let grant = Ref::cluster(
        "slipway.crossplane.io/v1alpha1",
        "AccessGrant",
        text(&status["grantName"]),
    );
    ensure!(
        kube.get(&grant).await?.is_none() && kube.get(&delivery).await?.is_none(),
        "the claim went first"
    );
    ensure!(
        entry(world, &status["vault"]).await.is_err(),
        "the kubeconfig is still in Vault"
    );
    Ok(delivered["token"].clone())
}

/// A file of `examples/access`, moved to this scenario's namespace.
fn example(name: &str) -> Result<Vec<Value>> {
    let written = std::fs::read_to_string(repo::path(format!("examples/access/{name}.yaml")))?;
    yaml::parse_all(&written.replace("payments", NAMESPACE))
}

fn profile() -> Value {
    let source = json!({"namespace": PLATFORM, "name": NAMESPACE, "key": "secret"});
    json!({
        "apiVersion": "apiextensions.crossplane.io/v1beta1",
        "kind": "EnvironmentConfig",
        "metadata": {"name": NAMESPACE, "labels": {"slipway.crossplane.io/namespace": NAMESPACE}},
        "data": {"signOn": {"issuer": "https://id.example.com", "clientId": NAMESPACE, "clientSecretRef": source}},
    })
}

fn storefront() -> Value {
    let labels = json!({"app": "storefront"});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "image": "web"}]}});
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"namespace": "shop", "name": "storefront"},
        "spec": {"selector": {"matchLabels": labels}, "template": pod},
    })
}

async fn entry(world: &World, place: &Value) -> Result<Value> {
    world
        .vault
        .kv_get(text(&place["mount"]), text(&place["path"]))
        .await?
        .with_context(|| format!("nothing at {place}"))
}

async fn the_contract_is_kept(
    world: &World,
    claim: &Value,
    access: &Value,
    delivered: &BTreeMap<String, String>,
) -> Result<()> {
    let connection = &claim["status"]["connection"];
    contract::is_kept("connection", connection)?;
    contract::is_kept("cluster-entry", &entry(world, &connection["vault"]).await?)?;
    contract::is_kept("delivery", &json!(delivered))?;
    ensure!(
        entry(world, &access["vault"]).await? == json!(delivered),
        "Vault and the Secret differ"
    );

    // What the External Secrets Operator would ask Vault for.
    let objects = example("external-secrets")?;
    let (store, wanted) = objects.split_first().context("the example is empty")?;
    let mut read = Vec::new();
    for item in wanted
        .iter()
        .flat_map(|external| items(&external["spec"]["data"]))
    {
        let place = json!({"mount": store["spec"]["provider"]["vault"]["path"], "path": item["remoteRef"]["key"]});
        read.push(entry(world, &place).await?[text(&item["remoteRef"]["property"])].take());
    }
    ensure!(
        json!(read)
            == json!([
                connection["apiURL"],
                connection["consoleURL"],
                delivered["kubeconfig"]
            ])
    );
    Ok(())
}

/// Runs the Job's command here, with the files that its pod would be given.
async fn the_job_works_and_can_do_no_more(
    job: &Value,
    delivery: &Ref,
    delivered: &BTreeMap<String, String>,
) -> Result<()> {
    let (pod, files) = (&job["spec"]["template"]["spec"], Scratch::new()?);
    let container = &pod["containers"][0];
    ensure!(
        pod["volumes"][0]["secret"]["secretName"] == delivery.name
            && container["env"][0]["name"] == "KUBECONFIG"
    );
    for (key, value) in delivered {
        files.write(key, value)?;
    }
    let kubeconfig = text(&container["env"][0]["value"]);
    let key = std::path::Path::new(kubeconfig)
        .strip_prefix(text(&container["volumeMounts"][0]["mountPath"]))?;
    let refusal = async |arguments: &[&str]| {
        let mut command = tokio::process::Command::from(tools::command("kubectl")?);
        command
            .args(arguments)
            .env("HOME", files.path())
            .env("KUBECONFIG", files.path().join(key));
        let output = command.output().await?;
        anyhow::Ok(
            (!output.status.success())
                .then(|| String::from_utf8_lossy(&output.stderr).into_owned()),
        )
    };
    let command = Vec::from_iter(items(&container["command"]).iter().map(text));
    let said = refusal(
        command
            .strip_prefix(&["kubectl"])
            .context("the Job does not run kubectl")?,
    )
    .await?;
    ensure!(said.is_none(), "{said:?}");
    for more in [
        ["get", "secrets", "--namespace=kube-system"],
        ["create", "namespace", "mine"],
    ] {
        let said = refusal(&more).await?;
        ensure!(
            said.as_ref().is_some_and(|said| said.contains("Forbidden")),
            "{more:?}: {said:?}"
        );
    }
    Ok(())
}

/// Whether a member of the group may read pods in `shop`, delete them there, and delete them
/// elsewhere.
async fn wait_until_rights_are(cluster: &Kube, group: &str, expected: [bool; 3]) -> Result<()> {
    wait::until(&format!("the rights of {group}"), || async {
        let mut rights = Vec::new();
        for (verb, namespace) in [("get", "shop"), ("delete", "shop"), ("delete", "default")] {
            let asked = json!({"verb": verb, "resource": "pods", "namespace": namespace});
            let review = json!({"spec": {"user": "someone", "groups": [group], "resourceAttributes": asked}});
            let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
            let answer = cluster.request(Method::POST, path, Some(("application/json", &review))).await?;
            rights.push(answer["status"]["allowed"] == true);
        }
        ensure!(rights == expected, "they are {rights:?}");
        Ok(())
    })
    .await
}
