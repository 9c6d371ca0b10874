//! A grant's service accounts on its cluster.

use serde_json::Value;
use slipway_api::Reason;
use slipway_api::provider::AccessGrantParameters;
use slipway_clients::hub::Fields;
use slipway_clients::spoke::{Account, Session};

use super::term::Term;
use super::{account, former};
use crate::Error;
use crate::spoke::Marks;
use crate::spoke::bindings::Right;

/// The accounts as they are now. A grant has two while it moves out of the former namespace.
pub(super) struct Accounts {
    /// The account that the grant should have.
    pub wanted: Account,
    /// The wanted account's object, if it exists.
    pub existing: Option<Value>,
    /// The account in the former namespace, if one of its tokens may still be in use.
    pub former_in_use: Option<Account>,
    /// The account in the former namespace, if it can be deleted.
    pub obsolete: Option<Account>,
    /// The UID of the account to which a delivered token must belong.
    pub uid: Option<Value>,
}

impl Accounts {
    /// Fails if someone else's account has the wanted name.
    pub async fn read(session: &Session, marks: &Marks, term: &Term) -> Result<Self, Error> {
        let wanted = account(marks);
        let existing = session.get(&wanted.path()).await?;
        if existing
            .as_ref()
            .is_some_and(|existing| !marks.are_on(existing))
        {
            let message = format!(
                "{} is on the cluster without this grant's mark; delete it",
                wanted.username()
            );
            return Err(Error::refused(Reason::NotOurs, message));
        }
        let (former, former_uid) = former::find(session, marks).await?.unzip();
        let (former_in_use, obsolete) = if former::may_be_in_use(term, existing.as_ref()) {
            (former, None)
        } else {
            (None, former)
        };
        let uid = existing
            .as_ref()
            .map(|existing| existing["metadata"]["uid"].clone())
            .or(former_uid);
        Ok(Self {
            wanted,
            existing,
            former_in_use,
            obsolete,
            uid,
        })
    }

    /// Whether the consumer may hold a token that works.
    pub fn any_in_use(&self) -> bool {
        self.existing.is_some() || self.former_in_use.is_some()
    }

    /// Whether the wanted account exists, and no account needs to be deleted.
    pub fn are_current(&self) -> bool {
        self.existing.is_some() && self.obsolete.is_none()
    }

    pub fn is_terminating(&self) -> bool {
        self.existing.as_ref().is_some_and(Fields::is_terminating)
    }

    /// The rights that the accounts should have.
    pub fn rights<'a>(&self, spec: &'a AccessGrantParameters) -> Vec<Right<'a>> {
        let right = |account: &Account| Right {
            subject: account.subject(),
            role: &spec.role,
            namespaces: spec.namespaces.as_deref(),
        };
        self.former_in_use
            .iter()
            .chain([&self.wanted])
            .map(right)
            .collect()
    }

    pub async fn create_wanted(&self, session: &Session, marks: &Marks) -> Result<(), Error> {
        let account = &self.wanted;
        session.ensure_namespace(account.namespace).await?;
        session
            .create(
                &account.collection(),
                &account.manifest(marks.metadata(&account.name)),
            )
            .await?;
        Ok(())
    }
}
