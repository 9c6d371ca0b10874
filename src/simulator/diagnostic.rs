//! A diagnostic with its place in a file.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use slipway_api::{Diagnostic, Reason};
use slipway_manifest::{Document, Position};

use super::provenance;

/// A document and the file that it came from.
#[derive(Clone)]
pub struct Located {
    pub file: String,
    pub document: Document,
    /// The inputs of kustomize or helm, if one of them built it. Its positions are then those in
    /// the tool's output.
    pub built_from: Option<Arc<[Located]>>,
    /// The Applications and ApplicationSets that deploy it, then those that deploy them, and so on.
    pub deployed_by: Vec<Link>,
}

/// The facts of an Application that must not change, or Argo CD may delete what it has deployed.
#[derive(Clone, PartialEq, Eq)]
pub struct Link {
    /// Its kind and name.
    pub title: String,
    /// Each fact has a name, such as `targetRevision`. The values may hold a login, and are never
    /// shown.
    pub facts: Vec<(&'static str, String)>,
}

impl Link {
    /// The fact that says where an object lies, under an ApplicationSet.
    pub const PLACE: &str = "place for it";

    pub fn difference(&self, other: &Self) -> &'static str {
        self.facts
            .iter()
            .find(|fact| !other.facts.contains(fact))
            .map_or("source", |(name, _)| name)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileDiagnostic {
    pub severity: Severity,
    pub file: String,
    /// `None` if the diagnostic is about the whole file.
    pub position: Option<Position>,
    pub diagnostic: Diagnostic,
}

impl Severity {
    pub fn word(self) -> &'static str {
        if self == Self::Error {
            "error"
        } else {
            "warning"
        }
    }
}

impl FileDiagnostic {
    /// An error of a file as a whole.
    pub fn of_file(
        file: impl fmt::Display,
        code: Reason,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self {
            severity: Severity::Error,
            file: file.to_string(),
            position: None,
            diagnostic: Diagnostic::new("", code, message, remedy),
        }
    }

    pub fn at(self, position: Position) -> Self {
        Self {
            position: Some(position),
            ..self
        }
    }

    pub fn into_warning(self) -> Self {
        Self {
            severity: Severity::Warning,
            ..self
        }
    }

    /// `file:line:column`
    pub fn place(&self) -> String {
        self.position.map_or_else(
            || self.file.clone(),
            |at| format!("{}:{}:{}", self.file, at.line, at.column),
        )
    }

    /// The field, and what is wrong with it.
    pub fn words(&self) -> String {
        let Diagnostic { field, message, .. } = &self.diagnostic;
        if field.is_empty() {
            message.clone()
        } else {
            format!("{field}: {message}")
        }
    }

    /// Sorts by place and removes duplicates. Claims share their settings, so they repeat the
    /// settings' errors.
    pub fn tidy(all: &mut Vec<Self>) {
        all.sort_by(|a, b| (&a.file, a.position).cmp(&(&b.file, b.position)));
        let explained: HashSet<String> = all
            .iter()
            .filter(|it| it.diagnostic.reason == Reason::WrongType)
            .map(Self::place)
            .collect();
        let mut seen = HashSet::new();
        all.retain(|it| {
            (it.diagnostic.reason != Reason::Misread || !explained.contains(&it.place()))
                && seen.insert(it.to_string())
        });
    }
}

impl fmt::Display for FileDiagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}: {}\n  remedy: {}",
            self.place(),
            self.severity.word(),
            self.words(),
            self.diagnostic.remedy
        )
    }
}

impl Located {
    pub fn new(file: &str, document: Document) -> Self {
        Self {
            file: file.to_owned(),
            document,
            built_from: None,
            deployed_by: Vec::new(),
        }
    }

    /// The file in which a field was written and, if it is known, the position there.
    fn place_of(&self, field: &str) -> (&str, Option<Position>) {
        let Some(written) = &self.built_from else {
            return (&self.file, Some(self.document.position(field)));
        };
        let found = provenance::find(self, written, field);
        found.map_or((&self.file, None), |(source, path)| {
            (&source.file, Some(source.document.position(&path)))
        })
    }

    pub fn error(&self, diagnostic: Diagnostic) -> FileDiagnostic {
        self.diagnostic(Severity::Error, &diagnostic.field.clone(), diagnostic)
    }

    pub(super) fn warning(&self, diagnostic: Diagnostic) -> FileDiagnostic {
        self.diagnostic(Severity::Warning, &diagnostic.field.clone(), diagnostic)
    }

    pub fn diagnostic(
        &self,
        severity: Severity,
        at: &str,
        diagnostic: Diagnostic,
    ) -> FileDiagnostic {
        let (file, position) = self.place_of(at);
        FileDiagnostic {
            severity,
            file: file.to_owned(),
            position,
            diagnostic,
        }
    }

    /// `file:line` of a field. For a built object it is the file that was built, since two may
    /// share a source.
    pub(super) fn line_of(&self, field: &str) -> String {
        match self.built_from {
            Some(_) => self.file.clone(),
            None => format!("{}:{}", self.file, self.document.position(field).line),
        }
    }
}
