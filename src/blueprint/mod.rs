//! Compiles and evaluates resource templates. Knows nothing of clouds.
//!
//! A template is data, not text: expressions stand inside string values, and what they give is
//! written to the wire as a value and never parsed again. So no input can change an object's structure.
//! A blueprint is compiled once, with every path checked. Each pass then expands it into
//! [`Instance`]s and writes those that are due.

mod compile;
mod evaluate;
mod expand;
mod expression;
mod held;
mod order;
mod source;
mod syntax;
mod template;

use std::collections::BTreeSet;

pub use compile::{Vocabulary, compile};
pub use evaluate::Scope;
pub use expand::{Expansion, Instance, Wish};
pub use held::{COMPOSED_MANAGER, hold_whole};
pub use order::Order;
pub use template::{Rendered, Renderer};

use self::expression::Expr;
use self::template::Template;
use crate::api::input::Readiness;

/// On every composed object, with the cluster's name as its value. It tells ours from other steps'.
pub const CLUSTER_LABEL: &str = "slipway.crossplane.io/cluster";
/// On irreplaceable objects. It finds a claim's cluster when its name cannot be worked out.
pub const CLAIM_LABEL: &str = "slipway.crossplane.io/claim";
pub const STAGE_LABEL: &str = "slipway.crossplane.io/stage";
/// Joins two keys into the key of a Usage, so no other key may contain it.
pub const USES: &str = "-uses-";

pub const MAX_ENTRIES: usize = 256;
/// Usages included.
pub const MAX_OBJECTS: usize = 2000;

pub struct Blueprint {
    pub stages: Vec<Stage>,
    /// In the order in which they were written.
    pub entries: Vec<Entry>,
    pub order: Order,
    status: Template,
    omit: BTreeSet<String>,
    remove: BTreeSet<String>,
}

pub struct Stage {
    pub name: String,
    pub when_empty: Option<String>,
}

pub struct Entry {
    pub name: String,
    /// An index into the stages.
    pub stage: usize,
    pub kind: String,
    pub irreplaceable: bool,
    pub removable: bool,
    /// Whether it is meant to stay for as long as another entry does.
    pub outlives: bool,
    pub needs_prerequisites: bool,
    /// Whether its template can tell the provider to leave the real thing in place on deletion.
    pub may_orphan: bool,
    pub ready_when: Readiness,
    /// Where it was written, for faults.
    pub origin: String,
    for_each: Option<Expr>,
    when: Option<Expr>,
    api_version: Expr,
    namespace: Option<Expr>,
    body: Template,
}

/// The entry's name in a composed key.
pub fn entry_of(key: &str) -> &str {
    key.split('.').next().unwrap_or(key)
}

impl Blueprint {
    /// Whether the Input asks for this key to be deleted.
    pub fn removes(&self, key: &str) -> bool {
        names(&self.remove, key)
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == entry_of(key))
    }

    /// Every path under `resources` that a template reads, with the name of the entry that it reads from.
    pub fn paths_read(&self) -> BTreeSet<(&str, &[String])> {
        let mut paths = BTreeSet::new();
        for template in self.entries.iter().map(|entry| &entry.body).chain([&self.status]) {
            template.visit(&mut |expr| {
                if let Expr::Resource { entry, steps, .. } = expr {
                    paths.insert((self.entries[*entry].name.as_str(), steps.as_slice()));
                }
            });
        }
        paths
    }
}

fn names(set: &BTreeSet<String>, key: &str) -> bool {
    set.contains(key) || set.contains(entry_of(key))
}
