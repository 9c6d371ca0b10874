//! Keeps the queue of the rollout: reads where each cluster stands, and answers those that ask to
//! start an upgrade. Only the leading provider runs this, so no two give out the same turn.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::json;
use slipway_api::record_copy::claim_of;
use slipway_api::rollout::{self, Answer, Member, Standing, TURN_KEY, Turn};

use super::claims::{self, ClaimState};
use super::key_of;
use super::record::{self, Summary};
use crate::runtime::with_timeout;
use crate::shared::{Shared, locked};
use crate::{Error, Options};

const TICK: Duration = Duration::from_secs(5);
/// How many polls a request waits for its first turn. One commit can edit many claims, and those
/// of a later wave may arrive first.
const POLLS_TO_GATHER: u32 = 2;

/// What this process knows of a request, beyond what is stored.
struct Seen {
    asked_at: Timestamp,
    since: Instant,
    /// A turn counts from before its write, whose outcome may stay unknown.
    given: Option<Turn>,
}

pub(super) async fn run(shared: &Arc<Shared>, options: &Options) {
    let mut seen = HashMap::new();
    loop {
        let round = answer_requests(shared, &mut seen, options.poll_interval * POLLS_TO_GATHER);
        if let Err(error) = with_timeout(options.timeout, round).await {
            tracing::warn!(%error, "the rollout's queue could not be served; trying again");
        }
        tokio::time::sleep(TICK.min(options.poll_interval)).await;
    }
}

async fn answer_requests(
    shared: &Arc<Shared>,
    seen: &mut HashMap<String, Seen>,
    gathering: Duration,
) -> Result<(), Error> {
    let asks = |summary: &Arc<Summary>| {
        summary
            .standing
            .as_ref()
            .is_some_and(|it| it.request.is_some())
    };
    if !shared.records.summaries().iter().any(asks) {
        seen.clear();
        return Ok(());
    }
    read_changed_records(shared).await?;
    let mut summaries = shared.records.summaries();
    summaries.retain(|it| {
        it.standing.is_some()
            && !it.is_released
            && claims::state(shared, &it.owner) != ClaimState::Terminating
    });
    let mut before = std::mem::take(seen);
    let members = summaries.iter().filter_map(|summary| {
        let standing = summary.standing.clone()?;
        let known = standing.request.as_ref().map(|request| {
            let known = before.remove(&summary.key);
            let known = known.filter(|it| it.asked_at == request.at);
            &*seen
                .entry(summary.key.clone())
                .or_insert(known.unwrap_or(Seen {
                    asked_at: request.at,
                    since: Instant::now(),
                    given: None,
                }))
        });
        let turns = [
            known.and_then(|it| it.given.as_ref()),
            summary.turn.as_ref(),
        ];
        Some(Member {
            claim: claim_of(&summary.owner).to_owned(),
            answer: (turns.into_iter().flatten())
                .find_map(|turn| answer_to(&standing, turn, &summary.uid)),
            is_new: known.is_some_and(|it| it.since.elapsed() < gathering),
            standing,
        })
    });
    let members: Vec<Member> = members.collect();

    for (index, answer) in rollout::answers(&members, Timestamp::now()) {
        let (summary, standing) = (&summaries[index], &members[index].standing);
        let Some(known) = seen.get_mut(&summary.key) else {
            continue;
        };
        if matches!(answer, Answer::Start { .. }) {
            tracing::info!(claim = members[index].claim, version = %standing.wanted, "an upgrade has its turn");
        }
        known.given = Some(Turn {
            uid: summary.uid.clone(),
            asked_at: known.asked_at,
            version: standing.wanted,
            answer,
        });
    }
    for summary in &summaries {
        let given = seen.get(&summary.key).and_then(|it| it.given.as_ref());
        if let Some(turn) = given.filter(|turn| summary.turn.as_ref() != Some(turn))
            && let Some(mut record) = record::load(shared, &summary.key).await?
        {
            let patch = json!({"data": {TURN_KEY: json!(turn).to_string()}});
            record.patch(shared, patch).await?;
        }
    }
    Ok(())
}

fn answer_to(standing: &Standing, turn: &Turn, uid: &str) -> Option<Answer> {
    let asked_at = standing.request.as_ref()?.at;
    turn.answer_to(uid, asked_at, standing.wanted).cloned()
}

/// The records' own reconciles fall behind while Vault is slow, and the queue needs no Vault.
async fn read_changed_records(shared: &Shared) -> Result<(), Error> {
    let records = &shared.records;
    // Any tenant can make a candidate, so only the namespaces that are known to hold records count.
    let summaries = records.summaries();
    let namespaces = summaries.iter().filter_map(|it| it.key.split('/').next());
    let namespaces: HashSet<&str> = namespaces.chain([records.namespace.as_str()]).collect();
    for candidate in records.candidates.state() {
        let (key, metadata) = (key_of(&*candidate), &candidate.metadata);
        let is_unread = match locked(&records.verdicts).get(&key) {
            Some(verdict) => {
                verdict.summary.is_some()
                    && metadata.resource_version.as_ref() != Some(&verdict.resource_version)
            }
            None => namespaces.contains(metadata.namespace.as_deref().unwrap_or_default()),
        };
        if is_unread {
            record::load(shared, &key).await?;
        }
    }
    Ok(())
}
