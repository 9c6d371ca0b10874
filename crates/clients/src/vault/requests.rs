//! The requests that vaultrs does not describe.

use rustify::enums::{RequestMethod, RequestType, ResponseType};
use rustify::errors::ClientError;
use serde_json::Value;

/// Any valid token may list this path, and so may a request without a token. Below it, a token may
/// read each mount in which it has some right. By contrast, `sys/mounts` needs a policy of its own.
pub(super) const MOUNTS: &str = "sys/internal/ui/mounts";

/// Reads a path.
pub(super) struct Get(pub String);

impl rustify::Endpoint for Get {
    type Response = Value;
    const REQUEST_BODY_TYPE: RequestType = RequestType::JSON;
    const RESPONSE_BODY_TYPE: ResponseType = ResponseType::JSON;

    fn path(&self) -> String {
        self.0.clone()
    }

    fn method(&self) -> RequestMethod {
        RequestMethod::GET
    }
}

/// Writes to a path. It has no `Debug`, because the body may be secret.
pub(super) struct Post {
    pub path: String,
    pub body: Value,
}

impl rustify::Endpoint for Post {
    type Response = Value;
    const REQUEST_BODY_TYPE: RequestType = RequestType::JSON;
    const RESPONSE_BODY_TYPE: ResponseType = ResponseType::JSON;

    fn path(&self) -> String {
        self.path.clone()
    }

    fn method(&self) -> RequestMethod {
        RequestMethod::POST
    }

    fn body(&self) -> Result<Option<Vec<u8>>, ClientError> {
        Ok(Some(self.body.to_string().into_bytes()))
    }
}
