//! A live copy of some kinds of object, with every version that was ever seen.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;
use tokio::task::JoinSet;

use super::{Kube, Ref, items, text};

/// One version of an object.
#[derive(Clone)]
pub struct Change {
    /// etcd's revision, which orders changes across all kinds of one server.
    pub revision: u64,
    pub deleted: bool,
    pub object: Arc<Value>,
}

#[derive(Default)]
struct Seen {
    objects: BTreeMap<Ref, Arc<Value>>,
    history: Vec<Change>,
}

/// Cheap to clone. Like any cache it lags behind the server.
#[derive(Clone)]
pub struct Mirror {
    seen: Arc<Mutex<Seen>>,
    _watches: Arc<JoinSet<()>>,
}

impl Mirror {
    /// Watches these kinds, each given as API version and kind.
    pub async fn start(kube: &Kube, kinds: &[(&str, &str)]) -> Result<Self> {
        let seen = Arc::<Mutex<Seen>>::default();
        let mut watches = JoinSet::new();
        for (api_version, kind) in kinds {
            let collection = kube.collection(api_version, kind, None).await?;
            let (kube, seen) = (kube.clone(), seen.clone());
            watches.spawn(async move {
                let mut revision = 0;
                loop {
                    // A lost connection is no news: the watch resumes, or the server has been
                    // stopped.
                    if let Err(error) = follow(&kube, &collection, &mut revision, &seen).await
                        && !error.is::<reqwest::Error>()
                    {
                        eprintln!("the watch on {collection} broke: {error:#}");
                    }
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            });
        }
        Ok(Self {
            seen,
            _watches: Arc::new(watches),
        })
    }

    pub fn get(&self, object: &Ref) -> Option<Arc<Value>> {
        lock(&self.seen).objects.get(object).cloned()
    }

    pub fn objects(&self) -> Vec<Arc<Value>> {
        lock(&self.seen).objects.values().cloned().collect()
    }

    /// The objects that pass a test of their kind, name or namespace, which is far cheaper than a
    /// look at each.
    pub fn select(&self, wanted: impl Fn(&Ref) -> bool) -> Vec<Arc<Value>> {
        lock(&self.seen)
            .objects
            .iter()
            .filter(|(at, _)| wanted(at))
            .map(|(_, object)| object.clone())
            .collect()
    }

    /// Grows with every change.
    pub(crate) fn changes_seen(&self) -> usize {
        lock(&self.seen).history.len()
    }

    /// Oldest first.
    pub fn history(&self) -> Vec<Change> {
        let mut history = lock(&self.seen).history.clone();
        history.sort_by_key(|change| change.revision);
        history
    }
}

/// Records changes after `revision` until the server closes the watch.
async fn follow(
    kube: &Kube,
    collection: &str,
    revision: &mut u64,
    seen: &Mutex<Seen>,
) -> Result<()> {
    let mut stream = kube
        .stream(&format!(
            "{collection}?watch=true&resourceVersion={revision}"
        ))
        .await?;
    let mut buffer = Vec::new();
    while let Some(chunk) = stream.chunk().await? {
        buffer.extend_from_slice(&chunk);
        while let Some(end) = buffer.iter().position(|&byte| byte == b'\n') {
            let mut event: Value = serde_json::from_slice(&buffer[..end])?;
            buffer.drain(..=end);
            if event["type"] == "ERROR" && event["object"]["code"] == 410 {
                return catch_up(kube, collection, revision, seen).await;
            }
            ensure!(event["type"] != "ERROR", "{}", event["object"]["message"]);
            let (deleted, object) = (event["type"] == "DELETED", Arc::new(event["object"].take()));
            let change = Change {
                revision: revision_of(&object)?,
                deleted,
                object,
            };
            *revision = change.revision.max(*revision);
            lock(seen).record(change);
        }
    }
    Ok(())
}

/// A restarted server cannot replay what came before. Whatever differs now is recorded as one
/// change.
async fn catch_up(
    kube: &Kube,
    collection: &str,
    revision: &mut u64,
    seen: &Mutex<Seen>,
) -> Result<()> {
    let list = kube.request(reqwest::Method::GET, collection, None).await?;
    let kind = text(&list["kind"]).trim_end_matches("List");
    *revision = revision_of(&list)?;
    let mut seen = lock(seen);
    let mut missing = seen.objects.clone();
    missing.retain(|at, _| at.kind == kind && list["apiVersion"] == at.api_version);
    for mut object in items(&list["items"]).iter().cloned() {
        (object["apiVersion"], object["kind"]) = (list["apiVersion"].clone(), kind.into());
        if missing
            .remove(&Ref::of(&object))
            .is_none_or(|known| *known != object)
        {
            seen.record(Change {
                revision: revision_of(&object)?,
                deleted: false,
                object: Arc::new(object),
            });
        }
    }
    missing.into_values().for_each(|object| {
        seen.record(Change {
            revision: *revision,
            deleted: true,
            object,
        })
    });
    Ok(())
}

fn revision_of(object: &Value) -> Result<u64> {
    Ok(text(&object["metadata"]["resourceVersion"]).parse()?)
}

impl Seen {
    fn record(&mut self, change: Change) {
        if change.deleted {
            self.objects.remove(&Ref::of(&change.object));
        } else {
            self.objects
                .insert(Ref::of(&change.object), change.object.clone());
        }
        self.history.push(change);
    }
}

fn lock(seen: &Mutex<Seen>) -> MutexGuard<'_, Seen> {
    seen.lock().unwrap_or_else(PoisonError::into_inner)
}
