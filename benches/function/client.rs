//! A gRPC client that sends bytes which were encoded beforehand, so that it takes little from the
//! server beside it.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio::net::TcpStream;

const URL: &str = "http://localhost/apiextensions.fn.proto.v1.FunctionRunnerService/RunFunction";
/// A flag for compression, and the message's length.
pub const PREFIX: usize = 5;

pub fn framed(message: &impl Message) -> Bytes {
    let bytes = message.encode_to_vec();
    [&[0][..], &(bytes.len() as u32).to_be_bytes(), &bytes]
        .concat()
        .into()
}

/// One connection, as Crossplane keeps.
pub struct Client(SendRequest<Full<Bytes>>);

impl Client {
    pub async fn connect(address: SocketAddr) -> Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) = Builder::new(TokioExecutor::new())
            .handshake(TokioIo::new(stream))
            .await?;
        tokio::spawn(connection);
        Ok(Self(sender))
    }

    pub async fn call(&self, request: Bytes) -> Result<Bytes> {
        let head = http::Request::post(URL)
            .header("content-type", "application/grpc")
            .header("te", "trailers");
        let (head, body) = self
            .0
            .clone()
            .send_request(head.body(Full::new(request))?)
            .await?
            .into_parts();
        let body = body.collect().await?;
        let outcome = body.trailers().unwrap_or(&head.headers);
        ensure!(
            outcome
                .get("grpc-status")
                .is_some_and(|status| status == "0"),
            "the call failed: {outcome:?}"
        );
        Ok(body.to_bytes())
    }

    pub async fn call_all(
        &self,
        requests: impl Iterator<Item = Bytes>,
        in_flight: usize,
    ) -> Result<()> {
        let answers = stream::iter(requests)
            .map(|request| self.call(request))
            .buffer_unordered(in_flight);
        answers.try_for_each(async |_| Ok(())).await
    }
}
