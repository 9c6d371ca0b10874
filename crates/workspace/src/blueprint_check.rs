//! Checks a blueprint against its Terraform module: the built-in one, or one that the Input brings.

use std::collections::BTreeSet;

use slipway_api::{Diagnostic, Reason, quoted, suggestion};
use slipway_blueprint::{Blueprint, Entry, OwnModule, ResourceRead};

use crate::terraform::{self, Module};
use crate::{KIND, Workspace, builds_cluster};

/// A Workspace's output that a template reads.
pub struct OutputRead<'a> {
    pub name: &'a str,
    workspace: &'a Entry,
    /// Where the template was written.
    pub origin: &'a str,
}

pub fn check(workspace: &Workspace, blueprint: &Blueprint, published: &[&str]) -> Vec<Diagnostic> {
    let own = blueprint.module.as_ref();
    let mut errors = own.map_or_else(Vec::new, |own| {
        check_own(own, blueprint, published, workspace.revision)
    });
    let has_authors_templates = blueprint.is_customised || blueprint.writes_status("custom");
    if has_authors_templates && errors.is_empty() {
        let module = own.map_or(workspace.module, |own| &own.text);
        errors.extend(
            outputs_read(blueprint).filter_map(|read| check_output(&read, blueprint, module)),
        );
        errors.dedup();
    }
    errors
}

fn check_output(
    read: &OutputRead<'_>,
    blueprint: &Blueprint,
    clusters_module: &str,
) -> Option<Diagnostic> {
    let OutputRead {
        name,
        workspace,
        origin,
    } = *read;
    let text = if workspace.reads_module() {
        clusters_module
    } else if !builds_cluster(blueprint, &workspace.name, &workspace.kind) {
        inline_module(workspace)?
    } else {
        // A patch that swaps the cluster's module for other text is the author's own risk, as the
        // guide says.
        return None;
    };
    let module = Module::read(text).ok()?;
    if module.public_outputs().any(|its| its == name) {
        return None;
    }
    let lack = if module.has_output(name) {
        "is sensitive, so its Workspace does not show it"
    } else {
        "the module lacks"
    };
    let message = format!(
        "reads the output {} of {}, which {lack}",
        quoted(name),
        workspace.name
    );
    Some(Diagnostic::new(
        origin,
        Reason::InvalidBlueprint,
        message,
        suggestion(name, module.public_outputs()),
    ))
}

/// A module in HCL that stands in the template itself.
fn inline_module(workspace: &Entry) -> Option<&str> {
    let literal = |field| workspace.literal_at(&["spec", "forProvider", field]);
    let is_inline_hcl =
        literal("source") == Some("Inline") && literal("inlineFormat") != Some("JSON");
    if is_inline_hcl {
        literal("module")
    } else {
        None
    }
}

fn check_own(
    own: &OwnModule,
    blueprint: &Blueprint,
    published: &[&str],
    newest: u32,
) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    let mut refuse = |field: &str, message: String, remedy: &str| {
        errors.push(Diagnostic::new(
            format!("input.module{field}"),
            Reason::InvalidModule,
            message,
            remedy,
        ));
    };
    if own.revision == 0 {
        refuse(".revision", "is 0".to_owned(), "count from 1");
    }
    if !(1..=newest).contains(&own.based_on) {
        let message = format!(
            "is {}, and the built-in module has revisions 1 to {newest}",
            own.based_on
        );
        refuse(
            ".basedOn",
            message,
            "name the revision whose variables your module declares",
        );
    }
    match Module::read(&own.text) {
        // The text travels in every request twice: in the Input and in the Workspace.
        Err(error @ terraform::Error::TooLarge) => {
            refuse(
                ".text",
                error.to_string(),
                "move a part into a module that it calls",
            );
        }
        // Text that cannot be parsed is refused only for a cluster that would newly get it.
        Err(_) => {}
        Ok(_) if !blueprint.entries.iter().any(Entry::reads_module) => {
            refuse(
                "",
                "is read by no template".to_owned(),
                "write {{module}} as the Workspace's module",
            );
        }
        Ok(module) => {
            let needed = module_outputs_read(blueprint)
                .map(|read| read.name)
                .chain(published.iter().copied());
            let missing: BTreeSet<&str> = needed.filter(|name| !module.has_output(name)).collect();
            if !missing.is_empty() {
                let message = format!(
                    "lacks outputs that the blueprint needs: {}",
                    Vec::from_iter(missing).join(", ")
                );
                refuse(".text", message, "declare each as the built-in module does");
            }
        }
    }
    errors
}

/// Those outputs of the cluster's own module that the blueprint cannot do without.
pub fn module_outputs_read(blueprint: &Blueprint) -> impl Iterator<Item = OutputRead<'_>> {
    outputs_read(blueprint).filter(|read| read.workspace.reads_module())
}

/// The outputs that an object waits for, the connection contract holds, or the author reports.
///
/// The rest of the status can do without its outputs, so a release that reports one more does not
/// refuse an older module.
fn outputs_read(blueprint: &Blueprint) -> impl Iterator<Item = OutputRead<'_>> {
    blueprint
        .resource_reads(&["connection", "custom"])
        .into_iter()
        .filter_map(
            |ResourceRead {
                 entry,
                 steps,
                 origin,
             }| {
                let [status, at_provider, outputs, name, ..] = steps else {
                    return None;
                };
                let is_output = entry.kind == KIND
                    && [status, at_provider, outputs] == ["status", "atProvider", "outputs"];
                is_output.then_some(OutputRead {
                    name,
                    workspace: entry,
                    origin,
                })
            },
        )
}
