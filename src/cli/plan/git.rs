//! Reads files as they were at a commit, by the same rules as from a folder. It changes nothing in the repository.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Bound;
use std::path::{Component, Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::cli::files::{Files, is_worth_reading};

const FOLDER: &str = "040000";
const LINK: &str = "120000";
const SUBMODULE: &str = "160000";
const MAX_LINKS: usize = 40;

/// The paths at `revision`, and as they are now. The error is ready to be told.
pub fn sides(revision: &str, paths: &[PathBuf]) -> Result<[Files; 2], String> {
    let failed = |error: io::Error| {
        format!(
            "error: cannot read {revision:?} from Git: {error}\n  remedy: run this inside the repository, with git \
             installed and that commit fetched; a CI checkout often has only one"
        )
    };
    let mut past = Past::open(revision).map_err(failed)?;
    let mut now = Files::default();
    for path in paths {
        let within = past.within(path).ok_or_else(|| {
            format!("{}: error: is outside the repository\n  remedy: give it with --with", path.display())
        })?;
        let was_there = past.read(&within, true).map_err(failed)?;
        // One that is on neither side is a mistake, which reading it reports.
        if path.exists() || !was_there {
            now.read(path);
        }
    }
    Ok([std::mem::take(&mut past.files), now])
}

struct Past<'a> {
    revision: &'a str,
    root: PathBuf,
    /// Each entry's mode and object id, by its path from the root.
    tree: BTreeMap<PathBuf, (String, String)>,
    objects: Child,
    replies: BufReader<ChildStdout>,
    seen: BTreeSet<PathBuf>,
    files: Files,
}

fn git(arguments: &[&str]) -> io::Result<String> {
    let output = Command::new("git").args(arguments).stdin(Stdio::null()).output()?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(said.lines().next().unwrap_or_default().trim_start_matches("fatal: ").to_owned()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl<'a> Past<'a> {
    fn open(revision: &'a str) -> io::Result<Self> {
        let root = Path::new(git(&["rev-parse", "--show-toplevel"])?.trim_end_matches('\n')).canonicalize()?;
        let listing = git(&["ls-tree", "-r", "-t", "-z", "--full-tree", "--end-of-options", revision])?;
        let entries = listing.split('\0').filter_map(|line| {
            let (about, path) = line.split_once('\t')?;
            let (mode, id) = about.split(' ').next().zip(about.split(' ').nth(2))?;
            Some((PathBuf::from(path), (mode.to_owned(), id.to_owned())))
        });
        let tree = entries.chain([(PathBuf::new(), (FOLDER.to_owned(), String::new()))]).collect();
        let mut objects =
            Command::new("git").args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(objects.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self { revision, root, tree, objects, replies, seen: BTreeSet::new(), files: Files::default() })
    }

    /// The path from the root. It need not exist any more.
    fn within(&self, path: &Path) -> Option<PathBuf> {
        let whole = std::env::current_dir().and_then(|here| here.canonicalize()).ok()?.join(path);
        let inside = |whole: PathBuf| Some(whole.strip_prefix(&self.root).ok()?.to_owned());
        inside(normal(&whole)?).or_else(|| inside(whole.canonicalize().ok()?))
    }

    fn object(&mut self, id: &str) -> io::Result<Vec<u8>> {
        self.objects.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(format!("{id}\n").as_bytes())?;
        let (mut header, mut bytes) = (String::new(), Vec::new());
        self.replies.read_line(&mut header)?;
        let size = header.trim_end().split(' ').nth(2).and_then(|size| size.parse::<u64>().ok());
        let size = size.ok_or_else(|| io::Error::other(format!("the object {id} is missing")))?;
        (&mut self.replies).take(size + 1).read_to_end(&mut bytes)?;
        bytes.pop();
        Ok(bytes)
    }

    /// Where a path leads once its links have been followed, if that is in the tree.
    fn resolve(&mut self, path: &Path) -> io::Result<Option<PathBuf>> {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            let link = path
                .ancestors()
                .find_map(|it| Some((it, self.tree.get(it).filter(|(mode, _)| mode == LINK)?.1.clone())));
            let Some((link, id)) = link else { return Ok(self.tree.contains_key(&path).then_some(path)) };
            let target = link.with_file_name(&*String::from_utf8_lossy(&self.object(&id)?));
            let Some(next) = path.strip_prefix(link).ok().and_then(|rest| normal(&target.join(rest))) else { break };
            path = next;
        }
        Ok(None)
    }

    /// Gives whether there is such a path. One that `is_named` on the command line is read whatever its name.
    fn read(&mut self, path: &Path, is_named: bool) -> io::Result<bool> {
        let Some(real) = self.resolve(path)? else { return Ok(false) };
        let (mode, id) = self.tree[&real].clone();
        let is_wanted = is_named || is_worth_reading(path, mode == FOLDER || mode == SUBMODULE);
        if !is_wanted || !self.seen.insert(real.clone()) {
            return Ok(true);
        }
        let name = format!("{}:{}", self.revision, real.display());
        if mode == SUBMODULE {
            let remedy = "name only the paths beside it, and run a plan of its own inside it";
            self.files.error(&name, None, "is a submodule, whose old files cannot be read".to_owned(), remedy);
        } else if mode == FOLDER {
            let below =
                self.tree.range::<Path, _>((Bound::Excluded(real.as_path()), Bound::Unbounded)).map(|(it, _)| it);
            let entries = below.take_while(|it| it.starts_with(&real)).filter(|it| it.parent() == Some(&real));
            for entry in entries.cloned().collect::<Vec<_>>() {
                self.read(&entry, false)?;
            }
        } else {
            let bytes = self.object(&id)?;
            self.files.parse(&name, Ok(bytes.as_slice()));
        }
        Ok(true)
    }
}

impl Drop for Past<'_> {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.objects.wait();
    }
}

/// Without `.` and `..`. `None` if it climbs above where it starts.
fn normal(path: &Path) -> Option<PathBuf> {
    path.components().try_fold(PathBuf::new(), |mut normal, part| match part {
        Component::CurDir => Some(normal),
        Component::ParentDir => normal.pop().then_some(normal),
        _ => Some(normal.join(part)),
    })
}
