//! The options of the commands that read files.

use std::path::PathBuf;

use globset::{Glob, GlobBuilder, GlobSet};

use crate::repository::Options;

#[derive(clap::Args)]
pub struct Reading {
    /// The namespace of claims and Secrets that are given none [default: default].
    #[arg(long, short)]
    pub namespace: Option<String>,
    /// Files or folders to leave out, by the end of their path, such as vendor or 'overlays/*/test'.
    #[arg(long, value_name = "PATTERN", value_parser = pattern)]
    exclude: Vec<Glob>,
    /// A values file for the Helm charts that no Argo CD Application among the paths deploys.
    #[arg(long, short = 'f', value_name = "FILE")]
    values: Vec<PathBuf>,
    /// What Argo CD has in kustomize.buildOptions, such as --enable-helm.
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    kustomize_options: Option<String>,
}

fn pattern(text: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(&format!(
        "**/{}",
        text.trim_start_matches("./").trim_matches('/')
    ))
    .literal_separator(true)
    .build()
}

impl Reading {
    pub fn options(&self) -> Options {
        Options {
            // Each pattern has been compiled by itself. Should the set be too large, more is read
            // and not less.
            excluded: GlobSet::new(&self.exclude).unwrap_or_default(),
            values: self.values.clone(),
            kustomize_options: self
                .kustomize_options
                .iter()
                .flat_map(|it| it.split_whitespace())
                .map(str::to_owned)
                .collect(),
            namespace: self.namespace.clone(),
        }
    }
}
