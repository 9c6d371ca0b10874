//! The Secret that holds a cluster's addresses and admin login.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::PostParams;
use kube::{Api, ResourceExt};
use slipway_api::Reason;
use slipway_api::provider::OWNER_MARK;

use super::{ClusterObject, Problem, owner};
use crate::Error;
use crate::runtime::Context;

const TYPE: &str = "connection.crossplane.io/v1alpha1";

/// It has no `Debug`, because it holds a password.
pub(crate) struct Connection {
    stored: Option<Secret>,
}

impl Connection {
    pub const API_URL: &str = "apiURL";
    pub const CONSOLE_URL: &str = "consoleURL";
    pub const USERNAME: &str = "username";
    pub const PASSWORD: &str = "password";

    pub async fn read<R: ClusterObject>(cx: &Context<R>) -> Result<Self, Problem> {
        let name = cx.resource.connection_secret();
        let stored = cx.secret(name).await?;
        if stored
            .as_ref()
            .is_some_and(|secret| secret.annotations().get(OWNER_MARK) != Some(&owner(cx)))
        {
            let cause =
                format!("Secret {name} exists, and does not have this cluster's owner mark");
            return Err(Problem::failed(Reason::ForeignSecret, cause)
                .remedy("delete it, or name another Secret"));
        }
        Ok(Self { stored })
    }

    /// A value, unless it is absent or empty.
    pub fn get(&self, key: &str) -> Option<&str> {
        let value = self.stored.as_ref()?.data.as_ref()?.get(key)?;
        str::from_utf8(&value.0)
            .ok()
            .filter(|text| !text.is_empty())
    }

    /// It changes with every write of the Secret.
    pub fn version(&self) -> String {
        self.stored
            .as_ref()
            .and_then(ResourceExt::resource_version)
            .unwrap_or_default()
    }

    /// Sets or removes these keys, and writes the Secret if that changes it.
    pub async fn store<R: ClusterObject>(
        &mut self,
        cx: &Context<R>,
        changes: &[(&str, Option<&str>)],
    ) -> Result<(), Problem> {
        let name = cx.resource.connection_secret();
        let mut secret = self.stored.clone().unwrap_or_else(|| Secret {
            type_: Some(TYPE.into()),
            ..Secret::default()
        });
        secret.metadata.name = Some(name.name.clone());
        secret
            .annotations_mut()
            .insert(OWNER_MARK.into(), owner(cx));
        // A restore gives the object a new UID, which the Secret must follow.
        let reference = cx.resource.owner_ref(&());
        secret.metadata.owner_references = Some(Vec::from_iter(reference));
        let data = secret.data.get_or_insert_with(BTreeMap::new);
        for (key, value) in changes {
            match value {
                Some(value) => {
                    data.insert((*key).to_owned(), ByteString(value.as_bytes().to_vec()))
                }
                None => data.remove(*key),
            };
        }
        if self.stored.as_ref() == Some(&secret) {
            return Ok(());
        }
        let (api, options) = (
            Api::namespaced(cx.kube.clone(), &name.namespace),
            PostParams::default(),
        );
        let written = match self.stored {
            Some(_) => api.replace(&name.name, &options, &secret).await,
            None => api.create(&options, &secret).await,
        };
        self.stored = Some(
            written.map_err(|error| Error::kube(format_args!("write Secret {name}"), &error))?,
        );
        Ok(())
    }
}
