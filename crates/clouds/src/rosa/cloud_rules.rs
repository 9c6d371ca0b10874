//! What ROSA would reject, although the XRD accepts it. The rules are those of rhcs, the rosa
//! command, HyperShift and the OpenShift installer.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use serde_json::Value;
use slipway_api::claim::Progress;
use slipway_api::version::{Minor, numbers};
use slipway_api::{Diagnostic, Diagnostics, Reason, pem, quoted, shortened, suggestion};
use slipway_engine::layout::{Context, sign_on, tags};

use super::fields::{MACHINES, PODS, SERVICES};
use super::syntax::is_certificate_bundle;

const CHANNEL_GROUPS: [&str; 4] = ["stable", "fast", "candidate", "eus"];
/// Where a hosted control plane's API answers on every node.
const HOSTED_API: Ipv4Addr = Ipv4Addr::new(172, 20, 0, 1);
/// ROSA allows 15 characters, and a hosted pool's name ends in its zone's number.
const MAX_HOSTED_POOL_NAME: usize = 13;
/// HyperShift puts 32 characters before a label's key, and the result must still be a key.
const HOSTED_LABEL_PREFIX: usize = 32;
const MAX_HOSTED_TAINT_KEY: usize = 253;
/// A machine can have 25. The cluster manager adds 8 to a hosted one and at least 2 to a Classic
/// one, and Slipway 1.
const MAX_HOSTED_TAGS: usize = 16;
const MAX_CLASSIC_TAGS: usize = 22;

pub fn violations(context: &Context<'_>) -> Vec<Diagnostic> {
    let (spec, mut diagnostics) = (context.spec, Diagnostics::default());
    let is_classic = spec["controlPlaneType"] == "Classic";
    check_channel(spec, &mut diagnostics);
    if !is_classic {
        check_hosted_pools(spec, &mut diagnostics);
    }
    if spec["proxy"]["trustBundle"]
        .as_str()
        .is_some_and(|it| is_certificate_bundle(it) && !pem::are_intact(it))
    {
        let message = "has a certificate that is indented, or not whole";
        diagnostics.error(
            "spec.proxy.trustBundle",
            Reason::InvalidProxy,
            message,
            "copy it again, with no space before its lines",
        );
    }
    sign_on::check_cloud_rules(context, &mut diagnostics);
    // These rules apply only to the request that creates the cluster.
    if context.progress < Progress::Built && spec["adopt"].is_null() {
        check_version(spec, is_classic, &mut diagnostics);
        check_tags(context, is_classic, &mut diagnostics);
        if !is_classic {
            check_hosted_ranges(spec, &mut diagnostics);
        }
    }
    diagnostics.errors
}

fn check_channel(spec: &Value, diagnostics: &mut Diagnostics) {
    let Some((group, _)) = spec["channel"]
        .as_str()
        .and_then(|channel| channel.split_once('-'))
    else {
        return;
    };
    if !CHANNEL_GROUPS.contains(&group) {
        let message = format!("there is no channel group {}", quoted(group));
        diagnostics.error(
            "spec.channel",
            Reason::UnknownValue,
            message,
            suggestion(group, CHANNEL_GROUPS),
        );
    }
}

fn check_version(spec: &Value, is_classic: bool, diagnostics: &mut Diagnostics) {
    let oldest = [4, if is_classic { 11 } else { 12 }];
    let version = spec["version"]
        .as_str()
        .and_then(|text| numbers(&Minor::named_in(text)?.to_string()));
    let channel = spec["channel"]
        .as_str()
        .and_then(|channel| numbers(channel.split_once('-')?.1));
    for (field, minor) in [("spec.version", version), ("spec.channel", channel)] {
        if minor.is_some_and(|minor| minor < oldest) {
            let message = format!(
                "is older than 4.{}, the first version that ROSA could build this way",
                oldest[1]
            );
            diagnostics.error(
                field,
                Reason::VersionNotOffered,
                message,
                "choose one that `rosa list versions` lists",
            );
        }
    }
}

fn check_hosted_ranges(spec: &Value, diagnostics: &mut Diagnostics) {
    for field in [MACHINES, PODS, SERVICES].map(|range| range.field) {
        let range = spec[field]
            .as_str()
            .and_then(|text| text.parse::<Ipv4Net>().ok());
        if let Some(range) = range.filter(|range| range.contains(&HOSTED_API)) {
            let message =
                format!("{range} holds {HOSTED_API}, which a Hosted cluster keeps for its API");
            diagnostics.error(
                format!("spec.{field}"),
                Reason::ReservedRange,
                message,
                "choose another range",
            );
        }
    }
}

fn check_hosted_pools(spec: &Value, diagnostics: &mut Diagnostics) {
    for (name, pool) in spec["machinePools"].as_object().into_iter().flatten() {
        if name.len() > MAX_HOSTED_POOL_NAME {
            let message = format!(
                "{} is too long a name for a pool of a Hosted cluster",
                quoted(name)
            );
            diagnostics.error(
                "spec.machinePools",
                Reason::InvalidName,
                message,
                format!("use at most {MAX_HOSTED_POOL_NAME} characters"),
            );
        }
        let field = |part: &str| {
            format!(
                "spec.machinePools.{}.{part}",
                shortened(name, 80).escape_debug()
            )
        };
        for (key, _) in tags::entries(&pool["labels"]) {
            let (start, most) = key
                .split_once('/')
                .map_or((key, 63), |(prefix, _)| (prefix, 253));
            if start.len() + HOSTED_LABEL_PREFIX > most {
                let message = format!("the key {} is too long for a Hosted cluster", quoted(key));
                let remedy =
                    "use at most 31 characters, or a prefix such as example.com/ of at most 221";
                diagnostics.error(field("labels"), Reason::InvalidName, message, remedy);
            }
        }
        let mut taints = pool["taints"].as_array().into_iter().flatten();
        if taints.any(|taint| {
            taint["key"]
                .as_str()
                .is_some_and(|key| key.len() > MAX_HOSTED_TAINT_KEY)
        }) {
            let message = "has a key that is too long for a Hosted cluster";
            diagnostics.error(
                field("taints"),
                Reason::InvalidName,
                message,
                format!("use at most {MAX_HOSTED_TAINT_KEY} characters"),
            );
        }
    }
}

fn check_tags(context: &Context<'_>, is_classic: bool, diagnostics: &mut Diagnostics) {
    tags::check_cloud_rules(
        context,
        if is_classic {
            MAX_CLASSIC_TAGS
        } else {
            MAX_HOSTED_TAGS
        },
        diagnostics,
    );
    for (field, key, value) in tags::by_field(context) {
        let domain = key.split_once('/').map_or("", |(domain, _)| domain);
        let is_under = |parent: &str| {
            domain
                .strip_suffix(parent)
                .is_some_and(|it| it.is_empty() || it.ends_with('.'))
        };
        let mut characters = key.chars().chain(value.chars());
        if is_under("kubernetes.io")
            || is_under("openshift.io")
            || (is_classic && key.eq_ignore_ascii_case("name"))
        {
            diagnostics.error(
                field,
                Reason::InvalidTag,
                "has a key that OpenShift keeps for itself",
                "use another key",
            );
        } else if characters.any(|c| !c.is_ascii() || (c == ' ' && !is_classic)) {
            let remedy = format!(
                "use only a to z, A to Z, digits{} and _.:/=+-@",
                if is_classic { ", spaces" } else { "" }
            );
            diagnostics.error(
                field,
                Reason::InvalidTag,
                "has a character that ROSA does not take for its machines",
                remedy,
            );
        }
    }
}
