//! `tofu fmt`, `validate` and `test` on the text that Workspaces receive, with real provider
//! plugins.

use anyhow::{Context, Result, ensure};
use hcl::edit::structure::Body;
use serde_json::json;
use testkit::kube::{ApiServer, Scope};
use testkit::repo;
use testkit::runner::substitutes::{without_requirement, without_rhcs};
use testkit::tools::Tofu;

use super::source::{ARO, Module, ROSA};
use super::workdir::Workdir;

/// ARO's module for a mock of azurerm: without azapi, and without the import that a mock cannot
/// make.
pub fn mockable_aro() -> Result<String> {
    let text = ARO
        .text
        .replace(
            &ARO.file("azapi.tf")?,
            &ARO.file("tests/azapi-stand-in.tf")?,
        )
        .replace(slipway_clouds::aro::WORKSPACE.imports, "");
    Ok(without_requirement(&text, "azapi").replace("azapi_resource_action.", "terraform_data."))
}

/// Validates the module beside its example ProviderConfig, less the block of a provider that is
/// `absent`.
fn validate(workdir: &Workdir, module: Module, absent: Option<&str>) -> Result<()> {
    let spec = &module.provider_config()?["spec"];
    let configuration: Body = spec["configuration"]
        .as_str()
        .context("no configuration")?
        .parse()?;
    let blocks = configuration
        .into_blocks()
        .filter(|block| !absent.is_some_and(|name| block.has_labels(&[name])));
    let file = workdir.files.write(
        "crossplane-provider-config.tf",
        blocks.collect::<Body>().to_string(),
    )?;

    let id = "00000000-0000-0000-0000-000000000001";
    let login =
        json!({"clientId": id, "clientSecret": "none", "tenantId": id, "subscriptionId": id});
    for credentials in spec["credentials"].as_array().context("no credentials")? {
        workdir.files.write(
            credentials["filename"].as_str().context("no filename")?,
            login.to_string(),
        )?;
    }

    let report = workdir.succeed(&["validate"])?;
    ensure!(!report.contains("Warning"), "{report}");
    Ok(std::fs::remove_file(file)?)
}

fn run_tests(workdir: &Workdir, module: Module, file: &str) -> Result<()> {
    let tests = module.file(&format!("tests/{file}"))?;
    let runs = tests.parse::<Body>()?.get_blocks("run").count();
    workdir.files.write(file, tests)?;
    workdir
        .files
        .write("terraform.tfvars.json", module.file("tests/varmap.json")?)?;

    let report = workdir.succeed(&["test"])?;
    ensure!(
        report.contains(&format!("Success! {runs} passed, 0 failed.")),
        "{report}"
    );
    Ok(())
}

#[test]
#[ignore = "needs tofu"]
fn the_modules_and_their_tests_are_formatted() -> Result<()> {
    let tofu = Tofu::with_providers(&[])?;
    let output = tofu
        .command(&repo::path("compositions"))?
        .args(["fmt", "-check", "-recursive"])
        .output()?;
    let complaints = [output.stdout, output.stderr].concat();
    assert!(
        output.status.success(),
        "run `tofu fmt -recursive compositions`:\n{}",
        String::from_utf8(complaints)?
    );
    Ok(())
}

#[test]
#[ignore = "needs tofu and terraform-provider-azurerm"]
fn aro_passes_with_the_real_azurerm() -> Result<()> {
    let workdir = Workdir::new(Tofu::with_providers(&["azurerm"])?, &mockable_aro()?)?;
    validate(&workdir, ARO, Some("azapi"))?;
    run_tests(&workdir, ARO, "cluster.tftest.hcl")?;
    std::fs::remove_file(workdir.files.path().join("cluster.tftest.hcl"))?;
    run_tests(&workdir, ARO, "options.tftest.hcl")
}

#[test]
#[ignore = "needs tofu and terraform-provider-aws"]
fn the_roles_of_rosa_pass_with_the_real_aws() -> Result<()> {
    let text = without_rhcs(ROSA.text)?;
    let workdir = Workdir::new(Tofu::with_providers(&["aws"])?, &text)?;
    validate(&workdir, ROSA, Some("rhcs"))?;
    run_tests(&workdir, ROSA, "iam.tftest.hcl")
}

#[test]
#[ignore = "needs tofu, terraform-provider-aws and SLIPWAY_RHCS"]
fn all_of_rosa_passes_with_the_real_aws_and_rhcs() -> Result<()> {
    let tofu = Tofu::with_providers(&["aws", "rhcs"])?;
    let workdir = Workdir::new(tofu, ROSA.text)?;
    validate(&workdir, ROSA, None)?;
    run_tests(&workdir, ROSA, "cluster.tftest.hcl")
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and SLIPWAY_UPSTREAM"]
async fn an_api_server_accepts_the_example_provider_configs() -> Result<()> {
    let kube = ApiServer::shared().await?.admin()?;
    kube.install_real(&[(
        "opentofu.upbound.io/v1beta1",
        "ProviderConfig",
        Scope::Cluster,
    )])
    .await?;
    for module in [ARO, ROSA] {
        let stored = kube.dry_run(&module.provider_config()?).await?;
        assert_eq!(
            stored["metadata"]["name"],
            format!("slipway-{}", module.cloud)
        );
        assert_eq!(stored["spec"]["pluginCache"], false);
    }
    Ok(())
}
