//! Upgrades, sleep and end dates in `plan`, `validate` and `render`.

use serde_json::json;

use super::plan::{between, changes};
use super::{Folder, SETTINGS, aro, profile, rosa};

const HOURS: &str = r#"{start: "02:00", duration: 4h, timeZone: Europe/Berlin}"#;

fn sandbox(end: Option<&str>) -> String {
    let end = end.map(|end| format!("\nendsAt: \"{end}-01-01T00:00:00Z\""));
    rosa(
        "trial",
        &format!("deletionProtection: false{}", end.unwrap_or_default()),
    )
}

fn fleet(versions: &str) -> [String; 6] {
    let follower = |environment: &str| {
        format!("version: \"4.20\"\nfleetLabels: {{environment: {environment}}}")
    };
    let rollout = "{waves: [{environment: dev}], skip: [shop/rosa/legacy]}";
    [
        profile(&format!(
            "{{versions: {versions}, rollout: {rollout}, limits: {{fleetLabels: {{environment: ['*']}}}}}}"
        )),
        rosa(
            "checkout",
            &format!("{}\nmaintenanceWindow: {HOURS}", follower("prod")),
        ),
        rosa("legacy", &follower("prod")),
        aro(
            "ledger",
            &format!("{}\napiServerVisibility: Public", follower("dev")),
        ),
        rosa("exact", "version: 4.20.8"),
        rosa("newer", "version: \"4.21\""),
    ]
}

fn patch(old: &str, new: &str) -> Folder {
    let [old, new] = [old, new].map(fleet);
    between(
        &old.each_ref().map(String::as_str),
        &new.each_ref().map(String::as_str),
    )
}

#[test]
fn a_plan_shows_the_waves_that_a_patch_starts() {
    let folder = patch("[4.20.8, 4.21.3]", "[4.20.9, 4.21.3]");
    let run = folder.run("plan old new --with settings.yaml");
    let expected = "\
1 upgrade in wave 1 (environment=dev)
  Aro shop/ledger: 4.20.8 → 4.20.9

2 upgrades in wave 2 (the rest)
  Rosa shop/checkout: 4.20.8 → 4.20.9, in its maintenance window
  Rosa shop/legacy: 4.20.8 → 4.20.9, held by rollout.paused or rollout.skip

5 claims: 3 disruptive, 2 without effect.
";
    assert!(
        run.code == 0 && run.stdout.ends_with(expected),
        "{}{}",
        run.stdout,
        run.stderr
    );
    let markdown = folder
        .run("plan old new --with settings.yaml -o markdown")
        .stdout;
    assert!(
        markdown.contains("- Aro shop/ledger: 4.20.8 → 4.20.9\n"),
        "{markdown}"
    );
    let all = folder
        .run("plan old new --with settings.yaml -o json")
        .array();
    let wave = json!({"number": 2, "name": "wave 2 (the rest)"});
    let upgrade =
        json!({"from": "4.20.8", "to": "4.20.9", "wave": wave, "hasWindow": true, "isHeld": false});
    assert_eq!(all[0]["upgrade"], upgrade);
}

#[test]
fn a_lower_patch_level_starts_nothing() {
    let run =
        patch("[4.20.8, 4.21.3]", "[4.20.7, 4.21.3]").run("plan old new --with settings.yaml");
    assert!(
        run.stdout.ends_with("\n5 claims: 5 without effect.\n") && !run.stdout.contains("wave"),
        "{}",
        run.stdout
    );
}

#[test]
fn an_end_date_that_is_added_or_brought_forward_is_a_destruction() {
    for (old, new, consequence) in [
        (None, Some("2990"), "destroys"),
        (Some("2990"), Some("2980"), "destroys"),
        (Some("2980"), Some("2990"), "inPlace"),
        (Some("2990"), None, "inPlace"),
        (Some("2990"), Some("2020"), "refused"),
        (None, Some("2020"), "refused"),
        (Some("2020"), Some("2990"), "destroys"),
        (Some("2020"), None, "creates"),
    ] {
        let planned = changes(&[&sandbox(old)], &[&sandbox(new)]);
        assert_eq!(
            planned,
            [format!("trial {consequence} spec.endsAt")],
            "{old:?} to {new:?}"
        );
    }
}

#[test]
fn sleep_disrupts_and_a_window_does_not() {
    let plain = rosa("web", "");
    for (field, consequence) in [
        ("activeHours", "disruptive"),
        ("maintenanceWindow", "inPlace"),
    ] {
        let planned = changes(&[&plain], &[&rosa("web", &format!("{field}: {HOURS}"))]);
        let is_judged =
            |line: &String| line.starts_with(&format!("web {consequence} spec.{field}"));
        assert!(
            !planned.is_empty() && planned.iter().all(is_judged),
            "{planned:?}"
        );
    }
}

#[test]
fn a_claim_that_has_ended_can_stay_in_git() {
    let folder = Folder::with(&[
        ("trial.yaml", &sandbox(Some("2020"))),
        ("settings.yaml", SETTINGS),
    ]);
    let run = folder.run("validate trial.yaml settings.yaml");
    assert!(
        run.code == 0 && run.stdout.contains("the cluster has ended"),
        "{}{}",
        run.stdout,
        run.stderr
    );
    let run = folder.run("render trial.yaml settings.yaml");
    assert!(run.errors().contains("has passed, so nothing is composed"));
}

#[test]
fn a_sleeping_claim_is_rendered_awake_at_any_hour() {
    for start in ["00:00", "12:00"] {
        let hours = format!("activeHours: {{start: \"{start}\", duration: 30m, timeZone: UTC}}");
        let claim = rosa(
            "web",
            &format!("{hours}\nmachinePools: {{apps: {{count: 21}}}}"),
        );
        let run = super::slipway("render -", claim);
        assert!(run.stdout.contains("replicas: 7"), "{}", run.stderr);
    }
}

#[test]
fn without_the_platforms_settings_a_minor_version_is_not_held_against_a_claim() {
    let claim = rosa("web", "version: \"4.20\"");
    for command in ["validate -", "render -"] {
        let run = super::slipway(command, &claim);
        assert_eq!(run.code, 0, "{command}: {}", run.stderr);
    }
}

#[test]
fn a_correction_that_puts_an_end_date_into_force_is_a_destruction() {
    let protected = rosa("trial", "endsAt: \"2990-01-01T00:00:00Z\"");
    let planned = changes(&[&protected], &[&sandbox(Some("2990"))]);
    assert!(
        planned.contains(&"trial destroys".to_owned()),
        "{planned:?}"
    );
    assert_eq!(changes(&[], &[&sandbox(Some("2020"))]), ["trial noEffect"]);
}

#[test]
fn a_wave_that_selects_nothing_is_shown() {
    let folder = patch("[4.20.8, 4.21.3]", "[4.20.9, 4.21.3]");
    folder.edit(
        "new/all.yaml",
        "waves: [{environment: dev}]",
        "waves: [{enviroment: dev}]",
    );
    let run = folder.run("plan old new --with settings.yaml");
    assert!(
        run.stdout
            .contains("0 upgrades in wave 1 (enviroment=dev)\n"),
        "{}",
        run.stdout
    );
}
