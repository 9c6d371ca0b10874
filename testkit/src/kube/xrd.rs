//! Derives the CRDs of a composite and its claim from an XRD (`apiextensions.crossplane.io/v1`), as
//! Crossplane does.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Kube, Scope, items, text};

/// What is kept of the schemas of `spec` and `status` themselves.
const CARRIED: [&str; 5] = [
    "properties",
    "required",
    "oneOf",
    "description",
    "x-kubernetes-validations",
];

impl Kube {
    /// Installs the composite's and the claim's CRD, without Crossplane.
    pub async fn install_xrd(&self, xrd: &Value) -> Result<()> {
        self.install_crds(&crds(xrd)?).await
    }
}

/// The composite's CRD, then the claim's.
pub fn crds(xrd: &Value) -> Result<[Value; 2]> {
    ensure!(
        xrd["apiVersion"] == "apiextensions.crossplane.io/v1",
        "only XRDs of version v1 offer claims"
    );
    let spec = &xrd["spec"];
    ensure!(
        spec["claimNames"].is_object(),
        "the XRD {} has no claimNames",
        xrd["metadata"]["name"]
    );
    Ok([crd(spec, Scope::Cluster), crd(spec, Scope::Namespaced)])
}

fn crd(xrd: &Value, scope: Scope) -> Value {
    let (names, category) = match scope {
        Scope::Cluster => (&xrd["names"], "composite"),
        Scope::Namespaced => (&xrd["claimNames"], "claim"),
    };
    let mut names = names.clone();
    names["categories"] = items(&names["categories"])
        .iter()
        .cloned()
        .chain([category.into()])
        .collect();
    let versions = items(&xrd["versions"]).iter().map(|version| {
        json!({
            "name": version["name"],
            "served": version["served"],
            "storage": version["referenceable"],
            "subresources": {"status": {}},
            "additionalPrinterColumns": columns(version, scope),
            "schema": {"openAPIV3Schema": schema(xrd, &version["schema"]["openAPIV3Schema"], scope)},
        })
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.{}", text(&names["plural"]), text(&xrd["group"]))},
        "spec": {"group": xrd["group"], "names": names, "scope": format!("{scope:?}"), "versions": Vec::from_iter(versions)},
    })
}

fn columns(version: &Value, scope: Scope) -> Vec<Value> {
    let column = |name, kind, path| json!({"name": name, "type": kind, "jsonPath": path});
    let mut columns = items(&version["additionalPrinterColumns"]).to_vec();
    columns.extend([
        column(
            "SYNCED",
            "string",
            ".status.conditions[?(@.type=='Synced')].status",
        ),
        column(
            "READY",
            "string",
            ".status.conditions[?(@.type=='Ready')].status",
        ),
        match scope {
            Scope::Cluster => column("COMPOSITION", "string", ".spec.compositionRef.name"),
            Scope::Namespaced => column(
                "CONNECTION-SECRET",
                "string",
                ".spec.writeConnectionSecretToRef.name",
            ),
        },
        column("AGE", "date", ".metadata.creationTimestamp"),
    ]);
    columns
}

fn schema(xrd: &Value, given: &Value, scope: Scope) -> Value {
    let name_limit = given["properties"]["metadata"]["properties"]["name"]["maxLength"]
        .as_u64()
        .unwrap_or(63)
        .min(63);
    let mut root = json!({
        "type": "object",
        "required": ["spec"],
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object", "properties": {"name": {"type": "string", "maxLength": name_limit}}},
            "spec": section(&given["properties"]["spec"], spec_machinery(xrd, scope)),
            "status": section(&given["properties"]["status"], status_machinery()),
        },
    });
    carry(
        given,
        &mut root,
        &["description", "x-kubernetes-validations"],
    );
    carry(
        &given["properties"]["spec"],
        &mut root["properties"]["spec"],
        &["x-kubernetes-preserve-unknown-fields"],
    );
    root
}

fn section(given: &Value, machinery: Value) -> Value {
    let mut section = json!({"type": "object"});
    carry(given, &mut section, &CARRIED);
    for (name, schema) in machinery.as_object().into_iter().flatten() {
        section["properties"][name] = schema.clone();
    }
    section
}

fn carry(from: &Value, to: &mut Value, keys: &[&str]) {
    for (key, value) in keys.iter().filter_map(|&key| Some((key, from.get(key)?))) {
        to[key] = value.clone();
    }
}

/// An object of string fields.
fn strings(required: &[&str], optional: &[&str]) -> Value {
    let properties: Value = required
        .iter()
        .chain(optional)
        .map(|&name| (name, json!({"type": "string"})))
        .collect();
    json!({"type": "object", "required": required, "properties": properties})
}

fn spec_machinery(xrd: &Value, scope: Scope) -> Value {
    let labels = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let selector = json!({"type": "object", "required": ["matchLabels"], "properties": {"matchLabels": labels}});
    let mut fields = json!({
        "compositionRef": strings(&["name"], &[]),
        "compositionSelector": selector,
        "compositionRevisionRef": strings(&["name"], &[]),
        "compositionRevisionSelector": selector,
        "compositionUpdatePolicy": {"type": "string", "enum": ["Automatic", "Manual"]},
    });
    let default = |key: &str, otherwise: &str| json!(xrd[key].as_str().unwrap_or(otherwise));
    match scope {
        Scope::Cluster => {
            fields["compositionUpdatePolicy"]["default"] =
                default("defaultCompositionUpdatePolicy", "Automatic");
            fields["claimRef"] = strings(&["apiVersion", "kind", "namespace", "name"], &[]);
            let reference = strings(&["apiVersion", "kind"], &["namespace", "name"]);
            fields["resourceRefs"] =
                json!({"type": "array", "x-kubernetes-list-type": "atomic", "items": reference});
            fields["writeConnectionSecretToRef"] = strings(&["name", "namespace"], &[]);
        }
        Scope::Namespaced => {
            let policy = default("defaultCompositeDeletePolicy", "Background");
            fields["compositeDeletePolicy"] =
                json!({"type": "string", "enum": ["Background", "Foreground"], "default": policy});
            fields["resourceRef"] = strings(&["apiVersion", "kind", "name"], &[]);
            fields["writeConnectionSecretToRef"] = strings(&["name"], &[]);
        }
    }
    fields
}

fn status_machinery() -> Value {
    let mut condition = strings(
        &["lastTransitionTime", "reason", "status", "type"],
        &["message"],
    );
    condition["properties"]["lastTransitionTime"]["format"] = "date-time".into();
    condition["properties"]["observedGeneration"] = json!({"type": "integer", "format": "int64"});
    json!({
        "conditions": {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"], "items": condition},
        "connectionDetails": strings(&[], &["lastPublishedTime"]),
        "claimConditionTypes": {"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "string"}},
    })
}
