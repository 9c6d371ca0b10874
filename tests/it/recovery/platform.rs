//! What the platform team does to all Workspaces at once, by the steps of docs/operating/runner.md.

use anyhow::{Context, Result, ensure};
use hcl::edit::structure::Body;
use serde_json::{Value, json};
use testkit::crossplane::NAMESPACE;
use testkit::kube::{secret, text};
use testkit::repo;
use testkit::runner::{Stop, has_plugin};
use testkit::world::{STATE_PASSPHRASE, World, provider_config};

use super::claim::{Claim, clouds_of};

const NEW_PASSPHRASE: &str = "canary-state-passphrase-2";

pub async fn credentials_and_the_passphrase_are_rotated_and_a_persons_lock_is_kept(
    hub: &World,
) -> Result<()> {
    let claims = [
        Claim::new(hub, "Aro", "keys-a", json!({}))?,
        Claim::new(hub, "Rosa", "keys-r", json!({}))?,
    ];
    for claim in &claims {
        claim.create().await?;
    }
    for claim in &claims {
        claim.settled().await?;
    }
    rotate_credentials(hub, &claims).await?;
    tokio::try_join!(
        break_a_lease_without_a_holder(&claims[0]),
        respect_a_persons_lock(&claims[1])
    )?;
    rotate_passphrase(hub, &claims).await?;
    tokio::try_join!(claims[0].tear_down(), claims[1].tear_down()).map(drop)
}

/// The old secrets expire before anybody has stored the new ones.
async fn rotate_credentials(hub: &World, claims: &[Claim<'_>; 2]) -> Result<()> {
    let clouds = clouds_of(hub)?;
    clouds.azure.rotate_platform_secret();
    clouds.ocm.rotate_platform_secret();
    let affected = &claims[..if has_plugin("rhcs") { 2 } else { 1 }];
    for claim in affected {
        claim.poll().await?;
    }
    for claim in affected {
        let message = claim.says("The platform team must act").await?;
        ensure!(
            message.contains("AADSTS7000215") || message.contains("invalid_client"),
            "{message}"
        );
    }
    clouds.store_credentials(&hub.kube).await?;
    for claim in affected {
        claim.settled().await?;
    }
    Ok(())
}

/// A run was killed between taking the lease and naming itself in the blob's metadata.
async fn break_a_lease_without_a_holder(claim: &Claim<'_>) -> Result<()> {
    let (azure, workspace) = (&claim.clouds.azure, claim.workspace()?);
    let name = text(&workspace["metadata"]["annotations"]["crossplane.io/external-name"]);
    let blob = azure
        .blob_names()
        .into_iter()
        .find(|blob| blob.ends_with(name))
        .context("no state")?;
    azure.edit_blob(&blob, |blob| {
        blob.lease = Some("5a1e10c4-0000-4000-8000-000000000002".into())
    })?;
    claim.edit(json!({"tags": {"edited": "yes"}})).await?;
    claim.says("az storage blob lease break").await?;

    azure.edit_blob(&blob, |blob| blob.lease = None)?;
    claim.settled().await.map(drop)
}

async fn respect_a_persons_lock(claim: &Claim<'_>) -> Result<()> {
    let id = "5a1e10c4-0000-4000-8000-000000000001";
    let lock = json!({"ID": id, "Operation": "OperationTypeApply", "Who": "operator@laptop", "Created": "2026-01-01T00:00:00Z"});
    let key = format!("slipway/{}/rosa.tfstate.tflock", claim.name().await?);
    claim.clouds.aws.put_object(&key, lock.to_string()).await?;
    claim.edit(json!({"tags": {"edited": "yes"}})).await?;
    let message = claim.says("force-unlock").await?;
    ensure!(
        message.contains("operator@laptop") && message.contains(id),
        "{message}"
    );
    ensure!(claim.clouds.aws.get_object(&key).await?.is_some());

    claim
        .clouds
        .runner
        .exec(&claim.workspace()?, &["force-unlock", "-force", id])
        .await?;
    claim.settled().await.map(drop)
}

async fn rotate_passphrase(hub: &World, claims: &[Claim<'_>; 2]) -> Result<()> {
    let clouds = clouds_of(hub)?;
    let store = async |keys: &[(&str, &str)]| {
        hub.kube
            .apply(&secret(NAMESPACE, "state-encryption", keys))
            .await
    };
    // Overwriting the passphrase is the mistake that the claim must name, and that putting it back
    // must mend.
    store(&[("passphrase", NEW_PASSPHRASE)]).await?;
    claims[1].poll().await?;
    claims[1].says("passphrase").await?;
    store(&[
        ("passphrase", STATE_PASSPHRASE),
        ("passphrase-2", NEW_PASSPHRASE),
    ])
    .await?;

    let guide = std::fs::read_to_string(repo::path("docs/operating/runner.md"))?;
    let mut steps = guide
        .split("```hcl\n")
        .filter_map(|block| block.split("```").next())
        .filter(|it| it.contains("encryption {"));
    let (both, only_new) = steps
        .next()
        .zip(steps.next())
        .context("the guide lacks its two configurations")?;
    configure(hub, both, &["passphrase", "passphrase-2"]).await?;
    for claim in claims {
        claim.poll().await?;
    }
    for claim in claims {
        let reported = || {
            claim
                .workspace()
                .is_ok_and(|it| it["status"]["atProvider"]["outputs"]["statePassphrase"] == 2)
        };
        claim.cloud("the new passphrase", reported).await?;
    }

    clouds.azure.remove_blob("aro.tfstate");
    configure(hub, only_new, &["passphrase-2"]).await?;
    store(&[("passphrase-2", NEW_PASSPHRASE)]).await?;
    // A new pod has nothing but the state. The teardown that follows shows that it can read and
    // write it.
    clouds.runner.stop(Stop::Crash).await?;
    clouds.runner.resume()
}

/// Replaces the `encryption` block of both example ProviderConfigs, and the files that it reads.
async fn configure(hub: &World, step: &str, keys: &[&str]) -> Result<()> {
    for cloud in ["aro", "rosa"] {
        let mut config = provider_config(cloud)?;
        let mut body: Body = text(&config["spec"]["configuration"]).parse()?;
        body.get_blocks_mut("terraform")
            .for_each(|settings| drop(settings.body.remove_blocks("encryption")));
        config["spec"]["configuration"] = format!("{body}\n{step}").into();
        let credentials = config["spec"]["credentials"]
            .as_array_mut()
            .context("no credentials")?;
        credentials.retain(|file| file["filename"] != "state-passphrase");
        credentials.extend(keys.iter().map(|key| -> Value {
            let source = json!({"namespace": NAMESPACE, "name": "state-encryption", "key": key});
            json!({"filename": format!("state-{key}"), "source": "Secret", "secretRef": source})
        }));
        hub.kube.apply(&config).await?;
    }
    Ok(())
}
