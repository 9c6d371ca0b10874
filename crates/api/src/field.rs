//! All that Slipway declares about one field of a claim, besides its type.
//!
//! A kind lists its fields once. The XRD's rules, the function's checks, `status.fixed`, the check
//! of a platform's own blueprint and the effects in a plan all come from that list.

use serde_json::Value;

use crate::Diagnostics;
use crate::effect::{Edit, Effect};
use crate::fixed::Fixed;
use crate::rules::{Bounds, Range, Syntax};

#[derive(Clone, Copy)]
pub struct Field {
    /// The path under `spec`. The step `*` stands for each value of a map or item of a list, and a
    /// last step `@key` for the keys of a map.
    pub path: &'static str,
    pub syntax: Option<&'static Syntax>,
    pub bounds: Option<Bounds>,
    pub range: Option<Range>,
    pub fixed: Option<Fixed>,
    /// How the field reaches the cluster in the built-in blueprint: its own route, then those of
    /// the values that it implies. A field that every claim must have lists none, so that a
    /// platform's own module may do without it.
    pub routes: &'static [Route],
    /// What it does to a running cluster when the builder's variables change. It gives `None` for
    /// other fields' variables.
    pub effect: Option<fn(Edit<'_>) -> Option<Effect>>,
    explains: Option<Explains>,
}

/// Whether an edit at this path inside the field is the cause of this edit of the builder's
/// variables.
type Explains = fn(&[&str], Edit<'_>) -> bool;

#[derive(PartialEq, Eq)]
pub enum Route {
    /// One of the builder's variables. For a Workspace, that is an entry of its `varmap`.
    Variable(&'static str),
    /// A secret that a template copies from `path`, and that the builder gets as `variable`.
    Secret {
        path: &'static str,
        variable: &'static str,
    },
    /// A path that another template reads.
    Read(&'static str),
    /// The same, for a path under `layout` that counts only while it has a value.
    ReadIfSet(&'static str),
    /// The same, for one value of the field only.
    ReadFor {
        value: &'static str,
        path: &'static str,
    },
}

impl Field {
    pub const fn at(path: &'static str) -> Self {
        Self {
            path,
            syntax: None,
            bounds: None,
            range: None,
            fixed: None,
            routes: &[],
            effect: None,
            explains: None,
        }
    }

    /// A field that holds an address range.
    pub const fn range(range: Range) -> Self {
        Self {
            range: Some(range),
            ..Self::at(range.field)
        }
    }

    /// The form of the string, of each string of the list, or of each key of the map.
    pub const fn matching(self, syntax: &'static Syntax) -> Self {
        Self {
            syntax: Some(syntax),
            ..self
        }
    }

    /// The limits on the number, or on how many entries the list or map has.
    pub const fn between(self, least: u32, most: u32) -> Self {
        Self {
            bounds: Some(Bounds { least, most }),
            ..self
        }
    }

    pub const fn fixed(self, fixed: Fixed) -> Self {
        Self {
            fixed: Some(Fixed {
                field: Some(self.path),
                ..fixed
            }),
            ..self
        }
    }

    pub const fn goes_to(self, routes: &'static [Route]) -> Self {
        Self { routes, ..self }
    }

    pub const fn effect(self, effect: fn(Edit<'_>) -> Option<Effect>) -> Self {
        Self {
            effect: Some(effect),
            ..self
        }
    }

    /// For a field whose parts change independently, so that not every edit of its variable belongs
    /// to every part.
    pub const fn explaining(self, explains: Explains) -> Self {
        Self {
            explains: Some(explains),
            ..self
        }
    }

    /// The variable that carries the field's own value.
    pub fn variable(&self) -> Option<&'static str> {
        match self.routes.first()? {
            Route::Variable(name) => Some(name),
            _ => None,
        }
    }

    /// Whether a plan shows this edit of the builder's `variables` as the effect of an edit at
    /// `edited` in the spec.
    pub fn explains(&self, edited: &[&str], variables: Edit<'_>) -> bool {
        let own_path: Vec<&str> = self.path.split('.').collect();
        let Some(inside) = edited.strip_prefix(own_path.as_slice()) else {
            return false;
        };
        self.effect.is_some()
            // The native builder has the field under the claim's own name.
&& (variables.path.first().copied() == self.variable() || variables.path.starts_with(&own_path))
            && self
                .explains
                .is_none_or(|explains| explains(inside, variables))
    }

    /// Checks the syntax and the bounds. A range is checked by the kind, which may also have to
    /// carve it.
    pub(crate) fn check(&self, spec: &Value, diagnostics: &mut Diagnostics) {
        if let Some(syntax) = self.syntax {
            syntax.check(self.path, spec, diagnostics);
        }
        if let Some(bounds) = self.bounds {
            bounds.check(self.path, spec, diagnostics);
        }
    }
}
