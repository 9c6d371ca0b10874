//! The calls to IAM: roles, their policies, and OIDC providers.

use std::collections::BTreeMap;
use std::sync::Arc;

use aws_sdk_iam::config::http::HttpResponse;
use aws_sdk_iam::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_iam::types::Tag;
use serde_json::Value;

use super::{Caller, cloud_error};
use crate::cloud::http::Http;
use crate::cloud::{CloudError, ErrorKind};

type Tags = BTreeMap<String, String>;

#[derive(Clone)]
pub(crate) struct Iam {
    client: aws_sdk_iam::Client,
    http: Arc<Http>,
    pub caller: Caller,
}

pub(crate) struct Role {
    pub tags: Tags,
    pub trust: Value,
    pub permissions_boundary: Option<String>,
    pub has_been_used: bool,
}

/// A role as it should be.
pub(crate) struct NewRole {
    pub name: String,
    pub trust: Value,
    pub tags: Tags,
    pub permissions_boundary: Option<String>,
    /// The ARNs of its managed policies.
    pub policies: Vec<String>,
}

impl Iam {
    pub(super) fn new(client: aws_sdk_iam::Client, http: Arc<Http>, caller: Caller) -> Self {
        Self {
            client,
            http,
            caller,
        }
    }

    pub async fn role(&self, name: &str) -> Result<Option<Role>, CloudError> {
        let found = self.client.get_role().role_name(name).send().await;
        let found = unless_absent(self.result(found, "read the role", name))?;
        Ok(found.and_then(|found| found.role).map(|role| {
            // IAM escapes the document as a URL's query would be.
            let document = format!(
                "={}",
                role.assume_role_policy_document().unwrap_or_default()
            );
            let document = url::form_urlencoded::parse(document.as_bytes()).next();
            Role {
                tags: from_sdk(role.tags()),
                trust: document
                    .and_then(|(_, text)| serde_json::from_str(&text).ok())
                    .unwrap_or_default(),
                permissions_boundary: role
                    .permissions_boundary
                    .and_then(|it| it.permissions_boundary_arn),
                has_been_used: role
                    .role_last_used
                    .is_some_and(|used| used.last_used_date.is_some()),
            }
        }))
    }

    /// The role's policies are not attached yet.
    pub async fn create_role(&self, role: &NewRole) -> Result<(), CloudError> {
        let request = self.client.create_role().role_name(&role.name);
        let request = request
            .assume_role_policy_document(role.trust.to_string())
            .set_permissions_boundary(role.permissions_boundary.clone())
            .set_tags(Some(to_sdk(&role.tags)));
        self.result(request.send().await, "create the role", &role.name)
            .map(drop)
    }

    pub async fn set_trust(&self, role: &NewRole) -> Result<(), CloudError> {
        let request = self
            .client
            .update_assume_role_policy()
            .role_name(&role.name);
        let sent = request.policy_document(role.trust.to_string()).send().await;
        self.result(sent, "change the trust policy of the role", &role.name)
            .map(drop)
    }

    pub async fn set_boundary(&self, role: &NewRole) -> Result<(), CloudError> {
        let (name, action) = (&role.name, "change the permissions boundary of the role");
        match &role.permissions_boundary {
            Some(arn) => {
                let request = self.client.put_role_permissions_boundary().role_name(name);
                self.result(request.permissions_boundary(arn).send().await, action, name)
                    .map(drop)
            }
            None => {
                let request = self
                    .client
                    .delete_role_permissions_boundary()
                    .role_name(name);
                self.result(request.send().await, action, name).map(drop)
            }
        }
    }

    pub async fn retag_role(
        &self,
        name: &str,
        set: &Tags,
        removed: Vec<String>,
    ) -> Result<(), CloudError> {
        if !removed.is_empty() {
            let sent = self
                .client
                .untag_role()
                .role_name(name)
                .set_tag_keys(Some(removed))
                .send()
                .await;
            self.result(sent, "untag the role", name)?;
        }
        if !set.is_empty() {
            let sent = self
                .client
                .tag_role()
                .role_name(name)
                .set_tags(Some(to_sdk(set)))
                .send()
                .await;
            self.result(sent, "tag the role", name)?;
        }
        Ok(())
    }

    /// A role has at most 25 policies, so they fit one page.
    pub async fn attached_policies(&self, role: &str) -> Result<Vec<String>, CloudError> {
        let list = self
            .client
            .list_attached_role_policies()
            .role_name(role)
            .send()
            .await;
        let policies = self
            .result(list, "list the policies of the role", role)?
            .attached_policies;
        Ok(policies
            .into_iter()
            .flatten()
            .filter_map(|policy| policy.policy_arn)
            .collect())
    }

    pub async fn attach(&self, role: &str, policy: &str) -> Result<(), CloudError> {
        let sent = self
            .client
            .attach_role_policy()
            .role_name(role)
            .policy_arn(policy)
            .send()
            .await;
        self.result(sent, "attach a policy to the role", role)
            .map(drop)
    }

    /// Takes the role's policies off it first, as IAM demands.
    pub async fn delete_role(&self, name: &str) -> Result<(), CloudError> {
        for policy in self.attached_policies(name).await? {
            let sent = self
                .client
                .detach_role_policy()
                .role_name(name)
                .policy_arn(policy)
                .send()
                .await;
            unless_absent(self.result(sent, "detach a policy from the role", name))?;
        }
        let sent = self.client.delete_role().role_name(name).send().await;
        unless_absent(self.result(sent, "delete the role", name)).map(drop)
    }

    /// The tags of the OIDC provider for an issuer, if there is one.
    pub async fn oidc_provider(&self, issuer: &str) -> Result<Option<Tags>, CloudError> {
        let request = self
            .client
            .get_open_id_connect_provider()
            .open_id_connect_provider_arn(self.oidc_provider_arn(issuer));
        let found =
            unless_absent(self.result(request.send().await, "read the OIDC provider", issuer))?;
        Ok(found.map(|provider| from_sdk(provider.tags())))
    }

    pub async fn create_oidc_provider(
        &self,
        issuer: &str,
        thumbprint: &str,
        tags: &Tags,
    ) -> Result<(), CloudError> {
        let request = self
            .client
            .create_open_id_connect_provider()
            .url(format!("https://{issuer}"));
        let request = request
            .client_id_list("openshift")
            .client_id_list("sts.amazonaws.com")
            .thumbprint_list(thumbprint)
            .set_tags(Some(to_sdk(tags)));
        self.result(request.send().await, "create the OIDC provider", issuer)
            .map(drop)
    }

    pub async fn retag_oidc_provider(
        &self,
        issuer: &str,
        set: &Tags,
        removed: Vec<String>,
    ) -> Result<(), CloudError> {
        let arn = self.oidc_provider_arn(issuer);
        if !removed.is_empty() {
            let request = self
                .client
                .untag_open_id_connect_provider()
                .open_id_connect_provider_arn(&arn);
            self.result(
                request.set_tag_keys(Some(removed)).send().await,
                "untag the OIDC provider",
                issuer,
            )?;
        }
        if !set.is_empty() {
            let request = self
                .client
                .tag_open_id_connect_provider()
                .open_id_connect_provider_arn(&arn);
            self.result(
                request.set_tags(Some(to_sdk(set))).send().await,
                "tag the OIDC provider",
                issuer,
            )?;
        }
        Ok(())
    }

    pub async fn delete_oidc_provider(&self, issuer: &str) -> Result<(), CloudError> {
        let request = self
            .client
            .delete_open_id_connect_provider()
            .open_id_connect_provider_arn(self.oidc_provider_arn(issuer));
        unless_absent(self.result(request.send().await, "delete the OIDC provider", issuer))
            .map(drop)
    }

    /// The ARN is worked out, because listing every provider of an account gets it throttled.
    pub fn oidc_provider_arn(&self, issuer: &str) -> String {
        self.caller.arn_of(&format!("oidc-provider/{issuer}"))
    }

    fn result<T, E: ProvideErrorMetadata>(
        &self,
        result: Result<T, SdkError<E, HttpResponse>>,
        action: &str,
        name: &str,
    ) -> Result<T, CloudError> {
        result.map_err(|error| cloud_error(&self.http, &format!("{action} {name}"), &error))
    }
}

fn unless_absent<T>(result: Result<T, CloudError>) -> Result<Option<T>, CloudError> {
    match result {
        Err(error) if error.kind == ErrorKind::NotFound && error.code == "NoSuchEntity" => Ok(None),
        result => result.map(Some),
    }
}

fn from_sdk(tags: &[Tag]) -> Tags {
    tags.iter()
        .map(|tag| (tag.key.clone(), tag.value.clone()))
        .collect()
}

fn to_sdk(tags: &Tags) -> Vec<Tag> {
    tags.iter()
        .filter_map(|(key, value)| Tag::builder().key(key).value(value).build().ok())
        .collect()
}
