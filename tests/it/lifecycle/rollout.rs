//! One line of the settings patches twelve clusters in three waves. The test plays the clouds, and
//! judges each start by what the clouds have seen.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use testkit::kube::{ApiServer, Ref, condition, is_true, text};
use testkit::openshift::Operators;
use testkit::openshift::operators::Course;
use testkit::vault::Vault;
use testkit::wait::{self, Hopeless};
use testkit::world::{Builder, Clusters, Setup, World};

use super::tenant::{Tenant, until};
use crate::journey::order::{belongs_to, cluster_name};
use crate::scenario;

const WAVES: [&str; 3] = ["dev", "staging", "prod"];
const OLD: &str = "4.19.20";
const NEW: &str = "4.19.21";
const MAX_CONCURRENT: usize = 2;
const SOAK: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_secs(3);
/// Its window is closed until the test moves it.
const LATE: &str = "staging-d";
/// It is asleep throughout.
const SLEEPER: &str = "prod-a";

struct Member {
    tenant: Tenant,
    wave: usize,
    /// The cluster's name in its cloud.
    name: String,
    /// `None` on ROSA.
    operators: Option<Operators>,
    has_begun: bool,
    /// From then on, its cloud finishes whatever it is asked.
    let_finish_at: Option<Instant>,
}

struct Fleet {
    hub: World,
    members: Vec<Member>,
    /// When the late cluster's window opens.
    opens_at: Timestamp,
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager, kubectl, vault and moto"]
async fn twelve_clusters_are_patched_in_waves_and_none_starts_out_of_turn() -> Result<()> {
    let _turn = scenario::BUSY_HUB.lock().await;
    let mut fleet = Fleet::start().await?;
    let outcome = fleet.run().await;
    if outcome.is_err() {
        eprintln!("{}", fleet.hub.diagnosis());
    }
    outcome
}

fn window_from(start: Timestamp) -> Value {
    json!({"start": start.strftime("%H:%M").to_string(), "duration": "6h", "timeZone": "UTC"})
}

impl Member {
    async fn claim(hub: &World, wave: usize, letter: char) -> Result<Self> {
        let namespace = format!("{}-{letter}", WAVES[wave]);
        // The quick stand-in for Workspaces applies only once, so it cannot upgrade a ROSA cluster.
        let (kind, builder) = match letter {
            'c' if wave != 1 => ("Aro", Builder::Workspace),
            'c' => ("Aro", Builder::Native),
            _ => ("Rosa", Builder::Native),
        };
        let mut tenant = Tenant::built_by(builder, kind, &namespace)?;
        let hours = if namespace == LATE { 12 } else { -1 };
        let spec = &mut tenant.manifest["spec"];
        spec["version"] = "4.19".into();
        spec["fleetLabels"] = json!({"environment": WAVES[wave]});
        spec["maintenanceWindow"] =
            window_from(Timestamp::now() + SignedDuration::from_hours(hours));
        let mut operators = None;
        if kind == "Aro" {
            let own = operators.insert(hub.own_aro_cluster(&namespace, OLD, 3).await?);
            own.knobs(|knobs| knobs.control_plane = Course::Stalls);
        } else {
            spec["zones"] = json!(["euw1-az1"]);
        }
        if namespace == SLEEPER {
            spec["machinePools"] = json!({"apps": {"count": 3}});
            spec["activeHours"] = window_from(Timestamp::now() + SignedDuration::from_hours(12));
        }
        tenant.build(hub).await?;
        Ok(Self {
            name: cluster_name(&hub.mirror, &tenant.claim)?,
            tenant,
            wave,
            operators,
            has_begun: false,
            let_finish_at: None,
        })
    }

    async fn is_asked_to_upgrade(&self, hub: &World) -> Result<bool> {
        Ok(match &self.operators {
            Some(operators) => operators.history().await?.iter().any(|it| it == NEW),
            None => {
                let writes = hub.clusters.native.ocm.writes(&self.name);
                writes.iter().any(|it| it.contains("upgrade_policies"))
            }
        })
    }

    fn claim_now(&self, hub: &World) -> Arc<Value> {
        hub.mirror.get(&self.tenant.claim).unwrap_or_default()
    }

    fn is_finished(&self, hub: &World) -> bool {
        let claim = self.claim_now(hub);
        claim["status"]["workerVersion"] == NEW && is_true(&claim, "Upgraded")
    }
}

impl Fleet {
    async fn start() -> Result<Self> {
        let vault = Arc::new(Vault::start_tls().await?);
        let (server, clusters) =
            tokio::try_join!(ApiServer::start(), Clusters::start(vault.clone()))?;
        let poll = format!("--poll-interval={}s", POLL.as_secs());
        let setup = Setup {
            // A killed provider's successor would wait for the Lease to run out.
            provider_args: vec!["--leader-election=false".into(), poll],
            ..Setup::default()
        };
        let hub = World::start_with(&crate::BUILT, &setup, server, vault, clusters).await?;
        hub.connect_to_clouds(&["Aro", "Rosa"]).await?;
        let waves = json!([{"environment": WAVES[0]}, {"environment": WAVES[1]}]);
        hub.edit_settings(json!({
            "versions": [OLD],
            "rollout": {"waves": waves, "maxConcurrent": MAX_CONCURRENT, "soak": format!("{}s", SOAK.as_secs())},
            "limits": {"fleetLabels": {"environment": WAVES}},
            "gitops": null,
        }))
        .await?;
        let places =
            (0..WAVES.len()).flat_map(|wave| ('a'..='d').map(move |letter| (wave, letter)));
        let members =
            try_join_all(places.map(|(wave, letter)| Member::claim(&hub, wave, letter))).await?;
        Ok(Self {
            hub,
            members,
            opens_at: Timestamp::MAX,
        })
    }

    async fn run(&mut self) -> Result<()> {
        self.patch_with_the_last_wave_told_first().await?;
        self.a_failed_canary_stops_all_others().await?;
        self.finish_all_but(LATE, 2).await?;
        self.the_last_wave_waits_for_a_closed_window().await?;
        self.finish_all_but("", WAVES.len()).await?;
        for member in &self.members {
            member.tenant.ready(&self.hub).await?;
            member.tenant.nothing_was_ever_deleted(&self.hub)?;
            let pool = self
                .hub
                .clusters
                .native
                .ocm
                .get(&member.name, "node_pools/apps-0");
            ensure!(
                member.tenant.namespace != SLEEPER || pool["replicas"] == 0,
                "it is awake: {pool}"
            );
        }
        self.nothing_is_written(0..self.members.len()).await
    }

    async fn patch_with_the_last_wave_told_first(&mut self) -> Result<()> {
        self.hub.edit_settings(json!({"versions": [NEW]})).await?;
        for member in self.members.iter().rev() {
            super::vault_move::wake(&self.hub, &member.tenant).await?;
            let is_waiting = |claim: &Value| {
                let waiting_for = &claim["status"]["upgrade"]["waitingFor"];
                claim["status"]["wantedVersion"] == NEW
                    && (member.wave == 0 || waiting_for == "Wave" || waiting_for == "Window")
            };
            until(
                &self.hub,
                &member.tenant.claim,
                "the new version",
                is_waiting,
            )
            .await?;
        }
        let has_two =
            |fleet: &Self| fleet.members.iter().filter(|it| it.has_begun).count() == MAX_CONCURRENT;
        self.watch_until("two canaries", has_two).await
    }

    async fn a_failed_canary_stops_all_others(&mut self) -> Result<()> {
        let begun =
            Vec::from_iter((0..self.members.len()).filter(|it| self.members[*it].has_begun));
        // At most one of the two is on ARO.
        let (canary, other) = match self.members[begun[0]].operators {
            None => (begun[0], begun[1]),
            Some(_) => (begun[1], begun[0]),
        };
        let (ocm, name) = (
            self.hub.clusters.native.ocm.clone(),
            self.members[canary].name.clone(),
        );
        ocm.set_upgrade_state(&name, "failed", "An operator is degraded");
        let named = format!(
            "{}/rosa/checkout to {NEW} has failed",
            self.members[canary].tenant.namespace
        );
        let says = |fleet: &Self, index: usize, words: &str| {
            let claim = fleet.members[index].claim_now(&fleet.hub);
            text(&condition(&claim, "Upgraded")["message"]).contains(words)
        };
        let behind = Vec::from_iter(
            (0..self.members.len())
                .filter(|it| !begun.contains(it) && self.members[*it].tenant.namespace != LATE),
        );
        self.watch_until("the failure to show", |fleet| {
            says(fleet, canary, "An operator is degraded")
                && behind.iter().all(|it| says(fleet, *it, &named))
        })
        .await?;

        self.restart_provider()?;
        self.members[other].let_finish_at = Some(Instant::now());
        self.watch_until("the other canary", |fleet| {
            fleet.members[other].is_finished(&fleet.hub)
        })
        .await?;
        self.nothing_is_written(behind.iter().copied()).await?;
        ensure!(
            behind.iter().all(|it| !self.members[*it].has_begun),
            "one started behind the failure"
        );

        // This is the remedy that the claim shows.
        let failed = ocm.list(&name, "control_plane/upgrade_policies").remove(0);
        ocm.remove(
            &name,
            &format!("control_plane/upgrade_policies/{}", text(&failed["id"])),
        );
        Ok(())
    }

    /// Lets each upgrade run until all that could start have had the time to, and kills the provider
    /// once in each wave.
    async fn finish_all_but(&mut self, namespace: &str, waves: usize) -> Result<()> {
        for wave in 0..waves {
            let is_meant = |it: &Member| it.wave == wave && it.tenant.namespace != namespace;
            let mut has_killed = false;
            loop {
                let left = self
                    .members
                    .iter()
                    .filter(|it| is_meant(it) && it.let_finish_at.is_none());
                let expected = left.count().min(MAX_CONCURRENT);
                if expected == 0 {
                    break;
                }
                self.watch_until("the next upgrades", |fleet| fleet.under_way() == expected)
                    .await?;
                if !std::mem::replace(&mut has_killed, true) {
                    self.restart_provider()?;
                    self.watch_for(3 * POLL).await?;
                }
                for member in self.members.iter_mut().filter(|it| it.has_begun) {
                    member.let_finish_at.get_or_insert_with(Instant::now);
                }
            }
            let is_done = |fleet: &Self| {
                fleet
                    .members
                    .iter()
                    .all(|it| !is_meant(it) || it.is_finished(&fleet.hub))
            };
            self.watch_until("the wave to finish", is_done).await?;
        }
        Ok(())
    }

    /// Nothing but the clock tells the function that the window has opened.
    async fn the_last_wave_waits_for_a_closed_window(&mut self) -> Result<()> {
        let soon = Timestamp::now().as_second() + 2 * SOAK.as_secs() as i64;
        self.opens_at = Timestamp::from_second((soon / 60 + 1) * 60)?;
        let late = self.members.iter().find(|it| it.tenant.namespace == LATE);
        let patch = json!({"spec": {"maintenanceWindow": window_from(self.opens_at)}});
        if let Some(late) = late {
            self.hub.kube.patch(&late.tenant.claim, &patch).await?;
        }
        self.watch_until("the late cluster", |fleet| fleet.under_way() == 1)
            .await
    }

    fn restart_provider(&self) -> Result<()> {
        self.hub.provider.kill();
        self.hub.provider.revive()
    }

    fn under_way(&self) -> usize {
        let is_under_way = |it: &&Member| it.has_begun && it.let_finish_at.is_none();
        self.members.iter().filter(is_under_way).count()
    }

    /// One look at the clouds, which fails if a cluster has started out of turn.
    async fn watch(&mut self) -> Result<()> {
        self.hub.ensure_healthy()?;
        for index in 0..self.members.len() {
            let member = &self.members[index];
            if member.let_finish_at.is_some() {
                self.hub.clusters.native.ocm.finish_upgrades(&member.name);
                (member.operators.iter())
                    .for_each(|it| it.knobs(|knobs| knobs.control_plane = Course::Finishes));
            }
            if member.has_begun || !member.is_asked_to_upgrade(&self.hub).await? {
                continue;
            }
            let out_of_turn = |why: &str| Hopeless(format!("{} started {why}", member.name));
            for earlier in self.members.iter().filter(|it| it.wave < member.wave) {
                let has_soaked = earlier.let_finish_at.is_some_and(|at| at.elapsed() >= SOAK);
                ensure!(
                    has_soaked && earlier.is_finished(&self.hub),
                    out_of_turn(&format!("ahead of {}", earlier.name))
                );
            }
            ensure!(
                self.under_way() < MAX_CONCURRENT,
                out_of_turn("as one too many")
            );
            let is_open = member.tenant.namespace != LATE || Timestamp::now() >= self.opens_at;
            ensure!(is_open, out_of_turn("outside its window"));
            self.members[index].has_begun = true;
        }
        Ok(())
    }

    async fn watch_until(&mut self, what: &str, is_reached: impl Fn(&Self) -> bool) -> Result<()> {
        let deadline = Instant::now() + wait::DEADLINE;
        while !is_reached(self) {
            ensure!(
                Instant::now() < deadline,
                "waited in vain for {what}: {:#?}",
                self.upgrades()
            );
            self.watch().await?;
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
        Ok(())
    }

    async fn watch_for(&mut self, length: Duration) -> Result<()> {
        let end = Instant::now() + length;
        self.watch_until("the time to pass", |_| Instant::now() >= end)
            .await
    }

    fn upgrades(&self) -> Vec<String> {
        let line = |it: &Member| {
            format!(
                "{}: {}",
                it.name,
                condition(&it.claim_now(&self.hub), "Upgraded")
            )
        };
        self.members.iter().map(line).collect()
    }

    /// Over several polls, neither the claims of these members nor their objects change.
    async fn nothing_is_written(&mut self, members: impl Iterator<Item = usize>) -> Result<()> {
        let claims = Vec::from_iter(members.map(|it| self.members[it].tenant.claim.clone()));
        self.watch_for(2 * POLL).await?;
        let before = self.hub.mirror.history().len();
        self.watch_for(4 * POLL).await?;
        for change in &self.hub.mirror.history()[before..] {
            let at = Ref::of(&change.object);
            let is_theirs = claims
                .iter()
                .any(|claim| at == *claim || belongs_to(&change.object, claim));
            ensure!(
                !is_theirs,
                "{at} was written: {:#}",
                change.object["status"]
            );
        }
        Ok(())
    }
}
