//! The page on reasons.

use slipway_api::Reason;
use strum::{EnumMessage, VariantArray};

use super::page::Page;

const INTRODUCTION: &str = "\
A reason is one stable word that says why a condition has its status. Events carry reasons too, and the JSON output of
`slipway validate` and `slipway plan` has them as `code`. This command prints the reasons of a claim:

```sh
kubectl get aro ledger -o jsonpath='{range .status.conditions[*]}{.type}={.reason}{\"\\n\"}{end}'
```

Scripts can rely on a reason. The message beside it gives the details and the remedy, and its wording can change.
[Troubleshooting](../operating/troubleshooting.md) adds what the messages leave out. `slipway doctor` has
[its own codes](../operating/inspecting.md).";

#[test]
fn the_reasons_are_generated_from_the_enum() {
    let mut page = Page::new("Reasons", INTRODUCTION);
    let rows = Reason::VARIANTS.iter().map(|reason| {
        let meaning = reason
            .get_documentation()
            .unwrap_or_else(|| panic!("{reason} has no doc comment"));
        vec![format!("`{reason}`"), meaning.trim().to_owned()]
    });
    page.table(&["Reason", "Meaning"], rows);
    page.check("reasons");
}
