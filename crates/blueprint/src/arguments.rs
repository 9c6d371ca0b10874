//! Checks a claim's `spec.parameters` against the Input's schema, and fills in its defaults.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use serde_json::{Map, Value};
use slipway_api::input::{ParameterFormat, ParameterType};
use slipway_api::names::{is_dns_subdomain, is_uuid};
use slipway_api::shape::type_name;
use slipway_api::{Diagnostic, Diagnostics, Reason, quoted, shortened, suggestion};

use super::Schema;

/// What the same place held when the claim was last accepted.
#[derive(Clone, Copy)]
enum Before<'a> {
    /// There is no cluster yet, so everything can still change.
    Nothing,
    Cluster(&'a Value),
    /// The same, within a value that is immutable.
    Fixed(&'a Value),
}

impl<'a> Before<'a> {
    fn step(self, index: impl serde_json::value::Index) -> Self {
        match self {
            Self::Nothing => self,
            Self::Cluster(value) => Self::Cluster(&value[index]),
            Self::Fixed(value) => Self::Fixed(&value[index]),
        }
    }

    /// An item that has only moved in its list is the same item.
    fn item(self, index: usize, item: &Value) -> Self {
        match self {
            Self::Cluster(Value::Array(earlier))
                if let Some(same) = earlier.iter().find(|it| *it == item) =>
            {
                Self::Cluster(same)
            }
            _ => self.step(index),
        }
    }

    fn value(self) -> Option<&'a Value> {
        match self {
            Self::Cluster(value) | Self::Fixed(value) if !value.is_null() => Some(value),
            _ => None,
        }
    }
}

impl Schema {
    /// `accepted` is what an existing cluster last had. Null stands for parameters that were left
    /// out.
    pub fn apply(
        &self,
        parameters: &mut Value,
        accepted: Option<&Value>,
        diagnostics: &mut Diagnostics,
    ) {
        if parameters.is_null() {
            *parameters = self
                .rules
                .default
                .clone()
                .unwrap_or_else(|| Map::new().into());
        }
        self.walk(
            parameters,
            accepted.map_or(Before::Nothing, Before::Cluster),
            "spec.parameters",
            diagnostics,
        );
    }

    pub(super) fn faults_of(&self, value: &Value, field: &str) -> Vec<Diagnostic> {
        let mut diagnostics = Diagnostics::default();
        self.walk(&mut value.clone(), Before::Nothing, field, &mut diagnostics);
        diagnostics.errors
    }

    fn walk(
        &self,
        value: &mut Value,
        before: Before<'_>,
        field: &str,
        diagnostics: &mut Diagnostics,
    ) {
        if !self.kind.holds(value) {
            let remedy = match (self.kind, &value) {
                (ParameterType::String, Value::Number(_) | Value::Bool(_)) => {
                    "put the value in quotes".to_owned()
                }
                _ => format!("write {}", self.kind.words()),
            };
            let message = format!("is {}, but must be {}", type_name(value), self.kind.words());
            return diagnostics.error(field, Reason::WrongType, message, remedy);
        }
        let before = before
            .value()
            .filter(|_| self.rules.immutable)
            .map_or(before, Before::Fixed);
        match value {
            Value::Object(entries) => self.entries(entries, before, field, diagnostics),
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let Some(members) = &self.members else { break };
                    let before = before.item(index, item);
                    members.walk(item, before, &format!("{field}[{index}]"), diagnostics);
                }
            }
            _ => {}
        }
        if self.rules.immutable && before.value().is_some_and(|before| before != value) {
            let remedy = "put the old value back, or leave the field out to keep it";
            return diagnostics.error(
                field,
                Reason::FixedField,
                "cannot change once the cluster exists",
                remedy,
            );
        }
        match self.violation(value) {
            // A schema that is made stricter must not stop a cluster that it once accepted.
            Some((message, remedy)) if before.value() == Some(value) => {
                diagnostics.warn(
                    field,
                    Reason::OutOfPolicy,
                    format!("{message}; the cluster keeps it"),
                    remedy,
                );
            }
            Some((message, remedy)) => {
                diagnostics.error(field, Reason::InvalidParameter, message, remedy)
            }
            None => {}
        }
    }

    fn entries(
        &self,
        entries: &mut Map<String, Value>,
        before: Before<'_>,
        field: &str,
        diagnostics: &mut Diagnostics,
    ) {
        entries.retain(|_, value| !value.is_null());
        for (name, schema) in &self.properties {
            if !entries.contains_key(name) {
                entries.extend(
                    schema
                        .when_left_out(before.step(name))
                        .map(|value| (name.clone(), value)),
                );
            }
        }
        let place = |name: &str| format!("{field}.{}", shortened(name, 80).escape_debug());
        for name in self
            .rules
            .required
            .iter()
            .filter(|name| !entries.contains_key(*name))
        {
            let purpose = self
                .properties
                .get(name)
                .and_then(|schema| schema.rules.description.as_deref());
            let remedy = purpose.map_or("set it".to_owned(), |it| {
                format!("set it ({})", it.trim_end_matches('.'))
            });
            diagnostics.error(
                place(name),
                Reason::Required,
                "is missing, and the platform's Composition needs it",
                remedy,
            );
        }
        for (name, value) in entries {
            match self.properties.get(name).or(self.members.as_deref()) {
                Some(schema) => schema.walk(value, before.step(name), &place(name), diagnostics),
                None if self.rules.properties.is_none() => {}
                None => {
                    let remedy = suggestion(name, self.properties.keys().map(String::as_str));
                    diagnostics.error(
                        place(name),
                        Reason::UnknownField,
                        "is not a parameter of this platform",
                        remedy,
                    );
                }
            }
        }
    }

    /// What is immutable keeps its value, whatever the default is by now, also within an object
    /// that is left out.
    fn when_left_out(&self, before: Before<'_>) -> Option<Value> {
        if matches!(before, Before::Fixed(_)) || (self.rules.immutable && before.value().is_some())
        {
            return before.value().cloned();
        }
        let kept: Map<String, Value> = (self.properties.iter())
            .filter(|(name, schema)| {
                schema.has_immutable() && before.step(name.as_str()).value().is_some()
            })
            .filter_map(|(name, schema)| {
                Some((name.clone(), schema.when_left_out(before.step(name))?))
            })
            .collect();
        let mut value = self.rules.default.clone();
        if !kept.is_empty() {
            slipway_api::merge(value.get_or_insert_default(), kept.into());
        }
        value
    }

    /// Why a value of the right type is not allowed, and the remedy.
    fn violation(&self, value: &Value) -> Option<(String, String)> {
        let rules = &self.rules;
        let shown = || {
            value
                .as_str()
                .map_or_else(|| shortened(&value.to_string(), 80), quoted)
        };
        let not_allowed = |remedy: String| Some((format!("{} is not allowed", shown()), remedy));
        if let Some(choices) = rules
            .r#enum
            .as_ref()
            .filter(|choices| !choices.contains(value))
        {
            let choices: Vec<String> = choices.iter().map(slipway_api::fixed::plain_text).collect();
            return not_allowed(format!(
                "use one of {}",
                shortened(&choices.join(", "), 400)
            ));
        }
        let count = |bound: Option<u32>| bound.map(f64::from);
        let number = |bound: &Option<Value>| bound.as_ref().and_then(Value::as_f64);
        let (size, least, most, unit) = match value {
            Value::String(text) => (
                text.chars().count() as f64,
                count(rules.min_length),
                count(rules.max_length),
                " characters",
            ),
            Value::Array(items) => (
                items.len() as f64,
                count(rules.min_items),
                count(rules.max_items),
                " items",
            ),
            other => (
                other.as_f64()?,
                number(&rules.minimum),
                number(&rules.maximum),
                "",
            ),
        };
        if let Some(least) = least.filter(|least| size < *least) {
            return not_allowed(format!("use at least {least}{unit}"));
        }
        if let Some(most) = most.filter(|most| size > *most) {
            return not_allowed(format!("use at most {most}{unit}"));
        }
        let text = value.as_str()?;
        if let Some(form) = rules.format.and_then(|format| lacks_format(text, format)) {
            return not_allowed(format!("write {form}"));
        }
        let pattern = self
            .pattern
            .as_ref()
            .filter(|pattern| !pattern.is_match(text))?;
        not_allowed(format!("write text that matches {pattern}"))
    }
}

/// What completes "write …", if `text` does not have the format.
fn lacks_format(text: &str, format: ParameterFormat) -> Option<&'static str> {
    let (fits, form) = match format {
        ParameterFormat::Cidr => (
            text.parse::<Ipv4Net>()
                .is_ok_and(|range| range.trunc().to_string() == text),
            "the first address of an IPv4 range and its prefix length, such as 10.1.0.0/16",
        ),
        ParameterFormat::Ipv4 => (text.parse::<Ipv4Addr>().is_ok(), "an IPv4 address"),
        ParameterFormat::DnsName => (is_dns_subdomain(text), "a DNS name in lower case"),
        ParameterFormat::Uuid => (is_uuid(text), "a UUID"),
    };
    (!fits).then_some(form)
}
