//! Compiles one entry: when it applies, and the template of its object.

use serde_json::{Map, Value};
use slipway_api::input::{EntrySource, Readiness};
use slipway_api::labels::{CLAIM_LABEL, CLUSTER_LABEL, STAGE_LABEL};
use slipway_api::shape::Shape;
use slipway_api::{orphans, quoted, suggestion};

use super::{Compiler, object};
use crate::Entry;
use crate::expression::{Context, Expr, Helper, Root};
use crate::template::Template;

impl Compiler<'_> {
    pub(super) fn entry(
        &mut self,
        origin: &str,
        source: &EntrySource,
        context: Context<'_>,
    ) -> Entry {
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
}
