//! Refuses a claim field that the cluster's blueprint or module would ignore. Terraform drops a value for which a
//! module has no variable, without a word.
//!
//! What counts is the value that is computed from the field. So one that asks for nothing, such as `fips: false`, needs
//! no variable, and one that implies others, such as `egress: Zero`, needs theirs too.

use std::sync::Arc;

use serde_json::Value;
use slipway_api::rules::field_of;
use slipway_api::{Diagnostics, Reason, quoted};
use slipway_blueprint::{Blueprint, Entry, Scope, overlap};
use slipway_workspace::Module;

use crate::layout::{FieldRoutes, KindProfile, Route};

/// The blueprint and the module that a cluster is built with.
pub struct Builder<'a> {
    pub blueprint: &'a Blueprint,
    pub built_in: &'a Blueprint,
    /// `None` if it is this release's, or is not known.
    pub module: Option<Arc<Module>>,
    /// Whether the Workspace keeps its module until the platform admits a newer one.
    pub is_module_kept: bool,
}

enum Gap {
    /// Completes "the platform's blueprint …".
    InBlueprint(String),
    /// The variable that the module does not take.
    InModule(&'static str),
}

impl Builder<'_> {
    /// `accepted` is the spec that an existing cluster was last accepted with.
    pub fn check(
        &self,
        profile: &KindProfile,
        scope: &Scope<'_>,
        accepted: Option<&Value>,
        diagnostics: &mut Diagnostics,
    ) {
        // A blueprint without a Workspace builds no cluster for a field to be missing from.
        let Some(workspace) = self.blueprint.clusters_workspace() else { return };
        if !self.blueprint.is_customised && self.module.is_none() {
            return;
        }
        let mut answered: Vec<&Route> = Vec::new();
        for FieldRoutes { field, routes } in profile.routes {
            let Some(value) = field_of(&scope.claim["spec"], field) else { continue };
            let mut own = routes.iter().filter(|route| !answered.contains(route));
            let gap = own.find_map(|route| self.gap(workspace, field, value, route, scope));
            answered.extend(*routes);
            let Some(gap) = gap else { continue };
            let (reason, lack, remedy) = self.describe(gap);
            // The platform's own edit must not stop every cluster that has the field.
            if accepted.and_then(|spec| field_of(spec, field)) == Some(value) {
                diagnostics.warn(format!("spec.{field}"), reason, format!("has no effect, because {lack}"), remedy);
            } else {
                diagnostics.error(
                    format!("spec.{field}"),
                    reason,
                    format!("would have no effect, because {lack}"),
                    remedy,
                );
            }
        }
        self.check_outputs(diagnostics);
    }

    /// An object that reads an output which only a newer module has would wait for ever.
    fn check_outputs(&self, diagnostics: &mut Diagnostics) {
        let Some(module) = self.module.as_ref().filter(|_| self.is_module_kept && self.blueprint.is_customised) else {
            return;
        };
        for read in self.blueprint.module_outputs_read().filter(|read| !module.has_output(read.name)) {
            let message =
                format!("waits for the output {}, which this cluster's module is too old to give", quoted(read.name));
            let remedy = "admit a newer one with the setting moduleRevision or ownModuleRevision";
            diagnostics.warn(read.origin, Reason::ModuleTooOld, message, remedy);
        }
    }

    fn describe(&self, gap: Gap) -> (Reason, String, &'static str) {
        let remedy = "take it out, or ask the platform team to pass it on as the built-in blueprint and module do";
        match gap {
            Gap::InBlueprint(what) => (Reason::NotOffered, format!("the platform's blueprint {what}"), remedy),
            Gap::InModule(name) if self.is_module_kept => (
                Reason::ModuleTooOld,
                format!("the module that this cluster's Workspace has does not take the variable {name}"),
                "take it out, or ask the platform team to admit a newer module with the setting moduleRevision or ownModuleRevision",
            ),
            Gap::InModule(name) => {
                (Reason::NotOffered, format!("the platform's module does not take the variable {name}"), remedy)
            }
        }
    }

    fn takes(&self, workspace: &Entry, variable: &str) -> bool {
        self.module.as_ref().filter(|_| workspace.has_module()).is_none_or(|module| module.takes(variable))
    }

    fn gap(&self, workspace: &Entry, field: &str, value: &Value, route: &Route, scope: &Scope<'_>) -> Option<Gap> {
        let unread = |path: &str| {
            let is_read = |path| self.blueprint.reads(path);
            (self.blueprint.is_customised && !is_read(path) && !is_read(&format!("claim.spec.{field}")))
                .then(|| Gap::InBlueprint(format!("does not read {path}")))
        };
        match *route {
            Route::Variable(name) => self.gap_at_variable(workspace, field, name, scope),
            Route::Secret { path, variable } => {
                unread(path).or_else(|| (!self.takes(workspace, variable)).then_some(Gap::InModule(variable)))
            }
            Route::Read(path) => unread(path),
            Route::ReadFor { value: only, path } => unread(path).filter(|_| value == only),
        }
    }

    fn gap_at_variable(&self, workspace: &Entry, field: &str, name: &'static str, scope: &Scope<'_>) -> Option<Gap> {
        let is_taken = self.takes(workspace, name);
        if is_taken && !self.blueprint.is_customised {
            return None;
        }
        let usual = self.built_in.clusters_workspace()?.variables().into_iter().find(|it| it.name == name)?;
        let variables = workspace.variables();
        let own = variables.iter().find(|it| it.name == name);
        let asked = usual.value(scope).filter(|value| *value != false);
        let given = own.filter(|_| is_taken).and_then(|it| it.value(scope)).filter(|value| *value != false);
        if asked == given {
            return None;
        }

        // The value may reach the cluster in another form, under another name, or through an object of its own.
        let mut sources = usual.paths();
        sources.push(["claim", "spec"].into_iter().chain(field.split('.')).collect());
        let usually_beside = self.built_in.clusters_workspace()?.paths_beside_variables();
        let mut passed = workspace.paths_beside_variables();
        passed.retain(|path| !usually_beside.contains(path));
        passed.extend(variables.iter().filter(|it| self.takes(workspace, it.name)).flat_map(|it| it.paths()));
        if own.is_none() {
            let added = self.blueprint.entries.iter().filter(|entry| self.built_in.entry(&entry.name).is_none());
            passed.extend(added.filter(|entry| entry.name != workspace.name).flat_map(Entry::paths));
        }
        if passed.iter().any(|path| sources.iter().any(|source| overlap(source, path))) {
            return None;
        }
        Some(match own {
            Some(_) if !is_taken => Gap::InModule(name),
            Some(_) => Gap::InBlueprint(format!("gives the variable {name} a value of its own")),
            None => Gap::InBlueprint(format!("does not set the variable {name}")),
        })
    }
}
