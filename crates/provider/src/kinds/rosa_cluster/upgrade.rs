//! Upgrades a hosted cluster's control plane to the spec's version, and then its pools.
//!
//! The version is a floor: a cluster that somebody has taken further is left there.

use slipway_api::provider::ControlPlaneType;
use slipway_api::{Reason, version};

use super::steps::{Step, Steps};
use super::{Cx, KnownRosa, make_ours, spec};
use crate::cloud::cluster_manager::{
    Cluster, ClusterManager, Pool, Upgrade, UpgradeState, Upgraded,
};
use crate::kinds::cluster::{Problem, known, look_again_soon, remember};

const FIELD: &str = "version";

/// A change of the upgrade that is scheduled for the control plane or for one pool.
pub(super) struct Request {
    pool: Option<String>,
    cancel: Option<Upgrade>,
    version: Option<String>,
}

/// A version as ROSA reports it, which may be a release candidate's.
fn numbers(version: &str) -> Option<[u32; 3]> {
    version::numbers(version.split('-').next()?)
}

fn is_below(running: Option<&String>, wanted: &str) -> bool {
    running
        .and_then(|running| numbers(running))
        .zip(numbers(wanted))
        .is_some_and(|(running, wanted)| running < wanted)
}

pub(super) fn lags(pool: &Pool, cluster: &Cluster) -> bool {
    cluster
        .version
        .as_ref()
        .is_some_and(|running| is_below(pool.version.as_ref(), running))
}

pub(super) fn oldest(pools: &[&Pool]) -> Option<String> {
    pools
        .iter()
        .filter_map(|pool| pool.version.clone())
        .min_by_key(|version| numbers(version))
}

pub(super) async fn plan(
    cx: &mut Cx,
    manager: &impl ClusterManager,
    cluster: &Cluster,
    pools: &[&Pool],
    steps: &mut Steps,
) -> Result<(), Problem> {
    let wanted = spec(cx).version.clone();
    let due = wanted
        .as_ref()
        .filter(|wanted| is_below(cluster.version.as_ref(), wanted));
    if cluster.control_plane_type == ControlPlaneType::Classic {
        let what = "is above the cluster's, and a Classic cluster's upgrades are not managed";
        steps.report(
            due.map(|_| Problem::invalid(FIELD, what, "upgrade it with `rosa upgrade cluster`")),
        );
        return Ok(());
    }
    // The upgrades on offer depend on the channel.
    if steps.changes_channel() {
        return Ok(());
    }
    let ours = known(cx)?.cloud.upgrade;
    if due.is_some() || ours.is_some() {
        let upgrades = manager
            .upgrades(Upgraded {
                cluster: &cluster.id,
                pool: None,
            })
            .await?;
        let offered = due.is_none_or(|due| cluster.available_upgrades.contains(due));
        match next(None, upgrades, due, ours.as_ref()) {
            Ok(Some(request)) if request.version.is_some() && !offered => {
                steps.report(not_offered(cluster))
            }
            Ok(Some(request)) => steps.push(Step::Upgrade(request)),
            Ok(None) if due.is_none() => {
                drop(remember(cx, |known| known.cloud.upgrade = None).await?)
            }
            Ok(None) => look_again_soon(cx),
            Err(problem) => steps.report(problem),
        }
    }
    // Pools follow the control plane, and never lead it.
    let Some(running) = cluster
        .version
        .as_ref()
        .filter(|_| wanted.is_some() && due.is_none())
    else {
        return Ok(());
    };
    for pool in pools.iter().filter(|pool| lags(pool, cluster)) {
        let upgrades = manager
            .upgrades(Upgraded {
                cluster: &cluster.id,
                pool: Some(&pool.name),
            })
            .await?;
        // An earlier upgrade of a pool is let through, and the next one follows it.
        if upgrades
            .iter()
            .any(|it| it.state == UpgradeState::Scheduled)
        {
            look_again_soon(cx);
            continue;
        }
        match next(Some(&pool.name), upgrades, Some(running), None) {
            Ok(Some(request)) => steps.push(Step::Upgrade(request)),
            Ok(None) => look_again_soon(cx),
            Err(problem) => steps.report(problem),
        }
    }
    Ok(())
}

/// `ours` is the version that this object has scheduled. An upgrade that somebody else has scheduled is never cancelled.
fn next(
    pool: Option<&String>,
    upgrades: Vec<Upgrade>,
    due: Option<&String>,
    ours: Option<&String>,
) -> Result<Option<Request>, Problem> {
    let request = |cancel, version: Option<&String>| Request {
        pool: pool.cloned(),
        cancel,
        version: version.cloned(),
    };
    let mut cancelled = None;
    for upgrade in upgrades {
        let (is_due, is_ours) = (
            Some(&upgrade.version) == due,
            Some(&upgrade.version) == ours,
        );
        match upgrade.state {
            UpgradeState::Running => return Ok(None),
            UpgradeState::Scheduled | UpgradeState::Completed if is_due => return Ok(None),
            UpgradeState::Scheduled if is_ours => return Ok(Some(request(Some(upgrade), None))),
            UpgradeState::Scheduled if due.is_some() => {
                let cause = format!(
                    "somebody has scheduled an upgrade to {}, and ROSA takes one at a time",
                    upgrade.version
                );
                let remedy = "wait for that upgrade, or cancel it with `rosa delete upgrade`";
                return Err(Problem::failed(Reason::UpgradeNotOffered, cause)
                    .remedy(remedy)
                    .at(FIELD));
            }
            UpgradeState::Failed if is_due => {
                let what = pool.map_or("the control plane".to_owned(), |name| {
                    format!("the pool {name}")
                });
                let why = upgrade
                    .explanation
                    .map(|words| format!(": {words}"))
                    .unwrap_or_default();
                let remedy = "remove the cause, and then the failed upgrade with `rosa delete upgrade`. It is then scheduled again";
                let cause = format!(
                    "the upgrade of {what} to {} has failed{why}",
                    upgrade.version
                );
                return Err(Problem::failed(Reason::UpgradeFailed, cause).remedy(remedy));
            }
            UpgradeState::Cancelled if is_due => cancelled = Some(upgrade),
            _ => {}
        }
    }
    Ok(due.map(|_| request(cancelled, due)))
}

fn not_offered(cluster: &Cluster) -> Problem {
    let offered = match &cluster.available_upgrades[..] {
        [] => "none".to_owned(),
        versions => versions.join(", "),
    };
    Problem::failed(
        Reason::UpgradeNotOffered,
        format!("ROSA does not offer this upgrade. On offer: {offered}"),
    )
    .remedy("choose one of those; for the next minor version, set channel to its channel too")
    .at(FIELD)
}

impl Request {
    pub fn describe(&self) -> String {
        let what = self
            .pool
            .as_ref()
            .map_or("the control plane".to_owned(), |name| {
                format!("the pool {name}")
            });
        match &self.version {
            Some(version) => format!("upgrade {what} to {version}"),
            None => format!("cancel the upgrade of {what}"),
        }
    }

    pub async fn carry_out(
        &self,
        cx: &mut Cx,
        manager: &impl ClusterManager,
        cluster: &str,
    ) -> Result<(), Problem> {
        let target = Upgraded {
            cluster,
            pool: self.pool.as_deref(),
        };
        if let Some(upgrade) = &self.cancel {
            manager.cancel_upgrade(target, upgrade).await?;
        }
        let Some(version) = &self.version else {
            return Ok(());
        };
        let refused = |error| {
            Problem::if_rejected(error, |it| {
                it.because(Reason::UpgradeNotOffered)
                    .remedy("choose a version that ROSA accepts")
                    .at(FIELD)
            })
        };
        let gates = manager.gates(target, version).await.map_err(refused)?;
        let minor = version.rsplit_once('.').map_or("", |(minor, _)| minor);
        // A pool goes where the control plane is already, so that step has been agreed to.
        let is_agreed =
            self.pool.is_some() || spec(cx).acknowledge_upgrade_to.as_deref() == Some(minor);
        let open: Vec<&str> = gates
            .iter()
            .filter(|gate| gate.needs_person)
            .map(|gate| gate.description.as_str())
            .collect();
        if !is_agreed && !open.is_empty() {
            let cause = format!(
                "before the upgrade to {version}, ROSA asks you to check this: {}",
                open.join("; ")
            );
            let remedy = format!("check it, and then set acknowledgeUpgradeTo to \"{minor}\"");
            return Err(Problem::failed(Reason::UpgradeNotAcknowledged, cause)
                .remedy(remedy)
                .at("acknowledgeUpgradeTo"));
        }
        for gate in &gates {
            manager.agree(cluster, gate).await?;
        }
        let note = |known: &mut KnownRosa, is_ours: bool| {
            if self.pool.is_none() {
                known.upgrade = is_ours.then(|| version.clone());
            }
        };
        make_ours(cx, note, manager.schedule_upgrade(target, version))
            .await?
            .map_err(refused)
    }
}
