//! Exchanges a password for a token at OpenShift's OAuth server, as `oc login` does.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::LOCATION;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::Error;
use super::network::{Network, endpoint, https_url};

/// OpenShift's default lifetime. No token is relied on for longer, whatever the server says.
const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug)]
pub(super) struct Token {
    pub value: SecretString,
    pub lifetime: Duration,
}

pub(super) async fn log_in(
    network: &Network,
    server: &Url,
    ca: Option<&str>,
    username: &str,
    password: &SecretString,
) -> Result<Token, Error> {
    // The OAuth host cannot be derived from the API's: hosted and classic clusters name it
    // differently.
    let discovery = endpoint(server, "/.well-known/oauth-authorization-server");
    let (api, response) = network
        .open(server, ca, None, |http| http.get(&discovery))
        .await?;
    if !response.status().is_success() {
        return Err(api.refused("name its OAuth server", &response));
    }
    let metadata = api.json(response).await?;
    let mut authorize = metadata["authorization_endpoint"]
        .as_str()
        .and_then(https_url)
        .ok_or_else(|| {
            api.login_failed("it names no https OAuth server, so the password was not sent")
        })?;
    authorize.query_pairs_mut().extend_pairs([
        ("response_type", "token"),
        ("client_id", "openshift-challenging-client"),
    ]);

    let challenge = |http: &reqwest::Client| {
        http.get(authorize.clone())
            .basic_auth(username, Some(password.expose_secret()))
            .header("X-CSRF-Token", "1")
    };
    let (oauth, response) = network.open(&authorize, ca, None, challenge).await?;
    match response.status() {
        StatusCode::FOUND => {
            let location = response
                .headers()
                .get(LOCATION)
                .and_then(|location| location.to_str().ok());
            let location = location.and_then(|location| authorize.join(location).ok());
            token_in(location.as_ref()).map_err(|cause| oauth.login_failed(cause))
        }
        StatusCode::UNAUTHORIZED => {
            Err(oauth.not_admitted("the user name and password were refused"))
        }
        _ => Err(oauth.refused("issue a token", &response)),
    }
}

/// Reads the token from a redirect. On success the fragment holds a token, and on failure the query
/// holds an error.
fn token_in(location: Option<&Url>) -> Result<Token, String> {
    let parameter = |part: Option<&str>, name: &str| {
        let mut pairs = url::form_urlencoded::parse(part.unwrap_or_default().as_bytes());
        pairs
            .find(|(key, value)| key == name && !value.is_empty())
            .map(|(_, value)| value.into_owned())
    };
    let (query, fragment) = (
        location.and_then(Url::query),
        location.and_then(Url::fragment),
    );
    if let Some(token) = parameter(fragment, "access_token") {
        let seconds = parameter(fragment, "expires_in").and_then(|seconds| seconds.parse().ok());
        let lifetime = seconds
            .filter(|&seconds| seconds > 0)
            .map_or(LIFETIME, Duration::from_secs);
        return Ok(Token {
            value: token.into(),
            lifetime: lifetime.min(LIFETIME),
        });
    }
    // Only the protocol's own codes are repeated; free text from the server could echo the
    // password.
    const CODES: [&str; 7] = [
        "access_denied",
        "invalid_request",
        "invalid_scope",
        "server_error",
        "temporarily_unavailable",
        "unauthorized_client",
        "unsupported_response_type",
    ];
    match parameter(query, "error").filter(|code| CODES.contains(&code.as_str())) {
        Some(code) => Err(format!("the OAuth server answered {code}")),
        None => Err(
            "the OAuth server redirected without a token, and redirects are not followed".into(),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redirect(tail: &str) -> Result<Token, String> {
        token_in(
            Url::parse(&format!(
                "https://oauth.example.com/oauth/token/implicit{tail}"
            ))
            .ok()
            .as_ref(),
        )
    }

    #[test]
    fn the_token_is_decoded_from_the_fragment() {
        let token =
            redirect("#access_token=sha256%7Eabc&expires_in=600&token_type=Bearer").unwrap();
        assert_eq!(
            (token.value.expose_secret(), token.lifetime),
            ("sha256~abc", Duration::from_secs(600))
        );
    }

    #[test]
    fn an_absent_or_absurd_lifetime_is_a_day() {
        for lifetime in [
            "",
            "&expires_in=0",
            "&expires_in=soon",
            "&expires_in=18446744073709551615",
        ] {
            assert_eq!(
                redirect(&format!("#access_token=abc{lifetime}"))
                    .unwrap()
                    .lifetime,
                LIFETIME
            );
        }
    }

    #[test]
    fn an_error_redirect_gives_its_code_and_none_of_its_text() {
        let cause = redirect("?error=access_denied&error_description=CANARY").unwrap_err();
        assert_eq!(cause, "the OAuth server answered access_denied");
        assert!(!redirect("?error=CANARY").unwrap_err().contains("CANARY"));
        assert!(redirect("?access_token=abc").is_err());
    }
}
