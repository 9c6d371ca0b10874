//! Turns parsed expressions into checked ones: every path is known, and allowed where it stands.

use handlebars::template::{HelperTemplate, Parameter, TemplateElement};
use handlebars::{Path, PathSeg};
use serde_json::Value;
use slipway_api::shape::Shape;
use slipway_api::{quoted, suggestion};

use super::Vocabulary;
use super::syntax::{self, Mistake, Piece};

#[derive(Clone)]
pub enum Expr {
    Literal(Value),
    Path(Root, Vec<String>),
    Resource {
        entry: usize,
        select: Select,
        steps: Vec<String>,
    },
    Input(String),
    Module,
    /// The name that the engine assigns to the object.
    OwnName,
    /// Text with expressions in it.
    Text(Vec<Expr>),
    Map(Vec<(String, Expr)>),
    Call(Helper, Vec<Expr>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Root {
    Claim,
    Settings,
    Layout,
    Identity,
    Item,
}

impl Root {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claim => "claim",
            Self::Settings => "settings",
            Self::Layout => "layout",
            Self::Identity => "identity",
            Self::Item => "item",
        }
    }
}

/// Which of an entry's instances a path reads.
#[derive(Clone)]
pub enum Select {
    Only,
    All,
    Key(Box<Expr>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Helper {
    Default,
    If,
    Eq,
    Not,
    And,
    Or,
    Concat,
    Merge,
    Map,
    List,
    Replace,
    Before,
    After,
    Truncate,
    ToJson,
    Base64,
}

const MANY: usize = usize::MAX;
/// Each with the fewest and most arguments that it takes.
const HELPERS: [(&str, Helper, usize, usize); 16] = [
    ("default", Helper::Default, 2, MANY),
    ("if", Helper::If, 2, 3),
    ("eq", Helper::Eq, 2, 2),
    ("not", Helper::Not, 1, 1),
    ("and", Helper::And, 2, MANY),
    ("or", Helper::Or, 2, MANY),
    ("concat", Helper::Concat, 1, MANY),
    ("merge", Helper::Merge, 1, MANY),
    ("map", Helper::Map, 2, MANY),
    ("list", Helper::List, 1, MANY),
    ("replace", Helper::Replace, 3, 3),
    ("before", Helper::Before, 2, 2),
    ("after", Helper::After, 2, 2),
    ("truncate", Helper::Truncate, 2, 2),
    ("toJson", Helper::ToJson, 1, 1),
    ("base64", Helper::Base64, 1, 1),
];
const ROOTS: [&str; 8] = [
    "claim",
    "settings",
    "layout",
    "identity",
    "item",
    "resources",
    "inputs",
    "module",
];

/// What an expression must know of an entry in order to read from it.
pub struct Signature {
    pub name: String,
    pub is_many: bool,
    pub is_secret: bool,
}

/// Where an expression stands, which decides what it may read.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub vocabulary: &'a Vocabulary,
    pub entries: &'a [Signature],
    pub item: Option<&'a Shape>,
    /// False where the value decides what exists, which must not depend on what is observed.
    pub may_be_pending: bool,
    pub in_secret: bool,
}

fn mistake<T>(message: impl Into<String>, remedy: impl Into<String>) -> Result<T, Mistake> {
    Err((message.into(), remedy.into()))
}

fn has_braces(literal: &Value) -> bool {
    match literal {
        Value::String(text) => text.contains("{{"),
        Value::Array(items) => items.iter().any(has_braces),
        Value::Object(fields) => fields
            .iter()
            .any(|(key, field)| key.contains("{{") || has_braces(field)),
        _ => false,
    }
}

impl Expr {
    /// Calls `visitor` on this expression and on all inside it.
    pub fn visit<'a>(&'a self, visitor: &mut dyn FnMut(&'a Expr)) {
        visitor(self);
        match self {
            Self::Text(inner) | Self::Call(_, inner) => {
                inner.iter().for_each(|expr| expr.visit(visitor))
            }
            Self::Map(entries) => entries.iter().for_each(|(_, expr)| expr.visit(visitor)),
            Self::Resource {
                select: Select::Key(key),
                ..
            } => key.visit(visitor),
            _ => {}
        }
    }
}

impl<'a> Context<'a> {
    /// A string value of a template.
    pub fn string(&self, text: &str) -> Result<Expr, Mistake> {
        let mut parts = Vec::new();
        for piece in syntax::split(text)? {
            parts.push(match piece {
                Piece::Text(text) => Expr::Literal(text.into()),
                Piece::Expression(expression) => self.expression(&expression)?,
            });
        }
        Ok(match <[Expr; 1]>::try_from(parts) {
            Ok([whole]) => whole,
            Err(parts) => Expr::Text(parts),
        })
    }

    /// `when` and `forEach`, which need no braces.
    pub fn bare(&self, text: &str) -> Result<Expr, Mistake> {
        if text.trim_start().starts_with("{{") {
            self.string(text.trim())
        } else {
            self.string(&format!("{{{{{text} }}}}"))
        }
    }

    /// The shape of a plain path; anything else is not known before it is evaluated.
    pub fn shape_of(&self, expr: &Expr) -> &'a Shape {
        match expr {
            Expr::Path(root, steps) => self.walk(*root, steps).unwrap_or(&Shape::Any),
            _ => &Shape::Any,
        }
    }

    fn expression(&self, call: &HelperTemplate) -> Result<Expr, Mistake> {
        if !call.hash.is_empty() {
            return mistake(
                "helpers take no named arguments",
                "give the arguments in order",
            );
        }
        if call.params.is_empty() {
            return self.parameter(&call.name);
        }
        let name = call.name.as_name().unwrap_or_default();
        let Some((_, helper, fewest, most)) = HELPERS.iter().find(|(known, ..)| *known == name)
        else {
            return mistake(
                format!("there is no helper {}", quoted(name)),
                suggestion(name, HELPERS.map(|(name, ..)| name)),
            );
        };
        if !(*fewest..=*most).contains(&call.params.len()) {
            let remedy = match *most {
                MANY => format!("give it at least {fewest}"),
                most if most == *fewest => format!("give it {most}"),
                most => format!("give it {fewest} or {most}"),
            };
            return mistake(
                format!("{name} is given {} arguments", call.params.len()),
                remedy,
            );
        }
        if *helper == Helper::Map && !call.params.len().is_multiple_of(2) {
            return mistake(
                format!("map is given {} arguments", call.params.len()),
                "give it a value for each key",
            );
        }
        Ok(Expr::Call(
            *helper,
            call.params
                .iter()
                .map(|parameter| self.parameter(parameter))
                .collect::<Result<_, _>>()?,
        ))
    }

    fn parameter(&self, parameter: &Parameter) -> Result<Expr, Mistake> {
        match parameter {
            Parameter::Literal(value) if has_braces(value) => {
                let remedy = r#"build it with a helper, as in (map "Name" identity.name) or (concat "a-" claim.name); for the braces themselves, write (concat "{" "{")"#;
                return mistake(
                    "a literal holds {{, and no expression is evaluated there",
                    remedy,
                );
            }
            Parameter::Literal(value) => return Ok(Expr::Literal(value.clone())),
            Parameter::Subexpression(inner) => {
                if let TemplateElement::Expression(call) = inner.as_element() {
                    return self.expression(call);
                }
            }
            // The parser drops a segment named `this`, which would make the path mean something
            // else.
            Parameter::Path(Path::Relative((segments, raw)))
                if !raw.split(['.', '/', '[', ']']).any(|word| word == "this") =>
            {
                let names = segments.iter().map(|segment| {
                    if let PathSeg::Named(name) = segment {
                        Some(name.clone())
                    } else {
                        None
                    }
                });
                if let Some(names) = names.collect::<Option<Vec<_>>>() {
                    return self.path(&names);
                }
            }
            _ => {}
        }
        mistake(
            "paths cannot use `this`, `..` or `@`",
            format!("start the path with one of {}", ROOTS.join(", ")),
        )
    }

    fn path(&self, names: &[String]) -> Result<Expr, Mistake> {
        let (first, steps) = names
            .split_first()
            .map_or(("", names), |(first, steps)| (first, steps));
        let root = match first {
            "claim" => Root::Claim,
            "settings" => Root::Settings,
            "layout" => Root::Layout,
            "identity" => Root::Identity,
            "item" => Root::Item,
            "resources" | "inputs" | "module" if !self.may_be_pending => {
                let message =
                    format!("{first} cannot be read here, where it would decide what exists");
                return mistake(message, "read only claim, settings, layout and identity");
            }
            "resources" => return self.resource(steps),
            "inputs" => return self.input(steps),
            "module" if steps.is_empty() => return Ok(Expr::Module),
            "module" => return mistake("module has no fields", "write {{module}}"),
            _ => {
                return mistake(
                    format!("no path starts with {}", quoted(first)),
                    suggestion(first, ROOTS),
                );
            }
        };
        match self.walk(root, steps) {
            Ok(_) => Ok(Expr::Path(root, steps.to_vec())),
            Err(remedy) => mistake(format!("there is no {}", quoted(&names.join("."))), remedy),
        }
    }

    fn walk(&self, root: Root, steps: &[String]) -> Result<&'a Shape, String> {
        let shape = match root {
            Root::Claim => &self.vocabulary.claim,
            Root::Settings => &self.vocabulary.settings,
            Root::Layout => &self.vocabulary.layout,
            Root::Identity => &self.vocabulary.identity,
            Root::Item => self.item.ok_or("give the entry a forEach")?,
        };
        if root == Root::Item && matches!(shape, Shape::Text(_)) && steps == ["key"] {
            return Ok(shape);
        }
        steps.iter().try_fold(shape, |shape, step| shape.step(step))
    }

    fn input(&self, steps: &[String]) -> Result<Expr, Mistake> {
        let known = self.vocabulary.inputs;
        match steps {
            _ if !self.in_secret => mistake(
                "inputs are secret, and this is no Secret",
                "put them in a Secret and refer to that",
            ),
            [name] if known.contains(&name.as_str()) => Ok(Expr::Input(name.clone())),
            _ => mistake(
                format!("there is no input {}", quoted(&steps.join("."))),
                suggestion(&steps.join("."), known.iter().copied()),
            ),
        }
    }

    fn resource(&self, steps: &[String]) -> Result<Expr, Mistake> {
        let (name, steps) = steps
            .split_first()
            .map_or(("", steps), |(name, steps)| (name, steps));
        let Some((entry, signature)) = self
            .entries
            .iter()
            .enumerate()
            .find(|(_, entry)| entry.name == self.vocabulary.entry_named(name))
        else {
            let remedy = suggestion(name, self.entries.iter().map(|entry| entry.name.as_str()));
            return mistake(format!("there is no entry {}", quoted(name)), remedy);
        };
        let is_top_field =
            |step: &String| matches!(step.as_str(), "metadata" | "spec" | "status" | "data");
        let (select, steps) = match steps.split_first() {
            Some((key, _)) if !signature.is_many && (key == "*" || key.starts_with("item.")) => {
                return mistake(
                    format!("{name} has no forEach, so there is nothing to choose from"),
                    format!("leave out [{key}]"),
                );
            }
            _ if !signature.is_many => (Select::Only, steps),
            Some((key, steps)) if key == "*" => (Select::All, steps),
            Some((key, steps)) if key.contains('.') => {
                let path: Vec<String> = key.split('.').map(str::to_owned).collect();
                (
                    Select::Key(Box::new(
                        Self {
                            may_be_pending: false,
                            ..*self
                        }
                        .path(&path)?,
                    )),
                    steps,
                )
            }
            Some((key, steps)) if !is_top_field(key) => (
                Select::Key(Box::new(Expr::Literal(key.as_str().into()))),
                steps,
            ),
            _ => {
                let remedy = format!(
                    "write resources.{name}.[item.key] for one of them, or resources.{name}.[*] for all"
                );
                return mistake(
                    format!("{name} has a forEach, and the path does not say which one"),
                    remedy,
                );
            }
        };
        let is_name = matches!(steps, [top, field] if top == "metadata" && (field == "name" || field == "namespace"));
        if signature.is_secret && !self.in_secret && !is_name {
            return mistake(
                format!("{name} is a Secret, and this is none"),
                "read only its metadata.name or metadata.namespace",
            );
        }
        Ok(Expr::Resource {
            entry,
            select,
            steps: steps.to_vec(),
        })
    }
}
