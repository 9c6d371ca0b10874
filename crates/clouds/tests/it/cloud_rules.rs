//! The rules that agree with the clouds' own validators, and that stop no cluster which is older
//! than they are.

use rig::Cloud::{Aro, Rosa};
use rig::platform::{claim, places, warnings, yaml};
use rig::rosa::PEM;
use rig::{Cloud, Rig};
use serde_json::{Value, json};
use slipway::simulator::cloud::secret;
use slipway_api::merge;

const CLASSIC: &str = "controlPlaneType: Classic, version: 4.19.20";

fn tags(count: usize) -> Value {
    (0..count)
        .map(|number| (format!("t{number}"), "v"))
        .collect()
}

/// Each with its spec, its profile, and the field at fault.
fn refused_by_the_cloud() -> Vec<(Cloud, String, String, &'static str)> {
    let (indented, cut) = (PEM.replace('\n', "\n  "), PEM.replace("MAMCAQE=", "MAMC"));
    let of_spec = [
        (Rosa, "channel: stabel-4.20".to_owned(), "spec.channel"),
        (Rosa, "version: 4.11.9".into(), "spec.version"),
        (
            Rosa,
            "machineCidr: 172.20.0.0/16".into(),
            "spec.machineCidr",
        ),
        (Rosa, format!("tags: {}", tags(17)), "spec.tags"),
        (Rosa, format!("{CLASSIC}, tags: {}", tags(23)), "spec.tags"),
        (Rosa, "tags: {team: Data Platform}".into(), "spec.tags.team"),
        (
            Rosa,
            format!("{CLASSIC}, tags: {{site: Zürich}}"),
            "spec.tags.site",
        ),
        (
            Rosa,
            format!("{CLASSIC}, tags: {{name: x}}"),
            "spec.tags.name",
        ),
        (
            Rosa,
            "tags: {api.openshift.io/x: v}".into(),
            "spec.tags.api.openshift.io/x",
        ),
        (
            Rosa,
            "machinePools: {memory-optimized: {}}".into(),
            "spec.machinePools",
        ),
        (
            Rosa,
            "machinePools: {a: {labels: {dedicated-to-batch-processing-jobs: x}}}".into(),
            "spec.machinePools.a.labels",
        ),
        (
            Rosa,
            format!("proxy: {{trustBundle: {indented:?}}}"),
            "spec.proxy.trustBundle",
        ),
        (
            Rosa,
            format!("proxy: {{trustBundle: {cut:?}}}"),
            "spec.proxy.trustBundle",
        ),
        (Aro, format!("domain: {}", "a".repeat(55)), "spec.domain"),
        (Aro, "serviceCidr: 11.0.0.0/8".into(), "spec.serviceCidr"),
        (Aro, "podCidr: 127.0.0.0/14".into(), "spec.podCidr"),
        (
            Aro,
            "serviceCidr: 169.254.0.0/22".into(),
            "spec.serviceCidr",
        ),
        (Aro, "subnet: 168.63.128.0/20".into(), "spec.subnet"),
        (Aro, "version: 3.11.0".into(), "spec.version"),
        (
            Aro,
            "version: 4.18.20, workers: {machineSize: Standard_D4s_v6}".into(),
            "spec.workers.machineSize",
        ),
        (
            Aro,
            "workerNodeSubnet: 10.0.1.0/27, workers: {count: 27}".into(),
            "spec.workers.count",
        ),
        (
            Aro,
            format!("tags: {{note: {}}}", "é".repeat(129)),
            "spec.tags.note",
        ),
    ];
    let of_profile = [
        (Rosa, format!("tags: {}", tags(17)), "settings.tags"),
        (
            Rosa,
            "tags: {Team: a, team: b}".into(),
            "settings.tags.team",
        ),
        (Aro, format!("tags: {}", tags(47)), "settings.tags"),
        (
            Aro,
            "tags: {Slipway-Owner: a}".into(),
            "settings.tags.Slipway-Owner",
        ),
        (
            Aro,
            "azure: {resourceProviderObjectId: f1dd0a37-89c6-4e07-bcd1-ffd3d43d8875}".into(),
            "settings.azure.resourceProviderObjectId",
        ),
    ];
    let of_spec = of_spec
        .into_iter()
        .map(|(cloud, spec, field)| (cloud, format!("{{{spec}}}"), "{}".to_owned(), field));
    of_spec
        .chain(of_profile.into_iter().map(|(cloud, profile, field)| {
            (cloud, "{}".to_owned(), format!("{{{profile}}}"), field)
        }))
        .collect()
}

#[test]
fn what_the_cloud_would_refuse_is_refused_before_anything_is_built() {
    for (cloud, spec, profile, field) in refused_by_the_cloud() {
        let diagnostics = claim(cloud, &spec, &profile).refusal();
        assert_eq!(
            Vec::from_iter(diagnostics.iter().map(|diagnostic| &diagnostic.field)),
            [field],
            "{spec} {profile}"
        );
    }
}

#[test]
fn a_cluster_that_was_accepted_before_a_rule_goes_on() {
    let classic = claim(Rosa, &format!("{{{CLASSIC}}}"), "{}").built();
    for (cloud, spec, profile, _) in refused_by_the_cloud() {
        let mut rig = if spec.contains("Classic") {
            classic.clone()
        } else {
            Rig::settled(cloud)
        };
        rig.edit_spec(yaml(&spec));
        rig.edit_record(json!({"spec": yaml(&spec)}));
        if cloud == Rosa && spec.contains("version") {
            rig.edit_record(json!({"fixed": {"release": {"version": yaml(&spec)["version"]}}}));
        }
        rig.edit_profile(yaml(&profile));
        rig.edit_spec(json!({"deletionProtection": false}));
        warnings(&mut rig);
        assert_eq!(
            rig.record()["spec"]["deletionProtection"],
            false,
            "{spec} {profile}"
        );
    }
    let mut rig = Rig::settled(Rosa);
    rig.edit_spec(json!({"channel": "stabel-4.20"}));
    assert_eq!(
        rig.refusal_codes(),
        ["UnknownValue"],
        "a new value is held to the rule"
    );
}

#[test]
fn what_the_cloud_takes_is_accepted() {
    let proxy = "httpsProxy: 'http://my_proxy.example.com:3128'";
    let sealed = "egress: Zero, machineCidr: 10.20.0.0/23, existingNetwork: {privateSubnetIds: [subnet-0000000a], publicSubnetIds: []}";
    for (cloud, spec) in [
        (Rosa, "channel: eus-4.20, machinePools: {gpu: {zone: use2-az1, autoscaling: {min: 0, max: 2}}}".to_owned()),
        (Rosa, format!("tags: {}", tags(16))),
        (Rosa, sealed.to_owned()),
        (
            Rosa,
            format!(
                "{CLASSIC}, machineCidr: 172.20.0.0/16, machinePools: {{memory-optimized: {{}}}}, tags: {{team: Data Platform}}"
            ),
        ),
        (Rosa, format!("{CLASSIC}, proxy: {{{proxy}, noProxy: [sts.us-east-2.amazonaws.com]}}")),
        (Rosa, format!("proxy: {{trustBundle: {:?}}}", format!("subject=CN = Example\n{PEM}"))),
        (Aro, format!("domain: {}, serviceCidr: 172.16.0.0/12, tags: {{rosa_like: a}}", "a".repeat(54))),
    ] {
        assert_eq!(
            warnings(&mut claim(cloud, &format!("{{{spec}}}"), "limits: {existingNetworks: ['*']}")),
            [],
            "{spec}"
        );
    }
}

#[test]
fn a_secret_is_held_to_what_azure_takes_and_its_remedy_fits() {
    let principal = |patch: Value| {
        let mut value = Aro.tenant_json("made-up");
        merge(&mut value, patch);
        value
    };
    for (value, remedy) in [
        (
            json!({"appId": "a", "password": "made-up", "tenant": "c"}),
            "rename appId to spClientId",
        ),
        (
            principal(json!({"spClientSecret": "made-up\n"})),
            "no line end",
        ),
        (
            principal(json!({"spObjectId": "cccccccc-0000-0000-0000-000000000001"})),
            "az ad sp show",
        ),
    ] {
        let mut rig = Rig::new(Aro);
        rig.set_tenant_secret(&value.to_string());
        assert!(rig.refusal()[0].remedy.contains(remedy), "{remedy}");
    }
    for auths in [
        json!([]),
        json!({"quay.io": "YTpi"}),
        json!({"quay.io": {"username": "a"}}),
        json!({"quay.io": {"auth": 1}}),
    ] {
        let mut rig = claim(Aro, "pullSecretRef: {secretName: own, key: json}", "{}");
        rig.hub.put(secret(
            "team-a",
            "own",
            "json",
            &json!({"auths": auths}).to_string(),
        ));
        assert_eq!(
            places(&rig.refusal()),
            [("spec.pullSecretRef", "InvalidSecret")],
            "{auths}"
        );
    }
}

#[test]
fn a_secret_that_powershell_saved_reads_as_a_clean_one() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    for cloud in Cloud::BOTH {
        let saved = format!("\u{feff}{}\r\n", cloud.tenant_json("Made-up-Password-1"));
        let mut stored = secret("team-a", "tenant", "json", "");
        stored["data"]["json"] = BASE64_STANDARD
            .encode(Vec::from_iter(
                saved.encode_utf16().flat_map(u16::to_le_bytes),
            ))
            .into();
        let mut rig = Rig::new(cloud);
        rig.hub.put(stored);
        rig.until_exists("inputs");
        assert_eq!(
            rig.input(if cloud == Aro {
                "clientSecret"
            } else {
                "password"
            }),
            "Made-up-Password-1"
        );
    }
}

#[test]
fn a_hosted_pool_says_that_its_nodes_keep_their_labels_until_they_are_replaced() {
    let report = |rig: &mut Rig, version: &str| {
        rig.get_mut("workspace")["status"]["atProvider"]["outputs"]["workerVersion"] =
            version.into()
    };
    let edit = |rig: &mut Rig, pool: &str| {
        rig.edit_spec(yaml(&format!("machinePools: {{apps: {pool}}}")));
        rig.reconcile();
        places(&warnings(rig)) == [("spec.machinePools.apps", "NotRelabelled")]
    };
    let mut rig = claim(Rosa, "machinePools: {apps: {labels: {a: b}}}", "{}").built();
    report(&mut rig, "4.19.20");
    let edits = [
        "{count: 6}",
        "{labels: {a: c}}",
        "{count: 9}",
        "{labels: {a: b}}",
        "{taints: [{key: a, effect: NoExecute}]}",
    ];
    assert_eq!(
        edits.map(|pool| edit(&mut rig, pool)),
        [false, true, true, false, true]
    );
    report(&mut rig, "4.19.21");
    assert!(!edit(&mut rig, "{}") && rig.record()["fixed"].get("nodesMadeWith").is_none());

    let mut classic = claim(
        Rosa,
        &format!("{{{CLASSIC}, machinePools: {{apps: {{}}}}}}"),
        "{}",
    )
    .built();
    assert!(!edit(&mut classic, "{labels: {a: c}}"));
}
