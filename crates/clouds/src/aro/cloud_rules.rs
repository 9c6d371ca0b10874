//! What Azure or ARO would reject, although the XRD accepts it. The rules are those of ARO's
//! resource provider, of the OpenShift installer that it runs after it has accepted a cluster, and
//! of azurerm.

use ipnet::Ipv4Net;
use serde_json::Value;
use slipway_api::claim::Progress;
use slipway_api::rules::{field_of, overlap};
use slipway_api::version::numbers;
use slipway_api::{Diagnostic, Diagnostics, Reason, quoted};
use slipway_engine::layout::{Context, sign_on, tags};

use super::catalog;
use super::fields::{NETWORK, PODS, SERVICES, WORKERS};
use super::settings::Azure;
use super::syntax::subscription_of;
use crate::capacity;

/// The installer makes the domain's first part the cluster's name.
const MAX_CLUSTER_NAME: usize = 54;
const SHORTEST_SERVICE_PREFIX: u8 = 12;
/// ARO's installer uses the second of these ranges for the machines, and OVN uses the third for
/// masquerading.
const KEPT_BY_OPENSHIFT: [&str; 3] = ["0.0.0.0/32", "127.0.0.0/8", "169.254.0.0/17"];
const KEPT_BY_AZURE: [&str; 5] = [
    "224.0.0.0/4",
    "255.255.255.255/32",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "168.63.129.16/32",
];
/// The same in every Azure tenant, unlike the object id that the setting asks for.
const AROS_APPLICATION_ID: &str = "f1dd0a37-89c6-4e07-bcd1-ffd3d43d8875";
/// Azure allows 50. Slipway adds one, and Crossplane's provider three.
const MAX_TAGS: usize = 46;

pub fn violations(context: &Context<'_>) -> Vec<Diagnostic> {
    let (spec, mut diagnostics) = (context.spec, Diagnostics::default());
    tags::check_cloud_rules(context, MAX_TAGS, &mut diagnostics);
    // Azure counts characters, and azurerm bytes.
    for (field, ..) in
        tags::by_field(context).filter(|(_, key, value)| key.len() > 512 || value.len() > 256)
    {
        diagnostics.error(
            field,
            Reason::InvalidTag,
            "is too long",
            "use at most 512 bytes for a key, and 256 for a value",
        );
    }
    sign_on::check_cloud_rules(context, &mut diagnostics);
    // These rules apply only to the request that creates the cluster.
    if context.progress < Progress::Built && spec["adopt"].is_null() {
        check_names(spec, &mut diagnostics);
        check_ranges(spec, &mut diagnostics);
        check_version(context, &mut diagnostics);
        let object_id = Azure::of(context.settings).resource_provider_object_id;
        if object_id.is_some_and(|id| id.eq_ignore_ascii_case(AROS_APPLICATION_ID))
            && spec["existingNetwork"].is_null()
        {
            let remedy =
                format!("write what `az ad sp show --id {AROS_APPLICATION_ID} --query id` prints");
            let message = "is the resource provider's application id, not its object id";
            diagnostics.error(
                "settings.azure.resourceProviderObjectId",
                Reason::InvalidSetting,
                message,
                remedy,
            );
        }
    }
    diagnostics.errors
}

fn check_names(spec: &Value, diagnostics: &mut Diagnostics) {
    if spec["domain"]
        .as_str()
        .and_then(|domain| domain.split('.').next())
        .is_some_and(|it| it.len() > MAX_CLUSTER_NAME)
    {
        let remedy = format!("use at most {MAX_CLUSTER_NAME} characters for it");
        diagnostics.error(
            "spec.domain",
            Reason::InvalidName,
            "has a first part that is too long for ARO's installer",
            remedy,
        );
    }
    for field in ["existingNetwork.id", "encryption.diskEncryptionSetId"] {
        let subscription = field_of(spec, field)
            .and_then(Value::as_str)
            .and_then(subscription_of);
        if subscription.is_some_and(|id| id.contains(|c: char| c.is_ascii_uppercase())) {
            let message =
                "has capitals in its subscription, which ARO takes for another subscription";
            diagnostics.error(
                format!("spec.{field}"),
                Reason::InvalidName,
                message,
                "write the subscription in lower case",
            );
        }
    }
}

fn check_ranges(spec: &Value, diagnostics: &mut Diagnostics) {
    let written = |field: &str| spec[field].as_str()?.parse::<Ipv4Net>().ok();
    for (field, kept, keeper) in [
        (NETWORK.field, &KEPT_BY_AZURE[..], "Azure"),
        (PODS.field, &KEPT_BY_OPENSHIFT, "OpenShift"),
        (SERVICES.field, &KEPT_BY_OPENSHIFT, "OpenShift"),
    ] {
        let Some(range) = written(field) else {
            continue;
        };
        if let Some(clash) = kept
            .iter()
            .find(|kept| kept.parse().is_ok_and(|kept| overlap(range, kept)))
        {
            let message = format!("{range} overlaps {clash}, which {keeper} keeps for itself");
            diagnostics.error(
                format!("spec.{field}"),
                Reason::ReservedRange,
                message,
                format!("choose a range clear of {}", kept.join(", ")),
            );
        }
    }
    if let Some(range) =
        written(SERVICES.field).filter(|range| range.prefix_len() < SHORTEST_SERVICE_PREFIX)
    {
        let remedy = format!("use a /{SHORTEST_SERVICE_PREFIX} or a smaller range");
        diagnostics.error(
            "spec.serviceCidr",
            Reason::RangeSize,
            format!("{range} is too large"),
            remedy,
        );
    }
    // Private routes take one address of the workers' subnet, for their load balancer.
    let count = spec["workers"]["count"]
        .as_u64()
        .and_then(|count| u32::try_from(count).ok());
    if let Some((count, subnet)) = count
        .zip(written(WORKERS.field))
        .filter(|_| spec["ingressVisibility"] != "Public")
    {
        capacity::check_subnet(count.saturating_add(1), subnet, WORKERS.field, diagnostics);
    }
}

fn check_version(context: &Context<'_>, diagnostics: &mut Diagnostics) {
    let azure = Azure::of(context.settings);
    let (field, version) = match context.spec["version"].as_str() {
        Some(own) => ("spec.version", Some(own)),
        None => ("settings.azure.version", azure.version.as_deref()),
    };
    // The offline commands use 0.0.0 where no settings are given.
    let Some(version) = version
        .and_then(|it| numbers::<3>(it).or(numbers::<2>(it).map(|[x, y]| [x, y, 0])))
        .filter(|it| *it != [0; 3] || field == "spec.version")
    else {
        return;
    };
    if version[0] < 4 {
        diagnostics.error(
            field,
            Reason::VersionNotOffered,
            "is older than OpenShift 4",
            "choose one that `az aro get-versions` lists",
        );
    }
    for role in ["controlPlane", "workers"] {
        let size = context.spec[role]["machineSize"]
            .as_str()
            .filter(|size| catalog::needs_4_19(size));
        if let Some(size) = size.filter(|_| version < [4, 19, 0]) {
            let message = format!("{} needs OpenShift 4.19 or later", quoted(size));
            diagnostics.error(
                format!("spec.{role}.machineSize"),
                Reason::SizeNotOffered,
                message,
                format!("choose another size, or raise {field}"),
            );
        }
    }
}
