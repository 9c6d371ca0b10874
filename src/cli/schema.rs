//! `slipway schema`

use slipway_api::editor;

/// Prints JSON Schema for editors, which then complete, explain and check each field.
///
/// Without an argument, one schema covers all of Slipway's claims, settings and profiles, and lets other kinds pass.
/// Rules between fields are beyond it: `slipway validate` checks those.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  slipway schema > slipway.schema.json\n  slipway schema rosa\n\n\
                        Then begin a file with:\n  # yaml-language-server: $schema=slipway.schema.json"
)]
pub struct Arguments {
    /// Only this kind of document.
    #[arg(value_parser = editor::documents(&apis()), ignore_case = true)]
    document: Option<String>,
}

pub fn run(arguments: &Arguments) -> String {
    format!(
        "{:#}\n",
        editor::schema(
            &apis(),
            arguments
                .document
                .as_deref()
                .map(str::to_lowercase)
                .as_deref()
        )
    )
}

fn apis() -> [&'static slipway_api::claim::ClaimApi; slipway_clouds::KINDS.len()] {
    slipway_clouds::KINDS.map(|kind| kind.api())
}
