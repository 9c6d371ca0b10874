//! An example claim, as the function renders it for each builder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rig::{Cloud, Rig};
use serde_json::{Value, json};
use slipway::simulator::cloud::secret;
use testkit::azure::SUBSCRIPTION_ID;
use testkit::kube::{items, text};
use testkit::moto::{Moto, Subnet};
use testkit::ocm::Ocm;
use testkit::process::Scratch;
use testkit::{repo, yaml};

use super::writes::{Service, Stage};

const PASSWORD: &str = "canary-First-Password-1";
const ROTATED: &str = "canary-Second-Password-2";
const PULL_SECRET: &str = r#"{"auths":{"team.example.com":{"auth":"canary-of-the-team"}}}"#;

#[derive(Clone)]
pub struct Example {
    pub file: String,
    /// What is changed once the cluster runs. Such a cluster is also deleted by both builders.
    pub edit: Option<Value>,
    /// The claim, before anything is composed for it.
    rig: Rig,
}

impl Example {
    /// The examples of this cloud that both builders can build.
    pub async fn all(cloud: Cloud, service: Service, aws: &Moto, ocm: &Ocm) -> Result<Vec<Self>> {
        let mut files = yaml_files(&repo::path("examples"))?;
        for path in repo::entries(&repo::path("examples/claims"))? {
            files.extend(if path.is_dir() {
                yaml_files(&path)?
            } else {
                vec![path]
            });
        }
        let edits = yaml::read("tests/it/parity/edits.yaml")?.remove(0);
        let mut examples = Vec::new();
        for path in files {
            let mut objects = yaml::read(&path)?;
            let settings = path.with_file_name("settings.yaml");
            if path.ends_with("claim.yaml") && settings.exists() {
                objects.extend(yaml::read(settings)?);
            }
            let is_comparable = |object: &&Value| {
                let spec = &object["spec"];
                object["kind"] == cloud.kind().api().kind
                    && spec["controlPlaneType"] != "Classic"
                    && spec["adopt"].is_null()
                    && (cloud == Cloud::Rosa || spec["servicePrincipalSecret"].is_object())
            };
            let Some(claim) = objects.iter().find(is_comparable) else {
                continue;
            };
            let subnets = make_subnets(&claim["spec"], aws, ocm).await?;
            let [claim, objects] = [claim, &json!(objects)].map(|it| replaced(it, &subnets));
            let file = path.strip_prefix(repo::path("examples"))?.display();
            let mut example = Self::new(cloud, service, &file.to_string(), &claim?);
            for config in items(&objects?) {
                match (text(&config["kind"]), text(&config["metadata"]["name"])) {
                    ("EnvironmentConfig", "slipway") => {
                        let mut data = config["data"].clone();
                        data["installation"] = service.installation().into();
                        example.rig.edit_settings(data);
                    }
                    ("EnvironmentConfig", _) => example.rig.edit_profile(config["data"].clone()),
                    _ => {}
                }
            }
            example.edit = edits.get(&example.file).cloned();
            example.store_secrets(PASSWORD);
            examples.push(example);
        }
        ensure!(
            examples.len() > 2 && examples.iter().any(|it| it.edit.is_some()),
            "the examples have moved"
        );
        Ok(examples)
    }

    fn new(cloud: Cloud, service: Service, file: &str, claim: &Value) -> Self {
        let metadata = &claim["metadata"];
        let namespace = metadata["namespace"].as_str().unwrap_or("team-a");
        let mut rig = Rig::named(cloud, namespace, text(&metadata["name"]));
        let defaults = cloud.spec();
        for field in defaults.as_object().into_iter().flat_map(|it| it.keys()) {
            rig.edit_spec(json!({field: null}));
        }
        rig.edit_spec(claim["spec"].clone());
        // The tests of two services share one IAM, so their roles need different names.
        rig.edit_settings(json!({"installation": service.installation()}));
        Self {
            file: file.into(),
            edit: None,
            rig,
        }
    }

    /// The claim that `slipway adopt` makes of a cluster's description.
    pub fn adopting(built: &Self, description: &Value) -> Result<Self> {
        let files = Scratch::new()?;
        let output = std::process::Command::new(env!("CARGO_BIN_EXE_slipway"))
            .arg("adopt")
            .arg(files.write("cluster.json", description.to_string())?)
            .args(["--namespace", "heirs"])
            .output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "slipway adopt: {said}");
        let claim = yaml::parse_all(&String::from_utf8(output.stdout)?)?.remove(0);
        let mut example = Self::new(built.rig.cloud, Service::Azure, "", &claim);
        let limits = json!({"limits": {"adoptable": [description["id"]]}});
        example.rig.edit_settings(limits);
        Ok(example)
    }

    pub fn cloud(&self) -> Cloud {
        self.rig.cloud
    }

    pub fn spec(&self) -> &Value {
        &self.rig.hub.composite["spec"]
    }

    /// The claim with its network built, and with the object for its cluster just composed.
    pub fn rendered(&self, builder: &str, entry: &str) -> Rig {
        let mut rig = self.rig.clone();
        rig.edit_settings(json!({"builder": builder}));
        rig.until_exists(entry);
        rig
    }

    pub fn cluster_name(&self) -> String {
        text(&self.rendered("Workspace", "workspace").varmap()["cluster_name"]).into()
    }

    /// The provider's login for this claim alone, which is the start of no other's.
    pub fn login(&self) -> String {
        let hash = slipway_api::short_hash(&format!("{}{}", self.file, self.spec()), 12);
        format!("parity-{hash}")
    }

    /// The changes to the running cluster. Each is made alone, since a builder may join two into one request.
    pub fn changes(&self) -> &'static [Stage] {
        match (&self.edit, self.cloud()) {
            (None, _) => &[],
            (Some(_), Cloud::Aro) => &[Stage::Update, Stage::Rotation],
            (Some(_), Cloud::Rosa) => &[Stage::Update],
        }
    }

    pub fn change(&self, stage: Stage, rig: &mut Rig) -> Result<()> {
        let mut edited = Self {
            rig: rig.clone(),
            ..self.clone()
        };
        match stage {
            Stage::Rotation => edited.store_secrets(ROTATED),
            _ => edited.rig.edit_spec(self.edit.clone().context("no edit")?),
        }
        *rig = edited.rig;
        rig.reconcile();
        let accepted = rig.condition("Accepted");
        ensure!(accepted.0 == "True", "{accepted:?}");
        Ok(())
    }

    fn store_secrets(&mut self, password: &str) {
        let mut login = self.cloud().tenant_json(password);
        if self.cloud() == Cloud::Aro {
            // Azure lets no two clusters have the same service principal.
            let number: u32 = self.file.bytes().map(u32::from).sum();
            login["spClientId"] = format!("aaaaaaaa-0000-0000-0000-{number:012}").into();
        }
        let login = login.to_string();
        for (field, value) in [
            ("servicePrincipalSecret", login.as_str()),
            ("adminSecret", &login),
            ("pullSecretRef", PULL_SECRET),
        ] {
            if let Some(named) = self.spec().get(field) {
                let (name, key) = (text(&named["secretName"]), text(&named["key"]));
                let secret = secret(&self.rig.namespace, name, key, value);
                self.rig.hub.put(secret);
            }
        }
    }
}

/// A composed object, with the simulated cloud's zones and subnets in the forms that the plugins demand.
pub fn composed(rig: &Rig, entry: &str) -> Result<Value> {
    let subnet = match rig.cloud {
        Cloud::Aro => format!(
            "/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/net/providers/Microsoft.Network/virtualNetworks/net/subnets/"
        ),
        Cloud::Rosa => "subnet-".into(),
    };
    let words = [
        ("name-of-use2", "us-east-2"),
        ("name-of-euw1", "eu-west-1"),
        ("id-of-", &subnet),
    ];
    replaced(
        rig.get(entry),
        &words.map(|(from, to)| (from.into(), to.into())).into(),
    )
}

fn replaced(value: &Value, words: &BTreeMap<String, String>) -> Result<Value> {
    let replace = |json: String, (from, to): (&String, &String)| json.replace(from, to);
    let json = words.iter().fold(value.to_string(), replace);
    Ok(serde_json::from_str(&json)?)
}

fn yaml_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = repo::entries(folder)?;
    files.retain(|path| path.extension().is_some_and(|it| it == "yaml"));
    Ok(files)
}

/// Makes the existing subnets that a Rosa claim names. moto chooses their ids, which this gives by
/// those in the claim.
async fn make_subnets(spec: &Value, aws: &Moto, ocm: &Ocm) -> Result<BTreeMap<String, String>> {
    let named = items(&spec["existingNetwork"]["privateSubnetIds"]);
    if named.is_empty() {
        return Ok(BTreeMap::new());
    }
    let (region, range) = (text(&spec["region"]), text(&spec["machineCidr"]));
    let ranges = range.parse::<ipnet::Ipv4Net>()?.subnets(24)?;
    let places: Vec<_> = (ranges.zip('a'..).take(named.len()))
        .map(|(range, letter)| (range.to_string(), format!("{region}{letter}")))
        .collect();
    let subnets = places.iter().map(|(cidr, zone)| Subnet {
        cidr,
        zone,
        tags: &[],
    });
    let subnets = Vec::from_iter(subnets);
    let vpc = aws.create_vpc(region, range, &subnets).await?;
    let made = vpc.subnet_ids.iter().zip(&subnets);
    let made = made.map(|(id, subnet)| [id.as_str(), subnet.zone, subnet.cidr]);
    ocm.add_vpc(region, &vpc.id, &Vec::from_iter(made));
    let named = named.iter().map(|id| text(id).to_owned());
    Ok(named.zip(vpc.subnet_ids).collect())
}
