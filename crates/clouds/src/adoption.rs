//! A claim that takes over an existing cluster. The provider compares the two, and changes nothing until they match.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use slipway_api::claim::Progress;
use slipway_api::common::AdoptSpec;
use slipway_api::fixed::Fixed;
use slipway_api::{Diagnostics, Reason, shortened};
use slipway_engine::layout::{Context, FixedValues};
use slipway_engine::outputs;

/// Whether there is a cluster to adopt decides what is composed.
pub const ADOPTS: Fixed = Fixed::since(Progress::Network, "adopts");
/// Which one it is can be corrected until it has been found.
pub const ADOPTED_ID: Fixed = Fixed::since(Progress::Workspace, "adoptedId");
const REGISTRATION_KEY: &str = "adoptedRegistration";

/// What blueprints read as `layout.adopt`.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Adoption {
    /// The id of the cluster.
    id: String,
    /// True if deleting the claim destroys the cluster, and otherwise absent.
    destroy_with_claim: Option<bool>,
    #[serde(flatten)]
    registration: Registration,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Registration {
    /// The name under which the hub had the cluster before it was adopted, if it had it.
    hub_name: Option<String>,
    /// The owner mark of that ManagedCluster, if it had one.
    hub_owner: Option<String>,
}

/// `None` for a cluster that Slipway builds. `only_for_new` are the fields that an adopted cluster has no use for.
pub fn decide(
    written: Option<&AdoptSpec>,
    only_for_new: &[&str],
    context: &Context<'_>,
    fixed_values: &mut FixedValues<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Adoption> {
    let adopts =
        fixed_values.keep_unless(ADOPTS.key, false, diagnostics, |_| Some(written.is_some()));
    if adopts != Some(written.is_some()) {
        let edit = if written.is_some() {
            "added"
        } else {
            "taken out"
        };
        let message = format!("was {edit} after the cluster's first resources were made");
        diagnostics.error(
            "spec.adopt",
            Reason::FixedField,
            message,
            "undo that; for another cluster, make another claim",
        );
        return None;
    }
    let written = written?;
    let id: String = fixed_values.keep_value(ADOPTED_ID.key, diagnostics, || written.id.clone())?;
    for field in only_for_new
        .iter()
        .filter(|field| context.spec.get(field).is_some())
    {
        let message = "is for a cluster that Slipway builds, and spec.adopt names one that exists";
        diagnostics.error(
            format!("spec.{field}"),
            Reason::FieldsConflict,
            message,
            "take it out",
        );
    }
    // A cluster that has been adopted stays so when the platform shortens the list.
    let is_adopted = context.progress >= Progress::Built
        && context
            .accepted
            .is_some_and(|spec| spec["adopt"]["id"] == *id);
    // Other limits take patterns. Here one would give away clusters that nobody has thought of.
    let adoptable = &context.settings.limits.adoptable;
    if !is_adopted
        && !adoptable.iter().any(|it| it.eq_ignore_ascii_case(&id))
        && !diagnostics.has_error_at("spec.adopt.id")
    {
        let message = format!(
            "{:?} may not be adopted in this namespace (settings.limits.adoptable)",
            shortened(&id, 400)
        );
        diagnostics.error(
            "spec.adopt.id",
            Reason::OutsideLimits,
            message,
            "ask the platform team to add it to that list",
        );
    }
    let registration = match context.observed.output(outputs::HUB_NAME) {
        Some(name) => Registration {
            hub_name: Some(name),
            hub_owner: context.observed.output(outputs::HUB_OWNER),
        },
        // A restore loses the outputs for a while, and the registration must not change its name meanwhile.
        None => fixed_values
            .recorded(REGISTRATION_KEY, diagnostics)
            .unwrap_or_default(),
    };
    if registration.hub_name.is_some() {
        fixed_values.remember(REGISTRATION_KEY, &registration);
    }
    Some(Adoption {
        id,
        destroy_with_claim: written.destroy_with_claim.filter(|it| *it),
        registration,
    })
}

/// The platform's defaults describe new clusters, so an adopted one gets only those that are not about the cloud.
pub fn displaced_defaults(written: &Value, defaults: &Value) -> Option<Vec<String>> {
    written.get("adopt")?;
    let fields = defaults
        .as_object()
        .into_iter()
        .flat_map(|defaults| defaults.keys());
    Some(
        fields
            .filter(|field| !["fleetLabels", "parameters"].contains(&field.as_str()))
            .cloned()
            .collect(),
    )
}

/// The workers outside the claim's pools, as the limits count them. An adopted cluster can have more
/// than the `first` ones that its claim describes.
pub fn workers_outside_pools(first: u32, context: &Context<'_>) -> u32 {
    let reported = context.observed.output(outputs::UNMANAGED_WORKERS);
    reported
        .and_then(|count| count.parse().ok())
        .unwrap_or(first)
}
