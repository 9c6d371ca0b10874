//! The IAM roles that a hosted cluster needs: their names, and what each allows. Their policies are
//! AWS's own.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Cx, spec};
use crate::cloud::aws::{Caller, NewRole, Partition};
use crate::cloud::cluster_manager::ClusterRoles;
use crate::kinds::cluster::tags::Tags;
use crate::kinds::cluster::{ClusterObject, Problem};

const MAX_PREFIX: usize = 32;
const MAX_ROLE_NAME: usize = 64;
pub(super) const INSTALLER: &str = "Installer";
pub(super) const SUPPORT: &str = "Support";
pub(super) const WORKER: &str = "Worker";

/// The namespace and name of an operator's credentials, its policy, and the service accounts that use its role.
pub(super) const OPERATORS: [(&str, &str, &str, &[&str]); 8] = [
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

/// The AWS account and the prefix that together name a cluster's roles.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(super) struct RoleSet {
    pub account: String,
    pub prefix: String,
}

impl RoleSet {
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

    pub fn account_role(&self, role: &str) -> String {
        format!("{}-HCP-ROSA-{role}-Role", self.prefix)
    }

    /// ROSA finds an operator's role by this name, cut as it cuts it.
    pub fn operator_role(&self, namespace: &str, name: &str) -> String {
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

/// Describes the roles as they should be.
pub(super) struct Roles<'a> {
    pub cx: &'a Cx,
    pub set: &'a RoleSet,
    pub caller: &'a Caller,
    pub tags: &'a Tags,
}

impl Roles<'_> {
    pub fn of_account(&self, support_principal: &str) -> [NewRole; 3] {
        let partition = self.caller.partition();
        // Red Hat publishes these accounts in its clients, and in no API.
        let red_hat = if partition == Partition::GovCloud {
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
                ("rosa_role_prefix", self.set.prefix.as_str()),
                ("rosa_role_type", kind),
            ];
            self.role(self.set.account_role(role), policy, trust, tags)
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

    pub fn of_operators(&self, provider_arn: &str, issuer: &str) -> [NewRole; 8] {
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
            self.role(self.set.operator_role(namespace, name), policy, trust, tags)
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
