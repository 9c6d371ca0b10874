//! VaultPublication: keeps a Vault entry equal to a Secret.
//!
//! The entry may be the only copy of a cluster's password. So a write needs two things: the path is ours (or unused,
//! or given to us by the spec), and the source is whole and no older than the entry. Otherwise nothing is written.
//! Even then, a login that works is not replaced with one that does not.

mod expiry;
mod logins;
mod source;

use std::time::Duration;

use kube::runtime::reflector::Store;
use prometheus_client::registry::Registry;
use slipway_api::Reason;
use slipway_api::provider::{VaultEntryRef, VaultPublication, VaultPublicationObservation, VaultPublicationParameters};
use slipway_clients::vault::{Data, HISTORY, KvVersion, Location, Session, Slot};

use self::logins::{FOLLOWS_SOURCE, Logins};
use self::source::{Source, differing_keys};
use super::turns::Turn;
use super::{Context, Error, Kind, Observation, Readiness, credential};

type Cx = Context<VaultPublication>;

pub(super) struct Publisher {
    logins: Logins,
}

impl Publisher {
    pub fn new(login_grace: Duration) -> Self {
        Self { logins: Logins::new(login_grace) }
    }
}

pub(super) struct Found {
    vault: Session,
    slot: Slot,
    owner: String,
    step: Step,
    _turn: Turn,
}

enum Step {
    None,
    /// The values are right and the marks are not.
    Mark,
    /// The entry was brought back, and keeps a login of its own.
    Reinstate,
    Write(Source),
    /// The source's values, with a login of the entry's in place of the source's.
    Amend(Data),
    /// The entry is usable and the source is not.
    Keep(Error),
}

/// Whose a path is.
#[derive(Clone, Copy, PartialEq)]
enum Claim {
    Ours,
    Unused,
    /// Another's, and the spec asks to take it over.
    Adoptable,
    Foreign,
}

impl Kind for Publisher {
    type Resource = VaultPublication;
    type Found = Found;

    fn external_name(resource: &VaultPublication) -> String {
        let VaultPublicationParameters { mount, path, .. } = &resource.spec.for_provider;
        format!("{mount}/{path}")
    }

    fn adopts(publication: &VaultPublication) -> bool {
        publication.spec.for_provider.adopt || publication.spec.for_provider.adopt_from.is_some()
    }

    async fn observe(&self, cx: &mut Cx) -> Result<Observation<Found>, Error> {
        let spec = cx.resource.spec.for_provider.clone();
        let location = Location::new(&spec.mount, &spec.path)?;
        let vault = cx.vault().await?;
        let turn = cx.shared.vault_paths.take(location.to_string()).await;
        let slot = vault.inspect(&location).await?;
        let found = Found { vault, slot, owner: cx.owner(spec.owner.as_deref()), step: Step::None, _turn: turn };
        if (cx.at_provider.mount.as_ref(), cx.at_provider.path.as_ref()) != (Some(&spec.mount), Some(&spec.path)) {
            cx.at_provider = VaultPublicationObservation::default();
        }
        if found.slot.data.is_none() {
            cx.at_provider.version = None;
            expiry::report(cx, None);
        }

        let claim = claim(&spec, &found);
        if cx.is_deleting() {
            // The provider's credential for the cluster goes with the entry, even one that was deleted by hand.
            if claim == Claim::Ours
                || (claim == Claim::Unused && credential::must_go(cx, &entry(&spec), &found.slot).await?)
            {
                return Ok(Observation::current(Readiness::Available, found));
            }
            if claim != Claim::Unused {
                cx.warn(Reason::ForeignEntry, format!("left {location} in Vault, as it is not this object's"));
            }
            Ok(Observation::absent(found))
        } else if cx.is_observe_only() {
            let Some(data) = &found.slot.data else { return Ok(Observation::absent(found)) };
            describe(cx, &found.slot, data);
            cx.at_provider.keys = data.keys().cloned().collect();
            Ok(Observation::current(Readiness::Available, found))
        } else {
            cx.remove_condition(FOLLOWS_SOURCE);
            compare(cx, &self.logins, &spec, claim, found).await
        }
    }

    async fn create(&self, cx: &mut Cx, found: Found) -> Result<(), Error> {
        self.update(cx, found).await
    }

    async fn update(&self, cx: &mut Cx, found: Found) -> Result<(), Error> {
        let Found { vault, slot, owner, step, _turn } = found;
        let name = Self::external_name(&cx.resource);
        let is_adoption = slot.is_used() && slot.owner() != Some(&owner) && Self::adopts(&cx.resource);
        if is_adoption {
            cx.note_adoption().await?;
        }
        match step {
            Step::None => return Ok(()),
            Step::Amend(data) => {
                vault.amend(&slot, &data).await?;
                let keys = differing_keys(&data, slot.data.as_ref().unwrap_or(&Data::new())).join(", ");
                cx.event(Reason::Updated, format!("updated {name}; these keys differed: {keys}"));
            }
            Step::Keep(error) => return Err(error),
            Step::Reinstate => vault.reinstate(&slot).await?,
            Step::Mark => vault.mark(&slot, &owner).await?,
            Step::Write(source) => {
                vault.write(&slot, &owner, &source.data).await?;
                announce(cx, &name, &slot, &owner, &source);
            }
        }
        if is_adoption {
            cx.event(Reason::Adopted, format!("marked {name} as belonging to {owner}"));
        }
        Ok(())
    }

    async fn delete(&self, cx: &mut Cx, found: Found) -> Result<(), Error> {
        credential::remove_with_entry(cx, &entry(&cx.resource.spec.for_provider), &found.slot).await
    }

    async fn maintain(&self, cx: &mut Cx) {
        self.logins.check(cx).await;
    }

    fn uses_entry(publication: &VaultPublication, entry: &VaultEntryRef) -> bool {
        let spec = &publication.spec.for_provider;
        (&spec.mount, &spec.path) == (&entry.mount, &entry.path)
    }

    fn register_metrics(&self, registry: &mut Registry, objects: &Store<VaultPublication>) {
        expiry::register_metric(registry, objects.clone());
    }
}

fn entry(spec: &VaultPublicationParameters) -> VaultEntryRef {
    VaultEntryRef { mount: spec.mount.clone(), path: spec.path.clone() }
}

fn claim(spec: &VaultPublicationParameters, found: &Found) -> Claim {
    match found.slot.owner() {
        Some(owner) if owner == found.owner => Claim::Ours,
        Some(owner) if Some(owner) == spec.adopt_from.as_deref() => Claim::Adoptable,
        None if !found.slot.is_used() => Claim::Unused,
        None if spec.adopt => Claim::Adoptable,
        _ => Claim::Foreign,
    }
}

async fn compare(
    cx: &mut Cx,
    logins: &Logins,
    spec: &VaultPublicationParameters,
    claim: Claim,
    found: Found,
) -> Result<Observation<Found>, Error> {
    let source = Source::select(spec, cx.secret(&spec.source_secret_ref).await?);
    let live = found.slot.data.as_ref();
    let equal = source.as_ref().ok().zip(live).filter(|(source, live)| differing_keys(&source.data, live).is_empty());
    // Whoever sets the entry's custom metadata replaces all of it, our mark included.
    let may_have_lost_mark =
        claim == Claim::Foreign && found.slot.owner().is_none() && cx.at_provider.source_uid.is_some();
    if may_have_lost_mark && let Err(fault) = &source {
        // Without the Secret's values we cannot tell whether the entry is ours, so the status is not cleared.
        return Err(fault.clone());
    }
    if claim == Claim::Foreign && !(may_have_lost_mark && equal.is_some()) {
        cx.at_provider = VaultPublicationObservation::default();
        expiry::report(cx, None);
        return Err(foreign(&Publisher::external_name(&cx.resource), found.slot.owner()));
    }
    let Some(live) = live else {
        let source = source?.no_less_than(spec, None, &cx.at_provider.keys)?;
        // Deleting the newest version makes no older one current.
        if cx.at_provider.source_uid != source.uid
            && let Some(version) = superseded_version(&cx.at_provider, &found, &source).await?
        {
            return Err(source::stale(spec, Some(version)));
        }
        return Ok(Observation::absent(Found { step: Step::Write(source), ..found }));
    };

    if let Some((source, _)) = equal {
        describe(cx, &found.slot, live);
        cx.at_provider.keys = live.keys().cloned().collect();
        cx.at_provider.source_uid = source.uid.clone();
        if found.slot.is_marked(&found.owner) && !found.slot.is_revived() {
            return Ok(Observation::current(Readiness::Available, found));
        }
        return Ok(Observation::outdated(Readiness::Available, Found { step: Step::Mark, ..found }));
    }

    let source = match source.and_then(|source| source.no_less_than(spec, Some(live), &cx.at_provider.keys)) {
        // With no version to tie the status to, an edit back to earlier values cannot be told from a restore.
        Ok(source) if found.slot.has_superseded(&source.data) => Err(source::stale(spec, None)),
        Ok(source) => match superseded_version(&cx.at_provider, &found, &source).await? {
            Some(version) => Err(source::stale(spec, Some(version))),
            None => Ok(source),
        },
        unusable => unusable,
    };
    let usable = claim == Claim::Ours && source::is_whole(spec, live);
    let readiness = if usable {
        Readiness::Available
    } else {
        Readiness::waiting(Reason::Unavailable, "the entry differs from the Secret")
    };
    let step = match source {
        Ok(source) => {
            let kept = logins.to_keep(cx, claim, &found, &source).await?;
            if kept.is_empty() {
                Step::Write(source)
            } else {
                describe(cx, &found.slot, live);
                cx.at_provider.keys = source.data.keys().cloned().collect();
                let amended = logins::keep(cx, &kept, live, source.data);
                if !differing_keys(&amended, live).is_empty() {
                    Step::Amend(amended)
                } else if found.slot.is_revived() {
                    Step::Reinstate
                } else {
                    return Ok(Observation::current(readiness, found));
                }
            }
        }
        Err(fault) if usable => {
            describe(cx, &found.slot, live);
            Step::Keep(Error::failed(fault.reason, format!("{fault}; the entry in Vault is kept as it is")))
        }
        Err(fault) => return Err(fault),
    };
    Ok(Observation::outdated(readiness, Found { step, ..found }))
}

/// The older version that `source` equals, if it looks like a copy from before the entry's last change.
///
/// A restored hub brings back old Secrets. A Secret that we saw holding the entry's last values, and that has been
/// changed since, is newer whatever it holds. For any other, the entry's history decides.
async fn superseded_version(
    status: &VaultPublicationObservation,
    found: &Found,
    source: &Source,
) -> Result<Option<u64>, Error> {
    let Some(last) = found.slot.owners_version() else { return Ok(None) };
    if status.source_uid == source.uid && status.version == i64::try_from(last).ok() {
        return Ok(None);
    }
    for version in (1..=last).rev().take(HISTORY) {
        let old = found.vault.read_version(&found.slot, version).await?;
        if old.is_some_and(|old| differing_keys(&source.data, &old).is_empty()) {
            return Ok((version < last).then_some(version));
        }
    }
    Ok(None)
}

fn describe(cx: &mut Cx, slot: &Slot, live: &Data) {
    let (spec, status) = (&cx.resource.spec.for_provider, &mut cx.at_provider);
    let version = i64::try_from(slot.version).ok().filter(|_| slot.kv == KvVersion::V2);
    if version != status.version {
        // The UID vouches for one version only.
        status.source_uid = None;
    }
    (status.mount, status.path, status.version) = (Some(spec.mount.clone()), Some(spec.path.clone()), version);
    expiry::report(cx, live.get("kubeconfig"));
}

/// Records what a write did to `before`, by the names of keys alone.
fn announce(cx: &mut Cx, name: &str, before: &Slot, owner: &str, source: &Source) {
    let keys = differing_keys(&source.data, before.data.as_ref().unwrap_or(&Data::new())).join(", ");
    let was_ours = before.owner() == Some(owner);
    if before.data.is_none() && (cx.at_provider.path.is_some() || (was_ours && before.is_used())) {
        cx.warn(Reason::Repaired, format!("{name} had been deleted from Vault; restored the keys {keys}"));
    } else if before.data.is_none() {
        cx.event(Reason::Published, format!("published the keys {keys} to {name}"));
    } else if was_ours && !before.is_marked(owner) {
        cx.warn(Reason::Repaired, format!("{name} had been altered in Vault; these keys differed: {keys}"));
    } else {
        cx.event(Reason::Updated, format!("updated {name}; these keys differed: {keys}"));
    }
}

fn foreign(name: &str, owner: Option<&str>) -> Error {
    let (whose, field) = match owner {
        Some(owner) => (format!("belongs to {owner}"), "adoptFrom to that owner"),
        None => ("exists and has no owner mark".into(), "adopt"),
    };
    let message =
        format!("the Vault entry {name} {whose}; use another path, or set spec.forProvider.{field} to take it");
    Error::refused(Reason::ForeignEntry, message)
}
