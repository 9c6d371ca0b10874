//! Checks a blueprint against its Terraform module: the built-in one, or one that the Input brings.

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};
use slipway_api::input::ModuleSource;
use slipway_api::{Diagnostic, Reason, quoted, suggestion};
use slipway_workspace::{self as terraform, Module};

use super::expression::Expr;
use super::template::Template;
use super::{Blueprint, Entry};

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
}

/// A Workspace's output that a template reads.
pub struct OutputRead<'a> {
    pub name: &'a str,
    workspace: &'a Entry,
    /// Where the template was written.
    pub origin: &'a str,
}

fn diagnostic(field: &str, message: String, remedy: &str) -> Diagnostic {
    Diagnostic::new(format!("input.module{field}"), Reason::InvalidModule, message, remedy)
}

impl Entry {
    pub fn has_module(&self) -> bool {
        let mut has_module = false;
        self.body.visit(&mut |expr| has_module |= matches!(expr, Expr::Module));
        has_module
    }

    /// A module that stands in the template itself.
    fn inline_module(&self) -> Option<&str> {
        let literal = |field| match self.body.at(&["spec", "forProvider", field])? {
            Template::Expr(Expr::Literal(value)) => value.as_str(),
            _ => None,
        };
        literal("module").filter(|_| literal("source") == Some("Inline") && literal("inlineFormat") != Some("JSON"))
    }
}

impl Blueprint {
    /// What would otherwise show only after a cluster has been built for an hour. `published` are the
    /// outputs that go to Vault, and `newest` is the revision of this release's `built_in` module.
    pub fn check_module(&self, published: &[&str], built_in: &str, newest: u32) -> Vec<Diagnostic> {
        let mut errors = self.module.as_ref().map_or_else(Vec::new, |own| self.check_own(own, published, newest));
        let has_authors_templates = self.is_customised || self.status.at(&["custom"]).is_some();
        if !has_authors_templates || !errors.is_empty() {
            return errors;
        }
        let text = self.module.as_ref().map_or(built_in, |own| &own.text);
        for OutputRead { name, workspace, origin } in self.outputs_read() {
            // A patch that swaps the cluster's module for other text is the author's own risk, as the guide says.
            let inline = workspace.inline_module().filter(|_| self.is_side_workspace(&workspace.name));
            let text = if workspace.has_module() { Some(text) } else { inline };
            let Some(module) = text.and_then(|text| Module::read(text).ok()) else { continue };
            if module.public_outputs().all(|its| its != name) {
                let lack = if module.has_output(name) {
                    "is sensitive, so its Workspace does not show it"
                } else {
                    "the module lacks"
                };
                let message = format!("reads the output {} of {}, which {lack}", quoted(name), workspace.name);
                errors.push(Diagnostic::new(
                    origin,
                    Reason::InvalidBlueprint,
                    message,
                    suggestion(name, module.public_outputs()),
                ));
            }
        }
        errors.dedup();
        errors
    }

    fn check_own(&self, own: &OwnModule, published: &[&str], newest: u32) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        if own.revision == 0 {
            errors.push(diagnostic(".revision", "is 0".to_owned(), "count from 1"));
        }
        if !(1..=newest).contains(&own.based_on) {
            let message = format!("is {}, and the built-in module has revisions 1 to {newest}", own.based_on);
            errors.push(diagnostic(".basedOn", message, "name the revision whose variables your module declares"));
        }
        match Module::read(&own.text) {
            // It travels in every request twice: in the Input and in the Workspace.
            Err(error @ terraform::Error::TooLarge) => {
                errors.push(diagnostic(".text", error.to_string(), "move a part into a module that it calls"));
            }
            // This is refused only for a cluster that would newly get it.
            Err(_) => {}
            Ok(_) if !self.entries.iter().any(Entry::has_module) => {
                errors.push(diagnostic(
                    "",
                    "is read by no template".to_owned(),
                    "write {{module}} as the Workspace's module",
                ));
            }
            Ok(module) => {
                let needed = self.module_outputs_read().map(|read| read.name).chain(published.iter().copied());
                let missing: BTreeSet<&str> = needed.filter(|name| !module.has_output(name)).collect();
                if !missing.is_empty() {
                    let message =
                        format!("lacks outputs that the blueprint needs: {}", Vec::from_iter(missing).join(", "));
                    errors.push(diagnostic(".text", message, "declare each as the built-in module does"));
                }
            }
        }
        errors
    }

    /// Those outputs of the cluster's own module that the blueprint cannot do without.
    pub fn module_outputs_read(&self) -> impl Iterator<Item = OutputRead<'_>> {
        self.outputs_read().into_iter().filter(|read| read.workspace.has_module())
    }

    /// Those that an object waits for, the connection contract holds, or the author reports. The rest of the status can
    /// do without, so a release that reports one more output does not refuse a module that was written before it.
    fn outputs_read(&self) -> Vec<OutputRead<'_>> {
        let status = ["connection", "custom"].into_iter().filter_map(|field| self.status.at(&[field]));
        let entries = self.entries.iter().filter(|entry| !self.removes(&entry.name));
        let templates = entries.map(|entry| (&entry.body, entry.origin.as_str()));
        let mut outputs = Vec::new();
        for (template, origin) in templates.chain(status.map(|template| (template, self.status_origin))) {
            template.visit(&mut |expr| {
                if let Expr::Resource { entry, steps, .. } = expr
                    && let [status, at, all, name, ..] = steps.as_slice()
                    && [status, at, all] == ["status", "atProvider", "outputs"]
                    && self.entries[*entry].kind == "Workspace"
                {
                    outputs.push(OutputRead { name, workspace: &self.entries[*entry], origin });
                }
            });
        }
        outputs
    }
}
