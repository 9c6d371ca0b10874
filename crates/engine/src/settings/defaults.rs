//! The platform's defaults for a claim's fields. A cluster keeps the ones that it began with.

use serde_json::{Map, Value};
use slipway_api::claim::{ClaimApi, Progress};
use slipway_api::common::ENDS_AT;
use slipway_api::period::{PERIOD_FIELDS, WeeklyPeriod};
use slipway_api::rules::field_of;
use slipway_api::shape::Shape;
use slipway_api::{Diagnostic, Diagnostics, Reason, merge, nested};

use crate::kind::ClusterKind;
use crate::record::Record;

/// Their key among a record's pinned settings. A cluster whose record lacks this key has no
/// defaults.
const PINNED_AS: &str = "defaults";

pub struct Defaults {
    values: Value,
    /// The spec as the tenant wrote it.
    written: Value,
    place: String,
}

/// Puts the defaults in force under `spec`. `None` if there are none.
pub fn apply(
    kind: &dyn ClusterKind,
    settings: &mut Value,
    prior: &Record,
    progress: Progress,
    spec: &mut Value,
    errors: &mut Vec<Diagnostic>,
) -> Option<Defaults> {
    let slug = kind.api().slug;
    let current = settings
        .as_object_mut()?
        .remove(PINNED_AS)
        .and_then(|mut all| Some(all.get_mut(slug)?.take()));
    let is_pinned = progress >= Progress::Network;
    let mut values = if is_pinned {
        prior.settings.get(PINNED_AS).cloned()
    } else {
        current
    }?;
    if !is_pinned {
        check(kind.api(), &mut values, errors);
    }
    if values.as_object().is_none_or(Map::is_empty) {
        return None;
    }
    // Blueprints read the settings that are in force.
    settings[PINNED_AS][slug] = values.clone();
    let written = std::mem::replace(spec, values.clone());
    for path in kind
        .displaced_defaults(&written, &values)
        .iter()
        .filter(|path| field_of(&values, path).is_some())
    {
        merge(spec, nested(path, Value::Null));
    }
    for field in PERIOD_FIELDS.iter().filter(|it| !written[**it].is_null()) {
        merge(spec, nested(field, Value::Null));
    }
    merge(spec, written.clone());
    Some(Defaults {
        values,
        written,
        place: place_of(kind.api()),
    })
}

fn place_of(api: &ClaimApi) -> String {
    format!("settings.defaults.{}", api.slug)
}

/// Reports and removes what cannot be a default.
pub fn check(api: &ClaimApi, values: &mut Value, errors: &mut Vec<Diagnostic>) {
    let place = &place_of(api);
    // These are read from the claim itself: by the API server, by the admission policies, or before
    // the settings arrive.
    let own = [
        api.region_field,
        api.secret_field,
        "deletionProtection",
        "adopt",
        ENDS_AT,
    ];
    for field in own.iter().chain(api.ignored_fields) {
        if values
            .as_object_mut()
            .and_then(|values| values.remove(*field))
            .is_some()
        {
            let message = "cannot have a default: only the claim can say it";
            errors.push(Diagnostic::new(
                format!("{place}.{field}"),
                Reason::InvalidSetting,
                message,
                "remove it",
            ));
        }
    }
    api.spec_shape.conform_layer(values, place, errors);
    check_periods(values, place, errors);
    let mut diagnostics = Diagnostics::default();
    api.check_fields(values, &mut diagnostics);
    errors.extend(diagnostics.errors.into_iter().map(|diagnostic| Diagnostic {
        field: diagnostic.field.replacen("spec", place, 1),
        ..diagnostic
    }));
}

/// A claim's period replaces the default's, so each must be whole.
fn check_periods(values: &mut Value, place: &str, errors: &mut Vec<Diagnostic>) {
    for field in PERIOD_FIELDS {
        let Some(written) = values.get(field).filter(|it| !it.is_null()) else {
            continue;
        };
        let (place, mut diagnostics) = (format!("{place}.{field}"), Diagnostics::default());
        let period: Option<WeeklyPeriod> =
            Shape::of::<WeeklyPeriod>().read(written.clone(), &place, &mut diagnostics.errors);
        if period
            .and_then(|it| it.check(&place, &mut diagnostics))
            .is_none()
        {
            merge(values, nested(field, Value::Null));
        }
        errors.append(&mut diagnostics.errors);
    }
}

impl Defaults {
    pub fn to_pin(&self) -> (String, Value) {
        (PINNED_AS.to_owned(), self.values.clone())
    }

    /// Adds a note to an error about a value that came from the defaults, unless the default itself
    /// is refused.
    pub fn explain(&self, errors: &mut Vec<Diagnostic>) {
        let refused: Vec<String> = errors
            .iter()
            .filter_map(|diagnostic| {
                Some(format!(
                    "spec{}",
                    diagnostic.field.strip_prefix(&self.place)?
                ))
            })
            .collect();
        errors.retain_mut(|diagnostic| {
            let Some(path) = diagnostic
                .field
                .strip_prefix("spec.")
                .and_then(|path| path.split('[').next())
            else {
                return true;
            };
            if diagnostic.reason == Reason::Required
                || field_of(&self.written, path).is_some()
                || field_of(&self.values, path).is_none()
            {
                return true;
            }
            diagnostic.message = format!(
                "{} (the claim leaves it out, so it comes from {})",
                diagnostic.message, self.place
            );
            !refused.contains(&diagnostic.field)
        });
    }
}
