//! The command line.

fn main() -> std::process::ExitCode {
    slipway::cli::run()
}
