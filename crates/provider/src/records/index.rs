//! Reads and writes the indexes, and so finds out whether this hub may manage the clusters.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::{Api, ResourceExt};
use slipway_api::Reason;
use slipway_api::record_copy::{TAKEOVER_CONFIG_MAP, VaultPlace};
use slipway_clients::vault::{Document, Index, Session};
use tokio::sync::OnceCell;

use super::problem::Problem;
use crate::Error;
use crate::keyed_lock::KeyedLock;
use crate::shared::{Shared, locked};

/// The owner mark of every index.
const OWNER: &str = "provider-slipway";
/// A write may rely on an answer of this age, so that a busy fleet reads its index only this often.
pub(super) const FRESH: Duration = Duration::from_secs(2);

/// A confirmation that is left behind must not let a later mistake take another hub's clusters.
const TAKEOVER_LASTS: SignedDuration = SignedDuration::from_hours(24);

/// Where an installation has an index.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Home {
    pub place: VaultPlace,
    pub installation: String,
}

#[derive(Default)]
pub(super) struct Indexes {
    this_hub: OnceCell<String>,
    locks: KeyedLock,
    readings: Mutex<BTreeMap<Home, Reading>>,
}

struct Reading {
    at: Instant,
    /// `None` if the place has no index yet.
    answer: Result<Option<Arc<Index>>, Problem>,
}

impl Indexes {
    fn recent(
        &self,
        home: &Home,
        max_age: Duration,
    ) -> Option<Result<Option<Arc<Index>>, Problem>> {
        let readings = locked(&self.readings);
        let reading = readings.get(home)?;
        // Whoever waits for a takeover, or for Vault, should not wait for the next poll too.
        let max_age = if reading.answer.is_ok() {
            max_age
        } else {
            FRESH
        };
        (reading.at.elapsed() < max_age).then(|| reading.answer.clone())
    }

    /// The index as it was last read or written.
    pub fn last(&self, home: &Home) -> Option<Arc<Index>> {
        locked(&self.readings).get(home)?.answer.clone().ok()?
    }

    /// The homes at which an index has been seen.
    pub fn homes(&self) -> Vec<Home> {
        let readings = locked(&self.readings);
        let seen = readings
            .iter()
            .filter(|(_, reading)| match &reading.answer {
                Ok(index) => index.is_some(),
                Err(problem) => problem.reason() == Reason::OtherHub,
            });
        seen.map(|(home, _)| home.clone()).collect()
    }

    /// The refusal, if every index of the installation that this hub has read names another hub.
    fn other_hub(&self, installation: &str) -> Option<Problem> {
        let readings = locked(&self.readings);
        let own = readings
            .iter()
            .filter(|(home, _)| home.installation == installation);
        let mut own = own.map(|(_, reading)| &reading.answer);
        if own.clone().any(|answer| matches!(answer, Ok(Some(_)))) {
            return None;
        }
        own.find_map(|answer| {
            answer
                .clone()
                .err()
                .filter(|it| it.reason() == Reason::OtherHub)
        })
    }
}

pub(super) async fn vault(shared: &Shared, place: &VaultPlace) -> Result<Session, Problem> {
    let config = shared.config(&place.provider_config).await?;
    // No record has this name. A change to the login is noticed at the index's next reading.
    let nobody = shared.records.waker.dependent("");
    Ok(shared.vault(&config, &nobody).await?)
}

/// Succeeds if no other hub manages the clusters at this home. The ledger then has all that the
/// index lists. Returns whether there is an index.
pub(super) async fn ensure_managed_here(
    shared: &Shared,
    home: &Home,
    max_age: Duration,
) -> Result<bool, Problem> {
    let indexes = &shared.records.indexes;
    let answer = match indexes.recent(home, max_age) {
        Some(answer) => answer,
        None => {
            let _guard = indexes.locks.lock(format!("{home:?}")).await;
            match indexes.recent(home, max_age) {
                Some(answer) => answer,
                None => remember_reading(
                    shared,
                    home,
                    read_or_take_over(shared, home).await.map(|it| it.value),
                ),
            }
        }
    };
    answer.map(|index| index.is_some())
}

/// Makes the index list what the ledger does. It reads nothing if that was so a moment ago.
pub(super) async fn store(shared: &Shared, home: &Home, max_age: Duration) -> Result<(), Problem> {
    let indexes = &shared.records.indexes;
    let _guard = indexes.locks.lock(format!("{home:?}")).await;
    let wanted = || locked(&shared.records.ledger).of_installation(&home.installation);
    if let Some(answer) = indexes.recent(home, max_age)
        && answer?.is_some_and(|index| index.clusters == wanted())
    {
        return Ok(());
    }
    let Document { slot, value } = match read_or_take_over(shared, home).await {
        Ok(found) => found,
        Err(problem) => return remember_reading(shared, home, Err(problem)).map(drop),
    };
    remember_reading(shared, home, Ok(value.clone()))?;
    let clusters = wanted();
    let index = match value {
        Some(index) if index.clusters == clusters => return Ok(()),
        Some(index) => Index { clusters, ..index },
        None => Index {
            hub: this_hub(shared).await?.clone(),
            since: Timestamp::now(),
            former_hub: None,
            clusters,
        },
    };
    // A write that fails is not remembered, because it says nothing about who manages the clusters.
    let vault = vault(shared, &home.place).await?;
    vault.write_document(&slot, OWNER, &index).await?;
    remember_reading(shared, home, Ok(Some(index))).map(drop)
}

/// Reads the index, and takes it over if the platform team has said so.
async fn read_or_take_over(shared: &Shared, home: &Home) -> Result<Document<Index>, Problem> {
    let (vault, hub) = (vault(shared, &home.place).await?, this_hub(shared).await?);
    let entry = home.place.index_entry(&home.installation);
    let mut found = vault.read_document::<Index>(&entry).await?;
    if let Some(index) = found.value.take_if(|index| index.hub != *hub) {
        let taken = Index {
            since: confirmed_takeover(shared, hub, &index).await?,
            hub: hub.clone(),
            former_hub: Some(index.hub),
            ..index
        };
        vault.write_document(&found.slot, OWNER, &taken).await?;
        tracing::info!("took over the clusters that {entry} lists");
        found = vault.read_document(&entry).await?;
    }
    match &found.value {
        Some(index) if index.hub != *hub => {
            return Err(slipway_clients::vault::Error::Conflict.into());
        }
        Some(index) => locked(&shared.records.ledger).learn(&index.clusters),
        None => {
            // A hub that has been taken over must not start again at a place that is still empty.
            let indexes = &shared.records.indexes;
            locked(&indexes.readings).remove(home);
            if let Some(refusal) = indexes.other_hub(&home.installation) {
                return Err(refusal);
            }
        }
    }
    Ok(found)
}

/// When the platform team let this hub take the index over.
async fn confirmed_takeover(
    shared: &Shared,
    hub: &str,
    index: &Index,
) -> Result<Timestamp, Problem> {
    let namespace = &shared.records.namespace;
    let found = Api::<ConfigMap>::namespaced(shared.kube.clone(), namespace)
        .get_opt(TAKEOVER_CONFIG_MAP)
        .await
        .map_err(|error| Error::kube("look for a takeover", &error))?;
    let names_this_hub = |map: &&ConfigMap| {
        let named = map.data.as_ref().and_then(|data| data.get("hub"));
        named.is_some_and(|named| named.trim() == hub)
    };
    let confirmed_at = found
        .as_ref()
        .filter(names_this_hub)
        .and_then(ResourceExt::creation_timestamp);
    confirmed_at
        .map(|time| time.0)
        .filter(|time| {
            *time > index.since && Timestamp::now().duration_since(*time) < TAKEOVER_LASTS
        })
        .ok_or_else(|| Problem::other_hub(namespace, hub, found.is_some()))
}

/// Remembers a reading. If it differs from the last, every record has something to do, except in an
/// outage, which concerns only those with a change to store.
fn remember_reading(
    shared: &Shared,
    home: &Home,
    read: Result<Option<Index>, Problem>,
) -> Result<Option<Arc<Index>>, Problem> {
    let answer = read.map(|index| index.map(Arc::new));
    let reason = |answer: &Result<_, Problem>| answer.as_ref().err().map(Problem::reason);
    let (now, mut readings) = (reason(&answer), locked(&shared.records.indexes.readings));
    if now == Some(Reason::VaultConflict) {
        readings.remove(home);
        return answer;
    }
    let reading = Reading {
        at: Instant::now(),
        answer: answer.clone(),
    };
    let before = readings.insert(home.clone(), reading);
    drop(readings);
    if before.is_some_and(|before| reason(&before.answer) != now) {
        let must_stop = now.is_some_and(super::fence::calls_for_pause);
        shared.records.wake_where(|summary| {
            summary.reply.problem.is_some() || (must_stop && summary.homes.contains(home))
        });
    }
    answer
}

/// A hub that is built anew has another id. One that is restored from etcd's backup is the same hub.
async fn this_hub(shared: &Shared) -> Result<&String, Error> {
    let read = async || {
        let found = Api::<Namespace>::all(shared.kube.clone())
            .get("kube-system")
            .await;
        let found = found.map_err(|error| Error::kube("read the hub's id", &error))?;
        Ok(found.uid().unwrap_or_default())
    };
    shared.records.indexes.this_hub.get_or_try_init(read).await
}
