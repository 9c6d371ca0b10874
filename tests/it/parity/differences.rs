//! Checks the differences that were found against the table in `differences.yaml`.

use anyhow::{Result, ensure};
use serde::Deserialize;
use testkit::yaml;

use super::writes::{Difference, Service};

/// Who sends the field, or makes the request.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
enum By {
    Plugin,
    Provider,
    /// Both do, with different values.
    Both,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listed {
    service: Service,
    request: String,
    fields: Vec<String>,
    by: By,
    why: String,
}

/// Fails for a difference that is not listed, and for a listed one that was not found.
pub fn are_exactly(service: Service, found: &[Difference]) -> Result<()> {
    let table = yaml::read("tests/it/parity/differences.yaml")?.remove(0);
    let table = Vec::<Listed>::deserialize(&table["differences"])?;
    let listed = table.iter().filter(|it| it.service == service);
    let listed = listed.flat_map(|it| it.fields.iter().map(move |field| (it, field.as_str())));
    let mut faults = Vec::new();
    for difference in found {
        if !listed
            .clone()
            .any(|(it, field)| it.covers(field, difference))
        {
            let Difference {
                example,
                stage,
                request,
                field,
                plugin,
                provider,
            } = difference;
            let [plugin, provider] = [plugin, provider]
                .map(|it| it.as_ref().map_or("nothing".into(), ToString::to_string));
            faults.push(format!("{stage:?} {request} {field}: the plugin sends {plugin}, and the provider {provider} ({example})"));
        }
    }
    for (it, field) in listed {
        if !found.iter().any(|difference| it.covers(field, difference)) {
            faults.push(format!(
                "{} {field} is listed and never differs: {}",
                it.request, it.why
            ));
        }
    }
    ensure!(faults.is_empty(), "\n{}", faults.join("\n"));
    Ok(())
}

impl Listed {
    fn covers(&self, field: &str, difference: &Difference) -> bool {
        let by = match (&difference.plugin, &difference.provider) {
            (Some(_), Some(_)) => By::Both,
            (Some(_), None) => By::Plugin,
            (None, _) => By::Provider,
        };
        let is_under = !field.is_empty() && difference.field.starts_with(&format!("{field}/"));
        by == self.by
            && self.request == format!("{:?} {}", difference.stage, difference.request)
            && (difference.field == field || is_under)
    }
}
