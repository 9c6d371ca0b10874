//! Binds each claim to a composite, and copies the spec one way and the status the other.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Offer, stub, without};
use crate::controller::{
    Reconciler, add_finalizer, available, digits, honour_pause, remove_finalizer, set_conditions,
    synced, unready, update, with_conditions,
};
use crate::kube::{Kube, Mirror, Ref, condition, is_deleting, is_true, items, text};

const FINALIZER: &str = "finalizer.apiextensions.crossplane.io";
const MANAGER: &str = "apiextensions.crossplane.io/claim";

pub(super) struct Claims {
    kube: Kube,
    mirror: Mirror,
    offer: Offer,
    /// The composite that was last applied for each claim, by the claim's UID.
    applied: HashMap<String, Value>,
}

impl Claims {
    pub(super) fn new(kube: &Kube, mirror: &Mirror, offer: Offer) -> Self {
        Self {
            kube: kube.clone(),
            mirror: mirror.clone(),
            offer,
            applied: HashMap::new(),
        }
    }

    async fn delete(&self, claim: &Value, composite: &Ref) -> Result<()> {
        let policy = claim["spec"]["compositeDeletePolicy"]
            .as_str()
            .unwrap_or("Background");
        if policy == "Foreground"
            && self
                .mirror
                .get(composite)
                .is_some_and(|composite| is_deleting(&composite))
        {
            return set_conditions(&self.kube, claim, [unready("Deleting")]).await;
        }
        if !composite.name.is_empty() && self.kube.get(composite).await?.is_some() {
            self.kube.delete_with(composite, policy).await?;
            if policy == "Foreground" {
                return Ok(());
            }
        }
        remove_finalizer(&self.kube, claim, FINALIZER).await
    }
}

impl Reconciler for Claims {
    fn handles(&self, at: &Ref) -> bool {
        at.kind == self.offer.claim
    }

    async fn reconcile(&mut self, claim: &Value) -> Result<()> {
        if honour_pause(&self.kube, claim).await? {
            return Ok(());
        }
        let at = Ref::cluster(
            &self.offer.api_version,
            &self.offer.composite,
            text(&claim["spec"]["resourceRef"]["name"]),
        );
        if is_deleting(claim) {
            return self.delete(claim, &at).await;
        }
        if add_finalizer(&self.kube, claim, FINALIZER).await? {
            return Ok(());
        }
        if at.name.is_empty() {
            let name = format!("{}-{}", text(&claim["metadata"]["name"]), digits(claim, 5));
            let reference = json!({"apiVersion": at.api_version, "kind": at.kind, "name": name});
            return update(
                &self.kube,
                claim,
                json!({"spec": {"resourceRef": reference}}),
            )
            .await
            .map(drop);
        }
        let (uid, wanted) = (text(&claim["metadata"]["uid"]), composite_for(claim, &at));
        if self.applied.get(uid) != Some(&wanted) || self.mirror.get(&at).is_none() {
            self.kube.apply_as(MANAGER, &wanted).await?;
            self.applied.insert(uid.into(), wanted);
        }
        let status = status_for(claim, &self.mirror.get(&at).unwrap_or_default());
        if status != claim["status"] {
            let mut report = stub(claim);
            report["status"] = status;
            self.kube.apply_status_as(MANAGER, &report).await?;
        }
        Ok(())
    }
}

fn composite_for(claim: &Value, at: &Ref) -> Value {
    let (namespace, name) = (&claim["metadata"]["namespace"], &claim["metadata"]["name"]);
    let copied = |field: &str| {
        let all = claim["metadata"][field].as_object().into_iter().flatten();
        let kept =
            all.filter(|(key, _)| !key.contains("kubernetes.io/") && !key.contains("k8s.io/"));
        Value::Object(
            kept.map(|(key, value)| (key.clone(), value.clone()))
                .collect(),
        )
    };
    let mut composite = json!({
        "apiVersion": at.api_version,
        "kind": at.kind,
        "metadata": {"name": at.name, "labels": copied("labels"), "annotations": copied("annotations")},
        "spec": without(&claim["spec"], &["resourceRef", "compositeDeletePolicy", "writeConnectionSecretToRef"]),
    });
    composite["metadata"]["labels"]["crossplane.io/claim-namespace"] = namespace.clone();
    composite["metadata"]["labels"]["crossplane.io/claim-name"] = name.clone();
    composite["spec"]["claimRef"] = json!({"apiVersion": claim["apiVersion"], "kind": claim["kind"], "namespace": namespace, "name": name});
    composite
}

/// The composite's own `Synced`, which holds a Fatal result's message, never reaches the claim.
fn status_for(claim: &Value, composite: &Value) -> Value {
    let shared = items(&composite["status"]["claimConditionTypes"])
        .iter()
        .map(|kind| condition(composite, text(kind)));
    let ready = if is_true(composite, "Ready") {
        available()
    } else {
        unready("Waiting")
    };
    let mut status = without(
        &composite["status"],
        &["conditions", "claimConditionTypes", "connectionDetails"],
    );
    status["conditions"] = with_conditions(claim, shared.cloned().chain([synced(), ready]));
    status
}
