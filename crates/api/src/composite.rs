//! How Crossplane links a claim, its cluster-scoped composite and the composed objects.
//!
//! Crossplane 2 calls claims legacy. A namespaced composite keeps these links elsewhere, so no
//! other module spells them.

use serde_json::{Value, json};

use crate::claim::API_VERSION;

/// In a composite's spec: the claim that it serves. Only Crossplane writes it, so no tenant can
/// forge it.
pub const CLAIM_REF: &str = "claimRef";
/// In a composite's spec: every object that Crossplane believes it has composed.
pub const RESOURCE_REFS: &str = "resourceRefs";
/// In a claim's spec: its composite.
pub const RESOURCE_REF: &str = "resourceRef";

/// Crossplane puts this label on a composite and on all that it composes.
pub const CLAIM_NAMESPACE_LABEL: &str = "crossplane.io/claim-namespace";
/// The same, for the claim's name.
pub const CLAIM_NAME_LABEL: &str = "crossplane.io/claim-name";

/// The annotation with an object's key. Crossplane fails a composite that refers to an object without it.
pub const KEY_ANNOTATION: &str = "crossplane.io/composition-resource-name";

/// The fields that Crossplane adds to the spec of a claim or of its composite.
pub const CROSSPLANE_FIELDS: [&str; 11] = [
    CLAIM_REF,
    "compositeDeletePolicy",
    "compositionRef",
    "compositionRevisionRef",
    "compositionRevisionSelector",
    "compositionSelector",
    "compositionUpdatePolicy",
    "publishConnectionDetailsTo",
    RESOURCE_REF,
    RESOURCE_REFS,
    "writeConnectionSecretToRef",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClaimRef<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
}

impl<'a> ClaimRef<'a> {
    /// The claim that a composite serves.
    pub fn of(composite: &'a Value) -> Option<Self> {
        let reference = &composite["spec"][CLAIM_REF];
        Some(Self {
            namespace: reference["namespace"].as_str()?,
            name: reference["name"].as_str()?,
        })
    }

    /// The part of a composite's spec that binds it to this claim.
    pub fn binding(self, kind: &str) -> Value {
        json!({CLAIM_REF: {"apiVersion": API_VERSION, "kind": kind, "namespace": self.namespace, "name": self.name}})
    }
}

/// The kind of the claim that a composite serves.
pub fn claim_kind(composite: &Value) -> Option<&str> {
    composite["spec"][CLAIM_REF]["kind"].as_str()
}

/// The name of the composite that a claim says it has. A tenant can write this, so check it with
/// [`ClaimRef::of`].
pub fn name_in(claim: &Value) -> Option<&str> {
    claim["spec"][RESOURCE_REF]["name"].as_str()
}

/// The references to all that a composite has composed.
pub fn resource_refs(composite: &Value) -> &[Value] {
    composite["spec"][RESOURCE_REFS]
        .as_array()
        .map_or(&[], Vec::as_slice)
}
