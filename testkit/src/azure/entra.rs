//! Entra: tokens for client credentials.

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::{PLATFORM_CLIENT_ID, TENANT_ID};
use crate::stand_in::{Reply, Request, Secrets, token, uuid};

pub const AUTHORITY: &str = "https://login.azure.test";

/// Every login gets the same token, since the stand-in has no roles.
pub fn access_token() -> String {
    token(
        json!({"oid": "7e4a4700-0000-4000-8000-000000000003", "tid": TENANT_ID, "appid": PLATFORM_CLIENT_ID}),
    )
}

pub fn configuration(url: &str, request: &Request) -> Reply {
    let tenant = request.path.split('/').nth(1).unwrap_or_default();
    let configuration = json!({
        "issuer": format!("{AUTHORITY}/{tenant}/v2.0"),
        "authorization_endpoint": format!("{url}/{tenant}/oauth2/v2.0/authorize"),
        "token_endpoint": format!("{url}/{tenant}/oauth2/v2.0/token"),
    });
    Reply::json(200, &configuration)
}

pub fn issue_token(secrets: &Secrets, request: &Request) -> Reply {
    let client_id = request.field("client_id");
    if secrets.accepts(&client_id, &request.field("client_secret")) == Some(false) {
        let refusal = json!({"error": "invalid_client", "error_description": wrong_secret(&client_id), "error_codes": [7_000_215]});
        return Reply::json(401, &refusal);
    }
    Reply::json(
        200,
        &json!({"token_type": "Bearer", "expires_in": 3599, "access_token": access_token()}),
    )
}

/// Entra's text, whose ids and time differ at every attempt.
fn wrong_secret(client_id: &str) -> String {
    format!(
        "AADSTS7000215: Invalid client secret provided. Ensure the secret being sent in the request is the client secret \
         value, not the client secret ID, for a secret added to app '{client_id}'. Trace ID: {} Correlation ID: {} Timestamp: {}",
        uuid(),
        uuid(),
        Timestamp::now().strftime("%F %TZ"),
    )
}
