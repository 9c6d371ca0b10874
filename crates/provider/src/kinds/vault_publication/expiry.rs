//! Reports when the client certificate in a published kubeconfig expires.

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::runtime::reflector::Store;
use prometheus_client::registry::Registry;
use secrecy::{ExposeSecret, SecretString};
use slipway_api::Reason;
use slipway_api::provider::VaultPublication;
use slipway_manifest as manifest;
use x509_cert::Certificate;
use x509_cert::der::DecodePem;

use crate::runtime::{Context, register_gauges};

const CONDITION: &str = "CertificateFresh";
const NOTICE_SECONDS: i64 = 30 * 24 * 3600;

#[derive(Debug, PartialEq)]
struct Unreadable;

/// Sets the status field and the condition, or clears them if there is no certificate.
pub(super) fn report(cx: &mut Context<VaultPublication>, kubeconfig: Option<&SecretString>) {
    let expiry =
        kubeconfig.and_then(|kubeconfig| earliest_expiry(kubeconfig.expose_secret()).transpose());
    cx.at_provider.certificate_expires_at = expiry
        .as_ref()
        .and_then(|at| Some(at.as_ref().ok()?.to_string()));
    let Some(expiry) = expiry else {
        return cx.remove_condition(CONDITION);
    };
    let (fresh, reason, message) =
        match expiry.map(|at| at.as_second() - Timestamp::now().as_second()) {
            Err(Unreadable) => (
                false,
                Reason::CertificateUnreadable,
                "cannot read the kubeconfig's client certificate",
            ),
            Ok(..=0) => (
                false,
                Reason::CertificateExpired,
                "the kubeconfig's client certificate has expired; replace it",
            ),
            Ok(..=NOTICE_SECONDS) => (
                false,
                Reason::CertificateExpiring,
                "the kubeconfig's client certificate expires within 30 days; replace it",
            ),
            Ok(_) => (true, Reason::CertificateValid, ""),
        };
    cx.set_condition(CONDITION, fresh, reason, message);
}

pub(super) fn register_metric(registry: &mut Registry, publications: Store<VaultPublication>) {
    let help = "When the client certificate in a VaultPublication's kubeconfig expires.";
    register_gauges(
        registry,
        "certificate_expiry_timestamp_seconds",
        help,
        move || {
            let series = |publication: &VaultPublication| {
                let at: Timestamp = publication
                    .status
                    .as_ref()?
                    .at_provider
                    .certificate_expires_at
                    .as_ref()?
                    .parse()
                    .ok()?;
                Some((vec![("name", publication.name_any())], at.as_second()))
            };
            publications
                .state()
                .iter()
                .filter_map(|publication| series(publication))
                .collect()
        },
    );
}

fn earliest_expiry(kubeconfig: &str) -> Result<Option<Timestamp>, Unreadable> {
    let kubeconfig = manifest::parse_kubeconfig(kubeconfig).map_err(|_| Unreadable)?;
    let users = kubeconfig
        .as_object()
        .ok_or(Unreadable)?
        .get("users")
        .and_then(|users| users.as_array());
    let certificates = users
        .into_iter()
        .flatten()
        .filter_map(|user| user["user"]["client-certificate-data"].as_str());
    let expiries: Option<Vec<_>> = certificates.map(leaf_expiry).collect();
    Ok(expiries.ok_or(Unreadable)?.into_iter().min())
}

fn leaf_expiry(encoded: &str) -> Option<Timestamp> {
    let chain = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    let leaf =
        Certificate::from_pem(chain.split_inclusive("-----END CERTIFICATE-----").next()?).ok()?;
    let since_epoch = leaf.tbs_certificate.validity.not_after.to_unix_duration();
    // A certificate that never expires names a time that is later than the latest `Timestamp`.
    Some(Timestamp::from_second(since_epoch.as_secs().try_into().ok()?).unwrap_or(Timestamp::MAX))
}

/// When the client certificate in a kubeconfig expires, if it has one that can be read.
pub(crate) fn certificate_expiry(kubeconfig: &str) -> Option<Timestamp> {
    earliest_expiry(kubeconfig).ok()?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kubeconfig_with_only_a_token_has_no_expiry() {
        assert_eq!(
            earliest_expiry("users: [{name: a, user: {token: t}}]"),
            Ok(None)
        );
        assert_eq!(earliest_expiry("kind: Config"), Ok(None));
    }

    #[test]
    fn what_cannot_be_read_is_reported_and_not_taken_for_fresh() {
        let with = |data: &str| format!("users: [{{user: {{client-certificate-data: '{data}'}}}}]");
        for kubeconfig in [
            "{",
            "a2luZDogQ29uZmln",
            &with(""),
            &with("!"),
            &with("bm90IFBFTQ=="),
        ] {
            assert_eq!(earliest_expiry(kubeconfig), Err(Unreadable), "{kubeconfig}");
        }
    }
}
