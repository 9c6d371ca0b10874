//! The differences between two values, field by field.

use std::collections::BTreeSet;

use serde_json::Value;

use super::secrecy::shown;
use super::{Change, Consequence};

pub struct Difference<'a> {
    pub path: Vec<&'a str>,
    /// Null where there is no value.
    pub old: &'a Value,
    pub new: &'a Value,
}

/// A list is compared whole. So is a map that only one side has, once its path has `whole_from`
/// steps.
pub fn between<'a>(old: &'a Value, new: &'a Value, whole_from: usize) -> Vec<Difference<'a>> {
    let mut found = Vec::new();
    walk(old, new, whole_from, &mut Vec::new(), &mut found);
    found
}

fn walk<'a>(
    old: &'a Value,
    new: &'a Value,
    whole_from: usize,
    path: &mut Vec<&'a str>,
    found: &mut Vec<Difference<'a>>,
) {
    if old == new {
        return;
    }
    let is_opened = match (old, new) {
        (Value::Object(_), Value::Object(_)) => true,
        (Value::Object(only), Value::Null) | (Value::Null, Value::Object(only)) => {
            path.len() < whole_from && !only.is_empty()
        }
        _ => false,
    };
    if !is_opened {
        return found.push(Difference {
            path: path.clone(),
            old,
            new,
        });
    }
    let keys: BTreeSet<&String> = [old, new]
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(|it| it.keys())
        .collect();
    for key in keys {
        path.push(key);
        walk(&old[key], &new[key], whole_from, path, found);
        path.pop();
    }
}

impl Difference<'_> {
    /// The difference as a change in place. `root` is put in front of its path.
    pub fn to_change(&self, root: Option<&str>) -> Change {
        Change {
            field: Vec::from_iter(root.into_iter().chain(self.path.iter().copied())).join("."),
            objects: Vec::new(),
            old: shown(&self.path, self.old),
            new: shown(&self.path, self.new),
            pool: None,
            allowed_as: None,
            consequence: Consequence::InPlace,
            why: None,
        }
    }

    /// Hides the values of an unknown setting, because a secret that is written by mistake ends up
    /// there.
    pub fn to_change_of_setting(&self) -> Change {
        let mut change = self.to_change(Some("settings"));
        if self
            .path
            .iter()
            .try_fold(crate::engine().settings_shape(), |shape, step| {
                shape.step(step)
            })
            .is_err()
        {
            change.hide_values();
        }
        change
    }
}
