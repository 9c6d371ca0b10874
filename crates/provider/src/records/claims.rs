//! Watches which claims exist, and which are being deleted. No function runs for a deletion, so the
//! record does not show it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::StreamExt;
use kube::api::DynamicObject;
use kube::core::{ApiResource, GroupVersionKind};
use kube::runtime::watcher::{self, Event};
use kube::{Api, ResourceExt};
use slipway_api::claim::{GROUP, VERSION};
use slipway_api::record_copy::{ComposedObject, claim_of};
use slipway_clients::lenient::Named;

use super::record::composite_object;
use crate::runtime::watch::PAGE_SIZE;
use crate::shared::{Shared, locked};

const RETRY: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ClaimState {
    /// The claims of its kind have not been listed yet.
    Unknown,
    Absent,
    Present,
    Terminating,
}

/// By `<namespace>/<kind>/<name>`.
type States = HashMap<String, ClaimState>;

/// By kind in lower case. A kind is watched from the moment that a record or an index names it.
#[derive(Default)]
pub(super) struct Claims(Mutex<HashMap<String, Option<States>>>);

/// The claim that an owner mark names.
pub(super) fn claim_object(owner: &str) -> ComposedObject {
    let mut parts = claim_of(owner).split('/');
    let [namespace, slug, name] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let (first, rest) = slug.split_at_checked(1).unwrap_or_default();
    ComposedObject {
        namespace: Some(namespace.to_owned()),
        ..composite_object(&[&first.to_uppercase(), rest].concat(), name)
    }
}

pub(super) fn state(shared: &Arc<Shared>, owner: &str) -> ClaimState {
    let kind = claim_object(owner).kind;
    let mut kinds = locked(&shared.records.claims.0);
    let states = kinds.entry(kind.to_lowercase()).or_insert_with(|| {
        tokio::spawn(watch(shared.clone(), kind));
        None
    });
    states.as_ref().map_or(ClaimState::Unknown, |states| {
        let state = states.get(claim_of(owner));
        state.copied().unwrap_or(ClaimState::Absent)
    })
}

async fn watch(shared: Arc<Shared>, kind: String) {
    let slug = kind.to_lowercase();
    let resource = ApiResource::from_gvk_with_plural(
        &GroupVersionKind::gvk(GROUP, VERSION, &kind),
        &format!("{slug}s"),
    );
    let api = Api::<Named<DynamicObject>>::all_with(shared.kube.clone(), &resource);
    let config = watcher::Config::default().page_size(PAGE_SIZE);
    let mut events = watcher::watcher(api, config).boxed();
    let entry = |claim: &Named<DynamicObject>| {
        let namespace = claim.namespace().unwrap_or_default();
        let state = match claim.metadata.deletion_timestamp {
            Some(_) => ClaimState::Terminating,
            None => ClaimState::Present,
        };
        (format!("{namespace}/{slug}/{}", claim.name_any()), state)
    };
    let mut listed = States::new();
    while let Some(event) = events.next().await {
        let (claim, state) = match event {
            Ok(Event::Apply(claim)) => entry(&claim),
            Ok(Event::Delete(claim)) => (entry(&claim).0, ClaimState::Absent),
            Ok(Event::Init) => {
                listed.clear();
                continue;
            }
            Ok(Event::InitApply(claim)) => {
                listed.extend([entry(&claim)]);
                continue;
            }
            Ok(Event::InitDone) => {
                let states = std::mem::take(&mut listed);
                locked(&shared.records.claims.0).insert(slug.clone(), Some(states));
                shared
                    .records
                    .wake_where(|summary| claim_object(&summary.owner).kind == kind);
                continue;
            }
            Err(error) => {
                tracing::warn!(%kind, %error, "a watch failed and will resume");
                tokio::time::sleep(RETRY).await;
                continue;
            }
        };
        let before = {
            let mut kinds = locked(&shared.records.claims.0);
            let states = kinds
                .entry(slug.clone())
                .or_default()
                .get_or_insert_default();
            match state {
                ClaimState::Absent => states.remove(&claim),
                _ => states.insert(claim.clone(), state),
            }
        };
        if before != Some(state) {
            shared
                .records
                .wake_where(|summary| claim_of(&summary.owner) == claim);
        }
    }
}
