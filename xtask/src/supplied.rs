//! The tests that need something which conda-forge lacks, and which a person must supply.

use std::env;

use crate::{repository, search};

pub struct Need {
    /// An environment variable, or a program on `PATH`.
    pub name: &'static str,
    /// The start of each test's name.
    pub tests: &'static [&'static str],
}

const VARIABLES: [Need; 4] = [
    Need {
        name: "SLIPWAY_RHCS",
        tests: &[
            "modules::rosa_runs::",
            "modules::providers::all_of_rosa",
            "parity::the_provider_writes_what_rhcs",
        ],
    },
    Need {
        name: "SLIPWAY_UPSTREAM",
        tests: &[
            "manual::customising::the_real_crds",
            "modules::providers::an_api_server_accepts",
            "modules::rhcs_schema::",
            "native::specs::",
            "xrds::provider_terraforms_crd",
        ],
    },
    Need {
        name: "SLIPWAY_REGISTRY",
        tests: &["package::images::"],
    },
    Need {
        name: "SLIPWAY_RECORD",
        tests: &["lifecycle::fixtures::record"],
    },
];

const PROGRAMS: [Need; 1] = [Need {
    name: "promtool",
    tests: &["package::alerts::each_alert_fires"],
}];

/// What has not been supplied. Its tests would fail, so they are left out.
pub fn missing() -> Vec<Need> {
    let is_unset = |need: &Need| !is_set(need.name);
    let is_absent = |need: &Need| search::find(repository(), need.name).is_none();
    let variables = VARIABLES.into_iter().filter(is_unset);
    variables
        .chain(PROGRAMS.into_iter().filter(is_absent))
        .collect()
}

/// An empty value counts as unset.
pub fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
}
