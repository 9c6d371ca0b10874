//! VaultPublication: keeps a Vault entry equal to a Secret.
//!
//! The entry may be the only copy of a cluster's password, so a write has two conditions. The path
//! must be the publication's own, unused, or adopted by the spec. And the Secret must be complete,
//! and no older than the entry. Even then, a login that works is not replaced by one that does not.

mod compare;
mod expiry;
mod logins;
mod memo;
mod rotation;
mod source;

use std::time::Duration;

use kube::runtime::reflector::Store;
use prometheus_client::registry::Registry;
use slipway_api::Reason;
use slipway_api::provider::{
    VaultEntryRef, VaultPublication, VaultPublicationObservation, VaultPublicationParameters,
};
use slipway_clients::vault::{Data, KvVersion, Location, Session, Slot};

pub(super) use self::expiry::certificate_expiry;
use self::logins::{FOLLOWS_SOURCE, LoginChecker};
use self::rotation::Rotator;
use self::source::{Source, differing_keys};
use crate::Error;
use crate::keyed_lock::KeyGuard;
use crate::runtime::{Context, ExternalClient, Observation, Readiness};
use crate::spoke::credential::{self, UsesEntry};

type Cx = Context<VaultPublication>;

pub(super) struct VaultPublications {
    checker: LoginChecker,
    rotator: Rotator,
}

impl VaultPublications {
    pub fn new(login_grace: Duration) -> Self {
        Self {
            checker: LoginChecker::new(login_grace),
            rotator: Rotator::new(),
        }
    }
}

/// The entry, and the write that is due.
pub(super) struct PublicationPlan {
    entry: LockedEntry,
    step: Step,
}

/// What is at the publication's path. The path stays locked from the read until after the write.
struct LockedEntry {
    vault: Session,
    slot: Slot,
    /// The publication's owner mark, which the slot may not have.
    owner: String,
    _guard: KeyGuard,
}

enum Step {
    None,
    /// Correct the marks. The values are right already.
    Mark,
    /// Remove the withdrawn mark from an undeleted entry that keeps its own login.
    Reinstate,
    /// Write the source's values.
    Write(Source),
    /// Write these values, which are the source's with one of the entry's logins.
    Amend(Data),
    /// Write nothing, and report why the source is unusable. The entry itself is still usable.
    Fail(Error),
}

/// To whom a path belongs.
#[derive(Clone, Copy, PartialEq)]
enum Ownership {
    Ours,
    Unused,
    /// The path belongs to someone else, and the spec asks to take it over.
    Adoptable,
    Foreign,
}

impl LockedEntry {
    async fn read(cx: &Cx, spec: &VaultPublicationParameters) -> Result<Self, Error> {
        let location = Location::new(&spec.mount, &spec.path)?;
        let vault = cx.vault().await?;
        let guard = cx.shared.vault_paths.lock(location.to_string()).await;
        let slot = vault.inspect(&location).await?;
        Ok(Self {
            vault,
            slot,
            owner: cx.owner(spec.owner.as_deref()),
            _guard: guard,
        })
    }

    fn ownership(&self, spec: &VaultPublicationParameters) -> Ownership {
        match self.slot.owner() {
            Some(owner) if owner == self.owner => Ownership::Ours,
            Some(owner) if Some(owner) == spec.adopt_from.as_deref() => Ownership::Adoptable,
            None if !self.slot.is_used() => Ownership::Unused,
            None if spec.adopt => Ownership::Adoptable,
            _ => Ownership::Foreign,
        }
    }
}

impl ExternalClient for VaultPublications {
    type Resource = VaultPublication;
    type Plan = PublicationPlan;

    fn external_name(publication: &VaultPublication) -> String {
        entry_ref(&publication.spec.for_provider).to_string()
    }

    fn adopts(publication: &VaultPublication) -> bool {
        publication.spec.for_provider.adopt || publication.spec.for_provider.adopt_from.is_some()
    }

    async fn observe(&self, cx: &mut Cx) -> Result<Observation<PublicationPlan>, Error> {
        let spec = cx.resource.spec.for_provider.clone();
        let entry = LockedEntry::read(cx, &spec).await?;
        let status = &cx.at_provider;
        if status.mount.as_ref() != Some(&spec.mount) || status.path.as_ref() != Some(&spec.path) {
            cx.at_provider = VaultPublicationObservation::default();
        }
        if entry.slot.data.is_none() {
            cx.at_provider.version = None;
            expiry::report(cx, None);
        }

        let ownership = entry.ownership(&spec);
        let Observation {
            state,
            readiness,
            plan: step,
        } = if cx.is_terminating() {
            observe_removal(cx, ownership, &entry).await?
        } else if cx.is_observe_only() {
            observe_only(cx, &entry.slot)
        } else {
            cx.remove_condition(FOLLOWS_SOURCE);
            compare::compare(cx, &self.checker, &spec, ownership, &entry).await?
        };
        Ok(Observation {
            state,
            readiness,
            plan: PublicationPlan { entry, step },
        })
    }

    async fn update(&self, cx: &mut Cx, plan: PublicationPlan) -> Result<(), Error> {
        let LockedEntry {
            vault, slot, owner, ..
        } = &plan.entry;
        let name = &slot.location;
        let is_adoption =
            slot.is_used() && slot.owner() != Some(owner) && Self::adopts(&cx.resource);
        if is_adoption {
            cx.record_adoption().await?;
        }
        match plan.step {
            Step::None => return Ok(()),
            Step::Fail(error) => return Err(error),
            Step::Mark => vault.mark(slot, owner).await?,
            Step::Reinstate => vault.reinstate(slot).await?,
            Step::Write(source) => {
                vault.write(slot, owner, &source.data).await?;
                record_write(cx, slot, owner, &source);
            }
            Step::Amend(data) => {
                vault.amend(slot, &data).await?;
                let keys = changed_keys(slot, &data);
                cx.event(
                    Reason::Updated,
                    format!("updated {name}; these keys differed: {keys}"),
                );
            }
        }
        if is_adoption {
            cx.event(
                Reason::Adopted,
                format!("marked {name} as belonging to {owner}"),
            );
        }
        Ok(())
    }

    async fn delete(&self, cx: &mut Cx, plan: PublicationPlan) -> Result<(), Error> {
        let entry = entry_ref(&cx.resource.spec.for_provider);
        rotation::discard(&plan.entry.vault, &entry).await?;
        credential::remove_with_entry(cx, &entry, &plan.entry.slot).await
    }

    async fn maintain(&self, cx: &mut Cx) {
        self.rotator.advance(cx).await;
        self.checker.check(cx).await;
    }

    fn register_metrics(&self, registry: &mut Registry, objects: &Store<VaultPublication>) {
        expiry::register_metric(registry, objects.clone());
        rotation::register_metrics(registry, objects);
    }
}

impl UsesEntry for VaultPublication {
    const PUBLISHES: bool = true;

    fn uses_entry(&self, entry: &VaultEntryRef) -> bool {
        let spec = &self.spec.for_provider;
        spec.mount == entry.mount && spec.path == entry.path
    }
}

fn entry_ref(spec: &VaultPublicationParameters) -> VaultEntryRef {
    VaultEntryRef {
        mount: spec.mount.clone(),
        path: spec.path.clone(),
    }
}

async fn observe_removal(
    cx: &mut Cx,
    ownership: Ownership,
    LockedEntry { vault, slot, .. }: &LockedEntry,
) -> Result<Observation<Step>, Error> {
    let needs_removal = match ownership {
        Ownership::Ours => true,
        // What the provider keeps beside the entry is removed too, even if that was deleted by hand.
        Ownership::Unused => {
            let entry = entry_ref(&cx.resource.spec.for_provider);
            credential::needs_removal(cx, &entry, slot).await?
                || rotation::is_stored(vault, &entry).await?
        }
        Ownership::Adoptable | Ownership::Foreign => {
            cx.warn(
                Reason::ForeignEntry,
                format!(
                    "left {} in Vault, as it is not this object's",
                    slot.location
                ),
            );
            false
        }
    };
    if needs_removal {
        Ok(Observation::current(Readiness::Available, Step::None))
    } else {
        Ok(Observation::absent(Step::None))
    }
}

fn observe_only(cx: &mut Cx, slot: &Slot) -> Observation<Step> {
    let Some(live) = &slot.data else {
        return Observation::absent(Step::None);
    };
    describe(cx, slot, live);
    cx.at_provider.keys = live.keys().cloned().collect();
    Observation::current(Readiness::Available, Step::None)
}

/// Describes a live entry in the status.
fn describe(cx: &mut Cx, slot: &Slot, live: &Data) {
    let spec = &cx.resource.spec.for_provider;
    let status = &mut cx.at_provider;
    let version = match slot.kv {
        KvVersion::V1 => None,
        KvVersion::V2 => i64::try_from(slot.version).ok(),
    };
    if version != status.version {
        // The recorded UID names the source of one version only.
        status.source_uid = None;
    }
    status.mount = Some(spec.mount.clone());
    status.path = Some(spec.path.clone());
    status.version = version;
    expiry::report(cx, live.get("kubeconfig"));
}

/// Records an event for a write. It names the keys that changed, and never their values.
fn record_write(cx: &mut Cx, before: &Slot, owner: &str, source: &Source) {
    let name = &before.location;
    let keys = changed_keys(before, &source.data);
    let was_ours = before.owner() == Some(owner);
    let was_published = cx.at_provider.path.is_some() || (was_ours && before.is_used());
    if before.data.is_none() && was_published {
        cx.warn(
            Reason::Repaired,
            format!("{name} had been deleted from Vault; restored the keys {keys}"),
        );
    } else if before.data.is_none() {
        cx.event(
            Reason::Published,
            format!("published the keys {keys} to {name}"),
        );
    } else if was_ours && !before.is_marked(owner) {
        cx.warn(
            Reason::Repaired,
            format!("{name} had been altered in Vault; these keys differed: {keys}"),
        );
    } else {
        cx.event(
            Reason::Updated,
            format!("updated {name}; these keys differed: {keys}"),
        );
    }
}

fn changed_keys(before: &Slot, written: &Data) -> String {
    differing_keys(written, before.data.as_ref().unwrap_or(&Data::new())).join(", ")
}
