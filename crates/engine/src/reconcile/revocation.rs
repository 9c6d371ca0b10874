//! Takes away the group bindings that the platform has revoked, even while the cluster's claim is
//! refused.
//!
//! Nothing is applied after a Fatal result, so a typo in the claim would be a way to keep a role.
//! So for one reconcile the refusal is not Fatal: it repeats every object as it is, and the
//! ClusterLogin with fewer rights.

use serde::Deserialize;
use serde_json::{Value, json};
use slipway_api::roles::OutOfPolicy;
use slipway_api::sign_on::{GroupRole, SignOnSettings, SignOnSpec};
use slipway_api::{Diagnostic, Diagnostics, merge};
use slipway_blueprint::hold_whole;
use slipway_wire as wire;
use slipway_wire::proto::Severity;

use super::{hold, ownership};
use crate::layout::sign_on;
use crate::observed::{Inventory, Observed};
use crate::record::Record;
use crate::request::{Layers, Request, Required};
use crate::response::{self, Answer, Verdict};

/// The ClusterLogin's entry in the built-in blueprints.
const BUILT_IN: &str = "cluster-login";

/// Which group bindings the platform allows a cluster.
struct AllowedGroups {
    /// The claim's, as it was last accepted.
    claimed: Vec<GroupRole>,
    allowed: Vec<GroupRole>,
    /// Whether the Composition may bind groups of its own, of which the settings know nothing.
    has_own_groups: bool,
}

/// What the cluster's ClusterLogins say, as they were last written.
pub fn sign_on_in_force(inventory: &Inventory<'_>) -> sign_on::InForce {
    let login = inventory
        .get(BUILT_IN)
        .filter(|login| login.cluster.is_some());
    let name = login.and_then(|login| {
        login
            .object
            .at(&["spec", "forProvider", "identityProvider", "name"])?
            .as_str()
    });
    sign_on::InForce {
        name: name.map(str::to_owned),
        groups: inventory.values().filter_map(groups_of).flatten().collect(),
    }
}

fn groups_of(object: &Observed<'_>) -> Option<Vec<GroupRole>> {
    if object.kind != "ClusterLogin" || object.cluster.is_none() || object.is_terminating {
        return None;
    }
    Vec::deserialize(
        object
            .object
            .at(&["spec", "forProvider", "groups"])?
            .to_json(),
    )
    .ok()
}

/// Refuses a cluster's claim, but lets a revocation through.
pub fn refused_but_revoking(request: &Request<'_>, errors: Vec<Diagnostic>) -> Answer {
    let narrowed = narrowed_logins(request);
    if narrowed.is_empty() {
        return hold::refused(request, errors);
    }
    let mut answer = hold::refused(request, errors.clone());
    let mut revoking = answer.response.clone();
    revoking
        .results
        .retain(|result| result.severity() != Severity::Fatal);
    hold::repeat_observed(&mut revoking, request);
    for (key, login) in narrowed {
        if let Some(held) = revoking
            .desired
            .as_mut()
            .and_then(|desired| desired.resources.get_mut(&key))
        {
            held.resource = Some(wire::encode(&login).into());
        }
    }
    if revoking.requirements.is_some() && response::check_size(&revoking).is_ok() {
        answer = Answer {
            response: revoking,
            verdict: Verdict::Composed {
                warnings: Vec::new(),
                obstacles: errors,
            },
        };
    }
    answer
}

/// By key, the ClusterLogins that bind more than is allowed, each with the excess taken out.
fn narrowed_logins(request: &Request<'_>) -> Vec<(String, Value)> {
    let inventory = request.observed();
    let logins = inventory
        .iter()
        .filter(|(key, _)| !request.is_from_earlier_step(key));
    let logins: Vec<_> = logins
        .filter_map(|(key, login)| Some((key, login, groups_of(login)?)))
        .collect();
    if logins.is_empty() {
        return Vec::new();
    }
    let Some(allowed) = AllowedGroups::read(request, &inventory) else {
        return Vec::new();
    };
    let narrowed = logins.into_iter().filter_map(|(key, login, bound)| {
        let is_laid_out = key == BUILT_IN && !allowed.has_own_groups;
        let kept: Vec<GroupRole> = bound
            .iter()
            .filter_map(|group| allowed.narrow(group, is_laid_out))
            .collect();
        let mut object = wire::decode(&hold_whole(login.object))
            .ok()
            .filter(|_| kept != bound)?;
        merge(
            &mut object,
            json!({"spec": {"forProvider": {"groups": kept}}}),
        );
        Some((key.to_string(), object))
    });
    narrowed.collect()
}

impl AllowedGroups {
    /// `None` while the settings, or the cluster's objects, may not be what the platform means them
    /// to be.
    fn read(request: &Request<'_>, inventory: &Inventory<'_>) -> Option<Self> {
        let (kind, claim) = (request.kind().ok()?, request.composite.claim().ok()?);
        let record =
            ownership::read_record(inventory.get(Record::KEY)?, kind.api().slug, claim).ok()?;
        // Crossplane would forget an object that has vanished, and the guards need its reference to
        // the builder's object.
        let mut builders = request
            .composite
            .references()
            .filter(|it| it.kind == kind.builder().object_kind());
        let is_seen = |kind: &str, name: &str| {
            inventory
                .values()
                .any(|it| it.kind == kind && it.name == name)
        };
        let is_whole = record
            .irreplaceable
            .values()
            .all(|it| is_seen(&it.kind, &it.name))
            && builders.all(|it| is_seen(it.kind, it.name));

        let mut diagnostics = Diagnostics::default();
        let input = request.input(&mut diagnostics.errors).ok()?;
        let mut required = Required::new(&request.message.required_resources, request.reader);
        let merged = Layers::ask(&mut required, claim.namespace).merge(
            request.engine,
            input.settings,
            &mut diagnostics.errors,
        );
        let settings = SignOnSettings::deserialize(&merged.value["signOn"]).ok()?;
        settings.check(&mut diagnostics);
        let has_all_layers = required.is_complete() && record.layers.is_subset(&merged.layers);
        if !is_whole || !has_all_layers || !diagnostics.errors.is_empty() {
            return None;
        }

        let claimed = SignOnSpec::deserialize(&record.spec["signOn"])
            .unwrap_or_default()
            .groups;
        let is_kept = |group: &&GroupRole| {
            settings.out_of_policy != Some(OutOfPolicy::Revoke)
                || settings.roles.excess("", "", group.rights()).is_none()
        };
        let mut allowed = settings.groups.clone();
        claimed
            .iter()
            .filter(is_kept)
            .for_each(|group| sign_on::add(&mut allowed, group.clone()));
        let patched = input
            .patches
            .get(BUILT_IN)
            .and_then(|patch| patch.pointer("/template/spec/forProvider/groups"));
        let has_own_groups = patched.is_some()
            || input
                .blueprint
                .is_some_and(|blueprint| blueprint.is_object());
        Some(Self {
            claimed,
            allowed,
            has_own_groups,
        })
    }

    /// What is left of a binding. The result never has more rights. `is_laid_out` says that the
    /// binding came from the claim or the settings.
    fn narrow(&self, bound: &GroupRole, is_laid_out: bool) -> Option<GroupRole> {
        let is_same = |other: &&GroupRole| other.name == bound.name && other.role == bound.role;
        if !is_laid_out && !self.claimed.iter().any(|claimed| is_same(&claimed)) {
            return Some(bound.clone());
        }
        let namespaces = match (
            &bound.namespaces,
            &self.allowed.iter().find(is_same)?.namespaces,
        ) {
            (Some(bound), Some(allowed)) => Some(
                bound
                    .iter()
                    .filter(|name| allowed.contains(name))
                    .cloned()
                    .collect(),
            ),
            (bound, allowed) => bound.clone().or_else(|| allowed.clone()),
        };
        (!namespaces.as_ref().is_some_and(Vec::is_empty)).then(|| GroupRole {
            namespaces,
            ..bound.clone()
        })
    }
}
