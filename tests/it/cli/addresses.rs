//! Address pools and overlapping networks, in `plan`, `validate` and `render`.

use super::plan::{between, changes};
use super::{Folder, SETTINGS, profile, rosa};

const POOL: &str = "addressPool: {ranges: [10.64.0.0/12], prefixLength: 20}";
const PLAN: &str = "plan old new --with settings.yaml";
/// The pool's first range, which a preview works with.
const EXAMPLE: &str = "10.64.0.0/20";

/// A private ARO cluster.
fn aro(name: &str, more: &str) -> String {
    super::aro(name, &format!("apiServerVisibility: Private\n{more}"))
}

fn pool() -> String {
    profile(&format!("{{{POOL}}}"))
}

fn private(name: &str, range: &str) -> String {
    rosa(
        name,
        &format!("apiServerVisibility: Private\nmachineCidr: {range}"),
    )
}

fn overlaps(documents: &[&str]) -> Vec<String> {
    let folder = Folder::with(&[
        ("all.yaml", &documents.join("---\n")),
        ("settings.yaml", SETTINGS),
    ]);
    let run = folder.run("validate . -o json");
    assert_eq!(run.code, 0, "{}", run.stdout);
    let found = run.array();
    let found = found.iter().filter(|it| it["code"] == "NetworksOverlap");
    found
        .map(|it| it["message"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_range_from_the_pool_is_announced_and_its_example_is_not_shown_as_the_clusters() {
    let (pool, named) = (pool(), private("named", "10.8.0.0/16"));
    let folder = between(
        &[&pool],
        &[&pool, &aro("db", ""), &aro("other", ""), &named],
    );
    for format in ["text", "markdown", "json"] {
        let run = folder.run(&format!("{PLAN} -o {format}"));
        let words = "will be assigned from the address pool: a free /20 in 10.64.0.0/12.";
        assert!(
            run.code == 0 && run.stdout.contains(words) && !run.stdout.contains(EXAMPLE),
            "{}",
            run.stdout
        );
    }
    let planned = folder.run(&format!("{PLAN} -o json")).objects();
    let from_pool = planned.iter().filter(|it| it["rangeFromPool"] == true);
    assert_eq!(
        Vec::from_iter(from_pool.map(|it| &it["name"])),
        ["db", "other"]
    );

    let notes = folder.run("render new settings.yaml").stderr;
    assert!(
        notes.contains(
            "note: the range of Aro shop/db is only an example; a hub assigns a free /20"
        ) && !notes.contains("the range of Rosa"),
        "{notes}"
    );
}

#[test]
fn naming_the_range_of_a_cluster_from_the_pool_is_not_judged_against_the_example() {
    let (pool, web) = (pool(), rosa("web", ""));
    let named = rosa("web", "machineCidr: 10.64.32.0/20");
    let run = between(&[&pool, &web], &[&pool, &named]).run(PLAN);
    assert!(
        run.code == 0
            && run.stdout.contains("refused unless it is the range")
            && !run.stdout.contains(EXAMPLE),
        "{}",
        run.stdout
    );
    for (assigned, consequence) in [("10.64.32.0/20", "noEffect"), ("10.64.16.0/20", "refused")] {
        let listed = format!("{web}status: {{addressRanges: [{assigned}]}}\n");
        assert_eq!(
            changes(&[&pool, &listed], &[&pool, &named]),
            [format!("web {consequence} spec.machineCidr")]
        );
    }
}

#[test]
fn a_pool_or_a_routing_domain_does_nothing_to_clusters_that_exist() {
    let claims = [aro("db", ""), rosa("web", "")].join("---\n");
    let defaults = "defaults: {rosa: {machineCidr: 10.8.0.0/16}}";
    let steps = [
        profile(&format!("{{{defaults}}}")),
        profile(&format!("{{{defaults}, {POOL}, routingDomain: lab}}")),
        profile("{addressPool: {ranges: [10.96.0.0/12], prefixLength: 21}}"),
        profile("{routingDomain: Isolated}"),
    ];
    for pair in steps.windows(2) {
        let found = changes(&[&pair[0], &claims], &[&pair[1], &claims]);
        assert!(
            !found.is_empty() && found.iter().all(|it| it.contains(" noEffect settings.")),
            "{found:?}"
        );
    }
}

#[test]
fn validate_reports_just_the_overlaps_that_a_hub_refuses() {
    let (one, two) = (aro("one", ""), aro("two", ""));
    assert!(
        overlaps(&[&one, &two])[0]
            .ends_with("a hub that has one of them refuses to build the other")
    );
    let private_routes = super::aro(
        "two",
        "apiServerVisibility: Public\ningressVisibility: Private",
    );
    assert_eq!(overlaps(&[&one, &private_routes]).len(), 1);

    let elsewhere = [profile("{routingDomain: lab}"), two.clone()]
        .join("---\n")
        .replace("shop", "lab");
    let public = ["a", "b"].map(|name| rosa(name, "machineCidr: 10.64.0.0/18"));
    for apart in [
        [&pool(), &one, &two],
        [&profile("{routingDomain: Isolated}"), &one, &two],
        [&profile("{routingDomain: shop}"), &one, &elsewhere],
        [&aro("c", "subnet: 10.64.0.0/20"), &public[0], &public[1]],
    ] {
        assert_eq!(overlaps(&apart.map(String::as_str)), [""; 0]);
    }
    assert!(overlaps(&[&pool(), &public[0], &public[1]])[0].contains("gives each range out once"));
}

#[test]
fn a_plan_refuses_a_new_cluster_that_overlaps_and_leaves_those_that_exist() {
    let [first, second] = ["first", "second"].map(|name| private(name, "10.8.0.0/16"));
    assert_eq!(changes(&[&second], &[&first, &second]), ["first refused"]);
    assert_eq!(
        changes(&[], &[&first, &second]),
        ["second refused", "first creates"]
    );
    let apart = private("third", "10.9.0.0/16");
    assert_eq!(
        changes(&[&first, &second], &[&first, &second, &apart]),
        ["third creates"]
    );
    let isolated = profile("{routingDomain: Isolated}");
    assert_eq!(
        changes(&[&first], &[&isolated, &first, &second])[0],
        "second creates"
    );

    // A cluster keeps the default that it was built with.
    let default = |range| profile(&format!("{{defaults: {{aro: {{subnet: {range}}}}}}}"));
    let (old, new, db) = (
        default("10.8.0.0/20"),
        default("10.9.0.0/20"),
        aro("db", ""),
    );
    assert_eq!(
        changes(&[&old, &db], &[&new, &db, &first])[0],
        "first refused"
    );
    assert_eq!(
        changes(&[&old, &db], &[&new, &db, &apart])[0],
        "third creates"
    );

    let says = |new: &[&str], line: &str, code, words: &str| {
        let run = between(&[&first], new).run(line);
        assert!(
            run.code == code && run.stdout.contains(words),
            "{}",
            run.stdout
        );
    };
    says(
        &[&first, &second],
        PLAN,
        1,
        "overlaps 10.8.0.0/16 of Rosa shop/first",
    );
    says(
        &[&first, &second],
        "plan old new",
        0,
        "unless its settings, which were not given",
    );
    says(
        &[&second],
        &format!("{PLAN} --allow-destroy shop/rosa/first"),
        0,
        "until that one is gone",
    );
    says(
        &[&second],
        &format!("{PLAN} --release shop/rosa/first"),
        1,
        "the hub refuses this new cluster.",
    );
}

#[test]
fn a_plan_refuses_what_no_state_of_the_pool_has_room_for() {
    let small = profile("{addressPool: {ranges: [10.64.0.0/19]}}");
    let [a, b, c] = ["a", "b", "c"].map(|name| aro(name, ""));
    assert_eq!(
        changes(&[&small], &[&small, &a, &b, &c]),
        ["c refused", "a creates", "b creates"]
    );

    let (pool, large) = (pool(), aro("large", "subnet: 10.64.0.0/14"));
    assert_eq!(changes(&[&pool], &[&pool, &large]), ["large refused"]);
    assert_eq!(
        changes(&[&pool, &large], &[&pool, &large, &a]),
        ["a creates"]
    );
    let checked = between(&[], &[&pool, &large]).run("validate new settings.yaml");
    assert!(
        checked.stdout.contains("is too large for that"),
        "{}",
        checked.stdout
    );
}

#[test]
fn a_warning_does_not_take_the_example_for_the_clusters_range() {
    let moved =
        profile("{addressPool: {ranges: [10.80.0.0/12]}, limits: {addressRanges: [10.80.0.0/12]}}");
    let (pool, web) = (pool(), rosa("web", ""));
    let said = between(&[&pool, &web], &[&moved, &web]).run(PLAN).stdout;
    assert!(
        said.contains("the range from the earlier pool") && !said.contains(EXAMPLE),
        "{said}"
    );
}
