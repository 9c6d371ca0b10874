//! The built-in Terraform modules, as a Workspace receives them.
//!
//! An inline Workspace holds a single file, so each module's files are joined here.

macro_rules! module {
    ($cloud:literal: $($file:literal),+) => {
        concat!($(include_str!(concat!("../../compositions/", $cloud, "/module/", $file, ".tf"))),+)
    };
}

/// Builds an Azure Red Hat OpenShift cluster and reads its admin credentials.
pub const ARO: &str = module!("aro": "versions", "variables", "cluster", "credentials", "fixed", "guard", "outputs");

/// Builds a ROSA cluster, hosted or Classic, with its IAM roles, machine pools and identity provider.
pub const ROSA: &str = module!("rosa":
    "versions", "variables", "ocm", "iam", "policies", "network", "hosted", "classic", "cluster", "pools", "sign_on",
    "fixed", "guard", "outputs"
);
