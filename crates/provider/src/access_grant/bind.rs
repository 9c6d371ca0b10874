//! Giving access, keeping it as the spec has it, and renewing the token.

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;
use slipway_api::Reason;
use slipway_api::provider::{AccessGrantParameters, CLUSTER_UID, CREDENTIAL_PREFIX, OperationType};
use slipway_clients::spoke::{Account, AccountToken, Session};
use slipway_clients::vault::Data;

use super::delivery::{self, Place};
use super::term::{Term, has_come};
use super::{Cx, Work, account, former, marks, operation};
use crate::fleet::Marks;
use crate::fleet::bindings::{Bindings, Right, check_namespaces, held, is_going};
use crate::{Error, Observation, Readiness, State};

pub(crate) struct Bind {
    type_: OperationType,
    session: Session,
    term: Term,
    /// The cluster's UID, if the grant has yet to remember it.
    pin: Option<String>,
    has_account: bool,
    /// An account in the former namespace that is still in use.
    former_account: Option<Account>,
    /// One that no longer is.
    obsolete_account: Option<Account>,
    bindings: Bindings,
    places: Vec<Place>,
    /// Ours, and no longer in the spec.
    former: Vec<Place>,
    /// Whether `former` is all of those, so that the status may forget them once they are empty.
    knows_former: bool,
    /// A delivered token that will do.
    token: Option<AccountToken>,
}

pub(super) async fn observe(
    cx: &mut Cx,
    session: Session,
    term: Term,
    pin: Option<String>,
) -> Result<Observation<Work>, Error> {
    let (spec, marks) = (cx.resource.spec.for_provider.clone(), marks(&cx.resource));
    check(&spec)?;
    let account = account(&marks);
    let existing = session.get(&account.path()).await?;
    if existing.as_ref().is_some_and(|existing| !marks.are_on(existing)) {
        let message = format!("{} is on the cluster without this grant's mark; delete it", account.username());
        return Err(Error::refused(Reason::NotOurs, message));
    }
    let (mut former_account, former_uid) = former::find(&session, &marks).await?.unzip();
    let obsolete_account = former_account.take_if(|_| !former::may_be_in_use(&term, existing.as_ref()));
    let right =
        |it: &Account| Right { subject: it.subject(), role: &spec.role, namespaces: spec.namespaces.as_deref() };
    let rights: Vec<_> = former_account.iter().chain([&account]).map(right).collect();
    let bindings = Bindings::compare(&session, &marks, &rights).await?;

    // The cluster refuses the tokens of an account that is going. Rights that are no longer wanted go regardless.
    if existing.as_ref().is_some_and(is_going) && bindings.are_current() {
        return Err(held(&account.username()));
    }

    let (found, mut fault) = delivery::read_all(cx, delivery::wanted(cx)).await;
    let mut places = Vec::new();
    for place in found {
        match place.writable() {
            Ok(place) => places.push(place),
            Err(foreign) => fault = Some(foreign),
        }
    }
    // Nothing is made for a grant that cannot be delivered. One that is in use still follows its spec.
    if let (Some(fault), None) = (&fault, &existing)
        && former_account.is_none()
    {
        return Err(fault.clone());
    }
    let (mut former, unread) = delivery::read_all(cx, delivery::former(cx)).await;
    former.retain(Place::is_removable);

    let token = match existing.as_ref().map(|existing| &existing["metadata"]["uid"]).or(former_uid.as_ref()) {
        Some(uid) => delivered_token(&session, &term, &places, uid).await?,
        None => None,
    };
    let renewal = token.as_ref().and_then(|token| term.renewal(token));
    let is_due = renewal.is_some_and(|renewal| renewal <= Timestamp::now());
    let data = token.as_ref().map(|token| contents(cx, &session, &term, token));
    let is_delivered = places.iter().all(|place| data.as_ref().is_some_and(|data| place.holds(data)));
    let is_bound = pin.is_none()
        && existing.is_some()
        && bindings.are_current()
        && former.is_empty()
        && obsolete_account.is_none();

    (cx.at_provider.username, cx.at_provider.api_url) = (Some(account.username()), Some(session.server()));
    if let Some(token) = &token {
        cx.at_provider.expires_at = Some(term.expiry(token).to_string());
        cx.at_provider.renews_at = renewal.map(|renewal| renewal.to_string());
    }
    if let Some(renewal) = renewal.filter(|_| !is_due) {
        cx.wake_at(renewal);
    }
    if is_bound && is_delivered && !is_due {
        if let Some(fault) = fault.or(unread) {
            return Err(fault);
        }
        cx.at_provider.delivered_to = Some(spec.deliver_to);
        if let Some(obstacle) = bindings.obstacle {
            operation::begin(cx, OperationType::Bind);
            return Err(obstacle);
        }
        operation::bound(cx);
        return Ok(Observation::current(Readiness::Available, Work::None));
    }

    let was_due = has_come(cx.at_provider.renews_at.as_deref()) || operation::is_renewing(cx);
    let type_ = if is_bound && was_due { OperationType::Renew } else { OperationType::Bind };
    let readiness = match &bindings.obstacle {
        Some(obstacle) => Readiness::waiting(obstacle.reason, &obstacle.message),
        None if token.is_some() && (is_delivered || type_ == OperationType::Renew) => Readiness::Available,
        None => Readiness::waiting(Reason::Binding, ""),
    };
    let (has_account, knows_former, token) = (existing.is_some(), unread.is_none(), token.filter(|_| !is_due));
    let state = if has_account || former_account.is_some() { State::Outdated } else { State::Absent };
    let bind = Bind {
        type_,
        session,
        term,
        pin,
        has_account,
        former_account,
        obsolete_account,
        bindings,
        places,
        former,
        knows_former,
        token,
    };
    Ok(Observation { state, readiness, found: Work::Bind(Box::new(bind)) })
}

impl Bind {
    pub(super) async fn run(self, cx: &mut Cx) -> Result<(), Error> {
        let (session, marks) = (&self.session, marks(&cx.resource));
        let account = account(&marks);
        if let Some(uid) = &self.pin {
            cx.annotate(CLUSTER_UID, uid).await?;
        }
        if operation::begin(cx, self.type_) {
            cx.checkpoint().await?;
        }
        self.bindings.remove_stale(session).await?;
        if let Some(obsolete) = &self.obsolete_account {
            session.delete(&obsolete.path()).await?;
        }
        let (holder, moved) = match &self.former_account {
            // A cluster's own policy may refuse the move. Until it allows it, the consumer goes on with the former
            // account. That one's time runs out once the new one exists, so the new one is made last.
            Some(former) if !self.has_account => {
                let moved = async {
                    self.bindings.add_missing(session).await?;
                    make(session, &account, &marks).await
                };
                let moved = moved.await;
                (if moved.is_ok() { &account } else { former }, moved)
            }
            _ => {
                if !self.has_account {
                    make(session, &account, &marks).await?;
                }
                self.bindings.add_missing(session).await?;
                (&account, Ok(()))
            }
        };

        delivery::remove_all(cx, &self.former).await?;
        // Recorded before the write, or a crash and then an edit would leave a kubeconfig that nothing knows of.
        let deliver_to = Some(cx.resource.spec.for_provider.deliver_to.clone());
        if self.knows_former && cx.at_provider.delivered_to != deliver_to {
            cx.at_provider.delivered_to = deliver_to;
            cx.checkpoint().await?;
        }
        self.deliver(cx, holder).await?;
        moved?;
        match self.type_ {
            OperationType::Renew => cx.event(Reason::Renewed, format!("renewed the token of {}", account.username())),
            _ => cx.event(
                Reason::Bound,
                format!("gave {} the role {}", account.username(), cx.resource.spec.for_provider.role),
            ),
        }
        Ok(())
    }

    /// Tries every place, and returns the first failure.
    async fn deliver(&self, cx: &Cx, account: &Account) -> Result<(), Error> {
        let token = match &self.token {
            Some(token) => token.clone(),
            None if self.places.is_empty() => return Ok(()),
            None => {
                let lifetime = self.term.next_lifetime(Timestamp::now());
                self.session.issue_token(account, lifetime).await?
            }
        };
        let (data, mut outcome) = (contents(cx, &self.session, &self.term, &token), Ok(()));
        for place in self.places.iter().filter(|place| !place.holds(&data)) {
            outcome = outcome.and(place.write(cx, &data).await);
        }
        outcome
    }
}

async fn make(session: &Session, account: &Account, marks: &Marks) -> Result<(), Error> {
    session.ensure_namespace(account.namespace).await?;
    session.create(&account.collection(), &account.manifest(marks.metadata(&account.name))).await?;
    Ok(())
}

fn check(spec: &AccessGrantParameters) -> Result<(), Error> {
    check_namespaces("namespaces", spec.namespaces.as_deref())?;
    let Some(entry) = &spec.deliver_to.vault else { return Ok(()) };
    if *entry == spec.cluster.credentials || entry.path.split('/').next() == Some(CREDENTIAL_PREFIX) {
        let message =
            "spec.forProvider.deliverTo.vault names the place of a cluster's credentials; choose another path";
        return Err(Error::refused(Reason::InvalidSpec, message));
    }
    Ok(())
}

/// The newest token in any place that the spec allows and that the cluster takes for this very account's.
async fn delivered_token(
    session: &Session,
    term: &Term,
    places: &[Place],
    account_uid: &Value,
) -> Result<Option<AccountToken>, Error> {
    let mut tokens: Vec<_> = places.iter().filter_map(|place| AccountToken::parse(place.value("token")?)).collect();
    tokens.retain(|token| term.allows(token));
    tokens.sort_by_key(|token| std::cmp::Reverse(token.issued_at));
    for token in tokens {
        if session.accepts(&token, account_uid).await? {
            return Ok(Some(token));
        }
    }
    Ok(None)
}

fn contents(cx: &Cx, session: &Session, term: &Term, token: &AccountToken) -> Data {
    let namespace = cx.resource.spec.for_provider.namespaces.iter().flatten().next();
    let kubeconfig = session.kubeconfig_for(&marks(&cx.resource).stem, &token.value, namespace.map(String::as_str));
    Data::from([
        ("apiURL".into(), session.server().into()),
        ("expiresAt".into(), term.expiry(token).to_string().into()),
        ("kubeconfig".into(), kubeconfig),
        ("token".into(), token.value.clone()),
    ])
}
