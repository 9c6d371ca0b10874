//! A Terraform module that the Input brings.

use rig::platform::{places, undisturbed, warnings, yaml};
use rig::{Cloud, ENGINE, Rig};
use serde_json::{Value, json};
use slipway_api::field::Route;
use slipway_api::merge;
use slipway_workspace::terraform::Module;

/// The built-in module with a mark, and with what a template would take for an expression.
fn own(revision: u32, mark: &str) -> Value {
    let built_in = Cloud::Aro.workspace();
    let text = format!("{}# {mark} {{{{not a template\n", built_in.module);
    json!({"revision": revision, "basedOn": built_in.revision, "text": text})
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
    assert_eq!(
        places(&undisturbed(&mut rig)),
        [("input.module.revision", "ModuleKept")]
    );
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
    rig.edit_record(json!({"moduleRevision": Cloud::Aro.workspace().revision + 1}));
    rig.reconcile();
    rig.hub.input =
        json!({"module": own(1, "first"), "settings": {"ownModuleRevision": {"aro": 1}}});
    assert_eq!(
        places(&undisturbed(&mut rig)),
        [("input.module.basedOn", "ModuleKept")]
    );
}

#[test]
fn a_module_that_cannot_work_is_refused_before_anything_is_composed() {
    let without = |output: &str| {
        Cloud::Aro
            .workspace()
            .module
            .replace(&format!("output \"{output}\""), "output \"x\"")
    };
    for (patch, field, words) in [
        (
            json!({"module": {"text": without("kubeconfig")}}),
            "input.module.text",
            "needs: kubeconfig",
        ),
        (
            json!({"module": {"text": without("clusterID")}}),
            "input.module.text",
            "needs: clusterID",
        ),
        (
            json!({"module": {"text": own(1, &"x".repeat(256 << 10))["text"]}}),
            "input.module.text",
            "256 KiB",
        ),
        (
            json!({"module": {"text": "a = 1\nb = = 2\n"}}),
            "input.module.text",
            "is not HCL at its line 2",
        ),
        (
            json!({"module": {"revision": 0}}),
            "input.module.revision",
            "count from 1",
        ),
        (
            json!({"module": {"basedOn": 99}}),
            "input.module.basedOn",
            "has revisions 1 to",
        ),
        (
            json!({"module": {"basedOn": null}}),
            "input.module.basedOn",
            "is missing",
        ),
        (
            yaml("patches: {workspace: {template: {spec: {forProvider: {module: x}}}}}"),
            "input.module",
            "no template",
        ),
    ] {
        let mut rig = Rig::new(Cloud::Aro);
        rig.hub.input = json!({"module": own(1, "first")});
        assert_eq!(warnings(&mut rig.clone()), []);
        merge(&mut rig.hub.input, patch);
        let diagnostics = rig.refusal();
        assert!(
            diagnostics.len() == 1
                && diagnostics[0].field == field
                && diagnostics[0].to_string().contains(words),
            "{diagnostics:?}"
        );
    }
}

#[test]
fn a_field_that_an_own_module_or_blueprint_would_drop_is_refused() {
    let without_variable = Cloud::Aro
        .workspace()
        .module
        .replace("variable \"fips\"", "variable \"x\"");
    for (input, words) in [
        (
            json!({"module": {"revision": 1, "basedOn": 2, "text": without_variable}}),
            "does not take the variable fips",
        ),
        (
            yaml("patches: {workspace: {template: {spec: {forProvider: {varmap: {fips: null}}}}}}"),
            "does not set the variable fips",
        ),
    ] {
        let mut rig = Rig::new(Cloud::Aro);
        rig.hub.input = input;
        rig.edit_spec(json!({"fips": false, "egress": "LoadBalancer"}));
        assert_eq!(warnings(&mut rig.clone()), []);
        rig.edit_spec(json!({"fips": true}));
        let diagnostics = rig.refusal();
        assert!(
            places(&diagnostics) == [("spec.fips", "NotOffered")]
                && diagnostics[0].message.contains(words),
            "{diagnostics:?}"
        );
    }
}

/// The built-in module, with each of these variables declared and never read.
fn ignoring(cloud: Cloud, variables: &[&str]) -> Value {
    let unread = |text: String, name: &&str| {
        let reference = regex_lite::Regex::new(&format!(r"\bvar\.{name}\b")).unwrap();
        reference.replace_all(&text, "local.nothing").into_owned()
    };
    json!({"module": {"revision": 1, "basedOn": 3, "text": variables.iter().fold(cloud.workspace().module.to_owned(), unread)}})
}

#[test]
fn a_field_is_judged_by_the_values_that_are_computed_from_it() {
    for (variables, spec, expected) in [
        (&["zero_egress"][..], "egress: Zero", &["spec.egress"][..]),
        (&["private"], "egress: Zero", &["spec.egress"]),
        (
            &["private"],
            "{egress: Zero, apiServerVisibility: Private}",
            &["spec.apiServerVisibility"],
        ),
        (
            &["private", "zero_egress"],
            "{egress: SingleNat, apiServerVisibility: Public}",
            &[],
        ),
        (
            &["etcd_encryption"],
            "{fips: true, controlPlaneType: Classic, version: 4.19.20}",
            &["spec.fips"],
        ),
        (
            &["acknowledged_upgrade"],
            "acknowledgeUpgradeTo: '4.20'",
            &["spec.acknowledgeUpgradeTo"],
        ),
        (
            &["replicas", "pod_cidr"],
            "{workers: {count: 3}, podCidr: 10.64.0.0/14}",
            &["spec.podCidr", "spec.workers.count"],
        ),
        (
            &["replicas", "pod_cidr", "require_imds_v2"],
            "{zones: [use2-az1], requireImdsV2: false}",
            &[],
        ),
        (&["admin_password"], "{}", &["spec.adminSecret"]),
    ] {
        let mut rig = Rig::new(Cloud::Rosa);
        rig.hub.input = ignoring(Cloud::Rosa, variables);
        rig.edit_spec(yaml(spec));
        let diagnostics = if expected.is_empty() {
            warnings(&mut rig)
        } else {
            rig.refusal()
        };
        assert_eq!(
            places(&diagnostics),
            Vec::from_iter(expected.iter().map(|field| (*field, "NotOffered"))),
            "{spec}"
        );
    }
}

#[test]
fn a_field_may_reach_the_cluster_by_a_way_of_the_platforms_own() {
    for arguments in [
        "{varmap: {pod_cidr: null, service_cidr: '{{layout.podCidr}}'}}",
        "{varmap: {pod_cidr: null}, vars: [{key: pods, value: '{{claim.spec.podCidr}}'}]}",
        "{varmap: {pod_cidr: 10.64.0.0/14}}",
    ] {
        let mut rig = Rig::new(Cloud::Rosa);
        rig.hub.input = yaml(&format!(
            "patches: {{workspace: {{template: {{spec: {{forProvider: {arguments}}}}}}}}}"
        ));
        rig.edit_spec(json!({"podCidr": "10.64.0.0/14"}));
        assert_eq!(warnings(&mut rig), [], "{arguments}");
    }
}

#[test]
fn every_field_has_its_routes_and_the_built_in_blueprints_and_modules_follow_them() {
    for cloud in Cloud::BOTH {
        let profile = cloud.kind();
        let (blueprint, module) = (
            ENGINE.blueprint_of(profile, json!({})).unwrap(),
            Module::read(cloud.workspace().module).unwrap(),
        );
        let variables = blueprint
            .entry("workspace")
            .unwrap()
            .fields_at(&["spec", "forProvider", "varmap"])
            .unwrap();
        for route in profile.api().fields.iter().flat_map(|field| field.routes) {
            assert!(match *route {
                Route::Variable(name) =>
                    module.takes(name) && variables.iter().any(|it| it.name == name),
                Route::Secret { path, variable } => module.takes(variable) && blueprint.reads(path),
                Route::Read(path) | Route::ReadIfSet(path) | Route::ReadFor { path, .. } =>
                    blueprint.reads(path),
            });
        }
        // These are required, are read by the function itself, or have a check of their own.
        let others = [
            profile.api().region_field,
            "servicePrincipalSecret",
            "deletionProtection",
            "parameters",
            "adopt",
            "activeHours",
            "maintenanceWindow",
            "endsAt",
        ];
        let schema = (profile.api().spec_schema)();
        let is_routed = |field: &str| {
            profile
                .api()
                .fields
                .iter()
                .any(|it| it.path == field && !it.routes.is_empty())
        };
        for (name, field) in schema["properties"].as_object().unwrap() {
            let parts = field["properties"].as_object().map(|parts| {
                parts
                    .keys()
                    .all(|part| is_routed(&format!("{name}.{part}")))
            });
            let is_exempt = others
                .iter()
                .chain(profile.api().ignored_fields)
                .any(|it| it == name);
            assert!(
                is_routed(name) || parts == Some(true) || is_exempt,
                "{} {name}",
                profile.api().kind
            );
        }
        for start in rig::fields::starts(cloud) {
            let mut rig = rig::fields::rig(cloud, &start);
            merge(&mut rig.hub.input, ignoring(cloud, &[]));
            assert!(
                places(&warnings(&mut rig))
                    .iter()
                    .all(|(_, code)| *code != "NotOffered"),
                "{start}"
            );
        }
    }
}

#[test]
fn an_output_that_no_workspace_will_show_is_refused_when_the_blueprint_is_compiled() {
    let reading = |path: &str| {
        let entry = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": format!("{{{{resources.{path}}}}}")}});
        let side = json!({"apiVersion": "a/v1", "kind": "Workspace", "spec": {"forProvider": {"source": "Inline", "module": "output id { value = 1 }"}}});
        json!({"resources": [{"name": "it", "stage": "Cluster", "template": entry}, {"name": "side", "stage": "Network", "template": side}]})
    };
    let in_status = json!({"status": {"custom": {"a": "{{resources.workspace.status.atProvider.outputs.domain}}"}}});
    for (cloud, input, words) in [
        (
            Cloud::Aro,
            reading("workspace.status.atProvider.outputs.oidcIssuer"),
            "the module lacks",
        ),
        (
            Cloud::Rosa,
            reading("workspace.status.atProvider.outputs.oidcIsuer"),
            "write oidcIssuer instead",
        ),
        (
            Cloud::Rosa,
            reading("workspace.status.atProvider.outputs.password"),
            "is sensitive",
        ),
        (
            Cloud::Rosa,
            reading("side.status.atProvider.outputs.name"),
            "the module lacks",
        ),
        (Cloud::Rosa, in_status, "the module lacks"),
    ] {
        let diagnostics = ENGINE.blueprint_of(cloud.kind(), input).err().unwrap();
        assert!(
            diagnostics.len() == 1 && diagnostics[0].to_string().contains(words),
            "{diagnostics:?}"
        );
    }
    assert!(
        ENGINE
            .blueprint_of(
                Cloud::Rosa.kind(),
                reading("side.status.atProvider.outputs.id")
            )
            .is_ok()
    );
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
    rig.reconcile();
    assert_eq!(rig.record()["progress"], "Network");
    rig.edit_spec(json!({"podCidr": "10.64.0.0/14"}));
    let rig = rig.built();
    assert_eq!(
        [module(&rig), &rig.varmap()["pod_cidr"]],
        [Cloud::Rosa.workspace().module, "10.64.0.0/14"]
    );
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
    assert_eq!(
        places(&warnings(&mut rig)),
        [("spec.requireImdsV2", "NotOffered")]
    );
}

#[test]
fn a_cluster_that_runs_a_module_goes_on_though_our_parser_cannot_read_it() {
    use sha2::{Digest, Sha256};
    let mut own = own(1, "first");
    own["text"] = format!(
        "{}locals {{ big = 18446744073709551616 }}\n",
        own["text"].as_str().unwrap()
    )
    .into();
    let digest: String = Sha256::digest(own["text"].as_str().unwrap())[..12]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    let mut rig = Rig::settled(Cloud::Aro);
    rig.edit_record(json!({"ownModule": {"revision": 1, "digest": digest}}));
    rig.hub.input = json!({"module": own});
    assert_eq!(
        (warnings(&mut rig), module(&rig)),
        (Vec::new(), &own["text"])
    );
}
