//! Installing Slipway on a hub whose claims the 2023 patch-and-transform Compositions built.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::kube::{Kube, Ref, Scope, condition, is_deleting, secret, text};
use testkit::workspace::Module;
use testkit::world::{PULL_SECRET, World};
use testkit::{crossplane, hub, repo, tools};

use super::policies::{self, is_refused, namespace, refusal, refuses_to_delete, try_delete};
use super::tenant::until;
use super::{CLAIMS, takeover};
use crate::journey::tenant::CLIENT_SECRET;

const WORKSPACES: &str = "tf.upbound.io/v1beta1";

pub struct OldClaim {
    pub claim: Ref,
    pub composite: Value,
    /// The Workspace, and one resource of the network.
    pub composed: [Value; 2],
}

/// An XRD with that time's fields and defaults.
fn old_xrd(kind: &str) -> Value {
    let string = json!({"type": "string"});
    let default = |value: &str| json!({"type": "string", "default": value});
    let reference = json!({"type": "object", "properties": {"secretName": string, "key": string}});
    let spec = match kind {
        "Aro" => json!({
            "location": string,
            "subnet": default("10.0.0.0/20"),
            "controlPlaneSubnet": default("10.0.0.0/24"),
            "workerNodeSubnet": default("10.0.1.0/24"),
            "firewallSubnet": default("10.0.2.0/24"),
            "apiServerVisibility": default("Private"),
            "ingressVisibility": default("Private"),
            "servicePrincipalSecret": reference,
            "pullSecret": string,
        }),
        _ => json!({"region": string, "adminSecret": reference}),
    };
    let status =
        json!({"subnets": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let schema =
        json!({"properties": {"spec": {"properties": spec}, "status": {"properties": status}}});
    let plural = format!("{}s", kind.to_lowercase());
    json!({
        "apiVersion": "apiextensions.crossplane.io/v1",
        "spec": {
            "group": "crossplane.redhat-cop.com",
            "defaultCompositeDeletePolicy": "Foreground",
            "names": {"kind": format!("x{kind}"), "plural": format!("x{plural}")},
            "claimNames": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1alpha1", "served": true, "referenceable": true, "schema": {"openAPIV3Schema": schema}}],
        },
    })
}

/// Puts a built claim of each kind on a server, as Crossplane left them. Each has a namespace of
/// its own name.
pub async fn hub_of_2023(kube: &Kube) -> Result<Vec<OldClaim>> {
    let networks = [
        ("azure.upbound.io/v1beta1", "ResourceGroup"),
        ("ec2.aws.upbound.io/v1beta1", "VPC"),
    ];
    let kinds = networks.into_iter().chain([(WORKSPACES, "Workspace")]);
    kube.install_upstream(&Vec::from_iter(
        kinds.map(|(api_version, kind)| (api_version, kind, Scope::Cluster)),
    ))
    .await?;

    // That hub has provider-terraform, for which Crossplane's RBAC manager has given core these
    // rights.
    let rights = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": "provider-terraform", "labels": {"rbac.crossplane.io/aggregate-to-crossplane": "true"}},
        "rules": [{"apiGroups": ["tf.upbound.io"], "resources": ["*"], "verbs": ["*"]}],
    });
    kube.create(&rights).await?;

    let mut claims = Vec::new();
    for (kind, network) in ["Aro", "Rosa"].into_iter().zip(networks) {
        kube.install_xrd(&old_xrd(kind)).await?;
        let slug = kind.to_lowercase();
        let (name, composite_name) = (format!("{slug}-decl"), format!("{slug}-decl-x7k2p"));
        kube.create_namespace(&name).await?;
        let labels = json!({
            "crossplane.io/composite": composite_name,
            "crossplane.io/claim-name": name,
            "crossplane.io/claim-namespace": name,
        });
        let mut spec = policies::spec(kind);
        spec[if kind == "Aro" {
            "servicePrincipalSecret"
        } else {
            "adminSecret"
        }] = json!({"secretName": "credentials", "key": "json"});
        spec["compositionRef"] = json!({"name": slug});
        spec["compositionRevisionRef"] = json!({"name": format!("{slug}-1a2b3c4")});
        spec["compositionUpdatePolicy"] = "Automatic".into();

        let network_key = if kind == "Aro" {
            "resource-group"
        } else {
            "vpc"
        };
        let module =
            json!({"source": "Remote", "module": "git::https://git.example.com/modules.git"});
        let parts = [
            ((WORKSPACES, "Workspace"), slug.as_str(), module),
            (network, network_key, policies::spec(kind)),
        ];
        let part_name = |key: &str| format!("{composite_name}-{key}");
        let mut composite = json!({
            "apiVersion": CLAIMS,
            "kind": format!("x{kind}"),
            "metadata": {"name": composite_name, "labels": labels, "finalizers": ["composite.apiextensions.crossplane.io"]},
            "spec": spec,
        });
        composite["spec"]["claimRef"] =
            json!({"apiVersion": CLAIMS, "kind": kind, "namespace": name, "name": name});
        let references = parts.iter().map(
            |((api_version, kind), key, _)| json!({"apiVersion": api_version, "kind": kind, "name": part_name(key)}),
        );
        composite["spec"]["resourceRefs"] = references.collect();
        let composite = kube.create(&composite).await?;
        kube.patch_status(
            &Ref::of(&composite),
            &json!({"subnets": {"id": "subnet-1"}}),
        )
        .await?;

        let mut owner =
            json!({"apiVersion": CLAIMS, "kind": composite["kind"], "name": composite_name});
        spec["resourceRef"] = owner.clone();
        (owner["uid"], owner["controller"]) = (composite["metadata"]["uid"].clone(), true.into());
        let [workspace, network] = parts.map(|((api_version, kind), key, arguments)| {
            let annotations = json!({"crossplane.io/composition-resource-name": key, "crossplane.io/external-name": "built-in-2023"});
            json!({
                "apiVersion": api_version,
                "kind": kind,
                "metadata": {"name": part_name(key), "labels": labels, "annotations": annotations, "ownerReferences": [owner]},
                "spec": {"forProvider": arguments},
            })
        });
        let network = kube.create(&network).await?;
        let ready = json!({"type": "Ready", "status": "True", "reason": "Available", "lastTransitionTime": "2023-10-01T00:00:00Z"});
        let network = kube
            .patch_status(&Ref::of(&network), &json!({"conditions": [ready]}))
            .await?;
        let composed = [kube.create(&workspace).await?, network];

        let metadata = json!({"namespace": name, "name": name, "finalizers": ["finalizer.apiextensions.crossplane.io"]});
        let claim = kube
            .create(
                &json!({"apiVersion": CLAIMS, "kind": kind, "metadata": metadata, "spec": spec}),
            )
            .await?;
        claims.push(OldClaim {
            claim: Ref::of(&claim),
            composite,
            composed,
        });
    }
    Ok(claims)
}

pub async fn harms_nothing_and_the_documented_steps_work(
    world: &World,
    claims: &[OldClaim],
) -> Result<()> {
    for old in claims {
        is_left_alone_and_protected(world, old).await?;
        follows_the_documented_steps(world, old).await?;
        can_be_deleted_on_purpose_or_released(world, old).await?;
        takeover::by_adoption(world, old).await?;
    }
    Ok(())
}

async fn is_left_alone_and_protected(world: &World, old: &OldClaim) -> Result<()> {
    let kube = &world.kube;
    let is_told = |claim: &Value| condition(claim, "Accepted")["reason"] == "ComposedElsewhere";
    until(world, &old.claim, "the function's refusal", is_told).await?;

    for at in [
        &old.claim,
        &Ref::of(&old.composite),
        &namespace(&old.claim.name),
    ] {
        is_refused(kube.delete(at).await, "protected cluster")
            .with_context(|| format!("deleting {at}"))?;
    }
    is_refused(
        kube.delete(&Ref::of(&old.composed[0])).await,
        "not its Workspace",
    )?;

    for before in &old.composed {
        let now = kube.get(&Ref::of(before)).await?.unwrap_or_default();
        ensure!(now == *before, "{} was changed to {now:#}", Ref::of(before));
    }
    let composite = kube
        .get(&Ref::of(&old.composite))
        .await?
        .unwrap_or_default();
    ensure!(
        composite["spec"]["resourceRefs"] == old.composite["spec"]["resourceRefs"],
        "{:#}",
        composite["spec"]
    );
    Ok(())
}

async fn follows_the_documented_steps(world: &World, old: &OldClaim) -> Result<()> {
    let (kube, name, slug) = (
        &world.kube,
        old.claim.name.as_str(),
        old.claim.kind.to_lowercase(),
    );
    // The hub has the cluster already, and with it the claim's namespace.
    let at = hub::managed_cluster(name);
    let entry = json!({"apiVersion": at.api_version, "kind": at.kind, "metadata": {"name": name}, "spec": {"hubAcceptsClient": true}});
    let entry = kube.create(&entry).await?;

    // What provider-terraform writes once the Workspace asks for it: the old module's outputs,
    // under their old names.
    let variables =
        json!({"cluster_name": name, "client_secret": CLIENT_SECRET, "pull_secret": PULL_SECRET});
    let like_ours = json!({"spec": {"forProvider": {"varmap": policies::spec(&old.claim.kind)}}});
    let outputs = world
        .clusters
        .clone()
        .apply(&like_ours, &serde_json::from_value(variables)?)
        .await?;
    let old_names: &[_] = match slug.as_str() {
        "aro" => &[
            ("apiURL", "apiURL"),
            ("consoleURL", "consoleURL"),
            ("adminUsername", "username"),
            ("adminPassword", "password"),
            ("kubeconfig", "kubeconfig"),
        ],
        _ => &[
            ("api_url", "apiURL"),
            ("console_url", "consoleURL"),
            ("username", "username"),
            ("password", "password"),
        ],
    };
    let data: Vec<_> = old_names
        .iter()
        .map(|(old, new)| (*old, outputs[*new].as_str()))
        .collect();
    kube.create(&secret(
        crossplane::NAMESPACE,
        &format!("{name}-outputs"),
        &data,
    ))
    .await?;

    let page = std::fs::read_to_string(repo::path("docs/operating/migration.md"))?;
    let steps = page
        .split("\n## ")
        .find(|section| section.starts_with("Into Vault and the fleet"))
        .context("no steps")?;
    let blocks = steps
        .split("```sh\n")
        .skip(1)
        .filter_map(|rest| rest.split("```").next());
    // The first block sets the reader's own values.
    let script: String = blocks.skip(1).collect();
    let kubectl = tools::find("kubectl").context("no kubectl")?;
    let folders = kubectl.parent().map(Into::into).into_iter();
    let path = std::env::join_paths(folders.chain(std::env::split_paths(
        &std::env::var_os("PATH").unwrap_or_default(),
    )))?;
    let home = testkit::process::Scratch::new()?;
    let mut shell = tokio::process::Command::new("sh");
    shell
        .args(["-eu", "-c", &script])
        .env_clear()
        .env("PATH", path)
        .env("HOME", home.path());
    shell
        .env("KUBECONFIG", world.server.admin_kubeconfig()?)
        .envs([("kind", slug.as_str()), ("namespace", name), ("name", name)]);
    let output = shell.kill_on_drop(true).output().await?;
    let said = [output.stdout, output.stderr]
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .concat();
    ensure!(output.status.success(), "the steps failed:\n{said}");
    ensure!(
        !said.contains(&outputs["password"]),
        "the steps print the password"
    );

    let workspace = kube
        .get(&Ref::of(&old.composed[0]))
        .await?
        .unwrap_or_default();
    ensure!(
        workspace["spec"]["writeConnectionSecretToRef"]["name"] == format!("{name}-outputs"),
        "{workspace:#}"
    );
    let published = world
        .vault
        .kv_get("secret", &format!("clusters/{name}/{slug}/{name}"))
        .await?;
    let expected = Value::from_iter(
        old_names
            .iter()
            .map(|(_, new)| (*new, outputs[*new].as_str())),
    );
    ensure!(
        published == Some(expected),
        "Vault does not hold the login under Slipway's keys"
    );
    let adopted = kube.get(&at).await?.unwrap_or_default();
    ensure!(
        adopted["metadata"]["uid"] == entry["metadata"]["uid"],
        "the hub's entry was replaced"
    );
    ensure!(
        text(&adopted["metadata"]["annotations"]["slipway.crossplane.io/owner"]).contains(name),
        "{adopted:#}"
    );
    Ok(())
}

async fn can_be_deleted_on_purpose_or_released(world: &World, old: &OldClaim) -> Result<()> {
    let kube = &world.kube;
    kube.patch(&old.claim, &json!({"spec": {"deletionProtection": false}}))
        .await?;
    until(world, &old.claim, "Deletable", |claim| {
        condition(claim, "Deletable")["reason"] == "Unprotected"
    })
    .await?;
    testkit::wait::until("a delete to be allowed", || async {
        refusal(try_delete(kube, &old.claim, "Foreground").await)?
            .map_or(Ok(()), |message| Err(anyhow::anyhow!(message)))
    })
    .await?;
    kube.patch(&old.claim, &json!({"spec": {"deletionProtection": null}}))
        .await?;
    refuses_to_delete(kube, &old.claim, "protected cluster").await?;

    let run = super::release::slipway_release(world, &old.claim).await?;
    ensure!(
        run.code == Some(0) && run.stdout.contains("no claim can take them up"),
        "{run:?}"
    );
    for before in &old.composed {
        let now = kube
            .get(&Ref::of(before))
            .await?
            .context("a release deleted something")?;
        ensure!(
            !is_deleting(&now) && now["metadata"]["ownerReferences"].is_null(),
            "{:#}",
            now["metadata"]
        );
        is_refused(kube.delete(&Ref::of(before)).await, "which was released")?;
    }
    let spec = policies::spec(&old.claim.kind);
    let metadata = json!({"namespace": old.claim.namespace, "name": old.claim.name});
    let mut again =
        json!({"apiVersion": CLAIMS, "kind": old.claim.kind, "metadata": metadata, "spec": spec});
    if old.claim.kind == "Aro" {
        again["spec"]["servicePrincipalSecret"] =
            json!({"secretName": "credentials", "key": "json"});
    }
    kube.create(&again).await?;
    until(world, &old.claim, "a refusal", |claim| {
        condition(claim, "Accepted")["reason"] == "BuiltElsewhere"
    })
    .await?;
    policies::delete_when_allowed(kube, &old.claim).await?;
    kube.wait_until_gone(&old.claim).await
}
