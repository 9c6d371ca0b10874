//! A small fleet, with the function for each claim and the provider's queue between them.

use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use slipway_api::Reason;
use slipway_api::rollout::{self, Member, STANDING_KEY, Standing, TURN_KEY, Turn};
use slipway_api::version::Version;
use testkit::properties::seeded;

use super::{BUILT, Site, VARIANTS};

/// Each cluster's name and wave. The last also has a maintenance window.
const CLUSTERS: [(&str, usize); 6] = [
    ("dev-a", 0),
    ("dev-b", 0),
    ("dev-c", 0),
    ("staging", 1),
    ("prod-a", 2),
    ("prod-b", 2),
];
/// One bit for each of the clusters that are not in the first wave.
const LATER_WAVES: u8 = 0b11_1000;
const MAX_CONCURRENT: usize = 2;
const SOAK: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone)]
struct Fleet(Vec<Site>);

impl Fleet {
    fn new() -> Self {
        static BUILT_ONCE: LazyLock<Fleet> = LazyLock::new(|| {
            let waves = json!([{"environment": "dev"}, {"environment": "staging"}]);
            let settings = json!({
                "rollout": {"waves": waves, "maxConcurrent": MAX_CONCURRENT, "soak": "1h"},
                "limits": {"fleetLabels": {"environment": ["*"]}},
            });
            let sites = CLUSTERS.iter().zip(VARIANTS.iter().cycle());
            let sites = sites.map(|((name, _), variant)| {
                let window = json!({"start": "00:00", "duration": "12h", "timeZone": "UTC"});
                let spec = json!({
                    "version": "4.19",
                    "fleetLabels": {"environment": name.split('-').next()},
                    "maintenanceWindow": (*name == "prod-b").then_some(window),
                });
                Site::claimed(*variant, name, spec, settings.clone()).finished()
            });
            Fleet(sites.collect())
        });
        BUILT_ONCE.clone()
    }

    fn edit_settings(&mut self, patch: Value) {
        for site in &mut self.0 {
            site.rig.edit_settings(patch.clone());
        }
    }

    fn now(&self) -> Timestamp {
        self.0[0].rig.hub.now
    }

    fn wait(&mut self, minutes: i64) {
        self.0.iter_mut().for_each(|site| site.wait(minutes));
    }

    /// Does the provider's part, and keeps nothing between two calls. Gives the number of writes.
    fn answer(&mut self) -> usize {
        let members = self.0.iter().zip(CLUSTERS).map(|(site, (name, _))| {
            let text = |key: &str| site.rig.get("record")["data"][key].as_str();
            let standing: Standing = serde_json::from_str(text(STANDING_KEY).unwrap()).unwrap();
            let turn = text(TURN_KEY).map(|text| serde_json::from_str::<Turn>(text).unwrap());
            let asked = turn.zip(standing.request.as_ref());
            Member {
                claim: format!("team-a/{}/{name}", site.rig.cloud.kind().api().slug),
                answer: asked.and_then(|(turn, request)| {
                    turn.answer_to("", request.at, standing.wanted).cloned()
                }),
                is_new: false,
                standing,
            }
        });
        let members = Vec::from_iter(members);
        let answers = rollout::answers(&members, self.now());
        for (index, answer) in &answers {
            let standing = &members[*index].standing;
            let turn = Turn {
                uid: String::new(),
                asked_at: standing.request.as_ref().unwrap().at,
                version: standing.wanted,
                answer: answer.clone(),
            };
            self.0[*index].rig.get_mut("record")["data"][TURN_KEY] = json!(turn).to_string().into();
        }
        answers.len()
    }

    /// Runs all until the queue has nothing more to write, and says where each cluster stands.
    fn settle(&mut self) -> Vec<String> {
        for _ in 0..10 {
            self.0.iter_mut().for_each(|site| drop(site.settle()));
            if self.answer() == 0 {
                return self.0.iter().map(Site::upgrade).collect();
            }
        }
        panic!("the queue never settled");
    }

    fn finish(&mut self, index: usize) {
        let site = &mut self.0[index];
        (site.running, site.failure) = (site.given().to_owned(), None);
    }

    fn patched() -> Self {
        let mut fleet = Self::new();
        fleet.edit_settings(json!({"versions": ["4.19.21"]}));
        fleet.settle();
        fleet
    }
}

const RUNNING: &str = "Running";
const WAVE: &str = "Waiting Wave";
const WINDOW: &str = "Waiting Window";
const FAILURE: &str = "Waiting Failure";

#[test]
fn waves_go_in_order_within_the_limit_and_after_the_soak() {
    let mut fleet = Fleet::patched();
    assert_eq!(
        fleet.settle(),
        [RUNNING, RUNNING, "Waiting Capacity", WAVE, WAVE, WINDOW]
    );
    let message = fleet.0[4].rig.condition("Upgraded").2;
    assert!(
        message.ends_with("waits for wave 1 (environment=dev) to finish."),
        "{message}"
    );
    fleet.finish(0);
    assert_eq!(fleet.settle(), ["", RUNNING, RUNNING, WAVE, WAVE, WINDOW]);
    (1..3).for_each(|index| fleet.finish(index));
    fleet.settle();
    fleet.wait(59);
    assert_eq!(fleet.settle(), ["", "", "", "Waiting Soak", WAVE, WINDOW]);
    fleet.wait(1);
    assert_eq!(fleet.settle(), ["", "", "", RUNNING, WAVE, WINDOW]);
    fleet.finish(3);
    fleet.settle();
    fleet.wait(60);
    assert_eq!(fleet.settle(), ["", "", "", "", RUNNING, WINDOW]);
}

#[test]
fn a_failed_or_stalled_canary_stops_those_behind_it_until_it_is_skipped() {
    for trouble in ["Failed", "Stalled"] {
        let mut fleet = Fleet::patched();
        match trouble {
            "Failed" => fleet.0[0].failure = Some(Reason::UpgradeFailed),
            _ => fleet.wait(6 * 60),
        }
        fleet.finish(1);
        assert_eq!(
            fleet.settle(),
            [trouble, "", FAILURE, FAILURE, FAILURE, WINDOW]
        );
        let message = fleet.0[3].rig.condition("Upgraded").2;
        let names_it = format!("team-a/aro/dev-a to 4.19.21 has {}", trouble.to_lowercase());
        assert!(message.contains(&names_it), "{message}");

        fleet.edit_settings(
            json!({"rollout": {"skip": ["team-a/aro/dev-a", "team-a/rosa/staging"]}}),
        );
        assert_eq!(
            fleet.settle(),
            [trouble, "", RUNNING, "Waiting Skip", WAVE, WINDOW]
        );
    }
}

#[test]
fn a_pause_stops_new_starts_even_with_a_turn_in_hand() {
    let mut fleet = Fleet::patched();
    fleet.finish(0);
    fleet.0[0].settle();
    assert_eq!(fleet.answer(), 1);
    fleet.edit_settings(json!({"rollout": {"paused": true}}));
    let pause = "Waiting Pause";
    assert_eq!(fleet.settle(), ["", RUNNING, pause, pause, pause, pause]);
    fleet.wait(1);
    fleet.edit_settings(json!({"rollout": {"paused": false}}));
    assert_eq!(fleet.settle(), ["", RUNNING, RUNNING, WAVE, WAVE, WINDOW]);
}

#[test]
fn a_later_wave_that_hears_of_a_patch_first_still_waits() {
    let mut fleet = Fleet::new();
    fleet.0[3]
        .rig
        .edit_settings(json!({"versions": ["4.19.21"]}));
    assert_eq!(fleet.settle(), ["", "", "", WAVE, "", ""]);
}

#[test]
fn a_team_that_keeps_its_own_patch_level_holds_up_nobody() {
    let mut fleet = Fleet::new();
    for site in &mut fleet.0[..3] {
        site.rig.edit_profile(json!({"versions": [BUILT]}));
    }
    fleet.edit_settings(json!({"versions": ["4.19.21"]}));
    assert_eq!(fleet.settle(), ["", "", "", RUNNING, WAVE, WINDOW]);
}

#[test]
fn a_tenants_own_failed_upgrade_does_not_stop_the_platforms_patch() {
    let mut fleet = Fleet::new();
    fleet.0[0].rig.edit_spec(json!({"version": "4.20.1"}));
    fleet.settle();
    fleet.0[0].failure = Some(Reason::UpgradeFailed);
    fleet.edit_settings(json!({"versions": ["4.19.21"]}));
    assert_eq!(
        fleet.settle(),
        ["Failed", RUNNING, "Waiting Capacity", WAVE, WAVE, WINDOW]
    );
}

#[test]
fn a_refused_upgrade_gives_up_its_turn_and_asks_again_after_an_edit() {
    let mut fleet = Fleet::new();
    fleet.edit_settings(json!({"rollout": {"maxConcurrent": 1}}));
    fleet.0[0].rig.edit_spec(json!({"version": "4.20.1"}));
    fleet.settle();
    fleet.0[0].failure = Some(Reason::UpgradeNotAcknowledged);
    fleet.0[1].rig.edit_spec(json!({"version": "4.19.22"}));
    assert_eq!(fleet.settle()[..2], ["Failed", "Waiting Capacity"]);
    let message = fleet.0[1].rig.condition("Upgraded").2;
    assert!(message.contains("dev-a to 4.20.1 has failed"), "{message}");

    fleet.wait(15);
    assert_eq!(fleet.settle()[..2], ["Failed", RUNNING]);
    fleet.0[0].failure = None;
    fleet.0[0]
        .rig
        .edit_spec(json!({"acknowledgeUpgradeTo": "4.20"}));
    fleet.settle();
    assert_eq!(fleet.0[0].given(), BUILT);
    fleet.finish(1);
    assert_eq!(fleet.settle()[..2], [RUNNING, ""]);
    assert_eq!(fleet.0[0].given(), "4.20.1");
}

#[test]
fn a_refused_canary_stops_its_wave_also_while_it_tries_again() {
    let mut fleet = Fleet::new();
    // The record does not keep this field, which must not look like an edit.
    fleet.0[0]
        .rig
        .edit_spec(json!({"firewallSubnet": "10.0.2.0/24"}));
    fleet.edit_settings(json!({"versions": ["4.19.21"], "rollout": {"maxConcurrent": 1}}));
    fleet.settle();
    fleet.0[0].failure = Some(Reason::UpgradeNotOffered);
    fleet.edit_settings(json!({"rollout": {"maxConcurrent": 3}}));
    fleet.wait(15);
    fleet.settle();
    fleet.0[0].failure = None;
    fleet.wait(59);
    assert_eq!(fleet.settle()[..3], ["Failed", FAILURE, FAILURE]);
    fleet.wait(1);
    assert_eq!(fleet.settle()[..3], [RUNNING, FAILURE, FAILURE]);
    fleet.finish(0);
    assert_eq!(fleet.settle()[..3], ["", RUNNING, RUNNING]);
}

#[test]
fn a_claim_that_cannot_use_its_turn_gets_no_other_until_it_can() {
    let mut fleet = Fleet::new();
    fleet.edit_settings(json!({"versions": ["4.19.21"], "rollout": {"maxConcurrent": 1}}));
    fleet.0.iter_mut().for_each(|site| drop(site.settle()));
    fleet.0[0].rig.edit_spec(json!({"podCidr": "wide"}));
    fleet.settle();
    fleet.wait(17);
    assert_eq!(fleet.settle()[1], RUNNING);
    fleet.0[0].rig.edit_spec(json!({"podCidr": null}));
    fleet.finish(1);
    fleet.0[0].settle();
    assert_eq!(fleet.settle()[..3], [RUNNING, "", "Waiting Capacity"]);
}

#[test]
fn a_newer_patch_reaches_failed_clusters_in_the_order_of_their_waves() {
    let mut fleet = Fleet::patched();
    for _ in 0..2 {
        (0..3).for_each(|index| fleet.finish(index));
        fleet.settle();
    }
    fleet.wait(60);
    fleet.settle();
    fleet.0[3].failure = Some(Reason::UpgradeFailed);
    fleet.edit_settings(json!({"versions": ["4.19.22"], "rollout": {"maxConcurrent": 1}}));
    fleet.settle();
    assert_eq!(
        [0, 3].map(|index| fleet.0[index].given()),
        ["4.19.22", "4.19.21"]
    );

    let mut fleet = Fleet::patched();
    (0..2).for_each(|index| fleet.0[index].failure = Some(Reason::UpgradeFailed));
    fleet.edit_settings(json!({"versions": ["4.19.22"]}));
    fleet.settle();
    assert_eq!(
        [0, 1, 2].map(|index| fleet.0[index].given()),
        ["4.19.22", "4.19.22", BUILT]
    );
}

#[derive(Debug, Clone)]
enum Event {
    /// The function is called for the clusters whose bits are set, and then the queue is served.
    Reconcile(u8),
    Wait(i64),
    Finish(u8),
    Fail(usize),
    Pause(bool),
    Patch,
    /// A new patch that the later waves hear of first, as nothing orders the function's calls.
    PatchFromBehind,
    StatusLost(usize),
}

fn event() -> impl Strategy<Value = Event> {
    let cluster = || 0..CLUSTERS.len();
    prop_oneof![
        16 => any::<u8>().prop_map(Event::Reconcile),
        5 => (1..200i64).prop_map(Event::Wait),
        6 => any::<u8>().prop_map(Event::Finish),
        1 => cluster().prop_map(Event::Fail),
        1 => prop::bool::weighted(0.3).prop_map(Event::Pause),
        1 => Just(Event::Patch),
        1 => Just(Event::PatchFromBehind),
        1 => cluster().prop_map(Event::StatusLost),
    ]
}

/// A fleet, with what has really happened to it.
struct History {
    fleet: Fleet,
    patch: u32,
    is_paused: bool,
    finished_at: [Timestamp; CLUSTERS.len()],
}

/// The version that the record has let the cluster start with.
fn started(site: &Site) -> Version {
    Version::read(
        site.rig.record()["fixed"]["rollout"]["version"]
            .as_str()
            .unwrap(),
    )
    .unwrap()
}

fn running(site: &Site) -> Version {
    Version::read(&site.running).unwrap()
}

impl History {
    fn happen(&mut self, event: &Event) {
        let chosen = |bits: u8| (0..CLUSTERS.len()).filter(move |index| bits >> index & 1 == 1);
        match *event {
            Event::Reconcile(bits) => {
                chosen(bits).for_each(|index| self.checked_step(index));
                self.fleet.answer();
            }
            Event::Wait(minutes) => self.fleet.wait(minutes),
            Event::Finish(bits) => chosen(bits).for_each(|index| {
                let site = &self.fleet.0[index];
                if site.running != site.given() {
                    self.finished_at[index] = self.fleet.now();
                }
                self.fleet.finish(index);
            }),
            Event::Fail(index) => self.fleet.0[index].failure = Some(Reason::UpgradeFailed),
            Event::Pause(is_paused) => {
                self.is_paused = is_paused;
                self.fleet
                    .edit_settings(json!({"rollout": {"paused": is_paused}}));
            }
            Event::Patch => {
                self.patch += 1;
                self.fleet
                    .edit_settings(json!({"versions": [format!("4.19.{}", self.patch)]}));
            }
            Event::PatchFromBehind => {
                self.happen(&Event::Patch);
                (0..4).for_each(|_| self.happen(&Event::Reconcile(LATER_WAVES)));
            }
            Event::StatusLost(index) => self.fleet.0[index].rig.hub.composite["status"] = json!({}),
        }
    }

    fn checked_step(&mut self, index: usize) {
        let before = started(&self.fleet.0[index]);
        self.fleet.0[index].step();
        let (sites, now, (name, wave)) = (&self.fleet.0, self.fleet.now(), CLUSTERS[index]);
        let site = &sites[index];
        let to = started(site);
        assert!(
            before <= to && Version::read(site.given()) <= Some(to),
            "{name}"
        );
        if to == before {
            return;
        }
        assert!(!self.is_paused, "{name} started during a pause");
        let is_morning = now.as_second() % 86_400 < 12 * 3600;
        assert!(name != "prod-b" || is_morning, "{name} started at {now}");
        let under_way = sites.iter().filter(|site| running(site) < started(site));
        assert!(
            under_way.count() <= MAX_CONCURRENT,
            "{name} is one too many"
        );
        for (other, (other_name, _)) in CLUSTERS.iter().enumerate().filter(|(_, it)| it.1 < wave) {
            let has_soaked = running(&sites[other]) >= to && self.finished_at[other] + SOAK <= now;
            assert!(has_soaked, "{name} started {to} ahead of {other_name}");
        }
    }
}

#[test]
fn no_history_lets_a_cluster_start_out_of_turn_or_loses_one() {
    let first = prop_oneof![Just(Event::Patch), Just(Event::PatchFromBehind)];
    let histories = (first, prop::collection::vec(event(), 40..90));
    let outcome = TestRunner::new(seeded(8)).run(&histories, |(first, events)| {
        let mut history = History {
            fleet: Fleet::new(),
            patch: 20,
            is_paused: false,
            finished_at: [Timestamp::UNIX_EPOCH; CLUSTERS.len()],
        };
        history.happen(&first);
        events.iter().for_each(|event| history.happen(event));

        history.happen(&Event::Pause(false));
        let all = Event::Reconcile(u8::MAX);
        let round = [
            all.clone(),
            all.clone(),
            all,
            Event::Finish(u8::MAX),
            Event::Wait(200),
        ];
        for _ in 0..30 {
            round.iter().for_each(|event| history.happen(event));
            if history
                .fleet
                .0
                .iter()
                .all(|site| running(site).patch == history.patch)
            {
                return Ok(());
            }
        }
        panic!("never finished: {:?}", history.fleet.settle());
    });
    outcome.unwrap();
}
