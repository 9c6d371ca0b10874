//! A cluster's identity providers and admins, and the secrets that OCM never gives back.

use serde_json::{Value, json};

use super::State;
use super::objects::new_id;
use crate::kube::{items, text};

const SECRETS: [&str; 3] = ["client_secret", "hashed_password", "password"];
const ADMINS: &str = "groups/cluster-admins/users";

impl State {
    /// The users of a create become admins, in an identity provider named `cluster-admin`.
    pub(super) fn store_first_admin(&mut self, cluster_path: &str) {
        let htpasswd = self.objects[cluster_path]["htpasswd"].clone();
        if htpasswd.is_null() {
            return;
        }
        for user in items(&htpasswd["users"]["items"]) {
            let name = text(&user["username"]);
            let path = format!("{cluster_path}/{ADMINS}/{name}");
            self.objects.insert(path, json!({"id": name}));
        }
        let id = new_id();
        self.objects.insert(
            format!("{cluster_path}/identity_providers/{id}"),
            json!({"id": id, "name": "cluster-admin", "type": "HTPasswdIdentityProvider", "htpasswd": htpasswd}),
        );
    }

    /// The hashes of the passwords with which this user can log in as an admin.
    pub(super) fn admin_hashes(&self, cluster_path: &str, username: &str) -> Vec<String> {
        let membership = format!("{cluster_path}/{ADMINS}/{username}");
        self.members(&format!("{cluster_path}/identity_providers"))
            .flat_map(|provider| items(&provider["htpasswd"]["users"]["items"]))
            .filter(|user| user["username"] == username && self.objects.contains_key(&membership))
            .map(|user| text(&user["hashed_password"]).to_owned())
            .collect()
    }
}

pub fn hide_secrets(reply: &mut Value) {
    match reply {
        Value::Object(members) => {
            members.retain(|key, _| !SECRETS.contains(&key.as_str()));
            members.values_mut().for_each(hide_secrets);
        }
        Value::Array(items) => items.iter_mut().for_each(hide_secrets),
        _ => {}
    }
}
