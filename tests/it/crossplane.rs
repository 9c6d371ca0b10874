//! What Slipway relies on Crossplane to do with a function's answer, shown with a toy function.
//!
//! Passing both with the stand-in and with `SLIPWAY_CROSSPLANE` is what keeps the stand-in honest.

use anyhow::{Context, Result};
use function_sdk_rust::proto::v1::function_runner_service_server::{
    FunctionRunnerService, FunctionRunnerServiceServer,
};
use function_sdk_rust::proto::v1::{RunFunctionRequest, RunFunctionResponse};
use function_sdk_rust::resource::struct_to_json;
use serde_json::{Value, json};
use testkit::crossplane::{Crossplane, Platform};
use testkit::kube::{ApiServer, Ref, condition, is_deleting, is_true, items, text};
use testkit::pki::Ca;
use testkit::{wait, yaml};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Certificate, Identity, Server, ServerTlsConfig};

const DEFINITIONS: &str = r"
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: xtoys.example.com}
spec:
  group: example.com
  names: {kind: xToy, plural: xtoys}
  claimNames: {kind: Toy, plural: toys}
  enforcedCompositionRef: {name: toy}
  versions:
  - name: v1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {parts: {type: array, items: {type: string}}, refuse: {type: boolean}}}
          status: {type: object, properties: {seen: {type: integer}}}
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: toy}
spec:
  compositeTypeRef: {apiVersion: example.com/v1, kind: xToy}
  mode: Pipeline
  pipeline: [{step: toy, functionRef: {name: function-toy}}]
";

/// Composes a ConfigMap for each of `spec.parts`, with the data of the ConfigMap `paint`.
struct Toy;

#[tonic::async_trait]
impl FunctionRunnerService for Toy {
    async fn run_function(
        &self,
        request: tonic::Request<RunFunctionRequest>,
    ) -> tonic::Result<tonic::Response<RunFunctionResponse>> {
        let request = request.into_inner();
        let observed = request.observed.unwrap();
        let spec = struct_to_json(&observed.composite.unwrap().resource.unwrap())["spec"].take();
        let paint = request
            .required_resources
            .get("paint")
            .and_then(|found| found.items.first());
        let paint =
            paint.map(|paint| struct_to_json(paint.resource.as_ref().unwrap())["data"].take());
        let parts = items(&spec["parts"]).iter().map(|name| {
            let data = paint.clone().unwrap_or(json!({}));
            (
                text(name),
                json!({"resource": config_map(text(name), data), "ready": "READY_TRUE"}),
            )
        });
        let target = "TARGET_COMPOSITE_AND_CLAIM";
        let condition = |kind, status| json!({"type": kind, "status": status, "reason": "Toy", "target": target});
        let mut response = json!({
            "meta": {"ttl": "2s"},
            "requirements": {"resources": {"paint": {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "default", "matchName": "paint"}}},
            "desired": {"composite": {"resource": {"status": {"seen": observed.resources.len()}}}, "resources": Value::from_iter(parts)},
            "conditions": [condition("Accepted", "STATUS_CONDITION_TRUE"), condition("Painted", "STATUS_CONDITION_TRUE")],
        });
        if spec["refuse"] == true {
            response["conditions"] = json!([condition("Accepted", "STATUS_CONDITION_FALSE")]);
            response["results"] = json!([
                {"severity": "SEVERITY_WARNING", "message": "a warning", "target": target},
                {"severity": "SEVERITY_FATAL", "message": "a refusal", "target": target},
            ]);
        }
        Ok(tonic::Response::new(
            serde_json::from_value(response).unwrap(),
        ))
    }
}

fn config_map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "default", "name": name}, "data": data})
}

fn serve_toy(ca: &Ca) -> Result<u16> {
    let own = ca.server()?;
    let tls = ServerTlsConfig::new()
        .identity(Identity::from_pem(own.cert, own.key))
        .client_ca_root(Certificate::from_pem(own.ca));
    let incoming = TcpIncoming::bind("127.0.0.1:0".parse()?)?;
    let port = incoming.local_addr()?.port();
    tokio::spawn(
        Server::builder()
            .tls_config(tls)?
            .serve_with_incoming(FunctionRunnerServiceServer::new(Toy), incoming),
    );
    Ok(port)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs etcd and kube-apiserver"]
async fn an_answer_is_applied_a_refusal_changes_nothing_and_an_omission_deletes() -> Result<()> {
    let (server, ca, definitions) = (
        ApiServer::start().await?,
        Ca::new("crossplane")?,
        yaml::parse_all(DEFINITIONS)?,
    );
    let platform = Platform {
        args: &[],
        xrds: &definitions[..1],
        compositions: &definitions[1..],
        composed: &[("v1", "ConfigMap")],
        function_name: "function-toy",
        function_port: serve_toy(&ca)?,
        ca: &ca,
    };
    let _crossplane = Crossplane::start(&server, &platform).await?;
    let kube = server.admin()?;
    let part = |name| Ref::namespaced("v1", "ConfigMap", "default", name);
    let metadata = json!({"namespace": "default", "name": "toy"});
    let claim = json!({"apiVersion": "example.com/v1", "kind": "Toy", "metadata": metadata, "spec": {"parts": ["a", "b"]}});
    let claim = Ref::of(&kube.create(&claim).await?);
    kube.wait_for(&claim, "both parts", |claim| {
        is_true(claim, "Ready") && claim["status"]["seen"] == 2
    })
    .await?;

    kube.create(&config_map("paint", json!({"colour": "red"})))
        .await?;
    kube.wait_for(&part("a"), "the required resource's data", |part| {
        part["data"]["colour"] == "red"
    })
    .await?;

    kube.patch(&claim, &json!({"spec": {"parts": ["a"], "refuse": true}}))
        .await?;
    let refused = kube
        .wait_for(&claim, "the refusal", |claim| {
            condition(claim, "Accepted")["status"] == "False"
        })
        .await?;
    assert_eq!(condition(&refused, "Painted")["status"], "Unknown");
    assert!(
        is_true(&refused, "Ready")
            && is_true(&refused, "Synced")
            && !refused.to_string().contains("a refusal")
    );
    assert!(!is_deleting(
        &kube.get(&part("b")).await?.context("b is gone")?
    ));
    wait::until("the warning to reach the claim", || async {
        let is_it = |event: &Value| {
            event["involvedObject"]["kind"] == "Toy"
                && text(&event["message"]).contains("a warning")
        };
        kube.list("v1", "Event")
            .await?
            .into_iter()
            .find(is_it)
            .context("no such event")
    })
    .await?;

    kube.patch(&claim, &json!({"spec": {"refuse": false}}))
        .await?;
    kube.wait_for(&claim, "one part", |claim| {
        is_true(claim, "Accepted") && claim["status"]["seen"] == 1
    })
    .await?;
    assert!(
        kube.get(&part("b"))
            .await?
            .is_none_or(|part| is_deleting(&part))
    );
    Ok(())
}
