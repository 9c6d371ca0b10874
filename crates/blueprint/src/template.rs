//! Writes a template to the wire, holding each pending value from the object that exists.

use serde_json::Value;
use slipway_api::{Diagnostic, Reason};
use slipway_wire::{Object, Writer};

use super::evaluate::{Evaluator, Failure, Outcome, size};
use super::expression::Expr;
use super::held::Prior;
use super::{Blueprint, Expansion, Scope};

pub enum Template {
    Expr(Expr),
    /// Sorted by key.
    Object(Vec<(String, Template)>),
    List(Vec<Template>),
}

impl Template {
    /// The part at `path`, if maps that are written out lead to it.
    pub fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |template, step| {
            let Self::Object(fields) = template else {
                return None;
            };
            fields
                .iter()
                .find(|(field, _)| field == step)
                .map(|(_, inner)| inner)
        })
    }

    pub fn visit<'a>(&'a self, visitor: &mut dyn FnMut(&'a Expr)) {
        match self {
            Self::Expr(expr) => expr.visit(visitor),
            Self::Object(fields) => fields.iter().for_each(|(_, field)| field.visit(visitor)),
            Self::List(items) => items.iter().for_each(|item| item.visit(visitor)),
        }
    }
}

pub enum Rendered {
    /// An encoded `Struct`.
    Object(Vec<u8>),
    /// The object does not exist, and the value of this field is not known yet.
    Pending(String),
}

pub struct Renderer<'a> {
    pub blueprint: &'a Blueprint,
    pub scope: &'a Scope<'a>,
    pub expansion: &'a Expansion<'a>,
    /// Beside each instance, its object if that exists.
    pub objects: &'a [Option<Object<'a>>],
}

impl<'a> Renderer<'a> {
    /// An instance that exists is never pending.
    pub fn resource(&self, index: usize, name: &'a str) -> Result<Rendered, Diagnostic> {
        let instance = &self.expansion.instances[index];
        let prior = self
            .objects
            .get(index)
            .copied()
            .flatten()
            .map(Prior::Composed);
        let mut pen = self.pen(instance.item.as_deref(), name, prior);
        let mut writer = Writer::with_capacity(768);
        match pen.fields(&instance.entry.body, &mut writer) {
            Ok(Written::Pending) => Ok(Rendered::Pending(pen.path.join("."))),
            Ok(_) => Ok(Rendered::Object(writer.into_bytes())),
            Err(failure) => Err(instance
                .entry
                .diagnostic(&format!("template.{}", pen.path.join(".")), failure)),
        }
    }

    /// Evaluates all of an instance that can be known yet, so that a mistake shows before the
    /// object is due to be created.
    pub fn rehearse(&self, index: usize, name: &'a str) -> Result<(), Diagnostic> {
        let instance = &self.expansion.instances[index];
        let mut pen = self.pen(instance.item.as_deref(), name, None);
        pen.rehearse(&instance.entry.body).map_err(|failure| {
            instance
                .entry
                .diagnostic(&format!("template.{}", pen.path.join(".")), failure)
        })
    }

    /// The status as an encoded `Struct`. What is pending keeps its value from `observed`.
    pub fn status(&self, observed: Option<Object<'a>>) -> Result<Vec<u8>, Diagnostic> {
        let mut pen = self.pen(None, "", Some(Prior::Status(observed)));
        let mut writer = Writer::default();
        match pen.fields(&self.blueprint.status, &mut writer) {
            Ok(_) => Ok(writer.into_bytes()),
            Err(failure) => {
                let field = format!("{}.{}", self.blueprint.status_origin, pen.path.join("."));
                Err(Diagnostic::new(
                    field,
                    Reason::TemplateError,
                    failure,
                    "correct the blueprint",
                ))
            }
        }
    }

    fn pen(&self, item: Option<&'a Value>, own_name: &'a str, prior: Option<Prior<'a>>) -> Pen<'a> {
        let evaluator = Evaluator {
            scope: self.scope,
            budget: &self.expansion.budget,
            item,
            resources: Some((self.expansion, self.objects)),
            own_name,
            exists: prior.is_some(),
        };
        Pen {
            evaluator,
            prior,
            path: Vec::with_capacity(8),
            lists: 0,
        }
    }
}

#[derive(PartialEq, Eq)]
enum Written {
    Value,
    Nothing,
    Pending,
}

struct Pen<'a> {
    evaluator: Evaluator<'a, 'a>,
    prior: Option<Prior<'a>>,
    /// The keys down to the field that is being written. After a failure or a pending value, they
    /// lead to it.
    path: Vec<&'a str>,
    /// How many lists the field is in. Their items cannot be matched with the observed ones, so a
    /// list is held whole.
    lists: usize,
}

impl<'a> Pen<'a> {
    fn value(&mut self, template: &'a Template, writer: &mut Writer) -> Result<Written, Failure> {
        match template {
            Template::Expr(expr) => Ok(match self.evaluator.evaluate(expr)? {
                Outcome::Value(value) => {
                    self.evaluator.budget.spend(size(&value))?;
                    writer.json(&value);
                    Written::Value
                }
                Outcome::Absent => Written::Nothing,
                Outcome::Pending => Written::Pending,
            }),
            Template::Object(_) => writer.object(|writer| self.fields(template, writer)),
            Template::List(items) => {
                self.lists += 1;
                let written = writer.list(|writer| self.items(items, writer));
                self.lists -= 1;
                written
            }
        }
    }

    fn rehearse(&mut self, template: &'a Template) -> Result<(), Failure> {
        match template {
            Template::Expr(expr) => self.evaluator.evaluate(expr).map(drop),
            Template::List(items) => items.iter().try_for_each(|item| self.rehearse(item)),
            Template::Object(fields) => fields.iter().try_for_each(|(key, field)| {
                self.path.push(key);
                self.rehearse(field)?;
                self.path.pop();
                Ok(())
            }),
        }
    }

    fn items(&mut self, items: &'a [Template], writer: &mut Writer) -> Result<Written, Failure> {
        for item in items {
            let start = writer.position();
            match writer.item(|writer| self.value(item, writer))? {
                Written::Value => {}
                Written::Nothing => writer.rewind(start),
                Written::Pending => return Ok(Written::Pending),
            }
        }
        Ok(Written::Value)
    }

    /// An object whose fields are all absent is absent itself.
    fn fields(&mut self, object: &'a Template, writer: &mut Writer) -> Result<Written, Failure> {
        let Template::Object(fields) = object else {
            return Ok(Written::Nothing);
        };
        let (first, depth) = (writer.position(), self.path.len());
        for (key, field) in fields {
            self.evaluator.budget.spend(key.len())?;
            self.path.push(key);
            let start = writer.position();
            match (
                writer.entry(key, |writer| self.value(field, writer))?,
                self.prior,
            ) {
                (Written::Value, _) => {}
                (Written::Nothing, _) => writer.rewind(start),
                (Written::Pending, Some(prior)) if self.lists == 0 => {
                    writer.rewind(start);
                    prior.hold(&self.path[..=depth], writer);
                }
                (Written::Pending, _) => return Ok(Written::Pending),
            }
            self.path.truncate(depth);
        }
        Ok(if writer.position() == first && !fields.is_empty() {
            Written::Nothing
        } else {
            Written::Value
        })
    }
}
