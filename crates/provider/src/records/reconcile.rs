//! One reconcile of one record: finds its copy, and brings whichever of the two is behind up to date.

use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use slipway_api::Reason;
use slipway_api::claim::Progress;
use slipway_api::record_copy::{CopyReply, CopyRequest, VaultPlace, installation_of};
use slipway_clients::vault::{Document, RecordCopy, Session};

use super::index::{self, FRESH};
use super::problem::Problem;
use super::record::{self, Content, Record};
use super::{copy, fence, moving, objects, restore, teardown};
use crate::runtime::with_timeout;
use crate::shared::{Shared, locked};
use crate::{Error, Options};

/// On a record: an operator says that its cluster exists, although Vault has nothing of it.
const STILL_EXISTS: &str = "slipway.crossplane.io/still-exists";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Settled,
    /// Something is under way that may send no event when it ends.
    Waiting,
    /// The ConfigMap is gone, or is not a record.
    NoRecord,
}

/// The state of one reconcile.
pub(super) struct Cx<'a> {
    pub shared: &'a Arc<Shared>,
    pub record: Record,
    pub request: CopyRequest,
    /// It is stored when the reconcile ends, even after an error.
    pub reply: CopyReply,
    /// Whether Vault has said in this reconcile that this hub manages the cluster.
    pub is_managed_here: bool,
}

/// A place, and what it has at the path of the cluster's copy.
pub(super) struct Site {
    pub place: VaultPlace,
    pub vault: Session,
    pub copy: Document<RecordCopy>,
}

impl Site {
    /// The copy, unless it only holds the range of a network that was left behind.
    pub fn whole_copy(&self) -> Option<&RecordCopy> {
        self.copy
            .value
            .as_ref()
            .filter(|copy| copy.record.is_some())
    }
}

impl Cx<'_> {
    pub fn progress(&self) -> Progress {
        self.record.content.progress
    }

    /// Fails if another hub manages the clusters at this place.
    pub async fn visit(&self, place: &VaultPlace) -> Result<Site, Problem> {
        index::ensure_managed_here(self.shared, &self.record.home(place), FRESH).await?;
        let vault = index::vault(self.shared, place).await?;
        let copy = vault
            .read_document(&place.copy_entry(&self.record.owner))
            .await?;
        Ok(Site {
            place: place.clone(),
            vault,
            copy,
        })
    }

    /// Whether the site has a live admin entry of this cluster.
    pub async fn has_login(&self, site: &Site) -> Result<bool, Problem> {
        let owner = &self.record.owner;
        let login = site.vault.inspect_entry(&site.place.entry(owner)).await?;
        Ok(login.data.is_some() && login.owner() == Some(owner))
    }

    /// Whether the record is the one that the copy was made from, or a later state of that.
    pub fn continues(&self, copy: &RecordCopy) -> bool {
        // A restore of etcd keeps the UID, and sets the version and the progress back.
        let copied = copy.record.as_deref().map(serde_json::from_str::<Content>);
        let is_behind =
            copied.is_some_and(|it| it.is_ok_and(|it| self.record.content.is_behind(&it)));
        let is_same = copy.uid == self.record.uid()
            && !is_behind
            && copy.request.restoration == self.request.restoration
            && copy.resource_version <= self.record.resource_version();
        is_same || restore::is_done(self, copy)
    }
}

pub(super) async fn run(
    shared: &Arc<Shared>,
    key: &str,
    options: &Options,
) -> Result<Outcome, Problem> {
    let Some(record) = with_timeout(options.timeout, record::load(shared, key)).await? else {
        return Ok(Outcome::NoRecord);
    };
    let mut cx = Cx {
        shared,
        request: record.request.clone().unwrap_or_default(),
        reply: record.reply(),
        is_managed_here: false,
        record,
    };
    let mut outcome = within(options.timeout, work(&mut cx)).await;
    if matches!(outcome, Ok(Outcome::NoRecord)) {
        return outcome;
    }
    cx.reply.problem = outcome.as_ref().err().and_then(Problem::to_reply);
    let reason = outcome.as_ref().err().map(Problem::reason);
    if let Err(problem) = within(options.timeout, fence::follow(&mut cx, reason)).await {
        outcome = outcome.and(Err(problem));
    }
    with_timeout(options.timeout, cx.record.store_reply(shared, &cx.reply)).await?;
    outcome
}

async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, Problem>>,
) -> Result<T, Problem> {
    with_timeout(limit, async { Ok::<_, Error>(work.await) }).await?
}

async fn work(cx: &mut Cx<'_>) -> Result<Outcome, Problem> {
    if cx.record.request.is_none() {
        if cx.progress() < Progress::Network && !cx.record.is_terminating() {
            // The function of this release writes a request before it makes anything.
            return Ok(Outcome::Settled);
        }
        cx.request = objects::assumed_request(cx.shared, &cx.record).await?;
    }
    if cx.record.is_terminating() {
        return teardown::finish(cx).await;
    }
    let Some(wanted) = cx.request.place.clone().or(cx.reply.place.clone()) else {
        cx.reply.awaits_vault = false;
        return Ok(Outcome::Settled);
    };
    fence::guard_composite(cx).await?;

    let mut site = find(cx, &wanted).await?;
    match site.whole_copy() {
        Some(_)
            if site
                .copy
                .slot
                .owner()
                .is_some_and(|it| it != cx.record.owner) =>
        {
            return Err(of_another_installation(&site));
        }
        Some(copy) if !cx.continues(copy) => {
            restore::bring_back(cx, copy).await?;
            return Ok(Outcome::Waiting);
        }
        Some(_) => {}
        None => {
            check_is_new(cx, &site).await?;
            check_is_not_gone(cx, &site).await?;
        }
    }
    cx.is_managed_here = true;
    if site.copy.value.is_none() {
        // An operator has deleted the entry that held the range of a network left behind.
        let mut ledger = locked(&cx.shared.records.ledger);
        let listed = ledger.get(&cx.record.owner);
        if listed.is_some_and(|listed| listed.is_left && listed.place == site.place) {
            ledger.remove(&cx.record.owner);
        }
    }
    if site.place != wanted && cx.progress() < Progress::Network {
        moving::start_over(cx, &site).await?;
        return Ok(Outcome::Waiting);
    }

    let copy = copy::store(cx, &mut site, |_| {}).await?;
    fence::guard_composite(cx).await?;
    moving::advance(cx, site, &copy, &wanted).await
}

/// The place that has the cluster's copy, or that is to have its first one.
async fn find(cx: &mut Cx<'_>, wanted: &VaultPlace) -> Result<Site, Problem> {
    let is_published = cx.progress() >= Progress::Published;
    let pinned = cx.record.pinned_place().filter(|_| is_published);
    let usual = cx.reply.place.clone().or(pinned).unwrap_or(wanted.clone());
    let site = match cx.visit(&usual).await {
        Err(gone) if gone.is_place_gone() && usual != *wanted => {
            return after_loss_of(cx, usual, gone, wanted).await;
        }
        site => site?,
    };
    if !cx.reply.awaits_vault {
        return Ok(site);
    }
    if let Some(earlier) = &cx.request.move_from
        && let Err(problem) = cx.visit(earlier).await
        && !problem.is_place_gone()
    {
        return Err(problem);
    }
    // An index that was just read says where the cluster is, if the settings have changed since.
    let listed = locked(&cx.shared.records.ledger)
        .get(&cx.record.owner)
        .map(|listing| listing.place.clone());
    let Some(listed) = listed.filter(|listed| *listed != usual) else {
        return Ok(site);
    };
    match cx.visit(&listed).await {
        Ok(there) if there.whole_copy().is_some() => Ok(there),
        Ok(there) => check_is_new(cx, &there).await.map(|()| site),
        Err(gone) if gone.is_place_gone() && site.whole_copy().is_some() => Ok(site),
        Err(problem) => Err(problem),
    }
}

/// Goes on at the wanted place, if Vault's own tools have moved the entries there, or if the lost
/// place never had the cluster's credentials.
async fn after_loss_of(
    cx: &mut Cx<'_>,
    lost: VaultPlace,
    problem: Problem,
    wanted: &VaultPlace,
) -> Result<Site, Problem> {
    let site = cx.visit(wanted).await?;
    let had_no_login = cx.progress() < Progress::Published && !cx.reply.awaits_vault;
    if !had_no_login && !cx.has_login(&site).await? {
        return Err(problem);
    }
    cx.reply.other_place = Some(lost);
    Ok(site)
}

/// Refuses a claim that is about to build a cluster whose credentials are in Vault already.
async fn check_is_new(cx: &Cx<'_>, site: &Site) -> Result<(), Problem> {
    let builds = cx.record.content.spec["adopt"].is_null();
    if cx.progress() >= Progress::Network || !builds || !cx.has_login(site).await? {
        return Ok(());
    }
    let entry = site.place.entry(&cx.record.owner);
    Err(Problem::refusal(
        "record",
        Reason::ClusterExists,
        format!(
            "has no copy in Vault, though {entry} holds the credentials of this claim's cluster. Deleting the claim \
             destroys nothing"
        ),
        format!(
            "delete the claim, and restore the hub's backup or adopt the cluster. If the cluster is gone, run `vault kv \
             delete -mount={} {}`",
            entry.mount, entry.path
        ),
    ))
}

/// Refuses a record from a backup, or from before a takeover, whose cluster the other hub has torn
/// down since. Its providers would make the network again, on a range that may be another's by now.
async fn check_is_not_gone(cx: &Cx<'_>, site: &Site) -> Result<(), Problem> {
    let index = cx.shared.records.indexes.last(&cx.record.home(&site.place));
    let may_be_gone = cx.reply.awaits_vault
        && cx.progress() >= Progress::Network
        && index.is_some_and(|index| index.former_hub.is_some())
        && !cx.record.map.annotations().contains_key(STILL_EXISTS);
    if !may_be_gone || cx.has_login(site).await? {
        return Ok(());
    }
    let (namespace, name) = (cx.record.namespace(), cx.record.map.name_any());
    Err(Problem::refusal(
        "record",
        Reason::ClusterMissing,
        "is of a cluster that Vault no longer knows, so another hub has probably torn it down. Its resources are paused",
        format!(
            "if it is gone, release the claim and delete its objects without their finalizers. If it exists, run \
             `kubectl -n {namespace} annotate configmap {name} {STILL_EXISTS}=true`"
        ),
    ))
}

fn of_another_installation(site: &Site) -> Problem {
    let installation = installation_of(site.copy.slot.owner().unwrap_or_default());
    Problem::refusal(
        "settings.installation",
        Reason::ClusterExists,
        format!(
            "is not {installation}, and Vault shows that this claim has a cluster under that name"
        ),
        "put that name back, then delete the claim, which destroys nothing, and create it again. For a second \
         installation, set another vault.prefix",
    )
}
