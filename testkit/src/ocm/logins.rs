//! A cluster's identity providers and admins, and the secrets that OCM never gives back.

use serde_json::{Value, json};

use super::State;
use crate::kube::{items, text};

const SECRETS: [&str; 3] = ["client_secret", "hashed_password", "password"];
const ADMINS: &str = "groups/cluster-admins/users";

/// Pairs of a user's name and the hash of a password.
pub(super) type Hashes = Vec<[String; 2]>;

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
        self.create(
            &format!("{cluster_path}/identity_providers"),
            json!({"name": "cluster-admin", "type": "HTPasswdIdentityProvider", "htpasswd": htpasswd}),
        );
    }

    /// The users that an identity provider is created with become a list of their own.
    pub(super) fn store_htpasswd_users(&mut self, provider_path: &str, provider: &Value) {
        for user in items(&provider["htpasswd"]["users"]["items"]) {
            self.create(&format!("{provider_path}/htpasswd_users"), user.clone());
        }
    }

    /// The logins that the cluster itself accepts as an admin's.
    pub(super) fn admin_hashes(&self, cluster_path: &str) -> Hashes {
        if let Some(held) = self.held_admins.get(cluster_path) {
            return held.clone();
        }
        let providers = format!("{cluster_path}/identity_providers");
        let users_of =
            |provider: &Value| format!("{providers}/{}/htpasswd_users", text(&provider["id"]));
        self.members(&providers)
            .flat_map(|provider| self.members(&users_of(provider)))
            .map(|user| ["username", "hashed_password"].map(|key| text(&user[key]).to_owned()))
            .filter(|[name, _]| {
                self.objects
                    .contains_key(&format!("{cluster_path}/{ADMINS}/{name}"))
            })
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
