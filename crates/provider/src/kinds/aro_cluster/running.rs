//! An installed ARO cluster: publishes its credentials, and sends an update only for a difference.
//!
//! Every update, even an empty one, checks the whole cluster and restarts ARO's operator.

use jiff::{SignedDuration, Timestamp};
use slipway_api::Reason;
use slipway_api::provider::{AroOperationKind, AroOutputs};

use super::operation::{self, Attempt};
use super::{Cx, Next, Plan, Site, adoption, check_login, comparison, identities, principal, spec};
use crate::cloud::azure::{Cluster, Principal, Request, State};
use crate::kinds::cluster::tags::{self, Tags};
use crate::kinds::cluster::{self, Connection, Problem, known, look_again_soon, owner, remember};
use crate::kinds::vault_publication::certificate_expiry;
use crate::runtime::{Observation, Readiness};

/// Starts the digest of a login that an adopted cluster is only assumed to have.
pub(super) const UNCONFIRMED: &str = "unconfirmed ";
const KUBECONFIG: &str = "kubeconfig";

const fn days(days: i64) -> SignedDuration {
    SignedDuration::from_hours(24 * days)
}

/// The kubeconfig is renewed this long before it expires.
const RENEWAL_NOTICE: SignedDuration = days(95);
/// Any update leaves a kubeconfig that lasts at least this long.
const SHORTEST_LIFETIME: SignedDuration = days(275);
/// Keeps a renewal that has no effect from being sent again and again.
const RENEWAL_PAUSE: SignedDuration = days(7);

pub(super) struct Update {
    request: Request,
    principal: Option<Principal>,
    wanted_tags: Tags,
    /// Completes "updating the cluster, because ...".
    why: &'static str,
}

impl Update {
    fn attempt(&self) -> Attempt {
        let principal = self.principal.as_ref().map(Principal::digest);
        Attempt {
            kind: AroOperationKind::Update,
            request: self.request.digest(),
            principal,
        }
    }
}

pub(super) fn mark_unusable(cx: &mut Cx) {
    if let Some(outputs) = &mut cx.at_provider.outputs {
        outputs.cluster.usable = Some(false);
    }
}

pub(super) async fn observe(
    cx: &mut Cx,
    site: Site,
    cluster: &Cluster,
) -> Result<Observation<Plan>, Problem> {
    if matches!(cluster.state, State::Deleting | State::Creating) {
        mark_unusable(cx);
        let cause = format!(
            "Azure has the cluster in the state {}, which this object has not asked for",
            cluster.state_name
        );
        let remedy = "find out from Azure's activity log who is deleting or replacing it. Azure cannot undo that";
        return Err(Problem::refused(Reason::ClusterMissing, cause).remedy(remedy));
    }
    let fixed = comparison::fixed_values(spec(cx), cluster);
    let known = remember(cx, |known| {
        known.cloud.created_at = cluster.created_at.clone();
        fixed.note_matches(&mut known.matched);
    })
    .await?;
    let mut outputs = AroOutputs {
        cluster: cluster::outputs(
            &known,
            cluster.api_url.as_deref(),
            cluster.console_url.as_deref(),
            cluster.version.as_deref(),
        ),
        api_ip: cluster.api_ip.clone(),
        ingress_ip: cluster.ingress_ip.clone(),
        provisioning_state: Some(cluster.state_name.clone()),
        // The function takes any other digest than that of the tenant's Secret for a rotation under way.
        principal_digest: spec(cx)
            .service_principal
            .as_ref()
            .map(|_| known.cloud.principal.unwrap_or_else(|| "pending".into())),
    };
    let earlier = cx.at_provider.outputs.take().unwrap_or_default().cluster;
    outputs.cluster.usable = earlier.usable;
    if spec(cx).adopt.is_some() {
        let present = cluster.present_workers.map(|count| count.to_string());
        outputs.cluster.unmanaged_workers = present.or(earlier.unmanaged_workers);
        outputs.cluster.network_ranges = match earlier.network_ranges {
            None => adoption::network_ranges(&site, cluster).await,
            known => known,
        };
    }
    cx.at_provider.outputs = Some(outputs.clone());

    let connection = publish(cx, &site, cluster).await?;
    outputs.cluster.usable = Some(true);
    cx.at_provider.outputs = Some(outputs);

    let next = match due_update(cx, &site, cluster, &connection).await {
        Ok(Some(update)) => {
            schedule(cx, update).map_or_else(Next::Report, |update| Next::Update(site, update))
        }
        Ok(None) => fixed
            .edits(&known.matched)
            .map_or(Next::Nothing, Next::Report),
        Err(problem) => Next::Report(problem),
    };
    Ok(match next {
        Next::Nothing => Observation::current(Readiness::Available, Plan(next)),
        _ => Observation::outdated(Readiness::Available, Plan(next)),
    })
}

/// Listing the credentials is audited, so it is done only after a change of the cluster or of the Secret.
async fn publish(cx: &mut Cx, site: &Site, cluster: &Cluster) -> Result<Connection, Problem> {
    let mut connection = Connection::read(cx).await?;
    let modified = cluster
        .modified_at
        .map(|at| at.to_string())
        .unwrap_or_default();
    let revision = |connection: &Connection| {
        Some(format!(
            "{modified} {} {}",
            cluster.state_name,
            connection.version()
        ))
    };
    if cx.at_provider.credentials_revision == revision(&connection) {
        return Ok(connection);
    }
    let Some(admin) = site.azure.credentials(&site.id).await? else {
        mark_unusable(cx);
        let cause = "somebody has begun to delete the cluster, and Azure has failed at it";
        let remedy = "have its data rescued, and open a support case. Azure cannot undo a deletion";
        return Err(Problem::refused(Reason::ClusterHalfDeleted, cause).remedy(remedy));
    };
    let values = [
        (Connection::API_URL, cluster.api_url.as_deref()),
        (Connection::CONSOLE_URL, cluster.console_url.as_deref()),
        (Connection::USERNAME, Some(&admin.username)),
        (Connection::PASSWORD, Some(&admin.password)),
        (KUBECONFIG, Some(&admin.kubeconfig)),
    ];
    connection
        .store(
            cx,
            &Vec::from_iter(values.into_iter().filter(|(_, value)| value.is_some())),
        )
        .await?;
    cx.at_provider.credentials_revision = revision(&connection);
    Ok(connection)
}

async fn due_update(
    cx: &mut Cx,
    site: &Site,
    cluster: &Cluster,
    connection: &Connection,
) -> Result<Option<Update>, Problem> {
    if !operation::is_idle(cx, cluster) {
        look_again_soon(cx);
        // An attempt that is repeated keeps the last one's error on show.
        let repeated = cx
            .at_provider
            .operation
            .as_ref()
            .filter(|it| it.failures > 0 && it.error.is_some());
        return repeated.map_or(Ok(None), |it| {
            Err(operation::failure(it.kind, it.error.as_deref()))
        });
    }
    let known = known(cx)?;
    let wanted_tags = match spec(cx).adopt {
        Some(_) => spec(cx).tags.clone(),
        None => tags::with_owner(&spec(cx).tags, &owner(cx)),
    };
    let retagging = tags::Change::between(&cluster.tags, &wanted_tags, &known.tag_keys);
    let tags = (!retagging.is_empty()).then(|| retagging.applied_to(&cluster.tags));
    let applied = known
        .cloud
        .principal
        .as_deref()
        .map(|digest| digest.trim_start_matches(UNCONFIRMED));
    let principal = principal(cx)
        .await?
        .filter(|it| cluster.client_id.is_some() && applied != Some(&it.digest()));
    let why = if principal.is_some() {
        "its service principal has changed"
    } else if tags.is_some() {
        "its tags have changed"
    } else if cluster.state == State::Failed {
        "only an update ends the state Failed"
    } else if is_renewal_due(
        connection.get(KUBECONFIG).and_then(certificate_expiry),
        cluster.modified_at,
        Timestamp::now(),
    ) {
        "its admin kubeconfig is due for renewal"
    } else if let Some(version) = identities::due(spec(cx).upgradeable_to.as_deref(), cluster) {
        identities::check(site, cluster, version).await?;
        return Ok(Some(Update {
            request: Request::prepare_identities(version),
            principal: None,
            wanted_tags,
            why: "its managed identities must be prepared for an upgrade",
        }));
    } else {
        remember(cx, |known| {
            known.tag_keys = wanted_tags.into_keys().collect()
        })
        .await?;
        cx.at_provider.operation = None;
        return Ok(None);
    };
    Ok(Some(Update {
        request: Request::update(tags.as_ref(), principal.as_ref()),
        principal,
        wanted_tags,
        why,
    }))
}

pub(super) fn is_renewal_due(
    expiry: Option<Timestamp>,
    modified: Option<Timestamp>,
    now: Timestamp,
) -> bool {
    let unchanged_for = modified.map(|at| now.duration_since(at));
    let left = expiry
        .map(|at| at.duration_since(now))
        .or(unchanged_for.map(|age| SHORTEST_LIFETIME - age));
    left.is_some_and(|left| left < RENEWAL_NOTICE)
        && unchanged_for.is_none_or(|age| age > RENEWAL_PAUSE)
}

/// Gives the update back if it may be sent now.
fn schedule(cx: &mut Cx, update: Update) -> Result<Update, Problem> {
    let attempt = update.attempt();
    // Azure Policy can undo a change of tags, and each new attempt would restart ARO's operator.
    if let Some(last) = &mut cx.at_provider.operation
        && last.request == attempt.request
        && last.error.is_none()
    {
        operation::fail(
            last,
            "the update has had no effect, perhaps because an Azure Policy undoes it".to_owned(),
        );
    }
    operation::too_early(cx, &attempt).map_or(Ok(update), Err)
}

pub(super) async fn update(cx: &mut Cx, site: &Site, update: Update) -> Result<(), Problem> {
    if let Some(principal) = &update.principal {
        check_login(site, principal).await?;
    }
    let known_principal = known(cx)?.cloud.principal;
    remember(cx, |known| {
        known.tag_keys.extend(update.wanted_tags.keys().cloned());
        // ARO keeps a secret even if the update fails, so from here on it is not known which one it has.
        known
            .cloud
            .principal
            .take_if(|_| update.principal.is_some());
    })
    .await?;
    match site.azure.update(&site.id, &update.request).await {
        Ok(url) => operation::started(cx, update.attempt(), url).await?,
        Err(error) if error.is_refusal() => {
            remember(cx, |known| known.cloud.principal = known_principal).await?;
            return Err(error.into());
        }
        Err(error) => return Err(error.into()),
    }
    cx.event(
        Reason::UpdatedExternalResource,
        format!("updating the cluster, because {}", update.why),
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kubeconfig_is_renewed_before_it_expires_and_not_again_and_again() {
        let now = Timestamp::UNIX_EPOCH + days(1000);
        let is_due = |left: Option<i64>, unchanged: i64| {
            is_renewal_due(
                left.map(|it| now + days(it)),
                Some(now - days(unchanged)),
                now,
            )
        };
        assert!(is_due(Some(94), 30));
        assert!(!is_due(Some(96), 900));
        assert!(!is_due(Some(94), 1));
        assert!(is_due(None, 181));
        assert!(!is_due(None, 179));
    }
}
