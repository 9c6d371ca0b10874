//! Refuses a claim field that a platform's patch or blueprint keeps from reaching the cluster's object.

use slipway_api::field::{Field, Route};
use slipway_api::rules::field_of;
use slipway_api::{Diagnostics, Reason};
use slipway_blueprint::{Blueprint, Entry, Path, overlap};
use slipway_engine::Builder;
use slipway_engine::builder::FieldSupport;

use super::{Native, argument_of};

pub fn check(builder: &Native, support: &FieldSupport<'_>, diagnostics: &mut Diagnostics) {
    if !support.is_in_doubt() {
        return;
    }
    let [Some(own), Some(usual)] =
        [support.blueprint, support.built_in].map(|it| entry_in(it, builder))
    else {
        return;
    };
    for field in support.api.fields {
        let Some(value) =
            field_of(&support.scope.claim["spec"], field.path).filter(|value| **value != false)
        else {
            continue;
        };
        let Some(gap) = gap(field, support, own, usual) else {
            continue;
        };
        let (place, lack) = (
            format!("spec.{}", field.path),
            format!("the platform's blueprint {gap}"),
        );
        let remedy =
            "take it out, or ask the platform team to pass it on as the built-in blueprint does";
        // The platform's own edit must not stop every cluster that has the field.
        if support.accepted.and_then(|spec| field_of(spec, field.path)) == Some(value) {
            diagnostics.warn(
                place,
                Reason::NotOffered,
                format!("has no effect, because {lack}"),
                remedy,
            );
        } else {
            diagnostics.error(
                place,
                Reason::NotOffered,
                format!("would have no effect, because {lack}"),
                remedy,
            );
        }
    }
}

fn entry_in<'a>(blueprint: &'a Blueprint, builder: &Native) -> Option<&'a Entry> {
    blueprint
        .entries
        .iter()
        .find(|entry| entry.kind == builder.object_kind())
}

/// Completes "the platform's blueprint …".
fn gap(field: &Field, support: &FieldSupport<'_>, own: &Entry, usual: &Entry) -> Option<String> {
    for route in field.routes {
        if let Route::ReadIfSet(path) = route
            && support.ignores(path)
        {
            return Some(format!("does not read {path}"));
        }
    }
    let blueprint = support.blueprint;
    let written = format!("claim.spec.{}", field.path);
    if let Route::Read(path) = field.routes.first()? {
        return (!blueprint.reads(path) && !blueprint.reads(&written))
            .then(|| format!("does not read {path}"));
    }
    let argument = argument_of(field.path);
    let mut sources = paths_at(usual, &argument);
    // Many arguments ask whether the cluster is adopted, which passes on no value of theirs.
    sources.retain(|path| field.path.starts_with("adopt") || *path != ["layout", "adopt"]);
    if sources.is_empty() {
        return None;
    }
    sources.push(written.split('.').collect());
    let is_passed = paths_at(own, &argument)
        .iter()
        .any(|path| sources.iter().any(|source| overlap(source, path)));
    (!is_passed).then(|| {
        format!(
            "does not pass it to spec.forProvider.{}",
            argument.join(".")
        )
    })
}

/// What a template reads for an argument, or for the nearest part around it that is one expression.
fn paths_at<'a>(entry: &'a Entry, argument: &[&str]) -> Vec<Path<'a>> {
    let path = [&["spec", "forProvider"], argument].concat();
    let nearest = (0..path.len())
        .rev()
        .find_map(|depth| Some((entry.fields_at(&path[..depth])?, path[depth])));
    let field =
        nearest.and_then(|(fields, name)| fields.into_iter().find(|field| field.name == name));
    field.map(|field| field.paths()).unwrap_or_default()
}
