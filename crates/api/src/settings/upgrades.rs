//! The rules on the settings `versions` and `rollout`.

use super::check::{LABEL_VALUE, check_that};
use super::{Form, Settings};
use crate::access::Lifetime;
use crate::names::{is_dns_label, is_dns_subdomain, is_label_key};
use crate::rollout::Rollout;
use crate::version::{Minor, VERSION, Version};
use crate::{Diagnostics, Reason};

/// Each cluster that asks for its turn stores a copy of the rollout.
const MAX_WAVES: usize = 32;
const MAX_SKIPPED: usize = 1000;

const EXACT: Form = Form::new(
    |text| VERSION.allows(text) && Version::read(text).is_some(),
    "an exact version, such as 4.20.9",
);
const LIMIT: Form = Form::new(
    |text| VERSION.allows(&text.replace('*', "0")),
    "an exact version, or a minor version such as \"4.20\" for all of its patches",
);
const LABEL_KEY: Form = Form::new(is_label_key, "a Kubernetes label key");
const SOAK: Form = Form::new(
    |text| ["0", "0s"].contains(&text) || Lifetime::read(text).is_some(),
    "a length of time such as 1h or 2d, or 0s for none",
);
const LENGTH: Form = Form::new(
    |text| Lifetime::read(text).is_some(),
    "a length of time, such as 6h",
);
const CLAIM: Form = Form::new(is_claim, "a claim as <namespace>/<aro or rosa>/<name>");

fn is_claim(text: &str) -> bool {
    matches!(Vec::from_iter(text.split('/'))[..], [namespace, kind, name]
        if is_dns_label(namespace) && is_dns_label(kind) && is_dns_subdomain(name))
}

impl Settings {
    /// The platform's patch level of a minor version.
    pub fn version_of(&self, minor: Minor) -> Option<Version> {
        let mut versions = self.versions.iter().filter_map(|it| Version::read(it));
        versions.find(|version| version.minor == minor)
    }

    pub(super) fn check_upgrades(&self, diagnostics: &mut Diagnostics) {
        for (index, text) in self.versions.iter().enumerate() {
            let path = format!("versions[{index}]");
            EXACT.check(&path, text, diagnostics);
            if let Some(version) = Version::read(text)
                && let Some(first) = self.version_of(version.minor).filter(|it| *it != version)
            {
                diagnostics.error(
                    format!("settings.{path}"),
                    Reason::InvalidSetting,
                    format!("{version} is of the same minor version as {first}"),
                    "list one version for each minor version",
                );
            }
        }
        for (index, text) in self.limits.versions.iter().flatten().enumerate() {
            LIMIT.check(&format!("limits.versions[{index}]"), text, diagnostics);
        }
        check_that(
            self.limits
                .versions
                .as_ref()
                .is_none_or(|it| !it.is_empty()),
            "limits.versions",
            "is empty",
            "list a version, or take it out to allow any",
            diagnostics,
        );
        if let Some(rollout) = &self.rollout {
            check_rollout(rollout, diagnostics);
        }
    }
}

fn check_rollout(rollout: &Rollout, diagnostics: &mut Diagnostics) {
    for (path, length, most) in [
        ("rollout.waves", rollout.waves.len(), MAX_WAVES),
        ("rollout.skip", rollout.skip.len(), MAX_SKIPPED),
    ] {
        let remedy = format!("give it at most {most}");
        check_that(
            length <= most,
            path,
            "has too many entries",
            &remedy,
            diagnostics,
        );
    }
    for (index, wave) in rollout.waves.iter().enumerate() {
        let path = format!("rollout.waves[{index}]");
        let remedy = "give it a fleet label, such as {environment: dev}";
        check_that(
            !wave.is_empty(),
            &path,
            "selects every cluster",
            remedy,
            diagnostics,
        );
        check_that(
            wave.is_empty() || rollout.wave_of(wave) == index,
            &path,
            "can have no cluster, because an earlier wave selects them all",
            "put it before that wave, or remove it",
            diagnostics,
        );
        for (key, value) in wave {
            LABEL_KEY.check(&path, key, diagnostics);
            LABEL_VALUE.check(&path, value, diagnostics);
        }
    }
    check_that(
        rollout.max_concurrent > 0,
        "rollout.maxConcurrent",
        "is 0",
        "write at least 1, and set rollout.paused to start no upgrade",
        diagnostics,
    );
    SOAK.check("rollout.soak", &rollout.soak, diagnostics);
    LENGTH.check("rollout.stallAfter", &rollout.stall_after, diagnostics);
    for (index, claim) in rollout.skip.iter().enumerate() {
        CLAIM.check(&format!("rollout.skip[{index}]"), claim, diagnostics);
    }
    for (index, version) in rollout.ignore_windows_for.iter().enumerate() {
        EXACT.check(
            &format!("rollout.ignoreWindowsFor[{index}]"),
            version,
            diagnostics,
        );
    }
}
