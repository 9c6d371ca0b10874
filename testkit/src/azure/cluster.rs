//! One ARO cluster: what is stored, and how writes change it.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::SUBSCRIPTION_ID;
use super::operations::Kind;
use crate::kube::text;
use crate::stand_in::{merge, remove, uuid};

pub const TYPE: &str = "Microsoft.RedHatOpenShift/openShiftClusters";
pub const DEFAULT_VERSION: &str = "4.19.20";
/// An update issues the one-year kubeconfig again once it is this old.
const RENEWAL_AGE: SignedDuration = SignedDuration::from_hours(90 * 24);

/// What an install makes.
#[derive(Clone, Debug)]
pub struct Login {
    pub api_url: String,
    pub console_url: String,
    pub username: String,
    pub password: String,
    pub kubeconfig: String,
}

impl Login {
    /// A login to a cluster that nothing can reach.
    pub fn fake(name: &str) -> Self {
        let api_url = format!("https://api.{name}.invalid:6443/");
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "admin",
            "clusters": [{"name": name, "cluster": {"server": api_url}}],
            "users": [{"name": "admin", "user": {"token": format!("token-of-{name}")}}],
            "contexts": [{"name": "admin", "context": {"cluster": name, "user": "admin"}}],
        });
        Self {
            api_url,
            console_url: format!("https://console.{name}.invalid/"),
            username: "kubeadmin".into(),
            password: format!("password-of-{name}"),
            kubeconfig: kubeconfig.to_string(),
        }
    }
}

pub struct Cluster {
    pub name: String,
    /// The resource, without its secrets and its times.
    pub body: Value,
    /// The id of the operation that is running.
    pub operation: Option<String>,
    /// The kind of the last operation, if that failed. The API does not show it.
    pub failed: Option<Kind>,
    /// The secret of the last accepted write.
    pub stored_secret: String,
    pub running_secret: Option<String>,
    /// Set once the install has succeeded.
    pub login: Option<Login>,
    pub kubeconfig_renewals: u32,
    kubeconfig_issued: Timestamp,
    created: Timestamp,
    modified: Timestamp,
}

impl Cluster {
    pub fn new(id: &str, name: &str, wanted: Value) -> Self {
        let mut body = json!({"properties": {
            "clusterProfile": {"version": DEFAULT_VERSION},
            "networkProfile": {"outboundType": "Loadbalancer", "preconfiguredNSG": "Disabled"},
        }});
        merge(&mut body, wanted);
        merge(&mut body, json!({"id": id, "name": name, "type": TYPE}));
        let (stored_secret, now) = (
            take_secrets(&mut body).unwrap_or_default(),
            Timestamp::now(),
        );
        Self {
            name: name.into(),
            body,
            operation: None,
            failed: None,
            stored_secret,
            running_secret: None,
            login: None,
            kubeconfig_renewals: 0,
            kubeconfig_issued: now,
            created: now,
            modified: now,
        }
    }

    /// The text at a JSON pointer under `properties`.
    pub fn property(&self, pointer: &str) -> &str {
        self.body["properties"].pointer(pointer).map_or("", text)
    }

    pub fn client_id(&self) -> &str {
        self.property("/servicePrincipalProfile/clientId")
    }

    pub fn set_state(&mut self, state: &str) {
        self.body["properties"]["provisioningState"] = state.into();
    }

    pub fn view(&self) -> Value {
        let mut view = self.body.clone();
        view["systemData"] = json!({
            "createdByType": "Application", "createdAt": format!("{:.7}", self.created),
            "lastModifiedByType": "Application", "lastModifiedAt": format!("{:.7}", self.modified),
        });
        if let Some(ingresses) = view
            .pointer_mut("/properties/ingressProfiles")
            .and_then(Value::as_array_mut)
        {
            ingresses.sort_by_key(|ingress| text(&ingress["name"]).to_owned());
        }
        view
    }

    /// The first field that an update would change although it is fixed.
    pub fn forbidden_change(&self, wanted: &Value) -> Option<String> {
        ["location", "properties"]
            .into_iter()
            .find_map(|key| difference(key, &self.body[key], &wanted[key]))
    }

    /// ARO stores an update when it accepts it, whether or not the operation then succeeds.
    pub fn store_update(&mut self, mut wanted: Value) {
        if let Some(secret) = take_secrets(&mut wanted) {
            self.stored_secret = secret;
        }
        if wanted["tags"].is_object() {
            self.body["tags"] = wanted["tags"].take();
        }
        for profile in [
            "servicePrincipalProfile",
            "platformWorkloadIdentityProfile",
            "networkProfile",
        ] {
            if wanted["properties"][profile].is_object() {
                merge(
                    &mut self.body["properties"][profile],
                    wanted["properties"][profile].take(),
                );
            }
        }
        self.modified = Timestamp::now();
    }

    pub fn install(&mut self, login: Login) {
        let properties = &mut self.body["properties"];
        let made = json!({
            "apiserverProfile": {"url": login.api_url, "ip": "192.0.2.10"},
            "consoleProfile": {"url": login.console_url},
            "workerProfilesStatus": properties["workerProfiles"],
        });
        merge(properties, made);
        if let Some(ingress) = properties.pointer_mut("/ingressProfiles/0") {
            ingress["ip"] = "192.0.2.20".into();
        }
        self.login = Some(login);
        self.finish_update();
    }

    pub fn finish_update(&mut self) {
        self.set_state("Succeeded");
        self.running_secret = Some(self.stored_secret.clone());
        if Timestamp::now().duration_since(self.kubeconfig_issued) > RENEWAL_AGE {
            self.kubeconfig_issued = Timestamp::now();
            self.kubeconfig_renewals += 1;
        }
    }

    /// A renewal adds a comment, so that the text differs and the credentials in it still work.
    pub fn kubeconfig(&self, login: &Login) -> String {
        match self.kubeconfig_renewals {
            0 => login.kubeconfig.clone(),
            renewals => format!("{}\n# renewal {renewals}\n", login.kubeconfig.trim_end()),
        }
    }

    pub fn age(&mut self, days: i64) {
        for time in [
            &mut self.created,
            &mut self.modified,
            &mut self.kubeconfig_issued,
        ] {
            *time -= SignedDuration::from_hours(days * 24);
        }
    }

    pub fn edit(&mut self, mut patch: Value) {
        let times = remove(&mut patch, "systemData");
        self.created = text(&times["createdAt"]).parse().unwrap_or(self.created);
        self.modified = text(&times["lastModifiedAt"])
            .parse()
            .unwrap_or(self.modified);
        if let Some(secret) = take_secrets(&mut patch) {
            self.running_secret = Some(secret.clone());
            self.stored_secret = secret;
        }
        if patch.is_object() {
            merge(&mut self.body, patch);
        }
    }
}

/// Removes what a GET never returns, and gives back the client secret.
fn take_secrets(body: &mut Value) -> Option<String> {
    if let Some(profile) = body.pointer_mut("/properties/clusterProfile") {
        remove(profile, "pullSecret");
    }
    remove(
        body.pointer_mut("/properties/servicePrincipalProfile")?,
        "clientSecret",
    )
    .as_str()
    .map(Into::into)
}

fn difference(path: &str, stored: &Value, wanted: &Value) -> Option<String> {
    const NOT_COMPARED: [&str; 5] = [
        "servicePrincipalProfile",
        "platformWorkloadIdentityProfile",
        "loadBalancerProfile",
        "pullSecret",
        "provisioningState",
    ];
    match wanted {
        Value::Null => None,
        Value::Object(members) => members
            .iter()
            .filter(|(key, _)| !NOT_COMPARED.contains(&key.as_str()))
            .find_map(|(key, value)| difference(&format!("{path}.{key}"), &stored[key], value)),
        Value::Array(list) if stored.as_array().is_some_and(|its| its.len() == list.len()) => list
            .iter()
            .enumerate()
            .find_map(|(at, item)| difference(&format!("{path}[{at}]"), &stored[at], item)),
        _ => (stored != wanted).then(|| path.into()),
    }
}

/// The body of a PUT for an ordinary cluster, with a client id of its own.
pub fn plain(name: &str) -> Value {
    let groups = format!("/subscriptions/{SUBSCRIPTION_ID}/resourceGroups");
    let subnets =
        format!("{groups}/{name}/providers/Microsoft.Network/virtualNetworks/{name}/subnets");
    json!({"location": "eastus", "tags": {}, "properties": {
        "clusterProfile": {"domain": name, "resourceGroupId": format!("{groups}/aro-{name}"), "fipsValidatedModules": "Disabled"},
        "networkProfile": {"podCidr": "10.128.0.0/14", "serviceCidr": "172.30.0.0/16"},
        "masterProfile": {"vmSize": "Standard_D8s_v5", "subnetId": format!("{subnets}/master"), "encryptionAtHost": "Disabled"},
        "workerProfiles": [{
            "name": "worker", "vmSize": "Standard_D4s_v5", "count": 3, "diskSizeGB": 128,
            "subnetId": format!("{subnets}/worker"), "encryptionAtHost": "Disabled",
        }],
        "apiserverProfile": {"visibility": "Public"},
        "ingressProfiles": [{"name": "default", "visibility": "Public"}],
        "servicePrincipalProfile": {"clientId": uuid(), "clientSecret": "first"},
    }})
}
