//! Sends the SDK's requests through the account's own client, so that they keep to its rate and trust its CAs.

use std::error::Error;
use std::sync::Arc;

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;

use crate::cloud::CloudError;
use crate::cloud::http::Http;

#[derive(Debug)]
struct Connector(Arc<Http>);

pub(super) fn client(http: Arc<Http>) -> SharedHttpClient {
    let connector = SharedHttpConnector::new(Connector(http));
    http_client_fn(move |_, _| connector.clone())
}

/// The error that the connector gave to the SDK.
pub(super) fn error_in(error: &ConnectorError) -> Option<CloudError> {
    error.source()?.downcast_ref().cloned()
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let http = self.0.clone();
        HttpConnectorFuture::new(
            async move { send(&http, request).await.map_err(ConnectorError::io) },
        )
    }
}

async fn send(
    http: &Http,
    request: HttpRequest,
) -> Result<HttpResponse, Box<dyn Error + Send + Sync>> {
    let (head, body) = request.try_into_http1x()?.into_parts();
    let request = http
        .request(head.method, head.uri.to_string().parse()?)
        .headers(head.headers);
    let request = request.body(body.bytes().unwrap_or_default().to_vec());
    let reply = http.send(request, "call IAM or STS").await?;
    let mut response = http::Response::new(reply.body.into());
    (*response.status_mut(), *response.headers_mut()) = (reply.status.try_into()?, reply.headers);
    Ok(response.try_into()?)
}
