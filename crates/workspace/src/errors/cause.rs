//! Finds the cloud's own sentence inside the wrappings of SDKs and plugins.
//!
//! A message must also be the same at every retry, since each change of it wakes the claim. So the
//! ids of requests and the like are left out. They stay in the object's own condition, for a
//! support case.

use std::iter::once;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;
use slipway_engine::diagnosis::{MAX_CLEANED_BYTES, clipped, one_line};

/// How many opening braces are tried as the start of a response body.
const MAX_BODIES: usize = 64;

/// How one cloud's SDKs and Terraform plugins print an error.
pub struct ErrorFormat {
    /// Removes the text around the cloud's own sentence.
    pub wrappings: LazyLock<Rewrites>,
    /// Removes the parts that differ at each retry.
    pub changing_parts: LazyLock<Rewrites>,
    /// Finds the innermost error in a JSON response body of the cloud's API.
    pub read_body: fn(&Value, FindBody<'_>) -> Option<Detail>,
}

/// Finds the error of a response body that a message quotes.
pub type FindBody<'a> = &'a dyn Fn(&str) -> Option<Detail>;

/// An error in a response body.
pub struct Detail {
    pub code: Option<String>,
    pub message: String,
    /// How many other errors it is nested in.
    pub depth: usize,
}

impl std::fmt::Display for Detail {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.code {
            Some(code) => write!(f, "{code}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

/// Regular expressions with their replacements, applied in order.
pub struct Rewrites(Vec<(Regex, &'static str)>);

impl Rewrites {
    /// Panics if a pattern is not a regular expression.
    pub fn new(rules: &[(&str, &'static str)]) -> Self {
        Self(
            rules
                .iter()
                .map(|(pattern, with)| (Regex::new(pattern).expect("a constant pattern"), *with))
                .collect(),
        )
    }
}

/// The wrappings that go around a cloud's own.
static OUTER_WRAPPINGS: LazyLock<Rewrites> = LazyLock::new(|| {
    Rewrites::new(&[
        // The upjet providers print Terraform's diagnostics as a Go value.
        (
            r"^(?:\w+ failed: |async \w+ failed: )*failed to \w+ the resource: \[\{0 (.*?) ?\[\]\}\]$",
            "$1",
        ),
        // OpenTofu, on a state lock.
        (
            r"^.*state lock.* Lock Info: ID: (\S+) .*?Who: (\S+).*$",
            "the state is locked by $2, with the lock ID $1",
        ),
    ])
});

/// What Terraform puts before the message of a module's own check.
static CONDITION_WRAPPING: LazyLock<Rewrites> =
    LazyLock::new(|| Rewrites::new(&[(r"^Resource (?:pre|post)condition failed: ", "")]));

static IDS_AND_TIMES: LazyLock<Rewrites> = LazyLock::new(|| {
    Rewrites::new(&[
        (
            r#"(?i)[,;]? ?(?:\bthe )?"?\b(?:x-ms-)?(?:client[ -]?)?(?:request|trace|correlation|activity|operation|tracking|host)[ _-]?(?:request[ -])?id"?(?: is|:|=)? ?['"]?[\w+/=-]*\d[\w+/=-]*['"]?\.?"#,
            "",
        ),
        (r" ?(?:Timestamp|Time): ?\[time\]", ""),
    ])
});

static ADDRESSES_AND_DELAYS: LazyLock<Rewrites> = LazyLock::new(|| {
    Rewrites::new(&[
        // The local port is new for each connection, and a service has many addresses.
        (
            r"\b(dial|read|write) (tcp|udp) [\d\[][\w.:\[\]>-]*: ",
            "$1 $2: ",
        ),
        (r"(?i)\b(after|in) '?\d+'? seconds", "$1 some seconds"),
    ])
});

/// `error` is on one line, and so is the result. The result may still hold secrets.
pub fn innermost(error: &str, formats: &[&ErrorFormat]) -> String {
    if let Some(detail) = in_response_body(error, formats) {
        return clipped(&one_line(&detail.to_string()), MAX_CLEANED_BYTES).to_owned();
    }
    let of_clouds = formats.iter().map(|format| &*format.wrappings);
    let all = once(&*OUTER_WRAPPINGS)
        .chain(of_clouds)
        .chain(once(&*CONDITION_WRAPPING));
    rewritten(clipped(error, MAX_CLEANED_BYTES), all)
}

/// Secrets must have been removed first, because a secret with a part missing would no longer be
/// recognised.
pub fn without_changing_parts(cause: &str, formats: &[&ErrorFormat]) -> String {
    let of_clouds = formats.iter().map(|format| &*format.changing_parts);
    let all = once(&*IDS_AND_TIMES)
        .chain(of_clouds)
        .chain(once(&*ADDRESSES_AND_DELAYS));
    one_line(&rewritten(cause, all))
}

fn rewritten<'a>(text: &str, rewrites: impl Iterator<Item = &'a Rewrites>) -> String {
    rewrites
        .flat_map(|rewrites| &rewrites.0)
        .fold(text.to_owned(), |text, (pattern, with)| {
            pattern.replace_all(&text, *with).into_owned()
        })
}

fn in_response_body(text: &str, formats: &[&ErrorFormat]) -> Option<Detail> {
    text.match_indices('{')
        .take(MAX_BODIES)
        .find_map(|(start, _)| {
            let body = serde_json::Deserializer::from_str(&text[start..])
                .into_iter::<Value>()
                .next()?
                .ok()?;
            let find_body = |message: &str| in_response_body(message, formats);
            oauth_error(&body).or_else(|| {
                formats
                    .iter()
                    .find_map(|format| (format.read_body)(&body, &find_body))
            })
        })
}

/// The form in which OAuth servers reject a login.
fn oauth_error(body: &Value) -> Option<Detail> {
    Some(Detail {
        code: Some(body["error"].as_str()?.to_owned()),
        message: body["error_description"].as_str()?.to_owned(),
        depth: 0,
    })
}
