//! All YAML reading and writing. Files are read as kubectl reads them, with source positions.
//!
//! [`parse`] gives each [`Document`] as JSON, together with the [`Position`] of every field, so
//! that a diagnostic can name a line. A document also lists the bare scalars that kubectl would
//! misread, such as `no`, which becomes a boolean.

mod located;
mod misread;

pub use located::{Document, Position};
use serde_json::Value;
use serde_saphyr::{MessageFormatter, NonFiniteFloatPolicy, Spanned, UserMessageFormatter};

const MAX_DEPTH: usize = 64;
const MAX_DOCUMENTS: usize = 100_000;
/// Keys and values, counted each time that an alias repeats them. This is what stops an alias bomb.
const MAX_NODES: usize = 2_000_000;
/// A kubeconfig has seven levels, besides those of its extensions.
const MAX_KUBECONFIG_DEPTH: usize = 16;

/// Text that is not YAML. The message never quotes a value, since the text may hold a Secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {}: {message}", position.line)]
pub struct SyntaxError {
    pub position: Position,
    pub message: String,
}

/// Every document in `text`. Empty ones are skipped, and a `List` gives its items.
pub fn parse(text: &str) -> Result<Vec<Document>, SyntaxError> {
    // Files joined with `cat` carry a byte order mark at the start of each part.
    let text = &text.replace("\n\u{feff}", "\n");
    Ok(trees(text, MAX_DEPTH)?
        .into_iter()
        .flat_map(|tree| Document::from_tree(tree, text))
        .collect())
}

fn trees(text: &str, max_depth: usize) -> Result<Vec<Spanned<located::Tree>>, SyntaxError> {
    const MAX_EVENTS: usize = 2 * MAX_NODES + 2 * MAX_DOCUMENTS;
    let budget = serde_saphyr::budget! {
        max_documents: MAX_DOCUMENTS,
        max_nodes: MAX_NODES,
        max_events: MAX_EVENTS,
        max_depth: max_depth,
        max_aliases: MAX_NODES,
        max_anchors: MAX_NODES,
        max_merge_keys: MAX_NODES,
        max_recorded_anchor_events: MAX_EVENTS,
        enforce_alias_anchor_ratio: false,
    };
    let options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        with_snippet: false,
        emit_comments: false,
        ignore_binary_tag_for_string: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_EVENTS },
        budget: budget,
    };
    Ok(serde_saphyr::from_str_multiple_with_options(text, options)?)
}

/// The only document in `text`.
pub fn parse_one(text: &str) -> Result<Value, SyntaxError> {
    only_document(text, MAX_DEPTH)
}

/// `parse_one`, for the provider. The parser recurses, and a worker thread has less stack than a
/// main one.
pub fn parse_kubeconfig(text: &str) -> Result<Value, SyntaxError> {
    only_document(text, MAX_KUBECONFIG_DEPTH)
}

fn only_document(text: &str, max_depth: usize) -> Result<Value, SyntaxError> {
    let mut trees = trees(text, max_depth)?;
    trees.retain(|tree| !matches!(tree.value, located::Tree::Scalar(Value::Null)));
    match <[_; 1]>::try_from(trees) {
        Ok([tree]) => Ok(tree.value.into()),
        Err(trees) => Err(SyntaxError {
            position: trees
                .get(1)
                .map_or(Position::START, |second| second.referenced.into()),
            message: format!("expected one document, found {}", trees.len()),
        }),
    }
}

/// One document, quoted so that kubectl reads every string back as that string.
pub fn to_yaml(value: &Value) -> String {
    // Folding long lines would be valid, but makes the output hard to search and to compare.
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX / 2 };
    // JSON is YAML too, should the writer ever refuse a value.
    serde_saphyr::to_string_with_options(value, options).unwrap_or_else(|_| format!("{value:#}\n"))
}

impl From<serde_saphyr::Error> for SyntaxError {
    fn from(error: serde_saphyr::Error) -> Self {
        let position = error.location().map_or(Position::START, Position::from);
        Self {
            position,
            message: without_values(&UserMessageFormatter.format_message(&error)),
        }
    }
}

/// The parser puts what it quotes between backticks or double quotes. A single character is syntax.
fn without_values(message: &str) -> String {
    let quotes = ['`', '"'];
    match message.find(quotes).zip(message.rfind(quotes)) {
        Some((first, last)) if last > first + 2 => {
            format!("{}…{}", &message[..first], &message[last + 1..])
        }
        _ => message.to_owned(),
    }
}
