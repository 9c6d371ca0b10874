//! What a Vault entry says about a cluster: where it is, and the ways to log in.
//!
//! A kubeconfig can name a program to run and files to read, and the hub's import controller would
//! obey it. So a kubeconfig is never passed on. Only its server, its CA and an embedded token or
//! certificate are used.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use secrecy::SecretString;
use serde_json::Value;
use slipway_manifest as manifest;
use url::Url;

use super::network::{certificates, endpoint, https_url};
use super::{Error, Session};

/// The logins of one Vault entry, in order of preference.
#[derive(Debug)]
pub struct Credentials {
    pub(super) first: Login,
    /// ARO's entry also has a password, which still works after the one-year certificate has
    /// expired.
    pub(super) fallback: Option<Login>,
}

#[derive(Debug)]
pub(super) struct Login {
    pub server: Url,
    pub ca: Option<String>,
    pub method: Method,
}

#[derive(Debug)]
pub(super) enum Method {
    Direct(ApiCredential),
    Password {
        username: String,
        password: SecretString,
    },
}

/// What is presented to an API server.
#[derive(Debug, Clone)]
pub(super) enum ApiCredential {
    Token(SecretString),
    Certificate {
        certificate: String,
        key: SecretString,
    },
}

/// One of the two logins that an entry can hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoginKind {
    Kubeconfig,
    Password,
}

impl LoginKind {
    pub const ALL: [Self; 2] = [Self::Kubeconfig, Self::Password];

    /// The entry's keys that make up this login.
    pub fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Kubeconfig => &["kubeconfig"],
            Self::Password => &["apiURL", "username", "password"],
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Kubeconfig => "kubeconfig",
            Self::Password => "password",
        }
    }
}

impl Credentials {
    /// Keeps only the login of this kind. Returns `None` if there is no such login.
    pub fn only(self, kind: LoginKind) -> Option<Self> {
        let is_wanted = |login: &Login| {
            matches!(login.method, Method::Password { .. }) == (kind == LoginKind::Password)
        };
        let first = std::iter::once(self.first)
            .chain(self.fallback)
            .find(is_wanted)?;
        Some(Self {
            first,
            fallback: None,
        })
    }

    /// Reads the keys `kubeconfig`, and `apiURL`, `username` and `password`. Either set is enough.
    pub fn from_entry<'a>(entry: impl Fn(&str) -> Option<&'a str>) -> Result<Self, Error> {
        let value = |key: &str| entry(key).filter(|value| !value.trim().is_empty());
        let kubeconfig = value("kubeconfig").map(from_kubeconfig);
        let ca = match &kubeconfig {
            Some(Ok(login)) => login.ca.clone(),
            _ => None,
        };
        let password = match (value("apiURL"), value("username"), value("password")) {
            (Some(server), Some(username), Some(password)) => {
                let method = Method::Password {
                    username: username.to_owned(),
                    password: password.into(),
                };
                Some(server_url(server, "apiURL").map(|server| Login { server, ca, method }))
            }
            _ => None,
        };
        match (kubeconfig, password) {
            (Some(Ok(first)), password) => Ok(Self {
                first,
                fallback: password.and_then(Result::ok),
            }),
            (_, Some(Ok(first))) => Ok(Self {
                first,
                fallback: None,
            }),
            (Some(Err(problem)), _) | (None, Some(Err(problem))) => {
                Err(Error::Credentials(problem))
            }
            (None, None) => Err(Error::Credentials(
                "it needs the key kubeconfig, or apiURL, username and password".into(),
            )),
        }
    }

    /// Credentials for a token. Returns `None` unless `server` is an https URL.
    pub fn bearer(server: &str, ca: Option<&str>, token: &SecretString) -> Option<Self> {
        Some(Self::of_token(
            server_url(server, "").ok()?,
            ca.map(str::to_owned),
            token,
        ))
    }

    /// Credentials for a token that trust the same CA as these. Returns `None` if these credentials
    /// are for another server.
    pub fn with_token(&self, server: &str, token: &SecretString) -> Option<Self> {
        let server = server_url(server, "").ok()?;
        let is_same = |login: &&Login| endpoint(&login.server, "") == endpoint(&server, "");
        let login = std::iter::once(&self.first)
            .chain(&self.fallback)
            .find(is_same)?;
        Some(Self::of_token(server, login.ca.clone(), token))
    }

    /// Credentials for another token, with the server and the CA of a session.
    pub fn for_same_server(session: &Session, token: &SecretString) -> Self {
        Self::of_token(session.server.clone(), session.ca.clone(), token)
    }

    fn of_token(server: Url, ca: Option<String>, token: &SecretString) -> Self {
        Self {
            first: Login {
                server,
                ca,
                method: Method::Direct(ApiCredential::Token(token.clone())),
            },
            fallback: None,
        }
    }
}

fn server_url(text: &str, place: &str) -> Result<Url, String> {
    https_url(text)
        .filter(|url| url.query().is_none())
        .ok_or_else(|| format!("{place} must be an https URL without a user name or a query"))
}

pub(super) fn current_context(config: &Value) -> Result<&Value, String> {
    match (
        &config["current-context"],
        config["contexts"].as_array().map(Vec::as_slice),
    ) {
        (Value::String(name), _) if !name.is_empty() => {
            named(config, "context", &config["current-context"])
        }
        (_, Some([only])) => Ok(&only["context"]),
        _ => Err("kubeconfig has no current-context".into()),
    }
}

pub(super) fn from_kubeconfig(text: &str) -> Result<Login, String> {
    let config =
        manifest::parse_kubeconfig(text).map_err(|_| "kubeconfig is not a YAML document")?;
    let context = current_context(&config)?;
    let cluster = named(&config, "cluster", &context["cluster"])?;
    let user = named(&config, "user", &context["user"])?;

    let server = server_url(
        cluster["server"].as_str().unwrap_or_default(),
        "the kubeconfig's server",
    )?;
    let ca = embedded(cluster, "certificate-authority-data")?;
    if ca.as_deref().is_some_and(|pem| certificates(pem).is_none()) {
        return Err("the kubeconfig's certificate-authority-data holds no PEM certificate".into());
    }
    let token = user["token"].as_str().filter(|token| !token.is_empty());
    let credential = match (
        embedded(user, "client-certificate-data")?,
        embedded(user, "client-key-data")?,
        token,
    ) {
        (Some(certificate), Some(key), _) => ApiCredential::Certificate {
            certificate,
            key: key.into(),
        },
        (_, _, Some(token)) => ApiCredential::Token(token.into()),
        _ => {
            return Err("the kubeconfig's user needs an embedded token, or an embedded client certificate and key; \
                        exec, auth-provider and file paths are never used"
                .into());
        }
    };
    Ok(Login {
        server,
        ca,
        method: Method::Direct(credential),
    })
}

/// The body of the entry called `name` in the kubeconfig's list of clusters, users or contexts.
fn named<'a>(config: &'a Value, what: &str, name: &Value) -> Result<&'a Value, String> {
    let mut entries = config[format!("{what}s")].as_array().into_iter().flatten();
    let entry = entries.find(|entry| entry["name"] == *name);
    entry
        .map(|entry| &entry[what])
        .ok_or_else(|| format!("kubeconfig lacks the {what} that it names as current"))
}

fn embedded(section: &Value, field: &str) -> Result<Option<String>, String> {
    let Some(encoded) = section[field]
        .as_str()
        .filter(|encoded| !encoded.is_empty())
    else {
        return Ok(None);
    };
    let decoded = BASE64
        .decode(encoded.split_whitespace().collect::<String>())
        .ok();
    let text = decoded.and_then(|bytes| String::from_utf8(bytes).ok());
    text.map(Some)
        .ok_or_else(|| format!("the kubeconfig's {field} is not base64-encoded PEM"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn kubeconfig(server: &str, user: Value) -> String {
        json!({
            "current-context": "admin",
            "contexts": [
                {"name": "other", "context": {"cluster": "other", "user": "other"}},
                {"name": "admin", "context": {"cluster": "prod", "user": "admin"}},
            ],
            "clusters": [
                {"name": "other", "cluster": {"server": "https://other.example.com"}},
                {"name": "prod", "cluster": {"server": server}},
            ],
            "users": [{"name": "other", "user": {"token": "other"}}, {"name": "admin", "user": user}],
        })
        .to_string()
    }

    fn read(entry: &[(&str, &str)]) -> Result<Credentials, Error> {
        Credentials::from_entry(|key| {
            entry
                .iter()
                .find(|(name, _)| *name == key)
                .map(|(_, value)| *value)
        })
    }

    const PASSWORD: [(&str, &str); 3] = [
        ("apiURL", "https://api.example.com:6443"),
        ("username", "admin"),
        ("password", "CANARY"),
    ];

    #[test]
    fn the_current_context_comes_first_and_the_password_second() {
        let config = kubeconfig("https://prod.example.com:6443", json!({"token": "CANARY"}));
        let credentials = read(&[&PASSWORD[..], &[("kubeconfig", &config)]].concat()).unwrap();
        assert_eq!(
            credentials.first.server.as_str(),
            "https://prod.example.com:6443/"
        );
        assert!(matches!(
            credentials.fallback,
            Some(Login {
                method: Method::Password { .. },
                ..
            })
        ));
        assert!(!format!("{credentials:?}").contains("CANARY"));
    }

    #[test]
    fn a_password_serves_when_the_kubeconfig_cannot() {
        let config = kubeconfig(
            "https://prod.example.com",
            json!({"exec": {"command": "oc"}}),
        );
        let credentials = read(&[&PASSWORD[..], &[("kubeconfig", &config)]].concat()).unwrap();
        assert!(matches!(credentials.first.method, Method::Password { .. }));
    }

    #[test]
    fn unusable_entries_are_explained_without_quoting_them() {
        let server = "https://prod.example.com";
        let token = || json!({"token": "CANARY"});
        let cases = [
            (
                kubeconfig(server, json!({"exec": {"command": "CANARY"}})),
                "exec, auth-provider and file paths",
            ),
            (
                kubeconfig(server, json!({"tokenFile": "/CANARY"})),
                "exec, auth-provider and file paths",
            ),
            (
                kubeconfig(
                    server,
                    json!({"client-certificate": "/a", "client-key": "/CANARY"}),
                ),
                "file paths",
            ),
            (
                kubeconfig(server, json!({"client-key-data": "CANARY!"})),
                "client-key-data is not base64",
            ),
            (
                kubeconfig("http://prod.example.com", token()),
                "must be an https URL",
            ),
            (
                kubeconfig("https://admin:CANARY@prod.example.com", token()),
                "must be an https URL",
            ),
            ("current-context: CANARY".into(), "lacks the context"),
            ("CANARY".into(), "no current-context"),
            ("token: [CANARY".into(), "not a YAML document"),
            (String::new(), "needs the key kubeconfig"),
        ];
        for (config, expected) in cases {
            let error = read(&[("kubeconfig", &config)]).unwrap_err();
            assert!(error.to_string().contains(expected), "{error}");
            assert!(!format!("{error} {error:?}").contains("CANARY"), "{error}");
        }
    }

    #[test]
    fn a_password_is_never_meant_for_plain_http() {
        let error = read(&[
            ("apiURL", "http://api.example.com"),
            PASSWORD[1],
            PASSWORD[2],
        ])
        .unwrap_err();
        assert!(
            error.to_string().contains("apiURL must be an https URL"),
            "{error}"
        );
    }
}
