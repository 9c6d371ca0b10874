//! What a blueprint's templates read, for checks that run before anything is rendered.

use std::collections::BTreeSet;

use serde_json::Value;

use super::evaluate::{Budget, Evaluator, Outcome};
use super::expression::{Expr, Root};
use super::template::Template;
use super::{Blueprint, Entry, Scope};

/// A path such as `layout.encryption.etcd`, by its steps.
pub type Path<'a> = Vec<&'a str>;

/// A path under `resources` that a template reads.
pub struct ResourceRead<'a> {
    /// The entry whose object is read.
    pub entry: &'a Entry,
    /// The path in that object.
    pub steps: &'a [String],
    /// Where the reading template was written.
    pub origin: &'a str,
}

/// One field of a map in a template.
pub struct TemplateField<'a> {
    pub name: &'a str,
    template: &'a Template,
}

impl<'a> TemplateField<'a> {
    pub fn paths(&self) -> Vec<Path<'a>> {
        paths_in(self.template)
    }

    /// `None` if it is left out. One that is not known before other objects exist is null.
    pub fn value(&self, scope: &Scope<'_>) -> Option<Value> {
        let Template::Expr(expr) = self.template else {
            return Some(Value::Null);
        };
        match Evaluator::before_observing(scope, &Budget::default(), None).evaluate(expr) {
            Ok(Outcome::Value(value)) => Some(value.into_owned()),
            Ok(Outcome::Absent) => None,
            Ok(Outcome::Pending) | Err(_) => Some(Value::Null),
        }
    }
}

/// Whether one path is the other, or a part of it.
pub fn overlap(a: &[&str], b: &[&str]) -> bool {
    a.iter().zip(b).all(|(a, b)| a == b)
}

fn path_of(expr: &Expr) -> Option<Path<'_>> {
    match expr {
        Expr::Path(root, steps) => Some(
            [root.name()]
                .into_iter()
                .chain(steps.iter().map(String::as_str))
                .collect(),
        ),
        Expr::Input(name) => Some(vec!["inputs", name]),
        _ => None,
    }
}

fn paths_in(template: &Template) -> Vec<Path<'_>> {
    let mut paths = Vec::new();
    template.visit(&mut |expr| paths.extend(path_of(expr)));
    paths
}

impl Entry {
    fn visit<'a>(&'a self, visitor: &mut dyn FnMut(&'a Expr)) {
        self.body.visit(visitor);
        self.for_each
            .iter()
            .chain(&self.when)
            .for_each(|expr| expr.visit(visitor));
    }

    pub fn paths(&self) -> Vec<Path<'_>> {
        let mut paths = Vec::new();
        self.visit(&mut |expr| paths.extend(path_of(expr)));
        paths
    }

    /// The fields of the map at `path`. `None` if there is no map there, or an expression gives the
    /// whole map.
    pub fn fields_at(&self, path: &[&str]) -> Option<Vec<TemplateField<'_>>> {
        let Template::Object(fields) = self.body.at(path)? else {
            return None;
        };
        Some(
            fields
                .iter()
                .map(|(name, template)| TemplateField { name, template })
                .collect(),
        )
    }

    /// The string at `path`, unless an expression gives it.
    pub fn literal_at(&self, path: &[&str]) -> Option<&str> {
        match self.body.at(path)? {
            Template::Expr(Expr::Literal(value)) => value.as_str(),
            _ => None,
        }
    }

    /// Whether the template has `{{module}}`.
    pub fn reads_module(&self) -> bool {
        let mut reads_module = false;
        self.body
            .visit(&mut |expr| reads_module |= matches!(expr, Expr::Module));
        reads_module
    }
}

impl Blueprint {
    fn visit<'a>(&'a self, visitor: &mut dyn FnMut(&'a Expr)) {
        self.status.visit(visitor);
        self.entries.iter().for_each(|entry| entry.visit(visitor));
    }

    /// Whether any expression reads a path such as `claim.spec.parameters`, a part of it, or
    /// something that holds it.
    pub fn reads(&self, path: &str) -> bool {
        let (path, mut reads) = (Vec::from_iter(path.split('.')), false);
        self.visit(&mut |expr| reads |= path_of(expr).is_some_and(|its| overlap(&its, &path)));
        reads
    }

    /// As [`Self::reads`], but only of the entries that the Input neither omits nor removes.
    pub fn passes_on(&self, path: &str) -> bool {
        let path = Vec::from_iter(path.split('.'));
        let is_wanted =
            |entry: &&Entry| !self.omit.contains(&entry.name) && !self.removes(&entry.name);
        let mut paths = self.entries.iter().filter(is_wanted).flat_map(Entry::paths);
        paths.any(|its| overlap(&its, &path))
    }

    /// The paths under `settings.custom` that are read, each from `custom` on.
    pub fn custom_settings_read(&self) -> BTreeSet<&[String]> {
        let mut paths = BTreeSet::new();
        self.visit(&mut |expr| {
            if let Expr::Path(Root::Settings, steps) = expr
                && steps.first().is_some_and(|first| first == "custom")
            {
                paths.insert(steps.as_slice());
            }
        });
        paths
    }

    /// Every path under `resources` that a template reads, with the name of the entry that it reads
    /// from.
    pub fn paths_read(&self) -> BTreeSet<(&str, &[String])> {
        let mut paths = BTreeSet::new();
        self.visit(&mut |expr| {
            if let Expr::Resource { entry, steps, .. } = expr {
                paths.insert((self.entries[*entry].name.as_str(), steps.as_slice()));
            }
        });
        paths
    }

    pub fn writes_status(&self, field: &str) -> bool {
        self.status.at(&[field]).is_some()
    }

    /// What is read under `resources` by the entries that the Input does not remove, and by these
    /// fields of the status.
    pub fn resource_reads(&self, status_fields: &[&str]) -> Vec<ResourceRead<'_>> {
        let entries = self
            .entries
            .iter()
            .filter(|entry| !self.removes(&entry.name));
        let of_entries = entries.map(|entry| (&entry.body, entry.origin.as_str()));
        let of_status = status_fields
            .iter()
            .filter_map(|field| Some((self.status.at(&[field])?, self.status_origin)));
        let mut reads = Vec::new();
        for (template, origin) in of_entries.chain(of_status) {
            template.visit(&mut |expr| {
                if let Expr::Resource { entry, steps, .. } = expr {
                    reads.push(ResourceRead {
                        entry: &self.entries[*entry],
                        steps,
                        origin,
                    });
                }
            });
        }
        reads
    }
}
