//! Remembers, for a limited time, what was found out about an entry's values.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use slipway_clients::vault::Data;

use crate::shared::locked;

/// Identifies the values that a result is about, without keeping the values in memory.
pub(super) type Fingerprint = [u8; 32];

pub(super) fn fingerprint(all: &[&Data]) -> Fingerprint {
    let mut hash = Sha256::new();
    for values in all {
        hash.update(values.len().to_le_bytes());
        for text in values
            .iter()
            .flat_map(|(key, value)| [key.as_str(), value.expose_secret()])
        {
            hash.update(text.len().to_le_bytes());
            hash.update(text);
        }
    }
    hash.finalize().into()
}

/// One result for each publication, by name.
pub(super) struct Memo<T>(Mutex<HashMap<String, Remembered<T>>>);

struct Remembered<T> {
    fingerprint: Fingerprint,
    expires_at: Instant,
    result: T,
}

impl<T: Clone> Memo<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// Returns `None` if the result has expired, or is about other values.
    pub fn get(&self, name: &str, fingerprint: Fingerprint) -> Option<T> {
        let memos = locked(&self.0);
        let memo = memos.get(name)?;
        (memo.fingerprint == fingerprint && Instant::now() < memo.expires_at)
            .then(|| memo.result.clone())
    }

    pub fn forget(&self, name: &str) {
        locked(&self.0).remove(name);
    }

    pub fn put(&self, name: String, fingerprint: Fingerprint, lifetime: Duration, result: T) {
        let now = Instant::now();
        let mut memos = locked(&self.0);
        memos.retain(|_, memo| now < memo.expires_at);
        memos.insert(
            name,
            Remembered {
                fingerprint,
                expires_at: now + lifetime,
                result,
            },
        );
    }
}
