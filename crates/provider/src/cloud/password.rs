//! Makes admin passwords, their hashes, and the names of the admins that Slipway adds.

use secrecy::{ExposeSecret, SecretString};
use slipway_api::{Reason, short_hash};

use super::{CloudError, ErrorKind};
use crate::Error;

/// The cost that Red Hat's own clients use.
const BCRYPT_COST: u32 = 10;

/// The start gives it the kinds of character that ROSA demands. It also has the 23 characters that
/// OpenShift demands of kubeadmin's.
pub(crate) fn new_password() -> Result<String, Error> {
    Ok(format!("Aa0-{}", random_text()?))
}

/// 128 bits from the operating system, in hexadecimal.
pub(crate) fn random_text() -> Result<String, Error> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| {
        Error::failed(
            Reason::Unavailable,
            format!("cannot make a password: {error}"),
        )
    })?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// A bcrypt hash in the form that Go writes, which is the only one that is known to be accepted.
pub(crate) async fn hash(password: &SecretString) -> Result<String, CloudError> {
    let password = password.clone();
    let hashed = tokio::task::spawn_blocking(move || {
        bcrypt::hash_with_result(password.expose_secret(), BCRYPT_COST)
    })
    .await;
    let parts = hashed.ok().and_then(Result::ok);
    let parts = parts
        .ok_or_else(|| CloudError::new(ErrorKind::Rejected, "cannot hash the admin's password"))?;
    Ok(parts.format_for_version(bcrypt::Version::TwoA))
}

/// The name of a further admin of a ROSA cluster, and of its identity provider. No other owner has the same.
pub(crate) fn added_username(owner: &str) -> String {
    format!("slipway-{}", short_hash(owner, 8))
}

/// How the name of each admin starts that a rotation adds.
pub(crate) fn rotated_username_prefix(owner: &str) -> String {
    format!("{}-", added_username(owner))
}
