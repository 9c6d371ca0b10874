//! Keeps a decision once something uses it, and refuses the edit that would change it.

use ipnet::Ipv4Net;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use slipway_api::claim::{ClaimApi, Progress};
use slipway_api::fixed::{Fixed, plain_text};
use slipway_api::rules::{Range, field_of};
use slipway_api::{Diagnostics, Reason, quoted};

use super::Context;
use crate::record::Record;

/// A run may be under way with the old value, so even an unbuilt cluster takes a new one only after
/// a [`BuilderFailure`].
const START_AGAIN: &str = "delete the claim, whose cluster is not built yet, and make it again";

/// A failure of the builder that may need another value, and so lets the tenant correct some fixed
/// fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BuilderFailure {
    /// The builder has failed, and there is no cluster yet.
    FirstBuild,
    /// A correction came too late: the cluster was built with the old value, which must be put
    /// back.
    FixedValueChanged,
}

/// The decisions of one reconcile. A kind passes each value through here, and gets the one that is
/// in force.
pub struct FixedValues<'a> {
    api: &'static ClaimApi,
    record: &'a Record,
    spec: &'a Value,
    progress: Progress,
    builder_failure: Option<BuilderFailure>,
    is_native: bool,
    assigned_range: Option<(&'static str, Ipv4Net)>,
    decided: Map<String, Value>,
    ranges: Vec<(&'static str, Ipv4Net)>,
}

impl<'a> FixedValues<'a> {
    pub(crate) fn new(api: &'static ClaimApi, record: &'a Record, context: &Context<'a>) -> Self {
        let Context {
            spec,
            progress,
            builder_failure,
            ..
        } = *context;
        Self {
            api,
            record,
            spec,
            progress,
            builder_failure,
            is_native: context.is_native(),
            assigned_range: context.assigned_range,
            decided: record.fixed.clone(),
            ranges: Vec::new(),
        }
    }

    /// All decisions, for the next record.
    pub(crate) fn into_decided(self) -> Map<String, Value> {
        self.decided
    }

    /// How far the cluster had come when the record was last written.
    pub fn recorded_progress(&self) -> Progress {
        self.record.progress
    }

    /// A decision that the layout carries forward by rules of its own.
    pub fn recorded<T: DeserializeOwned>(
        &self,
        key: &str,
        diagnostics: &mut Diagnostics,
    ) -> Option<T> {
        let read = T::deserialize(self.record.fixed.get(key)?).ok();
        if read.is_none() {
            diagnostics.errors.push(Record::unreadable(&format!(
                "fixed.{key} has the wrong form"
            )));
        }
        read
    }

    /// The recorded value, if it is in use and the claim's field is as it was, even if a
    /// [`BuilderFailure`] allows a correction.
    pub fn unedited<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.in_use(key).filter(|fixed| !self.is_edited(fixed))?;
        T::deserialize(self.record.fixed.get(key)?).ok()
    }

    fn in_use(&self, key: &str) -> Option<&'static Fixed> {
        self.api
            .fixed()
            .find(|fixed| fixed.key == key && self.progress >= fixed.from)
    }

    pub fn remember(&mut self, key: &str, value: &impl Serialize) {
        self.decided.insert(
            key.to_owned(),
            serde_json::to_value(value).unwrap_or_default(),
        );
    }

    pub fn forget(&mut self, key: &str) {
        self.decided.remove(key);
    }

    /// The recorded value if it is in use, and otherwise what `decide` gives. A newer default or a
    /// stricter rule therefore never reaches a cluster that exists.
    pub fn keep<T: Serialize + DeserializeOwned + PartialEq>(
        &mut self,
        key: &str,
        diagnostics: &mut Diagnostics,
        decide: impl FnOnce(&mut Diagnostics) -> Option<T>,
    ) -> Option<T> {
        self.keep_or(key, None, diagnostics, decide)
    }

    /// `keep`, for a decision that older records lack. They stand for `original`, which is
    /// therefore never written.
    pub fn keep_unless<T: Serialize + DeserializeOwned + PartialEq + Clone>(
        &mut self,
        key: &str,
        original: T,
        diagnostics: &mut Diagnostics,
        decide: impl FnOnce(&mut Diagnostics) -> Option<T>,
    ) -> Option<T> {
        let kept = self.keep_or(key, Some(original.clone()), diagnostics, decide)?;
        if kept == original {
            self.decided.remove(key);
        }
        Some(kept)
    }

    fn keep_or<T: Serialize + DeserializeOwned + PartialEq>(
        &mut self,
        key: &str,
        unrecorded: Option<T>,
        diagnostics: &mut Diagnostics,
        decide: impl FnOnce(&mut Diagnostics) -> Option<T>,
    ) -> Option<T> {
        let in_use = self
            .in_use(key)
            .filter(|fixed| !self.is_decided_anew(fixed));
        let edited = in_use.filter(|fixed| self.is_edited(fixed));
        let recorded = in_use.and_then(|_| self.recorded(key, diagnostics).or(unrecorded));
        match (recorded, edited) {
            (Some(recorded), None) => Some(recorded),
            (None, None) => decide(diagnostics).inspect(|decided| self.remember(key, decided)),
            (recorded, Some(fixed)) => {
                // Spelling out the value that is in force changes nothing, so it is no edit.
                if recorded.is_none() || decide(&mut Diagnostics::default()) != recorded {
                    self.refuse_edit(fixed, diagnostics);
                }
                recorded
            }
        }
    }

    fn is_edited(&self, fixed: &Fixed) -> bool {
        fixed.text(self.spec) != fixed.text(&self.record.spec)
    }

    /// A cluster that exists keeps every decision that is not edited, so that no newer default
    /// reaches it.
    fn is_decided_anew(&self, fixed: &Fixed) -> bool {
        self.builder_failure.is_some_and(|builder_failure| {
            let is_open =
                fixed.is_correctable(&self.record.spec) && fixed.is_correctable(self.spec);
            is_open && (builder_failure == BuilderFailure::FirstBuild || self.is_edited(fixed))
        })
    }

    /// `keep`, for a value that needs no check.
    pub fn keep_value<T>(
        &mut self,
        key: &str,
        diagnostics: &mut Diagnostics,
        value: impl FnOnce() -> T,
    ) -> Option<T>
    where
        T: Serialize + DeserializeOwned + PartialEq,
    {
        self.keep(key, diagnostics, |_| Some(value()))
    }

    /// `keep`, for an address range. It is noted for `check_relations`.
    pub fn keep_range(
        &mut self,
        key: &str,
        range: &Range,
        diagnostics: &mut Diagnostics,
        decide: impl FnOnce(&mut Diagnostics) -> Option<Ipv4Net>,
    ) -> Option<Ipv4Net> {
        let text = self.keep(key, diagnostics, |diagnostics| {
            decide(diagnostics).map(|range| range.to_string())
        })?;
        let Ok(kept) = text.parse() else {
            diagnostics
                .errors
                .push(Record::unreadable(&format!("fixed.{key} is not a range")));
            return None;
        };
        self.ranges.push((range.field, kept));
        Some(kept)
    }

    /// `keep_range`, for one that is written, taken from the address pool, or defaulted.
    pub fn keep_written_range(
        &mut self,
        key: &str,
        range: &Range,
        diagnostics: &mut Diagnostics,
    ) -> Option<Ipv4Net> {
        let assigned = self
            .assigned_range
            .filter(|(field, _)| *field == range.field);
        let assigned = assigned.map(|(_, range)| range.to_string());
        let written = self.spec[range.field].as_str().or(assigned.as_deref());
        self.keep_range(key, range, diagnostics, |diagnostics| {
            range.read(written, diagnostics)
        })
    }

    pub fn check_relations(&self, diagnostics: &mut Diagnostics) {
        let resolved = |field: &str| {
            self.ranges
                .iter()
                .find(|(name, _)| *name == field)
                .map(|(_, range)| *range)
        };
        for relation in self.api.relations {
            relation.check(
                resolved,
                |field| field_of(self.spec, field).is_some(),
                diagnostics,
            );
        }
    }

    fn refuse_edit(&self, fixed: &Fixed, diagnostics: &mut Diagnostics) {
        let path = fixed.field.unwrap_or(fixed.key);
        let (old, new) = (fixed.text(&self.record.spec), fixed.text(self.spec));
        let in_force = self
            .record
            .fixed
            .get(fixed.key)
            .filter(|_| !fixed.presence_only);
        let describe = |text: &str, default: Option<&Value>| match (text, default) {
            ("", Some(default)) => format!("left out ({} by default)", plain_text(default)),
            ("", None) => "left out".to_owned(),
            _ if fixed.presence_only => "set".to_owned(),
            _ => quoted(text),
        };
        let (user, instead) = match fixed.from {
            _ if self.progress >= Progress::Built
                || self.builder_failure == Some(BuilderFailure::FixedValueChanged) =>
            {
                ("cluster", fixed.instead.unwrap_or("claim a new cluster"))
            }
            Progress::Network => ("network", START_AGAIN),
            _ if self.is_native => ("cluster's object", START_AGAIN),
            _ => ("Workspace", START_AGAIN),
        };
        let message = format!(
            "was {} when the {user} was made and is now {}, which cannot be applied in place",
            describe(&old, in_force),
            describe(&new, None)
        );
        let undo = if old.is_empty() {
            "take the field out again"
        } else {
            "put the old value back"
        };
        let remedy = format!("{undo}; to get the change, {instead}");
        diagnostics.error(format!("spec.{path}"), Reason::FixedField, message, remedy);
    }
}
