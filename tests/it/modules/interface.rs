//! The modules' variables and outputs are those in the tables of the manual, on which a platform's
//! own module is based.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::source::{ARO, Module, ROSA, References, address};

const PAGE: &str = include_str!("../../../docs/reference/modules.md");

/// The variables that steer a run and describe no cluster. The tables leave them out.
const STEERING: [&str; 5] = [
    "first_build",
    "importing",
    "leaving",
    "pause_seconds",
    "taken",
];

/// The cells of each row of the first table under a heading.
fn table(heading: &str) -> Vec<Vec<&'static str>> {
    let is_row = |line: &&str| line.starts_with('|');
    PAGE.lines()
        .skip_while(|line| line.trim_start_matches('#').trim() != heading)
        .skip_while(|line| !is_row(line))
        .take_while(is_row)
        .skip(2)
        .map(|row| row.trim_matches('|').split('|').map(str::trim).collect())
        .collect()
}

/// The names in a cell such as "`username`, `password`".
fn names(cell: &str) -> impl Iterator<Item = String> {
    cell.split(", ").map(|name| name.trim_matches('`').into())
}

/// The variables whose edit `fixed.tf` refuses.
fn fixed(module: Module) -> Result<BTreeSet<String>> {
    let references = References::in_body(&module.file("fixed.tf")?.parse()?);
    let variables = references.into_iter().filter(|names| names[0] == "var");
    Ok(variables.map(|names| names[1].clone()).collect())
}

/// A variable that is in neither `fixed.tf` nor the manual could replace a cluster unnoticed.
#[test]
fn every_variable_is_fixed_unless_the_manual_says_what_an_edit_does() -> Result<()> {
    for module in [ARO, ROSA] {
        let fixed = fixed(module)?;
        let mut declared = BTreeMap::new();
        for variable in module.body()?.get_blocks("variable") {
            let name = address(variable);
            let is_required = !variable.body.has_attribute("default");
            if !STEERING.contains(&name.as_str()) {
                declared.insert(name.clone(), (is_required, fixed.contains(&name)));
            }
        }
        let mut documented = BTreeMap::new();
        for row in table(&module.cloud.to_uppercase()) {
            let facts = (row[1] == "Yes", row[2] == "Refused");
            documented.extend(names(row[0]).map(|name| (name, facts)));
        }
        assert_eq!(declared, documented, "(is required, is fixed)");
    }
    Ok(())
}

#[test]
fn the_outputs_are_those_in_the_manual_and_only_credentials_are_sensitive() -> Result<()> {
    for module in [ARO, ROSA] {
        let mut declared = BTreeMap::new();
        for output in module.body()?.get_blocks("output") {
            let flag = output.body.get_attribute("sensitive");
            let is_sensitive = flag.and_then(|flag| flag.value.as_bool()) == Some(true);
            declared.insert(address(output), is_sensitive);
        }
        let mut documented = BTreeMap::new();
        for row in table("Outputs") {
            if row[1] == "Both" || row[1].eq_ignore_ascii_case(module.cloud) {
                documented.extend(names(row[0]).map(|name| (name, row[2] == "Yes")));
            }
        }
        assert_eq!(declared, documented, "is sensitive");

        declared.retain(|_, is_sensitive| *is_sensitive);
        assert_eq!(
            Vec::from_iter(declared.into_keys()),
            ["kubeconfig", "password", "username"]
        );
    }
    Ok(())
}
