//! `slipway completions`

use clap::CommandFactory;
use clap_complete::Shell;

/// Prints the script with which a shell completes commands and flags.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  source <(slipway completions bash)\n  \
                        mkdir -p ~/.zfunc && slipway completions zsh > ~/.zfunc/_slipway\n  \
                        slipway completions fish | source")]
pub struct Arguments {
    #[arg(value_enum)]
    shell: Shell,
}

pub fn run(arguments: &Arguments) -> String {
    let mut script = Vec::new();
    clap_complete::generate(
        arguments.shell,
        &mut super::Arguments::command(),
        "slipway",
        &mut script,
    );
    String::from_utf8_lossy(&script).into_owned()
}
