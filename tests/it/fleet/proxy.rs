//! An HTTP proxy that opens tunnels to the addresses that it was given, and to no other.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

pub struct Proxy {
    pub url: String,
    tunnels: Arc<AtomicUsize>,
}

impl Proxy {
    /// It lives as long as the test's runtime.
    pub async fn to(urls: &[&str]) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let proxy = Self {
            url: format!("http://{}", listener.local_addr()?),
            tunnels: Arc::default(),
        };
        let allowed: Arc<[String]> = urls
            .iter()
            .map(|url| url.trim_start_matches("https://").to_owned())
            .collect();
        let tunnels = Arc::clone(&proxy.tunnels);
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(tunnel(client, Arc::clone(&allowed), Arc::clone(&tunnels)));
            }
        });
        Ok(proxy)
    }

    pub fn tunnels(&self) -> usize {
        self.tunnels.load(Ordering::Relaxed)
    }
}

async fn tunnel(
    client: TcpStream,
    allowed: Arc<[String]>,
    tunnels: Arc<AtomicUsize>,
) -> Result<()> {
    let (mut client, mut head) = (BufReader::new(client), String::new());
    while !head.ends_with("\r\n\r\n") && client.read_line(&mut head).await? > 0 {}
    let Some(target) = allowed
        .iter()
        .find(|target| head.starts_with(&format!("CONNECT {target} ")))
    else {
        return Ok(client.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n").await?);
    };
    let mut server = TcpStream::connect(target).await?;
    tunnels.fetch_add(1, Ordering::Relaxed);
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await?;
    Ok(())
}
