//! A stand-in for provider-opentofu. It runs no module: a [`Module`] given by the test answers in
//! its place.
//!
//! Like the real one it resolves `env` before every step, so a missing Secret stops a deletion too;
//! it shows no progress during the first apply; and it creates the connection Secret empty before
//! that.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use crate::cloud;
use crate::controller::{
    Controller, MANAGED_FINALIZER, Reconciler, add_finalizer, available, deletes_outside,
    follow_pause, has_finalizer, now, owner_reference, remove_finalizer, set_conditions, synced,
    unready, unsynced, update, with_conditions,
};
use crate::kube::{Kube, Mirror, Ref, is_deleting, is_true, items, secret, secret_data, text};

const CREATE_PENDING: &str = "crossplane.io/external-create-pending";
const SENSITIVE: [&str; 3] = ["username", "password", "kubeconfig"];

/// How long an apply or a destroy takes: enough for whoever does not wait for it to be caught.
const RUN_TIME: Duration = Duration::from_secs(2);

/// The module's variables: `varmap`, over the `TF_VAR_` entries of `env`.
pub type Variables = Map<String, Value>;

/// What happens in place of `tofu apply` and `tofu destroy`.
pub trait Module: Send + Sync + 'static {
    /// Returns the outputs that are not null.
    fn apply(
        &mut self,
        workspace: &Value,
        variables: &Variables,
    ) -> impl Future<Output = Result<BTreeMap<String, String>>> + Send;

    fn destroy(&mut self, workspace: &Value) -> impl Future<Output = Result<()>> + Send;

    /// Whether the run for this Workspace is to go on for now, as an install does for most of an
    /// hour.
    fn is_busy(&self, _workspace: &Value) -> bool {
        false
    }
}

/// Serves every Workspace that the mirror sees. The mirror must also see Secrets and the network
/// resources.
pub fn start(kube: &Kube, mirror: &Mirror, module: impl Module) -> Controller {
    let runner = Runner {
        kube: kube.clone(),
        mirror: mirror.clone(),
        module,
        runs: HashMap::new(),
    };
    Controller::default().with(mirror, runner)
}

struct Runner<M> {
    kube: Kube,
    mirror: Mirror,
    module: M,
    /// When each run began, by the Workspace's UID and whether it is the destroy.
    runs: HashMap<(String, bool), Instant>,
}

impl<M: Module> Reconciler for Runner<M> {
    fn handles(&self, at: &Ref) -> bool {
        at.kind == "Workspace"
    }

    async fn reconcile(&mut self, workspace: &Value) -> Result<()> {
        if follow_pause(&self.kube, workspace).await? {
            return Ok(());
        }
        let deleting = is_deleting(workspace);
        let done = if deleting {
            !has_finalizer(workspace, MANAGED_FINALIZER)
        } else {
            is_true(workspace, "Ready")
        };
        if done || add_finalizer(&self.kube, workspace, MANAGED_FINALIZER).await? {
            return Ok(());
        }
        if deleting && !deletes_outside(workspace) {
            return remove_finalizer(&self.kube, workspace, MANAGED_FINALIZER).await;
        }
        let outcome = match self
            .variables(workspace)
            .context("connect failed: cannot resolve variables")
        {
            Ok(_) if deleting => self.destroy(workspace).await,
            Ok(variables) => self.apply(workspace, &variables).await,
            Err(error) => Err(error),
        };
        if let Some(error) = outcome
            .as_ref()
            .err()
            .filter(|error| !error.is::<crate::kube::ApiError>())
        {
            set_conditions(&self.kube, workspace, [unsynced(&format!("{error:#}"))]).await?;
        }
        outcome
    }
}

impl<M: Module> Runner<M> {
    fn variables(&self, workspace: &Value) -> Result<Variables> {
        let wanted = &workspace["spec"]["forProvider"];
        let mut variables = Variables::new();
        for entry in items(&wanted["env"]) {
            let value = match entry.get("secretKeyRef") {
                Some(source) => {
                    let at = Ref::secret(text(&source["namespace"]), text(&source["name"]));
                    let secret = self
                        .mirror
                        .get(&at)
                        .with_context(|| format!("{at} not found"))?;
                    let key = text(&source["key"]);
                    secret_data(&secret)
                        .remove(key)
                        .with_context(|| format!("{at} has no key {key}"))?
                }
                None => text(&entry["value"]).into(),
            };
            if let Some(name) = text(&entry["name"]).strip_prefix("TF_VAR_") {
                variables.insert(name.into(), value.into());
            }
        }
        variables.extend(wanted["varmap"].as_object().cloned().unwrap_or_default());
        Ok(variables)
    }

    fn has_run_long_enough(&mut self, workspace: &Value) -> bool {
        let run = (
            text(&workspace["metadata"]["uid"]).to_owned(),
            is_deleting(workspace),
        );
        self.runs.entry(run).or_insert_with(Instant::now).elapsed() >= RUN_TIME
            && !self.module.is_busy(workspace)
    }

    async fn apply(&mut self, workspace: &Value, variables: &Variables) -> Result<()> {
        if workspace["metadata"]["annotations"][CREATE_PENDING].is_null() {
            update(
                &self.kube,
                workspace,
                json!({"metadata": {"annotations": {CREATE_PENDING: now()}}}),
            )
            .await?;
            return publish(&self.kube, workspace, &BTreeMap::new()).await;
        }
        if !self.has_run_long_enough(workspace) {
            return Ok(());
        }
        if let Some(subnet) = subnet_ids(variables).find(|id| !cloud::exists(&self.mirror, id)) {
            anyhow::bail!("create failed: cannot apply: subnet {subnet:?} was not found");
        }
        let mut outputs = self
            .module
            .apply(workspace, variables)
            .await
            .context("create failed: cannot apply")?;
        publish(&self.kube, workspace, &outputs).await?;
        outputs.retain(|name, _| !SENSITIVE.contains(&name.as_str()));
        let conditions = with_conditions(workspace, [available(), synced()]);
        let status = json!({"atProvider": {"outputs": outputs}, "conditions": conditions});
        self.kube
            .patch_status(&Ref::of(workspace), &status)
            .await
            .map(drop)
    }

    async fn destroy(&mut self, workspace: &Value) -> Result<()> {
        if !self.has_run_long_enough(workspace) {
            return set_conditions(&self.kube, workspace, [unready("Deleting"), synced()]).await;
        }
        self.module
            .destroy(workspace)
            .await
            .context("delete failed: cannot destroy")?;
        remove_finalizer(&self.kube, workspace, MANAGED_FINALIZER).await
    }
}

fn subnet_ids(variables: &Variables) -> impl Iterator<Item = &str> {
    let values = variables
        .iter()
        .filter(|(name, _)| name.contains("subnet_id"))
        .map(|(_, value)| value);
    values.flat_map(|value| {
        value
            .as_str()
            .into_iter()
            .chain(items(value).iter().map(text))
    })
}

pub(crate) async fn publish(
    kube: &Kube,
    workspace: &Value,
    outputs: &BTreeMap<String, String>,
) -> Result<()> {
    let Some(target) = workspace["spec"].get("writeConnectionSecretToRef") else {
        return Ok(());
    };
    let data: Vec<_> = outputs
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_str()))
        .collect();
    let mut connection = secret(text(&target["namespace"]), text(&target["name"]), &data);
    connection["type"] = "connection.crossplane.io/v1alpha1".into();
    connection["metadata"]["ownerReferences"] = json!([owner_reference(workspace, true)]);
    kube.apply_as("provider-opentofu", &connection)
        .await
        .map(drop)
}
