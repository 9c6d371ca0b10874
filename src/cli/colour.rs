//! Colour, for a terminal whose user has not turned it off.

use std::io::IsTerminal;

#[derive(Clone, Copy)]
pub enum Colour {
    Bold = 1,
    Red = 31,
    Green = 32,
    Yellow = 33,
}

#[derive(Clone, Copy)]
pub struct Palette {
    is_on: bool,
}

impl Palette {
    /// `NO_COLOR` wins over `CLICOLOR_FORCE`, which asks for colour in a pipe too.
    pub fn of_stdout() -> Self {
        let value = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let is_shown =
            std::io::stdout().is_terminal() && value("TERM").is_none_or(|term| term != "dumb");
        let is_forced = value("CLICOLOR_FORCE").is_some_and(|force| force != "0");
        Self {
            is_on: value("NO_COLOR").is_none() && (is_shown || is_forced),
        }
    }

    pub fn paint(self, text: &str, colour: Option<Colour>) -> String {
        match colour.filter(|_| self.is_on) {
            Some(colour) => format!("\x1b[{}m{text}\x1b[0m", colour as u8),
            None => text.to_owned(),
        }
    }
}
