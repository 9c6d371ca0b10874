//! How a cluster's composed objects change, and which edit of its claim accounts for each change.

use std::collections::BTreeSet;

use serde_json::Value;
use slipway_api::effect::Edit;
use slipway_api::provider::NativeKind;
use slipway_engine::{ClusterKind, Preview};
use slipway_wire::proto::Resource;
use slipway_wire::{self as wire};

use super::Change;
use super::Consequence::{Disruptive, InPlace, Refused};
use super::diff::{self, Difference};
use super::effect::{self, FOR_PROVIDER};
use super::vault_move::Places;

/// A pool, such as `spec.forProvider.varmap.machine_pools.gpu`, is shown as one change when it is
/// added or removed.
const WHOLE_FROM: usize = 5;
/// A native object has no `varmap` above its pools.
const NATIVE_WHOLE_FROM: usize = WHOLE_FROM - 1;

/// The changes that none of the claim's `edits` accounts for, and whether any object changes at
/// all. An edit that accounts for one takes on its consequence, in `of_claim`. A move in
/// Vault does not count, because the settings that confirm it explain it.
pub fn compare(
    kind: &'static dyn ClusterKind,
    sides: [&Preview; 2],
    places: &Places,
    edits: &[Difference<'_>],
    of_claim: &mut [Change],
) -> (Vec<Change>, bool) {
    let (mut rest, mut is_touched) = (Vec::<Change>::new(), false);
    for key in BTreeSet::from_iter(sides.iter().flat_map(|side| side.desired.keys())) {
        let [old, new] = sides.map(|side| side.desired.get(key));
        if old.map(Resource::bytes) == new.map(Resource::bytes) {
            continue;
        }
        let [old, new] = [old, new].map(decoded);
        let object_kind = old["kind"]
            .as_str()
            .or(new["kind"].as_str())
            .unwrap_or_default();
        let builds_cluster = kind
            .builder()
            .builds_cluster(&sides[0].blueprint, key, object_kind);
        let whole_from = if NativeKind::named(object_kind).is_some() {
            NATIVE_WHOLE_FROM
        } else {
            WHOLE_FROM
        };
        let found = match (old.is_null(), new.is_null()) {
            (true, _) => vec![(
                Vec::new(),
                Change::of_claim(InPlace, format!("A new {object_kind}.")),
            )],
            (_, true) => vec![(
                Vec::new(),
                Change::of_claim(Disruptive, format!("This {object_kind} is deleted.")),
            )],
            _ => Vec::from_iter(
                diff::between(&old, &new, whole_from)
                    .into_iter()
                    .filter_map(|difference| {
                        let edit = Edit {
                            path: &difference.path,
                            before: &old,
                            after: &new,
                        };
                        if places.is_followed_by(&edit, &difference) {
                            return None;
                        }
                        let effect = effect::of_edit(kind, edit, builds_cluster);
                        let mut change = Change {
                            pool: effect.pool,
                            ..difference.to_change(None)
                        };
                        change.judge(effect.consequence, effect.why);
                        if object_kind == "Secret" || difference.path.last() == Some(&"env") {
                            change.hide_values();
                        }
                        Some((difference.path, change))
                    }),
            ),
        };
        for (path, change) in found {
            is_touched = true;
            let mut is_accounted_for = false;
            for (cause, _) in of_claim.iter_mut().zip(edits).filter(|(_, edit)| {
                is_cause(
                    kind,
                    &edit.path,
                    object_kind,
                    Edit {
                        path: &path,
                        before: &old,
                        after: &new,
                    },
                )
            }) {
                is_accounted_for = change.consequence < Refused;
                if (change.consequence, change.why.is_some())
                    > (cause.consequence, cause.why.is_some())
                {
                    cause.pool.clone_from(&change.pool);
                    cause.judge(change.consequence, change.why.clone().unwrap_or_default());
                }
            }
            if !is_accounted_for {
                add(&mut rest, key, change);
            }
        }
    }
    (rest, is_touched)
}

/// Whether an edit at `field` of the claim's spec is the cause of this edit of an object.
fn is_cause(kind: &dyn ClusterKind, field: &[&str], object_kind: &str, edit: Edit<'_>) -> bool {
    match (object_kind, edit.within(&FOR_PROVIDER).map(|it| it.path)) {
        ("ClusterLogin", _) => return field.starts_with(&["signOn"]),
        ("ClusterUpgrade", _) => return matches!(field, ["version" | "acknowledgeUpgradeTo"]),
        ("AroCluster", Some(["version" | "upgradeableTo"])) => return field == ["version"],
        ("AroMachinePools", Some(["tags", ..])) => return false,
        ("AroMachinePools", _) => return matches!(field, ["machinePools" | "workers", ..]),
        _ => {}
    }
    let variables = edit
        .within(&FOR_PROVIDER)
        .and_then(|arguments| kind.builder().variables_in(arguments));
    variables.is_some_and(|variables| {
        kind.api()
            .fields
            .iter()
            .any(|declared| declared.explains(field, variables))
    })
}

/// Adds a change. The same change of several objects is listed once.
fn add(changes: &mut Vec<Change>, key: &str, change: Change) {
    let is_same = |known: &Change| {
        (&known.field, &known.old, &known.new, &known.why)
            == (&change.field, &change.old, &change.new, &change.why)
    };
    match changes.iter().position(is_same) {
        Some(index) => changes[index].objects.push(key.to_owned()),
        None => changes.push(Change {
            objects: vec![key.to_owned()],
            ..change
        }),
    }
}

pub fn decoded(resource: Option<&Resource>) -> Value {
    resource
        .and_then(|resource| wire::decode(resource.bytes()).ok())
        .unwrap_or_default()
}
