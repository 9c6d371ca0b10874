//! Compares the values that a cluster cannot change with those of the spec.

use std::collections::BTreeMap;

use serde::Serialize;
use slipway_api::fixed::plain_text;
use slipway_api::{Reason, short_hash, shortened};

use super::Problem;

const DIGEST_LENGTH: usize = 8;
const MAX_VALUE_CHARS: usize = 300;

#[derive(Default)]
pub(crate) struct Comparison(Vec<Pair>);

struct Pair {
    field: &'static str,
    wanted: String,
    actual: String,
}

impl Pair {
    /// Both clouds ignore the case of names and ids.
    fn is_equal(&self) -> bool {
        self.wanted.eq_ignore_ascii_case(&self.actual)
    }

    fn digest(&self) -> String {
        short_hash(&self.wanted, DIGEST_LENGTH)
    }

    fn describe(&self) -> String {
        let [wanted, actual] =
            [&self.wanted, &self.actual].map(|value| shortened(value, MAX_VALUE_CHARS));
        format!("{} is {wanted}, and the cluster has {actual}", self.field)
    }
}

impl Comparison {
    /// Compares two values, of which either may be none.
    pub fn always<T: Serialize>(&mut self, field: &'static str, wanted: T, actual: T) {
        let [wanted, actual] =
            [wanted, actual].map(
                |value| match serde_json::to_value(value).unwrap_or_default() {
                    serde_json::Value::Null => "none".to_owned(),
                    value => plain_text(&value),
                },
            );
        self.0.push(Pair {
            field,
            wanted,
            actual,
        });
    }

    /// Compares a value unless the spec leaves it to the cloud, or the cloud does not report it.
    pub fn if_known<T: Serialize>(
        &mut self,
        field: &'static str,
        wanted: &Option<T>,
        actual: &Option<T>,
    ) {
        if wanted.is_some() && actual.is_some() {
            self.always(field, wanted, actual);
        }
    }

    /// Every difference, as a sentence.
    pub fn differences(&self) -> Vec<String> {
        self.0
            .iter()
            .filter(|pair| !pair.is_equal())
            .map(Pair::describe)
            .collect()
    }

    /// Notes the values that are equal now.
    pub fn note_matches(&self, matched: &mut BTreeMap<String, String>) {
        let equal = self.0.iter().filter(|pair| pair.is_equal());
        matched.extend(equal.map(|pair| (pair.field.to_owned(), pair.digest())));
    }

    /// The differences that an edit of the spec has made. A value that once matched may differ
    /// because somebody has changed the cluster itself, and that is left alone.
    pub fn edits(&self, matched: &BTreeMap<String, String>) -> Option<Problem> {
        let is_edit =
            |pair: &&Pair| !pair.is_equal() && matched.get(pair.field) != Some(&pair.digest());
        let edited: Vec<&Pair> = self.0.iter().filter(is_edit).collect();
        let field = edited.first()?.field;
        let cause = Vec::from_iter(edited.into_iter().map(Pair::describe)).join("; ");
        let remedy = "put the cluster's value back, because it cannot change and the cluster is never replaced";
        Some(
            Problem::failed(Reason::FixedValueChanged, cause)
                .remedy(remedy)
                .at(field),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(wanted: &str, actual: &str) -> Comparison {
        let mut comparison = Comparison::default();
        comparison.always("size", wanted, actual);
        comparison
    }

    #[test]
    fn an_edit_of_the_spec_is_refused_and_a_change_of_the_cluster_is_not() {
        let mut matched = BTreeMap::new();
        assert!(sizes("large", "small").edits(&matched).is_some());
        sizes("small", "SMALL").note_matches(&mut matched);
        assert!(sizes("small", "large").edits(&matched).is_none());
        assert!(sizes("large", "small").edits(&matched).is_some());
    }
}
