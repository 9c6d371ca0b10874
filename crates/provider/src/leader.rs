//! Leader election on a Lease.
//!
//! Every write names the version that it read, so two candidates cannot both win. No clocks are
//! compared: a Lease has expired when a candidate has seen it unchanged for its whole duration. A
//! leader that cannot renew the Lease stops after two thirds of that duration, before any other
//! candidate may start. A missing Lease may have been deleted while a leader is running, so a
//! candidate also waits two thirds of the duration before it creates one.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use k8s_openapi::jiff::Timestamp;
use kube::Api;
use kube::api::PostParams;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::Error;
use crate::runtime::jitter;

const NAME: &str = "provider-slipway";

pub(super) struct Candidate {
    api: Api<Lease>,
    identity: String,
    duration: Duration,
    /// The Lease as it was last seen, and the time since which it has been unchanged.
    seen: Option<(Option<LeaseSpec>, Instant)>,
    is_leading: bool,
    /// When the last successful claim started.
    claimed_at: Instant,
}

impl Candidate {
    pub fn new(kube: kube::Client, namespace: &str, duration: Duration) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| NAME.into());
        let identity = format!("{host}_{:016x}", fastrand::u64(..));
        let api = Api::namespaced(kube, namespace);
        Self {
            api,
            identity,
            duration,
            seen: None,
            is_leading: false,
            claimed_at: Instant::now(),
        }
    }

    /// Completes when this process leads.
    pub async fn acquire(&mut self) {
        tracing::info!(identity = self.identity, "waiting to lead");
        while self.attempt().await != Some(true) {
            sleep(jitter(self.duration / 15)).await;
        }
        self.is_leading = true;
        tracing::info!(identity = self.identity, "leading");
    }

    /// Renews the Lease, and completes when it is lost.
    pub async fn renew_until_lost(&mut self) {
        loop {
            let deadline = self.claimed_at + self.duration * 2 / 3;
            let renewal = async {
                sleep(self.duration / 6).await;
                self.attempt().await
            };
            if matches!(
                timeout_at(deadline, renewal).await,
                Err(_) | Ok(Some(false))
            ) {
                return;
            }
        }
    }

    /// Lets another candidate take over at once. If this fails, the other candidate waits until the
    /// Lease expires.
    pub async fn release(&self) {
        let release = async {
            let mut lease = self.api.get(NAME).await?;
            if lease
                .spec
                .as_mut()
                .and_then(|spec| spec.holder_identity.take_if(|id| *id == self.identity))
                .is_some()
            {
                self.api
                    .replace(NAME, &PostParams::default(), &lease)
                    .await?;
            }
            kube::Result::<()>::Ok(())
        };
        if !matches!(timeout(self.duration / 6, release).await, Ok(Ok(()))) {
            tracing::warn!("cannot release the Lease");
        }
    }

    /// Tries to take or renew the Lease. Returns whether this process holds it, or `None` after a
    /// conflict or a failed request.
    async fn attempt(&mut self) -> Option<bool> {
        let begun = Instant::now();
        match timeout(self.duration / 3, self.claim()).await {
            Ok(Ok(held)) => {
                if held {
                    self.claimed_at = begun;
                }
                return Some(held);
            }
            Ok(Err(kube::Error::Api(status))) if status.code == 409 => {}
            Ok(Err(error)) => tracing::warn!("{}", Error::kube("claim the Lease", &error)),
            Err(_) => tracing::warn!("cannot claim the Lease: the API server does not answer"),
        }
        None
    }

    async fn claim(&mut self) -> kube::Result<bool> {
        let existing = self.api.get_opt(NAME).await?;
        let mut spec = existing
            .as_ref()
            .and_then(|lease| lease.spec.clone())
            .unwrap_or_default();
        let now = MicroTime(Timestamp::now());
        if spec.holder_identity.as_ref() != Some(&self.identity) {
            if self.may_have_other_leader(existing.as_ref().map(|_| &spec)) {
                return Ok(false);
            }
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time = Some(now.clone());
            spec.lease_transitions = Some(
                spec.lease_transitions
                    .map_or(0, |count| count.saturating_add(1)),
            );
        }
        spec.renew_time = Some(now);
        spec.lease_duration_seconds = Some(self.duration.as_secs_f64().ceil() as i32);
        let spec = Some(spec);
        let params = PostParams::default();
        match existing {
            Some(lease) => {
                self.api
                    .replace(NAME, &params, &Lease { spec, ..lease })
                    .await?
            }
            None => {
                let metadata = ObjectMeta {
                    name: Some(NAME.into()),
                    ..ObjectMeta::default()
                };
                self.api.create(&params, &Lease { metadata, spec }).await?
            }
        };
        Ok(true)
    }

    /// Whether another process may be the leader. `spec` is `None` if the Lease does not exist.
    fn may_have_other_leader(&mut self, spec: Option<&LeaseSpec>) -> bool {
        self.seen.take_if(|(seen, _)| seen.as_ref() != spec);
        let (_, since) = self
            .seen
            .get_or_insert_with(|| (spec.cloned(), Instant::now()));
        let Some(spec) = spec else {
            return !self.is_leading && since.elapsed() < self.duration * 2 / 3;
        };
        let duration = Duration::from_secs(
            spec.lease_duration_seconds
                .unwrap_or(0)
                .unsigned_abs()
                .into(),
        );
        spec.holder_identity
            .as_ref()
            .is_some_and(|holder| !holder.is_empty())
            && since.elapsed() < duration
    }
}
