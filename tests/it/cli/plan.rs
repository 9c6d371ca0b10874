//! `slipway plan`

use serde_json::{Value, json};

use super::{Folder, Run, SETTINGS, access, aro, command, composition, profile, rosa};
use crate::operating::command::shown_in;

/// Old and new documents, beside the example's settings.
pub fn between(old: &[&str], new: &[&str]) -> Folder {
    let [old, new] = [old, new].map(|documents| documents.join("---\n"));
    Folder::with(&[
        ("old/all.yaml", &old),
        ("new/all.yaml", &new),
        ("settings.yaml", SETTINGS),
    ])
}

/// Each change as `name consequence objects field`.
#[track_caller]
pub fn changes(old: &[&str], new: &[&str]) -> Vec<String> {
    let run = between(old, new).run("plan old new --with settings.yaml -o json");
    let mut lines = Vec::new();
    for claim in run.array() {
        for change in claim["changes"].as_array().unwrap() {
            let parts = [
                &claim["name"],
                &change["consequence"],
                &change["objects"][0],
                &change["field"],
            ];
            lines.push(
                Vec::from_iter(
                    parts
                        .iter()
                        .filter_map(|it| it.as_str())
                        .filter(|it| !it.is_empty()),
                )
                .join(" "),
            );
        }
    }
    let stops = lines.iter().any(|line| {
        [" refused", " destroys", " removesPool"]
            .iter()
            .any(|it| line.contains(it))
    });
    assert_eq!(run.code, i32::from(stops), "{}", run.stdout);
    lines
}

fn pull_request() -> Folder {
    let checkout = |version, most| {
        rosa(
            "checkout",
            &format!(
                "version: {version}\nmachinePools: {{apps: {{autoscaling: {{min: 3, max: {most}}}}}}}"
            ),
        )
    };
    let folder = Folder::with(&[]);
    for (name, old, new) in [
        ("checkout", checkout("4.19.20", 6), checkout("4.20.3", 12)),
        (
            "ledger",
            aro("ledger", "workers: {diskSizeGiB: 128}"),
            aro("ledger", "workers: {diskSizeGiB: 256}"),
        ),
        (
            "trial",
            rosa("trial", "deletionProtection: false"),
            rosa("staging", "deletionProtection: false"),
        ),
    ] {
        folder.write(&format!("old/{name}.yaml"), old);
        folder.write(&format!("new/{name}.yaml"), new);
    }
    folder
}

#[test]
fn the_readme_and_the_manual_show_what_it_prints() {
    let run = pull_request().run("plan old/ new/");
    assert_eq!((run.code, run.stderr.as_str()), (1, ""));
    assert_eq!(
        shown_in("README.md", "plan old/ new/").unwrap(),
        [run.stdout]
    );
}

#[test]
fn json_and_markdown_hold_old_and_new_values() {
    let folder = pull_request();
    let all = folder.run("plan old new -o json").array();
    assert_eq!(
        Vec::from_iter(all.iter().map(|it| &it["consequence"])),
        ["destroys", "refused", "disruptive", "creates"]
    );
    assert_eq!(
        all[2]["changes"][0],
        json!({"field": "spec.machinePools.apps.autoscaling.max", "old": 6, "new": 12, "consequence": "inPlace"})
    );
    let markdown = folder.run("plan old new -o markdown").stdout;
    for part in [
        "## Slipway plan\n\n4 claims: 1 destroyed, 1 refused, 1 disruptive, 1 new.\n",
        "<code>--allow-destroy shop/rosa/trial</code>",
        "### Rosa shop/checkout\n\n| Consequence | Field | Old | New | Why |\n|---|---|---|---|---|\n| in place |",
        "| **disruptive** | <code>spec.version</code> | <code>4.19.20</code> | <code>4.20.3</code> | Upgrades",
    ] {
        assert!(markdown.contains(part), "{part}\n{markdown}");
    }
}

#[test]
fn each_edit_of_a_claim_has_its_consequence() {
    let pools = |gpu: &str| format!("machinePools: {{apps: {{count: 3}}, gpu: {gpu}}}");
    let classic = |spec: String| format!("controlPlaneType: Classic\nversion: 4.19.20\n{spec}");
    for (old, new, expected) in [
        ("", "tags: {a: b}", "inPlace spec.tags.a"),
        (
            "",
            "deletionProtection: false",
            "inPlace spec.deletionProtection",
        ),
        (
            "",
            "compositionUpdatePolicy: Manual",
            "refused spec.compositionUpdatePolicy",
        ),
        (
            "compositionUpdatePolicy: Manual",
            "",
            "inPlace spec.compositionUpdatePolicy",
        ),
        ("", "requireImdsV2: false", "noEffect spec.requireImdsV2"),
        (
            "requireImdsV2: true",
            "requireImdsV2: false",
            "refused spec.requireImdsV2",
        ),
        ("", "podCidr: 10.128.0.0/14", "noEffect spec.podCidr"),
        ("", "podCidr: 10.64.0.0/14", "refused spec.podCidr"),
        ("", "fips: true", "refused spec.fips"),
        (
            "",
            "proxy: {httpProxy: 'http://proxy:3128'}",
            "disruptive spec.proxy.httpProxy",
        ),
        (
            "version: 4.19.20",
            "version: 4.19.21",
            "disruptive spec.version",
        ),
        (
            "version: 4.19.20",
            "version: 4.19.19",
            "refused spec.version",
        ),
        (
            "version: 4.19.20",
            "version: 4.21.0",
            "refused spec.version",
        ),
        ("version: 4.19.20", "", "inPlace spec.version"),
        (
            &pools("null"),
            &pools("{}"),
            "inPlace spec.machinePools.gpu",
        ),
        (
            &pools("{count: 3}"),
            &pools("null"),
            "removesPool spec.machinePools.gpu",
        ),
        (
            &pools("{count: 3}"),
            &pools("{count: 6}"),
            "inPlace spec.machinePools.gpu.count",
        ),
        (
            &pools("{count: 6}"),
            &pools("{}"),
            "disruptive spec.machinePools.gpu.count",
        ),
        (
            &pools("{}"),
            &pools("{taints: [{key: a, effect: NoSchedule}]}"),
            "inPlace spec.machinePools.gpu.taints",
        ),
        (
            &pools("{}"),
            &pools("{taints: [{key: a, effect: NoExecute}]}"),
            "inPlace spec.machinePools.gpu.taints",
        ),
        (
            &classic(pools("{}")),
            &classic(pools("{taints: [{key: a, effect: NoExecute}]}")),
            "disruptive spec.machinePools.gpu.taints",
        ),
        (
            &pools("{}"),
            &pools("{machineSize: m5.2xlarge}"),
            "refused spec.machinePools.gpu.machineSize",
        ),
    ] {
        assert_eq!(
            changes(&[&rosa("web", old)], &[&rosa("web", new)])[..1],
            [format!("web {expected}")],
            "{new}"
        );
    }
    let relabelled = between(
        &[&rosa("web", &pools("{}"))],
        &[&rosa("web", &pools("{labels: {a: b}}"))],
    )
    .run("plan old new")
    .stdout;
    assert!(
        relabelled.contains("Reaches only the nodes that are made")
            && relabelled.contains("add a pool of another name"),
        "{relabelled}"
    );
    let same = rosa("web", "zones: [euw1-az1]");
    assert_eq!(
        changes(
            &[&same],
            &[&format!(
                "# A comment\n{}",
                same.replace("[euw1-az1]", "\n    - euw1-az1")
            )]
        ),
        [""; 0]
    );
}

#[test]
fn a_changed_profile_shows_its_effect_on_every_claim_of_its_namespace() {
    let elsewhere = rosa("other", "").replace("namespace: shop", "namespace: lab");
    let under = |old: &str, new: &str| {
        let [old, new] = [old, new].map(|data| {
            if data.is_empty() {
                String::new()
            } else {
                profile(data)
            }
        });
        let claims = [aro("db", ""), rosa("web", ""), elsewhere.clone()].join("---\n");
        changes(&[&old, &claims], &[&new, &claims])
    };
    assert_eq!(
        under("", "{fleet: {clusterSet: shop}}"),
        [
            "db inPlace settings.fleet.clusterSet",
            "db inPlace registration spec.forProvider.clusterSet",
            "web inPlace settings.fleet.clusterSet",
            "web inPlace registration spec.forProvider.clusterSet",
        ]
    );
    assert_eq!(
        under("", "{aws: {providerConfig: other}}"),
        ["web noEffect settings.aws.providerConfig"]
    );
    assert_eq!(
        under("", "{moduleRevision: 2}")[0],
        "db disruptive settings.moduleRevision"
    );
    assert_eq!(
        under("{custom: {a: b}}", "")[..2],
        ["db refused settings.custom.a", "db refused"]
    );

    let (web, tight) = (
        rosa("web", ""),
        profile("{limits: {regions: [us-east-2], maxWorkers: 3}}"),
    );
    let told = between(&[&web], &[&tight, &web])
        .run("plan old new --with settings.yaml -o json")
        .objects();
    assert_eq!(
        [&told[0]["consequence"], &told[0]["warnings"][0]["code"]],
        ["noEffect", "OutOfPolicy"]
    );
    assert_eq!(
        changes(&[&tight, &web], &[&tight, &rosa("web", "tags: {a: b}")]),
        ["web inPlace spec.tags.a"]
    );
    assert_eq!(
        changes(
            &[&tight, &web],
            &[&tight, &rosa("web", "machinePools: {a: {}}")]
        )[0],
        "web refused spec.machinePools.a"
    );
}

#[test]
fn a_changed_composition_shows_its_effect_on_every_claim_of_its_kind() {
    let workspace = |patch: &str| format!("patches: {{workspace: {{template: {patch}}}}}");
    let varmap =
        |patch: &str| workspace(&format!("{{spec: {{forProvider: {{varmap: {patch}}}}}}}"));
    let added = "resources:\n\
        - {name: b, stage: GitOps, template: {apiVersion: v1, kind: ConfigMap, data: {a: '{{resources.a.status.id}}'}}}\n\
        - {name: a, stage: GitOps, template: {apiVersion: example.org/v1, kind: Thing}}";
    for (input, expected) in [
        ("omit: [s3-endpoint, s3-association]", &["noEffect"][..]),
        (
            "remove: [s3-association]",
            &["disruptive s3-association.euw1-az1"],
        ),
        ("remove: [workspace]", &["refused"]),
        (added, &["inPlace a", "inPlace b"]),
        (
            "patches: {vpc: {template: {spec: {forProvider: {a: b}}}}}",
            &["disruptive vpc spec.forProvider.a"],
        ),
        (
            "patches: {vpc: {template: {spec: {forProvider: {enableDnsSupport: false}}}}}",
            &["disruptive vpc spec.forProvider.enableDnsSupport"],
        ),
        (
            &varmap("{pod_cidr: 10.64.0.0/14}"),
            &["refused workspace spec.forProvider.varmap.pod_cidr"],
        ),
        (
            &workspace("{spec: {forProvider: {env: []}}}"),
            &["disruptive workspace spec.forProvider.env"],
        ),
        (
            &varmap("{pause_seconds: 5}"),
            &["inPlace workspace spec.forProvider.varmap.pause_seconds"],
        ),
        (
            &workspace("{spec: {forProvider: {module: ''}}}"),
            &["destroys workspace spec.forProvider.module"],
        ),
        (
            &workspace("{spec: {providerConfigRef: {name: other}}}"),
            &["destroys workspace spec.providerConfigRef.name"],
        ),
        (
            &workspace("{metadata: {annotations: {crossplane.io/external-name: other}}}"),
            &["destroys workspace metadata.annotations.crossplane.io/external-name"],
        ),
    ] {
        let claims = [aro("db", ""), rosa("web", "")].join("---\n");
        let expected: Vec<String> = expected.iter().map(|it| format!("web {it}")).collect();
        assert_eq!(
            changes(&[&claims], &[&composition(input), &claims]),
            expected,
            "{input}"
        );
    }
}

#[test]
fn a_destruction_needs_a_flag_that_names_it() {
    let web = rosa("web", "");
    for new in [
        String::new(),
        rosa("shop", ""),
        web.replace("namespace: shop", "namespace: lab"),
        aro("web", ""),
    ] {
        let folder = between(&[&web], &[&new]);
        let run = folder.run("plan old new");
        assert!(
            run.stdout.starts_with("Rosa shop/web\n  DESTROYS")
                && run.stdout.contains("deletionProtection: false")
        );
        assert_eq!(
            run.stdout.contains("cannot be renamed"),
            new.contains("Rosa"),
            "{}",
            run.stdout
        );
        let with = |name: &str| {
            folder
                .run(&format!("plan old new --allow-destroy {name}"))
                .code
        };
        assert_eq!(
            [
                run.code,
                with("shop/aro/web"),
                with("shop/Rosa/web"),
                with("web")
            ],
            [1, 1, 0, 2]
        );
    }
    let faulty = format!("{}sepc: 1\n", rosa("web", "zones: 3"));
    assert_eq!(changes(&[&faulty], &[]), ["web destroys"]);
    let orphaning =
        composition("patches: {workspace: {template: {spec: {deletionPolicy: Orphan}}}}");
    let run = between(&[&orphaning, &web], &[&orphaning]).run("plan old new");
    assert!(
        run.code == 1 && run.stdout.contains("leaves 1 of its"),
        "{}",
        run.stdout
    );
}

#[test]
fn the_repair_of_a_refused_claim_is_still_judged_as_an_edit() {
    let faulty = rosa("web", "tags: {a: 1}");
    assert_eq!(
        changes(&[&faulty], &[&rosa("web", "tags: {a: '1'}")]),
        ["web noEffect spec.tags.a", "web creates"]
    );
    let moved = rosa("web", "tags: {a: '1'}").replace("eu-west-1", "us-east-2");
    assert_eq!(changes(&[&faulty], &[&moved])[0], "web refused spec.region");
}

#[test]
fn only_the_enforced_composition_counts_and_it_must_run_slipway() {
    let (web, ours) = (rosa("web", ""), composition("omit: [s3-association]"));
    let renamed = ours.replace("name: slipway-rosa", "name: mine");
    assert_eq!(changes(&[&web], &[&web, &renamed]), [""; 0]);
    assert_eq!(
        changes(&[&web, &ours], &[&web, &renamed]).last().unwrap(),
        "web disruptive"
    );
    let stepless = ours
        .replace("function-slipway", "function-other")
        .replace("slipway.fn.", "other.fn.");
    assert!(
        between(&[&web, &ours], &[&web, &stepless])
            .run("plan old new")
            .errors()
            .contains("has no step that runs")
    );
}

#[test]
fn admitting_a_module_that_lacks_the_cluster_is_a_destruction() {
    let (web, built_in) = (rosa("web", ""), rig::Cloud::Rosa.workspace().module);
    let own = |revision: u32, text: &str| {
        composition(&format!(
            "module: {}",
            json!({"revision": revision, "basedOn": 2, "text": text})
        ))
    };
    let admit = |revision: u32| profile(&format!("{{ownModuleRevision: {{rosa: {revision}}}}}"));
    let renamed = built_in.replace(
        "resource \"rhcs_cluster_rosa_hcp\" \"",
        "resource \"rhcs_cluster_rosa_hcp\" \"x",
    );
    let moved = format!(
        "{renamed}moved {{\n  from = rhcs_cluster_rosa_hcp.this\n  to = rhcs_cluster_rosa_hcp.xthis\n}}\n"
    );
    assert_eq!(
        changes(&[&web], &[&web, &own(1, &renamed)]),
        ["web noEffect"]
    );
    for (text, expected) in [
        (&*renamed, "destroys"),
        (&moved, "disruptive"),
        (built_in, "disruptive"),
    ] {
        let module = own(1, text);
        let expected = format!("web {expected} settings.ownModuleRevision.rosa");
        let other = aro("db", "apiServerVisibility: Public");
        assert_eq!(
            changes(&[&web, &module], &[&web, &module, &admit(1), &other])[0],
            expected
        );
    }
    let [first, second] = ["a", "b"].map(|name| format!("{built_in}module \"{name}\" {{}}\n"));
    let found = changes(
        &[&web, &own(1, &first), &admit(1)],
        &[&web, &own(2, &second), &admit(2)],
    );
    assert_eq!(found[1], "web destroys workspace spec.forProvider.module");
    assert_eq!(
        changes(&[&web], &[&web, &profile("{ownModuleRevision: {aro: 1}}")]),
        [""; 0]
    );
    let module = own(1, built_in);
    let found = changes(
        &[&web, &module],
        &[&web, &module, &profile("{moduleRevision: 3}")],
    );
    assert_eq!(found, ["web noEffect settings.moduleRevision"]);
}

#[test]
fn another_identity_provider_is_disruptive_on_both_clouds() {
    let provider = |issuer: &str| {
        profile(&format!(
            "{{signOn: {{issuer: 'https://{issuer}', clientId: a, clientSecretRef: {{namespace: a, name: a, key: a}}}}}}"
        ))
    };
    let claims = [aro("db", "signOn: {}"), rosa("web", "signOn: {}")].join("---\n");
    let found = changes(&[&claims, &provider("a")], &[&claims, &provider("b")]);
    assert_eq!(
        [&found[1], &found[3]],
        [
            "db disruptive cluster-login spec.forProvider.identityProvider.openID.issuer",
            "web disruptive workspace spec.forProvider.varmap.sign_on.issuer",
        ]
    );
    let (without, with) = (
        rosa("web", ""),
        rosa("web", "signOn: {groups: [{name: a, role: view}]}"),
    );
    assert_eq!(
        changes(&[&without, &provider("a")], &[&with, &provider("a")]),
        ["web inPlace spec.signOn.groups"]
    );
    assert_eq!(
        changes(&[&with, &provider("a")], &[&without, &provider("a")]),
        ["web disruptive spec.signOn.groups"]
    );
}

#[test]
fn nothing_is_planned_while_a_cluster_could_be_overlooked() {
    let bare = rosa("web", "").replace(", namespace: shop", "");
    let folder = Folder::with(&[
        ("old/a/web.yaml", &bare),
        ("old/b/web.yaml", &bare),
        ("new/a/web.yaml", &bare),
    ]);
    assert!(
        folder
            .run("plan old new")
            .errors()
            .contains("give each its metadata.namespace")
    );
    assert!(
        folder
            .run("plan absent new")
            .errors()
            .starts_with("absent: error: cannot be read")
    );
    folder.write("new/b/web.yaml", "kind: Rosa\na: [");
    assert!(
        folder
            .run("plan old/a new")
            .errors()
            .starts_with("new/b/web.yaml:")
    );
    let twice =
        between(&[&rosa("web", ""), &rosa("web", "")], &[&rosa("web", "")]).run("plan old new");
    assert!(
        twice.code == 0 && twice.stderr.contains(": warning: "),
        "{}",
        twice.stderr
    );
    assert!(
        folder
            .run("plan new old/a")
            .errors()
            .contains("this is the old side")
    );
}

#[test]
fn grants_are_planned_too() {
    let (view, tight) = (
        access("ci", "role: view"),
        "{access: {outOfPolicy: Revoke, maxDuration: 1d}}",
    );
    assert_eq!(changes(&[], &[&view]), ["ci creates"]);
    assert_eq!(changes(&[&view], &[]), ["ci disruptive"]);
    assert_eq!(
        changes(&[&view], &[&access("ci", "role: view\ntokenLifetime: 2h")]),
        ["ci inPlace spec.tokenLifetime"]
    );
    assert_eq!(
        changes(&[&view], &[&access("ci", "role: cluster-admin")]),
        ["ci refused spec.role"]
    );
    assert_eq!(
        changes(&[&view], &[&view.replace("name: web", "name: db")]),
        ["ci refused spec.clusterRef.name"]
    );
    let in_input = composition(&format!("settings: {tight}"));
    assert_eq!(
        changes(&[&view], &[&in_input, &view])[0],
        "ci disruptive settings.access.maxDuration"
    );
    assert_eq!(
        changes(&[&view], &[&profile(tight), &view])[0],
        "ci disruptive settings.access.maxDuration"
    );
}

#[test]
fn a_move_in_vault_is_harmless_once_it_is_confirmed_and_names_the_confirmation_before() {
    let claims = [
        aro("db", "signOn: {}"),
        rosa("web", "signOn: {}"),
        access("ci", "role: view"),
    ]
    .join("---\n");
    let sign_on = "signOn: {issuer: 'https://sso.example.com', clientId: c, clientSecretRef: {namespace: a, name: b, key: c}}";
    for builder in ["Workspace", "Native"] {
        let under = |old: &str, new: &str| {
            let [old, new] = [old, new]
                .map(|data| profile(&format!("{{builder: {builder}, {sign_on}, {data}}}")));
            let run = between(&[&old, &claims], &[&new, &claims])
                .run("plan old new --with settings.yaml");
            assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
            run.stdout
        };
        let confirmed = "vault: {mount: ocp, moveFrom: {mount: secret}}";
        let elsewhere = "providerConfig: new, vault: {prefix: fleet, moveFrom: {providerConfig: default, prefix: clusters}}";
        for (old, new, words) in [
            ("", confirmed, "move from secret/clusters to ocp/clusters."),
            (
                "vault: {mount: ocp}",
                confirmed,
                "to ocp/clusters, if they are still at the first.",
            ),
            (
                "",
                elsewhere,
                "to secret/fleet in the Vault of the ProviderConfig new.",
            ),
        ] {
            let text = under(old, new);
            let is_explained = |line: &str| {
                !line.starts_with("  ")
                    || line.starts_with("   ")
                    || line.starts_with("  in place    settings.")
            };
            assert!(
                text.ends_with("3 claims: 3 in place.\n")
                    && text.matches(words).count() == 2
                    && text.lines().all(is_explained),
                "{text}"
            );
        }
        for (old, new, words) in [
            (
                "",
                "vault: {mount: ocp}",
                r#"also set vault.moveFrom: {mount: "secret"}."#,
            ),
            (
                confirmed,
                "vault: {mount: third, moveFrom: {mount: secret}}",
                r#"{providerConfig: "default", mount: "ocp", prefix: "clusters"}"#,
            ),
            (confirmed, "vault: {mount: ocp}", "It moves no entry."),
        ] {
            let text = under(old, new);
            assert!(
                text.ends_with("2 claims: 2 without effect.\n") && text.contains(words),
                "{text}"
            );
        }
    }
}

#[test]
fn a_hubs_own_listing_can_be_the_old_side() {
    let mut live = slipway_manifest::parse_one(&rosa("web", "")).unwrap();
    let crossplanes =
        json!({"compositionRef": {"name": "slipway-rosa"}, "resourceRef": {"name": "web-x"}});
    slipway_api::merge(
        &mut live,
        json!({"spec": crossplanes, "status": {"phase": "Ready"}}),
    );
    let folder = Folder::with(&[("web.yaml", &rosa("web", ""))]);
    for kind in ["List", "RosaList"] {
        let listing = json!({"kind": kind, "items": [live]}).to_string();
        let run = Run::of(command(folder.0.path()).args(["plan", "-", "."]), listing);
        assert_eq!((run.code, run.stdout.as_str()), (0, "No claim changes.\n"));
    }
    live["status"]["version"] = "4.20.3".into();
    folder.write("web.yaml", rosa("web", "version: 4.19.20"));
    let run = Run::of(
        command(folder.0.path()).args(["plan", "-", "."]),
        live.to_string(),
    );
    assert!(
        run.code == 1 && run.stdout.contains("cannot be downgraded"),
        "{}",
        run.stdout
    );
}

#[test]
fn no_output_shows_a_secret_or_obeys_a_claims_text() {
    let hostile = r#"parameters: {a: "x|y <b> `z` @all \u001b[2J", b: "https://me:canary@host"}"#;
    let secret =
        "kind: Secret\nmetadata: {name: db, namespace: shop}\nstringData: {json: canary}\n";
    let folder = between(
        &[&aro("db", "")],
        &[
            &aro("db", &format!("pullSecret: canary\n{hostile}")),
            secret,
        ],
    );
    for format in ["text", "markdown", "json"] {
        let run = folder.run(&format!("plan old new -o {format}"));
        assert!(
            run.code == 0 && !run.stdout.contains("canary") && !run.stdout.contains('\x1b'),
            "{}",
            run.stdout
        );
    }
    let env = "patches: {workspace: {template: {spec: {forProvider: {env: [{name: A, value: canary}]}}}}}";
    for (web, platform) in [
        ("adminPassword: canary", String::new()),
        ("machinePools: {a: {token: canary}}", String::new()),
        (
            "proxy: {httpProxy: 'me:canary@proxy:3128', httpsProxy: 'http://me:canary/x@proxy'}",
            String::new(),
        ),
        ("", profile("{signOn: {clientSecret: canary}}")),
        ("", composition(env)),
    ] {
        let run = between(&[&rosa("web", "")], &[&rosa("web", web), &platform]).run("plan old new");
        assert!(
            run.stdout.contains("<hidden>") && !run.stdout.contains("canary"),
            "{}",
            run.stdout
        );
    }
    let markdown = folder.run("plan old new -o markdown").stdout;
    assert!(
        markdown.contains("x&#124;y &#60;b&#62; &#96;z&#96; @&#8203;all"),
        "{markdown}"
    );
}

#[test]
fn a_fleets_plan_is_grouped_and_fits_a_comment() {
    let fleet = |tags: &dyn Fn(usize) -> Value| {
        let tagged = |number| {
            rosa(
                &format!("c{number}"),
                &format!("zones: [euw1-az1]\ntags: {}", tags(number)),
            )
        };
        Vec::from_iter((0..24).map(tagged)).join("---\n")
    };
    let untagged = fleet(&|_| json!({}));
    let alike = between(&[&untagged], &[&fleet(&|_| json!({"a": "b"}))])
        .run("plan old new")
        .stdout;
    assert_eq!(
        [
            alike.matches("Rosa shop/").count(),
            alike.matches("spec.tags.a").count()
        ],
        [24, 1],
        "{alike}"
    );

    let many = |number| {
        (0..30)
            .map(|tag| (format!("t{tag}"), format!("{number:x<100}")))
            .collect()
    };
    let markdown = between(&[&untagged], &[&fleet(&many)])
        .run("plan old new -o markdown")
        .stdout;
    assert!(
        markdown.len() < 65_536
            && markdown.contains("24 claims: 24 in place")
            && markdown.contains("more did not fit")
    );
}
