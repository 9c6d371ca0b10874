//! Active hours, and the inventory.

use rig::Cloud;
use serde_json::{Value, json};
use slipway_api::labels::AWAKE_UNTIL_ANNOTATION;

use super::{Site, VARIANTS, ttl};

const NIGHT: &str = "2027-01-04T20:00:00Z";

fn office_hours(variant: (Cloud, &str), workers: Option<u32>) -> Site {
    Site::built(variant, office_spec(workers), json!({}))
}

fn office_spec(workers: Option<u32>) -> Value {
    let days = ["Mon", "Tue", "Wed", "Thu", "Fri"];
    json!({
    "version": "4.19",
        "activeHours": {"days": days, "start": "08:00", "duration": "10h", "timeZone": "Europe/Berlin"},
        "workers": {"count": workers},
        "machinePools": {"apps": {"autoscaling": {"min": 3, "max": 9}}},
    })
}

/// What the cloud is asked for.
fn machines(site: &Site) -> &Value {
    match site.rig.cloud {
        Cloud::Aro => &site.rig.get("machine-pools")["spec"]["forProvider"],
        Cloud::Rosa if site.rig.has("workspace") => site.rig.varmap(),
        Cloud::Rosa => &site.rig.get("cluster")["spec"]["forProvider"],
    }
}

#[test]
fn a_cluster_sleeps_outside_its_hours_and_comes_back_as_it_was() {
    for variant in VARIANTS {
        let mut site = office_hours(variant, None);
        let (awake, inventory) = (machines(&site).clone(), site.status()["inventory"].clone());
        assert_eq!(ttl(&site.settle_at("2027-01-04T16:59:00Z")), 61);
        assert_eq!(
            site.status()["sleep"],
            json!({"asleep": false, "until": "2027-01-04T17:00:00Z"})
        );

        site.settle_at(NIGHT);
        assert_eq!(
            site.status()["sleep"],
            json!({"asleep": true, "until": "2027-01-05T07:00:00Z"})
        );
        assert_ne!(machines(&site), &awake, "{variant:?}");
        assert_eq!(
            (site.rig.phase(), &site.status()["inventory"]),
            ("Ready", &inventory)
        );

        site.settle_at("2027-01-05T07:00:00Z");
        assert_eq!(machines(&site), &awake, "{variant:?}");
    }
}

#[test]
fn rosa_keeps_only_the_workers_that_it_needs() {
    let mut site = office_hours((Cloud::Rosa, "Native"), Some(6));
    let inventory = json!({"account": "default", "minNodes": 9, "maxNodes": 15, "minVCPUs": 36, "maxVCPUs": 60});
    assert_eq!(site.status()["inventory"], inventory);
    site.settle_at(NIGHT);
    assert_eq!(machines(&site)["workers"]["count"], 2);
    let pool = json!({"size": "m5.xlarge", "disk": 300, "subnet": 0, "replicas": 0});
    assert_eq!(machines(&site)["machinePools"], json!({"apps-0": pool}));
}

#[test]
fn a_workspace_says_that_it_cannot_shrink_the_first_workers() {
    let variant = (Cloud::Rosa, "Workspace");
    let mut new = Site::claimed(variant, "prod", office_spec(Some(6)), json!({}));
    assert_eq!(new.errors(), ["spec.activeHours NotOffered"]);

    let mut site = Site::built(variant, json!({"workers": {"count": 6}}), json!({}));
    site.rig.edit_spec(office_spec(Some(6)));
    site.settle_at(NIGHT);
    assert_eq!(machines(&site)["replicas"], 6);
    assert_eq!(machines(&site)["machine_pools"]["apps-0"]["replicas"], 0);
    let message = site.rig.condition("Accepted").2;
    assert!(
        message.contains("put the other nodes in spec.machinePools"),
        "{message}"
    );
}

#[test]
fn a_tenant_can_wake_a_cluster_for_a_while() {
    let mut site = office_hours((Cloud::Rosa, "Native"), None);
    for (until, asleep, changes, accepted) in [
        (
            "2027-01-04T23:00:00+01:00",
            false,
            "2027-01-04T22:00:00Z",
            "Accepted",
        ),
        (
            "2027-01-05T09:00:00Z",
            false,
            "2027-01-05T17:00:00Z",
            "Accepted",
        ),
        (
            "2027-01-04T19:00:00Z",
            true,
            "2027-01-05T07:00:00Z",
            "Accepted",
        ),
        (
            "tomorrow",
            true,
            "2027-01-05T07:00:00Z",
            "AcceptedWithWarnings",
        ),
    ] {
        site.rig.hub.composite["metadata"]["annotations"][AWAKE_UNTIL_ANNOTATION] = until.into();
        site.settle_at(NIGHT);
        assert_eq!(
            site.status()["sleep"],
            json!({"asleep": asleep, "until": changes}),
            "{until}"
        );
        assert_eq!(site.rig.condition("Accepted").1, accepted);
    }
}

#[test]
fn an_upgrade_that_is_due_happens_during_sleep() {
    for variant in VARIANTS {
        let mut site = office_hours(variant, None);
        site.settle_at(NIGHT);
        site.rig.edit_settings(json!({"versions": ["4.19.21"]}));
        site.settle();
        assert_eq!(site.status()["sleep"]["asleep"], true);
        assert_eq!(site.given(), "4.19.21", "{variant:?}");
    }
}
