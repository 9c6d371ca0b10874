//! The places where a grant's kubeconfig goes: a Secret on the hub, and an entry in Vault.

use std::fmt;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{DeleteParams, PostParams, Preconditions};
use kube::{Api, ResourceExt};
use secrecy::ExposeSecret;
use slipway_api::Reason;
use slipway_api::provider::{Delivery, OWNER_MARK, SecretRef, VaultEntryRef};
use slipway_clients::vault::{Data, Location, Slot};

use super::{Cx, marks};
use crate::Error;

#[derive(Clone, PartialEq)]
pub(super) enum Address {
    Secret(SecretRef),
    Vault(VaultEntryRef),
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Secret(secret) => write!(f, "Secret {secret}"),
            Self::Vault(entry) => write!(f, "Vault entry {entry}"),
        }
    }
}

pub(super) fn wanted(cx: &Cx) -> Vec<Address> {
    addresses(cx.resource.spec.for_provider.deliver_to.clone())
}

/// Where an earlier spec had the kubeconfig go.
pub(super) fn former(cx: &Cx) -> Vec<Address> {
    let (recorded, wanted) = (addresses(cx.at_provider.delivered_to.clone().unwrap_or_default()), wanted(cx));
    recorded.into_iter().filter(|address| !wanted.contains(address)).collect()
}

fn addresses(Delivery { secret_ref, vault }: Delivery) -> Vec<Address> {
    secret_ref.map(Address::Secret).into_iter().chain(vault.map(Address::Vault)).collect()
}

/// An address, and what is there.
pub(super) struct Place {
    pub address: Address,
    owner: String,
    content: Content,
}

enum Content {
    Secret(SecretRef, Option<Box<Secret>>),
    Vault(Slot),
}

impl Place {
    pub async fn read(cx: &Cx, address: Address) -> Result<Self, Error> {
        let content = match &address {
            Address::Secret(name) => Content::Secret(name.clone(), cx.secret(name).await?.map(Box::new)),
            Address::Vault(VaultEntryRef { mount, path }) => {
                Content::Vault(cx.vault().await?.inspect(&Location::new(mount, path)?).await?)
            }
        };
        Ok(Self { address, owner: marks(&cx.resource).owner, content })
    }

    pub fn is_ours(&self) -> bool {
        let mark = match &self.content {
            Content::Secret(_, secret) => {
                secret.as_ref().and_then(|it| it.annotations().get(OWNER_MARK)).map(|it| &**it)
            }
            Content::Vault(slot) => slot.owner(),
        };
        mark == Some(&self.owner)
    }

    /// The place, if it is ours or free.
    pub fn writable(self) -> Result<Self, Error> {
        let (is_free, reason) = match &self.content {
            Content::Secret(_, secret) => (secret.is_none(), Reason::ForeignSecret),
            Content::Vault(slot) => (slot.owner().is_none() && !slot.is_used(), Reason::ForeignEntry),
        };
        if is_free || self.is_ours() {
            return Ok(self);
        }
        let message = format!("{} exists and is not this grant's; deliver to another name, or delete it", self.address);
        Err(Error::refused(reason, message))
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        match &self.content {
            Content::Secret(_, secret) => str::from_utf8(&secret.as_ref()?.data.as_ref()?.get(key)?.0).ok(),
            Content::Vault(slot) => slot.data.as_ref()?.get(key).map(ExposeSecret::expose_secret),
        }
    }

    pub fn holds(&self, data: &Data) -> bool {
        data.iter().all(|(key, value)| self.value(key) == Some(value.expose_secret()))
    }

    /// Fails if someone else has taken the place since it was read.
    pub async fn write(&self, cx: &Cx, data: &Data) -> Result<(), Error> {
        let (name, existing) = match &self.content {
            Content::Vault(slot) => return self.write_to_vault(cx, &slot.location, data).await,
            Content::Secret(name, existing) => (name, existing),
        };
        // It gets no owner reference: a restore changes UIDs, and the garbage collector would then delete it.
        let mut secret = existing.as_deref().cloned().unwrap_or_default();
        secret.metadata.name = Some(name.name.clone());
        secret.annotations_mut().insert(OWNER_MARK.into(), self.owner.clone());
        secret.labels_mut().insert("app.kubernetes.io/managed-by".into(), "slipway".into());
        let values = data.iter().map(|(key, value)| (key.clone(), ByteString(value.expose_secret().into())));
        secret.data = Some(values.collect());
        let (api, params) = (Api::namespaced(cx.kube.clone(), &name.namespace), PostParams::default());
        let written = match existing {
            Some(_) => api.replace(&name.name, &params, &secret).await,
            None => api.create(&params, &secret).await,
        };
        written.map(drop).map_err(|error| Error::kube(format_args!("write {}", self.address), &error))
    }

    /// Reads again in its turn, since two objects that both saw the path unused would overwrite each other's mark.
    async fn write_to_vault(&self, cx: &Cx, location: &Location, data: &Data) -> Result<(), Error> {
        let _turn = cx.shared.vault_paths.take(location.to_string()).await;
        if let Content::Vault(slot) = Self::read(cx, self.address.clone()).await?.writable()?.content {
            cx.vault().await?.write(&slot, &self.owner, data).await?;
        }
        Ok(())
    }

    /// Whether there is something of ours to remove. A Secret that another's finalizer holds is not waited for.
    pub fn is_removable(&self) -> bool {
        let is_going =
            matches!(&self.content, Content::Secret(_, Some(it)) if it.metadata.deletion_timestamp.is_some());
        self.is_ours() && !is_going
    }

    pub async fn remove(&self, cx: &Cx) -> Result<(), Error> {
        match &self.content {
            Content::Vault(slot) => Ok(cx.vault().await?.remove(slot).await?),
            Content::Secret(_, None) => Ok(()),
            Content::Secret(name, Some(secret)) => {
                let this_one = Preconditions { uid: secret.uid(), resource_version: secret.resource_version() };
                let params = DeleteParams { preconditions: Some(this_one), ..DeleteParams::default() };
                match Api::<Secret>::namespaced(cx.kube.clone(), &name.namespace).delete(&name.name, &params).await {
                    Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
                    done => {
                        done.map(drop).map_err(|error| Error::kube(format_args!("delete {}", self.address), &error))
                    }
                }
            }
        }
    }
}

/// The places that could be read, and the first failure. Trouble with one place must not hold up a revocation.
pub(super) async fn read_all(cx: &Cx, addresses: Vec<Address>) -> (Vec<Place>, Option<Error>) {
    let (mut places, mut fault) = (Vec::new(), None);
    for address in addresses {
        match Place::read(cx, address).await {
            Ok(place) => places.push(place),
            Err(error) => fault = fault.or(Some(error)),
        }
    }
    (places, fault)
}

/// Tries every place, and returns the first failure.
pub(super) async fn remove_all(cx: &Cx, places: &[Place]) -> Result<(), Error> {
    let mut outcome = Ok(());
    for place in places {
        outcome = outcome.and(place.remove(cx).await);
    }
    outcome
}
