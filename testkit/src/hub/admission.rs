//! The rights that the hub's webhooks demand of whoever writes a ManagedCluster, as an admission
//! policy.

use serde_json::{Value, json};

const NAME: &str = "managed-cluster-webhook";

pub(super) fn policy() -> [Value; 2] {
    let set_of = |object: &str| {
        format!(
            "{object}.metadata.?labels[?'cluster.open-cluster-management.io/clusterset'].orValue('default')"
        )
    };
    let may_join = |set: &str| {
        format!(
            "authorizer.group('cluster.open-cluster-management.io').resource('managedclustersets')\
             .subresource('join').name({set}).check('create').allowed()"
        )
    };
    let (new, old) = (set_of("object"), set_of("oldObject"));
    let join = format!(
        "oldObject == null ? {} : ({new} == {old} || ({} && {}))",
        may_join(&new),
        may_join(&new),
        may_join(&old)
    );
    let accept = "!object.?spec.?hubAcceptsClient.orValue(false) \
                  || (oldObject != null && oldObject.?spec.?hubAcceptsClient.orValue(false)) \
                  || authorizer.group('register.open-cluster-management.io').resource('managedclusters')\
                  .subresource('accept').name(object.metadata.name).check('update').allowed()";
    let rule = json!({
        "apiGroups": ["cluster.open-cluster-management.io"],
        "apiVersions": ["v1"],
        "resources": ["managedclusters"],
        "operations": ["CREATE", "UPDATE"],
    });
    // One expression may ask the authorizer only twice, so the two rules stay apart.
    let validations = json!([
        {"expression": accept, "reason": "Forbidden", "message": "the user cannot update the HubAcceptsClient field"},
        {"expression": join, "reason": "Forbidden", "message": "the user cannot add or remove a ManagedCluster to or from the ManagedClusterSet"},
    ]);
    let object = |kind: &str, spec: Value| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": NAME}, "spec": spec});
    [
        object(
            "ValidatingAdmissionPolicy",
            json!({"matchConstraints": {"resourceRules": [rule]}, "validations": validations}),
        ),
        object(
            "ValidatingAdmissionPolicyBinding",
            json!({"policyName": NAME, "validationActions": ["Deny"]}),
        ),
    ]
}
