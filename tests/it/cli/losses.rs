//! What a plan lets pass only by name: a pool, a ProviderConfig's state or account, and a release.

use serde_json::json;

use super::plan::{between, changes};
use super::{aro, composition, profile, rosa};

const WORKSPACES: &str = include_str!("../../../examples/hub/4-settings/rosa/workspace.yaml");
const NATIVE: &str = include_str!("../../../examples/hub/4-settings/native/rosa.yaml");
const NETWORKS: &str = include_str!("../../../examples/hub/4-settings/rosa/network.yaml");

#[test]
fn a_pool_goes_only_if_it_is_allowed_by_name() {
    for kind in ["", "controlPlaneType: Classic\nversion: 4.19.20\n"] {
        let with = |pools: &str| {
            rosa(
                "web",
                &format!("{kind}deletionProtection: false\nmachinePools: {{{pools}}}"),
            )
        };
        for new in ["gpu: {}", "gpu: {}, renamed: {}"] {
            let folder = between(&[&with("gpu: {}, gpu-1: {}")], &[&with(new)]);
            let code = |allowed: &str| {
                folder
                    .run(&format!("plan old new --allow-destroy {allowed}"))
                    .code
            };
            assert!(
                folder
                    .run("plan old new")
                    .stdout
                    .ends_with("add --allow-destroy shop/rosa/web/gpu-1\n"),
                "{kind}{new}"
            );
            assert_eq!(
                ["shop/rosa/web", "shop/rosa/web/gpu", "shop/rosa/web/gpu-1"].map(code),
                [1, 1, 0]
            );
        }
    }
    let web = rosa("web", "machinePools: {gpu: {}}");
    let dropping = composition(
        "patches: {workspace: {template: {spec: {forProvider: {varmap: {machine_pools: null}}}}}}",
    );
    let run = between(&[&web], &[&web, &dropping]).run("plan old new");
    assert!(
        run.code == 1 && run.stdout.ends_with("shop/rosa/web/gpu\n"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_release_needs_no_leave_to_destroy_but_needs_protection() {
    let release = "plan old new --release shop/rosa/web";
    let run = between(&[&rosa("web", ""), &aro("db", "")], &[&aro("db", "")]).run(release);
    assert!(
        run.code == 0
            && run.stdout.contains("slipway release -n shop rosa/web")
            && run.stdout.ends_with("1 released.\n")
    );
    let run = between(&[&rosa("web", "deletionProtection: false")], &[]).run(release);
    assert!(
        run.code == 1
            && run.stdout.contains("DESTROYS")
            && run.stdout.contains("cannot be released"),
        "{}",
        run.stdout
    );
    assert_eq!(
        between(&[&rosa("web", ""), &rosa("db", "")], &[])
            .run(release)
            .code,
        1
    );
}

#[test]
fn another_backend_or_account_in_a_provider_config_is_a_destruction() {
    let rotated = "key_provider \"pbkdf2\" \"next\" {\n          passphrase = file(\"next\")\n        }\n        method \"aes_gcm\"";
    let prepared = WORKSPACES.replace(
        "method \"aes_gcm\"",
        &format!(
            "{rotated} \"next\" {{ keys = key_provider.pbkdf2.next }}\n        method \"aes_gcm\""
        ),
    );
    let by_variable = WORKSPACES
        .replace("\"example-slipway-state\"", "var.bucket")
        .replace(
            "    locals {",
            "    variable \"bucket\" { default = \"one\" }\n    locals {",
        );
    for (config, old, new, expected) in [
        (
            WORKSPACES,
            "example-slipway-state",
            "other",
            &["destroys spec.configuration.backend.s3.bucket"][..],
        ),
        (
            WORKSPACES,
            "workspace_key_prefix ",
            "# workspace_key_prefix ",
            &["destroys spec.configuration.backend.s3.workspace_key_prefix"],
        ),
        (
            WORKSPACES,
            "name: aws-credentials",
            "name: other",
            &["destroys spec.credentials.aws.ini.secretRef.name"],
        ),
        (
            WORKSPACES,
            "provider \"aws\" {",
            "provider \"aws\" {\n      assume_role { role_arn = \"a\" }",
            &["destroys spec.configuration.provider.aws.assume_role.role_arn"],
        ),
        (
            WORKSPACES,
            "file(\"state-passphrase\")",
            "\"canary\"",
            &["destroys"],
        ),
        (
            WORKSPACES,
            "backend \"s3\" {",
            "backend \"s3\" {{",
            &["refused"],
        ),
        (
            NETWORKS,
            "name: aws-credentials",
            "name: other",
            &["destroys spec.credentials.secretRef.name"],
        ),
        (
            NETWORKS,
            "spec:",
            "spec:\n  assumeRoleChain: [{roleARN: a}]",
            &["destroys spec.assumeRoleChain"],
        ),
        (
            WORKSPACES,
            "bucket                   =",
            "# A comment\n        bucket =",
            &[],
        ),
        (
            WORKSPACES,
            "use_lockfile             = true",
            "encrypt = true",
            &[],
        ),
        (
            NATIVE,
            "name: ocm-credentials",
            "name: other",
            &["disruptive spec.aws.clusterManager.secretRef.name"],
        ),
        (NATIVE, "  aws:", "  aws:\n    requestsPerSecond: 3", &[]),
        (WORKSPACES, "iterations = 210000", "", &[]),
        (WORKSPACES, "method \"aes_gcm\"", rotated, &[]),
        (WORKSPACES, "pluginCache: false", "pluginCache: true", &[]),
        (
            &prepared,
            "method.aes_gcm.state\n",
            "method.aes_gcm.next\n",
            &["destroys"],
        ),
        (
            &prepared,
            "method.aes_gcm.state\n",
            "method.aes_gcm.next\n          fallback { method = method.aes_gcm.state }\n",
            &[],
        ),
        (
            &by_variable,
            "\"one\"",
            "\"two\"",
            &["destroys spec.configuration.variable.bucket"],
        ),
        (
            NETWORKS,
            "kind: ProviderConfig",
            "kind: Gone",
            &["destroys"],
        ),
    ] {
        assert!(config.contains(old), "{old}");
        let found = changes(&[config], &[&config.replace(old, new)]);
        assert_eq!(
            Vec::from_iter(found.iter().map(|it| it.split_once(' ').unwrap().1)),
            expected,
            "{new}"
        );
        assert!(
            !between(&[config], &[&config.replace(old, new)])
                .run("plan old new")
                .stdout
                .contains("canary")
        );
    }
    let folder = between(
        &[WORKSPACES],
        &[&WORKSPACES.replace("example-slipway-state", "other")],
    );
    let flag = "--allow-destroy opentofu.upbound.io/providerconfig/slipway-rosa";
    let told = folder.run("plan old new").stdout;
    assert!(
        told.contains("example-slipway-state → other") && told.ends_with(&format!("{flag}\n")),
        "{told}"
    );
    assert_eq!(folder.run(&format!("plan old new {flag}")).code, 0);
}

#[test]
fn a_plan_counts_nodes_and_vcpus() {
    let with = |pools: &str| rosa("web", &format!("machinePools: {{{pools}}}"));
    let folder = between(
        &[
            &with("apps: {count: 3}"),
            &aro("db", "workers: {count: 5, machineSize: Standard_E16s_v5}"),
        ],
        &[&with(
            "apps: {count: 6}, gpu: {machineSize: g5.12xlarge, autoscaling: {min: 0, max: 3}}, big: {machineSize: m5.metal}",
        )],
    );
    let all = folder.run("plan old new -o json").array();
    assert_eq!(
        all[0]["capacity"]["old"],
        json!({"nodes": [8, 8], "vcpus": [104, 104], "nodesOfUnknownSize": 0})
    );
    assert_eq!(
        all[1]["capacity"]["new"],
        json!({"nodes": [12, 15], "vcpus": [36, 180], "nodesOfUnknownSize": 3})
    );
    let text = folder.run("plan old new").stdout;
    assert!(
        text.contains("nodes: 6 → 12 to 15; vCPUs: 24 → 36 to 180, besides those"),
        "{text}"
    );
    assert!(
        text.contains("Nodes: -2 at the least scale, +1 at the most. vCPUs: -92 at the least scale, +52 at the most"),
        "{text}"
    );
}

#[test]
fn a_secret_in_the_wrong_place_is_printed_nowhere() {
    let copying = composition(
        "patches: {vpc: {template: {metadata: {annotations: {a: 'x{{claim.spec.parameters.dbPassword}}'}}}}}",
    );
    for (spec, platform) in [
        ("adminSecret: canary", String::new()),
        (
            "adminSecret: {secretName: 'canary pass', key: a}",
            String::new(),
        ),
        (
            "parameters: {note: 'see https://u:canary@h'}",
            String::new(),
        ),
        ("parameters: {dbPassword: canary}", copying),
        (
            "parameters: {connection: 'host=a password=canary'}",
            String::new(),
        ),
        (
            "proxy: {httpProxy: 'http://me:canary pass@proxy:3128'}",
            String::new(),
        ),
        (
            "proxy: {httpProxy: 'http://proxy', noProxy: ['me:canary@example.com']}",
            String::new(),
        ),
        (
            "",
            profile(
                "{gitops: {repository: {url: 'https://git.example.com/a.git?private_token=canary'}}}",
            ),
        ),
        (
            "",
            profile("{gitops: {repository: {url: 'https://canary@git.example.com/a.git'}}}"),
        ),
        ("", profile("{signOn: {clientSecretRef: canary}}")),
    ] {
        let web = rosa("web", spec);
        for old in [&[&*rosa("web", "")][..], &[]] {
            let run = between(old, &[&web, &platform]).run("plan old new -o json");
            assert!(
                !run.array().is_empty() && !(run.stdout.clone() + &run.stderr).contains("canary"),
                "{}",
                run.stdout
            );
        }
    }
    let renamed = ["a", "b"].map(|name| {
        rosa(
            "web",
            &format!("adminSecret: {{secretName: {name}, key: json}}"),
        )
    });
    assert!(
        between(&[&renamed[0]], &[&renamed[1]])
            .run("plan old new")
            .stdout
            .contains("secretName: a → b")
    );
}

#[test]
fn one_large_section_does_not_crowd_an_upgrade_out_of_the_markdown() {
    let many = |text: &str| {
        serde_json::Value::from_iter(
            (0..400).map(|number| (format!("p{number}"), format!("{text:x<100}"))),
        )
    };
    let claims = |text, version| {
        [
            rosa(
                "a",
                &format!("version: {version}\nparameters: {}", many(text)),
            ),
            rosa("b", &format!("tags: {{a: {text}}}")),
        ]
        .join("---\n")
    };
    let markdown = between(&[&claims("old", "4.19.20")], &[&claims("new", "4.19.21")])
        .run("plan old new -o markdown")
        .stdout;
    for part in [
        "<code>spec.version</code>",
        "<code>spec.tags.a</code>",
        "more did not fit",
    ] {
        assert!(markdown.len() < 65_536 && markdown.contains(part), "{part}");
    }
}

#[test]
fn mending_a_refused_claim_does_not_hide_the_loss_of_a_pool() {
    let [old, new] = ["gpu: {}, Bad_Name: {}", "good: {}"].map(|pools| {
        rosa(
            "web",
            &format!("deletionProtection: false\nmachinePools: {{{pools}}}"),
        )
    });
    assert!(
        changes(&[&old], &[&new]).contains(&"web removesPool spec.machinePools.gpu".to_owned())
    );
}

#[test]
fn a_loss_in_any_module_shows_before_it_is_admitted() {
    let (web, built_in) = (rosa("web", ""), rig::Cloud::Rosa.workspace().module);
    let own = |revision: u32, more: &str| {
        composition(&format!(
            "module: {}",
            json!({"revision": revision, "basedOn": 3, "text": format!("{built_in}{more}")})
        ))
    };
    let side = |module: &str| {
        let template = json!({"apiVersion": "tf.upbound.io/v1beta1", "kind": "Workspace", "spec": {"forProvider": {"source": "Inline", "module": module}}});
        composition(&format!(
            "resources: [{}]",
            json!({"name": "side", "stage": "Network", "template": template})
        ))
    };
    let (kept, commented) = (
        "resource aws_kms_key this {}\n",
        "# resource aws_kms_key this {}\n",
    );
    assert_eq!(
        changes(&[&web, &own(1, kept)], &[&web, &own(2, commented)]),
        ["web destroys"]
    );
    assert_eq!(
        changes(&[&web, &side(kept)], &[&web, &side(commented)]),
        ["web destroys side spec.forProvider.module"]
    );
    let elsewhere =
        composition("patches: {vpc: {template: {spec: {providerConfigRef: {name: other}}}}}");
    assert_eq!(
        changes(&[&web], &[&web, &elsewhere]),
        ["web destroys vpc spec.providerConfigRef.name"]
    );
}

#[test]
fn the_old_passphrase_can_go_once_no_state_is_written_with_it() {
    let file = "    - filename: state-passphrase\n";
    let second = "    - {filename: state-passphrase-2, source: Secret, secretRef: {namespace: a, name: a, key: a}}\n";
    let rotated = WORKSPACES
        .replace("file(\"state-passphrase\")", "file(\"state-passphrase-2\")")
        .replace(file, &format!("{second}{file}"));
    let (start, end) = (
        rotated.find(file).unwrap(),
        rotated.find("  configuration:").unwrap(),
    );
    assert_eq!(
        changes(
            &[&rotated],
            &[&[&rotated[..start], &rotated[end..]].concat()]
        ),
        [""; 0]
    );
}
