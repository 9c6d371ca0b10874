//! The plan for one cluster's claim.

use std::collections::BTreeMap;

use serde_json::Value;
use slipway_api::rules::field_of;
use slipway_api::{Diagnostic, Reason, claim_leaves_cluster, merge, nested, orphans};
use slipway_engine::Preview;
use slipway_workspace::loss_between;

use super::Consequence::{Creates, Destroys, Disruptive, InPlace, NoEffect, Releases, RemovesPool};
use super::diff::{self, Difference};
use super::judge::{Judge, concerns};
use super::pool_range::{with_named_range, without_example_range};
use super::schedule::{self, PlannedUpgrade};
use super::vault_move::{Places, is_about_place};
use super::{Capacity, Change, Found, Premises, Sides, Size, hazards, name_of, objects};
use crate::simulator::networks::pool_in;
use crate::simulator::{Age, Claim, envelope};

/// A pool, such as `machinePools.gpu`, is shown as one change when it is added or removed.
const WHOLE_FROM: usize = 2;
/// Those of Crossplane's fields that a tenant may choose, each with its default.
const POLICIES: [(&str, &str); 2] = [
    ("compositeDeletePolicy", "Foreground"),
    ("compositionUpdatePolicy", "Automatic"),
];

/// What the plan of one cluster needs to know about the whole change.
pub struct Context<'a> {
    sides: &'a Sides<'a>,
    /// The claims that only the new files have, by each of their marks.
    added: BTreeMap<String, &'a Claim>,
    premises: Premises<'a>,
}

/// Two keys by which to know a claim again: its name, which survives a move to another namespace,
/// and its namespace and spec, which survive a rename.
fn marks(claim: &Claim) -> [String; 2] {
    let kind = claim.kind.api().kind;
    [
        format!("{kind} {}", claim.name),
        format!("{kind} {} {}", claim.namespace, claim.source.spec()),
    ]
}

impl<'a> Context<'a> {
    pub fn new(
        sides: &'a Sides<'a>,
        added: impl DoubleEndedIterator<Item = &'a Claim>,
        premises: Premises<'a>,
    ) -> Self {
        Self {
            sides,
            added: added
                .rev()
                .flat_map(|claim| marks(claim).map(|mark| (mark, claim)))
                .collect(),
            premises,
        }
    }

    pub fn compare(&self, old: Option<&Claim>, new: Option<&Claim>) -> Found {
        let mut found = match (old, new) {
            (Some(old), Some(new)) => {
                let is_unadopted =
                    both_adopt(old, new) && self.premises.unadopted.contains(&name_of_claim(new));
                edit(self.sides, old, new, is_unadopted)
            }
            (Some(old), None) => self.deletion(old),
            (None, Some(new)) => creation(self.sides, new, Vec::new()),
            (None, None) => Found::default(),
        };
        if let Some((old, new)) = old.zip(new) {
            found
                .changes
                .extend(hazards::of_claim(self.sides, old, new));
        }
        if !found.changes.is_empty() {
            let sides = [(old, &self.sides.old), (new, &self.sides.new)].into_iter();
            let written = sides.filter_map(|(claim, side)| {
                Some([claim?.source.spec(), side.sources.settings(claim?)])
            });
            found.hide_secrets_of(&written.flatten().collect::<Vec<_>>());
        }
        found
    }

    fn deletion(&self, claim: &Claim) -> Found {
        let is_protected = claim.source.spec()["deletionProtection"] != false;
        let is_released = self.premises.released.contains(&name_of_claim(claim));
        if is_released && is_protected {
            let why = format!(
                "The claim is gone, and the cluster runs on. The hub refuses to prune the claim until you run:\nslipway release -n {} {}/{}",
                claim.namespace,
                claim.kind.api().slug,
                claim.name
            );
            return Found::of(vec![Change::of_claim(Releases, why)]);
        }
        let protection = if is_protected {
            "\nThe hub refuses the deletion until spec.deletionProtection: false has been applied."
        } else {
            ""
        };
        if claim_leaves_cluster(&claim.source.spec()) {
            let why = format!(
                "The claim is gone, and the adopted cluster runs on. Its entry in Vault goes, and so do its sign-on and its place in the fleet if the claim gave it those.{protection}"
            );
            return Found::of(vec![Change::of_claim(Releases, why)]);
        }
        let lost = if claim.source.spec()["adopt"].is_object() {
            "the adopted cluster and its credentials. Its network and its roles stay"
        } else {
            "the cluster, its network and its credentials"
        };
        let mut why = format!("The claim is gone, and with it go {lost}.");
        if is_released {
            why += "\nIt cannot be released while spec.deletionProtection is false: the prune would come first.";
        }
        // A plan cannot know whether the cluster survives with only these objects, so it still
        // reports a destruction.
        let cluster = self.sides.old.of_new(claim, Age::Running).ok();
        let objects = Vec::from_iter(cluster.iter().flat_map(|cluster| cluster.desired.values()));
        let is_orphaned = |object: Value| {
            orphans(
                &object["spec"]["deletionPolicy"],
                &object["spec"]["managementPolicies"],
            )
        };
        let orphaned = objects
            .iter()
            .filter(|object| is_orphaned(objects::decoded(Some(object))))
            .count();
        if orphaned > 0 {
            why += &format!(
                "\nIts Composition leaves {orphaned} of its {} objects in place, unmanaged.",
                objects.len()
            );
        }
        if let Some(Claim {
            namespace, name, ..
        }) = marks(claim).iter().find_map(|mark| self.added.get(mark))
        {
            why += &format!(
                "\nA claim cannot be renamed or moved: {namespace}/{name} would be a new, empty cluster."
            );
        }
        why += protection;
        let old = cluster
            .as_ref()
            .map(|cluster| Size::of(&cluster.footprint))
            .unwrap_or_default();
        Found {
            capacity: Capacity {
                old,
                new: Size::default(),
            },
            ..Found::of(vec![Change::of_claim(Destroys, why)])
        }
    }
}

/// `changes` are the differences from an old claim that cannot have built anything.
fn creation(sides: &Sides<'_>, claim: &Claim, mut changes: Vec<Change>) -> Found {
    let ties = envelope::revision_ties(&claim.source);
    match sides.new.of_new(claim, Age::New) {
        Ok(preview) if ties.is_empty() && schedule::has_ended(&preview.spec) => {
            let why = "Builds nothing, because its end date has passed.";
            Found {
                warnings: preview.warnings,
                ..Found::of(vec![Change::of_claim(NoEffect, why)])
            }
        }
        Ok(preview) if ties.is_empty() => {
            changes
                .iter_mut()
                .for_each(|change| change.judge(Creates, ""));
            let adoption = adoption_by(&claim.source.spec());
            // An adopted cluster's nodes run already.
            let size = if adoption.is_some() {
                Size::default()
            } else {
                Size::of(&preview.footprint)
            };
            let mut why = adoption.unwrap_or_else(|| "Builds a new cluster.".to_owned());
            if preview.footprint.is_range_from_pool
                && let Some(pool) = pool_in(&sides.new.sources.settings(claim))
            {
                why += &format!(
                    "\nIts range will be assigned from the address pool: a free /{} in {}.",
                    pool.prefix_length,
                    pool.ranges.join(", ")
                );
            }
            if let Some(end) = schedule::end_in(&preview.spec) {
                why += &format!("\nIt is destroyed at {end}.");
            }
            // An adopted cluster is not new, and has something to lose.
            let loses =
                !preview.spec["adopt"].is_null() && schedule::end_in(&preview.spec).is_some();
            changes.push(Change::of_claim(
                if loses { Destroys } else { Creates },
                why,
            ));
            let capacity = Capacity {
                old: Size::default(),
                new: size,
            };
            Found {
                changes,
                warnings: preview.warnings,
                capacity,
                created: Some(preview.footprint),
                upgrade: None,
            }
        }
        judged => Found::refused(changes, [ties, judged.err().unwrap_or_default()].concat()),
    }
}

fn adoption_by(spec: &Value) -> Option<String> {
    let id = spec["adopt"]["id"].as_str()?;
    let fate = if claim_leaves_cluster(spec) {
        "leave it running"
    } else {
        "destroy it"
    };
    Some(format!(
        "Adopts the running cluster {id}. Deleting the claim will {fate}."
    ))
}

fn written(claim: &Claim) -> Value {
    let mut spec = claim.source.spec();
    for (field, default) in POLICIES {
        if let Some(policy) = claim.source.document.value["spec"]
            .get(field)
            .filter(|policy| *policy != default)
        {
            spec[field] = policy.clone();
        }
    }
    spec
}

pub fn with_spec(claim: &Claim, spec: Value) -> Claim {
    let mut source = claim.source.clone();
    source.document.value["spec"] = spec;
    Claim {
        kind: claim.kind,
        namespace: claim.namespace.clone(),
        name: claim.name.clone(),
        source,
    }
}

/// The cluster that the old claim stands for, and whether that claim had to be corrected to get
/// one.
pub fn built(sides: &Sides<'_>, old: &Claim, new: &Claim) -> Option<(Preview, bool)> {
    // If the old settings are refused, the cluster may be older than their error.
    let build = |claim: &Claim| {
        sides
            .old
            .of_new(claim, Age::Running)
            .or_else(|_| sides.new.of_new(claim, Age::Running))
    };
    let (mut spec, wanted) = (old.source.spec(), new.source.spec());
    old.kind.assume_earlier_defaults(&mut spec, &wanted);
    let diagnostics = match build(&with_spec(old, spec.clone())) {
        Ok(cluster) => return Some((cluster, false)),
        Err(diagnostics) => diagnostics,
    };
    // A bad edit of a running cluster is refused, and leaves it as it was.
    for path in diagnostics
        .iter()
        .filter_map(|diagnostic| diagnostic.field.strip_prefix("spec.")?.split('[').next())
    {
        let is_known = [&spec, &wanted]
            .iter()
            .any(|spec| field_of(spec, path).is_some());
        let path = if is_known {
            path
        } else {
            path.split('.').next()?
        };
        merge(&mut spec, nested(path, Value::Null));
        merge(
            &mut spec,
            nested(path, field_of(&wanted, path).cloned().unwrap_or_default()),
        );
    }
    build(&with_spec(old, spec))
        .ok()
        .map(|cluster| (cluster, true))
}

fn edit(sides: &Sides<'_>, old: &Claim, new: &Claim, is_unadopted: bool) -> Found {
    let specs = [old, new].map(written);
    let settings = [
        sides.old.sources.settings(old),
        sides.new.sources.settings(new),
    ];
    let [was_input, input] =
        [sides.old.sources.step(old), sides.new.sources.step(new)].map(|step| {
            step.map(|(composition, index)| {
                &composition.document.value["spec"]["pipeline"][index]["input"]
            })
        });
    let [had_layers, layers] =
        [&sides.old, &sides.new].map(|side| side.sources.layers(&new.namespace).count());
    let is_platform_same = settings[0] == settings[1] && was_input == input && had_layers == layers;
    let mut ties = envelope::revision_ties(&new.source);
    ties.retain(|tie| old.source.document.get(&tie.field) != new.source.document.get(&tie.field));
    if is_platform_same && specs[0] == specs[1] && ties.is_empty() {
        return Found::default();
    }

    let edits = diff::between(&specs[0], &specs[1], WHOLE_FROM);
    let mut changes: Vec<Change> = edits
        .iter()
        .map(|edit| edit.to_change(Some("spec")))
        .collect();
    for (change, edit) in changes.iter_mut().zip(&edits) {
        let is_ignored = edit
            .path
            .first()
            .is_some_and(|field| new.kind.api().ignored_fields.contains(field));
        let is_known = edit
            .path
            .iter()
            .try_fold(&*new.kind.api().spec_shape, |shape, step| shape.step(step))
            .is_ok();
        // A password that is written by mistake ends up in such a field.
        if is_ignored || !(is_known || POLICIES.iter().any(|(policy, _)| edit.path == [*policy])) {
            change.hide_values();
        }
    }
    let cluster = if is_unadopted {
        None
    } else {
        built(sides, old, new)
    };
    let Some((built, is_corrected)) = cluster else {
        let mut found = creation(sides, new, changes);
        mark_removed_pools(&mut found.changes, &edits);
        if found.created.is_some() {
            found.changes.extend(schedule::end_of_corrected(&specs[1]));
        }
        return found;
    };
    let (built, doubt) = with_named_range(sides, old, new, built);
    let mut setting_edits = diff::between(&settings[0], &settings[1], usize::MAX);
    setting_edits.retain(|edit| concerns(new.kind, &edit.path));
    changes.extend(setting_edits.iter().map(Difference::to_change_of_setting));

    let edited = match sides.new.of_edit(new, &built) {
        Ok(edited) if ties.is_empty() => edited,
        judged => {
            let mut found =
                Found::refused(changes, [ties, judged.err().unwrap_or_default()].concat());
            found.warnings.extend(may_be_correction(sides, old, new));
            return found;
        }
    };
    let capacity = Capacity {
        old: Size::of(&built.footprint),
        new: Size::of(&edited.footprint),
    };
    let (of_claim, of_settings) = changes.split_at_mut(edits.len());
    let places = Places::between(&settings);
    let (mut of_objects, is_touched) =
        objects::compare(built.kind, [&built, &edited], &places, &edits, of_claim);
    let upgrade = PlannedUpgrade::between(&built, &edited, &name_of_claim(new), &settings[1]);
    let judge = Judge {
        upgrade: upgrade.as_ref(),
        kind: new.kind,
        specs: &specs,
        settings: &settings[1],
        input,
        is_touched,
    };
    of_claim
        .iter_mut()
        .zip(&edits)
        .for_each(|(change, edit)| judge.field(change, edit));
    of_settings
        .iter_mut()
        .zip(&setting_edits)
        .for_each(|(change, edit)| judge.setting(change, edit));
    let of_place = of_settings.iter_mut().zip(&setting_edits);
    places.judge_for_cluster(
        of_place.filter_map(|(change, edit)| is_about_place(&edit.path).then_some(change)),
    );
    // A harmless change of an object would only repeat the change of the claim that causes it.
    let is_explained = is_platform_same && specs[0]["parameters"] == specs[1]["parameters"];
    of_objects.retain(|change| !is_explained || change.consequence > InPlace);
    changes.extend(of_objects);
    // A new revision is admitted in a later change, whose plan no longer sees the text that it
    // replaces.
    if let [Some(was), Some(is)] = [was_input, input].map(|input| input?["module"]["text"].as_str())
        && was != is
        && changes.iter().all(|change| change.consequence < Destroys)
        && let Some(loss) = loss_between(was, is)
    {
        changes.push(Change::of_claim(
            Destroys,
            format!("{loss}\nThat happens once the new revision is admitted."),
        ));
    }

    let is_known = |warning: &Diagnostic| {
        built
            .warnings
            .iter()
            .any(|earlier| earlier.field == warning.field)
    };
    let warnings: Vec<Diagnostic> = edited
        .warnings
        .into_iter()
        .filter(|warning| !is_known(warning))
        .map(|warning| without_example_range(warning, &built))
        .chain(doubt)
        .collect();
    if is_corrected {
        mark_removed_pools(&mut changes, &edits);
        changes.extend(schedule::end_of_corrected(&specs[1]));
        changes.push(Change::of_claim(
            Creates,
            "The old claim is refused. If it never built a cluster, this one does.",
        ));
    } else if was_input.is_some() && input.is_none() {
        let why = "The Composition is gone. This plan holds only if the built-in one is installed in its place.";
        changes.push(Change::of_claim(Disruptive, why));
    } else if changes.is_empty() && (was_input != input || !warnings.is_empty()) {
        changes.push(Change::of_claim(
            NoEffect,
            "The Composition has changed, and gives this cluster what it has.",
        ));
    }
    Found {
        changes,
        warnings,
        capacity,
        created: None,
        upgrade,
    }
}

/// A plan takes each old claim for a ready cluster, and so refuses what corrects an adopting one.
fn may_be_correction(sides: &Sides<'_>, old: &Claim, new: &Claim) -> Option<Diagnostic> {
    (both_adopt(old, new) && sides.new.of_new(new, Age::New).is_ok()).then(|| {
        Diagnostic::new(
            "spec.adopt",
            Reason::FixedField,
            "is taken to name a cluster that is adopted already",
            format!(
                "if it is not, and this edit corrects the claim, add --unadopted {}",
                name_of_claim(new)
            ),
        )
    })
}

fn both_adopt(old: &Claim, new: &Claim) -> bool {
    [old, new]
        .iter()
        .all(|claim| claim.source.spec()["adopt"].is_object())
}

fn name_of_claim(claim: &Claim) -> String {
    name_of(&claim.namespace, claim.kind.api().kind, &claim.name)
}

/// An old claim that is refused may be a bad edit of a cluster that runs, with any of its pools.
fn mark_removed_pools(changes: &mut [Change], edits: &[Difference<'_>]) {
    for (change, edit) in changes
        .iter_mut()
        .zip(edits)
        .filter(|(change, _)| change.consequence < RemovesPool)
    {
        if let (["machinePools", name], Value::Null) = (edit.path.as_slice(), edit.new) {
            change.judge(
                RemovesPool,
                "If the pool exists, this deletes its nodes, and the pods on them.",
            );
            change.pool = Some(name.to_lowercase());
        }
    }
}
