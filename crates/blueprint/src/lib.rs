//! Compiles and evaluates resource templates. It knows no cloud and no builder.
//!
//! A template is data, not text: expressions stand inside string values, and what they give is
//! written to the wire as a value and never parsed again. So no input can change an object's
//! structure. A blueprint is compiled once, with every path checked. Each reconcile then expands it
//! into [`Instance`]s and writes those that are due.

mod arguments;
mod compile;
mod evaluate;
mod expand;
mod expression;
mod held;
mod helpers;
mod module;
mod order;
mod parameters;
mod reads;
mod source;
mod syntax;
mod template;
mod vocabulary;

use std::collections::BTreeSet;

pub use compile::compile;
pub use evaluate::Scope;
pub use expand::{Expansion, Instance, Intent};
pub use held::{COMPOSED_MANAGER, hold_whole};
pub use module::OwnModule;
pub use order::Order;
pub use parameters::Schema;
pub use reads::{Path, ResourceRead, TemplateField, overlap};
use slipway_api::input::Readiness;
pub use template::{Rendered, Renderer};
pub use vocabulary::Vocabulary;

use self::expression::Expr;
use self::template::Template;

/// Joins two keys into the key of a Usage, so no other key may contain it.
pub const USES: &str = "-uses-";

pub const MAX_ENTRIES: usize = 256;
/// The most objects that a blueprint can expand to, Usages included.
pub const MAX_OBJECTS: usize = 2000;

pub struct Blueprint {
    pub stages: Vec<Stage>,
    /// In the order in which they were written.
    pub entries: Vec<Entry>,
    pub order: Order,
    /// The schema of the claim's `spec.parameters`, if the Input declares one.
    pub parameters: Option<Schema>,
    pub module: Option<OwnModule>,
    /// Whether the Input brings or changes any template.
    pub is_customised: bool,
    status: Template,
    /// Where the status template was written, for error messages.
    status_origin: &'static str,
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
    /// Where it was written, for error messages.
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
        self.entries
            .iter()
            .find(|entry| entry.name == entry_of(key))
    }

    /// The kind of each entry that may be composed, and its API version unless an expression gives
    /// that.
    pub fn kinds(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        let wanted = self
            .entries
            .iter()
            .filter(|entry| !self.omit.contains(&entry.name) && !self.removes(&entry.name));
        wanted.map(|entry| {
            (
                if let Expr::Literal(version) = &entry.api_version {
                    version.as_str()
                } else {
                    None
                },
                entry.kind.as_str(),
            )
        })
    }
}

fn names(set: &BTreeSet<String>, key: &str) -> bool {
    set.contains(key) || set.contains(entry_of(key))
}
