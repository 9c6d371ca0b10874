//! Random histories of dates, periods, limits, restores and the passing of time.

use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use slipway_engine::Verdict;
use testkit::properties::seeded;

use super::{Site, VARIANTS};

#[derive(Debug, Clone)]
enum Event {
    /// So many minutes pass. A clock may also be set back.
    Wait(i64),
    /// The end date, in minutes from now.
    End(Option<i64>),
    Protect(bool),
    MaxLifetime(Option<u32>),
    Period(&'static str, Option<Value>),
    Patch(u32),
    /// Whether the claim has a mistake that refuses it.
    Mistake(bool),
    Restore(bool),
}

fn period() -> impl Strategy<Value = Value> {
    let zones = [
        "UTC",
        "Europe/Berlin",
        "Australia/Lord_Howe",
        "America/Santiago",
        "Mars/Olympus",
    ];
    let days =
        prop::sample::subsequence(vec!["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"], 1..7);
    (days, 0..24u32, 1..170u32, prop::sample::select(zones.to_vec())).prop_map(|(days, hour, hours, zone)| {
        json!({"days": days, "start": format!("{hour:02}:30"), "duration": format!("{hours}h"), "timeZone": zone})
    })
}

fn event() -> impl Strategy<Value = Event> {
    let field = prop::sample::select(vec!["activeHours", "maintenanceWindow"]);
    prop_oneof![
        4 => (-600..20_000i64).prop_map(Event::Wait),
        1 => (0..1_000_000i64).prop_map(Event::Wait),
        3 => prop::option::weighted(0.7, -20_000..30_000i64).prop_map(Event::End),
        1 => prop::bool::weighted(0.3).prop_map(Event::Protect),
        1 => prop::option::of(1..40u32).prop_map(Event::MaxLifetime),
        2 => (field, prop::option::of(period())).prop_map(|(field, it)| Event::Period(field, it)),
        1 => (15..30u32).prop_map(Event::Patch),
        1 => prop::bool::weighted(0.3).prop_map(Event::Mistake),
        1 => any::<bool>().prop_map(Event::Restore),
    ]
}

fn happen(site: &mut Site, event: &Event) {
    let rig = &mut site.rig;
    match event.clone() {
        Event::Wait(minutes) => site.wait(minutes),
        Event::End(minutes) => {
            let end = minutes.map(|minutes| rig.hub.now + SignedDuration::from_mins(minutes));
            rig.edit_spec(json!({"endsAt": end}));
        }
        Event::Protect(is_on) => rig.edit_spec(json!({"deletionProtection": is_on})),
        Event::MaxLifetime(days) => {
            rig.edit_settings(
                json!({"limits": {"maxLifetime": days.map(|days| format!("{days}d"))}}),
            );
        }
        Event::Period(field, period) => rig.edit_spec(json!({field: period})),
        Event::Patch(patch) => rig.edit_settings(json!({"versions": [format!("4.19.{patch}")]})),
        Event::Mistake(is_made) => rig.edit_spec(json!({"podCidr": is_made.then_some("wide")})),
        Event::Restore(keeps_references) => rig.restore(keeps_references, false),
    }
}

/// Gives whether the cluster has begun to end.
fn walk(mut site: Site, events: &[Event]) -> bool {
    let keys = site.rig.keys();
    // The date that the claim has, if it was accepted while it lay ahead.
    let mut promised: Option<Timestamp> = None;
    for event in events {
        happen(&mut site, event);
        for _ in 0..3 {
            let is_accepted = matches!(site.step().answer.verdict, Verdict::Composed { .. });
            let (spec, now) = (&site.rig.hub.composite["spec"], site.rig.hub.now);
            let end = spec["endsAt"].as_str().map(super::time);
            if site.rig.has("record") && site.rig.record()["ending"] == "Begun" {
                let is_due = end == promised && end.is_some_and(|end| end <= now);
                assert!(
                    is_due && spec["deletionProtection"] == false,
                    "it ends at {now}: {spec}"
                );
                return true;
            }
            if is_accepted {
                promised = end.filter(|end| now < *end || promised == Some(*end));
                assert!(
                    keys.iter().all(|key| site.rig.has(key)),
                    "{:?}",
                    site.rig.keys()
                );
            }
            assert!(
                !site
                    .rig
                    .hub
                    .objects
                    .values()
                    .any(testkit::kube::is_deleting)
            );
        }
    }
    false
}

#[test]
fn only_an_end_date_that_was_accepted_ahead_of_time_ever_destroys_a_cluster() {
    let spec = json!({"version": "4.19", "deletionProtection": false, "machinePools": {"apps": {"count": 3}}});
    let sites = VARIANTS.map(|variant| Site::built(variant, spec.clone(), json!({})));
    let ended = std::cell::Cell::new(0);
    let histories = (0..sites.len(), prop::collection::vec(event(), 10..25));
    let outcome = TestRunner::new(seeded(32)).run(&histories, |(variant, events)| {
        ended.set(ended.get() + u32::from(walk(sites[variant].clone(), &events)));
        Ok(())
    });
    outcome.unwrap();
    assert!(ended.get() > 0, "no history reached an end date");
}
