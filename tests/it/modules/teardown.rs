//! The runner's script before a destroy, around a stand-in cluster that state may lack.

use std::process::Output;

use anyhow::Result;
use testkit::tools::Tofu;

use super::script::{SHIPPED_FLAGS, call_script, install_real_tofu};
use super::workdir::Workdir;

/// The cloud has a cluster while the file `cluster` exists, and shows its id once there is a file
/// `id`.
const STAND_IN: &str = r#"
variable "name" {}
variable "leaving" { default = false }

# slipway: probe terraform_data.issuer
resource "terraform_data" "issuer" {}

# Only a resource that is declared can have a provisioner, so the cloud's refusal stands under the probe's other name.
resource "terraform_data" "issuer_alone" {
  provisioner "local-exec" {
    when    = destroy
    command = "test ! -f cluster"
  }
}

resource "terraform_data" "role" {
  depends_on = [terraform_data.issuer]
  provisioner "local-exec" {
    when    = destroy
    command = "echo role >>deleted"
  }
}

# slipway: cluster terraform_data.cluster
resource "terraform_data" "cluster" {
  depends_on = [terraform_data.role]
  provisioner "local-exec" {
    when    = destroy
    command = "sleep 1 && rm cluster && echo cluster >>deleted"
  }
}

# slipway: import terraform_data.cluster
import {
  for_each = toset(var.leaving ? [for name in fileset(".", "id") : file(name)] : [])
  to       = terraform_data.cluster
  id       = each.value
}
"#;

/// The cloud has the cluster, and state has all up to `last_saved`.
fn built_up_to(last_saved: &str) -> Result<Workdir> {
    let workdir = Workdir::new(Tofu::with_providers(&[])?, STAND_IN)?;
    workdir.succeed(&[
        "apply",
        "-auto-approve",
        "-var=name=a b",
        &format!("-target=terraform_data.{last_saved}"),
    ])?;
    workdir.files.write("cluster", "")?;
    Ok(workdir)
}

fn destroy(workdir: &Workdir) -> Result<Output> {
    install_real_tofu(&workdir.files)?;
    call_script(
        &workdir.files,
        SHIPPED_FLAGS,
        "destroy -no-color -auto-approve -input=false '-var=name=a b'",
    )
}

/// Destroys, and gives what has been deleted, in order.
fn finish(workdir: &Workdir) -> Result<String> {
    let output = destroy(workdir)?;
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    assert_eq!(workdir.succeed(&["state", "list"])?, "");
    Ok(std::fs::read_to_string(
        workdir.files.path().join("deleted"),
    )?)
}

fn waits(workdir: &Workdir) -> Result<()> {
    let output = destroy(workdir)?;
    assert!(
        !output.status.success()
            && String::from_utf8_lossy(&output.stderr).contains("test ! -f cluster")
    );
    assert!(!workdir.files.path().join("deleted").exists());
    assert_eq!(
        workdir.succeed(&["state", "list"])?,
        "terraform_data.issuer terraform_data.role"
    );
    Ok(())
}

#[test]
#[ignore = "needs tofu"]
fn a_cluster_that_state_has_goes_before_its_role() -> Result<()> {
    assert_eq!(finish(&built_up_to("cluster")?)?, "cluster\nrole\n");
    Ok(())
}

#[test]
#[ignore = "needs tofu"]
fn a_cluster_that_state_lacks_keeps_its_role_until_it_is_found_and_deleted() -> Result<()> {
    let workdir = built_up_to("role")?;
    waits(&workdir)?;
    // A run that is killed leaves the probe under its other name.
    workdir.succeed(&[
        "state",
        "mv",
        "terraform_data.issuer",
        "terraform_data.issuer_alone",
    ])?;
    waits(&workdir)?;
    workdir.files.write("id", "abc123")?;
    assert_eq!(finish(&workdir)?, "cluster\nrole\n");
    Ok(())
}

#[test]
#[ignore = "needs tofu"]
fn a_teardown_goes_on_once_a_person_has_deleted_the_cluster() -> Result<()> {
    let workdir = built_up_to("role")?;
    waits(&workdir)?;
    std::fs::remove_file(workdir.files.path().join("cluster"))?;
    assert_eq!(finish(&workdir)?, "role\n");
    Ok(())
}

#[test]
#[ignore = "needs tofu"]
fn a_newer_module_that_was_never_applied_holds_no_teardown_up() -> Result<()> {
    let with_index = STAND_IN.replace(r#""cluster" {"#, "\"cluster\" {\n  count = 1");
    let renamed = STAND_IN
        .replace("terraform_data.role", "terraform_data.worker")
        .replace(r#""role" {"#, r#""worker" {"#);
    let renamed =
        renamed + "moved {\n  from = terraform_data.role\n  to = terraform_data.worker\n}\n";
    for (last_saved, module, deleted) in [
        ("cluster", with_index, "cluster\nrole\n"),
        ("role", renamed, "role\n"),
    ] {
        let workdir = built_up_to(last_saved)?;
        workdir.files.write("main.tf", module)?;
        assert_eq!(finish(&workdir)?, deleted);
    }
    Ok(())
}
