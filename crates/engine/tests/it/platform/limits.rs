//! Limits on new claims, and the rest of what a profile chooses.

use rig::Cloud::{Aro, Rosa};
use rig::platform::{claim, places, snippets, undisturbed, warnings, yaml};
use rig::{Cloud, Rig};
use serde_json::json;
use slipway_api::Reason;

#[test]
fn a_new_claim_is_refused_outside_each_limit_and_accepted_within_it() {
    for (cloud, spec, field, outside, within) in [
        (
            Rosa,
            "{}",
            "spec.region",
            "regions: [eastus, us-east-1]",
            "regions: [us-east-2]",
        ),
        (
            Aro,
            "{}",
            "spec.location",
            "regions: []",
            "regions: [eastus]",
        ),
        (
            Rosa,
            "{}",
            "spec.workers.machineSize",
            "machineSizes: [m6i.*]",
            "machineSizes: [m5.*]",
        ),
        (
            Aro,
            "{}",
            "spec.controlPlane.machineSize",
            "machineSizes: [Standard_D4s_v5]",
            "machineSizes: [Standard_D*s_v5]",
        ),
        (
            Rosa,
            "workers: {count: 9}",
            "spec.workers.count",
            "maxWorkers: 8",
            "maxWorkers: 9",
        ),
        (
            Aro,
            "{}",
            "spec.workers.count",
            "maxWorkers: 2",
            "maxWorkers: 3",
        ),
        (
            Aro,
            "ingressVisibility: Public",
            "spec.ingressVisibility",
            "privateOnly: true",
            "privateOnly: false",
        ),
        (
            Rosa,
            "{}",
            "spec.machineCidr",
            "addressRanges: [10.0.0.0/17, 10.0.128.0/17]",
            "addressRanges: [10.0.0.0/16]",
        ),
        (
            Aro,
            "{}",
            "spec.subnet",
            "addressRanges: [10.1.0.0/16]",
            "addressRanges: [10.1.0.0/16, 10.0.0.0/16]",
        ),
        (
            Aro,
            "tags: {app: ' '}",
            "spec.tags",
            "requiredTags: [app]",
            "requiredTags: []",
        ),
        (
            Rosa,
            "fleetLabels: {tier: gold}",
            "spec.fleetLabels.tier",
            "{}",
            "fleetLabels: {tier: ['*']}",
        ),
        (
            Aro,
            "fleetLabels: {tier: gold}",
            "spec.fleetLabels.tier",
            "fleetLabels: {tier: [tin]}",
            "fleetLabels: {tier: [gold]}",
        ),
    ] {
        let under = |limits: &str| claim(cloud, spec, &json!({"limits": yaml(limits)}).to_string());
        let mut refused = under(outside);
        assert_eq!(
            places(&refused.refusal()),
            [(field, "OutsideLimits")],
            "{spec} under {outside}"
        );
        assert_eq!(refused.keys(), [""; 0]);
        assert_eq!(warnings(&mut under(within)), [], "{spec} under {within}");
    }
}

#[test]
fn a_refusal_has_every_breach_with_what_is_allowed_and_beside_other_faults() {
    let mut rig = claim(
        Rosa,
        "{workers: {count: 6}, colour: red}",
        "limits: {regions: [eu-west-1, eastus], maxWorkers: 4}",
    );
    let said: Vec<String> = rig.refusal().iter().map(ToString::to_string).collect();
    assert!(said[0].starts_with("spec.colour"), "{said:?}");
    assert_eq!(
        said[1..],
        [
            "spec.region: \"us-east-2\" is not allowed in this namespace (settings.limits.regions). The claim's owner must \
             act: use one of eu-west-1, eastus, or ask the platform team to allow it.",
            "spec.workers.count: lets the cluster grow to 6 workers, and this namespace may have 4 in one \
             (settings.limits.maxWorkers). The claim's owner must act: take away 2, or ask the platform team to allow it.",
        ]
    );
}

#[test]
fn a_claim_that_has_only_a_record_is_still_held_to_a_new_limit() {
    let mut rig = Rig::new(Aro);
    rig.until_exists("record");
    rig.edit_profile(yaml("limits: {regions: [westus]}"));
    assert_eq!(rig.refusal_codes(), ["OutsideLimits"]);
}

#[test]
fn a_profile_replaces_the_installations_list_and_keeps_its_other_limits() {
    let mut rig = claim(Aro, "{}", "limits: {regions: [eastus]}");
    rig.edit_settings(yaml("limits: {regions: [westus], maxWorkers: 2}"));
    assert_eq!(
        places(&rig.refusal()),
        [("spec.workers.count", "OutsideLimits")]
    );
}

#[test]
fn mistaken_limits_are_the_platforms_fault() {
    for (limits, field) in [
        (
            "addressRanges: [10.0.0.0/8, 10.1.2.3/16]",
            "settings.limits.addressRanges[1]",
        ),
        (
            "fleetLabels: {local-cluster: ['*']}",
            "settings.limits.fleetLabels",
        ),
        (
            "fleetLabels: {cluster.open-cluster-management.io/clusterset: ['*']}",
            "settings.limits.fleetLabels",
        ),
        ("maxWorkers: -1", "settings.limits.maxWorkers"),
        ("region: [eastus]", "settings.limits.region"),
    ] {
        let diagnostics = claim(Aro, "{}", &format!("limits: {{{limits}}}")).refusal();
        assert_eq!(
            Vec::from_iter(diagnostics.iter().map(|diagnostic| &diagnostic.field)),
            [field]
        );
    }
}

#[test]
fn a_pattern_stands_for_no_more_than_it_says() {
    let group = "/subscriptions/s/resourceGroups/team-a";
    for (pattern, value, expected) in [
        ("m5.*", "m5.xlarge", true),
        ("m5.*", "m5a.xlarge", false),
        ("subnet-1", "subnet-12", false),
        ("*.example.com", "example.com", false),
        ("*.example.com", "a.example.com.evil.example", false),
        ("a*a", "a", false),
        ("a*b*c", "a-c-b-c", true),
        ("a*b*b*c", "abc", false),
        ("gold", "Gold", false),
        ("*", "", true),
        (
            group,
            "/SUBSCRIPTIONS/s/resourcegroups/Team-A/providers/x/y",
            true,
        ),
        (
            group,
            "/subscriptions/s/resourceGroups/team-ab/providers/x/y",
            false,
        ),
        (
            group,
            "/subscriptions/s/resourceGroups/team-a/../team-b",
            false,
        ),
        ("", group, false),
        ("*", group, true),
    ] {
        assert_eq!(
            Aro.kind().is_within_limit(&[pattern.to_owned()], value),
            expected,
            "{pattern} for {value}"
        );
    }
}

#[test]
fn a_required_profile_stops_new_claims_and_only_reports_clusters() {
    for cloud in Cloud::BOTH {
        let (mut new, mut running) = (Rig::new(cloud), Rig::settled(cloud));
        [&mut new, &mut running]
            .into_iter()
            .for_each(|rig| rig.edit_settings(yaml("requireProfile: true")));
        new.edit_config(
            "theirs",
            json!({"slipway.crossplane.io/namespace": "team-b"}),
            yaml("tags: {team: b}"),
        );
        assert_eq!(
            places(&new.refusal()),
            [("settings.requireProfile", "ProfileRequired")]
        );
        new.edit_profile(yaml("tags: {team: a}"));
        assert_eq!(warnings(&mut new), []);

        assert_eq!(
            places(&undisturbed(&mut running)),
            [("settings.requireProfile", "OutOfPolicy")]
        );
        running.edit_spec(yaml("deletionProtection: false"));
        running.reconcile();
        assert_eq!(
            (running.phase(), running.condition("Deletable").0),
            ("Ready", "True")
        );
    }
}

#[test]
fn a_profile_chooses_account_vault_path_cluster_set_and_repository() {
    let profile = "
        azure: {providerConfig: net-a, workspaceProviderConfig: build-a}
        vault: {prefix: teams/a}
        fleet: {clusterSet: set-a}
        gitops: {repository: {url: 'https://git.example/a.git'}}";
    let rig = claim(Aro, "{}", profile).built();
    let chosen = [
        ("network", "/spec/providerConfigRef/name"),
        ("workspace", "/spec/providerConfigRef/name"),
        ("publication", "/spec/forProvider/path"),
        ("registration", "/spec/forProvider/clusterSet"),
        ("seed", "/spec/forProvider/repository/url"),
    ];
    assert_eq!(
        chosen.map(|(key, path)| rig.get(key).pointer(path).unwrap().as_str().unwrap()),
        [
            "net-a",
            "build-a",
            "teams/a/team-a/aro/prod",
            "set-a",
            "https://git.example/a.git"
        ]
    );
}

#[test]
fn the_profile_in_the_docs_turns_a_bare_claim_into_one_within_its_limits() {
    let [(_, profile)] = snippets(include_str!("../../../../../docs/operating/settings.md"))[..]
    else {
        panic!("a snippet is untested")
    };
    assert_eq!(
        places(&claim(Rosa, "{}", profile).refusal()),
        [("spec.tags", "OutsideLimits")]
    );
    let rig = claim(
        Rosa,
        "{tags: {application: ledger}, fleetLabels: {environment: dev}}",
        profile,
    )
    .built();
    assert_eq!(
        [
            &rig.varmap()["machine_cidr"],
            &rig.varmap()["compute_machine_type"]
        ],
        ["10.64.0.0/20", "m6i.xlarge"]
    );
}

/// Promise 5, for what a claim can name in an account that it shares.
#[test]
fn what_may_be_another_teams_is_refused_until_the_platform_lists_it() {
    let group =
        "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/team-a/providers";
    let network = format!("{group}/Microsoft.Network/virtualNetworks/shared");
    let (masters, nodes) = (
        format!("{network}/subnets/masters"),
        format!("{network}/subnets/nodes"),
    );
    let disks = format!("{group}/Microsoft.Compute/diskEncryptionSets/disks");
    let key = "arn:aws:kms:us-east-2:111122223333:key/1234abcd-12ab-44cd-86ef-1234567890ab";
    let boundary = "arn:aws:iam::111122223333:policy/boundary";
    let (private, public) = ("subnet-0000000000000000a", "subnet-0000000000000000b");
    let subnets = json!({"privateSubnetIds": [private], "publicSubnetIds": [public]});
    let existing = json!({"id": network, "controlPlaneSubnet": "masters", "workerSubnet": "nodes"});
    for (cloud, spec, limit, ids) in [
        (
            Aro,
            json!({"existingNetwork": existing}),
            "existingNetworks",
            vec![&*masters, &*nodes],
        ),
        (
            Aro,
            json!({"encryption": {"diskEncryptionSetId": disks}}),
            "encryptionKeys",
            vec![disks.as_str()],
        ),
        (
            Rosa,
            json!({"existingNetwork": subnets, "machineCidr": "10.0.0.0/16"}),
            "existingNetworks",
            vec![private, public],
        ),
        (
            Rosa,
            json!({"encryption": {"kmsKeyArn": key}}),
            "encryptionKeys",
            vec![key],
        ),
        (
            Rosa,
            json!({"encryption": {"etcd": true, "etcdKmsKeyArn": key}}),
            "encryptionKeys",
            vec![key],
        ),
        (
            Rosa,
            json!({"billingAccount": "111122223333"}),
            "billingAccounts",
            vec!["111122223333"],
        ),
        (
            Rosa,
            json!({"permissionsBoundary": boundary}),
            "permissionsBoundaries",
            vec![boundary],
        ),
    ] {
        let under =
            |profile: serde_json::Value| claim(cloud, &spec.to_string(), &profile.to_string());
        assert_eq!(
            under(json!({})).refusal_codes(),
            vec!["OutsideLimits"; ids.len()],
            "{spec}"
        );
        for left_out in &ids {
            let others = Vec::from_iter(ids.iter().filter(|id| *id != left_out));
            let diagnostics = under(json!({"limits": {limit: others}})).refusal();
            assert!(
                diagnostics.len() == 1 && diagnostics[0].message.contains(left_out),
                "{diagnostics:?}"
            );
        }
        let mut allowed = under(json!({"limits": {limit: ids}})).built();
        allowed.edit_profile(json!({"limits": {limit: []}}));
        let told = undisturbed(&mut allowed);
        assert_eq!(
            told.iter()
                .filter(|warning| warning.reason == Reason::OutOfPolicy)
                .count(),
            ids.len(),
            "{told:?}"
        );
    }
}

#[test]
fn a_domain_is_limited_only_where_the_claim_names_one() {
    for (cloud, own, other) in [
        (Aro, "prod.team-a.example", "prod.team-b.example"),
        (Rosa, "team-a-1", "team-b-1"),
    ] {
        let limits = "limits: {domains: ['*.team-a.example', 'team-a-*']}";
        assert_eq!(warnings(&mut claim(cloud, "{}", limits)), []);
        warnings(&mut claim(cloud, &format!("domain: {own}"), limits));
        let diagnostics = claim(cloud, &format!("domain: {other}"), limits).refusal();
        assert_eq!(places(&diagnostics), [("spec.domain", "OutsideLimits")]);
    }
}
