//! `slipway adopt`, and the other offline commands under the native builder.

use serde_json::{Value, json};
use slipway_api::merge;

use super::plan::{between, changes};
use super::{Folder, SETTINGS, aro, profile, rosa, slipway};

const ARO_ID: &str = "/subscriptions/dddddddd-0000-0000-0000-000000000001/resourcegroups/shop/providers/Microsoft.RedHatOpenShift/openShiftClusters/Prod";
const ROSA_ID: &str = "2p0123456789abcdefghijklmnopqrst";

/// In the form of `az aro show`, which has no `properties` and spells some names its own way.
fn az_aro_show() -> Value {
    let set = "/subscriptions/dddddddd-0000-0000-0000-000000000001/resourcegroups/keys/providers/microsoft.compute/diskencryptionsets/own";
    json!({
        "id": ARO_ID, "name": "Prod", "location": "westeurope", "provisioningState": "Succeeded", "tags": {"cost": "1"},
        "apiserverProfile": {"visibility": "Private"},
        "clusterProfile": {"domain": "shop", "version": "4.19.20", "fipsValidatedModules": "Enabled", "pullSecret": null},
        "ingressProfiles": [{"name": "apps2", "visibility": "Public"}, {"name": "default", "visibility": "Private"}],
        "masterProfile": {"vmSize": "Standard_D16s_v5", "encryptionAtHost": "Enabled", "diskEncryptionSetId": set},
        "networkProfile": {"outboundType": "UserDefinedRouting", "podCidr": "10.160.0.0/14", "serviceCidr": "172.29.0.0/16"},
        "servicePrincipalProfile": {"clientId": "aaaaaaaa-0000-0000-0000-000000000001", "clientSecret": null},
        "workerProfiles": [{"name": "worker", "count": 6, "vmSize": "Standard_D8s_v5", "diskSizeGb": 256}],
    })
}

fn rosa_describe() -> Value {
    json!({
        "kind": "Cluster", "id": ROSA_ID, "name": "checkout", "state": "ready", "domain_prefix": "checkout",
        "product": {"id": "rosa"}, "region": {"id": "eu-west-1"}, "hypershift": {"enabled": true},
        "version": {"id": "openshift-v4.19.20", "raw_id": "4.19.20"}, "api": {"listening": "external"},
        "aws": {"ec2_metadata_http_tokens": "optional", "subnet_ids": ["subnet-0000000a", "subnet-0000000b"]},
        "network": {"machine_cidr": "10.0.0.0/12", "pod_cidr": "10.128.0.0/14", "service_cidr": "172.30.0.0/16", "host_prefix": 23},
        "nodes": {"autoscale_compute": {"min_replicas": 2, "max_replicas": 7}, "compute_machine_type": {"id": "m6i.xlarge"}},
    })
}

fn claim_for(description: &Value) -> String {
    let run = slipway("adopt - -n shop", description.to_string());
    assert_eq!(run.code, 0, "{}", run.stderr);
    run.stdout
}

fn adoptable() -> String {
    profile(&format!("{{limits: {{adoptable: [{ARO_ID}, {ROSA_ID}]}}}}"))
}

/// The `spec.forProvider` of the native object that a claim becomes.
fn rendered(claim: &str) -> Value {
    let folder = Folder::with(&[
        ("claim.yaml", claim),
        ("profile.yaml", &adoptable()),
        ("settings.yaml", SETTINGS),
    ]);
    let objects = folder.run("render . -o json").objects();
    let cluster = objects
        .iter()
        .find(|it| matches!(it["kind"].as_str(), Some("AroCluster" | "RosaCluster")));
    cluster.unwrap()["spec"]["forProvider"].clone()
}

#[test]
fn an_aro_clusters_description_becomes_a_claim_that_asks_for_just_that_cluster() {
    let wanted = rendered(&claim_for(&az_aro_show()));
    assert_eq!(wanted["adopt"], json!({"id": ARO_ID}));
    assert_eq!(
        wanted["workers"],
        json!({"count": 6, "machineSize": "Standard_D8s_v5", "diskSizeGiB": 256})
    );
    let values = ["ingressVisibility", "egress", "fips", "podCidr", "tags"]
        .map(|field| wanted[field].clone());
    assert_eq!(
        json!(values),
        json!(["Private", "UserDefinedRouting", true, "10.160.0.0/14", null])
    );
    assert!(
        wanted["encryption"]["diskEncryptionSetId"]
            .as_str()
            .unwrap()
            .ends_with("/Microsoft.Compute/diskEncryptionSets/own")
    );
}

#[test]
fn a_rosa_clusters_description_does_too_without_the_range_that_no_claim_can_hold() {
    let wanted = rendered(&claim_for(&rosa_describe()));
    let values =
        ["version", "requireImdsV2", "machineCidr", "domain"].map(|field| wanted[field].clone());
    assert_eq!(json!(values), json!(["4.19.20", false, null, "checkout"]));
    assert_eq!(
        wanted["workers"],
        json!({"count": 7, "machineSize": "m6i.xlarge"})
    );

    let mut classic = rosa_describe();
    merge(&mut classic, json!({"hypershift": {"enabled": false}}));
    let wanted = rendered(&claim_for(&classic));
    assert_eq!(
        (&wanted["controlPlaneType"], &wanted["version"]),
        (&json!("Classic"), &Value::Null)
    );
}

#[test]
fn the_claim_for_a_cluster_that_is_not_healthy_says_so() {
    let cases = [
        (az_aro_show(), json!({"provisioningState": "Failed"})),
        (rosa_describe(), json!({"state": "hibernating"})),
    ];
    for (mut description, state) in cases {
        assert!(!claim_for(&description).contains("not healthy"));
        merge(&mut description, state);
        assert!(claim_for(&description).contains("# The cluster is not healthy"));
    }
}

#[test]
fn a_plan_shows_the_whole_id_of_the_cluster_that_it_adopts() {
    let (profile, claim) = (adoptable(), claim_for(&az_aro_show()));
    let other = ARO_ID.replace("Prod", "Test");
    let run = between(
        &[&profile, &claim.replace(ARO_ID, &other)],
        &[&profile, &claim],
    )
    .run("plan old new");
    assert!(
        run.stdout.contains(&format!("{other} → {ARO_ID}")),
        "{}",
        run.stdout
    );
}

#[test]
fn a_list_and_a_file_that_powershell_saved_read_as_plain_ones_do() {
    let both = [az_aro_show(), rosa_describe()];
    let plain = both.each_ref().map(claim_for).join("---\n");
    let text = format!("\u{feff}{:#}\n", json!(both)).replace('\n', "\r\n");
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(slipway("adopt - -n shop", utf16).stdout, plain);
}

#[test]
fn what_is_no_whole_description_gets_an_error_and_no_claim() {
    let mut cut = rosa_describe();
    merge(&mut cut, json!({"region": null}));
    let mut external = rosa_describe();
    merge(
        &mut external,
        json!({"external_auth_config": {"enabled": true}}),
    );
    let cases = [
        (external.to_string(), "external authentication"),
        (
            "Name:   checkout\nID:  2p01".to_owned(),
            "is not JSON, at line 1",
        ),
        ("[]".to_owned(), "lists no cluster"),
        (
            r#"{"id": 7, "product": "rosa"}"#.to_owned(),
            "does not describe",
        ),
        (cut.to_string(), "spec.region"),
    ];
    for (input, words) in cases {
        let run = slipway("adopt -", input);
        assert!(
            run.errors().contains(words) && run.errors().contains("remedy: "),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn two_claims_for_one_cluster_are_refused_before_they_reach_a_hub() {
    let first = claim_for(&rosa_describe());
    let second = first.replace("name: checkout", "name: again");
    let run = Folder::with(&[
        ("a.yaml", &first),
        ("b.yaml", &second),
        ("profile.yaml", &adoptable()),
    ])
    .run("validate .");
    assert_eq!(run.code, 1);
    assert!(
        run.stdout.contains("spec.adopt.id: is also adopted by"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_plan_says_when_an_adopted_cluster_stays_and_when_it_loses_something() {
    let (profile, claim) = (adoptable(), claim_for(&rosa_describe()));
    assert_eq!(
        changes(&[&profile, &claim], &[&profile]),
        ["checkout releases"]
    );
    let told = between(&[&profile], &[&profile, &claim])
        .run("plan old new")
        .stdout;
    assert!(
        told.contains(&format!("Adopts the running cluster {ROSA_ID}"))
            && !told.contains("Nodes: +"),
        "{told}"
    );
    let doomed = claim.replace("  adopt:\n", "  adopt:\n    destroyWithClaim: true\n");
    assert_eq!(
        changes(&[&profile, &doomed], &[&profile]),
        ["checkout destroys"]
    );
    let with_pool = format!("{claim}  machinePools: {{gpu: {{subnetId: subnet-0000000a}}}}\n");
    assert!(
        changes(&[&profile, &with_pool], &[&profile, &claim])[0]
            .starts_with("checkout removesPool")
    );
}

#[test]
fn a_plan_lets_a_claim_be_corrected_only_if_it_is_told_that_the_cluster_is_not_adopted() {
    const FLAG: &str = "--unadopted shop/rosa/checkout";
    let (profile, claim) = (adoptable(), claim_for(&rosa_describe()));
    let old = format!(
        "{claim}  machinePools: {{gpu: {{subnetId: subnet-0000000a, machineSize: m5.xlarge}}}}\n"
    );
    let plan = |new: &str, flag: &str| {
        between(&[&profile, &old], &[&profile, new]).run(&format!("plan old new {flag}"))
    };
    for corrected in [
        format!("{old}  ingressVisibility: Private\n"),
        old.replace("m5.xlarge", "m5.4xlarge"),
        old.replace("4.19.20", "4.19.10"),
    ] {
        let refused = plan(&corrected, "");
        assert!(
            refused.code == 1 && refused.stdout.contains(FLAG),
            "{}",
            refused.stdout
        );
        let passed = plan(&corrected, FLAG);
        assert!(
            passed.code == 0 && passed.stdout.contains("Adopts the running cluster"),
            "{}",
            passed.stdout
        );
    }
    // The limits hold all the same, and a pool may exist after all.
    let unlisted = old.replace(ROSA_ID, &ROSA_ID.replace('2', "3"));
    assert!(!plan(&unlisted, "").stdout.contains(FLAG));
    assert_eq!(
        [plan(&unlisted, FLAG).code, plan(&claim, FLAG).code],
        [1, 1]
    );

    let upgraded = plan(&old.replace("4.19.20", "4.19.21"), "").stdout;
    assert!(upgraded.contains("the claim's own pools"), "{upgraded}");
}

#[test]
fn a_count_of_workers_that_no_new_cluster_could_have_is_left_out() {
    let mut description = rosa_describe();
    merge(
        &mut description,
        json!({"nodes": {"autoscale_compute": null, "compute": 1}}),
    );
    let claim = claim_for(&description);
    assert!(
        claim.contains("# spec.workers.count is left out"),
        "{claim}"
    );
    assert_eq!(
        rendered(&claim)["workers"],
        json!({"machineSize": "m6i.xlarge"})
    );
}

#[test]
fn a_plan_is_the_same_under_both_builders_except_for_the_count_of_first_workers() {
    let plans = |old: &str, new: &str| {
        ["Workspace", "Native"].map(|builder| {
            let profile = profile(&format!("{{builder: {builder}}}"));
            changes(&[&profile, old], &[&profile, new])
        })
    };
    let pool = |fields: &str| format!("machinePools: {{gpu: {{{fields}}}}}");
    let edits = [
        ("version: 4.19.20".to_owned(), "version: 4.19.21".to_owned()),
        (String::new(), "channel: stable-4.20".to_owned()),
        (
            String::new(),
            "proxy: {httpProxy: 'http://proxy.example'}".to_owned(),
        ),
        (String::new(), "podCidr: 10.160.0.0/14".to_owned()),
        (String::new(), "tags: {cost: a}".to_owned()),
        (String::new(), pool("count: 3")),
        (pool("count: 3"), String::new()),
        (pool("count: 6"), pool("count: 3")),
        (pool("count: 3"), pool("autoscaling: {min: 3, max: 9}")),
        (pool("count: 3"), pool("count: 3, labels: {a: b}")),
        (pool("count: 3"), pool("count: 3, machineSize: m5.4xlarge")),
    ];
    let of_rosa = edits
        .iter()
        .map(|(old, new)| (rosa("prod", old), rosa("prod", new)));
    let of_aro = ["tags: {cost: a}", "fips: true"].map(|new| (aro("prod", ""), aro("prod", new)));
    for (old, new) in of_rosa.chain(of_aro) {
        let [workspace, native] = plans(&old, &new);
        assert!(!native.is_empty(), "{new}");
        assert_eq!(workspace, native, "{new}");
    }
    let [workspace, native] = plans(
        &rosa("prod", "workers: {count: 6}"),
        &rosa("prod", "workers: {count: 3}"),
    );
    assert!(workspace[0].starts_with("prod refused"), "{workspace:?}");
    assert_eq!(native, ["prod disruptive spec.workers.count"]);
}

#[test]
fn a_composition_is_checked_for_the_native_builder_once_a_cluster_may_be_adopted() {
    let mut composition = testkit::yaml::read("compositions/rosa/composition.yaml")
        .unwrap()
        .remove(0);
    composition["spec"]["pipeline"][0]["input"]["patches"] =
        json!({"workspace": {"template": {"spec": {"providerConfigRef": {"name": "other"}}}}});
    let composition = composition.to_string();
    let validate = |profile: &str| {
        let files = [
            ("composition.yaml", &*composition),
            ("settings.yaml", SETTINGS),
            ("profile.yaml", profile),
        ];
        Folder::with(&files).run("validate .")
    };
    assert_eq!(validate(&profile("{}")).code, 0);
    let run = validate(&adoptable());
    assert!(
        run.code == 1 && run.stdout.contains("patches.cluster"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_plan_shows_what_an_edit_of_an_aro_clusters_version_or_workers_does_under_either_builder() {
    let old = "version: 4.19.20\nworkers: {count: 4}\nmachinePools: {db: {count: 2}}";
    for builder in ["Workspace", "Native"] {
        let profile = profile(&format!("{{builder: {builder}, versions: [4.19.20]}}"));
        for (from, to, expected) in [
            ("4.19.20", "4.19.22", "disruptive spec.version"),
            ("4.19.20", "'4.19'", "noEffect spec.version"),
            ("count: 4", "count: 3", "disruptive spec.workers.count"),
            ("count: 4", "count: 6", "disruptive spec.workers.count"),
            (
                "count: 2",
                "count: 1",
                "disruptive spec.machinePools.db.count",
            ),
            ("count: 2", "count: 5", "inPlace spec.machinePools.db.count"),
            (
                "count: 2",
                "count: 2, spot: true",
                "refused spec.machinePools.db.spot",
            ),
            ("{db: {count: 2}}", "{}", "removesPool spec.machinePools.db"),
            (
                "\nmachinePools: {db: {count: 2}}",
                "",
                "removesPool spec.machinePools.db",
            ),
        ] {
            let [old, new] = [old, &old.replace(from, to)].map(|spec| aro("shop", spec));
            let found = changes(&[&old, &profile], &[&new, &profile]);
            assert_eq!(found, [format!("shop {expected}")], "{builder}: {to}");
        }
    }
}
