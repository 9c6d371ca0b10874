//! Where a Workspace provider's ProviderConfig keeps Terraform state. Its text is never quoted: it
//! can hold a key.

use hcl::{Block, Body};
use serde_json::Value;
use slipway_clients::hub::Fields;

use super::finding::{Code, Report};

const MODEL: &str = "as examples/hub/4-settings/*/workspace.yaml do";

pub fn check(config: &Value, is_opentofu: bool, report: &mut Report) {
    let (spec, what) = (
        &config["spec"],
        format!("the Workspaces' ProviderConfig {}", config.name()),
    );
    if spec["pluginCache"] != false {
        let message = format!(
            "{what} has the plugin cache on, with which one install blocks every other Workspace"
        );
        report.add(
            Code::PluginCacheOn,
            message,
            "set spec.pluginCache to false",
        );
    }
    let body = match hcl::parse(spec["configuration"].text()) {
        Ok(body) => body,
        Err(error) => {
            let line = if let hcl::Error::Parse(error) = error {
                error.location().line()
            } else {
                1
            };
            let message = format!("spec.configuration of {what} is not HCL at its line {line}");
            return report.add(
                Code::ConfigurationInvalid,
                message,
                "correct it; `tofu fmt` on a copy says more",
            );
        }
    };
    if setting(&body, "required_providers").is_some() {
        let message = format!(
            "{what} has a required_providers block, and the module has the only one that is allowed"
        );
        report.add(Code::ConfigurationInvalid, message, "remove the block");
    }
    let backend = setting(&body, "backend")
        .and_then(|backend| backend.labels().first())
        .map(|label| label.as_str());
    match backend.or(setting(&body, "cloud").map(Block::identifier)) {
        None | Some("local" | "inmem") => report.add(
            Code::BackendMissing,
            format!(
                "{what} names no remote backend, so state dies with the pod and its clusters are built again or leaked"
            ),
            format!("add a backend {MODEL}. If clusters exist, first copy their state out of the pod"),
        ),
        Some("kubernetes") => report.add(
            Code::BackendOnHub,
            format!("{what} keeps state in Secrets, so losing the hub loses every cluster's state"),
            format!(
                "back those Secrets up; for new clusters, use a ProviderConfig that keeps state off the hub, {MODEL}"
            ),
        ),
        Some(_) => {}
    }
    if is_opentofu && setting(&body, "encryption").is_none() {
        let message =
            format!("{what} does not encrypt state, which holds each cluster's admin password");
        let fix = format!(
            "add an encryption block {MODEL}. State that exists needs a fallback to the method `unencrypted` at first"
        );
        report.add(Code::StateUnencrypted, message, fix);
    }
}

/// A block within any `terraform` block.
fn setting<'a>(body: &'a Body, name: &str) -> Option<&'a Block> {
    let settings = body
        .blocks()
        .filter(|block| block.identifier() == "terraform");
    settings
        .flat_map(|block| block.body().blocks())
        .find(|block| block.identifier() == name)
}
