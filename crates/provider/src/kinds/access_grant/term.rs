//! A grant's times: how long a token lasts, when it is renewed, and when the grant ends.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use slipway_api::Reason;
use slipway_api::provider::{AccessGrantParameters, DEFAULT_TOKEN_SECONDS, SHORTEST_TOKEN_SECONDS};
use slipway_clients::spoke::AccountToken;

use crate::Error;

#[derive(Clone, Copy)]
pub(super) struct Term {
    pub ends_at: Option<Timestamp>,
    pub lifetime: SignedDuration,
    renew_after: Option<SignedDuration>,
}

pub(super) fn parse_time(time: Option<&str>) -> Option<Timestamp> {
    time?.parse().ok()
}

/// Whether a time in the spec or the status has passed. A missing or unreadable time has not.
pub(super) fn has_passed(time: Option<&str>) -> bool {
    parse_time(time).is_some_and(|time| time <= Timestamp::now())
}

impl Term {
    pub fn of(spec: &AccessGrantParameters) -> Result<Self, Error> {
        let ends_at = parse_time(spec.ends_at.as_deref());
        if ends_at.is_none() && spec.ends_at.is_some() {
            let message =
                "spec.forProvider.endsAt must be a time with a zone, such as 2030-01-31T18:00:00Z";
            return Err(Error::refused(Reason::InvalidSpec, message));
        }
        Ok(Self {
            ends_at,
            lifetime: SignedDuration::from_secs(
                spec.token_lifetime_seconds
                    .unwrap_or(DEFAULT_TOKEN_SECONDS.into()),
            ),
            renew_after: spec.renew_after_seconds.map(SignedDuration::from_secs),
        })
    }

    pub fn has_ended(&self) -> bool {
        self.ends_at.is_some_and(|end| end <= Timestamp::now())
    }

    /// The lifetime to request. The token expires as close to the grant's end as Kubernetes allows,
    /// in case the provider is down at that time.
    pub fn next_lifetime(&self, now: Timestamp) -> SignedDuration {
        let left = self
            .ends_at
            .map_or(i64::MAX, |end| end.duration_since(now).as_secs() + 2);
        SignedDuration::from_secs(
            left.min(self.lifetime.as_secs())
                .max(SHORTEST_TOKEN_SECONDS.into()),
        )
    }

    /// Whether the spec allows the token's lifetime. One second more is accepted, because the API
    /// server reads its clock separately for the two times.
    pub fn allows(&self, token: &AccountToken) -> bool {
        token.lifetime().as_secs() - 1 <= self.lifetime.as_secs()
    }

    /// When the token stops working.
    pub fn expiry(&self, token: &AccountToken) -> Timestamp {
        self.ends_at
            .map_or(token.expires_at, |end| end.min(token.expires_at))
    }

    /// When the token must be renewed. Returns `None` if it lasts until the grant ends.
    pub fn renewal(&self, token: &AccountToken) -> Option<Timestamp> {
        let half = token.lifetime() / 2;
        let renewal = token.at_age(self.renew_after.map_or(half, |age| age.min(half)));
        match self.ends_at {
            Some(end) if end <= renewal => None,
            Some(end) if end <= token.expires_at && self.renew_after.is_none() => None,
            _ => Some(renewal),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn term(end: Option<i64>, renew_after_seconds: Option<i64>) -> Term {
        let ends_at = end.map(|end| at(end).to_string());
        Term::of(&AccessGrantParameters {
            ends_at,
            renew_after_seconds,
            ..Default::default()
        })
        .unwrap()
    }

    fn token(lifetime: i64) -> AccountToken {
        AccountToken {
            value: "".into(),
            issued_at: at(0),
            expires_at: at(lifetime),
        }
    }

    #[test]
    fn a_token_is_renewed_by_half_of_the_lifetime_that_the_cluster_gave_it() {
        assert_eq!(term(None, None).renewal(&token(3600)), Some(at(1800)));
        assert_eq!(term(None, None).renewal(&token(600)), Some(at(300)));
        assert_eq!(term(None, Some(60)).renewal(&token(3600)), Some(at(60)));
        assert_eq!(term(None, Some(4000)).renewal(&token(3600)), Some(at(1800)));
        assert_eq!(term(Some(3601), None).renewal(&token(3600)), Some(at(1800)));
        assert_eq!(term(Some(3600), None).renewal(&token(3600)), None);
        assert!(term(None, None).allows(&token(3600)) && !term(None, None).allows(&token(7200)));
    }

    #[test]
    fn a_token_outlasts_the_grant_only_by_what_kubernetes_demands() {
        for (end, lifetime) in [
            (None, 3600),
            (Some(9000), 3600),
            (Some(1000), 1002),
            (Some(5), 600),
        ] {
            assert_eq!(term(end, None).next_lifetime(at(0)).as_secs(), lifetime);
        }
        assert_eq!(term(Some(5), None).expiry(&token(600)), at(5));
    }
}
