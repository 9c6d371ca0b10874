//! A published cluster of either cloud, whose admin password can be rotated.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::accounts::Account;
use testkit::kube::{Ref, secret, text};
use testkit::ocm::Ocm;

use crate::fleet::rig::{Fleet, is_settled};
use crate::fleet::site::Site;
use crate::provider::rig::{API, CANARY};

pub const KV2: &str = "secret";
pub const KV1: &str = "kv";

pub struct Subject {
    pub site: Site,
    pub publication: Ref,
    /// What the builder has given out, and goes on giving out.
    pub first: Value,
    mount: &'static str,
    /// The fields of `rotation` that say where the cluster is.
    place: Value,
}

fn first_password() -> String {
    format!("{CANARY}-the-first-admin-password")
}

/// Starts the cluster manager behind a tap, and gives the provider the ProviderConfig `red-hat` for it.
pub async fn cluster_manager(fleet: &Fleet) -> Result<Ocm> {
    let (ocm, rig) = (Ocm::start()?, &fleet.rig);
    // A rotation never calls AWS, so the stand-in only has to refuse the check of that login.
    let mut account = Account::aws(
        &ocm,
        &ocm.login_json(),
        ocm.url(),
        &rig.namespace,
        "red-hat",
    );
    let tap = rig.taps.open("ocm", ocm.url(), fleet.cluster.ca_pem());
    account.section["clusterManager"]["url"] = tap.await?.into();
    fleet.kube.apply(&account.secret).await?;
    rig.configure("red-hat", json!({"aws": account.section}))
        .await?;
    Ok(ocm)
}

impl Subject {
    /// Its entry has no kubeconfig, so the password that is being replaced is the only way in.
    pub async fn aro(fleet: &Fleet, name: &str, mount: &'static str) -> Result<Self> {
        let site = Site::new(fleet, name).await?;
        site.member
            .oauth
            .install_kubeadmin(&first_password())
            .await?;
        Self::publish(fleet, site, mount, "kubeadmin", json!({"cloud": "Aro"})).await
    }

    pub async fn rosa(fleet: &Fleet, ocm: &Ocm, name: &str, mount: &'static str) -> Result<Self> {
        let site = Site::new(fleet, name).await?;
        let (name, manager) = (site.member.name.clone(), ocm.clone());
        let hash = bcrypt::hash(first_password(), 4)?;
        let users = json!({"items": [{"username": "cluster-admin", "hashed_password": hash}]});
        ocm.plant(&name, json!({"htpasswd": {"users": users}}));
        ocm.edit(&name, "", json!({"api": {"url": site.url}}))?;
        let id = ocm.get(&name, "")["id"].take();
        (site.member.oauth)
            .check_logins_with(move |user, password| manager.accepts_admin(&name, user, password));
        let place = json!({"cloud": "Rosa", "clusterID": id, "clusterManagerConfig": "red-hat"});
        Self::publish(fleet, site, mount, "cluster-admin", place).await
    }

    async fn publish(
        fleet: &Fleet,
        site: Site,
        mount: &'static str,
        username: &str,
        place: Value,
    ) -> Result<Self> {
        let first = json!({"apiURL": site.url, "username": username, "password": first_password()});
        let values = ["apiURL", "username", "password"].map(|key| (key, text(&first[key])));
        let source = secret(&fleet.rig.namespace, &site.member.name, &values);
        fleet.kube.apply(&source).await?;
        let subject = Self {
            publication: Ref::cluster(API, "VaultPublication", &site.member.name),
            site,
            first,
            mount,
            place,
        };
        subject.ask(fleet, Value::Null).await?;
        fleet.ready(&subject.publication).await?;
        Ok(subject)
    }

    /// Applies the publication with these further fields of `rotation`, or without it for null.
    pub async fn ask(&self, fleet: &Fleet, fields: Value) -> Result<()> {
        let name = &self.publication.name;
        let source = json!({"namespace": fleet.rig.namespace, "name": name});
        let mut wanted =
            json!({"sourceSecretRef": source, "mount": self.mount, "path": self.site.path});
        if let Value::Object(fields) = fields {
            let mut rotation = self.place.as_object().cloned().unwrap_or_default();
            rotation.extend(fields);
            rotation.retain(|_, value| !value.is_null());
            wanted["rotation"] = rotation.into();
        }
        let (metadata, spec) = (json!({"name": name}), json!({"forProvider": wanted}));
        let publication = json!({"apiVersion": API, "kind": "VaultPublication", "metadata": metadata, "spec": spec});
        fleet.kube.apply(&publication).await.map(drop)
    }

    /// Requests a rotation, and waits for its end.
    pub async fn rotate(&self, fleet: &Fleet, request: &str) -> Result<Value> {
        self.ask(fleet, json!({"request": request})).await?;
        self.fulfils(fleet, request).await
    }

    /// Waits for the end of a requested rotation, and gives the entry, whose login works.
    pub async fn fulfils(&self, fleet: &Fleet, request: &str) -> Result<Value> {
        let is_done = |found: &Value| has_fulfilled(found, request);
        fleet
            .kube
            .wait_for(&self.publication, request, is_done)
            .await?;
        let entry = self.entry(fleet).await?;
        ensure!(self.accepts(&entry).await?, "the entry's login is refused");
        Ok(entry)
    }

    /// Waits until the rotation reports this, and checks that the publication is still usable.
    pub async fn says(&self, fleet: &Fleet, reason: &str, words: &str) -> Result<()> {
        let at = &self.publication;
        fleet.says_that(at, "RotationWorks", reason, words).await?;
        let found = fleet.get(at).await?;
        ensure!(is_settled(&found), "{:#}", found["status"]);
        Ok(())
    }

    pub async fn accepts(&self, login: &Value) -> Result<bool> {
        let [username, password] = ["username", "password"].map(|key| text(&login[key]));
        self.site.member.oauth.accepts(username, password).await
    }

    pub async fn entry(&self, fleet: &Fleet) -> Result<Value> {
        let entry = self.read(fleet, &self.site.path).await?;
        entry.context("Vault has no entry")
    }

    pub fn record_path(&self) -> String {
        format!("{}/_rotation", self.site.path)
    }

    /// Null if Vault has none.
    pub async fn record(&self, fleet: &Fleet) -> Result<Value> {
        match self.read(fleet, &self.record_path()).await? {
            Some(document) => Ok(serde_json::from_str(text(&document["json"]))?),
            None => Ok(Value::Null),
        }
    }

    /// Stands in for the passing of time, on KV version 2.
    pub async fn replace_record(&self, fleet: &Fleet, record: &Value) -> Result<()> {
        let document = json!({"format": "1", "json": record.to_string()});
        fleet
            .rig
            .vault
            .kv_put(KV2, &self.record_path(), document)
            .await
    }

    async fn read(&self, fleet: &Fleet, path: &str) -> Result<Option<Value>> {
        let vault = &fleet.rig.vault;
        if self.mount == KV2 {
            return vault.kv_get(KV2, path).await;
        }
        let found = vault.read(&format!("{KV1}/{path}")).await?;
        Ok(found.map(|mut found| found["data"].take()))
    }

    /// The entry's version on KV version 2.
    pub async fn version(&self, fleet: &Fleet) -> Result<Value> {
        let metadata = fleet.rig.vault.kv_metadata(KV2, &self.site.path).await?;
        Ok(metadata.unwrap_or_default()["current_version"].take())
    }

    /// Fails if further passes write anything, or log in.
    pub async fn is_silent(&self, fleet: &Fleet) -> Result<()> {
        let activity = || {
            let writes = fleet.rig.taps.count(|call| call.is_cuttable());
            (writes, self.site.member.oauth.attempts())
        };
        fleet.rig.wait_for_reconciles(&self.publication, 3).await?;
        let before = activity();
        fleet.rig.wait_for_reconciles(&self.publication, 4).await?;
        ensure!(activity() == before, "{:#?}", fleet.rig.taps.writes());
        Ok(())
    }

    /// Deletes the publication, which must take the record with it.
    pub async fn remove(self, fleet: &Fleet) -> Result<()> {
        fleet.remove(&self.publication).await?;
        let path = self.record_path();
        let metadata = fleet.rig.vault.kv_metadata(KV2, &path).await?;
        ensure!(
            metadata.is_none() && self.record(fleet).await?.is_null(),
            "{path} is left"
        );
        Ok(())
    }
}

pub fn rotation(publication: &Value) -> &Value {
    &publication["status"]["atProvider"]["rotation"]
}

pub fn has_fulfilled(publication: &Value, request: &str) -> bool {
    let status = rotation(publication);
    is_settled(publication) && status["state"] == "Idle" && status["request"] == request
}

/// The names of a ROSA cluster's identity providers, and of its admins.
pub fn admins(ocm: &Ocm, subject: &Subject) -> [Vec<Value>; 2] {
    let lists = [
        ("identity_providers", "name"),
        ("groups/cluster-admins/users", "id"),
    ];
    lists.map(|(list, key)| {
        let members = ocm.list(&subject.site.member.name, list);
        members.iter().map(|member| member[key].clone()).collect()
    })
}
