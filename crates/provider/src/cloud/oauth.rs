//! OAuth's grant `client_credentials`, by which Entra and Red Hat both issue tokens.

use std::time::Duration;

use reqwest::RequestBuilder;
use reqwest::header::CONTENT_TYPE;
use secrecy::SecretString;

use super::cached::safe_part;
use super::error::without_secrets;
use super::http::Http;
use super::{CloudError, ErrorKind, text};

/// The lifetime of a token whose issuer does not state one.
const SHORT_LIFETIME: u64 = 300;

/// Sends `request` with the grant's `fields`. Gives the token, and how long it may be used.
pub(super) async fn token(
    http: &Http,
    request: RequestBuilder,
    fields: &[(&str, &str)],
    secret: &str,
    action: &str,
) -> Result<(SecretString, Duration), CloudError> {
    let form = url::form_urlencoded::Serializer::new(String::new())
        .append_pair("grant_type", "client_credentials")
        .extend_pairs(fields)
        .finish();
    let request = request
        .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
        .body(form);
    let reply = http.send(request, action).await?;
    let body = reply.json();
    if !reply.is_success() {
        let [code, words] =
            ["error", "error_description"].map(|key| body[key].as_str().unwrap_or_default());
        // Entra ends its words with ids and a time, which differ at each attempt.
        let words = without_secrets(
            words.split("Trace ID").next().unwrap_or_default(),
            &[secret],
        );
        let error = CloudError::answered(http.service, action, reply.status, code, &words);
        let is_refused = error.is_refusal() && error.kind != ErrorKind::Throttled;
        return Err(if is_refused {
            CloudError {
                kind: ErrorKind::Login,
                ..error
            }
        } else {
            error
        });
    }
    let token =
        text(&body["access_token"]).ok_or_else(|| CloudError::unreadable(http.service, action))?;
    let lifetime = Duration::from_secs(body["expires_in"].as_u64().unwrap_or(SHORT_LIFETIME));
    Ok((token.into(), safe_part(lifetime)))
}

/// Reads a service account's token anew for each login, because the kubelet replaces the file.
pub(super) async fn read_token_file(
    path: &std::path::Path,
    flag: &str,
) -> Result<String, CloudError> {
    match tokio::fs::read_to_string(path).await {
        Ok(token) => Ok(token.trim().to_owned()),
        Err(error) => {
            let message = format!(
                "cannot read the token in {}, which {flag} names: {error}",
                path.display()
            );
            Err(CloudError::new(ErrorKind::Login, message))
        }
    }
}
