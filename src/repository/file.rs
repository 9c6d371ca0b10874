//! Reads one file. An unreadable file is skipped, unless it might hold something of Slipway's.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;
use slipway_api::{Reason, text};
use slipway_manifest::{self as manifest, Position};

use super::Contents;
use crate::simulator::{FileDiagnostic, Located};

const MAX_BYTES: usize = 16 << 20;
/// Only this much of a file is searched to decide whether it matters.
const MAX_SEARCHED_BYTES: usize = 256 << 20;
/// A word from the claims' API group.
const CLAIM_GROUP_SIGN: &str = "redhat-cop";
/// A file that has none of these words holds no claim, no settings and nothing that deploys them.
const SIGNS: [&str; 7] = [
    CLAIM_GROUP_SIGN,
    "slipway.crossplane.io",
    "slipway.fn",
    "function-slipway",
    "EnvironmentConfig",
    "ProviderConfig",
    "argoproj.io/v1alpha1",
];
/// Argo CD leaves out a file that has this anywhere.
const SKIP_MARK: &str = "+argocd:skip-file-rendering";
const LFS_POINTER: &str = "version https://git-lfs";

fn bytes_of(source: io::Result<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source?
        .take(MAX_SEARCHED_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Whether the text names a claim's group or kind.
pub fn mentions_claims(text: &str) -> bool {
    static KIND: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let kinds = Vec::from_iter(crate::kinds::claim_kinds()).join("|");
        Regex::new(&format!(r"^\W{{1,8}}(?i:{kinds})\b")).ok()
    });
    let has_kind = |kind: &Regex| {
        text.split("kind")
            .skip(1)
            .any(|rest| kind.is_match(rest.get(..24).unwrap_or(rest)))
    };
    text.contains(CLAIM_GROUP_SIGN) || KIND.as_ref().is_none_or(has_kind)
}

pub fn might_matter(text: &str) -> bool {
    // UTF-16 without its mark has a NUL beside each letter.
    let text = &text.replace('\0', "");
    SIGNS.iter().any(|sign| text.contains(sign))
        || mentions_claims(text)
        || text.starts_with(LFS_POINTER)
}

/// Whether a file's text passes `test`. A file that cannot be searched passes, since it may hold
/// anything.
pub fn has(path: &Path, test: fn(&str) -> bool) -> bool {
    !bytes_of(File::open(path))
        .is_ok_and(|bytes| bytes.len() <= MAX_SEARCHED_BYTES && !test(&text::decode_lossy(&bytes)))
}

/// The one document of a kustomization, a chart or the like.
pub fn value_of(path: &Path) -> Option<Value> {
    manifest::parse_one(&text::decode(&bytes_of(File::open(path)).ok()?).ok()?).ok()
}

/// Reads standard input or a pipe. Empty input most likely comes from a command that failed.
pub fn read_stream(path: &Path) -> Contents {
    let (name, bytes) = match path.to_str() {
        Some("-") => ("<stdin>".to_owned(), bytes_of(Ok(io::stdin()))),
        _ => (path.display().to_string(), bytes_of(File::open(path))),
    };
    match bytes {
        Ok(bytes)
            if text::decode_lossy(&bytes).trim().is_empty() && path != Path::new("/dev/null") =>
        {
            let remedy =
                "check the command that was to write it; for no files at all, give an empty folder";
            FileDiagnostic::of_file(name, Reason::Unreadable, "is empty", remedy).into()
        }
        Ok(bytes) => parse(&name, &bytes).unwrap_or_else(Contents::from),
        Err(error) => unreadable(&name, &error).into(),
    }
}

/// Reads a file. If it `is_named` on the command line, it must be readable whatever it holds.
pub fn read(path: &Path, name: &str, is_named: bool) -> Contents {
    let bytes = match bytes_of(File::open(path)) {
        Ok(bytes) => bytes,
        Err(error) => return unreadable(name, &error).into(),
    };
    let decoded = text::decode(&bytes);
    let (Ok(text) | Err(text)) = &decoded;
    if text.contains(SKIP_MARK) {
        return Contents::default();
    }
    // An encrypted YAML file, as git-crypt leaves it, may hold anything.
    let is_opaque = || {
        let is_json = path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        bytes.len() > MAX_SEARCHED_BYTES
            || (decoded.is_err() && text.contains('\0') && !is_json)
            || text.starts_with("\0GITCRYPT")
    };
    match parse(name, &bytes) {
        Err(_) if !is_named && !might_matter(text) && !is_opaque() => Contents::default(),
        read => read.unwrap_or_else(Contents::from),
    }
}

fn parse(name: &str, bytes: &[u8]) -> Result<Contents, Box<FileDiagnostic>> {
    let error = |message: &str, remedy: &str| {
        FileDiagnostic::of_file(name, Reason::Unreadable, message, remedy)
    };
    if bytes.len() > MAX_BYTES {
        return Err(error("is larger than 16 MiB", "split it").into());
    }
    let text = text::decode(bytes).map_err(|damaged| {
        let line = damaged
            .split(char::REPLACEMENT_CHARACTER)
            .next()
            .unwrap_or_default()
            .matches('\n')
            .count()
            + 1;
        error("the text is neither UTF-8 nor UTF-16", "save it as UTF-8")
            .at(Position { line, column: 1 })
    })?;
    if text.starts_with(LFS_POINTER) {
        return Err(error(
            "is kept in Git LFS, and this is only the pointer to it",
            "keep it in Git itself",
        )
        .into());
    }
    if text.contains('\0') {
        return Err(error(
            "is not text, or is UTF-16 without a byte order mark",
            "save it as UTF-8",
        )
        .into());
    }
    parse_text(name, &text)
}

fn parse_text(name: &str, text: &str) -> Result<Contents, Box<FileDiagnostic>> {
    match manifest::parse(text) {
        Ok(documents) => {
            let documents = documents
                .into_iter()
                .map(|document| Located::new(name, document))
                .collect();
            Ok(Contents {
                documents,
                diagnostics: Vec::new(),
            })
        }
        Err(_)
            if ["{{-", ".Values.", ".Release."]
                .iter()
                .any(|sign| text.contains(sign)) =>
        {
            let remedy =
                "name the folder that holds its Chart.yaml, or pipe in what `helm template` prints";
            Err(FileDiagnostic::of_file(
                name,
                Reason::Unreadable,
                "is a Helm template, but is not in a chart",
                remedy,
            )
            .into())
        }
        Err(error) => {
            let remedy = "correct the YAML at this place, and save it as UTF-8";
            Err(
                FileDiagnostic::of_file(name, Reason::Unreadable, error.message, remedy)
                    .at(error.position)
                    .into(),
            )
        }
    }
}

pub fn unreadable(name: &str, error: &io::Error) -> FileDiagnostic {
    FileDiagnostic::of_file(
        name,
        Reason::Unreadable,
        format!("cannot be read: {error}"),
        "check the path and its permissions",
    )
}

/// Parses the output of kustomize or helm. Errors get no position, because the user never sees that
/// text.
pub fn parse_output(name: &str, text: &str) -> Contents {
    parse_text(name, text).unwrap_or_else(|error| {
        FileDiagnostic {
            position: None,
            ..*error
        }
        .into()
    })
}
