//! Bare scalars that kubectl, with its YAML 1.1, reads as something other than they look.

const BOOLEANS: [&str; 8] = ["y", "n", "yes", "no", "on", "off", "true", "false"];
/// Crossplane hands every number to a function as a float, which holds no more.
const MAX_DIGITS: usize = 15;

/// What becomes of a bare value. It never quotes the value.
pub fn of_value(bare: &str, is_read_as_boolean: bool) -> Option<&'static str> {
    if is_read_as_boolean && !is_boolean(bare) {
        return Some("looks like a boolean, but with these capitals kubectl reads it as text");
    }
    is_altered_number(bare)
        .then_some("would be read by kubectl as a number, and lose the form that it has here")
}

pub fn of_key(bare: &str) -> Option<&'static str> {
    if is_boolean(bare) && !matches!(bare, "true" | "false") {
        return Some("would be read by kubectl as the key true or false");
    }
    is_altered_number(bare)
        .then_some("would be read by kubectl as a number, and so become another key")
}

/// In lower case, in upper case, or with a first capital.
fn is_boolean(bare: &str) -> bool {
    let Some(word) = BOOLEANS.iter().find(|word| word.eq_ignore_ascii_case(bare)) else {
        return false;
    };
    bare[1..] == word[1..] || bare == word.to_uppercase()
}

fn is_altered_number(bare: &str) -> bool {
    is_number(bare) && !is_plain_number(bare)
}

fn is_number(bare: &str) -> bool {
    if !bare.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return false;
    }
    let text = bare
        .strip_prefix(['+', '-'])
        .unwrap_or(bare)
        .replace('_', "")
        .to_lowercase();
    let in_base = |(prefix, base)| {
        text.strip_prefix(prefix)
            .is_some_and(|rest| u64::from_str_radix(rest, base).is_ok())
    };
    // Rust would also take `inf` and `nan`.
    let is_decimal =
        text.contains(|c: char| c.is_ascii_digit()) && text.parse().is_ok_and(f64::is_finite);
    is_decimal || [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().any(in_base)
}

/// One that is written back as it stands.
fn is_plain_number(bare: &str) -> bool {
    let unsigned = bare.strip_prefix('-').unwrap_or(bare);
    let (whole, fraction) = unsigned
        .split_once('.')
        .map_or((unsigned, None), |(whole, rest)| (whole, Some(rest)));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    is_digits(whole)
        && (whole == "0" || !whole.starts_with('0'))
        && fraction.is_none_or(|fraction| is_digits(fraction) && !fraction.ends_with('0'))
        && whole.len() + fraction.map_or(0, str::len) <= MAX_DIGITS
}
