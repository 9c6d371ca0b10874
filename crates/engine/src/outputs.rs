//! The names of the outputs that every [`Builder`](crate::Builder) reports under
//! `status.atProvider.outputs`.

/// The cluster's id in the cloud. Leave it out until the cloud has the cluster: as soon as it or
/// [`API_URL`] is present, the cluster counts as built and its fixed fields can no longer change.
pub const CLUSTER_ID: &str = "clusterID";

/// The URL of the API server. It is absent or empty until the install has finished. Once it has a
/// value, remedies assume that the cluster has run and can hold data.
pub const API_URL: &str = "apiURL";

/// The URL of the web console. It may get its value later than [`API_URL`].
pub const CONSOLE_URL: &str = "consoleURL";

/// The API server's host name without `api.`. A platform's additions to the blueprint may read it.
pub const CLUSTER_DOMAIN: &str = "clusterDomain";

/// The OpenShift version that the cluster runs.
pub const VERSION: &str = "version";

/// The oldest version that any machine pool runs. A builder that cannot tell leaves it out.
pub const WORKER_VERSION: &str = "workerVersion";
/// The boolean `true` once the cluster works. The later stages then start even if the object is not
/// `Ready`, for example because a machine pool has failed. The other outputs are strings.
pub const USABLE: &str = "usable";

/// The name of the ManagedCluster that an adopted cluster had on the hub already.
pub const HUB_NAME: &str = "hubName";

/// The owner mark of that ManagedCluster.
pub const HUB_OWNER: &str = "hubOwner";

/// How many workers an adopted cluster can have outside the pools that its claim manages.
pub const UNMANAGED_WORKERS: &str = "unmanagedWorkers";

/// The address ranges of an adopted cluster's network, joined by commas.
pub const NETWORK_RANGES: &str = "networkRanges";
