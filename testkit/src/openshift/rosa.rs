//! A stand-in for the one admission webhook of ROSA's that concerns Slipway.
//!
//! A user may not delete a ClusterRoleBinding for a service account in a namespace that starts with
//! `openshift-`, apart from a few such as that of GitOps. Service accounts may.

use anyhow::Result;
use serde_json::json;

use super::oauth::USERS;
use crate::kube::Kube;

pub(super) async fn install(kube: &Kube) -> Result<()> {
    let (api_version, metadata) = (
        "admissionregistration.k8s.io/v1",
        json!({"name": "rosa-clusterrolebindings"}),
    );
    let rule = json!({
        "apiGroups": ["rbac.authorization.k8s.io"], "apiVersions": ["v1"],
        "resources": ["clusterrolebindings"], "operations": ["DELETE"],
    });
    let allowed = format!(
        "!request.userInfo.username.startsWith('system:serviceaccount:{USERS}:') || \
         !oldObject.?subjects.orValue([]).exists(it, it.kind == 'ServiceAccount' && \
         it.namespace.startsWith('openshift-') && it.namespace != 'openshift-gitops')"
    );
    let validation = json!({"expression": allowed, "reason": "Forbidden", "message": "ROSA does not let a user delete this"});
    let policy =
        json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [validation]});
    let binding = json!({"policyName": metadata["name"], "validationActions": ["Deny"]});
    let object = |kind: &str, spec| json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
    kube.apply_all(&[
        object("ValidatingAdmissionPolicy", policy),
        object("ValidatingAdmissionPolicyBinding", binding),
    ])
    .await
}
