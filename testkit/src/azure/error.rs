//! Resource Manager's errors.

use serde_json::{Value, json};

use crate::stand_in::{Outage, Reply, uuid};

/// The `error` member of a refusal or of a failed operation.
#[derive(Clone, Debug)]
pub struct Error(pub(super) Value);

impl Error {
    pub fn new(code: &str, message: &str) -> Self {
        Self(json!({"code": code, "message": message}))
    }

    /// Names the field or the object that the error is about.
    pub fn target(mut self, target: &str) -> Self {
        self.0["target"] = target.into();
        self
    }

    /// Adds the inner errors, a list of objects with `code` and `message`.
    pub fn details(mut self, details: Value) -> Self {
        self.0["details"] = details;
        self
    }

    pub fn quota() -> Self {
        let message = "Resource quota of cores exceeded. Maximum allowed: 20, Current in use: 0, Additional requested: 44.";
        Self::new("ResourceQuotaExceeded", message)
    }

    /// What ARO reports for every failure that has no code of its own.
    pub fn internal() -> Self {
        Self::new("InternalServerError", "Internal server error.")
    }

    pub(super) fn reply(&self, status: u16) -> Reply {
        Reply::json(status, &json!({"error": self.0})).header("x-ms-request-id", &uuid())
    }
}

pub(super) fn outage(outage: Outage) -> Reply {
    let reply = match outage {
        Outage::Throttled => {
            let message = "Number of requests for the subscription exceeded the limit. Please try again after '1' seconds.";
            Error::new("SubscriptionRequestsThrottled", message).reply(429)
        }
        Outage::Unavailable => Error::new(
            "ServiceUnavailable",
            "The service is unavailable now. Please retry the request later.",
        )
        .reply(503),
    };
    reply.header("retry-after", "1")
}
