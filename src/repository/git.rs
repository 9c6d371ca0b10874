//! The files of a commit, in a temporary folder, since kustomize and helm read only real files.

use std::collections::BTreeSet;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use slipway_api::Reason;
use tempfile::TempDir;

use crate::simulator::FileDiagnostic;

const SUBMODULE: &str = "160000 ";

pub struct Export {
    pub revision: String,
    /// The top of the working tree.
    pub top: PathBuf,
    /// The paths of the submodules, which are empty folders in the export.
    pub submodules: BTreeSet<PathBuf>,
    root: PathBuf,
    _scratch: TempDir,
}

fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).stdin(Stdio::null());
    git
}

fn output(command: &mut Command) -> io::Result<String> {
    let output = command.output()?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(
            said.lines()
                .next()
                .unwrap_or_default()
                .trim_start_matches("fatal: ")
                .to_owned(),
        ));
    }
    Ok(String::from_utf8_lossy(&output.stdout)
        .trim_end_matches('\n')
        .to_owned())
}

impl Export {
    pub fn of(revision: &str) -> Result<Self, Box<FileDiagnostic>> {
        let export = Self::write(revision).map_err(|error| {
            let remedy = "run this inside the repository, with git installed and that commit fetched; a CI checkout often has only one";
            FileDiagnostic::of_file("--against", Reason::Unreadable, format!("cannot read {revision:?} from Git: {error}"), remedy)
        });
        Ok(export?)
    }

    /// `git archive` would leave out what is marked `export-ignore`, so this goes through an index
    /// of its own.
    fn write(revision: &str) -> io::Result<Self> {
        let top = Path::new(&output(
            git(Path::new(".")).args(["rev-parse", "--show-toplevel"]),
        )?)
        .canonicalize()?;
        let tree = output(git(&top).args([
            "rev-parse",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{tree}}"),
        ]))?;
        let scratch = tempfile::Builder::new().prefix("slipway-").tempdir()?;
        let root = scratch.path().canonicalize()?.join("files");
        std::fs::create_dir(&root)?;
        let with_own_index = |arguments: &[&str]| {
            let mut git = git(&top);
            git.env("GIT_INDEX_FILE", root.with_file_name("index"))
                .env("GIT_LFS_SKIP_SMUDGE", "1");
            output(
                git.args([
                    "-c",
                    "core.splitIndex=false",
                    "-c",
                    "core.sparseCheckout=false",
                ])
                .args(arguments),
            )
        };
        with_own_index(&["read-tree", &tree])?;
        with_own_index(&[
            "checkout-index",
            "--all",
            &format!("--prefix={}/", root.display()),
        ])?;
        let listing = with_own_index(&["ls-files", "--stage", "-z"])?;
        let submodules = listing
            .split('\0')
            .filter_map(|line| Some(root.join(line.strip_prefix(SUBMODULE)?.split_once('\t')?.1)));
        Ok(Self {
            revision: revision.to_owned(),
            top,
            submodules: submodules.collect(),
            root,
            _scratch: scratch,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A path of the working tree, from its top. It need not exist any more.
    pub fn within(&self, path: &Path) -> Option<PathBuf> {
        let whole = std::env::current_dir()
            .and_then(|here| here.canonicalize())
            .ok()?
            .join(path);
        let inside = |whole: PathBuf| Some(whole.strip_prefix(&self.top).ok()?.to_owned());
        inside(normal(&whole)?).or_else(|| inside(whole.canonicalize().ok()?))
    }
}

/// Resolves `.` and `..`. Returns `None` if the path leads above its start.
fn normal(path: &Path) -> Option<PathBuf> {
    path.components()
        .try_fold(PathBuf::new(), |mut normal, part| match part {
            Component::CurDir => Some(normal),
            Component::ParentDir => normal.pop().then_some(normal),
            _ => Some(normal.join(part)),
        })
}

/// A repository's host and path, which are the same over HTTPS and SSH.
pub fn address_in(url: &str) -> String {
    let address = url
        .rsplit("://")
        .next()
        .unwrap_or_default()
        .rsplit('@')
        .next()
        .unwrap_or_default()
        .trim_end_matches('/');
    address
        .strip_suffix(".git")
        .unwrap_or(address)
        .replace(':', "/")
        .to_lowercase()
}

/// The last part of a repository's address, which its mirrors share.
pub fn name_in(url: &str) -> String {
    address_in(url)
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .to_owned()
}

pub fn is_tracked(file: &Path) -> bool {
    output(
        git(file.parent().unwrap_or(file))
            .args(["ls-files", "--error-unmatch", "--"])
            .arg(file),
    )
    .is_ok()
}

pub fn remote_names(top: &Path) -> Vec<String> {
    let listing =
        output(git(top).args(["config", "--get-regexp", r"^remote\..*\.url$"])).unwrap_or_default();
    listing
        .lines()
        .filter_map(|line| Some(name_in(line.split_once(' ')?.1)))
        .collect()
}
