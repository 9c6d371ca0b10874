//! The errors of ROSA and AWS, each with the words that identify it and with its remedy.
//!
//! OpenShift Cluster Manager gives nearly every error the same code, so only its sentence tells
//! them apart. rhcs puts the step that failed in front of any error, so a sign that names a step
//! counts only after the transient errors.

mod advice;

use slipway_api::Reason;
use slipway_api::settings::WorkspaceProvider;
use slipway_engine::diagnosis::{Advice, Diagnosis, Lifecycle};
use slipway_workspace::diagnoses::RESTORE_STATE;
use slipway_workspace::{WorkspaceFailure, diagnoses as shared};

use self::advice::{
    EXISTING_NETWORK, POOLS, VERSION, cluster_left, rejected_pool, unfit_subnets, unknown_to_state,
};
use super::fields::API;

const WORKER_SIZE: &str = "spec.workers.machineSize";

/// The module's variables that describe the network, each with its field in a claim that names an
/// existing one.
const NETWORK_VARIABLES: &[(&str, &str)] = &[
    ("machine_cidr", "spec.machineCidr"),
    ("private_subnet_ids", EXISTING_NETWORK),
    ("public_subnet_ids", EXISTING_NETWORK),
    ("availability_zones", EXISTING_NETWORK),
];

/// The first that fits counts.
pub const DIAGNOSES: &[&[Diagnosis]] = &[
    shared::RUNNER,
    STATES,
    ACCOUNT,
    shared::ACCESS,
    shared::TRANSIENT,
    BILLING,
    shared::PERSISTENT,
    VERSIONS,
    MACHINE_POOLS,
    REJECTED_REQUESTS,
    shared::FALLBACK,
];

const STATES: &[Diagnosis] = &[
    // rhcs prints the old and the new password in this error.
    Diagnosis::cluster(Reason::AdminRefused, &["admin_credentials"], |failure| {
        if failure.is_unbuilt() && failure.sets("spec.adminSecret") {
            let remedy = "put a user name and a password that ROSA accepts in the Secret, or put back the earlier ones \
                          if you have changed them during the build";
            return Advice::at("spec.adminSecret", remedy);
        }
        Advice::platform(
            "read the Workspace's Synced condition, and put back the credentials that the cluster was built with",
        )
    })
    .withheld("rhcs refused the admin credentials; its words are withheld because they may hold a password"),
    Diagnosis::cluster(Reason::FixedValueChanged, &[shared::FIXED_VALUE], |failure| {
        shared::fixed_value_changed(failure, &API, NETWORK_VARIABLES)
    }),
    // rhcs names a state in one way while it waits, and in another when it rejects an update.
    Diagnosis::cluster(Reason::InstallFailed, &["is in state 'error'", "cluster state is error"], |failure| {
        let id = failure.word_after("luster '").unwrap_or("<id>");
        let describe = format!("`rosa describe cluster -c {id}`");
        if failure.claim.lifecycle == Lifecycle::HasRun {
            let remedy = format!("read the cause with {describe}, and open a support case with Red Hat");
            return Advice::platform(remedy).with_reason(Reason::ClusterFailed).without_retry();
        }
        Advice::platform(format!(
            "read the cause with {describe} and `rosa logs install -c {id}`, and remove it. ROSA cannot resume an \
             install, so then have the owner delete the claim, whose cluster has never run, and make it again"
        ))
        .without_retry()
    }),
    Diagnosis::cluster(
        Reason::ClusterMissing,
        &["is in state 'uninstalling'", "cluster state is uninstalling"],
        shared::cluster_missing,
    ),
    Diagnosis::cluster(Reason::ClusterMissing, &["failed getting default ingress"], shared::cluster_missing)
        .with(&["status is 404"]),
    Diagnosis::cluster(
        Reason::ClusterHibernating,
        &["is in state 'hibernating'", "cluster state is hibernating"],
        |_| Advice::platform("wake the cluster with `rosa resume cluster`"),
    ),
    Diagnosis::cluster(
        Reason::SlowInstall,
        &["is in state 'installing'", "is in state 'validating'", "is in state 'waiting'", "is in state 'pending'"],
        |_| {
            Advice::wait(
                "The install is slower than usual, and the wait for it goes on. `rosa describe cluster` shows its step.",
            )
        },
    ),
    Diagnosis::any(
        Reason::Busy,
        &["only supported while cluster is ready", "upgrade is already in progress", "is in state 'resuming'"],
        |_| Advice::wait("The work goes on by itself when ROSA has ended the operation that is under way."),
    ),
];

/// Cluster Manager reports these with a status or an AWS code that the common signs would take for
/// the platform's login.
const ACCOUNT: &[Diagnosis] = &[
    Diagnosis::cluster(
        Reason::RoleUnusable,
        &["cannot be assumed", "to assume role", "not able to validate the provided access credentials"],
        |failure| {
            if failure.is_unbuilt() {
                return Advice::wait(
                    "A new IAM role takes some minutes to work, and the build is tried again by itself. If this lasts \
                     for an hour, a permissions boundary or a service control policy is in the way.",
                );
            }
            Advice::platform(
                "check that no permissions boundary, service control policy or edit keeps Red Hat from using the \
                 cluster's IAM roles",
            )
        },
    )
    .with(&["status is 400"]),
    Diagnosis::cluster(Reason::TermsNotAccepted, &["status is 451", "terms and conditions"], |_| {
        Advice::platform("accept Red Hat's terms for the organisation at console.redhat.com")
    }),
    Diagnosis::cluster(Reason::OcmRoleMissing, &["ocm role", "sts_ocm_role"], |_| {
        Advice::platform("create and link the account's OCM role with `rosa create ocm-role`")
    }),
];

const BILLING: &[Diagnosis] = &[Diagnosis::cluster(
    Reason::BillingAccountRefused,
    &["billing account"],
    |failure| {
        if failure.sets("spec.billingAccount") {
            let remedy = "name an account that has ROSA enabled and is linked to the Red Hat organisation, or have \
                      the platform team link this one";
            return Advice::at("spec.billingAccount", remedy);
        }
        Advice::platform(
            "enable ROSA in the cluster's AWS account and link it to the Red Hat organisation, or have the claim's \
         owner name a linked account in spec.billingAccount",
        )
    },
)];

const VERSIONS: &[Diagnosis] = &[
    Diagnosis::cluster(
        Reason::UpgradeNotAcknowledged,
        &[
            "upgrade_acknowledgements_for",
            "missing required acknowledgements",
        ],
        |_| {
            let remedy = "check what ROSA lists for this upgrade (`rosa upgrade cluster --dry-run` shows all of it), then \
                          set this field to the new minor version";
            Advice::at("spec.acknowledgeUpgradeTo", remedy)
        },
    ),
    Diagnosis::cluster(
        Reason::UpgradeNotOffered,
        &["is not in the list of available upgrades"],
        |_| {
            let remedy = "choose a version that `rosa list upgrades` lists; for the next minor version, set spec.channel \
                      to its channel too";
            Advice::at(VERSION, remedy)
        },
    ),
    Diagnosis::cluster(
        Reason::Downgrade,
        &["already above the requested version"],
        |_| {
            Advice::at(
                VERSION,
                "set it to the version in status.version, or to a later one",
            )
        },
    ),
    Diagnosis::cluster(
        Reason::ChannelAndVersion,
        &["and version simultaneously"],
        |_| {
            Advice::at(
                "spec.channel",
                "take spec.version out until the cluster has the channel, then put it back",
            )
        },
    ),
    Diagnosis::cluster(
        Reason::VersionNotOffered,
        &["no versions found for channel"],
        |_| {
            Advice::at(
                "spec.channel",
                "set it to a channel that has versions, such as stable- with the cluster's minor version",
            )
        },
    ),
    Diagnosis::cluster(
        Reason::VersionNotOffered,
        &[
            "is not in the list of supported versions",
            "is not supported, please use a valid",
            "version 'openshift-v",
        ],
        |_| {
            Advice::at(
                VERSION,
                "set it to one that `rosa list versions` lists for the cluster's channel",
            )
        },
    ),
];

/// These come before the errors of a new cluster, which have the same words for sizes and subnets.
const MACHINE_POOLS: &[Diagnosis] = &[
    Diagnosis::cluster(
        Reason::DefaultPoolMissing,
        &["failed to find machine pool", "the default machine pool"],
        |_| {
            Advice::platform(
                "one of the first workers' pools was deleted by hand: confirm that with the command in the claim's \
             condition Accepted",
            )
        },
    ),
    Diagnosis::cluster(
        Reason::PoolNotDeleted,
        &["cannot delete machine pool"],
        |_| {
            let remedy = "remove what ROSA objects to, or put the pool back in the claim. The pool runs, and is billed, \
                      until it is deleted";
            Advice::at(POOLS, remedy)
        },
    ),
    Diagnosis::cluster(
        Reason::PoolRefused,
        &[
            "create machine pool",
            "build machine pool",
            "update machine pool",
            "update machinepool",
            "upgrade machine pool",
            "attribute aws_node_pool",
            "attribute machine_type",
            "attribute disk_size",
        ],
        rejected_pool,
    ),
];

const REJECTED_REQUESTS: &[Diagnosis] = &[
    Diagnosis::cluster(
        Reason::DomainTaken,
        &["duplicate cluster domain prefix"],
        |failure| {
            failure.correct(
                "spec.domain",
                "a prefix that no other cluster of the Red Hat organisation has",
            )
        },
    ),
    Diagnosis::cluster(
        Reason::AlreadyExists,
        &["duplicate cluster name"],
        |failure| {
            if failure.claim.lifecycle == Lifecycle::HasRun {
                return Advice::platform(format!(
                    "the state has lost this claim's cluster, or has it as tainted. Leave the cluster alone, and {RESTORE_STATE}"
                ));
            }
            unknown_to_state(
                failure,
                "check that the cluster is unused, and remove it with `rosa delete cluster`",
            )
        },
    ),
    Diagnosis::cluster(Reason::AlreadyExists, &["EntityAlreadyExists"], |failure| {
        if failure.claim.lifecycle == Lifecycle::HasRun {
            Advice::platform(format!(
                "the state has lost something that this cluster uses. Leave it in IAM, and {RESTORE_STATE}"
            ))
        } else if !failure.heals_itself() && failure.runner() == WorkspaceProvider::OpenTofu {
            unknown_to_state(
                failure,
                &format!("{}, which takes this up", failure.admit_newer_module()),
            )
        } else {
            unknown_to_state(
                failure,
                "check that no cluster uses this in IAM, and remove it there",
            )
        }
    }),
    Diagnosis::any(
        Reason::ClusterLeft,
        &["there are clusters using oidc config"],
        cluster_left,
    ),
    Diagnosis::cluster(
        Reason::SubnetsUnfit,
        &[
            "the existing subnets do not fit",
            "no matching ec2 subnet found",
            "InvalidSubnetID",
            "failed to find subnet",
            "the subnet id '",
            "the vpc needs to contain",
            "subnet is required per zone",
            "does not belong to any of the provided zones",
            "is outside of the machine cidr range",
        ],
        unfit_subnets,
    ),
    Diagnosis::cluster(
        Reason::ZoneNotOffered,
        &["invalid availability zone", "Invalid AZ '"],
        |failure| {
            if failure.sets(EXISTING_NETWORK) {
                return failure.correct(EXISTING_NETWORK, "subnets in zones that ROSA supports");
            }
            failure.needs_new_claim("spec.zones", "zones that ROSA supports")
        },
    ),
    Diagnosis::cluster(
        Reason::RegionNotOffered,
        &["invalid aws region"],
        |failure| failure.needs_new_claim("spec.region", "a region that `rosa list regions` lists"),
    ),
    Diagnosis::cluster(
        Reason::ProxyRefused,
        &[
            "no-proxy value",
            "'proxy.http_proxy'",
            "'proxy.https_proxy'",
            "'proxy.no_proxy'",
            "parse additional_trust_bundle",
        ],
        |failure| {
            if failure.sets("spec.proxy") {
                Advice::at("spec.proxy", "correct the value that the error names")
            } else {
                Advice::platform("correct the proxy that the Composition gives the module")
            }
        },
    ),
    Diagnosis::cluster(
        Reason::KeyUnusable,
        &["kms key", "kms-key-arn:", "replace the arn"],
        |failure| {
            let allow = "tag it red-hat=true, enable it and let the cluster's roles use it";
            if !failure.sets("spec.encryption.kmsKeyArn")
                && !failure.sets("spec.encryption.etcdKmsKeyArn")
            {
                return Advice::platform(format!(
                    "the claim names no key, so look at the account's default key for EBS: {allow}"
                ));
            }
            let advice = Advice::at("spec.encryption", format!("have the key's owner {allow}"));
            if failure.is_unbuilt() {
                return advice.followed_by(", or name another key in the cluster's region");
            }
            advice
        },
    ),
    Diagnosis::cluster(
        Reason::SizeNotOffered,
        &["machine type", "instance type"],
        |failure| {
            failure.correct(
                WORKER_SIZE,
                "a type that `rosa list instance-types` lists for the region and its zones",
            )
        },
    ),
    Diagnosis::cluster(
        Reason::ValueRefused,
        &[
            "requires at least 2 replicas",
            "compute nodes be a multiple",
            "replicas be a multiple",
        ],
        |failure| failure.correct("spec.workers.count", "a number that ROSA accepts"),
    ),
    Diagnosis::cluster(
        Reason::ValueRefused,
        &["invalid root disk size"],
        |failure| failure.correct("spec.workers.diskSizeGiB", "a size that ROSA accepts"),
    ),
    Diagnosis::cluster(
        Reason::ValueRefused,
        &["invalid network host prefix"],
        |failure| failure.correct("spec.hostPrefix", "a length that ROSA accepts"),
    ),
    Diagnosis::cluster(
        Reason::RangesOverlap,
        &["and pod cidr '", "and service cidr '"],
        |failure| {
            let field = if failure.says("pod CIDR") {
                "spec.podCidr"
            } else {
                "spec.serviceCidr"
            };
            failure.correct(field, "a range that overlaps none of the cluster's others")
        },
    ),
];
