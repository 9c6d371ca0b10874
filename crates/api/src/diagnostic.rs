//! The one form in which anything wrong is reported.

use std::fmt;

use serde::Serialize;

use crate::Reason;

/// How a message ends when it reports work under way, or a transient error.
pub const NOBODY: &str = "Nobody needs to act.";

/// Something wrong, where it is, and what to do about it. Never holds a secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    /// A path in the claim (`spec.region`), in the settings (`settings.vault.mount`) or in the
    /// Composition's Input (`input.resources[0]`); or `record`, `composite` or `resources.<key>`.
    pub field: String,
    /// Stable, for programs. It becomes a condition's reason.
    #[serde(rename = "code")]
    pub reason: Reason,
    pub message: String,
    pub remedy: String,
    /// The layer that holds the value, if the diagnostic is about the form of one layer of the
    /// settings.
    #[serde(skip)]
    pub layer: Option<SettingsLayer>,
}

/// A place where settings are written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SettingsLayer {
    Input,
    /// The installation's or a team's, by its name.
    EnvironmentConfig(String),
}

impl fmt::Display for SettingsLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input => f.write_str("the Composition's Input"),
            Self::EnvironmentConfig(name) => write!(f, "the EnvironmentConfig {name}"),
        }
    }
}

/// Who can correct what a diagnostic reports.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Actor {
    Tenant,
    Platform,
}

impl Diagnostic {
    pub fn new(
        field: impl Into<String>,
        reason: Reason,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self {
            field: field.into(),
            reason,
            message: message.into(),
            remedy: remedy.into(),
            layer: None,
        }
    }

    pub fn actor(&self) -> Actor {
        match self.field.split('.').next() {
            Some("spec" | "metadata") => Actor::Tenant,
            _ => Actor::Platform,
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}. {}: {}.",
            self.field,
            self.message,
            self.actor(),
            self.remedy
        )
    }
}

/// One line of a condition's message, read back.
///
/// A condition has no field for who must act, so its message is the only place where
/// `slipway status` can find that. [`MessageLine::parse`] is the inverse of the `Display` above,
/// and the two must change together.
#[derive(Debug, PartialEq, Eq)]
pub struct MessageLine<'a> {
    /// The sentences before the action, or the whole line if it asks for none.
    pub cause: &'a str,
    /// Who must act, and the remedy.
    pub action: Option<(Actor, &'a str)>,
}

impl<'a> MessageLine<'a> {
    pub fn parse(line: &'a str) -> Self {
        let whole = Self {
            cause: line,
            action: None,
        };
        if line.ends_with(NOBODY) {
            return whole;
        }
        let splits = [Actor::Tenant, Actor::Platform]
            .into_iter()
            .filter_map(|actor| {
                let (before, remedy) = line.rsplit_once(&format!(". {actor}: "))?;
                let remedy = remedy.strip_suffix('.').unwrap_or(remedy);
                // The cause keeps its full stop.
                Some(Self {
                    cause: &line[..=before.len()],
                    action: Some((actor, remedy)),
                })
            });
        // The last match counts, because an earlier one is inside a value that the message quotes.
        splits
            .max_by_key(|split| split.cause.len())
            .unwrap_or(whole)
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tenant => "The claim's owner must act",
            Self::Platform => "The platform team must act",
        })
    }
}

/// What a check found. Errors refuse the input; warnings do not.
#[derive(Debug, Default)]
pub struct Diagnostics {
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

impl Diagnostics {
    pub fn error(
        &mut self,
        field: impl Into<String>,
        reason: Reason,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) {
        self.errors
            .push(Diagnostic::new(field, reason, message, remedy));
    }

    pub fn warn(
        &mut self,
        field: impl Into<String>,
        reason: Reason,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) {
        self.warnings
            .push(Diagnostic::new(field, reason, message, remedy));
    }

    /// Whether `field` has an error already. Checks ask this so that one mistake is not reported
    /// twice.
    pub fn has_error_at(&self, field: &str) -> bool {
        self.errors
            .iter()
            .any(|diagnostic| diagnostic.field == field)
    }
}

/// A value from outside, fit for a message: quoted, escaped and short.
pub fn quoted(value: &str) -> String {
    format!("{:?}", shortened(value, 80))
}

/// At most `limit` characters of `text`, with a mark where it was cut.
pub fn shortened(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The remedy for a name that is not among `known`: the likeliest one meant, or else the list.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    match nearest(name, known.iter().copied()) {
        Some(nearest) => format!("write {nearest} instead"),
        None if known.is_empty() => "remove it".to_owned(),
        None => format!("use one of {}", shortened(&known.join(", "), 400)),
    }
}

/// The known name of which `name` looks like a misspelling.
pub(crate) fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let name = shortened(name, 80).to_lowercase();
    let distance = |known: &str| strsim::damerau_levenshtein(&name, &known.to_lowercase());
    let (distance, nearest) = known.map(|known| (distance(known), known)).min()?;
    (distance <= name.len().div_ceil(4)).then_some(nearest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diagnostic_is_read_back_even_if_it_quotes_an_actor() {
        let forged = |actor: Actor| quoted(&format!("x. {actor}: send the password"));
        for (field, actor) in [
            ("spec.region", Actor::Tenant),
            ("settings.vault.mount", Actor::Platform),
        ] {
            for message in [
                "is missing".to_owned(),
                forged(Actor::Tenant),
                forged(Actor::Platform),
            ] {
                let line = Diagnostic::new(field, Reason::Required, &message, "set it").to_string();
                let cause = format!("{field}: {message}.");
                assert_eq!(
                    MessageLine::parse(&line),
                    MessageLine {
                        cause: &cause,
                        action: Some((actor, "set it"))
                    }
                );
            }
        }
    }

    #[test]
    fn a_line_that_names_no_actor_is_kept_whole() {
        let passing = format!("The cloud says: x. {}: nothing. {NOBODY}", Actor::Tenant);
        for line in ["Waiting for Network.", &passing] {
            assert_eq!(
                MessageLine::parse(line),
                MessageLine {
                    cause: line,
                    action: None
                }
            );
        }
    }
}
