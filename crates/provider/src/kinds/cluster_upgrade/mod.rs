//! ClusterUpgrade: raises a cluster's version through its ClusterVersion.
//!
//! The version is a floor. An upgrade that somebody else has started is waited for, and a cluster
//! that is further is left there.

mod cluster_version;
mod gates;
mod identities;
mod next;
mod workers;

use serde_json::Value;
use slipway_api::Reason;
use slipway_api::provider::{ClusterUpgrade, VaultEntryRef};
use slipway_api::version::Version;
use slipway_clients::spoke::Session;

use self::cluster_version::ClusterVersion;
use self::next::Next;
use super::cluster::Problem;
use super::day_two::{self, Due};
use crate::Error;
use crate::runtime::{Context, ExternalClient, Observation};
use crate::spoke::credential::{self, UsesEntry};

type Cx = Context<ClusterUpgrade>;

pub(super) struct ClusterUpgrades;

/// A merge patch of one object, which fails if the object has changed since it was `read`.
pub(super) struct Write {
    path: &'static str,
    read: Value,
    patch: Value,
    /// The event that tells of it.
    what: String,
}

impl ExternalClient for ClusterUpgrades {
    type Resource = ClusterUpgrade;
    type Plan = Option<Due<Write>>;

    fn external_name(upgrade: &ClusterUpgrade) -> String {
        format!("{}#version", upgrade.spec.for_provider.cluster.credentials)
    }

    async fn observe(&self, cx: &mut Cx) -> Result<Observation<Self::Plan>, Error> {
        if cx.is_terminating() {
            cx.event(Reason::LeftInPlace, "left the cluster's version as it is");
            return Ok(Observation::absent(None));
        }
        cx.at_provider.failure = None;
        let due = find_due(cx).await;
        due.map(Due::into_observation)
            .map_err(|problem| problem.record(&mut cx.at_provider.failure))
    }

    async fn update(&self, cx: &mut Cx, plan: Self::Plan) -> Result<(), Error> {
        let Some(due) = plan else { return Ok(()) };
        let done = carry_out(cx, due).await;
        done.map_err(|problem| problem.record(&mut cx.at_provider.failure))
    }

    async fn delete(&self, _: &mut Cx, _: Self::Plan) -> Result<(), Error> {
        Ok(())
    }

    async fn maintain(&self, cx: &mut Cx) {
        credential::maintain(cx, &cluster_entry(cx)).await;
    }

    async fn on_deleted(&self, cx: &mut Cx) {
        credential::remove_if_last_user(cx, &cluster_entry(cx)).await;
    }
}

impl UsesEntry for ClusterUpgrade {
    fn uses_entry(&self, entry: &VaultEntryRef) -> bool {
        self.spec.for_provider.cluster.credentials == *entry
    }
}

fn cluster_entry(cx: &Cx) -> VaultEntryRef {
    cx.resource.spec.for_provider.cluster.credentials.clone()
}

async fn find_due(cx: &mut Cx) -> Result<Due<Write>, Problem> {
    let session = day_two::connect(cx, &cx.resource.spec.for_provider.cluster).await?;
    let (mut writes, mut problem, mut progress) = (Vec::new(), None, None);
    match decide(cx, &session).await? {
        Next::Nothing => {}
        Next::Wait(reason, message) => progress = Some((reason, message)),
        Next::Write(write) => writes.push(write),
        Next::Report(found) => problem = Some(found),
    }
    day_two::show_progress(cx, progress);
    Ok(Due {
        session,
        writes,
        problem,
    })
}

async fn decide(cx: &mut Cx, session: &Session) -> Result<Next, Problem> {
    let cluster = ClusterVersion::read(session).await?;
    let seen = cx.at_provider.worker_version.as_deref();
    let workers = workers::observe(session, &cluster, seen.and_then(Version::read)).await?;
    cx.at_provider.version = Some(cluster.completed.to_string());
    cx.at_provider.worker_version = Some(workers.version.to_string());
    next::decide(&cx.resource.spec.for_provider, session, &cluster, workers).await
}

async fn carry_out(cx: &mut Cx, due: Due<Write>) -> Result<(), Problem> {
    for write in due.writes {
        let result = due
            .session
            .patch(write.path, &write.read, write.patch)
            .await;
        if result.is_ok() {
            cx.event(Reason::UpdatedExternalResource, write.what);
        }
        day_two::unless_raced(result)?;
    }
    due.problem.map_or(Ok(()), Err)
}
