//! `slipway render`

use std::fmt::Write;
use std::path::PathBuf;

use serde_json::Value;
use slipway_api::{Diagnostic, Reason, access};
use slipway_engine::Record;
use slipway_manifest as manifest;

use super::files::Reading;
use super::print_stderr;
use crate::simulator::{self, FileDiagnostic, Rendering, Severity, Sources};
use crate::{kinds, repository};

/// Prints all that a claim will become. Needs no cluster and no credentials.
///
/// It runs the function's own code, as often as Crossplane would, with fake ids where a cloud would answer. A
/// missing Secret or setting becomes a placeholder and a note. A Secret's values are never printed.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  slipway render examples/rosa.yaml\n  slipway render examples/aro.yaml examples/settings.yaml -o tree"
)]
pub struct Arguments {
    /// Files, folders, kustomizations, charts, or - for standard input, holding claims and, if you like, settings and Secrets.
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    /// Use this Composition's Input in place of the built-in blueprint.
    #[arg(long, value_name = "FILE")]
    composition: Option<PathBuf>,
    #[arg(long, short, value_enum, default_value = "yaml")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One document for each object.
    Yaml,
    /// One array of the objects.
    Json,
    /// The objects by stage.
    Tree,
}

/// Returns the output, or `None` after printing the errors. Either every claim is printed, or none.
pub fn run(arguments: &Arguments) -> Option<String> {
    let (sources, mut diagnostics) = load(arguments);
    let (engine, mut renderings, mut notes) = (slipway_clouds::engine(), Vec::new(), Vec::new());
    let mut take = |title: String, rendered: Result<Rendering, Vec<Diagnostic>>| match rendered {
        Ok(mut rendering) => {
            notes.append(&mut rendering.notes);
            notes.extend(
                rendering
                    .stages
                    .iter()
                    .filter_map(|(stage, why)| Some(format!("{stage}: {}", why.as_ref()?))),
            );
            let warnings = std::mem::take(&mut rendering.warnings);
            renderings.push((title, rendering));
            (Severity::Warning, warnings)
        }
        Err(errors) => (Severity::Error, errors),
    };
    for claim in &sources.claims {
        let title = format!(
            "{} {}/{}",
            claim.kind.api().kind,
            claim.namespace,
            claim.name
        );
        let (severity, found) = take(title, simulator::render(&engine, &sources, claim));
        diagnostics.extend(
            found
                .into_iter()
                .map(|it| sources.locate(claim, severity, it)),
        );
    }
    for claim in &sources.accesses {
        let title = format!("{} {}/{}", access::KIND, claim.namespace, claim.name);
        let (severity, found) = take(
            title,
            simulator::access::render_claim(&engine, &sources, claim),
        );
        diagnostics.extend(
            found
                .into_iter()
                .map(|it| sources.locate(claim, severity, it)),
        );
    }
    FileDiagnostic::tidy(&mut diagnostics);
    diagnostics.iter().for_each(print_stderr);
    if diagnostics
        .iter()
        .any(|diagnostic| diagnostic.severity == Severity::Error)
    {
        return None;
    }
    if renderings.is_empty() {
        let paths: Vec<String> = arguments
            .paths
            .iter()
            .map(|path| path.display().to_string())
            .collect();
        print_stderr(format_args!(
            "{}: error: holds no claim\n  remedy: name a file with {}",
            paths.join(", "),
            kinds::alternatives(|api| format!("`kind: {}`", api.kind))
        ));
        return None;
    }
    print_once(notes.into_iter().map(|note| format!("note: {note}")));

    let objects = renderings
        .iter()
        .flat_map(|(_, rendering)| &rendering.objects)
        .map(|composed| &composed.object);
    Some(match arguments.output {
        Format::Yaml => objects
            .map(|object| format!("---\n{}", manifest::to_yaml(object)))
            .collect(),
        Format::Json => format!("{:#}\n", objects.cloned().collect::<Value>()),
        Format::Tree => renderings
            .iter()
            .map(|(title, rendering)| tree(title, rendering))
            .collect::<Vec<_>>()
            .join("\n"),
    })
}

fn load(arguments: &Arguments) -> (Sources, Vec<FileDiagnostic>) {
    let options = arguments.reading.options();
    let mut contents = repository::read(&arguments.paths, &options);
    // Read last and on its own, so that it wins over a Composition among the paths.
    let mut chosen = repository::read(arguments.composition.as_slice(), &options);
    chosen
        .documents
        .retain(|source| source.document.value["kind"] == "Composition");

    let is_readable = chosen.diagnostics.is_empty();
    contents.append(chosen);
    let (sources, mut errors) = contents.into_sources(options.namespace.as_deref());
    if let Some(file) = arguments
        .composition
        .as_ref()
        .filter(|_| is_readable && !sources.claims.is_empty())
    {
        let file = if file.as_os_str() == "-" {
            "<stdin>".to_owned()
        } else {
            file.display().to_string()
        };
        if !sources.claims.iter().any(|claim| {
            sources
                .step(claim)
                .is_some_and(|(used, _)| used.file.starts_with(&file))
        }) {
            let remedy = "check its spec.compositeTypeRef.kind, and that a step of its pipeline runs function-slipway";
            let diagnostic = Diagnostic::new(
                "",
                Reason::NoComposition,
                "holds no Slipway Composition for these claims",
                remedy,
            );
            errors.push(FileDiagnostic {
                severity: Severity::Error,
                file,
                position: None,
                diagnostic,
            });
        }
    }
    (sources, errors)
}

/// Prints each line once. Claims share their settings, so they repeat the notes on the settings.
fn print_once(lines: impl Iterator<Item = String>) {
    let mut seen = std::collections::HashSet::new();
    lines
        .filter(|line| seen.insert(line.clone()))
        .for_each(print_stderr);
}

fn tree(title: &str, rendering: &Rendering) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let width = rendering
        .objects
        .iter()
        .map(|composed| text(&composed.object["kind"]).len())
        .max()
        .unwrap_or(0);
    let members = |stage: Option<usize>| {
        rendering
            .objects
            .iter()
            .filter(move |composed| composed.stage == stage)
    };
    let mut tree = format!("{title}\n");
    for record in members(None).filter(|composed| composed.key == Record::KEY) {
        let metadata = &record.object["metadata"];
        let _ = writeln!(
            tree,
            "├─ Record: ConfigMap {}/{}",
            text(&metadata["namespace"]),
            text(&metadata["name"])
        );
    }
    for (index, (stage, skipped)) in rendering.stages.iter().enumerate() {
        let _ = writeln!(
            tree,
            "├─ {stage}{}",
            skipped
                .as_ref()
                .map(|why| format!(": {why}"))
                .unwrap_or_default()
        );
        let mut members = members(Some(index)).peekable();
        while let Some(member) = members.next() {
            let branch = if members.peek().is_some() {
                '├'
            } else {
                '└'
            };
            let _ = writeln!(
                tree,
                "│  {branch}─ {:width$}  {}",
                text(&member.object["kind"]),
                member.key
            );
        }
    }
    let _ = writeln!(
        tree,
        "└─ Deletion order: {} Usages",
        members(None)
            .filter(|composed| composed.key != Record::KEY)
            .count()
    );
    tree
}
