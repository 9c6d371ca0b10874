//! The Developer Hub templates: generated from the claims' schemas, and run by a stand-in for
//! Backstage's scaffolder.

use std::collections::BTreeMap;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};
use slipway_api::claim::{API_VERSION, ClaimApi};
use slipway_api::names::{is_dns_label, is_label_value};
use slipway_api::{merge, xrd};
use slipway_clouds::{aro, rosa};
use slipway_manifest::{parse_one, to_yaml};
use testkit::kube::{items, text};
use testkit::{generated, repo};

use super::starting::validator;
use super::{Folder, SETTINGS};

const ROOT: &str = "examples/developer-hub";
const HEADER: &str = "# Generated from the claim's schema by `cargo xtask generate`. docs/guides/reviewing.md says what to change.\n";

/// A field of the form that is one of the claim's: its name, its title, its path under `spec`, and
/// its default.
type Field = (
    &'static str,
    &'static str,
    &'static str,
    Option<&'static str>,
);

/// The hub must reach the API server, and it has no path into a network that the built-in
/// Composition makes.
const API_SERVER: Field = (
    "apiServer",
    "API server",
    "apiServerVisibility",
    Some("Public"),
);
const ROUTES: Field = (
    "routes",
    "Console and routes",
    "ingressVisibility",
    Some("Private"),
);

struct Form {
    api: &'static ClaimApi,
    fields: [Field; 4],
    /// The lines of the spec.
    spec: &'static str,
}

static FORMS: [Form; 2] = [
    Form {
        api: &aro::API,
        fields: [
            ("region", "Region", "location", None),
            API_SERVER,
            ROUTES,
            (
                "principal",
                "Name of the service principal's Secret",
                "servicePrincipalSecret.secretName",
                None,
            ),
        ],
        spec: "  location: ${{ values.region | dump }}\n  apiServerVisibility: ${{ values.apiServer | dump }}\n  \
               ingressVisibility: ${{ values.routes | dump }}\n  \
               servicePrincipalSecret:\n    secretName: ${{ values.principal | dump }}\n    key: principal.json\n",
    },
    Form {
        api: &rosa::API,
        fields: [
            ("region", "Region", "region", None),
            API_SERVER,
            ROUTES,
            (
                "machineSize",
                "Size of the workers",
                "workers.machineSize",
                Some("m5.xlarge"),
            ),
        ],
        spec: "  region: ${{ values.region | dump }}\n  apiServerVisibility: ${{ values.apiServer | dump }}\n  \
               ingressVisibility: ${{ values.routes | dump }}\n  \
               workers:\n    machineSize: ${{ values.machineSize | dump }}\n",
    },
];

/// For the fields of which the schema's description would mislead, as by naming another default
/// than the form's.
fn own_description(form: &Form, name: &str) -> Option<&'static str> {
    Some(match (name, form.api.slug) {
        ("principal", _) => {
            "Only the name. Create the Secret in the namespace, with the key principal.json."
        }
        ("apiServer", _) => {
            "Whether the API server can be reached from the internet. Choose Private only if the platform connects \
             the cluster's network to the hub. Otherwise the cluster never becomes ready."
        }
        ("routes", "rosa") => {
            "Whether the console and all applications can be reached from the internet. Public needs a public API server."
        }
        ("routes", _) => {
            "Whether the console and all applications can be reached from the internet."
        }
        _ => return None,
    })
}

fn parameters(form: &Form) -> Value {
    let label = |title: &str, description: &str, most: usize| {
        let pattern = "^[a-z0-9]+(-[a-z0-9]+)*$";
        json!({"title": title, "description": description, "type": "string", "pattern": pattern, "maxLength": most})
    };
    let mut fields = json!({
        // The catalog entry's name adds the kind to it, and may have 63 characters.
        "name": label("Name", "The claim's name. It cannot change later.", 58),
        "namespace": label("Namespace", "Your team's namespace on the hub.", 63),
        "owner": {
            "title": "Owner", "description": "The group that owns the cluster in the catalog.", "type": "string",
            "ui:field": "OwnerPicker", "ui:options": {"catalogFilter": {"kind": "Group"}},
        },
    });
    let definition = xrd::definition(form.api);
    let spec =
        &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    for (name, title, path, default) in form.fields {
        let mut field = path
            .split('.')
            .fold(spec, |schema, step| &schema["properties"][step])
            .clone();
        merge(
            &mut field,
            json!({"title": title, "default": default, "x-kubernetes-validations": null}),
        );
        if let Some(description) = own_description(form, name) {
            field["description"] = description.into();
        }
        fields[name] = field;
    }
    let order = Vec::from_iter(
        ["name", "namespace", "owner"]
            .into_iter()
            .chain(form.fields.map(|field| field.0)),
    );
    let mut page =
        json!({"title": "Cluster", "required": order, "ui:order": order, "properties": fields});
    if form.api.slug == "rosa" {
        // ROSA has no public routes behind a private API server.
        let is_private = |name: &str| json!({"properties": {name: {"enum": ["Private"]}}});
        merge(
            &mut page,
            json!({"if": is_private(API_SERVER.0), "then": is_private(ROUTES.0)}),
        );
    }
    page
}

fn template(form: &Form) -> Value {
    let (slug, parameters) = (form.api.slug, parameters(form));
    let (cloud, cluster) = (
        slug.to_uppercase(),
        "${{ parameters.namespace }}/${{ parameters.name }}",
    );
    let names = parameters["properties"].as_object().unwrap().keys();
    let values: Value = names
        .map(|name| (name, format!("${{{{ parameters.{name} }}}}")))
        .collect();
    let place = format!("${{{{ parameters.namespace }}}}/${{{{ parameters.name }}}}-{slug}");
    let fetch = |id: &str, name: &str| {
        let input = json!({"url": format!("./{id}"), "targetPath": format!("{id}/{place}"), "templateFileExtension": true, "values": values});
        json!({"id": id, "name": name, "action": "fetch:template", "input": input})
    };
    let request = json!({
        "repoUrl": "github.com?owner=example&repo=clusters",
        "branchName": format!("slipway/{place}"),
        "title": format!("Claim the {cloud} cluster {cluster}"),
        "description": "Merging this builds a cluster, which costs money until its claim is deleted.",
    });
    json!({
        "apiVersion": "scaffolder.backstage.io/v1beta3",
        "kind": "Template",
        "metadata": {
            "name": format!("slipway-{slug}"),
            "title": format!("OpenShift cluster ({cloud})"),
            "description": form.api.description,
            "tags": ["openshift", slug],
        },
        "spec": {
            "type": "kubernetes-cluster",
            "owner": "group:default/platform",
            "parameters": [parameters],
            "steps": [
                fetch("claims", "Write the claim"),
                fetch("catalog", "Write the catalog entry"),
                {"id": "request", "name": "Open a pull request", "action": "publish:github:pull-request", "input": request},
            ],
            "output": {"links": [{"title": "Pull request", "url": "${{ steps.request.output.remoteUrl }}"}]},
        },
    })
}

#[test]
fn the_templates_are_generated_from_the_claims_schemas() {
    for form in &FORMS {
        let ClaimApi { kind, slug, .. } = form.api;
        let namespace = "  namespace: ${{ values.namespace | dump }}\n";
        let claim = format!(
            "apiVersion: {API_VERSION}\nkind: {kind}\nmetadata:\n  name: ${{{{ values.name | dump }}}}\n{namespace}spec:\n{}",
            form.spec
        );
        let entry = format!(
            "apiVersion: backstage.io/v1alpha1\nkind: Resource\nmetadata:\n  \
             name: ${{{{ (values.name ~ \"-{slug}\") | dump }}}}\n{namespace}  tags: [openshift, {slug}]\n\
             spec:\n  type: kubernetes-cluster\n  owner: ${{{{ values.owner | dump }}}}\n"
        );
        generated::check(
            format!("{ROOT}/{slug}/template.yaml"),
            format!("{HEADER}{}", to_yaml(&template(form))),
        );
        generated::check(format!("{ROOT}/{slug}/claims/claim.yaml.njk"), claim);
        generated::check(
            format!("{ROOT}/{slug}/catalog/catalog-info.yaml.njk"),
            entry,
        );
    }
}

/// Backstage's Nunjucks, as far as these templates go. Unlike there, a name that is not defined is
/// an error.
fn fill(template: &str, context: &Value) -> String {
    let mut engine = Environment::new();
    engine.set_syntax(
        SyntaxConfig::builder()
            .variable_delimiters("${{", "}}")
            .build()
            .unwrap(),
    );
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine.add_filter("dump", |text: String| Value::from(text).to_string());
    engine.render_str(template, context).unwrap()
}

/// The files of the pull request. Each step must have the inputs that its action requires.
fn scaffold(slug: &str, template: &Value, answers: &Value) -> BTreeMap<String, String> {
    let (mut files, context) = (BTreeMap::new(), json!({"parameters": answers}));
    let (last, fetches) = items(&template["spec"]["steps"]).split_last().unwrap();
    for step in fetches {
        let input = &step["input"];
        assert_eq!(
            [&step["action"], &input["templateFileExtension"]],
            [&json!("fetch:template"), &json!(true)]
        );
        let values = input["values"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(key, it)| (key, fill(text(it), &context)));
        let values = json!({"values": values.collect::<Value>()});
        for file in repo::entries(&repo::path(format!(
            "{ROOT}/{slug}/{}",
            text(&input["url"])
        )))
        .unwrap()
        {
            let name = file
                .file_name()
                .unwrap()
                .to_str()
                .unwrap()
                .strip_suffix(".njk")
                .unwrap();
            let path = format!("{}/{name}", fill(text(&input["targetPath"]), &context));
            files.insert(
                path,
                fill(&std::fs::read_to_string(&file).unwrap(), &values),
            );
        }
    }
    assert_eq!(last["action"], "publish:github:pull-request");
    for required in ["repoUrl", "branchName", "title", "description"] {
        assert!(
            !fill(text(&last["input"][required]), &context).is_empty(),
            "{required}"
        );
    }
    files
}

#[test]
fn a_template_is_valid_asks_for_no_secret_and_makes_a_claim_that_passes_validate() {
    let required = |names: &[&str], fields: Value| json!({"type": "object", "required": names, "properties": fields});
    let entity = json!({"type": "string", "maxLength": 63, "pattern": "^[a-z0-9]+(-[a-z0-9]+)*$"});
    let step = required(
        &["id", "name", "action", "input"],
        json!({"input": {"type": "object"}}),
    );
    let spec = json!({"type": {"type": "string"}, "parameters": {"type": "array"}, "steps": {"items": step}, "secrets": false});
    let is_template = validator(required(
        &["apiVersion", "kind", "metadata", "spec"],
        json!({
            "apiVersion": {"const": "scaffolder.backstage.io/v1beta3"},
            "kind": {"const": "Template"},
            "metadata": required(&["name"], json!({"name": entity, "tags": {"items": entity}})),
            "spec": required(&["type", "steps"], spec),
        }),
    ));
    for (slug, region) in [("aro", "westeurope"), ("rosa", "eu-west-1")] {
        let template = parse_one(
            &std::fs::read_to_string(repo::path(format!("{ROOT}/{slug}/template.yaml"))).unwrap(),
        )
        .unwrap();
        is_template(&template).unwrap();
        let form = &template["spec"]["parameters"][0];
        let fields = form["properties"].as_object().unwrap();
        assert_eq!(fields.len(), 7);
        assert!(
            fields
                .values()
                .all(|field| field["ui:field"] != "Secret" && field["ui:widget"].is_null())
        );

        let is_filled_in = validator(form.clone());
        let defaults = [API_SERVER, ROUTES].map(|(name, ..)| &fields[name]["default"]);
        assert_eq!(defaults, ["Public", "Private"]);
        for (name, api_server, routes) in [
            ("web", "Public", "Private"),
            ("no", "Private", "Private"),
            ("007", "Private", "Public"),
            (&"x".repeat(58), "Public", "Public"),
        ] {
            let mut answers: Value = fields
                .iter()
                .map(|(name, field)| (name, field["default"].clone()))
                .collect();
            let owner = "group:default/a\"\nb: c";
            let given = json!({"name": name, "namespace": name, "owner": owner, "region": region, "apiServer": api_server, "routes": routes});
            merge(&mut answers, given);
            merge(
                &mut answers,
                json!({"principal": (slug == "aro").then_some("1e3")}),
            );
            if (slug, api_server, routes) == ("rosa", "Private", "Public") {
                assert!(is_filled_in(&answers).is_err());
                continue;
            }
            is_filled_in(&answers).unwrap();

            let (files, folder) = (
                scaffold(slug, &template, &answers),
                Folder::with(&[("settings.yaml", SETTINGS)]),
            );
            let place = format!("{name}/{name}-{slug}");
            let paths = [
                format!("catalog/{place}/catalog-info.yaml"),
                format!("claims/{place}/claim.yaml"),
            ];
            assert!(files.keys().eq(&paths));
            files
                .iter()
                .for_each(|(path, text)| folder.write(path, text));
            let run = folder.run("validate --strict .");
            assert!(
                run.code == 0 && run.stdout.starts_with("Checked 1 claim"),
                "{}",
                run.stdout
            );
            let spec = &parse_one(&files[&paths[1]]).unwrap()["spec"];
            assert_eq!(
                [&spec["apiServerVisibility"], &spec["ingressVisibility"]],
                [api_server, routes]
            );
            let entry = parse_one(&files[&paths[0]]).unwrap();
            assert!(
                is_label_value(text(&entry["metadata"]["name"]))
                    && is_dns_label(text(&entry["metadata"]["namespace"]))
            );
            assert_eq!(
                [&entry["kind"], &entry["spec"]["owner"]],
                ["Resource", owner]
            );

            for (field, wrong) in [
                ("name", "../x"),
                ("region", "West Europe"),
                ("apiServer", "Open"),
            ] {
                let mut answers = answers.clone();
                answers[field] = wrong.into();
                assert!(is_filled_in(&answers).is_err(), "{field}");
            }
        }
    }
}
