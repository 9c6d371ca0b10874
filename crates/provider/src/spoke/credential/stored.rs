//! The provider's own credential in Vault.

use k8s_openapi::jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use slipway_api::Reason;
use slipway_api::provider::{CREDENTIAL_PREFIX, VaultEntryRef};
use slipway_clients::spoke::{AccountToken, Session};
use slipway_clients::vault::{self, Data, Location, Slot};

use crate::Error;

/// The owner mark of every credential. A credential belongs to a cluster's entry, not to one
/// object.
const OWNER: &str = "provider-slipway";

/// The Vault path of one cluster's credential, and what is there.
pub(super) struct Stored {
    pub location: Location,
    /// An error says why the path cannot be used. The admin login is still usable then.
    slot: Result<Slot, Error>,
}

pub(super) struct Credential<'a> {
    pub server: &'a str,
    pub ca: Option<&'a str>,
    pub token: &'a SecretString,
    pub entry_owner: Option<&'a str>,
    /// `None` if the time cannot be read, which makes the renewal due.
    pub renews_at: Option<Timestamp>,
    pub expires_at: Option<Timestamp>,
}

impl Stored {
    pub async fn read(vault: &vault::Session, entry: &VaultEntryRef) -> Result<Self, Error> {
        let location = Location::new(&entry.mount, &format!("{CREDENTIAL_PREFIX}/{}", entry.path))?;
        let slot = match vault.inspect(&location).await {
            Ok(slot)
                if slot.owner() == Some(OWNER) || (slot.owner().is_none() && !slot.is_used()) =>
            {
                Ok(slot)
            }
            Ok(_) => Err(Error::failed(
                Reason::ForeignEntry,
                format!("{location} is not the provider's; delete it"),
            )),
            // A policy that omits this path must not stop the work that needs only the admin entry.
            Err(vault::Error::Denied(request)) => {
                let message = format!(
                    "Vault denied {request}; check the policy of the provider's token, which must cover {location}"
                );
                Err(Error::failed(Reason::VaultDenied, message))
            }
            Err(error) => return Err(error.into()),
        };
        Ok(Self { location, slot })
    }

    pub fn usable(&self) -> Result<&Slot, Error> {
        self.slot.as_ref().map_err(Clone::clone)
    }

    /// The slot, if it has the provider's mark. It may have no values.
    pub fn ours(&self) -> Option<&Slot> {
        self.slot
            .as_ref()
            .ok()
            .filter(|slot| slot.owner().is_some())
    }

    pub fn credential(&self) -> Option<Credential<'_>> {
        let data = self.ours()?.data.as_ref()?;
        let text = |key: &str| data.get(key).map(ExposeSecret::expose_secret);
        Some(Credential {
            server: text("apiURL")?,
            ca: text("ca"),
            token: data.get("token")?,
            entry_owner: text("entryOwner"),
            renews_at: text("renewsAt").and_then(|time| time.parse().ok()),
            expires_at: text("expiresAt").and_then(|time| time.parse().ok()),
        })
    }

    /// Stores a token that `session` has issued. The server and the CA are stored too, so that the
    /// token works without the admin entry.
    pub async fn write(
        &self,
        vault: &vault::Session,
        session: &Session,
        token: &AccountToken,
        entry_owner: Option<&str>,
    ) -> Result<(), Error> {
        let values = [
            ("apiURL", Some(session.server())),
            ("ca", session.ca().map(str::to_owned)),
            ("entryOwner", entry_owner.map(str::to_owned)),
            ("renewsAt", Some(renews_at(token).to_string())),
            ("expiresAt", Some(token.expires_at.to_string())),
        ];
        let mut data: Data = values
            .into_iter()
            .filter_map(|(key, value)| Some((key.into(), value?.into())))
            .collect();
        data.insert("token".into(), token.value.clone());
        Ok(vault.write(self.usable()?, OWNER, &data).await?)
    }
}

/// A token is renewed early, because a token that expires during an outage cannot be replaced
/// without the admin user.
pub(super) fn renews_at(token: &AccountToken) -> Timestamp {
    token.at_age(token.lifetime() / 6)
}
