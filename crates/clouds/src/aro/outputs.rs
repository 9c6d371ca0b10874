//! The outputs that a builder of ARO clusters reports, besides those of every builder.

/// The API server's IPv4 address, for the DNS record of a custom domain.
pub const API_IP: &str = "apiIP";

/// The IPv4 address of the routes, for the DNS record of a custom domain.
pub const INGRESS_IP: &str = "ingressIP";

/// Azure's state of a cluster that has worked, such as `Failed`.
pub const PROVISIONING_STATE: &str = "provisioningState";

/// The [`short_digest`](slipway_api::short_digest) of `<client id> <secret>`, once Azure has given
/// that principal to the cluster. It starts with `unconfirmed ` if the builder cannot tell.
pub const PRINCIPAL_DIGEST: &str = "principalDigest";
