//! The password of ARO's kubeadmin, which is a hash in a Secret on the cluster. Azure cannot change it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use slipway_api::provider::VaultEntryRef;
use slipway_clients::spoke::Session;
use slipway_clients::vault::AdminLogin;

use super::super::Cx;
use super::impossible;
use crate::Error;
use crate::spoke::credential::SpokeLogins;

const SECRET: &str = "/api/v1/namespaces/kube-system/secrets/kubeadmin";
const KEY: &str = "kubeadmin";

pub(super) struct Kubeadmin {
    session: Session,
    secret: Value,
}

impl Kubeadmin {
    pub const USERNAME: &str = "kubeadmin";

    pub async fn reach(cx: &Cx, entry: &VaultEntryRef, login: &AdminLogin) -> Result<Self, Error> {
        if login.username != Self::USERNAME {
            return Err(impossible(format!(
                "{entry} holds another user than kubeadmin, and on ARO only kubeadmin's password can be set; change \
                 that user's password yourself, and turn rotation off for this cluster"
            )));
        }
        let session = SpokeLogins::require(cx, entry).await?.connect(cx).await?;
        let secret = session.get(SECRET).await?;
        match secret.filter(|secret| secret["metadata"]["deletionTimestamp"].is_null()) {
            Some(secret) => Ok(Self { session, secret }),
            None => Err(impossible(
                "kubeadmin has been removed from the cluster, which OpenShift cannot undo, so there is no password to \
                 replace; turn rotation off for this cluster",
            )),
        }
    }

    pub fn has(&self, hash: &str) -> bool {
        self.secret["data"][KEY] == BASE64_STANDARD.encode(hash)
    }

    /// OpenShift ignores a Secret that is created anew, so this only ever patches it.
    pub async fn set(&self, hash: &str) -> Result<(), Error> {
        let patch = json!({"data": {KEY: BASE64_STANDARD.encode(hash)}});
        Ok(self.session.patch(SECRET, &self.secret, patch).await?)
    }
}
