//! The CRDs, the examples and the shipped manifests.

use anyhow::Result;
use serde_json::{Value, json};
use testkit::kube::{ApiError, Ref, Scope, text};
use testkit::{repo, yaml};

use super::publication::Publication;
use super::rig::{API, Rig};

#[test]
fn the_generated_crds_match_the_types() -> Result<()> {
    let crds = slipway_api::provider::crds();
    for crd in &crds {
        let file = format!(
            "package/crds/{}_{}.yaml",
            crd.spec.group, crd.spec.names.plural
        );
        let yaml = slipway_manifest::to_yaml(&serde_json::to_value(crd)?);
        testkit::generated::check(
            file,
            format!("# Generated from crates/api/src/provider by `cargo xtask generate`.\n{yaml}"),
        );
    }
    assert_eq!(
        repo::entries(&repo::path("package/crds"))?.len(),
        crds.len(),
        "package/crds holds a stray file"
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn the_api_server_fills_in_crossplanes_defaults_and_refuses_bad_specs() -> Result<()> {
    let rig = Rig::new().await?;
    let mut publication = Publication::new(&rig, "prod");
    let spec = &publication.apply(&rig, json!({})).await?["spec"];
    assert_eq!(
        [
            &spec["providerConfigRef"],
            &spec["deletionPolicy"],
            &spec["managementPolicies"]
        ],
        [&json!({"name": "default"}), &json!("Delete"), &json!(["*"])]
    );

    let refused =
        |result: Result<Value>| result.err().as_ref().and_then(ApiError::code_of) == Some(422);
    for spec in [
        json!({"forProvider": {"keys": []}}),
        json!({"forProvider": {"owner": ""}}),
        json!({"deletionPolicy": "Keep"}),
    ] {
        assert!(
            refused(publication.apply(&rig, spec.clone()).await),
            "{spec}"
        );
    }
    for path in ["", "/a", "a/", "a//b", "a/../b", "a/.\t./b", "a?b", "a\n"] {
        publication.path = path.into();
        assert!(
            refused(publication.apply(&rig, json!({})).await),
            "{path:?}"
        );
    }

    let config = |address: &str, auth: Value| {
        let spec = json!({"vault": {"address": address, "auth": auth}});
        json!({"apiVersion": API, "kind": "ProviderConfig", "metadata": {"name": "other"}, "spec": spec})
    };
    let (role, key) = (
        json!({"role": "r"}),
        json!({"secretRef": {"namespace": "a", "name": "b", "key": "c"}}),
    );
    let accepted = rig
        .kube
        .dry_run(&config(
            "https://vault.example.com",
            json!({"kubernetes": role}),
        ))
        .await?;
    assert_eq!(
        accepted["spec"]["vault"]["auth"]["kubernetes"]["mount"],
        "kubernetes"
    );
    for bad in [
        config("https://vault.example.com", json!({})),
        config(
            "https://vault.example.com",
            json!({"kubernetes": role, "token": key}),
        ),
        config("https://vault.example.com/prefix", json!({"token": key})),
        config(
            "https://user:password@vault.example.com",
            json!({"token": key}),
        ),
    ] {
        assert!(refused(rig.kube.dry_run(&bad).await), "{bad}");
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn the_example_configs_and_the_runtime_config_are_valid() -> Result<()> {
    let rig = Rig::new().await?;
    let configs: Vec<_> = yaml::read("examples/provider")?
        .into_iter()
        .filter(|it| it["kind"] == "ProviderConfig")
        .collect();
    assert!(configs.len() >= 3);
    for config in configs {
        serde_json::from_value::<slipway_api::provider::ProviderConfig>(
            rig.kube.dry_run(&config).await?,
        )?;
    }

    rig.kube
        .install_upstream(&[(
            "pkg.crossplane.io/v1beta1",
            "DeploymentRuntimeConfig",
            Scope::Cluster,
        )])
        .await?;
    let runtime = rig
        .kube
        .dry_run(&yaml::read("package/install/runtime/provider.yaml")?[1])
        .await?;
    assert_eq!(
        text(&runtime["spec"]["serviceAccountTemplate"]["metadata"]["name"]),
        super::rig::ACCOUNT.1
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and vault"]
async fn the_example_publication_works_on_its_own() -> Result<()> {
    let rig = Rig::start().await?;
    let example = yaml::read("examples/provider/vault-publication.yaml")?;
    rig.kube.apply_all(&example).await?;
    rig.kube
        .wait_until_true(&Ref::of(&example[1]), "Ready")
        .await?;
    let entry = rig
        .vault
        .kv_get("secret", "clusters/team-a/rosa/legacy")
        .await?;
    assert_eq!(entry.as_ref(), Some(&example[0]["stringData"]));
    // Other examples use the same path.
    rig.kube.delete(&Ref::of(&example[1])).await?;
    rig.kube.wait_until_gone(&Ref::of(&example[1])).await?;
    rig.vault
        .delete("secret/metadata/clusters/team-a/rosa/legacy")
        .await?;
    rig.finish().await
}
