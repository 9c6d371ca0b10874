//! Every claim under `examples/`: rendered by the real CLI, then given to a real API server and to
//! its module.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use slipway_clouds::KINDS;
use testkit::kube::{ApiServer, Kube, Scope, items, text, upstream_crd};
use testkit::{repo, tools, yaml};

use crate::cli::render::render;
use crate::modules::varmaps;

/// Only the examples use these, so `SLIPWAY_UPSTREAM` need not have their CRDs.
const OPTIONAL_KINDS: [&str; 9] = [
    "KlusterletConfig",
    "PrivateDNSARecord",
    "PrivateDNSZone",
    "PrivateDNSZoneVirtualNetworkLink",
    "Record",
    "Role",
    "RolePolicyAttachment",
    "TransitGatewayVPCAttachment",
    "VirtualNetworkPeering",
];

/// A file of claims, with the settings and the Composition that stand in its folder.
struct Example {
    name: String,
    /// What a person would apply.
    written: Vec<Value>,
    composed: Vec<Value>,
}

fn is_claim(object: &Value) -> bool {
    KINDS.iter().any(|kind| object["kind"] == kind.api().kind)
}

fn find(folder: &Path, found: &mut Vec<Example>) -> Result<()> {
    let (mut claims, mut beside) = (Vec::new(), BTreeSet::new());
    let mut has_installation = false;
    for path in repo::entries(folder)? {
        if path.is_dir() {
            find(&path, found)?;
        } else if path
            .extension()
            .is_some_and(|extension| extension == "yaml")
        {
            let objects = yaml::read(&path)?;
            has_installation |= objects
                .iter()
                .any(|it| it["kind"] == "EnvironmentConfig" && it["metadata"]["name"] == "slipway");
            if objects.iter().any(is_claim) {
                claims.push(path);
            } else if objects
                .iter()
                .any(|object| matches!(text(&object["kind"]), "Composition" | "EnvironmentConfig"))
            {
                beside.insert(path);
            }
        }
    }
    if !has_installation {
        beside.insert(repo::path("examples/settings.yaml"));
    }
    for claim in claims {
        let name = claim
            .strip_prefix(repo::path("examples"))?
            .display()
            .to_string();
        let files: Vec<&PathBuf> = beside.iter().chain([&claim]).collect();
        let arguments: Vec<&str> = files
            .iter()
            .filter_map(|file| file.to_str())
            .chain(["-o", "json"])
            .collect();
        let run = render(&arguments, "");
        ensure!(
            run.code == 0 && !run.stderr.contains(": warning: "),
            "{name}: {}",
            run.stderr
        );
        let written = files
            .into_iter()
            .map(yaml::read)
            .collect::<Result<Vec<_>>>()?
            .concat();
        found.push(Example {
            name,
            written,
            composed: run.objects(),
        });
    }
    Ok(())
}

/// Crossplane serves a provider's kind only once a policy names it: a package's, or one in the
/// example's folder.
fn check_activated(example: &Example) -> Result<()> {
    let own = repo::path("examples")
        .join(&example.name)
        .with_file_name("activation.yaml");
    let policies = [
        yaml::read("package/meta")?,
        if own.exists() {
            yaml::read(own)?
        } else {
            Vec::new()
        },
    ]
    .concat();
    let active: Vec<&str> = policies
        .iter()
        .flat_map(|policy| items(&policy["spec"]["activate"]))
        .map(text)
        .collect();
    for object in &example.composed {
        let group = text(&object["apiVersion"])
            .split('/')
            .next()
            .unwrap_or_default();
        let name = format!("{}s.{group}", text(&object["kind"]).to_lowercase());
        ensure!(
            !group.ends_with(".upbound.io") || active.contains(&&*name),
            "{}: nothing activates {name}",
            example.name
        );
    }
    Ok(())
}

/// Installs the kind of each object, and gives those for which there is no CRD to be had.
async fn install_kinds(kube: &Kube, objects: &[&Value]) -> Result<BTreeSet<String>> {
    for kind in KINDS {
        kube.install_xrd(&yaml::read(format!("xrds/{}.yaml", kind.api().slug))?[0])
            .await?;
    }
    kube.install_crds(&[yaml::read("package/crds")?, yaml::read("package/input")?].concat())
        .await?;

    let is_upstream = |api_version: &str| {
        api_version.contains(".upbound.io/")
            || api_version.contains(".open-cluster-management.io/")
            || (api_version.contains(".crossplane.io/") && !api_version.starts_with("slipway."))
    };
    let kinds: BTreeMap<(&str, &str), Scope> = (objects.iter())
        .filter(|object| is_upstream(text(&object["apiVersion"])))
        .map(|object| {
            let scope = if object["metadata"]["namespace"].is_null() {
                Scope::Cluster
            } else {
                Scope::Namespaced
            };
            ((text(&object["apiVersion"]), text(&object["kind"])), scope)
        })
        .collect();
    let (mut crds, mut missing) = (Vec::new(), BTreeSet::new());
    for ((api_version, kind), scope) in kinds {
        match upstream_crd(api_version, kind, scope) {
            Ok(crd) => crds.push(crd),
            Err(_) if OPTIONAL_KINDS.contains(&kind) => drop(missing.insert(kind.to_owned())),
            Err(error) => return Err(error),
        }
    }
    if repo::path_from_env("SLIPWAY_UPSTREAM").is_none() {
        tools::note(
            "SLIPWAY_UPSTREAM is not set, so other projects' kinds in the examples have no schema",
        );
    } else if !missing.is_empty() {
        tools::note(&format!(
            "SLIPWAY_UPSTREAM has no CRD for these kinds of the examples: {missing:?}"
        ));
    }
    kube.install_crds(&crds).await?;
    Ok(missing)
}

async fn accept(examples: &[Example]) -> Result<()> {
    // Of its own: these kinds would slow down every other test that uses the shared one.
    let server = ApiServer::start().await?;
    let kube = server.admin()?;
    let all: Vec<&Value> = examples
        .iter()
        .flat_map(|example| example.written.iter().chain(&example.composed))
        .collect();
    let missing = install_kinds(&kube, &all).await?;
    for namespace in BTreeSet::from_iter(
        all.iter()
            .filter_map(|object| object["metadata"]["namespace"].as_str()),
    ) {
        kube.create_namespace(namespace).await?;
    }

    for example in examples {
        let steps = example
            .written
            .iter()
            .flat_map(|object| items(&object["spec"]["pipeline"]));
        let inputs = steps
            .map(|step| &step["input"])
            .filter(|input| input["kind"] == "Input");
        for object in example
            .written
            .iter()
            .chain(inputs)
            .chain(&example.composed)
        {
            let mut object = object.clone();
            if missing.contains(text(&object["kind"])) {
                continue;
            } else if object["kind"] == "Input" {
                object["metadata"] = json!({"name": "input", "namespace": "default"});
            } else if is_claim(&object) && object["metadata"]["namespace"].is_null() {
                object["metadata"]["namespace"] = "default".into();
            }
            let what = || {
                format!(
                    "{}: {} {}",
                    example.name, object["kind"], object["metadata"]["name"]
                )
            };
            kube.dry_run(&object).await.with_context(what)?;
        }
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs etcd, kube-apiserver, tofu, terraform-provider-azurerm and terraform-provider-aws"]
async fn every_example_renders_and_passes_an_api_server_and_its_modules_checks() -> Result<()> {
    let mut examples = Vec::new();
    find(&repo::path("examples"), &mut examples)?;
    for expected in [
        "aro.yaml",
        "rosa.yaml",
        "claims/aro-hardened.yaml",
        "compositions/hub-and-spoke/claim.yaml",
    ] {
        ensure!(
            examples.iter().any(|example| example.name == expected),
            "{expected} was not found"
        );
    }

    examples.iter().try_for_each(check_activated)?;

    let mut by_module: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for object in examples
        .iter()
        .flat_map(|example| &example.composed)
        .filter(|object| object["kind"] == "Workspace")
    {
        let wanted = &object["spec"]["forProvider"];
        by_module
            .entry(text(&wanted["module"]).to_owned())
            .or_default()
            .push(wanted["varmap"].clone());
    }
    let modules = tokio::task::spawn_blocking(move || {
        by_module
            .iter()
            .try_for_each(|(module, all)| varmaps::check(module, all))
    });
    accept(&examples).await?;
    modules.await?
}
