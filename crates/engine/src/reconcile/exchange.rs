//! The function's side of the copy in Vault: what it asks the provider to keep, and what the
//! provider's reply allows.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use slipway_api::claim::Progress;
use slipway_api::provider::{EXTERNAL_NAME, VERSION_CHECK};
use slipway_api::record_copy::{
    ComposedObject, CopyReply, CopyRequest, Presence, RECORD_KEY, REPLY_KEY, REQUEST_KEY,
    VaultPlace, digest,
};
use slipway_api::settings::Settings;
use slipway_api::{Diagnostic, Reason};

use super::confirmation::Confirmation;
use crate::observed::{Inventory, Observed};

/// What the record's ConfigMap holds besides the record.
#[derive(Default)]
pub struct Exchange<'a> {
    /// The request as it was last written.
    pub stored: CopyRequest,
    /// `None` until the provider has replied on this hub.
    pub reply: Option<CopyReply>,
    record_text: &'a str,
    request_text: Option<&'a str>,
    has_any_reply: bool,
}

/// Why an object cannot be created yet.
pub enum Wait {
    Reply,
    Problem(Diagnostic),
}

/// The places in Vault that matter to one cluster.
pub struct Places {
    pub wanted: VaultPlace,
    /// That of today's settings, which a new cluster would get.
    pub in_settings: VaultPlace,
    /// The place that the setting `vault.moveFrom` names.
    pub move_from: Option<VaultPlace>,
}

fn parse<T: DeserializeOwned>(text: Option<&str>) -> Option<T> {
    serde_json::from_str(text?).ok()
}

impl<'a> Exchange<'a> {
    pub fn read(holder: &Observed<'a>) -> Self {
        let [record, request, reply] =
            [RECORD_KEY, REQUEST_KEY, REPLY_KEY].map(|key| holder.text_at(&["data", key]));
        let uid = holder.text_at(&["metadata", "uid"]).unwrap_or_default();
        Self {
            stored: parse(request).unwrap_or_default(),
            reply: parse::<CopyReply>(reply).filter(|reply| reply.uid == uid),
            record_text: record.unwrap_or_default(),
            request_text: request,
            has_any_reply: reply.is_some(),
        }
    }

    /// A cluster of an earlier release keeps its ConfigMap as it is until the provider has replied.
    pub fn has_begun(&self, progress: Progress) -> bool {
        progress < Progress::Network || self.request_text.is_some() || self.has_any_reply
    }

    /// The object under this key, if the copy lists it and it has not been seen on this hub.
    pub fn awaited(&self, key: &str) -> Option<&ComposedObject> {
        let object = self.stored.objects.get(key)?;
        (object.presence == Presence::Awaited).then_some(object)
    }

    /// The provider's refusal, if it has refused the claim.
    pub fn refusal(&self) -> Option<Diagnostic> {
        self.problem(true)
    }

    /// Why the copy is not up to date, if something keeps it from that.
    pub fn delay(&self) -> Option<Diagnostic> {
        self.problem(false)
    }

    pub fn is_fenced(&self) -> bool {
        self.refusal()
            .is_some_and(|refusal| refusal.reason == Reason::OtherHub)
    }

    fn problem(&self, is_refusal: bool) -> Option<Diagnostic> {
        let problem = self.reply.as_ref()?.problem.as_ref()?;
        (problem.is_refusal == is_refusal).then(|| problem.to_diagnostic())
    }

    /// Whether the stored request says all that `next` does.
    pub fn has_asked(&self, next: &CopyRequest) -> bool {
        self.request_text.is_some()
            && (
                &self.stored.place,
                &self.stored.network,
                &self.stored.objects,
            ) == (&next.place, &next.network, &next.objects)
    }

    /// What a new object must wait for. The first object in the cloud and the builder wait until
    /// Vault has all that came before them, or a new hub could build either a second time.
    pub fn wait(&self, next: &CopyRequest, progress: Progress, is_builder: bool) -> Option<Wait> {
        if next.place.is_none() || !self.has_begun(progress) {
            return None;
        }
        let Some(reply) = &self.reply else {
            return Some(Wait::Reply);
        };
        let is_early = progress < Progress::Workspace;
        if let Some(problem) = self.delay().filter(|_| is_early || reply.awaits_vault) {
            return Some(Wait::Problem(problem));
        }
        let needs_copy = progress < Progress::Network || (is_early && is_builder);
        let is_copied = || self.has_asked(next) && self.is_copied();
        (reply.awaits_vault || (needs_copy && !is_copied())).then_some(Wait::Reply)
    }

    /// Whether the record has a copy in Vault with which this hub has yet to compare it.
    pub fn awaits_vault(&self) -> bool {
        self.stored.place.is_some() && self.reply.as_ref().is_none_or(|it| it.awaits_vault)
    }

    fn is_copied(&self) -> bool {
        let texts = digest(self.record_text, self.request_text.unwrap_or_default());
        self.reply
            .as_ref()
            .is_some_and(|reply| reply.copied == Some(texts))
    }

    /// Whether Vault has taken the stored record from this hub, and no object is still to be taken up.
    pub fn is_copied_whole(&self) -> bool {
        let needs_no_copy = self.request_text.is_some() && self.stored.place.is_none();
        let is_sound = |reply: &CopyReply| reply.problem.is_none() && !reply.awaits_vault;
        needs_no_copy
            || (self.is_copied()
                && self.reply.as_ref().is_some_and(is_sound)
                && self.stored.awaited().next().is_none())
    }

    /// Points the `pinned` settings at the place that the provider has moved the entries to, and
    /// says where they are wanted. A preview has no provider, and takes a confirmed move as done.
    pub fn follow_move(
        &self,
        pinned: &mut Settings,
        in_settings: VaultPlace,
        progress: Progress,
        is_preview: bool,
    ) -> Places {
        let reached = self.reply.as_ref().and_then(|reply| reply.place.as_ref());
        if progress >= Progress::Published
            && let Some(place) = reached.filter(|place| self.stored.place.as_ref() == Some(place))
        {
            pinned.set_vault_place(place.clone());
        }
        let confirmed = pinned.vault.move_from.as_ref();
        let move_from = confirmed.map(|from| from.place(&in_settings));
        let wanted = match &move_from {
            Some(from) if *from == pinned.vault_place() => in_settings.clone(),
            _ => pinned.vault_place(),
        };
        if is_preview {
            pinned.set_vault_place(wanted.clone());
        }
        Places {
            wanted,
            in_settings,
            move_from,
        }
    }

    /// The managed resources that exist, and those that are awaited and have not been given up.
    pub fn objects(
        &self,
        inventory: &Inventory<'_>,
        confirmation: &Confirmation<'_>,
    ) -> BTreeMap<String, ComposedObject> {
        let awaited = self
            .stored
            .awaited()
            .filter(|(key, _)| !confirmation.covers(key));
        let mut objects: BTreeMap<String, ComposedObject> = awaited
            .map(|(key, object)| (key.clone(), object.clone()))
            .collect();
        let is_managed = |object: &Observed<'_>| {
            object.stage.is_some() && object.api_version != "v1" && object.kind != VERSION_CHECK
        };
        for (key, object) in inventory.iter().filter(|(_, object)| is_managed(object)) {
            let stored = self.stored.objects.get(key.as_ref());
            // An object from a backup may be older than the copy.
            let copied = self.awaited(key).and_then(|it| it.external_name.as_deref());
            let name = copied.or_else(|| object.annotation(EXTERNAL_NAME));
            let composed = ComposedObject {
                api_version: object.api_version.to_owned(),
                kind: object.kind.to_owned(),
                namespace: object.namespace.map(str::to_owned),
                name: object.name.to_owned(),
                // The provider's own kinds work their names out from their specs.
                external_name: name.filter(|_| !object.is_own()).map(str::to_owned),
                presence: match stored.map(|stored| stored.presence) {
                    None | Some(Presence::Original) => Presence::Original,
                    Some(Presence::Awaited | Presence::TakenUp) => Presence::TakenUp,
                },
            };
            objects.insert(key.to_string(), composed);
        }
        objects
    }
}
