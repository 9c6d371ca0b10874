//! The helpers that work on values alone. Each is given its arguments, with `None` for one that is
//! absent.

use std::borrow::Cow;

use serde_json::{Map, Value};
use slipway_api::merge;
use slipway_api::shape::type_name;

use super::evaluate::{Budget, Failure};

pub type Arguments<'a> = Vec<Option<Cow<'a, Value>>>;
/// `None` is absent.
pub type Given = Result<Option<Value>, Failure>;

/// Text with a part missing would be a wrong value, so an absent part makes the whole absent.
pub fn text(parts: Arguments<'_>) -> Given {
    let mut joined = String::new();
    for part in parts {
        match part.as_deref() {
            None => return Ok(None),
            Some(Value::String(text)) => joined.push_str(text),
            Some(scalar @ (Value::Number(_) | Value::Bool(_))) => {
                joined.push_str(&scalar.to_string())
            }
            Some(other) => {
                return Err(format!(
                    "{} cannot stand inside text; toJson makes text of it",
                    type_name(other)
                ));
            }
        }
    }
    Ok(Some(joined.into()))
}

pub fn concat(parts: Arguments<'_>) -> Given {
    if !parts.iter().flatten().any(|part| part.is_array()) {
        return text(parts);
    }
    let mut joined = Vec::new();
    for part in parts.into_iter().flatten() {
        match part.into_owned() {
            Value::Array(items) => joined.extend(items),
            other => {
                return Err(format!(
                    "concat cannot join a list and {}",
                    type_name(&other)
                ));
            }
        }
    }
    Ok(Some(joined.into()))
}

pub fn merge_all(maps: Arguments<'_>) -> Given {
    let mut merged = Value::Object(Map::new());
    for map in maps.into_iter().flatten() {
        if !map.is_object() {
            return Err(format!("merge takes maps, not {}", type_name(&map)));
        }
        merge(&mut merged, map.into_owned());
    }
    Ok(Some(merged))
}

pub fn list(items: Arguments<'_>) -> Given {
    Ok(Some(
        items.into_iter().flatten().map(Cow::into_owned).collect(),
    ))
}

/// An absent key or value is an error, since a map without its entry may mean far more: a policy
/// without its condition lets everyone in. `if` and `default` say what is to happen instead.
pub fn map(keys_and_values: Arguments<'_>) -> Given {
    let (mut map, mut arguments) = (Map::new(), keys_and_values.into_iter());
    while let Some((key, value)) = arguments.next().zip(arguments.next()) {
        let (key, value) = key
            .zip(value)
            .ok_or("map is given a key or a value that is absent; use default, or if")?;
        map.insert(string("a key of map", &key)?.to_owned(), value.into_owned());
    }
    Ok(Some(map.into()))
}

pub fn replace(arguments: Arguments<'_>, budget: &Budget) -> Given {
    let [Some(text), Some(old), Some(new)] = arguments.as_slice() else {
        return Ok(None);
    };
    let [text, old, new] = [text, old, new].map(|it| string("an argument of replace", it));
    let (text, old, new) = (text?, old?, new?);
    if old.is_empty() {
        return Ok(Some(text.into()));
    }
    // The result can be far larger than the arguments, so its size is taken from the budget before
    // it is made.
    budget.spend(text.matches(old).count().saturating_mul(new.len()))?;
    Ok(Some(text.replace(old, new).into()))
}

/// `side` takes its part of the text at the first separator. Text without one stays whole.
pub fn cut(arguments: Arguments<'_>, side: for<'t> fn((&'t str, &'t str)) -> &'t str) -> Given {
    let [Some(text), Some(separator)] = arguments.as_slice() else {
        return Ok(None);
    };
    let (text, separator) = (
        string("the text to cut", text)?,
        string("a separator", separator)?,
    );
    Ok(Some(text.split_once(separator).map_or(text, side).into()))
}

pub fn truncate(arguments: Arguments<'_>) -> Given {
    let [Some(text), Some(most)] = arguments.as_slice() else {
        return Ok(None);
    };
    let length = most.as_u64().and_then(|most| usize::try_from(most).ok());
    let length =
        length.ok_or_else(|| format!("truncate takes a whole number, not {}", type_name(most)))?;
    Ok(Some(
        string("the text to truncate", text)?
            .chars()
            .take(length)
            .collect::<String>()
            .into(),
    ))
}

pub fn string<'a>(what: &str, value: &'a Value) -> Result<&'a str, Failure> {
    value
        .as_str()
        .ok_or_else(|| format!("{what} must be a string, not {}", type_name(value)))
}
