//! One writer at a time at each Vault path.
//!
//! Vault has no check-and-set for metadata, nor at all on KV version 1. Two writers that both saw a path unused would
//! overwrite each other's mark.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use crate::shared::locked;

pub(super) type Turn = tokio::sync::OwnedMutexGuard<()>;

#[derive(Default)]
pub(super) struct Turns(Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>);

impl Turns {
    pub async fn take(&self, path: String) -> Turn {
        self.queue(path).lock_owned().await
    }

    /// For work that can be left to whoever has the turn.
    pub fn try_take(&self, path: String) -> Option<Turn> {
        self.queue(path).try_lock_owned().ok()
    }

    fn queue(&self, path: String) -> Arc<tokio::sync::Mutex<()>> {
        let mut queues = locked(&self.0);
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = queues.get(&path).and_then(Weak::upgrade).unwrap_or_default();
        queues.insert(path, Arc::downgrade(&queue));
        queue
    }
}
