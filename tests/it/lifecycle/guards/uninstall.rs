//! The guards from an empty hub, through one with a single cloud, to an uninstall.

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use testkit::kube::{ApiServer, Kube, Ref, Scope, secret, xrd};
use testkit::{wait, yaml};

use super::{Built, USAGE_KINDS, WORKSPACES};
use crate::lifecycle::CLAIMS;
use crate::lifecycle::policies::{
    self, catch_up, delete_when_allowed, is_refused, namespace, try_delete,
};

const XRDS: &str = "apiextensions.crossplane.io/v1";

fn crd(name: &str) -> Ref {
    Ref::cluster("apiextensions.k8s.io/v1", "CustomResourceDefinition", name)
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn what_a_cluster_depends_on_stays_until_the_last_one_has_gone() -> Result<()> {
    let server = ApiServer::start().await?;
    let kube = server.admin()?;

    // First the guards, as in an install. Neither kind that they read exists, and Rosa never will.
    policies::install(&kube).await?;
    let kinds = [
        (XRDS, "CompositeResourceDefinition"),
        (WORKSPACES, "Workspace"),
        ("tf.upbound.io/v1beta1", "Workspace"),
    ];
    kube.install_upstream(&kinds.map(|(api_version, kind)| (api_version, kind, Scope::Cluster)))
        .await?;
    let xrd = yaml::read("xrds/aro.yaml")?.remove(0);
    nothing_goes_while_no_custom_resource_can_be_read(&kube, &xrd).await?;
    kube.install_upstream(&USAGE_KINDS).await?;
    no_claim_goes_while_the_composites_cannot_be_read(&kube, &xrd).await?;
    kube.apply(&xrd).await?;
    kube.install_xrd(&xrd).await?;
    for name in ["platform", "bystander"] {
        kube.create_namespace(name).await?;
    }
    let built = Built::new(&kube, "Aro", "team-a").await?;
    // Protection makes no difference here: none of these deletes is an ordered teardown.
    built.unprotect(&kube).await?;
    catch_up(&kube, "Aro").await?;

    let needed = [
        Ref::of(&xrd),
        crd("xaros.crossplane.redhat-cop.com"),
        crd("aros.crossplane.redhat-cop.com"),
        crd("workspaces.opentofu.upbound.io"),
        namespace("platform"),
    ];
    for at in &needed {
        // Until the cache has lost the probe, a refusal may name that.
        wait::until(&format!("the delete of {at} to be refused"), || async {
            is_refused(
                try_delete(&kube, at, "Foreground").await,
                "First delete the Aro team-a/prod",
            )
        })
        .await?;
    }
    let all_xrds = kube
        .collection(XRDS, "CompositeResourceDefinition", None)
        .await?;
    is_refused(
        kube.request(Method::DELETE, &all_xrds, None).await,
        "a cluster depends on this",
    )?;
    for at in [namespace("bystander"), crd("workspaces.tf.upbound.io")] {
        kube.delete(&at)
            .await
            .with_context(|| format!("deleting {at}"))?;
    }

    // The composite's CRD goes before the claim's, and with it the kind that the policies read.
    kube.delete(&built.composite).await?;
    wait::until("the XRD to be free", || kube.delete(&needed[0])).await?;
    kube.delete(&needed[1]).await?;
    kube.wait_until_gone(&needed[1]).await?;
    kube.patch(&built.claim, &json!({"spec": {"deletionProtection": true}}))
        .await?;
    for at in [&built.claim, &built.namespace]
        .into_iter()
        .chain(&needed[2..])
    {
        delete_when_allowed(&kube, at).await?;
    }
    Ok(())
}

/// Holds the state that an API server passes through as it starts.
async fn nothing_goes_while_no_custom_resource_can_be_read(
    kube: &Kube,
    definition: &Value,
) -> Result<()> {
    let spec = json!({"forProvider": {"source": "Inline", "module": ""}});
    let workspace = json!({"apiVersion": WORKSPACES, "kind": "Workspace", "metadata": {"name": "early"}, "spec": spec});
    kube.create_namespace("crossplane-system").await?;
    let mut guarded = vec![
        namespace("crossplane-system"),
        crd("workspaces.opentofu.upbound.io"),
    ];
    for object in [
        definition,
        &workspace,
        &secret(
            "crossplane-system",
            "state-encryption",
            &[("passphrase", "p")],
        ),
    ] {
        guarded.push(Ref::of(&kube.apply(object).await?));
    }
    for at in &guarded {
        wait::until(&format!("the delete of {at} to be refused"), || async {
            let refusal = try_delete(kube, at, "Foreground")
                .await
                .err()
                .context("it was let through")?;
            ensure!(
                format!("{refusal:#}").contains("ValidatingAdmissionPolicy 'slipway-protect-"),
                "{refusal:#}"
            );
            Ok(())
        })
        .await?;
    }
    let edit = json!({"stringData": {"passphrase": "another"}});
    let refusal = kube
        .patch(&Ref::secret("crossplane-system", "state-encryption"), &edit)
        .await
        .err();
    ensure!(
        format!("{refusal:?}").contains("slipway-protect-secrets-at-startup"),
        "{refusal:?}"
    );
    let other = kube
        .create(&secret("crossplane-system", "crossplane-tls-server", &[]))
        .await?;
    kube.patch(&Ref::of(&other), &edit).await.map(drop)
}

/// Holds the state of a hub whose composites, and no other kind, cannot be read.
async fn no_claim_goes_while_the_composites_cannot_be_read(
    kube: &Kube,
    definition: &Value,
) -> Result<()> {
    let [_, of_claims] = xrd::crds(definition)?;
    kube.install_crds(&[of_claims]).await?;
    kube.create_namespace("early").await?;
    let metadata = json!({"namespace": "early", "name": "prod"});
    let claim = json!({"apiVersion": CLAIMS, "kind": "Aro", "metadata": metadata, "spec": policies::spec("Aro")});
    let claim = Ref::of(&kube.create(&claim).await?);
    wait::until("the delete to be refused", || async {
        let refusal = try_delete(kube, &claim, "Foreground")
            .await
            .err()
            .context("it was let through")?;
        ensure!(
            format!("{refusal:#}").contains("slipway-protect-claim-at-startup-aro"),
            "{refusal:#}"
        );
        Ok(())
    })
    .await?;
    let early = namespace("early");
    wait::until("the namespace to be free", || {
        try_delete(kube, &early, "Foreground")
    })
    .await
    .map(drop)
}
