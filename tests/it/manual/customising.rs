//! Every snippet of docs/operating/customising.md does what the page says.

use anyhow::{Context, Result};
use rig::platform::{places, snippets, undisturbed, yaml};
use rig::{Cloud, Rig};
use serde_json::{Value, json};
use slipway_api::merge;
use testkit::kube::{ApiServer, Scope};
use testkit::process::Scratch;

use crate::cli::render::render;

const GUIDE: &str = include_str!("../../../docs/operating/customising.md");
const MISTAKE: usize = 0;
const PATCH: usize = 1;
const OMIT: usize = 2;
const ADD: usize = 3;
const SCHEMA: usize = 4;
const CLAIM: usize = 5;
const MODULE: usize = 6;
const TERRAFORM: usize = 7;
const WHOLE: usize = 8;

fn snippet(index: usize) -> Value {
    let all = snippets(GUIDE);
    assert_eq!(all.len(), WHOLE + 1, "a snippet has no test");
    yaml(all[index].1)
}

/// A claim of one zone, which has all the kinds of three.
fn under(input: Value) -> Rig {
    let mut rig = Rig::new(Cloud::Rosa);
    rig.edit_spec(yaml("zones: [use2-az1]"));
    rig.hub.input = input;
    rig
}

fn running_under(input: Value) -> Rig {
    let mut rig = Rig::settled(Cloud::Rosa);
    rig.hub.input = input;
    rig
}

fn with_parameters() -> Rig {
    let mut input = snippet(SCHEMA);
    input["resources"]
        .as_array_mut()
        .unwrap()
        .push(snippet(ADD)["resources"][0].clone());
    let mut rig = under(input);
    rig.edit_spec(snippet(CLAIM));
    rig
}

/// A Composition file whose Input ends with `text`.
fn composition(text: &str) -> String {
    let built_in = include_str!("../../../compositions/rosa/composition.yaml")
        .replace("        blueprint: rosa\n", "");
    text.lines()
        .fold(built_in, |file, line| format!("{file}        {line}\n"))
}

#[test]
fn mistakes_are_reported_at_their_line_and_column() -> Result<()> {
    let scratch = Scratch::new()?;
    let errors = |input: &str| -> Result<(String, String)> {
        let text = composition(input);
        let file = scratch.write("composition.yaml", &text)?;
        let run = render(
            &[
                "examples/rosa.yaml",
                "--composition",
                file.to_str().context("path")?,
            ],
            "",
        );
        assert_eq!((run.code, run.stdout.as_str()), (1, ""), "{}", run.stderr);
        Ok((text, run.stderr))
    };
    let printed = GUIDE
        .split("```text\n")
        .nth(1)
        .and_then(|rest| rest.split("```").next())
        .context("no output")?;
    let (_, said) = errors(snippets(GUIDE)[MISTAKE].1)?;
    assert!(said.contains(printed), "{said}");

    // The mistake is on the last line, at the key that is given beside it.
    for (input, key) in [
        (snippets(GUIDE)[MISTAKE].1, "region"),
        ("patches:\n  vcp: {}", "vcp"),
        ("omit:\n  - s3-endpoint\n  - s3-asociation", "s3-asociation"),
        (
            "resources:\n  - name: a\n    template: {apiVersion: a/v1, kind: A}\n    stage: Netwrk",
            "stage",
        ),
        (
            "parameters:\n  properties:\n    a: {type: string, patern: x}",
            "patern",
        ),
        (
            "status:\n  custom: {a: '{{resources.vcp.status.id}}'}",
            "a:",
        ),
        (
            "module:\n  revision: 1\n  basedOn: 1\n  text: nothing",
            "text",
        ),
        ("settings:\n  workspace: {provider: terraform}", "provider:"),
        (
            "blueprint:\n  resources: []\n  stages: [Fine, not fine]",
            "not fine",
        ),
        (
            "patches:\n  seed:\n    when: true\n    template: {spec: {word: 'a-{{layout.zones}}'}}",
            "word",
        ),
        (
            "patches:\n  workspace:\n    template: {spec: {zz: '{{base64 layout.hostPrefix}}'}}",
            "zz",
        ),
    ] {
        let (text, said) = errors(input)?;
        let (line, last) = text.lines().enumerate().last().context("empty")?;
        let place = format!(
            "composition.yaml:{}:{}: error",
            line + 1,
            last.find(key).context("no key")? + 1
        );
        assert!(said.contains(&place), "{place} is not in {said}");
    }
    Ok(())
}

#[test]
fn a_wrong_type_in_a_late_entry_is_refused_before_anything_is_composed() {
    let mut rig = under(yaml(
        "patches: {workspace: {template: {spec: {zz: ['a-{{layout.zones}}']}}}}",
    ));
    assert_eq!(
        places(&rig.refusal()),
        [("input.patches.workspace.template.spec.zz", "TemplateError")]
    );
    assert_eq!(rig.keys(), [""; 0]);
}

#[test]
fn a_patch_reaches_a_cluster_that_exists() {
    let rig = running_under(snippet(PATCH)).built();
    let vpc = &rig.get("vpc")["spec"]["forProvider"];
    assert_eq!(
        json!([
            vpc["enableNetworkAddressUsageMetrics"],
            vpc["tags"]["flow-logs"],
            vpc["tags"]["slipway-owner"]
        ]),
        json!([true, "on", "hub/team-a/rosa/prod"])
    );
}

#[test]
fn what_is_omitted_is_not_made_and_not_deleted() {
    assert!(
        under(snippet(OMIT))
            .built()
            .keys()
            .iter()
            .all(|key| !key.contains("s3-"))
    );
    assert_eq!(undisturbed(&mut running_under(snippet(OMIT))), []);
}

#[test]
fn an_added_entry_comes_before_the_install_and_shows_in_the_status() {
    let mut rig = under(snippet(ADD));
    for _ in 0..12 {
        rig.providers(|key| key != "database-group");
        rig.reconcile();
    }
    assert_eq!(
        (rig.has("database-group"), rig.has("workspace")),
        (true, false)
    );
    let rig = rig.built();
    let status = &rig.hub.composite["status"];
    assert_eq!(
        status["custom"]["databaseGroup"],
        rig.get("database-group")["status"]["atProvider"]["id"]
    );
    assert!(rig.has("workspace-uses-database-group") && status["connection"]["apiURL"].is_string());
}

#[test]
fn parameters_make_and_remove_objects() {
    let mut rig = with_parameters().built();
    let rule = &rig.get("database-client.reports")["spec"]["forProvider"];
    assert_eq!(
        json!([rule["cidrIpv4"], rule["fromPort"]]),
        json!(["10.9.0.0/20", 5432])
    );
    assert_eq!(
        rig.get("vpc")["spec"]["forProvider"]["instanceTenancy"],
        "default"
    );
    rig.edit_spec(json!({"parameters": null}));
    assert!(!rig.built().has("database-client.reports"));
}

#[test]
fn new_clusters_get_the_own_module_and_provider_terraform_and_others_keep_theirs() -> Result<()> {
    let mut input = snippet(MODULE);
    merge(&mut input, snippet(TERRAFORM));
    let text = input["module"]["text"].as_str().context("no text")?;
    hcl::parse(text)?;
    let rig = under(input.clone()).built();
    let workspace = rig.get("workspace");
    assert_eq!(
        [
            &workspace["apiVersion"],
            &workspace["spec"]["forProvider"]["module"]
        ],
        ["tf.upbound.io/v1beta1", text]
    );
    assert_eq!(undisturbed(&mut running_under(input)), []);
    Ok(())
}

#[test]
fn a_whole_blueprint_is_still_limited_and_deletes_nothing() {
    let rig = under(snippet(WHOLE)).built();
    assert_eq!(rig.keys(), ["record", "vpc", "vpc-uses-record"]);
    assert_eq!(
        rig.hub.composite["status"]["custom"]["vpc"],
        rig.get("vpc")["status"]["atProvider"]["id"]
    );

    let mut limited = under(snippet(WHOLE));
    limited.edit_profile(yaml("limits: {regions: []}"));
    assert_eq!(limited.refusal_codes(), ["OutsideLimits"]);
    assert!(
        running_under(snippet(WHOLE))
            .refusal_codes()
            .iter()
            .all(|code| *code == "WouldBeDeleted")
    );
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and SLIPWAY_UPSTREAM"]
async fn the_real_crds_accept_what_the_snippets_compose() -> Result<()> {
    let kube = ApiServer::shared().await?.admin()?;
    let kinds = ["VPC", "SecurityGroup", "SecurityGroupIngressRule"];
    kube.install_real(&kinds.map(|kind| ("ec2.aws.upbound.io/v1beta1", kind, Scope::Cluster)))
        .await?;
    let mut accepted = 0;
    for rig in [
        with_parameters(),
        running_under(snippet(PATCH)),
        under(snippet(WHOLE)),
    ] {
        let response = rig.built().reconcile().answer.response;
        for resource in response
            .desired
            .iter()
            .flat_map(|desired| desired.resources.values())
        {
            let object = slipway_wire::decode(resource.bytes())?;
            if kinds.iter().any(|kind| object["kind"] == *kind) {
                kube.dry_run(&object).await?;
                accepted += 1;
            }
        }
    }
    assert_eq!(accepted, 5);
    Ok(())
}
