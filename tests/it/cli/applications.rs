//! Argo CD's Applications say what is applied, and how. Argo CD itself does not run here.

use super::repositories::{CHART, TEMPLATE, bare};
use super::{Folder, rosa};

const HERE: &str = "repoURL: 'https://git.example.com/fleet.git'";

fn application(name: &str, namespace: &str, source: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}}}\n\
         spec:\n  destination: {{name: in-cluster, namespace: {namespace}}}\n  {source}\n"
    )
}

fn repository() -> Folder {
    let helm = "valueFiles: [$here/envs/lab.yaml], parameters: [{name: clusters.two.region, value: eu-west-1}]";
    let folder = Folder::with(&[
        (
            "apps/plain.yaml",
            &application("plain", "shop", &format!("source: {{{HERE}, path: plain}}")),
        ),
        (
            "apps/lab.yaml",
            &application(
                "lab",
                "lab",
                &format!(
                    "sources: [{{{HERE}, ref: here}}, {{{HERE}, path: chart, helm: {{{helm}}}}}]"
                ),
            ),
        ),
        (
            "apps/edge.yaml",
            &application(
                "edge",
                "x",
                &format!(
                    "source: {{{HERE}, path: base, kustomize: {{namespace: edge, namePrefix: a-}}}}"
                ),
            ),
        ),
        ("plain/web.yaml", &bare("web", "")),
        ("base/kustomization.yaml", "resources: [web.yaml]\n"),
        ("base/web.yaml", &bare("web", "")),
        ("chart/Chart.yaml", CHART),
        ("chart/templates/rosa.yaml", TEMPLATE),
        ("envs/lab.yaml", "clusters: {one: {region: eu-west-1}}\n"),
    ]);
    folder.commit();
    folder.tool(
        "git",
        "remote add origin git@git.example.com:platform/fleet.git",
    );
    folder
}

#[test]
#[ignore = "needs git, kustomize and helm"]
fn an_application_gives_the_namespace_the_values_and_the_overrides() {
    let folder = repository();
    assert_eq!(
        folder.run("validate apps").stdout.split(':').next(),
        Some("Checked 4 claims")
    );
    assert_eq!(folder.verdicts(""), [""; 0]);
    for (file, old, new, expected) in [
        (
            "apps/plain.yaml",
            "namespace: shop",
            "namespace: store",
            &["destroys shop/web", "creates store/web"][..],
        ),
        (
            "apps/plain.yaml",
            "path: plain",
            "path: plain, directory: {exclude: '{web,db}.yaml'}",
            &["destroys shop/web"],
        ),
        (
            "envs/lab.yaml",
            "one",
            "uno",
            &["destroys lab/one", "creates lab/uno"],
        ),
        (
            "apps/lab.yaml",
            "value: eu-west-1",
            "value: us-east-2",
            &["refused lab/two"],
        ),
        (
            "apps/lab.yaml",
            "parameters:",
            "valuesObject: {clusters: {one: {tags: {a: b}}}}, parameters:",
            &["inPlace lab/one"],
        ),
        (
            "apps/edge.yaml",
            "a-",
            "b-",
            &["destroys edge/a-web", "creates edge/b-web"],
        ),
        (
            "apps/edge.yaml",
            "kind: Application",
            "kind: Retired",
            &["destroys edge/a-web"],
        ),
    ] {
        folder.edit(file, old, new);
        assert_eq!(folder.verdicts(""), expected, "{file}: {new}");
        folder.undo();
    }
    folder.write(
        "base/.argocd-source.yaml",
        "kustomize: {namespace: other}\n",
    );
    assert_eq!(
        folder.verdicts("apps"),
        ["destroys edge/a-web", "creates other/a-web"]
    );
}

#[test]
#[ignore = "needs git and helm"]
fn applications_that_a_chart_makes_count_too() {
    let each = application(
        "'{{ . }}'",
        "'{{ . }}'",
        &format!("source: {{{HERE}, path: 'teams/{{{{ . }}}}'}}"),
    );
    let folder = Folder::with(&[
        (
            "root.yaml",
            &application(
                "root",
                "argocd",
                &format!("source: {{{HERE}, path: apps, helm: {{values: 'teams: [a, b]'}}}}"),
            ),
        ),
        ("apps/Chart.yaml", CHART),
        (
            "apps/templates/teams.yaml",
            &format!("{{{{- range .Values.teams }}}}\n---\n{each}{{{{- end }}}}\n"),
        ),
        ("teams/a/web.yaml", &bare("web", "")),
        ("teams/b/web.yaml", &bare("web", "")),
    ]);
    folder.commit();
    folder.edit("root.yaml", "[a, b]", "[a]");
    assert_eq!(folder.verdicts(""), ["destroys b/web"]);
}

#[test]
#[ignore = "needs git, kustomize and helm"]
fn where_it_cannot_be_told_what_an_application_applies_the_plan_stops() {
    let folder = repository();
    let remote = application(
        "remote",
        "a",
        "source: {repoURL: 'https://charts.example.com', chart: a, targetRevision: 1.0.0}",
    );
    let set = format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: teams}}\n\
         spec: {{generators: [{{list: {{elements: [{{team: a}}]}}}}], template: {{spec: {{source: {{{HERE}, path: 'teams/{{{{team}}}}'}}}}}}}}\n"
    );
    for (file, text) in [
        ("apps/remote.yaml", &remote),
        ("apps/set.yaml", &set),
        ("teams/a/db.yaml", &rosa("db", "")),
    ] {
        folder.write(file, text);
    }
    assert_eq!(folder.verdicts(""), ["creates shop/db"]);
    folder.commit();
    for (file, old, new, words) in [
        (
            "apps/remote.yaml",
            "1.0.0",
            "2.0.0",
            "the Application remote or a file that it reads has changed",
        ),
        (
            "apps/set.yaml",
            "[{team: a}]",
            "[]",
            "the ApplicationSet teams or a file that it reads has changed",
        ),
        (
            "apps/set.yaml",
            "template: {",
            "template: {metadata: {name: other}, ",
            "has changed",
        ),
        (
            "apps/plain.yaml",
            "spec:",
            "spec:\n  syncPolicy: {syncOptions: [Replace=true, Force=true]}",
            "makes them again",
        ),
        (
            "apps/plain.yaml",
            "name: plain",
            "name: lab",
            "is defined twice",
        ),
        (
            "apps/plain.yaml",
            "path: plain",
            "path: plain, plugin: {}",
            "is built by a plugin",
        ),
        (
            "apps/lab.yaml",
            "$here/envs/lab",
            "$there/envs/lab",
            "from another repository",
        ),
    ] {
        folder.edit(file, old, new);
        assert!(
            folder.run("plan --against HEAD").errors().contains(words),
            "{words}"
        );
        folder.undo();
    }
    folder.edit("apps/remote.yaml", "1.0.0", "2.0.0");
    folder.edit(
        "apps/remote.yaml",
        "name: remote",
        "name: remote, annotations: {slipway.crossplane.io/holds-claims: 'false'}",
    );
    assert_eq!(folder.verdicts(""), [""; 0]);

    // This Application does not recurse, so Argo CD would prune the claim.
    folder.remove("plain/web.yaml");
    folder.write("plain/archive/web.yaml", rosa("web", ""));
    assert!(
        folder
            .run("plan --against HEAD")
            .errors()
            .contains("no Application deploys it")
    );
}

#[test]
#[ignore = "needs git"]
fn a_claim_that_is_no_longer_deployed_as_before_may_be_pruned() {
    let folder = Folder::with(&[
        (
            "root.yaml",
            &application("root", "argocd", &format!("source: {{{HERE}, path: apps}}")),
        ),
        (
            "apps/shop.yaml",
            &application("shop", "shop", &format!("source: {{{HERE}, path: claims}}")),
        ),
        ("claims/web.yaml", &rosa("web", "")),
        (
            "claims/namespace.yaml",
            "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n",
        ),
        ("archive/README.md", ""),
    ]);
    folder.commit();
    let is_lost = |words: &str| {
        let run = folder.run("plan --against HEAD");
        assert!(
            run.code == 1 && run.stdout.contains(words),
            "{words}: {}{}",
            run.stdout,
            run.stderr
        );
        let flag = run.stdout.rsplit_once("add ").unwrap().1;
        assert_eq!(
            flag.contains("argoproj.io/application/"),
            words.contains("the same"),
            "{flag}"
        );
        assert_eq!(folder.run(&format!("plan --against HEAD {flag}")).code, 0);
        folder.undo();
    };
    for (file, old, new, words) in [
        (
            "apps/shop.yaml",
            "name: shop",
            "name: store",
            "The Application shop no longer deploys it",
        ),
        (
            "apps/shop.yaml",
            "example.com/fleet",
            "example.com/fork/fleet",
            "no longer has the same repoURL",
        ),
        (
            "apps/shop.yaml",
            "in-cluster",
            "other-hub",
            "no longer has the same destination cluster",
        ),
        (
            "root.yaml",
            "path: apps",
            "path: apps, targetRevision: v1",
            "The Application root no longer has the same targetRevision",
        ),
        (
            "claims/namespace.yaml",
            "name: shop",
            "name: other",
            "Its Namespace is gone",
        ),
    ] {
        folder.edit(file, old, new);
        is_lost(words);
    }
    for (file, words) in [
        ("claims/web.yaml", "The Application shop no longer"),
        ("apps/shop.yaml", "The Application root no longer"),
        ("claims/namespace.yaml", "no longer deploys its Namespace"),
    ] {
        folder.tool("git", &format!("mv {file} archive"));
        is_lost(words);
    }
    folder.edit(
        "root.yaml",
        "https://git.example.com/fleet.git",
        "git@git.example.com:fleet",
    );
    folder.tool("git", "mv claims/web.yaml claims/renamed.yaml");
    assert_eq!(folder.verdicts("--exclude files --exclude tmp"), [""; 0]);
    folder.remove("claims/renamed.yaml");
    assert_eq!(
        folder.verdicts("--exclude files --exclude tmp"),
        ["destroys shop/web"],
        "the old side is not under such a name"
    );
}

#[test]
#[ignore = "needs git"]
fn what_an_application_sets_generators_match_must_not_go_unseen() {
    let set = |name: &str, generator: &str, path: &str| {
        format!(
            "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: {name}}}\n\
             spec: {{generators: [{{git: {generator}}}], template: {{spec: {{source: {{{HERE}, path: '{path}'}}}}}}}}\n"
        )
    };
    let folder = Folder::with(&[
        (
            "sets/folders.yaml",
            &set("folders", "{directories: [{path: clusters/*}]}", "{{path}}"),
        ),
        (
            "sets/files.yaml",
            &set("files", "{files: [{path: teams/*/config.json}]}", "base"),
        ),
        ("clusters/db/claim.yaml", &rosa("db", "")),
        ("teams/a/config.json", "{\"team\": \"a\"}"),
    ]);
    folder.commit();
    folder.write("clusters/web/claim.yaml", rosa("web", ""));
    folder.write("teams/b/config.json", "{}");
    assert_eq!(folder.verdicts(""), ["creates shop/web"]);
    for elsewhere in ["archive/db", "clusters/_db", "clusters/db/old"] {
        folder.undo();
        folder.remove("clusters/db");
        folder.write(&format!("{elsewhere}/claim.yaml"), rosa("db", ""));
        assert_eq!(folder.verdicts(""), ["destroys shop/db"], "{elsewhere}");
    }
    folder.undo();
    folder.write(
        "clusters/db/.argocd-source.yaml",
        "directory: {exclude: claim.yaml}\n",
    );
    assert_eq!(folder.verdicts(""), ["destroys shop/db"]);
    folder.undo();
    folder.write(
        "sets/addons.yaml",
        set("addons", "{directories: [{path: addons/*}]}", "{{path}}"),
    );
    assert_eq!(
        folder.verdicts(""),
        [""; 0],
        "a set for other folders has no say"
    );
    folder.edit(
        "sets/folders.yaml",
        "spec: {source",
        "spec: {syncPolicy: {syncOptions: [Force=true, Replace=true]}, source",
    );
    assert!(
        folder
            .run("plan --against HEAD")
            .errors()
            .contains("makes them again")
    );
    folder.undo();
    folder.remove("teams/a");
    assert!(
        folder
            .run("plan --against HEAD")
            .errors()
            .contains("the ApplicationSet files or a file that it reads has changed")
    );
}

#[test]
#[ignore = "needs git and kustomize"]
fn a_repository_grows_from_nothing_under_an_application_that_deploys_itself() {
    for listing in [None, Some("resources: [root.yaml, shop.yaml]\n")] {
        let folder = Folder::with(&[("README.md", "")]);
        folder.commit();
        listing
            .into_iter()
            .for_each(|listing| folder.write("apps/kustomization.yaml", listing));
        folder.write(
            "apps/root.yaml",
            application("root", "argocd", &format!("source: {{{HERE}, path: apps}}")),
        );
        folder.write(
            "apps/shop.yaml",
            application("shop", "shop", &format!("source: {{{HERE}, path: claims}}")),
        );
        assert_eq!(folder.verdicts(""), [""; 0]);
        folder.commit();
        folder.write("claims/web.yaml", bare("web", ""));
        assert_eq!(folder.verdicts(""), ["creates shop/web"]);
        folder.commit();
        assert_eq!(folder.verdicts(""), [""; 0]);
        folder.edit("apps/shop.yaml", "kind: Application", "kind: Retired");
        assert_eq!(folder.verdicts(""), ["destroys shop/web"]);
    }
}
