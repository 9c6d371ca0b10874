//! Decides the one next step towards the wanted version.

use slipway_api::Reason;
use slipway_api::provider::ClusterUpgradeParameters;
use slipway_api::version::{Minor, Version};
use slipway_clients::hub::Fields;
use slipway_clients::spoke::Session;

use super::cluster_version::{ClusterVersion, version_in};
use super::workers::Workers;
use super::{Write, gates, identities};
use crate::kinds::cluster::Problem;
use crate::kinds::day_two::words;

/// An upgrade that somebody has scheduled with ARO's managed-upgrade-operator.
const SCHEDULED: &str = "/apis/upgrade.managed.openshift.io/v1alpha1/namespaces/openshift-managed-upgrade-operator/upgradeconfigs/managed-upgrade-config";
const FIELD: &str = "version";
const MAX_OFFERS_SHOWN: usize = 10;

pub(super) enum Next {
    Nothing,
    /// The cluster is at work, and nobody needs to act.
    Wait(Reason, String),
    Write(Write),
    Report(Problem),
}

fn wait(message: String) -> Next {
    Next::Wait(Reason::Upgrading, message)
}

fn blocked(cause: String, remedy: &str) -> Next {
    Next::Report(Problem::failed(Reason::UpgradeBlocked, cause).remedy(remedy))
}

pub(super) async fn decide(
    spec: &ClusterUpgradeParameters,
    session: &Session,
    cluster: &ClusterVersion,
    workers: Workers,
) -> Result<Next, Problem> {
    let wanted = spec.version.as_deref().and_then(Version::read);
    let due = wanted.filter(|wanted| *wanted > cluster.completed);
    if let Some(target) = cluster.under_way() {
        let is_our_concern = due.is_some() || cluster.is_our_request(target);
        return Ok(follow(cluster, target, is_our_concern));
    }
    if let Some(requested) = cluster.requested() {
        return Ok(await_start(cluster, requested, due));
    }
    if workers.version < cluster.completed {
        return Ok(match workers.obstacle {
            Some(problem) if wanted > Some(workers.version) => Next::Report(problem),
            _ => wait(format!(
                "the control plane runs {}, and the workers are following it",
                cluster.completed
            )),
        });
    }
    match due {
        Some(due) => start(spec, session, cluster, due).await,
        None => Ok(Next::Nothing),
    }
}

fn follow(cluster: &ClusterVersion, target: Version, is_our_concern: bool) -> Next {
    match cluster.condition("Failing", "True") {
        Some(failing) if is_our_concern => {
            let why = words(&failing["message"]);
            let cause = format!("the upgrade of the control plane to {target} is failing: {why}");
            let remedy = "find the cause with `oc get clusteroperators`, and remove it. The cluster then goes on by itself";
            Next::Report(Problem::failed(Reason::UpgradeFailed, cause).remedy(remedy))
        }
        _ => wait(format!(
            "the control plane is going from {} to {target}",
            cluster.completed
        )),
    }
}

/// The cluster tries a refused request again and again. So one of ours that is no longer wanted is
/// withdrawn, or it could start at any later time.
fn await_start(cluster: &ClusterVersion, requested: Version, due: Option<Version>) -> Next {
    let refusal = cluster.condition("ReleaseAccepted", "False");
    let Some(refusal) = refusal.filter(|_| cluster.is_observed()) else {
        return wait(format!("waiting for the cluster to accept {requested}"));
    };
    let why = words(&refusal["message"]);
    match (cluster.is_our_request(requested), due) {
        (_, Some(due)) if due == requested => blocked(
            format!("the cluster refuses the upgrade to {requested}: {why}"),
            "remove that cause. The cluster then starts by itself",
        ),
        (true, _) => Next::Write(cluster.withdraw(requested)),
        (false, Some(_)) => blocked(
            format!("somebody has asked for {requested}, which the cluster refuses: {why}"),
            "remove that cause, or withdraw the request with `oc adm upgrade --clear`",
        ),
        (false, None) => Next::Nothing,
    }
}

async fn start(
    spec: &ClusterUpgradeParameters,
    session: &Session,
    cluster: &ClusterVersion,
    due: Version,
) -> Result<Next, Problem> {
    let scheduled = session.get(SCHEDULED).await?.unwrap_or_default();
    if let Some(theirs) = version_in(&scheduled["spec"]["desired"])
        && theirs > cluster.completed
    {
        return Ok(blocked(
            format!("somebody has scheduled an upgrade to {theirs} with an UpgradeConfig"),
            "wait for it, or delete managed-upgrade-config in openshift-managed-upgrade-operator",
        ));
    }
    if cluster.channel().starts_with("candidate-") {
        return Ok(blocked(
            "the cluster is on a candidate channel, which Microsoft does not support".into(),
            "choose a stable, fast or eus channel with `oc adm upgrade channel`",
        ));
    }
    let offer = cluster.offers().find(|(release, _)| *release == due);
    let Some((_, image)) = offer else {
        return Ok(seek_offer(cluster, due));
    };
    if due.minor > cluster.completed.minor {
        let step = [cluster.completed.minor, due.minor];
        let acknowledged = spec.acknowledge_upgrade_to.as_deref();
        if let Some(next) = gates::acknowledge(session, step, acknowledged).await? {
            return Ok(next);
        }
        if let Some(next) = identities::check(session, &spec.cluster, due).await? {
            return Ok(next);
        }
        if let Some(next) = objection(cluster, due.minor) {
            return Ok(next);
        }
    }
    Ok(Next::Write(cluster.request(due, image)))
}

/// The gates and the identities have been seen to by now, but the cluster takes minutes to notice.
fn objection(cluster: &ClusterVersion, to: Minor) -> Option<Next> {
    let objection = cluster.condition("Upgradeable", "False")?;
    let is_outdated =
        ["AdminAckRequired", "MissingUpgradeableAnnotation"].contains(&objection["reason"].text());
    let why = words(&objection["message"]);
    Some(if is_outdated {
        wait(format!(
            "waiting for the cluster to notice that it is prepared for {to}"
        ))
    } else {
        blocked(
            format!("the cluster is not ready for {to}: {why}"),
            "remove that cause, which `oc adm upgrade` shows in full. The upgrade then starts",
        )
    })
}

fn seek_offer(cluster: &ClusterVersion, due: Version) -> Next {
    if let Some(channel) = better_channel(cluster.channel(), due.minor) {
        return Next::Write(cluster.set_channel(&channel));
    }
    let channel = words(&cluster.channel().into());
    let unretrieved = cluster.condition("RetrievedUpdates", "False");
    if !cluster.is_observed() || unretrieved.is_some_and(|it| it["reason"] == "NoChannel") {
        return wait(format!(
            "waiting for the cluster to fetch the updates of {channel}"
        ));
    }
    let risks = Vec::from_iter(
        cluster
            .risks_of(due)
            .iter()
            .take(3)
            .map(|it| words(&it["message"])),
    );
    let (cause, remedy) = if let Some(unretrieved) = unretrieved {
        let why = words(&unretrieved["message"]);
        (
            format!("the cluster cannot fetch the updates of {channel}: {why}"),
            "let the cluster reach api.openshift.com, and check that the channel has its version",
        )
    } else if !risks.is_empty() {
        (
            format!(
                "Red Hat does not recommend {due} for this cluster: {}",
                risks.join("; ")
            ),
            "choose another version, or accept the risk by upgrading with `oc adm upgrade`",
        )
    } else {
        let offers = newest_offers(cluster);
        (
            format!(
                "{channel} does not offer an upgrade from {} to {due}. On offer: {offers}",
                cluster.completed
            ),
            "choose one of those",
        )
    };
    Next::Report(
        Problem::failed(Reason::UpgradeNotOffered, cause)
            .remedy(remedy)
            .at(FIELD),
    )
}

fn newest_offers(cluster: &ClusterVersion) -> String {
    let mut offers = Vec::from_iter(cluster.offers().map(|(release, _)| release));
    offers.sort_unstable_by(|a, b| b.cmp(a));
    offers.truncate(MAX_OFFERS_SHOWN);
    if offers.is_empty() {
        return "none".into();
    }
    Vec::from_iter(offers.iter().map(Version::to_string)).join(", ")
}

/// The channel to change to, unless the present one reaches as far as `to`. ARO leaves it empty.
fn better_channel(present: &str, to: Minor) -> Option<String> {
    let (stream, minor) = present.rsplit_once('-').unwrap_or_default();
    if Minor::read(minor) >= Some(to) {
        return None;
    }
    Some(match stream {
        "fast" => format!("fast-{to}"),
        // Only even versions have such a channel, which also has the odd version before them.
        "eus" if to.to_string().ends_with(['1', '3', '5', '7', '9']) => {
            format!("eus-{}", to.next())
        }
        "eus" => format!("eus-{to}"),
        _ => format!("stable-{to}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_channel_keeps_its_stream_and_is_never_lowered() {
        for (present, to, expected) in [
            ("", 20, Some("stable-4.20")),
            ("stable-4.9", 20, Some("stable-4.20")),
            ("fast-4.19", 20, Some("fast-4.20")),
            ("eus-4.18", 19, Some("eus-4.20")),
            ("eus-4.20", 20, None),
            ("stable-4.21", 20, None),
        ] {
            let to = Minor::read(&format!("4.{to}")).unwrap();
            assert_eq!(better_channel(present, to).as_deref(), expected);
        }
    }
}
