//! Where the packages are published, which Configurations must know to name their dependencies.

use anyhow::{Result, ensure};

/// What the files in `package/meta/` have in place of a registry and a version.
const ANY_REGISTRY: &str = "registry.example.com/slipway";
const ANY_VERSION: &str = "v0.0.0";

#[derive(Debug)]
pub struct Release {
    registry: String,
    version: String,
}

impl Release {
    pub fn new(registry: &str, version: &str) -> Result<Self> {
        let registry = registry.trim_end_matches('/');
        let (host, path) = registry.split_once('/').unwrap_or((registry, "-"));
        let is_word = |word: &str, extra: &str| {
            !word.is_empty()
                && word
                    .chars()
                    .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || extra.contains(c))
        };
        // Without a dot or a port, container tools take the first part for an account at Docker
        // Hub.
        ensure!(
            host.contains(['.', ':'])
                && is_word(host, ".-:")
                && path.split('/').all(|part| is_word(part, "._-")),
            "{registry:?} is not a registry: write a host and any folders, in lower case and with no scheme, \
             such as {ANY_REGISTRY}"
        );
        // Crossplane compares tags as semantic versions, and a tag cannot hold the `+` of build
        // metadata.
        let parsed = version
            .strip_prefix('v')
            .and_then(|number| semver::Version::parse(number).ok());
        ensure!(
            parsed.is_some_and(|parsed| parsed.build.is_empty()),
            "{version:?} is not a package version: write one such as v1.2.3 or v1.2.3-rc.1"
        );
        Ok(Self {
            registry: registry.to_owned(),
            version: version.to_owned(),
        })
    }

    /// The registry that the examples name, and this checkout's version.
    pub fn example() -> Self {
        Self {
            registry: ANY_REGISTRY.to_owned(),
            version: concat!("v", env!("CARGO_PKG_VERSION")).to_owned(),
        }
    }

    pub fn version(&self) -> &str {
        &self.version
    }

    pub fn reference(&self, package: &str) -> String {
        format!("{}/{package}:{}", self.registry, self.version)
    }

    pub(crate) fn fill(&self, meta: &str) -> String {
        meta.replace(ANY_VERSION, &self.version)
            .replace(ANY_REGISTRY, &self.registry)
    }
}
