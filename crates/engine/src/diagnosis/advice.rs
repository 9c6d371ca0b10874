//! What a claim says about a failure: who must do what, or that nobody needs to act.

use slipway_api::Reason;

/// What to tell the claim about a failure.
pub struct Advice {
    /// Replaces the reason of the diagnosis.
    pub reason: Option<Reason>,
    /// Replaces the provider's words.
    pub message: Option<String>,
    pub action: Action,
}

pub enum Action {
    /// The error is transient. The sentences say what happens next.
    Wait(String),
    Act {
        /// The field that causes the failure, which also decides who must act. Without one, the
        /// platform team must.
        field: Option<String>,
        remedy: String,
        /// Whether the work goes on by itself after the remedy.
        resumes: bool,
    },
}

impl Advice {
    pub fn wait(what_follows: impl Into<String>) -> Self {
        Self {
            reason: None,
            message: None,
            action: Action::Wait(what_follows.into()),
        }
    }

    pub fn platform(remedy: impl Into<String>) -> Self {
        Self {
            reason: None,
            message: None,
            action: Action::Act {
                field: None,
                remedy: remedy.into(),
                resumes: true,
            },
        }
    }

    /// A path under `spec` is for the claim's owner, and one under `settings` is for the platform
    /// team.
    pub fn at(field: impl Into<String>, remedy: impl Into<String>) -> Self {
        let action = Action::Act {
            field: Some(field.into()),
            remedy: remedy.into(),
            resumes: true,
        };
        Self {
            reason: None,
            message: None,
            action,
        }
    }

    pub fn with_reason(self, reason: Reason) -> Self {
        Self {
            reason: Some(reason),
            ..self
        }
    }

    pub fn saying(self, message: impl Into<String>) -> Self {
        Self {
            message: Some(message.into()),
            ..self
        }
    }

    /// For a remedy after which there is no promise that the work goes on.
    pub fn without_retry(mut self) -> Self {
        if let Action::Act { resumes, .. } = &mut self.action {
            *resumes = false;
        }
        self
    }

    pub fn followed_by(mut self, words: &str) -> Self {
        let (Action::Wait(text) | Action::Act { remedy: text, .. }) = &mut self.action;
        text.push_str(words);
        self
    }

    pub fn is_transient(&self) -> bool {
        matches!(self.action, Action::Wait(_))
    }
}
