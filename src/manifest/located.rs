//! A parsed document that remembers where each of its fields stood.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Location, Spanned};

use super::misread;

/// A place in a file, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };
}

impl From<Location> for Position {
    fn from(location: Location) -> Self {
        Self { line: (location.line() as usize).max(1), column: (location.column() as usize).max(1) }
    }
}

/// Has no `Debug`, because a document may be a Secret.
#[derive(Clone)]
pub struct Document {
    pub value: Value,
    positions: BTreeMap<String, Position>,
    misread: Vec<(String, &'static str)>,
}

impl Document {
    /// Where a field such as `spec.zones[1]` stands or, if it is missing, its nearest parent.
    pub fn position(&self, field: &str) -> Position {
        let mut field = field;
        loop {
            if let Some(position) = self.positions.get(field) {
                return *position;
            }
            if field.is_empty() {
                return Position::START;
            }
            field = &field[..field.rfind(['.', '[']).unwrap_or(0)];
        }
    }

    /// The value of a field such as `spec.zones[1]`.
    pub fn get(&self, field: &str) -> Option<&Value> {
        self.value.pointer(&format!("/{}", field.replace(['.', '['], "/").replace(']', "")))
    }

    /// The fields that kubectl would read as something other than they look, each with what it would do.
    pub fn misread(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.misread.iter().map(|(field, why)| (field.as_str(), *why))
    }

    /// `text` is what the tree was parsed from.
    pub(super) fn from_tree(tree: Spanned<Tree>, text: &str) -> Vec<Self> {
        let is_list = |entries: &[(Spanned<String>, Spanned<Tree>)]| {
            let field = |name: &str| entries.iter().find(|(key, _)| key.value == name).map(|(_, it)| &it.value);
            let has_items = matches!(field("items"), Some(Tree::List(_)));
            matches!(field("kind"), Some(Tree::Scalar(Value::String(kind))) if kind == "List" || (kind.ends_with("List") && has_items))
        };
        match tree.value {
            Tree::Scalar(Value::Null) => Vec::new(),
            Tree::Map(entries) if is_list(&entries) => entries
                .into_iter()
                .filter_map(|(key, value)| match value.value {
                    Tree::List(items) if key.value == "items" => Some(items),
                    _ => None,
                })
                .flatten()
                .flat_map(|item| Self::from_tree(item, text))
                .collect(),
            _ => {
                let mut document = Self { value: Value::Null, positions: BTreeMap::new(), misread: Vec::new() };
                let at = tree.referenced;
                document.value = document.take_in(tree, String::new(), at, text);
                vec![document]
            }
        }
    }

    fn take_in(&mut self, tree: Spanned<Tree>, field: String, at: Location, text: &str) -> Value {
        let value = match tree.value {
            Tree::Scalar(value) => {
                let why = bare(text, tree.defined).and_then(|bare| misread::of_value(bare, value.is_boolean()));
                self.misread.extend(why.map(|why| (field.clone(), why)));
                value
            }
            Tree::List(items) => (items.into_iter().enumerate())
                .map(|(index, item)| {
                    let at = item.referenced;
                    self.take_in(item, format!("{field}[{index}]"), at, text)
                })
                .collect(),
            Tree::Map(entries) => (entries.into_iter())
                .map(|(key, value)| {
                    let inner = if field.is_empty() { key.value.clone() } else { format!("{field}.{}", key.value) };
                    let why = bare(text, key.defined).and_then(misread::of_key);
                    self.misread.extend(why.map(|why| (inner.clone(), why)));
                    (key.value, self.take_in(value, inner, key.referenced, text))
                })
                .collect(),
        };
        self.positions.insert(field, at.into());
        value
    }
}

/// A scalar as it was written, unless a tag says what it is. One in quotes keeps them.
fn bare(text: &str, at: Location) -> Option<&str> {
    let span = at.span();
    let (before, rest) = text.split_at_checked(span.byte_offset()?.try_into().ok()?)?;
    rest.get(..span.byte_len()?.try_into().ok()?).filter(|_| !before.trim_end().ends_with("!!str"))
}

pub(super) enum Tree {
    Scalar(Value),
    List(Vec<Spanned<Tree>>),
    Map(Vec<(Spanned<String>, Spanned<Tree>)>),
}

impl From<Tree> for Value {
    fn from(tree: Tree) -> Self {
        match tree {
            Tree::Scalar(value) => value,
            Tree::List(items) => items.into_iter().map(|item| Self::from(item.value)).collect(),
            Tree::Map(entries) => {
                entries.into_iter().map(|(key, value)| (key.value, Self::from(value.value))).collect()
            }
        }
    }
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TreeVisitor)
    }
}

struct TreeVisitor;

macro_rules! scalars {
    ($($visit:ident($scalar:ty)),*) => {$(
        fn $visit<E>(self, value: $scalar) -> Result<Tree, E> {
            Ok(Tree::Scalar(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for TreeVisitor {
    type Value = Tree;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E>(self) -> Result<Tree, E> {
        Ok(Tree::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Tree, A::Error> {
        std::iter::from_fn(|| access.next_element().transpose()).collect::<Result<_, _>>().map(Tree::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Tree, A::Error> {
        std::iter::from_fn(|| access.next_entry().transpose()).collect::<Result<_, _>>().map(Tree::Map)
    }
}
