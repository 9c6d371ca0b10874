//! Moves a grant out of the namespace in which earlier releases kept its account.
//!
//! A consumer may hold a token of the former account, so that account keeps its rights until such a
//! token has expired.

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;
use slipway_api::provider::FORMER_GRANT_NAMESPACE;
use slipway_clients::hub::Fields;
use slipway_clients::spoke::{Account, Session};

use super::term::{self, Term};
use crate::Error;
use crate::spoke::Marks;

/// The grant's account in the former namespace, with its UID, if the cluster still has it.
pub(super) async fn find(
    session: &Session,
    marks: &Marks,
) -> Result<Option<(Account, Value)>, Error> {
    let account = Account {
        namespace: FORMER_GRANT_NAMESPACE,
        name: marks.stem.clone(),
    };
    let found = session.get(&account.path()).await?;
    let ours = found.filter(|found| marks.are_on(found) && !found.is_terminating());
    Ok(ours.map(|found| (account, found["metadata"]["uid"].clone())))
}

/// Whether a token of the former account may still be in use. No such token is issued once the
/// `successor` account exists.
pub(super) fn may_be_in_use(term: &Term, successor: Option<&Value>) -> bool {
    let Some(successor) = successor else {
        return true;
    };
    let made = term::parse_time(successor["metadata"]["creationTimestamp"].as_str());
    made.is_some_and(|made| Timestamp::now().duration_since(made) < term.lifetime)
}

#[cfg(test)]
mod tests {
    use k8s_openapi::jiff::SignedDuration;
    use serde_json::json;

    use super::*;

    #[test]
    fn the_former_account_is_kept_for_one_lifetime_of_a_token() {
        let term = Term::of(&Default::default()).unwrap();
        let made = |ago| json!({"metadata": {"creationTimestamp": Timestamp::now() - ago}});
        assert!(may_be_in_use(&term, None));
        assert!(may_be_in_use(
            &term,
            Some(&made(term.lifetime - SignedDuration::from_mins(1)))
        ));
        assert!(!may_be_in_use(&term, Some(&made(term.lifetime))));
    }
}
