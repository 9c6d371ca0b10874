//! Compiles the schema that an Input declares for a claim's `spec.parameters`.
//!
//! It is the part of OpenAPI that CRD authors know, with `immutable` added. A keyword that is not
//! understood is refused, since ignoring it would let through what its author meant to keep out.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::{Regex, RegexBuilder};
use serde_json::Value;
use slipway_api::input::{ParameterSource, ParameterType};
use slipway_api::shape::Shape;
use slipway_api::{Diagnostic, Reason, quoted, shortened, suggestion};

const MAX_PATTERN_BYTES: usize = 1024;
const MAX_COMPILED_PATTERN_BYTES: usize = 64 << 10;

static SOURCE: LazyLock<Shape> = LazyLock::new(Shape::of::<ParameterSource>);

pub struct Schema {
    /// The keywords that need no compiling.
    pub(super) rules: ParameterSource,
    pub(super) kind: ParameterType,
    pub(super) pattern: Option<Regex>,
    pub(super) properties: BTreeMap<String, Schema>,
    /// Of a list's items, or of a map's values.
    pub(super) members: Option<Box<Schema>>,
}

impl Schema {
    pub(super) fn compile(source: &Value, errors: &mut Vec<Diagnostic>) -> Option<Self> {
        let field = "input.parameters";
        let schema = Self::read(source.clone(), field, errors)?;
        if schema.kind != ParameterType::Object {
            errors.push(invalid(
                field,
                "type",
                "must be object",
                "name each parameter under `properties`",
            ));
        }
        Some(schema)
    }

    /// What a template's paths are checked against.
    pub(super) fn shape(&self) -> Shape {
        let members = || Box::new(self.members.as_deref().map_or(Shape::Any, Self::shape));
        match self.kind {
            ParameterType::String => Shape::Text(Vec::new()),
            ParameterType::Integer | ParameterType::Number => Shape::Count,
            ParameterType::Boolean => Shape::Bool,
            ParameterType::Array => Shape::List(members()),
            ParameterType::Object if self.rules.properties.is_none() => Shape::Map(members()),
            ParameterType::Object => Shape::object(
                self.properties
                    .iter()
                    .map(|(name, schema)| (name.as_str(), schema.shape())),
            ),
        }
    }

    fn read(source: Value, field: &str, errors: &mut Vec<Diagnostic>) -> Option<Self> {
        let known = errors.len();
        let rules: ParameterSource = SOURCE.read(source, field, errors)?;
        let Some(kind) = rules
            .r#type
            .or(rules.properties.as_ref().map(|_| ParameterType::Object))
        else {
            if errors.len() == known {
                errors.push(invalid(
                    field,
                    "type",
                    "is missing",
                    "say what type the value has",
                ));
            }
            return None;
        };
        check_keywords(&rules, kind, field, errors);
        let pattern = rules
            .pattern
            .as_deref()
            .and_then(|pattern| compile_pattern(pattern, field, errors));
        let properties = (rules.properties.iter().flatten())
            .filter_map(|(name, source)| {
                let field = format!("{field}.properties.{}", shortened(name, 80));
                Some((name.clone(), Self::read(source.clone(), &field, errors)?))
            })
            .collect();
        let members = [
            ("items", &rules.items),
            ("additionalProperties", &rules.additional_properties),
        ]
        .into_iter()
        .find_map(|(keyword, source)| {
            Some((
                keyword,
                source.clone().filter(|source| !source.is_boolean())?,
            ))
        })
        .and_then(|(keyword, source)| Self::read(source, &format!("{field}.{keyword}"), errors))
        .map(Box::new);
        if kind == ParameterType::Array && members.as_deref().is_some_and(Self::has_immutable) {
            let message = "cannot be immutable, because an item has no name to know it by";
            errors.push(invalid(
                field,
                "items",
                message,
                "make the whole list immutable, or use a map",
            ));
        }
        let schema = Self {
            rules,
            kind,
            pattern,
            properties,
            members,
        };
        if errors.len() == known {
            let choices = schema.rules.r#enum.iter().flatten().enumerate();
            let choices = choices.map(|(index, choice)| (format!("{field}.enum[{index}]"), choice));
            for (field, value) in schema
                .rules
                .default
                .iter()
                .map(|it| (format!("{field}.default"), it))
                .chain(choices)
            {
                errors.extend(schema.faults_of(value, &field));
            }
        }
        Some(schema)
    }

    pub(super) fn has_immutable(&self) -> bool {
        self.rules.immutable
            || self
                .properties
                .values()
                .chain(self.members.as_deref())
                .any(Self::has_immutable)
    }
}

fn invalid(
    field: &str,
    keyword: &str,
    message: impl Into<String>,
    remedy: impl Into<String>,
) -> Diagnostic {
    Diagnostic::new(
        format!("{field}.{keyword}"),
        Reason::InvalidSchema,
        message,
        remedy,
    )
}

fn check_keywords(
    rules: &ParameterSource,
    kind: ParameterType,
    field: &str,
    errors: &mut Vec<Diagnostic>,
) {
    use ParameterType::{Array, Integer, Number, Object, String};
    let keywords: [(&str, bool, &[ParameterType]); 12] = [
        ("pattern", rules.pattern.is_some(), &[String]),
        ("format", rules.format.is_some(), &[String]),
        ("minLength", rules.min_length.is_some(), &[String]),
        ("maxLength", rules.max_length.is_some(), &[String]),
        ("minimum", rules.minimum.is_some(), &[Integer, Number]),
        ("maximum", rules.maximum.is_some(), &[Integer, Number]),
        ("items", rules.items.is_some(), &[Array]),
        ("minItems", rules.min_items.is_some(), &[Array]),
        ("maxItems", rules.max_items.is_some(), &[Array]),
        ("properties", rules.properties.is_some(), &[Object]),
        ("required", !rules.required.is_empty(), &[Object]),
        (
            "additionalProperties",
            rules.additional_properties.is_some(),
            &[Object],
        ),
    ];
    for (keyword, ..) in keywords
        .iter()
        .filter(|(_, is_set, types)| *is_set && !types.contains(&kind))
    {
        errors.push(invalid(
            field,
            keyword,
            format!("says nothing about {}", kind.words()),
            "remove it",
        ));
    }
    for (keyword, bound) in [("minimum", &rules.minimum), ("maximum", &rules.maximum)] {
        if bound.as_ref().is_some_and(|bound| !bound.is_number()) {
            errors.push(invalid(
                field,
                keyword,
                "is not a number",
                "write a number, without quotes",
            ));
        }
    }
    let (is_closed, is_open) = match &rules.additional_properties {
        None => (false, false),
        Some(others) => (*others == false, *others != false),
    };
    if (rules.properties.is_some() && is_open) || (rules.properties.is_none() && is_closed) {
        let remedy =
            "use `properties` for an object with known fields, or `additionalProperties` for a map";
        errors.push(invalid(
            field,
            "additionalProperties",
            "does not go with `properties` as it is",
            remedy,
        ));
    }
    if rules.items.as_ref().is_some_and(Value::is_boolean) {
        errors.push(invalid(
            field,
            "items",
            "is not a schema",
            "write one, such as {type: string}",
        ));
    }
    let Some(properties) = &rules.properties else {
        return;
    };
    for (index, name) in rules
        .required
        .iter()
        .enumerate()
        .filter(|(_, name)| !properties.contains_key(*name))
    {
        let (message, remedy) = (
            format!("there is no property {}", quoted(name)),
            suggestion(name, properties.keys().map(|key| &**key)),
        );
        errors.push(invalid(
            field,
            &format!("required[{index}]"),
            message,
            remedy,
        ));
    }
}

fn compile_pattern(pattern: &str, field: &str, errors: &mut Vec<Diagnostic>) -> Option<Regex> {
    let compiled = match pattern.len() {
        ..=MAX_PATTERN_BYTES => RegexBuilder::new(pattern)
            .size_limit(MAX_COMPILED_PATTERN_BYTES)
            .build()
            .map_err(|error| error.to_string()),
        _ => Err(format!("it is longer than {MAX_PATTERN_BYTES} bytes")),
    };
    let remedy = "write a short regular expression, without look-around or back-references";
    compiled
        .map_err(|why| {
            errors.push(invalid(
                field,
                "pattern",
                format!("cannot be used: {why}"),
                remedy,
            ))
        })
        .ok()
}
