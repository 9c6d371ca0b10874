//! Writes the copy of a record, and lists its cluster in the index.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use serde::Deserialize;
use serde_json::{Value, json};
use slipway_api::addresses::{AddressPool, Network};
use slipway_api::claim::Progress;
use slipway_api::composite::KEY_ANNOTATION;
use slipway_api::provider::{NativeKind, SecretRef};
use slipway_api::record_copy::{CopyRequest, RECORD_KEY};
use slipway_clients::vault::RecordCopy;

use super::index::{self, FRESH};
use super::own_objects::OwnObject;
use super::problem::Problem;
use super::reconcile::{Cx, Site};
use super::{key_of, ledger, objects, record, teardown};
use crate::runtime::dependencies::Dependency;
use crate::shared::locked;

/// Brings the site's copy up to date, and returns it. `amend` has the last word on it.
pub(super) async fn store(
    cx: &mut Cx<'_>,
    site: &mut Site,
    amend: impl FnOnce(&mut RecordCopy),
) -> Result<RecordCopy, Problem> {
    teardown::add_finalizer(cx).await?;
    let network = list(cx, site).await?;
    let stored = site.whole_copy();
    let mut copy = stored.cloned().unwrap_or_else(|| RecordCopy {
        origin: cx.record.uid().to_owned(),
        ..RecordCopy::default()
    });
    if copy.request.restoration != cx.request.restoration {
        copy.unrestored = copy.annotations.keys().cloned().collect();
        cx.reply.other_place = cx.reply.other_place.take().or(copy.other_place.clone());
    }
    copy.record = Some(cx.record.text(RECORD_KEY).to_owned());
    copy.request = CopyRequest {
        awaits_copy: false,
        ..cx.request.clone()
    };
    copy.uid = cx.record.uid().to_owned();
    copy.place = site.place.clone();
    copy.other_place = cx.reply.other_place.clone();
    copy.moved_login = copy.moved_login.filter(|_| copy.other_place.is_some());
    let own = cx.shared.records.own_objects.of(cx.record.cluster());
    follow_annotations(cx, &own, &mut copy).await?;
    follow_secrets(cx, &own, &mut copy).await?;
    amend(&mut copy);

    if stored != Some(&copy) {
        copy.resource_version = cx.record.resource_version();
        let (vault, owner) = (&site.vault, &cx.record.owner);
        vault.write_document(&site.copy.slot, owner, &copy).await?;
        site.copy = vault.read_document(&site.place.copy_entry(owner)).await?;
        if site.copy.value.as_ref() != Some(&copy) {
            return Err(slipway_clients::vault::Error::Conflict.into());
        }
    }
    let is_awaited = cx.progress() < Progress::Network || cx.request.awaits_copy;
    let is_assigned = cx.request.network.assign_clear_of.is_some();
    let reply = &mut cx.reply;
    reply.awaits_vault = false;
    reply.place = Some(copy.place.clone());
    reply.other_place = copy.other_place.clone();
    reply.unrestored = copy.unrestored.clone();
    if is_assigned {
        reply.range = network.ranges.first().copied();
    }
    if is_awaited {
        reply.copied = Some(cx.record.digest());
    }
    Ok(copy)
}

/// Admits the cluster's network, and has the index hold that before anything relies on it.
async fn list(cx: &Cx<'_>, site: &Site) -> Result<Network, Problem> {
    let (records, owner) = (&cx.shared.records, &cx.record.owner);
    if cx.progress() < Progress::Network {
        // Just after a start, or an upgrade, the ranges of some records are in no index yet.
        for candidate in records.candidates.state() {
            let namespace = candidate.namespace().unwrap_or_default();
            if [cx.record.namespace(), &records.namespace].contains(&namespace.as_str()) {
                record::summary_of(cx.shared, &candidate).await?;
            }
        }
        let summaries = records.summaries();
        let pools = summaries.iter().filter_map(|summary| summary.pool.as_ref());
        ledger::check_size(
            &cx.request.network,
            &Vec::from_iter(pools.flat_map(AddressPool::parsed)),
        )?;
    }
    let network = {
        let summaries = records.summaries();
        let on_hub = summaries.iter();
        let on_hub = on_hub.filter_map(|it| Some((it.owner.as_str(), it.network.as_ref()?)));
        let mut ledger = locked(&records.ledger);
        let network = ledger.admit(
            owner,
            &cx.request.network,
            cx.progress(),
            &Vec::from_iter(on_hub),
        )?;
        ledger.list(owner, &site.place, network.clone(), false);
        network
    };
    index::store(cx.shared, &cx.record.home(&site.place), FRESH).await?;
    Ok(network)
}

/// An object that has come to a new hub gets its annotations from the copy. Once the cache shows
/// them, the copy follows the object again.
async fn follow_annotations(
    cx: &Cx<'_>,
    own: &[OwnObject],
    copy: &mut RecordCopy,
) -> Result<(), Problem> {
    let mut annotations = std::mem::take(&mut copy.annotations);
    let composed = cx.request.objects.values();
    let composed: Vec<String> = composed
        .map(|it| format!("{}/{}", it.kind, it.name))
        .collect();
    annotations.retain(|id, _| copy.unrestored.contains(id) || composed.contains(id));
    for object in own {
        let (id, now) = (object.id(), object.remembered());
        let copied = annotations
            .get(&id)
            .filter(|_| copy.unrestored.contains(&id));
        match copied {
            Some(copied)
                if copied
                    .iter()
                    .any(|(key, value)| now.get(key) != Some(value)) =>
            {
                objects::annotate(cx.shared, &object.reference(), json!(copied)).await?;
            }
            _ => {
                copy.unrestored.remove(&id);
                annotations.insert(id, now);
            }
        }
    }
    annotations.retain(|_, remembered| !remembered.is_empty());
    copy.annotations = annotations;
    Ok(())
}

/// Two Secrets cannot be made again: the copy of the tenant's, which the tenant may have deleted,
/// and a RosaCluster's, because ROSA never gives a password back.
async fn follow_secrets(
    cx: &Cx<'_>,
    own: &[OwnObject],
    copy: &mut RecordCopy,
) -> Result<(), Problem> {
    let inputs = SecretRef {
        namespace: cx.record.namespace().to_owned(),
        name: format!("{}-inputs", cx.record.cluster()),
    };
    let rosa = own
        .iter()
        .filter(|it| it.kind() == NativeKind::RosaCluster.as_str());
    let connections = rosa
        .filter_map(|it| SecretRef::deserialize(&it.0["spec"]["writeConnectionSecretToRef"]).ok());
    let reader = cx.shared.records.waker.dependent(&key_of(&cx.record.map));
    for secret in Vec::from_iter(connections).into_iter().chain([inputs]) {
        let dependency = Dependency::Secret(secret.clone());
        cx.shared.dependencies.record(dependency, &reader);
        if let Some(found) = cx.shared.secret(&secret).await? {
            copy.secrets.insert(secret.name, portable(found));
        }
    }
    Ok(())
}

/// The Secret without what belongs to this hub.
fn portable(secret: Secret) -> Value {
    let own = |marks: &BTreeMap<String, String>| {
        let marks = marks.iter();
        Value::from_iter(
            marks
                .filter(|(key, _)| {
                    key.starts_with("slipway.crossplane.io/") || *key == KEY_ANNOTATION
                })
                .map(|(key, value)| (key, value.as_str())),
        )
    };
    json!({
        "metadata": {
            "namespace": secret.namespace(),
            "name": secret.name_any(),
            "labels": own(secret.labels()),
            "annotations": own(secret.annotations()),
        },
        "type": secret.type_,
        "data": secret.data.unwrap_or_default(),
    })
}
