//! Checks a blueprint's source and turns it into templates and an order. Every error is reported at
//! once.

mod dependencies;
mod entry;
mod names;

use serde_json::{Map, Value};
use slipway_api::claim::BLUEPRINT_STATUS_FIELDS;
use slipway_api::input::Input;
use slipway_api::{Diagnostic, Reason, shortened};

use super::expression::{Context, Expr, Signature};
use super::source::{Source, assemble};
use super::syntax::Mistake;
use super::template::Template;
use super::{Blueprint, Entry, OwnModule, Schema, Stage, Vocabulary};

/// Compiles `base`, as `input` changes it.
pub fn compile(
    base: Value,
    input: &Input,
    vocabulary: &Vocabulary,
) -> Result<Blueprint, Vec<Diagnostic>> {
    let mut errors = Vec::new();
    let parameters = input
        .parameters
        .as_ref()
        .and_then(|schema| Schema::compile(schema, &mut errors));
    let vocabulary = &vocabulary.with_parameters(parameters.as_ref());
    // An entry or parameter that could not be read would make every reference to it a second error.
    let Some(source) = assemble(base, input, &mut errors).filter(|_| errors.is_empty()) else {
        return Err(errors);
    };
    let signatures: Vec<Signature> = (source.entries.iter())
        .map(|(_, entry)| Signature {
            name: entry.name.clone(),
            is_many: entry.for_each.is_some(),
            is_secret: entry
                .template
                .get("kind")
                .is_some_and(|kind| kind == "Secret"),
        })
        .collect();
    let context = Context {
        vocabulary,
        entries: &signatures,
        item: None,
        may_be_pending: true,
        in_secret: false,
    };
    let mut compiler = Compiler {
        source: &source,
        vocabulary,
        errors,
    };
    compiler.check_names(vocabulary, input);
    let entries: Vec<Entry> = source
        .entries
        .iter()
        .map(|(origin, entry)| compiler.entry(origin, entry, context))
        .collect();
    let status = compiler.status(context);
    match compiler.order(&entries) {
        Some(order) if compiler.errors.is_empty() => Ok(Blueprint {
            stages: source
                .stages
                .into_iter()
                .map(|stage| Stage {
                    name: stage.name,
                    when_empty: stage.when_empty,
                })
                .collect(),
            entries,
            order,
            parameters,
            module: input.module.as_ref().map(OwnModule::new),
            is_customised: input.blueprint.as_ref().is_some_and(Value::is_object)
                || !input.patches.is_empty()
                || !input.resources.is_empty(),
            status,
            status_origin: source.status_origin,
            omit: input.omit.iter().cloned().collect(),
            remove: input.remove.iter().cloned().collect(),
        }),
        _ => Err(compiler.errors),
    }
}

struct Compiler<'a> {
    source: &'a Source,
    vocabulary: &'a Vocabulary,
    errors: Vec<Diagnostic>,
}

impl Compiler<'_> {
    fn diagnostic(
        &mut self,
        field: impl Into<String>,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) {
        self.errors.push(Diagnostic::new(
            field,
            Reason::InvalidBlueprint,
            message,
            remedy,
        ));
    }

    fn or_null(&mut self, field: &str, compiled: Result<Expr, Mistake>) -> Expr {
        compiled.unwrap_or_else(|(message, remedy)| {
            self.diagnostic(field, message, remedy);
            Expr::Literal(Value::Null)
        })
    }

    fn status(&mut self, context: Context<'_>) -> Template {
        let field = self.source.status_origin;
        let known = self.source.status.as_object().filter(|status| {
            status
                .keys()
                .all(|key| BLUEPRINT_STATUS_FIELDS.contains(&key.as_str()))
        });
        let Some(status) = known else {
            self.diagnostic(
                field,
                format!("may hold only {}", BLUEPRINT_STATUS_FIELDS.join(", ")),
                "put anything else under custom",
            );
            return object(Vec::new());
        };
        object(self.fields(status, field, context))
    }

    fn template(&mut self, value: &Value, field: &str, context: Context<'_>) -> Template {
        match value {
            Value::String(text) => Template::Expr(self.or_null(field, context.string(text))),
            Value::Object(entries) => object(self.fields(entries, field, context)),
            Value::Array(items) => {
                let items = items.iter().enumerate();
                Template::List(
                    items
                        .map(|(index, item)| {
                            self.template(item, &format!("{field}[{index}]"), context)
                        })
                        .collect(),
                )
            }
            scalar => Template::Expr(Expr::Literal(scalar.clone())),
        }
    }

    fn fields(
        &mut self,
        entries: &Map<String, Value>,
        field: &str,
        context: Context<'_>,
    ) -> Vec<(String, Template)> {
        let compile = |(key, value): (&String, &Value)| {
            let field = format!("{field}.{}", shortened(key, 80));
            if key.contains("{{") {
                self.diagnostic(
                    &field,
                    "a key cannot hold an expression",
                    r#"build the whole map with one expression, such as {{merge layout.tags (map identity.name "owned")}}"#,
                );
            }
            (key.clone(), self.template(value, &field, context))
        };
        entries.iter().map(compile).collect()
    }
}

fn object(mut fields: Vec<(String, Template)>) -> Template {
    fields.sort_by(|(a, _), (b, _)| a.cmp(b));
    Template::Object(fields)
}
