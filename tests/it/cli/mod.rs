//! The commands that need no hub, as the real binary.

mod addresses;
mod applications;
mod day_two;
mod git;
mod habits;
mod losses;
mod native;
mod plan;
mod portal;
mod preview;
pub mod render;
mod repositories;
mod rewrites;
mod starting;
mod unreadable;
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
    command
        .current_dir(folder)
        .env_remove("CLICOLOR_FORCE")
        .env_remove("NO_COLOR");
    let own = ["kustomize", "helm"]
        .into_iter()
        .filter_map(|tool| Some(testkit::tools::find(tool)?.parent()?.to_owned()));
    let usual = std::env::var_os("PATH").unwrap_or_default();
    command.env(
        "PATH",
        std::env::join_paths(own.chain(std::env::split_paths(&usual))).unwrap(),
    );
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

impl Run {
    fn of(command: &mut Command, stdin: impl AsRef<[u8]>) -> Self {
        let mut child = command.spawn().unwrap();
        // It need not read its input.
        let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn objects(&self) -> Vec<Value> {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self.array()
    }

    #[track_caller]
    fn array(&self) -> Vec<Value> {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("{}{}", self.stdout, self.stderr))
    }

    #[track_caller]
    fn errors(&self) -> &str {
        assert_eq!(
            (self.code, self.stdout.as_str()),
            (1, ""),
            "{}",
            self.stderr
        );
        &self.stderr
    }
}

/// `slipway` with these words after it, in the repository.
pub fn slipway(line: &str, stdin: impl AsRef<[u8]>) -> Run {
    Run::of(
        command(Path::new(env!("CARGO_MANIFEST_DIR"))).args(line.split_whitespace()),
        stdin,
    )
}

struct Folder(Scratch);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(Scratch::new().unwrap());
        files
            .iter()
            .for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    fn edit(&self, name: &str, old: &str, new: &str) {
        let text = std::fs::read_to_string(self.0.path().join(name)).unwrap();
        assert!(text.contains(old), "{name} lacks {old}");
        self.write(name, text.replace(old, new));
    }

    fn remove(&self, name: &str) {
        let path = self.0.path().join(name);
        if path.is_dir() {
            std::fs::remove_dir_all(path)
        } else {
            std::fs::remove_file(path)
        }
        .unwrap();
    }

    fn run(&self, line: &str) -> Run {
        Run::of(command(self.0.path()).args(line.split_whitespace()), "")
    }

    /// `run`, with only these programs installed.
    fn run_with(&self, tools: &[&str], line: &str) -> Run {
        let bin = Scratch::new().unwrap();
        for tool in tools {
            std::os::unix::fs::symlink(testkit::tools::find(tool).unwrap(), bin.path().join(tool))
                .unwrap();
        }
        Run::of(
            command(self.0.path())
                .env("PATH", bin.path())
                .args(line.split_whitespace()),
            "",
        )
    }

    /// What another program prints in this folder.
    #[track_caller]
    fn tool(&self, tool: &str, line: &str) -> String {
        let mut command = testkit::tools::command(tool).unwrap();
        let output = command
            .current_dir(self.0.path())
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .args(line.split(' '))
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{tool} {line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    fn commit(&self) {
        for line in [
            "init -q",
            "add -A",
            "-c user.name=t -c user.email=t@example.com commit -q --allow-empty -m next",
        ] {
            self.tool("git", line);
        }
    }

    /// Takes back all edits since the last commit.
    fn undo(&self) {
        self.tool("git", "reset -q --hard");
        self.tool("git", "clean -fdq");
    }

    /// `plan --against HEAD` with these words, as `consequence namespace/name` for each claim.
    #[track_caller]
    fn verdicts(&self, line: &str) -> Vec<String> {
        let run = self.run(&format!("plan --against HEAD -o json {line}"));
        let line = |it: &Value| {
            format!("{} {}/{}", it["consequence"], it["namespace"], it["name"]).replace('"', "")
        };
        let verdicts: Vec<String> = run.array().iter().map(line).collect();
        let stops = verdicts.iter().any(|it| {
            ["destroys", "refused", "removesPool"]
                .iter()
                .any(|bad| it.starts_with(bad))
        });
        assert_eq!(run.code, i32::from(stops), "{}", run.stderr);
        verdicts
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
        &format!(
            "location: westeurope\nservicePrincipalSecret: {{secretName: {name}, key: json}}\n{more}"
        ),
    )
}

fn access(name: &str, more: &str) -> String {
    claim(
        "ClusterAccess",
        name,
        &format!("clusterRef: {{kind: Rosa, name: web}}\n{more}"),
    )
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
    let input: String = input
        .lines()
        .map(|line| format!("        {line}\n"))
        .collect();
    format!(
        "{}{input}",
        include_str!("../../../compositions/rosa/composition.yaml")
    )
}
