//! The test kit's own promises, on which the other tests rest.

use anyhow::Result;
use serde_json::json;
use testkit::kube::{ApiError, ApiServer, Scope, items, upstream_crd};
use testkit::vault::Vault;

#[tokio::test]
#[ignore = "needs etcd and kube-apiserver"]
async fn the_api_server_enforces_rbac_refuses_unknown_fields_and_logs_writes() -> Result<()> {
    let server = ApiServer::shared().await?;
    let admin = server.admin()?;
    admin.create_namespace("harness").await?;
    let mut map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "harness", "name": "a"}});

    let stranger = server.with_token(&admin.service_account_token("harness", "stranger").await?)?;
    assert_eq!(
        ApiError::code_of(&stranger.create(&map).await.unwrap_err()),
        Some(403)
    );
    admin.create(&map).await?;
    map["dtaa"] = json!({});
    assert!(
        admin
            .apply(&map)
            .await
            .unwrap_err()
            .to_string()
            .contains("dtaa")
    );

    let created = server
        .writes()?
        .into_iter()
        .filter(|write| write.namespace == "harness" && write.code == 201);
    assert_eq!(
        created
            .filter(|write| write.resource == "configmaps")
            .count(),
        1
    );
    assert!(server.client().await?.apiserver_version().await.is_ok());
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd and kube-apiserver"]
async fn an_xrd_becomes_a_claim_kind_with_its_defaults_and_rules() -> Result<()> {
    let kube = ApiServer::shared().await?.admin()?;
    let size = json!({"type": "integer", "default": 3, "x-kubernetes-validations": [{"rule": "self > 0", "message": "too small"}]});
    let schema = json!({"properties": {"spec": {"type": "object", "properties": {"size": size}}}});
    let xrd = json!({"apiVersion": "apiextensions.crossplane.io/v1", "spec": {
        "group": "harness.example.com",
        "names": {"kind": "xBox", "plural": "xboxes"},
        "claimNames": {"kind": "Box", "plural": "boxes"},
        "versions": [{"name": "v1", "served": true, "referenceable": true, "schema": {"openAPIV3Schema": schema}}],
    }});
    kube.install_xrd(&xrd).await?;

    let claim = |spec| json!({"apiVersion": "harness.example.com/v1", "kind": "Box", "metadata": {"namespace": "default", "name": "a"}, "spec": spec});
    assert_eq!(
        kube.dry_run(&claim(json!({}))).await?["spec"],
        json!({"size": 3, "compositeDeletePolicy": "Background"})
    );
    assert!(
        kube.dry_run(&claim(json!({"size": 0})))
            .await
            .unwrap_err()
            .to_string()
            .contains("too small")
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd and kube-apiserver"]
async fn upstream_kinds_are_served() -> Result<()> {
    let kube = ApiServer::shared().await?.admin()?;
    kube.install_upstream(&[("ec2.aws.upbound.io/v1beta1", "NATGateway", Scope::Cluster)])
        .await?;
    let spec = json!({"forProvider": {"region": "us-east-2"}});
    let gateway = json!({"apiVersion": "ec2.aws.upbound.io/v1beta1", "kind": "NATGateway", "metadata": {"name": "a"}, "spec": spec});
    assert_eq!(
        kube.dry_run(&gateway).await?["spec"]["forProvider"]["region"],
        "us-east-2"
    );
    Ok(())
}

/// It holds for the real CRDs and for those that stand in, so that a test finds the same objects
/// with both.
#[test]
fn upstream_kinds_are_in_the_category_managed_if_a_provider_manages_them() -> Result<()> {
    for (api_version, kind, is_managed) in [
        ("ec2.aws.upbound.io/v1beta1", "VPC", true),
        ("azure.upbound.io/v1beta1", "ResourceGroup", true),
        ("opentofu.upbound.io/v1beta1", "Workspace", true),
        ("opentofu.upbound.io/v1beta1", "ProviderConfig", false),
        (
            "cluster.open-cluster-management.io/v1",
            "ManagedCluster",
            false,
        ),
    ] {
        let crd = upstream_crd(api_version, kind, Scope::Cluster)?;
        assert_eq!(
            items(&crd["spec"]["names"]["categories"]).contains(&json!("managed")),
            is_managed,
            "{kind}"
        );
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs vault"]
async fn vault_keeps_its_entries_through_a_seal() -> Result<()> {
    let vault = Vault::start_tls().await?;
    vault.kv_put("secret", "a", json!({"key": "value"})).await?;
    vault.seal().await?;
    assert!(
        vault
            .kv_get("secret", "a")
            .await
            .unwrap_err()
            .to_string()
            .contains("503")
    );
    vault.unseal().await?;
    assert_eq!(
        vault.kv_get("secret", "a").await?,
        Some(json!({"key": "value"}))
    );
    Ok(())
}
