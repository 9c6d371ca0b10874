//! A parsed document that remembers where each of its fields stood.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Location, Spanned};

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

    pub(super) fn from_tree(tree: Spanned<Tree>) -> Vec<Self> {
        let is_list = |key: &Spanned<String>, value: &Tree| {
            key.value == "kind" && matches!(value, Tree::Scalar(Value::String(kind)) if kind == "List")
        };
        match tree.value {
            Tree::Scalar(Value::Null) => Vec::new(),
            Tree::Map(entries) if entries.iter().any(|(key, value)| is_list(key, value)) => entries
                .into_iter()
                .filter_map(|(key, value)| match value {
                    Tree::List(items) if key.value == "items" => Some(items),
                    _ => None,
                })
                .flatten()
                .flat_map(Self::from_tree)
                .collect(),
            other => {
                let mut positions = BTreeMap::new();
                let value = other.into_value(String::new(), tree.referenced, &mut positions);
                vec![Self { value, positions }]
            }
        }
    }
}

pub(super) enum Tree {
    Scalar(Value),
    List(Vec<Spanned<Tree>>),
    Map(Vec<(Spanned<String>, Tree)>),
}

impl Tree {
    fn into_value(self, field: String, at: Location, positions: &mut BTreeMap<String, Position>) -> Value {
        let value = match self {
            Self::Scalar(value) => value,
            Self::List(items) => (items.into_iter().enumerate())
                .map(|(index, item)| item.value.into_value(format!("{field}[{index}]"), item.referenced, positions))
                .collect(),
            Self::Map(entries) => (entries.into_iter())
                .map(|(key, value)| {
                    let inner = if field.is_empty() { key.value.clone() } else { format!("{field}.{}", key.value) };
                    (key.value, value.into_value(inner, key.referenced, positions))
                })
                .collect(),
        };
        positions.insert(field, at.into());
        value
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
