//! Finds the cloud's own sentence inside the wrappings of SDKs and plugins.
//!
//! A message must also be the same at every retry, since each change of it wakes the claim. So the
//! ids of requests and the like are left out. They stay in the object's own condition, for a
//! support case.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;
use slipway_engine::diagnosis::{MAX_CLEANED_BYTES, clipped, one_line};

/// How many opening braces are tried as the start of a response body.
const MAX_BODIES: usize = 64;

/// Patterns with their replacements, applied in order.
struct Rewrites(Vec<(Regex, &'static str)>);

impl Rewrites {
    fn new(rules: &[(&str, &'static str)]) -> Self {
        Self(
            rules
                .iter()
                .map(|(pattern, with)| (Regex::new(pattern).expect("a constant pattern"), *with))
                .collect(),
        )
    }

    fn apply(&self, text: &str) -> String {
        self.0
            .iter()
            .fold(text.to_owned(), |text, (pattern, with)| {
                pattern.replace_all(&text, *with).into_owned()
            })
    }
}

static WRAPPINGS: LazyLock<Rewrites> = LazyLock::new(|| {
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
        // azurerm: an operation whose response was cut off, a refusal, an answer with no error in
        // it, and autorest.
        (
            r#"^.*? Status: "(\w*)" Code: "" Message: "(.*?)" Activity Id: .*$"#,
            "$1: $2",
        ),
        (
            r#"^.*? Status: "\w*" Code: "(\w+)" Message: "(.*?)" Activity Id: .*$"#,
            "$1: $2",
        ),
        (r"^.*?unexpected status \d+ (?:\([^)]*\) )?with error: ", ""),
        (
            r"^.*?unexpected status \d+ \(([^)]*)\) (?:with response|received with no body).*$",
            "Azure answered $1",
        ),
        (
            r#"^.*? Code="(\w+)" Message="(.*?)"(?: \w+=.*)?$"#,
            "$1: $2",
        ),
        (r#" \(Subscription: "[^)]*\)"#, ""),
        // Blob storage, as the state's backend quotes it in OpenTofu 1.10 and in 1.11.
        (r"\\nRequestId:.*$", ""),
        (
            r"^.*<Code>(\w+)</Code> ?<Message>(.*?) RequestId:.*$",
            "$1: $2",
        ),
        // azapi, on an answer with no error in it.
        (
            r"^.*? RESPONSE \d+: (\d+ [A-Za-z ]+?) ERROR CODE.*$",
            "Azure answered $1",
        ),
        // OpenShift Cluster Manager.
        (
            r"status is \d+(?:, identifier is '[^']*')?(?:,| and) code is '([^']*)'",
            "$1",
        ),
        (
            r"(?:,| and) (?:at '\d[^']*'|operation identifier is '[^']*')",
            "",
        ),
        // The AWS SDK.
        (
            r"operation error [\w ]+: \w+, (?:exceeded maximum number of attempts, \d+, )?",
            "",
        ),
        (
            r"https response error StatusCode: \d+, (?:(?:RequestID|HostID): [^ ,]*, )*(?:api error )?",
            "",
        ),
        // rhcs says three times that it was waiting.
        (
            r"^Waiting for cluster creation finished with .*?error (?:Can't poll state of cluster with identifier '\w+': )",
            "",
        ),
        (r"^Resource (?:pre|post)condition failed: ", ""),
    ])
});

static CHANGING_PARTS: LazyLock<Rewrites> = LazyLock::new(|| {
    Rewrites::new(&[
        (
            r#"(?i)[,;]? ?(?:\bthe )?"?\b(?:x-ms-)?(?:client[ -]?)?(?:request|trace|correlation|activity|operation|tracking|host)[ _-]?(?:request[ -])?id"?(?: is|:|=)? ?['"]?[\w+/=-]*\d[\w+/=-]*['"]?\.?"#,
            "",
        ),
        (r" ?(?:Timestamp|Time): ?\[time\]", ""),
        (r" ?Encoded authorization failure message: \S+", ""),
        (
            r#"(?i)(/operation(?:s|sstatus|results|statuses))/[^ "']+"#,
            "$1",
        ),
        (r"(aws-go-sdk)-\d+", "$1"),
        // The local port is new for each connection, and a service has many addresses.
        (
            r"\b(dial|read|write) (tcp|udp) [\d\[][\w.:\[\]>-]*: ",
            "$1 $2: ",
        ),
        (r"(?i)\b(after|in) '?\d+'? seconds", "$1 some seconds"),
    ])
});

/// `error` is on one line, and so is the result. It may still hold secrets.
pub fn innermost(error: &str) -> String {
    match in_response_body(error) {
        Some(detail) => clipped(&one_line(&detail.to_string()), MAX_CLEANED_BYTES).to_owned(),
        None => WRAPPINGS.apply(clipped(error, MAX_CLEANED_BYTES)),
    }
}

/// Secrets must have been removed first, because one with a part missing would no longer be
/// recognised.
pub fn without_changing_parts(cause: &str) -> String {
    one_line(&CHANGING_PARTS.apply(cause))
}

/// One level of an error of Azure Resource Manager.
struct Detail {
    code: Option<String>,
    message: String,
    depth: usize,
}

impl std::fmt::Display for Detail {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.code {
            Some(code) => write!(f, "{code}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

fn in_response_body(text: &str) -> Option<Detail> {
    text.match_indices('{')
        .take(MAX_BODIES)
        .find_map(|(start, _)| {
            let body = serde_json::Deserializer::from_str(&text[start..])
                .into_iter::<Value>()
                .next()?
                .ok()?;
            match (&body["error"], body["error_description"].as_str()) {
                // The form in which OAuth servers refuse a login.
                (Value::String(code), Some(message)) => Some(Detail {
                    code: Some(code.clone()),
                    message: message.to_owned(),
                    depth: 0,
                }),
                (error @ Value::Object(_), _) => deepest(error),
                _ if body["code"].is_string() => deepest(&body),
                _ => None,
            }
        })
}

/// ARM nests causes under `details`, and ARO also puts a whole error, as JSON, in the `message` of
/// another.
fn deepest(error: &Value) -> Option<Detail> {
    let code = error["code"]
        .as_str()
        .filter(|code| !code.is_empty())
        .map(str::to_owned);
    let message = error["message"]
        .as_str()
        .filter(|message| !message.is_empty());
    let details = error["details"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(deepest);
    let inner = details.chain(message.and_then(in_response_body));
    match inner.min_by_key(|detail| std::cmp::Reverse(detail.depth)) {
        Some(inner) => Some(Detail {
            code: inner.code.or(code),
            message: inner.message,
            depth: inner.depth + 1,
        }),
        None => Some(Detail {
            code,
            message: message?.to_owned(),
            depth: 0,
        }),
    }
}
