//! An operator's confirmation that a loss is intended. It is valid for one cluster, and only once.
//!
//! It is an annotation on the record, which only operators can write: `<number>:<what>,<what>`. The
//! number must be the next one, so an annotation that is left behind confirms nothing later, and it
//! names what it covers, so it confirms nothing that the operator has not seen.

use slipway_blueprint::entry_of;

use crate::observed::Observed;
use crate::record::Record;

pub const CONFIRM_ANNOTATION: &str = "slipway.crossplane.io/confirm";

#[derive(Default)]
pub struct Confirmation<'a> {
    /// The record's namespace and name.
    place: (&'a str, &'a str),
    number: u32,
    /// Composed keys, entry names, `settings.<layer>`, and what a layout asks about.
    covered: Vec<&'a str>,
}

impl<'a> Confirmation<'a> {
    pub fn read(holder: &Observed<'a>, record: &Record) -> Self {
        let number = record.confirmations.saturating_add(1);
        let written = holder
            .annotation(CONFIRM_ANNOTATION)
            .and_then(|text| text.split_once(':'));
        let covered = written
            .filter(|(its, _)| its.parse() == Ok(number))
            .into_iter()
            .flat_map(|(_, what)| what.split(','));
        Self {
            place: (holder.namespace.unwrap_or_default(), holder.name),
            number,
            covered: covered.collect(),
        }
    }

    pub fn is_given(&self) -> bool {
        !self.covered.is_empty()
    }

    pub fn covers(&self, what: &str) -> bool {
        self.covered
            .iter()
            .any(|covered| *covered == what || *covered == entry_of(what))
    }

    /// The command that confirms `what`, besides what is confirmed already.
    pub fn command(&self, what: &str) -> String {
        let ((namespace, name), all) =
            (self.place, [&self.covered[..], &[what]].concat().join(","));
        format!(
            "`kubectl -n {namespace} annotate --overwrite configmap {name} {CONFIRM_ANNOTATION}={}:{all}`",
            self.number
        )
    }
}
