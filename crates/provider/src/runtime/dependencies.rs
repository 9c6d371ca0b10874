//! Records which objects have read which Secrets and ProviderConfigs, so that a change wakes only
//! those objects. To wake an object is to have it reconciled now.
//!
//! A dependency is recorded before the read, and removed when the object is woken. The next
//! reconcile records it again. So the index holds only names, and nothing about Secrets that no
//! object reads.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use futures::StreamExt;
use futures::stream::BoxStream;
use slipway_api::provider::SecretRef;
use tokio::sync::mpsc;

use crate::shared::locked;

/// Something that a reconcile reads.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Dependency {
    Secret(SecretRef),
    Config(String),
    /// The record of the cluster with this name.
    Record(String),
}

/// Wakes the objects of one kind, by name.
#[derive(Clone)]
pub(crate) struct Waker {
    kind: String,
    names: mpsc::UnboundedSender<String>,
}

impl Waker {
    /// Also returns the stream of the names that are woken.
    pub fn new(kind: &str) -> (Self, BoxStream<'static, String>) {
        let (names, mut woken) = mpsc::unbounded_channel();
        (
            Self {
                kind: kind.into(),
                names,
            },
            futures::stream::poll_fn(move |cx| woken.poll_recv(cx)).boxed(),
        )
    }

    pub fn wake(&self, name: String) {
        // The receiver is gone only when the provider is stopping.
        let _ = self.names.send(name);
    }

    pub fn dependent(&self, name: &str) -> Dependent {
        Dependent {
            id: format!("{}/{name}", self.kind),
            name: name.into(),
            waker: self.clone(),
        }
    }
}

/// An object that can be woken.
#[derive(Clone)]
pub(crate) struct Dependent {
    id: String,
    name: String,
    waker: Waker,
}

type Index = HashMap<Dependency, HashMap<String, Dependent>>;

#[derive(Default)]
pub(crate) struct Dependencies(Mutex<Index>);

impl Dependencies {
    pub fn record(&self, dependency: Dependency, dependent: &Dependent) {
        self.index()
            .entry(dependency)
            .or_default()
            .insert(dependent.id.clone(), dependent.clone());
    }

    pub fn changed(&self, dependency: &Dependency) {
        wake(self.index().remove(dependency));
    }

    /// Wakes every dependent. Call it when a watch has restarted, and may have missed any change.
    pub fn all_changed(&self) {
        wake(std::mem::take(&mut *self.index()).into_values());
    }

    pub fn forget(&self, dependent: &Dependent) {
        self.index().retain(|_, dependents| {
            dependents.remove(&dependent.id);
            !dependents.is_empty()
        });
    }

    fn index(&self) -> MutexGuard<'_, Index> {
        locked(&self.0)
    }
}

fn wake(groups: impl IntoIterator<Item = HashMap<String, Dependent>>) {
    for dependent in groups.into_iter().flat_map(HashMap::into_values) {
        dependent.waker.wake(dependent.name);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_change_wakes_its_living_readers_once_and_leaves_nothing_behind() {
        let (waker, mut woken) = Waker::new("Kind");
        let config = |name: &str| Dependency::Config(name.into());
        let dependencies = Dependencies::default();
        for (dependency, reader) in [
            ("a", "reader"),
            ("a", "reader"),
            ("a", "deleted"),
            ("b", "deleted"),
        ] {
            dependencies.record(config(dependency), &waker.dependent(reader));
        }
        dependencies.forget(&waker.dependent("deleted"));
        for changed in ["a", "a", "b", "unread"] {
            dependencies.changed(&config(changed));
        }
        let names: Vec<_> = std::iter::from_fn(|| woken.next().now_or_never().flatten()).collect();
        assert_eq!(names, ["reader"]);
        assert!(dependencies.index().is_empty());
    }
}
