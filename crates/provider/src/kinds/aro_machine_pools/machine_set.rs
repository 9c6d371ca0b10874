//! A MachineSet of the cluster, and whose it is.

use serde_json::Value;
use slipway_clients::hub::Fields;
use slipway_clients::spoke::{self, Session};

use crate::spoke::Marks;

pub(super) const SETS: &str =
    "/apis/machine.openshift.io/v1beta1/namespaces/openshift-machine-api/machinesets";
pub(super) const CLUSTER_LABEL: &str = "machine.openshift.io/cluster-api-cluster";
pub(super) const ROLE_LABEL: &str = "machine.openshift.io/cluster-api-machine-role";
pub(super) const SET_LABEL: &str = "machine.openshift.io/cluster-api-machineset";
pub(super) const POOL_LABEL: &str = "slipway.crossplane.io/pool";
/// A MachineAutoscaler writes this on the set that it stands for.
const AUTOSCALER_MAX: &str = "machine.openshift.io/cluster-api-autoscaler-node-group-max-size";

pub(super) struct MachineSet {
    pub object: Value,
    /// Whether it has this object's mark.
    pub is_ours: bool,
}

impl MachineSet {
    /// All sets but those of control-plane machines, which nothing here may see.
    pub async fn list(session: &Session, marks: &Marks) -> Result<Vec<Self>, spoke::Error> {
        let objects = session.list(SETS, "").await?.into_iter();
        let sets = objects.map(|object| Self {
            is_ours: marks.are_on(&object),
            object,
        });
        Ok(sets.filter(|set| set.role() != "master").collect())
    }

    pub fn name(&self) -> &str {
        self.object.name()
    }

    pub fn machine(&self) -> &Value {
        &self.object["spec"]["template"]["spec"]
    }

    /// What Azure is asked for.
    pub fn provider_spec(&self) -> &Value {
        &self.machine()["providerSpec"]["value"]
    }

    /// Empty in a region without zones.
    pub fn zone(&self) -> &str {
        self.provider_spec()["zone"].text()
    }

    /// The id that the installer has given the cluster's infrastructure.
    pub fn infrastructure(&self) -> &str {
        self.machine_label(CLUSTER_LABEL)
    }

    fn role(&self) -> &str {
        self.machine_label(ROLE_LABEL)
    }

    fn machine_label(&self, key: &str) -> &str {
        self.object["spec"]["template"]
            .label(key)
            .unwrap_or_default()
    }

    /// The pool that it belongs to, if it is ours.
    pub fn pool(&self) -> Option<&str> {
        self.object.label(POOL_LABEL).filter(|_| self.is_ours)
    }

    /// Whether its machines count towards the three workers that Microsoft asks for.
    pub fn is_regular(&self) -> bool {
        self.role() == "worker"
            && self.provider_spec()["spotVMOptions"].is_null()
            && self.provider_spec()["osDisk"]["osType"] != "Windows"
    }

    /// The installer leaves no mark but the name.
    pub fn is_installers(&self) -> bool {
        let (id, location) = (
            self.infrastructure(),
            self.provider_spec()["location"].text(),
        );
        !self.is_ours
            && self.is_regular()
            && !self.object.is_terminating()
            && self.name() == format!("{id}-worker-{location}{}", self.zone())
    }

    pub fn replicas(&self) -> u32 {
        number(&self.object["spec"]["replicas"])
    }

    pub fn ready(&self) -> u32 {
        number(&self.object["status"]["readyReplicas"])
    }

    /// The most machines that it can have as it stands.
    pub fn ceiling(&self) -> u32 {
        self.replicas()
            .max(self.autoscaled_to().unwrap_or_default())
    }

    /// The most machines that an autoscaler may give it, if it has one.
    pub fn autoscaled_to(&self) -> Option<u32> {
        self.object.annotation(AUTOSCALER_MAX)?.parse().ok()
    }
}

/// A number from the cluster, capped so that no sum of them overflows.
fn number(value: &Value) -> u32 {
    let number = value.as_u64().unwrap_or_default();
    u16::try_from(number).unwrap_or(u16::MAX).into()
}
