//! Says who must act on a failure that an AroCluster or a RosaCluster reports.

use slipway_api::Reason;
use slipway_api::claim::ClaimApi;
use slipway_api::provider::{ClusterFailure, NativeKind};
use slipway_api::shape::Shape;
use slipway_engine::diagnosis::{Advice, Failure, Lifecycle};

use super::RENAMED;

/// `None` if the cause holds the cloud's own words, which the kind's diagnoses may know.
pub fn on(api: &ClaimApi, reported: &ClusterFailure, failure: &Failure<'_>) -> Option<Advice> {
    use Reason::*;
    let reason = Reason::parse(&reported.reason).unwrap_or(ProviderError);
    let Some(remedy) = &reported.remedy else {
        return match reason {
            CloudRefused | PermissionDenied | CreateFailed | UpdateFailed | DeletionFailed => None,
            Throttled => Some(Advice::wait(
                "The request is tried again by itself once the cloud allows it.",
            )),
            Outage | ConnectionLost | KubernetesError => Some(Advice::wait(
                "The request is tried again by itself. If this lasts for hours, the hub may have no route to the service.",
            )),
            _ => Some(failure.unknown_advice().with_reason(reason)),
        };
    };
    let advice = match reported
        .field
        .as_deref()
        .and_then(|path| field_of(api, path, reported, failure))
    {
        // The copy that the provider reads is the platform's, and an edit of a claim that is being deleted has no effect.
        Some(field)
            if reason != SecretMissing && failure.claim.lifecycle != Lifecycle::Deleting =>
        {
            Advice::at(field, remedy)
        }
        _ => Advice::platform(remedy),
    };
    let resumes = !matches!(
        reason,
        InstallFailed | ClusterMissing | ClusterHalfDeleted | ClusterFailed
    );
    Some(
        if resumes {
            advice
        } else {
            advice.without_retry()
        }
        .with_reason(reason),
    )
}

/// The claim's field that goes to this path under `spec.forProvider`, if the claim's owner can act on it.
fn field_of(
    api: &ClaimApi,
    path: &str,
    reported: &ClusterFailure,
    failure: &Failure<'_>,
) -> Option<String> {
    let top = path.split('.').next()?;
    if let Some((field, _)) = RENAMED.iter().find(|(_, argument)| *argument == top) {
        let field = format!("spec.{field}");
        return failure.sets(&field).then_some(field);
    }
    if path == "version" && !failure.sets("spec.version") {
        return Some(format!("settings.{}.version", api.settings.name));
    }
    // A claim's pool is one pool in the cloud for each zone, with the zone's number at the end of its name.
    if path == "machinePools"
        && let Some((pool, _)) = reported
            .pools
            .first()
            .and_then(|pool| pool.rsplit_once('-'))
    {
        return Some(format!("spec.{path}.{pool}"));
    }
    matches!(&*api.spec_shape, Shape::Object { fields, .. } if fields.contains_key(top))
        .then(|| format!("spec.{path}"))
}

/// The failure of an object that had adopted one cluster by the time that its claim was corrected to name another.
pub fn other_cluster_named() -> ClusterFailure {
    ClusterFailure {
        reason: Reason::FixedValueChanged.to_string(),
        cause: "the cluster that the claim named before has been found already".to_owned(),
        remedy: Some("put the earlier id back".to_owned()),
        field: Some("adopt.id".to_owned()),
        pools: Vec::new(),
    }
}

/// Replaces the usual remedies for a name that is taken, where they are wrong for a native cluster.
pub fn rephrase(advice: Advice, failure: &Failure<'_>) -> Advice {
    let remedy = match failure.object.observed.kind {
        _ if advice.reason != Some(Reason::AlreadyExists) => return advice,
        // An identity that is made again is another principal, which a running cluster does not know.
        "UserAssignedIdentity" => {
            "the identity exists, and a cluster may log in with it, so do not remove it. Put its id in this \
             object's annotation crossplane.io/external-name"
        }
        // There is no Terraform state to restore.
        kind if NativeKind::named(kind).is_some() => {
            "something of that name exists, and is not this cluster's or is hidden from the ProviderConfig's \
             credentials. Find out whose it is, and remove it only if it is unused"
        }
        _ => return advice,
    };
    Advice::platform(remedy).with_reason(Reason::AlreadyExists)
}
