//! The place where a cluster's admin password is set, on either cloud.

use slipway_api::provider::{RotationCloud, VaultEntryRef};
use slipway_clients::vault::{AdminLogin, Data, PendingLogin};

use super::super::Cx;
use super::aro::Kubeadmin;
use super::cloud_failure;
use super::rosa::{self, Admins};
use crate::Error;
use crate::cloud::password;

pub(super) enum Target {
    Aro(Box<Kubeadmin>),
    Rosa(Admins),
}

impl Target {
    /// Fails, before anything is changed, if the password cannot be set.
    pub async fn reach(
        cx: &Cx,
        entry: &VaultEntryRef,
        live: &Data,
        login: &AdminLogin,
    ) -> Result<Self, Error> {
        let wanted = cx.resource.spec.for_provider.rotation.as_ref();
        if wanted.is_some_and(|wanted| wanted.cloud == RotationCloud::Aro) {
            Ok(Self::Aro(Kubeadmin::reach(cx, entry, login).await?.into()))
        } else {
            Ok(Self::Rosa(Admins::reach(cx, live).await?))
        }
    }

    /// A new login, and the hash of its password if the cloud's part needs that again.
    pub async fn new_login(&self, owner: &str) -> Result<(AdminLogin, String), Error> {
        let password = password::new_password()?;
        let (username, hash) = match self {
            Self::Aro(_) => {
                let hash = password::hash(&password.as_str().into()).await;
                (Kubeadmin::USERNAME.into(), hash.map_err(cloud_failure)?)
            }
            Self::Rosa(_) => (rosa::new_username(owner)?, String::new()),
        };
        Ok((AdminLogin { username, password }, hash))
    }

    /// Whether the login has been set, even if the cluster does not accept it yet.
    pub async fn has(&self, pending: &PendingLogin) -> Result<bool, Error> {
        match self {
            Self::Aro(kubeadmin) => Ok(kubeadmin.has(&pending.hash)),
            Self::Rosa(admins) => admins.has(&pending.login).await,
        }
    }

    pub async fn set(&self, pending: &PendingLogin) -> Result<(), Error> {
        match self {
            Self::Aro(kubeadmin) => kubeadmin.set(&pending.hash).await,
            Self::Rosa(admins) => admins.add(&pending.login).await,
        }
    }
}
