//! Ranges from an address pool.

use rig::{Cloud, Rig};
use serde_json::{Value, json};
use slipway_api::record_copy::{CopyReply, REPLY_KEY};

fn pooled(cloud: Cloud, range: &str) -> Rig {
    let mut rig = Rig::new(cloud);
    rig.edit_settings(json!({"addressPool": {"ranges": [range], "prefixLength": 20}}));
    rig
}

fn ranges(rig: &Rig) -> &Value {
    &rig.hub.composite["status"]["addressRanges"]
}

fn field(cloud: Cloud) -> &'static str {
    cloud.kind().network_ranges().unwrap().network.field
}

#[test]
fn a_claim_gets_the_providers_range_for_life_whatever_the_defaults_say() {
    for cloud in Cloud::BOTH {
        let mut rig = pooled(cloud, "10.64.0.0/12");
        let defaults = json!({cloud.kind().api().slug: {field(cloud): "10.64.0.0/20"}});
        rig.edit_settings(json!({"defaults": defaults}));
        rig.reconcile();
        while rig.request().objects.is_empty() {
            rig.reconcile();
            rig.providers(|_| false);
            let stored = &mut rig.get_mut("record")["data"][REPLY_KEY];
            let mut reply: CopyReply = serde_json::from_str(stored.as_str().unwrap()).unwrap();
            reply.range = "10.70.16.0/20".parse().ok();
            *stored = reply.to_text().into();
        }
        let mut rig = rig.built();
        assert_eq!(*ranges(&rig), json!(["10.70.16.0/20"]));

        for pool in [json!({"ranges": ["10.200.0.0/16"]}), Value::Null] {
            rig.edit_settings(json!({"addressPool": pool}));
            rig = rig.built();
            assert_eq!(*ranges(&rig), json!(["10.70.16.0/20"]));
        }
    }
}

#[test]
fn a_cluster_keeps_the_range_that_it_names_or_had_before_the_pool() {
    for cloud in Cloud::BOTH {
        let mut named = pooled(cloud, "10.64.0.0/12");
        named.edit_spec(json!({field(cloud): "10.65.0.0/18"}));
        assert_eq!(*ranges(&named.built()), json!(["10.65.0.0/18"]));

        let mut older = Rig::settled(cloud);
        let before = ranges(&older).clone();
        older.edit_settings(
            json!({"addressPool": {"ranges": ["10.64.0.0/12"], "prefixLength": 20}}),
        );
        assert!(before.is_array() && *ranges(&older.built()) == before);
    }
}

#[test]
fn a_range_is_clear_of_the_clusters_pods_services_and_reserved_ranges() {
    for cloud in Cloud::BOTH {
        for (pool, spec, expected) in [
            ("10.128.0.0/12", json!({}), "10.132.0.0/20"),
            (
                "10.64.0.0/12",
                json!({"serviceCidr": "10.64.0.0/22"}),
                "10.64.16.0/20",
            ),
            ("100.64.0.0/10", json!({}), "100.65.0.0/20"),
        ] {
            let mut rig = pooled(cloud, pool);
            rig.edit_spec(spec);
            assert_eq!(*ranges(&rig.built()), json!([expected]));
        }
        let mut covered = pooled(cloud, "10.64.0.0/16");
        covered.edit_spec(json!({"podCidr": "10.64.0.0/14"}));
        assert_eq!(covered.refusal()[0].field, "spec.podCidr");
    }
}

#[test]
fn a_pool_that_cannot_work_is_refused_at_its_setting() {
    for (settings, place) in [
        (
            json!({"addressPool": {"prefixLength": 28}}),
            "addressPool.prefixLength",
        ),
        (json!({"addressPool": {"ranges": []}}), "addressPool.ranges"),
        (
            json!({"addressPool": {"ranges": ["10.64.0.1/12"]}}),
            "addressPool.ranges[0]",
        ),
        (
            json!({"addressPool": {"ranges": ["10.64.0.0/22"]}}),
            "addressPool.ranges[0]",
        ),
        (
            json!({"addressPool": {"ranges": ["0.0.0.0/0"]}}),
            "addressPool.ranges[0]",
        ),
        (
            json!({"addressPool": {"ranges": ["10.64.0.0/12", "127.16.0.0/12"]}}),
            "addressPool.ranges[1]",
        ),
        (
            json!({"addressPool": {"ranges": ["224.0.0.0/8"]}}),
            "addressPool.ranges[0]",
        ),
        (
            json!({"limits": {"addressRanges": ["10.64.0.0/13"]}}),
            "addressPool.ranges",
        ),
        (json!({"routingDomain": "Two words"}), "routingDomain"),
        (json!({"routingDomain": "isolated"}), "routingDomain"),
    ] {
        let mut rig = pooled(Cloud::Rosa, "10.64.0.0/12");
        rig.edit_settings(settings);
        assert_eq!(rig.refusal()[0].field, format!("settings.{place}"));
    }
}
