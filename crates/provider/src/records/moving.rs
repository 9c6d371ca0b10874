//! Moves a cluster's entries to another place in Vault. Each step can be repeated.
//!
//! 1. The reply notes the new place as the other one, so that nothing is forgotten there.
//! 2. Each entry is copied and read back, and the record's copy is written last.
//! 3. The reply names the new place. The function then points the cluster's objects at it.
//! 4. Once no object uses the old place, its entries are removed, and the record's copy last.

use kube::Api;
use kube::api::{Patch, PatchParams};
use serde_json::json;
use slipway_api::claim::Progress;
use slipway_api::provider::{AccessGrant, CREDENTIAL_PREFIX, EXTERNAL_NAME, VaultEntryRef};
use slipway_api::record_copy::{MOVED_TO, VaultPlace};
use slipway_api::{Diagnostic, Reason};
use slipway_clients::hub::Fields;
use slipway_clients::vault::{self, RecordCopy, RotationRecord, Slot};

use super::own_objects::OwnObject;
use super::problem::Problem;
use super::reconcile::{Cx, Outcome, Site};
use super::{copy, objects};
use crate::Error;

/// One of a cluster's entries, wherever it is.
#[derive(Clone, Copy)]
enum Entry<'a> {
    Login,
    Credential,
    /// The record of the admin password's rotations.
    Rotation,
    /// The kubeconfig of the grant with this owner mark.
    Grant(&'a str),
}

impl Entry<'_> {
    /// A rotation writes the login before it notes that in its record, so the record is read
    /// before the login.
    const LOGINS: [Self; 3] = [Self::Credential, Self::Rotation, Self::Login];

    fn at(self, place: &VaultPlace, cluster_owner: &str) -> VaultEntryRef {
        let login = place.entry(cluster_owner);
        match self {
            Self::Login => login,
            Self::Credential => VaultEntryRef {
                path: format!("{CREDENTIAL_PREFIX}/{}", login.path),
                ..login
            },
            Self::Rotation => RotationRecord::below(&login),
            Self::Grant(owner) => place.entry(owner),
        }
    }

    /// `None` if the path holds no live values of this cluster.
    async fn read(self, cx: &Cx<'_>, site: &Site) -> Result<Option<Slot>, Problem> {
        let slot = site
            .vault
            .inspect_entry(&self.at(&site.place, &cx.record.owner))
            .await?;
        let is_ours = match self {
            Self::Login => slot.owner() == Some(&cx.record.owner),
            Self::Credential => slot.owner().is_some(),
            Self::Rotation => slot.owner() == Some(RotationRecord::OWNER),
            Self::Grant(owner) => slot.owner() == Some(owner),
        };
        Ok((is_ours && slot.data.is_some()).then_some(slot))
    }

    async fn copy_to(self, cx: &Cx<'_>, source: &Slot, to: &Site) -> Result<(), Problem> {
        let entry = self.at(&to.place, &cx.record.owner);
        let _guard = cx.shared.vault_paths.lock(entry.to_string()).await;
        let found = to.vault.inspect_entry(&entry).await?;
        if found.is_used() && found.owner() != source.owner() {
            let cause = format!("{entry} exists, and is not this cluster's");
            return Err(blocked(
                &cause,
                "delete that entry, or choose another place",
            ));
        }
        if found.digest() != source.digest() {
            to.vault.transplant(source, &found).await?;
            if to.vault.inspect_entry(&entry).await?.digest() != source.digest() {
                return Err(vault::Error::Conflict.into());
            }
        }
        Ok(())
    }
}

fn entries(own: &[OwnObject]) -> Vec<Entry<'_>> {
    let grants = own
        .iter()
        .filter_map(OwnObject::owner_of_delivery)
        .map(Entry::Grant);
    grants.chain(Entry::LOGINS).collect()
}

fn blocked(cause: &str, remedy: &str) -> Problem {
    let message = format!("cannot finish its move in Vault, because {cause}");
    Problem::delay(Reason::MoveBlocked, message, remedy)
}

/// A cluster that has nothing yet is not moved. It must ask again at the new place, which may have
/// the copy of a cluster that exists.
pub(super) async fn start_over(cx: &mut Cx<'_>, site: &Site) -> Result<(), Problem> {
    site.vault.remove(&site.copy.slot).await?;
    cx.reply.awaits_vault = true;
    (cx.reply.place, cx.reply.other_place, cx.reply.copied) = (None, None, None);
    Ok(())
}

/// Takes the next step towards `wanted`. `site` has the cluster's entries, and `copy` is there.
pub(super) async fn advance(
    cx: &mut Cx<'_>,
    mut site: Site,
    copy: &RecordCopy,
    wanted: &VaultPlace,
) -> Result<Outcome, Problem> {
    let own = cx.shared.records.own_objects.of(cx.record.cluster());
    match cx.reply.other_place.clone() {
        Some(other) if site.place == *wanted || other != *wanted => {
            if !have_all_left(cx, &own, &other, &site.place).await? {
                return Ok(Outcome::Waiting);
            }
            clear(cx, &own, &other, &site, copy.moved_login.as_deref()).await?;
            copy::store(cx, &mut site, |copy| {
                (copy.other_place, copy.moved_login) = (None, None)
            })
            .await?;
            tracing::info!("moved the cluster's entries from {other} to {}", site.place);
        }
        _ if site.place == *wanted => return Ok(Outcome::Settled),
        _ => copy_all(cx, &own, &site, copy, wanted).await?,
    }
    Ok(Outcome::Waiting)
}

async fn copy_all(
    cx: &mut Cx<'_>,
    own: &[OwnObject],
    from: &Site,
    copy: &RecordCopy,
    wanted: &VaultPlace,
) -> Result<(), Problem> {
    // What is wrong with the new place is no reason to stop managing the cluster at the old one.
    let mut to = cx.visit(wanted).await.map_err(|problem| {
        let Diagnostic {
            message, remedy, ..
        } = problem.diagnostic;
        let message = format!("cannot move to {wanted}: {message}");
        Problem::delay(Reason::MoveBlocked, message, remedy)
    })?;
    if to
        .whole_copy()
        .is_some_and(|other| other.origin != copy.origin)
    {
        let cause = format!(
            "{} is the copy of another cluster",
            wanted.copy_entry(&cx.record.owner)
        );
        return Err(blocked(&cause, "choose another place"));
    }
    cx.reply.other_place = Some(wanted.clone());
    cx.record.store_reply(cx.shared, &cx.reply).await?;
    // No rotation starts from now on. One that is running holds this lock, and finishes first.
    let login = from.place.entry(&cx.record.owner).to_string();
    drop(cx.shared.vault_paths.lock(login).await);
    let mut moved_login = None;
    for entry in entries(own) {
        if let Some(source) = entry.read(cx, from).await? {
            entry.copy_to(cx, &source, &to).await?;
            moved_login = source.digest().filter(|_| matches!(entry, Entry::Login));
        }
    }
    if moved_login.is_none() && cx.progress() >= Progress::Published && !cx.has_login(&to).await? {
        let cause = format!(
            "{} does not hold its credentials",
            from.place.entry(&cx.record.owner)
        );
        return Err(blocked(
            &cause,
            "see what the cluster's VaultPublication reports",
        ));
    }
    let moved = RecordCopy {
        place: wanted.clone(),
        other_place: Some(from.place.clone()),
        moved_login,
        ..copy.clone()
    };
    copy::store(cx, &mut to, |copy| *copy = moved)
        .await
        .map(drop)
}

/// Whether nothing uses the old place any more. It tells the grants of the move, because their
/// composites cannot see the record.
async fn have_all_left(
    cx: &Cx<'_>,
    own: &[OwnObject],
    old: &VaultPlace,
    new: &VaultPlace,
) -> Result<bool, Problem> {
    let owner = &cx.record.owner;
    let (old_entry, announcement) = (old.entry(owner), json!(new).to_string());
    let mut have_left = cx.record.pinned_place().as_ref() != Some(old);
    for object in own {
        let is_behind = object.uses(old, owner);
        if is_behind && object.is_grant() && object.0.annotation(MOVED_TO) != Some(&announcement) {
            objects::annotate(
                cx.shared,
                &object.reference(),
                json!({MOVED_TO: announcement}),
            )
            .await?;
        }
        let recorded = object.0.annotation(EXTERNAL_NAME).unwrap_or_default();
        let has_old_name = old_entry != new.entry(owner)
            && recorded.split('#').next() == Some(&old_entry.to_string());
        have_left &=
            !is_behind && !has_old_name && !redirect_delivery(cx, object, old, new).await?;
    }
    Ok(have_left)
}

/// A grant would try to empty its former destination, which it may no longer be able to reach.
/// Returns whether its status had to be changed.
async fn redirect_delivery(
    cx: &Cx<'_>,
    grant: &OwnObject,
    old: &VaultPlace,
    new: &VaultPlace,
) -> Result<bool, Error> {
    let Some(owner) = grant.owner_of_delivery() else {
        return Ok(false);
    };
    let [old, new] = [old, new].map(|place| json!(place.entry(owner)));
    if old == new || grant.0["status"]["atProvider"]["deliveredTo"]["vault"] != old {
        return Ok(false);
    }
    let patch = Patch::Merge(json!({"status": {"atProvider": {"deliveredTo": {"vault": new}}}}));
    Api::<AccessGrant>::all(cx.shared.kube.clone())
        .patch_status(grant.0.name(), &PatchParams::default(), &patch)
        .await
        .map(|_| true)
        .map_err(|error| Error::kube("update a grant's status", &error))
}

/// The old place, unless it is gone, or is only another name for the new one.
async fn visit_old(cx: &Cx<'_>, old: &VaultPlace, new: &Site) -> Result<Option<Site>, Problem> {
    let site = match cx.visit(old).await {
        Err(problem) if problem.is_place_gone() => return Ok(None),
        site => site?,
    };
    let is_same_entry = site.copy.value.is_some() && site.copy.value == new.copy.value;
    Ok((!is_same_entry).then_some(site))
}

async fn clear(
    cx: &Cx<'_>,
    own: &[OwnObject],
    old: &VaultPlace,
    new: &Site,
    moved_login: Option<&str>,
) -> Result<(), Problem> {
    let Some(old) = visit_old(cx, old, new).await? else {
        return Ok(());
    };
    for entry in entries(own) {
        let Some(left) = entry.read(cx, &old).await? else {
            continue;
        };
        let there = entry.read(cx, new).await?.and_then(|slot| slot.digest());
        // Someone may have stored a new password at the old place since it was copied.
        let was_changed = matches!(entry, Entry::Login)
            && left.digest() != there
            && left.digest().as_deref() != moved_login;
        if was_changed && there.is_some() && there.as_deref() != moved_login {
            let [old, new] = [&old, new].map(|site| site.place.entry(&cx.record.owner));
            let cause = format!("both {old} and {new} have changed since the first was copied");
            return Err(blocked(
                &cause,
                "store the login that works in the new entry, and delete the old one",
            ));
        }
        if was_changed || there.is_none() {
            entry.copy_to(cx, &left, new).await?;
        }
        discard(cx, entry, &old, &left).await?;
    }
    Ok(old.vault.remove(&old.copy.slot).await?)
}

/// Removes what a move has left at the other place, when the cluster is gone.
pub(super) async fn clear_after_teardown(
    cx: &Cx<'_>,
    site: &Site,
    other: &VaultPlace,
) -> Result<(), Problem> {
    let other = visit_old(cx, other, site).await?;
    // The publication has emptied only the place that it named.
    for site in other.iter().chain([site]) {
        discard_logins(cx, site).await?;
    }
    match other {
        Some(other) => Ok(other.vault.remove(&other.copy.slot).await?),
        None => Ok(()),
    }
}

/// Removes the admin entry, the record of its rotations, and the provider's own credential.
pub(super) async fn discard_logins(cx: &Cx<'_>, site: &Site) -> Result<(), Problem> {
    for entry in Entry::LOGINS {
        if let Some(left) = entry.read(cx, site).await? {
            discard(cx, entry, site, &left).await?;
        }
    }
    Ok(())
}

/// Whatever may hold the only admin login is deleted so that `vault kv undelete` can bring it back.
async fn discard(
    cx: &Cx<'_>,
    entry: Entry<'_>,
    site: &Site,
    slot: &Slot,
) -> Result<(), vault::Error> {
    match entry {
        Entry::Login => site.vault.withdraw(slot).await,
        Entry::Rotation => {
            let login = site.place.entry(&cx.record.owner);
            site.vault.discard_rotation(&login, slot).await
        }
        Entry::Credential | Entry::Grant(_) => site.vault.remove(slot).await,
    }
}
