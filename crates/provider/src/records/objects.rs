//! Reads and annotates objects of other programs' kinds: composites, claims and managed resources.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use kube::Api;
use kube::api::{DynamicObject, Patch, PatchParams};
use kube::core::{ApiResource, GroupVersionKind};
use serde_json::{Value, json};
use slipway_api::addresses::ranges_in;
use slipway_api::composite::KEY_ANNOTATION;
use slipway_api::labels::CLUSTER_LABEL;
use slipway_api::provider::{API_VERSION, EXTERNAL_NAME, VERSION_CHECK};
use slipway_api::record_copy::{ComposedObject, CopyRequest, Leaves, NetworkRequest};
use slipway_clients::hub::{Client, ClientOptions, Collection, Fields, Resource};
use slipway_clients::lenient::Named;

use super::record::Record;
use crate::Error;
use crate::shared::{Shared, locked};

const CLUSTER_USAGES: Collection<'_> = Collection {
    api_version: "protection.crossplane.io/v1beta1",
    plural: "clusterusages",
    namespace: None,
};

/// The kinds that were discovered so far, by API version and kind.
#[derive(Default)]
pub(super) struct Kinds(Mutex<HashMap<(String, String), Arc<Resource>>>);

fn client(shared: &Shared) -> Client {
    let options = ClientOptions {
        prune_deep_fields: true,
        ..ClientOptions::default()
    };
    Client::new(shared.kube.clone(), options)
}

/// `None` if the hub does not serve the kind.
async fn discover(shared: &Shared, object: &ComposedObject) -> kube::Result<Option<Arc<Resource>>> {
    let (known, key) = (
        &shared.records.kinds.0,
        (object.api_version.clone(), object.kind.clone()),
    );
    if let Some(resource) = locked(known).get(&key) {
        return Ok(Some(resource.clone()));
    }
    let resource = match client(shared).discover((&key.0, &key.1)).await {
        Ok(resource) => Arc::new(resource),
        Err(kube::Error::Discovery(_)) => return Ok(None),
        Err(kube::Error::Api(status)) if status.is_not_found() => return Ok(None),
        Err(error) => return Err(error),
    };
    locked(known).insert(key, resource.clone());
    Ok(Some(resource))
}

async fn read(shared: &Shared, object: &ComposedObject) -> kube::Result<Option<Value>> {
    let Some(resource) = discover(shared, object).await? else {
        return Ok(None);
    };
    let collection = resource.collection(object.namespace.as_deref());
    client(shared).get_opt(collection, &object.name).await
}

fn failed(verb: &str, object: &ComposedObject, error: &kube::Error) -> Error {
    Error::kube(
        format_args!("{verb} {} {}", object.kind, object.name),
        error,
    )
}

pub(super) async fn get(shared: &Shared, object: &ComposedObject) -> Result<Option<Value>, Error> {
    let found = read(shared, object).await;
    found.map_err(|error| failed("read", object, &error))
}

/// Like [`get`], but passes over a kind that the provider has no rights to, such as one that a
/// platform has added to its blueprint.
pub(super) async fn get_if_allowed(
    shared: &Shared,
    object: &ComposedObject,
) -> Result<Option<Value>, Error> {
    match read(shared, object).await {
        Err(kube::Error::Api(status)) if status.code == 403 => {
            tracing::warn!(kind = object.kind, "{}", status.message);
            Ok(None)
        }
        found => found.map_err(|error| failed("read", object, &error)),
    }
}

/// Sets annotations, and removes those that are null. An object that is gone is passed over.
pub(super) async fn annotate(
    shared: &Shared,
    object: &ComposedObject,
    annotations: Value,
) -> Result<(), Error> {
    let patch = async {
        let Some(resource) = discover(shared, object).await? else {
            return Ok(());
        };
        let version = object.api_version.rsplit('/').next().unwrap_or_default();
        let kind = GroupVersionKind::gvk(&resource.group, version, &object.kind);
        let kind = ApiResource::from_gvk_with_plural(&kind, &resource.plural);
        let api: Api<Named<DynamicObject>> = match &object.namespace {
            Some(namespace) => Api::namespaced_with(shared.kube.clone(), namespace, &kind),
            None => Api::all_with(shared.kube.clone(), &kind),
        };
        let patch = Patch::Merge(json!({"metadata": {"annotations": annotations}}));
        api.patch(&object.name, &PatchParams::default(), &patch)
            .await
            .map(drop)
    };
    match patch.await {
        Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
        patched => patched.map_err(|error| failed("annotate", object, &error)),
    }
}

/// The objects of a request that other providers reconcile.
pub(super) fn of_other_providers(request: &CopyRequest) -> impl Iterator<Item = &ComposedObject> {
    let objects = request.objects.values();
    objects.filter(|object| object.api_version != API_VERSION)
}

/// The request that the function would write, for a cluster of an earlier release that is released
/// or refused. Its Usages name the objects that its record does not.
pub(super) async fn assumed_request(
    shared: &Shared,
    record: &Record,
) -> Result<CopyRequest, Error> {
    let selector = format!("{CLUSTER_LABEL}={}", record.cluster());
    let usages = client(shared).list(CLUSTER_USAGES, &selector).await;
    let usages = usages.map_err(|error| Error::kube("list the cluster's Usages", &error))?;
    let ends = usages
        .iter()
        .flat_map(|usage| [&usage["spec"]["of"], &usage["spec"]["by"]]);
    let ends = ends.map(|end| ComposedObject {
        api_version: end["apiVersion"].text().to_owned(),
        kind: end["kind"].text().to_owned(),
        name: end["resourceRef"]["name"].text().to_owned(),
        ..ComposedObject::default()
    });
    let mut request = CopyRequest {
        place: record.pinned_place(),
        network: NetworkRequest {
            network: record.content.network(),
            ..NetworkRequest::default()
        },
        objects: record.content.irreplaceable.clone(),
        leaves: match slipway_api::claim_leaves_cluster(&record.content.spec) {
            true => Leaves::Network,
            false => Leaves::Nothing,
        },
        ..CopyRequest::default()
    };
    let named = ends.chain(request.objects.values().cloned());
    let named: BTreeMap<String, ComposedObject> = named
        .filter(|object| object.kind != VERSION_CHECK)
        .map(|object| (object.name.clone(), object))
        .collect();
    for mut object in named.into_values() {
        let found = get_if_allowed(shared, &object).await?.unwrap_or_default();
        let Some(key) = found.annotation(KEY_ANNOTATION) else {
            continue;
        };
        if let Some(ranges) = found["status"]["atProvider"]["outputs"]["networkRanges"].as_str() {
            request.network.network.ranges = ranges_in(ranges);
        }
        if object.api_version != API_VERSION {
            object.external_name = found.annotation(EXTERNAL_NAME).map(str::to_owned);
        }
        if object.external_name.as_deref() == Some(record.cluster())
            && let Some(module) = found["spec"]["forProvider"]["module"].as_str()
        {
            request.module = Some(module.to_owned());
        }
        request.objects.insert(key.to_owned(), object);
    }
    Ok(request)
}
