//! The page on the flags of the three programs.

use clap::{Arg, ArgAction, Command, CommandFactory};

use super::page::Page;

const INTRODUCTION: &str = "\
This page lists every argument and flag of `slipway`, `function-slipway` and `provider-slipway`. Each program prints
the same text itself:

```sh
slipway plan --help
```";

fn name(argument: &Arg) -> String {
    let short = argument
        .get_short()
        .map(|short| format!("`-{short}`, "))
        .unwrap_or_default();
    format!("{short}`{argument}`")
}

fn meaning(argument: &Arg) -> String {
    let help = argument.get_long_help().or(argument.get_help());
    let mut sentences = vec![
        help.map(|help| sentence(&help.to_string()))
            .unwrap_or_default(),
    ];
    if argument.get_action().takes_values() {
        let choices = argument.get_possible_values();
        let choices: Vec<_> = choices
            .iter()
            .map(|choice| format!("`{}`", choice.get_name()))
            .collect();
        if !choices.is_empty() {
            sentences.push(format!("One of {}.", choices.join(", ")));
        }
        let defaults = argument.get_default_values().iter();
        sentences
            .extend(defaults.map(|default| format!("The default is `{}`.", default.display())));
    }
    sentences.extend(
        argument
            .get_env()
            .map(|variable| format!("`{}` also sets it.", variable.display())),
    );
    sentences.join(" ").trim().to_owned()
}

/// Clap drops the full stop at the end of a comment.
fn sentence(text: &str) -> String {
    format!("{}.", text.trim_end_matches('.'))
}

fn section(page: &mut Page, command: &mut Command) {
    let title = command
        .get_bin_name()
        .unwrap_or(command.get_name())
        .to_owned();
    let about = command
        .get_long_about()
        .or(command.get_about())
        .unwrap()
        .to_string();
    page.section(&title, &sentence(&about));
    page.paragraph(&format!("```text\n{}\n```", command.render_usage()));
    let arguments = command
        .get_arguments()
        .filter(|it| !matches!(it.get_action(), ArgAction::Help | ArgAction::Version));
    let rows: Vec<_> = arguments
        .map(|argument| vec![name(argument), meaning(argument)])
        .collect();
    if !rows.is_empty() {
        page.table(&["Argument", "Meaning"], rows);
    }
    if let Some(notes) = command.get_after_help() {
        page.paragraph(&format!("```text\n{notes}\n```"));
    }
    for subcommand in command
        .get_subcommands_mut()
        .filter(|it| it.get_name() != "help")
    {
        section(page, subcommand);
    }
}

#[test]
fn the_flags_are_generated_from_the_parsers() {
    let mut page = Page::new("Commands and flags", INTRODUCTION);
    let programs = [
        slipway::cli::command(),
        slipway_function::Options::command(),
        slipway_provider::Options::command(),
    ];
    for mut program in programs {
        program.build();
        section(&mut page, &mut program);
    }
    page.check("commands");
}
