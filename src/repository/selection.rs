//! Decides which of a tree's units are applied, and reads them.

mod unclear;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::json;
use slipway_api::{Reason, merge};

use super::application::{Deployer, Job};
use super::doubts::Doubts;
use super::generated::Generated;
use super::helm::Release;
use super::inventory::{self, Inventory, Kind, Unit};
use super::tree::Tree;
use super::{Contents, file, helm, kustomize};
use crate::parallel::for_each;
use crate::simulator::{FileDiagnostic, Link};

/// Applications can deploy Applications. Real repositories go two or three deep.
const MAX_ROUNDS: usize = 16;

/// What is known of the other side of a plan.
#[derive(Clone, Copy)]
pub enum Other<'a> {
    None,
    /// The other side is the old one, and this is what it applied through something else.
    Old(&'a Reach),
    /// The other side is the new one, and these are the keys of what its kustomizations and charts
    /// refer to.
    New(&'a BTreeSet<PathBuf>),
}

/// The keys of what is applied through something else.
#[derive(Default)]
pub struct Reach {
    /// Through a kustomization or a chart.
    parts: BTreeSet<PathBuf>,
    /// Through an Application.
    deployed: BTreeSet<PathBuf>,
}

pub struct Reading {
    pub contents: Contents,
    pub reach: Reach,
    pub doubts: Doubts,
}

impl Reading {
    /// For a command that has only one side.
    pub fn into_contents(mut self) -> Contents {
        self.contents.diagnostics.extend(
            self.doubts
                .idle_charts
                .into_values()
                .map(FileDiagnostic::into_warning),
        );
        self.contents
    }
}

/// What becomes of a unit that nothing refers to.
enum Standing {
    Applied,
    /// Completes "is not applied, because …".
    NotApplied(String),
    /// Its claims may or may not be applied. Completes "holds a claim, and …".
    Unclear(String),
}

struct Selection<'a> {
    tree: &'a Tree<'a>,
    other: Other<'a>,
    inventory: Inventory,
    deployers: Vec<Deployer>,
    reach: Reach,
    /// The folders in which a kustomization has one of its files.
    folders_with_parts: BTreeSet<PathBuf>,
    done: BTreeMap<Job, Contents>,
}

pub fn read(tree: &Tree<'_>, other: Other<'_>) -> Reading {
    let (deployers, reach, folders_with_parts, done) = Default::default();
    let mut selection = Selection {
        tree,
        other,
        inventory: Inventory::of(tree),
        deployers,
        reach,
        folders_with_parts,
        done,
    };
    // Plain files are read first, because an Application among them may change how a folder is
    // built.
    selection.read_applied(false);
    let mut rounds = 0;
    while selection.read_applied(true) && rounds < MAX_ROUNDS {
        rounds += 1;
    }
    let mut reading = selection.finish();
    if let Some(deployer) = reading
        .doubts
        .deployers
        .first()
        .filter(|_| rounds == MAX_ROUNDS)
    {
        let error = deployer.error(
            "is among Applications that deploy one another without end",
            "name the folders of the claims instead",
        );
        reading.contents.diagnostics.push(error);
    }
    tree.streams
        .iter()
        .for_each(|stream| reading.contents.append(file::read_stream(stream)));
    reading
}

impl Selection<'_> {
    /// Reads what the known deployers apply. Returns whether that has revealed more deployers.
    fn read_applied(&mut self, may_build: bool) -> bool {
        self.measure_reach();
        let loose = self
            .loose()
            .map(|unit| (self.job(unit), self.standing(unit)));
        let mut jobs: Vec<(Job, bool)> = loose
            .map(|(job, it)| (job, !matches!(it, Standing::NotApplied(_))))
            .collect();
        jobs.extend(
            self.deployers
                .iter()
                .flat_map(|it| &it.jobs)
                .map(|job| (job.clone(), true)),
        );
        jobs.retain(|(job, is_applied)| {
            matches!(job, Job::File { .. }) || (may_build && *is_applied)
        });
        let due = Vec::from_iter(BTreeSet::from_iter(
            jobs.iter()
                .map(|(job, _)| job)
                .filter(|job| !self.done.contains_key(*job)),
        ));
        let results = for_each(&due, |job| run(self.tree, job));
        self.done.extend(due.into_iter().cloned().zip(results));

        let applied = jobs
            .iter()
            .filter(|(_, is_applied)| *is_applied)
            .map(|(job, _)| job);
        let documents = applied.flat_map(|job| {
            self.done[job]
                .documents
                .iter()
                .map(move |document| (job, document))
        });
        let mut found: Vec<Deployer> = documents
            .filter_map(|(job, it)| Deployer::of(self.tree, job, it))
            .collect();
        found.sort_by(|a, b| (&a.link.title, &a.found_in).cmp(&(&b.link.title, &b.found_in)));
        found.dedup();
        std::mem::replace(&mut self.deployers, found) != self.deployers
    }

    fn measure_reach(&mut self) {
        let (mut parts, mut deployed) = (self.inventory.parts.clone(), BTreeSet::new());
        for job in self.deployers.iter().flat_map(|it| &it.jobs) {
            deployed.insert(self.tree.key(job.path()));
            parts.extend(match job {
                Job::File { .. } => Vec::new(),
                Job::Kustomize { folder, .. } => inventory::parts_of(folder, Kind::Kustomization),
                Job::Helm { folder, release } => [
                    inventory::parts_of(folder, Kind::Chart),
                    release.values_files.clone(),
                ]
                .concat(),
            });
        }
        self.folders_with_parts = parts
            .iter()
            .filter(|part| part.is_file())
            .filter_map(|part| Some(part.parent()?.to_owned()))
            .collect();
        self.reach = Reach {
            parts: parts.iter().map(|part| self.tree.key(part)).collect(),
            deployed,
        };
    }

    /// The units that nothing refers to.
    fn loose(&self) -> impl Iterator<Item = &Unit> {
        self.inventory.units.iter().filter(|unit| {
            let key = self.tree.key(&unit.path);
            let is_component =
                unit.kind == Kind::Kustomization && kustomize::is_component(&unit.path);
            !self.reach.parts.contains(&key) && !self.reach.deployed.contains(&key) && !is_component
        })
    }

    fn job(&self, unit: &Unit) -> Job {
        let path = unit.path.clone();
        match unit.kind {
            Kind::File => Job::File {
                path,
                is_named: unit.is_named,
            },
            Kind::Kustomization => Job::Kustomize {
                folder: path,
                overrides: "null".to_owned(),
            },
            Kind::Chart => {
                let (values_files, namespace) = (
                    self.tree.values.clone(),
                    self.tree.options.namespace.clone(),
                );
                Job::Helm {
                    folder: path,
                    release: Release {
                        values_files,
                        namespace,
                        ..Release::default()
                    },
                }
            }
        }
    }

    fn standing(&self, unit: &Unit) -> Standing {
        let key = self.tree.key(&unit.path);
        // Where a kustomization has been deleted, Argo CD applies the files of its folder as they
        // are.
        let may_be_dropped = unit.kind != Kind::File || unit.under.is_some();
        if matches!(self.other, Other::Old(old) if old.deployed.contains(&key) || (may_be_dropped && old.parts.contains(&key)))
        {
            return Standing::NotApplied("what listed or deployed it no longer does".to_owned());
        }
        let Some(kustomization) = unit.under.as_deref().filter(|_| !unit.is_named) else {
            return Standing::Applied;
        };
        let why = format!(
            "the kustomization in {} does not list it",
            self.tree.show(kustomization)
        );
        let has_listed_neighbour = unit.kind == Kind::File
            && unit
                .path
                .parent()
                .is_some_and(|it| self.folders_with_parts.contains(it));
        match self.other {
            _ if has_listed_neighbour => Standing::NotApplied(why),
            Other::New(parts) if parts.contains(&key) => Standing::NotApplied(why),
            // Assuming that the cluster exists is safe, because its removal is then reported.
            Other::New(_) => Standing::Applied,
            _ => Standing::Unclear(why),
        }
    }

    fn has_claims(&self, job: &Job) -> bool {
        self.done
            .get(job)
            .is_some_and(|contents| contents.claims().next().is_some())
    }

    /// The ApplicationSets that may deploy a unit which nothing refers to.
    fn sets_for<'s>(
        &'s self,
        path: &'s Path,
    ) -> impl Iterator<Item = (&'s Deployer, &'s Generated)> {
        let sources = self
            .deployers
            .iter()
            .flat_map(|set| set.generated.iter().map(move |source| (set, source)));
        sources.filter(move |(_, source)| source.may_deploy(self.tree, path))
    }

    /// What deploys a job's documents: the Applications that have it, or else the sets that may.
    fn parents<'s>(&'s self, job: &'s Job) -> Vec<(&'s Deployer, Link)> {
        let applications = self
            .deployers
            .iter()
            .filter(|it| it.jobs.contains(job))
            .map(|it| (it, it.link.clone()));
        let mut parents = Vec::from_iter(applications);
        if parents.is_empty() {
            parents.extend(
                self.sets_for(job.path())
                    .map(|(set, source)| (set, source.link(self.tree, set, job.path()))),
            );
        }
        parents
    }

    /// The given deployers, then those that deploy them, and so on up to the root Application.
    fn ancestry<'s>(&'s self, mut found: Vec<(&'s Deployer, Link)>) -> Vec<(&'s Deployer, Link)> {
        let mut next = 0;
        while let Some((deployer, _)) = found.get(next) {
            // An Application may deploy itself.
            let mut parents = self.parents(&deployer.found_in);
            parents.retain(|(parent, _)| {
                found
                    .iter()
                    .all(|(known, _)| known.link.title != parent.link.title)
            });
            found.append(&mut parents);
            next += 1;
        }
        found
    }

    fn links<'s>(&'s self, parents: Vec<(&'s Deployer, Link)>) -> Vec<Link> {
        self.ancestry(parents)
            .into_iter()
            .map(|(_, link)| link)
            .collect()
    }

    /// The keys of what holds an Application that deploys itself. Nothing else leads to it, so it
    /// must be read first.
    fn self_deployed(&self) -> Vec<PathBuf> {
        let is_own_ancestor = |deployer: &&Deployer| {
            self.ancestry(self.parents(&deployer.found_in))
                .iter()
                .any(|(it, _)| it.link.title == deployer.link.title)
        };
        self.deployers
            .iter()
            .filter(is_own_ancestor)
            .map(|it| self.tree.key(it.found_in.path()))
            .collect()
    }

    fn finish(mut self) -> Reading {
        let mut contents = Contents {
            documents: Vec::new(),
            diagnostics: self.inventory.errors.clone(),
        };
        let (mut doubts, mut applied, governed) = (Doubts::default(), Vec::new(), self.governed());
        for unit in self.loose() {
            let job = self.job(unit);
            if let Standing::NotApplied(why) = self.standing(unit) {
                contents
                    .diagnostics
                    .extend(self.warning_of_unapplied(&job, &why));
            } else if let Some(error) = self.unclear(unit, &job, &governed) {
                contents.diagnostics.push(error);
            } else {
                self.note_doubts(unit, &job, &mut doubts);
                applied.push((self.links(self.parents(&job)), job, None));
            }
        }
        contents.diagnostics.extend(self.named_components());
        for deployer in &self.deployers {
            contents.diagnostics.extend(self.errors_of(deployer));
            let links = self.links(vec![(deployer, deployer.link.clone())]);
            let is_sound = |job: &&Job| {
                self.done
                    .get(*job)
                    .is_some_and(|it| it.diagnostics.is_empty())
            };
            for job in deployer
                .jobs
                .iter()
                .filter(|job| !deployer.holds_no_claims || is_sound(job))
            {
                applied.push((links.clone(), job.clone(), deployer.namespace.clone()));
            }
        }
        let mut uses: BTreeMap<&Job, usize> = BTreeMap::new();
        applied
            .iter()
            .for_each(|(_, job, _)| *uses.entry(job).or_default() += 1);
        for (links, job, namespace) in &applied {
            let read = if uses[job] == 1 {
                self.done.remove(job)
            } else {
                self.done.get(job).cloned()
            };
            contents.append(as_deployed(
                read.unwrap_or_default(),
                links,
                namespace.as_deref(),
            ));
        }
        for key in self.self_deployed() {
            self.reach.deployed.remove(&key);
        }
        doubts.deployers = self.deployers;
        Reading {
            contents,
            reach: self.reach,
            doubts,
        }
    }

    fn warning_of_unapplied(&self, job: &Job, why: &str) -> Option<FileDiagnostic> {
        let is_worth_reporting = !matches!(self.other, Other::New(_))
            && (self.has_claims(job) || !matches!(job, Job::File { .. }));
        let remedy = "delete it or, if it is meant to be applied, list it";
        let warning = || {
            FileDiagnostic::of_file(
                self.tree.show(job.path()),
                Reason::NotApplied,
                format!("is not applied, because {why}"),
                remedy,
            )
        };
        is_worth_reporting.then(|| warning().into_warning())
    }
}

fn run(tree: &Tree<'_>, job: &Job) -> Contents {
    match job {
        Job::File { path, .. } if let Some(error) = inventory::beyond_export(tree, path) => {
            error.into()
        }
        Job::File { path, is_named } => file::read(path, &tree.show(path), *is_named),
        Job::Kustomize { folder, overrides } => kustomize::build(
            tree,
            folder,
            &serde_json::from_str(overrides).unwrap_or_default(),
        ),
        Job::Helm { folder, release } => helm::render(tree, folder, release),
    }
}

/// An Application gives its destination's namespace to the objects that name none.
fn as_deployed(mut contents: Contents, links: &[Link], namespace: Option<&str>) -> Contents {
    for located in &mut contents.documents {
        located.deployed_by = links.to_vec();
        let object = &mut located.document.value;
        let lacks_one = object["metadata"].is_object()
            && object["metadata"]["namespace"]
                .as_str()
                .is_none_or(str::is_empty);
        if let Some(namespace) = namespace.filter(|_| lacks_one) {
            merge(object, json!({"metadata": {"namespace": namespace}}));
        }
    }
    contents
}
