//! Runs the user's own kustomize or helm.

use std::io::ErrorKind;
use std::process::{Command, Stdio};

use slipway_api::{Reason, shortened, text};

use super::tree::Tree;
use crate::simulator::FileDiagnostic;

pub enum Failure {
    NotInstalled,
    /// The tool's error message.
    Failed(String),
}

/// Runs the tool and returns its standard output.
pub fn run(command: &mut Command) -> Result<String, Failure> {
    match command
        .stdin(Stdio::null())
        .env("GIT_TERMINAL_PROMPT", "0")
        .output()
    {
        Ok(output) if output.status.success() => {
            Ok(text::decode_lossy(&output.stdout).into_owned())
        }
        Ok(output) if output.stderr.is_empty() => Err(Failure::Failed(output.status.to_string())),
        Ok(output) => Err(Failure::Failed(
            text::decode_lossy(&output.stderr).into_owned(),
        )),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(Failure::NotInstalled),
        Err(error) => Err(Failure::Failed(error.to_string())),
    }
}

impl Failure {
    /// `tools` are those that could have built `file`.
    pub fn into_diagnostic(self, tree: &Tree<'_>, file: &str, tools: &str) -> FileDiagnostic {
        let otherwise = "if the folder holds no claim, leave it out with --exclude";
        let Self::Failed(mut said) = self else {
            let message = format!("needs {tools}, which is not installed");
            return FileDiagnostic::of_file(
                file,
                Reason::ToolMissing,
                message,
                format!("put it on PATH or, {otherwise}"),
            );
        };
        if let Some(export) = tree.export {
            said = said.replace(&format!("{}/", export.root().display()), "");
        }
        let is_noise = |line: &&str| {
            line.is_empty() || line.starts_with("# Warning") || line.starts_with("Use --debug")
        };
        let said =
            Vec::from_iter(said.lines().map(str::trim).filter(|line| !is_noise(line))).join(" ");
        // kustomize quotes a generator's literals, which are `key=value`.
        let words = said.split(' ').map(|word| {
            word.split_once('=')
                .map_or(word.to_owned(), |(key, _)| format!("{key}=<hidden>"))
        });
        let message = format!(
            "cannot be built: {}",
            shortened(&Vec::from_iter(words).join(" "), 800)
        );
        FileDiagnostic::of_file(
            file,
            Reason::ToolFailed,
            message,
            format!("put that right or, {otherwise}"),
        )
    }
}
