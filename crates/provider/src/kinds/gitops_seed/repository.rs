//! The repository's address, and its credential.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use serde_json::{Value, json};
use slipway_api::names::{GitUrlProblem, git_url_problem, is_plain_git_text as is_plain};
use slipway_api::provider::{GitOpsSeedParameters, SecretRef};
use slipway_api::{Reason, pem, short_digest};

use super::manifests;
use crate::Error;

/// The keys that authenticate to the repository. A Secret needs one of them.
const AUTH_KEYS: [&str; 5] = [
    "password",
    "bearerToken",
    "sshPrivateKey",
    "githubAppPrivateKey",
    "tlsClientCertKey",
];
/// The other keys that are sent to the cluster. All remaining keys stay on the hub. `project` would
/// hide the credential from the ApplicationSet, and a Secret may hold values that the cluster must
/// not see.
const OPTION_KEYS: [&str; 9] = [
    "username",
    "githubAppID",
    "githubAppInstallationID",
    "githubAppEnterpriseBaseUrl",
    "tlsClientCertData",
    "forceHttpBasicAuth",
    "enableLfs",
    "proxy",
    "noProxy",
];

/// Refuses text that Argo CD would read as a template or a pattern, and a secret in the address. No
/// message quotes the refused text.
pub(super) fn check(spec: &GitOpsSeedParameters) -> Result<(), Error> {
    let refuse = |field: &str, rule: &str| {
        Err(Error::refused(
            Reason::InvalidSpec,
            format!("spec.forProvider.{field} {rule}"),
        ))
    };
    let repository = &spec.repository;
    if let Some(problem) = git_url_problem(&repository.url) {
        let rule = match problem {
            GitUrlProblem::NotAnAddress => {
                "must be a Git address, such as https://git.example.com/fleet.git"
            }
            GitUrlProblem::HoldsCredential => {
                "must hold no user name, password or token, as anyone who reads ManifestWorks sees it; \
                 use credentialsSecretRef"
            }
        };
        return refuse("repository.url", rule);
    }
    if !repository.revision.as_deref().is_none_or(is_plain) {
        return refuse(
            "repository.revision",
            "must be a branch, tag or commit, without spaces or braces",
        );
    }
    let path = repository.path.trim_end_matches('/');
    let is_folder = |name: &str| {
        !matches!(name, "" | "." | "..") && is_plain(name) && !name.contains(['*', '?', '[', '\\'])
    };
    if path != "." && !path.split('/').all(is_folder) {
        return refuse(
            "repository.path",
            "must be a folder from the repository's root, without patterns, spaces or ..",
        );
    }
    if !repository
        .ca_bundle
        .as_deref()
        .is_none_or(pem::is_certificates)
    {
        return refuse(
            "repository.caBundle",
            "must be PEM certificates, and no key",
        );
    }
    if !repository
        .known_hosts
        .as_deref()
        .is_none_or(pem::is_known_hosts)
    {
        return refuse(
            "repository.knownHosts",
            "must be lines as ssh-keyscan prints them",
        );
    }
    if repository.credentials_secret_ref.is_some() && spec.credentials.is_none() {
        return refuse(
            "credentials",
            "must name the cluster's Vault entry, to deliver the repository's credential with",
        );
    }
    Ok(())
}

/// A repository's credential, ready to be delivered.
pub(super) struct Credential {
    /// The Secret that Argo CD reads.
    pub secret: Value,
    /// Changes whenever the credential may have changed. It is stored in an annotation, so it is
    /// made from the source's version. A hash of the values would let someone guess a password.
    pub stamp: String,
}

impl Credential {
    pub fn new(url: &str, name: &SecretRef, source: Option<Secret>) -> Result<Self, Error> {
        let unusable = |problem: String| {
            Error::failed(
                Reason::RepositoryCredentialUnusable,
                format!("Secret {name}, the repository's credential, {problem}"),
            )
        };
        let source = source
            .ok_or_else(|| unusable("does not exist; the platform team must create it".into()))?;
        let version = [source.uid(), source.resource_version()]
            .map(Option::unwrap_or_default)
            .join("/");
        let stamp = short_digest(&format!("{version}/{url}"));

        let mut data = source.data.unwrap_or_default();
        data.retain(|key, value| {
            !value.0.is_empty()
                && AUTH_KEYS
                    .iter()
                    .chain(&OPTION_KEYS)
                    .any(|known| known == key)
        });
        for value in data.values_mut() {
            if let Ok(text) = slipway_api::text::decode(&value.0) {
                value.0 = text.into_owned().into_bytes();
            }
        }
        if !AUTH_KEYS.iter().any(|&key| data.contains_key(key)) {
            return Err(unusable(format!(
                "needs one of the keys {}",
                AUTH_KEYS.join(", ")
            )));
        }
        data.extend(
            [("type", "git"), ("url", url)]
                .map(|(key, value)| (key.into(), ByteString(value.into()))),
        );
        let mut secret = manifests::repository_secret();
        secret["metadata"]["labels"] = json!({"argocd.argoproj.io/secret-type": "repository"});
        secret["data"] = json!(data);
        Ok(Self { secret, stamp })
    }
}

#[cfg(test)]
mod tests {
    use slipway_api::provider::GitRepository;

    use super::*;

    const URL: &str = "https://git.example.com/fleet.git";

    fn checked(url: &str, revision: &str, path: &str) -> Result<(), Error> {
        let repository = GitRepository {
            url: url.into(),
            revision: Some(revision.into()),
            path: path.into(),
            ..Default::default()
        };
        check(&GitOpsSeedParameters {
            repository,
            ..Default::default()
        })
    }

    #[test]
    fn ordinary_addresses_and_folders_pass() {
        for url in [
            URL,
            "ssh://git@git.example.com:2222/fleet.git",
            "git@git.example.com:platform/fleet.git",
        ] {
            for path in [
                ".",
                "clusters/team-a/rosa/prod",
                "clusters/",
                ".hidden/a..b",
            ] {
                assert_eq!(checked(url, "release/1.2", path), Ok(()));
            }
        }
    }

    #[test]
    fn a_secret_in_the_address_is_refused_and_not_repeated() {
        for url in [
            "https://bot:CANARY@host/x",
            "https://CANARY@host/x",
            "ssh://git:CANARY@host/x",
            "https://host/x?t=CANARY",
        ] {
            let message = checked(url, "HEAD", "a").unwrap_err().message;
            assert!(
                message.contains("repository.url") && !message.contains("CANARY"),
                "{message}"
            );
        }
    }

    #[test]
    fn text_cannot_become_a_template_or_a_pattern() {
        assert!(checked("https://host/{{.path.path}}", "HEAD", "a").is_err());
        assert!(checked(URL, "{{.path.path}}", "a").is_err());
        for path in [
            "clusters/*",
            "a/?",
            "a/[a-z]",
            "a/{b,c}",
            "../a",
            "/a",
            "/",
            "a//b",
            "a\nb",
            "./a",
        ] {
            assert!(
                checked(URL, "HEAD", path)
                    .unwrap_err()
                    .message
                    .contains("repository.path"),
                "{path}"
            );
        }
    }

    #[test]
    fn only_argo_cds_keys_leave_the_hub_and_the_address_is_the_specs() {
        let name = SecretRef {
            namespace: "a".into(),
            name: "b".into(),
        };
        let credential = |keys: &[&str]| {
            let data = keys
                .iter()
                .map(|&key| (key.into(), ByteString("x".into())))
                .collect();
            Credential::new(
                "u",
                &name,
                Some(Secret {
                    data: Some(data),
                    ..Secret::default()
                }),
            )
        };
        let secret = credential(&["password", "project", "unrelated", "url"])
            .unwrap()
            .secret;
        assert_eq!(
            secret["data"],
            json!({"password": "eA==", "type": "Z2l0", "url": "dQ=="})
        );
        assert!(credential(&["username", "token"]).is_err());
    }
}
