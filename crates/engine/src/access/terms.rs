//! The terms of a grant: what its claim asks for, within what the platform allows.
//!
//! There is no clock here. End dates are absolute, and the provider acts on them.

use slipway_api::access::{AccessSettings, ClusterAccessSpec, Lifetime, Timestamp, read_timestamp};
use slipway_api::provider::DEFAULT_TOKEN_SECONDS;
use slipway_api::roles::{OutOfPolicy, Rights};
use slipway_api::{Diagnostic, Reason};

/// The end date of a grant that the platform has revoked. Unlike deleting the grant, it keeps the
/// tie to its cluster and lets the claim go on reporting the progress of the revocation.
const REVOKED: Timestamp = Timestamp::UNIX_EPOCH;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Terms {
    pub role: String,
    /// An empty list means the whole cluster.
    pub namespaces: Vec<String>,
    pub token_lifetime: Lifetime,
    pub ends_at: Option<Timestamp>,
    pub secret_name: Option<String>,
    pub to_vault: bool,
}

/// The limits as they apply to one claim.
pub struct Policy<'a> {
    pub limits: &'a AccessSettings,
    /// When the claim was made. Without it, only the lack of an end date can be judged.
    pub claimed_at: Option<Timestamp>,
}

/// What a live grant is to become.
pub struct Revision {
    pub terms: Terms,
    /// Why the claim's edit is not applied.
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

impl Terms {
    fn rights(&self) -> Rights<'_> {
        Rights {
            role: &self.role,
            namespaces: &self.namespaces,
        }
    }

    pub fn is_revoked(&self) -> bool {
        self.ends_at == Some(REVOKED)
    }

    /// Whether it gives no more than `other`, for no longer.
    pub fn is_within(&self, other: &Self) -> bool {
        let end = |terms: &Self| terms.ends_at.unwrap_or(Timestamp::MAX);
        self.rights().is_within(other.rights()) && end(self) <= end(other)
    }
}

impl Policy<'_> {
    /// `spec` must have passed its checks.
    pub fn wanted(&self, spec: &ClusterAccessSpec, claim: &str) -> Terms {
        let by_default = || Lifetime(DEFAULT_TOKEN_SECONDS).min(self.limits.longest_token());
        Terms {
            role: spec.role.clone(),
            namespaces: spec.namespaces.clone().unwrap_or_default(),
            token_lifetime: spec
                .token_lifetime
                .as_deref()
                .and_then(Lifetime::read)
                .unwrap_or_else(by_default),
            ends_at: spec.ends_at.as_deref().and_then(read_timestamp),
            secret_name: spec.secret_name(claim),
            to_vault: spec.deliver_to.as_ref().is_some_and(|places| places.vault),
        }
    }

    /// Why a new grant cannot have these terms.
    pub fn violations(&self, terms: &Terms) -> Vec<Diagnostic> {
        [
            self.role_excess(terms),
            self.token_excess(terms),
            self.duration_excess(terms),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// `wanted` is `None` while the claim is faulty. The limits apply all the same, because a
    /// tenant could otherwise avoid them with a typing error.
    pub fn revise(&self, in_force: Terms, wanted: Option<Terms>) -> Revision {
        let excesses = |terms: &Terms| {
            self.role_excess(terms)
                .into_iter()
                .chain(self.duration_excess(terms))
        };
        let errors: Vec<Diagnostic> = wanted
            .iter()
            .filter(|wanted| !wanted.is_within(&in_force))
            .flat_map(excesses)
            .collect();
        let mut terms = wanted.filter(|_| errors.is_empty()).unwrap_or(in_force);
        let mut warnings = Vec::new();
        let mut warn = |diagnostic: Diagnostic, outcome: &str| {
            warnings.push(Diagnostic {
                reason: Reason::OutOfPolicy,
                message: format!("{}; {outcome}", diagnostic.message),
                ..diagnostic
            });
        };
        // Consumers must cope with renewal anyway, so shorter tokens take nothing from them.
        if let Some(diagnostic) = self.token_excess(&terms) {
            terms.token_lifetime = self.limits.longest_token();
            warn(diagnostic, "new tokens last only that long");
        }
        match self.limits.out_of_policy.unwrap_or_default() {
            OutOfPolicy::Report => excesses(&terms)
                .for_each(|diagnostic| warn(diagnostic, "the grant is older, and is kept")),
            OutOfPolicy::Revoke => {
                if let Some(diagnostic) = self.role_excess(&terms) {
                    terms.ends_at = Some(REVOKED);
                    warn(diagnostic, "the grant is revoked");
                } else if let Some((diagnostic, latest)) =
                    self.duration_excess(&terms).zip(self.latest_end())
                {
                    terms.ends_at = Some(latest);
                    warn(diagnostic, "the grant ends then");
                }
            }
        }
        Revision {
            terms,
            errors,
            warnings,
        }
    }

    fn role_excess(&self, terms: &Terms) -> Option<Diagnostic> {
        self.limits
            .roles
            .excess("access.roles", "spec", terms.rights())
    }

    fn token_excess(&self, terms: &Terms) -> Option<Diagnostic> {
        let (asked, longest) = (terms.token_lifetime, self.limits.longest_token());
        (asked > longest).then(|| {
            let message = format!("is {asked}, and access.maxTokenLifetime is {longest}");
            Diagnostic::new(
                "spec.tokenLifetime",
                Reason::OutsideLimits,
                message,
                format!("write {longest} or less"),
            )
        })
    }

    fn latest_end(&self) -> Option<Timestamp> {
        Some(self.limits.longest_grant()?.after(self.claimed_at?))
    }

    fn duration_excess(&self, terms: &Terms) -> Option<Diagnostic> {
        let (longest, latest) = (self.limits.longest_grant()?, self.latest_end());
        let is = match terms.ends_at {
            None => "is not set".to_owned(),
            Some(end) if latest.is_some_and(|latest| end > latest) => format!("is {end}"),
            Some(_) => return None,
        };
        let message =
            format!("{is}, and access.maxDuration allows {longest} from the claim's creation");
        let remedy = match latest {
            Some(latest) => {
                format!(
                    "write {latest} or earlier; for a later end, make a new ClusterAccess nearer the time"
                )
            }
            None => format!("write a time within {longest} from now"),
        };
        Some(Diagnostic::new(
            "spec.endsAt",
            Reason::OutsideLimits,
            message,
            remedy,
        ))
    }
}
