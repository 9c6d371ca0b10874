//! A Terraform module that the Input brings.

use serde_json::{Value, json};
use slipway::api::merge;
use slipway::layout::Carrier;

use super::{places, undisturbed, warnings, yaml};
use crate::compose::{COMPOSER, Cloud, Rig};

/// The built-in module with a mark, and with what a template would take for an expression.
fn own(revision: u32, mark: &str) -> Value {
    let built_in = Cloud::Aro.profile();
    let text = format!("{}# {mark} {{{{not a template\n", built_in.module);
    json!({"revision": revision, "basedOn": built_in.module_revision, "text": text})
}

fn module(rig: &Rig) -> &Value {
    &rig.get("workspace")["spec"]["forProvider"]["module"]
}

#[test]
fn a_live_workspace_gets_another_module_only_when_its_revision_is_admitted() {
    let mut rig = Rig::settled(Cloud::Aro);
    rig.hub.input = json!({"module": own(1, "first")});
    rig.edit_settings(yaml("{moduleRevision: 9, ownModuleRevision: {rosa: 9}}"));
    assert_eq!(undisturbed(&mut rig), []);

    rig.edit_settings(yaml("ownModuleRevision: {aro: 1}"));
    rig.settle();
    assert_eq!(*module(&rig), own(1, "first")["text"]);

    rig.hub.input = json!({"module": own(1, "edited")});
    assert_eq!(places(&undisturbed(&mut rig)), [("input.module.revision", "ModuleKept")]);
    rig.hub.input = json!({"module": own(2, "edited")});
    assert_eq!(undisturbed(&mut rig), []);
    rig.edit_settings(yaml("ownModuleRevision: {aro: 2}"));
    rig.settle();
    assert_eq!(*module(&rig), own(2, "edited")["text"]);

    for input in [json!({"module": own(1, "first")}), json!({})] {
        rig.hub.input = input;
        assert_eq!(undisturbed(&mut rig), []);
    }
    rig.restore(false, false);
    assert_eq!(*module(&rig.built()), own(2, "edited")["text"]);
}

#[test]
fn a_module_based_on_an_older_revision_does_not_replace_a_newer_one() {
    let mut rig = Rig::settled(Cloud::Aro);
    rig.edit_record(json!({"moduleRevision": Cloud::Aro.profile().module_revision + 1}));
    rig.pass();
    rig.hub.input = json!({"module": own(1, "first"), "settings": {"ownModuleRevision": {"aro": 1}}});
    assert_eq!(places(&undisturbed(&mut rig)), [("input.module.basedOn", "ModuleKept")]);
}

#[test]
fn a_module_that_cannot_work_is_refused_before_anything_is_composed() {
    let without = |output: &str| Cloud::Aro.profile().module.replace(&format!("output \"{output}\""), "output \"x\"");
    for (patch, field, words) in [
        (json!({"module": {"text": without("kubeconfig")}}), "input.module.text", "needs: kubeconfig"),
        (json!({"module": {"text": without("clusterID")}}), "input.module.text", "needs: clusterID"),
        (json!({"module": {"text": own(1, &"x".repeat(256 << 10))["text"]}}), "input.module.text", "256 KiB"),
        (json!({"module": {"revision": 0}}), "input.module.revision", "count from 1"),
        (json!({"module": {"basedOn": 99}}), "input.module.basedOn", "has revisions 1 to"),
        (json!({"module": {"basedOn": null}}), "input.module.basedOn", "is missing"),
        (yaml("patches: {workspace: {template: {spec: {forProvider: {module: x}}}}}"), "input.module", "no template"),
    ] {
        let mut rig = Rig::new(Cloud::Aro);
        rig.hub.input = json!({"module": own(1, "first")});
        assert_eq!(warnings(&mut rig.clone()), []);
        merge(&mut rig.hub.input, patch);
        let faults = rig.refusal();
        assert!(faults.len() == 1 && faults[0].field == field && faults[0].to_string().contains(words), "{faults:?}");
    }
}

#[test]
fn a_field_that_an_own_module_or_blueprint_would_drop_is_refused() {
    let without_variable = Cloud::Aro.profile().module.replace("variable \"fips\"", "variable \"x\"");
    for (input, words) in [
        (json!({"module": {"revision": 1, "basedOn": 2, "text": without_variable}}), "has no variable fips"),
        (yaml("patches: {workspace: {template: {spec: {forProvider: {varmap: {fips: null}}}}}}"), "does not read it"),
    ] {
        let mut rig = Rig::new(Cloud::Aro);
        rig.hub.input = input;
        rig.edit_spec(json!({"fips": false, "egress": "LoadBalancer"}));
        assert_eq!(warnings(&mut rig.clone()), []);
        rig.edit_spec(json!({"fips": true}));
        let faults = rig.refusal();
        assert!(places(&faults) == [("spec.fips", "NotOffered")] && faults[0].message.contains(words), "{faults:?}");
    }
}

#[test]
fn the_built_in_blueprints_and_modules_carry_every_optional_field() {
    for profile in Cloud::BOTH.map(Cloud::profile) {
        let input = json!({"module": {"revision": 1, "basedOn": profile.module_revision, "text": profile.module}});
        let blueprint = COMPOSER.catalog.blueprint_of(profile, input).unwrap();
        for Carrier { field, layout, variable, .. } in profile.carriers {
            assert!(field.split('.').try_fold(&profile.spec_shape, |shape, step| shape.step(step)).is_ok(), "{field}");
            let is_read =
                layout.map_or(blueprint.reads_claim(&format!("spec.{field}")), |it| blueprint.reads_layout(it));
            let module = blueprint.module.as_ref().unwrap();
            assert!(is_read && variable.is_none_or(|name| module.declares("variable", name)), "{field}");
        }
    }
}

#[test]
fn an_added_workspace_is_not_taken_for_the_clusters() {
    let mut rig = Rig::new(Cloud::Rosa).with_input(
        "resources:
          - name: peering
            stage: Network
            template:
              apiVersion: '{{layout.workspaceApiVersion}}'
              kind: Workspace
              spec: {writeConnectionSecretToRef: {namespace: a, name: b}, forProvider: {source: Inline, module: ''}}",
    );
    rig.until_exists("peering");
    rig.providers(|_| true);
    rig.pass();
    assert_eq!(rig.record()["progress"], "Network");
    rig.edit_spec(json!({"podCidr": "10.64.0.0/14"}));
    let rig = rig.built();
    assert_eq!([module(&rig), &rig.varmap()["pod_cidr"]], [Cloud::Rosa.profile().module, "10.64.0.0/14"]);
}

#[test]
fn a_field_that_the_platform_forces_or_stops_reading_refuses_no_cluster() {
    let with = |value: &str| {
        yaml(&format!(
            "patches: {{workspace: {{template: {{spec: {{forProvider: {{varmap: {{require_imds_v2: {value}}}}}}}}}}}}}"
        ))
    };
    let mut rig = Rig::new(Cloud::Rosa);
    rig.edit_spec(json!({"requireImdsV2": true, "zones": ["use2-az1"]}));
    rig.hub.input = with("false");
    assert_eq!(rig.refusal_codes(), ["NotOffered"]);
    rig.hub.input = with("true");
    let mut rig = rig.built();
    assert_eq!(warnings(&mut rig), []);
    rig.hub.input = with("null");
    assert_eq!(places(&warnings(&mut rig)), [("spec.requireImdsV2", "NotOffered")]);
}
