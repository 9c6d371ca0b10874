//! Limits how many reconciles use one cloud account at once.
//!
//! An account's requests are spaced out, so a thousand reconciles that began together would all run
//! out of time. They wait here, before their time starts. Clusters that are settled have a lane of
//! their own, so that a new or edited one does not wait behind them after a restart.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use slipway_api::provider::Managed;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::shared::locked;

const WIDTH: usize = 8;

/// By ProviderConfig, and by whether the objects are settled. A lane exists only while it is in use.
#[derive(Default)]
pub(super) struct Lanes(Mutex<HashMap<(String, bool), Weak<Semaphore>>>);

impl Lanes {
    pub async fn enter<R: Managed>(&self, object: &R) -> Option<OwnedSemaphorePermit> {
        let is_settled = object.meta().deletion_timestamp.is_none()
            && object.managed_status().is_some_and(|status| {
                status.observed_generation == object.meta().generation
                    && status
                        .condition("Ready")
                        .is_some_and(|ready| ready.status == "True")
            });
        let key = (
            object.managed().provider_config_ref.name.clone(),
            is_settled,
        );
        let lane = {
            let mut lanes = locked(&self.0);
            lanes.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
                lanes.retain(|_, lane| lane.strong_count() > 0);
                let lane = Arc::new(Semaphore::new(WIDTH));
                lanes.insert(key, Arc::downgrade(&lane));
                lane
            })
        };
        lane.acquire_owned().await.ok()
    }
}
