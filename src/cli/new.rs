//! `slipway new`

use std::fmt::Write;

use serde_json::Value;
use slipway_api::claim::{API_VERSION, ClaimApi, Progress};
use slipway_api::names::is_dns_label;
use slipway_clouds::{aro, rosa};
use slipway_manifest as manifest;

const WIDTH: usize = 110;

/// Prints a claim to start from, with the most used fields explained in comments.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  slipway new rosa > claim.yaml\n  \
                        slipway new aro ledger -n payments --region swedencentral")]
pub struct Arguments {
    #[arg(value_enum, ignore_case = true)]
    kind: Kind,
    /// The claim's name. It cannot change later.
    #[arg(default_value = "my-cluster", value_parser = name)]
    name: String,
    /// The claim's namespace [default: none, so that kubectl chooses].
    #[arg(long, short, value_parser = name)]
    namespace: Option<String>,
    /// The AWS or Azure region.
    #[arg(long, value_parser = name)]
    region: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Aro,
    Rosa,
}

fn name(text: &str) -> Result<String, &'static str> {
    is_dns_label(text).then(|| text.to_owned()).ok_or("use at most 63 lower-case letters, digits and inner hyphens")
}

/// Fields with a value that is valid beside all the others. What they mean comes from the schema.
const OPTIONAL_ON_ARO: &[(&str, &str)] = &[
    ("version", "4.20.15"),
    ("ingressVisibility", "Public"),
    ("subnet", "10.1.0.0/20"),
    ("workers", "{count: 3, machineSize: Standard_D4s_v5}"),
];
const OPTIONAL_ON_ROSA: &[(&str, &str)] = &[
    ("version", "4.19.20"),
    ("apiServerVisibility", "Private"),
    ("machineCidr", "10.1.0.0/16"),
    ("workers", "{count: 3, machineSize: m5.xlarge}"),
    ("machinePools", "{apps: {machineSize: m5.2xlarge, autoscaling: {min: 3, max: 9}}}"),
];
const OPTIONAL_ON_BOTH: &[(&str, &str)] = &[("tags", "{team: payments}"), ("deletionProtection", "false")];

pub fn run(Arguments { kind, name, namespace, region }: &Arguments) -> String {
    let quoted = |text: &str| manifest::to_yaml(&text.into()).trim_end().to_owned();
    let (api, usual_region, optional) = match kind {
        Kind::Aro => (&aro::API, "westeurope", OPTIONAL_ON_ARO),
        Kind::Rosa => (&rosa::API, "eu-west-1", OPTIONAL_ON_ROSA),
    };
    let mut text = comment("", api.description);
    text += &comment(
        "",
        &format!("`slipway validate` checks this file, and `kubectl explain {}.spec` lists every field.", api.slug),
    );
    let _ = writeln!(text, "apiVersion: {API_VERSION}\nkind: {}\nmetadata:\n  name: {}", api.kind, quoted(name));
    text.extend(namespace.iter().map(|namespace| format!("  namespace: {}\n", quoted(namespace))));
    text += "spec:\n";

    let schema = (api.spec_schema)();
    let mut field = |field: &str, mark: &str, value: &str| {
        let _ = writeln!(text, "{}  {mark}{field}: {value}\n", comment("  ", &explanation(api, &schema, field)));
    };
    field(api.region_field, "", &quoted(region.as_deref().unwrap_or(usual_region)));
    if let Kind::Aro = kind {
        field("servicePrincipalSecret", "", &format!("{{secretName: {name}-principal, key: principal.json}}"));
        field("apiServerVisibility", "", "Public");
    }
    optional.iter().chain(OPTIONAL_ON_BOTH).for_each(|(name, value)| field(name, "#", value));
    text.trim_end().to_owned() + "\n"
}

fn explanation(api: &ClaimApi, schema: &Value, field: &str) -> String {
    let is_its = |path: &str| path.split('.').next() == Some(field);
    let from = api.fixed().filter(|fixed| fixed.field.is_some_and(is_its)).map(|fixed| fixed.from).min();
    let fixed = match from {
        None => "",
        Some(Progress::Built | Progress::Published) => " Fixed once the cluster is built.",
        Some(_) => " Fixed once the build has begun.",
    };
    format!("{}{fixed}", schema["properties"][field]["description"].as_str().unwrap_or_default())
}

fn comment(indent: &str, words: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in words.split_whitespace() {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("{indent}# {word}")),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}
