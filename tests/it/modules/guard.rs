//! `guard.tf` under real plans, applies and destroys, around a stand-in cluster that needs no
//! provider.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use testkit::tools::Tofu;

use super::source::{ARO, ROSA};
use super::workdir::Workdir;

const APPLY: &[&str] = &["apply", "-auto-approve"];
const DESTROY: &[&str] = &["destroy", "-auto-approve"];
const PLAN: &[&str] = &["plan", "-detailed-exitcode"];

/// The cloud refuses the size `huge`, before the cluster exists.
const STAND_IN: &str = r#"
variable "fixed" { type = any }

resource "terraform_data" "quota" {
  provisioner "local-exec" {
    command = var.fixed.size == "huge" ? "false" : "true"
  }
}

resource "terraform_data" "cluster" {
  depends_on = [terraform_data.quota]
}

locals {
  fixed      = var.fixed
  cluster_id = terraform_data.cluster.id
}
"#;

fn workspace(fixed: Value) -> Result<Workdir> {
    let workdir = Workdir::new(
        Tofu::with_providers(&[])?,
        &(ARO.file("guard.tf")? + STAND_IN),
    )?;
    edit(&workdir, fixed)?;
    Ok(workdir)
}

fn edit(workdir: &Workdir, fixed: Value) -> Result<()> {
    workdir
        .files
        .write("terraform.tfvars.json", json!({"fixed": fixed}).to_string())
        .map(drop)
}

/// A cluster built in an earlier second than the next plan: the guard's clock has no finer steps.
fn built(fixed: Value) -> Result<Workdir> {
    let workdir = workspace(fixed)?;
    workdir.succeed(APPLY)?;
    std::thread::sleep(Duration::from_secs(1));
    Ok(workdir)
}

fn state(workdir: &Workdir) -> Result<Value> {
    Ok(serde_json::from_slice(&std::fs::read(
        workdir.files.path().join("terraform.tfstate"),
    )?)?)
}

fn assert_destroy_finishes(workdir: &Workdir) -> Result<()> {
    workdir.succeed(DESTROY)?;
    assert_eq!(state(workdir)?["resources"], json!([]));
    Ok(())
}

#[test]
fn both_clouds_have_the_same_guard() -> Result<()> {
    assert_eq!(ARO.file("guard.tf")?, ROSA.file("guard.tf")?);
    Ok(())
}

#[test]
#[ignore = "needs tofu"]
fn every_edit_is_refused_with_both_values_until_it_is_undone() -> Result<()> {
    let original = json!({"size": "${x}", "zones": ["a", "b"], "count": 3});
    let workdir = built(original.clone())?;

    edit(
        &workdir,
        json!({"size": "large", "zones": ["b", "a"], "count": 3}),
    )?;
    let refusal = workdir.fail(APPLY)?;
    for expected in [
        r#"size is fixed once the cluster exists: it was "${x}" and is now "large". Change it back"#,
        r#"zones is fixed once the cluster exists: it was ["a","b"] and is now ["b","a"]."#,
    ] {
        assert!(refusal.contains(expected), "{refusal}");
    }
    assert!(!refusal.contains("count is fixed"), "{refusal}");

    edit(&workdir, original)?;
    assert!(workdir.succeed(PLAN)?.contains("No changes"));
    Ok(())
}

#[test]
#[ignore = "needs tofu"]
fn a_refused_edit_does_not_block_destroy() -> Result<()> {
    let workdir = built(json!({"size": "small"}))?;
    edit(&workdir, json!({"size": "large"}))?;
    workdir.fail(PLAN)?;
    assert_destroy_finishes(&workdir)
}

#[test]
#[ignore = "needs tofu"]
fn a_value_that_the_cloud_refused_can_be_corrected_and_is_then_fixed() -> Result<()> {
    let workdir = workspace(json!({"size": "huge"}))?;
    assert!(
        workdir
            .fail(APPLY)?
            .contains("local-exec provisioner error")
    );

    edit(&workdir, json!({"size": "small"}))?;
    workdir.succeed(APPLY)?;

    edit(&workdir, json!({"size": "huge"}))?;
    assert!(
        workdir
            .fail(PLAN)?
            .contains(r#"it was "small" and is now "huge""#)
    );
    Ok(())
}

#[test]
#[ignore = "needs tofu"]
fn a_newer_module_may_fix_more_values_or_fewer() -> Result<()> {
    let workdir = built(json!({"size": "small", "count": 3}))?;
    edit(&workdir, json!({"size": "small", "fips": false}))?;
    workdir.succeed(APPLY)?;

    edit(&workdir, json!({"size": "small", "fips": true}))?;
    assert!(workdir.fail(PLAN)?.contains("fips is fixed"));
    Ok(())
}

#[test]
#[ignore = "needs tofu"]
fn a_tainted_or_vanished_cluster_is_not_built_again_but_can_be_destroyed() -> Result<()> {
    for mishap in [
        &["taint", "terraform_data.cluster"][..],
        &["state", "rm", "terraform_data.cluster"],
    ] {
        let workdir = built(json!({"size": "small"}))?;
        workdir.succeed(mishap)?;
        let before = state(&workdir)?;

        let refusal = workdir.fail(APPLY)?;
        assert!(refusal.contains("will not be built again"), "{refusal}");
        assert_eq!(state(&workdir)?, before);
        assert_destroy_finishes(&workdir)?;
    }
    Ok(())
}
