//! The admins of a ROSA cluster, in OpenShift Cluster Manager.
//!
//! A change takes minutes to reach the cluster. So each rotation adds a user, and the former one is
//! removed only after the new one is published.

use std::collections::BTreeSet;
use std::sync::Arc;

use secrecy::ExposeSecret;
use slipway_api::Reason;
use slipway_clients::vault::{AdminLogin, Data};

use super::super::Cx;
use super::{cloud_failure, impossible};
use crate::Error;
use crate::cloud::cluster_manager::{Admin, ClusterManager, State};
use crate::cloud::{AwsAccount, password};

const GIVE_A_LOGIN: &str = "a ROSA password is set through OpenShift Cluster Manager, so the platform team must name a \
     ProviderConfig with spec.aws in the setting aws.nativeProviderConfig (on a VaultPublication, \
     rotation.clusterManagerConfig)";
const ASK_AGAIN: &str = "a user is removed only while a rotation is requested or scheduled, and the request has been \
     withdrawn or was lost with a hub, or the schedule has ended; run `slipway rotate` again";

pub(super) struct Admins {
    account: Arc<AwsAccount>,
    cluster: String,
}

impl Admins {
    pub async fn reach(cx: &Cx, live: &Data) -> Result<Self, Error> {
        // The spec alone names the cluster, because more people can write to Vault.
        let wanted = cx.resource.spec.for_provider.rotation.as_ref();
        let wanted = wanted.ok_or_else(|| impossible(ASK_AGAIN))?;
        let config = wanted.cluster_manager_config.as_deref();
        let config = config.ok_or_else(|| impossible(GIVE_A_LOGIN))?;
        let id = wanted.cluster_id.as_deref().filter(|id| !id.is_empty());
        let id = id.ok_or_else(|| {
            impossible(
                "the cluster's id is not known; set rotation.clusterID on the VaultPublication",
            )
        })?;
        let account = cx
            .aws_of(config)
            .await
            .map_err(|error| match error.reason {
                Reason::ProviderConfigNotFound | Reason::InvalidProviderConfig => {
                    impossible(format!("{GIVE_A_LOGIN}: {error}"))
                }
                _ => error,
            })?;

        let found = account
            .cluster_manager
            .cluster(id)
            .await
            .map_err(cloud_failure)?;
        let api_url = live.get("apiURL").map(ExposeSecret::expose_secret);
        // A wrong id would give another cluster an admin, and remove its own.
        let cluster = found.filter(|cluster| cluster.api_url.as_deref() == api_url);
        let cluster = cluster.ok_or_else(|| {
            impossible(format!(
                "the login of ProviderConfig {config} sees no cluster {id} with the entry's apiURL; use a login of the \
                 cluster's Red Hat organisation"
            ))
        })?;
        if cluster.has_external_authentication {
            return Err(impossible(
                "the cluster has external authentication, and so no admin with a password; turn rotation off for it",
            ));
        }
        if cluster.state != State::Ready {
            let message = format!(
                "ROSA has the cluster in the state {}; the rotation goes on once it is ready",
                cluster.state_name
            );
            return Err(Error::failed(Reason::PasswordRotationFailed, message));
        }
        Ok(Self {
            account,
            cluster: cluster.id,
        })
    }

    /// A user's identity provider is added last, so it stands for the whole.
    pub async fn has(&self, login: &AdminLogin) -> Result<bool, Error> {
        let manager = &self.account.cluster_manager;
        let providers = manager.identity_providers(&self.cluster).await;
        Ok((providers.map_err(cloud_failure)?.iter())
            .any(|provider| provider.name == login.username))
    }

    pub async fn add(&self, login: &AdminLogin) -> Result<(), Error> {
        let admin = Admin {
            username: login.username.clone(),
            password: login.password.as_str().into(),
        };
        let manager = &self.account.cluster_manager;
        manager
            .set_admin(&self.cluster, &admin)
            .await
            .map_err(cloud_failure)
    }

    /// Removes the `former` users and any that an abandoned rotation has left, but none of `kept`.
    pub async fn retire(
        &self,
        owner: &str,
        former: &BTreeSet<String>,
        kept: &[Option<&String>],
    ) -> Result<(), Error> {
        let prefix = password::rotated_username_prefix(owner);
        let is_retired = |username: &str| {
            (former.contains(username) || username.starts_with(&prefix))
                && !kept.iter().flatten().any(|kept| *kept == username)
        };
        let manager = &self.account.cluster_manager;
        let removed = manager.remove_admins(&self.cluster, &is_retired).await;
        removed.map_err(cloud_failure)
    }
}

/// A name is never used twice, because the tokens of an earlier user would get their rights back.
pub(super) fn new_username(owner: &str) -> Result<String, Error> {
    let prefix = password::rotated_username_prefix(owner);
    Ok(format!("{prefix}{:.8}", password::random_text()?))
}
