//! Child processes and temporary folders that never outlive the test binary.
//!
//! `Drop` does not run for statics or when the binary is killed. So each has a watchdog: a shell
//! that reads a pipe from this process and cleans up when the pipe closes, however that came about.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};

use crate::wait::{self, Hopeless};

const PROXY_VARIABLES: [&str; 6] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
];
const KILL: &str = r#"kill -9 "$1""#;
const TAIL_LINES: usize = 30;

struct Watchdog(Child);

impl Watchdog {
    /// Runs `cleanup`, with `subject` as `$1`, if this process ends before the watchdog is dropped.
    fn arm(cleanup: &str, subject: impl AsRef<OsStr>) -> Result<Self> {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &format!("read -r _; {cleanup}"), "watchdog"])
            .arg(subject);
        // A group of its own, so that it survives Ctrl-C.
        shell
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        Ok(Self(shell.spawn().context("cannot start sh")?))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A temporary folder that is removed even when it is kept in a static.
pub struct Scratch {
    folder: tempfile::TempDir,
    _watchdog: Watchdog,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("slipway-")
            .tempdir()
            .context("cannot make a temporary folder")?;
        // The pause lets the processes that write here be killed first.
        let watchdog = Watchdog::arm(r#"sleep 1; rm -rf -- "$1""#, folder.path())?;
        Ok(Self {
            folder,
            _watchdog: watchdog,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a file in the folder and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(self.path()))?;
        std::fs::write(&path, contents)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

/// A running program with its output captured. Dropping it kills it, and during a panic also prints
/// the end of its log.
pub struct Process {
    name: String,
    log: PathBuf,
    /// Whether it leads a process group, all of which ends with it.
    is_group: bool,
    state: Mutex<State>,
    _scratch: Scratch,
}

struct State {
    child: Child,
    watchdog: Option<Watchdog>,
    command: Option<Command>,
}

impl Process {
    /// Starts the command. Proxy variables are not inherited: all that a test talks to is on
    /// loopback.
    pub fn spawn(name: &str, command: &mut Command) -> Result<Self> {
        Self::start(name, command, false)
    }

    fn start(name: &str, command: &mut Command, is_group: bool) -> Result<Self> {
        for variable in PROXY_VARIABLES {
            if command.get_envs().all(|(set, _)| set != variable) {
                command.env_remove(variable);
            }
        }
        let scratch = Scratch::new()?;
        let log = scratch.path().join("log");
        let output = File::options().create(true).append(true).open(&log)?;
        command
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output);
        let child = command
            .spawn()
            .with_context(|| format!("cannot start {name} ({:?})", command.get_program()))?;
        let process = Self {
            name: name.into(),
            log,
            is_group,
            state: Mutex::new(State {
                child,
                watchdog: None,
                command: None,
            }),
            _scratch: scratch,
        };
        process.watch()?;
        Ok(process)
    }

    /// Like [`Self::spawn`], for a process that [`Self::revive`] can start again.
    pub fn revivable(name: &str, mut command: Command) -> Result<Self> {
        let process = Self::spawn(name, &mut command)?;
        process.state().command = Some(command);
        Ok(process)
    }

    /// Like [`Self::revivable`], for a process whose children must end when it is killed, as they
    /// do in a container.
    pub fn group(name: &str, mut command: Command) -> Result<Self> {
        let process = Self::start(name, command.process_group(0), true)?;
        process.state().command = Some(command);
        Ok(process)
    }

    /// Starts the process again if it has ended, as a kubelet would. Its log goes on.
    pub fn revive(&self) -> Result<()> {
        if self.exit_status().is_none() {
            return Ok(());
        }
        let mut state = self.state();
        state.child = state
            .command
            .as_mut()
            .context("it was not started as revivable")?
            .spawn()?;
        drop(state);
        self.watch()
    }

    fn watch(&self) -> Result<()> {
        let watchdog = Watchdog::arm(
            KILL,
            format!("{}{}", if self.is_group { "-" } else { "" }, self.id()),
        )?;
        self.state().watchdog = Some(watchdog);
        Ok(())
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn id(&self) -> u32 {
        self.state().child.id()
    }

    /// Everything written to stdout and stderr so far.
    pub fn logs(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// The last lines of the log, under a heading.
    pub fn tail(&self) -> String {
        let logs = self.logs();
        let lines: Vec<_> = logs.lines().collect();
        format!(
            "--- end of the log of {}\n{}",
            self.name,
            lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
        )
    }

    /// How the process ended, or `None` while it runs.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        let mut state = self.state();
        let status = state.child.try_wait().ok().flatten()?;
        // The id is free for reuse from here on.
        self.end_group(&state);
        state.watchdog = None;
        Some(status)
    }

    /// Fails once the process has ended, with an error that also ends a [`wait`].
    pub fn ensure_running(&self) -> Result<()> {
        match self.exit_status() {
            None => Ok(()),
            Some(status) => Err(Hopeless(format!(
                "{} ended with {status}\n{}",
                self.name,
                self.tail()
            ))
            .into()),
        }
    }

    /// Waits until something accepts connections on this loopback port.
    pub async fn wait_for_port(&self, port: u16) -> Result<()> {
        wait::until(&format!("{} to listen", self.name), || async {
            self.ensure_running()?;
            tokio::net::TcpStream::connect(("127.0.0.1", port))
                .await
                .with_context(|| self.tail())
                .map(drop)
        })
        .await
    }

    /// Waits for the process to end by itself.
    pub async fn wait_for_exit(&self) -> Result<ExitStatus> {
        wait::until(&format!("{} to end", self.name), || async {
            self.exit_status().with_context(|| self.tail())
        })
        .await
    }

    /// Sends a signal, named as for `kill -s`.
    pub fn signal(&self, signal: &str) -> Result<()> {
        self.ensure_running()?;
        let sent = Command::new("sh")
            .args([
                "-c",
                r#"kill -s "$1" "$2""#,
                "kill",
                signal,
                &self.id().to_string(),
            ])
            .status()?;
        ensure!(sent.success(), "cannot send {signal} to {}", self.name);
        Ok(())
    }

    /// Sends SIGTERM and waits for the process to end.
    pub async fn terminate(&self) -> Result<ExitStatus> {
        self.signal("TERM")?;
        self.wait_for_exit().await
    }

    /// Ends the process at once, as a crash would. Its log stays readable.
    pub fn kill(&self) {
        let mut state = self.state();
        self.end_group(&state);
        let _ = state.child.kill();
        state.watchdog = None;
        let _ = state.child.wait();
    }

    fn end_group(&self, state: &State) {
        if self.is_group && state.watchdog.is_some() {
            let group = format!("-{}", state.child.id());
            let _ = Command::new("sh")
                .args(["-c", KILL, "kill", &group])
                .stderr(Stdio::null())
                .status();
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("{}", self.tail());
        }
    }
}
