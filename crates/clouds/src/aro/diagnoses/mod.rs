//! The errors of ARO and Azure, each with the words that identify it and with its remedy.
//!
//! ARO checks sizes, quota and the version before it accepts a create. It checks the principal, its
//! roles, the network and the domain afterwards, and again at every update, so those errors also
//! reach a cluster that is running.

mod advice;

use slipway_api::Reason;
use slipway_engine::diagnosis::{Advice, Diagnosis};
use slipway_workspace::{WorkspaceFailure, diagnoses as shared};

pub use self::advice::rephrase;
use self::advice::{
    ENCRYPTION_SET, EXISTING_NETWORK, cluster_exists, correct_size, missing_role, new_principal,
    unfit_network, wrong_object_id, wrong_provider_id,
};
use super::domain;
use super::fields::API;

/// The module's variables that describe the network, each with its field in a claim that names an
/// existing one.
const NETWORK_VARIABLES: &[(&str, &str)] = &[
    ("control_plane_subnet_id", EXISTING_NETWORK),
    ("worker_subnet_id", EXISTING_NETWORK),
    ("preconfigured_nsg", EXISTING_NETWORK),
];

/// The first that fits counts. ARO's own codes come early, because it quotes Azure's errors inside
/// them.
pub const DIAGNOSES: &[&[Diagnosis]] = &[
    shared::RUNNER,
    STATES,
    PRINCIPALS,
    REJECTED_REQUESTS,
    shared::ACCESS,
    shared::TRANSIENT,
    shared::PERSISTENT,
    INSTALL,
    shared::FALLBACK,
];

const STATES: &[Diagnosis] = &[
    Diagnosis::cluster(Reason::FixedValueChanged, &[shared::FIXED_VALUE], |failure| {
        shared::fixed_value_changed(failure, &API, NETWORK_VARIABLES)
    }),
    Diagnosis::cluster(
        Reason::ClusterHalfDeleted,
        &["azure has begun to delete this cluster and failed", "cluster whose deletion failed"],
        |_| {
            Advice::platform(
                "somebody began to delete the cluster outside Slipway, and Azure cannot undo that. It may still run, so \
                 have its data rescued and open a support case. Then see docs/operating/troubleshooting.md#a-cluster-is-gone",
            )
            .without_retry()
        },
    ),
    Diagnosis::cluster(Reason::CreateFailed, &["cluster whose creation failed"], |failure| {
        if failure.heals_itself() {
            Advice::wait("The failed cluster is removed and built again by itself.")
        } else {
            Advice::platform(format!("{}, so that the failed cluster is removed", failure.admit_newer_module()))
        }
    }),
    // azurerm only waits for the cluster to vanish, so it never learns that a deletion has failed,
    // or why.
    Diagnosis::any(Reason::DeletionFailed, &["polling after Delete: context deadline exceeded"], |_| {
        Advice::platform("find the failed deletion in the cluster's activity log in Azure, and remove its cause")
            .saying("Azure has not deleted the cluster in 90 minutes")
    })
    .with(&["Open Shift Cluster"]),
    Diagnosis::any(
        Reason::Busy,
        &[
            "azure is still installing the cluster",
            "azure is still deleting the cluster",
            "is not allowed in provisioningState",
            "AnotherOperationInProgress",
            "ReferencedResourceNotProvisioned",
            "RetryableError",
        ],
        |_| Advice::wait("The work goes on by itself when Azure has ended the operation that is under way."),
    ),
    // ARO says this when it lacks a right in the resource group that it manages itself.
    Diagnosis::any(Reason::Outage, &["InternalServerError"], shared::outage).with(&["AuthorizationFailed"]),
    Diagnosis::any(Reason::ResourceLocked, &["ScopeLocked"], |_| {
        Advice::platform("remove the Azure resource lock on the scope that the error names")
    }),
];

const PRINCIPALS: &[Diagnosis] = &[
    Diagnosis::cluster(Reason::PrincipalInUse, &["DuplicateClientID"], |failure| {
        new_principal(
            failure,
            "give this cluster a service principal that no other cluster uses",
        )
    }),
    Diagnosis::cluster(
        Reason::PrincipalRefused,
        &[
            "InvalidServicePrincipalCredentials",
            "InvalidServicePrincipalToken",
            "the provided client secret is invalid",
        ],
        |failure| {
            new_principal(
                failure,
                "put a valid, unexpired spClientSecret for this spClientId in the Secret",
            )
        },
    ),
    Diagnosis::change(
        Reason::ObjectIdWrong,
        &[
            "PrincipalNotFound",
            "UnmatchedPrincipalType",
            "PrincipalTypeNotSupported",
            "InvalidPrincipalId",
        ],
        // The key of a role assignment names the role of its principal.
        |failure| match failure.object.key {
            key if key.contains("provider-") => wrong_provider_id(),
            key if key.contains("cluster-") => wrong_object_id(),
            _ => Advice::platform(
                "give this object the object id of a service principal in this Azure tenant",
            ),
        },
    ),
    Diagnosis::any(
        Reason::ObjectIdWrong,
        &["InvalidServicePrincipalPermissions"],
        |failure| missing_role(failure).unwrap_or_else(wrong_object_id),
    ),
    Diagnosis::any(
        Reason::RoleMissing,
        &[
            "InvalidWorkloadIdentityPermissions",
            "InvalidClusterMSIPermissions",
        ],
        |_| {
            Advice::platform(
                "a new role takes some minutes to work. If this lasts, give the identity that the error names its \
                 operator's role on that resource",
            )
        },
    ),
    Diagnosis::any(
        Reason::ProviderUnauthorized,
        &["InvalidResourceProviderPermissions"],
        |failure| missing_role(failure).unwrap_or_else(wrong_provider_id),
    ),
];

const REJECTED_REQUESTS: &[Diagnosis] = &[
    Diagnosis::any(
        Reason::ProviderUnregistered,
        &[
            "MissingSubscriptionRegistration",
            "ResourceProviderNotRegistered",
            "in unregistered subscription",
            "service principal has been removed from your tenant",
        ],
        |_| {
            Advice::platform(
                "register Microsoft.RedHatOpenShift, .Authorization, .Compute, .Network and .Storage in the subscription",
            )
        },
    ),
    Diagnosis::any(
        Reason::SubscriptionUnusable,
        &[
            "InvalidSubscriptionState",
            "ReadOnlyDisabledSubscription",
            "SubscriptionNotFound",
        ],
        |_| {
            Advice::platform(
                "check that the ProviderConfig names the right subscription, and that it is enabled",
            )
        },
    ),
    Diagnosis::cluster(
        Reason::SubscriptionUnusable,
        &["subnets are in another subscription"],
        |failure| {
            let advice = Advice::platform(
                "have the Workspace's ProviderConfig name the subscription of the subnets",
            );
            if failure.sets(EXISTING_NETWORK) {
                return advice.followed_by(
                    ", or have the claim's owner name a network in the ProviderConfig's",
                );
            }
            advice
        },
    ),
    Diagnosis::cluster(
        Reason::EncryptionSetUnfit,
        &["InvalidLinkedDiskEncryptionSet", "disk encryption set '"],
        |failure| {
            let remedy = if failure.is_unbuilt() {
                "create the set in the cluster's region and subscription, or name another one here"
            } else {
                "have the set's owner restore it and its key, which the cluster's disks need"
            };
            Advice::at(ENCRYPTION_SET, remedy)
        },
    ),
    Diagnosis::cluster(
        Reason::RangesOverlap,
        &["cidrs must not overlap"],
        |failure| {
            let names_services = failure.claim.layout["serviceCidr"]
                .as_str()
                .is_some_and(|range| failure.says(range));
            let field = if names_services {
                "spec.serviceCidr"
            } else {
                "spec.podCidr"
            };
            failure.correct(
                field,
                "a range that overlaps neither the subnets nor the cluster's other range",
            )
        },
    ),
    Diagnosis::cluster(
        Reason::NetworkUnfit,
        &[
            "InvalidLinkedVNet",
            "InvalidLinkedSubnet",
            "InvalidLinkedRouteTable",
            "InvalidLinkedNatGateway",
            "VM subnet '",
        ],
        unfit_network,
    ),
    Diagnosis::cluster(
        Reason::SizeNotOffered,
        &["does not support encryption at host"],
        |failure| {
            correct_size(
                failure,
                "a size that supports encryption at host, or take spec.encryption.atHost out",
            )
        },
    ),
    Diagnosis::cluster(
        Reason::FeatureUnregistered,
        &["microsoft.compute/encryptionathost"],
        |_| {
            Advice::platform(
                "run `az feature register --namespace Microsoft.Compute --name EncryptionAtHost` in the subscription",
            )
        },
    ),
    Diagnosis::cluster(
        Reason::NoCapacity,
        &[
            "AllocationFailed",
            "OverconstrainedZonalAllocationRequest",
            "OverconstrainedAllocationRequest",
        ],
        |failure| {
            let advice = Advice::wait(
                "Azure has no capacity for these machines just now, and is asked again.",
            );
            if failure.is_unbuilt() {
                return advice.followed_by(
                    " If that lasts, other machine sizes in the claim may get the cluster sooner.",
                );
            }
            advice
        },
    ),
    Diagnosis::cluster(
        Reason::SizeNotOffered,
        &["is restricted in region"],
        |failure| {
            let wanted = "a size that `az vm list-skus` shows without restrictions in this region, or have the platform \
                      team ask Azure to lift this one";
            correct_size(failure, wanted)
        },
    ),
    Diagnosis::cluster(
        Reason::SizeNotOffered,
        &[
            "selected SKU '",
            "VM size '",
            "provided VM SKU",
            "SkuNotAvailable",
        ],
        |failure| {
            correct_size(
                failure,
                "a size that ARO supports for this role, region and version",
            )
        },
    ),
    Diagnosis::cluster(Reason::DomainTaken, &["DuplicateDomain"], |failure| {
        failure.correct(
            domain::FIELD,
            "a domain that no other cluster in this region has",
        )
    }),
    Diagnosis::cluster(
        Reason::VersionNotOffered,
        &["requested openshift version"],
        |failure| {
            let wanted = "a version that `az aro get-versions` lists";
            if failure.is_unbuilt() && !failure.sets("spec.version") {
                let remedy = format!(
                    "change it to {wanted}, or have the claim's owner set spec.version to one"
                );
                return Advice::at("settings.azure.version", remedy);
            }
            failure.correct("spec.version", wanted)
        },
    ),
    Diagnosis::cluster(
        Reason::PullSecretRefused,
        &["pull secret is invalid"],
        |failure| {
            let field = if failure.sets("spec.pullSecretRef") {
                "spec.pullSecretRef"
            } else {
                "settings.azure.pullSecretRef"
            };
            Advice::at(
                field,
                "put the pull secret in that Secret just as console.redhat.com gives it",
            )
        },
    ),
    Diagnosis::change(
        Reason::RegionNotOffered,
        &["LocationNotAvailableForResource", "InvalidLocation"],
        |failure| failure.needs_new_claim("spec.location", "a region that offers ARO"),
    ),
    Diagnosis::cluster(
        Reason::ValueRefused,
        &["the provided worker count", "insufficient frontend ports"],
        |failure| failure.correct("spec.workers.count", "a number that ARO accepts"),
    ),
    Diagnosis::cluster(
        Reason::ValueRefused,
        &["the provided worker disk size"],
        |failure| failure.correct("spec.workers.diskSizeGiB", "a size that ARO accepts"),
    ),
    Diagnosis::cluster(Reason::ValueRefused, &["the provided domain"], |failure| {
        failure.correct(domain::FIELD, "a domain that ARO accepts")
    }),
    Diagnosis::cluster(
        Reason::ValueRefused,
        &["the provided pod cidr"],
        |failure| failure.correct("spec.podCidr", "a range that ARO accepts"),
    ),
    Diagnosis::cluster(
        Reason::ValueRefused,
        &["the provided service cidr"],
        |failure| failure.correct("spec.serviceCidr", "a range that ARO accepts"),
    ),
    Diagnosis::cluster(
        Reason::AlreadyExists,
        &[
            "ClusterResourceGroupAlreadyExists",
            "DuplicateResourceGroup",
        ],
        |_| {
            Advice::platform(
                "ARO makes this resource group itself. Check that no cluster uses the one that is there, and remove it",
            )
        },
    ),
    Diagnosis::cluster(Reason::AlreadyExists, &["already exists"], cluster_exists)
        .with(&["/openshiftclusters/"]),
];

/// ARO says little more of these than that a step of the install ran out of time.
const INSTALL: &[Diagnosis] = &[Diagnosis::cluster(
    Reason::NodesNotReady,
    &["OSProvisioningTimedOut", "raise an azure support ticket"],
    |failure| {
        let check = "check that the nodes can reach each other, DNS and Azure through the network's routes, firewall \
                     and security groups. If they can, open a support case";
        if failure.sets(EXISTING_NETWORK) {
            Advice::at(EXISTING_NETWORK, format!("have its owner {check}"))
        } else if failure.claim.spec["egress"] == "UserDefinedRouting" {
            Advice::platform(check)
        } else if failure.is_unbuilt() {
            Advice::wait(
                "The install is tried again by itself. If it keeps ending this way, Azure's support can find out why.",
            )
        } else {
            Advice::platform(
                "check that the cluster's nodes and operators are healthy, or open a support case",
            )
        }
    },
)];
