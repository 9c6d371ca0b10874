//! Evaluates an expression. "Not yet" is an outcome of its own, apart from "absent" and from
//! "wrong".

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};
use slipway_api::shape::type_name;
use slipway_api::{DesiredValue, quoted};
use slipway_wire::{Node, Object};

use super::expand::key_for;
use super::expression::{Expr, Helper, Root, Select};
use super::helpers::{self, Arguments, Given};
use super::{Expansion, Intent};

/// What one reconcile may spend on evaluation, in bytes handled. It bounds both time and memory.
const BUDGET: usize = 16 << 20;
const STEP_COST: usize = 8;

/// What expressions read, apart from observed resources.
pub struct Scope<'a> {
    pub claim: &'a Value,
    pub settings: &'a Value,
    pub layout: &'a Value,
    pub identity: &'a Value,
    pub inputs: &'a BTreeMap<&'static str, DesiredValue>,
    pub module: &'a DesiredValue,
}

pub enum Outcome<'a> {
    Value(Cow<'a, Value>),
    Absent,
    Pending,
}

/// What is wrong. It names types, never values.
pub type Failure = String;

pub struct Budget(Cell<usize>);

impl Default for Budget {
    fn default() -> Self {
        Self(Cell::new(BUDGET))
    }
}

impl Budget {
    pub fn spend(&self, amount: usize) -> Result<(), Failure> {
        let left = self
            .0
            .get()
            .checked_sub(amount)
            .ok_or_else(|| format!("the blueprint expands past {} MiB", BUDGET >> 20))?;
        self.0.set(left);
        Ok(())
    }
}

pub struct Evaluator<'a, 'b> {
    pub scope: &'a Scope<'a>,
    pub budget: &'b Budget,
    pub item: Option<&'a Value>,
    /// The instances and, beside each, its object if that exists.
    pub resources: Option<(&'a Expansion<'a>, &'a [Option<Object<'a>>])>,
    pub own_name: &'a str,
    /// Whether the object that is being written exists already.
    pub exists: bool,
}

impl<'a> Outcome<'a> {
    fn owned(value: impl Into<Value>) -> Self {
        Self::Value(Cow::Owned(value.into()))
    }

    fn borrowed(value: Option<&'a Value>) -> Self {
        value
            .filter(|value| !value.is_null())
            .map_or(Self::Absent, |value| Self::Value(Cow::Borrowed(value)))
    }

    /// `None` while it is pending.
    pub fn truth(&self) -> Option<bool> {
        Some(match self {
            Self::Pending => return None,
            Self::Absent => false,
            Self::Value(value) => match value.as_ref() {
                Value::Null => false,
                Value::Bool(value) => *value,
                Value::Number(number) => number.as_f64() != Some(0.0),
                Value::String(text) => !text.is_empty(),
                Value::Array(items) => !items.is_empty(),
                Value::Object(entries) => !entries.is_empty(),
            },
        })
    }
}

impl<'a> Evaluator<'a, '_> {
    pub fn evaluate(&self, expr: &'a Expr) -> Result<Outcome<'a>, Failure> {
        self.budget.spend(STEP_COST)?;
        Ok(match expr {
            Expr::Literal(value) => Outcome::borrowed(Some(value)),
            Expr::Path(Root::Item, steps)
                if let Some(Value::String(item)) = self.item
                    && steps == &["key"] =>
            {
                Outcome::owned(key_for(item))
            }
            Expr::Path(root, steps) => {
                Outcome::borrowed(self.root(*root).and_then(|root| descend(root, steps)))
            }
            Expr::Resource {
                entry,
                select,
                steps,
            } => self.resource(*entry, select, steps)?,
            Expr::Input(name) => self
                .scope
                .inputs
                .get(name.as_str())
                .map_or(Outcome::Absent, |input| self.supplied(input)),
            Expr::Module => self.supplied(self.scope.module),
            Expr::OwnName => Outcome::owned(self.own_name),
            Expr::Text(parts) => self.with_all(parts, helpers::text)?,
            Expr::Map(entries) => {
                self.with_all(entries.iter().map(|(_, expr)| expr), |values| {
                    let present = entries
                        .iter()
                        .zip(values)
                        .filter_map(|((key, _), value)| Some((key.clone(), value?.into_owned())));
                    Ok(Some(present.collect::<Map<_, _>>().into()))
                })?
            }
            Expr::Call(helper, arguments) => self.call(*helper, arguments)?,
        })
    }

    fn root(&self, root: Root) -> Option<&'a Value> {
        Some(match root {
            Root::Claim => self.scope.claim,
            Root::Settings => self.scope.settings,
            Root::Layout => self.scope.layout,
            Root::Identity => self.scope.identity,
            Root::Item => self.item?,
        })
    }

    fn supplied(&self, supply: &DesiredValue) -> Outcome<'a> {
        match supply {
            DesiredValue::New(text) => Outcome::owned(text.as_str()),
            DesiredValue::Keep(Some(text)) if !self.exists => Outcome::owned(text.as_str()),
            DesiredValue::Keep(_) => Outcome::Pending,
        }
    }

    fn resource(
        &self,
        entry: usize,
        select: &'a Select,
        steps: &[String],
    ) -> Result<Outcome<'a>, Failure> {
        let Some((expansion, objects)) = self.resources else {
            return Ok(Outcome::Pending);
        };
        let read = |index: usize| -> Result<Outcome<'a>, Failure> {
            let (intent, object) = (
                expansion.instances[index].intent,
                objects.get(index).copied().flatten(),
            );
            if intent == Intent::Removed || (intent == Intent::Omitted && object.is_none()) {
                // Removing one resource must not empty a field of another.
                return Ok(if self.exists {
                    Outcome::Pending
                } else {
                    Outcome::Absent
                });
            }
            match object.and_then(|object| {
                steps
                    .iter()
                    .try_fold(Node::Object(object), |node, step| node.get(step))
            }) {
                // Providers write an empty string for what they do not know yet.
                None | Some(Node::Null | Node::String("")) => Ok(Outcome::Pending),
                Some(node) => {
                    let value = node.to_json();
                    self.budget
                        .spend(size(&value))
                        .map(|()| Outcome::owned(value))
                }
            }
        };
        let mut instances = expansion.of_entry(entry);
        match select {
            Select::All => {
                let mut values = Vec::new();
                for index in instances {
                    match read(index)? {
                        Outcome::Value(value) => values.push(value.into_owned()),
                        Outcome::Absent => {}
                        Outcome::Pending => return Ok(Outcome::Pending),
                    }
                }
                Ok(Outcome::owned(values))
            }
            _ if instances.is_empty() => Ok(Outcome::Absent),
            Select::Only => read(instances.start),
            Select::Key(key) => {
                let Outcome::Value(key) = self.evaluate(key)? else {
                    return Ok(Outcome::Absent);
                };
                let key = helpers::string("a key", &key)?;
                let name = &expansion.instances[instances.start].entry.name;
                let wanted = key_for(key);
                let found =
                    instances.find(|index| expansion.instances[*index].item_key() == Some(&wanted));
                read(
                    found.ok_or_else(|| {
                        format!("{name} has no item with the key {}", quoted(key))
                    })?,
                )
            }
        }
    }

    /// Evaluates all of `arguments` and, unless one is pending, hands them on, `None` for those
    /// absent.
    fn with_all(
        &self,
        arguments: impl IntoIterator<Item = &'a Expr>,
        then: impl FnOnce(Arguments<'a>) -> Given,
    ) -> Result<Outcome<'a>, Failure> {
        let mut values = Vec::new();
        for argument in arguments {
            values.push(match self.evaluate(argument)? {
                Outcome::Value(value) => self.budget.spend(size(&value)).map(|()| Some(value))?,
                Outcome::Absent => None,
                Outcome::Pending => return Ok(Outcome::Pending),
            });
        }
        Ok(then(values)?.map_or(Outcome::Absent, Outcome::owned))
    }

    fn call(&self, helper: Helper, arguments: &'a [Expr]) -> Result<Outcome<'a>, Failure> {
        let argument = |index: usize| {
            arguments
                .get(index)
                .map_or(Ok(Outcome::Absent), |expr| self.evaluate(expr))
        };
        let only = |then: fn(&Value) -> Result<String, Failure>| {
            self.with_all(arguments, |values| {
                values
                    .iter()
                    .flatten()
                    .next()
                    .map(|value| then(value).map(Value::from))
                    .transpose()
            })
        };
        match helper {
            // A pending value is not replaced: the default would be applied now and changed later.
            Helper::Default => (0..arguments.len())
                .map(argument)
                .find(|outcome| !matches!(outcome, Ok(Outcome::Absent)))
                .unwrap_or(Ok(Outcome::Absent)),
            Helper::If => argument(0)?.truth().map_or(Ok(Outcome::Pending), |truth| {
                argument(if truth { 1 } else { 2 })
            }),
            Helper::Not => Ok(argument(0)?
                .truth()
                .map_or(Outcome::Pending, |truth| Outcome::owned(!truth))),
            Helper::And | Helper::Or => {
                let decisive = helper == Helper::Or;
                for index in 0..arguments.len() {
                    match argument(index)?.truth() {
                        None => return Ok(Outcome::Pending),
                        Some(truth) if truth == decisive => return Ok(Outcome::owned(decisive)),
                        Some(_) => {}
                    }
                }
                Ok(Outcome::owned(!decisive))
            }
            Helper::Eq => self.with_all(arguments, |values| {
                Ok(Some((values.first() == values.last()).into()))
            }),
            Helper::Concat => self.with_all(arguments, helpers::concat),
            Helper::Merge => self.with_all(arguments, helpers::merge_all),
            Helper::Map => self.with_all(arguments, helpers::map),
            Helper::List => self.with_all(arguments, helpers::list),
            Helper::Replace => {
                self.with_all(arguments, |values| helpers::replace(values, self.budget))
            }
            Helper::Before => self.with_all(arguments, |values| {
                helpers::cut(values, |(before, _)| before)
            }),
            Helper::After => {
                self.with_all(arguments, |values| helpers::cut(values, |(_, after)| after))
            }
            Helper::Truncate => self.with_all(arguments, helpers::truncate),
            Helper::ToJson => only(|value| Ok(value.to_string())),
            Helper::Base64 => only(|value| match value {
                Value::String(text) => Ok(BASE64_STANDARD.encode(text)),
                other => Err(format!("base64 takes a string, not {}", type_name(other))),
            }),
        }
    }
}

fn descend<'a>(root: &'a Value, steps: &[String]) -> Option<&'a Value> {
    steps.iter().try_fold(root, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        other => other.get(step),
    })
}

/// Roughly what a value takes, in memory and on the wire.
pub fn size(value: &Value) -> usize {
    STEP_COST
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(size).sum(),
            Value::Object(entries) => entries
                .iter()
                .map(|(key, value)| key.len() + size(value))
                .sum(),
            _ => 0,
        }
}
