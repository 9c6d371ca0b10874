//! Text as editors and shells save it.

use super::{Position, SyntaxError};

/// Decodes UTF-8 or, as PowerShell's redirection writes it, UTF-16. A byte order mark is dropped.
pub fn decode_text(bytes: &[u8]) -> Result<String, SyntaxError> {
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes),
        _ => str::from_utf8(bytes)
            .map(str::to_owned)
            .map_err(|error| bytes[..error.valid_up_to()].iter().filter(|byte| **byte == b'\n').count()),
    };
    let text = text.map_err(|lines_before| SyntaxError {
        position: Position { line: lines_before + 1, column: 1 },
        message: "the text is neither UTF-8 nor UTF-16".to_owned(),
    })?;
    // Files joined with `cat` carry a mark at the start of each part.
    Ok(text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n"))
}

/// The text, or the number of whole lines before the first fault.
fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, usize> {
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| text.matches('\n').count())?);
    }
    if odd.is_empty() { Ok(text) } else { Err(text.matches('\n').count()) }
}
