//! How an ARO cluster's machines are hardened.

use schemars::JsonSchema;
use serde::Serialize;
use slipway_api::{Diagnostics, Reason};
use slipway_engine::layout::FixedValues;

use super::claim::AroSpec;
use super::network::Existing;
use super::syntax::subscription_of;

pub const SET_FIELD: &str = "spec.encryption.diskEncryptionSetId";

/// Each is absent unless it is asked for, so that the varmap of a cluster without them names none.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    /// True if the claim asks for FIPS, and otherwise absent.
    pub fips: Option<bool>,
    /// True if the claim asks for encryption at host, and otherwise absent.
    pub encryption_at_host: Option<bool>,
    /// The claim's disk encryption set, if it names one.
    pub disk_encryption_set_id: Option<String>,
}

impl Options {
    pub fn decide(
        spec: &AroSpec,
        network: Option<&Existing>,
        fixed_values: &mut FixedValues<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let encryption = spec.encryption.clone().unwrap_or_default();
        let mut switch = |key: &str, written: Option<bool>| {
            fixed_values
                .keep_unless(key, false, diagnostics, |_| {
                    Some(written.unwrap_or_default())
                })
                .filter(|is_on| *is_on)
        };
        let (fips, encryption_at_host) = (
            switch("fips", spec.fips),
            switch("encryptionAtHost", encryption.at_host),
        );
        let set =
            fixed_values.keep_unless("diskEncryptionSetId", None, diagnostics, |diagnostics| {
                if let Some((set, network)) =
                    encryption.disk_encryption_set_id.as_deref().zip(network)
                {
                    check_one_subscription(set, &network.id, diagnostics);
                }
                Some(encryption.disk_encryption_set_id)
            });
        Self {
            fips,
            encryption_at_host,
            disk_encryption_set_id: set.flatten(),
        }
    }
}

/// Only the ProviderConfig knows the cluster's subscription, but the two cannot both be in it if they differ.
fn check_one_subscription(set: &str, network: &str, diagnostics: &mut Diagnostics) {
    if let Some((its, networks)) = subscription_of(set).zip(subscription_of(network))
        && !its.eq_ignore_ascii_case(networks)
    {
        let message = "is in another subscription than spec.existingNetwork";
        diagnostics.error(
            SET_FIELD,
            Reason::Conflict,
            message,
            "use a set and a network in the cluster's own subscription",
        );
    }
}
