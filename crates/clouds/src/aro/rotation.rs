//! Whether Azure has the service principal that the tenant's Secret holds now.

use schemars::JsonSchema;
use serde::Serialize;
use slipway_api::claim::Rotation;
use slipway_api::{Diagnostics, Reason, short_digest};
use slipway_engine::layout::Context;

use super::outputs::PRINCIPAL_DIGEST;

/// The claim's `status.servicePrincipal`.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// Whether Azure has the principal that the tenant's Secret holds.
    rotation: Rotation,
    /// The resourceVersion of that Secret, once Azure has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    applied_secret_version: Option<String>,
}

/// `None` until the cluster is built, and with a module that does not report what Azure has.
pub fn status(
    client_id: &str,
    client_secret: &str,
    context: &Context<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Status> {
    // The module's updates.tf computes the same digest.
    let (reported, wanted) = (
        context.observed.output(PRINCIPAL_DIGEST)?,
        short_digest(&format!("{client_id} {client_secret}")),
    );
    if reported == format!("unconfirmed {wanted}") {
        return Some(Status {
            rotation: Rotation::Unknown,
            applied_secret_version: None,
        });
    }
    if reported == wanted {
        let applied_secret_version = context.tenant_secret_version.map(str::to_owned);
        return Some(Status {
            rotation: Rotation::Done,
            applied_secret_version,
        });
    }
    diagnostics.warn(
        "spec.servicePrincipalSecret",
        Reason::RotationPending,
        "has changed, and Azure has not finished giving the new secret to the cluster",
        "keep the old secret valid until status.servicePrincipal.rotation is Done",
    );
    Some(Status {
        rotation: Rotation::Pending,
        applied_secret_version: None,
    })
}
