//! The group bindings that a cluster has, and taking those away that the platform has revoked while its claim is refused.
//!
//! Nothing is applied after a Fatal result, so a typo in the claim would be a way to keep a role. For one pass, then,
//! the refusal is not Fatal: it repeats every object as it is, and the ClusterLogin with fewer rights.

use serde::Deserialize;
use serde_json::{Value, json};
use slipway_api::roles::OutOfPolicy;
use slipway_api::sign_on::{GroupRole, SignOnSettings, SignOnSpec};
use slipway_api::{Diagnostic, Diagnostics, merge};
use slipway_blueprint::hold_whole;
use slipway_wire as wire;
use slipway_wire::proto::Severity;

use crate::layout::{Record, sign_on};
use crate::observed::{Inventory, Observed};
use crate::pass::Pass;
use crate::required::Required;
use crate::settings::Sources;
use crate::{Answer, Verdict, custody, response};

/// The ClusterLogin's entry in the built-in blueprints.
const BUILT_IN: &str = "cluster-login";

/// The platform's word on a cluster's groups.
struct Ruling {
    /// The claim's, as it was last accepted.
    claimed: Vec<GroupRole>,
    allowed: Vec<GroupRole>,
    /// Whether the Composition may bind groups of its own, of which the settings know nothing.
    has_own_groups: bool,
}

/// What the cluster's ClusterLogins say, as they were last written.
pub fn in_force(inventory: &Inventory<'_>) -> sign_on::InForce {
    let login = inventory.get(BUILT_IN).filter(|login| login.cluster.is_some());
    let name = login.and_then(|login| login.object.at(&["spec", "forProvider", "identityProvider", "name"])?.as_str());
    sign_on::InForce {
        name: name.map(str::to_owned),
        groups: inventory.values().filter_map(groups_of).flatten().collect(),
    }
}

fn groups_of(object: &Observed<'_>) -> Option<Vec<GroupRole>> {
    let login = Some(object).filter(|it| it.kind == "ClusterLogin" && it.cluster.is_some() && !it.is_terminating)?;
    Vec::deserialize(login.object.at(&["spec", "forProvider", "groups"])?.to_json()).ok()
}

/// Refuses a cluster's claim, but lets a revocation through.
pub fn refused(pass: &Pass<'_>, errors: Vec<Diagnostic>) -> Answer {
    let narrowed = narrowed_logins(pass);
    if narrowed.is_empty() {
        return response::refused(pass, errors);
    }
    let mut answer = response::refused(pass, errors.clone());
    let mut revoking = answer.response.clone();
    revoking.results.retain(|result| result.severity() != Severity::Fatal);
    response::hold(&mut revoking, pass);
    for (key, login) in narrowed {
        if let Some(held) = revoking.desired.as_mut().and_then(|desired| desired.resources.get_mut(&key)) {
            held.resource = Some(wire::encode(&login).into());
        }
    }
    if revoking.requirements.is_some() && response::check_size(&revoking).is_ok() {
        answer = Answer { response: revoking, verdict: Verdict::Composed { warnings: Vec::new(), obstacles: errors } };
    }
    answer
}

/// By key, those that bind more than is allowed, as they should be.
fn narrowed_logins(pass: &Pass<'_>) -> Vec<(String, Value)> {
    let inventory = pass.observed();
    let logins = inventory.iter().filter(|(key, _)| !pass.is_an_earlier_steps(key));
    let logins: Vec<_> = logins.filter_map(|(key, login)| Some((key, login, groups_of(login)?))).collect();
    let Some(ruling) = (!logins.is_empty()).then(|| Ruling::read(pass, &inventory)).flatten() else {
        return Vec::new();
    };
    let narrowed = logins.into_iter().filter_map(|(key, login, bound)| {
        let is_laid_out = key == BUILT_IN && !ruling.has_own_groups;
        let kept: Vec<GroupRole> = bound.iter().filter_map(|group| ruling.narrow(group, is_laid_out)).collect();
        let mut object = wire::decode(&hold_whole(login.object)).ok().filter(|_| kept != bound)?;
        merge(&mut object, json!({"spec": {"forProvider": {"groups": kept}}}));
        Some((key.to_string(), object))
    });
    narrowed.collect()
}

impl Ruling {
    /// `None` while the settings, or the cluster's objects, may not be what the platform means them to be.
    fn read(pass: &Pass<'_>, inventory: &Inventory<'_>) -> Option<Self> {
        let (slug, claim) = (pass.composite.claim_kind().ok()?.profile().api.slug, pass.composite.claim().ok()?);
        let record = custody::read_record(inventory.get(Record::KEY)?, slug, claim.namespace, claim.name).ok()?;
        // Crossplane would forget an object that has vanished, and the guards go by its reference to the Workspace.
        let is_seen = |kind: &str, name: &str| inventory.values().any(|it| it.kind == kind && it.name == name);
        let is_whole = record.irreplaceable.values().all(|it| is_seen(&it.kind, &it.name))
            && pass.composite.references().all(|(kind, name)| kind != "Workspace" || is_seen(kind, name));

        let mut diagnostics = Diagnostics::default();
        let input = pass.input(&mut diagnostics.errors).ok()?;
        let mut required = Required::new(&pass.request.required_resources, pass.reader);
        let merged = Sources::ask(&mut required, claim.namespace).merge(input.settings, &mut diagnostics.errors);
        let settings = SignOnSettings::deserialize(&merged.value["signOn"]).ok()?;
        settings.check(&mut diagnostics);
        if !(is_whole
            && required.is_complete()
            && diagnostics.errors.is_empty()
            && record.layers.is_subset(&merged.layers))
        {
            return None;
        }

        let claimed = SignOnSpec::deserialize(&record.spec["signOn"]).unwrap_or_default().groups;
        let is_kept = |group: &&GroupRole| {
            settings.out_of_policy != Some(OutOfPolicy::Revoke)
                || settings.roles.excess("", "", group.rights()).is_none()
        };
        let mut allowed = settings.groups.clone();
        claimed.iter().filter(is_kept).for_each(|group| sign_on::add(&mut allowed, group.clone()));
        let patched = input.patches.get(BUILT_IN).and_then(|patch| patch.pointer("/template/spec/forProvider/groups"));
        let has_own_groups = patched.is_some() || input.blueprint.is_some_and(|blueprint| blueprint.is_object());
        Some(Self { claimed, allowed, has_own_groups })
    }

    /// What is left of a binding. It never grows. `is_laid_out` says that it came from the claim or the settings.
    fn narrow(&self, bound: &GroupRole, is_laid_out: bool) -> Option<GroupRole> {
        let is_same = |other: &&GroupRole| other.name == bound.name && other.role == bound.role;
        if !is_laid_out && !self.claimed.iter().any(|claimed| is_same(&claimed)) {
            return Some(bound.clone());
        }
        let namespaces = match (&bound.namespaces, &self.allowed.iter().find(is_same)?.namespaces) {
            (Some(bound), Some(allowed)) => Some(bound.iter().filter(|name| allowed.contains(name)).cloned().collect()),
            (bound, allowed) => bound.clone().or_else(|| allowed.clone()),
        };
        (!namespaces.as_ref().is_some_and(Vec::is_empty)).then(|| GroupRole { namespaces, ..bound.clone() })
    }
}
