//! The rights that Crossplane's chart and RBAC manager would hand out.

use serde_json::{Value, json};

use super::NAMESPACE;
use crate::kube::text;

const RBAC: &str = "rbac.authorization.k8s.io";

/// The role and binding that the RBAC manager gives a provider whose package holds these CRDs.
pub fn provider_rights(account: &str, crds: &[Value]) -> [Value; 2] {
    let own = crds.iter().flat_map(|crd| {
        let (group, plural) = (&crd["spec"]["group"], text(&crd["spec"]["names"]["plural"]));
        let verbs = ["get", "list", "watch", "create", "update", "patch"];
        [
            json!({"apiGroups": [group], "resources": [plural, format!("{plural}/status")], "verbs": verbs}),
            json!({"apiGroups": [group], "resources": [format!("{plural}/finalizers")], "verbs": ["update"]}),
        ]
    });
    let common = json!({"apiGroups": ["", "coordination.k8s.io"], "resources": ["secrets", "configmaps", "events", "leases"], "verbs": ["*"]});
    let (name, rules) = (
        format!("crossplane:provider:{account}:system"),
        Value::from_iter(own.chain([common])),
    );
    [
        json!({"apiVersion": format!("{RBAC}/v1"), "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules}),
        binding(&name, &name, account),
    ]
}

/// Binds a ClusterRole to a ServiceAccount in Crossplane's namespace.
pub(super) fn binding(name: &str, role: &str, account: &str) -> Value {
    json!({
        "apiVersion": format!("{RBAC}/v1"),
        "kind": "ClusterRoleBinding",
        "metadata": {"name": name},
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "namespace": NAMESPACE, "name": account}],
    })
}
