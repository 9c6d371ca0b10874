//! `slipway plan`

mod git;
mod print;

use std::path::{Path, PathBuf};

use clap::CommandFactory;
use clap::error::ErrorKind;
use serde_json::json;

use super::colour::Palette;
use super::files::Files;
use super::output::{Outcome, tell};
use crate::compose::Composer;
use crate::offline::plan::{self, Consequence, Planned};
use crate::offline::{Diagnostic, Severity, Sources};

/// Shows what a change of claims, settings or Compositions does to each cluster. Needs no cluster and no credentials.
///
/// Each old claim is taken for a cluster that is ready, and the function's own code judges the new files as an edit of
/// it. The exit code is 1 if anything is refused, or if a cluster would be destroyed without --allow-destroy.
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
    /// The namespace of claims that name none [default: default].
    #[arg(long, short)]
    namespace: Option<String>,
    /// A cluster that is meant to be destroyed, such as shop/rosa/trial.
    #[arg(long, value_name = "NAMESPACE/KIND/NAME", value_delimiter = ',', value_parser = cluster_name)]
    allow_destroy: Vec<String>,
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

fn cluster_name(text: &str) -> Result<String, &'static str> {
    match text.to_lowercase() {
        name if matches!(Vec::from_iter(name.split('/'))[..], [_, "aro" | "rosa", _]) => Ok(name),
        _ => Err("write NAMESPACE/aro/NAME or NAMESPACE/rosa/NAME"),
    }
}

pub fn run(arguments: &Arguments) -> Outcome {
    let Some([old, new]) = load(arguments) else { return None.into() };
    let planned = plan::plan(&Composer::default(), &old, &new);
    let has = |it: &Planned, consequence| it.changes.iter().any(|change| change.consequence == consequence);
    let name = |it: &Planned| format!("{}/{}/{}", it.namespace, it.kind.to_lowercase(), it.name);
    let destroyed = planned.iter().filter(|it| has(it, Consequence::Destroys)).map(name);
    let forbidden: Vec<String> = destroyed.filter(|name| !arguments.allow_destroy.contains(name)).collect();
    Outcome {
        is_fine: forbidden.is_empty() && !planned.iter().any(|it| has(it, Consequence::Refused)),
        output: match arguments.output {
            Format::Text => print::text(&planned, &forbidden, Palette::of_stdout()),
            Format::Markdown => print::markdown(&planned, &forbidden),
            Format::Json => format!("{:#}\n", json!(planned)),
        },
    }
}

/// The two sides, or `None` once the errors have been told.
fn load(arguments: &Arguments) -> Option<[Sources; 2]> {
    let from_stdin = arguments.paths.iter().chain(&arguments.with).filter(|path| *path == Path::new("-")).count();
    let sides = match (&arguments.against, arguments.paths.as_slice()) {
        _ if from_stdin > 1 => wrong_usage("only one path can be standard input"),
        (None, [old, new]) => [Files::of([old]), Files::of([new])],
        (None, _) => wrong_usage("name the old and the new files, or take the old ones from Git with --against"),
        (Some(_), paths) if paths.contains(&"-".into()) => wrong_usage("standard input has no past in Git"),
        (Some(revision), []) => git::sides(revision, &[".".into()]).map_err(tell).ok()?,
        (Some(revision), paths) => git::sides(revision, paths).map_err(tell).ok()?,
    };
    let shared = Files::of(&arguments.with);
    let [(old, of_old), (new, mut errors)] = sides.map(|mut files| {
        files.documents.extend(shared.documents.iter().cloned());
        files.documents.retain(|source| source.document.value["kind"] != "Secret");
        let (mut sources, errors) = files.into_sources(arguments.namespace.as_deref());
        sources.keep_enforced_compositions();
        (sources, errors)
    });
    errors.extend(shared.errors);
    errors.extend(of_old.into_iter().filter_map(as_of_the_past));
    Diagnostic::tidy(&mut errors);
    errors.iter().for_each(tell);
    errors.iter().all(|it| it.severity == Severity::Warning).then_some([old, new])
}

/// The change may be what puts an old fault right. Only one that hides a cluster counts.
fn as_of_the_past(mut error: Diagnostic) -> Option<Diagnostic> {
    match error.fault.code {
        // These may be two clusters, and the removal of either would go unseen.
        "NamespaceNeeded" | "NamespaceMismatch" => Some(error),
        "Repeated" => Some(Diagnostic { severity: Severity::Warning, ..error }),
        "Unreadable" if error.position.is_none() => Some(error),
        "Unreadable" => {
            error.fault.remedy = "if this old file held a claim, check by hand that the new files still do".to_owned();
            Some(Diagnostic { severity: Severity::Warning, ..error })
        }
        _ => None,
    }
}

fn wrong_usage(message: &str) -> ! {
    let mut command = super::Arguments::command();
    let plan = command.find_subcommand_mut("plan").map(|plan| plan.error(ErrorKind::WrongNumberOfValues, message));
    plan.unwrap_or_else(|| command.error(ErrorKind::WrongNumberOfValues, message)).exit()
}
