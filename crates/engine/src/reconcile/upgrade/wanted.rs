//! The version that a claim asks for, and whether the platform and OpenShift allow it.

use serde_json::Value;
use slipway_api::settings::{Settings, allows};
use slipway_api::version::{Minor, Version};
use slipway_api::{Diagnostic, Diagnostics, Reason, shortened};

use super::reported::Reported;
use crate::reconcile::claim::ClusterClaim;

const FIELD: &str = "spec.version";

#[derive(Clone, Copy)]
pub struct Wanted {
    pub version: Version,
    /// Whether the claim names only the minor version, and the platform the patch level.
    pub follows: bool,
}

/// `accepted` is the spec of a cluster that exists. A change of the settings never refuses that
/// spec: the cluster keeps the version that it had `last`, and gets a warning.
pub fn read(
    claim: &ClusterClaim<'_>,
    accepted: Option<&Value>,
    last: Option<Version>,
    diagnostics: &mut Diagnostics,
) -> Option<Wanted> {
    let (written, settings) = (&claim.spec["version"], &claim.settings);
    let is_accepted = accepted.is_some_and(|spec| spec["version"] == *written);
    let Some(text) = written.as_str() else {
        if accepted.is_none_or(|spec| !spec["version"].is_null()) && claim.spec["adopt"].is_null() {
            diagnostics.errors.extend(not_named(settings));
        }
        return None;
    };
    let wanted = match Minor::read(text) {
        None => Wanted {
            version: Version::read(text)?,
            follows: false,
        },
        Some(minor) => {
            let listed = settings.version_of(minor);
            let kept = last.filter(|_| is_accepted);
            match (listed, kept) {
                (Some(_), _) => {}
                (None, Some(_)) => diagnostics
                    .warnings
                    .push(kept_although(unlisted(minor, settings))),
                (None, None) => diagnostics.errors.push(unlisted(minor, settings)),
            }
            Wanted {
                version: listed.or(kept)?,
                follows: true,
            }
        }
    };
    match outside_limit(wanted.version, settings) {
        Some(breach) if is_accepted && wanted.follows => diagnostics.warnings.push(Diagnostic {
            reason: Reason::OutOfPolicy,
            message: format!(
                "{}; the cluster follows settings.versions all the same",
                breach.message
            ),
            ..breach
        }),
        Some(breach) if is_accepted => diagnostics.warnings.push(kept_although(breach)),
        breach => diagnostics.errors.extend(breach),
    }
    Some(wanted)
}

fn kept_although(problem: Diagnostic) -> Diagnostic {
    Diagnostic {
        reason: Reason::OutOfPolicy,
        message: format!("{}; the cluster keeps what it has", problem.message),
        ..problem
    }
}

fn one_of(versions: &[String]) -> String {
    let quoted = Vec::from_iter(versions.iter().map(|it| format!("{it:?}")));
    format!("use one of {}", shortened(&quoted.join(", "), 400))
}

fn unlisted(minor: Minor, settings: &Settings) -> Diagnostic {
    let listed = settings.versions.iter().filter_map(|it| Version::read(it));
    let remedy = match Vec::from_iter(listed.map(|it| it.minor.to_string())).as_slice() {
        [] => "name an exact version".to_owned(),
        minors => format!("{}, name an exact version", one_of(minors)),
    };
    Diagnostic::new(
        FIELD,
        Reason::VersionNotListed,
        format!("is {minor}, for which the platform names no patch level (settings.versions)"),
        format!("{remedy}, or ask the platform team to add one"),
    )
}

fn not_named(settings: &Settings) -> Option<Diagnostic> {
    let allowed = settings.limits.versions.as_deref()?;
    let message =
        "is not set, and this namespace may use only some versions (settings.limits.versions)";
    Some(Diagnostic::new(
        FIELD,
        Reason::OutsideLimits,
        message,
        one_of(allowed),
    ))
}

fn outside_limit(version: Version, settings: &Settings) -> Option<Diagnostic> {
    let allowed = settings.limits.versions.as_deref()?;
    if allows(allowed, &version.to_string()) || allows(allowed, &version.minor.to_string()) {
        return None;
    }
    Some(Diagnostic::new(
        FIELD,
        Reason::OutsideLimits,
        format!("{version} is not allowed in this namespace (settings.limits.versions)"),
        format!("{}, or ask the platform team to allow it", one_of(allowed)),
    ))
}

impl Wanted {
    /// Only an edit is judged: a cluster that was upgraded from elsewhere does not make its claim
    /// wrong.
    pub fn check_step(
        self,
        reported: &Reported,
        last: Option<Version>,
        diagnostics: &mut Diagnostics,
    ) {
        let (wanted, Some(running)) = (self.version, reported.control_plane.or(last)) else {
            return;
        };
        let is_next = wanted.minor.follows(running.minor);
        let (reason, message, remedy) = if wanted.minor < running.minor
            || (wanted < running && !self.follows)
        {
            (
                Reason::Downgrade,
                format!(
                    "{wanted} is below {running}, which the cluster runs, and OpenShift cannot be downgraded"
                ),
                format!("use {running} or a later version"),
            )
        } else if wanted.minor != running.minor && !is_next {
            (
                Reason::MinorSkipped,
                format!("{wanted} skips a minor version, as the cluster runs {running}"),
                format!(
                    "upgrade to {} first, and wait until status.version shows it",
                    running.minor.next()
                ),
            )
        } else if let Some(pools) = reported
            .workers
            .filter(|it| is_next && it.minor < running.minor)
        {
            (
                Reason::MinorSkipped,
                format!(
                    "{wanted} would make machine pools that still run {pools} skip a minor version"
                ),
                format!("keep {running} until status.workerVersion shows it too"),
            )
        } else {
            return;
        };
        diagnostics.error(FIELD, reason, message, remedy);
    }
}
