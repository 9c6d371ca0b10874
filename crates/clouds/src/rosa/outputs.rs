//! The outputs that a builder of ROSA clusters reports, besides those of every builder.

/// The cluster's channel. An upgrade waits until this is the channel that the claim asks for.
pub const CHANNEL: &str = "channel";

/// The subnets of an adopted cluster's pools, joined by commas.
pub const WORKER_SUBNET_IDS: &str = "workerSubnetIDs";
