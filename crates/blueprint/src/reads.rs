//! Which values a blueprint reads, and which of them it passes to the cluster's Workspace.

use std::collections::BTreeSet;

use serde_json::Value;

use super::evaluate::{Budget, Evaluator, Outcome};
use super::expression::{Expr, Root};
use super::template::Template;
use super::{Blueprint, Entry, Scope};

const VARMAP: [&str; 3] = ["spec", "forProvider", "varmap"];

/// A path such as `layout.encryption.etcd`, by its steps.
pub type Path<'a> = Vec<&'a str>;

/// An entry of the Workspace's `varmap`.
pub struct Variable<'a> {
    pub name: &'a str,
    template: &'a Template,
}

impl<'a> Variable<'a> {
    pub fn paths(&self) -> Vec<Path<'a>> {
        paths_in(self.template)
    }

    /// `None` if it is left out. One that is not known before other objects exist is null.
    pub fn value(&self, scope: &Scope<'_>) -> Option<Value> {
        let Template::Expr(expr) = self.template else { return Some(Value::Null) };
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
        Expr::Path(root, steps) => Some([root.name()].into_iter().chain(steps.iter().map(String::as_str)).collect()),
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
        self.for_each.iter().chain(&self.when).for_each(|expr| expr.visit(visitor));
    }

    pub fn paths(&self) -> Vec<Path<'_>> {
        let mut paths = Vec::new();
        self.visit(&mut |expr| paths.extend(path_of(expr)));
        paths
    }

    /// The `varmap` entries that a Workspace's template names one by one.
    pub fn variables(&self) -> Vec<Variable<'_>> {
        let Some(Template::Object(fields)) = self.body.at(&VARMAP) else { return Vec::new() };
        fields.iter().map(|(name, template)| Variable { name, template }).collect()
    }

    /// What a Workspace's template passes on in any other way: through `vars` or `env`, or in a `varmap` that is one
    /// expression.
    pub fn paths_beside_variables(&self) -> Vec<Path<'_>> {
        let Some(Template::Object(arguments)) = self.body.at(&VARMAP[..2]) else { return self.paths() };
        let others = arguments.iter().filter(|(name, it)| name != VARMAP[2] || !matches!(it, Template::Object(_)));
        others.flat_map(|(_, template)| paths_in(template)).collect()
    }
}

impl Blueprint {
    fn visit<'a>(&'a self, visitor: &mut dyn FnMut(&'a Expr)) {
        self.status.visit(visitor);
        self.entries.iter().for_each(|entry| entry.visit(visitor));
    }

    /// Whether any expression reads a path such as `claim.spec.parameters`, a part of it, or something that holds it.
    pub fn reads(&self, path: &str) -> bool {
        let (path, mut reads) = (Vec::from_iter(path.split('.')), false);
        self.visit(&mut |expr| reads |= path_of(expr).is_some_and(|its| overlap(&its, &path)));
        reads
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

    /// Every path under `resources` that a template reads, with the name of the entry that it reads from.
    pub fn paths_read(&self) -> BTreeSet<(&str, &[String])> {
        let mut paths = BTreeSet::new();
        self.visit(&mut |expr| {
            if let Expr::Resource { entry, steps, .. } = expr {
                paths.insert((self.entries[*entry].name.as_str(), steps.as_slice()));
            }
        });
        paths
    }

    pub fn clusters_workspace(&self) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.kind == "Workspace" && !self.is_side_workspace(&entry.name))
    }
}
