//! The admission webhook that refuses to delete what a Usage protects, and remembers the attempt.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::usage::{ATTEMPT_ANNOTATION, IN_USE_LABEL, usages_of};
use crate::kube::{Kube, Mirror, Ref};
use crate::pki::Ca;

/// Sends deletes of labelled objects to the webhook on this port: the real one or the stand-in.
pub(super) fn configuration(port: u16, ca: &Ca) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "crossplane-no-usages"},
        "webhooks": [{
            "name": "nousages.protection.crossplane.io",
            "clientConfig": {
                "url": format!("https://127.0.0.1:{port}/validate-no-usages"),
                "caBundle": BASE64_STANDARD.encode(ca.pem()),
            },
            "objectSelector": {"matchLabels": {IN_USE_LABEL: "true"}},
            "rules": [{"operations": ["DELETE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"]}],
            "admissionReviewVersions": ["v1"],
            "failurePolicy": "Fail",
            "sideEffects": "None",
            "timeoutSeconds": 30,
        }],
    })
}

/// Binds the port, and returns the future that serves it.
pub(super) async fn server(
    kube: &Kube,
    mirror: &Mirror,
    ca: &Ca,
    port: u16,
) -> Result<impl Future<Output = ()> + use<>> {
    let (kube, mirror, tls) = (kube.clone(), mirror.clone(), ca.server()?.acceptor()?);
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    Ok(async move {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            let (kube, mirror, tls) = (kube.clone(), mirror.clone(), tls.clone());
            connections.spawn(async move {
                let service =
                    service_fn(move |request| review(kube.clone(), mirror.clone(), request));
                anyhow::Ok(
                    http1::Builder::new()
                        .serve_connection(TokioIo::new(tls.accept(stream).await?), service)
                        .await?,
                )
            });
        }
    })
}

async fn review(
    kube: Kube,
    mirror: Mirror,
    request: http::Request<Incoming>,
) -> Result<http::Response<String>> {
    let review: Value = serde_json::from_slice(&request.into_body().collect().await?.to_bytes())?;
    let (request, object) = (&review["request"], &review["request"]["oldObject"]);
    let usages = usages_of(&kube, &mirror, object).await?.len();
    let mut response = json!({"uid": request["uid"], "allowed": usages == 0});
    if usages > 0 {
        let policy = request["options"]["propagationPolicy"]
            .as_str()
            .unwrap_or("Background");
        if object["metadata"]["annotations"][ATTEMPT_ANNOTATION] != policy {
            kube.patch(
                &Ref::of(object),
                &json!({"metadata": {"annotations": {ATTEMPT_ANNOTATION: policy}}}),
            )
            .await?;
        }
        response["status"] =
            json!({"code": 409, "message": format!("This resource is in use by {usages} usages")});
    }
    let answer = json!({"apiVersion": review["apiVersion"], "kind": "AdmissionReview", "response": response});
    Ok(http::Response::builder()
        .header("Content-Type", "application/json")
        .body(answer.to_string())?)
}
