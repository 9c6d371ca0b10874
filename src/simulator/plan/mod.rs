//! What a change of the files does to the clusters that the old files stand for.
//!
//! Each old claim is taken for a cluster that is ready. The function then judges the new claim,
//! settings and Composition as an edit of that cluster, and its objects are compared.

mod capacity;
mod cluster;
mod diff;
mod effect;
mod grant;
mod hazards;
mod judge;
mod objects;
mod overlaps;
mod pool_range;
mod provider_config;
mod schedule;
mod secrecy;
mod vault_move;

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use slipway_api::{Diagnostic, Reason, access};
use slipway_engine::Engine;
use slipway_engine::layout::Footprint;

pub use self::capacity::{Capacity, Size};
use self::cluster::Context;
pub use self::schedule::PlannedUpgrade;
use super::batch::{Batch, Secrets};
use super::{ObjectId, Sources};
use crate::parallel::for_each;

pub const PROVIDER_CONFIG: &str = "ProviderConfig";

pub use slipway_api::effect::Consequence;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Change {
    /// A path under `spec` or `settings`, or in composed objects. Empty for the claim as a whole.
    pub field: String,
    /// The keys of those objects.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<String>,
    /// Null where there is no value.
    pub old: Value,
    pub new: Value,
    pub consequence: Consequence,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// The machine pool that it removes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool: Option<String>,
    /// The name by which it is allowed, if that is not the claim's.
    #[serde(skip)]
    pub allowed_as: Option<String>,
}

/// All that changes for one claim, or for one ProviderConfig.
#[derive(Debug, Serialize)]
pub struct Planned {
    pub kind: String,
    /// A ProviderConfig has its API group here.
    pub namespace: String,
    pub name: String,
    /// The worst of its changes.
    pub consequence: Consequence,
    pub changes: Vec<Change>,
    /// What the claim will be warned of, and is not now.
    pub warnings: Vec<Diagnostic>,
    #[serde(skip_serializing_if = "Capacity::is_unchanged")]
    pub capacity: Capacity,
    /// Whether the hub will give the new cluster its range from the address pool.
    #[serde(rename = "rangeFromPool", skip_serializing_if = "std::ops::Not::not")]
    pub is_range_from_pool: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upgrade: Option<PlannedUpgrade>,
}

impl Planned {
    /// What must be allowed by name: the whole as `namespace/kind/name`, and a pool with its name
    /// after that.
    pub fn losses(&self) -> Vec<String> {
        let own = name_of(&self.namespace, &self.kind, &self.name);
        let losses = self
            .changes
            .iter()
            .filter_map(|change| match change.consequence {
                Consequence::Destroys => Some(change.allowed_as.as_ref().unwrap_or(&own).clone()),
                Consequence::RemovesPool => Some(format!("{own}/{}", change.pool.as_ref()?)),
                _ => None,
            });
        Vec::from_iter(std::collections::BTreeSet::from_iter(losses))
    }

    pub fn is_refused(&self) -> bool {
        self.changes
            .iter()
            .any(|change| change.consequence == Consequence::Refused)
    }
}

/// The name that the command line uses for a claim.
fn name_of(namespace: &str, kind: &str, name: &str) -> String {
    format!("{namespace}/{kind}/{name}").to_lowercase()
}

#[derive(Default)]
struct Found {
    changes: Vec<Change>,
    /// The warnings that the old claim does not have.
    warnings: Vec<Diagnostic>,
    capacity: Capacity,
    /// What the cluster will use, if it is new.
    created: Option<Footprint>,
    upgrade: Option<PlannedUpgrade>,
}

impl Found {
    fn of(changes: Vec<Change>) -> Self {
        Self {
            changes,
            ..Self::default()
        }
    }

    fn refused(mut changes: Vec<Change>, diagnostics: Vec<Diagnostic>) -> Self {
        refuse(&mut changes, diagnostics);
        Self::of(changes)
    }
}

/// The old files and the new.
struct Sides<'a> {
    old: Batch<'a>,
    new: Batch<'a>,
}

/// What the files cannot tell a plan. Each name has the form `NAMESPACE/KIND/NAME`.
#[derive(Clone, Copy)]
pub struct Premises<'a> {
    /// The clusters that are to run on without their claims.
    pub released: &'a [String],
    /// The claims that have yet to adopt their clusters, and so can be corrected in any field.
    pub unadopted: &'a [String],
}

/// The claims and ProviderConfigs for which anything changes, the worst first.
pub fn plan(engine: &Engine, old: &Sources, new: &Sources, premises: Premises<'_>) -> Vec<Planned> {
    // A Secret that only one side holds must not look like a change.
    let [old_side, new_side] =
        [old, new].map(|sources| Batch::new(engine, sources, Secrets::MadeUp));
    let sides = Sides {
        old: old_side,
        new: new_side,
    };
    let clusters = pairs([&old.claims, &new.claims], |it| {
        id(it.kind.api().kind, &it.namespace, &it.name)
    });
    let grants = pairs([&old.accesses, &new.accesses], |it| {
        id(access::KIND, &it.namespace, &it.name)
    });
    let added = clusters
        .iter()
        .filter_map(|(_, [old, new])| new.filter(|_| old.is_none()));
    let context = Context::new(&sides, added, premises);

    let mut found = for_each(&clusters, |(_, [old, new])| context.compare(*old, *new));
    overlaps::judge(&sides, &clusters, &mut found);
    let of_clusters = clusters.iter().zip(found);
    let mut all = Vec::from_iter(of_clusters.map(|((id, _), found)| planned(id, found)));
    all.extend(old.provider_configs.iter().map(|(key, configs)| {
        let found = provider_config::compare(
            configs,
            new.provider_configs.get(key).map_or(&[], Vec::as_slice),
        );
        planned(&id(PROVIDER_CONFIG, &key.0, &key.1), found)
    }));
    all.extend(for_each(&grants, |(id, [old, new])| {
        planned(id, grant::compare(&sides, *old, *new))
    }));
    let mut all: Vec<Planned> = all.into_iter().flatten().collect();
    all.sort_by(|a, b| {
        (b.consequence, &a.namespace, &a.name).cmp(&(a.consequence, &b.namespace, &b.name))
    });
    all
}

fn id(kind: &str, namespace: &str, name: &str) -> ObjectId {
    ObjectId {
        kind: kind.to_owned(),
        namespace: namespace.to_owned(),
        name: name.to_owned(),
    }
}

fn pairs<T>(
    sides: [&Vec<T>; 2],
    id_of: impl Fn(&T) -> ObjectId,
) -> Vec<(ObjectId, [Option<&T>; 2])> {
    let mut pairs: BTreeMap<ObjectId, [Option<&T>; 2]> = BTreeMap::new();
    for (side, claims) in sides.into_iter().enumerate() {
        claims
            .iter()
            .for_each(|claim| pairs.entry(id_of(claim)).or_default()[side] = Some(claim));
    }
    pairs.into_iter().collect()
}

fn planned(
    id: &ObjectId,
    Found {
        changes,
        warnings,
        capacity,
        created,
        upgrade,
    }: Found,
) -> Option<Planned> {
    let consequence = changes.iter().map(|change| change.consequence).max()?;
    let ObjectId {
        kind,
        namespace,
        name,
    } = id.clone();
    Some(Planned {
        kind,
        namespace,
        name,
        consequence,
        changes,
        warnings,
        capacity,
        is_range_from_pool: created.is_some_and(|it| it.is_range_from_pool),
        upgrade,
    })
}

impl Change {
    fn of_claim(consequence: Consequence, why: impl Into<String>) -> Self {
        let (old, new) = (Value::Null, Value::Null);
        Self {
            field: String::new(),
            objects: Vec::new(),
            old,
            new,
            consequence,
            why: Some(why.into()),
            pool: None,
            allowed_as: None,
        }
    }

    fn judge(&mut self, consequence: Consequence, why: impl Into<String>) {
        (self.consequence, self.why) =
            (consequence, Some(why.into()).filter(|why| !why.is_empty()));
    }
}

/// Marks every change as refused. Each error is attached to the change that it is about, or is
/// listed by itself.
fn refuse(changes: &mut Vec<Change>, diagnostics: Vec<Diagnostic>) {
    changes
        .iter_mut()
        .for_each(|change| change.judge(Consequence::Refused, ""));
    let is_within = |inner: &str, outer: &str| {
        inner
            .strip_prefix(outer)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    for Diagnostic {
        field,
        reason,
        message,
        remedy,
        ..
    } in diagnostics
    {
        let is_about = |change: &&mut Change| {
            change.why.is_none()
                && field.contains('.')
                && (is_within(&field, &change.field) || is_within(&change.field, &field))
        };
        if reason == Reason::UnknownField {
            let holders = changes
                .iter_mut()
                .filter(|it| is_within(&field, &it.field) || is_within(&it.field, &field));
            holders.for_each(Change::hide_values);
        }
        let why = format!("{message}.\nRemedy: {remedy}.");
        match changes.iter_mut().find(is_about) {
            Some(change) if change.field == field => change.why = Some(why),
            Some(change) => change.why = Some(format!("{field}: {why}")),
            None => changes.push(Change::of_claim(
                Consequence::Refused,
                format!("{field}: {why}"),
            )),
        }
    }
    let held = changes.iter_mut().filter(|change| change.why.is_none());
    held.for_each(|change| change.why = Some("Held back until the rest is put right.".to_owned()));
}
