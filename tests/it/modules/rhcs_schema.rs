//! The ROSA module against rhcs's published schema, for machines that lack the plugin.

use anyhow::{Context, Result};
use hcl::edit::expr::Expression;
use hcl::edit::structure::Body;
use serde_json::Value;
use testkit::repo;

use super::source::{ROSA, References, address};

const META_ARGUMENTS: [&str; 4] = ["count", "for_each", "depends_on", "lifecycle"];

fn schema() -> Result<Value> {
    let upstream =
        repo::path_from_env("SLIPWAY_UPSTREAM").context("SLIPWAY_UPSTREAM is not set")?;
    let text =
        std::fs::read(upstream.join("rhcs/schema.json")).context("cannot read rhcs/schema.json")?;
    let mut all: Value = serde_json::from_slice(&text)?;
    Ok(all["provider_schemas"]["registry.opentofu.org/terraform-redhat/rhcs"].take())
}

fn attributes_of<'a>(schema: &'a Value, is_data: bool, kind: &str) -> &'a Value {
    &schema[if is_data {
        "data_source_schemas"
    } else {
        "resource_schemas"
    }][kind]["block"]["attributes"]
}

fn faults(schema: &Value, module: &str) -> Result<Vec<String>> {
    let body: Body = module.parse()?;
    let mut faults = Vec::new();
    for block in body.blocks() {
        let Some(kind) = block
            .labels
            .first()
            .filter(|kind| kind.as_str().starts_with("rhcs_"))
        else {
            continue;
        };
        let place = address(block);
        let attributes = attributes_of(schema, block.has_ident("data"), kind.as_str());
        if attributes.is_null() {
            faults.push(format!("{place}: no such type"));
            continue;
        }
        let nested = block
            .body
            .blocks()
            .filter(|nested| !META_ARGUMENTS.contains(&nested.ident.as_str()));
        faults.extend(
            nested.map(|nested| format!("{place}.{}: rhcs takes no blocks", nested.ident.as_str())),
        );
        let arguments = block
            .body
            .attributes()
            .map(|argument| (argument.key.as_str(), &argument.value));
        let arguments: Vec<_> = arguments
            .filter(|(name, _)| !META_ARGUMENTS.contains(name))
            .collect();
        check_arguments(&place, attributes, &arguments, &mut faults);
    }
    let unknown = References::in_body(&body)
        .into_iter()
        .filter(|reference| !resolves(schema, &body, reference));
    faults.extend(unknown.map(|reference| format!("{}: refers to nothing", reference.join("."))));
    Ok(faults)
}

fn check_arguments(
    place: &str,
    attributes: &Value,
    arguments: &[(&str, &Expression)],
    faults: &mut Vec<String>,
) {
    for (name, attribute) in attributes.as_object().into_iter().flatten() {
        if attribute["required"] == true && arguments.iter().all(|(given, _)| given != name) {
            faults.push(format!("{place}.{name}: required"));
        }
    }
    for (name, value) in arguments {
        let attribute = &attributes[name];
        if attribute["required"] == true || attribute["optional"] == true {
            check_value(
                &format!("{place}.{name}"),
                &attribute["nested_type"]["attributes"],
                value,
                faults,
            );
        } else {
            faults.push(format!("{place}.{name}: not an argument"));
        }
    }
}

fn check_value(place: &str, nested: &Value, value: &Expression, faults: &mut Vec<String>) {
    match value {
        Expression::Conditional(choice) => {
            check_value(place, nested, &choice.true_expr, faults);
            check_value(place, nested, &choice.false_expr, faults);
        }
        Expression::Object(object) if !nested.is_null() => {
            let fields = object
                .iter()
                .map(|(key, value)| (key.as_ident().map_or("", |key| key.as_str()), value.expr()));
            check_arguments(place, nested, &fields.collect::<Vec<_>>(), faults);
        }
        _ => {}
    }
}

/// Whether a reference, if it is to something of rhcs, names a declared block and attributes that
/// it has.
fn resolves(schema: &Value, body: &Body, reference: &[String]) -> bool {
    let is_data = reference[0] == "data";
    let [kind, _name, path @ ..] = &reference[usize::from(is_data)..] else {
        return true;
    };
    if !kind.starts_with("rhcs_") {
        return true;
    }
    let target = reference[..reference.len() - path.len()].join(".");
    let attributes =
        path.iter()
            .try_fold(attributes_of(schema, is_data, kind), |attributes, name| {
                attributes
                    .get(name)
                    .map(|attribute| &attribute["nested_type"]["attributes"])
            });
    attributes.is_some() && body.blocks().any(|block| address(block) == target)
}

#[test]
#[ignore = "needs SLIPWAY_UPSTREAM"]
fn rosa_uses_only_what_rhcs_offers() -> Result<()> {
    let schema = schema()?;
    assert_eq!(faults(&schema, ROSA.text)?, [""; 0]);
    Ok(())
}

#[test]
#[ignore = "needs SLIPWAY_UPSTREAM"]
fn the_check_notices_each_kind_of_mistake() -> Result<()> {
    let schema = schema()?;
    for (right, wrong, fault) in [
        (
            r#"data "rhcs_info""#,
            r#"data "rhcs_infos""#,
            "data.rhcs_infos.current: no such type",
        ),
        (
            "cloud_region",
            "region",
            "rhcs_cluster_rosa_hcp.this.region: not an argument",
        ),
        (
            "cloud_region",
            "region",
            "rhcs_cluster_rosa_hcp.this.cloud_region: required",
        ),
        (
            "destroy_timeout",
            "api_url",
            "rhcs_cluster_rosa_hcp.this.api_url: not an argument",
        ),
        (
            "worker_role_arn",
            "arn",
            "rhcs_cluster_rosa_hcp.this.sts.instance_iam_roles.worker_role_arn: required",
        ),
        (
            "support_role_arn",
            "support",
            "rhcs_cluster_rosa_hcp.this.sts.support: not an argument",
        ),
        (
            "sts = {",
            "sts {",
            "rhcs_cluster_rosa_hcp.this.sts: rhcs takes no blocks",
        ),
        (
            "hcp.this[0].channel",
            "hcp.this[0].track",
            "rhcs_cluster_rosa_hcp.this.track: refers to nothing",
        ),
        (
            "sts_support_rh_sre_role",
            "sre",
            "data.rhcs_hcp_policies.current.account_role_policies.sre: refers to nothing",
        ),
        (
            "oidc_config.this.id",
            "oidc_config.that.id",
            "rhcs_rosa_oidc_config.that.id: refers to nothing",
        ),
    ] {
        let found = faults(&schema, &ROSA.text.replace(right, wrong))?;
        assert!(
            found.iter().any(|found| found == fault),
            "expected {fault}, found {found:?}"
        );
    }
    Ok(())
}
