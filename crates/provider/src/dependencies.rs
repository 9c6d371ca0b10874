//! Who read what, so that a change wakes just the objects that it concerns.
//!
//! An object is noted before it reads, and forgotten when it is woken: its next pass notes it again. So the index
//! holds names only, and nothing about the Secrets that nobody reads.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use futures::StreamExt;
use futures::stream::BoxStream;
use slipway_api::provider::SecretRef;
use tokio::sync::mpsc;

use super::shared::locked;

/// Something that a pass reads.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(super) enum Dependency {
    Secret(SecretRef),
    Config(String),
}

/// The way to wake the objects of one kind, by name.
#[derive(Clone)]
pub(super) struct Waker {
    kind: String,
    names: mpsc::UnboundedSender<String>,
}

impl Waker {
    pub fn new(kind: &str) -> (Self, BoxStream<'static, String>) {
        let (names, mut woken) = mpsc::unbounded_channel();
        (Self { kind: kind.into(), names }, futures::stream::poll_fn(move |cx| woken.poll_recv(cx)).boxed())
    }

    pub fn wake(&self, name: String) {
        // The receiver is gone only when the provider is stopping.
        let _ = self.names.send(name);
    }

    pub fn dependent(&self, name: &str) -> Dependent {
        Dependent { id: format!("{}/{name}", self.kind), name: name.into(), waker: self.clone() }
    }
}

/// An object that can be woken.
#[derive(Clone)]
pub(super) struct Dependent {
    id: String,
    name: String,
    waker: Waker,
}

type Index = HashMap<Dependency, HashMap<String, Dependent>>;

#[derive(Default)]
pub(super) struct Dependencies(Mutex<Index>);

impl Dependencies {
    pub fn note(&self, dependency: Dependency, dependent: &Dependent) {
        self.index().entry(dependency).or_default().insert(dependent.id.clone(), dependent.clone());
    }

    pub fn changed(&self, dependency: &Dependency) {
        wake(self.index().remove(dependency));
    }

    /// For when a watch has started over, and may have missed anything.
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
        for (dependency, reader) in [("a", "reader"), ("a", "reader"), ("a", "deleted"), ("b", "deleted")] {
            dependencies.note(config(dependency), &waker.dependent(reader));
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
