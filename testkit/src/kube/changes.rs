//! Tells a stand-in when to read again, so that it costs the API server nothing while it is idle.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use tokio::task::JoinSet;

use super::Kube;

const RECONNECT: Duration = Duration::from_millis(500);

/// Notices changes to some kinds of object. Unlike a [`super::Mirror`], it keeps no objects.
pub(crate) struct Changes {
    kube: Kube,
    noticed: Arc<AtomicBool>,
    writes_seen: usize,
    watches: JoinSet<()>,
}

impl Changes {
    /// Every write through `kube` counts as a change at once, because a watch reports it late.
    pub fn new(kube: &Kube) -> Self {
        Self {
            kube: kube.clone(),
            noticed: Arc::new(AtomicBool::new(true)),
            writes_seen: kube.writes(),
            watches: JoinSet::new(),
        }
    }

    /// Also watches this kind. `selector` is empty, or a query such as `labelSelector=…`.
    pub fn watch(&mut self, api_version: &'static str, kind: &'static str, selector: &str) {
        let (kube, noticed) = (self.kube.clone(), self.noticed.clone());
        let query = format!("watch=true&resourceVersion=0&{selector}");
        self.watches.spawn(async move {
            loop {
                // Anything may change while there is no watch, whatever the reason.
                let _ = follow(&kube, api_version, kind, &query, &noticed).await;
                noticed.store(true, Ordering::Relaxed);
                tokio::time::sleep(RECONNECT).await;
            }
        });
    }

    /// Whether anything may have changed since the last call. Read after calling it, not before.
    pub fn take(&mut self) -> bool {
        let writes = self.kube.writes();
        let has_written = std::mem::replace(&mut self.writes_seen, writes) != writes;
        self.noticed.swap(false, Ordering::Relaxed) || has_written
    }
}

async fn follow(
    kube: &Kube,
    api_version: &str,
    kind: &str,
    query: &str,
    noticed: &AtomicBool,
) -> Result<()> {
    let collection = kube.collection(api_version, kind, None).await?;
    let mut stream = kube.stream(&format!("{collection}?{query}")).await?;
    loop {
        noticed.store(true, Ordering::Relaxed);
        if stream.chunk().await?.is_none() {
            return Ok(());
        }
    }
}
