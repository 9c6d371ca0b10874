//! Brings a record back from its copy, on a hub whose own record is new or older.
//!
//! Every object is then awaited. The function makes each again with its id, or finds that a backup
//! has brought it.

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::Api;
use kube::api::{Patch, PatchParams, PostParams};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use slipway_api::composite::{self, ClaimRef, KEY_ANNOTATION, RESOURCE_REF};
use slipway_api::labels::CLUSTER_LABEL;
use slipway_api::record_copy::{
    CopyRequest, Presence, RECORD_KEY, RECORD_SUFFIX, REQUEST_KEY, VaultPlace,
};
use slipway_api::{Reason, short_digest};
use slipway_clients::hub::Fields;
use slipway_clients::vault::RecordCopy;

use super::claims::claim_object;
use super::problem::Problem;
use super::reconcile::Cx;
use super::record::{Content, composite_object};
use super::{index, objects};
use crate::Error;
use crate::shared::Shared;

/// The mark of the record that is brought back from exactly this copy.
fn mark(cx: &Cx<'_>, copy: &RecordCopy) -> String {
    let restoration = copy.request.restoration.as_deref().unwrap_or_default();
    let (uid, from, version) = (cx.record.uid(), &copy.uid, copy.resource_version);
    short_digest(&format!("{uid} {from} {version} {restoration}"))
}

pub(super) fn is_done(cx: &Cx<'_>, copy: &RecordCopy) -> bool {
    cx.request.restoration == Some(mark(cx, copy))
}

fn data_of(copy: &RecordCopy, restoration: Option<String>) -> Value {
    let mut request = CopyRequest {
        restoration,
        ..copy.request.clone()
    };
    for object in request.objects.values_mut() {
        object.presence = Presence::Awaited;
    }
    json!({RECORD_KEY: copy.record, REQUEST_KEY: request.to_text()})
}

pub(super) async fn bring_back(cx: &mut Cx<'_>, copy: &RecordCopy) -> Result<(), Problem> {
    // Nothing may be made from the record until the copy has become this hub's.
    cx.reply.awaits_vault = true;
    // A backup may bring objects that the earlier hub had paused.
    cx.reply.has_paused = true;
    cx.record.store_reply(cx.shared, &cx.reply).await?;
    // Blocking the composite's deletion would take a right to its finalizers.
    let owner = cx.record.composite_reference().map(|owner| OwnerReference {
        block_owner_deletion: None,
        ..owner.clone()
    });
    for secret in copy.secrets.values() {
        let mut secret = secret.clone();
        // Without an owner, it would stay behind if the claim were refused and deleted.
        secret["metadata"]["ownerReferences"] = json!(Vec::from_iter(&owner));
        create::<Secret>(cx.shared, secret.clone()).await?;
        // A backup's copy of the tenant's Secret may be from before a rotation. A connection Secret
        // is left as it is, because it could hold the only copy of a newer password.
        if secret.label(CLUSTER_LABEL).is_some() {
            let patch = Patch::Merge(json!({"data": secret["data"]}));
            Api::<Secret>::namespaced(
                cx.shared.kube.clone(),
                secret.namespace().unwrap_or_default(),
            )
            .patch(secret.name(), &PatchParams::default(), &patch)
            .await
            .map_err(|error| Error::kube("restore the copy of the tenant's Secret", &error))?;
        }
    }
    let data = data_of(copy, Some(mark(cx, copy)));
    cx.record.patch(cx.shared, json!({"data": data})).await?;
    tracing::info!(
        "brought the record back from {}",
        copy.place.copy_entry(&cx.record.owner)
    );
    cx.shared.records.waker.wake(super::key_of(&cx.record.map));
    Ok(())
}

/// Makes the record of a claim that has none. The function writes none for a claim that today's
/// rules would refuse as a new one, or whose composite has come back from a backup without it.
pub(super) async fn make_record(
    shared: &Shared,
    owner: &str,
    place: &VaultPlace,
) -> Result<(), Problem> {
    let named = claim_object(owner);
    let claim = objects::get(shared, &named).await?.unwrap_or_default();
    let (kind, Some(name)) = (
        claim["spec"][RESOURCE_REF]["kind"].text(),
        composite::name_in(&claim),
    ) else {
        return Ok(());
    };
    if !kind.eq_ignore_ascii_case(&format!("x{}", named.kind)) {
        return Ok(());
    }
    let composite = objects::get(shared, &composite_object(kind, name))
        .await?
        .unwrap_or_default();
    let is_its_own = ClaimRef::of(&composite)
        .is_some_and(|its| (Some(its.namespace), its.name) == (claim.namespace(), claim.name()));
    if !is_its_own || composite.is_terminating() || composite.is_paused() {
        return Ok(());
    }
    let entry = place.copy_entry(owner);
    let found = index::vault(shared, place)
        .await?
        .read_document::<RecordCopy>(&entry)
        .await?;
    let Some(copy) = found.value else {
        return Ok(());
    };
    let Some(Ok(content)) = copy.record.as_deref().map(serde_json::from_str::<Content>) else {
        return Ok(());
    };
    let cluster = &content.identity.name;
    let controller = json!({
        "apiVersion": composite["apiVersion"],
        "kind": kind,
        "name": name,
        "uid": composite["metadata"]["uid"],
        "controller": true,
    });
    let metadata = json!({
        "namespace": content.settings.get("namespace"),
        "name": format!("{cluster}{RECORD_SUFFIX}"),
        "labels": {CLUSTER_LABEL: cluster},
        "annotations": {KEY_ANNOTATION: RECORD_SUFFIX.trim_start_matches('-')},
        "ownerReferences": [controller],
    });
    let map = json!({"metadata": metadata, "data": data_of(&copy, None)});
    Ok(create::<ConfigMap>(shared, map).await?)
}

/// Creates the object unless it exists.
async fn create<K>(shared: &Shared, object: Value) -> Result<(), Error>
where
    K: kube::Resource<DynamicType = (), Scope = kube::core::NamespaceResourceScope>
        + Clone
        + std::fmt::Debug
        + Serialize
        + DeserializeOwned,
{
    let what = format!("{} {}", K::kind(&()), object.name());
    let api = Api::<K>::namespaced(shared.kube.clone(), object.namespace().unwrap_or_default());
    let object: K = serde_json::from_value(object)
        .map_err(|_| Error::failed(Reason::CopyUnreadable, format!("its {what} is damaged")))?;
    match api.create(&PostParams::default(), &object).await {
        Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(()),
        created => created
            .map(drop)
            .map_err(|error| Error::kube(format_args!("create {what}"), &error)),
    }
}
