//! A parsed document that remembers where each of its fields stood.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Location, Spanned};
use slipway_api::shortened;

use super::misread;

/// The first few tell the mistake, and each has a path that can be far longer than its text.
const MAX_MISREAD: usize = 100;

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
        Self {
            line: (location.line() as usize).max(1),
            column: (location.column() as usize).max(1),
        }
    }
}

/// Has no `Debug`, because a document may be a Secret.
#[derive(Clone)]
pub struct Document {
    pub value: Value,
    places: Place,
    misread: Vec<(String, &'static str)>,
}

/// Where a value stands, and the values within it, by key or by index.
#[derive(Clone)]
struct Place {
    position: Position,
    within: BTreeMap<String, Place>,
}

impl Document {
    /// Where a field such as `spec.zones[1]` stands or, if it is missing, its nearest parent.
    pub fn position(&self, field: &str) -> Position {
        let (mut place, mut rest) = (&self.places, field);
        // A key may hold dots, so the longest that fits is taken.
        while let Some((inner, end)) =
            step_ends(rest).find_map(|end| Some((place.within.get(&rest[..end])?, end)))
        {
            (place, rest) = (inner, rest[end..].strip_prefix('.').unwrap_or(&rest[end..]));
        }
        place.position
    }

    /// The value of a field such as `spec.zones[1]`.
    pub fn get(&self, field: &str) -> Option<&Value> {
        self.value.pointer(&format!(
            "/{}",
            field.replace(['.', '['], "/").replace(']', "")
        ))
    }

    /// The fields that kubectl would read as something other than they look, each with what it
    /// would do.
    pub fn misread(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.misread
            .iter()
            .map(|(field, why)| (field.as_str(), *why))
    }

    /// `text` is what the tree was parsed from.
    pub(super) fn from_tree(tree: Spanned<Tree>, text: &str) -> Vec<Self> {
        let is_list = |entries: &[(Spanned<String>, Spanned<Tree>)]| {
            let field = |name: &str| {
                entries
                    .iter()
                    .find(|(key, _)| key.value == name)
                    .map(|(_, it)| &it.value)
            };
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
                let (mut reading, at) = (
                    Reading {
                        text,
                        path: Vec::new(),
                        misread: Vec::new(),
                    },
                    tree.referenced,
                );
                let (value, places) = reading.take_in(tree, at);
                vec![Self {
                    value,
                    places,
                    misread: reading.misread,
                }]
            }
        }
    }
}

/// Where the first step of a path can end, the last place first.
fn step_ends(path: &str) -> impl Iterator<Item = usize> {
    let ends =
        std::iter::once(path.len()).chain(path.rmatch_indices(['.', '[']).map(|(end, _)| end));
    ends.filter(|end| *end > 0)
}

struct Reading<'a> {
    text: &'a str,
    /// The steps down to the value in hand, each as `.key` or `[index]`.
    path: Vec<String>,
    misread: Vec<(String, &'static str)>,
}

impl Reading<'_> {
    fn take_in(&mut self, tree: Spanned<Tree>, at: Location) -> (Value, Place) {
        let mut within = BTreeMap::new();
        let value = match tree.value {
            Tree::Scalar(value) => {
                self.note(
                    bare(self.text, tree.defined)
                        .and_then(|bare| misread::of_value(bare, value.is_boolean())),
                );
                value
            }
            Tree::List(items) => (items.into_iter().enumerate())
                .map(|(index, item)| {
                    self.path.push(format!("[{index}]"));
                    let at = item.referenced;
                    let (value, place) = self.take_in(item, at);
                    within.extend(self.path.pop().map(|step| (step, place)));
                    value
                })
                .collect(),
            Tree::Map(entries) => (entries.into_iter())
                .map(|(key, value)| {
                    self.path.push(format!(".{}", shortened(&key.value, 320)));
                    self.note(bare(self.text, key.defined).and_then(misread::of_key));
                    let (value, place) = self.take_in(value, key.referenced);
                    self.path.pop();
                    within.insert(key.value.clone(), place);
                    (key.value, value)
                })
                .collect(),
        };
        (
            value,
            Place {
                position: at.into(),
                within,
            },
        )
    }

    fn note(&mut self, why: Option<&'static str>) {
        if let Some(why) = why.filter(|_| self.misread.len() < MAX_MISREAD) {
            self.misread
                .push((self.path.concat().trim_start_matches('.').to_owned(), why));
        }
    }
}

/// A scalar as it was written, unless a tag says what it is. One in quotes keeps them.
fn bare(text: &str, at: Location) -> Option<&str> {
    let span = at.span();
    let (before, rest) = text.split_at_checked(span.byte_offset()?.try_into().ok()?)?;
    rest.get(..span.byte_len()?.try_into().ok()?)
        .filter(|_| !before.trim_end().ends_with("!!str"))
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
            Tree::List(items) => items
                .into_iter()
                .map(|item| Self::from(item.value))
                .collect(),
            Tree::Map(entries) => entries
                .into_iter()
                .map(|(key, value)| (key.value, Self::from(value.value)))
                .collect(),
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

    scalars!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_unit<E>(self) -> Result<Tree, E> {
        Ok(Tree::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Tree, A::Error> {
        std::iter::from_fn(|| access.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Tree::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Tree, A::Error> {
        std::iter::from_fn(|| access.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Tree::Map)
    }
}
