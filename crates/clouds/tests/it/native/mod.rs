//! The native builder, as the function composes it.

mod adoption;
mod failures;
mod identities;
mod versions;

use rig::fields::{changeable, other_values, starts};
use rig::platform::{places, undisturbed};
use rig::{Cloud, Rig, edit};
use serde::Deserialize;
use serde_json::{Value, json};
use slipway_api::provider::{AroClusterSpec, RosaClusterSpec};
use slipway_api::{merge, nested};

fn native(mut rig: Rig) -> Rig {
    rig.edit_settings(json!({"builder": "Native"}));
    rig
}

fn arguments(rig: &Rig) -> &Value {
    &rig.get("cluster")["spec"]["forProvider"]
}

/// The claims of the property tests, apart from Classic, which no native object builds.
fn hosted_starts(cloud: Cloud) -> impl Iterator<Item = Value> {
    starts(cloud).into_iter().map(move |mut start| {
        merge(&mut start, json!({"controlPlaneType": null}));
        // A Workspace can make spot machines only for Classic.
        if cloud == Cloud::Rosa
            && let Some(spot) = start.pointer_mut("/machinePools/elastic/spot")
        {
            *spot = false.into();
        }
        start
    })
}

/// The paths of the values in `written` that `read` lacks.
fn lost(written: &Value, read: &Value, path: &str) -> Vec<String> {
    match written {
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, value)| lost(value, &read[key], &format!("{path}.{key}")))
            .collect(),
        Value::Array(items) if items.is_empty() => Vec::new(),
        _ => Vec::from_iter((written != read).then(|| path.to_owned())),
    }
}

#[track_caller]
fn assert_provider_reads_all(rig: &Rig) {
    let spec = &rig.get("cluster")["spec"];
    let read = match rig.cloud {
        Cloud::Aro => json!(AroClusterSpec::deserialize(spec).unwrap()),
        Cloud::Rosa => json!(RosaClusterSpec::deserialize(spec).unwrap()),
    };
    assert_eq!(lost(spec, &read, "spec"), Vec::<String>::new());
}

#[test]
fn every_claim_gives_an_object_that_the_provider_reads_whole() {
    for cloud in Cloud::BOTH {
        for start in hosted_starts(cloud) {
            let rig = native(rig::fields::rig(cloud, &start)).built();
            assert!(!rig.has("workspace"));
            assert_provider_reads_all(&rig);
        }
    }
}

/// The texts and numbers in a value, without its structure.
fn leaves(value: &Value) -> Vec<String> {
    match value {
        Value::Object(fields) => fields.values().flat_map(leaves).collect(),
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Bool(_) | Value::Null => Vec::new(),
        other => vec![other.to_string()],
    }
}

#[test]
fn every_value_that_a_workspace_gets_reaches_the_native_object() {
    // The provider works out the first two by itself, and a list of the first workers' pools needs no native twin.
    const DERIVED: [&str; 2] = ["managed_resource_group_name", "default_pools"];
    for cloud in Cloud::BOTH {
        for start in hosted_starts(cloud) {
            let workspace = rig::fields::rig(cloud, &start).built();
            let native = native(rig::fields::rig(cloud, &start)).built();
            let given = leaves(arguments(&native));
            let variables = workspace.varmap().as_object().unwrap();
            for (name, value) in variables
                .iter()
                .filter(|(name, _)| !DERIVED.contains(&name.as_str()))
            {
                assert!(
                    leaves(value).iter().all(|leaf| given.contains(leaf)),
                    "{name} of {start}"
                );
            }
        }
    }
}

#[test]
fn both_builders_take_and_refuse_the_same_edits_except_that_one_scales_the_first_workers() {
    for cloud in Cloud::BOTH {
        let start = hosted_starts(cloud).nth(1).unwrap();
        let workspace = rig::fields::rig(cloud, &start);
        let rigs = [workspace.clone().built(), native(workspace).built()];
        for (field, value) in [other_values(cloud), changeable(cloud)].concat() {
            let [of_workspace, of_native] = rigs.clone().map(|mut rig| {
                rig.edit_spec(nested(field, value.clone()));
                rig.reconcile();
                let (status, reason, _) = rig.condition("Accepted");
                (status.to_owned(), reason.to_owned())
            });
            if (cloud, field) == (Cloud::Rosa, "workers.count") {
                assert_eq!((&*of_workspace.0, &*of_native.0), ("False", "True"));
            } else if (cloud, field) == (Cloud::Rosa, "activeHours") {
                let reasons = (&*of_workspace.1, &*of_native.1);
                assert_eq!(reasons, ("AcceptedWithWarnings", "Accepted"));
            } else {
                assert_eq!(of_workspace, of_native, "{field}");
            }
        }
    }
}

#[test]
fn the_first_workers_of_a_rosa_cluster_are_scaled_within_the_limits() {
    let mut rig = native(Rig::new(Cloud::Rosa)).built();
    assert!(
        rig.hub.composite["status"]["fixed"]
            .get("workers.count")
            .is_none()
    );
    edit(&mut rig, json!({"workers": {"count": 9}}));
    assert_eq!(arguments(&rig)["workers"]["count"], 9);
    rig.edit_settings(json!({"limits": {"maxWorkers": 9}}));
    rig.edit_spec(json!({"workers": {"count": 12}}));
    assert_eq!(rig.refusal_codes(), ["OutsideLimits"]);
    rig.edit_spec(json!({"workers": {"count": 4}}));
    assert_eq!(rig.refusal_codes(), ["WorkersUneven"]);
}

#[test]
fn a_cluster_keeps_its_builder_and_its_account_when_the_settings_change_and_after_a_restore() {
    for cloud in Cloud::BOTH {
        let elsewhere = json!({"nativeProviderConfig": "other"});
        for (mut rig, other) in [
            (Rig::settled(cloud), "Native"),
            (native(Rig::new(cloud)).built(), "Workspace"),
        ] {
            rig.edit_settings(json!({"builder": other, "aws": elsewhere, "azure": elsewhere}));
            undisturbed(&mut rig);
            let keys = rig.keys();
            rig.restore(false, true);
            assert_eq!(rig.built().keys(), keys);
        }
    }
}

#[test]
fn classic_and_a_platforms_own_module_get_a_workspace() {
    let classic = json!({"controlPlaneType": "Classic", "version": "4.19.20"});
    let mut written = native(Rig::new(Cloud::Rosa));
    written.edit_spec(classic.clone());
    let mut by_default = native(Rig::new(Cloud::Rosa));
    by_default.edit_settings(json!({"defaults": {"rosa": classic}}));
    let mut corrected = native(Rig::new(Cloud::Rosa));
    corrected.until_exists("vpc");
    corrected.edit_spec(classic);
    let mut own_module = native(Rig::new(Cloud::Aro));
    let workspace = Cloud::Aro.workspace();
    own_module.hub.input =
        json!({"module": {"text": workspace.module, "revision": 1, "basedOn": workspace.revision}});
    for rig in [written, by_default, corrected, own_module].map(Rig::built) {
        assert!(rig.has("workspace") && !rig.has("cluster"));
    }
}

#[test]
fn what_a_composition_says_of_the_workspace_holds_for_the_native_object() {
    let input = r#"
        patches:
          workspace: {after: [Network, early], template: {spec: {deletionPolicy: Orphan}}}
          operator-identity: {template: {metadata: {labels: {team: identity}}}}
        resources:
          - {name: early, stage: Network, template: {apiVersion: example.com/v1, kind: Early, spec: {forProvider: {a: b}}}}
          - name: late
            stage: Cluster
            after: [workspace]
            template:
              apiVersion: example.com/v1
              kind: Late
              spec: {forProvider: {host: "{{resources.workspace.status.atProvider.outputs.apiURL}}"}}"#;
    for (rig, key) in [
        (Rig::new(Cloud::Aro), "workspace"),
        (native(Rig::new(Cloud::Aro)), "cluster"),
    ] {
        let rig = rig.with_input(input).built();
        assert_eq!(rig.get(key)["spec"]["deletionPolicy"], "Orphan");
        assert_eq!(
            rig.get("late")["spec"]["forProvider"]["host"],
            "https://api.example:6443"
        );
    }
}

#[test]
fn a_patch_of_the_workspaces_variables_is_not_dropped_without_a_word() {
    let patch = "workspace: {template: {spec: {forProvider: {varmap: {fips: true}}}}}";
    let mut rig = native(Rig::new(Cloud::Aro)).with_input(&format!("patches: {{{patch}}}"));
    assert_eq!(
        places(&rig.refusal()),
        [("input.patches.workspace", "InvalidBlueprint")]
    );

    let both = format!(
        "patches: {{{patch}, cluster: {{template: {{spec: {{forProvider: {{fips: true}}}}}}}}}}"
    );
    assert_eq!(arguments(&rig.with_input(&both).built())["fips"], true);
    assert_eq!(
        Rig::new(Cloud::Aro).with_input(&both).built().varmap()["fips"],
        true
    );
}

#[test]
fn a_field_that_a_patch_keeps_from_the_cluster_is_refused() {
    let patch = "patches: {cluster: {template: {spec: {forProvider: {fips: null, workers: {machineSize: fixed}}}}}}";
    let mut rig = native(Rig::new(Cloud::Aro)).with_input(patch);
    rig.edit_spec(json!({"fips": true, "podCidr": "10.160.0.0/14", "workers": {"count": 4, "machineSize": "Standard_D8s_v5"}}));
    assert_eq!(
        places(&rig.refusal()),
        [
            ("spec.workers.machineSize", "NotOffered"),
            ("spec.fips", "NotOffered")
        ]
    );
}

#[test]
fn the_claim_shows_what_the_cloud_says_and_forgets_it_when_the_cloud_does() {
    let mut rig = native(Rig::new(Cloud::Rosa)).built();
    let said = json!({"state": "ready", "availableUpgrades": ["4.19.21"], "limitedSupport": ["The cluster is out of date"]});
    merge(
        rig.get_mut("cluster"),
        json!({"status": {"atProvider": said}}),
    );
    rig.reconcile();
    assert_eq!(rig.hub.composite["status"]["cloud"], said);
    merge(
        rig.get_mut("cluster"),
        json!({"status": {"atProvider": {"availableUpgrades": null, "limitedSupport": null}}}),
    );
    rig.reconcile();
    assert_eq!(
        rig.hub.composite["status"]["cloud"],
        json!({"state": "ready"})
    );
}

#[test]
fn a_team_with_its_own_account_never_gets_the_platforms_credentials() {
    for cloud in Cloud::BOTH {
        let mut rig = native(Rig::new(cloud));
        let own = json!({"workspaceProviderConfig": "team"});
        rig.edit_settings(json!({"aws": own, "azure": own}));
        assert_eq!(
            rig.built().get("cluster")["spec"]["providerConfigRef"]["name"],
            "team"
        );
    }
}
