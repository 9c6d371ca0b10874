//! A module's files, and what its blocks refer to.

use anyhow::{Context, Result};
use hcl::edit::expr::{Traversal, TraversalOperator};
use hcl::edit::structure::{Attribute, Block, Body};
use hcl::edit::visit::{self, Visit};
use slipway_clouds::{aro, rosa};
use testkit::repo;

#[derive(Clone, Copy)]
pub struct Module {
    pub cloud: &'static str,
    /// What a Workspace receives.
    pub text: &'static str,
    pub cluster_type: &'static str,
}

pub const ARO: Module = Module {
    cloud: "aro",
    text: aro::WORKSPACE.module,
    cluster_type: "azurerm_redhat_openshift_cluster",
};
pub const ROSA: Module = Module {
    cloud: "rosa",
    text: rosa::WORKSPACE.module,
    cluster_type: "rhcs_cluster_rosa_hcp",
};

pub const CLASSIC: Module = Module {
    cluster_type: "rhcs_cluster_rosa_classic",
    ..ROSA
};

impl Module {
    pub fn folder(self) -> std::path::PathBuf {
        repo::path(format!("compositions/{}/module", self.cloud))
    }

    pub fn file(self, name: &str) -> Result<String> {
        let path = self.folder().join(name);
        std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn body(self) -> Result<Body> {
        Ok(self.text.parse()?)
    }

    pub fn cluster(self) -> Result<Block> {
        let cluster = self
            .body()?
            .into_blocks()
            .find(|block| address(block) == format!("{}.this", self.cluster_type));
        cluster.context("the cluster has moved to another address")
    }

    pub fn provider_config(self) -> Result<serde_json::Value> {
        testkit::yaml::read(format!(
            "examples/hub/4-settings/{}/workspace.yaml",
            self.cloud
        ))?
        .pop()
        .context("the example is empty")
    }
}

/// The name by which expressions know a block: `type.name`, or `data.type.name`. Others get their
/// labels.
pub fn address(block: &Block) -> String {
    let prefix = block.has_ident("data").then_some("data");
    prefix
        .into_iter()
        .chain(block.labels.iter().map(|label| label.as_str()))
        .collect::<Vec<_>>()
        .join(".")
}

/// Every reference such as `var.tags` in some HCL, as its names, without indexes.
#[derive(Default)]
pub struct References(pub Vec<Vec<String>>);

impl References {
    pub fn in_body(body: &Body) -> Vec<Vec<String>> {
        let mut found = Self::default();
        found.visit_body(body);
        found.0
    }

    pub fn in_attribute(attribute: &Attribute) -> Vec<Vec<String>> {
        let mut found = Self::default();
        found.visit_attr(attribute);
        found.0
    }
}

impl Visit for References {
    fn visit_traversal(&mut self, traversal: &Traversal) {
        if let Some(root) = traversal.expr.as_variable() {
            let names = traversal
                .operators
                .iter()
                .filter_map(|operator| match operator.value() {
                    TraversalOperator::GetAttr(name) => Some(name.as_str()),
                    _ => None,
                });
            self.0.push(
                std::iter::once(root.as_str())
                    .chain(names)
                    .map(String::from)
                    .collect(),
            );
        }
        visit::visit_traversal(self, traversal);
    }
}
