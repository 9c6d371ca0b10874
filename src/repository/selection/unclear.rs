//! The cases in which it is unclear how a claim is applied. Each is an error, and never a guess.

use std::collections::BTreeSet;
use std::path::Path;

use slipway_api::{Diagnostic, Reason};

use super::{Other, Selection, Standing};
use crate::repository::application::{Deployer, Job};
use crate::repository::doubts::Doubts;
use crate::repository::inventory::{Kind, Unit};
use crate::repository::{helm, kustomize};
use crate::simulator::{FileDiagnostic, Severity};

impl Selection<'_> {
    fn error(&self, unit: &Unit, message: String, remedy: &str) -> FileDiagnostic {
        FileDiagnostic::of_file(self.tree.show(&unit.path), Reason::Unclear, message, remedy)
    }

    /// A chart that is rendered with nothing but its own values.
    fn is_bare_chart(&self, unit: &Unit) -> bool {
        unit.kind == Kind::Chart && self.tree.values.is_empty()
    }

    /// The paths of the command line below which Applications deploy claims.
    pub(super) fn governed(&self) -> BTreeSet<&Path> {
        let with_claims = self
            .deployers
            .iter()
            .flat_map(|it| &it.jobs)
            .filter(|job| self.has_claims(job));
        with_claims
            .filter_map(|job| Some(self.tree.named_above(job.path())?.real.as_path()))
            .collect()
    }

    /// The error for a unit that nothing refers to.
    pub(super) fn unclear(
        &self,
        unit: &Unit,
        job: &Job,
        governed: &BTreeSet<&Path>,
    ) -> Option<FileDiagnostic> {
        let may_have_claims =
            self.has_claims(job) || (self.is_bare_chart(unit) && helm::mentions_claims(&unit.path));
        if !may_have_claims {
            return None;
        }
        // On the old side it is safe to assume that the cluster exists, because its removal is then
        // reported.
        let is_old = matches!(self.other, Other::New(_));
        let in_doubt = || {
            if is_old {
                None
            } else {
                self.changed_by_a_set(unit)
                    .or_else(|| self.applied_by_nothing(unit, governed))
            }
        };
        self.with_other_values(unit).or_else(in_doubt)
    }

    fn with_other_values(&self, unit: &Unit) -> Option<FileDiagnostic> {
        if !self.is_bare_chart(unit) {
            return None;
        }
        let elsewhere = || {
            let files = self
                .done
                .iter()
                .filter(|(job, _)| matches!(job, Job::File { .. }));
            let mut loose =
                files.filter(|(job, _)| !self.reach.parts.contains(&self.tree.key(job.path())));
            let found = loose.find(|(_, read)| {
                read.documents
                    .iter()
                    .any(|it| helm::could_be_values(&unit.path, &it.document.value))
            });
            found.map(|(job, _)| job.path().to_owned())
        };
        let other = helm::other_values_files(self.tree, &unit.path)
            .pop()
            .or_else(elsewhere)?;
        let message = format!(
            "is a chart of claims, which may be deployed with {} or without it",
            self.tree.show(&other)
        );
        Some(self.error(
            unit,
            message,
            "name the values with --values, or add its Argo CD Application to the paths",
        ))
    }

    fn changed_by_a_set(&self, unit: &Unit) -> Option<FileDiagnostic> {
        let has_values = unit.kind == Kind::Chart && !self.is_bare_chart(unit);
        let (set, _) = self
            .sets_for(&unit.path)
            .find(|(_, source)| source.changes == Some(unit.kind) && !has_values)?;
        let message = format!(
            "may deploy {} with values or overrides of its own",
            self.tree.show(&unit.path)
        );
        Some(set.doubt(
            &message,
            "plan each of a chart's values files with --values, or render it yourself and give Slipway the output",
        ))
    }

    fn applied_by_nothing(
        &self,
        unit: &Unit,
        governed: &BTreeSet<&Path>,
    ) -> Option<FileDiagnostic> {
        if unit.is_named || self.sets_for(&unit.path).next().is_some() {
            return None;
        }
        let why = match self.standing(unit) {
            Standing::Unclear(why) => why,
            _ if governed.contains(self.tree.named_above(&unit.path)?.real.as_path()) => {
                "no Application deploys it, though Applications deploy other claims here".to_owned()
            }
            _ => return None,
        };
        let remedy = "if something else applies it, name it on the command line; if nothing does, leave it out with --exclude";
        Some(self.error(unit, format!("holds a claim, and {why}"), remedy))
    }

    /// A component that is given without any overlay that uses it would be read as nothing at all.
    pub(super) fn named_components(&self) -> Vec<FileDiagnostic> {
        let is_unused = |unit: &&Unit| {
            unit.is_named
                && !self.reach.parts.contains(&self.tree.key(&unit.path))
                && kustomize::is_component(&unit.path)
        };
        let error = |unit| {
            self.error(
                unit,
                "is a component, which is not applied by itself".to_owned(),
                "name the overlays that use it too",
            )
        };
        self.inventory
            .units
            .iter()
            .filter(is_unused)
            .map(error)
            .collect()
    }

    pub(super) fn errors_of(&self, deployer: &Deployer) -> Vec<FileDiagnostic> {
        let mut errors = if deployer.holds_no_claims {
            Vec::new()
        } else {
            deployer.errors.clone()
        };
        let may_generate = |job: &&Job| {
            deployer
                .generated
                .iter()
                .any(|source| source.may_deploy(self.tree, job.path()))
        };
        let generated = self
            .done
            .keys()
            .filter(|job| deployer.recreates_objects && may_generate(job));
        // Errors of the old side are left out, because the change may correct them.
        if matches!(self.other, Other::New(_))
            || !deployer
                .jobs
                .iter()
                .chain(generated)
                .any(|job| self.has_claims(job))
        {
            return errors;
        }
        if deployer.recreates_objects {
            errors.push(deployer.error(
                "deletes its claims and makes them again at each sync",
                "take Force and Replace out of its syncOptions",
            ));
        }
        let is_twin = |other: &Deployer| other.link.title == deployer.link.title;
        if self
            .deployers
            .iter()
            .any(|other| is_twin(other) && other.jobs != deployer.jobs)
        {
            errors.push(deployer.error(
                "is defined twice, and only one of the two is in force",
                "keep one, or give the paths of one hub at a time",
            ));
        }
        errors
    }

    pub(super) fn note_doubts(&self, unit: &Unit, job: &Job, doubts: &mut Doubts) {
        let Some(read) = self.done.get(job) else {
            return;
        };
        let key = self.tree.key(&unit.path);
        if self.is_bare_chart(unit)
            && read.diagnostics.is_empty()
            && !self.has_claims(job)
            && helm::mentions_claims(&unit.path)
        {
            let message = "is a chart of claims that makes none with its own values, so its real ones must be elsewhere";
            let remedy = "name them with --values, add its Argo CD Application to the paths, or leave it out with --exclude";
            doubts.idle_charts.insert(
                key.clone(),
                FileDiagnostic::of_file(
                    self.tree.show(&unit.path),
                    Reason::Unclear,
                    message,
                    remedy,
                ),
            );
        }
        let home = if unit.kind == Kind::File {
            key.parent().unwrap_or(&key)
        } else {
            &key
        };
        for claim in read
            .claims()
            .filter(|_| self.tree.options.namespace.is_none())
        {
            let object = &claim.document.value;
            if object["metadata"]["namespace"].is_null() {
                let place = claim.diagnostic(
                    Severity::Error,
                    "metadata",
                    Diagnostic::new("", Reason::Unclear, "", ""),
                );
                doubts.homes.insert(
                    format!("{} {}", object["kind"], object["metadata"]["name"]),
                    (home.to_owned(), place),
                );
            }
        }
    }
}
