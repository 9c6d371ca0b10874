//! Generates the CompositeResourceDefinition of `ClusterAccess`.

use serde_json::{Value, json};

use super::{
    COMPOSITE_KIND, ClusterAccessSpec, ClusterAccessStatus, FOLLOWS_THE_PLATFORM, KIND, PLURAL,
    SLUG,
};
use crate::shape::schema_of;
use crate::xrd::{ACCEPTED_COLUMN, Names, of_claim};

const NAMED_CLUSTER: &str = "self.spec.clusterRef.kind + '/' + self.spec.clusterRef.name";

/// The JSON Schema of a spec, which may name a cluster of any of these kinds.
pub fn spec_schema<'a>(kinds: impl IntoIterator<Item = &'a crate::claim::ClaimApi>) -> Value {
    let mut spec = schema_of::<ClusterAccessSpec>();
    spec["properties"]["clusterRef"]["properties"]["kind"]["enum"] =
        kinds.into_iter().map(|api| api.kind).collect();
    spec
}

pub fn definition<'a>(kinds: impl IntoIterator<Item = &'a crate::claim::ClaimApi>) -> Value {
    let mut spec = spec_schema(kinds);
    spec["properties"]["endsAt"]["format"] = "date-time".into();
    spec["properties"]["namespaces"]["x-kubernetes-list-type"] = "set".into();
    spec["properties"]["deliverTo"]["x-kubernetes-validations"] = json!([{
        "rule": "has(self.secretName) || (has(self.vault) && self.vault)",
        "message": "names no place: set secretName, vault: true, or both",
    }]);
    // Crossplane adds these fields. It writes `compositionRevisionRef` itself, and heeds it only
    // under `Manual`.
    let refusal = |field: &str, rule: &str| {
        let message = format!("{FOLLOWS_THE_PLATFORM}: remove it");
        json!({"rule": rule, "fieldPath": format!(".{field}"), "reason": "FieldValueForbidden", "message": message})
    };
    spec["x-kubernetes-validations"] = json!([
        refusal(
            "compositionUpdatePolicy",
            "!has(self.compositionUpdatePolicy) || self.compositionUpdatePolicy == 'Automatic'"
        ),
        refusal(
            "compositionRevisionSelector",
            "!has(self.compositionRevisionSelector)"
        ),
    ]);
    // An edit that was admitted before the status arrived can always be undone.
    let keeps_its_cluster = json!({
        "rule": format!(
            "!has(oldSelf.status) || !has(oldSelf.status.cluster) || self.spec.clusterRef == oldSelf.spec.clusterRef || \
             {NAMED_CLUSTER} == oldSelf.status.cluster"
        ),
        "fieldPath": ".spec.clusterRef",
        "reason": "FieldValueForbidden",
        "message": "cannot be changed, because a grant belongs to one cluster: make another ClusterAccess",
    });
    let names = Names {
        kind: KIND,
        composite_kind: COMPOSITE_KIND,
        plural: PLURAL,
        slug: SLUG,
    };
    let description = "A role on a cluster of this namespace, delivered as a kubeconfig with a short-lived token.";
    let columns = [
        ("CLUSTER", ".spec.clusterRef.name"),
        ("ROLE", ".spec.role"),
        ("PHASE", ".status.phase"),
        ACCEPTED_COLUMN,
        ("EXPIRES", ".status.expiresAt"),
        ("ENDS", ".status.endsAt"),
    ];
    of_claim(
        &names,
        description,
        &columns,
        [spec, schema_of::<ClusterAccessStatus>()],
        vec![keeps_its_cluster],
    )
}
