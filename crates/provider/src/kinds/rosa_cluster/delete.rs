//! Uninstalls a cluster and then removes its roles, or takes from an adopted cluster the logins that were added.

use slipway_api::Reason;
use slipway_api::provider::ControlPlaneType;

use super::{Cx, KnownRosa, Next, Plan, admin, create, find, iam, is_ours, roles, spec};
use crate::cloud::cluster_manager::{ClusterManager, State};
use crate::cloud::{AwsAccount, CloudError};
use crate::kinds::cluster::{Problem, known, remember};
use crate::runtime::{Observation, Readiness};

pub(super) enum Deletion {
    Uninstall {
        id: String,
        is_protected: bool,
    },
    AwaitUninstall,
    RemoveRoles,
    /// It holds the id of an adopted cluster that stays.
    RemoveLogins(String),
}

pub(super) async fn observe(cx: &mut Cx) -> Result<Observation<Plan>, Problem> {
    Ok(match due(cx).await? {
        Some(deletion) => Observation::current(
            Readiness::waiting(Reason::Deleting, ""),
            Plan(Next::Delete(deletion)),
        ),
        None => Observation::absent(Plan(Next::Nothing)),
    })
}

async fn due(cx: &mut Cx) -> Result<Option<Deletion>, Problem> {
    let known = known(cx)?;
    let stays = spec(cx)
        .adopt
        .as_ref()
        .is_some_and(|adoption| !adoption.destroy_with_object);
    if stays && !known.cloud.has_added_admin && known.cloud.sign_on.is_none() {
        cx.event(
            Reason::LeftInPlace,
            "left the cluster in place, because it was adopted",
        );
        return Ok(None);
    }
    // The roles are noted before anything is made. The state outlasts an annotation that somebody has removed.
    if known.id.is_none() && known.cloud.roles.is_none() && cx.at_provider.state.is_none() {
        return Ok(None);
    }
    let account = cx.aws().await?;
    let manager = &account.cluster_manager;
    let found = find(cx, manager)
        .await?
        .filter(|cluster| is_ours(cx, &known, cluster));
    let Some(cluster) = found else {
        if let Some(id) = &known.id
            && !is_gone(id, &known.cloud, manager).await?
        {
            return Err(hidden(id));
        }
        return Ok(known.cloud.roles.map(|_| Deletion::RemoveRoles));
    };
    if known.id.is_none() {
        // A Workspace has built this one for the same owner.
        if cluster.control_plane_type == ControlPlaneType::Classic {
            return Ok(None);
        }
        create::take_up(cx, manager, &cluster).await?;
    }
    let is_uninstalling = cluster.state == State::Uninstalling;
    remember(cx, |known| {
        (known.id, known.cloud.is_uninstalling) = (Some(cluster.id.clone()), is_uninstalling)
    })
    .await?;
    Ok(match (stays, is_uninstalling) {
        (true, true) => None,
        (true, false) => Some(Deletion::RemoveLogins(cluster.id)),
        (false, true) => Some(Deletion::AwaitUninstall),
        (false, false) => Some(Deletion::Uninstall {
            id: cluster.id,
            is_protected: cluster.is_protected,
        }),
    })
}

/// Whether a cluster that cannot be found has been uninstalled. To another organisation's
/// credentials, an uninstall that is still running looks as if it had ended.
async fn is_gone(
    id: &str,
    known: &KnownRosa,
    manager: &impl ClusterManager,
) -> Result<bool, Problem> {
    let could_be_seen = match &known.organization {
        Some(organization) => *organization == manager.organization().await?,
        None => true,
    };
    Ok((known.is_uninstalling && could_be_seen) || manager.was_uninstalled(id).await?)
}

/// A cluster that is only hidden would go on running, and without its roles it could not be uninstalled.
fn hidden(id: &str) -> Problem {
    let cause =
        format!("the cluster {id} cannot be found, and nothing shows that it has been uninstalled");
    Problem::failed(Reason::ClusterMissing, cause).remedy(
        "give the ProviderConfig credentials that see it. To leave it and its roles behind, set the RosaCluster's \
         deletionPolicy to Orphan",
    )
}

impl Deletion {
    pub async fn carry_out(self, cx: &mut Cx, account: &AwsAccount) -> Result<(), Problem> {
        let (manager, known) = (&account.cluster_manager, known(cx)?);
        match self {
            Self::Uninstall { id, is_protected } => {
                if is_protected {
                    manager.set_protection(&id, false).await?;
                }
                Ok(manager.uninstall(&id).await?)
            }
            Self::AwaitUninstall => Err(Problem::waiting(
                Reason::Deleting,
                "ROSA is uninstalling the cluster",
            )),
            Self::RemoveRoles => {
                if let Some(set) = &known.cloud.roles {
                    let iam = iam(account, &known).await?;
                    roles::remove(cx, &iam, manager, set, known.cloud.oidc_config.as_ref()).await?;
                }
                remember(cx, |known| known.cloud.roles = None)
                    .await
                    .map(drop)
            }
            Self::RemoveLogins(id) => {
                remove_logins(cx, manager, &id, &known.cloud).await.map_err(|error| Problem::if_rejected(error, |it| it.remedy("remove the cause. To leave the logins on the cluster, set the RosaCluster's deletionPolicy to Orphan")))?;
                remember(cx, |known| {
                    (known.cloud.sign_on, known.cloud.has_added_admin) = (None, false)
                })
                .await
                .map(drop)
            }
        }
    }
}

async fn remove_logins(
    cx: &Cx,
    manager: &impl ClusterManager,
    id: &str,
    known: &KnownRosa,
) -> Result<(), CloudError> {
    let made = known.sign_on.as_ref().map(|made| &made.name);
    for provider in manager.identity_providers(id).await? {
        if made == Some(&provider.name) {
            manager.delete_identity_provider(id, &provider).await?;
        }
    }
    if known.has_added_admin {
        admin::remove_added(cx, manager, id).await?;
    }
    Ok(())
}
