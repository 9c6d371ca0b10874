//! The work that concerns no single record: reading each index, and looking after the clusters that
//! an index lists and this hub has no record of.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use slipway_api::record_copy::{ComposedObject, VaultPlace, claim_of, installation_of};
use slipway_api::settings::{ENVIRONMENT_API_VERSION, ENVIRONMENT_KIND, INSTALLATION_CONFIG};
use slipway_clients::vault::Listing;

use super::claims::{self, ClaimState};
use super::index::{self, Home};
use super::problem::Problem;
use super::{objects, restore};
use crate::Options;
use crate::shared::{Shared, locked};

const TICK: Duration = Duration::from_secs(5);
/// How many copies without a record are looked for at each poll. A rebuilt hub can have thousands.
const COPIES_PER_POLL: usize = 20;

pub(super) async fn run(shared: &Arc<Shared>, options: &Options) {
    let (poll, mut polled_at, mut in_settings) = (options.poll_interval, None, None);
    loop {
        let is_poll_due = polled_at.is_none_or(|at: Instant| at.elapsed() >= poll);
        let work = async {
            if is_poll_due {
                in_settings = home_in_settings(shared).await;
            }
            keep_indexes(shared, in_settings.as_ref(), options).await;
            look_after_unrecorded(shared, is_poll_due, poll).await;
        };
        if tokio::time::timeout(options.timeout * 2, work)
            .await
            .is_err()
        {
            tracing::warn!("the check of the indexes in Vault ran out of time");
        }
        if is_poll_due {
            polled_at = Some(Instant::now());
        }
        tokio::time::sleep(TICK.min(poll)).await;
    }
}

/// Where the installation's settings have their index. A hub without any record knows no other, and
/// neither does a claim that arrives before its team's profile.
async fn home_in_settings(shared: &Shared) -> Option<Home> {
    let settings = ComposedObject {
        api_version: ENVIRONMENT_API_VERSION.to_owned(),
        kind: ENVIRONMENT_KIND.to_owned(),
        name: INSTALLATION_CONFIG.to_owned(),
        ..ComposedObject::default()
    };
    let settings = &objects::get(shared, &settings).await.ok()??["data"];
    Some(Home {
        place: VaultPlace::in_settings(settings),
        installation: settings["installation"].as_str()?.to_owned(),
    })
}

fn home_of(owner: &str, place: &VaultPlace) -> Home {
    Home {
        place: place.clone(),
        installation: installation_of(owner).to_owned(),
    }
}

/// Reads every index, which shows a takeover, and has each list all clusters. A failure is reported
/// by the records that it concerns.
async fn keep_indexes(shared: &Shared, in_settings: Option<&Home>, options: &Options) {
    let records = &shared.records;
    let summaries = records.summaries();
    let mut needed: BTreeSet<&Home> = summaries.iter().flat_map(|it| &it.homes).collect();
    let has_clusters = |own: &&Home| needed.iter().any(|it| it.installation == own.installation);
    let own = in_settings.filter(has_clusters);
    needed.extend(own);
    let mut homes = BTreeSet::from_iter(records.indexes.homes());
    let listed = locked(&records.ledger).all().clone();
    homes.extend(listed.iter().map(|(owner, it)| home_of(owner, &it.place)));
    homes.extend(needed.iter().copied().chain(in_settings).cloned());
    let keep = async |home: &Home| {
        if index::ensure_managed_here(shared, home, options.poll_interval).await?
            || needed.contains(home)
        {
            index::store(shared, home, options.poll_interval).await?;
        }
        Ok::<_, Problem>(())
    };
    let kept = homes
        .iter()
        .map(|home| tokio::time::timeout(options.timeout, keep(home)));
    futures::future::join_all(kept).await;
}

async fn look_after_unrecorded(shared: &Arc<Shared>, is_poll_due: bool, poll: Duration) {
    let records = &shared.records;
    let recorded = || -> HashSet<String> {
        let summaries = records.summaries();
        summaries
            .iter()
            .map(|it| claim_of(&it.owner).to_owned())
            .collect()
    };
    let on_hub = recorded();
    let mut unrecorded = Vec::from_iter(locked(&records.ledger).all().clone());
    unrecorded.retain(|(owner, _)| !on_hub.contains(claim_of(owner)));
    fastrand::shuffle(&mut unrecorded);
    for (position, (owner, listing)) in unrecorded.iter().enumerate() {
        let is_claimed = !listing.is_left && claims::state(shared, owner) == ClaimState::Present;
        let is_checked = is_poll_due && position < COPIES_PER_POLL;
        if !is_claimed && !is_checked {
            continue;
        }
        let look = async {
            index::ensure_managed_here(shared, &home_of(owner, &listing.place), poll).await?;
            let vault = index::vault(shared, &listing.place).await?;
            let copy = vault
                .inspect_entry(&listing.place.copy_entry(owner))
                .await?;
            if copy.data.is_some() && is_claimed {
                restore::make_record(shared, owner, &listing.place).await?;
            } else if copy.data.is_none() && !recorded().contains(claim_of(owner)) {
                // Deleting the copy is how an operator says that the cluster is gone.
                locked(&records.ledger).remove(owner);
            }
            Ok::<_, Problem>(())
        };
        let outcome = match look.await {
            Err(problem) if problem.is_place_gone() => find_elsewhere(shared, owner, listing).await,
            outcome => outcome,
        };
        if let Err(problem) = outcome {
            tracing::debug!("{}", problem.diagnostic);
        }
    }
}

/// Vault's own tools can move a whole mount. The copy is then beside one of the other indexes.
async fn find_elsewhere(shared: &Shared, owner: &str, listing: &Listing) -> Result<(), Problem> {
    for Home { place, .. } in shared.records.indexes.homes() {
        let vault = index::vault(shared, &place).await?;
        let copy = vault.inspect_entry(&place.copy_entry(owner)).await?;
        if copy.data.is_some() && copy.owner() == Some(owner) {
            let network = listing.network.clone();
            locked(&shared.records.ledger).list(owner, &place, network, listing.is_left);
            break;
        }
    }
    Ok(())
}
