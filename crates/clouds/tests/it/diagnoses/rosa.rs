//! The errors of ROSA and its cluster manager.

use rig::id;
use testkit::kube::{secret, text};

use super::*;

#[test]
fn what_rosa_refuses_of_a_new_cluster_goes_to_whoever_can_correct_it() {
    let plain = unbuilt(Cloud::Rosa, json!({}));
    let mut spec = json!({"billingAccount": "111122223333", "proxy": {"httpProxy": "http://proxy.example:3128"}});
    merge(&mut spec, rosa_network());
    merge(
        &mut spec,
        json!({"encryption": {"kmsKeyArn": "arn:aws:kms:us-east-2:111122223333:key/5eed0001-1111-4222-8333-444444444444"}}),
    );
    let chosen = unbuilt(Cloud::Rosa, spec);
    for (refusal, reason, if_left_out, if_set) in [
        (
            "Duplicate cluster name: There is already a cluster with the name 'books'",
            "AlreadyExists",
            WORKSPACE,
            WORKSPACE,
        ),
        (
            "Duplicate cluster domain prefix 'books'",
            "DomainTaken",
            "spec.domain",
            "spec.domain",
        ),
        (
            "Machine type 'z9.large' is not supported",
            "SizeNotOffered",
            "spec.workers.machineSize",
            "spec.workers.machineSize",
        ),
        (
            "A hosted cluster requires at least 2 replicas",
            "ValueRefused",
            "spec.workers.count",
            "spec.workers.count",
        ),
        (
            "The VPC needs to contain a private subnet with the tag 'kubernetes.io/role/internal-elb'",
            "SubnetsUnfit",
            WORKSPACE,
            "spec.existingNetwork",
        ),
        (
            "The subnet ID 'subnet-1' does not exist",
            "SubnetsUnfit",
            WORKSPACE,
            "spec.existingNetwork",
        ),
        (
            "Invalid availability zone: [us-east-2z]",
            "ZoneNotOffered",
            "spec.zones",
            "spec.existingNetwork",
        ),
        (
            "expected a valid user no-proxy value: '*' should match",
            "ProxyRefused",
            WORKSPACE,
            "spec.proxy",
        ),
        (
            "billing account 111122223333 not linked to organization",
            "BillingAccountRefused",
            WORKSPACE,
            "spec.billingAccount",
        ),
        (
            "Create a new one in the correct region, replace the ARN, and try again",
            "KeyUnusable",
            WORKSPACE,
            "spec.encryption",
        ),
    ] {
        told(&plain, &not_created(refusal))
            .blames(reason, if_left_out)
            .has_cause(&format!(
                "Can't create cluster with name 'books': CLUSTERS-MGMT-400: {refusal}"
            ));
        told(&chosen, &not_created(refusal)).blames(reason, if_set);
    }
    told(&plain, &not_created("Duplicate cluster name: books")).says("`rosa delete cluster`");
    told(
        &plain,
        &not_created("Role 'installer' cannot be assumed: AccessDenied"),
    )
    .is_transient();
}

#[test]
fn only_an_install_that_has_failed_asks_for_a_new_claim() {
    let error = waited("Cluster '9xyz' is in state 'error' and will not become ready");
    for rig in [unbuilt(Cloud::Rosa, json!({})), never_ran()] {
        told(&rig, &error)
            .blames("InstallFailed", WORKSPACE)
            .has_cause("Cluster '9xyz' is in state 'error' and will not become ready")
            .says("`rosa logs install -c 9xyz`")
            .says("delete the claim");
        told(&rig, &waited("cluster '9xyz' is in state 'installing'")).is_transient();
    }
    told(&Rig::settled(Cloud::Rosa), &error)
        .blames("ClusterFailed", WORKSPACE)
        .says("support case");
}

#[test]
fn the_clusters_id_is_shown_before_the_workspaces_status_has_it() {
    let mut rig = unbuilt(Cloud::Rosa, json!({}));
    let at = rig.get("workspace")["spec"]["writeConnectionSecretToRef"].clone();
    let (namespace, name) = (text(&at["namespace"]), text(&at["name"]));
    let published = secret(
        namespace,
        name,
        &[("clusterID", "9xyz"), ("password", "Made-Up-1")],
    );
    rig.hub
        .objects
        .insert(id("Secret", namespace, name), published);
    told(
        &rig,
        &waited("Cluster '9xyz' is in state 'error', Made-Up-1"),
    )
    .says("-c 9xyz`")
    .omits("Made-Up-1");
}

#[test]
fn an_edit_that_waits_for_a_state_passes_only_if_that_state_does() {
    let rig = Rig::settled(Cloud::Rosa);
    let in_state = |state: &str| {
        let summary = "Update cluster operation is only supported while cluster is ready";
        told(
            &rig,
            &diagnostic(
                "rhcs_cluster_rosa_hcp.this[0]",
                summary,
                &format!("{summary}, cluster state is {state}"),
            ),
        )
    };
    in_state("resuming").is_transient();
    in_state("hibernating").blames("ClusterHibernating", WORKSPACE);
    in_state("error").blames("ClusterFailed", WORKSPACE);
    in_state("uninstalling").blames("ClusterMissing", WORKSPACE);
}

#[test]
fn a_pool_is_blamed_only_when_rosa_objects_to_it() {
    let rig = running(Cloud::Rosa, json!({"machinePools": {"web": {"count": 3}}}));
    told(
        &rig,
        &pool("Failed to update machine pool", 503, "Service unavailable"),
    )
    .is_transient();
    told(&rig, &pool("Cannot delete machine pool", 429, "Slow down")).is_transient();
    told(&rig, &pool("Cannot create machine pool", 401, "Expired"))
        .blames("CredentialsRefused", WORKSPACE);
    told(
        &rig,
        &pool(
            "Cannot create machine pool",
            400,
            "Instance type 'z9.large' is not supported",
        ),
    )
    .blames("PoolRefused", "spec.machinePools.web")
    .says("correct the pool");
    told(
        &rig,
        &pool("Cannot delete machine pool", 400, "It is the last one"),
    )
    .blames("PoolNotDeleted", "spec.machinePools");

    let ingress = |status| {
        format!(
            "Error: Failed getting default ingress for cluster '9xyz': {}",
            ocm(status, "No", 1)
        )
    };
    told(&rig, &ingress(404))
        .blames("ClusterMissing", WORKSPACE)
        .omits("state rm");
    told(&rig, &ingress(502)).is_transient();
}
