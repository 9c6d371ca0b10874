//! A simulated cloud, in which everything works at once and every answer is visibly fake.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use slipway_api::claim::Progress;
use slipway_api::composite::KEY_ANNOTATION;
use slipway_api::merge;
use slipway_api::record_copy::{
    CopyReply, CopyRequest, RECORD_KEY, REPLY_KEY, REQUEST_KEY, digest,
};
use slipway_blueprint::{Blueprint, entry_of};
use slipway_clouds::KINDS;
use slipway_engine::Record;
use slipway_engine::kind::SimulatedObject;
use slipway_engine::{ClusterKind, IN_USE_LABEL, NewObject};
use slipway_wire::{self as wire, Node, Reader};
use slipway_workspace::VARIABLES;

use super::crossplane::{ObjectId, Simulator};
use super::fakes;

/// Does what every provider and controller would do: finishes deletions, and makes all objects
/// ready.
pub fn answer_all(simulator: &mut Simulator, blueprint: &Blueprint) {
    simulator
        .objects
        .retain(|_, object| object["metadata"]["deletionTimestamp"].is_null());
    let paths = blueprint.paths_read();
    let kind = KINDS
        .into_iter()
        .find(|kind| simulator.composite["kind"] == kind.api().composite_kind);
    for object in simulator.objects.values_mut() {
        answer(kind, object, &paths);
    }
    label_in_use(simulator);
    copy_records(simulator);
}

/// Replies to each record as provider-slipway does for a Vault that knows no other cluster.
pub fn copy_records(simulator: &mut Simulator) {
    for object in simulator.objects.values_mut() {
        let text = |key: &str| object["data"][key].as_str();
        let Some((record, asked)) = text(RECORD_KEY).zip(text(REQUEST_KEY)) else {
            continue;
        };
        let request: CopyRequest = serde_json::from_str(asked).unwrap_or_default();
        let is_early = Record::parse(record).is_ok_and(|it| it.progress < Progress::Network);
        let earlier = text(REPLY_KEY).and_then(|text| serde_json::from_str::<CopyReply>(text).ok());
        let copied = match is_early || request.awaits_copy {
            true => Some(digest(record, asked)),
            false => earlier.and_then(|reply| reply.copied),
        };
        let pool = request.network.pool.zip(request.network.assign_clear_of);
        let reply = CopyReply {
            uid: object["metadata"]["uid"]
                .as_str()
                .unwrap_or_default()
                .into(),
            place: request.place,
            range: pool.and_then(|(pool, taken)| pool.free(&taken).next()),
            copied,
            ..CopyReply::default()
        };
        object["data"][REPLY_KEY] = reply.to_text().into();
    }
}

/// Gives a composed object a `Ready` condition, and a fake value for each of `paths` that belongs
/// to it.
pub fn make_ready(object: &mut Value, paths: &BTreeSet<(&str, &[String])>) {
    answer(None, object, paths);
}

fn answer(
    cluster_kind: Option<&'static dyn ClusterKind>,
    object: &mut Value,
    paths: &BTreeSet<(&str, &[String])>,
) {
    let Some(key) = object["metadata"]["annotations"][KEY_ANNOTATION]
        .as_str()
        .map(str::to_owned)
    else {
        return;
    };
    if object["apiVersion"] != "v1" {
        merge(object, ready());
    }
    let wanted = &object["spec"]["forProvider"];
    let region = wanted["region"]
        .as_str()
        .or(wanted[VARIABLES]["region"].as_str());
    let [api_version, kind, region] = [
        object["apiVersion"].as_str(),
        object["kind"].as_str(),
        region,
    ]
    .map(Option::unwrap_or_default);
    let simulated = SimulatedObject {
        key: &key,
        api_version,
        kind,
        region,
    };
    let fakes: Vec<_> = read_from(&key, paths)
        .map(|path| (path, fakes::status(cluster_kind, &simulated, path)))
        .collect();
    fakes
        .into_iter()
        .for_each(|(path, fake)| fill(object, path, fake));
}

/// Makes an encoded object ready. The builder reports the version that the claim asks for, unless
/// the claim was read back from a hub and its `status` has the versions that run.
pub(super) fn provided(
    cluster_kind: &'static dyn ClusterKind,
    NewObject {
        key,
        encoded,
        paths_read,
        spec,
    }: &NewObject<'_>,
    status: &Value,
) -> Vec<u8> {
    let reader = Reader::default();
    let object = reader.object(encoded);
    let is_written = |path: &[String]| {
        path.iter()
            .try_fold(Node::Object(object), |node, it| node.get(it))
            .is_some()
    };
    let unwritten: Vec<&[String]> = read_from(key, paths_read)
        .filter(|path| !is_written(path))
        .collect();
    // No template has a status, so one can be appended without decoding the rest.
    let (mut bytes, mut rest) = if unwritten
        .iter()
        .all(|path| path.first().is_some_and(|first| first == "status"))
    {
        (encoded.to_vec(), Value::Null)
    } else {
        (Vec::new(), Node::Object(object).to_json())
    };
    merge(&mut rest, ready());
    if object
        .str("kind")
        .is_some_and(|kind| cluster_kind.builder_of_kind(kind).is_some())
    {
        let version = status.get("version").unwrap_or(&spec["version"]);
        let outputs = json!({"version": version, "workerVersion": status["workerVersion"], "channel": spec["channel"]});
        merge(
            &mut rest,
            json!({"status": {"atProvider": {"outputs": outputs}}}),
        );
    }
    let wanted = |path: &[&str]| {
        object
            .at(&[&["spec", "forProvider"], path].concat())?
            .as_str()
    };
    let region = wanted(&["region"]).or_else(|| wanted(&[VARIABLES, "region"]));
    let [api_version, kind, region] =
        [object.str("apiVersion"), object.str("kind"), region].map(Option::unwrap_or_default);
    let simulated = SimulatedObject {
        key,
        api_version,
        kind,
        region,
    };
    unwritten.into_iter().for_each(|path| {
        fill(
            &mut rest,
            path,
            fakes::status(Some(cluster_kind), &simulated, path),
        )
    });
    bytes.extend(wire::encode(&rest));
    bytes
}

fn ready() -> Value {
    json!({"status": {"conditions": (["Ready", "Synced"].map(|kind| json!({"type": kind, "status": "True"})))}})
}

fn read_from<'a>(
    key: &str,
    paths: &BTreeSet<(&str, &'a [String])>,
) -> impl Iterator<Item = &'a [String]> {
    paths
        .iter()
        .filter(|(entry, _)| *entry == entry_of(key))
        .map(|(_, path)| *path)
}

/// Sets the value at `path` unless there is one.
fn fill(value: &mut Value, path: &[String], fake: Value) {
    let Some((step, rest)) = path.split_first() else {
        if value.is_null() {
            *value = fake;
        }
        return;
    };
    if value.is_null() {
        *value = json!({});
    }
    let inner = match value {
        Value::Object(fields) => Some(fields.entry(step).or_insert(Value::Null)),
        Value::Array(items) => step
            .parse()
            .ok()
            .and_then(|index: usize| items.get_mut(index)),
        _ => None,
    };
    if let Some(inner) = inner {
        fill(inner, rest, fake);
    }
}

/// The object that a Usage guards.
pub fn guarded_by(usage: &Value) -> Option<ObjectId> {
    let of = &usage["spec"]["of"];
    let namespace = of["resourceRef"]["namespace"]
        .as_str()
        .or(usage["metadata"]["namespace"].as_str())
        .unwrap_or_default();
    Some(ObjectId {
        kind: of["kind"].as_str()?.to_owned(),
        namespace: namespace.to_owned(),
        name: of["resourceRef"]["name"].as_str()?.to_owned(),
    })
}

/// Labels the objects that a Usage guards, as Crossplane's Usage controller does.
pub fn label_in_use(simulator: &mut Simulator) {
    let guarded: BTreeSet<ObjectId> = simulator.objects.values().filter_map(guarded_by).collect();
    for (id, object) in &mut simulator.objects {
        if guarded.contains(id) {
            merge(
                object,
                json!({"metadata": {"labels": {IN_USE_LABEL: "true"}}}),
            );
        } else if let Some(labels) = object
            .pointer_mut("/metadata/labels")
            .and_then(Value::as_object_mut)
        {
            labels.remove(IN_USE_LABEL);
        }
    }
}

/// A Secret with one key, as the API server stores it.
pub fn secret(namespace: &str, name: &str, key: &str, value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": namespace, "name": name}, "data": {key: BASE64_STANDARD.encode(value)}})
}

/// A value of a Secret's `data`.
pub fn decoded(value: &Value) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(value.as_str()?).ok()
}
