//! What Slipway needs to know of Terraform's language. All of it is read with a parser, and none of
//! it is evaluated.

mod configuration;
mod module;

pub use configuration::{Argument, Concern, Configuration};
use hcl::edit::structure::Body;
pub use module::Module;

/// The parser recurses up to a limit of its own, which is more than a worker thread's stack holds.
const STACK_BYTES: usize = 64 << 20;
const MAX_BYTES: usize = 256 << 10;

/// Text that cannot be read as HCL. The message never quotes it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("is not HCL at its line {0}")]
    Syntax(usize),
    #[error("is larger than {} KiB", MAX_BYTES >> 10)]
    TooLarge,
    #[error("could not be read, for lack of memory")]
    NoThread,
}

/// Parses `text`, and has `read` take from it what is needed.
fn with_body<T: Send>(text: &str, read: impl FnOnce(Body) -> T + Send) -> Result<T, Error> {
    if text.len() > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    let text = text.trim_start_matches('\u{feff}');
    let parse = || {
        hcl::edit::parser::parse_body(text)
            .map(read)
            .map_err(|error| Error::Syntax(error.location().line()))
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, parse);
        thread
            .ok()
            .and_then(|thread| thread.join().ok())
            .unwrap_or(Err(Error::NoThread))
    })
}
