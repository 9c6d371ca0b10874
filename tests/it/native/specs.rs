//! The provider's requests fit the published specs of ARO and of OpenShift Cluster Manager.
//!
//! The specs allow any further field, so a validator of JSON Schema would pass a misspelt one. Here
//! an unknown path, query parameter or field is an error.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use futures::future::try_join_all;
use serde_json::{Value, json};
use testkit::kube::{items, text};
use testkit::repo;
use testkit::traffic::Call;

use super::aro;
use super::cluster::Cluster;
use super::hub::Hub;
use super::lives::Life;

/// Where the specs are wrong or silent: the end of the complaint, and why the request is right.
const KNOWN_FAULTS: [(&str, &str); 6] = [
    (
        "the parameter dryRun is unknown",
        "Red Hat's clients send it",
    ),
    (
        "versions: the parameter product is unknown",
        "Red Hat's clients send it",
    ),
    (
        ".htpasswd.users is not of the type array",
        "Red Hat's clients wrap this list in `items`",
    ),
    (
        ".ingresses is not of the type array",
        "Red Hat's clients wrap this list in `items`",
    ),
    (
        "operationsstatus/*: the path is unknown",
        "ARO gives this URL in a header, and its spec lacks it",
    ),
    (
        "providers/microsoft.redhatopenshift: the path is unknown",
        "it is Resource Manager's own call, and not ARO's",
    ),
];

/// The specs' files, by their names.
struct Specs(BTreeMap<&'static str, Value>);

/// A part of a spec, and the file in which its references start.
#[derive(Clone, Copy)]
struct Node<'a> {
    file: &'a str,
    json: &'a Value,
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, moto and SLIPWAY_UPSTREAM"]
async fn every_request_fits_the_published_specs() -> Result<()> {
    let (specs, hub) = (Specs::read()?, &Hub::share().await?);
    let lives = Life::ALL.map(async |life| life.live(&life.prepare(hub).await?, 0).await);
    tokio::try_join!(
        try_join_all(lives),
        aro_with_every_field(hub),
        rosa_with_every_field(hub)
    )?;

    // The log also has the requests of any test that ran before this one.
    let calls = [hub.azure.traffic().calls(""), hub.ocm.traffic().calls("")].concat();
    let complaints: BTreeSet<_> = calls.iter().flat_map(|call| specs.check(call)).collect();
    let is_known =
        |complaint: &&String| KNOWN_FAULTS.iter().any(|(end, _)| complaint.ends_with(end));
    assert_eq!(
        Vec::from_iter(complaints.iter().filter(|it| !is_known(it))),
        [""; 0]
    );
    for (end, _) in KNOWN_FAULTS {
        assert!(
            complaints.iter().any(|it| it.ends_with(end)),
            "no request needs the exception {end:?}"
        );
    }

    let mut misspelt = calls
        .into_iter()
        .find(|call| call.method == "PUT")
        .context("no PUT")?;
    misspelt.body["properties"]["workerProfiles"][0]["diskSizeGb"] = 128.into();
    misspelt.body["properties"]["apiserverProfile"]["visibility"] = "Internal".into();
    misspelt.query.insert("force".into(), "true".into());
    assert_eq!(specs.check(&misspelt).len(), 3);
    hub.finish().await
}

async fn aro_with_every_field(hub: &Hub) -> Result<()> {
    let cluster = Cluster::aro(hub).await?;
    let mut fields = aro::identities(&cluster.name);
    slipway_api::merge(
        &mut fields,
        json!({
            "version": "4.20.3", "fips": true, "egress": "UserDefinedRouting", "network": {"preconfiguredNSG": true},
            "encryption": {"atHost": true, "diskEncryptionSetId": "/subscriptions/s/set"},
        }),
    );
    cluster.create(fields).await?;
    cluster.settled().await?;
    cluster.destroy().await
}

async fn rosa_with_every_field(hub: &Hub) -> Result<()> {
    let cluster = Cluster::rosa(hub).await?;
    let (ocm, name) = (&hub.ocm, &cluster.name);
    ocm.add_vpc(
        "us-east-2",
        name,
        &[["subnet-0a", "us-east-2a", "10.0.0.0/24"]],
    );
    let key = "arn:aws:kms:us-east-2:123456789012:key/1";
    let mut pool = super::rosa_updates::pool("m5.xlarge");
    pool["taints"] = json!([{"key": "only", "effect": "NoSchedule"}]);
    cluster.create(json!({
        "network": {"availabilityZones": null}, "domain": name, "channel": "stable-4.19", "egress": "Zero", "fips": true,
        "machineCidr": "10.0.0.0/16", "podCidr": "10.128.0.0/14", "serviceCidr": "172.30.0.0/16", "hostPrefix": 23,
        "encryption": {"kmsKeyArn": key, "etcdKmsKeyArn": key}, "machinePools": {"apps": pool},
        "workers": {"machineSize": "m5.xlarge", "diskSizeGiB": 300},
        "proxy": {"httpProxy": "http://proxy.invalid", "noProxy": "example.invalid", "trustBundle": "certificates"},
    }))
    .await?;
    cluster.settled().await?;
    ocm.limit_support(name, Some("A reason"))?;
    cluster.polled().await?;
    ocm.remove(name, "");
    cluster.destroy().await
}

impl Specs {
    fn read() -> Result<Self> {
        let folder =
            repo::path_from_env("SLIPWAY_UPSTREAM").context("SLIPWAY_UPSTREAM is not set")?;
        let files = [
            ("aro", "redhatopenshift.json"),
            ("aro", "types.json"),
            ("aro", "managedidentity.json"),
            ("cluster-manager", "clusters_mgmt.json"),
            ("cluster-manager", "accounts_mgmt.json"),
        ];
        let read = |(project, name): (&str, &'static str)| {
            let path = folder.join(project).join(name);
            let bytes =
                std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            Ok((name, serde_json::from_slice(&bytes)?))
        };
        files.into_iter().map(read).collect::<Result<_>>().map(Self)
    }

    /// Follows references. Those of Azure's spec may lead to another file.
    fn resolve<'a>(&'a self, node: Node<'a>) -> Node<'a> {
        let Some((path, pointer)) = text(&node.json["$ref"]).split_once('#') else {
            return node;
        };
        let file = path
            .rsplit('/')
            .next()
            .filter(|name| !name.is_empty())
            .unwrap_or(node.file);
        let json = self.0[file]
            .pointer(pointer)
            .expect("the spec's references are sound");
        self.resolve(Node { file, json })
    }

    /// The operation for a call, and its path in the spec. A fixed segment wins over a variable one.
    fn operation(&self, call: &Call) -> Option<(&str, Node<'_>)> {
        let sent: Vec<_> = call.path.split('/').collect();
        let fits = |template: &str| {
            let parts: Vec<_> = template.split('/').collect();
            let is_same = |(part, its): (&&str, &&str)| {
                part.starts_with('{') || part.eq_ignore_ascii_case(its)
            };
            parts.len() == sent.len() && parts.iter().zip(&sent).all(is_same)
        };
        let paths = self.0.iter().flat_map(|(file, spec)| {
            let paths = spec["paths"].as_object().into_iter().flatten();
            paths.map(|(template, methods)| {
                (
                    template.as_str(),
                    Node {
                        file,
                        json: &methods[call.method.to_lowercase()],
                    },
                )
            })
        });
        paths
            .filter(|(template, operation)| !operation.json.is_null() && fits(template))
            .min_by_key(|(template, _)| template.matches('{').count())
    }

    fn check(&self, call: &Call) -> Vec<String> {
        let Some((template, operation)) = self.operation(call) else {
            let path = call.path.to_lowercase();
            let path = path
                .split_once("operationsstatus/")
                .map_or(path.clone(), |_| "operationsstatus/*".into());
            return vec![format!("{} {path}: the path is unknown", call.method)];
        };
        let parameters = items(&operation.json["parameters"]).iter();
        let parameters: Vec<_> = parameters
            .map(|json| self.resolve(Node { json, ..operation }))
            .collect();
        let is_declared = |name: &String| {
            parameters
                .iter()
                .any(|it| it.json["in"] == "query" && it.json["name"] == *name)
        };
        let unknown = call.query.keys().filter(|name| !is_declared(name));
        let mut complaints: Vec<_> = unknown
            .map(|name| format!("the parameter {name} is unknown"))
            .collect();
        let version = &self.0[operation.file]["info"]["version"];
        if call
            .query
            .get("api-version")
            .is_some_and(|sent| version != sent)
        {
            complaints.push(format!("the API's version is not {version}"));
        }
        if !call.body.is_null() {
            let in_parameter = parameters.iter().find(|it| it.json["in"] == "body");
            let json = in_parameter.map_or(
                &operation.json["requestBody"]["content"]["application/json"],
                |it| it.json,
            );
            self.check_value(
                Node {
                    json: &json["schema"],
                    ..operation
                },
                &call.body,
                "",
                &mut complaints,
            );
        }
        complaints
            .iter()
            .map(|it| format!("{} {template}: {it}", call.method))
            .collect()
    }

    fn check_value(&self, schema: Node<'_>, value: &Value, at: &str, complaints: &mut Vec<String>) {
        let schema = self.resolve(schema);
        let kind = schema.json["type"].as_str().unwrap_or("object");
        let has_type = match value {
            Value::Null => false,
            Value::Bool(_) => kind == "boolean",
            Value::Number(number) => kind == "number" || (kind == "integer" && number.is_i64()),
            Value::String(_) => kind == "string",
            Value::Array(_) => kind == "array",
            Value::Object(_) => kind == "object",
        };
        if !has_type {
            complaints.push(format!("{at} is not of the type {kind}"));
            // What the clients wrap is still checked against the list that the spec describes.
            if kind == "array" && value["items"].is_array() {
                self.check_value(schema, &value["items"], at, complaints);
            }
            return;
        }
        if schema.json["enum"]
            .as_array()
            .is_some_and(|known| !known.contains(value))
        {
            complaints.push(format!("{at} cannot be {value}"));
        }
        for item in items(value) {
            self.check_value(
                Node {
                    json: &schema.json["items"],
                    ..schema
                },
                item,
                &format!("{at}[]"),
                complaints,
            );
        }
        for (key, member) in value.as_object().into_iter().flatten() {
            match self.member(schema, key) {
                Some(its) if its.json["readOnly"] == true => {
                    complaints.push(format!("{at}.{key} is read-only"))
                }
                Some(its) => self.check_value(its, member, &format!("{at}.{key}"), complaints),
                None => complaints.push(format!("{at}.{key} is unknown")),
            }
        }
    }

    /// The schema of an object's member, which may come from a schema that this one extends.
    fn member<'a>(&'a self, schema: Node<'a>, key: &str) -> Option<Node<'a>> {
        let own = [
            &schema.json["properties"][key],
            &schema.json["additionalProperties"],
        ];
        let own = own.into_iter().find(|json| json.is_object());
        own.map(|json| Node { json, ..schema }).or_else(|| {
            let mut bases = items(&schema.json["allOf"]).iter();
            bases.find_map(|json| self.member(self.resolve(Node { json, ..schema }), key))
        })
    }
}
