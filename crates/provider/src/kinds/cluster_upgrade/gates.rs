//! The admin gates: what a cluster asks a person to check before it leaves a minor version.

use serde_json::{Map, json};
use slipway_api::Reason;
use slipway_api::version::Minor;
use slipway_clients::spoke::Session;

use super::Write;
use super::next::Next;
use crate::kinds::cluster::Problem;
use crate::kinds::day_two::words;

const GATES: &str = "/api/v1/namespaces/openshift-config-managed/configmaps/admin-gates";
const ACKS: &str = "/api/v1/namespaces/openshift-config/configmaps/admin-acks";

/// `None` if no gate is closed.
pub(super) async fn acknowledge(
    session: &Session,
    [from, to]: [Minor; 2],
    acknowledged: Option<&str>,
) -> Result<Option<Next>, Problem> {
    let gates = session.get(GATES).await?.unwrap_or_default();
    let acks = session.get(ACKS).await?.unwrap_or_default();
    let prefix = format!("ack-{from}-");
    let gates = gates["data"].as_object().into_iter().flatten();
    let closed = Vec::from_iter(
        gates.filter(|(key, _)| key.starts_with(&prefix) && acks["data"][key] != "true"),
    );
    if closed.is_empty() {
        return Ok(None);
    }
    if acknowledged.and_then(Minor::read) != Some(to) {
        let texts = Vec::from_iter(closed.iter().take(3).map(|(_, text)| words(text)));
        let cause = format!(
            "before the upgrade to {to}, the cluster asks you to check this: {}",
            texts.join("; ")
        );
        let problem = Problem::failed(Reason::UpgradeNotAcknowledged, cause)
            .remedy(format!(
                "check it, and then set acknowledgeUpgradeTo to \"{to}\""
            ))
            .at("acknowledgeUpgradeTo");
        return Ok(Some(Next::Report(problem)));
    }
    if acks.is_null() {
        // The cluster-version operator makes this ConfigMap again if it is missing.
        let message = "waiting for the cluster to make the ConfigMap openshift-config/admin-acks";
        return Ok(Some(Next::Wait(Reason::Upgrading, message.into())));
    }
    let data = Map::from_iter(
        closed
            .iter()
            .map(|(key, _)| ((*key).clone(), "true".into())),
    );
    Ok(Some(Next::Write(Write {
        path: ACKS,
        read: acks,
        patch: json!({"data": data}),
        what: format!("acknowledged the cluster's gates for the upgrade to {to}"),
    })))
}
