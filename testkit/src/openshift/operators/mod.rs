//! Stand-ins for the operators that upgrade and scale an ARO cluster: the cluster-version operator,
//! the machine-config operator, the machine API and the autoscaler's operator.
//!
//! They start from what ARO's install leaves. No node exists, and no demand drives an autoscaler.

mod machines;
mod updates;
mod version;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

pub use self::machines::{INFRASTRUCTURE, machine_set};
pub use self::version::cluster_version;
use super::{Background, Cluster};
use crate::azure::Azure;
use crate::kube::{Changes, Kube, Ref, Scope, text};
use crate::stand_in::lock;

const TICK: Duration = Duration::from_millis(250);
const KINDS: [(&str, &str, Scope); 7] = [
    (version::CONFIG, "ClusterVersion", Scope::Cluster),
    (version::OPERATOR, "CloudCredential", Scope::Cluster),
    (version::MACHINE_CONFIG, "MachineConfigPool", Scope::Cluster),
    (machines::API, "MachineSet", Scope::Namespaced),
    (machines::API, "Machine", Scope::Namespaced),
    (
        machines::AUTOSCALING,
        "MachineAutoscaler",
        Scope::Namespaced,
    ),
    (
        "autoscaling.openshift.io/v1",
        "ClusterAutoscaler",
        Scope::Cluster,
    ),
];

/// How one part of an upgrade goes.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Course {
    #[default]
    Finishes,
    /// It goes on for ever, and reports no error.
    Stalls,
    /// It reports this error, and keeps trying.
    Fails(String),
}

/// What a test can change at any time. The cluster recovers once a knob is put back.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Knobs {
    pub control_plane: Course,
    pub workers: Course,
    /// Why a release cannot be loaded, so that no upgrade starts.
    pub refusal: Option<String>,
    /// Why an operator objects to a minor upgrade.
    pub objection: Option<String>,
    pub is_update_service_down: bool,
    /// Versions that are not offered. Otherwise a channel has the patch levels up to 40.
    pub withheld: Vec<String>,
    /// Versions that are offered only with a known risk.
    pub risky: Vec<String>,
    /// Sizes whose new machines fail for lack of quota.
    pub sizes_without_quota: Vec<String>,
}

/// They stop when this is dropped.
pub struct Operators {
    shared: Arc<Mutex<Shared>>,
    kube: Kube,
    _work: Background,
}

#[derive(Clone, Default)]
struct Shared {
    knobs: Knobs,
    /// The cloud that has this cluster, and the start of its name there.
    azure: Option<(Azure, String)>,
}

impl Operators {
    /// Makes the cluster one that has just been installed with this version and these workers, in
    /// three zones. What earlier operators have left on it is removed.
    pub async fn start(cluster: &Cluster, version: &str, workers: u32) -> Result<Self> {
        let kube = cluster.admin()?;
        kube.install_upstream(&KINDS).await?;
        for (api_version, kind, _) in KINDS {
            for object in kube.list(api_version, kind).await? {
                kube.delete(&Ref::of(&object)).await?;
            }
        }
        version::install(&kube, version).await?;
        machines::install(&kube, workers).await?;
        let shared = Arc::new(Mutex::new(Shared::default()));
        let (theirs, their_kube) = (Arc::clone(&shared), cluster.admin()?);
        let work = Background::spawn("OpenShift operators", move || run(their_kube, theirs))?;
        Ok(Self {
            shared,
            kube,
            _work: work,
        })
    }

    pub fn knobs<T>(&self, change: impl FnOnce(&mut Knobs) -> T) -> T {
        change(&mut lock(&self.shared).knobs)
    }

    /// Plays ARO's resource provider for the cluster whose name has this prefix: the cluster learns
    /// what its identities are prepared for, and Azure shows an upgrade's target once it starts.
    pub fn belong_to(&self, azure: &Azure, prefix: &str) {
        lock(&self.shared).azure = Some((azure.clone(), prefix.into()));
    }

    /// Adds an admin gate, such as `ack-4.19-removed-apis`.
    pub async fn add_gate(&self, key: &str, text: &str) -> Result<()> {
        let patch = json!({"data": {key: text}});
        self.kube.patch(&version::gates(), &patch).await.map(drop)
    }

    /// Gives the cluster managed identities, which are prepared for this version if there is one.
    pub async fn use_managed_identities(&self, prepared_for: Option<&str>) -> Result<()> {
        version::prepare_identities(&self.kube, prepared_for).await
    }

    /// The ClusterVersion.
    pub async fn version(&self) -> Result<Value> {
        let found = self.kube.get(&cluster_version()).await?;
        found.context("the ClusterVersion is gone")
    }

    /// Every version that the cluster has begun on, oldest first. The first is the installed one.
    pub async fn history(&self) -> Result<Vec<String>> {
        let version = self.version().await?;
        let entries = crate::kube::items(&version["status"]["history"]).iter();
        Ok(entries
            .rev()
            .map(|it| text(&it["version"]).into())
            .collect())
    }

    /// Each MachineSet's name without [`INFRASTRUCTURE`] and its replicas, as in `worker-eastus1=2`.
    pub async fn replicas(&self) -> Result<Vec<String>> {
        let sets = self.kube.list(machines::API, "MachineSet").await?;
        let prefix = format!("{INFRASTRUCTURE}-");
        let describe = |set: &Value| {
            let name = text(&set["metadata"]["name"]).trim_start_matches(&prefix);
            format!("{name}={}", set["spec"]["replicas"])
        };
        Ok(sets.iter().map(describe).collect())
    }
}

async fn run(kube: Kube, shared: Arc<Mutex<Shared>>) -> Result<()> {
    let (mut of_version, mut of_machines) = (Changes::new(&kube), Changes::new(&kube));
    for (api_version, kind, _) in &KINDS[..3] {
        of_version.watch(api_version, kind, "");
    }
    for name in ["admin-gates", "admin-acks"] {
        let selector = format!("fieldSelector=metadata.name%3D{name}");
        of_version.watch("v1", "ConfigMap", &selector);
    }
    for (api_version, kind, _) in &KINDS[3..6] {
        of_machines.watch(api_version, kind, "");
    }
    let mut last = None;
    loop {
        tokio::time::sleep(TICK).await;
        let Shared { knobs, azure } = lock(&shared).clone();
        let in_azure = azure.as_ref().and_then(|(azure, prefix)| {
            let name = azure
                .names()
                .into_iter()
                .find(|it| it.starts_with(prefix))?;
            Some((azure, azure.cluster(&name)?))
        });
        let inputs = (knobs, in_azure.as_ref().map(|(_, cluster)| cluster.clone()));
        let is_new = last.as_ref() != Some(&inputs);
        let mut outcome = Ok(());
        if of_version.take() || is_new {
            outcome = version::reconcile(&kube, &inputs.0, in_azure).await;
        }
        if of_machines.take() || is_new {
            outcome = outcome.and(machines::reconcile(&kube, &inputs.0).await);
        }
        // Like a real controller, it meets a failure by trying again.
        last = outcome.is_ok().then_some(inputs);
    }
}

/// Writes the fields of `status` if any of them differs. A merge patch would drop the nulls that a
/// ClusterVersion's history must have.
async fn report(kube: &Kube, object: &Value, status: Value) -> Result<()> {
    let mut changed = object.clone();
    for (key, value) in status.as_object().into_iter().flatten() {
        changed["status"][key] = value.clone();
    }
    if changed != *object {
        let path = format!("{}/status", kube.path(&Ref::of(object)).await?);
        let body = Some(("application/json", &changed));
        kube.request(http::Method::PUT, &path, body).await?;
    }
    Ok(())
}

/// The time never changes, so that an unchanged condition compares equal.
fn new_condition(kind: &str, is_true: bool, reason: &str, message: &str) -> Value {
    let status = if is_true { "True" } else { "False" };
    json!({"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": LONG_AGO})
}

const LONG_AGO: &str = "2026-01-01T00:00:00Z";
