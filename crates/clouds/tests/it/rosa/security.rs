use rig::rosa::{BOUNDARY, ETCD_KEY, KEY, PEM, claim};
use serde_json::{Value, json};

use super::{edit, further_variables, refused};

#[test]
fn hardening_reaches_the_module_and_only_account_and_boundary_can_change() {
    let spec = json!({
        "fips": true, "requireImdsV2": true, "encryption": {"kmsKeyArn": KEY, "etcdKmsKeyArn": ETCD_KEY}, "domain": "shop",
        "billingAccount": "012345678901", "permissionsBoundary": BOUNDARY, "workers": {"diskSizeGiB": 75},
    });
    let mut rig = claim(spec).built();
    let mut expected = json!({
        "fips": true, "kms_key_arn": KEY, "etcd_encryption": true, "etcd_kms_key_arn": ETCD_KEY,
        "billing_account": "012345678901", "permissions_boundary": BOUNDARY, "worker_disk_size": 75,
    });
    assert_eq!(
        (&further_variables(&rig), &rig.varmap()["domain_prefix"]),
        (&expected, &json!("shop"))
    );
    assert_eq!(rig.varmap()["require_imds_v2"], true);
    assert_eq!(
        refused(&rig, json!({"requireImdsV2": false})),
        ["spec.requireImdsV2 FixedField"]
    );
    for field in ["fips", "encryption", "domain"] {
        assert_eq!(
            refused(&rig, json!({field: null})),
            [format!("spec.{field} FixedField")]
        );
    }

    edit(
        &mut rig,
        json!({"billingAccount": "111122223333", "permissionsBoundary": null}),
    );
    slipway_api::merge(
        &mut expected,
        json!({"billing_account": "111122223333", "permissions_boundary": null}),
    );
    assert_eq!(further_variables(&rig), expected);
}

#[test]
fn fips_encrypts_the_etcd_of_a_classic_cluster_without_a_key() {
    let rig =
        claim(json!({"controlPlaneType": "Classic", "version": "4.19.20", "fips": true})).built();
    assert_eq!(
        (
            &rig.varmap()["etcd_encryption"],
            rig.varmap().get("etcd_kms_key_arn")
        ),
        (&json!(true), None)
    );
}

#[test]
fn a_part_of_the_proxy_that_is_taken_out_is_reset() {
    let proxy = json!({"httpsProxy": "http://proxy.example:3128", "noProxy": [".example.com", "10.0.0.0/8"], "trustBundle": PEM});
    let mut rig = claim(json!({"proxy": proxy})).built();
    let sent = json!({"https_proxy": "http://proxy.example:3128", "no_proxy": ".example.com,10.0.0.0/8", "additional_trust_bundle": PEM});
    assert_eq!(rig.varmap()["proxy"], sent);
    edit(&mut rig, json!({"proxy": null}));
    assert_eq!(
        rig.varmap()["proxy"],
        json!({"https_proxy": "", "no_proxy": "", "additional_trust_bundle": ""})
    );
}

fn no_proxy(entries: &[&str]) -> Value {
    json!({"proxy": {"httpsProxy": "http://proxy.example:3128", "noProxy": entries}})
}

#[test]
fn no_proxy_takes_only_what_rosa_takes() {
    let sound = [
        "example.com",
        ".a-b.example.com",
        "1.example.io",
        "10.0.0.1",
        "0.0.0.0/0",
        "10.0.0.1/32",
        ".amazonaws.com",
    ];
    let rig = claim(no_proxy(&sound)).built();
    assert_eq!(rig.condition("Accepted").1, "Accepted");

    let ranges = [
        "10.0.0.0/33",
        "310.0.0.0/8",
        "example.com/8",
        "10.0.0.0/08",
        "010.0.0.0/8",
        "10.0/8",
    ];
    let addresses = ["310.0.0.10", "10.0.0", "10.0.0.01", ".10.0.0.1"];
    let domains = [
        "localhost",
        ".svc",
        "Example.com",
        "example.COM",
        "example.com.",
        "a..com",
        "a-.com",
        "example.c",
    ];
    let lost = [
        "sts.us-east-2.amazonaws.com",
        ".s3.us-east-2.amazonaws.com",
        "123456789012.dkr.ecr.us-east-2.amazonaws.com",
    ];
    for entry in [&ranges[..], &addresses, &domains, &lost, &["example.com"]].concat() {
        let patch = no_proxy(&["example.com", entry]);
        for rig in [&claim(json!({})), &rig] {
            assert_eq!(
                refused(rig, patch.clone()),
                ["spec.proxy.noProxy[1] InvalidNoProxy"],
                "{entry}"
            );
        }
    }
}

#[test]
fn a_cluster_keeps_the_no_proxy_entries_that_it_was_accepted_with() {
    let old = ["localhost", "example.com", "example.com"];
    let mut rig = claim(no_proxy(&["example.com"])).built();
    rig.edit_spec(no_proxy(&old));
    rig.edit_record(json!({"spec": no_proxy(&old)}));
    rig.settle();
    assert_eq!(
        (rig.phase(), rig.condition("Accepted").1),
        ("Ready", "AcceptedWithWarnings")
    );
    assert_eq!(
        rig.condition("Accepted")
            .2
            .matches("the cluster keeps what it has")
            .count(),
        2
    );

    edit(
        &mut rig,
        no_proxy(&["10.0.0.0/8", "localhost", "example.com", "example.com"]),
    );
    assert_eq!(
        rig.varmap()["proxy"]["no_proxy"],
        "10.0.0.0/8,localhost,example.com,example.com"
    );
    for further in [".svc", "localhost", "example.com"] {
        let patch = no_proxy(&[&old[..], &[further]].concat());
        assert_eq!(
            refused(&rig, patch),
            ["spec.proxy.noProxy[3] InvalidNoProxy"]
        );
    }

    edit(&mut rig, no_proxy(&["example.com"]));
    assert_eq!(rig.condition("Accepted").1, "Accepted");
    assert_eq!(
        refused(&rig, no_proxy(&["localhost"])),
        ["spec.proxy.noProxy[0] InvalidNoProxy"]
    );
}

#[test]
fn a_password_or_private_key_in_the_proxy_is_refused_without_being_quoted() {
    let key = format!("{PEM}-----BEGIN PRIVATE KEY-----\nhunter22\n-----END PRIVATE KEY-----\n");
    let mut rig = claim(
        json!({"proxy": {"httpProxy": "http://me:hunter22@proxy.example", "trustBundle": key}}),
    );
    assert_eq!(rig.refusal_codes(), ["InvalidProxy"; 2]);
    assert!(!rig.hub.composite["status"].to_string().contains("hunter22"));
}
