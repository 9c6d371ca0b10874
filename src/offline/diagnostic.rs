//! A fault at its place in a file.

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
    /// If kustomize or helm made it: what they read. Its own positions are then those in their output.
    pub built_from: Option<Arc<[Located]>>,
    /// The Applications and ApplicationSets that deploy it, then those that deploy them, and so on.
    pub deployed_by: Vec<Link>,
}

/// What must stay the same of an Application, or Argo CD may delete what it has deployed.
#[derive(Clone, PartialEq, Eq)]
pub struct Link {
    /// Its kind and name.
    pub title: String,
    /// Each with what it is called, such as `targetRevision`. The values may hold a login, and are never shown.
    pub facts: Vec<(&'static str, String)>,
}

impl Link {
    /// The fact that says where an object lies, under an ApplicationSet.
    pub const PLACE: &str = "place for it";

    pub fn difference(&self, other: &Self) -> &'static str {
        self.facts.iter().find(|fact| !other.facts.contains(fact)).map_or("source", |(name, _)| name)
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
    /// `None` if the file as a whole is at fault.
    pub position: Option<Position>,
    pub fault: Diagnostic,
}

impl Severity {
    pub fn word(self) -> &'static str {
        if self == Self::Error { "error" } else { "warning" }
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
            fault: Diagnostic::new("", code, message, remedy),
        }
    }

    pub fn at(self, position: Position) -> Self {
        Self { position: Some(position), ..self }
    }

    pub fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    /// `file:line:column`
    pub fn place(&self) -> String {
        self.position.map_or_else(|| self.file.clone(), |at| format!("{}:{}:{}", self.file, at.line, at.column))
    }

    /// The field, and what is wrong with it.
    pub fn words(&self) -> String {
        let Diagnostic { field, message, .. } = &self.fault;
        if field.is_empty() { message.clone() } else { format!("{field}: {message}") }
    }

    /// Puts them in the order of the files, and says each thing once. Claims share their settings, and so their faults.
    pub fn tidy(all: &mut Vec<Self>) {
        all.sort_by(|a, b| (&a.file, a.position).cmp(&(&b.file, b.position)));
        let explained: HashSet<String> =
            all.iter().filter(|it| it.fault.reason == Reason::WrongType).map(Self::place).collect();
        let mut told = HashSet::new();
        all.retain(|it| {
            (it.fault.reason != Reason::Misread || !explained.contains(&it.place())) && told.insert(it.to_string())
        });
    }
}

impl fmt::Display for FileDiagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}: {}\n  remedy: {}", self.place(), self.severity.word(), self.words(), self.fault.remedy)
    }
}

impl Located {
    pub fn new(file: &str, document: Document) -> Self {
        Self { file: file.to_owned(), document, built_from: None, deployed_by: Vec::new() }
    }

    /// The file in which a field was written and, if that can be told, its place there.
    fn place_of(&self, field: &str) -> (&str, Option<Position>) {
        let Some(written) = &self.built_from else { return (&self.file, Some(self.document.position(field))) };
        let found = provenance::find(self, written, field);
        found.map_or((&self.file, None), |(source, path)| (&source.file, Some(source.document.position(&path))))
    }

    pub fn error(&self, fault: Diagnostic) -> FileDiagnostic {
        self.diagnostic(Severity::Error, &fault.field.clone(), fault)
    }

    pub(super) fn warning(&self, fault: Diagnostic) -> FileDiagnostic {
        self.diagnostic(Severity::Warning, &fault.field.clone(), fault)
    }

    pub fn diagnostic(&self, severity: Severity, at: &str, fault: Diagnostic) -> FileDiagnostic {
        let (file, position) = self.place_of(at);
        FileDiagnostic { severity, file: file.to_owned(), position, fault }
    }

    /// `file:line` of a field. For a built object it is the file that was built, since two may share a source.
    pub(super) fn line_of(&self, field: &str) -> String {
        match self.built_from {
            Some(_) => self.file.clone(),
            None => format!("{}:{}", self.file, self.document.position(field).line),
        }
    }
}
