//! A Terraform module that an Input brings in place of the built-in one.

use sha2::{Digest, Sha256};

use super::Blueprint;
use super::expression::Expr;
use super::template::Template;
use crate::api::Fault;
use crate::api::input::ModuleSource;

/// It travels in every request twice: in the Input and in the Workspace.
const MAX_BYTES: usize = 256 << 10;

pub struct OwnModule {
    pub text: String,
    pub revision: u32,
    pub based_on: u32,
    /// Tells an edit of the text from the text that a Workspace was given.
    pub digest: String,
}

impl OwnModule {
    pub(super) fn new(source: &ModuleSource) -> Self {
        let digest = Sha256::digest(&source.text).iter().take(12).map(|byte| format!("{byte:02x}")).collect();
        Self { text: source.text.clone(), revision: source.revision, based_on: source.based_on, digest }
    }

    pub fn declares(&self, block: &str, name: &str) -> bool {
        declares(&self.text, block, name)
    }
}

/// Whether a module has an `output` or a `variable` of this name. Without parsing HCL: Terraform has the last word.
pub fn declares(module: &str, block: &str, name: &str) -> bool {
    module.lines().filter_map(|line| line.trim_start().strip_prefix(block)).any(|rest| {
        rest.split([' ', '\t', '"', '{']).find(|word| !word.is_empty()) == Some(name)
            && rest.starts_with([' ', '\t', '"'])
    })
}

impl Blueprint {
    /// What would otherwise show only after a cluster has been built for an hour. `published` are the
    /// outputs that go to Vault, and `newest` is the revision of this release's built-in module.
    pub fn check_module(&self, published: &[&str], newest: u32) -> Vec<Fault> {
        let Some(module) = &self.module else { return Vec::new() };
        let mut faults = Vec::new();
        let mut fault = |field: &str, message: String, remedy: &str| {
            faults.push(Fault::new(format!("input.module{field}"), "InvalidModule", message, remedy));
        };
        if module.revision == 0 {
            fault(".revision", "is 0".to_owned(), "count from 1");
        }
        if !(1..=newest).contains(&module.based_on) {
            let message = format!("is {}, and the built-in module has revisions 1 to {newest}", module.based_on);
            fault(".basedOn", message, "name the revision whose variables your module declares");
        }
        if module.text.len() > MAX_BYTES {
            fault(
                ".text",
                format!("is larger than {} KiB", MAX_BYTES >> 10),
                "move a part into a module that it calls",
            );
        }
        let mut users = Vec::new();
        for entry in &self.entries {
            entry.body.visit(&mut |expr| users.extend(matches!(expr, Expr::Module).then_some(entry.name.as_str())));
        }
        if users.is_empty() {
            fault("", "is read by no template".to_owned(), "write {{module}} as the Workspace's module");
            return faults;
        }
        let read = self.outputs_needed(&users).into_iter();
        let mut missing: Vec<&str> =
            read.chain(published.iter().copied()).filter(|name| !module.declares("output", name)).collect();
        missing.sort_unstable();
        missing.dedup();
        if !missing.is_empty() {
            let message = format!("lacks outputs that the blueprint needs: {}", missing.join(", "));
            fault(".text", message, "declare each as the built-in module does");
        }
        faults
    }

    /// Those that an object waits for, or the connection contract holds. The rest of the status can do without,
    /// so a release that reports one more output does not refuse a module that was written before it.
    fn outputs_needed(&self, workspaces: &[&str]) -> Vec<&str> {
        let status = if let Template::Object(fields) = &self.status { fields.as_slice() } else { &[] };
        let connection = status.iter().filter(|(field, _)| field == "connection").map(|(_, template)| template);
        let mut outputs = Vec::new();
        for template in self.entries.iter().map(|entry| &entry.body).chain(connection) {
            template.visit(&mut |expr| {
                if let Expr::Resource { entry, steps, .. } = expr
                    && let [status, at, all, name, ..] = steps.as_slice()
                    && [status, at, all] == ["status", "atProvider", "outputs"]
                    && workspaces.contains(&self.entries[*entry].name.as_str())
                {
                    outputs.push(name.as_str());
                }
            });
        }
        outputs
    }
}
