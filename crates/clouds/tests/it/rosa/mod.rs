//! What a `Rosa` can ask for, from the claim to the Workspace's variables.

mod network;
mod pools;
mod security;
mod upgrades;

use rig::rosa::{BOUNDARY, PEM, claim};
use rig::{Cloud, Rig, edit};
use serde_json::{Value, json};
use slipway_api::merge;

/// The variables that `rig` has and a plain claim has not.
fn further_variables(rig: &Rig) -> Value {
    let plain = Rig::settled(Cloud::Rosa);
    rig.varmap()
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, _)| plain.varmap().get(name).is_none())
        .map(|(name, value)| (name, value.clone()))
        .collect()
}

/// The field and reason of each diagnostic for which an edit is refused. `rig` is left as it was.
#[track_caller]
fn refused(rig: &Rig, patch: Value) -> Vec<String> {
    let mut rig = rig.clone();
    rig.edit_spec(patch);
    rig.refusal()
        .iter()
        .map(|diagnostic| format!("{} {}", diagnostic.field, diagnostic.reason))
        .collect()
}

fn report(rig: &mut Rig, outputs: Value) {
    merge(
        rig.get_mut("workspace"),
        json!({"status": {"atProvider": {"outputs": outputs}}}),
    );
    rig.reconcile();
}

#[test]
fn a_plain_claim_has_just_the_variables_and_decisions_of_the_first_release_and_imds_v2() {
    let rig = Rig::settled(Cloud::Rosa);
    let names = |value: &Value| {
        value
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        names(rig.varmap()),
        "availability_zones cluster_name compute_machine_type domain_prefix host_prefix machine_cidr pod_cidr \
         private_subnet_ids public_subnet_ids region replicas require_imds_v2 role_prefix service_cidr tags"
    );
    assert_eq!(
        names(&rig.record()["fixed"]),
        "adminSupplied domainPrefix hostPrefix machineCidr podCidr region requireImdsV2 rolePrefix serviceCidr workerCount \
         workerSize zoneIds zones"
    );
}

#[test]
fn spelling_out_a_default_on_a_live_cluster_changes_nothing() {
    let mut rig = Rig::settled(Cloud::Rosa);
    let (workspace, fixed) = (rig.get("workspace").clone(), rig.record()["fixed"].clone());
    let defaults = json!({
        "controlPlaneType": "Hosted", "egress": "NatPerZone", "apiServerVisibility": "Public", "ingressVisibility": "Public",
        "fips": false, "requireImdsV2": true, "encryption": {"etcd": false}, "workers": {"diskSizeGiB": 300},
        "domain": rig.varmap()["domain_prefix"], "machinePools": {}, "proxy": {},
    });
    edit(&mut rig, defaults);
    assert_eq!(
        (rig.get("workspace"), &rig.record()["fixed"]),
        (&workspace, &fixed)
    );
}

#[test]
fn what_the_first_module_would_ignore_is_refused_until_the_platform_admits_a_newer_one() {
    let mut old = claim(json!({})).built().with_module_of_revision(1);
    let fields = json!({
        "version": "4.19.20", "channel": "stable-4.19", "acknowledgeUpgradeTo": "4.20", "machinePools": {"gpu": {}},
        "proxy": {"trustBundle": PEM}, "billingAccount": "111122223333", "permissionsBoundary": BOUNDARY,
    });
    for (field, value) in fields.as_object().unwrap() {
        assert_eq!(
            refused(&old, json!({field: value})),
            [format!("spec.{field} ModuleTooOld")]
        );
    }
    old.edit_settings(json!({"moduleRevision": 3}));
    edit(&mut old, fields);
    assert_eq!(
        old.get("workspace")["spec"]["forProvider"]["module"],
        Cloud::Rosa.workspace().module
    );
    assert_eq!(old.varmap()["billing_account"], "111122223333");
}

#[test]
fn what_rosa_refuses_of_a_live_cluster_is_laid_at_the_right_field_and_never_advises_deleting_it() {
    for (error, field, code) in [
        (
            r#"Can't upgrade cluster: APIs removed. To acknowledge these items, please add "upgrade_acknowledgements_for = 4.20""#,
            "spec.acknowledgeUpgradeTo",
            "UpgradeNotAcknowledged",
        ),
        (
            "Can't upgrade cluster: desired version (4.20.1) is not in the list of available upgrades ([4.19.21])",
            "spec.version",
            "UpgradeNotOffered",
        ),
        (
            "Can't upgrade cluster: cluster version is already above the requested version",
            "spec.version",
            "Downgrade",
        ),
        (
            "Cannot change channel and version simultaneously",
            "spec.channel",
            "ChannelAndVersion",
        ),
        (
            "Cannot create machine pool for cluster 'c': Instance type 'z9.xlarge' is not supported",
            "spec.machinePools",
            "PoolRefused",
        ),
        (
            "Attribute aws_node_pool.instance_type, cannot be changed from a to b",
            "spec.machinePools",
            "PoolRefused",
        ),
        (
            "Failed to find machine pool with identifier workers-1 for cluster c.",
            "resources.workspace",
            "DefaultPoolMissing",
        ),
        (
            "Can't update cluster: billing account 111122223333 not linked to organization",
            "resources.workspace",
            "BillingAccountRefused",
        ),
    ] {
        let mut rig = Rig::settled(Cloud::Rosa);
        rig.set_condition("workspace", "Ready", "False", "Creating", "");
        rig.set_condition("workspace", "Synced", "False", "ReconcileError", error);
        rig.reconcile();
        let (_, reason, message) = rig.condition("ClusterReady");
        assert!(
            reason == code && message.starts_with(field) && !message.contains("delete the claim"),
            "{reason}: {message}"
        );
    }
}
