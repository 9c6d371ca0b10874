//! The built-in Terraform modules, as a Workspace receives them.
//!
//! An inline Workspace holds a single file, so each module's files are joined here.

/// The first revision of both modules that recovers by itself from a failed or interrupted run.
pub const SELF_HEALING_REVISION: u32 = 3;

macro_rules! module {
    ($cloud:literal: $($file:literal),+) => {
        concat!($(include_str!(concat!("../../../../compositions/", $cloud, "/module/", $file, ".tf"))),+)
    };
}

/// Builds an Azure Red Hat OpenShift cluster and reads its admin credentials.
pub const ARO: &str = module!("aro": "versions", "variables", "cluster", "azapi", "recovery", "updates", "fixed", "guard", "outputs", "import");

/// Builds a ROSA cluster, hosted or Classic, with its IAM roles, machine pools and identity provider.
pub const ROSA: &str = module!("rosa":
    "versions", "variables", "ocm", "iam", "policies", "network", "admin", "hosted", "classic", "cluster", "pools",
    "sign_on", "fixed", "guard", "outputs", "import", "import_cluster"
);

/// The end of each module, which only OpenTofu gets: Terraform 1.5 cannot import on a condition.
pub const ARO_IMPORTS: &str = module!("aro": "import");
pub const ROSA_IMPORTS: &str = module!("rosa": "import", "import_cluster");
