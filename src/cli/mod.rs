//! The `slipway` command. Each subcommand reads its arguments and prints; `offline` or `release` does the work.

mod files;
mod release;
mod render;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Works with Slipway's Aro and Rosa claims.
#[derive(Parser)]
#[command(name = "slipway", version, after_help = "Exit codes: 0 fine, 1 the input was refused, 2 wrong usage.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Render(render::Arguments),
    Release(release::Arguments),
}

pub fn run() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Render(arguments) => render::run(&arguments),
        Command::Release(arguments) => release::run(&arguments),
    };
    let written = outcome.map(|output| std::io::stdout().lock().write_all(output.as_bytes()));
    match written {
        Some(Ok(())) => ExitCode::SUCCESS,
        // As in `slipway render … | head`.
        Some(Err(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Some(Err(error)) => {
            tell(format_args!("error: cannot write the output: {error}"));
            ExitCode::FAILURE
        }
        None => ExitCode::FAILURE,
    }
}

/// A line on stderr. Unlike `eprintln!`, it does not panic when stderr is closed.
fn tell(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}
