//! OCM's errors. Nearly every refusal is a 400, and only the reason tells them apart.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::stand_in::{Outage, Reply, uuid};

pub struct Error {
    status: u16,
    reason: String,
    details: Option<Value>,
}

impl Error {
    pub fn new(status: u16, reason: impl Into<String>) -> Self {
        Self {
            status,
            reason: reason.into(),
            details: None,
        }
    }

    pub fn refused(reason: impl Into<String>) -> Self {
        Self::new(400, reason)
    }

    pub fn details(self, details: Value) -> Self {
        Self {
            details: Some(details),
            ..self
        }
    }

    pub fn reply(self) -> Reply {
        let status = self.status;
        let mut body = json!({
            "kind": "Error", "id": status.to_string(), "href": format!("/api/clusters_mgmt/v1/errors/{status}"),
            "code": format!("CLUSTERS-MGMT-{status}"), "reason": self.reason,
            "operation_id": uuid(), "timestamp": Timestamp::now().to_string(),
        });
        if let Some(details) = self.details {
            body["details"] = details;
        }
        let reply = Reply::json(status, &body);
        if status == 429 {
            reply.header("retry-after", "1")
        } else {
            reply
        }
    }
}

impl From<Outage> for Error {
    fn from(outage: Outage) -> Self {
        match outage {
            Outage::Throttled => Self::new(429, "Too many requests"),
            Outage::Unavailable => Self::new(503, "Service unavailable"),
        }
    }
}
