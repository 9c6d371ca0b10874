//! The Workspace runner with real OpenTofu, set up by the shipped runtime's flags, variables and
//! script.
//!
//! With `SLIPWAY_RUNNER` it is the real provider-opentofu. Otherwise a stand-in gives OpenTofu the
//! same commands.

mod commands;
mod pod;
mod real;
mod relay;
mod stand_in;
pub mod substitutes;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

pub use self::pod::{Pod, has_plugin};
pub use self::relay::Relay;
use self::stand_in::StandIn;
use crate::kube::{ApiServer, Mirror, text};
use crate::process::Process;
use crate::repo;

pub const API_VERSION: &str = "opentofu.upbound.io/v1beta1";

/// How a runner's pod ends.
#[derive(Clone, Copy, Debug)]
pub enum Stop {
    /// SIGTERM, and SIGKILL after the grace period.
    Drain,
    /// SIGKILL, as when its node is lost.
    Crash,
}

pub struct Runner {
    engine: Engine,
    pub pod: Arc<Pod>,
}

enum Engine {
    Real(Box<Process>),
    StandIn(StandIn),
}

impl Runner {
    pub async fn start(pod: Pod, server: &ApiServer, mirror: &Mirror) -> Result<Self> {
        let pod = Arc::new(pod);
        let engine = match repo::path_from_env("SLIPWAY_RUNNER") {
            Some(binary) => Engine::Real(real::start(&binary, &pod, server).await?.into()),
            None => Engine::StandIn(StandIn::start(&pod, &server.admin()?, mirror).await?),
        };
        Ok(Self { engine, pod })
    }

    /// The real provider-opentofu, if it is that.
    pub fn process(&self) -> Option<&Process> {
        match &self.engine {
            Engine::Real(process) => Some(process),
            Engine::StandIn(_) => None,
        }
    }

    /// Ends the pod, and with it the work folders.
    pub async fn stop(&self, how: Stop) -> Result<()> {
        let processes = match &self.engine {
            Engine::Real(_) => Vec::new(),
            Engine::StandIn(stand_in) => stand_in.stop(),
        };
        let processes: Vec<&Process> = processes
            .iter()
            .map(Arc::as_ref)
            .chain(self.process())
            .collect();
        if matches!(how, Stop::Drain) {
            // One that has just ended needs no signal.
            processes
                .iter()
                .for_each(|process| drop(process.signal("TERM")));
            let ended =
                futures::future::join_all(processes.iter().map(|process| process.wait_for_exit()));
            drop(tokio::time::timeout(self.pod.grace_period, ended).await);
        }
        processes.iter().for_each(|process| process.kill());
        tokio::time::sleep(Duration::from_millis(200)).await;
        self.pod.empty_volume()
    }

    /// Starts the next pod.
    pub fn resume(&self) -> Result<()> {
        match &self.engine {
            Engine::Real(process) => process.revive(),
            Engine::StandIn(stand_in) => {
                stand_in.resume();
                Ok(())
            }
        }
    }

    /// Runs `tofu` in a Workspace's folder, as a person does with `kubectl exec`.
    pub async fn exec(&self, workspace: &Value, arguments: &[&str]) -> Result<String> {
        let folder = self.pod.volume().join(text(&workspace["metadata"]["uid"]));
        let tofu = commands::Tofu {
            pod: &self.pod,
            caller: "sh",
            folder,
            env: Vec::new(),
            running: &Default::default(),
        };
        tofu.succeed(arguments)
            .await
            .with_context(|| format!("tofu {}", arguments.join(" ")))
    }
}
