//! A stand-in for OpenShift Cluster Manager, for the real rhcs plugin: one cluster, which is ready at once.
//!
//! OCM's server is closed, so this follows what rhcs and its documentation expect of it. Objects are kept by their
//! paths under `/api/clusters_mgmt/v1/`. Upgrades are only scheduled, until `finish_upgrades`.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::header::CONTENT_TYPE;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};

use crate::kube::{items, text};
use crate::openshift::background::Background;

pub const CLUSTER: &str = "clusters/one";
/// Each can be upgraded to all later ones. The first is the default, and the last needs an acknowledgement.
const VERSIONS: [&str; 3] = ["4.19.20", "4.19.21", "4.20.3"];

pub struct Ocm {
    url: String,
    state: Arc<Mutex<State>>,
    _server: Background,
}

#[derive(Default)]
struct State {
    objects: BTreeMap<String, Value>,
    writes: Vec<String>,
}

impl Ocm {
    pub fn start() -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let url = format!("http://{}", listener.local_addr()?);
        let mut state = State::default();
        state.objects.extend(VERSIONS.map(|id| (format!("versions/openshift-v{id}"), version(id))));
        let operator = json!({"namespace": "openshift-ingress-operator", "name": "cloud-credentials", "service_accounts": ["ingress-operator"]});
        state.objects.insert("aws_inquiries/sts_credential_requests/ingress".into(), json!({"operator": operator}));
        let state = Arc::new(Mutex::new(state));
        let shared = Arc::clone(&state);
        Ok(Self { url, state, _server: Background::spawn("OCM", move || serve(listener, shared))? })
    }

    /// The `provider` block that points rhcs here, with a token that it need not renew.
    pub fn provider_block(&self) -> String {
        let [header, claims] = [json!({"alg": "none"}), json!({"typ": "Bearer", "exp": 4_102_444_800u64})]
            .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
        format!(
            "provider \"rhcs\" {{\n  url = \"{0}\"\n  token_url = \"{0}/token\"\n  token = \"{header}.{claims}.\"\n}}\n",
            self.url
        )
    }

    /// Null if there is none.
    pub fn get(&self, path: &str) -> Value {
        lock(&self.state).objects.get(path).cloned().unwrap_or_default()
    }

    /// As someone does with the `rosa` CLI. A null patch deletes the object.
    pub fn edit(&self, path: &str, patch: Value) {
        let mut state = lock(&self.state);
        state.answer(if patch.is_null() { "DELETE" } else { "PATCH" }, path, patch);
        state.writes.pop();
    }

    /// The writes since the last call, sorted, each as its method and its path from the cluster on.
    pub fn take_writes(&self) -> Vec<String> {
        let mut writes = std::mem::take(&mut lock(&self.state).writes);
        writes.sort();
        writes
    }

    pub fn finish_upgrades(&self) {
        let objects = &mut lock(&self.state).objects;
        let due: Vec<_> = objects.extract_if(.., |path, _| path.contains("/upgrade_policies/")).collect();
        for (path, policy) in due {
            let owner = path.split("/upgrade_policies/").next().unwrap_or_default().trim_end_matches("/control_plane");
            objects.entry(owner.into()).and_modify(|owner| owner["version"] = version(text(&policy["version"])));
        }
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

fn version(id: &str) -> Value {
    let id = id.trim_start_matches("openshift-v");
    let later: Vec<_> = VERSIONS.into_iter().skip_while(|its| *its != id).skip(1).collect();
    json!({
        "id": format!("openshift-v{id}"), "raw_id": id, "channel_group": "stable", "available_upgrades": later,
        "available_channels": ["stable-4.19", "stable-4.20"], "rosa_enabled": true, "hosted_control_plane_enabled": true,
    })
}

/// Labels are replaced whole.
fn patch(object: &mut Value, changes: Value) {
    let Value::Object(changes) = changes else { return };
    for (key, value) in changes {
        if value.is_object() && object[&key].is_object() && key != "labels" {
            patch(&mut object[&key], value);
        } else {
            object[&key] = value;
        }
    }
}

fn node_pool(cluster: &Value, wanted: Value) -> Value {
    let machines =
        json!({"instance_profile": "worker", "ec2_metadata_http_tokens": "optional", "root_volume": {"size": 300}});
    let mut pool = json!({"auto_repair": true, "availability_zone": "zone", "aws_node_pool": machines, "status": {"current_replicas": 1}});
    let running = version(wanted["version"]["id"].as_str().unwrap_or(text(&cluster["version"]["id"])));
    patch(&mut pool, wanted);
    pool["version"] = running;
    pool
}

impl State {
    fn answer(&mut self, method: &str, path: &str, body: Value) -> (u16, Value) {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let name = path.rsplit('/').next().unwrap_or_default();
        if method != "GET" && !query.contains("dryRun") && name != "oidc_thumbprint" {
            self.writes.push(format!("{method} {}", path.replace(CLUSTER, "cluster")));
        }
        let is_agreed = self.objects.contains_key(&format!("{CLUSTER}/gate_agreements/one"));
        match (method, self.objects.get_mut(path)) {
            (_, None) if name == "current_account" => {
                (200, json!({"id": "account", "organization": {"id": "company"}}))
            }
            (_, None) if name == "oidc_thumbprint" => (200, json!({"thumbprint": "0".repeat(40)})),
            ("GET", Some(object)) => (200, object.clone()),
            ("GET", None) if name.ends_with('s') && name != "workers" => {
                let is_member = |member: &str| member.rsplit_once('/').is_some_and(|(list, _)| list == path);
                let items: Vec<_> = self.objects.iter().filter(|(at, _)| is_member(at)).map(|(_, item)| item).collect();
                (200, json!({"page": 1, "size": items.len(), "total": items.len(), "items": items}))
            }
            ("POST", _) if query.contains("dryRun") && body["version"] == VERSIONS[2] && !is_agreed => {
                let gate = json!({"id": "gate", "description": "Some APIs have been removed", "sts_only": false});
                (400, json!({"kind": "Error", "id": "400", "reason": "missing gate agreements", "details": [gate]}))
            }
            ("POST", _) if query.contains("dryRun") => (201, body),
            ("POST", _) => (201, self.create(path, name, body)),
            ("PATCH", Some(object)) => {
                for (set, other) in [("replicas", "autoscaling"), ("autoscaling", "replicas")] {
                    if let Some(fields) = object.as_object_mut().filter(|_| !body[set].is_null()) {
                        fields.remove(other);
                    }
                }
                patch(object, body);
                if !text(&object["additional_trust_bundle"]).is_empty() {
                    object["additional_trust_bundle"] = "REDACTED".into();
                }
                (200, object.clone())
            }
            ("DELETE", Some(_)) => {
                self.objects.retain(|at, _| at != path && !at.starts_with(&format!("{path}/")));
                (204, Value::Null)
            }
            _ => (404, json!({"kind": "Error", "id": "404", "reason": "not found"})),
        }
    }

    fn create(&mut self, list: &str, name: &str, mut object: Value) -> Value {
        object["id"] = object["id"].as_str().unwrap_or("one").to_owned().into();
        match name {
            "clusters" => self.install(&mut object),
            "node_pools" => object = node_pool(self.objects.get(CLUSTER).unwrap_or(&Value::Null), object),
            "machine_pools" if object["subnets"].is_null() => object["availability_zones"] = json!(["a", "b", "c"]),
            "machine_pools" => object["availability_zones"] = json!(["a"]),
            "oidc_configs" => object["issuer_url"] = "https://oidc.invalid/one".into(),
            "upgrade_policies" => object["state"] = json!({"value": "scheduled"}),
            _ => {}
        }
        self.objects.insert(format!("{list}/{}", text(&object["id"])), object.clone());
        object
    }

    /// The cluster names no OIDC endpoint, which rhcs would connect to.
    fn install(&mut self, cluster: &mut Value) {
        cluster["version"] = version(cluster["version"]["id"].as_str().unwrap_or(VERSIONS[0]));
        let channel = cluster["channel"].as_str().unwrap_or("stable-4.19").to_owned();
        let (api, console) = (json!({"url": "https://api.example"}), json!({"url": "https://console.example"}));
        patch(
            cluster,
            json!({"state": "ready", "channel": channel, "api": api, "console": console, "dns": {"base_domain": "example"}}),
        );
        self.objects
            .insert(format!("{CLUSTER}/ingresses/one"), json!({"id": "one", "default": true, "listening": "external"}));
        if cluster["hypershift"]["enabled"] == true {
            let zones = items(&cluster["nodes"]["availability_zones"]).len();
            // Nothing promises that the pools are in the order of the subnets.
            for (index, subnet) in items(&cluster["aws"]["subnet_ids"]).iter().take(zones).rev().enumerate() {
                let id = if zones == 1 { "workers".to_owned() } else { format!("workers-{index}") };
                let machines = json!({"instance_type": cluster["nodes"]["compute_machine_type"]["id"]});
                let pool =
                    node_pool(cluster, json!({"id": id, "subnet": subnet, "replicas": 1, "aws_node_pool": machines}));
                self.objects.insert(format!("{CLUSTER}/node_pools/{id}"), pool);
            }
        }
    }
}

async fn serve(listener: TcpListener, state: Arc<Mutex<State>>) -> Result<()> {
    let listener = tokio::net::TcpListener::from_std(listener)?;
    loop {
        let ((stream, _), state) = (listener.accept().await?, Arc::clone(&state));
        let service = hyper::service::service_fn(move |request| handle(Arc::clone(&state), request));
        tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn handle(state: Arc<Mutex<State>>, request: Request<Incoming>) -> Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let body = serde_json::from_slice(&body.collect().await?.to_bytes()).unwrap_or_default();
    let path = head.uri.to_string();
    let (status, reply) =
        lock(&state).answer(head.method.as_str(), path.trim_start_matches("/api/clusters_mgmt/v1/"), body);
    let reply = if reply.is_null() { String::new() } else { reply.to_string() };
    Ok(Response::builder().status(status).header(CONTENT_TYPE, "application/json").body(Full::new(reply.into()))?)
}
