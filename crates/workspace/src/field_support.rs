//! Refuses a claim field that the cluster's blueprint or module would ignore. Terraform silently
//! drops a value for which a module has no variable.
//!
//! What counts is the value that is computed from the field. So one that asks for nothing, such as
//! `fips: false`, needs no variable, and one that implies others, such as `egress: Zero`, needs
//! theirs too.

use std::sync::Arc;

use serde_json::Value;
use slipway_api::field::{Field, Route};
use slipway_api::rules::field_of;
use slipway_api::{DesiredValue, Diagnostics, Reason, quoted};
use slipway_blueprint::{Blueprint, Entry, Path, TemplateField, overlap};
use slipway_engine::builder::FieldSupport;

use crate::blueprint_check::module_outputs_read;
use crate::terraform::Module;
use crate::{builds_cluster, module_of};

const VARMAP: [&str; 3] = ["spec", "forProvider", "varmap"];

/// Where a field's value is lost on its way to the cluster.
enum Gap {
    /// Completes "the platform's blueprint …".
    InBlueprint(String),
    /// The variable that the module does not take.
    InModule(&'static str),
}

struct Check<'a> {
    support: &'a FieldSupport<'a>,
    /// The entry that builds the cluster.
    workspace: &'a Entry,
    /// `None` if the module is this release's, or cannot be read.
    module: Option<Arc<Module>>,
}

pub fn check(support: &FieldSupport<'_>, diagnostics: &mut Diagnostics) {
    // A blueprint without a Workspace builds no cluster for a field to be missing from.
    let Some(workspace) = clusters_workspace(support.blueprint) else {
        return;
    };
    let text = match &support.module.text {
        DesiredValue::New(text) => support.module.own.is_some().then_some(text.as_str()),
        DesiredValue::Keep(copied) => support.observed.and_then(module_of).or(copied.as_deref()),
    };
    let module = text.and_then(|text| Module::read(text).ok());
    if support.is_in_doubt() || module.is_some() {
        let check = Check {
            support,
            workspace,
            module,
        };
        check.fields(diagnostics);
        check.outputs(diagnostics);
    }
}

impl Check<'_> {
    fn fields(&self, diagnostics: &mut Diagnostics) {
        // A route that several fields share is reported once, for the field with the fewest routes,
        // which it fits best.
        let mut fields: Vec<&Field> = self
            .support
            .api
            .fields
            .iter()
            .filter(|field| !field.routes.is_empty())
            .collect();
        fields.sort_by_key(|field| field.routes.len());
        let mut checked: Vec<&Route> = Vec::new();
        for Field { path, routes, .. } in fields {
            let Some(value) = field_of(&self.support.scope.claim["spec"], path) else {
                continue;
            };
            let mut unchecked = routes.iter().filter(|route| !checked.contains(route));
            if let Some(gap) = unchecked.find_map(|route| self.gap(path, value, route)) {
                self.report(path, value, gap, diagnostics);
            }
            checked.extend(*routes);
        }
    }

    fn report(&self, field: &str, value: &Value, gap: Gap, diagnostics: &mut Diagnostics) {
        let remedy = "take it out, or ask the platform team to pass it on as the built-in blueprint and module do";
        let (reason, lack, remedy) = match gap {
            Gap::InBlueprint(what) => (
                Reason::NotOffered,
                format!("the platform's blueprint {what}"),
                remedy,
            ),
            Gap::InModule(name) if self.support.module.is_kept() => (
                Reason::ModuleTooOld,
                format!(
                    "the module that this cluster's Workspace has does not take the variable {name}"
                ),
                "take it out, or ask the platform team to admit a newer module with the setting moduleRevision or \
                 ownModuleRevision",
            ),
            Gap::InModule(name) => (
                Reason::NotOffered,
                format!("the platform's module does not take the variable {name}"),
                remedy,
            ),
        };
        // The platform's own edit must not stop every cluster that has the field.
        if self.support.accepted.and_then(|spec| field_of(spec, field)) == Some(value) {
            diagnostics.warn(
                format!("spec.{field}"),
                reason,
                format!("has no effect, because {lack}"),
                remedy,
            );
        } else {
            diagnostics.error(
                format!("spec.{field}"),
                reason,
                format!("would have no effect, because {lack}"),
                remedy,
            );
        }
    }

    /// An object that reads an output which only a newer module has would wait for ever.
    fn outputs(&self, diagnostics: &mut Diagnostics) {
        let Some(module) = &self.module else { return };
        if !self.support.module.is_kept() || !self.support.blueprint.is_customised {
            return;
        }
        for read in
            module_outputs_read(self.support.blueprint).filter(|read| !module.has_output(read.name))
        {
            let message = format!(
                "waits for the output {}, which this cluster's module is too old to give",
                quoted(read.name)
            );
            let remedy = "admit a newer one with the setting moduleRevision or ownModuleRevision";
            diagnostics.warn(read.origin, Reason::ModuleTooOld, message, remedy);
        }
    }

    fn takes(&self, variable: &str) -> bool {
        !self.workspace.reads_module()
            || self
                .module
                .as_ref()
                .is_none_or(|module| module.takes(variable))
    }

    fn gap(&self, field: &str, value: &Value, route: &Route) -> Option<Gap> {
        match *route {
            Route::Variable(name) => self.gap_at_variable(field, name),
            Route::Secret { path, variable } => self
                .gap_at_path(field, path)
                .or_else(|| (!self.takes(variable)).then_some(Gap::InModule(variable))),
            Route::ReadFor { value: only, .. } if value != only => None,
            Route::ReadIfSet(path) => self
                .support
                .ignores(path)
                .then(|| Gap::InBlueprint(format!("does not read {path}"))),
            Route::Read(path) | Route::ReadFor { path, .. } => self.gap_at_path(field, path),
        }
    }

    fn gap_at_path(&self, field: &str, path: &str) -> Option<Gap> {
        let blueprint = self.support.blueprint;
        let is_read = !blueprint.is_customised
            || blueprint.reads(path)
            || blueprint.reads(&format!("claim.spec.{field}"));
        (!is_read).then(|| Gap::InBlueprint(format!("does not read {path}")))
    }

    fn gap_at_variable(&self, field: &str, name: &'static str) -> Option<Gap> {
        let FieldSupport {
            blueprint,
            built_in,
            scope,
            ..
        } = self.support;
        let is_taken = self.takes(name);
        if is_taken && !blueprint.is_customised {
            return None;
        }
        let usual_workspace = clusters_workspace(built_in)?;
        let usual = variables(usual_workspace)
            .into_iter()
            .find(|it| it.name == name)?;
        let own = variables(self.workspace)
            .into_iter()
            .find(|it| it.name == name);
        let asked = usual.value(scope).filter(|value| *value != false);
        let given = own
            .as_ref()
            .filter(|_| is_taken)
            .and_then(|it| it.value(scope))
            .filter(|value| *value != false);
        if asked == given {
            return None;
        }

        // The value may reach the cluster in another form, under another name, or through an object
        // of its own.
        let mut sources = usual.paths();
        sources.push(
            ["claim", "spec"]
                .into_iter()
                .chain(field.split('.'))
                .collect(),
        );
        let mut passed = self.paths_passed(usual_workspace);
        if own.is_none() {
            let added = blueprint
                .entries
                .iter()
                .filter(|entry| built_in.entry(&entry.name).is_none());
            passed.extend(
                added
                    .filter(|entry| entry.name != self.workspace.name)
                    .flat_map(Entry::paths),
            );
        }
        if passed
            .iter()
            .any(|path| sources.iter().any(|source| overlap(source, path)))
        {
            return None;
        }
        Some(match own {
            Some(_) if !is_taken => Gap::InModule(name),
            Some(_) => Gap::InBlueprint(format!("gives the variable {name} a value of its own")),
            None => Gap::InBlueprint(format!("does not set the variable {name}")),
        })
    }

    /// All that the Workspace passes to its module, except what the built-in one passes beside its
    /// variables anyway.
    fn paths_passed(&self, usual_workspace: &Entry) -> Vec<Path<'_>> {
        let usually_beside = paths_beside_variables(usual_workspace);
        let mut passed = paths_beside_variables(self.workspace);
        passed.retain(|path| !usually_beside.contains(path));
        passed.extend(
            variables(self.workspace)
                .iter()
                .filter(|it| self.takes(it.name))
                .flat_map(TemplateField::paths),
        );
        passed
    }
}

fn clusters_workspace(blueprint: &Blueprint) -> Option<&Entry> {
    blueprint
        .entries
        .iter()
        .find(|entry| builds_cluster(blueprint, &entry.name, &entry.kind))
}

/// The `varmap` entries that a Workspace's template names one by one.
fn variables(workspace: &Entry) -> Vec<TemplateField<'_>> {
    workspace.fields_at(&VARMAP).unwrap_or_default()
}

/// What a Workspace's template passes on in any other way: through `vars` or `env`, or in a
/// `varmap` that is one expression.
fn paths_beside_variables(workspace: &Entry) -> Vec<Path<'_>> {
    let Some(mut arguments) = workspace.fields_at(&VARMAP[..2]) else {
        return workspace.paths();
    };
    if workspace.fields_at(&VARMAP).is_some() {
        arguments.retain(|argument| argument.name != VARMAP[2]);
    }
    arguments.iter().flat_map(TemplateField::paths).collect()
}
