//! Inputs that cannot be read. They are harmless as long as they are the same on both sides of a
//! plan.

use std::collections::BTreeMap;
use std::path::PathBuf;

use slipway_api::{Diagnostic, Reason};

use super::application::Deployer;
use crate::simulator::FileDiagnostic;

#[derive(Default)]
pub struct Doubts {
    pub deployers: Vec<Deployer>,
    /// The charts that can make claims, and make none with their own values.
    pub idle_charts: BTreeMap<PathBuf, FileDiagnostic>,
    /// By kind and name, the folder of each claim that has no namespace. The Application that
    /// deploys it gives it one.
    pub homes: BTreeMap<String, (PathBuf, FileDiagnostic)>,
}

impl Doubts {
    /// The errors that follow from comparing these doubts, of the old side, with those of the `new`
    /// side.
    pub fn compared_with(&self, new: &Self) -> Vec<FileDiagnostic> {
        let mut errors: Vec<FileDiagnostic> = self
            .deployers
            .iter()
            .filter_map(|old| new.change_of(old))
            .collect();
        let idle = new
            .idle_charts
            .iter()
            .filter(|(chart, _)| self.idle_charts.contains_key(*chart));
        errors.extend(idle.map(|(_, error)| error.clone()));
        for (claim, (folder, place)) in &new.homes {
            // A side that is one file, or one folder of files, says nothing of where they are kept.
            let is_moved = |was: &PathBuf| {
                was != folder && ![was, folder].iter().any(|it| it.as_os_str().is_empty())
            };
            if self.homes.get(claim).is_some_and(|(was, _)| is_moved(was)) {
                let message = "has moved to another folder and names no namespace, so it may have moved to another namespace too";
                let remedy = "give the namespace with -n, or add the Argo CD Applications that deploy the two folders to the paths";
                errors.push(FileDiagnostic {
                    diagnostic: Diagnostic::new("", Reason::Unclear, message, remedy),
                    ..place.clone()
                });
            }
        }
        errors
    }

    fn change_of(&self, old: &Deployer) -> Option<FileDiagnostic> {
        let mut namesakes = self
            .deployers
            .iter()
            .filter(|it| it.link.title == old.link.title);
        // Git keeps no empty folder, so a source cannot be read until it has its first file.
        let is_kept = |new: &Deployer, unread| {
            new.unread.contains(unread) || new.local_sources.contains(&unread[0])
        };
        let is_harmless =
            |new: &Deployer| new.holds_no_claims || old.unread.iter().all(|it| is_kept(new, it));
        if old.unread.is_empty() || namesakes.clone().any(is_harmless) {
            return None;
        }
        let remedy = "check by hand that no claim goes with this change, and only then turn this check off with --exclude for this file";
        match namesakes.next() {
            Some(new) => Some(new.doubt(
                "or a file that it reads has changed, and what it deploys cannot be read here",
                remedy,
            )),
            None => (!old.holds_no_claims)
                .then(|| old.error("is gone, and what it deployed cannot be read here", remedy)),
        }
    }
}
