//! Tenants are apart, and text stays text.

use std::collections::BTreeSet;

use proptest::prelude::*;
use rig::{Cloud, PLATFORM, Rig, desired};
use serde_json::{Value, json};
use slipway_api::names::{is_dns_label, is_dns_subdomain};
use slipway_engine::Identity;
use slipway_manifest as manifest;
use testkit::properties::seeded;

/// Every name that a cluster takes, in the hub, the cloud, the state store and Vault.
fn names_taken(rig: &Rig) -> BTreeSet<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let label = |value: &Value, limit: usize| {
        let name = text(value);
        assert!(
            is_dns_label(&name) && name.len() <= limit && name.starts_with(char::is_alphabetic),
            "{name}"
        );
        name
    };
    let mut names: BTreeSet<String> = rig
        .keys()
        .iter()
        .map(|key| text(&rig.get(key)["metadata"]["name"]))
        .collect();
    names.insert(text(
        &rig.get("workspace")["spec"]["writeConnectionSecretToRef"]["name"],
    ));
    assert!(names.iter().all(|name| is_dns_subdomain(name)), "{names:?}");
    names.insert(label(
        &rig.get("workspace")["metadata"]["annotations"]["crossplane.io/external-name"],
        63,
    ));
    names.insert(label(
        &rig.get("registration")["spec"]["forProvider"]["clusterName"],
        63,
    ));
    names.extend(
        ["path", "owner"].map(|field| text(&rig.get("publication")["spec"]["forProvider"][field])),
    );
    names.insert(format!(
        "git:{}",
        rig.get("seed")["spec"]["forProvider"]["repository"]["path"]
    ));
    let limits: &[(&str, usize)] = match rig.cloud {
        Cloud::Aro => &[
            ("cluster_name", 90),
            ("resource_group_name", 64),
            ("managed_resource_group_name", 90),
            ("domain", 63),
        ],
        Cloud::Rosa => &[
            ("cluster_name", 54),
            ("domain_prefix", 15),
            ("role_prefix", 32),
        ],
    };
    names.extend(
        limits
            .iter()
            .map(|(variable, limit)| label(&rig.varmap()[variable], *limit)),
    );
    names
}

#[test]
fn promise_5_claims_that_look_alike_share_no_name() {
    let [long_a, long_b] = ['a', 'b'].map(|last| format!("{}{last}", "n".repeat(62)));
    let mut seen = BTreeSet::new();
    for (namespace, name) in [
        (long_a.as_str(), long_a.as_str()),
        (&long_a, &long_b),
        ("a-b", "c"),
        ("a", "b-c"),
        ("1", "2.b-c"),
    ] {
        for cloud in Cloud::BOTH {
            let mut rig = Rig::named(cloud, namespace, name);
            rig.edit_settings(json!({"aws": {"zones": {"us-east-2": ["use2-az1"]}}}));
            for name in names_taken(&rig.built()) {
                assert!(seen.insert(name.clone()), "{name} is used twice");
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn short_names_are_legal_and_distinct(
        namespace in "[a-c0-1]([-a0]{0,61}[a-c0-1])?",
        names in prop::collection::btree_set("[a-c0-1]([-a0]{0,29}[a0]\\.[a0]{0,29}[a-c0-1])?", 2),
        limit in prop::sample::select(vec![15, 30, 32, 40]),
    ) {
        let short: BTreeSet<String> = names.iter().map(|name| Identity::new("hub", &namespace, "aro", name).short_name(limit, "")).collect();
        prop_assert_eq!(short.len(), 2);
        for name in short {
            prop_assert!(is_dns_label(&name) && name.len() <= limit && name.starts_with(char::is_alphabetic), "{}", name);
        }
    }
}

/// These are stored in clouds and state files, so they can never change.
#[test]
fn names_are_stable() {
    let identity = Identity::new("prod-hub", "default", "aro", "ledger");
    assert_eq!(
        (identity.name.as_str(), identity.owner().as_str()),
        ("default-ledger-ssz2qbv5kf", "prod-hub/default/aro/ledger")
    );
    assert_eq!(identity.short_name(15, ""), "ledger-ssz2qbv5");
}

#[test]
fn labels_and_the_composites_name_have_no_say() {
    let mut rig = Rig::new(Cloud::Aro);
    rig.hub.composite["metadata"] = json!({
        "name": "another", "uid": "another",
        "labels": {"crossplane.io/claim-namespace": "team-b", "crossplane.io/claim-name": "theirs", "crossplane.io/composite": "theirs"},
        "annotations": {"crossplane.io/external-name": "theirs", "slipway.crossplane.io/release": "1"},
    });
    assert_eq!(
        desired(&rig.settle().answer.response),
        desired(&Rig::settled(Cloud::Aro).reconcile().answer.response)
    );
}

#[test]
fn a_claim_reads_only_its_own_namespace_and_chooses_no_account() {
    let mut rig = Rig::new(Cloud::Rosa);
    let asked = rig
        .reconcile()
        .answer
        .response
        .requirements
        .unwrap()
        .resources;
    let outside = asked
        .values()
        .filter(|selector| selector.kind == "Secret" && selector.namespace() != "team-a");
    assert!(
        outside
            .into_iter()
            .all(|selector| selector.namespace() == PLATFORM
                && format!("{:?}", selector.r#match).contains("-inputs"))
    );

    rig.edit_spec(json!({
        "adminSecret": {"secretName": "../crossplane-system/pull", "namespace": PLATFORM},
        "providerConfigRef": {"name": "other"},
        "vaultPath": "clusters/team-b",
    }));
    let reconciled = rig.reconcile();
    assert!(!format!("{:?}", reconciled.answer.response.requirements).contains("pull"));
    let fields: Vec<String> = rig
        .refusal()
        .into_iter()
        .map(|diagnostic| diagnostic.field)
        .collect();
    assert_eq!(
        fields,
        [
            "spec.adminSecret.namespace",
            "spec.providerConfigRef",
            "spec.vaultPath",
            "spec.adminSecret.secretName"
        ]
    );
}

const AWKWARD: [&str; 16] = [
    "true",
    "no",
    "012345678901",
    "1e3",
    "${x}",
    "{{x}}",
    "two\nlines",
    "{{settings.installation}}",
    "%{if x}",
    "\"}, \"x\": {\"",
    "- a: b",
    "null",
    "0x1F",
    " padded ",
    "~",
    "1_000",
];

#[test]
fn promise_7_awkward_strings_arrive_as_the_same_strings() {
    let tags: Value = AWKWARD
        .iter()
        .enumerate()
        .map(|(index, value)| (format!("t{index}"), *value))
        .collect();
    for value in AWKWARD {
        let mut rig = Rig::settled(Cloud::Aro);
        rig.edit_settings(json!({"tags": tags}));
        rig.set_tenant_secret(&Cloud::Aro.tenant_json(value).to_string());
        let objects = desired(&rig.reconcile().answer.response);
        assert_eq!(rig.input("clientSecret"), value);
        for (key, value) in tags.as_object().unwrap() {
            assert_eq!(
                (
                    &rig.varmap()["tags"][key],
                    &objects["network"]["spec"]["forProvider"]["tags"][key]
                ),
                (value, value)
            );
        }
        assert_eq!(
            objects["workspace"]["spec"]["forProvider"]["module"],
            Cloud::Aro.workspace().module
        );
        assert_eq!(
            manifest::parse_one(&manifest::to_yaml(&objects["workspace"])).unwrap(),
            objects["workspace"]
        );
    }
}

#[test]
fn claim_names_that_yaml_would_misread_stay_strings() {
    for name in ["true", "no", "012345678901", "1e3"] {
        let rig = Rig::named(Cloud::Aro, name, name).built();
        assert_eq!(
            rig.get("publication")["spec"]["forProvider"]["path"],
            format!("clusters/{name}/aro/{name}")
        );
    }
}

#[test]
fn a_claim_value_that_would_reshape_a_path_or_url_is_refused() {
    for value in ["../x", "a/b", "a?b", "a\nb", "${x}", "{{x}}", ""] {
        for field in ["name", "namespace"] {
            let mut rig = Rig::new(Cloud::Rosa);
            rig.edit_spec(json!({"claimRef": {field: value}}));
            assert_eq!(rig.refusal()[0].field, format!("metadata.{field}"));
        }
        let mut rig = Rig::new(Cloud::Rosa);
        rig.edit_spec(json!({"region": value}));
        assert_eq!(rig.refusal_codes(), ["InvalidName"]);
    }
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn any_string_survives_the_yaml_writer(text in "[-:#&*!|>'\"%@`{}\\[\\],?~.0-9a-fxonyt_ \\n\\t\\r\u{85}\u{2028}é]{0,12}") {
        let value = json!({"value": text, text.clone(): [text]});
        prop_assert_eq!(manifest::parse_one(&manifest::to_yaml(&value)).unwrap(), value);
    }
}
