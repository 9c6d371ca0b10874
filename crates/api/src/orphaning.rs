//! Whether deleting a managed resource leaves the real thing in place, as crossplane-runtime
//! decides it.

use serde_json::Value;

/// `deletionPolicy` counts only beside the default `managementPolicies`.
pub fn orphans(deletion_policy: &Value, management_policies: &Value) -> bool {
    match management_policies.as_array().map(Vec::as_slice) {
        None => deletion_policy == "Orphan",
        Some([only]) if only == "*" => deletion_policy == "Orphan",
        Some(policies) => !policies.iter().any(|policy| policy == "Delete"),
    }
}

/// Whether a claim with this `spec` has adopted a cluster that outlives it.
pub fn claim_leaves_cluster(spec: &Value) -> bool {
    spec["adopt"].is_object() && spec["adopt"]["destroyWithClaim"] != true
}

/// The same for the `spec` of an AroCluster or a RosaCluster.
pub fn object_leaves_cluster(spec: &Value) -> bool {
    let adoption = &spec["forProvider"]["adopt"];
    adoption.is_object() && adoption["destroyWithObject"] != true
}
