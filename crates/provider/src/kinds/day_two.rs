//! What ClusterUpgrade and AroMachinePools share.
//!
//! Both change a cluster that works, so neither is unready because of work under way or of an
//! obstacle. Both leave the cluster as it is when they are deleted, so no teardown waits for them.

use serde_json::Value;
use slipway_api::provider::{Managed, PROGRESSING, TargetCluster};
use slipway_api::{Reason, shortened};
use slipway_clients::hub::{Fields, one_line};
use slipway_clients::spoke::{self, Session};

use super::cluster::{Problem, look_again_soon};
use crate::Error;
use crate::runtime::{Context, Observation, Readiness, has_finalizer};
use crate::spoke::{credential, target};

const MAX_QUOTED_CHARS: usize = 600;

/// What is due: first the writes, and then the report of what they cannot put right.
pub(super) struct Due<W> {
    pub session: Session,
    pub writes: Vec<W>,
    pub problem: Option<Problem>,
}

impl<W> Due<W> {
    pub fn into_observation(self) -> Observation<Option<Self>> {
        if self.writes.is_empty() && self.problem.is_none() {
            Observation::current(Readiness::Available, None)
        } else {
            Observation::outdated(Readiness::Available, Some(self))
        }
    }
}

pub(super) async fn connect<R: Managed>(
    cx: &Context<R>,
    cluster: &TargetCluster,
) -> Result<Session, Error> {
    match target::connect(cx, cluster).await? {
        Some(session) => Ok(session),
        None if has_finalizer(&cx.resource) => Err(credential::not_found(&cluster.credentials)),
        None => Err(target::waiting_for_cluster(cluster)),
    }
}

/// Says what is under way, or that nothing is.
pub(super) fn show_progress<R: Managed>(cx: &mut Context<R>, progress: Option<(Reason, String)>) {
    match progress {
        Some((reason, message)) => {
            cx.set_condition(PROGRESSING, true, reason, message);
            look_again_soon(cx);
        }
        None => cx.remove_condition(PROGRESSING),
    }
}

/// The cluster's operators write to the same objects. A write that loses such a race is no
/// failure, because the next reconcile finds it due again.
pub(super) fn unless_raced(result: Result<(), spoke::Error>) -> Result<(), Problem> {
    match result {
        Err(spoke::Error::Refused { status: 409, .. }) => Ok(()),
        result => Ok(result?),
    }
}

/// A text from the cluster, made fit for a message.
pub(super) fn words(text: &Value) -> String {
    shortened(
        one_line(text.text()).trim_end_matches('.'),
        MAX_QUOTED_CHARS,
    )
}

impl From<spoke::Error> for Problem {
    fn from(error: spoke::Error) -> Self {
        Error::from(error).into()
    }
}
