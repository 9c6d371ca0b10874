//! The errors in the message of an object's condition.

/// How much of a provider's message is looked at.
pub const MAX_ERROR_BYTES: usize = 64 * 1024;
/// How much of one error is cleaned of secrets. This is well beyond what is shown of it.
pub const MAX_CLEANED_BYTES: usize = 8 * 1024;

pub struct ParsedMessage {
    /// The provider's own words on the step that failed, such as `create failed: cannot apply`.
    pub step: String,
    /// There is at least one.
    pub errors: Vec<ParsedError>,
    /// All that was read, warnings and excerpts of source included.
    pub whole: String,
}

pub struct ParsedError {
    /// The error on one line.
    pub words: String,
    /// The address of the resource that failed, or nothing.
    pub address: String,
}

impl ParsedMessage {
    /// For a message that is one error and nothing else.
    pub fn plain(message: &str) -> Self {
        let words = one_line(clipped(message, MAX_ERROR_BYTES));
        Self {
            step: String::new(),
            whole: words.clone(),
            errors: vec![ParsedError {
                words,
                address: String::new(),
            }],
        }
    }

    /// All that a diagnosis of this error may look at.
    pub(crate) fn text_of(&self, error: &ParsedError) -> String {
        format!("{} {} {}", self.step, error.address, error.words)
    }
}

/// At most `limit` bytes of the text, in whole words.
pub fn clipped(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        text
    } else {
        without_last_word(&text[..text.floor_char_boundary(limit)])
    }
}

/// A word that was cut short may be the start of a secret, which would no longer be recognised.
pub fn without_last_word(text: &str) -> &str {
    &text[..text.rfind(char::is_whitespace).unwrap_or(0)]
}

/// Programs wrap their text at any space, so it is compared and shown with single spaces.
pub fn one_line(text: &str) -> String {
    let words = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}
