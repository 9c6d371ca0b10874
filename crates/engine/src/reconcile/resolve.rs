//! Step 5: the claim's kind works out the layout, which is then checked against the cloud's and the
//! platform's rules.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use serde_json::{Map, Value};
use slipway_api::claim::Progress;
use slipway_api::input::Readiness;
use slipway_api::{Diagnostic, Diagnostics, Reason};

use super::addresses::{self, Assignment};
use super::claim::ClusterClaim;
use super::existing::Existing;
use super::revocation;
use super::schedule::Schedule;
use crate::explain::failed_addresses;
use crate::kind::ClusterKind;
use crate::layout::{
    BuilderFailure, Context, FixedValues, Footprint, Layout, Observations, fleet_labels, limits,
    sign_on, tags,
};
use crate::record::Record;
use crate::request::Stop;

#[derive(Clone, Copy)]
pub enum Mode<'a> {
    /// A reconcile for Crossplane.
    Live,
    /// A preview of the finished cluster, whatever has been observed.
    Preview(Leniency<'a>),
}

/// What a preview tolerates, because it has no hub to look at.
#[derive(Clone, Copy, Default)]
pub struct Leniency<'a> {
    /// Errors with these reasons are only warnings.
    pub reasons: &'a [Reason],
    /// Whether to take the claim for that of a cluster which is older than any rule.
    pub is_running: bool,
}

impl<'a> Mode<'a> {
    fn leniency(self) -> Leniency<'a> {
        match self {
            Self::Live => Leniency::default(),
            Self::Preview(leniency) => leniency,
        }
    }

    /// The spec whose values a new rule does not refuse.
    pub fn accepted_spec<'s>(
        self,
        claim: &'s ClusterClaim<'_>,
        existing: &'s Existing<'_>,
    ) -> Option<&'s Value> {
        existing
            .accepted_spec()
            .or(self.leniency().is_running.then_some(&claim.spec))
    }
}

pub struct Resolved {
    pub layout: Layout,
    /// The decisions that the next record keeps.
    pub fixed: Map<String, Value>,
    pub assignment: Option<Assignment>,
}

/// On success there are no errors in `diagnostics`. A refusal has all that were found, those of
/// earlier steps included.
pub fn resolve(
    claim: &ClusterClaim<'_>,
    existing: &Existing<'_>,
    schedule: &Schedule,
    module_revision: u32,
    builder_failure: Option<BuilderFailure>,
    mode: Mode<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<Resolved, Stop> {
    let (kind, prior) = (claim.kind, &existing.record);
    let assignment = addresses::assign(claim, existing, diagnostics);
    let context = Context {
        spec: &claim.spec,
        settings: &claim.settings,
        identity: &prior.identity,
        progress: existing.progress,
        builder_failure,
        is_being_built: existing.progress < Progress::Built && matches!(mode, Mode::Live),
        tenant_secret: &claim.tenant_secret.value,
        tenant_secret_version: claim.tenant_secret.resource_version,
        platform_secret: &claim.platform_secret,
        further_secrets: &claim.further_secrets,
        module_revision,
        accepted: existing.accepted_spec(),
        observed: &ExistingCluster { kind, existing },
        assigned_range: assignment.as_ref().map(|it| (it.field, it.range)),
        is_asleep: schedule.is_asleep(),
        version: schedule.upgrading.version.as_deref(),
        rotation_request: claim.rotation_request.as_deref(),
    };
    let mut fixed_values = FixedValues::new(kind.api(), prior, &context);
    let mut layout = kind.resolve(&context, &mut fixed_values, diagnostics);
    let sign_on = revocation::sign_on_in_force(&existing.inventory);
    sign_on::add_to(
        layout.as_mut(),
        kind.sign_on_entry(),
        &context,
        &prior.spec,
        &sign_on,
        diagnostics,
    );
    tags::check(kind.tag_rules(), &context, diagnostics);
    fleet_labels::check(&context, diagnostics);
    check_cloud_rules(
        kind,
        &context,
        mode.accepted_spec(claim, existing),
        diagnostics,
    );
    check_limits(kind, &context, prior, layout.as_ref(), diagnostics);

    let tolerated = diagnostics
        .errors
        .extract_if(.., |error| mode.leniency().reasons.contains(&error.reason));
    diagnostics.warnings.extend(tolerated);
    if !diagnostics.errors.is_empty() {
        return Err(claim.refuse_with(without_echoes(std::mem::take(&mut diagnostics.errors))));
    }
    let mut layout =
        layout.ok_or_else(|| Record::unreadable("its decisions do not fit together"))?;
    layout.footprint.is_range_from_pool = assignment.is_some();
    layout.upgrade = layout.upgrade.or_else(|| schedule.upgrading.under_way());
    let mut fixed = fixed_values.into_decided();
    schedule.store(&mut fixed);
    Ok(Resolved {
        layout,
        fixed,
        assignment,
    })
}

/// A value that the cloud would reject is an error. It is only a warning if the cluster was
/// accepted with that value before the rule was known.
fn check_cloud_rules(
    kind: &dyn ClusterKind,
    context: &Context<'_>,
    accepted: Option<&Value>,
    diagnostics: &mut Diagnostics,
) {
    let earlier = LazyCell::new(|| {
        accepted
            .map(|spec| kind.cloud_rule_violations(&Context { spec, ..*context }))
            .unwrap_or_default()
    });
    for violation in kind.cloud_rule_violations(context) {
        if diagnostics.has_error_at(&violation.field) {
            continue;
        }
        if earlier.contains(&violation) {
            diagnostics.warnings.push(violation);
        } else {
            diagnostics.errors.push(violation);
        }
    }
}

fn check_limits(
    kind: &dyn ClusterKind,
    context: &Context<'_>,
    prior: &Record,
    layout: Option<&Layout>,
    diagnostics: &mut Diagnostics,
) {
    let unknown = Footprint::default();
    let footprint = layout.map_or(&unknown, |layout| &layout.footprint);
    // The earlier footprint is worked out again and not recorded, so that it is known for a cluster
    // of any release.
    let earlier = || {
        let spec = context.accepted?;
        if spec == context.spec {
            return Some((spec, footprint.clone()));
        }
        let context = Context { spec, ..*context };
        let mut fixed_values = FixedValues::new(kind.api(), prior, &context);
        let earlier = kind.resolve(&context, &mut fixed_values, &mut Diagnostics::default());
        Some((
            spec,
            earlier.map(|layout| layout.footprint).unwrap_or_default(),
        ))
    };
    limits::check(
        &|patterns, value| kind.is_within_limit(patterns, value),
        context.settings,
        context.spec,
        footprint,
        earlier,
        diagnostics,
    );
}

/// A value that does not fit the schema is dropped before the rules run, and must not be reported
/// again as missing.
fn without_echoes(mut errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut dropped: Vec<String> = Vec::new();
    errors.retain(|error| {
        let is_within = |inner: &String| {
            inner
                .strip_prefix(&error.field)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let is_echo = error.field.contains('.') && dropped.iter().any(is_within);
        if matches!(
            error.reason,
            Reason::WrongType | Reason::Required | Reason::UnknownValue
        ) {
            dropped.push(error.field.clone());
        }
        !is_echo
    });
    errors
}

struct ExistingCluster<'a> {
    kind: &'static dyn ClusterKind,
    existing: &'a Existing<'a>,
}

impl Observations for ExistingCluster<'_> {
    fn output(&self, name: &str) -> Option<String> {
        self.existing
            .clusters
            .iter()
            .find_map(|cluster| cluster.outputs()?.str(name).map(str::to_owned))
    }

    fn failed_at(&self, reason: Reason) -> BTreeSet<String> {
        self.existing
            .clusters
            .iter()
            .flat_map(|cluster| failed_addresses(self.kind, cluster, reason))
            .collect()
    }

    fn unconfirmed(&self, loss: &str) -> Option<String> {
        let confirmation = &self.existing.confirmation;
        (!confirmation.covers(loss)).then(|| confirmation.command(loss))
    }

    fn is_copied(&self, value: &str) -> bool {
        let ours = self
            .existing
            .inventory
            .values()
            .filter(|object| object.cluster.is_some());
        ours.flat_map(|object| object.secret_data())
            .any(|(_, copy)| copy == value.as_bytes())
    }

    fn is_item_ready(&self, item: &str) -> bool {
        self.existing.inventory.iter().any(|(key, object)| {
            let is_for_item = key.split_once('.').is_some_and(|(_, its)| its == item);
            is_for_item && object.stage.is_some() && object.is_ready(Readiness::Ready)
        })
    }
}
