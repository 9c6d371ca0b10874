//! Loopback ports for child processes, which cannot be handed a listening socket.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};

/// Below the range from which kernels pick the ports of outgoing connections and of listeners on
/// port 0.
const RANGE: std::ops::Range<u16> = 21_000..32_000;

/// A free TCP port on 127.0.0.1 that no other test, in this process or another, will be given.
///
/// The UDP port of the same number serves as the lock, and is held until this process ends.
pub fn free() -> Result<u16> {
    static LOCKS: Mutex<Vec<UdpSocket>> = Mutex::new(Vec::new());
    // Starting at different places keeps a run away from the closing connections of the one before
    // it.
    let offset = std::process::id() as usize * 101 % RANGE.len();
    let (port, lock) = RANGE
        .cycle()
        .skip(offset)
        .take(RANGE.len())
        .find_map(|port| {
            let lock = UdpSocket::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
            Some((port, lock))
        })
        .context("no free port on 127.0.0.1")?;
    LOCKS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .push(lock);
    Ok(port)
}
