//! One publication at a time at each path.
//!
//! Vault has no check-and-set for metadata, nor at all on KV version 1. Two publications that both saw a path unused
//! would overwrite each other's mark.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use crate::provider::shared::locked;

pub(super) type Turn = tokio::sync::OwnedMutexGuard<()>;

#[derive(Default)]
pub(super) struct Turns(Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>);

impl Turns {
    pub async fn take(&self, path: String) -> Turn {
        let queue = {
            let mut queues = locked(&self.0);
            queues.retain(|_, queue| queue.strong_count() > 0);
            let queue = queues.get(&path).and_then(Weak::upgrade).unwrap_or_default();
            queues.insert(path, Arc::downgrade(&queue));
            queue
        };
        queue.lock_owned().await
    }
}
