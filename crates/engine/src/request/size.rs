//! Refuses a claim that is too large or too deep, before any tree is built from it.
//!
//! One process answers for every tenant, and an API server stores claims of more than a megabyte.
//! An XRD can bound neither `parameters` nor the keys of a map.

use slipway_api::common::{MAX_PARAMETER_BYTES, PARAMETERS};
use slipway_api::{Diagnostic, Reason, shortened};
use slipway_wire::Node;

/// Half of what the function reads, as a blueprint may copy a value deep into an object or the
/// status.
const MAX_DEPTH: usize = 32;
/// For all fields but `parameters` together. The largest pools that the XRD allows come to less.
const MAX_SPEC_BYTES: usize = 512 << 10;
/// For any map or list outside `parameters`. Each has a lower limit of its own, which is checked
/// later.
const MAX_ENTRIES: usize = 256;

enum Excess {
    Bytes,
    Depth,
    Entries,
}

/// What is left to spend on one spec.
pub struct Budget {
    bytes: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            bytes: MAX_SPEC_BYTES,
        }
    }
}

impl Budget {
    /// Takes one field of the spec out of the budget. It stops reading as soon as a limit is
    /// passed.
    pub fn admit(&mut self, field: &str, value: Node<'_>) -> Result<(), Diagnostic> {
        let is_free_form = field == PARAMETERS;
        let (mut left, entries) = if is_free_form {
            (MAX_PARAMETER_BYTES, usize::MAX)
        } else {
            (self.bytes, MAX_ENTRIES)
        };
        let Err(excess) = spend(value, 0, entries, &mut left) else {
            if !is_free_form {
                self.bytes = left;
            }
            return Ok(());
        };
        let (reason, message, remedy) = match excess {
            Excess::Bytes if is_free_form => return Err(parameters_too_large()),
            Excess::Bytes => (
                Reason::TooLarge,
                format!("takes the spec past {} KiB", MAX_SPEC_BYTES >> 10),
                "shorten it",
            ),
            Excess::Depth => (
                Reason::TooDeep,
                format!("is nested more than {MAX_DEPTH} levels deep"),
                "flatten it",
            ),
            Excess::Entries => (
                Reason::TooLarge,
                format!("has a map or a list of more than {MAX_ENTRIES} entries"),
                "shorten it",
            ),
        };
        Err(Diagnostic::new(
            format!("spec.{}", shortened(field, 80).escape_debug()),
            reason,
            message,
            remedy,
        ))
    }
}

pub fn parameters_too_large() -> Diagnostic {
    let message = format!("is larger than {} KiB", MAX_PARAMETER_BYTES >> 10);
    Diagnostic::new(
        "spec.parameters",
        Reason::ParametersTooLarge,
        message,
        "keep large values in Git, and name them here",
    )
}

/// A value costs no more than it takes in the record, which is indented JSON.
fn spend(value: Node<'_>, depth: usize, entries: usize, left: &mut usize) -> Result<(), Excess> {
    take(left, 2 * depth + 1 + value.as_str().map_or(0, str::len))?;
    let inner = |(index, (key, value)): (usize, (&str, Node<'_>))| {
        if index >= entries {
            return Err(Excess::Entries);
        }
        take(left, key.len())?;
        spend(value, depth + 1, entries, left)
    };
    match value {
        Node::Object(_) | Node::List(_) if depth >= MAX_DEPTH => Err(Excess::Depth),
        Node::Object(object) => object.entries().enumerate().try_for_each(inner),
        Node::List(list) => list
            .iter()
            .map(|item| ("", item))
            .enumerate()
            .try_for_each(inner),
        Node::Null | Node::Bool(_) | Node::Number(_) | Node::String(_) => Ok(()),
    }
}

fn take(left: &mut usize, cost: usize) -> Result<(), Excess> {
    *left = left.checked_sub(cost).ok_or(Excess::Bytes)?;
    Ok(())
}
