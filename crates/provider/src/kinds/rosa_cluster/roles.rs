//! The IAM roles and the OIDC provider of a hosted cluster. Their policies are AWS's own.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use slipway_api::{Reason, short_digest};

use super::{Cx, spec};
use crate::cloud::aws::{Caller, Iam, NewRole, Role};
use crate::cloud::cluster_manager::{ClusterManager, ClusterRoles, Dependency, OidcConfig};
use crate::kinds::cluster::tags::{self, Tags};
use crate::kinds::cluster::{ClusterObject, Problem, known, owner, remember};

const MAX_PREFIX: usize = 32;
const MAX_ROLE_NAME: usize = 64;
const INSTALLER: &str = "Installer";
const SUPPORT: &str = "Support";
const WORKER: &str = "Worker";
const GOV_CLOUD: &str = "aws-us-gov";

/// The namespace and name of an operator's credentials, its policy, and the service accounts that use its role.
const OPERATORS: [(&str, &str, &str, &[&str]); 8] = [
    (
        "kube-system",
        "capa-controller-manager",
        "NodePoolManagement",
        &["capa-controller-manager"],
    ),
    (
        "kube-system",
        "control-plane-operator",
        "ControlPlaneOperator",
        &["control-plane-operator"],
    ),
    (
        "kube-system",
        "kms-provider",
        "KMSProvider",
        &["kms-provider"],
    ),
    (
        "kube-system",
        "kube-controller-manager",
        "KubeController",
        &["kube-controller-manager"],
    ),
    (
        "openshift-cloud-network-config-controller",
        "cloud-credentials",
        "CloudNetworkConfigOperator",
        &["cloud-network-config-controller"],
    ),
    (
        "openshift-cluster-csi-drivers",
        "ebs-cloud-credentials",
        "AmazonEBSCSIDriverOperator",
        &[
            "aws-ebs-csi-driver-operator",
            "aws-ebs-csi-driver-controller-sa",
        ],
    ),
    (
        "openshift-image-registry",
        "installer-cloud-credentials",
        "ImageRegistryOperator",
        &["cluster-image-registry-operator", "registry"],
    ),
    (
        "openshift-ingress-operator",
        "cloud-credentials",
        "IngressOperator",
        &["ingress-operator"],
    ),
];

/// Where a cluster's roles are.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(super) struct Place {
    pub account: String,
    pub prefix: String,
}

impl Place {
    pub fn wanted(cx: &Cx, account: &str) -> Result<Self, Problem> {
        let prefix = spec(cx)
            .role_prefix
            .clone()
            .unwrap_or_else(|| cx.resource.external_name());
        if prefix.len() > MAX_PREFIX {
            let remedy = format!("set it to at most {MAX_PREFIX} characters");
            return Err(Problem::invalid(
                "rolePrefix",
                "is not set, and the cluster's name is too long for it",
                remedy,
            ));
        }
        Ok(Self {
            account: account.to_owned(),
            prefix,
        })
    }

    fn account_role(&self, role: &str) -> String {
        format!("{}-HCP-ROSA-{role}-Role", self.prefix)
    }

    /// ROSA finds an operator's role by this name, cut as it cuts it.
    fn operator_role(&self, namespace: &str, name: &str) -> String {
        format!("{}-{namespace}-{name}", self.prefix)
            .chars()
            .take(MAX_ROLE_NAME)
            .collect()
    }

    pub fn arns(&self, caller: &Caller) -> ClusterRoles {
        let [installer, support, worker] = [INSTALLER, SUPPORT, WORKER]
            .map(|role| caller.arn_of(&format!("role/{}", self.account_role(role))));
        ClusterRoles {
            installer,
            support,
            worker,
            operator_prefix: self.prefix.clone(),
        }
    }
}

/// All that the roles are made from. IAM is read only when this changes, because its rate limit is low.
pub(super) fn digest(cx: &Cx, place: &Place, oidc: &OidcConfig) -> String {
    let spec = spec(cx);
    short_digest(
        &json!([
            place,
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
    place: &Place,
    oidc: &OidcConfig,
) -> Result<(), Problem> {
    let (digest, wanted_tags) = (
        digest(cx, place, oidc),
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
        place,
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
    place: &Place,
    oidc: Option<&OidcConfig>,
) -> Result<bool, Problem> {
    let own_provider = oidc.map(|oidc| iam.oidc_provider_arn(&oidc.issuer));
    for (namespace, name, ..) in OPERATORS {
        let role = iam.role(&place.operator_role(namespace, name)).await?;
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
    place: &Place,
    oidc: Option<&OidcConfig>,
) -> Result<(), Problem> {
    let owner = owner(cx);
    // An object that was made again has the owner mark of the roles, and may never have found their cluster.
    let keeps_roles = known(cx)?.id.is_none() && are_needed_elsewhere(iam, place, oidc).await?;
    if let Some(oidc) = oidc {
        if let Some(user) = manager.user_of(Dependency::OidcConfig(oidc)).await? {
            let cause = format!(
                "the cluster {user} still uses this cluster's OIDC configuration and roles"
            );
            let remedy = "delete that cluster, or set the RosaCluster's deletionPolicy to Orphan to leave them to it";
            return Err(Problem::failed(Reason::ClusterLeft, cause).remedy(remedy));
        }
        for (namespace, name, ..) in OPERATORS.iter().filter(|_| !keeps_roles) {
            remove_role(iam, &place.operator_role(namespace, name), &owner).await?;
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
        .user_of(Dependency::InstallerRole(
            &place.arns(&iam.caller).installer,
        ))
        .await?
    {
        cx.event(
            Reason::LeftInPlace,
            format!("left the account roles in place, because the cluster {user} uses them"),
        );
        return Ok(());
    }
    for role in [INSTALLER, SUPPORT, WORKER] {
        remove_role(iam, &place.account_role(role), &owner).await?;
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

/// Describes the roles as they should be.
struct Roles<'a> {
    cx: &'a Cx,
    place: &'a Place,
    caller: &'a Caller,
    tags: &'a Tags,
}

impl Roles<'_> {
    fn of_account(&self, support_principal: &str) -> [NewRole; 3] {
        let partition = self.caller.partition();
        // Red Hat publishes these accounts in its clients, and in no API.
        let red_hat = if partition == GOV_CLOUD {
            "448648337690"
        } else {
            "710019948333"
        };
        let installer =
            format!("arn:{partition}:iam::{red_hat}:role/RH-Managed-OpenShift-Installer");
        let role = |role: &str, kind: &str, policy: &str, principal: Value| {
            let trust =
                json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": principal});
            let tags = [
                ("rosa_role_prefix", self.place.prefix.as_str()),
                ("rosa_role_type", kind),
            ];
            self.role(self.place.account_role(role), policy, trust, tags)
        };
        let mut worker = role(
            WORKER,
            "instance_worker",
            "WorkerInstance",
            json!({"Service": "ec2.amazonaws.com"}),
        );
        // Without egress, nodes pull OpenShift from Red Hat's mirror in ECR.
        let registry =
            format!("arn:{partition}:iam::aws:policy/AmazonEC2ContainerRegistryReadOnly");
        worker
            .policies
            .extend(spec(self.cx).egress.map(|_| registry));
        [
            role(
                INSTALLER,
                "installer",
                "Installer",
                json!({"AWS": installer}),
            ),
            role(
                SUPPORT,
                "support",
                "SRESupport",
                json!({"AWS": support_principal}),
            ),
            worker,
        ]
    }

    fn of_operators(&self, provider_arn: &str, issuer: &str) -> [NewRole; 8] {
        OPERATORS.map(|(namespace, name, policy, accounts)| {
            let subjects = Vec::from_iter(
                accounts
                    .iter()
                    .map(|account| format!("system:serviceaccount:{namespace}:{account}")),
            );
            let trust = json!({
                "Effect": "Allow",
                "Action": "sts:AssumeRoleWithWebIdentity",
                "Principal": {"Federated": provider_arn},
                "Condition": {"StringEquals": {format!("{issuer}:sub"): subjects}},
            });
            let tags = [("operator_namespace", namespace), ("operator_name", name)];
            self.role(
                self.place.operator_role(namespace, name),
                policy,
                trust,
                tags,
            )
        })
    }

    fn role(
        &self,
        name: String,
        policy: &str,
        trust: Value,
        own_tags: [(&str, &str); 2],
    ) -> NewRole {
        let common = [
            "red-hat-managed",
            "rosa_hcp_policies",
            "rosa_managed_policies",
        ]
        .map(|key| (key, "true"));
        let mut tags = self.tags.clone();
        tags.extend(
            common
                .into_iter()
                .chain(own_tags)
                .map(|(key, value)| (key.to_owned(), value.to_owned())),
        );
        NewRole {
            name,
            trust: json!({"Version": "2012-10-17", "Statement": [trust]}),
            tags,
            permissions_boundary: spec(self.cx).permissions_boundary.clone(),
            policies: vec![format!(
                "arn:{}:iam::aws:policy/service-role/ROSA{policy}Policy",
                self.caller.partition()
            )],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_serves_another_cluster_only_if_it_is_in_use_under_another_provider() {
        let role = |has_been_used, principal: Value| Role {
            tags: Tags::default(),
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
