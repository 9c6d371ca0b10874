//! Stand-ins for the two plugins that conda-forge lacks, written into a module in their place.
//!
//! Each azapi block becomes a built-in one that makes the same call through the
//! [`Relay`](super::Relay), under the same conditions. So all of ARO's logic runs. Without rhcs
//! only ROSA's part in AWS does, and its cluster is made up.

use anyhow::{Context, Result};
use hcl::edit::structure::{Block, Body};

use super::has_plugin;
use crate::repo;

/// The files of ROSA's module that cannot be run without the rhcs plugin.
pub const RHCS_FILES: [&str; 9] = [
    "ocm.tf",
    "admin.tf",
    "hosted.tf",
    "classic.tf",
    "cluster.tf",
    "pools.tf",
    "sign_on.tf",
    "outputs.tf",
    "import_cluster.tf",
];

pub struct Substitutes {
    pub relay_url: String,
    /// Where the made-up ROSA cluster answers.
    pub rosa_api_url: String,
    pub rosa_console_url: String,
}

impl Substitutes {
    pub fn module(&self, text: &str) -> Result<String> {
        if text.contains("Azure/azapi") && !has_plugin("azapi") {
            return self.without_azapi(text);
        }
        if text.contains("terraform-redhat/rhcs") && !has_plugin("rhcs") {
            let outputs = rosa_file("tests/outputs-stand-in.tf")?;
            let urls = format!(
                "locals {{\n  urls = [{:?}, {:?}]\n}}\n",
                self.rosa_api_url, self.rosa_console_url
            );
            // Each OIDC configuration has an issuer of its own, and IAM takes only one provider for
            // each.
            let text = without_rhcs(text)?.replace(
                "example.com/abc",
                "example.com/${terraform_data.oidc_config.id}",
            );
            return Ok([text, outputs, urls].concat());
        }
        Ok(text.to_owned())
    }

    /// A ProviderConfig's text, without the blocks of the plugins that are missing.
    pub fn configuration(&self, text: &str) -> Result<String> {
        let is_missing = |block: &Block| {
            block.has_ident("provider")
                && ["azapi", "rhcs"]
                    .iter()
                    .any(|it| block.has_labels(&[it]) && !has_plugin(it))
        };
        Ok(text
            .parse::<Body>()?
            .into_blocks()
            .filter(|block| !is_missing(block))
            .collect::<Body>()
            .to_string())
    }

    fn without_azapi(&self, text: &str) -> Result<String> {
        let is_azapi = |block: &Block| {
            block
                .labels
                .first()
                .is_some_and(|kind| kind.as_str().starts_with("azapi_"))
        };
        let (calls, rest): (Vec<Block>, Vec<Block>) =
            text.parse::<Body>()?.into_blocks().partition(is_azapi);
        let mut text = without_requirement(&Body::from_iter(rest).to_string(), "azapi");
        for call in &calls {
            let (kind, name) = (call.labels[0].as_str(), call.labels[1].as_str());
            if call.has_ident("data") {
                let reply = format!("jsondecode(data.terraform_remote_state.{name}.outputs.reply)");
                text = text.replace(&format!("data.{kind}.{name}.output"), &reply);
                text = text.replace(
                    &format!("data.{kind}.{name}.sensitive_output"),
                    &format!("sensitive({reply})"),
                );
                text += &self.read(name, call)?;
            } else {
                text += &self.action(name, call)?;
            }
        }
        Ok(text.replace("azapi_resource_action.", "terraform_data."))
    }

    fn read(&self, name: &str, call: &Block) -> Result<String> {
        let id = attribute(call, "resource_id").context("no resource_id")?;
        let request = match attribute(call, "action") {
            Some(action) => format!("POST${{{id}}}/${{{action}}}"),
            None => format!("GET${{{id}}}"),
        };
        Ok(format!(
            r#"
            data "terraform_remote_state" "{name}" {{
              backend = "http"
              config  = {{ address = "{}/state/{request}", retry_max = 0 }}
            }}
            "#,
            self.relay_url
        ))
    }

    fn action(&self, name: &str, call: &Block) -> Result<String> {
        let (id, method) = attribute(call, "resource_id")
            .zip(attribute(call, "method"))
            .context("no request")?;
        let (body, url) = (
            attribute(call, "body").unwrap_or("null".into()),
            &self.relay_url,
        );
        let kept = ["for_each", "depends_on"]
            .map(|it| attribute(call, it).map(|value| format!("{it} = {value}")));
        let [for_each, depends_on] = kept.map(Option::unwrap_or_default);
        let is_at_destroy = attribute(call, "when").is_some();
        let (when, ignored) = if is_at_destroy {
            ("when = destroy", "[]")
        } else {
            ("", "all")
        };
        Ok(format!(
            r#"
            resource "terraform_data" "{name}" {{
              {for_each}
              {depends_on}
              input = {{ url = "{url}/call/${{{method}}}${{{id}}}", body = nonsensitive(sensitive(jsonencode({body}))) }}
              provisioner "local-exec" {{
                {when}
                command     = "curl --silent --fail-with-body --data \"$BODY\" \"$URL\""
                environment = {{ URL = self.input.url, BODY = self.input.body }}
              }}
              lifecycle {{
                ignore_changes = {ignored}
              }}
            }}
            "#
        ))
    }
}

fn attribute(block: &Block, name: &str) -> Option<String> {
    block
        .body
        .get_attribute(name)
        .map(|attribute| attribute.value.to_string().trim().to_owned())
}

fn rosa_file(name: &str) -> Result<String> {
    Ok(std::fs::read_to_string(
        repo::path("compositions/rosa/module").join(name),
    )?)
}

/// Today's ROSA module, as far as it is in AWS.
pub fn without_rhcs(module: &str) -> Result<String> {
    let mut text = without_requirement(module, "rhcs");
    for file in RHCS_FILES {
        text = text.replace(&rosa_file(file)?, "");
    }
    Ok(text + &rosa_file("tests/rhcs-stand-in.tf")?)
}

/// The module without this plugin's line in `required_providers`.
pub fn without_requirement(module: &str, plugin: &str) -> String {
    let requirement = format!("/{plugin}\", version");
    module
        .split_inclusive('\n')
        .filter(|line| !line.contains(&requirement))
        .collect()
}
