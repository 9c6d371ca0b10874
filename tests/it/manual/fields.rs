//! The pages on the fields of claims, settings and blueprints, and on the values that a blueprint
//! reads.

use serde_json::{Value, json};
use slipway_api::access::{self, ClusterAccessStatus};
use slipway_api::claim::{ClaimApi, ClaimStatus, Progress};
use slipway_api::fixed::plain_text;
use slipway_api::input::{EntrySource, Input, ParameterSource};
use slipway_api::rules::field_of;
use slipway_api::settings::Settings;
use slipway_api::shape::schema_of;
use slipway_clouds::KINDS;

use super::page::{Page, fields};

const FIELDS: &str = "\
This page lists every field of a claim, of the settings and of a Composition's Input. The provider's kinds have
[their own page](provider-fields.md). `kubectl explain` shows the same text for a claim:

```sh
kubectl explain rosa.spec.machinePools
```

In a path, `[]` stands for an item of a list, and `*` for a key of a map.

**Fixed from** says when a value stops following edits. From then on an edit of a claim's field is refused, and a
cluster keeps its value of a setting. A value is fixed once the claim is *accepted*, once its *network* or its
*Workspace* exists, once the cluster is *built*, or once it is *published* to Vault.";

const LAYOUT: &str = "\
This page lists the values that a [blueprint](blueprints.md#expressions) reads under `layout`, as in
`{{ layout.region }}`. Slipway computes them from the claim and the settings, with defaults and fixed values applied.
What only the cloud knows is among the Workspace's [outputs](modules.md#outputs).

In a path, `[]` stands for an item of a list, and `*` for a key of a map.";

/// `cells` gives the cells of `columns`, which stand between the type and the meaning.
fn table(page: &mut Page, schema: &Value, columns: &[&str], cells: impl Fn(&str) -> Vec<String>) {
    let rows = fields(schema, "").into_iter().filter_map(|field| {
        Some(
            [
                vec![field.name(), field.type_name()],
                cells(&field.path),
                vec![field.meaning()?],
            ]
            .concat(),
        )
    });
    page.table(&[&["Field", "Type"], columns, &["Meaning"]].concat(), rows);
}

fn plain_section(page: &mut Page, title: &str, introduction: &str, schema: &Value) {
    page.section(title, introduction);
    table(page, schema, &[], |_| Vec::new());
}

fn fixed_from(progress: Progress) -> &'static str {
    match progress {
        Progress::Recorded => "accepted",
        Progress::Network => "network",
        Progress::Workspace => "Workspace",
        Progress::Built => "built",
        Progress::Published => "published",
    }
}

fn claim_section(page: &mut Page, api: &ClaimApi) {
    let introduction = format!(
        "These are under `spec`. The schema requires only `{}`.",
        api.region_field
    );
    page.section(api.kind, &introduction);
    table(page, &(api.spec_schema)(), &["Fixed from"], |path| {
        let rules = api
            .fixed()
            .filter(|fixed| fixed.field == Some(path))
            .map(|fixed| {
                let note = if fixed.presence_only {
                    " (whether it is set)"
                } else {
                    ""
                };
                format!("{}{note}", fixed_from(fixed.from))
            });
        vec![rules.collect::<Vec<_>>().join(", ")]
    });
}

fn settings_section(page: &mut Page) {
    let introduction = "These are under an EnvironmentConfig's `data`, or the Input's `settings`. \
        See [settings](../operating/settings.md).";
    page.section("Settings", introduction);
    let apis = KINDS.map(|kind| kind.api());
    let defaults =
        serde_json::to_value(slipway::engine().read_settings(&json!({})).unwrap()).unwrap();
    table(
        page,
        &Settings::schema(apis),
        &["Default", "Fixed from"],
        |path| {
            let default = field_of(&defaults, path).filter(|value| !value.is_object());
            let pinned = apis
                .iter()
                .flat_map(|api| api.pinned_settings())
                .find(|(pinned, _)| *pinned == path);
            vec![
                default
                    .map(|value| format!("`{}`", plain_text(value)))
                    .unwrap_or_default(),
                pinned.map_or("", |(_, from)| fixed_from(from)).to_owned(),
            ]
        },
    );
}

#[test]
fn the_fields_are_generated_from_the_types() {
    let mut page = Page::new("Fields", FIELDS);
    let apis = KINDS.map(|kind| kind.api());
    for api in apis {
        claim_section(&mut page, api);
    }
    let about = "These are under a claim's `status`, beside the [conditions](../guides/claims.md#following-a-claim).";
    plain_section(&mut page, "Status", about, &schema_of::<ClaimStatus>());
    let about = "These are under `spec`. Only `clusterRef` and `role` are required. See [access](../guides/access.md).";
    plain_section(
        &mut page,
        "ClusterAccess",
        about,
        &access::spec_schema(apis),
    );
    let about =
        "These are under `status`, beside the [conditions](../guides/access.md#following-a-grant).";
    plain_section(
        &mut page,
        "ClusterAccess status",
        about,
        &schema_of::<ClusterAccessStatus>(),
    );
    settings_section(&mut page);
    let about = "This is a Composition step's `input`, of kind `Input` in `slipway.fn.crossplane.io/v1alpha1`. \
        See [blueprints](blueprints.md).";
    plain_section(&mut page, "Input", about, &schema_of::<Input>());
    plain_section(
        &mut page,
        "Blueprint entry",
        "This is an item of `resources`.",
        &schema_of::<EntrySource>(),
    );
    let about = "These are the keywords of the Input's `parameters`, at any depth.";
    plain_section(
        &mut page,
        "Parameter schema",
        about,
        &schema_of::<ParameterSource>(),
    );
    page.check("fields");
}

#[test]
fn the_layout_is_generated_from_the_types() {
    let mut page = Page::new("Layout values", LAYOUT);
    for kind in KINDS {
        page.paragraph(&format!("## {}", kind.api().kind));
        let schema = kind.layout_schema();
        let rows = fields(&schema, "").into_iter().map(|field| {
            let meaning = field
                .meaning()
                .unwrap_or_else(|| panic!("layout.{} has no doc comment", field.path));
            vec![field.name(), field.type_name(), meaning]
        });
        page.table(&["Value", "Type", "Meaning"], rows);
    }
    page.check("layout");
}
