//! Gives access, keeps it equal to the spec, and renews the token.

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;
use slipway_api::Reason;
use slipway_api::provider::{AccessGrantParameters, CLUSTER_UID, CREDENTIAL_PREFIX, OperationType};
use slipway_clients::spoke::{Account, AccountToken, Session};
use slipway_clients::vault::Data;

use super::accounts::Accounts;
use super::delivery::{self, Destination, Destinations};
use super::term::{Term, has_passed};
use super::{Cx, GrantPlan, marks, operation};
use crate::Error;
use crate::runtime::{ExternalState, Observation, Readiness};
use crate::spoke::bindings::{Bindings, check_namespaces, finalizer_pending};

/// The writes that give or renew access.
pub(crate) struct Bind {
    type_: OperationType,
    session: Session,
    term: Term,
    /// The cluster's UID, if the grant has not recorded it yet.
    uid_to_record: Option<String>,
    accounts: Accounts,
    bindings: Bindings,
    destinations: Destinations,
    /// A delivered token that is valid and not due for renewal.
    token: Option<AccountToken>,
}

pub(super) async fn observe(
    cx: &mut Cx,
    session: Session,
    term: Term,
    uid_to_record: Option<String>,
) -> Result<Observation<GrantPlan>, Error> {
    let spec = &cx.resource.spec.for_provider;
    let marks = marks(&cx.resource);
    check(spec)?;
    let accounts = Accounts::read(&session, &marks, &term).await?;
    let bindings = Bindings::compare(&session, &marks, &accounts.rights(spec)).await?;
    // The cluster refuses the tokens of a terminating account, so the grant must wait. But stale
    // bindings are still removed first.
    if accounts.is_terminating() && bindings.are_current() {
        return Err(finalizer_pending(&accounts.wanted.username()));
    }
    let destinations = Destinations::read(cx, accounts.any_in_use()).await?;
    let token = match &accounts.uid {
        Some(uid) => delivered_token(&session, &term, &destinations.wanted, uid).await?,
        None => None,
    };

    cx.at_provider.username = Some(accounts.wanted.username());
    cx.at_provider.api_url = Some(session.server());
    let is_renewal_due = token
        .as_ref()
        .is_some_and(|token| schedule_renewal(cx, &term, token));
    let data = token
        .as_ref()
        .map(|token| contents(cx, &session, &term, token));
    let is_delivered = destinations.all_hold(data.as_ref());
    let is_bound = uid_to_record.is_none()
        && accounts.are_current()
        && bindings.are_current()
        && destinations.former.is_empty();
    if is_bound && is_delivered && !is_renewal_due {
        return nothing_to_write(cx, bindings, destinations);
    }

    let was_due = has_passed(cx.at_provider.renews_at.as_deref()) || operation::is_renewing(cx);
    let type_ = if is_bound && was_due {
        OperationType::Renew
    } else {
        OperationType::Bind
    };
    let readiness = match &bindings.obstacle {
        Some(obstacle) => Readiness::waiting(obstacle.reason, &obstacle.message),
        None if token.is_some() && (is_delivered || type_ == OperationType::Renew) => {
            Readiness::Available
        }
        None => Readiness::waiting(Reason::Binding, ""),
    };
    let state = if accounts.any_in_use() {
        ExternalState::Outdated
    } else {
        ExternalState::Absent
    };
    let token = if is_renewal_due { None } else { token };
    let bind = Bind {
        type_,
        session,
        term,
        uid_to_record,
        accounts,
        bindings,
        destinations,
        token,
    };
    Ok(Observation {
        state,
        readiness,
        plan: GrantPlan::Bind(Box::new(bind)),
    })
}

/// Puts the token's times in the status, and asks for a reconcile at its renewal. Returns whether
/// the renewal is due now.
fn schedule_renewal(cx: &mut Cx, term: &Term, token: &AccountToken) -> bool {
    let renewal = term.renewal(token);
    cx.at_provider.expires_at = Some(term.expiry(token).to_string());
    cx.at_provider.renews_at = renewal.map(|renewal| renewal.to_string());
    let Some(renewal) = renewal else { return false };
    let is_due = renewal <= Timestamp::now();
    if !is_due {
        cx.wake_at(renewal);
    }
    is_due
}

/// The result when every possible write is done. Something else may still block the grant.
fn nothing_to_write(
    cx: &mut Cx,
    bindings: Bindings,
    destinations: Destinations,
) -> Result<Observation<GrantPlan>, Error> {
    if let Some(error) = destinations.wanted_error.or(destinations.former_error) {
        return Err(error);
    }
    cx.at_provider.delivered_to = Some(cx.resource.spec.for_provider.deliver_to.clone());
    if let Some(obstacle) = bindings.obstacle {
        operation::begin(cx, OperationType::Bind);
        return Err(obstacle);
    }
    operation::record_bound(cx);
    Ok(Observation::current(Readiness::Available, GrantPlan::None))
}

impl Bind {
    pub(super) async fn run(self, cx: &mut Cx) -> Result<(), Error> {
        let Self {
            session, accounts, ..
        } = &self;
        if let Some(uid) = &self.uid_to_record {
            cx.annotate(CLUSTER_UID, uid).await?;
        }
        if operation::begin(cx, self.type_) {
            cx.checkpoint().await?;
        }
        self.bindings.remove_stale(session).await?;
        if let Some(obsolete) = &accounts.obsolete {
            session.delete(&obsolete.path()).await?;
        }

        if let (Some(former), None) = (&accounts.former_in_use, &accounts.existing) {
            // A cluster's policy may refuse the move. The consumer then keeps the former account.
            let moved = self.move_account(cx).await;
            self.deliver(
                cx,
                if moved.is_ok() {
                    &accounts.wanted
                } else {
                    former
                },
            )
            .await?;
            moved?;
        } else {
            if accounts.existing.is_none() {
                accounts
                    .create_wanted(session, &marks(&cx.resource))
                    .await?;
            }
            self.bindings.add_missing(session).await?;
            self.deliver(cx, &accounts.wanted).await?;
        }

        let username = accounts.wanted.username();
        if self.type_ == OperationType::Renew {
            cx.event(Reason::Renewed, format!("renewed the token of {username}"));
        } else {
            cx.event(
                Reason::Bound,
                format!(
                    "gave {username} the role {}",
                    cx.resource.spec.for_provider.role
                ),
            );
        }
        Ok(())
    }

    /// The new account is created last, because its age decides when the former one is deleted.
    async fn move_account(&self, cx: &Cx) -> Result<(), Error> {
        self.bindings.add_missing(&self.session).await?;
        self.accounts
            .create_wanted(&self.session, &marks(&cx.resource))
            .await
    }

    /// Empties the former destinations, and fills the wanted ones with a token of `account`.
    async fn deliver(&self, cx: &mut Cx, account: &Account) -> Result<(), Error> {
        delivery::remove_all(cx, &self.destinations.former).await?;
        // The destinations are recorded before the write. Otherwise a crash and then an edit would
        // leave behind a kubeconfig that nothing refers to. A former destination that could not be
        // read must stay recorded.
        let deliver_to = Some(cx.resource.spec.for_provider.deliver_to.clone());
        if self.destinations.former_error.is_none() && cx.at_provider.delivered_to != deliver_to {
            cx.at_provider.delivered_to = deliver_to;
            cx.checkpoint().await?;
        }
        let token = match &self.token {
            Some(token) => token.clone(),
            None if self.destinations.wanted.is_empty() => return Ok(()),
            None => {
                let lifetime = self.term.next_lifetime(Timestamp::now());
                self.session.issue_token(account, lifetime).await?
            }
        };
        let data = contents(cx, &self.session, &self.term, &token);
        delivery::write_all(cx, &self.destinations.wanted, &data).await
    }
}

fn check(spec: &AccessGrantParameters) -> Result<(), Error> {
    check_namespaces("namespaces", spec.namespaces.as_deref())?;
    let Some(entry) = &spec.deliver_to.vault else {
        return Ok(());
    };
    if *entry == spec.cluster.credentials || entry.path.split('/').next() == Some(CREDENTIAL_PREFIX)
    {
        let message = "spec.forProvider.deliverTo.vault names the place of a cluster's credentials; choose another path";
        return Err(Error::refused(Reason::InvalidSpec, message));
    }
    Ok(())
}

/// The newest delivered token that the spec allows, and that the cluster authenticates as the
/// account with this UID.
async fn delivered_token(
    session: &Session,
    term: &Term,
    destinations: &[Destination],
    account_uid: &Value,
) -> Result<Option<AccountToken>, Error> {
    let mut tokens: Vec<_> = destinations
        .iter()
        .filter_map(|destination| AccountToken::parse(destination.value("token")?))
        .collect();
    tokens.retain(|token| term.allows(token));
    tokens.sort_by_key(|token| std::cmp::Reverse(token.issued_at));
    for token in tokens {
        if session.accepts(&token, account_uid).await? {
            return Ok(Some(token));
        }
    }
    Ok(None)
}

/// The keys and values that are delivered.
fn contents(cx: &Cx, session: &Session, term: &Term, token: &AccountToken) -> Data {
    let namespace = cx
        .resource
        .spec
        .for_provider
        .namespaces
        .iter()
        .flatten()
        .next();
    let kubeconfig = session.kubeconfig_for(
        &marks(&cx.resource).stem,
        &token.value,
        namespace.map(String::as_str),
    );
    Data::from([
        ("apiURL".into(), session.server().into()),
        ("expiresAt".into(), term.expiry(token).to_string().into()),
        ("kubeconfig".into(), kubeconfig),
        ("token".into(), token.value.clone()),
    ])
}
