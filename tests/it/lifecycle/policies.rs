//! Installing the shipped admission policies, and asking what they would refuse.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, bail, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use testkit::kube::{ApiError, Kube, Ref, text};
use testkit::{repo, tools, wait, yaml};

use super::{CLAIMS, PAUSED};

pub async fn install(kube: &Kube) -> Result<()> {
    let built = tools::command("kubectl")?
        .arg("kustomize")
        .arg(repo::path("package/guards"))
        .output()?;
    ensure!(
        built.status.success(),
        "{}",
        String::from_utf8_lossy(&built.stderr)
    );
    let mut objects = yaml::parse_all(&String::from_utf8(built.stdout)?)?;
    // The bindings that `catch_up` probes come last, so that all others are in force when they are.
    objects.sort_by_key(|object| {
        text(&object["spec"]["policyName"]).starts_with("slipway-protect-claim")
    });
    kube.apply_all(&objects).await
}

/// Waits until the policies are in force for this claim kind, and have seen every composite written
/// so far.
///
/// They read composites from a cache that is filled in order, so it is enough that they see a new
/// one.
pub async fn catch_up(kube: &Kube, kind: &str) -> Result<()> {
    static PROBES: AtomicUsize = AtomicUsize::new(0);
    let name = format!("probe-{}", PROBES.fetch_add(1, Ordering::Relaxed));
    kube.create_namespace(&name).await?;
    let mut probe = composite(kind, &name, &name);
    probe["metadata"]["annotations"][PAUSED] = "true".into();
    let probe = Ref::of(&kube.create(&probe).await?);
    refuses_to_delete(kube, &namespace(&name), "protected cluster").await?;
    kube.patch(&probe, &json!({"spec": {"resourceRefs": []}}))
        .await?;
    kube.delete(&probe).await
}

pub fn namespace(name: &str) -> Ref {
    Ref::cluster("v1", "Namespace", name)
}

/// The least that a claim of this kind must say.
pub fn spec(kind: &str) -> Value {
    if kind == "Aro" {
        json!({"location": "eastus"})
    } else {
        json!({"region": "us-east-2"})
    }
}

/// The composite `name` of the claim `prod`, with a Workspace of the same name and a record.
pub fn composite(kind: &str, namespace: &str, name: &str) -> Value {
    let mut spec = spec(kind);
    spec["claimRef"] =
        json!({"apiVersion": CLAIMS, "kind": kind, "namespace": namespace, "name": "prod"});
    spec["resourceRefs"] = json!([
        {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "platform", "name": format!("{name}-record")},
        {"apiVersion": "opentofu.upbound.io/v1beta1", "kind": "Workspace", "name": name},
    ]);
    json!({"apiVersion": CLAIMS, "kind": format!("x{kind}"), "metadata": {"name": name}, "spec": spec})
}

/// Creates a claim's composite as Crossplane does. A guard would take any other for a backup's.
pub async fn create_as_crossplane(kube: &Kube, composite: &Value) -> Result<Value> {
    kube.apply_as("apiextensions.crossplane.io/claim", composite)
        .await
}

/// What a policy says to a request, or `None` if the request went through.
pub fn refusal<T>(answer: Result<T>) -> Result<Option<String>> {
    let Err(error) = answer else { return Ok(None) };
    match error.downcast_ref::<ApiError>() {
        Some(ApiError { code: 403, message })
            if message.contains("ValidatingAdmissionPolicy 'slipway-") =>
        {
            Ok(Some(message.clone()))
        }
        _ => Err(error),
    }
}

pub fn is_refused<T>(answer: Result<T>, saying: &str) -> Result<()> {
    let message = refusal(answer)?.context("it was let through")?;
    ensure!(
        message.contains(saying),
        "refused, but without {saying:?}: {message}"
    );
    Ok(())
}

/// A delete that changes nothing.
pub async fn try_delete(kube: &Kube, at: &Ref, propagation: &str) -> Result<Value> {
    let options = json!({"dryRun": ["All"], "propagationPolicy": propagation});
    kube.request(
        Method::DELETE,
        &kube.path(at).await?,
        Some(("application/json", &options)),
    )
    .await
}

/// Waits until a delete would be refused with these words.
pub async fn refuses_to_delete(kube: &Kube, at: &Ref, saying: &str) -> Result<()> {
    wait::until(&format!("the delete of {at} to be refused"), || async {
        is_refused(try_delete(kube, at, "Background").await, saying)
    })
    .await
}

/// Deletes as soon as the policies allow it, as Argo CD does when it retries a prune.
pub async fn delete_when_allowed(kube: &Kube, at: &Ref) -> Result<()> {
    wait::until(&format!("the delete of {at} to be allowed"), || async {
        match refusal(kube.delete_with(at, "Foreground").await)? {
            Some(message) => bail!(message),
            None => Ok(()),
        }
    })
    .await
}
