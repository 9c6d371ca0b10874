//! One cluster's upgrade: the version that it follows, its window, and what the claim shows.

use rig::Cloud;
use serde_json::json;
use slipway_api::Reason;

use super::{BUILT, Site, VARIANTS, saturday_night, ttl};

const NATIVE_ROSA: (Cloud, &str) = (Cloud::Rosa, "Native");
const WINDOW_OPENS: &str = "2027-01-09T02:00:00Z";

fn follower_with_window(variant: (Cloud, &str)) -> Site {
    let spec = json!({"version": "4.19", "maintenanceWindow": saturday_night()});
    let mut site = Site::built(variant, spec, json!({}));
    site.rig.edit_settings(json!({"versions": ["4.19.21"]}));
    site
}

#[test]
fn a_patch_waits_for_the_window_runs_past_its_end_and_is_never_invisible() {
    for variant in VARIANTS {
        let mut site = follower_with_window(variant);
        let reconciled = site.settle_at("2027-01-09T01:58:00Z");
        assert_eq!(
            (site.given(), site.upgrade().as_str()),
            (BUILT, "Waiting Window"),
            "{variant:?}"
        );
        assert_eq!(ttl(&reconciled), 121);
        assert_eq!(site.status()["wantedVersion"], "4.19.21");
        let message = "The upgrade from 4.19.20 to 4.19.21 waits for the maintenance window, which opens at 2027-01-09T02:00:00Z.";
        assert_eq!(
            site.rig.condition("Upgraded"),
            ("False", "UpgradeWaiting", message)
        );

        for now in [WINDOW_OPENS, "2027-01-09T07:00:00Z"] {
            site.settle_at(now);
            assert_eq!(
                (site.given(), site.upgrade().as_str()),
                ("4.19.21", "Running"),
                "{variant:?}"
            );
        }
        site.settle_at("2027-01-09T08:00:00Z");
        assert_eq!(site.upgrade(), "Stalled");
        assert_eq!(site.rig.condition("Upgraded").1, "UpgradeStalled");

        site.running = "4.19.21".into();
        site.settle();
        assert_eq!((site.upgrade().as_str(), site.rig.phase()), ("", "Ready"));
        assert_eq!(site.status()["version"], "4.19.21");
        assert_eq!(site.rig.condition("Upgraded").0, "True");
    }
}

#[test]
fn no_upgrade_starts_in_a_windows_last_quarter_of_an_hour() {
    for (now, given) in [
        ("2027-01-09T05:44:59Z", "4.19.21"),
        ("2027-01-09T05:45:00Z", BUILT),
    ] {
        let mut site = follower_with_window(NATIVE_ROSA);
        site.settle_at(now);
        assert_eq!(site.given(), given, "{now}");
    }
}

#[test]
fn the_record_notes_a_start_before_the_cloud_is_asked() {
    let mut site = follower_with_window(NATIVE_ROSA);
    site.rig.hub.now = super::time(WINDOW_OPENS);
    site.step();
    assert_eq!(site.rig.record()["fixed"]["rollout"]["version"], "4.19.21");
    assert_eq!(site.given(), BUILT);
}

#[test]
fn a_refused_upgrade_is_taken_back_when_the_window_closes_and_keeps_its_cause() {
    for variant in [NATIVE_ROSA, (Cloud::Aro, "Workspace")] {
        let mut site = follower_with_window(variant);
        site.settle_at(WINDOW_OPENS);
        site.failure = Some(Reason::UpgradeNotOffered);
        site.settle();
        assert_eq!(
            (site.given(), site.upgrade().as_str()),
            ("4.19.21", "Failed")
        );

        site.settle_at("2027-01-09T06:00:00Z");
        site.failure = None;
        site.settle();
        assert_eq!(
            (site.given(), site.upgrade().as_str()),
            (BUILT, "Failed"),
            "{variant:?}"
        );
        let message = site.rig.condition("Upgraded").2;
        assert!(message.contains("the cloud says no"), "{message}");

        site.settle_at("2027-01-16T02:00:00Z");
        assert_eq!(
            (site.given(), site.upgrade().as_str()),
            ("4.19.21", "Running")
        );
    }
}

#[test]
fn an_upgrade_that_fails_halfway_is_not_taken_back() {
    let mut site = follower_with_window(NATIVE_ROSA);
    site.settle_at(WINDOW_OPENS);
    site.failure = Some(Reason::UpgradeFailed);
    site.settle_at("2027-01-09T07:00:00Z");
    assert_eq!(
        (site.given(), site.upgrade().as_str()),
        ("4.19.21", "Failed")
    );
}

#[test]
fn a_failed_patch_gives_way_to_a_newer_one_or_to_the_old_one() {
    for (listed, upgrade) in [("4.19.22", "Running"), (BUILT, "")] {
        let mut site = follower_with_window(NATIVE_ROSA);
        site.settle_at(WINDOW_OPENS);
        site.failure = Some(Reason::UpgradeFailed);
        site.rig.edit_settings(json!({"versions": [listed]}));
        site.settle();
        site.failure = None;
        site.settle();
        assert_eq!((site.given(), site.upgrade().as_str()), (listed, upgrade));
    }
}

#[test]
fn a_cluster_is_never_asked_for_less_than_before_by_a_change_of_the_settings() {
    for variant in VARIANTS {
        let mut site = Site::built(variant, json!({"version": "4.19"}), json!({}));
        site.rig.edit_settings(json!({"versions": ["4.19.25"]}));
        site.settle();
        site.running = "4.19.25".into();
        site.settle();
        for (versions, accepted) in [(json!([BUILT]), "Accepted"), (json!(null), "OutOfPolicy")] {
            site.rig.edit_settings(json!({"versions": versions}));
            site.settle();
            assert_eq!(
                (site.given(), site.upgrade().as_str()),
                ("4.19.25", ""),
                "{variant:?}"
            );
            assert_eq!(site.rig.condition("Accepted").1, accepted);
        }
    }
}

#[test]
fn a_patch_level_that_changes_during_the_install_waits_like_any_other() {
    let spec = json!({"version": "4.19", "maintenanceWindow": saturday_night()});
    let mut site = Site::claimed(NATIVE_ROSA, "prod", spec, json!({}));
    site.rig.until_exists("cluster");
    site.rig.edit_settings(json!({"versions": ["4.19.21"]}));
    site.rig.reconcile();
    assert_eq!(
        (site.given(), site.upgrade().as_str()),
        (BUILT, "Waiting Cluster")
    );
    site.settle();
    assert_eq!(
        (site.given(), site.upgrade().as_str()),
        (BUILT, "Waiting Window")
    );
}

#[test]
fn a_window_that_comes_with_a_new_version_holds_it_and_an_urgent_fix_passes() {
    for variant in VARIANTS {
        let mut site = Site::built(variant, json!({"version": BUILT}), json!({}));
        assert!(site.rig.record()["fixed"]["rollout"].is_null());
        site.rig
            .edit_spec(json!({"version": "4.19.21", "maintenanceWindow": saturday_night()}));
        site.settle();
        assert_eq!(site.given(), BUILT, "{variant:?}");
        site.rig
            .edit_settings(json!({"rollout": {"ignoreWindowsFor": ["4.19.21"]}}));
        site.settle();
        assert_eq!(site.upgrade(), "Waiting Turn");
    }
}

#[test]
fn both_clouds_refuse_a_step_back_or_over_a_minor_version() {
    for variant in VARIANTS {
        let versions = json!({"versions": ["4.18.9", "4.19.1", "4.21.3"]});
        let built = Site::built(variant, json!({"version": BUILT}), versions);
        for (version, error) in [
            ("4.19.19", "Downgrade"),
            ("4.18", "Downgrade"),
            ("4.21", "MinorSkipped"),
            ("4.20", "VersionNotListed"),
        ] {
            let mut site = built.clone();
            site.rig.edit_spec(json!({"version": version}));
            assert_eq!(
                site.errors(),
                [format!("spec.version {error}")],
                "{variant:?}"
            );
        }
        let mut site = built;
        site.rig.edit_spec(json!({"version": "4.19"}));
        site.settle();
        assert_eq!(
            (site.given(), site.rig.condition("Accepted").0),
            (BUILT, "True")
        );
    }
}

#[test]
fn a_limit_on_versions_binds_new_claims_and_edits_and_disturbs_no_cluster() {
    let limit = json!({"limits": {"versions": ["4.20", "4.19.22"]}});
    for version in [json!(null), json!(BUILT), json!("4.19")] {
        let mut site = Site::claimed(
            NATIVE_ROSA,
            "prod",
            json!({"version": version}),
            limit.clone(),
        );
        assert_eq!(site.errors(), ["spec.version OutsideLimits"]);
    }
    let mut site = Site::built(NATIVE_ROSA, json!({"version": BUILT}), json!({}));
    site.rig.edit_settings(limit);
    site.settle();
    assert_eq!(site.rig.condition("Accepted").1, "OutOfPolicy");
    site.rig.edit_spec(json!({"version": "4.19.21"}));
    assert_eq!(site.errors(), ["spec.version OutsideLimits"]);
    site.rig.edit_spec(json!({"version": "4.20.7"}));
    site.settle();
    assert_eq!(site.given(), "4.20.7");
}

#[test]
fn wrong_settings_and_periods_are_refused_by_their_fields() {
    let rollout = json!({"waves": [{}], "maxConcurrent": 0, "soak": "soon", "skip": ["prod"], "ignoreWindowsFor": ["4.20"]});
    let settings = json!({"versions": ["4.20", "4.19.1", "4.19.2"], "rollout": rollout});
    let window = json!({"start": "2:00", "duration": "4h", "timeZone": "CEST"});
    let mut site = Site::claimed(
        NATIVE_ROSA,
        "prod",
        json!({"maintenanceWindow": window}),
        settings,
    );
    let expected = [
        "settings.versions[0] InvalidSetting",
        "settings.versions[2] InvalidSetting",
        "settings.rollout.waves[0] InvalidSetting",
        "settings.rollout.maxConcurrent InvalidSetting",
        "settings.rollout.soak InvalidSetting",
        "settings.rollout.skip[0] InvalidSetting",
        "settings.rollout.ignoreWindowsFor[0] InvalidSetting",
        "spec.maintenanceWindow.start InvalidPeriod",
        "spec.maintenanceWindow.timeZone InvalidPeriod",
    ];
    assert_eq!(site.errors(), expected);
}

#[test]
fn a_default_window_must_be_whole_and_a_claims_own_replaces_it() {
    let default = |window| json!({"defaults": {"rosa": {"maintenanceWindow": window}}});
    let partial = default(json!({"start": "02:00", "duration": "4h"}));
    let mut site = Site::claimed(NATIVE_ROSA, "prod", json!({}), partial);
    assert_eq!(
        site.errors(),
        ["settings.defaults.rosa.maintenanceWindow.timeZone Required"]
    );

    let daily = json!({"start": "11:00", "duration": "4h", "timeZone": "UTC"});
    for (own, upgrade) in [(json!(null), "Waiting Window"), (daily, "Running")] {
        let spec = json!({"version": "4.19", "maintenanceWindow": own});
        let mut site = Site::built(NATIVE_ROSA, spec, default(saturday_night()));
        site.rig.edit_settings(json!({"versions": ["4.19.21"]}));
        site.settle();
        assert_eq!(site.upgrade(), upgrade);
    }
}

#[test]
fn a_first_upgrade_that_never_reaches_its_cluster_does_not_outlast_the_window() {
    let mut site = follower_with_window((Cloud::Aro, "Workspace"));
    site.rig.hub.now = super::time(WINDOW_OPENS);
    while site.given() == BUILT {
        site.rig.providers(|key| key != "cluster-upgrade");
        site.rig.reconcile();
    }
    site.rig.get_mut("cluster-upgrade")["status"] = json!({});
    site.rig.set_condition(
        "cluster-upgrade",
        "Synced",
        "False",
        "ReconcileError",
        "no route",
    );
    site.wait(4 * 60);
    site.rig.reconcile();
    assert_eq!((site.given(), site.upgrade().as_str()), (BUILT, "Failed"));
}

#[test]
fn going_back_does_not_hide_an_upgrade_that_has_begun() {
    let spec = json!({"version": BUILT});
    let mut site = Site::built((Cloud::Aro, "Native"), spec.clone(), json!({}));
    let always = json!({"start": "00:00", "duration": "24h", "timeZone": "UTC"});
    site.rig
        .edit_spec(json!({"version": "4.19.21", "maintenanceWindow": always}));
    site.settle();
    site.rig.edit_spec(spec);
    for (is_progressing, upgrade) in [("True", "Running"), ("False", "")] {
        site.rig.set_condition(
            "cluster-upgrade",
            "Progressing",
            is_progressing,
            "Upgrading",
            "",
        );
        site.rig.reconcile();
        assert_eq!((site.given(), site.upgrade().as_str()), (BUILT, upgrade));
    }
}
