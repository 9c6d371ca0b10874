//! Decides whether the hub needs credentials, from the hub's objects alone.
//!
//! The hub deletes the import Secret before the cluster joins, so a missing Secret is not drift.
//! Once a cluster is imported, the hub neither uses nor deletes the Secret unless an annotation
//! forces an import. So the provider must remove a Secret that is left over. A re-import takes two
//! writes: first the Secret, and then the annotations.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use slipway_api::Reason;
use slipway_clients::acm::{Import, ManagedCluster, Object};
use slipway_clients::hub::Fields;
use slipway_clients::spoke;

use super::metadata::REIMPORT;
use crate::Error;
use crate::runtime::Readiness;

/// ROSA refuses its admin's password for up to ten minutes after the install, and the registration
/// starts at once.
const LOGIN_GRACE: SignedDuration = SignedDuration::from_mins(15);
/// An agent that can start contacts the hub within this time. Otherwise it may have been installed
/// with other settings, or over a klusterlet that was being removed. Only another import repairs
/// that.
const JOIN_TIMEOUT: SignedDuration = SignedDuration::from_mins(3);

/// What the provider must do about the import.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Need {
    Nothing,
    /// The cluster has not joined, so the hub must hold credentials that work.
    Credentials,
    /// The spec's `reimport` has a new value.
    StartReimport,
    /// The hub has not used a re-import's credentials yet. It can mark the annotation `Completed`
    /// without using them, if the klusterlet's last status was good. So this step sets the
    /// annotation again.
    ContinueReimport,
    /// The registration's Secret exists, and the hub will never use it.
    RemoveSecret,
}

/// The spec's `reimport`, and what the registration's status remembers of it.
#[derive(Clone, Copy)]
pub(super) struct Reimport<'a> {
    pub request: &'a str,
    pub is_recorded_as_done: bool,
    /// Whether the hub has reported a failure since it was last given credentials, or may have.
    pub has_failed: bool,
}

impl Reimport<'_> {
    /// Whether the re-import has succeeded. The caller has seen that its Secret is gone.
    ///
    /// MCE 2.9 and newer delete the Secret only after a success, and write `Completed`. Older hubs
    /// also delete it after a failure, and then soon restore the condition of the last import that
    /// worked.
    pub fn has_succeeded(self, cluster: &ManagedCluster) -> bool {
        self.is_confirmed(cluster) || (cluster.is_available() && !self.has_failed)
    }

    /// Whether the success is recorded, in the registration's status or by the hub.
    pub fn is_confirmed(self, cluster: &ManagedCluster) -> bool {
        self.is_recorded_as_done
            || cluster.annotation(ManagedCluster::IMMEDIATE_IMPORT) == Some("Completed")
    }
}

/// The result of the last import in a cluster's history. A later `Done` is ignored, because an
/// older hub restores it after a failure.
pub(super) fn last_result(states: &[ManagedCluster]) -> Option<Import<'_>> {
    let imports = states.iter().map(ManagedCluster::import);
    imports.reduce(|earlier, later| {
        if later == Import::Done {
            earlier
        } else {
            later
        }
    })
}

/// `secret` is the import Secret, if it belongs to the registration.
pub(super) fn need(
    cluster: &ManagedCluster,
    secret: Option<&Object>,
    reimport: Option<Reimport>,
    now: Timestamp,
) -> Need {
    let clean_up = if secret.is_some() {
        Need::RemoveSecret
    } else {
        Need::Nothing
    };
    if obstacle(cluster).is_some() {
        return clean_up;
    }
    let import = cluster.import();
    if let Some(reimport) = reimport {
        let request = Some(reimport.request);
        if cluster.annotation(REIMPORT) != request {
            return Need::StartReimport;
        }
        let is_unused = secret.is_some_and(|secret| secret.annotation(REIMPORT) == request);
        if is_unused
            || (cluster.has_joined()
                && import != Import::Applied
                && !reimport.has_succeeded(cluster))
        {
            return Need::ContinueReimport;
        }
    }
    if cluster.is_available() {
        return clean_up;
    }
    let is_overdue = cluster
        .import_condition()
        .since()
        .is_some_and(|since| now.duration_since(since) >= JOIN_TIMEOUT);
    match import {
        Import::Pending | Import::Retrying(_) | Import::Failed(_) => Need::Credentials,
        Import::Applied if is_overdue => Need::Credentials,
        Import::Applied => Need::Nothing,
        Import::Done => clean_up,
    }
}

/// A decision of the hub's administrators that keeps the cluster out. The provider reports it, and
/// never overrides it.
fn obstacle(cluster: &ManagedCluster) -> Option<Readiness> {
    if !cluster.is_accepted() {
        let message = format!(
            "{cluster} has hubAcceptsClient false; a hub administrator must set it to true"
        );
        return Some(Readiness::waiting(Reason::NotAccepted, message));
    }
    cluster.annotation(ManagedCluster::DISABLE_IMPORT).map(|_| {
        let message = format!(
            "a hub administrator must remove {} from {cluster}",
            ManagedCluster::DISABLE_IMPORT
        );
        Readiness::waiting(Reason::ImportDisabled, message)
    })
}

pub(super) fn readiness(cluster: &ManagedCluster) -> Readiness {
    if cluster.is_available() && cluster.is_accepted() {
        return Readiness::Available;
    }
    obstacle(cluster).unwrap_or_else(|| match cluster.import() {
        Import::Failed(why) => Readiness::waiting(Reason::ImportFailed, failure(why)),
        Import::Retrying(why) => Readiness::waiting(Reason::ImportRetrying, retrying(why)),
        Import::Pending => {
            Readiness::waiting(Reason::Importing, "waiting for the hub to install its agent on the cluster")
        }
        Import::Done if cluster.has_joined() && !cluster.availability().reason().is_empty() => {
            let message = format!(
                "the hub reports the cluster as unavailable ({}); if the cluster is up and has lost its agent, \
                 give spec.forProvider.reimport a new value",
                cluster.availability().message().trim_end_matches('.')
            );
            Readiness::waiting(Reason::Unavailable, message)
        }
        Import::Applied | Import::Done => Readiness::waiting(
            Reason::Joining,
            "the hub's agent is installed and has not called back yet; the cluster must be able to pull its images and \
             to reach the hub's API. A klusterletConfig gives it a mirror or a proxy, and the import is repeated",
        ),
    })
}

/// Classifies a failed login for the first import. It counts as waiting while the registration is
/// new.
pub(super) fn first_login_failed(error: spoke::Error, age: SignedDuration) -> Error {
    let cause = match &error {
        _ if age >= LOGIN_GRACE => return error.into(),
        spoke::Error::NotAdmitted { host, cause } => {
            format!("cannot log in to {host} yet: {cause}")
        }
        // The OAuth server restarts to load the admin's identity provider.
        spoke::Error::Refused { status: 500.., .. } => error.to_string(),
        _ => return error.into(),
    };
    Error::waiting(
        Reason::WaitingForLogin,
        format!("{cause}, which is normal for some minutes after an install"),
    )
}

pub(super) fn retrying(why: &str) -> String {
    format!("the hub cannot install its agent on the cluster, and keeps trying: {why}")
}

pub(super) fn failure(why: &str) -> String {
    format!("the hub could not import the cluster, and will be given new credentials: {why}")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use slipway_clients::acm::{MANAGED_CLUSTER, SECRET};

    use super::*;
    use crate::Severity;

    const PENDING: [&str; 3] = [
        "False",
        "ManagedClusterImporting",
        "Start to import managed cluster",
    ];
    const FAILED: [&str; 3] = [
        "False",
        "ManagedClusterImportFailed",
        "AutoImportSecretInvalid",
    ];
    const APPLIED: [&str; 3] = [
        "False",
        "ManagedClusterImporting",
        "Importing resources are applied, wait",
    ];
    const DONE: [&str; 3] = ["True", "ManagedClusterImported", ""];

    const RETRYING: [&str; 3] = [
        "False",
        "ManagedClusterImporting",
        "Try to import managed cluster, apply resources error: 500. Will Retry",
    ];
    /// When the clusters of these tests got their condition.
    const START: Timestamp = Timestamp::UNIX_EPOCH;

    fn asked(request: &str) -> Reimport<'_> {
        Reimport {
            request,
            is_recorded_as_done: false,
            has_failed: false,
        }
    }

    fn need(cluster: &ManagedCluster, secret: Option<&Object>, request: Option<&str>) -> Need {
        super::need(cluster, secret, request.map(asked), START)
    }

    fn cluster([status, reason, message]: [&str; 3], annotations: Value) -> ManagedCluster {
        let import = json!({
            "type": "ManagedClusterImportSucceeded",
            "status": status, "reason": reason, "message": message, "lastTransitionTime": START,
        });
        let cluster = json!({
            "metadata": {"annotations": annotations},
            "spec": {"hubAcceptsClient": true},
            "status": {"conditions": [import]},
        });
        ManagedCluster(Object::new(MANAGED_CLUSTER, cluster))
    }

    fn secret(reimport: Option<&str>) -> Object {
        Object::new(
            SECRET,
            json!({"metadata": {"annotations": {REIMPORT: reimport}}}),
        )
    }

    #[test]
    fn credentials_are_on_the_hub_only_until_they_are_used() {
        let cases = [
            (PENDING, Need::Credentials, Need::Credentials),
            // MCE 2.8 deletes the Secret after a failure, and 2.9 keeps it.
            (FAILED, Need::Credentials, Need::Credentials),
            (RETRYING, Need::Credentials, Need::Credentials),
            (APPLIED, Need::Nothing, Need::Nothing),
            (DONE, Need::Nothing, Need::RemoveSecret),
        ];
        for (import, without_secret, with_secret) in cases {
            let cluster = cluster(import, json!({}));
            assert_eq!(need(&cluster, None, None), without_secret, "{import:?}");
            assert_eq!(
                need(&cluster, Some(&secret(None)), None),
                with_secret,
                "{import:?}"
            );
        }
    }

    #[test]
    fn an_agent_that_does_not_call_back_is_installed_again() {
        let after = |wait| super::need(&cluster(APPLIED, json!({})), None, None, START + wait);
        assert_eq!(
            [after(JOIN_TIMEOUT / 2), after(JOIN_TIMEOUT)],
            [Need::Nothing, Need::Credentials]
        );
    }

    #[test]
    fn an_error_that_the_hub_retries_is_passed_on() {
        let Readiness::Waiting { reason, message } = readiness(&cluster(RETRYING, json!({})))
        else {
            panic!()
        };
        assert!(
            reason == Reason::ImportRetrying && message.ends_with(RETRYING[2]),
            "{reason}: {message}"
        );
    }

    #[test]
    fn on_an_older_hub_a_missing_secret_does_not_show_that_a_reimport_worked() {
        let after = |available: &str, reimport| {
            let forced = cluster(
                DONE,
                json!({REIMPORT: "new", ManagedCluster::IMMEDIATE_IMPORT: ""}),
            );
            let mut cluster = forced.0.json().clone();
            cluster["status"]["conditions"]
                .as_array_mut()
                .unwrap()
                .extend([
                    json!({"type": "ManagedClusterJoined", "status": "True"}),
                    json!({"type": "ManagedClusterConditionAvailable", "status": available}),
                ]);
            super::need(
                &ManagedCluster(Object::new(MANAGED_CLUSTER, cluster)),
                None,
                Some(reimport),
                START,
            )
        };
        assert_eq!(after("Unknown", asked("new")), Need::ContinueReimport);
        assert_eq!(
            after(
                "True",
                Reimport {
                    has_failed: true,
                    ..asked("new")
                }
            ),
            Need::ContinueReimport
        );
        assert_eq!(after("True", asked("new")), Need::Nothing);
        assert_eq!(
            after(
                "Unknown",
                Reimport {
                    is_recorded_as_done: true,
                    ..asked("new")
                }
            ),
            Need::Nothing
        );
    }

    #[test]
    fn a_reimport_is_not_over_until_its_secret_is_gone_whatever_the_hub_says() {
        let (before, after) = (
            json!({REIMPORT: "old"}),
            json!({REIMPORT: "new", ManagedCluster::IMMEDIATE_IMPORT: "Completed"}),
        );
        let (before, after, secret) = (
            cluster(DONE, before),
            cluster(DONE, after),
            secret(Some("new")),
        );
        assert_eq!(need(&before, None, Some("new")), Need::StartReimport);
        assert_eq!(
            need(&before, Some(&secret), Some("new")),
            Need::StartReimport
        );
        assert_eq!(
            need(&after, Some(&secret), Some("new")),
            Need::ContinueReimport
        );
        assert_eq!(need(&after, None, Some("new")), Need::Nothing);
        assert_eq!(need(&after, Some(&secret), None), Need::RemoveSecret);
    }

    #[test]
    fn a_starting_oauth_server_is_excused_for_a_quarter_of_an_hour() {
        let classified = |error: &spoke::Error, minutes| {
            let error = first_login_failed(error.clone(), SignedDuration::from_mins(minutes));
            (error.severity, error.reason)
        };
        let refused = spoke::Error::NotAdmitted {
            host: "oauth".into(),
            cause: "refused",
        };
        assert_eq!(
            classified(&refused, 14),
            (Severity::Waiting, Reason::WaitingForLogin)
        );
        assert_eq!(
            classified(&refused, 15),
            (Severity::Failed, Reason::ClusterLoginFailed)
        );
        let answered = |status| spoke::Error::Refused {
            host: "oauth".into(),
            action: "issue a token".into(),
            status,
            cause: None,
        };
        assert_eq!(
            classified(&answered(503), 0),
            (Severity::Waiting, Reason::WaitingForLogin)
        );
        assert_eq!(
            classified(&answered(404), 0),
            (Severity::Failed, Reason::ClusterRefused)
        );
        let expired = spoke::Error::Login {
            host: "api".into(),
            cause: "expired".into(),
        };
        assert_eq!(
            classified(&expired, 0),
            (Severity::Failed, Reason::ClusterLoginFailed)
        );
    }

    #[test]
    fn a_hub_that_will_not_import_is_given_no_credentials() {
        let disabled = cluster(PENDING, json!({ManagedCluster::DISABLE_IMPORT: ""}));
        let denied = ManagedCluster(Object::new(
            MANAGED_CLUSTER,
            json!({"spec": {"hubAcceptsClient": false}}),
        ));
        for (cluster, expected) in [
            (disabled, Reason::ImportDisabled),
            (denied, Reason::NotAccepted),
        ] {
            assert_eq!(need(&cluster, None, Some("new")), Need::Nothing);
            assert_eq!(
                need(&cluster, Some(&secret(None)), None),
                Need::RemoveSecret
            );
            assert!(
                matches!(readiness(&cluster), Readiness::Waiting { reason, .. } if reason == expected)
            );
        }
    }
}
