//! The real `slipway render`.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use slipway_manifest as manifest;
use testkit::process::Scratch;

use super::{Run, command};

pub fn render(arguments: &[&str], stdin: impl AsRef<[u8]>) -> Run {
    Run::of(
        command(Path::new(env!("CARGO_MANIFEST_DIR")))
            .arg("render")
            .args(arguments),
        stdin,
    )
}

const ARO: &str = include_str!("../../../examples/aro.yaml");
const ROSA: &str = include_str!("../../../examples/rosa.yaml");

#[test]
fn a_bare_claim_renders_with_placeholders_and_says_which() {
    let run = render(&["examples/rosa.yaml"], "");
    assert_eq!(
        run.stderr,
        "note: settings.installation is not set; using the placeholder \"placeholder\"\n\
         note: Secret default/checkout-admin was not given; using a placeholder\n\
         note: GitOps: Skipped, because the platform's settings name no Git repository.\n"
    );
    let from_yaml: Vec<Value> = manifest::parse(&run.stdout)
        .unwrap()
        .into_iter()
        .map(|document| document.value)
        .collect();
    assert_eq!(
        from_yaml,
        render(&["examples/rosa.yaml", "-o", "json"], "").objects()
    );
    assert_eq!(from_yaml.len(), 75);
    assert!(run.stdout.contains("vpcId: vpc-0fa4e"));
    assert_eq!(
        render(&["examples/aro.yaml"], "")
            .stderr
            .matches("placeholder\n")
            .count(),
        1
    );
}

#[test]
fn the_tree_shows_each_stage_as_in_the_manual() {
    let run = render(
        &[
            "examples/aro.yaml",
            "examples/settings.yaml",
            "-n",
            "payments",
            "-o",
            "tree",
        ],
        "",
    );
    let tree = run.stdout;
    let shown = include_str!("../../../docs/guides/reviewing.md")
        .split("-o tree\n")
        .nth(1)
        .and_then(|rest| rest.split("```").next());
    assert_eq!(Some(tree.as_str()), shown);
}

#[test]
fn the_input_in_the_docs_renders() {
    let input = include_str!("../../../docs/reference/blueprints.md")
        .split("```")
        .nth(1)
        .unwrap()
        .trim_start_matches("yaml");
    let mut composition =
        manifest::parse_one(include_str!("../../../compositions/rosa/composition.yaml")).unwrap();
    composition["spec"]["pipeline"][0]["input"] = manifest::parse_one(input).unwrap();
    let objects = render(
        &["examples/rosa.yaml", "--composition", "-", "-o", "json"],
        composition.to_string(),
    )
    .objects();
    let count = |kind: &str| {
        objects
            .iter()
            .filter(|object| object["kind"] == kind)
            .count()
    };
    assert_eq!((count("SecurityGroup"), count("VPCEndpoint")), (3, 0));
}

#[test]
fn the_examples_render_with_their_settings_and_profile() {
    let objects = render(
        &[
            "examples/aro.yaml",
            "examples/rosa.yaml",
            "examples/settings.yaml",
            "examples/onboarding/profile.yaml",
            "-n",
            "payments",
            "-o",
            "json",
        ],
        "",
    )
    .objects();
    let registrations = objects
        .iter()
        .filter(|object| object["kind"] == "FleetRegistration");
    assert_eq!(
        registrations
            .map(|object| object["spec"]["forProvider"]["clusterSet"].clone())
            .collect::<Vec<_>>(),
        ["payments"; 2]
    );
}

#[test]
fn a_folder_gives_its_manifests_at_any_depth_and_each_once() -> Result<()> {
    let scratch = Scratch::new()?;
    std::fs::create_dir(scratch.path().join("team"))?;
    scratch.write("team/aro.YML", ARO)?;
    let rosa = scratch.write("rosa.yaml", ROSA)?;
    scratch.write(".hidden.yaml", "[")?;
    scratch.write("notes.md", "[")?;
    let [folder, rosa] = [scratch.path(), &rosa].map(|path| path.to_str().unwrap());
    let objects = render(
        &[
            folder,
            rosa,
            "examples/settings.yaml",
            "compositions",
            "-o",
            "json",
        ],
        "",
    )
    .objects();
    assert_eq!(
        objects
            .iter()
            .filter(|object| object["kind"] == "GitOpsSeed")
            .count(),
        2
    );
    Ok(())
}

#[test]
fn a_secrets_values_are_never_printed() {
    let secrets = r#"---
kind: Secret
metadata: {name: ledger-principal}
stringData:
  principal.json: '{"spClientId": "CA4A4111-0000-0000-0000-000000000001", "spClientSecret": "canary", "spObjectId": "CA4A4111-0000-0000-0000-000000000002"}'
---
kind: Secret
metadata: {name: pull-secret, namespace: crossplane-system}
data: {.dockerconfigjson: eyJhdXRocyI6eyJjYW5hcnkiOnsiYXV0aCI6ImNhbmFyeSJ9fX0=}
"#;
    for format in ["yaml", "json", "tree"] {
        let run = render(
            &["-", "examples/settings.yaml", "-o", format],
            format!("{ARO}{secrets}"),
        );
        assert_eq!((run.code, run.stderr.as_str()), (0, ""));
        for value in ["canary", "y2fuyxj5", "ca4a4111", "eyjhdxro"] {
            assert!(!run.stdout.to_lowercase().contains(value), "{value}");
        }
    }
    for broken in [
        "{a: \"canary}",
        "{a: !!int canary}",
        "{a: !!binary canary!}",
        "*canary",
        "{a: 1e999}",
        "{a: !!bool canary}",
        "{a: !canary x y: z}",
        "{a: \"\\xcanary\"}",
    ] {
        let run = render(
            &["-"],
            format!("{ROSA}---\nkind: Secret\nmetadata: {{name: x}}\nstringData: {broken}\n"),
        );
        assert!(
            !run.stderr.contains("canary")
                && !run.stderr.contains("1e999")
                && !run.stdout.contains("canary"),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn every_fault_is_told_with_file_line_field_and_remedy() {
    let claim = "apiVersion: crossplane.redhat-cop.com/v1alpha1\nkind: Rosa\nmetadata: {name: x}\nspec:\n  regoin: us-east-2\n  zones:\n    - use2-az1\n    - us-east-2b\n  podCidr: 10.0.0.0/14\n  hostPrefix: '23'\n";
    assert_eq!(
        render(&["-"], claim).errors(),
        "<stdin>:4:1: error: spec.region: is missing\n  remedy: set it\n\
         <stdin>:5:3: error: spec.regoin: is not a known field\n  remedy: write region instead\n\
         <stdin>:8:7: error: spec.zones[1]: \"us-east-2b\" is not allowed here\n  \
           remedy: write a zone id such as use2-az1; `aws ec2 describe-availability-zones` lists them\n\
         <stdin>:9:3: error: spec.podCidr: spec.podCidr (10.0.0.0/14) overlaps spec.machineCidr (10.0.0.0/16, by default)\n  \
           remedy: move one of the two ranges\n\
         <stdin>:10:3: error: spec.hostPrefix: is a string, but must be a whole number from 0 to 4294967295\n  \
           remedy: write a whole number from 0 to 4294967295, without quotes\n"
    );
}

#[test]
fn faults_of_settings_and_compositions_point_into_their_own_files() -> Result<()> {
    let scratch = Scratch::new()?;
    let settings = scratch.write(
        "settings.yaml",
        "kind: EnvironmentConfig\nmetadata: {name: slipway}\ndata:\n  azure:\n    version: 4.20\n",
    )?;
    let run = render(&["examples/aro.yaml", settings.to_str().unwrap()], "");
    assert!(
        run.errors()
            .contains("settings.yaml:5:5: error: settings.azure.version: is a number")
            && run.stderr.contains("put the value in quotes"),
        "{}",
        run.stderr
    );

    let composition = format!(
        "{}        omit: [s3-endpoit]\n",
        include_str!("../../../compositions/rosa/composition.yaml")
    );
    let run = render(&["examples/rosa.yaml", "--composition", "-"], &composition);
    assert!(
        run.errors()
            .starts_with("<stdin>:18:16: error: input.omit[0]: there is no entry"),
        "{}",
        run.stderr
    );
    let objects = render(
        &["examples/rosa.yaml", "--composition", "-", "-o", "json"],
        composition.replace("endpoit", "association"),
    )
    .objects();
    assert!(
        objects
            .iter()
            .all(|object| object["kind"] != "VPCEndpointRouteTableAssociation")
    );
    assert!(
        render(&["examples/aro.yaml", "--composition", "-"], composition)
            .errors()
            .contains("holds no Slipway Composition for these claims")
    );
    Ok(())
}

#[test]
fn what_is_no_claim_is_refused_without_a_panic() {
    let bomb = (1..12).fold("a0: &a0 [x]\n".to_owned(), |yaml, n| {
        format!(
            "{yaml}a{n}: &a{n} [{}]\n",
            format!("*a{}, ", n - 1).repeat(9)
        )
    });
    for (input, words) in [
        (b"".to_vec(), "is empty"),
        (b"just words".to_vec(), "holds no claim"),
        (b"a: b\n\xff\xfd".to_vec(), "<stdin>:2:1: error: the text is neither UTF-8 nor UTF-16"),
        (b"spec:\n  a: [1\n".to_vec(), "<stdin>:"),
        ("[".repeat(100_000).into_bytes(), "<stdin>:1:"),
        (bomb.into_bytes(), "<stdin>:"),
        (format!("{ROSA}  region: us-west-2\n").into_bytes(), "<stdin>:12:3: error: duplicate"),
        (format!("{ROSA}---\n{ROSA}").into_bytes(), "is also defined at <stdin>:5"),
        (ROSA.replace("kind: Rosa", "kind: ROSA").into_bytes(), "<stdin>:3:1: error: kind: \"ROSA\" is not a kind of claim\n  remedy: write Rosa instead"),
        (ROSA.replace("v1alpha1", "v1").into_bytes(), "<stdin>:2:1: error: apiVersion"),
        (ROSA.replace("name: checkout\n", "name: 12\n").into_bytes(), "<stdin>:5:3: error: metadata.name: is a number"),
        (ROSA.replace("name: checkout\n", "name: Checkout\n").into_bytes(), "<stdin>:5:3: error: metadata.name"),
        (ROSA.replace("metadata:\n  name: checkout\n", "metadata: []\n").into_bytes(), "metadata.name: is missing"),
        (format!("{}spec: 3\n", ROSA.split("spec:").next().unwrap()).into_bytes(), "spec: is a number"),
        (format!("{ROSA}---\nkind: Secret\nmetadata: 1\ndata: []\n---\nkind: EnvironmentConfig\nmetadata: {{name: slipway}}\ndata: 1").into_bytes(), "settings: is a number"),
    ] {
        let run = render(&["-"], input);
        assert!(run.errors().contains(words) && run.stderr.contains("remedy: "), "{}", run.stderr);
    }
    assert!(
        render(&["no-such-file"], "")
            .errors()
            .starts_with("no-such-file: error: cannot be read")
    );
    assert_eq!(
        [render(&[], "").code, render(&["-", "-o", "xml"], "").code],
        [2, 2]
    );
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let expected = render(&["-", "-o", "json"], ARO).objects();
    let claim = manifest::parse_one(ARO).unwrap();
    let mut read_back = claim.clone();
    slipway_api::merge(
        &mut read_back,
        serde_json::json!({"status": {"phase": "Ready"}, "spec": {"resourceRef": {"name": "x"}, "compositeDeletePolicy": "Foreground"}}),
    );
    for (name, saved) in [
        (
            "CRLF and a mark",
            format!("\u{feff}{}", ARO.replace('\n', "\r\n")).into_bytes(),
        ),
        (
            "UTF-16",
            format!("\u{feff}{ARO}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
        ),
        (
            "other documents",
            format!("---\n---\n# none\n---\nkind: Namespace\n---\n{ARO}...\n").into_bytes(),
        ),
        (
            "anchors",
            ARO.replace(
                "apiServerVisibility: Public",
                "apiServerVisibility: &v Public",
            )
            .replace("ingressVisibility: Public", "ingressVisibility: *v")
            .into_bytes(),
        ),
        ("JSON", claim.to_string().into_bytes()),
        (
            "a List from a hub",
            serde_json::json!({"kind": "List", "items": [read_back]})
                .to_string()
                .into_bytes(),
        ),
    ] {
        assert!(
            render(&["-", "-o", "json"], saved).objects() == expected,
            "{name}"
        );
    }
}

#[test]
fn a_grant_is_rendered_beside_its_cluster() {
    let objects = render(
        &[
            "examples/rosa.yaml",
            "examples/access/audit.yaml",
            "-o",
            "json",
        ],
        "",
    )
    .objects();
    let grant = objects
        .iter()
        .find(|object| object["kind"] == "AccessGrant")
        .unwrap();
    assert_eq!(
        grant["spec"]["forProvider"]["cluster"]["credentials"]["path"],
        "clusters/default/rosa/checkout"
    );
}

#[test]
fn a_missing_custom_setting_is_noted_and_fakes_have_the_shape_of_real_values() {
    let composition = include_str!("../../../examples/compositions/dns-record/composition.yaml")
        .replace("custom.dns.zoneId", "custom.dns.zoneID");
    let run = render(&["-", "-o", "json"], format!("{composition}---\n{ROSA}"));
    assert!(
        run.stderr
            .contains("note: settings.custom.dns.zoneID is not set")
            && !run.stderr.contains("dns.suffix"),
        "{}",
        run.stderr
    );
    let objects = run.objects();
    let wanted = |kind: &'static str| {
        objects
            .iter()
            .filter(move |it| it["kind"] == kind)
            .map(|it| &it["spec"]["forProvider"])
    };
    let domain = "fake.0fa4.p1.openshiftapps.example.com";
    let targets = ["api", "console-openshift-console.apps"]
        .map(|host| Value::from(format!("{host}.{domain}")));
    assert_eq!(
        Vec::from_iter(wanted("Record").map(|it| it["records"][0].clone())),
        targets
    );
    let varmap = &wanted("Workspace").next().unwrap()["varmap"];
    let subnet = varmap["private_subnet_ids"][0].as_str().unwrap();
    assert!(
        subnet.starts_with("subnet-") && subnet.len() == 24,
        "{subnet}"
    );
    assert_eq!(
        varmap["availability_zones"][1],
        format!("{}b", varmap["region"].as_str().unwrap())
    );
}
