//! What ARO and Azure refuse, and the way out of each refusal.
//!
//! ARO checks sizes, quota and the version before it accepts a create. It checks the principal, its
//! roles, the network and the domain afterwards, and again at every update, so those errors also
//! reach a cluster that is running.

use slipway_api::Reason;
use slipway_api::settings::WorkspaceProvider;
use slipway_engine::diagnosis::{Advice, Diagnosis, Failure, Lifecycle};
use slipway_workspace::{WorkspaceFailure, diagnoses as shared};

use super::domain;
use super::fields::API;

const PRINCIPAL: &str = "spec.servicePrincipalSecret";
const PROVIDER_OBJECT_ID: &str = "settings.azure.resourceProviderObjectId";
const EXISTING_NETWORK: &str = "spec.existingNetwork";
const ENCRYPTION_SET: &str = "spec.encryption.diskEncryptionSetId";
const CONTROL_PLANE_SIZE: &str = "spec.controlPlane.machineSize";
const WORKER_SIZE: &str = "spec.workers.machineSize";
const BOTH_PRINCIPALS: &str = "the cluster's service principal and ARO's resource provider";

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

/// Adds what depends on the claim or on the module's revision, whatever the diagnosis was.
pub fn rephrase(advice: Advice, failure: &Failure<'_>) -> Advice {
    if failure.claim.lifecycle == Lifecycle::Deleting {
        return advice;
    }
    if let Some(domain) = failure.claim.layout["customDomain"].as_str()
        && matches!(
            failure.ready_reason(),
            Some(Reason::ClusterDNSFailed | Reason::ClusterTLSFailed)
        )
    {
        return custom_domain(domain, failure);
    }
    // An operation that ends this way has left no cause that anybody but Microsoft can read.
    if failure.object.is_cluster_failed && advice.is_transient() && failure.says("RESPONSE 200") {
        let remedy = "Slipway's updates do not heal the cluster, so open a support case with Microsoft or Red Hat";
        return Advice::platform(remedy)
            .with_reason(Reason::ClusterFailed)
            .without_retry();
    }
    if failure.heals_itself() || !failure.object.builds_cluster {
        return advice;
    }
    let admit = failure.admit_newer_module();
    if failure.is_unbuilt() && failure.says("polling after Create") {
        let kept = "Azure keeps the cluster of this attempt";
        if advice.is_transient() {
            return Advice::platform(format!("{kept}, so {admit}, which deals with it"))
                .with_reason(Reason::CreateFailed);
        }
        return advice.followed_by(&format!(
            ". {kept}, so the platform team must also {admit}, which removes it"
        ));
    }
    if advice.is_transient()
        && (failure.says("performing Update") || failure.says("polling after Update"))
    {
        return advice.followed_by(
            " This revision of the module does not send a new client secret twice, so keep the old one valid.",
        );
    }
    advice
}

fn new_principal(failure: &Failure<'_>, remedy: &str) -> Advice {
    let advice = Advice::at(PRINCIPAL, remedy);
    if failure.is_unbuilt() {
        advice
    } else if failure.heals_itself() {
        advice
            .followed_by(", and keep the old secret until status.servicePrincipal.rotation is Done")
    } else {
        advice.followed_by(&format!(
            ", and keep the old secret. To have a failed change sent again, the platform team must {}",
            failure.admit_newer_module()
        ))
    }
}

fn wrong_object_id() -> Advice {
    Advice::at(
        PRINCIPAL,
        "set spObjectId in the Secret to what `az ad sp show --id <spClientId> --query id` prints",
    )
}

fn wrong_provider_id() -> Advice {
    Advice::at(
        PROVIDER_OBJECT_ID,
        "set it to the object id of ARO's resource provider in this Azure tenant",
    )
}

/// `None` if Slipway assigns the role itself, so that the object id must be the wrong one.
fn missing_role(failure: &Failure<'_>) -> Option<Advice> {
    let advice = if failure.claim.lifecycle == Lifecycle::Deleting {
        Advice::platform("give the principal that the error names its role on that resource again")
    } else if failure.says("disk encryption set") {
        Advice::at(
            ENCRYPTION_SET,
            format!("have its owner give Reader on it to {BOTH_PRINCIPALS}"),
        )
    } else if failure.sets(EXISTING_NETWORK) {
        let remedy = format!(
            "have the network's owner give Network Contributor to {BOTH_PRINCIPALS}, on the virtual network and on \
             each route table, NAT gateway and security group of its two subnets"
        );
        Advice::at(EXISTING_NETWORK, remedy)
    } else if failure.says("on nat gateway") || failure.says("on network security group") {
        Advice::platform(format!(
            "Slipway did not attach that resource to the subnet. Detach it, or give Network Contributor on it to \
             {BOTH_PRINCIPALS}"
        ))
    } else {
        return None;
    };
    Some(advice.with_reason(Reason::RoleMissing))
}

fn unfit_network(failure: &Failure<'_>) -> Advice {
    let repair = if failure.says("must have network security group '") {
        "attach that security group to the subnet again"
    } else if failure.says("must not have a network security group") {
        "detach the security group from the subnet"
    } else if failure.says("no remaining IP addresses") {
        "free some addresses in the subnet"
    } else {
        "put right what the error names"
    };
    if !failure.sets(EXISTING_NETWORK) {
        return Advice::platform(format!(
            "{repair}, and stop the policy, Composition or person that changed the network"
        ));
    }
    let advice = Advice::at(
        EXISTING_NETWORK,
        format!("have the network's owner {repair}"),
    );
    if failure.is_unbuilt() {
        return advice.followed_by(
            ", or correct the network, the subnets or preconfiguredNSG in this field",
        );
    }
    advice
}

/// ARO checks the control plane first, so a size that both roles have is reported for it.
fn correct_size(failure: &Failure<'_>, wanted: &str) -> Advice {
    let names = |key: &str| {
        let mut words = failure
            .text
            .split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c));
        failure.claim.layout[key]
            .as_str()
            .is_some_and(|size| words.any(|word| word.eq_ignore_ascii_case(size)))
    };
    let (control_plane, workers) =
        if failure.says("'master' role") || failure.says("master VM size") {
            (true, false)
        } else if failure.says("'worker' role") || failure.says("worker VM size") {
            (false, true)
        } else {
            (names("controlPlaneSize"), names("workerSize"))
        };
    let advice = failure.correct(
        if control_plane {
            CONTROL_PLANE_SIZE
        } else {
            WORKER_SIZE
        },
        wanted,
    );
    if control_plane && workers && failure.is_unbuilt() {
        return advice.followed_by(&format!(
            ". Do the same for {WORKER_SIZE}, which has the same size"
        ));
    }
    advice
}

fn cluster_exists(failure: &Failure<'_>) -> Advice {
    let id = failure.word_after("with the ID \"").unwrap_or("<id>");
    let runner = if failure.runner() == WorkspaceProvider::Terraform {
        "terraform"
    } else {
        "opentofu"
    };
    // Older modules do not declare this variable.
    let importing = if failure.heals_itself() {
        "-var=importing=true "
    } else {
        ""
    };
    // An import reads no secret, but the module needs some value for each.
    let import = failure.state_command(&format!(
        "import -lock-timeout=5m -var-file=crossplane-provider-{runner}-0.tfvars.json \
         {importing}-var=client_id=00000000-0000-0000-0000-000000000000 -var=client_secret=unknown \
         azurerm_redhat_openshift_cluster.this {id}"
    ));
    Advice::platform(match failure.runner() {
        _ if !failure.is_unbuilt() => {
            format!("the state has lost this claim's cluster. Run {import}, or {}", shared::RESTORE_STATE)
        }
        _ if !failure.heals_itself() => format!(
            "an earlier attempt left the cluster in Azure. To have it taken up, or removed if it failed, {}",
            failure.admit_newer_module()
        ),
        WorkspaceProvider::Terraform => format!(
            "provider-terraform cannot take up the cluster of an interrupted run. If its tags show that it is this \
             claim's, run {import}"
        ),
        WorkspaceProvider::OpenTofu => {
            "that cluster does not have this claim's owner tag, so Slipway leaves it alone. Find out \
                           whose it is, and have them remove it, or have this claim made under another name"
                .to_owned()
        }
    })
}

fn custom_domain(domain: &str, failure: &Failure<'_>) -> Advice {
    let certificate = format!(
        "give the API server a certificate for api.{domain} from a public CA, or from one that the platform team has \
         made the hub trust"
    );
    if failure.ready_reason() == Some(Reason::ClusterTLSFailed) {
        return Advice::at(
            domain::FIELD,
            format!("log in with the credentials in Vault, and {certificate}"),
        )
        .with_reason(Reason::CustomDomainUntrusted)
        .saying(format!(
            "the hub does not trust the certificate of api.{domain}, since ARO supplies none for it"
        ));
    }
    let address = |record: &str| failure.claim.layout["dnsRecords"][record]["address"].as_str();
    let api = address("api").unwrap_or("the API server's address");
    let ingress = address("ingress").unwrap_or("the ingress's address");
    let remedy = format!(
        "in DNS that the hub uses, point api.{domain} at {api} and *.apps.{domain} at {ingress}; then {certificate}"
    );
    Advice::at(domain::FIELD, remedy)
        .with_reason(Reason::CustomDomainUnresolved)
        .saying(format!("the hub cannot resolve api.{domain}, since ARO makes no DNS records for a custom domain"))
}
