//! The paths of one side, and what to call the files below them.

use std::path::{Path, PathBuf};

use slipway_api::Reason;

use super::git::{self, Export};
use super::{Options, helm, kustomize};
use crate::simulator::FileDiagnostic;

pub struct Tree<'a> {
    pub options: &'a Options,
    pub named: Vec<Named>,
    /// Standard input, pipes, and paths that lead nowhere.
    pub streams: Vec<PathBuf>,
    /// Values files for the charts that no Application deploys.
    pub values: Vec<PathBuf>,
    /// The folders from which an Application's path may start, the likeliest first.
    pub tops: Vec<PathBuf>,
    /// The names of the repository at its remotes.
    pub remotes: Vec<String>,
    /// Set for the files of a commit.
    pub export: Option<&'a Export>,
    /// The top of the repository or, without one, the working directory.
    root: Option<PathBuf>,
    /// The two sides have the same paths below their origins.
    origin: PathBuf,
}

/// A path of the command line.
pub struct Named {
    /// The path with its links resolved, like all other paths of a tree.
    pub real: PathBuf,
    written: PathBuf,
}

impl<'a> Tree<'a> {
    fn empty(options: &'a Options) -> Self {
        let (named, streams, tops, remotes) = Default::default();
        Self {
            options,
            named,
            streams,
            values: options.values.clone(),
            tops,
            remotes,
            export: None,
            root: None,
            origin: PathBuf::new(),
        }
    }

    pub fn of(paths: &[PathBuf], options: &'a Options) -> Self {
        let mut tree = Self::empty(options);
        for path in paths {
            let Some(real) = real(path) else {
                tree.streams.push(path.clone());
                continue;
            };
            tree.values
                .extend(helm::is_values_file(&real).then(|| real.clone()));
            match whole_of(&real, false) {
                Some(whole) => tree.named.push(Named {
                    written: from_here(&whole),
                    real: whole,
                }),
                None => tree.named.push(Named {
                    real,
                    written: path.clone(),
                }),
            }
        }
        let top = tree
            .named
            .first()
            .and_then(|named| named.real.ancestors().find(|it| it.join(".git").exists()));
        tree.root = top.map(Path::to_owned).or_else(|| real(Path::new(".")));
        tree.remotes = top.map(git::remote_names).unwrap_or_default();
        tree.tops = match top {
            Some(top) => vec![top.to_owned()],
            None => tree
                .named
                .iter()
                .map(|it| it.real.clone())
                .chain(real(Path::new(".")))
                .collect(),
        };
        tree
    }

    /// One of two copies of the same files.
    pub fn of_copy(path: &Path, options: &'a Options) -> Self {
        let mut tree = Self::of(&[path.to_owned()], options);
        if let Some(Named { real, .. }) = tree.named.first() {
            tree.origin = real.clone();
            tree.tops.insert(0, real.clone());
            tree.values
                .iter_mut()
                .filter(|it| real.join(it).is_file())
                .for_each(|it| *it = real.join(&it));
        }
        tree
    }

    /// The paths in a commit, and in the working tree.
    pub fn against(
        export: &'a Export,
        paths: &[PathBuf],
        options: &'a Options,
    ) -> Result<[Self; 2], Box<FileDiagnostic>> {
        let roots = [export.root(), &export.top];
        let remotes = git::remote_names(&export.top);
        let [mut old, mut new] = roots.map(|root| Self {
            tops: vec![root.to_owned()],
            remotes: remotes.clone(),
            root: Some(root.to_owned()),
            origin: root.to_owned(),
            ..Self::empty(options)
        });
        old.export = Some(export);
        let in_export = |path: &PathBuf| {
            export
                .within(path)
                .map_or_else(|| path.clone(), |it| export.root().join(it))
        };
        old.values = options
            .values
            .iter()
            .map(in_export)
            .filter(|it| it.exists())
            .collect();
        for path in paths {
            let outside = || {
                FileDiagnostic::of_file(
                    path.display(),
                    Reason::Unreadable,
                    "is outside the repository",
                    "give it with --with",
                )
            };
            let within = export.within(path).ok_or_else(outside)?;
            // Both sides must read the same folder, even if only one side shows that the path is
            // part of a larger unit.
            let whole = |root: &&Path| {
                Some(
                    whole_of(&real(&root.join(&within))?, true)?
                        .strip_prefix(root)
                        .ok()?
                        .to_owned(),
                )
            };
            let whole = roots.iter().find_map(whole);
            let written = whole
                .as_ref()
                .map_or_else(|| path.clone(), |whole| from_here(&export.top.join(whole)));
            let mut exists = false;
            for (tree, root) in [&mut old, &mut new].into_iter().zip(roots) {
                tree.values
                    .extend(real(&root.join(&within)).filter(|it| helm::is_values_file(it)));
                let found = real(&root.join(whole.as_ref().unwrap_or(&within)));
                exists |= found.is_some();
                tree.named.extend(found.map(|real| Named {
                    real,
                    written: written.clone(),
                }));
            }
            // A path that exists on neither side is a mistake. Reading it as a stream reports that.
            new.streams.extend((!exists).then(|| path.clone()));
        }
        Ok([old, new])
    }

    /// What a path is called in messages.
    pub fn show(&self, path: &Path) -> String {
        if let Some(export) = self.export {
            return format!("{}:{}", export.revision, self.key(path).display());
        }
        let below = self
            .named_above(path)
            .and_then(|named| Some((named, path.strip_prefix(&named.real).ok()?)));
        match below {
            Some((named, rest)) if rest.as_os_str().is_empty() => {
                named.written.display().to_string()
            }
            Some((named, rest)) => named.written.join(rest).display().to_string(),
            None => from_here(path).display().to_string(),
        }
    }

    /// The nearest path of the command line that is this one, or holds it.
    pub fn named_above(&self, path: &Path) -> Option<&Named> {
        self.named
            .iter()
            .filter(|named| path.starts_with(&named.real))
            .max_by_key(|named| named.real.as_os_str().len())
    }

    /// A key that is the same for a path and for its counterpart on the other side.
    pub fn key(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.origin).unwrap_or(path).to_owned()
    }

    pub fn is_excluded(&self, path: &Path) -> bool {
        // The folders above the repository do not count as part of the path.
        let above_named = self.named_above(path).and_then(|named| named.real.parent());
        let root = self
            .root
            .as_deref()
            .filter(|root| path.starts_with(root))
            .or(above_named);
        let own = root
            .and_then(|root| path.strip_prefix(root).ok())
            .unwrap_or(path);
        own.ancestors()
            .any(|it| !it.as_os_str().is_empty() && self.options.excluded.is_match(it))
    }
}

/// Resolves links. Returns `None` for a path that is neither a file nor a folder.
pub fn real(path: &Path) -> Option<PathBuf> {
    path.canonicalize()
        .ok()
        .filter(|real| path != Path::new("-") && (real.is_file() || real.is_dir()))
}

fn from_here(path: &Path) -> PathBuf {
    let below =
        real(Path::new(".")).and_then(|here| Some(path.strip_prefix(here).ok()?.to_owned()));
    below.map_or_else(
        || path.to_owned(),
        |below| {
            if below.as_os_str().is_empty() {
                ".".into()
            } else {
                below
            }
        },
    )
}

/// The chart or the kustomization without which a path means nothing. A file under a
/// kustomization's `resources` can be checked by itself, but a plan of its past needs the whole.
fn whole_of(path: &Path, is_for_past: bool) -> Option<PathBuf> {
    if kustomize::file_in(path).is_some() || helm::is_chart(path) {
        return None;
    }
    for folder in path.ancestors().skip(1) {
        let is_kustomizations = kustomize::file_in(folder).is_some()
            && kustomize::needs_whole(folder, path, is_for_past);
        if is_kustomizations || helm::is_part(folder, path) {
            return Some(folder.to_owned());
        }
        if folder.join(".git").exists() {
            break;
        }
    }
    None
}
