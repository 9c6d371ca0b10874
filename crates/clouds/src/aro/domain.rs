//! An ARO cluster's domain: one of ARO's, which comes with DNS and certificates, or a custom one,
//! which has neither.

use schemars::JsonSchema;
use serde::Serialize;
use slipway_api::claim::Progress;
use slipway_api::{Diagnostics, Reason, quoted};
use slipway_engine::layout::{Context, FixedValues};

use super::claim::AroSpec;
use super::outputs::{API_IP, INGRESS_IP};
use super::settings::Azure;

/// The domain stands in every route's host name, so a made-up one is kept well below the 54 that ARO allows.
const MADE_UP_LENGTH: usize = 30;
const AROS_ZONE: &str = "aroapp.io";
pub const FIELD: &str = "spec.domain";

pub struct Domain {
    /// As ARO is given it.
    pub name: String,
    /// What follows `api.` and `*.apps.`.
    pub whole: String,
    pub is_custom: bool,
}

/// The A records that a custom domain needs, as the claim's status shows them.
#[derive(Serialize, JsonSchema)]
pub struct DnsRecords {
    /// The API server's.
    api: DnsRecord,
    /// The routes'.
    ingress: DnsRecord,
}

#[derive(Serialize, JsonSchema)]
struct DnsRecord {
    /// The record's name.
    name: String,
    /// Its address, once the cluster is built and if the module reports it.
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<String>,
}

impl Domain {
    pub fn dns_records(&self, context: &Context<'_>) -> Option<DnsRecords> {
        let record = |prefix: &str, output: &str| DnsRecord {
            name: format!("{prefix}.{}", self.whole),
            address: context
                .observed
                .output(output)
                .filter(|address| !address.is_empty()),
        };
        self.is_custom.then(|| DnsRecords {
            api: record("api", API_IP),
            ingress: record("*.apps", INGRESS_IP),
        })
    }

    pub fn decide(
        spec: &AroSpec,
        location: Option<&str>,
        context: &Context<'_>,
        fixed_values: &mut FixedValues<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Option<Self> {
        let unedited = fixed_values.unedited("domain");
        let name: String =
            fixed_values.keep("domain", diagnostics, |diagnostics| match &spec.domain {
                Some(written) => {
                    check_under_aros_zone(written, location?, diagnostics);
                    Some(written.clone())
                }
                // A made-up domain is kept when the object id is corrected, since a running install
                // may succeed with it.
                None if unedited.is_some() => unedited,
                // It must be unique among all of Azure's customers, who may well name their hubs
                // and teams alike. The resource provider's object id differs between their Azure
                // tenants.
                None => {
                    let azure_tenant = Azure::of(context.settings)
                        .resource_provider_object_id
                        .unwrap_or_default();
                    Some(context.identity.short_name(MADE_UP_LENGTH, &azure_tenant))
                }
            })?;
        let whole = if name.contains('.') {
            name.clone()
        } else {
            format!("{name}.{}.{AROS_ZONE}", location?)
        };
        let is_custom = !is_under_aros_zone(&whole);
        // Later the Fleet stage says the same, with the addresses, for as long as it is true.
        if is_custom && context.progress < Progress::Published {
            let message =
                "is a custom domain, for which ARO makes no DNS records and no trusted certificate";
            let remedy = "once the cluster is built, create the records that status.customDomain lists and install \
                a certificate for the API server; the cluster cannot join the fleet before that";
            diagnostics.warn(FIELD, Reason::CustomDomain, message, remedy);
        }
        Some(Self {
            name,
            whole,
            is_custom,
        })
    }
}

fn is_under_aros_zone(domain: &str) -> bool {
    domain
        .strip_suffix(AROS_ZONE)
        .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

fn check_under_aros_zone(domain: &str, location: &str, diagnostics: &mut Diagnostics) {
    let is_sound = domain
        .split_once('.')
        .is_some_and(|(_, zone)| zone == format!("{location}.{AROS_ZONE}"));
    if is_under_aros_zone(domain)
        && !is_sound
        && !diagnostics.has_error_at(FIELD)
        && !diagnostics.has_error_at("spec.location")
    {
        let message = format!(
            "{} is not a single name under {location}.{AROS_ZONE}",
            quoted(domain)
        );
        diagnostics.error(
            FIELD,
            Reason::DomainElsewhere,
            message,
            "write one name without dots, or a domain of your own",
        );
    }
}
