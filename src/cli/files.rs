//! Reads the files, folders and standard input that a command is given.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::api::Fault;
use crate::manifest::{self, Position};
use crate::offline::{Diagnostic, Located, Severity, Sources};

pub const MAX_FILE_BYTES: u64 = 16 << 20;
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

#[derive(Default)]
pub struct Files {
    pub documents: Vec<Located>,
    pub errors: Vec<Diagnostic>,
    /// So that a file named twice is read once, and a loop of links ends.
    seen: BTreeSet<PathBuf>,
}

impl Files {
    pub fn of<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let mut files = Self::default();
        paths.into_iter().for_each(|path| files.read(path));
        files
    }

    /// A folder gives its YAML and JSON files, by name and at any depth, except hidden ones.
    pub fn read(&mut self, path: &Path) {
        if path == Path::new("-") {
            return self.parse("<stdin>", Ok(io::stdin()));
        }
        let name = path.display().to_string();
        if path.canonicalize().is_ok_and(|real| !self.seen.insert(real)) {
            return;
        }
        if !path.is_dir() {
            return self.parse(&name, std::fs::File::open(path));
        }
        match path
            .read_dir()
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<BTreeSet<_>>>())
        {
            Ok(entries) => {
                let wanted = entries.iter().filter(|entry| is_worth_reading(entry, entry.is_dir()));
                wanted.for_each(|entry| self.read(entry));
            }
            Err(error) => self.unreadable(&name, &error),
        }
    }

    pub fn parse(&mut self, name: &str, source: io::Result<impl Read>) {
        let mut bytes = Vec::new();
        if let Err(error) = source.and_then(|source| source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
            return self.unreadable(name, &error);
        }
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return self.error(name, None, "is larger than 16 MiB".to_owned(), "split it");
        }
        match manifest::decode_text(&bytes).and_then(|text| manifest::parse(&text)) {
            Ok(documents) => {
                self.documents.extend(documents.into_iter().map(|document| Located { file: name.to_owned(), document }))
            }
            Err(error) => self.error(
                name,
                Some(error.position),
                error.message,
                "correct the YAML at this place, and save it as UTF-8",
            ),
        }
    }

    /// The documents sorted by what they are, and all that is wrong so far.
    pub fn into_sources(self, namespace: Option<&str>) -> (Sources, Vec<Diagnostic>) {
        let (mut sources, mut errors) = (Sources::default(), self.errors);
        for source in self.documents {
            errors.extend(sources.add(source, namespace).err().into_iter().flatten());
        }
        (sources, errors)
    }

    fn unreadable(&mut self, name: &str, error: &io::Error) {
        self.error(name, None, format!("cannot be read: {error}"), "check the path and its permissions");
    }

    pub fn error(&mut self, name: &str, position: Option<Position>, message: String, remedy: &str) {
        let fault = Fault::new("", "Unreadable", message, remedy);
        self.errors.push(Diagnostic { severity: Severity::Error, file: name.to_owned(), position, fault });
    }
}

/// Whether an entry of a folder is read.
pub fn is_worth_reading(entry: &Path, is_folder: bool) -> bool {
    let is_hidden = entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_manifest =
        entry.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)));
    !is_hidden && (is_folder || is_manifest)
}
