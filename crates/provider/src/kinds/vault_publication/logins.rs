//! Decides which of an entry's logins a write must keep, and checks that they still work.
//!
//! Someone who changes the admin password stores the new one in Vault, while the Secret still holds
//! the old one. Only the cluster can say which of the two is right.

use std::time::{Duration, Instant};

use kube::ResourceExt;
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use slipway_api::Reason;
use slipway_api::provider::LOGIN_WORKS;
use slipway_clients::spoke::{Credentials, LoginKind, Network};
use slipway_clients::vault::Data;
use tokio::sync::Semaphore;

use super::memo::{Memo, fingerprint};
use super::source::Source;
use super::{Cx, LockedEntry, Ownership, entry_ref};
use crate::Error;
use crate::runtime::{jitter, with_timeout};
use crate::spoke::credential;

/// The condition that is false while the entry keeps a login that its Secret does not have.
pub(super) const FOLLOWS_SOURCE: &str = "FollowsSource";
/// Each attempt with a password leaves a token and a line in the cluster's audit log, so a success
/// is remembered for this long.
const LONG_MEMORY: Duration = Duration::from_secs(60 * 60);
/// An OAuth server also refuses passwords while it restarts, so any other answer is remembered only
/// briefly. A repeated refusal is retried only hourly, because the admin user may be gone for good.
const SHORT_MEMORY: Duration = Duration::from_secs(5 * 60);
/// Limits the connections when many clusters are due at once. The others wait for their next
/// reconcile.
const MAX_CONCURRENT_CHECKS: usize = 4;

/// The cluster's answer to a login.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Answer {
    Works,
    Refused,
    /// The cluster could not be reached.
    Unknown,
}

/// Who wrote the stored login. Unless the provider wrote it, the entry may be its only copy.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Author {
    Provider,
    /// Someone changed the publication's entry by hand.
    Person,
    /// The entry is about to be adopted.
    FormerOwner,
}

/// What is known about the stored login without asking the cluster.
#[derive(Clone, Copy)]
struct Origin {
    author: Author,
    /// The provider has logged in to this cluster before, so a missing answer means an outage.
    is_cluster_known: bool,
}

pub(super) struct LoginChecker {
    /// The logins that the last comparison kept.
    kept: Memo<Vec<LoginKind>>,
    /// Present while the last check of the stored logins still counts.
    checked: Memo<()>,
    /// When the stored values were first seen, which starts their grace period.
    first_seen: Memo<Instant>,
    /// A changed password takes minutes to reach a cluster's OAuth server, and the old one works
    /// until then.
    grace: Duration,
    permits: Semaphore,
}

/// The logins of `stored` that `source` would replace or remove.
fn replaced_logins(stored: &Data, source: &Data) -> Vec<LoginKind> {
    let differs = |key: &&str| value(stored, key) != value(source, key);
    let is_replaced =
        |kind: &LoginKind| kind.keys().iter().any(differs) && login(stored, *kind).is_some();
    LoginKind::ALL.into_iter().filter(is_replaced).collect()
}

impl LoginChecker {
    pub fn new(grace: Duration) -> Self {
        Self {
            kept: Memo::new(),
            checked: Memo::new(),
            first_seen: Memo::new(),
            grace,
            permits: Semaphore::new(MAX_CONCURRENT_CHECKS),
        }
    }

    /// The rest of the grace period of these values. A restart of the provider starts it again.
    fn grace_left(&self, name: &str, stored: &Data) -> Duration {
        let values = fingerprint(&[stored]);
        let since = self
            .first_seen
            .get(name, values)
            .unwrap_or_else(Instant::now);
        self.first_seen
            .put(name.to_owned(), values, self.grace + 2 * LONG_MEMORY, since);
        self.grace.saturating_sub(since.elapsed())
    }

    /// The stored logins that the source's logins must not replace. Fails if an adoption would have
    /// to keep one.
    pub async fn to_keep(
        &self,
        cx: &Cx,
        ownership: Ownership,
        found: &LockedEntry,
        source: &Source,
    ) -> Result<Vec<LoginKind>, Error> {
        let mut stored = found.slot.data.clone().unwrap_or_default();
        let author = author(ownership, found, &stored, source);
        // `vault kv put` drops the keys that it is not given, so a person may have stored only the
        // password.
        if author == Author::Person && stored.contains_key("password") {
            for (key, value) in LoginKind::Password
                .keys()
                .iter()
                .filter_map(|key| source.data.get_key_value(*key))
            {
                stored.entry(key.clone()).or_insert_with(|| value.clone());
            }
        }
        let kinds = replaced_logins(&stored, &source.data);
        if kinds.is_empty() {
            return Ok(Vec::new());
        }
        let entry = entry_ref(&cx.resource.spec.for_provider);
        let origin = Origin {
            author,
            is_cluster_known: credential::is_stored(&found.vault, &entry).await?,
        };
        let kept = self
            .ask_which_to_keep(cx, kinds, [&stored, &source.data], origin)
            .await?;
        match kept.first() {
            Some(kind) if ownership != Ownership::Ours => {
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

    /// Tries the stored and the source's version of each login on the cluster.
    async fn ask_which_to_keep(
        &self,
        cx: &Cx,
        mut kinds: Vec<LoginKind>,
        [stored, source]: [&Data; 2],
        origin: Origin,
    ) -> Result<Vec<LoginKind>, Error> {
        // If the provider wrote a login and the spec no longer lists its keys, it is dropped on
        // purpose.
        let is_listed = |kind: &LoginKind| kind.keys().iter().all(|key| source.contains_key(*key));
        kinds.retain(|kind| origin.author != Author::Provider || is_listed(kind));
        let name = cx.resource.name_any();
        let fingerprint = fingerprint(&[stored, source]);
        // A remembered result is used only if it keeps every login. Replacing a login needs answers
        // from this very reconcile.
        if self
            .kept
            .get(&name, fingerprint)
            .is_some_and(|kept| kept == kinds)
        {
            return Ok(kinds);
        }
        let grace_left = self.grace_left(&name, stored);
        let is_in_grace = !grace_left.is_zero();
        let decide = |kind| async move {
            let (old, new) = futures::try_join!(ask(cx, stored, kind), ask(cx, source, kind))?;
            Ok::<_, Error>(must_keep(kind, old, new, origin, is_in_grace).then_some((kind, old)))
        };
        let decisions = futures::future::try_join_all(kinds.into_iter().map(decide)).await?;
        let (kept, answers): (Vec<_>, Vec<_>) = decisions.into_iter().flatten().unzip();
        let lifetime = if is_in_grace {
            lifetime(&answers).min(grace_left)
        } else {
            lifetime(&answers)
        };
        self.kept.put(name, fingerprint, lifetime, kept.clone());
        Ok(kept)
    }

    /// Tries the stored logins if that is due, and reports those that the cluster refuses.
    pub async fn check(&self, cx: &mut Cx) {
        let name = cx.resource.name_any();
        // KV version 1 has no version, so there only the time shows a rotation.
        let rotated_at = (cx.at_provider.rotation.as_ref()).and_then(|it| it.rotated_at.as_ref());
        let stored = (cx.resource.uid(), cx.at_provider.version, rotated_at);
        let fingerprint = Sha256::digest(format!("{stored:?}")).into();
        if self.checked.get(&name, fingerprint).is_some() {
            return;
        }
        let Ok(_permit) = self.permits.try_acquire() else {
            return;
        };
        let Ok(answers) = with_timeout(cx.timeout, Box::pin(ask_stored(cx))).await else {
            return;
        };
        let (kinds, answers): (Vec<_>, Vec<_>) = answers.into_iter().unzip();
        let refused = kinds
            .into_iter()
            .zip(&answers)
            .filter(|(_, answer)| **answer == Answer::Refused);
        let refused: Vec<_> = refused.map(|(kind, _)| kind).collect();
        let is_repeated = !refused.is_empty() && cx.conditions.reason(LOGIN_WORKS).is_some();
        if !refused.is_empty() {
            let names: Vec<_> = refused.iter().map(|kind| kind.name()).collect();
            let entry = entry_ref(&cx.resource.spec.for_provider);
            let message = format!(
                "the cluster refuses the {} in the Vault entry {entry}",
                names.join(" and the ")
            );
            cx.set_condition(LOGIN_WORKS, false, Reason::LoginRefused, message);
        } else if !answers.contains(&Answer::Unknown) {
            cx.remove_condition(LOGIN_WORKS);
        }
        self.checked.put(
            name,
            fingerprint,
            if is_repeated {
                jitter(LONG_MEMORY)
            } else {
                lifetime(&answers)
            },
            (),
        );
    }
}

fn author(ownership: Ownership, found: &LockedEntry, stored: &Data, source: &Source) -> Author {
    // An undeleted entry may belong to an earlier cluster. A destroyed cluster never refuses its
    // login, so keeping that login would block the new cluster's for ever.
    let is_for_earlier_cluster = found.slot.is_revived()
        && value(stored, "apiURL").is_some_and(|url| Some(url) != value(&source.data, "apiURL"));
    match ownership {
        Ownership::Ours if found.slot.is_marked(&found.owner) || is_for_earlier_cluster => {
            Author::Provider
        }
        Ownership::Ours => Author::Person,
        _ => Author::FormerOwner,
    }
}

/// Returns the source's values with the entry's own logins of these kinds, and reports that.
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

fn must_keep(
    kind: LoginKind,
    stored: Answer,
    source: Answer,
    origin: Origin,
    is_in_grace: bool,
) -> bool {
    let is_by_hand = origin.author == Author::Person;
    match (stored, source) {
        // After a change by hand, the old user is usually removed next, so the new password is
        // kept. A kubeconfig can be issued again.
        (Answer::Works, Answer::Works) => is_by_hand && kind == LoginKind::Password,
        (Answer::Works, _) => true,
        (Answer::Refused, Answer::Works) => is_by_hand && is_in_grace,
        (Answer::Refused, _) => is_by_hand,
        (Answer::Unknown, Answer::Works) => origin.author != Author::Provider,
        (Answer::Unknown, _) => origin.author != Author::Provider || origin.is_cluster_known,
    }
}

/// Tries the stored logins. An entry is skipped unless the provider has its own credential for that
/// cluster.
async fn ask_stored(cx: &Cx) -> Result<Vec<(LoginKind, Answer)>, Error> {
    let (vault, entry) = (cx.vault().await?, entry_ref(&cx.resource.spec.for_provider));
    if !credential::is_stored(&vault, &entry).await? {
        return Ok(Vec::new());
    }
    let stored = &vault
        .read(&entry.mount, &entry.path)
        .await?
        .map(|found| found.data)
        .unwrap_or_default();
    let kinds = LoginKind::ALL
        .into_iter()
        .filter(|kind| login(stored, *kind).is_some());
    futures::future::try_join_all(
        kinds.map(|kind| async move { Ok((kind, ask(cx, stored, kind).await?)) }),
    )
    .await
}

async fn ask(cx: &Cx, values: &Data, kind: LoginKind) -> Result<Answer, Error> {
    let Some(login) = login(values, kind) else {
        return Ok(Answer::Refused);
    };
    let network = credential::network(cx).await?;
    Ok(match is_accepted(cx, &network, &login).await {
        Ok(true) => Answer::Works,
        Ok(false) => Answer::Refused,
        Err(_) => Answer::Unknown,
    })
}

/// Whether the cluster accepts the password in these values now. An error says why it gave no answer.
pub(super) async fn password_works(cx: &Cx, values: &Data) -> Result<bool, Error> {
    match login(values, LoginKind::Password) {
        Some(login) => is_accepted(cx, &credential::network(cx).await?, &login).await,
        None => Ok(false),
    }
}

async fn is_accepted(cx: &Cx, network: &Network, login: &Credentials) -> Result<bool, Error> {
    let connector = &cx.shared.credentials.connector;
    // A cached token would still work after its password was changed.
    connector.forget(login);
    let connect = async {
        match connector.connect(network, login).await {
            Ok(_) => Ok(true),
            Err(error) if error.is_refused_login() => Ok(false),
            Err(error) => Err(error.into()),
        }
    };
    with_timeout(cx.timeout / 2, connect).await
}

fn login(values: &Data, kind: LoginKind) -> Option<Credentials> {
    Credentials::from_entry(|key| value(values, key))
        .ok()?
        .only(kind)
}

fn value<'a>(values: &'a Data, key: &str) -> Option<&'a str> {
    values.get(key).map(ExposeSecret::expose_secret)
}

/// How long to remember these answers.
fn lifetime(answers: &[Answer]) -> Duration {
    jitter(if answers.iter().all(|answer| *answer == Answer::Works) {
        LONG_MEMORY
    } else {
        SHORT_MEMORY
    })
}

#[cfg(test)]
mod tests {
    use super::Answer::*;
    use super::*;

    fn origins() -> impl Iterator<Item = Origin> {
        let authors = [Author::Provider, Author::Person, Author::FormerOwner].into_iter();
        authors.flat_map(|author| {
            [false, true].map(|is_cluster_known| Origin {
                author,
                is_cluster_known,
            })
        })
    }

    #[test]
    fn a_login_that_works_never_gives_way_to_one_that_is_not_known_to() {
        for (kind, origin) in LoginKind::ALL
            .into_iter()
            .flat_map(|kind| origins().map(move |it| (kind, it)))
        {
            assert!(
                [Refused, Unknown]
                    .into_iter()
                    .all(|source| must_keep(kind, Works, source, origin, false))
            );
            assert!(!must_keep(kind, Refused, Works, origin, false));
            assert_eq!(
                must_keep(kind, Refused, Works, origin, true),
                origin.author == Author::Person
            );
        }
    }

    #[test]
    fn in_doubt_only_an_entry_that_is_a_plain_copy_follows_its_secret() {
        let kept =
            origins().map(|origin| must_keep(LoginKind::Password, Unknown, Unknown, origin, false));
        assert_eq!(Vec::from_iter(kept), [false, true, true, true, true, true]);
    }

    #[test]
    fn a_renewed_kubeconfig_reaches_an_entry_whose_password_was_changed_by_hand() {
        let by_hand = Origin {
            author: Author::Person,
            is_cluster_known: true,
        };
        assert_eq!(
            LoginKind::ALL.map(|kind| must_keep(kind, Works, Works, by_hand, false)),
            [false, true]
        );
    }
}
