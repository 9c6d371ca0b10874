//! The commands that need no hub, as the real binary.

mod foresight;
mod git;
mod habits;
mod plan;
mod portal;
pub mod render;
mod starting;
mod validate;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use testkit::process::Scratch;

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

fn command(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_slipway"));
    command.current_dir(folder).env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

impl Run {
    fn of(command: &mut Command, stdin: impl AsRef<[u8]>) -> Self {
        let mut child = command.spawn().unwrap();
        // It need not read its input.
        let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn objects(&self) -> Vec<Value> {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self.array()
    }

    #[track_caller]
    fn array(&self) -> Vec<Value> {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{}{}", self.stdout, self.stderr))
    }

    #[track_caller]
    fn errors(&self) -> &str {
        assert_eq!((self.code, self.stdout.as_str()), (1, ""), "{}", self.stderr);
        &self.stderr
    }
}

/// `slipway` with these words after it, in the repository.
fn slipway(line: &str, stdin: impl AsRef<[u8]>) -> Run {
    Run::of(command(Path::new(env!("CARGO_MANIFEST_DIR"))).args(line.split_whitespace()), stdin)
}

struct Folder(Scratch);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(Scratch::new().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    fn run(&self, line: &str) -> Run {
        Run::of(command(self.0.path()).args(line.split_whitespace()), "")
    }
}

/// A claim in the namespace `shop`. Its spec starts at line 5.
fn claim(kind: &str, name: &str, spec: &str) -> String {
    let spec: String = spec.lines().map(|line| format!("  {line}\n")).collect();
    format!(
        "apiVersion: crossplane.redhat-cop.com/v1alpha1\nkind: {kind}\nmetadata: {{name: {name}, namespace: shop}}\nspec:\n{spec}"
    )
}

fn rosa(name: &str, more: &str) -> String {
    claim("Rosa", name, &format!("region: eu-west-1\n{more}"))
}

fn aro(name: &str, more: &str) -> String {
    claim(
        "Aro",
        name,
        &format!("location: westeurope\nservicePrincipalSecret: {{secretName: {name}, key: json}}\n{more}"),
    )
}

fn access(name: &str, more: &str) -> String {
    claim("ClusterAccess", name, &format!("clusterRef: {{kind: Rosa, name: web}}\n{more}"))
}

const SETTINGS: &str = include_str!("../../../examples/settings.yaml");

/// The profile of the namespace `shop`, with its data at line 4.
fn profile(data: &str) -> String {
    format!(
        "apiVersion: apiextensions.crossplane.io/v1beta1\nkind: EnvironmentConfig\n\
         metadata: {{name: shop, labels: {{slipway.crossplane.io/namespace: shop}}}}\ndata: {data}\n"
    )
}

/// ROSA's Composition with more in its Input, from line 18 on.
fn composition(input: &str) -> String {
    let input: String = input.lines().map(|line| format!("        {line}\n")).collect();
    format!("{}{input}", include_str!("../../../compositions/rosa/composition.yaml"))
}
