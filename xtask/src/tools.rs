//! The real programs that the tests and the lints run, and installing them from conda-forge.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{cargo, repository, search};

pub struct Tool {
    name: &'static str,
    /// The conda packages that provide it, separated by spaces.
    package: &'static str,
}

const KUBERNETES_SERVER: &str = "kubernetes-server=1.34.3";
const MOTO: &str = "moto_server";

pub const ALL: [Tool; 15] = [
    Tool {
        name: "etcd",
        package: "etcd=3.4.16",
    },
    Tool {
        name: "kube-apiserver",
        package: KUBERNETES_SERVER,
    },
    Tool {
        name: "kube-controller-manager",
        package: KUBERNETES_SERVER,
    },
    Tool {
        name: "vault",
        package: "vault=2.0.1",
    },
    Tool {
        name: "kubectl",
        package: "kubernetes-client=1.34.3",
    },
    Tool {
        name: MOTO,
        package: "moto=5.1.22 flask flask-cors",
    },
    Tool {
        name: "tofu",
        package: "opentofu=1.11.5",
    },
    Tool {
        name: "terraform-provider-azurerm",
        package: "terraform-provider-azurerm=4.74.0",
    },
    Tool {
        name: "terraform-provider-aws",
        package: "terraform-provider-aws=6.46.0",
    },
    Tool {
        name: "lua",
        package: "lua=5.4",
    },
    Tool {
        name: "helm",
        package: "kubernetes-helm=3.19.0",
    },
    Tool {
        name: "kustomize",
        package: "kustomize=5.8.1",
    },
    Tool {
        name: "git",
        package: "git=2",
    },
    SHELLCHECK,
    Tool {
        name: "curl",
        package: "curl",
    },
];

pub const ACTIONLINT: Tool = Tool {
    name: "actionlint",
    package: "actionlint=1.7.12",
};
pub const CARGO_DENY: Tool = Tool {
    name: "cargo-deny",
    package: "cargo-deny=0.19.0",
};
pub const SHELLCHECK: Tool = Tool {
    name: "shellcheck",
    package: "shellcheck=0.11",
};
pub const LINTERS: [Tool; 3] = [ACTIONLINT, CARGO_DENY, SHELLCHECK];

/// Talks to registries.
pub const CRANE: Tool = Tool {
    name: "crane",
    package: "crane=0.21.6",
};

/// What a whole hub needs.
const SERVERS: &[Tool] = ALL.split_at(6).0;

pub fn require_servers() -> Result<()> {
    require_all(SERVERS)
}

/// Installs those that are missing.
pub fn require_all(tools: &[Tool]) -> Result<()> {
    let missing = provide(tools)?;
    ensure!(missing.is_empty(), "{}", advice(&missing));
    Ok(())
}

/// The path of a tool, which is installed first if it is missing.
pub fn require(tool: Tool) -> Result<PathBuf> {
    provide(std::slice::from_ref(&tool))?;
    search::find(repository(), tool.name).with_context(|| advice(&[&tool]))
}

/// Installs those that are missing, if there is an installer, and returns what is still missing.
fn provide(tools: &[Tool]) -> Result<Vec<&Tool>> {
    let missing = || {
        Vec::from_iter(
            tools
                .iter()
                .filter(|tool| search::find(repository(), tool.name).is_none()),
        )
    };
    let wanted = tools.iter().filter(|tool| needs_installing(tool));
    let mut packages: Vec<_> = wanted.flat_map(|tool| tool.package.split(' ')).collect();
    packages.dedup();
    let installer = ["micromamba", "mamba", "conda"]
        .iter()
        .find_map(|name| search::find(repository(), name));
    if let Some(installer) = installer.filter(|_| !packages.is_empty()) {
        let prefix = repository().join(search::OWN_PREFIX);
        eprintln!(
            "Installing from conda-forge into {}: {}",
            prefix.display(),
            packages.join(", ")
        );
        let mut install = Command::new(installer);
        install
            .arg(if prefix.join("conda-meta").is_dir() {
                "install"
            } else {
                "create"
            })
            .arg("--prefix")
            .arg(&prefix);
        install
            .args([
                "--yes",
                "--quiet",
                "--override-channels",
                "--channel",
                "conda-forge",
            ])
            .args(packages);
        cargo::run(&mut install).context(
            "cannot install the tools; put them on PATH, or test with plain `cargo test`",
        )?;
    }
    Ok(missing())
}

/// A moto from another Python on `PATH` may be too old or lack the server's packages, so only
/// conda's counts.
fn needs_installing(tool: &Tool) -> bool {
    let Some(found) = search::find(repository(), tool.name) else {
        return true;
    };
    let is_from_conda = found
        .ancestors()
        .nth(2)
        .is_some_and(|prefix| prefix.join("conda-meta").is_dir());
    tool.name == MOTO
        && !is_from_conda
        && !repository()
            .join(search::OWN_PREFIX)
            .join("bin")
            .join(MOTO)
            .is_file()
}

fn advice(missing: &[&Tool]) -> String {
    let names: Vec<_> = missing.iter().map(|tool| tool.name).collect();
    format!(
        "Not installed: {}. Put micromamba, mamba or conda on PATH and run this again.",
        names.join(", ")
    )
}
