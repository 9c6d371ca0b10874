//! The structure of a Rust type, taken from its JSON Schema.
//!
//! Serde stops at the first mistake and quotes values in its errors. Checking a value against its
//! shape first finds every mistake, gives each its path, and quotes no free text.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Diagnostic, quoted, shortened, suggestion};
use crate::Reason;

#[derive(Debug, Clone)]
pub enum Shape {
    Any,
    Bool,
    /// A whole number that fits `u32`.
    Count,
    /// One of these strings, or any if there are none.
    Text(Vec<String>),
    List(Box<Shape>),
    Map(Box<Shape>),
    Object {
        fields: BTreeMap<String, Shape>,
        required: Vec<String>,
    },
}

/// The JSON Schema of `T`, without references, nulls or formats, as Kubernetes takes it.
pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value();
    simplify(&mut schema);
    schema
}

fn simplify(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    schema.retain(|key, value| match key.as_str() {
        "$schema" | "title" | "nullable" | "format" | "default" => false,
        "additionalProperties" => *value != Value::Bool(false),
        _ => true,
    });
    for (key, value) in schema {
        match (key.as_str(), value) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(simplify),
            ("items" | "additionalProperties", inner) => simplify(inner),
            ("enum", Value::Array(choices)) => choices.retain(|choice| !choice.is_null()),
            // Doc comments are wrapped for the source; `kubectl explain` wraps for itself.
            ("description", Value::String(text)) => *text = text.replace('\n', " "),
            _ => {}
        }
    }
}

impl Shape {
    pub fn of<T: JsonSchema>() -> Self {
        Self::from_schema(&schema_of::<T>())
    }

    pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Shape)>) -> Self {
        let fields = fields
            .into_iter()
            .map(|(name, shape)| (name.to_owned(), shape))
            .collect();
        Self::Object {
            fields,
            required: Vec::new(),
        }
    }

    pub fn from_schema(schema: &Value) -> Self {
        let strings = |key: &str| serde_json::from_value(schema[key].clone()).unwrap_or_default();
        let inner = |key: &str| Box::new(Self::from_schema(&schema[key]));
        match (schema["type"].as_str(), schema["properties"].as_object()) {
            (Some("boolean"), _) => Self::Bool,
            (Some("integer"), _) => Self::Count,
            (Some("string"), _) => Self::Text(strings("enum")),
            (Some("array"), _) => Self::List(inner("items")),
            (Some("object"), None) => Self::Map(inner("additionalProperties")),
            (Some("object"), Some(fields)) => Self::Object {
                fields: fields
                    .iter()
                    .map(|(name, field)| (name.clone(), Self::from_schema(field)))
                    .collect(),
                required: strings("required"),
            },
            _ => Self::Any,
        }
    }

    /// The shape one step further in, or the remedy if there is no such step.
    pub fn step(&self, key: &str) -> Result<&Self, String> {
        match self {
            Self::Any => Ok(self),
            Self::Map(values) => Ok(values),
            Self::List(items) if key.parse::<usize>().is_ok() => Ok(items),
            Self::List(_) => Err("name a position in the list, such as [0]".to_owned()),
            Self::Object { fields, .. } => fields
                .get(key)
                .ok_or_else(|| suggestion(key, fields.keys().map(String::as_str))),
            Self::Bool | Self::Count | Self::Text(_) => Err("end the path before it".to_owned()),
        }
    }

    /// Reads `value` as a `T`, leaving out the parts that do not fit, so that the rest can still be checked.
    pub fn read<T: DeserializeOwned>(
        &self,
        mut value: Value,
        field: &str,
        errors: &mut Vec<Diagnostic>,
    ) -> Option<T> {
        if !self.conform(&mut value, field, errors) {
            return None;
        }
        let read = serde_json::from_value(value).ok();
        if read.is_none() {
            errors.push(Diagnostic::new(
                field,
                Reason::WrongType,
                "cannot be read",
                "compare it with the reference",
            ));
        }
        read
    }

    /// Reports and removes what does not fit. A null field counts as absent, as it does in Kubernetes.
    /// Returns false if `value` itself must go.
    pub fn conform(&self, value: &mut Value, field: &str, errors: &mut Vec<Diagnostic>) -> bool {
        self.walk(value, &mut field.to_owned(), errors, true)
    }

    /// The same for one of several layers, which need not hold the required fields by itself.
    pub fn conform_layer(
        &self,
        value: &mut Value,
        field: &str,
        errors: &mut Vec<Diagnostic>,
    ) -> bool {
        self.walk(value, &mut field.to_owned(), errors, false)
    }

    fn walk(
        &self,
        value: &mut Value,
        path: &mut String,
        errors: &mut Vec<Diagnostic>,
        whole: bool,
    ) -> bool {
        let parent = path.len();
        match (self, &mut *value) {
            (Self::Any, _) | (Self::Bool, Value::Bool(_)) => true,
            (Self::Count, Value::Number(number))
                if number.as_u64().is_some_and(|n| n <= u32::MAX.into()) =>
            {
                true
            }
            (Self::Text(choices), Value::String(text)) => {
                let allowed = choices.is_empty() || choices.contains(text);
                if !allowed {
                    let remedy = suggestion(text, choices.iter().map(String::as_str));
                    errors.push(Diagnostic::new(
                        &*path,
                        Reason::UnknownValue,
                        format!("{} is not allowed", quoted(text)),
                        remedy,
                    ));
                }
                allowed
            }
            (Self::List(shape), Value::Array(items)) => {
                let mut all_fit = true;
                for (index, item) in items.iter_mut().enumerate() {
                    path.push_str(&format!("[{index}]"));
                    all_fit &= shape.walk(item, path, errors, whole);
                    path.truncate(parent);
                }
                all_fit
            }
            (Self::Map(_) | Self::Object { .. }, Value::Object(entries)) => {
                let required = match self {
                    Self::Object { required, .. } if whole => required.as_slice(),
                    _ => &[],
                };
                for name in required
                    .iter()
                    .filter(|name| entries.get(*name).is_none_or(Value::is_null))
                {
                    errors.push(Diagnostic::new(
                        format!("{path}.{name}"),
                        Reason::Required,
                        "is missing",
                        "set it",
                    ));
                }
                entries.retain(|key, entry| {
                    path.push('.');
                    path.push_str(&shortened(key, 80));
                    let keep = match self.step(key) {
                        Ok(shape) => !entry.is_null() && shape.walk(entry, path, errors, whole),
                        Err(remedy) => {
                            errors.push(Diagnostic::new(
                                path.escape_debug().to_string(),
                                Reason::UnknownField,
                                "is not a known field",
                                remedy,
                            ));
                            false
                        }
                    };
                    path.truncate(parent);
                    keep
                });
                required.iter().all(|name| entries.contains_key(name))
            }
            _ => {
                errors.push(self.mismatch(value, path));
                false
            }
        }
    }

    fn mismatch(&self, found: &Value, field: &str) -> Diagnostic {
        let wanted = match self {
            Self::Bool => "true or false",
            Self::Count => "a whole number from 0 to 4294967295",
            Self::Text(_) => "a string",
            Self::List(_) => "a list",
            Self::Any | Self::Map(_) | Self::Object { .. } => "a map of fields",
        };
        let remedy = match (self, found) {
            (Self::Text(_), Value::Number(_) | Value::Bool(_)) => {
                "put the value in quotes".to_owned()
            }
            (Self::Bool | Self::Count, Value::String(_)) => {
                format!("write {wanted}, without quotes")
            }
            _ => format!("write {wanted}"),
        };
        Diagnostic::new(
            field,
            Reason::WrongType,
            format!("is {}, but must be {wanted}", type_name(found)),
            remedy,
        )
    }
}

pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "empty",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}
