//! The diagnoses that any Workspace can meet. Each cloud puts these groups in order among its own.
//!
//! A state backend need not be in the cluster's cloud, so the signs of every backend and login are
//! here.

use slipway_api::Reason;
use slipway_api::claim::{ClaimApi, Progress};
use slipway_engine::diagnosis::{Advice, Diagnosis, Failure, Lifecycle};

use crate::failure::WorkspaceFailure;

const SHIPPED_RUNTIME: &str = "the Workspace runtime of package/install/runtime";
/// A run that is under way would write over the backup.
pub const RESTORE_STATE: &str = "restore the state from a backup while the Workspace is paused (docs/operating/troubleshooting.md#the-state-is-lost)";

/// The Workspace provider's own errors, and the modules' safeguards. Their words are unmistakable.
pub const RUNNER: &[Diagnosis] = &[
    Diagnosis::any(
        Reason::CreationResultUnknown,
        &["cannot determine creation result"],
        |failure| {
            if failure.object.observed.kind != crate::KIND {
                return Advice::platform(
                    "look in the cloud for what this object made. If it is there, put its id in the annotation \
                 crossplane.io/external-name. Then remove the annotation crossplane.io/external-create-pending, and \
                 set any other to wake the provider",
                );
            }
            // An older built-in module is replaced by one that resumes.
            let is_built_in = failure.object.builds_cluster && !failure.claim.has_own_module;
            if !(is_built_in
                || failure.is_resumable()
                || failure.claim.lifecycle == Lifecycle::Deleting)
            {
                return Advice::platform(
                    "import or delete what the interrupted run made and its state lacks. Then remove the annotation \
                 crossplane.io/external-create-pending, and set any other to wake the runner. A module with the line \
                 `# slipway: resume` needs none of this",
                );
            }
            Advice::wait(
            "provider-slipway has the run start again. The runner reports only when a run ends, which can take an hour. \
             If this stays longer, `slipway doctor` shows whether that provider is down or lacks its rights.",
        )
        .saying("the runner restarted during a run")
        },
    ),
    // The runner's script ends a run shortly before the runner would, and says so in these words.
    Diagnosis::any(
        Reason::RunTimedOut,
        &["has used up the runner's --timeout"],
        run_timed_out,
    ),
    Diagnosis::any(
        Reason::RunTimedOut,
        &["shutdown while running"],
        run_timed_out,
    )
    .with(&["deadline exceeded"]),
    Diagnosis::any(Reason::Restarted, &["shutdown while running"], |_| {
        Advice::wait("The run starts again by itself.")
            .saying("the runner was stopped during a run")
    }),
    Diagnosis::any(
        Reason::InputsMissing,
        &["cannot resolve variables", "cannot get tfvars"],
        |failure| {
            Advice::platform(match failure.claim.lifecycle {
                Lifecycle::Deleting => {
                    "restore the Secret that the Workspace's env names, with the same keys"
                }
                _ => {
                    "restore the Secret that the Workspace's env names, unless Slipway makes it again from the tenant's"
                }
            })
        },
    ),
    Diagnosis::any(
        Reason::CredentialsMissing,
        &[
            "cannot get credentials",
            "cannot get providerconfig",
            "cannot get provider config",
            "cannot get referenced providerconfig",
            "no valid credential sources",
        ],
        |_| {
            Advice::platform(
                "create the ProviderConfig that the settings name, and the Secret that it reads",
            )
        },
    ),
    Diagnosis::any(
        Reason::BackendChanged,
        &["backend configuration changed"],
        |_| {
            Advice::platform(format!(
                "apply {SHIPPED_RUNTIME}, whose script takes up a changed backend"
            ))
        },
    ),
    Diagnosis::any(
        Reason::StateUndecryptable,
        &["decryption failed", "no decryption key available"],
        |_| {
            Advice::platform(
                "put the old state passphrase back, and change it only as docs/operating/runner.md#rotate-the-state-passphrase says",
            )
        },
    ),
    Diagnosis::any(Reason::RunnerDiskFull, &["no space left on device"], |_| {
        Advice::platform("give the runner pod's work folder more disk")
    }),
    Diagnosis::cluster(
        Reason::ClusterMissing,
        &["will not be built again"],
        cluster_missing,
    ),
];

/// The platform's own login and rights. They come before the transient errors, since a rejected
/// login is often reported together with the retries that it used up.
pub const ACCESS: &[Diagnosis] = &[
    Diagnosis::any(
        Reason::CredentialsRefused,
        &[
            "invalid_grant",
            "invalid_client",
            "unauthorized_client",
            "status is 401",
            "AADSTS7000215",
            "AADSTS7000222",
            "AADSTS700016",
            "AADSTS90002:",
            "InvalidAuthenticationToken",
            "InvalidClientTokenId",
            "InvalidAccessKeyId",
            "SignatureDoesNotMatch",
            "ExpiredToken",
            "api error AuthFailure",
            "InvalidIdentityToken",
        ],
        |_| {
            Advice::platform(
                "put valid, unexpired credentials in the Secret that this object's ProviderConfig reads",
            )
        },
    ),
    Diagnosis::any(
        Reason::PolicyDenied,
        &[
            "RequestDisallowedByPolicy",
            "KeyBasedAuthenticationNotPermitted",
            "service control policy",
        ],
        |_| {
            Advice::platform(
                "have the cloud policy that denies or alters this request exempt the cluster's resources",
            )
        },
    ),
    Diagnosis::any(
        Reason::PermissionDenied,
        &[
            "AuthorizationFailed",
            "AuthorizationPermissionMismatch",
            "AccessDenied",
            "UnauthorizedOperation",
            "is not authorized to perform",
            "status is 403",
        ],
        |failure| {
            let remedy =
                "give the identity in this object's ProviderConfig the right that the error names";
            let advice = Advice::platform(remedy);
            if failure.says("roleAssignments/") {
                return advice
                    .followed_by(" (Contributor cannot assign roles; Role Based Access Control Administrator can)");
            }
            advice
        },
    ),
    Diagnosis::any(
        Reason::StateUnreachable,
        &[
            "NoSuchBucket",
            "s3 bucket does not exist",
            "ContainerNotFound",
        ],
        |_| {
            Advice::platform(
                "create or restore the state bucket or container that the Workspace's ProviderConfig names",
            )
        },
    ),
    Diagnosis::any(
        Reason::CloudUnreachable,
        &["no such host", "x509: "],
        |_| {
            Advice::platform(
                "check the address in the error, and the DNS, proxy and trusted CAs of the provider's pod",
            )
        },
    ),
];

/// Failures that nobody has caused. These come before any diagnosis whose sign only names the step
/// that failed.
pub const TRANSIENT: &[Diagnosis] = &[
    Diagnosis::any(
        Reason::Throttled,
        &[
            "status is 429",
            "unexpected status 429",
            "RESPONSE 429",
            "too many requests",
            "TooManyRequests",
            "Throttling",
            "RequestsThrottled",
            "RequestLimitExceeded",
            "rate exceeded",
            "SlowDown",
        ],
        |_| Advice::wait("The cloud is limiting requests, and this one is tried again by itself."),
    ),
    Diagnosis::any(
        Reason::Outage,
        &[
            "status is 50",
            "unexpected status 50",
            "RESPONSE 50",
            "StatusCode: 50",
            "StatusCode=50",
            "HTTP status 50",
            "status code 50",
            "status code '50",
            "InternalServerError",
            "internal server error",
            "ServiceUnavailable",
            "service unavailable",
            "bad gateway",
            "gateway timeout",
            "GatewayTimeout",
            "temporarily_unavailable",
        ],
        outage,
    ),
    Diagnosis::any(
        Reason::ConnectionLost,
        &[
            "i/o timeout",
            "tls handshake timeout",
            "connection timed out",
            "connection reset",
            "connection refused",
            "connection lost",
            "Client.Timeout exceeded",
            "context deadline exceeded",
            "server misbehaving",
            "temporary failure in name resolution",
            "unexpected EOF",
            ": EOF",
        ],
        |_| {
            Advice::wait(
                "The request got no answer, and is tried again by itself. If that lasts for hours, the hub may have \
                 no route to the service.",
            )
        },
    ),
    Diagnosis::any(
        Reason::Interrupted,
        &[
            "context canceled",
            "execution halted",
            "plugin did not respond",
            "the object has been modified",
        ],
        |_| {
            Advice::wait(
                "The run was cut short, and starts again by itself. If that keeps happening, the provider's pod may \
                 be short of memory.",
            )
        },
    ),
];

/// What any object can meet, once the transient errors are ruled out.
pub const PERSISTENT: &[Diagnosis] = &[
    // Azure's backend takes a lease and names its holder in two steps, and `force-unlock` needs
    // that name.
    Diagnosis::any(Reason::StateLocked, &["\"terraformlockid\" was empty"], |_| {
        Advice::platform(
            "if this lasts, run `az storage blob lease break` on the state's blob, whose name ends with the Workspace's \
             external name",
        )
        .saying("the state is locked, and the lock names no holder")
    })
    .with(&["already locked"]),
    // Any error of the backend says "acquiring the state lock". The state is locked only if the
    // error names a holder.
    Diagnosis::any(Reason::StateLocked, &["state lock"], |failure| {
        let unlock = format!("force-unlock {}", failure.word_after("lock ID ").unwrap_or("<ID>"));
        Advice::platform(format!(
            "let whoever holds the lock finish, or run {}. If an earlier runner pod holds it, apply {SHIPPED_RUNTIME}",
            failure.state_command(&unlock)
        ))
    })
    .with(&["Lock Info:"]),
    Diagnosis::any(
        Reason::PluginsUnavailable,
        &["failed to install provider", "failed to query available provider packages", "failed to resolve provider"],
        |_| {
            Advice::platform(
                "let the runner reach the plugin registry, or put this version of the plugin in its mirror",
            )
        },
    ),
    Diagnosis::any(
        Reason::StillInUse,
        &[
            "DependencyViolation",
            "DeleteConflict",
            "InUseSubnetCannotBeDeleted",
            "InUseRouteTableCannotBeDeleted",
            "InUseNetworkSecurityGroupCannotBeDeleted",
            "CannotDeleteLoadBalancerWithPrivateLinkService",
            "resource group still contains resources",
        ],
        |_| {
            Advice::platform(
                "a cluster's own resources can take twenty minutes to go. After that, find what still uses this one \
                 in the cloud, and have its owner remove it",
            )
        },
    ),
    Diagnosis::change(
        Reason::QuotaExceeded,
        &[
            "QuotaExceeded",
            "quota exceeded",
            "exceed quota",
            "exceeding approved",
            "insufficient quota",
            "service quota",
            "LimitExceeded",
            "CountLimitReached",
        ],
        |failure| {
            let advice = Advice::platform("raise the quota that the error names, or free some of it");
            if failure.is_unbuilt() && failure.object.builds_cluster && !failure.says("IAM") {
                return advice.followed_by(" (for machines, the claim's owner can also ask for fewer or other ones)");
            }
            advice
        },
    ),
];

/// The vaguest signs, which come last.
pub const FALLBACK: &[Diagnosis] = &[
    Diagnosis::change(
        Reason::AlreadyExists,
        &["already exists", "AlreadyExists", "RoleAssignmentExists"],
        |failure| {
            Advice::platform(if failure.object.observed.kind == crate::KIND {
                "something of that name is in the cloud but not in the state. Restore the state if it was lost \
             (docs/operating/troubleshooting.md#the-state-is-lost); otherwise check that the thing is unused, and remove it in the cloud"
            } else {
                "something of that name is in the cloud already. Put its id in this object's annotation \
             crossplane.io/external-name, or check that it is unused and remove it in the cloud"
            })
        },
    ),
    Diagnosis::change(
        Reason::ProviderError,
        &["status is 400", "unexpected status 400", "RESPONSE 400"],
        |failure| {
            Advice::platform(format!(
                "the cloud refuses this request, so find what it objects to ({} has the whole error) and have that corrected",
                failure.describe_command()
            ))
        },
    ),
];

fn run_timed_out(failure: &Failure<'_>) -> Advice {
    let work = if failure.claim.lifecycle == Lifecycle::Deleting {
        "deletion"
    } else {
        "operation"
    };
    Advice::platform(format!(
        "if the Workspace provider's --timeout is below 150m, raise it, as in {SHIPPED_RUNTIME}. Otherwise find out in \
         the cloud why the cluster's {work} does not end, and remove the cause or open a support case"
    ))
}

pub fn outage(_: &Failure<'_>) -> Advice {
    Advice::wait("The service has a fault of its own, and the request is tried again by itself.")
}

/// The cluster may well be running where these credentials cannot see it, so nothing here says to
/// delete anything.
pub fn cluster_missing(failure: &Failure<'_>) -> Advice {
    Advice::platform(format!(
        "check that the ProviderConfig's credentials are for the account that has the cluster. If the cluster is \
         sound and the state has it as tainted, run {}. If it is gone, see docs/operating/troubleshooting.md#a-cluster-is-gone",
        failure.state_command("untaint <address>")
    ))
    .saying("the cluster is missing, or marked for replacement, and Slipway does not build a second one")
    .without_retry()
}

/// The sign of the modules' guard against a changed value.
pub const FIXED_VALUE: &str = " is fixed once the cluster exists";

/// Advice on the variable that the module's guard has named. The `network` variables come from the
/// claim only if it names an existing network, and each is listed with its field.
pub fn fixed_value_changed(
    failure: &Failure<'_>,
    api: &ClaimApi,
    network: &[(&str, &str)],
) -> Advice {
    let variable = failure
        .cause
        .split_once(FIXED_VALUE)
        .and_then(|(before, _)| before.rsplit(' ').next());
    let field =
        variable.and_then(
            |variable| match network.iter().find(|(name, _)| *name == variable) {
                Some((_, field)) => failure
                    .sets("spec.existingNetwork")
                    .then(|| (*field).to_owned()),
                None => field_behind(variable, api),
            },
        );
    let Some(field) = field else {
        return Advice::platform(
            "undo the change to the Composition, the settings or the credentials that altered this value",
        );
    };
    let verb = if failure.sets(&field) {
        "put back"
    } else {
        "set this field to"
    };
    let remedy = format!(
        "{verb} the value that the cluster was built with. If the claim never had another, ask the platform team to \
         undo its change to the Composition"
    );
    Advice::at(field, remedy)
}

/// The claim's field that goes to this variable, if only the Workspace uses it, so that its owner
/// can put it back.
fn field_behind(variable: &str, api: &ClaimApi) -> Option<String> {
    let path = api
        .fields
        .iter()
        .find(|field| field.variable() == Some(variable))?
        .path;
    let covers = |fixed: &str| {
        path.strip_prefix(fixed)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    // A field that Slipway does not fix at all, such as ARO's number of workers, can be put back too.
    let is_workspaces = api
        .fixed()
        .filter(|fixed| fixed.field.is_some_and(covers))
        .all(|fixed| fixed.from == Progress::Workspace);
    is_workspaces.then(|| format!("spec.{path}"))
}
