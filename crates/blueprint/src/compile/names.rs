//! Checks the names of stages and entries.

use slipway_api::input::Input;
use slipway_api::{quoted, suggestion};

use super::Compiler;
use crate::expand::{MAX_NAME_LENGTH, is_key_part};
use crate::source::Source;
use crate::{Vocabulary, entry_of};

impl Compiler<'_> {
    pub(super) fn check_names(&mut self, vocabulary: &Vocabulary, input: &Input) {
        let Source {
            stages, entries, ..
        } = self.source;
        for (index, stage) in stages.iter().enumerate() {
            let name = &stage.name;
            let is_word = name.len() <= 40
                && name.starts_with(|c: char| c.is_ascii_uppercase())
                && name.chars().all(|c| c.is_ascii_alphanumeric());
            if !is_word
                || name == "Ready"
                || stages[..index].iter().any(|earlier| earlier.name == *name)
            {
                let remedy = "give each stage a name of its own, other than Ready: a capital, then up to 39 letters and digits";
                self.diagnostic(
                    format!("input.blueprint.stages[{index}]"),
                    format!("{} cannot name a stage", quoted(name)),
                    remedy,
                );
            }
        }
        for (index, (origin, entry)) in entries.iter().enumerate() {
            let (field, name) = (format!("{origin}.name"), entry.name.as_str());
            if !is_key_part(name) {
                let remedy = format!(
                    "use up to {MAX_NAME_LENGTH} lower-case letters, digits and inner hyphens, without the word `uses`"
                );
                self.diagnostic(
                    field,
                    format!("{} cannot name an entry", quoted(name)),
                    remedy,
                );
            } else if vocabulary.reserved.contains(&name)
                || vocabulary.entry_named(name) != name
                || entries[..index]
                    .iter()
                    .any(|(_, earlier)| earlier.name == name)
            {
                self.diagnostic(
                    field,
                    format!("the name {name} is taken"),
                    "choose another, or change the entry of that name through `patches`",
                );
            }
        }
        // `remove` may name what the blueprint no longer has; `omit` would then do nothing,
        // silently.
        for (index, key) in input.omit.iter().enumerate() {
            if !entries.iter().any(|(_, entry)| entry.name == entry_of(key)) {
                let remedy = suggestion(key, entries.iter().map(|(_, entry)| entry.name.as_str()));
                self.diagnostic(
                    format!("input.omit[{index}]"),
                    format!("there is no entry {}", quoted(key)),
                    remedy,
                );
            }
        }
    }
}
