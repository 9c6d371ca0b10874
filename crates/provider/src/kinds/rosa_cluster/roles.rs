//! Makes, updates and removes the IAM roles and the OIDC provider of a hosted cluster.

use serde_json::{Value, json};
use slipway_api::{Reason, short_digest};

use super::role_set::{INSTALLER, OPERATORS, RoleSet, Roles, SUPPORT, WORKER};
use super::{Cx, spec};
use crate::cloud::aws::{Iam, NewRole, Role};
use crate::cloud::cluster_manager::{ClusterManager, Dependency, OidcConfig};
use crate::kinds::cluster::{Problem, known, owner, remember, tags};

/// All that the roles are made from. IAM is read only when this changes, because its rate limit is low.
pub(super) fn digest(cx: &Cx, set: &RoleSet, oidc: &OidcConfig) -> String {
    let spec = spec(cx);
    short_digest(
        &json!([
            set,
            oidc,
            owner(cx),
            spec.tags,
            spec.permissions_boundary,
            spec.egress
        ])
        .to_string(),
    )
}

/// Makes what is missing, and brings the rest up to date.
pub(super) async fn sync(
    cx: &mut Cx,
    iam: &Iam,
    manager: &impl ClusterManager,
    set: &RoleSet,
    oidc: &OidcConfig,
) -> Result<(), Problem> {
    let (digest, wanted_tags) = (
        digest(cx, set, oidc),
        tags::with_owner(&spec(cx).tags, &owner(cx)),
    );
    if cx.at_provider.roles_digest.as_ref() == Some(&digest) {
        return Ok(());
    }
    let known = remember(cx, |known| {
        known.tag_keys.extend(wanted_tags.keys().cloned())
    })
    .await?;
    match iam.oidc_provider(&oidc.issuer).await? {
        None => {
            iam.create_oidc_provider(&oidc.issuer, &manager.thumbprint(oidc).await?, &wanted_tags)
                .await?
        }
        Some(actual) if tags::is_owned_by(&actual, &owner(cx)) => {
            let change = tags::Change::between(&actual, &wanted_tags, &known.tag_keys);
            iam.retag_oidc_provider(&oidc.issuer, &change.set, change.removed)
                .await?;
        }
        Some(_) => {}
    }
    let roles = Roles {
        cx,
        set,
        caller: &iam.caller,
        tags: &wanted_tags,
    };
    let account_roles = roles.of_account(&manager.support_principal().await?);
    for role in account_roles
        .into_iter()
        .chain(roles.of_operators(&iam.oidc_provider_arn(&oidc.issuer), &oidc.issuer))
    {
        sync_role(cx, iam, &role).await?;
    }
    remember(cx, |known| {
        known.tag_keys = wanted_tags.into_keys().collect()
    })
    .await?;
    cx.at_provider.roles_digest = Some(digest);
    Ok(())
}

async fn sync_role(cx: &Cx, iam: &Iam, wanted: &NewRole) -> Result<(), Problem> {
    let (name, known) = (&wanted.name, known(cx)?);
    let mut attached = Vec::new();
    match iam.role(name).await? {
        None => iam.create_role(wanted).await?,
        Some(role) if !tags::is_owned_by(&role.tags, &owner(cx)) => {
            let cause = format!("the IAM role {name} exists, and has another owner mark or none");
            return Err(Problem::failed(Reason::NotOurs, cause)
                .remedy("have its owner remove it, or choose another name for the cluster"));
        }
        Some(role)
            if known.id.is_none()
                && serves_another_cluster(&role, issuer_in(&wanted.trust).as_str()) =>
        {
            let cause = format!(
                "the IAM role {name} is in use, and the cluster that it was made for cannot be found"
            );
            let remedy = "give the ProviderConfig credentials that see that cluster. If it is gone, remove its roles";
            return Err(Problem::refused(Reason::ClusterMissing, cause).remedy(remedy));
        }
        Some(role) => {
            // Once there is a cluster, a trust policy that somebody has edited is left alone.
            if known.id.is_none() && issuer_in(&role.trust) != issuer_in(&wanted.trust) {
                iam.set_trust(wanted).await?;
            }
            if role.permissions_boundary != wanted.permissions_boundary {
                iam.set_boundary(wanted).await?;
            }
            let change = tags::Change::between(&role.tags, &wanted.tags, &known.tag_keys);
            iam.retag_role(name, &change.set, change.removed).await?;
            attached = iam.attached_policies(name).await?;
        }
    }
    for policy in wanted
        .policies
        .iter()
        .filter(|policy| !attached.contains(policy))
    {
        iam.attach(name, policy).await?;
    }
    Ok(())
}

/// The OIDC provider that a trust policy names. It is null for an account role.
fn issuer_in(trust: &Value) -> &Value {
    &trust["Statement"][0]["Principal"]["Federated"]
}

/// A role that is in use under another OIDC provider belongs to a cluster that these credentials do not see.
fn serves_another_cluster(role: &Role, own_provider: Option<&str>) -> bool {
    role.has_been_used && issuer_in(&role.trust).as_str() != own_provider
}

async fn are_needed_elsewhere(
    iam: &Iam,
    set: &RoleSet,
    oidc: Option<&OidcConfig>,
) -> Result<bool, Problem> {
    let own_provider = oidc.map(|oidc| iam.oidc_provider_arn(&oidc.issuer));
    for (namespace, name, ..) in OPERATORS {
        let role = iam.role(&set.operator_role(namespace, name)).await?;
        if role.is_some_and(|role| serves_another_cluster(&role, own_provider.as_deref())) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Removes what has this object's owner mark. Call it only once the cluster is gone.
pub(super) async fn remove(
    cx: &mut Cx,
    iam: &Iam,
    manager: &impl ClusterManager,
    set: &RoleSet,
    oidc: Option<&OidcConfig>,
) -> Result<(), Problem> {
    let owner = owner(cx);
    // An object that was made again has the owner mark of the roles, and may never have found their cluster.
    let keeps_roles = known(cx)?.id.is_none() && are_needed_elsewhere(iam, set, oidc).await?;
    if let Some(oidc) = oidc {
        if let Some(user) = manager.user_of(Dependency::OidcConfig(oidc)).await? {
            let cause = format!(
                "the cluster {user} still uses this cluster's OIDC configuration and roles"
            );
            let remedy = "delete that cluster, or set the RosaCluster's deletionPolicy to Orphan to leave them to it";
            return Err(Problem::failed(Reason::ClusterLeft, cause).remedy(remedy));
        }
        for (namespace, name, ..) in OPERATORS.iter().filter(|_| !keeps_roles) {
            remove_role(iam, &set.operator_role(namespace, name), &owner).await?;
        }
        if iam
            .oidc_provider(&oidc.issuer)
            .await?
            .is_some_and(|tags| tags::is_owned_by(&tags, &owner))
        {
            iam.delete_oidc_provider(&oidc.issuer).await?;
        }
        manager.delete_oidc_config(oidc).await?;
    }
    if keeps_roles {
        cx.event(
            Reason::LeftInPlace,
            "left the roles in place, because a cluster that cannot be found uses them",
        );
        return Ok(());
    }
    if let Some(user) = manager
        .user_of(Dependency::InstallerRole(&set.arns(&iam.caller).installer))
        .await?
    {
        cx.event(
            Reason::LeftInPlace,
            format!("left the account roles in place, because the cluster {user} uses them"),
        );
        return Ok(());
    }
    for role in [INSTALLER, SUPPORT, WORKER] {
        remove_role(iam, &set.account_role(role), &owner).await?;
    }
    Ok(())
}

async fn remove_role(iam: &Iam, name: &str, owner: &str) -> Result<(), Problem> {
    if iam
        .role(name)
        .await?
        .is_some_and(|role| tags::is_owned_by(&role.tags, owner))
    {
        iam.delete_role(name).await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_serves_another_cluster_only_if_it_is_in_use_under_another_provider() {
        let role = |has_been_used, principal: Value| Role {
            tags: tags::Tags::default(),
            trust: json!({"Statement": [{"Principal": principal}]}),
            permissions_boundary: None,
            has_been_used,
        };
        let old = || json!({"Federated": "old"});
        assert!(serves_another_cluster(&role(true, old()), Some("new")));
        assert!(serves_another_cluster(&role(true, old()), None));
        assert!(!serves_another_cluster(&role(true, old()), Some("old")));
        assert!(!serves_another_cluster(&role(false, old()), Some("new")));
        assert!(!serves_another_cluster(
            &role(true, json!({"AWS": "installer"})),
            None
        ));
    }
}
