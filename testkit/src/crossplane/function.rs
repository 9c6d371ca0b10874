//! Calls a function over mutual TLS with the official SDK's client, until its requirements settle.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use function_sdk_rust::proto::v1::function_runner_service_client::FunctionRunnerServiceClient;
use function_sdk_rust::proto::v1::resource_selector::Match;
use function_sdk_rust::proto::v1::{
    Capability, RequestMeta, Resource, ResourceSelector, Resources, RunFunctionRequest,
    RunFunctionResponse, Severity, State,
};
use function_sdk_rust::resource::{json_to_struct, struct_to_json};
use serde_json::Value;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Identity};

use super::Platform;
use crate::kube::{Kube, Ref};
use crate::pki;

const MOST_CALLS: usize = 6;

const CAPABILITIES: [Capability; 5] = [
    Capability::Capabilities,
    Capability::RequiredResources,
    Capability::Credentials,
    Capability::Conditions,
    Capability::RequiredSchemas,
];

pub(super) struct Function {
    kube: Kube,
    client: FunctionRunnerServiceClient<Channel>,
}

impl Function {
    pub(super) fn new(kube: &Kube, platform: &Platform<'_>) -> Result<Self> {
        pki::install_crypto_provider();
        let own = platform.ca.client("crossplane", None)?;
        let tls = ClientTlsConfig::new()
            .ca_certificate(Certificate::from_pem(own.ca))
            .identity(Identity::from_pem(own.cert, own.key));
        let endpoint =
            Channel::from_shared(format!("https://127.0.0.1:{}", platform.function_port))?
                .tls_config(tls)?;
        Ok(Self {
            kube: kube.clone(),
            client: FunctionRunnerServiceClient::new(endpoint.connect_lazy()),
        })
    }

    /// The last response. As in Crossplane, each reconcile starts with no required resources.
    pub(super) async fn run(
        &mut self,
        observed: State,
        input: &Value,
    ) -> Result<RunFunctionResponse> {
        let mut request = RunFunctionRequest {
            meta: Some(RequestMeta {
                tag: "stand-in".into(),
                capabilities: CAPABILITIES.map(Into::into).into(),
            }),
            observed: Some(observed),
            desired: Some(State::default()),
            input: input.as_object().map(json_to_struct),
            ..Default::default()
        };
        let mut known = None;
        for _ in 0..MOST_CALLS {
            let response = self
                .client
                .run_function(request.clone())
                .await
                .context("cannot run the function")?
                .into_inner();
            if response.requirements == known
                || response
                    .results
                    .iter()
                    .any(|result| result.severity() == Severity::Fatal)
            {
                return Ok(response);
            }
            known = response.requirements;
            request.context = response.context;
            request.required_resources = HashMap::new();
            for (key, selector) in known
                .iter()
                .flat_map(|requirements| &requirements.resources)
            {
                let items = fetch(&self.kube, selector)
                    .await?
                    .iter()
                    .map(to_resource)
                    .collect();
                request
                    .required_resources
                    .insert(key.clone(), Resources { items });
            }
        }
        bail!("the function's requirements did not settle in {MOST_CALLS} calls")
    }
}

async fn fetch(kube: &Kube, selector: &ResourceSelector) -> Result<Vec<Value>> {
    let ResourceSelector {
        api_version,
        kind,
        namespace,
        ..
    } = selector;
    match selector
        .r#match
        .as_ref()
        .context("a selector matches neither a name nor labels")?
    {
        Match::MatchName(name) => {
            let at = Ref {
                namespace: namespace.clone(),
                ..Ref::cluster(api_version, kind, name)
            };
            Ok(Vec::from_iter(kube.get(&at).await?))
        }
        Match::MatchLabels(wanted) => {
            let labels: Vec<_> = wanted
                .labels
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .collect();
            kube.select(api_version, kind, namespace.as_deref(), &labels.join(","))
                .await
        }
    }
}

pub(super) fn to_resource(object: &Value) -> Resource {
    Resource {
        resource: object.as_object().map(json_to_struct),
        ..Default::default()
    }
}

pub(super) fn to_object(resource: &Resource) -> Value {
    resource
        .resource
        .as_ref()
        .map(struct_to_json)
        .unwrap_or_default()
}
