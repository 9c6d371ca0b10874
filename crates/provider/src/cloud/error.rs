//! A request to a cloud that has failed.

use slipway_api::{Reason, shortened};
use slipway_clients::hub::one_line;

const MAX_WORDS_CHARS: usize = 1500;

/// Why a request failed. The message is the same on each attempt, so it has no request id.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct CloudError {
    pub kind: ErrorKind,
    /// The cloud's own code for the error. It is empty if there is none.
    pub code: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ErrorKind {
    /// The cloud does not accept the credentials.
    Login,
    /// The credentials lack a right.
    Denied,
    NotFound,
    /// The cloud has refused the request for any other reason, and has done nothing.
    Rejected,
    Throttled,
    /// The cloud has failed, and may have carried out the request all the same.
    Outage,
    /// There is no answer, and the cloud may have carried out the request all the same.
    Unreachable,
}

impl CloudError {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            code: String::new(),
            message: message.into(),
        }
    }

    /// An answer with an error status. `action` completes "refused to ...".
    pub(super) fn answered(
        service: &str,
        action: &str,
        status: u16,
        code: &str,
        words: &str,
    ) -> Self {
        let kind = match status {
            401 => ErrorKind::Login,
            403 => ErrorKind::Denied,
            404 => ErrorKind::NotFound,
            429 => ErrorKind::Throttled,
            400..=499 if status != 408 => ErrorKind::Rejected,
            _ => ErrorKind::Outage,
        };
        let verb = if kind == ErrorKind::Outage {
            "failed"
        } else {
            "refused"
        };
        let mut message = format!("{service} {verb} to {action} (the status is {status})");
        for part in [code, words].into_iter().filter(|part| !part.is_empty()) {
            message += ": ";
            message += &tidy(part);
        }
        Self {
            kind,
            code: code.to_owned(),
            message,
        }
    }

    pub(super) fn unreadable(service: &str, action: &str) -> Self {
        Self::new(
            ErrorKind::Outage,
            format!("cannot {action}: the reply of {service} has an unexpected form"),
        )
    }

    /// Whether the cloud has certainly not carried out the request.
    pub fn is_refusal(&self) -> bool {
        !matches!(self.kind, ErrorKind::Outage | ErrorKind::Unreachable)
    }

    pub fn reason(&self) -> Reason {
        match self.kind {
            ErrorKind::Login => Reason::CredentialsRefused,
            ErrorKind::Denied => Reason::PermissionDenied,
            ErrorKind::NotFound | ErrorKind::Rejected => Reason::CloudRefused,
            ErrorKind::Throttled => Reason::Throttled,
            ErrorKind::Outage => Reason::Outage,
            ErrorKind::Unreachable => Reason::ConnectionLost,
        }
    }
}

/// A cloud's words on one line of a bounded length, cut between words so that no part of a secret stays.
pub(super) fn tidy(words: &str) -> String {
    let line = one_line(words);
    let line = line.trim_end_matches('.');
    let short = shortened(line, MAX_WORDS_CHARS);
    match short.rsplit_once(' ') {
        Some((whole_words, _)) if short != line => format!("{whole_words} …"),
        _ => short,
    }
}

/// Replaces each of `secrets` in a cloud's words, in case the cloud has quoted the request.
pub(super) fn without_secrets(words: &str, secrets: &[&str]) -> String {
    let secrets = secrets.iter().filter(|secret| !secret.is_empty());
    secrets.fold(words.to_owned(), |words, secret| {
        words.replace(secret, "[hidden]")
    })
}
