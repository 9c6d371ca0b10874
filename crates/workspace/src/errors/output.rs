//! Splits a provider's message into the errors that it holds.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use flate2::read::GzDecoder;
use slipway_engine::diagnosis::{
    MAX_ERROR_BYTES, ParsedError, ParsedMessage, clipped, one_line, without_last_word,
};

/// Bounds the work for a run in which every resource failed.
const MAX_ERRORS: usize = 12;
/// How the Workspace providers introduce the packed output of a failed run.
const PACKED: &str = "To see the full error run: echo \"";
/// How they introduce the first line with `Error: ` in it, which need not be the one that stopped
/// the run.
const SUMMARY: &str = " encountered an error. Summary: ";
/// Without its plugin cache folder, OpenTofu prints these lines before every command, and then goes
/// on.
const CACHE_COMPLAINT: [&str; 3] = [
    "problems with the CLI configuration",
    "The specified plugin cache dir",
    "As a result of the above problems",
];

/// Each error is without the excerpt of the module, and without the values that Terraform quotes
/// under it.
pub fn read(message: &str) -> ParsedMessage {
    let (head, stderr) = unpack(message);
    let (step, summary) = head.split_once(SUMMARY).unwrap_or((head, ""));
    let lines: Vec<&str> = stderr
        .lines()
        .map(without_frame)
        .filter(|line| !is_cache_complaint(line))
        .collect();
    let mut errors = errors_in(&lines);
    if errors.is_empty() {
        // Some commands, such as `state list`, fail without a line that starts with `Error: `.
        let has_summary =
            !summary.trim_matches(['.', ' ']).is_empty() && !is_cache_complaint(summary);
        let before_warnings = lines
            .split(|line| line.starts_with("Warning: "))
            .next()
            .unwrap_or_default();
        let words = match one_line(&before_warnings.join(" ")) {
            _ if has_summary => one_line(summary),
            printed if printed.is_empty() && !summary.is_empty() => {
                one_line(&format!("{step} gave no reason"))
            }
            printed if printed.is_empty() => one_line(step),
            printed => printed,
        };
        errors.push(ParsedError {
            words,
            address: String::new(),
        });
    }
    ParsedMessage {
        step: one_line(step),
        errors,
        whole: format!("{head} {stderr}"),
    }
}

/// The message without its packed part, and that part unpacked as far as it goes.
fn unpack(message: &str) -> (&str, String) {
    let Some((head, packed)) = message.split_once(PACKED) else {
        return (clipped(message, MAX_ERROR_BYTES), String::new());
    };
    // Kubernetes cuts long messages, so the text may end anywhere.
    let length = packed
        .bytes()
        .take(MAX_ERROR_BYTES)
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte))
        .count();
    let decode = |length: usize| BASE64_STANDARD_NO_PAD.decode(&packed[..length]);
    let gzip = decode(length)
        .or_else(|_| decode(length / 4 * 4))
        .unwrap_or_default();
    let mut output = Vec::new();
    let read = GzDecoder::new(gzip.as_slice())
        .take(MAX_ERROR_BYTES as u64)
        .read_to_end(&mut output);
    let text = String::from_utf8_lossy(&output);
    let is_whole = read.is_ok_and(|length| length < MAX_ERROR_BYTES);
    (
        clipped(head, MAX_ERROR_BYTES),
        without_colour(if is_whole {
            &text
        } else {
            without_last_word(&text)
        }),
    )
}

/// What OpenTofu prints before it has read its flags is in colour.
fn without_colour(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| {
        piece
            .trim_start_matches(|c: char| c.is_ascii_digit() || c == ';')
            .strip_prefix('m')
            .unwrap_or(piece)
    });
    std::iter::once(first).chain(rest).collect()
}

/// The frame around a coloured error is in the first column. Quoted values have the same bar,
/// further in.
fn without_frame(line: &str) -> &str {
    line.strip_prefix(['│', '╷', '╵']).unwrap_or(line).trim()
}

fn is_cache_complaint(line: &str) -> bool {
    CACHE_COMPLAINT.iter().any(|words| line.contains(words))
}

fn errors_in(lines: &[&str]) -> Vec<ParsedError> {
    let is_heading = |line: &str| line.starts_with("Error: ") || line.starts_with("Warning: ");
    let first = lines
        .iter()
        .position(|line| is_heading(line))
        .unwrap_or(lines.len());
    // A heading starts a paragraph. Elsewhere the same word is the start of a wrapped line.
    let paragraphs: Vec<&[&str]> = lines[first..]
        .split(|line| line.is_empty())
        .filter(|it| !it.is_empty())
        .collect();
    let diagnostics = paragraphs.chunk_by(|_, next| !is_heading(next[0]));
    diagnostics
        .filter(|paragraphs| paragraphs[0][0].starts_with("Error: "))
        .take(MAX_ERRORS)
        .map(error_of)
        .collect()
}

fn error_of(paragraphs: &[&[&str]]) -> ParsedError {
    let address_in = |line: &str| Some(line.strip_prefix("with ")?.strip_suffix(',')?.to_owned());
    let is_place = |line: &str| {
        address_in(line).is_some() || (line.starts_with("on ") && line.contains(" line "))
    };
    let is_excerpt = |paragraph: &[&str]| is_place(paragraph[0]);
    let text_of = |paragraphs: &[&[&str]]| {
        let lines = paragraphs
            .iter()
            .filter(|paragraph| !is_excerpt(paragraph))
            .flat_map(|paragraph| paragraph.iter());
        one_line(
            &lines
                .copied()
                .filter(|line| !line.starts_with(['├', '│']))
                .collect::<Vec<_>>()
                .join(" "),
        )
    };
    let excerpt = paragraphs
        .iter()
        .position(|paragraph| is_excerpt(paragraph));
    let (summary, detail) = paragraphs.split_at(excerpt.unwrap_or(1));
    let (summary, detail) = (text_of(summary), text_of(detail));
    let summary = summary.trim_start_matches("Error: ");
    // azurerm and rhcs say the summary again in the detail.
    let words = if detail.starts_with(summary) {
        detail
    } else if detail.is_empty() {
        summary.to_owned()
    } else {
        format!("{}: {detail}", summary.trim_end_matches([':', '.']))
    };
    ParsedError {
        words,
        address: excerpt
            .and_then(|index| address_in(paragraphs[index][0]))
            .unwrap_or_default(),
    }
}
