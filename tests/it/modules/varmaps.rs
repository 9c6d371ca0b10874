//! Plans a module with the varmaps that claims give it, behind mocks of the real providers.

use std::fmt::Write;

use anyhow::{Result, ensure};
use hcl::edit::structure::Body;
use serde_json::{Value, json};
use testkit::runner::substitutes::without_rhcs;
use testkit::tools::Tofu;

use super::providers::mockable_aro;
use super::source::{ARO, ROSA, address};
use super::workdir::Workdir;

/// For a module that an example brings, which may use only the AWS provider.
const OTHER_MOCKS: &str = "mock_provider \"aws\" {}\n";

/// `module` is the text in a Workspace.
pub fn check(module: &str, varmaps: &[Value]) -> Result<()> {
    // The mocks of a built-in module, and its variables from `env`, are those of its own tests.
    let setup = |tests: String| -> Result<String> {
        Ok(tests
            .parse::<Body>()?
            .into_blocks()
            .filter(|block| !block.has_ident("run"))
            .collect::<Body>()
            .to_string())
    };
    let (provider, text, mut tests) = if module == ARO.text {
        (
            "azurerm",
            mockable_aro()?,
            setup(ARO.file("tests/cluster.tftest.hcl")?)?,
        )
    } else if module == ROSA.text {
        let text = without_rhcs(ROSA.text)?;
        ("aws", text, setup(ROSA.file("tests/iam.tftest.hcl")?)?)
    } else {
        let lines: Vec<&str> = module
            .lines()
            .filter(|line| !line.contains("/rhcs\", version"))
            .collect();
        ("aws", lines.join("\n"), OTHER_MOCKS.to_owned())
    };

    let declared: Vec<String> = module
        .parse::<Body>()?
        .get_blocks("variable")
        .map(address)
        .collect();
    for (index, varmap) in varmaps.iter().enumerate() {
        writeln!(
            tests,
            "\nrun \"varmap_{index}\" {{\ncommand = plan\nvariables {{"
        )?;
        for (name, value) in varmap.as_object().into_iter().flatten() {
            // OpenTofu only warns of a value for no variable, and drops it.
            ensure!(declared.contains(name), "the module has no variable {name}");
            // A mock puts every subnet that it is asked about in one zone, and two there would be
            // refused.
            let is_looked_up =
                name == "private_subnet_ids" && varmap["availability_zones"] == json!([]);
            writeln!(
                tests,
                "{name} = {}",
                as_hcl(&if is_looked_up {
                    json!([value[0]])
                } else {
                    value.clone()
                })
            )?;
        }
        writeln!(tests, "}}\n}}")?;
    }
    let workdir = Workdir::new(Tofu::with_providers(&[provider])?, &text)?;
    workdir.files.write("varmaps.tftest.hcl", tests)?;
    let report = workdir.succeed(&["test"])?;
    ensure!(
        report.contains(&format!("Success! {} passed, 0 failed.", varmaps.len())),
        "{report}"
    );
    Ok(())
}

/// JSON is HCL, but for templates.
fn as_hcl(value: &Value) -> String {
    value.to_string().replace("${", "$${").replace("%{", "%%{")
}
