//! Claims in kustomize overlays and Helm charts, built by the real programs.

use super::{Folder, SETTINGS, rosa};

pub const TEMPLATE: &str = "\
{{- range $name, $spec := .Values.clusters }}
---
apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: Rosa
metadata:
  name: {{ $name }}
  namespace: {{ $.Values.namespace | default $.Release.Namespace }}
spec: {{ toJson $spec }}
{{- end }}
";
pub const CHART: &str = "apiVersion: v2\nname: clusters\nversion: 1.0.0\n";

pub fn bare(name: &str, more: &str) -> String {
    rosa(name, more).replace(", namespace: shop", "")
}

fn repository() -> Folder {
    let patch = "apiVersion: crossplane.redhat-cop.com/v1alpha1\nkind: Rosa\nmetadata: {name: web}\nspec:\n  machinePools:\n    gpu: {count: 3}\n";
    let folder = Folder::with(&[
        ("base/kustomization.yaml", "resources: [web.yaml]\n"),
        ("base/web.yaml", &bare("web", "version: 4.19.20")),
        (
            "overlays/prod/kustomization.yaml",
            "namespace: prod\nresources: [../../base, db.yaml]\npatches: [{path: pools.yaml}]\n",
        ),
        ("overlays/prod/db.yaml", &bare("db", "")),
        ("overlays/prod/pools.yaml", patch),
        (
            "overlays/dev/kustomization.yaml",
            "namespace: dev\nresources: [../../base]\n",
        ),
        ("chart/Chart.yaml", CHART),
        ("chart/templates/rosa.yaml", TEMPLATE),
        (
            "chart/values.yaml",
            "# The lab's clusters.\nnamespace: lab\nclusters:\n  one:\n    region: eu-west-1\n  two:\n    region: eu-west-1\n",
        ),
        ("settings.yaml", SETTINGS),
    ]);
    folder.commit();
    folder
}

#[test]
#[ignore = "needs git, kubectl, kustomize and helm"]
fn a_plan_judges_what_the_overlays_and_the_chart_give() {
    let folder = repository();
    assert_eq!(folder.verdicts(""), [""; 0]);
    let moved = "[{path: pools.yaml}, {target: {name: db}, patch: '- {op: replace, path: /spec/region, value: us-east-2}'}]";
    for (file, old, new, paths, expected) in [
        (
            "overlays/dev/kustomization.yaml",
            "dev",
            "test",
            "",
            &["destroys dev/web", "creates test/web"][..],
        ),
        (
            "overlays/prod/kustomization.yaml",
            ", db.yaml",
            "",
            "",
            &["destroys prod/db"],
        ),
        (
            "overlays/prod/kustomization.yaml",
            ", db.yaml",
            "",
            "overlays/prod/db.yaml",
            &["destroys prod/db"],
        ),
        (
            "overlays/prod/kustomization.yaml",
            "[{path: pools.yaml}]",
            moved,
            "overlays",
            &["refused prod/db"],
        ),
        (
            "overlays/prod/pools.yaml",
            "gpu: {count: 3}",
            "{}",
            "overlays/prod/pools.yaml",
            &["removesPool prod/web"],
        ),
        (
            "base/web.yaml",
            "4.19.20",
            "4.19.21",
            "base overlays",
            &["disruptive dev/web", "disruptive prod/web"],
        ),
        (
            "chart/values.yaml",
            "  two:\n    region: eu-west-1\n",
            "",
            "",
            &["destroys lab/two"],
        ),
        (
            "chart/values.yaml",
            "  two:\n    region: eu-west-1\n",
            "",
            "chart/values.yaml",
            &["destroys lab/two"],
        ),
        (
            "chart/templates/rosa.yaml",
            "{{ $name }}",
            "{{ $name | replace \"one\" \"uno\" }}",
            "chart/templates",
            &["destroys lab/one", "creates lab/uno"],
        ),
    ] {
        folder.edit(file, old, new);
        assert_eq!(folder.verdicts(paths), expected, "{file}: {new}");
        folder.undo();
    }
    folder.remove("overlays");
    assert_eq!(
        folder.verdicts(""),
        ["destroys dev/web", "destroys prod/db", "destroys prod/web"],
        "the base is no overlay"
    );
}

#[test]
#[ignore = "needs git and kustomize"]
fn a_folder_that_is_taken_off_a_list_is_deleted_and_one_that_was_never_on_it_is_unclear() {
    let folder = Folder::with(&[
        ("settings.yaml", SETTINGS),
        ("teams/kustomization.yaml", "resources: [a, b]\n"),
        (
            "teams/a/kustomization.yaml",
            "resources: []\nnamespace: a\nconfigMapGenerator: [{name: a}]\n",
        ),
        ("teams/b/kustomization.yaml", "resources: [web.yaml]\n"),
        ("teams/b/web.yaml", &rosa("web", "")),
    ]);
    folder.commit();
    folder.edit("teams/kustomization.yaml", ", b", "");
    assert_eq!(folder.verdicts(""), ["destroys shop/web"]);
    folder.commit();
    assert!(
        folder
            .run("plan --against HEAD")
            .errors()
            .contains("holds a claim, and the kustomization in ./teams does not list it")
    );
    assert_eq!(
        [
            folder.verdicts("--exclude teams/b"),
            folder.verdicts("teams teams/b")
        ],
        [[""; 0]; 2]
    );
    folder.edit("teams/kustomization.yaml", "[a]", "[a, b]");
    assert_eq!(folder.verdicts(""), ["creates shop/web"]);

    folder.commit();
    folder.remove("teams/kustomization.yaml");
    folder.remove("teams/b/kustomization.yaml");
    assert_eq!(
        folder.verdicts(""),
        [""; 0],
        "a plain folder is applied as it is"
    );
}

#[test]
#[ignore = "needs git, kubectl, kustomize and helm"]
fn validate_and_render_read_the_same_and_a_fault_points_at_its_source() {
    let folder = repository();
    assert_eq!(
        folder.run("validate .").stdout,
        "Checked 5 claims, 1 EnvironmentConfig: 0 errors, 0 warnings.\n"
    );
    let tree = folder
        .run_with(&["kubectl"], "render overlays/dev -o tree")
        .stdout;
    assert!(tree.starts_with("Rosa dev/web\n"), "{tree}");

    let inline = "patches:\n  - path: pools.yaml\n  - target: {name: db}\n    patch: '- {op: add, path: /spec/hostPrefix, value: 99}'\n";
    folder.edit(
        "overlays/prod/kustomization.yaml",
        "patches: [{path: pools.yaml}]\n",
        inline,
    );
    folder.edit("overlays/prod/pools.yaml", "count: 3", "count: 4");
    folder.edit("base/web.yaml", "4.19.20", "four");
    folder.edit(
        "chart/values.yaml",
        "two:\n    region: eu-west-1",
        "two:\n    region: Mars",
    );
    folder.write("overlays/dev/unlisted.yaml", bare("unlisted", ""));
    let found = folder.run("validate . -o json").array();
    let place = |it: &serde_json::Value| {
        format!(
            "{}:{} {} {}",
            it["file"], it["line"], it["severity"], it["field"]
        )
        .replace('"', "")
    };
    assert_eq!(
        Vec::from_iter(found.iter().map(place)),
        [
            "./base/web.yaml:6 error spec.version",
            "./chart/values.yaml:7 error spec.region",
            "./overlays/dev/unlisted.yaml:null warning ",
            "./overlays/prod/kustomization.yaml:6 error spec.hostPrefix",
            "./overlays/prod/pools.yaml:6 error spec.machinePools.gpu.count",
        ]
    );
}

#[test]
#[ignore = "needs git, kubectl, kustomize and helm"]
fn a_tool_that_is_missing_or_fails_stops_the_plan_unless_its_folder_cannot_hold_a_claim() {
    let folder = repository();
    let without = folder.run_with(&["git"], "plan --against HEAD");
    assert!(
        without.errors().contains("needs kustomize or kubectl")
            && without.stderr.contains("needs helm"),
        "{}",
        without.stderr
    );

    folder.remove("overlays/prod/db.yaml");
    folder.edit(
        "chart/templates/rosa.yaml",
        "{{- end }}",
        "{{ fail \"canary\" }}{{- end }}",
    );
    let run = folder.run("plan --against HEAD -o markdown");
    assert!(
        run.stderr
            .contains("./overlays/prod/kustomization.yaml: error: cannot be built: ")
            && run.stderr.contains("canary")
    );
    assert!(
        run.code == 1
            && run.stdout.contains("No plan could be made")
            && !run.stdout.contains("canary"),
        "{}",
        run.stdout
    );
    folder.commit();
    folder.tool("git", "checkout HEAD^ -- .");
    assert!(
        folder
            .run("plan --against HEAD")
            .errors()
            .contains("HEAD:chart/Chart.yaml: error: cannot be built")
    );

    let unrelated = Folder::with(&[
        ("web.yaml", &rosa("web", "")),
        ("app/kustomization.yaml", "resources: [map.yaml]\n"),
        ("app/map.yaml", "kind: ConfigMap\n"),
        ("chart/Chart.yaml", CHART),
        ("chart/templates/map.yaml", "{{ required \"a\" .Values.a }}"),
    ]);
    assert_eq!(unrelated.run_with(&[], "validate .").code, 0);
}

#[test]
#[ignore = "needs git and helm"]
fn a_chart_whose_real_values_are_not_known_stops_the_plan() {
    let values = "clusters: {one: {region: eu-west-1}}\n";
    for file in ["chart/values-prod.yaml", "envs/prod.yaml"] {
        let folder = Folder::with(&[
            ("chart/Chart.yaml", CHART),
            ("chart/templates/rosa.yaml", TEMPLATE),
            (file, values),
        ]);
        folder.commit();
        folder.write(file, "clusters: {}\n");
        assert!(
            folder
                .run("plan --against HEAD")
                .errors()
                .contains("with --values"),
            "{file}"
        );
        assert_eq!(
            folder.verdicts(&format!("--values {file} -n shop")),
            ["destroys shop/one"]
        );
    }
}

#[test]
#[ignore = "needs git"]
fn a_claim_without_a_namespace_may_not_change_folders_unseen_or_be_a_hook() {
    let folder = Folder::with(&[("teams/a/web.yaml", &bare("web", ""))]);
    folder.commit();
    folder.tool("git", "mv teams/a teams/b");
    assert!(
        folder
            .run("plan --against HEAD")
            .errors()
            .contains("may have moved to another namespace")
    );
    assert_eq!(folder.verdicts("-n shop"), [""; 0]);
    folder.undo();
    folder.edit(
        "teams/a/web.yaml",
        "name: web",
        "name: web, annotations: {argocd.argoproj.io/hook: Sync}",
    );
    assert!(
        folder
            .run("plan --against HEAD")
            .errors()
            .contains("makes the claim a hook")
    );
    folder.edit(
        "teams/a/web.yaml",
        "hook: Sync",
        "sync-options: 'Force=true,Replace=true'",
    );
    assert!(
        folder
            .run("plan --against HEAD")
            .errors()
            .contains("delete the claim and make it again")
    );
    folder.write(
        "teams/a/web.yaml",
        format!("# +argocd:skip-file-rendering\n{}", bare("web", "")),
    );
    assert_eq!(folder.verdicts(""), ["destroys default/web"]);
}

#[test]
#[ignore = "needs git, kustomize and helm"]
fn paths_that_hold_only_a_part_of_something_give_no_clean_plan() {
    let folder = repository();
    folder.write(
        "parts/big/kustomization.yaml",
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n",
    );
    folder.write("envs/prod.yaml", "clusters: {}\n");
    folder.commit();
    for (paths, words) in [
        ("parts/big", "is a component"),
        ("parts envs", "neither side holds"),
        ("chart envs", "may be deployed with envs/prod.yaml"),
    ] {
        assert!(
            folder
                .run(&format!("plan --against HEAD {paths}"))
                .errors()
                .contains(words),
            "{paths}"
        );
    }
}

#[test]
#[ignore = "needs git and helm"]
fn a_local_dependency_is_rendered_as_it_is_now() {
    let outer = "apiVersion: v2\nname: prod\nversion: 1.0.0\ndependencies: [{name: clusters, version: 1.0.0, repository: 'file://../chart'}]\n";
    let folder = Folder::with(&[
        (".gitignore", "*.tgz\n"),
        ("chart/Chart.yaml", CHART),
        ("chart/templates/rosa.yaml", &rosa("web", "")),
        ("prod/Chart.yaml", outer),
    ]);
    folder.tool("helm", "dependency build --skip-refresh prod");
    folder.commit();
    assert_eq!(folder.verdicts(""), [""; 0]);
    folder.edit("chart/templates/rosa.yaml", "web", "db");
    assert!(
        folder
            .run("plan --against HEAD")
            .errors()
            .contains("run `helm dependency build` again")
    );
    folder.tool("helm", "dependency build --skip-refresh prod");
    assert_eq!(
        folder.verdicts(""),
        ["destroys shop/web", "creates shop/db"]
    );
}
