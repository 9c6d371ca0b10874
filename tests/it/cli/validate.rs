//! `slipway validate`

use serde_json::{Value, json};

use super::{Folder, SETTINGS, access, aro, claim, composition, profile, rosa, slipway};
use crate::operating::command::shown_in;

/// Each finding as `file:line severity field code`.
#[track_caller]
fn found(files: &[(&str, &str)], flags: &str) -> Vec<String> {
    let run = Folder::with(files).run(&format!("validate . -o json {flags}"));
    let all = run.array();
    assert_eq!(
        run.code,
        i32::from(all.iter().any(|it| it["severity"] == "error")),
        "{}",
        run.stdout
    );
    let line = |it: &Value| {
        let [file, severity, field, code] =
            ["file", "severity", "field", "code"].map(|key| it[key].as_str().unwrap());
        format!("{}:{} {severity} {field} {code}", &file[2..], it["line"])
    };
    all.iter().map(line).collect()
}

#[test]
fn every_fault_comes_at_once_as_the_manual_shows() {
    let folder = Folder::with(&[
        (
            "claims/web.yaml",
            &rosa("web", "version: 4.20\nmachinePool: {gpu: {count: 3}}"),
        ),
        (
            "claims/ledger.yaml",
            &aro("ledger", "apiServerVisibility: Private"),
        ),
        (
            "claims/reports.yaml",
            &aro("reports", "apiServerVisibility: Private")
                .replace("secretName: reports", "secretName: ledger"),
        ),
        ("claims/README.md", "["),
        (
            "claims/namespace.yaml",
            "kind: Namespace\nmetadata: {name: shop}",
        ),
        ("settings.yaml", SETTINGS),
    ]);
    let run = folder.run("validate claims settings.yaml");
    assert_eq!(
        vec![run.stdout],
        shown_in("docs/guides/reviewing.md", "validate claims settings.yaml").unwrap()
    );
    assert_eq!((run.code, run.stderr.as_str()), (1, ""));
}

#[test]
fn json_and_annotations_hold_the_same() {
    let folder = Folder::with(&[("a,b.yaml", &rosa("web", "domain: 100%"))]);
    let all = folder.run("validate . -o json").array();
    let remedy = all[0]["remedy"].as_str().unwrap();
    assert_eq!(
        all,
        [json!({
            "file": "./a,b.yaml", "line": 6, "column": 3, "severity": "error", "code": "InvalidName",
            "field": "spec.domain", "message": "\"100%\" is not allowed here", "remedy": remedy,
        })]
    );
    let run = folder.run("validate . -o github");
    let start = "::error file=a%2Cb.yaml,line=6,col=3,title=InvalidName::spec.domain: \"100%25\" is not allowed here";
    assert_eq!(
        (run.code, run.stdout.lines().next()),
        (1, Some(&*format!("{start}%0Aremedy: {remedy}")))
    );
}

#[test]
fn what_no_single_claim_shows_is_found() {
    let private = |name, range: &str| {
        rosa(
            name,
            &format!("apiServerVisibility: Private\nmachineCidr: {range}"),
        )
    };
    assert_eq!(
        found(
            &[
                ("1.yaml", &private("a", "10.8.0.0/16")),
                ("2.yaml", &private("b", "10.8.4.0/22")),
                ("3.yaml", &private("c", "10.9.0.0/16")),
                (
                    "4.yaml",
                    &rosa("public", "machineCidr: 10.9.0.0/16\ndomain: shop")
                ),
                ("5.yaml", &aro("a", "subnet: 10.9.16.0/20")),
                ("6.yaml", &rosa("a", "")),
                ("7.yaml", &rosa("web", "domain: shop")),
                ("8.yaml", &access("ci", "role: view")),
                (
                    "9.yaml",
                    &access("cd", "role: view\ndeliverTo: {secretName: ci-kubeconfig}")
                        .replace("web", "wed")
                ),
            ],
            ""
        ),
        [
            "2.yaml:7 warning spec.machineCidr NetworksOverlap",
            "5.yaml:7 warning spec.subnet NetworksOverlap",
            "6.yaml:3 error metadata.name Repeated",
            "7.yaml:6 warning spec.domain DomainShared",
            "9.yaml:5 warning spec.clusterRef.name ClusterUnknown",
            "9.yaml:7 error spec.deliverTo.secretName SecretShared",
        ]
    );
    let folder = Folder::with(&[
        ("1.yaml", &private("a", "10.8.0.0/16")),
        ("2.yaml", &private("b", "10.8.0.0/16")),
    ]);
    assert_eq!(
        [
            folder.run("validate .").code,
            folder.run("validate . --strict").code
        ],
        [0, 1]
    );
}

#[test]
fn settings_profiles_and_compositions_are_checked_without_any_claim() {
    let team = profile(
        "{vault: {mont: x}, access: {maxTokenLifetime: 9d}, signOn: {issuer: 'http://x', clientId: a}, \
         defaults: {rosa: {region: eu-west-1}}}",
    );
    let mut all = found(
        &[
            ("profile.yaml", &team),
            ("settings.yaml", &SETTINGS.replace("prod-hub", "Prod")),
        ],
        "",
    );
    all.sort();
    assert_eq!(
        all,
        [
            "profile.yaml:4 error settings.access.maxTokenLifetime InvalidSetting",
            "profile.yaml:4 error settings.defaults.rosa.region InvalidSetting",
            "profile.yaml:4 error settings.signOn.clientSecretRef MissingSetting",
            "profile.yaml:4 error settings.signOn.issuer InvalidSetting",
            "profile.yaml:4 error settings.vault.mont UnknownField",
            "settings.yaml:7 error settings.installation InvalidSetting",
        ]
    );
    let second = profile("{tags: {a: b}}").replace("name: shop,", "name: too,");
    assert_eq!(
        found(
            &[("a.yaml", &profile("{tags: {a: b}}")), ("b.yaml", &second)],
            ""
        ),
        ["b.yaml:3 error settings SecondProfile"]
    );
    for (input, expected) in [
        (
            "omit: [s3-endpoit]",
            "c.yaml:18 error input.omit[0] InvalidBlueprint",
        ),
        (
            "patches:\n  vpc: {template: {spec: {forProvider: {tags: '{{merge layout.region}}'}}}}",
            "c.yaml:19 error input.patches.vpc.template.spec.forProvider.tags TemplateError",
        ),
        (
            "settings: {fleet: {clusterSet: A}}",
            "c.yaml:18 error settings.fleet.clusterSet InvalidSetting",
        ),
    ] {
        assert_eq!(found(&[("c.yaml", &composition(input))], ""), [expected]);
    }
    let renamed = composition("").replace("name: slipway-rosa", "name: ours");
    assert_eq!(
        found(&[("c.yaml", &renamed)], ""),
        ["c.yaml:4 warning metadata.name CompositionUnused"]
    );
}

#[test]
fn a_cloud_is_required_of_the_settings_only_once_a_claim_uses_it() {
    let settings = "kind: EnvironmentConfig\nmetadata: {name: slipway}\ndata: {installation: hub}";
    assert_eq!(
        found(&[("s.yaml", settings), ("r.yaml", &rosa("web", ""))], ""),
        [""; 0]
    );
    assert_eq!(
        found(&[("s.yaml", settings), ("a.yaml", &aro("web", ""))], ""),
        [
            "s.yaml:3 error settings.azure.resourceProviderObjectId MissingSetting",
            "s.yaml:3 error settings.azure.version MissingSetting",
        ]
    );
}

#[test]
fn limits_are_checked_if_they_are_known_and_only_warn_of_running_clusters() {
    let (labelled, grant) = (
        rosa("web", "fleetLabels: {tier: gold}\nsignOn: {}"),
        access("ci", "role: cluster-admin"),
    );
    assert_eq!(
        found(&[("r.yaml", &labelled), ("g.yaml", &grant)], ""),
        [""; 0]
    );
    let files = [
        ("p.yaml", &*profile("{limits: {regions: [us-east-2]}}")),
        ("r.yaml", &rosa("web", "")),
        ("s.yaml", &grant),
    ];
    let with = |severity| {
        [
            format!("r.yaml:5 {severity} spec.region OutsideLimits"),
            format!("s.yaml:6 {severity} spec.role OutsideLimits"),
        ]
    };
    assert_eq!(
        [found(&files, ""), found(&files, "--running")],
        [with("error"), with("warning")]
    );
}

#[test]
fn a_no_proxy_entry_that_rosa_does_not_take_only_warns_of_a_running_cluster() {
    let web = rosa(
        "web",
        "proxy: {httpProxy: 'http://proxy.example', noProxy: [localhost]}",
    );
    for (flags, severity) in [("", "error"), ("--running", "warning")] {
        let expected = format!("r.yaml:6 {severity} spec.proxy.noProxy[0] InvalidNoProxy");
        assert_eq!(found(&[("r.yaml", &web)], flags), [expected]);
    }

    let tagged = format!("{web}  tags: {{team: shop}}\n");
    let folder = Folder::with(&[("old/r.yaml", &web), ("new/r.yaml", &tagged)]);
    let run = folder.run("plan old new");
    assert!(
        run.code == 0 && !run.stdout.contains("refused"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_grant_follows_its_clusters_composition_and_cannot_opt_out() {
    let limited = composition("settings: {access: {maxDuration: 1d}}");
    assert_eq!(
        found(
            &[
                ("c.yaml", &limited),
                ("g.yaml", &access("ci", "role: view"))
            ],
            ""
        ),
        ["g.yaml:4 error spec.endsAt OutsideLimits"]
    );
    assert_eq!(
        found(
            &[(
                "g.yaml",
                &access("ci", "role: view\ncompositionUpdatePolicy: Manual")
            )],
            ""
        ),
        ["g.yaml:7 error spec.compositionUpdatePolicy InvalidValue"]
    );
}

#[test]
fn a_secret_is_checked_unless_it_is_encrypted_and_is_never_quoted() {
    let web = rosa("web", "adminSecret: {secretName: admin, key: json}");
    let secret = "kind: Secret\nmetadata: {name: admin, namespace: shop}\n\
                  stringData: {json: '{\"admin_username\": \"a\", \"admin_password\": \"canary\"}'}\n";
    let run = Folder::with(&[("r.yaml", &web), ("s.yaml", secret)]).run("validate .");
    assert!(
        run.stdout
            .starts_with("./r.yaml:6:3: error: spec.adminSecret")
            && !run.stdout.contains("canary")
    );
    assert_eq!(
        found(
            &[
                ("r.yaml", &web),
                ("s.yaml", &format!("{secret}sops: {{version: 3.9.0}}"))
            ],
            ""
        ),
        [""; 0]
    );
}

#[test]
fn what_kubectl_would_read_otherwise_is_refused_with_the_advice_to_quote_it() {
    for (bare, value) in [
        ("version: @", "4.20"),
        ("billingAccount: @", "012345678901"),
        ("billingAccount: @", "123456789012"),
        ("tags: {a: @}", "no"),
        ("tags: {a: @}", "nO"),
        ("tags: {a: @}", "1e3"),
        ("tags: {a: @}", "1_000"),
        ("tags: {a: @}", "0x1F"),
        ("tags: {@: a}", "on"),
        ("tags: {@: a}", "007"),
        ("parameters: {a: [@]}", "4.20"),
        ("parameters: {a: @}", "12345678901234567890"),
    ] {
        let run = slipway("validate -", rosa("web", &bare.replace('@', value)));
        let is_told = run.stdout.starts_with("<stdin>:6:") && run.stdout.contains("in quotes");
        assert!(
            run.code == 1 && is_told && run.stdout.contains(" 1 error,"),
            "{bare} {value}: {}",
            run.stdout
        );
        if !bare.starts_with("version") {
            let run = slipway(
                "validate -",
                rosa("web", &bare.replace('@', &format!("\"{value}\""))),
            );
            assert_eq!(run.code, 0, "{bare} {value}: {}", run.stdout);
        }
    }
    assert_eq!(
        found(&[("r.yaml", &rosa("web", "workers: {count: 011}"))], ""),
        ["r.yaml:6 error spec.workers.count Misread"]
    );
    assert_eq!(
        found(&[("p.yaml", &profile("{custom: {a: 1.10}}"))], ""),
        ["p.yaml:4 error data.custom.a Misread"]
    );
    let plain = "# é\nrequireImdsV2: yes\nparameters: {a: 0.5, b: -3, c: 0, d: 1.2.3, e: '1.10', f: !!str 1.10, g: 10m}";
    assert_eq!(found(&[("r.yaml", &rosa("web", plain))], ""), [""; 0]);
}

#[test]
fn what_only_the_api_server_would_refuse_is_found_and_other_projects_kinds_are_skipped() {
    let web = rosa("web", "compositeDeletePolicy: Nope\ncompositionRef: 5").replace(
        "namespace: shop",
        "annotation: {}, labels: {a: 1, b: 'c d'}",
    );
    let others = "apiVersion: example.org/v1\nkind: ClusterAccess\n---\napiVersion: aro.openshift.io/v1\nkind: ARO";
    assert_eq!(
        found(
            &[
                ("r.yaml", &web),
                ("s.yaml", others),
                (
                    "t.yaml",
                    &access("a", "").replace("redhat-cop", "redhatcop")
                )
            ],
            ""
        ),
        [
            "r.yaml:3 error metadata.annotation UnknownField",
            "r.yaml:3 error metadata.labels InvalidName",
            "r.yaml:3 error metadata.labels.a WrongType",
            "r.yaml:6 error spec.compositeDeletePolicy UnknownValue",
            "r.yaml:7 error spec.compositionRef WrongType",
            "t.yaml:1 error apiVersion UnknownKind",
        ]
    );
}

#[test]
fn a_stream_may_hold_a_fleet() {
    let others = "---\nkind: ConfigMap\n".repeat(2000);
    let run = slipway(
        "validate -",
        format!("{others}---\n{}", claim("Rosa", "web", "region: eu-west-1")),
    );
    assert!(
        run.code == 0 && run.stdout.starts_with("Checked 1 claim: 0 errors"),
        "{}",
        run.stdout
    );
}

#[test]
fn the_examples_are_valid() {
    for paths in [
        "examples/aro.yaml examples/rosa.yaml examples/settings.yaml examples/onboarding compositions -n payments",
        "examples/rosa.yaml examples/access examples/settings.yaml",
        "examples/claims/aro-hardened.yaml examples/claims/rosa-production.yaml",
        "examples/claims/rosa-regulated",
        "examples/compositions/transit-gateway examples/compositions/hub-and-spoke examples/settings.yaml",
        "examples/sign-on examples/settings.yaml",
        "examples/hub package",
    ] {
        let run = slipway(&format!("validate --strict {paths}"), "");
        assert_eq!(run.code, 0, "{paths}: {}", run.stdout);
    }
}
