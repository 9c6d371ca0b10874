//! One ClusterAccess on a simulated hub, beside clusters that the function has built there.

use serde_json::{Value, json};
use slipway::simulator::access::{AccessCase, simulate};
use slipway::simulator::{ObjectId, Reconciled, Simulator};
use slipway_api::{Diagnostic, merge};
use slipway_engine::Verdict;
use testkit::kube::{condition, text};

use crate::{Cloud, Rig};

pub const CREATED: &str = "2030-01-01T00:00:00Z";

#[derive(Clone)]
pub struct Access {
    pub hub: Simulator,
}

impl Access {
    /// The claim `ci` of team-a, for `edit` in `shop` on the Rosa `prod`, with `patch` over that.
    /// It has no cluster.
    pub fn alone(patch: Value) -> Self {
        let mut spec = json!({"clusterRef": {"kind": "Rosa", "name": "prod"}, "role": "edit", "namespaces": ["shop"]});
        merge(&mut spec, patch);
        let case = AccessCase {
            namespace: "team-a",
            name: "ci",
            spec: &spec,
            input: &json!({}),
            objects: &[],
        };
        let mut hub = simulate(&case, CREATED.parse().unwrap());
        hub.objects.clear();
        Self { hub }
    }

    pub fn new(patch: Value) -> Self {
        let mut access = Self::alone(patch);
        access.beside(&Rig::settled(Cloud::Rosa));
        access
    }

    /// With a grant that its provider has fulfilled.
    pub fn active(mut self) -> Self {
        self.reconcile();
        let wanted = self.terms().clone();
        let last = json!({"type": "Bind", "state": "Succeeded", "since": CREATED});
        let seen = json!({"lastOperation": last, "expiresAt": "2030-01-01T01:00:00Z", "deliveredTo": wanted["deliverTo"]});
        self.provider_says("Available", None, seen);
        assert_eq!(self.status()["phase"], "Active", "{:#}", self.status());
        self
    }

    /// Puts a cluster's composite and objects on this hub, as they are now.
    pub fn beside(&mut self, cluster: &Rig) {
        let mut composite = cluster.hub.composite.clone();
        let labels = json!({"crossplane.io/claim-namespace": cluster.namespace});
        merge(
            &mut composite,
            json!({"metadata": {"name": format!("of-{}", cluster.namespace), "labels": labels}}),
        );
        cluster
            .hub
            .objects
            .values()
            .cloned()
            .chain([composite])
            .for_each(|object| self.hub.put(object));
    }

    pub fn edit_spec(&mut self, patch: Value) {
        merge(&mut self.hub.composite["spec"], patch);
    }

    pub fn set_profile(&mut self, data: Value) {
        let metadata =
            json!({"name": "profile", "labels": {"slipway.crossplane.io/namespace": "team-a"}});
        self.hub
            .put(json!({"kind": "EnvironmentConfig", "metadata": metadata, "data": data}));
    }

    pub fn with_limits(mut self, limits: Value) -> Self {
        self.set_profile(json!({"access": limits}));
        self
    }

    pub fn reconcile(&mut self) -> Reconciled {
        let reconciled = self.hub.reconcile(&slipway_clouds::engine()).unwrap();
        assert!(
            !matches!(reconciled.answer.verdict, Verdict::Fetch),
            "the requirements never settled"
        );
        reconciled
    }

    /// The field and reason of each diagnostic of a reconcile that must be refused.
    #[track_caller]
    pub fn refusal(&mut self) -> Vec<(String, &'static str)> {
        let Verdict::Refused(diagnostics) = self.reconcile().answer.verdict else {
            panic!("not refused: {:#}", self.status())
        };
        diagnostics
            .into_iter()
            .map(|Diagnostic { field, reason, .. }| (field, reason.as_str()))
            .collect()
    }

    /// Sets the grant's status, with `reason` for its Ready condition, and reconciles.
    pub fn provider_says(
        &mut self,
        reason: &str,
        failure: Option<&str>,
        seen: Value,
    ) -> Reconciled {
        let status = |is_true: bool| if is_true { "True" } else { "False" };
        let conditions = json!([
            {"type": "Ready", "status": status(reason == "Available"), "reason": reason},
            {"type": "Synced", "status": status(failure.is_none()), "reason": "Reconcile", "message": failure.unwrap_or("")},
        ]);
        self.grant_mut()["status"] = json!({"conditions": conditions, "atProvider": seen});
        self.reconcile()
    }

    pub fn grant_id(&self) -> Option<ObjectId> {
        self.hub
            .objects
            .keys()
            .find(|id| id.kind == "AccessGrant")
            .cloned()
    }

    #[track_caller]
    pub fn grant(&self) -> &Value {
        &self.hub.objects[&self
            .grant_id()
            .unwrap_or_else(|| panic!("no grant: {:#}", self.status()))]
    }

    #[track_caller]
    pub fn grant_mut(&mut self) -> &mut Value {
        let id = ObjectId::of(self.grant());
        self.hub.objects.get_mut(&id).unwrap()
    }

    #[track_caller]
    pub fn terms(&self) -> &Value {
        assert!(
            self.grant()["metadata"]["deletionTimestamp"].is_null(),
            "the grant was deleted"
        );
        &self.grant()["spec"]["forProvider"]
    }

    pub fn status(&self) -> &Value {
        &self.hub.composite["status"]
    }

    /// A condition's status and reason, as `True Available`.
    pub fn says(&self, kind: &str) -> String {
        let condition = condition(&self.hub.composite, kind);
        format!(
            "{} {}",
            text(&condition["status"]),
            text(&condition["reason"])
        )
    }

    pub fn message(&self, kind: &str) -> &str {
        text(&condition(&self.hub.composite, kind)["message"])
    }
}
