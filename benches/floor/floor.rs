//! `floor ADDRESS FILE` receives each gRPC request whole, and answers with the bytes in the file.
//!
//! A crate of its own, so that it can be built exactly as the function is.

use std::convert::Infallible;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http2::Builder;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::TcpListener;

type Error = Box<dyn std::error::Error + Send + Sync>;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let [_, address, file] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: floor ADDRESS FILE".into());
    };
    let (listener, bytes) = (
        TcpListener::bind(address).await?,
        Bytes::from(std::fs::read(file)?),
    );
    loop {
        let (stream, bytes) = (listener.accept().await?.0, bytes.clone());
        stream.set_nodelay(true)?;
        let service = service_fn(move |request| answer(request, bytes.clone()));
        tokio::spawn(
            Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service),
        );
    }
}

async fn answer(
    request: Request<Incoming>,
    bytes: Bytes,
) -> Result<Response<impl Body<Data = Bytes, Error = Infallible>>, Error> {
    std::hint::black_box(request.collect().await?.to_bytes());
    let trailers = HeaderMap::from_iter([("grpc-status".parse()?, HeaderValue::from_static("0"))]);
    let body = Full::new(bytes).with_trailers(std::future::ready(Some(Ok(trailers))));
    Ok(Response::builder()
        .header("content-type", "application/grpc")
        .body(body)?)
}
