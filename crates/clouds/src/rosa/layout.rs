//! Works out the layout of a ROSA cluster.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;
use slipway_api::claim::Progress;
use slipway_api::common::Visibility;
use slipway_api::{Diagnostics, Reason};
use slipway_engine::layout::{
    BuilderFailure, Common, Context, FixedValues, Footprint, Layout, Polling, Used,
};
use slipway_engine::outputs::{API_URL, CONSOLE_URL};
use slipway_workspace::recovery::{self, Recovery};

use super::claim::{ControlPlaneType, RosaSpec};
use super::fields::API;
use super::network::{self, Network};
use super::settings::Aws;
use super::site::Site;
use super::{admin, catalog, no_proxy, relabelling, security, upgrade, workers};
use crate::adoption::{self, Adoption};
use crate::native;

const ONLY_FOR_NEW: &[&str] = &["zones", "adminSecret", "permissionsBoundary"];
/// The native builder manages neither of these on a Classic cluster.
const ONLY_FOR_HOSTED: [&str; 2] = ["machinePools", "version"];
const DOMAIN_PREFIX_LENGTH: usize = 15;
const ROLE_PREFIX_LENGTH: usize = 32;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Values {
    #[serde(flatten)]
    common: Common,
    /// The cluster that the claim adopts, if it adopts one.
    adopt: Option<Adoption>,
    /// Whether a VersionCheck is to ask the cloud about the version. False once the cluster's own object exists.
    checks_version: bool,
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
    workers: workers::Values,
    #[serde(flatten)]
    upgrade: upgrade::Values,
    #[serde(flatten)]
    security: security::Values,
}

pub fn resolve(
    context: &Context<'_>,
    fixed_values: &mut FixedValues<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Layout> {
    let spec: RosaSpec = context.read_spec(&API);
    let aws = Aws::of(context.settings);
    aws.check(diagnostics);
    catalog::check_tags(&context.settings.tags, diagnostics);
    let adopt = adoption::decide(
        spec.common.adopt.as_ref(),
        ONLY_FOR_NEW,
        context,
        fixed_values,
        diagnostics,
    );
    let is_adopted = spec.common.adopt.is_some();

    let region = fixed_values.keep_value("region", diagnostics, || spec.region.clone());
    region
        .iter()
        .for_each(|region| catalog::warn_of_unknown_region(region, diagnostics));
    let kind = fixed_values.keep_unless(
        "controlPlaneType",
        ControlPlaneType::Hosted,
        diagnostics,
        |_| Some(spec.control_plane_type.unwrap_or_default()),
    );
    let is_classic = kind == Some(ControlPlaneType::Classic);
    let mut network = Network::decide(&spec, &aws, fixed_values, diagnostics);
    if is_adopted {
        network.take_subnets_of_adopted(context, fixed_values, diagnostics);
        check_adopted_classic(is_classic, context, diagnostics);
    } else if context.progress < Progress::Workspace
        || context.builder_failure == Some(BuilderFailure::FirstBuild)
    {
        network.check(is_classic, diagnostics);
    }
    if is_classic && spec.billing_account.is_some() {
        let message = "is set, and a Classic cluster is always billed to its own account";
        diagnostics.error(
            "spec.billingAccount",
            Reason::NotOffered,
            message,
            "leave it out",
        );
    }

    let mut footprint = Footprint::default();
    let site = Site {
        network: &network,
        is_classic,
    };
    let workers = workers::resolve(
        &site,
        &spec,
        context,
        fixed_values,
        &mut footprint,
        diagnostics,
    );
    if !is_classic {
        relabelling::follow(context, fixed_values, diagnostics);
    }
    let zones = network.places.as_ref().map_or(0, Vec::len);
    let upgrade = upgrade::resolve(&spec, is_classic, zones, context, fixed_values, diagnostics);
    let security = security::resolve(
        &spec,
        is_classic,
        region.as_deref(),
        context,
        fixed_values,
        diagnostics,
    );
    let domain_prefix = fixed_values.keep_value("domainPrefix", diagnostics, || {
        spec.domain
            .clone()
            .unwrap_or_else(|| context.identity.short_name(DOMAIN_PREFIX_LENGTH, ""))
    });
    let role_prefix = fixed_values.keep_value("rolePrefix", diagnostics, || {
        context.identity.short_name(ROLE_PREFIX_LENGTH, "")
    });
    fixed_values.keep_value("adminSupplied", diagnostics, || spec.admin_secret.is_some());
    let (inputs, prerequisites) = admin::inputs(spec.admin_secret.as_ref(), context, diagnostics);

    no_proxy::check(context.spec, context.accepted, diagnostics);

    let (region, security) = (region?, security?);
    note_uses(&spec, &region, &network, &security, &mut footprint);
    // ROSA can report a cluster ready before it knows the console's address.
    let lacks_url = [API_URL, CONSOLE_URL].iter().any(|url| {
        context
            .observed
            .output(url)
            .is_some_and(|url| url.is_empty())
    });
    let polling = (lacks_url || upgrade.under_way.is_some()).then_some(Polling::Fast);
    let is_first_build = recovery::is_first_build(context);
    let taken = if is_first_build {
        taken(context)
    } else {
        BTreeSet::new()
    };
    let recovery = Recovery {
        is_first_build,
        taken,
        ..Recovery::default()
    };
    let under_way = upgrade.under_way.clone();
    let values = Values {
        common: Common::new(context),
        adopt,
        checks_version: spec.version.is_some() && native::checks_version(context),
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
        changeable: if workers::can_be_scaled(&spec, context) {
            &[workers::COUNT_KEY]
        } else {
            &[]
        },
        footprint,
        polling,
        extra_variables: recovery.into_variables(),
    })
}

fn check_adopted_classic(is_classic: bool, context: &Context<'_>, diagnostics: &mut Diagnostics) {
    for field in ONLY_FOR_HOSTED
        .iter()
        .filter(|field| is_classic && context.spec.get(field).is_some())
    {
        let message =
            "is set, and Slipway manages no pools and no upgrades of an adopted Classic cluster";
        diagnostics.error(
            format!("spec.{field}"),
            Reason::NotOffered,
            message,
            "take it out, and use the rosa command",
        );
    }
}

/// The addresses in the module that it is to look for in the cloud.
fn taken(context: &Context<'_>) -> BTreeSet<String> {
    let mut taken = context.observed.failed_at(Reason::AlreadyExists);
    // The plan that imports a cluster fails this way if the claim was edited meanwhile. The next
    // must import it too.
    if context.builder_failure == Some(BuilderFailure::FixedValueChanged) {
        taken.insert("rhcs_cluster_rosa_hcp.this[0]".to_owned());
    }
    taken
}

/// All of the footprint but the workers.
fn note_uses(
    spec: &RosaSpec,
    region: &str,
    network: &Network,
    security: &security::Values,
    footprint: &mut Footprint,
) {
    let used = |field: &str, value: &String| Used::new(field, value.clone());
    footprint.region = Some(Used::new("spec.region", region.to_owned()));
    let endpoints = [
        ("spec.apiServerVisibility", network.api),
        ("spec.ingressVisibility", network.ingress),
    ];
    footprint.public.extend(
        endpoints
            .iter()
            .filter(|(_, is)| *is == Some(Visibility::Public))
            .map(|(at, _)| (*at).into()),
    );
    // The platform has allowed an adopted cluster as a whole, with the subnets and the keys that it has.
    let is_new = spec.common.adopt.is_none();
    footprint.ranges.extend(
        network
            .machines
            .filter(|_| is_new || spec.machine_cidr.is_some())
            .map(|range| Used::new("spec.machineCidr", range)),
    );
    if let Some(existing) = network.existing.as_ref().filter(|_| is_new) {
        let private = existing
            .private_subnet_ids
            .iter()
            .map(|id| used("spec.existingNetwork.privateSubnetIds", id));
        let public = existing
            .public_subnet_ids
            .iter()
            .flatten()
            .map(|id| used("spec.existingNetwork.publicSubnetIds", id));
        footprint.existing_networks.extend(private.chain(public));
    }
    footprint.encryption_keys.extend(
        security::keys(&security.encryption)
            .filter(|_| is_new)
            .map(|(field, key)| used(field, key)),
    );
    footprint.billing_accounts.extend(
        spec.billing_account
            .iter()
            .map(|id| used("spec.billingAccount", id)),
    );
    footprint.permissions_boundaries.extend(
        spec.permissions_boundary
            .iter()
            .map(|arn| used("spec.permissionsBoundary", arn)),
    );
    footprint
        .domains
        .extend(spec.domain.iter().map(|domain| used("spec.domain", domain)));
}
