//! The rules on settings that their types do not express.

use ipnet::Ipv4Net;

use super::{GitOps, INSTALLATION_CONFIG, Limits, Settings};
use crate::access::Lifetime;
use crate::addresses::{AddressPool, ISOLATED};
use crate::names::{
    GitUrlProblem, git_url_problem, is_dns_label, is_dns_subdomain, is_hubs_label, is_label_key,
    is_label_value, is_plain_git_text, is_plain_path, is_plain_segment,
};
use crate::provider::MAX_TRUST_BYTES;
use crate::rules::overlap;
use crate::{Diagnostics, Reason, pem, quoted};

/// The form that a setting's string must have.
#[derive(Clone, Copy)]
pub struct Form {
    accepts: fn(&str) -> bool,
    /// Completes "write …".
    words: &'static str,
}

pub(super) const LABEL: Form = Form::new(
    is_dns_label,
    "at most 63 lower-case letters, digits and inner hyphens",
);
pub const OBJECT: Form = Form::new(is_dns_subdomain, "the name of a Kubernetes object");
pub(super) const SEGMENT: Form = Form::new(is_plain_segment, "letters, digits, '-', '_' and '.'");
const PATH: Form = Form::new(
    is_plain_path,
    "segments of letters, digits, '-', '_' and '.', joined by single slashes",
);
const REVISION: Form = Form::new(
    is_revision,
    "a branch, tag or commit, without spaces or braces",
);
const FLEET_LABEL: Form = Form::new(
    is_fleet_label,
    "a Kubernetes label key that the hub does not set itself, as it does name, clusterID, local-cluster and the cluster set's",
);
pub(super) const LABEL_VALUE: Form = Form::new(is_label_value, "a Kubernetes label value");
const CERTIFICATES: Form = Form::new(
    pem::is_certificates,
    "up to 64 KiB of PEM certificates, and no key",
);
const HOST_KEYS: Form = Form::new(
    pem::is_known_hosts,
    "up to 64 KiB of lines as ssh-keyscan prints them",
);
const RANGE: Form = Form::new(
    is_range,
    "the first address of an IPv4 range and its prefix length, such as 10.64.0.0/12",
);
const LIFETIME: Form = Form::new(
    |text| Lifetime::read(text).is_some_and(|length| length >= Lifetime::HOUR),
    "a length of time of at least an hour, such as 8h or 90d",
);
const PASSWORD_AGE: Form = Form::new(
    |text| Lifetime::read(text).is_some_and(|age| age >= Lifetime::DAY),
    "a length of time of at least a day, such as 90d",
);
const ROUTING_DOMAIN: Form = Form::new(
    // In lower case it would look like the keyword, and be a domain that its clusters share.
    |text| text == ISOLATED || (is_dns_label(text) && !text.eq_ignore_ascii_case(ISOLATED)),
    "Isolated with a capital I, or another word of lower-case letters, digits and inner hyphens",
);

impl Form {
    pub const fn new(accepts: fn(&str) -> bool, words: &'static str) -> Self {
        Self { accepts, words }
    }

    /// `path` is the setting's, such as `vault.mount`.
    pub fn check(self, path: &str, value: &str, diagnostics: &mut Diagnostics) {
        if !(self.accepts)(value) {
            let message = format!("{} is not allowed here", quoted(value));
            let remedy = format!("write {}", self.words);
            diagnostics.error(
                format!("settings.{path}"),
                Reason::InvalidSetting,
                message,
                remedy,
            );
        }
    }

    /// The same, for a setting that has no default.
    pub fn require(self, path: &str, value: Option<&str>, diagnostics: &mut Diagnostics) {
        if let Some(value) = value {
            return self.check(path, value, diagnostics);
        }
        let field = format!("settings.{path}");
        if !diagnostics.has_error_at(&field) {
            let remedy = format!(
                "set it in the EnvironmentConfig named {INSTALLATION_CONFIG}, to {}",
                self.words
            );
            diagnostics.error(field, Reason::MissingSetting, "is not set", remedy);
        }
    }
}

/// For a rule that is not about the form of a string.
pub(super) fn check_that(
    holds: bool,
    path: &str,
    message: &str,
    remedy: &str,
    diagnostics: &mut Diagnostics,
) {
    if !holds {
        let field = format!("settings.{path}");
        diagnostics.error(field, Reason::InvalidSetting, message, remedy);
    }
}

fn is_range(text: &str) -> bool {
    text.parse::<Ipv4Net>()
        .is_ok_and(|range| range.trunc().to_string() == text)
}

fn is_revision(text: &str) -> bool {
    (1..=253).contains(&text.len()) && is_plain_git_text(text)
}

fn is_fleet_label(key: &str) -> bool {
    is_label_key(key)
        && !is_hubs_label(key)
        && key != "cluster.open-cluster-management.io/clusterset"
}

impl Settings {
    /// The rules that every claim needs. Each kind checks its own cloud's section.
    pub fn check(&self, diagnostics: &mut Diagnostics) {
        LABEL.require("installation", self.installation.as_deref(), diagnostics);
        LABEL.check("namespace", &self.namespace, diagnostics);
        OBJECT.check("providerConfig", &self.provider_config, diagnostics);
        PATH.check("vault.mount", &self.vault.mount, diagnostics);
        PATH.check("vault.prefix", &self.vault.prefix, diagnostics);
        if let Some(from) = &self.vault.move_from {
            for (form, field, value) in [
                (OBJECT, "providerConfig", &from.provider_config),
                (PATH, "mount", &from.mount),
                (PATH, "prefix", &from.prefix),
            ] {
                if let Some(value) = value {
                    form.check(&format!("vault.moveFrom.{field}"), value, diagnostics);
                }
            }
        }
        if let Some(age) = &self.vault.rotate_after {
            PASSWORD_AGE.check("vault.rotateAfter", age, diagnostics);
        }
        ROUTING_DOMAIN.check("routingDomain", &self.routing_domain, diagnostics);
        if let Some(pool) = &self.address_pool {
            check_pool(pool, diagnostics);
        }
        LABEL.check("fleet.clusterSet", &self.fleet.cluster_set, diagnostics);
        for (key, value) in &self.fleet.labels {
            FLEET_LABEL.check("fleet.labels", key, diagnostics);
            LABEL_VALUE.check("fleet.labels", value, diagnostics);
        }
        if let Some(name) = &self.fleet.klusterlet_config {
            OBJECT.check("fleet.klusterletConfig", name, diagnostics);
        }
        let GitOps {
            repository,
            operator,
        } = &self.gitops;
        REVISION.check(
            "gitops.repository.revision",
            &repository.revision,
            diagnostics,
        );
        PATH.check("gitops.repository.path", &repository.path, diagnostics);
        SEGMENT.check("gitops.operator.channel", &operator.channel, diagnostics);
        OBJECT.check(
            "gitops.operator.catalogSource",
            &operator.catalog_source,
            diagnostics,
        );
        LABEL.check(
            "gitops.operator.catalogSourceNamespace",
            &operator.catalog_source_namespace,
            diagnostics,
        );
        if let Some(secret) = &repository.credentials_secret_ref {
            LABEL.check(
                "gitops.repository.credentialsSecretRef.namespace",
                &secret.namespace,
                diagnostics,
            );
            OBJECT.check(
                "gitops.repository.credentialsSecretRef.name",
                &secret.name,
                diagnostics,
            );
        }
        if let Some(url) = &repository.url {
            check_repository_url(url, diagnostics);
        }
        check_trust(
            diagnostics,
            "caBundle",
            repository.ca_bundle.as_deref(),
            CERTIFICATES,
        );
        check_trust(
            diagnostics,
            "knownHosts",
            repository.known_hosts.as_deref(),
            HOST_KEYS,
        );
        self.limits.check(diagnostics);
        self.check_upgrades(diagnostics);
    }
}

impl Limits {
    fn check(&self, diagnostics: &mut Diagnostics) {
        for (index, range) in self.address_ranges.iter().flatten().enumerate() {
            RANGE.check(
                &format!("limits.addressRanges[{index}]"),
                range,
                diagnostics,
            );
        }
        if let Some(lifetime) = &self.max_lifetime {
            LIFETIME.check("limits.maxLifetime", lifetime, diagnostics);
        }
        for key in self.fleet_labels.keys() {
            FLEET_LABEL.check("limits.fleetLabels", key, diagnostics);
        }
    }
}

/// The local network's own addresses, loopback, link-local and multicast.
const NOT_FOR_NETWORKS: [&str; 4] = ["0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/4"];

fn check_pool(pool: &AddressPool, diagnostics: &mut Diagnostics) {
    let (length, lengths) = (pool.prefix_length, AddressPool::PREFIX_LENGTHS);
    if !lengths.contains(&length) {
        return diagnostics.error(
            "settings.addressPool.prefixLength",
            Reason::InvalidSetting,
            format!("{length} is not a size of network that both clouds accept"),
            format!("use a number from {} to {}", lengths.start(), lengths.end()),
        );
    }
    if !(1..=AddressPool::MAX_RANGES).contains(&pool.ranges.len()) {
        return diagnostics.error(
            "settings.addressPool.ranges",
            Reason::InvalidSetting,
            format!("has {} entries", pool.ranges.len()),
            format!("give it from 1 to {}", AddressPool::MAX_RANGES),
        );
    }
    let shortest = u32::from(AddressPool::SHORTEST_PREFIX);
    for (index, text) in pool.ranges.iter().enumerate() {
        let path = format!("addressPool.ranges[{index}]");
        RANGE.check(&path, text, diagnostics);
        let Ok(range) = text.parse::<Ipv4Net>() else {
            continue;
        };
        let is_touched = |special: &&str| special.parse().is_ok_and(|it| overlap(range, it));
        if !(shortest..=length).contains(&range.prefix_len().into()) {
            diagnostics.error(
                format!("settings.{path}"),
                Reason::InvalidSetting,
                if u32::from(range.prefix_len()) < shortest {
                    format!("{range} is too large")
                } else {
                    format!("{range} cannot be divided into networks of /{length}")
                },
                format!("use a range from a /{shortest} to a /{length}"),
            );
        } else if let Some(special) = NOT_FOR_NETWORKS.into_iter().find(is_touched) {
            diagnostics.error(
                format!("settings.{path}"),
                Reason::InvalidSetting,
                format!("{range} overlaps {special}, in which no cloud makes a network"),
                "use a private range, such as 10.64.0.0/12",
            );
        }
    }
}

/// Never quotes the URL: what is wrong with it may be a token.
fn check_repository_url(url: &str, diagnostics: &mut Diagnostics) {
    let (message, remedy) = match git_url_problem(url) {
        None => return,
        Some(GitUrlProblem::NotAnAddress) => (
            "is not a Git address",
            "write the URL that `git clone` takes",
        ),
        Some(GitUrlProblem::HoldsCredential) => (
            "holds a credential, which every cluster's readers would see",
            "take it out, and name a Secret in gitops.repository.credentialsSecretRef",
        ),
    };
    diagnostics.error(
        "settings.gitops.repository.url",
        Reason::InvalidSetting,
        message,
        remedy,
    );
}

/// Never quotes the value: what is wrong with it may be a private key.
fn check_trust(
    diagnostics: &mut Diagnostics,
    field: &str,
    value: Option<&str>,
    Form {
        accepts,
        words: form,
    }: Form,
) {
    if value.is_some_and(|value| value.len() > MAX_TRUST_BYTES || !accepts(value)) {
        let field = format!("settings.gitops.repository.{field}");
        diagnostics.error(
            field,
            Reason::InvalidSetting,
            "is not allowed here",
            format!("write {form}"),
        );
    }
}
