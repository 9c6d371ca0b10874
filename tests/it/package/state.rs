//! The example ProviderConfigs' state encryption, with the real OpenTofu and a local backend in
//! place of the cloud's.

use anyhow::{Context, Result};
use hcl::edit::structure::Body;
use testkit::kube::{items, text};
use testkit::process::Scratch;
use testkit::tools::Tofu;
use testkit::yaml;

use super::run;

#[test]
#[ignore = "needs tofu"]
fn state_is_off_the_hub_and_unreadable_without_the_passphrase() -> Result<()> {
    let tofu = Tofu::with_providers(&[])?;
    for (folder, backend) in [
        ("hub/4-settings/aro", "azurerm"),
        ("hub/4-settings/rosa", "s3"),
        ("onboarding", "s3"),
    ] {
        let spec = yaml::read(format!("examples/{folder}/workspace.yaml"))?[0]["spec"].take();
        assert_eq!(spec["pluginCache"], false);
        let configuration: Body = text(&spec["configuration"]).parse()?;
        let mut terraform = configuration
            .get_blocks("terraform")
            .next()
            .context("no terraform block")?
            .clone();
        assert!(terraform.body.remove_blocks("backend")[0].has_labels(&[backend]));

        let files = Scratch::new()?;
        files.write("config.tf", Body::from_iter([terraform]).to_string())?;
        files.write("main.tf", r#"output "password" { value = "canary" }"#)?;
        let set_secrets = |value: &str| {
            items(&spec["credentials"])
                .iter()
                .try_for_each(|it| files.write(text(&it["filename"]), value).map(drop))
        };
        let tofu = |args: &[&str]| run(tofu.command(files.path())?.args(args));
        set_secrets("the first long passphrase\n")?;
        tofu(&["init"])?;
        tofu(&["workspace", "new", "prod"])?;
        tofu(&["apply", "-auto-approve"])?;
        let state = std::fs::read_to_string(
            files
                .path()
                .join("terraform.tfstate.d/prod/terraform.tfstate"),
        )?;
        assert!(
            state.contains("encrypted_data") && !state.contains("canary"),
            "{state}"
        );

        // An editor's line break at the end of the Secret must not lock the state away.
        set_secrets("the first long passphrase")?;
        assert_eq!(tofu(&["output", "-raw", "password"])?, "canary");
        set_secrets("another long passphrase")?;
        assert!(
            tofu(&["apply", "-auto-approve"])
                .is_err_and(|error| error.to_string().contains("decrypt"))
        );
    }
    Ok(())
}
