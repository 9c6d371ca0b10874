//! Repeats what was written before, for when it cannot be worked out now.
//!
//! Crossplane applies server-side, so a field that is left out is removed. But an observed object
//! also has what its provider filled in, and repeating that would take it over. The object's
//! `managedFields` say which fields Crossplane applied; only those are held.

use std::collections::BTreeMap;

use slipway_wire::{MAX_DEPTH, Node, Object, Writer};

/// Starts the name under which Crossplane applies a composite's objects. The rest differs for each
/// composite.
pub const COMPOSED_MANAGER: &str = "apiextensions.crossplane.io/composed";

#[derive(Clone, Copy)]
pub enum Prior<'a> {
    Composed(Object<'a>),
    /// The composite's status, if it has one.
    Status(Option<Object<'a>>),
}

/// The `fieldsV1` trees at one place in an object. After a restore there may be none at all: then
/// Slipway's fields cannot be told from the others, and it is safer to keep them all.
enum Owned<'a> {
    Everything,
    Fields(Vec<Object<'a>>),
}

impl<'a> Owned<'a> {
    fn of(object: Object<'a>) -> Self {
        let managers = object
            .at(&["metadata", "managedFields"])
            .into_iter()
            .flat_map(Node::objects);
        let ours = managers.filter(|entry| {
            entry
                .str("manager")
                .is_some_and(|name| name.starts_with(COMPOSED_MANAGER))
        });
        let trees: Vec<Object<'a>> = ours
            .filter_map(|entry| entry.get("fieldsV1")?.as_object())
            .collect();
        if trees.is_empty() {
            Self::Everything
        } else {
            Self::Fields(trees)
        }
    }

    /// `None` if Slipway never wrote that field.
    fn field(&self, key: &str) -> Option<Self> {
        let Self::Fields(trees) = self else {
            return Some(Self::Everything);
        };
        let key = format!("f:{key}");
        let inner: Vec<Object<'a>> = trees
            .iter()
            .filter_map(|tree| tree.get(&key)?.as_object())
            .collect();
        // An atomic map is listed without its members.
        let is_whole = inner.iter().all(|tree| tree.is_empty());
        (!inner.is_empty()).then_some(if is_whole {
            Self::Everything
        } else {
            Self::Fields(inner)
        })
    }

    fn write(&self, key: &str, node: Node<'_>, writer: &mut Writer, depth: usize) {
        let Some(owned) = self.field(key) else { return };
        writer.entry(key, |writer| owned.write_value(node, writer, depth));
    }

    /// Keys are sorted, because Crossplane sends them in another order each time.
    fn write_value(&self, node: Node<'_>, writer: &mut Writer, depth: usize) {
        match node {
            Node::Object(object) if matches!(self, Self::Fields(_)) && depth < MAX_DEPTH => writer
                .object(|writer| {
                    sorted(object)
                        .into_iter()
                        .for_each(|(key, node)| self.write(key, node, writer, depth + 1));
                }),
            Node::Object(_) | Node::List(_) => writer.json(&node.to_json()),
            scalar => writer.node(scalar),
        }
    }
}

fn sorted(object: Object<'_>) -> BTreeMap<&str, Node<'_>> {
    object.entries().collect()
}

impl Prior<'_> {
    /// Writes the entry at `path`, if it exists and Slipway wrote it.
    pub fn hold(self, path: &[&str], writer: &mut Writer) {
        let (object, owned) = match self {
            Self::Composed(object) => (object, Owned::of(object)),
            Self::Status(Some(status)) => (status, Owned::Everything),
            Self::Status(None) => return,
        };
        let Some(((key, parents), node)) = path.split_last().zip(object.at(path)) else {
            return;
        };
        if let Some(owned) = parents
            .iter()
            .try_fold(owned, |owned, parent| owned.field(parent))
        {
            owned.write(key, node, writer, 0);
        }
    }
}

/// All that Slipway last applied to `object`, for an object whose template is not available.
pub fn hold_whole(object: Object<'_>) -> Vec<u8> {
    let (owned, mut writer) = (Owned::of(object), Writer::default());
    for (key, node) in sorted(object) {
        match key {
            "status" => {}
            "apiVersion" | "kind" => Owned::Everything.write(key, node, &mut writer, 0),
            "metadata" => writer.object_entry(key, |writer| {
                let owned = owned.field(key).unwrap_or(Owned::Fields(Vec::new()));
                for (key, node) in node.as_object().map(sorted).unwrap_or_default() {
                    match key {
                        "name" | "namespace" => Owned::Everything.write(key, node, writer, 0),
                        "annotations" | "labels" => owned.write(key, node, writer, 0),
                        _ => {}
                    }
                }
            }),
            _ => owned.write(key, node, &mut writer, 0),
        }
    }
    writer.into_bytes()
}
