//! Claims that are refused, by the function and, where it can tell, by a real API server.

use anyhow::Result;
use rig::Cloud;
use rig::rosa::{ETCD_KEY, KEY, PEM, PRIVATE, PUBLIC, claim};
use serde_json::{Value, json};
use slipway_api::merge;
use testkit::kube::Ref;

use crate::xrds::{self, with_claim_apis};

const BOTH: bool = true;
const FUNCTION: bool = false;

/// A spec, the field under `spec` for which it is refused, and whether the API server refuses it
/// too.
fn cases() -> Vec<(Value, &'static str, bool)> {
    let with = |mut base: Value, patch: Value| {
        merge(&mut base, patch);
        base
    };
    let classic = |patch| {
        with(
            json!({"controlPlaneType": "Classic", "version": "4.19.20"}),
            patch,
        )
    };
    let existing = |patch| {
        with(
            json!({"machineCidr": "10.8.0.0/20", "existingNetwork": {"privateSubnetIds": PRIVATE, "publicSubnetIds": PUBLIC}}),
            patch,
        )
    };
    let subnets = |patch| existing(json!({"existingNetwork": patch}));
    let pool = |pool: Value| json!({"machinePools": {"a": pool}});
    let taint = json!({"key": "k", "effect": "NoExecute"});
    let too_many: Value = (0..21)
        .map(|index| (format!("p{index}"), json!({})))
        .collect();
    vec![
        (json!({"controlPlaneType": "HCP"}), "controlPlaneType", BOTH),
        (json!({"version": "4"}), "version", BOTH),
        (json!({"version": "4.019.1"}), "version", BOTH),
        (json!({"channel": "stable"}), "channel", BOTH),
        (
            json!({"acknowledgeUpgradeTo": 4.2}),
            "acknowledgeUpgradeTo",
            BOTH,
        ),
        (json!({"domain": "1shop"}), "domain", BOTH),
        (json!({"domain": "sixteen-letters1"}), "domain", BOTH),
        (
            json!({"egress": "Zero", "apiServerVisibility": "Public"}),
            "egress",
            BOTH,
        ),
        (
            json!({"apiServerVisibility": "Private", "ingressVisibility": "Public"}),
            "ingressVisibility",
            BOTH,
        ),
        (
            json!({"egress": "Zero", "ingressVisibility": "Public"}),
            "ingressVisibility",
            FUNCTION,
        ),
        (classic(json!({"version": null})), "version", FUNCTION),
        (classic(json!({"egress": "Zero"})), "egress", BOTH),
        (
            classic(json!({"zones": ["use2-az1", "use2-az2"]})),
            "zones",
            BOTH,
        ),
        (
            classic(json!({"ingressVisibility": "Private"})),
            "ingressVisibility",
            FUNCTION,
        ),
        (
            classic(json!({"billingAccount": "111122223333"})),
            "billingAccount",
            FUNCTION,
        ),
        (
            classic(json!({"encryption": {"etcdKmsKeyArn": ETCD_KEY}})),
            "encryption.etcdKmsKeyArn",
            FUNCTION,
        ),
        (
            classic(json!({"workers": {"count": 252}})),
            "workers.count",
            FUNCTION,
        ),
        (
            classic(json!({"workers": {"diskSizeGiB": 127}})),
            "workers.diskSizeGiB",
            FUNCTION,
        ),
        (
            classic(pool(json!({"diskSizeGiB": 127}))),
            "machinePools.a.diskSizeGiB",
            FUNCTION,
        ),
        (
            classic(subnets(json!({"publicSubnetIds": PUBLIC[..1]}))),
            "existingNetwork.publicSubnetIds",
            FUNCTION,
        ),
        (existing(json!({"zones": ["use2-az1"]})), "zones", BOTH),
        (existing(json!({"egress": "SingleNat"})), "egress", BOTH),
        (
            existing(json!({"machineCidr": null})),
            "machineCidr",
            FUNCTION,
        ),
        (
            existing(json!({"apiServerVisibility": "Private"})),
            "existingNetwork.publicSubnetIds",
            FUNCTION,
        ),
        (
            subnets(json!({"publicSubnetIds": null})),
            "existingNetwork.publicSubnetIds",
            FUNCTION,
        ),
        (
            subnets(json!({"privateSubnetIds": []})),
            "existingNetwork.privateSubnetIds",
            BOTH,
        ),
        (
            subnets(json!({"publicSubnetIds": ["vpc-0000000a"]})),
            "existingNetwork.publicSubnetIds",
            BOTH,
        ),
        (
            subnets(json!({"publicSubnetIds": PRIVATE})),
            "existingNetwork",
            FUNCTION,
        ),
        (
            json!({"machinePools": {"workers": {}}}),
            "machinePools",
            BOTH,
        ),
        (json!({"machinePools": {"GPU": {}}}), "machinePools", BOTH),
        (
            json!({"machinePools": {"fourteen-chars": {}}}),
            "machinePools",
            FUNCTION,
        ),
        (
            classic(json!({"machinePools": {"a".repeat(31): {}}})),
            "machinePools",
            BOTH,
        ),
        (
            json!({"machineCidr": "172.20.0.0/16"}),
            "machineCidr",
            FUNCTION,
        ),
        (json!({"machinePools": too_many}), "machinePools", BOTH),
        (pool(json!({"count": 4})), "machinePools.a.count", FUNCTION),
        (pool(json!({"count": 501})), "machinePools.a.count", BOTH),
        (pool(json!({"count": 498})), "machinePools", FUNCTION),
        (
            with(
                pool(json!({"count": 30})),
                json!({"podCidr": "10.128.0.0/18"}),
            ),
            "machinePools",
            FUNCTION,
        ),
        (
            with(
                pool(json!({"count": 59, "zone": "use2-az1"})),
                json!({"machineCidr": "10.0.0.0/24"}),
            ),
            "machinePools",
            FUNCTION,
        ),
        (
            pool(json!({"count": 3, "autoscaling": {"min": 3, "max": 6}})),
            "machinePools.a",
            BOTH,
        ),
        (
            pool(json!({"autoscaling": {"min": 6, "max": 3}})),
            "machinePools.a.autoscaling",
            BOTH,
        ),
        (
            pool(json!({"autoscaling": {"min": 3, "max": 4}})),
            "machinePools.a.autoscaling.max",
            FUNCTION,
        ),
        (
            pool(json!({"zone": "use2-az4"})),
            "machinePools.a.zone",
            FUNCTION,
        ),
        (
            pool(json!({"zone": "use2-az1", "subnetId": PRIVATE[0]})),
            "machinePools.a",
            BOTH,
        ),
        (
            pool(json!({"machineSize": "big"})),
            "machinePools.a.machineSize",
            BOTH,
        ),
        (
            pool(json!({"labels": {"a b": "c"}})),
            "machinePools.a.labels",
            BOTH,
        ),
        (
            pool(json!({"labels": {"a": "${b}"}})),
            "machinePools.a.labels.a",
            BOTH,
        ),
        (
            pool(json!({"taints": [{"key": "a=b", "effect": "NoSchedule"}]})),
            "machinePools.a.taints[0].key",
            BOTH,
        ),
        (
            pool(json!({"taints": [taint, taint]})),
            "machinePools.a.taints[1]",
            FUNCTION,
        ),
        (json!({"fips": true}), "encryption.etcdKmsKeyArn", FUNCTION),
        (
            json!({"encryption": {"etcd": true}}),
            "encryption.etcdKmsKeyArn",
            FUNCTION,
        ),
        (
            json!({"encryption": {"etcd": false, "etcdKmsKeyArn": ETCD_KEY}}),
            "encryption.etcd",
            FUNCTION,
        ),
        (
            json!({"encryption": {"kmsKeyArn": KEY.replace("us-east-2", "us-west-2")}}),
            "encryption.kmsKeyArn",
            FUNCTION,
        ),
        (
            json!({"encryption": {"kmsKeyArn": KEY.replace("key/", "alias/")}}),
            "encryption.kmsKeyArn",
            BOTH,
        ),
        (
            json!({"proxy": {"httpProxy": "https://proxy.example"}}),
            "proxy.httpProxy",
            BOTH,
        ),
        (
            json!({"proxy": {"httpsProxy": "http://a:b@proxy.example"}}),
            "proxy.httpsProxy",
            BOTH,
        ),
        (
            json!({"proxy": {"httpProxy": "http://proxy.example", "noProxy": ["a,b"]}}),
            "proxy.noProxy",
            BOTH,
        ),
        (
            json!({"proxy": {"noProxy": [".example.com"]}}),
            "proxy.noProxy",
            FUNCTION,
        ),
        // A running cluster may have such an entry, so the API server must go on taking it.
        (
            json!({"proxy": {"httpProxy": "http://proxy.example", "noProxy": ["localhost"]}}),
            "proxy.noProxy",
            FUNCTION,
        ),
        (
            json!({"proxy": {"trustBundle": PEM.replace("MAMC", "!")}}),
            "proxy.trustBundle",
            FUNCTION,
        ),
        (
            json!({"billingAccount": 111122223333u64}),
            "billingAccount",
            BOTH,
        ),
        (
            json!({"permissionsBoundary": "arn:aws:iam::111122223333:role/admin"}),
            "permissionsBoundary",
            BOTH,
        ),
    ]
}

#[test]
fn the_function_refuses_each_case_once_and_at_its_field() {
    for (spec, field, _) in cases() {
        let diagnostics = claim(spec.clone()).refusal();
        assert!(
            diagnostics.len() == 1 && diagnostics[0].field.starts_with(&format!("spec.{field}")),
            "{spec}: {diagnostics:?}"
        );
    }
}

#[tokio::test]
#[ignore = "needs etcd and kube-apiserver"]
async fn a_real_api_server_refuses_what_it_can_tell_and_compares_fixed_objects_as_the_function_writes_them()
-> Result<()> {
    let kube = with_claim_apis().await?;
    for (spec, field, is_refused) in cases() {
        match kube
            .dry_run(&xrds::claim(Cloud::Rosa, "case", spec.clone()))
            .await
        {
            Ok(_) => assert!(!is_refused, "{spec} was accepted"),
            Err(error) => {
                // The API server writes a map's key in brackets for CEL, and after a dot otherwise.
                let error = format!("{error:#}").replace("[a]", ".a");
                assert!(
                    is_refused
                        && error.contains(&format!("spec.{field}"))
                        && !error.contains("evaluating rule"),
                    "{spec}: {error}"
                );
            }
        }
    }

    let spec = json!({
        "fips": true, "encryption": {"etcd": true, "etcdKmsKeyArn": ETCD_KEY}, "machineCidr": "10.8.0.0/20",
        "existingNetwork": {"privateSubnetIds": PRIVATE, "publicSubnetIds": PUBLIC},
    });
    let status = json!({"fixed": claim(spec.clone()).built().hub.composite["status"]["fixed"]});
    let stored = Ref::of(
        &kube
            .create(&xrds::claim(Cloud::Rosa, "objects", spec.clone()))
            .await?,
    );
    let slips = [
        json!({"fips": false}),
        json!({"encryption": {"etcd": null}}),
        json!({"existingNetwork": {"publicSubnetIds": PUBLIC[..1]}}),
    ];
    for slip in &slips {
        kube.patch(&stored, &json!({"spec": slip})).await?;
    }
    kube.patch_status(&stored, &status).await?;
    kube.patch(&stored, &json!({"spec": spec})).await?;
    for slip in &slips {
        let refusal = format!(
            "{:#}",
            kube.patch(&stored, &json!({"spec": slip}))
                .await
                .unwrap_err()
        );
        assert!(
            refusal.contains("Forbidden: cannot be changed"),
            "{refusal}"
        );
    }
    Ok(())
}
