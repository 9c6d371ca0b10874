//! Random histories of builds, edits, outages, restores and restarts, with the promises checked at
//! every reconcile.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use rig::errors::{encodings, leaks, packed};
use rig::fields::{self, changeable, moved_by, other_values, starts};
use rig::{CANARY, Cloud, PLATFORM, Rig, desired, id, settings};
use serde_json::{Value, json};
use slipway::simulator::{ObjectId, Reconciled};
use slipway_api::{merge, nested};
use slipway_engine::{Engine, Verdict};
use slipway_wire::proto::Ready;
use testkit::properties::seeded;

/// Numbers choose among what there is when the event happens.
#[derive(Debug, Clone)]
enum Event {
    /// So many reconciles, with every provider answering.
    Build(usize),
    SomeProvidersAnswer(u64),
    Unready(usize),
    StatusLost(usize),
    ProviderError(usize, usize),
    Vanishes(usize),
    EditFixedField(usize),
    EditChangeableField(usize),
    TakeOutField(usize),
    EditPinnedSetting(usize),
    EditLiveSetting(usize),
    SettingsBreak(usize),
    SecretBreaks(usize),
    SecretRotates,
    Restore {
        keep_references: bool,
        keep_managed_fields: bool,
    },
    /// People undo what was broken.
    Repair,
}

fn event() -> impl Strategy<Value = Event> {
    let pick = || 0..1000usize;
    prop_oneof![
        5 => (1..5usize).prop_map(Event::Build),
        2 => any::<u64>().prop_map(Event::SomeProvidersAnswer),
        1 => pick().prop_map(Event::Unready),
        3 => pick().prop_map(Event::StatusLost),
        2 => (pick(), pick()).prop_map(|(object, form)| Event::ProviderError(object, form)),
        2 => pick().prop_map(Event::Vanishes),
        3 => pick().prop_map(Event::EditFixedField),
        2 => pick().prop_map(Event::EditChangeableField),
        2 => pick().prop_map(Event::TakeOutField),
        2 => pick().prop_map(Event::EditPinnedSetting),
        1 => pick().prop_map(Event::EditLiveSetting),
        1 => pick().prop_map(Event::SettingsBreak),
        1 => pick().prop_map(Event::SecretBreaks),
        1 => Just(Event::SecretRotates),
        2 => any::<(bool, bool)>().prop_map(|(keep_references, keep_managed_fields)| Event::Restore { keep_references, keep_managed_fields }),
        5 => Just(Event::Repair),
    ]
}

struct History {
    rig: Rig,
    /// The fields that the claim started with, beyond the rig's own.
    optional: Vec<String>,
    /// What the edits since the last accepted reconcile may change.
    movable: Vec<&'static str>,
    /// What the function last wrote for each key.
    written: BTreeMap<String, Value>,
    /// The claim's spec and the settings as they were at the last reconcile that was not refused.
    sound_spec: Value,
    sound_settings: Value,
    /// Backups of what has vanished, by key.
    lost: BTreeMap<String, Value>,
    /// The keys that a reconcile has seen.
    seen: BTreeSet<String>,
    /// Whether a reconcile that was not refused has seen the credentials in Vault.
    is_published: bool,
    /// Whether the Workspace fails and has never had a cluster, so that its values can be
    /// corrected.
    is_build_refused: bool,
}

fn is_first_build(workspace: &Value) -> bool {
    workspace["spec"]["forProvider"]["varmap"]["first_build"] == true
}

fn choose<T: Clone>(choices: &[T], number: usize) -> Option<T> {
    choices.get(number % choices.len().max(1)).cloned()
}

impl History {
    fn new(rig: Rig, start: &Value) -> Self {
        let mut sound_spec = rig.cloud.spec();
        merge(&mut sound_spec, start.clone());
        Self {
            rig,
            optional: start.as_object().unwrap().keys().cloned().collect(),
            movable: Vec::new(),
            written: BTreeMap::new(),
            sound_spec,
            sound_settings: settings(),
            lost: BTreeMap::new(),
            seen: BTreeSet::new(),
            is_published: false,
            is_build_refused: false,
        }
    }

    /// Mostly objects that others depend on, since Usages are half of all keys and the least
    /// telling.
    fn object(&self, number: usize) -> Option<String> {
        let keys: Vec<String> = self
            .rig
            .keys()
            .into_iter()
            .filter(|key| number.is_multiple_of(7) || !key.contains("-uses-"))
            .collect();
        choose(&keys, number / 7)
    }

    fn managed(&self, number: usize) -> Option<String> {
        self.object(number)
            .filter(|key| self.rig.get(key)["apiVersion"] != "v1")
    }

    fn happen(&mut self, event: &Event) {
        let cloud = self.rig.cloud;
        match *event {
            Event::Build(reconciles) => {
                for _ in 1..reconciles {
                    self.rig.providers(|_| true);
                    self.checked_reconcile();
                }
                self.rig.providers(|_| true);
            }
            Event::SomeProvidersAnswer(mut bits) => self.rig.providers(|_| {
                bits = bits.rotate_left(1);
                bits & 1 == 1
            }),
            Event::Unready(number) => self
                .managed(number)
                .into_iter()
                .for_each(|key| self.rig.set_condition(&key, "Ready", "False", "Unavailable", "")),
            Event::StatusLost(number) => {
                self.managed(number).into_iter().for_each(|key| drop(self.rig.get_mut(&key)["status"].take()))
            }
            Event::ProviderError(number, form) => {
                // A provider can only print a secret that it was given.
                if let Some(key) = self.managed(number).filter(|_| self.rig.has("inputs")) {
                    let error = packed(&format!(
                        "Error: at 2026-01-02T03:04:05Z, refused {}",
                        choose(&encodings(CANARY), form).unwrap()
                    ));
                    self.rig.set_condition(&key, "Synced", "False", "ReconcileError", &error);
                }
            }
            Event::Vanishes(number) => {
                if let Some(key) = self.object(number).filter(|key| self.seen.contains(key)) {
                    self.lost.insert(key.clone(), self.rig.take(&key));
                }
            }
            Event::EditFixedField(number) => {
                let (field, value) = choose(&other_values(cloud), number).unwrap();
                // Without this field there is no canary to look for.
                if field != "adminSecret" || self.rig.has("workspace") {
                    self.edit(field, value);
                }
            }
            Event::EditChangeableField(number) => {
                let (field, value) = choose(&changeable(cloud), number).unwrap();
                self.edit(field, value);
            }
            Event::TakeOutField(number) => {
                choose(&self.optional, number).into_iter().for_each(|field| self.edit(&field, Value::Null))
            }
            Event::EditPinnedSetting(number) => {
                let paths = [
                    "providerConfig",
                    "vault.mount",
                    "vault.prefix",
                    "aws.providerConfig",
                    "azure.providerConfig",
                    "aws.workspaceProviderConfig",
                    "azure.workspaceProviderConfig",
                ];
                self.rig.edit_settings(nested(choose(&paths, number).unwrap(), format!("other-{number}").into()));
            }
            Event::EditLiveSetting(number) => self.rig.edit_profile(
                json!({"fleet": {"clusterSet": format!("set-{number}")}, "tags": {"live": number.to_string()}}),
            ),
            Event::SettingsBreak(number) => match number % 5 {
                0 => drop(self.rig.hub.objects.remove(&id("EnvironmentConfig", "", "slipway"))),
                1 => drop(self.rig.hub.objects.remove(&id("EnvironmentConfig", "", "profile"))),
                2 => self.rig.edit_settings(json!({"vault": 7, "mistyped": true})),
                3 => self.rig.edit_settings(json!({"gitops": null})),
                _ => self.rig.edit_settings(json!({"azure": null, "installation": null})),
            },
            Event::SecretBreaks(number) => match choose(&["", "{}", "[", "gone"], number).unwrap() {
                "gone" => self.rig.delete_tenant_secret(),
                broken => self.rig.set_tenant_secret(broken),
            },
            // The canary stays a part of it, as a provider's old error may still hold the old
            // secret.
            Event::SecretRotates => self.rig.set_tenant_secret(
                &cloud.tenant_json(CANARY).to_string().replace("operator", "rotated").replace("aaaaaaaa", "abababab"),
            ),
            Event::Restore { keep_references, keep_managed_fields } => {
                // With neither record nor references, nothing tells a restored cluster from a new
                // claim.
                if self.lost.is_empty() {
                    self.rig.restore(keep_references, keep_managed_fields);
                }
            }
            Event::Repair => self.repair(),
        }
        self.checked_reconcile();
    }

    fn edit(&mut self, field: &str, value: Value) {
        self.movable.extend(moved_by(field));
        self.rig.edit_spec(nested(field, value));
    }

    fn repair(&mut self) {
        let machinery = ["claimRef", "resourceRefs"]
            .map(|field| (field, self.rig.hub.composite["spec"][field].clone()));
        self.rig.hub.composite["spec"] = self.sound_spec.clone();
        self.rig.edit_spec(machinery.into_iter().collect());
        self.rig
            .hub
            .objects
            .remove(&id("EnvironmentConfig", "", "slipway"));
        self.rig.edit_settings(self.sound_settings.clone());
        self.rig.edit_settings(settings());
        self.rig.edit_profile(json!({"tags": {"team": "a"}}));
        self.rig
            .set_tenant_secret(&self.rig.cloud.tenant_json(CANARY).to_string());
        for (_, object) in std::mem::take(&mut self.lost) {
            self.rig
                .hub
                .objects
                .entry(ObjectId::of(&object))
                .or_insert(object);
        }
    }

    fn checked_reconcile(&mut self) {
        let before: BTreeMap<String, Value> = self
            .rig
            .hub
            .observed()
            .into_iter()
            .map(|(key, object)| (key.to_owned(), object.clone()))
            .collect();
        let stored: BTreeSet<ObjectId> = self.rig.hub.objects.keys().cloned().collect();
        self.is_build_refused = before.get("workspace").is_some_and(|workspace| {
            testkit::kube::condition(workspace, "Synced")["status"] == "False"
                && workspace["status"]["atProvider"]["outputs"]["clusterID"].is_null()
                && self.written.get("workspace").is_some_and(is_first_build)
        });
        let reconciled = self.rig.reconcile();
        self.secrets_stay_secret(&reconciled);
        same_request_same_response(&reconciled);
        self.tenants_are_apart(&reconciled);
        if matches!(reconciled.answer.verdict, Verdict::Refused(_)) {
            let (status, _, message) = self.rig.condition("Accepted");
            assert!(
                status == "False" && message.contains("must act"),
                "{message}"
            );
            return;
        }
        let now = desired(&reconciled.answer.response);
        self.is_published |= before
            .get("publication")
            .is_some_and(|object| testkit::kube::is_true(object, "Ready"));
        self.nothing_is_lost(&now, &stored);
        self.ready_means_usable(&reconciled, &now);
        vault_comes_first(&now, &stored, &self.rig);

        self.seen.extend(before.into_keys());
        self.lost.retain(|key, _| !now.contains_key(key));
        self.written = now;
        self.movable.clear();
        self.sound_spec = self.rig.hub.composite["spec"].clone();
        merge(&mut self.sound_spec, json!({"resourceRefs": null}));
        self.sound_settings = self
            .rig
            .hub
            .objects
            .get(&id("EnvironmentConfig", "", "slipway"))
            .map_or_else(settings, |config| config["data"].clone());
    }

    /// Promise 1.
    fn nothing_is_lost(&self, now: &BTreeMap<String, Value>, stored: &BTreeSet<ObjectId>) {
        for (key, earlier) in &self.written {
            let exists = stored.contains(&ObjectId::of(earlier));
            let is_irreplaceable = [
                "vpc",
                "resource-group",
                "network",
                "egress-table",
                "workspace",
            ]
            .contains(&key.as_str())
                || (key.contains("-subnet") && !key.contains("-uses-"));
            assert!(
                exists || !is_irreplaceable,
                "the reconcile went on although {key} has vanished"
            );
            let is_turned_off =
                key == "cluster-login" && self.rig.hub.composite["spec"]["signOn"].is_null();
            if exists && !is_turned_off {
                let object = now
                    .get(key)
                    .unwrap_or_else(|| panic!("{key} would be deleted"));
                assert_eq!(ObjectId::of(object), ObjectId::of(earlier));
                assert!(
                    is_first_build(earlier) || !is_first_build(object),
                    "a built cluster counts as unbuilt"
                );
                if key != "record" {
                    self.only_live_values_change(key, earlier, object);
                }
            }
        }
        let all = serde_json::to_string(now).unwrap();
        for foreign in [
            "lateInitialised",
            "crossplane-name",
            "managedFields",
            "ownerReferences",
            "atProvider",
            "crossplane.io/in-use",
        ] {
            assert!(
                !all.contains(foreign),
                "{foreign} was copied from an observed object"
            );
        }
    }

    fn only_live_values_change(&self, path: &str, earlier: &Value, now: &Value) {
        let is_corrected = self.is_build_refused && path.contains(".varmap.");
        // These two follow the build's progress and the live tags.
        let is_derived = path.ends_with(".first_build") || path.ends_with(".dropped_tags");
        if is_corrected || is_derived || self.movable.iter().any(|movable| path.contains(movable)) {
            return;
        }
        if let Some(fields) = earlier.as_object() {
            // A tag may be taken out of the settings on purpose.
            let kept = fields.iter().filter(|(name, _)| {
                !(path.ends_with(".tags") && ["live", "team"].contains(&name.as_str()))
            });
            return kept.for_each(|(name, value)| {
                self.only_live_values_change(&format!("{path}.{name}"), value, &now[name])
            });
        }
        let has_workspace = self.written.contains_key("workspace");
        // These can be corrected until the credentials have reached Vault.
        let is_unpublished = path.starts_with("publication.") && !self.is_published;
        let follows_rotation = path.starts_with("inputs.data.")
            && (self.rig.cloud == Cloud::Aro || !has_workspace || self.is_build_refused);
        // A restore that loses the copy together with its source leaves nothing to hold.
        let may_empty = path == "inputs.data.pullSecret" && !has_workspace;
        if is_unpublished || follows_rotation || path.ends_with(".clusterSet") {
            assert!(
                !now.is_null() && (now != "" || earlier == "" || may_empty),
                "{path} was blanked"
            );
        } else {
            assert_eq!(now, earlier, "{path} changed");
        }
    }

    /// Promise 2.
    fn ready_means_usable(&self, reconciled: &Reconciled, now: &BTreeMap<String, Value>) {
        let is_ready = reconciled
            .answer
            .response
            .desired
            .as_ref()
            .unwrap()
            .composite
            .as_ref()
            .unwrap()
            .ready()
            == Ready::True;
        assert_eq!(is_ready, self.rig.phase() == "Ready");
        if is_ready {
            assert!(
                ["workspace", "publication", "registration"]
                    .iter()
                    .all(|key| now.contains_key(*key))
            );
            assert_eq!(
                now.contains_key("seed"),
                self.rig.condition("GitOpsReady").1 != "Skipped"
            );
            // These two only change a cluster that is usable already.
            let managed = now
                .iter()
                .filter(|(key, _)| !["cluster-upgrade", "machine-pools"].contains(&key.as_str()))
                .filter(|(key, object)| object["apiVersion"] != "v1" && !key.contains("-uses-"));
            managed.for_each(|(key, _)| {
                assert!(testkit::kube::is_true(self.rig.get(key), "Ready"), "{key}")
            });
        } else {
            let (status, _, message) = self.rig.condition(&format!("{}Ready", self.rig.phase()));
            assert!(
                status == "False"
                    && (message.contains("must act") || message.contains("Nobody needs to act")),
                "{message}"
            );
        }
    }

    /// Promise 5.
    fn tenants_are_apart(&self, reconciled: &Reconciled) {
        for selector in reconciled
            .answer
            .response
            .requirements
            .iter()
            .flat_map(|asked| asked.resources.values())
        {
            assert!(
                ["", "team-a", PLATFORM].contains(&selector.namespace()),
                "{selector:?}"
            );
        }
        for (key, object) in desired(&reconciled.answer.response) {
            let id = ObjectId::of(&object);
            assert!(
                id.name.starts_with("team-a-prod-")
                    && ["", PLATFORM].contains(&id.namespace.as_str()),
                "{key}: {id:?}"
            );
        }
    }

    /// Promise 6.
    fn secrets_stay_secret(&self, reconciled: &Reconciled) {
        let mut public = desired(&reconciled.answer.response);
        public.remove("inputs");
        let said = format!(
            "{:?}{:?}{}",
            reconciled.answer.response, reconciled.answer.verdict, self.rig.hub.composite["status"]
        );
        assert!(
            !leaks(&said, CANARY) && !said.contains("03:04:05"),
            "{said}"
        );
        assert!(!serde_json::to_string(&public).unwrap().contains(CANARY));
    }
}

/// Promise 3.
fn vault_comes_first(now: &BTreeMap<String, Value>, stored: &BTreeSet<ObjectId>, rig: &Rig) {
    if now
        .get("registration")
        .is_some_and(|registration| !stored.contains(&ObjectId::of(registration)))
    {
        assert!(testkit::kube::is_true(rig.get("publication"), "Ready"));
    }
}

/// Promise 8, across a restart of the function.
fn same_request_same_response(reconciled: &Reconciled) {
    thread_local!(static RESTARTED: Engine = slipway_clouds::engine());
    assert_eq!(
        RESTARTED.with(|engine| engine
            .run(&reconciled.request, Timestamp::UNIX_EPOCH)
            .unwrap()
            .response),
        reconciled.answer.response
    );
}

fn walk(rig: Rig, start: &Value, events: &[Event]) {
    let mut history = History::new(rig, start);
    history.checked_reconcile();
    events.iter().for_each(|event| history.happen(event));

    // Whatever happened, the cluster is finished once it is put right.
    history.repair();
    for _ in 0..25 {
        history.happen(&Event::Build(1));
        if history.rig.phase() == "Ready" && history.rig.condition("Accepted").0 == "True" {
            return;
        }
    }
    panic!("never recovered: {:#}", history.rig.hub.composite["status"]);
}

/// At least so many histories, spread over the cloud's starts: some from a new claim and some from
/// a finished cluster.
fn walk_from_every_start(cloud: Cloud, cases: u32) {
    let starts = starts(cloud);
    let cases = cases.div_ceil(starts.len() as u32);
    for (index, start) in starts.iter().enumerate() {
        let mut new = fields::rig(cloud, start);
        // One zone has all the kinds of three, at half the cost.
        let zones = json!({"us-east-2": ["use2-az1"], "us-west-2": ["usw2-az1"]});
        let built = new.clone().built();
        merge(&mut new.hub.input, nested("settings.aws.zones", zones));

        let mut runner = TestRunner::new(seeded(cases));
        // The seed is the same for each start, and its histories should not be.
        (0..index).for_each(|_| drop(runner.new_rng()));
        let outcome = runner.run(
            &(any::<bool>(), prop::collection::vec(event(), 10..30)),
            |(is_built, events)| {
                walk(
                    if is_built { built.clone() } else { new.clone() },
                    start,
                    &events,
                );
                Ok(())
            },
        );
        outcome.unwrap_or_else(|error| panic!("from {start}: {error}"));
    }
}

#[test]
fn promises_1_2_3_5_6_8_hold_through_any_history_on_aro() {
    walk_from_every_start(Cloud::Aro, 27);
}

#[test]
fn promises_1_2_3_5_6_8_hold_through_any_history_on_rosa() {
    walk_from_every_start(Cloud::Rosa, 15);
}
