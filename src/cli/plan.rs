//! `slipway plan`

mod markdown;
mod text;
mod waves;
mod words;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use clap::error::ErrorKind;
use serde_json::json;
use slipway_api::Reason;

use super::colour::Palette;
use super::files::Reading;
use super::output::{Outcome, print_stderr};
use crate::kinds;
use crate::repository::{self, Contents};
use crate::simulator::plan::{self, Planned};
use crate::simulator::{FileDiagnostic, Severity, Sources};

/// Shows what a change of claims, settings or Compositions does to each cluster. Needs no cluster and no credentials.
///
/// Each old claim is taken for a cluster that is ready, and the function's own code judges the new files as an edit of
/// it. The exit code is 1 if anything is refused or cannot be read, or if a cluster or a machine pool would be lost
/// without --allow-destroy.
#[derive(clap::Args)]
#[command(
    override_usage = "slipway plan [OPTIONS] OLD NEW\n       slipway plan [OPTIONS] --against REF [PATH]...",
    after_help = "Examples:\n  slipway plan old.yaml new.yaml --with settings/\n  \
                  slipway plan --against origin/main claims/ settings/ -o markdown\n  \
                  kubectl get aro,rosa -n shop -o yaml | slipway plan -n shop - claims/shop/\n  \
                  slipway plan --against HEAD claims/ --allow-destroy shop/rosa/trial"
)]
pub struct Arguments {
    /// The old and the new file or folder, one of which may be - for standard input. With --against, the paths to
    /// compare [default: .].
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Takes the old files from this Git branch, tag or commit.
    #[arg(long, value_name = "REF")]
    against: Option<String>,
    /// A file or folder that counts for both sides, such as the platform's settings.
    #[arg(long, value_name = "PATH")]
    with: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    /// What is meant to go: a cluster such as shop/rosa/trial, or a machine pool such as shop/rosa/web/gpu. A plan
    /// that fails prints the names that it needs.
    #[arg(long, value_name = "NAMESPACE/KIND/NAME[/POOL]", value_delimiter = ',', value_parser = name_of_loss)]
    allow_destroy: Vec<String>,
    /// A cluster whose claim goes, and that is to run on: see `slipway release`.
    #[arg(long, value_name = "NAMESPACE/KIND/NAME", value_delimiter = ',', value_parser = cluster_name)]
    release: Vec<String>,
    /// A claim that has not adopted its cluster yet, so that its edit is judged as a new claim.
    #[arg(long, value_name = "NAMESPACE/KIND/NAME", value_delimiter = ',', value_parser = cluster_name)]
    unadopted: Vec<String>,
    #[arg(long, short, value_enum, default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Each claim, with its changes under it.
    Text,
    /// For a comment on a pull request.
    Markdown,
    /// One array of the claims that change.
    Json,
}

fn cluster_name(text: &str) -> Result<String, String> {
    let name = text.to_lowercase();
    match Vec::from_iter(name.split('/'))[..] {
        [_, slug, _] if kinds::by_slug(slug).is_some() => Ok(name),
        _ => Err(format!(
            "write {}",
            kinds::alternatives(|api| format!("NAMESPACE/{}/NAME", api.slug))
        )),
    }
}

fn name_of_loss(text: &str) -> Result<String, String> {
    let has_pools = |slug| {
        kinds::by_slug(slug).is_some_and(|kind| kind.api().spec_shape.step("machinePools").is_ok())
    };
    let name = text.to_lowercase();
    match Vec::from_iter(name.split('/'))[..] {
        [_, slug, _, _] if has_pools(slug) => Ok(name.clone()),
        [_, "providerconfig" | "application" | "applicationset", _] => Ok(name.clone()),
        _ => cluster_name(text),
    }
}

pub fn run(arguments: &Arguments) -> Outcome {
    let (sides, mut diagnostics) = load(arguments);
    FileDiagnostic::tidy(&mut diagnostics);
    diagnostics.iter().for_each(print_stderr);
    diagnostics.retain(|it| it.severity == Severity::Error);
    if !diagnostics.is_empty() {
        // A CI job posts this output, so a failure needs one too. Otherwise an outdated comment
        // would stay.
        let is_posted = matches!(arguments.output, Format::Markdown);
        return Outcome {
            is_fine: false,
            output: if is_posted {
                markdown::failure(&diagnostics)
            } else {
                String::new()
            },
        };
    }
    let planned = plan::plan(
        &slipway_clouds::engine(),
        &sides[0],
        &sides[1],
        plan::Premises {
            released: &arguments.release,
            unadopted: &arguments.unadopted,
        },
    );
    let losses = planned.iter().flat_map(Planned::losses);
    let mut seen = HashSet::new();
    let forbidden: Vec<String> = losses
        .filter(|name| !arguments.allow_destroy.contains(name) && seen.insert(name.clone()))
        .collect();
    Outcome {
        is_fine: forbidden.is_empty() && !planned.iter().any(Planned::is_refused),
        output: match arguments.output {
            Format::Text => text::plan(&planned, &forbidden, Palette::of_stdout()),
            Format::Markdown => markdown::plan(&planned, &forbidden),
            Format::Json => format!("{:#}\n", json!(planned)),
        },
    }
}

/// The two sides, and what is wrong with them.
fn load(arguments: &Arguments) -> ([Sources; 2], Vec<FileDiagnostic>) {
    let options = arguments.reading.options();
    let against = |revision: &str, paths: &[PathBuf]| {
        repository::read_against(revision, paths, &options)
            .unwrap_or_else(|error| [error.into(), Contents::default()])
    };
    let from_stdin = arguments
        .paths
        .iter()
        .chain(&arguments.with)
        .filter(|path| *path == Path::new("-"))
        .count();
    let sides = match (&arguments.against, arguments.paths.as_slice()) {
        _ if from_stdin > 1 => wrong_usage("only one path can be standard input"),
        (None, [old, new]) => repository::read_pair(old, new, &options),
        (None, _) => wrong_usage(
            "name the old and the new files, or take the old ones from Git with --against",
        ),
        (Some(_), paths) if paths.contains(&"-".into()) => {
            wrong_usage("standard input has no past in Git")
        }
        (Some(revision), []) => against(revision, &[".".into()]),
        (Some(revision), paths) => against(revision, paths),
    };
    let shared = repository::read(&arguments.with, &options);
    let [(old, of_old), (new, mut diagnostics)] = sides.map(|mut contents| {
        contents.documents.extend(shared.documents.iter().cloned());
        contents
            .documents
            .retain(|source| source.document.value["kind"] != "Secret");
        let (mut sources, diagnostics) = contents.into_sources(options.namespace.as_deref());
        sources.keep_enforced_compositions();
        (sources, diagnostics)
    });
    diagnostics.extend(shared.diagnostics);
    // An unreadable old document may have been a claim. It is ignored only if the new side has a
    // claim of its name.
    let is_corrected = |name: &String| {
        new.claims
            .iter()
            .map(|it| &it.name)
            .chain(new.accesses.iter().map(|it| &it.name))
            .any(|its| its == name)
    };
    let strays: Vec<&FileDiagnostic> = old
        .strays
        .iter()
        .filter(|(_, name)| !name.as_ref().is_some_and(is_corrected))
        .map(|(it, _)| it)
        .collect();
    diagnostics.extend(
        of_old
            .into_iter()
            .filter_map(|it| on_old_side(strays.contains(&&it), it)),
    );
    // A whole repository may well have no claim yet.
    let is_whole = arguments
        .paths
        .iter()
        .all(|path| path.join(".git").exists());
    if diagnostics.is_empty() && old.is_empty() && new.is_empty() && !is_whole {
        let paths = Vec::from_iter(
            arguments
                .paths
                .iter()
                .map(|path| path.display().to_string()),
        )
        .join(", ");
        let message = "neither side holds a claim, settings, a Composition or a ProviderConfig";
        let remedy = "name the overlays, the charts or the Applications that these files are for";
        diagnostics.push(FileDiagnostic::of_file(
            paths,
            Reason::NothingRead,
            message,
            remedy,
        ));
    }
    ([old, new], diagnostics)
}

/// An error on the old side fails the plan only if it may hide a cluster, because the change may correct it.
fn on_old_side(is_stray: bool, mut error: FileDiagnostic) -> Option<FileDiagnostic> {
    match error.diagnostic.reason {
        // These may be two clusters, and the removal of either would go unseen.
        Reason::NamespaceNeeded
        | Reason::NamespaceMismatch
        | Reason::Unclear
        | Reason::ToolMissing => Some(error),
        Reason::Unreadable if error.position.is_none() => Some(error),
        code if is_stray || matches!(code, Reason::Unreadable | Reason::ToolFailed) => {
            let remedy = "this is the old side, so compare with an earlier one that is sound, or check this by hand and leave it out with --exclude";
            error.diagnostic.remedy = remedy.to_owned();
            Some(error)
        }
        Reason::Repeated => Some(error.into_warning()),
        _ => None,
    }
}

fn wrong_usage(message: &str) -> ! {
    let mut command = super::Arguments::command();
    let plan = command
        .find_subcommand_mut("plan")
        .map(|plan| plan.error(ErrorKind::WrongNumberOfValues, message));
    plan.unwrap_or_else(|| command.error(ErrorKind::WrongNumberOfValues, message))
        .exit()
}
