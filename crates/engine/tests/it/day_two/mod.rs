//! Upgrades, sleep and end dates, with a clock that the test sets.

mod ending;
mod histories;
mod rollout;
mod sleep;
mod upgrades;

use jiff::{SignedDuration, Timestamp};
use rig::{Cloud, Rig};
use serde_json::{Value, json};
use slipway::simulator::Reconciled;
use slipway_api::{Reason, merge};

/// The version that the stand-in for the providers builds.
const BUILT: &str = "4.19.20";
/// A Monday.
const START: &str = "2027-01-04T12:00:00Z";

const VARIANTS: [(Cloud, &str); 4] = [
    (Cloud::Aro, "Workspace"),
    (Cloud::Aro, "Native"),
    (Cloud::Rosa, "Workspace"),
    (Cloud::Rosa, "Native"),
];

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

/// Saturdays from 02:00 to 06:00 UTC.
fn saturday_night() -> Value {
    json!({"days": ["Sat"], "start": "02:00", "duration": "4h", "timeZone": "UTC"})
}

/// A claim whose cluster runs the version that the test says, and not the one that it is asked for.
#[derive(Clone)]
struct Site {
    rig: Rig,
    running: String,
    failure: Option<Reason>,
}

impl Site {
    fn claimed((cloud, builder): (Cloud, &str), name: &str, spec: Value, settings: Value) -> Self {
        let mut rig = Rig::named(cloud, "team-a", name);
        rig.hub.now = time(START);
        rig.edit_settings(json!({"builder": builder, "versions": [BUILT]}));
        rig.edit_settings(settings);
        if cloud == Cloud::Rosa {
            rig.edit_spec(json!({"zones": ["use2-az1"]}));
        }
        rig.edit_spec(spec);
        Self {
            rig,
            running: BUILT.to_owned(),
            failure: None,
        }
    }

    fn built(variant: (Cloud, &str), spec: Value, settings: Value) -> Self {
        Self::claimed(variant, "prod", spec, settings).finished()
    }

    fn finished(mut self) -> Self {
        self.rig = self.rig.built();
        self
    }

    fn builder_key(&self) -> &'static str {
        if self.rig.has("workspace") {
            "workspace"
        } else {
            "cluster"
        }
    }

    /// The providers answer, and the function is called once.
    fn step(&mut self) -> Reconciled {
        self.rig.providers(|_| true);
        let versions = json!({"version": self.running, "workerVersion": self.running});
        let (key, mut reported) = match self.rig.cloud {
            Cloud::Aro => ("cluster-upgrade", versions),
            Cloud::Rosa => (self.builder_key(), json!({"outputs": versions})),
        };
        if self.rig.has(key) {
            reported["failure"] = json!(self.failure.map(|reason| {
                json!({"reason": reason, "cause": "the cloud says no", "remedy": "ask again"})
            }));
            merge(
                self.rig.get_mut(key),
                json!({"status": {"atProvider": reported}}),
            );
            if self.failure.is_some() {
                self.rig.set_condition(
                    key,
                    "Synced",
                    "False",
                    "ReconcileError",
                    "the cloud says no",
                );
            }
        }
        self.rig.reconcile()
    }

    /// Steps until nothing changes, which also shows that the state reached causes no writes.
    fn settle(&mut self) -> Reconciled {
        for _ in 0..150 {
            let before = (self.rig.hub.objects.clone(), self.rig.hub.composite.clone());
            let reconciled = self.step();
            if (&self.rig.hub.objects, &self.rig.hub.composite) == (&before.0, &before.1) {
                return reconciled;
            }
        }
        panic!("never settled: {:#}", self.status());
    }

    fn settle_at(&mut self, now: &str) -> Reconciled {
        self.rig.hub.now = time(now);
        self.settle()
    }

    fn wait(&mut self, minutes: i64) {
        self.rig.hub.now += SignedDuration::from_mins(minutes);
    }

    /// The version that the cloud is asked for.
    fn given(&self) -> &str {
        let rig = &self.rig;
        let version = match rig.cloud {
            Cloud::Aro if !rig.has("cluster-upgrade") => return BUILT,
            Cloud::Aro => &rig.get("cluster-upgrade")["spec"]["forProvider"]["version"],
            Cloud::Rosa if rig.has("workspace") => &rig.varmap()["wanted_version"],
            Cloud::Rosa => &rig.get("cluster")["spec"]["forProvider"]["version"],
        };
        version.as_str().unwrap_or(BUILT)
    }

    fn status(&self) -> &Value {
        &self.rig.hub.composite["status"]
    }

    /// Such as `Running`, or `Waiting Window`. Empty if no upgrade is due.
    fn upgrade(&self) -> String {
        let words = ["state", "waitingFor"].map(|field| self.status()["upgrade"][field].as_str());
        Vec::from_iter(words.into_iter().flatten()).join(" ")
    }

    /// Each error as its field and reason.
    fn errors(&mut self) -> Vec<String> {
        let errors = self.rig.refusal().into_iter();
        errors
            .map(|it| format!("{} {}", it.field, it.reason))
            .collect()
    }
}

fn ttl(reconciled: &Reconciled) -> i64 {
    let meta = reconciled.answer.response.meta.as_ref();
    meta.unwrap().ttl.as_ref().unwrap().seconds
}
