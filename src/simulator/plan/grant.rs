//! The plan for one `ClusterAccess`.

use serde_json::Value;
use slipway_api::access::Timestamp;
use slipway_api::composite::RESOURCE_REFS;
use slipway_api::{Diagnostic, Reason};
use slipway_engine::Verdict;

use super::Consequence::{Creates, Disruptive, InPlace, NoEffect};
use super::vault_move::{Places, is_about_place};
use super::{Change, Found, Sides, diff};
use crate::simulator::batch::Batch;
use crate::simulator::render::unreadable;
use crate::simulator::{Access, Simulator, access};

pub fn compare(sides: &Sides<'_>, old: Option<&Access>, new: Option<&Access>) -> Found {
    let Some(new) = new else {
        return Found::of(vec![Change::of_claim(
            Disruptive,
            "The claim is gone, so its access is revoked.",
        )]);
    };
    let Some(old) = old else {
        let mut simulator = access::simulate_claim(sides.new.sources, new, Timestamp::now());
        return creation(&sides.new, new, &mut simulator);
    };
    let settings = [
        access::settings(sides.old.sources, old),
        access::settings(sides.new.sources, new),
    ];
    let mut found = edit(sides, old, new, settings.each_ref().map(|it| &it["access"]));
    let places = Places::between(&settings);
    if places.is_move() {
        let mut edits = diff::between(&settings[0], &settings[1], usize::MAX);
        edits.retain(|edit| is_about_place(&edit.path));
        let mut changes = Vec::from_iter(edits.iter().map(diff::Difference::to_change_of_setting));
        places.judge_for_grant(changes.iter_mut());
        found.changes.extend(changes);
    }
    found
}

fn edit(sides: &Sides<'_>, old: &Access, new: &Access, limits: [&Value; 2]) -> Found {
    let specs = [old, new].map(|claim| claim.source.spec());
    let edits = diff::between(&specs[0], &specs[1], 2)
        .into_iter()
        .map(|edit| edit.to_change(Some("spec")));
    let of_limits = diff::between(limits[0], limits[1], usize::MAX);
    let mut changes: Vec<Change> = edits
        .chain(
            of_limits
                .iter()
                .map(|it| it.to_change(Some("settings.access"))),
        )
        .collect();
    if changes.is_empty() {
        return Found::default();
    }
    let now = Timestamp::now();
    let mut simulator = access::simulate_claim(sides.new.sources, new, now);
    let mut before = access::simulate_claim(sides.old.sources, old, now);
    let Some(granted) = reconcile(&sides.old, old, &mut before)
        .ok()
        .and_then(|_| grant_on(&before).cloned())
    else {
        return creation(&sides.new, new, &mut simulator);
    };
    simulator.composite["spec"][RESOURCE_REFS] = before.composite["spec"][RESOURCE_REFS].take();
    simulator.put(granted.clone());
    match reconcile(&sides.new, new, &mut simulator) {
        Err(diagnostics) => Found::refused(changes, diagnostics),
        Ok(warnings) => {
            let [was, is] = [Some(&granted), grant_on(&simulator)]
                .map(|it| &it.unwrap_or(&Value::Null)["spec"]["forProvider"]);
            let is_revoked =
                was["endsAt"] != is["endsAt"] && specs[0]["endsAt"] == specs[1]["endsAt"];
            for change in &mut changes {
                match change.field.split('.').nth(1) {
                    _ if was == is => change.judge(NoEffect, ""),
                    Some("access") if is_revoked => {
                        change.judge(Disruptive, "It ends the grant, or makes it shorter.")
                    }
                    Some("role" | "namespaces") => change.judge(
                        Disruptive,
                        "Whoever holds the kubeconfig gets other rights.",
                    ),
                    Some("deliverTo")
                        if !change.old.is_null() || specs[0]["deliverTo"].is_null() =>
                    {
                        change.judge(
                            Disruptive,
                            "The kubeconfig may no longer be where its consumers read it.",
                        );
                    }
                    _ => change.judge(InPlace, ""),
                }
            }
            Found {
                warnings,
                ..Found::of(changes)
            }
        }
    }
}

fn creation(side: &Batch<'_>, claim: &Access, simulator: &mut Simulator) -> Found {
    match reconcile(side, claim, simulator) {
        Ok(warnings) => {
            let spec = claim.source.spec();
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            let (role, cluster) = (text(&spec["role"]), text(&spec["clusterRef"]["name"]));
            let change = Change::of_claim(Creates, format!("Grants the role {role} on {cluster}."));
            Found {
                warnings,
                ..Found::of(vec![change])
            }
        }
        Err(diagnostics) => Found::refused(Vec::new(), diagnostics),
    }
}

/// The warnings, or why the claim is not applied.
fn reconcile(
    side: &Batch<'_>,
    claim: &Access,
    simulator: &mut Simulator,
) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
    let (mut diagnostics, warnings) = match simulator
        .reconcile(side.engine)
        .map_err(unreadable)?
        .answer
        .verdict
    {
        Verdict::Refused(diagnostics) => (diagnostics, Vec::new()),
        Verdict::Composed {
            warnings,
            obstacles,
        } => (obstacles, warnings),
        Verdict::Fetch => Default::default(),
    };
    diagnostics.retain(|diagnostic| {
        diagnostic.reason != Reason::OutsideLimits || side.knows_limits_of(claim)
    });
    if diagnostics.is_empty() {
        Ok(warnings)
    } else {
        Err(diagnostics)
    }
}

fn grant_on(simulator: &Simulator) -> Option<&Value> {
    simulator.observed().into_values().next()
}
