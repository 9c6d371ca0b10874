//! What a ClusterLogin keeps on a cluster. Nothing here plays an identity provider: no one signs
//! on.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use slipway_api::claim::API_VERSION;
use testkit::kube::{Kube, Ref, Scope, condition, is_true, schemaless, secret, secret_data, text};
use testkit::{wait, yaml};

use super::rig::Fleet;
use super::site::{Site, marked};
use crate::provider::rig::CANARY;

const CONFIG: &str = "config.openshift.io/v1";

/// Waits until RBAC says this about a member of the group creating a ConfigMap.
async fn may_write(fleet: &Fleet, group: &str, namespace: &str, expected: bool) -> Result<()> {
    let attributes = json!({"verb": "create", "resource": "configmaps", "namespace": namespace});
    let spec = json!({"user": "someone", "groups": [group], "resourceAttributes": attributes});
    let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
    wait::until(
        &format!("{group} in {namespace} to be {expected}"),
        || async {
            ensure!(fleet.remote.create(&review).await?["status"]["allowed"] == expected);
            Ok(())
        },
    )
    .await
}

/// Gives the cluster OpenShift's OAuth settings, as a kind without a schema, with these identity
/// providers.
pub async fn install_oauth(cluster: &Kube, providers: Value) -> Result<Ref> {
    cluster
        .install_crds(&[schemaless(
            "config.openshift.io/v1",
            "OAuth",
            Scope::Cluster,
        )])
        .await?;
    cluster.create_namespace("openshift-config").await?;
    let spec =
        json!({"identityProviders": providers, "tokenConfig": {"accessTokenMaxAgeSeconds": 600}});
    let settings = json!({"apiVersion": CONFIG, "kind": "OAuth", "metadata": {"name": "cluster"}, "spec": spec});
    Ok(Ref::of(&cluster.apply(&settings).await?))
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_login_keeps_its_groups_and_its_entry_and_leaves_other_providers_in_place() -> Result<()>
{
    let mut fleet = Fleet::start().await?;
    let (site, namespace) = (
        Site::new(&fleet, "prod").await?,
        fleet.rig.namespace.clone(),
    );
    let theirs = json!({"name": "break-glass", "type": "HTPasswd", "htpasswd": {"fileData": {"name": "users"}}});
    let settings = install_oauth(&fleet.remote, json!([theirs])).await?;
    let before = fleet.remote.get(&settings).await?.unwrap_or_default()["spec"].clone();
    fleet.remote.create_namespace("shop").await?;

    let mut example = yaml::read("examples/provider/cluster-login.yaml")?.remove(0);
    let spec = &mut example["spec"]["forProvider"];
    spec["cluster"]["credentials"]["path"] = site.path.as_str().into();
    spec["identityProvider"]["openID"]["clientSecretRef"] = fleet
        .rig
        .secret_key("sso", &format!("\u{feff}{CANARY}-1\n"))
        .await?;
    let (login, source) = (
        Ref::of(&fleet.kube.apply(&example).await?),
        Ref::secret(&namespace, "sso"),
    );
    let owner = format!("ClusterLogin/{}", login.name);
    fleet.says(&login, "WaitingForCluster").await?;
    let publication = site.publish(&fleet).await?;
    let redirect = format!("{}/oauth2callback/sso", site.member.oauth.oauth_url());
    assert_eq!(
        fleet.ready(&login).await?["status"]["atProvider"],
        json!({"redirectURL": redirect, "bindings": 2})
    );
    for (group, place, allowed) in [
        ("platform-admins", "default", true),
        ("shop-developers", "shop", true),
        ("shop-developers", "default", false),
    ] {
        may_write(&fleet, group, place, allowed).await?;
    }

    let providers =
        fleet.remote.get(&settings).await?.unwrap_or_default()["spec"]["identityProviders"].clone();
    let name = text(&providers[1]["openID"]["clientSecret"]["name"]);
    let client = json!({
        "issuer": "https://login.example.com",
        "clientID": "legacy",
        "clientSecret": {"name": name},
        "ca": {"name": ""},
        "extraScopes": ["email", "profile"],
        "claims": {"preferredUsername": ["preferred_username"], "name": ["name"], "email": ["email"], "groups": ["groups"]},
    });
    assert_eq!(
        providers,
        json!([theirs, {"name": "sso", "mappingMethod": "claim", "type": "OpenID", "openID": client}])
    );
    let copy = Ref::secret("openshift-config", name);
    let holds = |version: u8| {
        move |found: &Value| secret_data(found)["clientSecret"] == format!("{CANARY}-{version}")
    };
    fleet
        .remote
        .wait_for(&copy, "the client's secret", holds(1))
        .await?;

    fleet.kube.wait_until_true(&login, "CredentialKept").await?;
    fleet.rig.wait_for_reconciles(&login, 2).await?;
    let writes = fleet.rig.taps.writes();
    fleet.rig.restart(&[]).await?;
    fleet.rig.wait_for_reconciles(&login, 2).await?;
    assert_eq!(fleet.rig.taps.writes(), writes, "settled is silent");

    let edit = async |fields: Value| {
        fleet
            .kube
            .patch(&login, &json!({"spec": {"forProvider": fields}}))
            .await
    };
    fleet
        .kube
        .apply(&secret(
            &namespace,
            "sso",
            &[("value", &format!("{CANARY}-2"))],
        ))
        .await?;
    fleet
        .remote
        .wait_for(&copy, "the rotated secret", holds(2))
        .await?;
    edit(json!({"identityProvider": {"openID": {"ca": fleet.cluster.ca_pem()}}})).await?;
    fleet.ready(&login).await?;
    let ca = fleet
        .remote
        .get(&Ref::namespaced(
            "v1",
            "ConfigMap",
            "openshift-config",
            name,
        ))
        .await?
        .unwrap_or_default();
    assert_eq!(ca["data"]["ca.crt"], fleet.cluster.ca_pem());

    // A group loses its role even while the secret is missing, which costs the cluster nothing.
    fleet.kube.delete(&source).await?;
    let late = format!("{namespace}-late");
    edit(
        json!({"groups": [{"name": "shop: {devs}", "role": "edit", "namespaces": ["shop", late]}]}),
    )
    .await?;
    fleet
        .says_that(&login, "Synced", "ReconcileError", "does not exist")
        .await?;
    may_write(&fleet, "platform-admins", "default", false).await?;
    may_write(&fleet, "shop-developers", "shop", false).await?;
    may_write(&fleet, "shop: {devs}", "shop", true).await?;
    fleet
        .says_that(&login, "GroupsBound", "NamespaceNotFound", &late)
        .await?;
    assert!(
        is_true(&fleet.get(&login).await?, "Ready") && fleet.remote.get(&copy).await?.is_some()
    );
    fleet.remote.create_namespace(&late).await?;
    may_write(&fleet, "shop: {devs}", &late, true).await?;
    fleet.rig.secret_key("sso", CANARY).await?;
    assert!(condition(&fleet.ready(&login).await?, "GroupsBound").is_null());

    edit(json!({"identityProvider": {"name": "break-glass"}})).await?;
    assert!(fleet.says(&login, "NotOurs").await?.contains("break-glass"));
    edit(json!({"groups": [{"name": "system:authenticated", "role": "view"}]})).await?;
    assert!(
        fleet
            .says(&login, "InvalidSpec")
            .await?
            .contains("groups[0].name")
    );

    // Deletion needs neither a valid spec nor the secret.
    fleet.kube.delete(&source).await?;
    fleet.remove(&login).await?;
    assert_eq!(marked(&fleet.remote, &owner).await?, Vec::<Value>::new());
    assert_eq!(
        fleet.remote.get(&settings).await?.unwrap_or_default()["spec"],
        before
    );

    // On ROSA something else keeps the entry, under the same name.
    let settings_before = fleet.remote.get(&settings).await?;
    example["spec"]["forProvider"]["identityProvider"] = json!({"name": "break-glass"});
    fleet.kube.apply(&example).await?;
    assert!(
        text(&fleet.ready(&login).await?["status"]["atProvider"]["redirectURL"])
            .ends_with("/break-glass")
    );
    assert_eq!(fleet.remote.get(&settings).await?, settings_before);
    fleet.kube.wait_until_true(&login, "CredentialKept").await?;

    // An unreachable cluster is waited for, until it has left Vault.
    site.set_up(false);
    fleet.kube.delete(&login).await?;
    fleet.says(&login, "ClusterUnreachable").await?;
    fleet.remove(&publication).await?;
    fleet.kube.wait_until_gone(&login).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_claim_that_is_tied_to_a_missing_revision_is_untied_so_that_its_roles_can_be_revoked()
-> Result<()> {
    let fleet = Fleet::start().await?;
    let (site, namespace) = (Site::built(&fleet, "prod").await?, &fleet.rig.namespace);
    // The XRD as it was while a claim could still be tied.
    let mut xrd = yaml::read("xrds/rosa.yaml")?.remove(0);
    xrd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["x-kubernetes-validations"] =
        json!([]);
    fleet.kube.install_xrd(&xrd).await?;
    let spec = json!({
        "region": "eu-west-1",
        "compositionUpdatePolicy": "Manual",
        "compositionRevisionRef": {"name": "gone"},
        "compositionRevisionSelector": {"matchLabels": {"no": "such"}},
    });
    let object = |kind, metadata| json!({"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec});
    let claim = Ref::of(
        &fleet
            .kube
            .create(&object(
                "Rosa",
                json!({"namespace": namespace, "name": "prod"}),
            ))
            .await?,
    );
    let mut composite = object("xRosa", json!({"name": namespace}));
    composite["spec"]["claimRef"] =
        json!({"apiVersion": API_VERSION, "kind": "Rosa", "namespace": namespace, "name": "prod"});
    let composite = fleet.kube.create(&composite).await?;

    let mut login = yaml::read("examples/provider/cluster-login.yaml")?.remove(0);
    let owner = json!({"apiVersion": API_VERSION, "kind": "xRosa", "name": namespace, "uid": composite["metadata"]["uid"]});
    login["metadata"] = json!({"name": namespace, "ownerReferences": [owner]});
    login["spec"]["forProvider"]["cluster"]["credentials"]["path"] = site.path.as_str().into();
    login["spec"]["forProvider"]["identityProvider"].take();
    let login = Ref::of(&fleet.kube.apply(&login).await?);
    fleet.ready(&login).await?;
    let fail_to_fetch = async |cause: &str| {
        let message = format!("cannot fetch Composition: cannot get CompositionRevision: {cause}");
        let synced = json!({
            "type": "Synced", "status": "False", "reason": "ReconcileError", "message": message,
            "lastTransitionTime": "2030-01-01T00:00:00Z",
        });
        fleet
            .kube
            .patch_status(&Ref::of(&composite), &json!({"conditions": [synced]}))
            .await?;
        fleet.rig.wait_for_reconciles(&login, 2).await
    };
    fail_to_fetch("context deadline exceeded").await?;
    assert_eq!(
        fleet.get(&claim).await?["spec"]["compositionUpdatePolicy"],
        "Manual",
        "that error passes"
    );

    fail_to_fetch(r#"CompositionRevision.apiextensions.crossplane.io "gone" not found"#).await?;
    let spec = fleet.get(&claim).await?["spec"].take();
    assert_eq!(
        [
            &spec["compositionUpdatePolicy"],
            &spec["compositionRevisionSelector"]
        ],
        [&json!("Automatic"), &Value::Null]
    );

    fleet.remove(&login).await?;
    fleet.kube.delete(&claim).await?;
    fleet.kube.delete(&Ref::of(&composite)).await?;
    fleet.finish().await
}
