//! A stand-in for provider-opentofu that runs real OpenTofu, with the same commands in the same
//! order.
//!
//! Like the real one it runs only when a Workspace's spec, labels or annotations change, or after a
//! failure. It stops at a first apply that never ended, and loses a run's report if the Workspace
//! was edited meanwhile. It never polls.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use reqwest::Method;
use serde_json::{Map, Value, json};
use tokio::task::JoinSet;

use super::commands::{Running, Tofu};
use super::{API_VERSION, Pod};
use crate::controller::{
    MANAGED_FINALIZER, add_finalizer, available, deletes_outside, honour_pause, now,
    remove_finalizer, synced, unready, unsynced, update, with_conditions,
};
use crate::kube::{Kube, Mirror, Ref, Scope, is_deleting, items, secret_data, text};
use crate::process::Process;
use crate::stand_in::{TICK, lock, remove};
use crate::workspace::publish;

const PENDING: &str = "crossplane.io/external-create-pending";
const SUCCEEDED: &str = "crossplane.io/external-create-succeeded";
const FAILED: &str = "crossplane.io/external-create-failed";
const VARIABLES: &str = "crossplane-provider-opentofu-0.tfvars.json";
/// The real one's limit is a minute.
const LONGEST_BACK_OFF: Duration = Duration::from_secs(16);

pub(super) struct StandIn {
    shared: Arc<Shared>,
    tasks: Mutex<JoinSet<()>>,
}

struct Shared {
    pod: Arc<Pod>,
    kube: Kube,
    mirror: Mirror,
    running: Running,
}

impl StandIn {
    pub async fn start(pod: &Arc<Pod>, kube: &Kube, mirror: &Mirror) -> Result<Self> {
        kube.install_upstream(&[(API_VERSION, "ProviderConfig", Scope::Cluster)])
            .await?;
        let shared = Shared {
            pod: pod.clone(),
            kube: kube.clone(),
            mirror: mirror.clone(),
            running: Running::default(),
        };
        let stand_in = Self {
            shared: Arc::new(shared),
            tasks: Mutex::default(),
        };
        stand_in.resume();
        Ok(stand_in)
    }

    pub fn resume(&self) {
        let shared = self.shared.clone();
        lock(&self.tasks).spawn(async move {
            let (mut seen, mut workers) = (BTreeSet::new(), JoinSet::new());
            loop {
                for workspace in shared.mirror.select(|at| at.kind == "Workspace") {
                    let uid = text(&workspace["metadata"]["uid"]).to_owned();
                    if seen.insert(uid.clone()) {
                        workers.spawn(shared.clone().follow(Ref::of(&workspace), uid));
                    }
                }
                tokio::time::sleep(4 * TICK).await;
            }
        });
    }

    /// Starts no more commands, and gives those that are running.
    pub fn stop(&self) -> Vec<Arc<Process>> {
        lock(&self.tasks).abort_all();
        std::mem::take(&mut lock(&self.shared.running))
    }
}

/// What the real one's watch lets through.
fn triggers(workspace: &Value) -> Value {
    let metadata = &workspace["metadata"];
    let mut annotations = metadata["annotations"].clone();
    for ignored in [PENDING, FAILED] {
        remove(&mut annotations, ignored);
    }
    json!([metadata["generation"], metadata["labels"], annotations])
}

#[derive(PartialEq)]
enum Next {
    Wait,
    Again,
}

impl Shared {
    async fn follow(self: Arc<Self>, at: Ref, uid: String) {
        let (mut last, mut retry_at, mut back_off) = (Value::Null, None, Duration::from_secs(1));
        let mut initialised_with = BTreeMap::new();
        while let Some(seen) = self
            .mirror
            .get(&at)
            .filter(|seen| seen["metadata"]["uid"] == uid)
        {
            if triggers(&seen) == last && retry_at.is_none_or(|at| Instant::now() < at) {
                tokio::time::sleep(4 * TICK).await;
                continue;
            }
            last = triggers(&seen);
            let mut run = Run {
                shared: &self,
                workspace: (*seen).clone(),
                initialised_with: &mut initialised_with,
            };
            if run.reconcile().await.is_ok_and(|next| next == Next::Wait) {
                (retry_at, back_off) = (None, Duration::from_secs(1));
            } else {
                (retry_at, back_off) = (
                    Some(Instant::now() + back_off),
                    LONGEST_BACK_OFF.min(2 * back_off),
                );
            }
        }
    }

    async fn secret_value(&self, source: &Value) -> Result<Option<String>> {
        let at = Ref::secret(text(&source["namespace"]), text(&source["name"]));
        let secret = self
            .kube
            .get(&at)
            .await?
            .with_context(|| format!("Secret {:?} not found", at.name))?;
        Ok(secret_data(&secret).remove(text(&source["key"])))
    }
}

/// One reconcile.
struct Run<'a> {
    shared: &'a Shared,
    workspace: Value,
    /// The folder's files at the last `init`, by name. The real one keeps a checksum.
    initialised_with: &'a mut BTreeMap<String, String>,
}

impl<'a> Run<'a> {
    async fn reconcile(&mut self) -> Result<Next> {
        let kube = &self.shared.kube;
        if honour_pause(kube, &self.workspace).await? {
            return Ok(Next::Wait);
        }
        if is_deleting(&self.workspace) && !deletes_outside(&self.workspace) {
            return remove_finalizer(kube, &self.workspace, MANAGED_FINALIZER)
                .await
                .map(|()| Next::Wait);
        }
        let time_of =
            |annotation: &str| text(&self.workspace["metadata"]["annotations"][annotation]);
        let (next, outcome) = if time_of(PENDING) > time_of(SUCCEEDED).max(time_of(FAILED)) {
            (
                Next::Wait,
                unsynced(&format!(
                    "cannot determine creation result - remove the {PENDING} annotation"
                )),
            )
        } else {
            match self.converge().await {
                Ok(next) => (next, synced()),
                Err(error) if error.is::<crate::kube::ApiError>() => return Err(error),
                Err(error) => (Next::Again, unsynced(&format!("{error:#}"))),
            }
        };
        self.set(outcome);
        let path = format!("{}/status", kube.path(&Ref::of(&self.workspace)).await?);
        kube.request(
            Method::PUT,
            &path,
            Some(("application/json", &self.workspace)),
        )
        .await?;
        Ok(next)
    }

    fn set(&mut self, mut condition: Value) {
        condition["observedGeneration"] = self.workspace["metadata"]["generation"].clone();
        let kind = condition["type"].clone();
        let mut conditions = with_conditions(&self.workspace, [condition.clone()]);
        for stored in conditions
            .as_array_mut()
            .into_iter()
            .flatten()
            .filter(|stored| stored["type"] == kind)
        {
            stored["observedGeneration"] = condition["observedGeneration"].clone();
        }
        self.workspace["status"]["conditions"] = conditions;
    }

    async fn converge(&mut self) -> Result<Next> {
        let (kube, deleting) = (&self.shared.kube, is_deleting(&self.workspace));
        let tofu = self.connect().await.context("connect failed")?;
        let (exists, differs) = self.observe(&tofu).await.context("observe failed")?;
        if deleting && !exists {
            return remove_finalizer(kube, &self.workspace, MANAGED_FINALIZER)
                .await
                .map(|()| Next::Wait);
        }
        if deleting {
            self.set(unready("Deleting"));
            let destroyed = self.change(&tofu, "destroy").await;
            return destroyed
                .context("delete failed: cannot destroy tofu configuration")
                .map(|()| Next::Again);
        }
        if add_finalizer(kube, &self.workspace, MANAGED_FINALIZER).await? {
            self.workspace = kube
                .get(&Ref::of(&self.workspace))
                .await?
                .context("it is gone")?;
        }
        if !exists {
            return self.create(&tofu).await.map(|()| Next::Again);
        }
        if differs {
            self.change(&tofu, "apply")
                .await
                .context("update failed: cannot apply tofu configuration")?;
            self.read_outputs(&tofu).await?;
            self.set(available());
        }
        Ok(Next::Wait)
    }

    async fn create(&mut self, tofu: &Tofu<'_>) -> Result<()> {
        let (kube, stamp) = (
            &self.shared.kube,
            |annotation: &str| json!({"metadata": {"annotations": {annotation: now()}}}),
        );
        self.workspace = update(kube, &self.workspace, stamp(PENDING)).await?;
        let applied = self.change(tofu, "apply").await;
        let ended = stamp(if applied.is_ok() { SUCCEEDED } else { FAILED });
        self.workspace = kube.patch(&Ref::of(&self.workspace), &ended).await?;
        self.set(unready("Creating"));
        applied.context("create failed: cannot apply tofu configuration")
    }

    async fn connect(&mut self) -> Result<Tofu<'a>> {
        let Shared {
            pod, kube, running, ..
        } = self.shared;
        let (spec, metadata) = (&self.workspace["spec"], &self.workspace["metadata"]);
        let config = Ref::cluster(
            API_VERSION,
            "ProviderConfig",
            text(&spec["providerConfigRef"]["name"]),
        );
        let config = kube
            .get(&config)
            .await?
            .context("failed to resolve provider config: cannot get provider config")?;
        let mut files = BTreeMap::from([
            (
                "main.tf".to_owned(),
                pod.substitutes
                    .module(text(&spec["forProvider"]["module"]))?,
            ),
            (
                "crossplane-provider-config.tf".into(),
                pod.substitutes
                    .configuration(text(&config["spec"]["configuration"]))?,
            ),
        ]);
        for credentials in items(&config["spec"]["credentials"]) {
            let value = self
                .shared
                .secret_value(&credentials["secretRef"])
                .await
                .context("cannot get credentials")?;
            files.insert(
                text(&credentials["filename"]).into(),
                value.unwrap_or_default(),
            );
        }
        let mut env = Vec::new();
        for variable in items(&spec["forProvider"]["env"]) {
            let value = match variable.get("secretKeyRef") {
                Some(source) => self
                    .shared
                    .secret_value(source)
                    .await
                    .and_then(|value| value.context("no such key")),
                None => Ok(text(&variable["value"]).to_owned()),
            };
            env.push((
                text(&variable["name"]).to_owned(),
                value.context("cannot resolve variables")?,
            ));
        }

        let folder = pod.volume().join(text(&metadata["uid"]));
        let tofu = Tofu {
            pod,
            caller: pod.timeout_flag()?,
            folder,
            env,
            running,
        };
        std::fs::create_dir_all(&tofu.folder)?;
        files
            .iter()
            .try_for_each(|(name, contents)| std::fs::write(tofu.folder.join(name), contents))?;
        std::fs::write(
            tofu.folder.join(VARIABLES),
            spec["forProvider"]["varmap"].to_string(),
        )?;
        if files != *self.initialised_with {
            tofu.succeed(&["init", "-input=false", "-no-color"])
                .await
                .context("cannot initialize tofu configuration")?;
            *self.initialised_with = files;
        }
        let name = text(&metadata["annotations"]["crossplane.io/external-name"]);
        if tofu
            .succeed(&["workspace", "select", "-no-color", name])
            .await
            .is_err()
        {
            tofu.succeed(&["workspace", "new", "-no-color", name])
                .await
                .context("cannot select tofu workspace")?;
        }
        Ok(tofu)
    }

    /// Whether the state holds anything, and whether the plan has changes.
    async fn observe(&mut self, tofu: &Tofu<'_>) -> Result<(bool, bool)> {
        let (deleting, variables) = (
            is_deleting(&self.workspace),
            format!("-var-file={VARIABLES}"),
        );
        let plan = [
            "plan",
            "-no-color",
            "-input=false",
            "-detailed-exitcode",
            "-lock=false",
            &variables,
        ];
        let differs = match tofu.run(&plan, &[0, 2]).await {
            Err(_) if deleting => false,
            planned => {
                planned
                    .context("cannot diff (i.e. plan) tofu configuration")?
                    .0
                    == 2
            }
        };
        let has_resources = !tofu
            .succeed(&["state", "list"])
            .await
            .context("cannot list tofu resources")?
            .is_empty();
        if deleting && !has_resources {
            let name =
                text(&self.workspace["metadata"]["annotations"]["crossplane.io/external-name"]);
            tofu.succeed(&["workspace", "select", "-no-color", "default"])
                .await?;
            tofu.succeed(&["workspace", "delete", "-no-color", name])
                .await
                .context("cannot delete tofu workspace")?;
        }
        let has_outputs = self.read_outputs(tofu).await?;
        if !differs {
            self.set(available());
        }
        Ok((has_resources || has_outputs, differs))
    }

    /// Publishes the outputs, and says whether there are any.
    async fn read_outputs(&mut self, tofu: &Tofu<'_>) -> Result<bool> {
        let outputs = tofu
            .succeed(&["output", "-json"])
            .await
            .context("cannot list tofu outputs")?;
        let outputs: Map<String, Value> = serde_json::from_str(&outputs)?;
        let public = outputs
            .iter()
            .filter(|(_, output)| output["sensitive"] != true);
        self.workspace["status"]["atProvider"]["outputs"] = public
            .map(|(name, it)| (name, it["value"].clone()))
            .collect();
        let as_text = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        };
        let details = outputs
            .iter()
            .map(|(name, output)| (name.clone(), as_text(&output["value"])))
            .collect();
        if !is_deleting(&self.workspace) {
            publish(&self.shared.kube, &self.workspace, &details).await?;
        }
        Ok(!outputs.is_empty())
    }

    /// `command` is `apply` or `destroy`.
    async fn change(&self, tofu: &Tofu<'_>, command: &str) -> Result<()> {
        let variables = format!("-var-file={VARIABLES}");
        let mut arguments = vec![
            command,
            "-no-color",
            "-auto-approve",
            "-input=false",
            &variables,
        ];
        arguments.extend(
            items(&self.workspace["spec"]["forProvider"][format!("{command}Args")])
                .iter()
                .map(text),
        );
        tofu.succeed(&arguments).await.map(drop)
    }
}
