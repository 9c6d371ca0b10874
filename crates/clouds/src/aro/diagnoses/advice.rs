//! The remedies for ARO's errors that depend on the claim, the cluster's state or the module.

use slipway_api::Reason;
use slipway_api::settings::WorkspaceProvider;
use slipway_engine::diagnosis::{Advice, Failure, Lifecycle};
use slipway_workspace::{WorkspaceFailure, diagnoses as shared};

use crate::aro::domain;

const PRINCIPAL: &str = "spec.servicePrincipalSecret";
const PROVIDER_OBJECT_ID: &str = "settings.azure.resourceProviderObjectId";
pub const EXISTING_NETWORK: &str = "spec.existingNetwork";
pub const ENCRYPTION_SET: &str = "spec.encryption.diskEncryptionSetId";
const CONTROL_PLANE_SIZE: &str = "spec.controlPlane.machineSize";
const WORKER_SIZE: &str = "spec.workers.machineSize";
const BOTH_PRINCIPALS: &str = "the cluster's service principal and ARO's resource provider";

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

pub fn new_principal(failure: &Failure<'_>, remedy: &str) -> Advice {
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

pub fn wrong_object_id() -> Advice {
    Advice::at(
        PRINCIPAL,
        "set spObjectId in the Secret to what `az ad sp show --id <spClientId> --query id` prints",
    )
}

pub fn wrong_provider_id() -> Advice {
    Advice::at(
        PROVIDER_OBJECT_ID,
        "set it to the object id of ARO's resource provider in this Azure tenant",
    )
}

/// `None` if Slipway assigns the role itself, so that the object id must be the wrong one.
pub fn missing_role(failure: &Failure<'_>) -> Option<Advice> {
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

pub fn unfit_network(failure: &Failure<'_>) -> Advice {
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
pub fn correct_size(failure: &Failure<'_>, wanted: &str) -> Advice {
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

pub fn cluster_exists(failure: &Failure<'_>) -> Advice {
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
