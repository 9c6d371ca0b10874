//! Turns what a provider says of an object into a short cause that a tenant may read.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use flate2::read::GzDecoder;

use super::observed::{Condition, Inventory, Observed, conditions};
use super::redact::Redactor;
use crate::api::{Fault, shortened};
use crate::blueprint::Scope;
use crate::layout::{ClaimKind, KindProfile, Setback};

/// How much of a provider's error is looked at, before or after it is unpacked.
const MAX_ERROR_BYTES: usize = 64 * 1024;
/// How much of the first error is cleaned, well beyond what is shown of it.
const MAX_CLEANED_BYTES: usize = 8 * 1024;
const MAX_CAUSE_CHARS: usize = 600;
/// How the Workspace providers introduce the packed output of a failed run.
const PACKED: &str = "To see the full error run: echo \"";
/// The reasons by which Slipway's own provider says that all is well and it only needs time.
const UNDER_WAY: [&str; 10] = [
    "Creating",
    "SourceMissing",
    "SourceIncomplete",
    "WaitingForLogin",
    "Importing",
    "Joining",
    "ClusterNotJoined",
    "InstallingOperator",
    "WaitingForArgoCD",
    "Seeding",
];
const OWN_PROVIDER: &str = "slipway.crossplane.io/";

pub struct Explainer<'a> {
    pub kind: &'a dyn ClaimKind,
    pub scope: &'a Scope<'a>,
    pub profile: &'a KindProfile,
    pub redactor: &'a Redactor<'a>,
    pub inventory: &'a Inventory<'a>,
    pub rejected: Vec<&'a str>,
    pub is_built: bool,
}

pub enum Explanation {
    Stuck(Fault),
    UnderWay(String),
}

impl Explainer<'_> {
    /// Crossplane reports an object that the API server refuses only on the composite.
    pub fn rejection(&self, key: &str) -> Option<Fault> {
        let remedy = "the composite's events have the API server's reason; correct the Composition or the settings";
        self.rejected
            .contains(&key)
            .then(|| Fault::new(format!("resources.{key}"), "Rejected", "was refused by the hub's API server", remedy))
    }

    /// Lets the claim's kind say what the failure means for this claim.
    pub fn rephrased(&self, fault: Fault, object: &Observed<'_>) -> Fault {
        let ready = conditions(object.status).find(|condition| condition.kind == "Ready");
        let setback = Setback {
            spec: &self.scope.claim["spec"],
            layout: self.scope.layout,
            reason: ready.map_or("", |ready| ready.reason),
        };
        self.kind.rephrase(fault, &setback)
    }

    /// `None` if the object has nothing to say.
    pub fn explain(&self, key: &str, object: &Observed<'_>, is_ready: bool) -> Option<Explanation> {
        if is_ready && !object.reports_failure {
            return None;
        }
        let (field, what) = (format!("resources.{key}"), format!("{} {}", object.kind, object.name));
        if object.is_terminating {
            let remedy = "let the deletion finish; Slipway then makes it again";
            return Some(Explanation::Stuck(Fault::new(
                field,
                "BeingDeleted",
                format!("{what} is being deleted"),
                remedy,
            )));
        }
        let has_words = |condition: &Condition<'_>| !condition.message.is_empty();
        let failure = conditions(object.status).filter(Condition::is_failure).max_by_key(has_words);
        let condition = failure.or_else(|| {
            conditions(object.status).find(|condition| condition.kind == "Ready" && condition.status != "True")
        })?;
        if condition.reason == "ReconcilePaused" {
            let remedy = "remove its annotation crossplane.io/paused";
            return Some(Explanation::Stuck(Fault::new(field, "Paused", format!("{what} is paused"), remedy)));
        }
        let is_under_way = failure.is_none() && UNDER_WAY.contains(&condition.reason);
        if condition.message.is_empty() && failure.is_none() {
            return None;
        }

        let (head, output) = unpack(condition.message);
        let words = output.as_deref().and_then(first_error).unwrap_or_else(|| one_line(head));
        let words = if words.is_empty() { one_line(condition.reason) } else { words };
        // Any part of the output can make it unfit to show, but only what is shown is diagnosed.
        let withheld = self.profile.withheld(&format!("{head} {}", output.as_deref().unwrap_or_default()));
        // Slipway's provider names the way out itself, in words that the signs of cloud errors would misread.
        let is_own = object.api_version.starts_with(OWN_PROVIDER);
        let diagnosis = withheld.or_else(|| self.profile.diagnose(&format!("{head} {words}"))).filter(|_| !is_own);
        let cause = match diagnosis.and_then(|diagnosis| diagnosis.in_place) {
            Some(words) => words.to_owned(),
            // Secrets go before the cut, which could otherwise leave half of one.
            None => shortened(
                self.redactor.clean(clipped(&words, MAX_CLEANED_BYTES), self.inventory).trim_end_matches('.'),
                MAX_CAUSE_CHARS,
            ),
        };
        Some(match diagnosis {
            _ if is_under_way => Explanation::UnderWay(format!("{}: {cause}.", object.kind)),
            Some(known) => Explanation::Stuck(Fault::new(
                known.field.map_or(field, str::to_owned),
                known.code,
                format!("{what}: {cause}"),
                known.remedy,
            )),
            None => {
                let remedy = format!(
                    "unless this passes within minutes, see `kubectl describe {} {}`",
                    object.kind.to_lowercase(),
                    object.name
                );
                Explanation::Stuck(Fault::new(
                    field,
                    if failure.is_some() { "ProviderError" } else { "Unavailable" },
                    cause,
                    remedy,
                ))
            }
        })
    }
}

/// The message without its packed part, and that part unpacked as far as it goes.
fn unpack(message: &str) -> (&str, Option<String>) {
    let Some((head, packed)) = message.split_once(PACKED) else { return (clipped(message, MAX_ERROR_BYTES), None) };
    // Kubernetes cuts long messages, so the text may end anywhere.
    let length = packed
        .bytes()
        .take(MAX_ERROR_BYTES)
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte))
        .count();
    let decode = |length: usize| BASE64_STANDARD_NO_PAD.decode(&packed[..length]);
    let gzip = decode(length).or_else(|_| decode(length / 4 * 4)).unwrap_or_default();
    let mut output = Vec::new();
    let read = GzDecoder::new(gzip.as_slice()).take(MAX_ERROR_BYTES as u64).read_to_end(&mut output);
    let text = String::from_utf8_lossy(&output);
    let is_whole = read.is_ok_and(|length| length < MAX_ERROR_BYTES);
    (clipped(head, MAX_ERROR_BYTES), Some(if is_whole { &text } else { without_last_word(&text) }.to_owned()))
}

fn clipped(text: &str, limit: usize) -> &str {
    if text.len() <= limit { text } else { without_last_word(&text[..text.floor_char_boundary(limit)]) }
}

/// A word that was cut short may be the start of a secret, which would no longer be recognised.
fn without_last_word(text: &str) -> &str {
    &text[..text.rfind(char::is_whitespace).unwrap_or(0)]
}

/// The first error of a run, without the excerpt of the module and the values that Terraform quotes under it.
fn first_error(output: &str) -> Option<String> {
    let mut lines = output.lines().map(str::trim).skip_while(|line| !line.starts_with("Error: "));
    let summary = lines.next()?.trim_start_matches("Error: ");
    let is_excerpt = |line: &str| {
        let is_numbered = line.split_once(':').is_some_and(|(number, _)| number.parse::<u32>().is_ok());
        let is_place =
            (line.starts_with("on ") && line.contains(" line ")) || (line.starts_with("with ") && line.ends_with(','));
        is_numbered || is_place || line.starts_with(['├', '│']) || line.starts_with("---")
    };
    let detail: Vec<&str> = lines
        .take_while(|line| !line.starts_with("Error: ") && !line.starts_with("Warning: "))
        .filter(|line| !is_excerpt(line))
        .collect();
    let detail = one_line(&detail.join(" "));
    Some(if detail.is_empty() { one_line(summary) } else { format!("{}: {detail}", one_line(summary)) })
}

/// Terraform wraps its text at any space, so it is compared and shown with single spaces.
pub fn one_line(text: &str) -> String {
    text.split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}
