//! The layout of a ROSA cluster.

mod admin;
mod advice;
mod catalog;
mod cloud_rules;
mod defaults;
mod network;
mod pools;
mod relabelling;
mod security;
mod upgrade;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Serialize;
use slipway_api::claim::Progress;
use slipway_api::rosa::{API, ControlPlaneType, RosaSpec, Visibility};
use slipway_api::shape::{Shape, schema_of};
use slipway_api::{Diagnostic, Diagnostics, Reason};

use self::network::Network;
use self::pools::Site;
use super::{
    Case, ClaimKind, Common, CopiedField, Footprint, KindProfile, Layout, Pins, Polling, Recovery, Refusal, Used,
    modules, read_spec,
};

const DOMAIN_PREFIX_LENGTH: usize = 15;
const ROLE_PREFIX_LENGTH: usize = 32;
const MODULE_REVISION: u32 = 3;
const COPIED_FIELDS: &[CopiedField] = &[
    // AWS refuses a zone's name beside its id.
    CopiedField { api_version: "ec2.aws.upbound.io/v1beta1", kind: "Subnet", field: "availabilityZone" },
    // This is its NAT gateway's, which a new gateway does not have.
    CopiedField { api_version: "ec2.aws.upbound.io/v1beta1", kind: "EIP", field: "networkInterface" },
];

pub struct Rosa;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Values {
    #[serde(flatten)]
    common: Common,
    /// The AWS region.
    region: String,
    /// Whether the control plane runs in the cluster's own account.
    is_classic: bool,
    /// The first part of the cluster's domain. The whole is the Workspace's output clusterDomain.
    domain_prefix: String,
    /// The start of the names of the cluster's IAM roles.
    role_prefix: String,
    #[serde(flatten)]
    network: network::Values,
    #[serde(flatten)]
    workers: pools::Values,
    #[serde(flatten)]
    upgrade: upgrade::Values,
    #[serde(flatten)]
    security: security::Values,
}

impl ClaimKind for Rosa {
    fn profile(&self) -> &'static KindProfile {
        static PROFILE: LazyLock<KindProfile> = LazyLock::new(|| KindProfile {
            api: &API,
            cloud: "aws",
            secret_field: "adminSecret",
            placeholder_secret: r#"{"admin_username": "placeholder", "admin_password": "Placeholder-0000"}"#,
            ignored_fields: &[],
            inputs: &[admin::INPUTS[0], admin::INPUTS[1], super::sign_on::INPUT],
            blueprint: include_str!("../../../../../compositions/rosa/blueprint.yaml"),
            module: modules::ROSA,
            module_imports: modules::ROSA_IMPORTS,
            module_revision: MODULE_REVISION,
            routes: super::routes::ROSA,
            copied_fields: COPIED_FIELDS,
            spec_shape: Shape::of::<RosaSpec>(),
            layout_schema: schema_of::<Values>,
            diagnoses: advice::DIAGNOSES,
        });
        &PROFILE
    }

    fn check_tags(&self, tags: &std::collections::BTreeMap<String, String>, diagnostics: &mut Diagnostics) {
        catalog::check_tags(tags, diagnostics);
    }

    fn tag_keepers(&self) -> &'static [super::TagKeeper] {
        super::tags::ROSA_KEEPERS
    }

    fn reserved_tag_prefixes(&self) -> &'static [&'static str] {
        &["red-hat-", "rosa_", "operator_name"]
    }

    fn cloud_refusals(&self, case: &Case<'_>) -> Vec<Diagnostic> {
        cloud_rules::refusals(case)
    }

    fn module_keeps_sign_on(&self) -> bool {
        true
    }

    fn displaced_defaults(&self, written: &serde_json::Value, defaults: &serde_json::Value) -> Vec<String> {
        defaults::displaced(written, defaults)
    }

    fn lay_out(&self, case: &Case<'_>, pins: &mut Pins<'_>, diagnostics: &mut Diagnostics) -> Option<Layout> {
        let spec: RosaSpec = read_spec(case, &API);
        case.settings.aws.check(diagnostics);
        catalog::check_tags(&case.settings.tags, diagnostics);

        let region = pins.keep_value("region", diagnostics, || spec.region.clone());
        region.iter().for_each(|region| catalog::warn_of_unknown_region(region, diagnostics));
        let kind = pins.keep_unless("controlPlaneType", ControlPlaneType::Hosted, diagnostics, |_| {
            Some(spec.control_plane_type.unwrap_or_default())
        });
        let is_classic = kind == Some(ControlPlaneType::Classic);
        let network = Network::decide(&spec, case.settings, pins, diagnostics);
        if case.progress < Progress::Workspace || case.refusal == Some(Refusal::Build) {
            network.check(is_classic, diagnostics);
        }
        if is_classic && spec.billing_account.is_some() {
            let message = "is set, and a Classic cluster is always billed to its own account";
            diagnostics.error("spec.billingAccount", Reason::NotOffered, message, "leave it out");
        }

        let mut footprint = Footprint::default();
        let workers = Site { network: &network, is_classic }.lay_out(&spec, case, pins, &mut footprint, diagnostics);
        if !is_classic {
            relabelling::follow(case, pins, diagnostics);
        }
        let zones = network.places.as_ref().map_or(0, Vec::len);
        let upgrade = upgrade::lay_out(&spec, is_classic, zones, case, pins, diagnostics);
        let security = security::lay_out(&spec, is_classic, region.as_deref(), case, pins, diagnostics);
        let domain_prefix = pins.keep_value("domainPrefix", diagnostics, || {
            spec.domain.clone().unwrap_or_else(|| case.identity.short_name(DOMAIN_PREFIX_LENGTH, ""))
        });
        let role_prefix =
            pins.keep_value("rolePrefix", diagnostics, || case.identity.short_name(ROLE_PREFIX_LENGTH, ""));
        pins.keep_value("adminSupplied", diagnostics, || spec.admin_secret.is_some());
        let (inputs, prerequisites) = admin::inputs(spec.admin_secret.as_ref(), case, diagnostics);

        let (region, security) = (region?, security?);
        note_uses(&spec, &region, &network, &security, &mut footprint);
        // ROSA can report a cluster ready before it knows the console's address.
        let lacks_url = ["apiURL", "consoleURL"].iter().any(|url| (case.output)(url).is_some_and(|url| url.is_empty()));
        let polling = (lacks_url || upgrade.under_way.is_some()).then_some(Polling::Fast);
        let is_first_build = case.is_first_build();
        let taken = if is_first_build { taken(case) } else { BTreeSet::new() };
        let recovery = Recovery { is_first_build, taken, ..Recovery::default() };
        let under_way = upgrade.under_way.clone();
        let values = Values {
            common: Common::new(case),
            region,
            is_classic,
            domain_prefix: domain_prefix?,
            role_prefix: role_prefix?,
            network: network.into_values()?,
            workers: workers?,
            upgrade,
            security,
        };
        Some(Layout {
            values: serde_json::to_value(values).ok()?,
            inputs,
            prerequisites,
            unrouted: None,
            upgrade: under_way,
            footprint,
            polling,
            recovery,
        })
    }
}

/// The addresses in the module that it is to look for in the cloud.
fn taken(case: &Case<'_>) -> BTreeSet<String> {
    let mut taken = (case.failed)(Reason::AlreadyExists);
    // The plan that imports a cluster fails this way if the claim was edited meanwhile. The next must import it too.
    if case.refusal == Some(Refusal::FixedValue) {
        taken.insert("rhcs_cluster_rosa_hcp.this[0]".to_owned());
    }
    taken
}

/// All of the footprint but the workers.
fn note_uses(spec: &RosaSpec, region: &str, network: &Network, security: &security::Values, footprint: &mut Footprint) {
    let used = |field: &str, value: &String| Used::new(field, value.clone());
    footprint.region = Some(Used::new("spec.region", region.to_owned()));
    let endpoints = [("spec.apiServerVisibility", network.api), ("spec.ingressVisibility", network.ingress)];
    footprint
        .public
        .extend(endpoints.iter().filter(|(_, is)| *is == Some(Visibility::Public)).map(|(at, _)| (*at).into()));
    footprint.ranges.extend(network.machines.map(|range| Used::new("spec.machineCidr", range)));
    if let Some(existing) = &network.existing {
        let private = existing.private_subnet_ids.iter().map(|id| used("spec.existingNetwork.privateSubnetIds", id));
        let public =
            existing.public_subnet_ids.iter().flatten().map(|id| used("spec.existingNetwork.publicSubnetIds", id));
        footprint.existing_networks.extend(private.chain(public));
    }
    footprint.encryption_keys.extend(security::keys(&security.encryption).map(|(field, key)| used(field, key)));
    footprint.billing_accounts.extend(spec.billing_account.iter().map(|id| used("spec.billingAccount", id)));
    footprint
        .permissions_boundaries
        .extend(spec.permissions_boundary.iter().map(|arn| used("spec.permissionsBoundary", arn)));
    footprint.domains.extend(spec.domain.iter().map(|domain| used("spec.domain", domain)));
}
