//! What hardens a ROSA cluster: encryption, FIPS, IMDSv2 and its proxy.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use slipway_api::claim::Progress;
use slipway_api::{Diagnostics, Reason};
use slipway_engine::layout::{Context, FixedValues};

use super::claim::{Encryption, MAX_PROXY_URL_LENGTH, MAX_TRUST_BUNDLE_LENGTH, Proxy, RosaSpec};
use super::syntax::{is_certificate_bundle, is_proxy_url};

const PROXY_KEY: &str = "proxyParts";

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Values {
    /// Whether the nodes use only FIPS-validated cryptography.
    fips: bool,
    /// Whether the nodes' metadata service needs a session token.
    require_imds_v2: bool,
    /// The claim's encryption, with etcd turned on where another field implies it.
    pub encryption: Encryption,
    /// The proxy, by the names that rhcs gives its parts. One that has been taken out is empty. Absent if there has never
    /// been one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    proxy: BTreeMap<String, String>,
}

pub fn resolve(
    spec: &RosaSpec,
    is_classic: bool,
    region: Option<&str>,
    context: &Context<'_>,
    fixed_values: &mut FixedValues<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Values> {
    let fips = fixed_values.keep_unless("fips", false, diagnostics, |_| {
        Some(spec.fips == Some(true))
    });
    let require_imds_v2 = fixed_values.keep_unless("requireImdsV2", false, diagnostics, |_| {
        Some(spec.require_imds_v2 != Some(false))
    });
    let encryption = fixed_values.keep_unless(
        "encryption",
        Encryption::default(),
        diagnostics,
        |diagnostics| {
            let written = spec.encryption.clone().unwrap_or_default();
            let needs_etcd = fips? || written.etcd_kms_key_arn.is_some();
            if needs_etcd && written.etcd == Some(false) {
                let message = "is false, though fips or etcdKmsKeyArn turns it on";
                diagnostics.error(
                    "spec.encryption.etcd",
                    Reason::FieldsConflict,
                    message,
                    "leave it out",
                );
            }
            let encryption = Encryption {
                etcd: (needs_etcd || written.etcd == Some(true)).then_some(true),
                ..written
            };
            check_keys(&encryption, is_classic, region?, diagnostics);
            Some(encryption)
        },
    );
    let proxy = proxy(spec.proxy.as_ref(), context, fixed_values, diagnostics);
    Some(Values {
        fips: fips?,
        require_imds_v2: require_imds_v2?,
        encryption: encryption?,
        proxy,
    })
}

/// Each key that is named, with its field.
pub fn keys(encryption: &Encryption) -> impl Iterator<Item = (&'static str, &String)> {
    let Encryption {
        kms_key_arn: disks,
        etcd_kms_key_arn: etcd,
        ..
    } = encryption;
    let named = [
        ("spec.encryption.kmsKeyArn", disks),
        ("spec.encryption.etcdKmsKeyArn", etcd),
    ];
    named
        .into_iter()
        .filter_map(|(field, key)| Some((field, key.as_ref()?)))
}

fn check_keys(
    encryption: &Encryption,
    is_classic: bool,
    region: &str,
    diagnostics: &mut Diagnostics,
) {
    let field = "spec.encryption.etcdKmsKeyArn";
    match (&encryption.etcd_kms_key_arn, encryption.etcd) {
        (Some(_), _) if is_classic => {
            let message = "is set, and a Classic cluster encrypts etcd with keys of its own";
            diagnostics.error(
                field,
                Reason::NotOffered,
                message,
                "set spec.encryption.etcd to true in its place",
            );
        }
        (None, Some(true)) if !is_classic => {
            let message =
                "is not set, and a Hosted cluster needs it to encrypt etcd, as fips does too";
            diagnostics.error(
                field,
                Reason::FieldNeeded,
                message,
                "name a KMS key in the cluster's region",
            );
        }
        _ => {}
    }
    for (field, key) in keys(encryption) {
        if key.split(':').nth(3) != Some(region)
            && !diagnostics.has_error_at(field)
            && !diagnostics.has_error_at("spec.region")
        {
            diagnostics.error(
                field,
                Reason::KeyElsewhere,
                format!("is not in region {region}"),
                "name a key of that region",
            );
        }
    }
}

/// rhcs leaves a part alone when it is absent, so one that the Workspace once had stays, as an empty string.
fn proxy(
    proxy: Option<&Proxy>,
    context: &Context<'_>,
    fixed_values: &mut FixedValues<'_>,
    diagnostics: &mut Diagnostics,
) -> BTreeMap<String, String> {
    let has_workspace = context.progress >= Progress::Workspace;
    let earlier: BTreeSet<String> = has_workspace
        .then(|| fixed_values.recorded(PROXY_KEY, diagnostics))
        .flatten()
        .unwrap_or_default();
    let mut parts: BTreeMap<String, String> = earlier
        .into_iter()
        .map(|part| (part, String::new()))
        .collect();
    if let Some(proxy) = proxy {
        check_proxy(proxy, diagnostics);
        let written = [
            ("http_proxy", proxy.http_proxy.clone()),
            ("https_proxy", proxy.https_proxy.clone()),
            (
                "no_proxy",
                proxy
                    .no_proxy
                    .as_ref()
                    .filter(|places| !places.is_empty())
                    .map(|places| places.join(",")),
            ),
            ("additional_trust_bundle", proxy.trust_bundle.clone()),
        ];
        parts.extend(
            written
                .into_iter()
                .filter_map(|(part, value)| Some((part.to_owned(), value?))),
        );
    }
    if parts.is_empty() {
        fixed_values.forget(PROXY_KEY);
    } else {
        fixed_values.remember(PROXY_KEY, &Vec::from_iter(parts.keys()));
    }
    parts
}

/// Quotes nothing: what is wrong may be a password in a URL, or a private key among the certificates.
fn check_proxy(proxy: &Proxy, diagnostics: &mut Diagnostics) {
    let urls = [
        ("httpProxy", &proxy.http_proxy, &["http"][..]),
        ("httpsProxy", &proxy.https_proxy, &["http", "https"]),
    ];
    for (field, url, schemes) in urls {
        if url
            .as_ref()
            .is_some_and(|url| url.len() > MAX_PROXY_URL_LENGTH || !is_proxy_url(url, schemes))
        {
            let remedy = format!(
                "write {}://host:port, without a user name, a password or a path",
                schemes.join(" or ")
            );
            diagnostics.error(
                format!("spec.proxy.{field}"),
                Reason::InvalidProxy,
                "is not the URL of a proxy",
                remedy,
            );
        }
    }
    let has_exceptions = proxy
        .no_proxy
        .as_ref()
        .is_some_and(|places| !places.is_empty());
    if has_exceptions && proxy.http_proxy.is_none() && proxy.https_proxy.is_none() {
        let remedy = "set httpProxy or httpsProxy, or leave it out";
        diagnostics.error(
            "spec.proxy.noProxy",
            Reason::InvalidProxy,
            "is set, though there is no proxy",
            remedy,
        );
    }
    if proxy
        .trust_bundle
        .as_ref()
        .is_some_and(|pem| pem.len() > MAX_TRUST_BUNDLE_LENGTH || !is_certificate_bundle(pem))
    {
        let remedy = "give up to 64 KiB of PEM certificates, and no private key";
        diagnostics.error(
            "spec.proxy.trustBundle",
            Reason::InvalidProxy,
            "is not a bundle of certificates",
            remedy,
        );
    }
}
