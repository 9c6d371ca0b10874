//! The destinations of a grant's kubeconfig: a Secret on the hub, and an entry in Vault.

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

/// The destinations that the spec names.
pub(super) fn wanted(cx: &Cx) -> Vec<Address> {
    addresses(cx.resource.spec.for_provider.deliver_to.clone())
}

/// The destinations that an earlier spec named, and the current spec does not.
pub(super) fn former(cx: &Cx) -> Vec<Address> {
    let recorded = addresses(cx.at_provider.delivered_to.clone().unwrap_or_default());
    let wanted = wanted(cx);
    recorded
        .into_iter()
        .filter(|address| !wanted.contains(address))
        .collect()
}

fn addresses(Delivery { secret_ref, vault }: Delivery) -> Vec<Address> {
    secret_ref
        .map(Address::Secret)
        .into_iter()
        .chain(vault.map(Address::Vault))
        .collect()
}

/// All destinations of a grant that gives access.
pub(super) struct Destinations {
    /// The destinations in the spec that are the grant's own, or free.
    pub wanted: Vec<Destination>,
    /// Why a destination in the spec is missing from `wanted`.
    pub wanted_error: Option<Error>,
    /// The destinations of an earlier spec that still hold the grant's kubeconfig.
    pub former: Vec<Destination>,
    /// Why a destination of an earlier spec could not be read.
    pub former_error: Option<Error>,
}

impl Destinations {
    /// An unusable destination fails a grant that is not in use yet, so that nothing is created for
    /// it. A grant that is in use must still follow its spec.
    pub async fn read(cx: &Cx, is_in_use: bool) -> Result<Self, Error> {
        let (found, mut wanted_error) = read_all(cx, wanted(cx)).await;
        let mut wanted = Vec::new();
        for destination in found {
            match destination.writable() {
                Ok(destination) => wanted.push(destination),
                Err(foreign) => wanted_error = Some(foreign),
            }
        }
        if !is_in_use && let Some(error) = wanted_error {
            return Err(error);
        }
        let (mut former, former_error) = read_all(cx, former(cx)).await;
        former.retain(Destination::is_removable);
        Ok(Self {
            wanted,
            wanted_error,
            former,
            former_error,
        })
    }

    /// Whether no wanted destination needs a write. `data` is `None` if there is no valid token.
    pub fn all_hold(&self, data: Option<&Data>) -> bool {
        self.wanted
            .iter()
            .all(|destination| data.is_some_and(|data| destination.holds(data)))
    }
}

/// An address, and what is stored there.
pub(super) struct Destination {
    address: Address,
    owner: String,
    content: Content,
}

enum Content {
    Secret(SecretRef, Option<Box<Secret>>),
    Vault(Slot),
}

impl Destination {
    pub async fn read(cx: &Cx, address: Address) -> Result<Self, Error> {
        let content = match &address {
            Address::Secret(name) => {
                Content::Secret(name.clone(), cx.secret(name).await?.map(Box::new))
            }
            Address::Vault(VaultEntryRef { mount, path }) => Content::Vault(
                cx.vault()
                    .await?
                    .inspect(&Location::new(mount, path)?)
                    .await?,
            ),
        };
        Ok(Self {
            address,
            owner: marks(&cx.resource).owner,
            content,
        })
    }

    pub fn is_ours(&self) -> bool {
        let mark = match &self.content {
            Content::Secret(_, Some(secret)) => {
                secret.annotations().get(OWNER_MARK).map(String::as_str)
            }
            Content::Secret(_, None) => None,
            Content::Vault(slot) => slot.owner(),
        };
        mark == Some(&self.owner)
    }

    /// Fails unless the destination is the grant's own, or free.
    pub fn writable(self) -> Result<Self, Error> {
        let (is_free, reason) = match &self.content {
            Content::Secret(_, secret) => (secret.is_none(), Reason::ForeignSecret),
            Content::Vault(slot) => (
                slot.owner().is_none() && !slot.is_used(),
                Reason::ForeignEntry,
            ),
        };
        if is_free || self.is_ours() {
            return Ok(self);
        }
        let message = format!(
            "{} exists and is not this grant's; deliver to another name, or delete it",
            self.address
        );
        Err(Error::refused(reason, message))
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        match &self.content {
            Content::Secret(_, secret) => {
                str::from_utf8(&secret.as_ref()?.data.as_ref()?.get(key)?.0).ok()
            }
            Content::Vault(slot) => slot
                .data
                .as_ref()?
                .get(key)
                .map(ExposeSecret::expose_secret),
        }
    }

    pub fn holds(&self, data: &Data) -> bool {
        data.iter()
            .all(|(key, value)| self.value(key) == Some(value.expose_secret()))
    }

    /// Fails if someone else has taken the destination since it was read.
    pub async fn write(&self, cx: &Cx, data: &Data) -> Result<(), Error> {
        let (name, existing) = match &self.content {
            Content::Vault(slot) => return self.write_to_vault(cx, &slot.location, data).await,
            Content::Secret(name, existing) => (name, existing),
        };
        // The Secret gets no owner reference. A restore changes UIDs, and the garbage collector
        // would then delete the Secret.
        let mut secret = existing.as_deref().cloned().unwrap_or_default();
        secret.metadata.name = Some(name.name.clone());
        secret
            .annotations_mut()
            .insert(OWNER_MARK.into(), self.owner.clone());
        secret
            .labels_mut()
            .insert("app.kubernetes.io/managed-by".into(), "slipway".into());
        let values = data
            .iter()
            .map(|(key, value)| (key.clone(), ByteString(value.expose_secret().into())));
        secret.data = Some(values.collect());
        let (api, params) = (
            Api::namespaced(cx.kube.clone(), &name.namespace),
            PostParams::default(),
        );
        let written = match existing {
            Some(_) => api.replace(&name.name, &params, &secret).await,
            None => api.create(&params, &secret).await,
        };
        written
            .map(drop)
            .map_err(|error| Error::kube(format_args!("write {}", self.address), &error))
    }

    /// Reads the path again under its lock, because another object may have taken it meanwhile.
    async fn write_to_vault(&self, cx: &Cx, location: &Location, data: &Data) -> Result<(), Error> {
        let _guard = cx.shared.vault_paths.lock(location.to_string()).await;
        if let Content::Vault(slot) = Self::read(cx, self.address.clone())
            .await?
            .writable()?
            .content
        {
            cx.vault().await?.write(&slot, &self.owner, data).await?;
        }
        Ok(())
    }

    /// Whether the grant has something here to remove. A terminating Secret counts as removed.
    pub fn is_removable(&self) -> bool {
        match &self.content {
            Content::Secret(_, Some(secret)) if secret.metadata.deletion_timestamp.is_some() => {
                false
            }
            _ => self.is_ours(),
        }
    }

    pub async fn remove(&self, cx: &Cx) -> Result<(), Error> {
        match &self.content {
            Content::Vault(slot) => Ok(cx.vault().await?.remove(slot).await?),
            Content::Secret(_, None) => Ok(()),
            Content::Secret(name, Some(secret)) => {
                let unchanged = Preconditions {
                    uid: secret.uid(),
                    resource_version: secret.resource_version(),
                };
                let params = DeleteParams {
                    preconditions: Some(unchanged),
                    ..DeleteParams::default()
                };
                match Api::<Secret>::namespaced(cx.kube.clone(), &name.namespace)
                    .delete(&name.name, &params)
                    .await
                {
                    Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
                    done => done.map(drop).map_err(|error| {
                        Error::kube(format_args!("delete {}", self.address), &error)
                    }),
                }
            }
        }
    }
}

/// Returns the destinations that could be read, and the first failure. A problem with one
/// destination must not delay a revocation.
pub(super) async fn read_all(
    cx: &Cx,
    addresses: Vec<Address>,
) -> (Vec<Destination>, Option<Error>) {
    let (mut destinations, mut first_error) = (Vec::new(), None);
    for address in addresses {
        match Destination::read(cx, address).await {
            Ok(destination) => destinations.push(destination),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    (destinations, first_error)
}

/// Writes to each destination that does not hold `data` yet. It tries them all, and returns the
/// first failure.
pub(super) async fn write_all(
    cx: &Cx,
    destinations: &[Destination],
    data: &Data,
) -> Result<(), Error> {
    let mut result = Ok(());
    for destination in destinations
        .iter()
        .filter(|destination| !destination.holds(data))
    {
        result = result.and(destination.write(cx, data).await);
    }
    result
}

/// Empties the destinations. It tries them all, and returns the first failure.
pub(super) async fn remove_all(cx: &Cx, destinations: &[Destination]) -> Result<(), Error> {
    let mut result = Ok(());
    for destination in destinations {
        result = result.and(destination.remove(cx).await);
    }
    result
}
