//! What goes wrong, and the kubelet's part in putting it right.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde_json::json;
use testkit::link::Replies;
use testkit::process::Process;
use testkit::traffic::Fate;
use testkit::world::World;
use tokio::time::sleep;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    KillFunction,
    KillProvider,
    KillApiServer,
    SealVault,
    RevokeTokens,
    DelayReplies,
    DropReplies,
    DropCloudReplies,
}

const ALL: [Fault; 8] = [
    Fault::KillFunction,
    Fault::KillProvider,
    Fault::KillApiServer,
    Fault::SealVault,
    Fault::RevokeTokens,
    Fault::DelayReplies,
    Fault::DropReplies,
    Fault::DropCloudReplies,
];

pub struct Faults<'a> {
    world: &'a World,
    rng: RefCell<Rng>,
    /// The process that is being kept down.
    down: Cell<Option<u32>>,
    is_relenting: Cell<bool>,
}

impl<'a> Faults<'a> {
    pub fn new(world: &'a World, rng: Rng) -> Self {
        Self {
            world,
            rng: rng.into(),
            down: Cell::new(None),
            is_relenting: Cell::new(false),
        }
    }

    /// Makes the round under way the last.
    pub fn relent(&self) {
        self.is_relenting.set(true);
    }

    /// Rounds of every fault in a random order, each followed by a calm in which to get on. Says
    /// what struck.
    pub async fn strike(&self) -> Result<String> {
        let mut counts = BTreeMap::<Fault, u32>::new();
        while !self.is_relenting.get() {
            let mut round = ALL;
            self.rng.borrow_mut().shuffle(&mut round);
            for fault in round {
                self.one(fault)
                    .await
                    .with_context(|| format!("{fault:?}"))?;
                *counts.entry(fault).or_default() += 1;
                sleep(self.seconds(2.0, 6.0)).await;
            }
        }
        let disturbed: u32 = self.links()?.iter().map(|link| link.disturbed()).sum();
        ensure!(disturbed > 0, "no reply was ever delayed or dropped");
        Ok(format!(
            "{counts:?}; {disturbed} replies were delayed or dropped"
        ))
    }

    /// Starts again whatever has ended: a provider that loses its Lease ends by itself.
    pub async fn supervise(&self) -> Result<()> {
        loop {
            for process in [
                &self.world.function,
                &self.world.provider,
                self.world.server.process(),
            ] {
                if self.down.get() != Some(process.id()) && process.exit_status().is_some() {
                    process.revive()?;
                }
            }
            sleep(Duration::from_millis(200)).await;
        }
    }

    async fn one(&self, fault: Fault) -> Result<()> {
        let (world, length) = (self.world, self.seconds(1.0, 5.0));
        match fault {
            Fault::KillFunction => self.keep_down(&world.function, length).await,
            Fault::KillProvider => self.keep_down(&world.provider, length).await,
            Fault::KillApiServer => {
                self.keep_down(world.server.process(), length).await;
                world.server.wait_until_ready().await?;
            }
            Fault::SealVault => {
                world.vault.seal().await?;
                sleep(length).await;
                world.vault.unseal().await?;
            }
            Fault::RevokeTokens => drop(
                world
                    .vault
                    .write("sys/leases/revoke-prefix/auth/approle", json!({}))
                    .await?,
            ),
            Fault::DelayReplies => {
                self.disturb(Replies::Delayed(self.seconds(0.2, 2.0)), length)
                    .await?
            }
            Fault::DropReplies => self.disturb(Replies::Dropped { one_in: 4 }, length).await?,
            Fault::DropCloudReplies => {
                self.answer_cloud_writes(Fate::Dropped);
                sleep(length).await;
                self.answer_cloud_writes(Fate::Sent);
            }
        }
        Ok(())
    }

    async fn keep_down(&self, process: &Process, length: Duration) {
        self.down.set(Some(process.id()));
        process.kill();
        sleep(length).await;
        self.down.set(None);
        // Until the supervisor has been round.
        while process.exit_status().is_some() {
            sleep(Duration::from_millis(50)).await;
        }
    }

    async fn disturb(&self, replies: Replies, length: Duration) -> Result<()> {
        self.links()?.iter().for_each(|link| link.set(replies));
        sleep(length).await;
        self.links()?
            .iter()
            .for_each(|link| link.set(Replies::Prompt));
        Ok(())
    }

    /// The clouds carry out each write either way.
    fn answer_cloud_writes(&self, fate: Fate) {
        for log in self.world.clusters.native.traffic() {
            log.on_write("", move |_| fate);
        }
    }

    fn links(&self) -> Result<[&testkit::link::Link; 3]> {
        let links = self
            .world
            .links
            .as_ref()
            .context("the hub does not expect faults")?;
        Ok([
            &links.crossplane_to_function,
            &links.provider_to_hub,
            &links.provider_to_vault,
        ])
    }

    fn seconds(&self, least: f64, most: f64) -> Duration {
        Duration::from_secs_f64(least + (most - least) * self.rng.borrow_mut().f64())
    }
}
