//! The rules on settings that their types do not express.

use ipnet::Ipv4Net;

use super::{Aws, Azure, GitOps, INSTALLATION_CONFIG, Limits, Settings};
use crate::names::{
    GitUrlProblem, git_url_problem, is_dns_label, is_dns_subdomain, is_hubs_label, is_label_key, is_label_value,
    is_plain_git_text, is_plain_path, is_plain_segment, is_uuid,
};
use crate::provider::MAX_TRUST_BYTES;
use crate::{Diagnostics, Reason, pem, quoted};

/// A test of a string, and what completes "write …" when it fails.
type Form = (fn(&str) -> bool, &'static str);

const LABEL: Form = (is_dns_label, "at most 63 lower-case letters, digits and inner hyphens");
const OBJECT: Form = (is_dns_subdomain, "the name of a Kubernetes object");
const SEGMENT: Form = (is_plain_segment, "letters, digits, '-', '_' and '.'");
const PATH: Form = (is_plain_path, "segments of letters, digits, '-', '_' and '.', joined by single slashes");
const REVISION: Form = (is_revision, "a branch, tag or commit, without spaces or braces");
const UUID: Form =
    (is_uuid, "the UUID that `az ad sp show --id f1dd0a37-89c6-4e07-bcd1-ffd3d43d8875 --query id` prints");
const EXACT_VERSION: Form = (is_exact_version, "an exact version such as 4.20.15; `az aro get-versions` lists them");
const FLEET_LABEL: Form = (
    is_fleet_label,
    "a Kubernetes label key that the hub does not set itself, as it does name, clusterID, local-cluster and the cluster set's",
);
const LABEL_VALUE: Form = (is_label_value, "a Kubernetes label value");
const CERTIFICATES: Form = (pem::is_certificates, "up to 64 KiB of PEM certificates, and no key");
const HOST_KEYS: Form = (pem::is_known_hosts, "up to 64 KiB of lines as ssh-keyscan prints them");
const RANGE: Form = (is_range, "the first address of an IPv4 range and its prefix length, such as 10.64.0.0/12");

fn is_range(text: &str) -> bool {
    text.parse::<Ipv4Net>().is_ok_and(|range| range.trunc().to_string() == text)
}

fn is_revision(text: &str) -> bool {
    (1..=253).contains(&text.len()) && is_plain_git_text(text)
}

fn is_exact_version(text: &str) -> bool {
    // As in a claim's version, a number has no sign and no leading zero.
    let is_plain = |part: &str| part.parse::<u16>().is_ok_and(|number| number.to_string() == part);
    text.split('.').count() == 3 && text.split('.').all(is_plain)
}

fn is_fleet_label(key: &str) -> bool {
    is_label_key(key) && !is_hubs_label(key) && key != "cluster.open-cluster-management.io/clusterset"
}

impl Settings {
    /// The rules that every claim needs. Each kind checks its own cloud's section.
    pub fn check(&self, diagnostics: &mut Diagnostics) {
        require(diagnostics, "installation", self.installation.as_deref(), LABEL);
        check(diagnostics, "namespace", &self.namespace, LABEL);
        check(diagnostics, "providerConfig", &self.provider_config, OBJECT);
        check(diagnostics, "vault.mount", &self.vault.mount, PATH);
        check(diagnostics, "vault.prefix", &self.vault.prefix, PATH);
        check(diagnostics, "fleet.clusterSet", &self.fleet.cluster_set, LABEL);
        for (key, value) in &self.fleet.labels {
            check(diagnostics, "fleet.labels", key, FLEET_LABEL);
            check(diagnostics, "fleet.labels", value, LABEL_VALUE);
        }
        if let Some(name) = &self.fleet.klusterlet_config {
            check(diagnostics, "fleet.klusterletConfig", name, OBJECT);
        }
        let GitOps { repository, operator } = &self.gitops;
        check(diagnostics, "gitops.repository.revision", &repository.revision, REVISION);
        check(diagnostics, "gitops.repository.path", &repository.path, PATH);
        check(diagnostics, "gitops.operator.channel", &operator.channel, SEGMENT);
        check(diagnostics, "gitops.operator.catalogSource", &operator.catalog_source, OBJECT);
        check(diagnostics, "gitops.operator.catalogSourceNamespace", &operator.catalog_source_namespace, LABEL);
        if let Some(secret) = &repository.credentials_secret_ref {
            check(diagnostics, "gitops.repository.credentialsSecretRef.namespace", &secret.namespace, LABEL);
            check(diagnostics, "gitops.repository.credentialsSecretRef.name", &secret.name, OBJECT);
        }
        if let Some(url) = &repository.url {
            check_repository_url(url, diagnostics);
        }
        check_trust(diagnostics, "caBundle", repository.ca_bundle.as_deref(), CERTIFICATES);
        check_trust(diagnostics, "knownHosts", repository.known_hosts.as_deref(), HOST_KEYS);
        self.limits.check(diagnostics);
    }
}

impl Limits {
    fn check(&self, diagnostics: &mut Diagnostics) {
        for (index, range) in self.address_ranges.iter().flatten().enumerate() {
            check(diagnostics, &format!("limits.addressRanges[{index}]"), range, RANGE);
        }
        for key in self.fleet_labels.keys() {
            check(diagnostics, "limits.fleetLabels", key, FLEET_LABEL);
        }
    }
}

/// Never quotes the URL: what is wrong with it may be a token.
fn check_repository_url(url: &str, diagnostics: &mut Diagnostics) {
    let (message, remedy) = match git_url_problem(url) {
        None => return,
        Some(GitUrlProblem::NotAnAddress) => ("is not a Git address", "write the URL that `git clone` takes"),
        Some(GitUrlProblem::HoldsCredential) => (
            "holds a credential, which every cluster's readers would see",
            "take it out, and name a Secret in gitops.repository.credentialsSecretRef",
        ),
    };
    diagnostics.error("settings.gitops.repository.url", Reason::InvalidSetting, message, remedy);
}

/// Never quotes the value: what is wrong with it may be a private key.
fn check_trust(diagnostics: &mut Diagnostics, field: &str, value: Option<&str>, (accepts, form): Form) {
    if value.is_some_and(|value| value.len() > MAX_TRUST_BYTES || !accepts(value)) {
        let field = format!("settings.gitops.repository.{field}");
        diagnostics.error(field, Reason::InvalidSetting, "is not allowed here", format!("write {form}"));
    }
}

impl Aws {
    pub fn check(&self, diagnostics: &mut Diagnostics) {
        check(diagnostics, "aws.providerConfig", &self.provider_config, OBJECT);
        check(diagnostics, "aws.workspaceProviderConfig", &self.workspace_provider_config, OBJECT);
    }
}

impl Azure {
    pub fn check(&self, diagnostics: &mut Diagnostics) {
        check(diagnostics, "azure.providerConfig", &self.provider_config, OBJECT);
        check(diagnostics, "azure.workspaceProviderConfig", &self.workspace_provider_config, OBJECT);
        require(diagnostics, "azure.resourceProviderObjectId", self.resource_provider_object_id.as_deref(), UUID);
        require(diagnostics, "azure.version", self.version.as_deref(), EXACT_VERSION);
        if let Some(secret) = &self.pull_secret_ref {
            check(diagnostics, "azure.pullSecretRef.namespace", &secret.namespace, LABEL);
            check(diagnostics, "azure.pullSecretRef.name", &secret.name, OBJECT);
            check(diagnostics, "azure.pullSecretRef.key", &secret.key, SEGMENT);
        }
    }
}

fn check(diagnostics: &mut Diagnostics, path: &str, value: &str, (accepts, form): Form) {
    if !accepts(value) {
        let message = format!("{} is not allowed here", quoted(value));
        diagnostics.error(format!("settings.{path}"), Reason::InvalidSetting, message, format!("write {form}"));
    }
}

fn require(diagnostics: &mut Diagnostics, path: &str, value: Option<&str>, form: Form) {
    let Some(value) = value else {
        let field = format!("settings.{path}");
        if !diagnostics.refuses(&field) {
            let remedy = format!("set it in the EnvironmentConfig named {INSTALLATION_CONFIG}, to {}", form.1);
            diagnostics.error(field, Reason::MissingSetting, "is not set", remedy);
        }
        return;
    };
    check(diagnostics, path, value, form);
}
