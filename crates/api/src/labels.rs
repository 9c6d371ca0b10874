//! The labels that Slipway puts on the objects that it composes.

/// On every composed object, with the cluster's name as its value. It tells Slipway's objects from
/// those of other steps.
pub const CLUSTER_LABEL: &str = "slipway.crossplane.io/cluster";
/// On irreplaceable objects. It finds a claim's cluster when the cluster's name cannot be worked
/// out.
pub const CLAIM_LABEL: &str = "slipway.crossplane.io/claim";
/// On an AccessGrant, with its cluster's name. It is not [`CLUSTER_LABEL`], because `slipway release`
/// would take the grant for one of the cluster's own objects.
pub const GRANT_LABEL: &str = "slipway.crossplane.io/grant-on";
/// The stage whose condition reports on the object.
pub const STAGE_LABEL: &str = "slipway.crossplane.io/stage";

/// The annotation on a claim that asks for a new admin password. Each new value asks once more.
pub const ROTATE_ANNOTATION: &str = "slipway.crossplane.io/rotate";
/// The annotation on a claim that keeps its cluster awake until the time that it names.
pub const AWAKE_UNTIL_ANNOTATION: &str = "slipway.crossplane.io/awake-until";
