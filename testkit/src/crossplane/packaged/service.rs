//! Stands in for the function's Service and the cluster's DNS.
//!
//! Crossplane is given this as its proxy for all that is not loopback. It leads to the function and
//! nowhere else.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, ensure};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::crossplane::{NAMESPACE, Platform};

type Refused = Arc<Mutex<Vec<String>>>;

pub struct Service {
    port: u16,
    refused: Refused,
    _task: JoinSet<()>,
}

impl Service {
    pub async fn start(platform: &Platform<'_>) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let (port, refused, mut task) = (
            listener.local_addr()?.port(),
            Refused::default(),
            JoinSet::new(),
        );
        let wanted = format!("CONNECT {}.{NAMESPACE}:9443 ", platform.function_name);
        let (function_port, log) = (platform.function_port, refused.clone());
        task.spawn(async move {
            let mut tunnels = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                tunnels.spawn(tunnel(client, wanted.clone(), function_port, log.clone()));
            }
        });
        Ok(Self {
            port,
            refused,
            _task: task,
        })
    }

    pub fn proxy_url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn ensure_nothing_else_was_asked_for(&self) -> Result<()> {
        let refused = self.refused.lock().unwrap_or_else(PoisonError::into_inner);
        ensure!(
            refused.is_empty(),
            "Crossplane tried to leave the machine: {refused:?}"
        );
        Ok(())
    }
}

async fn tunnel(
    client: TcpStream,
    wanted: String,
    function_port: u16,
    refused: Refused,
) -> Result<()> {
    client.set_nodelay(true)?;
    let (mut client, mut request) = (BufReader::new(client), String::new());
    while !request.ends_with("\r\n\r\n") {
        ensure!(
            client.read_line(&mut request).await? > 0,
            "the request was cut short"
        );
    }
    if !request.starts_with(&wanted) {
        refused
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(request.lines().next().map(String::from));
        return Ok(client.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n").await?);
    }
    let mut function = TcpStream::connect(("127.0.0.1", function_port)).await?;
    function.set_nodelay(true)?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    tokio::io::copy_bidirectional(&mut client, &mut function).await?;
    Ok(())
}
