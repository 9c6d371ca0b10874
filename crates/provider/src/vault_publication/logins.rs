//! The logins in an entry: which of them a write must keep, and whether they still work.
//!
//! Someone who changes the admin password stores the new one in Vault, while the Secret goes on holding the old one.
//! Only the cluster can say which of the two is right.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use kube::ResourceExt;
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use slipway_api::Reason;
use slipway_api::provider::LOGIN_WORKS;
use slipway_clients::spoke::{Credentials, LoginKind};
use slipway_clients::vault::Data;
use tokio::sync::Semaphore;

use super::source::Source;
use super::{Claim, Cx, Found, entry};
use crate::pace::jitter;
use crate::pass::within;
use crate::shared::locked;
use crate::{Error, credential};

/// The condition that is false while the entry keeps a login that its Secret does not have.
pub(super) const FOLLOWS_SOURCE: &str = "FollowsSource";
/// Each try of a password leaves a token and a line in the cluster's audit log, so an answer is kept for this long.
const TRUSTED_FOR: Duration = Duration::from_secs(60 * 60);
/// An OAuth server also refuses passwords while it restarts, so anything but a success is soon asked again.
/// A repeated refusal is asked again only hourly, since the admin user may be gone for good.
const DOUBTED_FOR: Duration = Duration::from_secs(5 * 60);
/// Bounds the connections when a whole fleet is due at once. The rest wait for their next pass.
const AT_ONCE: usize = 4;

/// What the cluster says to a login.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Answer {
    Works,
    Refused,
    /// It could not be asked.
    Unknown,
}

/// Who wrote the stored login. Unless the provider did, the entry may be its only copy.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Author {
    Provider,
    /// Someone changed our entry by hand.
    Person,
    /// The entry is about to be adopted.
    FormerOwner,
}

/// What is known of the stored login without asking the cluster.
#[derive(Clone, Copy)]
struct Standing {
    author: Author,
    /// The provider has been on this cluster, so its silence is an outage.
    is_cluster_known: bool,
}

/// By publication: what was last found out, of which values, and until when that holds.
struct Memo<T>(Mutex<HashMap<String, (Fingerprint, Instant, T)>>);

type Fingerprint = [u8; 32];

pub(super) struct Logins {
    kept: Memo<Vec<LoginKind>>,
    checked: Memo<()>,
    first_seen: Memo<Instant>,
    /// A changed password takes minutes to reach a cluster's OAuth server, and the old one works until then.
    grace: Duration,
    places: Semaphore,
}

/// The logins of `stored` that `source` would replace or remove.
fn at_stake(stored: &Data, source: &Data) -> Vec<LoginKind> {
    let differs = |key: &&str| value(stored, key) != value(source, key);
    let is_at_stake = |kind: &LoginKind| kind.keys().iter().any(differs) && login(stored, *kind).is_some();
    LoginKind::ALL.into_iter().filter(is_at_stake).collect()
}

impl Logins {
    pub fn new(grace: Duration) -> Self {
        Self {
            kept: Memo::new(),
            checked: Memo::new(),
            first_seen: Memo::new(),
            grace,
            places: Semaphore::new(AT_ONCE),
        }
    }

    /// What is left of the grace of these values. A restart begins it anew.
    fn grace_left(&self, name: &str, stored: &Data) -> Duration {
        let values = fingerprint(&[stored]);
        let since = self.first_seen.get(name, values).unwrap_or_else(Instant::now);
        self.first_seen.put(name.to_owned(), values, self.grace + 2 * TRUSTED_FOR, since);
        self.grace.saturating_sub(since.elapsed())
    }

    /// Those of the stored logins that must not give way to the source's. Fails if that rules an adoption out.
    pub async fn to_keep(
        &self,
        cx: &Cx,
        claim: Claim,
        found: &Found,
        source: &Source,
    ) -> Result<Vec<LoginKind>, Error> {
        let mut stored = found.slot.data.clone().unwrap_or_default();
        // A destroyed cluster never refuses its login, so keeping that login would shut its successor's out.
        let is_predecessors = found.slot.is_revived()
            && value(&stored, "apiURL").is_some_and(|url| Some(url) != value(&source.data, "apiURL"));
        let author = match claim {
            Claim::Ours if found.slot.is_marked(&found.owner) || is_predecessors => Author::Provider,
            Claim::Ours => Author::Person,
            _ => Author::FormerOwner,
        };
        // `vault kv put` drops the keys that it is not given.
        if author == Author::Person && stored.contains_key("password") {
            for (key, value) in LoginKind::Password.keys().iter().filter_map(|key| source.data.get_key_value(*key)) {
                stored.entry(key.clone()).or_insert_with(|| value.clone());
            }
        }
        let kinds = at_stake(&stored, &source.data);
        if kinds.is_empty() {
            return Ok(Vec::new());
        }
        let entry = entry(&cx.resource.spec.for_provider);
        let standing = Standing { author, is_cluster_known: credential::is_kept(&found.vault, &entry).await? };
        let kept = self.weigh(cx, kinds, [&stored, &source.data], standing).await?;
        match kept.first() {
            Some(kind) if claim != Claim::Ours => {
                let message = format!(
                    "taking over {entry} would lose its {}, which works or cannot be tried; correct the Secret, let \
                     the provider reach the cluster or, if that is gone, delete the entry",
                    kind.name()
                );
                Err(Error::refused(Reason::LoginWouldBeLost, message))
            }
            _ => Ok(kept),
        }
    }

    /// Asks the cluster about both sides of each login that is at stake.
    async fn weigh(
        &self,
        cx: &Cx,
        mut kinds: Vec<LoginKind>,
        [stored, source]: [&Data; 2],
        standing: Standing,
    ) -> Result<Vec<LoginKind>, Error> {
        // A login of our own that the spec no longer lists is dropped on purpose.
        let is_listed = |kind: &LoginKind| kind.keys().iter().all(|key| source.contains_key(*key));
        kinds.retain(|kind| standing.author != Author::Provider || is_listed(kind));
        let (name, fingerprint) = (cx.resource.name_any(), fingerprint(&[stored, source]));
        // Only keeping is remembered. A login is replaced on nothing but answers of this very pass.
        if self.kept.get(&name, fingerprint).is_some_and(|kept| kept == kinds) {
            return Ok(kinds);
        }
        let grace_left = Some(self.grace_left(&name, stored)).filter(|left| !left.is_zero());
        let judge = |kind| async move {
            let (old, new) = futures::try_join!(ask(cx, stored, kind), ask(cx, source, kind))?;
            Ok::<_, Error>(must_keep(kind, old, new, standing, grace_left.is_some()).then_some((kind, old)))
        };
        let verdicts = futures::future::try_join_all(kinds.into_iter().map(judge)).await?;
        let (kept, answers): (Vec<_>, Vec<_>) = verdicts.into_iter().flatten().unzip();
        self.kept.put(name, fingerprint, lifetime(&answers).min(grace_left.unwrap_or(Duration::MAX)), kept.clone());
        Ok(kept)
    }

    /// Tries the stored logins if that is due, and reports those that the cluster refuses.
    pub async fn check(&self, cx: &mut Cx) {
        let name = cx.resource.name_any();
        let fingerprint = Sha256::digest(format!("{:?}", (cx.resource.uid(), cx.at_provider.version))).into();
        if self.checked.get(&name, fingerprint).is_some() {
            return;
        }
        let Ok(_place) = self.places.try_acquire() else { return };
        let Ok(answers) = within(cx.timeout, Box::pin(ask_stored(cx))).await else { return };
        let (kinds, answers): (Vec<_>, Vec<_>) = answers.into_iter().unzip();
        let refused = kinds.into_iter().zip(&answers).filter(|(_, answer)| **answer == Answer::Refused);
        let refused: Vec<_> = refused.map(|(kind, _)| kind).collect();
        let is_lasting = !refused.is_empty() && cx.draft.reason(LOGIN_WORKS).is_some();
        if !refused.is_empty() {
            let names: Vec<_> = refused.iter().map(|kind| kind.name()).collect();
            let entry = entry(&cx.resource.spec.for_provider);
            let message = format!("the cluster refuses the {} in the Vault entry {entry}", names.join(" and the "));
            cx.set_condition(LOGIN_WORKS, false, Reason::LoginRefused, message);
        } else if !answers.contains(&Answer::Unknown) {
            cx.remove_condition(LOGIN_WORKS);
        }
        self.checked.put(name, fingerprint, if is_lasting { jitter(TRUSTED_FOR) } else { lifetime(&answers) }, ());
    }
}

/// The source's values with the entry's own logins of these kinds.
pub(super) fn keep(cx: &mut Cx, kept: &[LoginKind], live: &Data, mut source: Data) -> Data {
    let keys = kept.iter().flat_map(|kind| kind.keys());
    source.extend(keys.filter_map(|key| Some(((*key).to_owned(), live.get(*key)?.clone()))));
    let names: Vec<_> = kept.iter().map(|kind| kind.name()).collect();
    let message = format!(
        "the entry keeps its own {}, until the cluster refuses that and accepts the Secret's",
        names.join(" and ")
    );
    cx.set_condition(FOLLOWS_SOURCE, false, Reason::LoginKept, message);
    source
}

fn must_keep(kind: LoginKind, stored: Answer, source: Answer, standing: Standing, is_in_grace: bool) -> bool {
    let is_by_hand = standing.author == Author::Person;
    match (stored, source) {
        // The next step of a change by hand is to remove the old user. A kubeconfig can be issued again.
        (Answer::Works, Answer::Works) => is_by_hand && kind == LoginKind::Password,
        (Answer::Works, _) => true,
        (Answer::Refused, Answer::Works) => is_by_hand && is_in_grace,
        (Answer::Refused, _) => is_by_hand,
        (Answer::Unknown, Answer::Works) => standing.author != Author::Provider,
        (Answer::Unknown, _) => standing.author != Author::Provider || standing.is_cluster_known,
    }
}

/// Nothing is tried for an entry whose cluster the provider has no business with.
async fn ask_stored(cx: &Cx) -> Result<Vec<(LoginKind, Answer)>, Error> {
    let (vault, entry) = (cx.vault().await?, entry(&cx.resource.spec.for_provider));
    if !credential::is_kept(&vault, &entry).await? {
        return Ok(Vec::new());
    }
    let stored = &vault.read(&entry.mount, &entry.path).await?.map(|found| found.data).unwrap_or_default();
    let kinds = LoginKind::ALL.into_iter().filter(|kind| login(stored, *kind).is_some());
    futures::future::try_join_all(kinds.map(|kind| async move { Ok((kind, ask(cx, stored, kind).await?)) })).await
}

async fn ask(cx: &Cx, values: &Data, kind: LoginKind) -> Result<Answer, Error> {
    let Some(login) = login(values, kind) else { return Ok(Answer::Refused) };
    let (network, connector) = (credential::network(cx).await?, &cx.shared.keeper.connector);
    // A token outlives the password that it was issued for.
    connector.forget(&login);
    Ok(match tokio::time::timeout(cx.timeout / 2, connector.connect(&network, &login)).await {
        Ok(Ok(_)) => Answer::Works,
        Ok(Err(error)) if error.is_refused_login() => Answer::Refused,
        Ok(Err(_)) | Err(_) => Answer::Unknown,
    })
}

fn login(values: &Data, kind: LoginKind) -> Option<Credentials> {
    Credentials::from_entry(|key| value(values, key)).ok()?.only(kind)
}

fn value<'a>(values: &'a Data, key: &str) -> Option<&'a str> {
    values.get(key).map(ExposeSecret::expose_secret)
}

fn lifetime(answers: &[Answer]) -> Duration {
    jitter(if answers.iter().all(|answer| *answer == Answer::Works) { TRUSTED_FOR } else { DOUBTED_FOR })
}

fn fingerprint(all: &[&Data]) -> Fingerprint {
    let mut hash = Sha256::new();
    for values in all {
        hash.update(values.len().to_le_bytes());
        for text in values.iter().flat_map(|(key, value)| [key.as_str(), value.expose_secret()]) {
            hash.update(text.len().to_le_bytes());
            hash.update(text);
        }
    }
    hash.finalize().into()
}

impl<T: Clone> Memo<T> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get(&self, name: &str, of: Fingerprint) -> Option<T> {
        let memos = locked(&self.0);
        let (_, _, found) = memos.get(name).filter(|(known, until, _)| *known == of && Instant::now() < *until)?;
        Some(found.clone())
    }

    fn put(&self, name: String, of: Fingerprint, lifetime: Duration, found: T) {
        let (mut memos, now) = (locked(&self.0), Instant::now());
        memos.retain(|_, (_, until, _)| now < *until);
        memos.insert(name, (of, now + lifetime, found));
    }
}

#[cfg(test)]
mod tests {
    use super::Answer::*;
    use super::*;

    fn standings() -> impl Iterator<Item = Standing> {
        let authors = [Author::Provider, Author::Person, Author::FormerOwner].into_iter();
        authors.flat_map(|author| [false, true].map(|is_cluster_known| Standing { author, is_cluster_known }))
    }

    #[test]
    fn a_login_that_works_never_gives_way_to_one_that_is_not_known_to() {
        for (kind, standing) in LoginKind::ALL.into_iter().flat_map(|kind| standings().map(move |it| (kind, it))) {
            assert!([Refused, Unknown].into_iter().all(|source| must_keep(kind, Works, source, standing, false)));
            assert!(!must_keep(kind, Refused, Works, standing, false));
            assert_eq!(must_keep(kind, Refused, Works, standing, true), standing.author == Author::Person);
        }
    }

    #[test]
    fn in_doubt_only_an_entry_that_is_a_plain_copy_follows_its_secret() {
        let kept = standings().map(|standing| must_keep(LoginKind::Password, Unknown, Unknown, standing, false));
        assert_eq!(Vec::from_iter(kept), [false, true, true, true, true, true]);
    }

    #[test]
    fn a_renewed_kubeconfig_reaches_an_entry_whose_password_was_changed_by_hand() {
        let by_hand = Standing { author: Author::Person, is_cluster_known: true };
        assert_eq!(LoginKind::ALL.map(|kind| must_keep(kind, Works, Works, by_hand, false)), [false, true]);
    }
}
