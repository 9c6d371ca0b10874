//! Finds the clusters, and reads as much of each as the caller may.

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;
use slipway_api::claim::{API_VERSION, ClaimApi};
use slipway_api::composite::{CLAIM_NAME_LABEL, CLAIM_NAMESPACE_LABEL, ClaimRef, name_in};
use slipway_api::labels::CLUSTER_LABEL;
use slipway_api::names::is_label_value;
use slipway_clients::hub::{Error, Fields, Lookup, together};
use slipway_clouds::KINDS;
use slipway_engine::ClusterKind;

use super::objects::{Objects, record_in};
use super::{Cluster, Sighting, judge};

/// The clusters that could be listed.
pub struct Fleet {
    pub clusters: Vec<Cluster>,
    /// The lists that could not be read, for which clusters may be missing.
    pub gaps: Vec<Error>,
}

/// Every cluster of one namespace, or of all, by namespace, kind and name. Fails only if no claims
/// can be listed.
///
/// It costs a few requests whatever the size of the fleet, and a few more for each cluster that is
/// being deleted.
pub async fn fleet(hub: &Lookup, namespace: Option<&str>, now: Timestamp) -> Result<Fleet, Error> {
    let of_namespace = namespace.map_or(CLAIM_NAMESPACE_LABEL.to_owned(), |name| {
        format!("{CLAIM_NAMESPACE_LABEL}={name}")
    });
    // Records are read before claims, so that a new claim's record cannot look released.
    let records = if_allowed(
        hub.list(
            ("v1", "ConfigMap"),
            None,
            &format!("{CLUSTER_LABEL},{of_namespace}"),
        )
        .await,
    );
    let (mut sightings, mut gaps, mut has_listed) = (Vec::new(), Vec::new(), false);
    for kind in cluster_kinds(None).filter(|kind| hub.serves((API_VERSION, kind.api().kind))) {
        let claims = match hub
            .list((API_VERSION, kind.api().kind), namespace, "")
            .await
        {
            Ok(claims) => claims,
            Err(error) => {
                gaps.push(error);
                continue;
            }
        };
        has_listed = true;
        let composites = if_allowed(
            hub.list(
                (API_VERSION, kind.api().composite_kind),
                None,
                &of_namespace,
            )
            .await,
        );
        for claim in claims {
            let composite = composites
                .as_ref()
                .map(|all| all.iter().find(|it| are_bound(&claim, it)).cloned());
            sightings.push(Sighting::of_claim(
                kind,
                claim,
                composite.map_err(Error::clone),
            ));
        }
        for identity in records
            .iter()
            .flatten()
            .filter_map(record_in)
            .map(|record| record.identity)
        {
            let is_known = |seen: &Sighting| {
                (seen.kind.api().slug, &seen.namespace, &seen.name)
                    == (&identity.kind, &identity.namespace, &identity.claim)
            };
            if identity.kind == kind.api().slug && !sightings.iter().any(is_known) {
                sightings.push(Sighting::unclaimed(
                    kind,
                    &identity.namespace,
                    &identity.claim,
                ));
            }
        }
    }
    if let Some(error) = gaps.first().filter(|_| !has_listed) {
        return Err(error.clone());
    }
    gaps.extend(records.err());
    let completed = sightings.into_iter().map(|sighting| async move {
        let are_conditions_stale = sighting.claim.is_null() || sighting.is_terminating();
        if are_conditions_stale {
            sighting.with_objects(hub).await
        } else {
            Some(sighting)
        }
    });
    let sightings = together(completed).await;
    let mut clusters: Vec<Cluster> = sightings
        .iter()
        .flatten()
        .map(|seen| judge::cluster(seen, now))
        .collect();
    clusters.sort_by(|a, b| (&a.namespace, a.kind, &a.name).cmp(&(&b.namespace, b.kind, &b.name)));
    Ok(Fleet { clusters, gaps })
}

/// The clusters of this name, with their objects. Without `api` there can be one of each kind.
pub async fn named(
    hub: &Lookup,
    api: Option<&ClaimApi>,
    namespace: &str,
    name: &str,
    now: Timestamp,
) -> Result<Vec<Cluster>, Error> {
    let mut sightings = Vec::new();
    for kind in cluster_kinds(api) {
        let Some(claim) = hub
            .get((API_VERSION, kind.api().kind), Some(namespace), name)
            .await?
        else {
            continue;
        };
        let composite_kind = (API_VERSION, kind.api().composite_kind);
        let composite = if_allowed(
            hub.get(composite_kind, None, name_in(&claim).unwrap_or_default())
                .await,
        );
        let composite =
            composite.map(|found| found.filter(|composite| are_bound(&claim, composite)));
        sightings.push(Sighting::of_claim(kind, claim, composite));
    }
    if sightings.is_empty() {
        sightings.extend(cluster_kinds(api).map(|kind| Sighting::unclaimed(kind, namespace, name)));
    }
    let mut clusters = Vec::new();
    for sighting in sightings {
        match sighting.with_objects(hub).await {
            // Nothing shows that there is such a cluster.
            Some(Sighting {
                claim: Value::Null,
                unread: Some(error),
                ..
            }) => return Err(error),
            seen => clusters.extend(seen.map(|seen| judge::cluster(&seen, now))),
        }
    }
    Ok(clusters)
}

impl Sighting {
    fn of_claim(
        kind: &'static dyn ClusterKind,
        claim: Value,
        composite: Result<Option<Value>, Error>,
    ) -> Self {
        let (namespace, name) = (
            claim.namespace().unwrap_or_default().to_owned(),
            claim.name().to_owned(),
        );
        let unread = composite.as_ref().err().cloned();
        let composite = composite.ok().flatten().unwrap_or_default();
        Self {
            kind,
            namespace,
            name,
            claim,
            composite,
            objects: None,
            unread,
        }
    }

    fn unclaimed(kind: &'static dyn ClusterKind, namespace: &str, name: &str) -> Self {
        let (namespace, name) = (namespace.to_owned(), name.to_owned());
        Self {
            kind,
            namespace,
            name,
            claim: Value::Null,
            composite: Value::Null,
            objects: None,
            unread: None,
        }
    }

    pub(super) fn is_terminating(&self) -> bool {
        self.claim.is_terminating() || self.composite.is_terminating()
    }

    /// `None` if there is neither a claim nor anything that one has left.
    async fn with_objects(mut self, hub: &Lookup) -> Option<Self> {
        let objects = if !self.composite.is_null() {
            Objects::of_composite(hub, self.kind, &self.composite)
                .await
                .map(Some)
        } else if self.claim.is_null()
            && is_label_value(&self.namespace)
            && is_label_value(&self.name)
        {
            let labels = format!(
                "{CLUSTER_LABEL},{CLAIM_NAMESPACE_LABEL}={},{CLAIM_NAME_LABEL}={}",
                self.namespace, self.name
            );
            Objects::left_behind(hub, self.kind, &labels).await
        } else {
            Ok(None)
        };
        match if_allowed(objects) {
            Ok(objects) => self.objects = objects,
            Err(error) => self.unread = Some(error),
        }
        (!self.claim.is_null() || self.objects.is_some() || self.unread.is_some()).then_some(self)
    }
}

fn cluster_kinds(only: Option<&ClaimApi>) -> impl Iterator<Item = &'static dyn ClusterKind> {
    KINDS
        .into_iter()
        .filter(move |it| only.is_none_or(|api| api.kind == it.api().kind))
}

/// A tenant writes the claim's reference, so the composite must agree.
fn are_bound(claim: &Value, composite: &Value) -> bool {
    let own = ClaimRef {
        namespace: claim.namespace().unwrap_or_default(),
        name: claim.name(),
    };
    name_in(claim) == Some(composite.name()) && ClaimRef::of(composite) == Some(own)
}

/// Treats Forbidden as an empty answer, because a tenant may not read what an operator may.
fn if_allowed<T: Default>(answer: Result<T, Error>) -> Result<T, Error> {
    answer.or_else(|error| {
        if error.is_forbidden() {
            Ok(T::default())
        } else {
            Err(error)
        }
    })
}
