//! Turns the bytes of a file or of a Secret's value into text.

use std::borrow::Cow;

/// UTF-8, or UTF-16 with a byte order mark, as PowerShell's redirection writes it. The mark is
/// dropped.
///
/// The error holds the text with U+FFFD in place of each faulty sequence.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Cow<'_, str>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (text, _, true) => Err(text),
    }
}

/// [`decode`], for text whose reader will refuse it if it is damaged.
pub fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    decode(bytes).unwrap_or_else(|damaged| damaged)
}
