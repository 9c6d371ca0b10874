//! A folder in which OpenTofu runs, as a Workspace's provider would lay it out.

use anyhow::{Result, ensure};
use testkit::process::Scratch;
use testkit::tools::Tofu;

pub struct Workdir {
    tofu: Tofu,
    pub files: Scratch,
}

pub struct Outcome {
    pub code: Option<i32>,
    /// Both streams on one line, since OpenTofu wraps its messages.
    pub text: String,
}

impl Workdir {
    pub fn new(tofu: Tofu, main: &str) -> Result<Self> {
        let workdir = Self {
            tofu,
            files: Scratch::new()?,
        };
        workdir.files.write("main.tf", main)?;
        workdir.succeed(&["init", "-backend=false"])?;
        Ok(workdir)
    }

    pub fn run(&self, arguments: &[&str]) -> Result<Outcome> {
        let output = self
            .tofu
            .command(self.files.path())?
            .args(arguments)
            .env("TF_CLI_ARGS", "-no-color")
            .output()?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Ok(Outcome {
            code: output.status.code(),
            text: text.split_whitespace().collect::<Vec<_>>().join(" "),
        })
    }

    pub fn succeed(&self, arguments: &[&str]) -> Result<String> {
        let outcome = self.run(arguments)?;
        ensure!(
            outcome.code == Some(0),
            "tofu {} failed: {}",
            arguments.join(" "),
            outcome.text
        );
        Ok(outcome.text)
    }

    pub fn fail(&self, arguments: &[&str]) -> Result<String> {
        let outcome = self.run(arguments)?;
        ensure!(
            outcome.code == Some(1),
            "tofu {} should have failed: {}",
            arguments.join(" "),
            outcome.text
        );
        Ok(outcome.text)
    }
}
