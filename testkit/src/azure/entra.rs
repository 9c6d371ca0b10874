//! Entra: tokens for client credentials.

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::{State, TENANT_ID};
use crate::stand_in::{Reply, Request, token, uuid};

pub const AUTHORITY: &str = "https://login.azure.test";

const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

fn access_token(client_id: &str) -> String {
    token(
        json!({"oid": "7e4a4700-0000-4000-8000-000000000003", "tid": TENANT_ID, "appid": client_id}),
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

pub fn issue_token(state: &State, request: &Request) -> Reply {
    let client_id = request.field("client_id");
    let assertion = request.field("client_assertion");
    if !assertion.is_empty() {
        if state.assertions.get(&client_id) != Some(&assertion)
            || request.field("client_assertion_type") != ASSERTION_TYPE
        {
            let words =
                "AADSTS70021: No matching federated identity record found for presented assertion.";
            return Reply::json(
                400,
                &json!({"error": "invalid_request", "error_description": words}),
            );
        }
    } else if state
        .secrets
        .accepts(&client_id, &request.field("client_secret"))
        == Some(false)
    {
        let refusal = json!({"error": "invalid_client", "error_description": wrong_secret(&client_id), "error_codes": [7_000_215]});
        return Reply::json(401, &refusal);
    }
    Reply::json(
        200,
        &json!({"token_type": "Bearer", "expires_in": 3599, "access_token": access_token(&client_id)}),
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
