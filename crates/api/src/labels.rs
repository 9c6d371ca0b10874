//! The labels that Slipway puts on the objects that it composes.

/// On every composed object, with the cluster's name as its value. It tells Slipway's objects from
/// those of other steps.
pub const CLUSTER_LABEL: &str = "slipway.crossplane.io/cluster";
/// On irreplaceable objects. It finds a claim's cluster when the cluster's name cannot be worked
/// out.
pub const CLAIM_LABEL: &str = "slipway.crossplane.io/claim";
/// The stage whose condition reports on the object.
pub const STAGE_LABEL: &str = "slipway.crossplane.io/stage";
