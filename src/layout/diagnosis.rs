//! The ways in which a build is known to get stuck, each with its way out.

use serde_json::Value;

/// What is known around a composed object that is stuck.
pub struct Setback<'a> {
    pub spec: &'a Value,
    pub layout: &'a Value,
    /// Of the object's `Ready` condition.
    pub reason: &'a str,
}

/// A known cause, recognised by the words of a provider's error.
pub struct Diagnosis {
    /// Any one of these, in lower case. None may be a likely part of a claim's name, which errors quote.
    pub signs: &'static [&'static str],
    pub code: &'static str,
    /// The field of the claim that is at fault. Without one, it is the platform team that must act.
    pub field: Option<&'static str>,
    pub remedy: &'static str,
    /// Said in place of an error that may hold a secret which Slipway has never seen.
    pub in_place: Option<&'static str>,
}

pub(super) fn first_that_fits(
    mut known: impl Iterator<Item = &'static Diagnosis>,
    error: &str,
) -> Option<&'static Diagnosis> {
    let error = error.to_lowercase();
    known.find(|known| known.signs.iter().any(|sign| error.contains(sign)))
}

const fn platform(signs: &'static [&'static str], code: &'static str, remedy: &'static str) -> Diagnosis {
    Diagnosis { signs, code, field: None, remedy, in_place: None }
}

const fn principal(signs: &'static [&'static str], code: &'static str, remedy: &'static str) -> Diagnosis {
    Diagnosis { field: Some("spec.servicePrincipalSecret"), ..platform(signs, code, remedy) }
}

const fn claim(
    field: &'static str,
    signs: &'static [&'static str],
    code: &'static str,
    remedy: &'static str,
) -> Diagnosis {
    Diagnosis { field: Some(field), ..platform(signs, code, remedy) }
}

/// Tried before the common ones.
pub(super) const ARO: &[Diagnosis] = &[
    principal(
        &["duplicateclientid"],
        "PrincipalInUse",
        "give this cluster a service principal that no other cluster uses",
    ),
    principal(
        &["invalidserviceprincipalcredentials", "invalidserviceprincipaltoken"],
        "PrincipalRefused",
        "put a valid, unexpired spClientSecret for this spClientId in the Secret",
    ),
    principal(
        &["principalnotfound", "invalidserviceprincipalpermissions", "unmatchedprincipaltype"],
        "ObjectIdWrong",
        "set spObjectId to what `az ad sp show --id <spClientId> --query id` prints; if it is that already, have the platform team check azure.resourceProviderObjectId",
    ),
    platform(
        &["invalidresourceproviderpermissions"],
        "ProviderUnauthorized",
        "check that azure.resourceProviderObjectId is the object id of ARO's resource provider in this Azure tenant",
    ),
    platform(
        &["invalidlinkedvnet", "invalidlinkedsubnet", "invalidlinkedroutetable", "invalidlinkednatgateway"],
        "NetworkUnfit",
        "undo what a policy or the Composition did to the network; if its subnets have security groups, ARO cannot attach its own",
    ),
    Diagnosis {
        field: Some("spec.encryption.diskEncryptionSetId"),
        ..platform(
            &["invalidlinkeddiskencryptionset"],
            "EncryptionSetUnfit",
            "create the set in the cluster's region; if the claim names the wrong one, delete it, since it has no cluster yet, and make it again",
        )
    },
    Diagnosis {
        field: Some("spec.encryption.atHost"),
        ..platform(
            &["does not support encryption at host"],
            "SizeNotOffered",
            "delete the claim, which has no cluster yet, and make it again with sizes that support encryption at host",
        )
    },
    platform(
        &["microsoft.compute/encryptionathost"],
        "FeatureUnregistered",
        "run `az feature register --namespace Microsoft.Compute --name EncryptionAtHost` in the subscription",
    ),
    platform(
        &["duplicatedomain"],
        "DomainTaken",
        "delete the cluster in this region that has the domain, or have the claim made again under another name",
    ),
    platform(
        &["requested openshift version", "properties.clusterprofile.version"],
        "VersionNotOffered",
        "set azure.version to one that `az aro get-versions` lists; a cluster that is not built yet follows it",
    ),
    platform(
        &["missingsubscriptionregistration", "resourceprovidernotregistered"],
        "ProviderUnregistered",
        "register Microsoft.RedHatOpenShift, .Authorization, .Compute, .Network and .Storage in the subscription",
    ),
];

pub(super) const ROSA: &[Diagnosis] = &[
    // rhcs prints the old and the new password in this error.
    Diagnosis {
        in_place: Some("rhcs refused the admin credentials; its words are withheld because they may hold a password"),
        ..platform(
            &["admin_credentials"],
            "AdminRefused",
            "read the Workspace's Synced condition, and put back the credentials that the cluster was built with",
        )
    },
    claim(
        "spec.acknowledgeUpgradeTo",
        &["upgrade_acknowledgements_for"],
        "UpgradeNotAcknowledged",
        "check what ROSA lists for this upgrade (`rosa upgrade cluster --dry-run` shows all of it), then set this field to the new minor version",
    ),
    claim(
        "spec.version",
        &["is not in the list of available upgrades"],
        "UpgradeNotOffered",
        "choose a version that `rosa list upgrades` lists; for the next minor version, set spec.channel to its channel too",
    ),
    claim(
        "spec.version",
        &["already above the requested version"],
        "Downgrade",
        "set it to the version in status.version, or to a later one",
    ),
    claim(
        "spec.channel",
        &["and version simultaneously"],
        "ChannelAndVersion",
        "take spec.version out until the cluster has the channel, then put it back",
    ),
    claim(
        "spec.version",
        &[
            "is not in the list of supported versions",
            "is not supported, please use a valid",
            "no versions found for channel",
        ],
        "VersionNotOffered",
        "set it to one that `rosa list versions` lists for the cluster's channel; a cluster that is not built yet follows it",
    ),
    platform(
        &["failed to find machine pool", "the default machine pool"],
        "DefaultPoolMissing",
        "one of the first workers' pools was deleted by hand: patch this Workspace's varmap.default_pools to those that `rosa list machinepools` still shows",
    ),
    platform(
        &["failed getting default ingress"],
        "IngressUnreadable",
        "unless this passes, see whether the cluster was deleted elsewhere; if so, run `tofu state rm rhcs_hcp_default_ingress.private`, or the claim's deletion will not finish",
    ),
    // The common signs would take these for a cluster that cannot be built, and advise deleting the claim.
    claim(
        "spec.machinePools",
        &[
            "create machine pool",
            "build machine pool",
            "update machine pool",
            "upgrade machine pool",
            "attribute aws_node_pool",
            "attribute machine_type",
            "attribute disk_size",
        ],
        "PoolRefused",
        "correct the pool; for other machines, remove it and add one of another name. The cluster and its other pools are unharmed",
    ),
    claim(
        "spec.existingNetwork",
        &["the existing subnets do not fit", "no matching ec2 subnet found", "invalidsubnetid"],
        "SubnetsUnfit",
        "check that the subnets are in the account and region of the cluster; to name others, delete the claim, which has no cluster yet, and make it again",
    ),
    claim(
        "spec.billingAccount",
        &["billing account"],
        "BillingAccountRefused",
        "name an account that has ROSA enabled and is linked to the Red Hat organisation, or have the platform team link this one",
    ),
    claim(
        "spec.encryption",
        &["kms key"],
        "KeyUnusable",
        "have the key's owner tag it red-hat=true and let the cluster's roles use it; the build then goes on by itself",
    ),
    platform(&["ocm role"], "OcmRoleMissing", "create and link the account's OCM role with `rosa create ocm-role`"),
];

/// The first that fits counts, so those with the most telling signs come first.
pub(super) const COMMON: &[Diagnosis] = &[
    platform(
        &["cannot determine creation result"],
        "CreationResultUnknown",
        "look in the cloud for what was made; import it into the state or delete it, then remove the annotation crossplane.io/external-create-pending",
    ),
    platform(
        &["acquiring the state lock", "state lock"],
        "StateLocked",
        "make sure that no run is under way, then release the lock with `tofu force-unlock`",
    ),
    platform(
        &["shutdown while running"],
        "RunTimedOut",
        "raise the Workspace provider's --timeout to 150m, then check the state for a stale lock and the cloud for a half-made cluster",
    ),
    platform(
        &["cannot resolve variables"],
        "InputsMissing",
        "restore the Secret that the Workspace's env names; Slipway makes it again from the tenant's",
    ),
    platform(
        &[
            "cannot get credentials",
            "cannot get providerconfig",
            "cannot get provider config",
            "cannot get referenced providerconfig",
            "no valid credential sources",
        ],
        "CredentialsMissing",
        "create the ProviderConfig that the settings name, and the Secret that it reads",
    ),
    platform(
        &["is fixed once the cluster exists"],
        "FixedValueChanged",
        "undo the change to the Composition or the settings that altered this value",
    ),
    platform(
        &["will not be built again"],
        "ClusterMissing",
        "if the cluster is sound, run `tofu untaint` or import it; if it is gone, have the claim deleted and made again",
    ),
    platform(
        &[
            "quotaexceeded",
            "quota exceeded",
            "exceed quota",
            "exceeding approved",
            "insufficient quota",
            "service quota",
            "addresslimitexceeded",
            "gatewaylimitexceeded",
            "vpclimitexceeded",
            "vcpulimitexceeded",
            "routetablelimitexceeded",
            "vpcendpointlimitexceeded",
        ],
        "QuotaExceeded",
        "raise the account's quota in this region, or free some of it; the build then goes on by itself",
    ),
    Diagnosis {
        field: Some("spec.workers.machineSize"),
        ..platform(
            &["vm size", "vmsize", "skunotavailable", "machine type", "instance type"],
            "SizeNotOffered",
            "delete the claim, which has no cluster yet, and make it again with sizes that the region offers",
        )
    },
    platform(
        &["already exists", "alreadyexists"],
        "AlreadyExists",
        "an earlier attempt left it in the cloud but not in the state: import it if it is sound, or else delete it there",
    ),
];
