//! A ROSA cluster's version and channel, as its builder is given them.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use slipway_api::claim::Progress;
use slipway_api::version::{Minor, Version};
use slipway_api::{Diagnostics, Reason};
use slipway_engine::layout::{Context, FixedValues};
use slipway_engine::outputs::{VERSION, WORKER_VERSION};

use super::claim::RosaSpec;
use super::outputs;

const RECORD_KEY: &str = "release";
const FIELD: &str = "spec.version";

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Values {
    /// The exact version that the cluster may have now, if the claim names one. It is behind the claim's while an upgrade waits.
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    /// The oldest version of any pool, once the Workspace reports it. A platform's own module need not.
    #[serde(skip_serializing_if = "Option::is_none")]
    worker_version: Option<String>,
    /// The channel that the claim asks for, if it names one.
    #[serde(skip_serializing_if = "Option::is_none")]
    channel: Option<String>,
    /// Whether the cluster has yet to report the channel. Its version waits until then.
    is_channel_pending: bool,
    /// The claim's acknowledgeUpgradeTo.
    #[serde(skip_serializing_if = "Option::is_none")]
    acknowledged_upgrade: Option<String>,
    /// The names in ROSA of the first workers' pools, if the module is to upgrade them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    default_pools: Vec<String>,
    /// The arguments that a destroy needs while there are defaultPools.
    #[serde(skip_serializing_if = "Option::is_none")]
    destroy_args: Option<[&'static str; 1]>,
    /// Set while the control plane or a pool has yet to reach its version.
    #[serde(skip)]
    pub under_way: Option<String>,
}

/// What the Workspace was last asked for.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Release {
    version: Option<String>,
    channel: Option<String>,
    is_channel_pending: bool,
    /// This stays set once a Workspace has had it, because Terraform would delete the pools that it
    /// no longer manages.
    has_default_pools: bool,
    /// Those that someone has deleted by hand, as an operator has confirmed.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    deleted_default_pools: BTreeSet<String>,
}

pub fn resolve(
    spec: &RosaSpec,
    is_classic: bool,
    zones: usize,
    context: &Context<'_>,
    fixed_values: &mut FixedValues<'_>,
    diagnostics: &mut Diagnostics,
) -> Values {
    let has_workspace = context.progress >= Progress::Workspace;
    let last: Release = has_workspace
        .then(|| fixed_values.recorded(RECORD_KEY, diagnostics))
        .flatten()
        .unwrap_or_default();
    let is_built = context.progress >= Progress::Built;
    // Reported only once the module has taken up the default pools, which a restored record may not
    // know.
    let worker_version = context.observed.output(WORKER_VERSION);
    let pools = worker_version.as_deref().and_then(Version::reported);
    if is_classic && spec.version.is_none() && spec.common.adopt.is_none() {
        let remedy = "set it to one that `rosa list versions` lists";
        diagnostics.error(
            FIELD,
            Reason::FieldNeeded,
            "is not set, and the roles of a Classic cluster are made for a version",
            remedy,
        );
    }
    let wanted = context.version().and_then(Version::read);
    let running = context.observed.output(VERSION);
    let running = running.as_deref().and_then(Version::reported);
    if let Some(minor) = spec.version.as_deref().and_then(Minor::named_in) {
        check_channel(minor, spec.channel.as_deref(), diagnostics);
    }

    let is_channel_new =
        spec.channel.is_some() && (last.is_channel_pending || spec.channel != last.channel);
    // A version that the cluster has passed must not be held back: rhcs would take its return for a
    // downgrade.
    let can_wait = is_built && wanted.is_some() && wanted >= running;
    let mut default_pools = match zones {
        1 => vec!["workers".to_owned()],
        _ => (0..zones).map(|zone| format!("workers-{zone}")).collect(),
    };
    let release = Release {
        version: context.version().map(str::to_owned),
        channel: spec.channel.clone(),
        is_channel_pending: can_wait
            && is_channel_new
            && context.observed.output(outputs::CHANNEL) != spec.channel,
        has_default_pools: last.has_default_pools
            || pools.is_some()
            || (wanted.is_some() && !is_classic),
        deleted_default_pools: deleted_by_hand(
            &default_pools,
            last.deleted_default_pools,
            context,
            diagnostics,
        ),
    };
    if release == Release::default() {
        fixed_values.forget(RECORD_KEY);
    } else {
        fixed_values.remember(RECORD_KEY, &release);
    }
    default_pools
        .retain(|pool| release.has_default_pools && !release.deleted_default_pools.contains(pool));
    let step = |what: &str, from: Option<Version>, to: Option<Version>| {
        let (from, to) = from.zip(to).filter(|(from, to)| from < to)?;
        Some(format!("Upgrading {what} from {from} to {to}."))
    };
    Values {
        under_way: step("the cluster", running, wanted)
            .or_else(|| step("the machine pools", pools, running)),
        version: release.version,
        worker_version,
        channel: release.channel,
        is_channel_pending: release.is_channel_pending,
        acknowledged_upgrade: spec.acknowledge_upgrade_to.clone(),
        default_pools,
        destroy_args: release
            .has_default_pools
            .then_some(["-var=default_pools=[]"]),
    }
}

/// Adds the default pools that are reported missing. An error is not enough by itself: were the pool there after all,
/// leaving it out would delete it.
fn deleted_by_hand(
    default_pools: &[String],
    mut known: BTreeSet<String>,
    context: &Context<'_>,
    diagnostics: &mut Diagnostics,
) -> BTreeSet<String> {
    let failed = context.observed.failed_at(Reason::DefaultPoolMissing);
    for pool in default_pools {
        let address = format!("machine_pool.default[\"{pool}\"]");
        if known.contains(pool) || !failed.iter().any(|failed| failed.ends_with(&address)) {
            continue;
        }
        match context
            .observed
            .unconfirmed(&format!("default-pool.{pool}"))
        {
            None => drop(known.insert(pool.clone())),
            Some(command) => diagnostics.warn(
                "resources.workspace",
                Reason::DefaultPoolMissing,
                format!("cannot find the first workers' pool {pool}"),
                format!("if `rosa list machinepools` does not show it either, run {command}"),
            ),
        }
    }
    known
}

/// A channel leads up to its own minor version, and no further.
fn check_channel(minor: Minor, channel: Option<&str>, diagnostics: &mut Diagnostics) {
    let Some((group, its)) = channel.and_then(|channel| channel.split_once('-')) else {
        return;
    };
    if Minor::read(its).is_some_and(|its| its < minor)
        && !diagnostics.has_error_at(FIELD)
        && !diagnostics.has_error_at("spec.channel")
    {
        let message = format!("{group}-{its} does not offer {minor}, which {FIELD} asks for");
        diagnostics.error(
            "spec.channel",
            Reason::VersionNotInChannel,
            message,
            format!("use {group}-{minor}"),
        );
    }
}
