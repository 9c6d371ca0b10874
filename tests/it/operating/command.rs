//! Runs the real binary, with nothing of this machine's environment.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::kube::{ApiServer, Ref};
use testkit::process::Scratch;
use testkit::{repo, tools, wait};
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

/// Someone at a terminal, with a kubeconfig and perhaps more.
#[derive(Clone, Default)]
pub struct User {
    environment: Vec<(&'static str, OsString)>,
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub struct Watch {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    _home: Scratch,
}

impl User {
    pub fn of(kubeconfig: PathBuf) -> Self {
        Self::default().with("KUBECONFIG", kubeconfig)
    }

    /// A service account that has a ClusterRole in its own namespace or, with `everywhere`, in all.
    pub async fn bound_to(
        server: &ApiServer,
        role: &str,
        namespace: &str,
        everywhere: bool,
    ) -> Result<Self> {
        let (kube, name) = (
            server.admin()?,
            format!("{namespace}-{}", role.replace(':', "-")),
        );
        kube.create_namespace(namespace).await?;
        let mut binding = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": if everywhere { "ClusterRoleBinding" } else { "RoleBinding" },
            "metadata": {"name": name},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": name}],
        });
        if !everywhere {
            binding["metadata"]["namespace"] = namespace.into();
        }
        kube.apply(&binding).await?;
        let client = server.with_token(&kube.service_account_token(namespace, &name).await?)?;
        let any_claim = Ref::namespaced(
            "crossplane.redhat-cop.com/v1alpha1",
            "Aro",
            namespace,
            "any",
        );
        wait::until("the binding to take effect", || client.get(&any_claim)).await?;
        Ok(Self::of(
            server.service_account_kubeconfig(namespace, &name).await?,
        ))
    }

    pub fn with(&self, name: &'static str, value: impl Into<OsString>) -> Self {
        Self {
            environment: self
                .environment
                .iter()
                .cloned()
                .chain([(name, value.into())])
                .collect(),
        }
    }

    fn command(&self, line: &str, home: &Path) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_slipway"));
        command
            .env_clear()
            .env("HOME", home)
            .envs(self.environment.iter().cloned());
        command
            .args(line.split_whitespace())
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    /// `slipway`, with these words after it.
    pub async fn run(&self, line: &str) -> Result<Run> {
        let home = Scratch::new()?;
        let output = self.command(line, home.path()).output().await?;
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Run {
            code: output.status.code(),
            stdout,
            stderr,
        })
    }

    /// What a command that has to succeed prints.
    pub async fn text(&self, line: &str) -> Result<String> {
        let run = self.run(line).await?;
        ensure!(run.code == Some(0), "{line}: {run:?}");
        Ok(run.stdout)
    }

    pub async fn json(&self, line: &str) -> Result<Value> {
        Ok(serde_json::from_str(
            &self.text(&format!("{line} -o json")).await?,
        )?)
    }

    /// The command must fail with these words and a remedy, print nothing, and give no secret away.
    pub async fn is_refused(&self, line: &str, saying: &str) -> Result<()> {
        let run = self.run(line).await?;
        let is_explained = run.stderr.contains(saying) && run.stderr.contains("remedy: ");
        ensure!(
            run.code == Some(1) && run.stdout.is_empty() && is_explained,
            "{line}: wanted {saying:?} of {run:?}"
        );
        run.holds_no_secret()
    }

    pub fn watch(&self, line: &str) -> Result<Watch> {
        let home = Scratch::new()?;
        let mut command = self.command(&format!("{line} --watch --interval 300ms"), home.path());
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        Ok(Watch {
            lines: BufReader::new(child.stdout.take().context("no pipe")?).lines(),
            child,
            _home: home,
        })
    }
}

impl Run {
    /// The tests' own secrets all have one word in them; the others are Vault's and Kubernetes'
    /// tokens.
    pub fn holds_no_secret(&self) -> Result<()> {
        let all = format!("{}{}", self.stdout, self.stderr);
        ensure!(
            !["canary", "Canary", "hvs.", "eyJ"]
                .iter()
                .any(|sign| all.contains(sign)),
            "a secret shows in {all}"
        );
        Ok(())
    }
}

impl Watch {
    /// `None` once the command has ended.
    pub async fn line(&mut self) -> Result<Option<String>> {
        Ok(
            tokio::time::timeout(3 * wait::DEADLINE, self.lines.next_line())
                .await
                .context("the watch is silent")??,
        )
    }

    /// Stops reading, as `head` does.
    pub fn close(self) -> impl Future<Output = Result<Run>> {
        drop(self.lines);
        async move {
            let output =
                tokio::time::timeout(wait::DEADLINE, self.child.wait_with_output()).await??;
            Ok(Run {
                code: output.status.code(),
                stdout: String::new(),
                stderr: String::from_utf8(output.stderr)?,
            })
        }
    }
}

/// Whether the real kubectl, with this kubeconfig, may read what only an admin may.
pub async fn is_admins(kubeconfig: &str) -> Result<bool> {
    let files = Scratch::new()?;
    let mut kubectl = Command::from(tools::command("kubectl")?);
    kubectl
        .env_clear()
        .env("HOME", files.path())
        .env("KUBECONFIG", files.write("kubeconfig", kubeconfig)?);
    // Not `auth can-i`, which sends protobuf: the stand-in for OpenShift's login passes on only
    // JSON.
    let output = kubectl
        .args(["get", "--raw", "/api/v1/namespaces/kube-system/secrets"])
        .output()
        .await?;
    Ok(output.status.success())
}

/// What each console block of a page shows `slipway <line>` to print.
pub fn shown_in(page: &str, line: &str) -> Result<Vec<String>> {
    let page = std::fs::read_to_string(repo::path(page))?;
    let prompt = format!("$ slipway {line}\n");
    let output = |rest: &str| {
        let lines = rest
            .lines()
            .take_while(|line| !line.starts_with("$ ") && !line.starts_with("```"));
        lines.map(|line| format!("{line}\n")).collect()
    };
    Ok(page.split(&prompt).skip(1).map(output).collect())
}

/// The manual must show this output for the command, and so must the README if it shows the command
/// at all.
pub fn is_documented(line: &str, printed: &str) -> Result<()> {
    let shown = shown_in("docs/operating/inspecting.md", line)?;
    ensure!(
        !shown.is_empty(),
        "docs/operating/inspecting.md does not show `slipway {line}`, which prints:\n{printed}"
    );
    for shown in shown.iter().chain(&shown_in("README.md", line)?) {
        ensure!(
            ageless(shown) == ageless(printed),
            "`slipway {line}` is shown as:\n{shown}but prints:\n{printed}"
        );
    }
    Ok(())
}

/// The words of each line. An age depends on the machine, and the padding on the age.
pub fn ageless(text: &str) -> Vec<String> {
    let is_age = |word: &str| {
        word.trim_start_matches('(')
            .strip_suffix(['s', 'm', 'h', 'd'])
            .is_some_and(|it| it.parse::<u32>().is_ok())
    };
    let words = |line: &str| {
        Vec::from_iter(
            line.split_whitespace()
                .map(|it| if is_age(it) { "AGE" } else { it }),
        )
        .join(" ")
    };
    text.trim_end().lines().map(words).collect()
}
