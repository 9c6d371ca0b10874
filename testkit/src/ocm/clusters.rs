//! A cluster's life: the checks of a create, the install and the uninstall.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::error::Error;
use super::objects::{Answer, merge, new_id};
use super::{State, catalog};
use crate::kube::{items, text};
use crate::stand_in::{remove, uuid};

/// Where an installed cluster answers.
#[derive(Clone, Debug)]
pub struct Urls {
    pub api_url: String,
    pub console_url: String,
}

impl Urls {
    /// Addresses that nothing can reach.
    pub fn fake(name: &str) -> Self {
        Self {
            api_url: format!("https://api.{name}.invalid:443"),
            console_url: format!("https://console.{name}.invalid"),
        }
    }
}

impl State {
    pub(super) fn cluster_named(&self, name: &str) -> Option<&Value> {
        self.members("clusters")
            .find(|cluster| cluster["name"] == name)
    }

    pub(super) fn state_of(&self, path: &str) -> &str {
        self.objects
            .get(path)
            .map_or("", |cluster| text(&cluster["state"]))
    }

    pub(super) fn name_of(&self, path: &str) -> &str {
        self.objects
            .get(path)
            .map_or("", |cluster| text(&cluster["name"]))
    }

    pub(super) fn is_held(&self, path: &str) -> bool {
        self.faults.any(self.name_of(path), |faults| faults.is_held)
    }

    /// Whether the cluster's install or uninstall will end by itself. A state that an outsider set
    /// never does.
    pub(super) fn is_about_to_settle(&self, path: &str) -> bool {
        self.moving.contains(path) && !self.is_held(path)
    }

    pub(super) fn check_cluster(&self, wanted: &Value) -> Result<(), Error> {
        let name = text(&wanted["name"]);
        if name.is_empty() {
            return Err(Error::refused("Cluster name is required"));
        }
        if self.cluster_named(name).is_some() {
            let reason = format!(
                "Duplicate cluster name. There is already a cluster with the name '{name}' in the organization"
            );
            return Err(Error::refused(reason));
        }
        let prefix = domain_prefix(wanted);
        if self
            .members("clusters")
            .any(|other| other["domain_prefix"] == prefix)
        {
            let reason = format!(
                "Duplicate cluster domain prefix. There is already a cluster with the domain prefix '{prefix}' in the organization"
            );
            return Err(Error::refused(reason));
        }
        self.check_machine_type(name, text(&wanted["nodes"]["compute_machine_type"]["id"]))?;
        self.faults
            .find(name, |faults| faults.create_refusal.clone())
            .map_or(Ok(()), |reason| Err(Error::refused(reason)))
    }

    pub(super) fn check_machine_type(&self, name: &str, machine_type: &str) -> Result<(), Error> {
        if self.faults.any(name, |faults| {
            faults.refused_machine_type.as_deref() == Some(machine_type)
        }) {
            return Err(Error::refused(format!(
                "Machine type '{machine_type}' is not supported for cloud provider 'aws'"
            )));
        }
        Ok(())
    }

    /// Stores a new cluster with its ingress and its first pools, and gives its path.
    pub(super) fn store_cluster(&mut self, wanted: Value) -> String {
        let mut cluster = json!({
            "kind": "Cluster", "channel": "stable-4.19", "domain_prefix": domain_prefix(&wanted),
            "api": {"listening": "external"}, "aws": {"private_link": false}, "dns": {"base_domain": "invalid"},
            "creation_timestamp": Timestamp::now().to_string(), "delete_protection": {"enabled": false},
        });
        merge(&mut cluster, wanted);
        if cluster["id"].is_null() {
            cluster["id"] = new_id().into();
        }
        cluster["version"] = catalog::version(
            cluster["version"]["id"]
                .as_str()
                .unwrap_or(catalog::VERSIONS[0]),
        );
        set_state(&mut cluster, "installing");
        apply_proxy_rules(&mut cluster);
        let ingresses = remove(&mut cluster, "ingresses");
        let listening = ingresses["items"][0]["listening"]
            .as_str()
            .unwrap_or("external");

        let (path, ingress) = (format!("clusters/{}", text(&cluster["id"])), new_id());
        self.objects.insert(
            format!("{path}/ingresses/{ingress}"),
            json!({"id": ingress, "default": true, "listening": listening}),
        );
        self.objects.insert(path.clone(), cluster);
        self.store_first_pools(&path);
        self.store_first_admin(&path);
        self.set_subscription(&path, "Active");
        self.moving.insert(path.clone());
        path
    }

    /// The error is the `provision_error_message`.
    pub(super) fn finish_install(&mut self, path: &str, outcome: Result<Urls, String>) {
        if self.state_of(path) != "uninstalling" {
            self.moving.remove(path);
        }
        let Some(cluster) = self
            .objects
            .get_mut(path)
            .filter(|cluster| cluster["state"] == "installing")
        else {
            return;
        };
        match outcome {
            Ok(urls) => {
                set_state(cluster, "ready");
                merge(
                    cluster,
                    json!({"api": {"url": urls.api_url}, "console": {"url": urls.console_url}, "external_id": uuid()}),
                );
            }
            Err(message) => {
                set_state(cluster, "error");
                merge(
                    cluster,
                    json!({"status": {"provision_error_code": "OCM3999", "provision_error_message": message}}),
                );
            }
        }
    }

    /// A subscription outlives its cluster.
    pub(super) fn set_subscription(&mut self, cluster_path: &str, status: &str) {
        let id = cluster_path.trim_start_matches("clusters/");
        let subscription = json!({"id": id, "cluster_id": id, "status": status});
        self.objects
            .insert(format!("subscriptions/{id}"), subscription);
    }

    /// The VPCs that have one of the subnets that are asked for.
    pub(super) fn vpcs(&self, inquiry: &Value) -> Value {
        let is_asked_for =
            |subnet: &Value| items(&inquiry["subnets"]).contains(&subnet["subnet_id"]);
        let in_region = format!("vpcs/{}", text(&inquiry["region"]["id"]));
        let found: Vec<_> = self
            .members(&in_region)
            .filter(|vpc| items(&vpc["aws_subnets"]).iter().any(is_asked_for))
            .collect();
        json!({"page": 1, "size": found.len(), "total": found.len(), "items": found})
    }

    pub(super) fn begin_uninstall(&mut self, path: &str) -> Answer {
        if self.state_of(path) == "uninstalling" {
            return Err(Error::refused(format!(
                "Cluster '{}' is already uninstalling",
                self.name_of(path)
            )));
        }
        if self.objects[path]["delete_protection"]["enabled"] == true {
            return Err(Error::refused(
                "Delete protection has been activated on this cluster and it cannot be deleted until delete protection is disabled",
            ));
        }
        self.objects
            .entry(path.into())
            .and_modify(|cluster| set_state(cluster, "uninstalling"));
        self.moving.insert(path.into());
        Ok((204, Value::Null))
    }
}

fn set_state(cluster: &mut Value, state: &str) {
    merge(cluster, json!({"state": state, "status": {"state": state}}));
}

fn domain_prefix(cluster: &Value) -> &str {
    cluster["domain_prefix"]
        .as_str()
        .unwrap_or(text(&cluster["name"]))
}

/// OCM hides the trust bundle, and keeps a zero-egress cluster's calls to AWS away from its proxy.
pub fn apply_proxy_rules(cluster: &mut Value) {
    if !text(&cluster["additional_trust_bundle"]).is_empty() {
        cluster["additional_trust_bundle"] = "REDACTED".into();
    }
    let has_proxy = ["http_proxy", "https_proxy"]
        .iter()
        .any(|key| !text(&cluster["proxy"][key]).is_empty());
    if !has_proxy || cluster["properties"]["zero_egress"] != "true" {
        return;
    }
    let region = text(&cluster["region"]["id"]);
    let own = ["s3.dualstack", ".s3", "sts", "api.ecr", ".dkr.ecr"]
        .map(|service| format!("{service}.{region}.amazonaws.com"));
    let given = text(&cluster["proxy"]["no_proxy"])
        .split(',')
        .map(str::to_owned);
    let mut domains: Vec<_> = given
        .filter(|domain| !domain.is_empty() && !own.contains(domain))
        .collect();
    domains.extend(own);
    cluster["proxy"]["no_proxy"] = domains.join(",").into();
}

/// The body of a POST for an ordinary hosted cluster in one zone.
pub fn plain(name: &str) -> Value {
    json!({
        "name": name, "product": {"id": "rosa"}, "cloud_provider": {"id": "aws"}, "region": {"id": "us-east-2"},
        "hypershift": {"enabled": true}, "ccs": {"enabled": true}, "multi_az": true,
        "nodes": {"compute": 2, "compute_machine_type": {"id": "m5.xlarge"}, "availability_zones": ["us-east-2a"]},
        "aws": {"account_id": "123456789012", "subnet_ids": ["subnet-0a"]},
    })
}
