//! Shows a rotation in the status, the condition and the metrics.

use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::runtime::reflector::Store;
use prometheus_client::registry::Registry;
use slipway_api::Reason;
use slipway_api::provider::{ROTATION_WORKS, RotationState, RotationStatus, VaultPublication};
use slipway_clients::vault::RotationRecord;

use super::super::Cx;
use super::schedule;
use super::steps::Outcome;
use crate::Error;
use crate::runtime::register_gauges;

pub(super) fn times(cx: &mut Cx, record: &RotationRecord) {
    let owner = cx.owner(cx.resource.spec.for_provider.owner.as_deref());
    let text = |time: Timestamp| format!("{time:.0}");
    let status = cx.at_provider.rotation.get_or_insert_default();
    status.rotated_at = record.rotated_at.map(text);
    status.due_at = schedule::due_at(record, &owner).map(text);
}

pub(super) fn outcome(cx: &mut Cx, outcome: Result<Outcome, Error>) {
    let wanted = cx.resource.spec.for_provider.rotation.as_ref();
    let status = cx.at_provider.rotation.get_or_insert_default();
    let (state, reason, message) = match outcome {
        Ok(Outcome::Idle) if status.rotated_at.is_some() => {
            (RotationState::Idle, Reason::PasswordRotated, None)
        }
        Ok(Outcome::Idle) if wanted.is_some() => (RotationState::Idle, Reason::Available, None),
        Ok(Outcome::Idle) => {
            cx.at_provider.rotation = None;
            return cx.remove_condition(ROTATION_WORKS);
        }
        Ok(Outcome::Waiting(what)) => (
            RotationState::Rotating,
            Reason::PasswordRotating,
            Some(what.to_owned()),
        ),
        Err(error) if error.reason == Reason::PasswordNotRotatable => {
            (RotationState::Impossible, error.reason, Some(error.message))
        }
        Err(error) => (
            RotationState::Failed,
            Reason::PasswordRotationFailed,
            Some(error.message),
        ),
    };
    status.state = Some(state);
    status.request = wanted.and_then(|wanted| wanted.request.clone());
    status.message.clone_from(&message);
    let message = message.unwrap_or_default();
    cx.set_condition(ROTATION_WORKS, !is_failing(state), reason, message);
}

fn is_failing(state: RotationState) -> bool {
    matches!(state, RotationState::Failed | RotationState::Impossible)
}

pub(in super::super) fn register_metrics(
    registry: &mut Registry,
    publications: &Store<VaultPublication>,
) {
    let mut register = |name, help, value: fn(&RotationStatus) -> Option<i64>| {
        let publications = publications.clone();
        register_gauges(registry, name, help, move || {
            let series = |publication: &VaultPublication| {
                let rotation = publication.status.as_ref()?.at_provider.rotation.as_ref()?;
                Some((vec![("name", publication.name_any())], value(rotation)?))
            };
            let publications = publications.state();
            publications.iter().filter_map(|it| series(it)).collect()
        });
    };
    register(
        "password_rotation_failing",
        "1 while the rotation of a VaultPublication's admin password fails, or cannot be done.",
        |status| Some(is_failing(status.state?).into()),
    );
    register(
        "password_rotation_due_timestamp_seconds",
        "When a VaultPublication's admin password is next replaced without a request.",
        |status| {
            Some(
                status
                    .due_at
                    .as_ref()?
                    .parse::<Timestamp>()
                    .ok()?
                    .as_second(),
            )
        },
    );
}
