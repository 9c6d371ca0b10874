//! The version that an ARO cluster is built with, and the ClusterUpgrade that takes it further.

use schemars::JsonSchema;
use serde::Serialize;
use slipway_api::claim::Progress;
use slipway_api::fixed::Fixed;
use slipway_api::version::{Minor, Version};
use slipway_api::{Diagnostics, Reason};
use slipway_engine::layout::{Context, FixedValues};
use slipway_engine::outputs;

use super::claim::AroSpec;
use super::latch::ever;

/// ARO rejects a wrong version before it makes anything, so it can be corrected until it has built.
pub const INSTALLED: Fixed = Fixed::since(Progress::Built, "version");
/// The claim has asked for another version than the one that the builder began with.
const EDITED_KEY: &str = "versionEdited";
/// The cluster has a ClusterUpgrade.
const OBJECT_KEY: &str = "hasClusterUpgrade";

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Values {
    /// The version that the cluster is installed with.
    version: String,
    /// The version that a cluster must have to be adopted. Absent once the claim has asked for another.
    #[serde(skip_serializing_if = "Option::is_none")]
    adopted_version: Option<String>,
    /// Whether the cluster has a ClusterUpgrade, as it does from its first upgrade on.
    has_cluster_upgrade: bool,
    /// The version that the cluster may be upgraded to now. Absent without a ClusterUpgrade.
    #[serde(skip_serializing_if = "Option::is_none")]
    upgrade_to: Option<String>,
    /// The same, unless the claim has a service principal: what managed identities are prepared for.
    #[serde(skip_serializing_if = "Option::is_none")]
    identities_version: Option<String>,
    /// The minor version whose upgrade a person has agreed to.
    #[serde(skip_serializing_if = "Option::is_none")]
    acknowledged_upgrade: Option<String>,
}

pub fn resolve(
    spec: &AroSpec,
    platforms_version: String,
    context: &Context<'_>,
    fixed_values: &mut FixedValues<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Values> {
    let (written, allowed) = (spec.version.as_deref(), context.version());
    let installed = fixed_values.keep_unless(
        INSTALLED.key,
        platforms_version.clone(),
        diagnostics,
        |_| Some(allowed.map_or(platforms_version, str::to_owned)),
    )?;
    let is_adopted = spec.common.adopt.is_some();
    let is_minor = written.is_some_and(|it| Minor::read(it).is_some());
    if is_adopted && is_minor && context.is_being_built {
        let message =
            "is a minor version, which would upgrade the cluster as soon as it is adopted";
        let remedy = "write the cluster's exact version or none, and change it after the adoption";
        diagnostics.error("spec.version", Reason::FieldsConflict, message, remedy);
    }

    // Until a cluster is adopted, an edit only corrects its description.
    let edits_count_from = match is_adopted {
        true => Progress::Built,
        false => Progress::Workspace,
    };
    let differs = context
        .accepted
        .is_some_and(|accepted| accepted["version"].as_str() != written);
    let reported = context.observed.output(outputs::VERSION);
    let is_reached = written.and_then(Version::read) <= reported.as_deref().and_then(Version::read);
    let is_edited = context.progress >= edits_count_from && ((differs && !is_reached) || is_minor);
    let is_edited = ever(EDITED_KEY, is_edited, fixed_values, diagnostics);

    // The builder's report counts only for a claim that has asked, so that a new release of Slipway
    // upgrades nothing. It shows a cluster that was adopted, or whose claim changed during the build.
    let is_below_allowed = |version: Option<&str>| {
        let [version, allowed] = [version, allowed].map(|it| Version::read(it?));
        version.is_some() && version < allowed
    };
    let is_due = context.progress >= Progress::Built
        && written.is_some()
        && ((!is_adopted && is_below_allowed(Some(&installed)))
            || (is_edited && is_below_allowed(reported.as_deref())));
    let has_cluster_upgrade = ever(OBJECT_KEY, is_due, fixed_values, diagnostics);
    let upgrade_to = allowed.filter(|_| has_cluster_upgrade && written.is_some());
    let identities_version = upgrade_to.filter(|_| spec.service_principal_secret.is_none());
    Some(Values {
        version: installed,
        adopted_version: written
            .filter(|_| is_adopted && !is_edited && !is_minor)
            .map(str::to_owned),
        has_cluster_upgrade,
        upgrade_to: upgrade_to.map(str::to_owned),
        identities_version: identities_version.map(str::to_owned),
        acknowledged_upgrade: context.acknowledged_upgrade().map(str::to_owned),
    })
}
