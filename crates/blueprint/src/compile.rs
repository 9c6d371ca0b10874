//! Checks a blueprint's source and turns it into templates and an order. Every fault is reported at
//! once.

use serde_json::{Map, Value};
use slipway_api::claim::BLUEPRINT_STATUS_FIELDS;
use slipway_api::input::{EntrySource, Input, Readiness};
use slipway_api::labels::{CLAIM_LABEL, CLUSTER_LABEL, STAGE_LABEL};
use slipway_api::shape::Shape;
use slipway_api::{Diagnostic, Reason, orphans, quoted, shortened, suggestion};

use super::expand::{MAX_NAME_LENGTH, is_key_part};
use super::expression::{Context, Expr, Helper, Root, Signature};
use super::order::{Cycle, Order};
use super::source::{Source, assemble};
use super::syntax::Mistake;
use super::template::Template;
use super::{Blueprint, Entry, OwnModule, Schema, Stage, Vocabulary, entry_of};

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
    // An entry or parameter that could not be read would make every reference to it a second fault.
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

    fn check_names(&mut self, vocabulary: &Vocabulary, input: &Input) {
        let Source {
            stages, entries, ..
        } = self.source;
        for (index, stage) in stages.iter().enumerate() {
            let name = &stage.name;
            let is_word = name.len() <= 40
                && name.starts_with(|c: char| c.is_ascii_uppercase())
                && name.chars().all(|c| c.is_ascii_alphanumeric());
            if !is_word
                || name == "Ready"
                || stages[..index].iter().any(|earlier| earlier.name == *name)
            {
                let remedy = "give each stage a name of its own, other than Ready: a capital, then up to 39 letters and digits";
                self.diagnostic(
                    format!("input.blueprint.stages[{index}]"),
                    format!("{} cannot name a stage", quoted(name)),
                    remedy,
                );
            }
        }
        for (index, (origin, entry)) in entries.iter().enumerate() {
            let (field, name) = (format!("{origin}.name"), entry.name.as_str());
            if !is_key_part(name) {
                let remedy = format!(
                    "use up to {MAX_NAME_LENGTH} lower-case letters, digits and inner hyphens, without the word `uses`"
                );
                self.diagnostic(
                    field,
                    format!("{} cannot name an entry", quoted(name)),
                    remedy,
                );
            } else if vocabulary.reserved.contains(&name)
                || entries[..index]
                    .iter()
                    .any(|(_, earlier)| earlier.name == name)
            {
                self.diagnostic(
                    field,
                    format!("the name {name} is taken"),
                    "choose another, or change the entry of that name through `patches`",
                );
            }
        }
        // `remove` may name what the blueprint no longer has; `omit` would then do nothing,
        // silently.
        for (index, key) in input.omit.iter().enumerate() {
            if !entries.iter().any(|(_, entry)| entry.name == entry_of(key)) {
                let remedy = suggestion(key, entries.iter().map(|(_, entry)| entry.name.as_str()));
                self.diagnostic(
                    format!("input.omit[{index}]"),
                    format!("there is no entry {}", quoted(key)),
                    remedy,
                );
            }
        }
    }

    fn entry(&mut self, origin: &str, source: &EntrySource, context: Context<'_>) -> Entry {
        let early = Context {
            may_be_pending: false,
            ..context
        };
        let for_each = source
            .for_each
            .as_ref()
            .map(|text| self.or_null(&format!("{origin}.forEach"), early.bare(text)));
        let item = for_each.as_ref().map(|list| match early.shape_of(list) {
            Shape::List(item) => item,
            Shape::Any => &Shape::Any,
            _ => {
                self.diagnostic(
                    format!("{origin}.forEach"),
                    "does not give a list",
                    "name a list of strings, or of items that have a `key`",
                );
                &Shape::Any
            }
        });
        let early = Context { item, ..early };
        let when = source.when.as_ref().map(|when| {
            let compiled = match when {
                Value::String(text) => early.bare(text),
                Value::Bool(_) => Ok(Expr::Literal(when.clone())),
                _ => Err((
                    "is neither an expression nor a boolean".to_owned(),
                    "write one of those".to_owned(),
                )),
            };
            self.or_null(&format!("{origin}.when"), compiled)
        });
        let stages = &self.source.stages;
        let stage = stages
            .iter()
            .position(|stage| stage.name == source.stage)
            .unwrap_or_else(|| {
                let remedy = suggestion(
                    &source.stage,
                    stages.iter().map(|stage| stage.name.as_str()),
                );
                self.diagnostic(
                    format!("{origin}.stage"),
                    format!("there is no stage {}", quoted(&source.stage)),
                    remedy,
                );
                0
            });

        let field = format!("{origin}.template");
        let mut template: Map<String, Value> = source.template.clone().into_iter().collect();
        let kind = template
            .get("kind")
            .and_then(Value::as_str)
            .unwrap_or_default()
            .to_owned();
        if kind.is_empty() || !kind.chars().all(|c| c.is_ascii_alphanumeric()) {
            self.diagnostic(
                format!("{field}.kind"),
                "is missing or not a plain name",
                "write the kind out, without expressions",
            );
        }
        if template.remove("status").is_some() {
            self.diagnostic(
                format!("{field}.status"),
                "is ignored by Crossplane",
                "remove it",
            );
        }
        let metadata = template
            .remove("metadata")
            .unwrap_or_else(|| Map::new().into());
        let mut header = |value: Option<&Value>, name: &str| {
            let text = value
                .and_then(Value::as_str)
                .ok_or_else(|| ("is missing or not a string".to_owned(), "set it".to_owned()));
            self.or_null(
                &format!("{field}.{name}"),
                text.and_then(|text| early.string(text)),
            )
        };
        let api_version = header(template.get("apiVersion"), "apiVersion");
        let namespace = metadata
            .get("namespace")
            .map(|namespace| header(Some(namespace), "metadata.namespace"));
        template.remove("apiVersion");

        let context = Context {
            item,
            in_secret: kind == "Secret",
            ..context
        };
        let mut body = self.fields(&template, &field, context);
        body.push(("apiVersion".to_owned(), Template::Expr(api_version.clone())));
        let metadata_context = Context {
            in_secret: false,
            ..context
        };
        body.push((
            "metadata".to_owned(),
            self.metadata(
                &metadata,
                namespace.clone(),
                source,
                &field,
                metadata_context,
            ),
        ));
        let has_no_status = kind == "Secret" || kind == "ConfigMap";
        Entry {
            name: source.name.clone(),
            stage,
            irreplaceable: source.irreplaceable,
            removable: source.removable,
            needs_prerequisites: source.needs_prerequisites,
            may_orphan: template
                .get("spec")
                .is_some_and(|spec| self.may_orphan(spec, &field)),
            outlives: !source.outlives.is_empty(),
            ready_when: source.ready_when.unwrap_or(if has_no_status {
                Readiness::Exists
            } else {
                Readiness::Ready
            }),
            kind,
            origin: origin.to_owned(),
            for_each,
            when,
            api_version,
            namespace,
            body: object(body),
        }
    }

    fn may_orphan(&mut self, spec: &Value, template: &str) -> bool {
        let (deletion, management) = (&spec["deletionPolicy"], &spec["managementPolicies"]);
        let is_computed = [deletion, management]
            .iter()
            .any(|policy| policy.to_string().contains("{{"));
        let may_orphan = is_computed || orphans(deletion, management);
        if deletion == "Orphan" && !may_orphan {
            let message = "is Orphan, but Delete in managementPolicies overrides that";
            self.diagnostic(
                format!("{template}.spec.deletionPolicy"),
                message,
                "take Delete out of managementPolicies",
            );
        }
        may_orphan
    }

    /// The author's metadata, with the name and the labels that the engine gives every object.
    fn metadata(
        &mut self,
        written: &Value,
        namespace: Option<Expr>,
        entry: &EntrySource,
        template: &str,
        context: Context<'_>,
    ) -> Template {
        let field = format!("{template}.metadata");
        let has_only_known = |written: &Map<String, Value>| {
            written
                .keys()
                .all(|key| matches!(key.as_str(), "annotations" | "labels" | "namespace"))
        };
        if !written.as_object().is_some_and(has_only_known) {
            self.diagnostic(
                &field,
                "may hold only annotations, labels and namespace",
                "leave the name and the rest to the engine",
            );
        }
        let mut marks = vec![
            (
                CLUSTER_LABEL.to_owned(),
                Expr::Path(Root::Identity, vec!["name".to_owned()]),
            ),
            (
                STAGE_LABEL.to_owned(),
                Expr::Literal(entry.stage.as_str().into()),
            ),
        ];
        if entry.irreplaceable {
            marks.push((
                CLAIM_LABEL.to_owned(),
                Expr::Path(Root::Identity, vec!["claimMark".to_owned()]),
            ));
        }
        let mut part = |name: &str| {
            written
                .get(name)
                .map(|part| self.template(part, &format!("{field}.{name}"), context))
        };
        let annotations = part("annotations");
        let labels = match part("labels") {
            Some(Template::Expr(labels)) => {
                Template::Expr(Expr::Call(Helper::Merge, vec![labels, Expr::Map(marks)]))
            }
            other => {
                let mut labels = if let Some(Template::Object(labels)) = other {
                    labels
                } else {
                    Vec::new()
                };
                labels.retain(|(key, _)| marks.iter().all(|(mark, _)| mark != key));
                labels.extend(
                    marks
                        .into_iter()
                        .map(|(key, mark)| (key, Template::Expr(mark))),
                );
                object(labels)
            }
        };
        let fields = [
            ("annotations", annotations),
            ("labels", Some(labels)),
            ("name", Some(Template::Expr(Expr::OwnName))),
            ("namespace", namespace.map(Template::Expr)),
        ];
        object(
            fields
                .into_iter()
                .filter_map(|(key, field)| Some((key.to_owned(), field?)))
                .collect(),
        )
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

    /// The entries that each name stands for: itself, or the other members of a stage.
    fn resolve(&mut self, names: &[String], field: &str, own: usize) -> Vec<usize> {
        let Source {
            stages, entries, ..
        } = self.source;
        let mut found = Vec::new();
        for (place, name) in names.iter().enumerate() {
            let known = || {
                entries
                    .iter()
                    .map(|(_, entry)| entry.name.as_str())
                    .chain(stages.iter().map(|stage| stage.name.as_str()))
            };
            if !known().any(|known| known == name) {
                self.diagnostic(
                    format!("{field}[{place}]"),
                    format!("there is no entry or stage {}", quoted(name)),
                    suggestion(name, known()),
                );
            }
            let is_meant = |index: &usize| {
                entries[*index].1.name == *name
                    || (entries[*index].1.stage == *name && *index != own)
            };
            found.extend((0..entries.len()).filter(is_meant));
            found.sort_unstable();
            found.dedup();
        }
        found
    }

    fn order(&mut self, entries: &[Entry]) -> Option<Order> {
        let (mut needs, mut outlived_by) = (
            vec![Vec::new(); entries.len()],
            vec![Vec::new(); entries.len()],
        );
        for (index, (origin, source)) in self.source.entries.iter().enumerate() {
            entries[index].body.visit(&mut |expr| {
                if let Expr::Resource { entry, .. } = expr {
                    needs[index].push(*entry);
                }
            });
            needs[index].extend(self.resolve(&source.after, &format!("{origin}.after"), index));
            self.resolve(&source.before, &format!("{origin}.before"), index)
                .into_iter()
                .for_each(|later| needs[later].push(index));
            self.resolve(&source.outlives, &format!("{origin}.outlives"), index)
                .into_iter()
                .for_each(|first| outlived_by[first].push(index));
        }
        for list in &mut needs {
            list.sort_unstable();
            list.dedup();
        }
        let holds = self
            .source
            .entries
            .iter()
            .map(|(_, entry)| entry.holds)
            .collect();
        let (cycle, what, remedy) = match Order::new(needs, holds, outlived_by) {
            Ok(order) => {
                self.check_guards(entries, &order);
                return Some(order);
            }
            Err(Cycle::Creation(cycle)) => (
                cycle,
                "each waits for the next to be ready",
                "drop one reference, `after` or `before`",
            ),
            Err(Cycle::Deletion(cycle)) => (
                cycle,
                "each must be deleted before the next",
                "drop one `holds` or `outlives`",
            ),
        };
        let names: Vec<&str> = cycle
            .iter()
            .chain(cycle.first())
            .map(|entry| entries[*entry].name.as_str())
            .collect();
        // The latest entry is the likeliest to be the author's own.
        let origin = cycle
            .iter()
            .max()
            .map_or("input.blueprint", |entry| &entries[*entry].origin);
        self.diagnostic(origin, format!("{what}: {}", names.join(", ")), remedy);
        None
    }

    /// Crossplane has no Usage by which a namespaced object could guard a cluster-scoped one.
    fn check_guards(&mut self, entries: &[Entry], order: &Order) {
        for (index, user) in entries
            .iter()
            .enumerate()
            .filter(|(_, entry)| entry.namespace.is_some())
        {
            let unguarded = (0..entries.len()).find(|other| {
                order.is_deleted_before(index, *other) && entries[*other].namespace.is_none()
            });
            if let Some(used) = unguarded {
                let message = format!(
                    "{} is namespaced, so it cannot keep the cluster-scoped {} from being deleted",
                    user.name, entries[used].name
                );
                self.diagnostic(
                    &user.origin,
                    message,
                    "drop its `holds`, or the `outlives` that names it",
                );
            }
        }
    }
}

fn object(mut fields: Vec<(String, Template)>) -> Template {
    fields.sort_by(|(a, _), (b, _)| a.cmp(b));
    Template::Object(fields)
}
