//! A loopback connection between two of the test's programs whose replies can be delayed or lost.
//!
//! It passes bytes and so leaves TLS intact. Requests always arrive: the hard case is a write that
//! took effect although its sender never heard so.

use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

#[derive(Clone, Copy, Debug, Default)]
pub enum Replies {
    #[default]
    Prompt,
    Delayed(Duration),
    /// One in so many is swallowed, and its connection closed.
    Dropped {
        one_in: u32,
    },
}

#[derive(Default)]
struct State {
    replies: Replies,
    count: u32,
    disturbed: u32,
}

/// It closes when it is dropped.
pub struct Link {
    port: u16,
    state: Arc<Mutex<State>>,
    _listener: JoinSet<()>,
}

impl Link {
    /// To the port that ends this URL or address, on 127.0.0.1.
    pub async fn to(server: &str) -> Result<Self> {
        let target: u16 = server
            .rsplit(':')
            .next()
            .and_then(|port| port.parse().ok())
            .context("no port")?;
        let (port, state) = (crate::ports::free()?, Arc::<Mutex<State>>::default());
        let (listener, theirs) = (
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?,
            state.clone(),
        );
        let mut tasks = JoinSet::new();
        tasks.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(client, target, theirs.clone()));
            }
        });
        Ok(Self {
            port,
            state,
            _listener: tasks,
        })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    pub fn set(&self, replies: Replies) {
        self.state
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .replies = replies;
    }

    /// How many replies have been delayed or dropped.
    pub fn disturbed(&self) -> u32 {
        self.state
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .disturbed
    }
}

async fn carry(mut client: TcpStream, target: u16, state: Arc<Mutex<State>>) -> Result<()> {
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, target)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
        (client.split(), server.split());
    let replies = async {
        let mut buffer = vec![0; 1 << 16];
        while let length @ 1.. = from_server.read(&mut buffer).await? {
            let Some(delay) = state
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .next_delay()
            else {
                break;
            };
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            to_client.write_all(&buffer[..length]).await?;
        }
        Ok(())
    };
    tokio::select! {
        ended = replies => ended,
        ended = tokio::io::copy(&mut from_client, &mut to_server) => Ok(ended.map(drop)?),
    }
}

impl State {
    /// `None` drops the reply.
    fn next_delay(&mut self) -> Option<Duration> {
        self.count += 1;
        let delay = match self.replies {
            Replies::Delayed(delay) => Some(delay),
            Replies::Dropped { one_in } if self.count.is_multiple_of(one_in) => None,
            _ => return Some(Duration::ZERO),
        };
        self.disturbed += 1;
        delay
    }
}
