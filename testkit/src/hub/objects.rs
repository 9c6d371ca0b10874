//! What the hub's controllers read.

use std::collections::HashMap;

use anyhow::Result;
use reqwest::Method;
use serde_json::Value;

use super::controller::NAMESPACE_LABEL;
use super::{AllKnobs, CLUSTERS, Knobs, WORKS};
use crate::kube::{Changes, Kube, items};

const IMPORT_SECRETS: &str = "fieldSelector=metadata.name%3Dauto-import-secret";

pub(super) struct Objects {
    /// Only those that belong to a cluster.
    pub namespaces: Vec<Value>,
    pub clusters: Vec<Value>,
    pub works: Vec<Value>,
    /// Only the auto-import Secrets.
    pub secrets: Vec<Value>,
}

/// Lists the objects again only when they may have changed.
pub(super) struct Reader {
    kube: Kube,
    changes: Changes,
    knobs: AllKnobs,
    last: Option<(Objects, HashMap<String, Knobs>)>,
}

impl Reader {
    pub fn new(kube: &Kube, knobs: &AllKnobs) -> Self {
        let mut changes = Changes::new(kube);
        changes.watch(
            "v1",
            "Namespace",
            &format!("labelSelector={NAMESPACE_LABEL}"),
        );
        changes.watch(CLUSTERS, "ManagedCluster", "");
        changes.watch(WORKS, "ManifestWork", "");
        changes.watch("v1", "Secret", IMPORT_SECRETS);
        Self {
            kube: kube.clone(),
            changes,
            knobs: knobs.clone(),
            last: None,
        }
    }

    pub async fn read(&mut self) -> Result<&Objects> {
        // A test that writes and then turns a knob must not have the knob act on the older objects.
        let (has_changed, knobs) = (self.changes.take(), self.knobs.all());
        let current = match self.last.take() {
            Some(last) if !has_changed && last.1 == knobs => last,
            _ => (list(&self.kube).await?, knobs),
        };
        Ok(&self.last.insert(current).0)
    }
}

async fn list(kube: &Kube) -> Result<Objects> {
    let secrets = format!("/api/v1/secrets?{IMPORT_SECRETS}");
    Ok(Objects {
        namespaces: kube
            .select("v1", "Namespace", None, NAMESPACE_LABEL)
            .await?,
        clusters: kube.list(CLUSTERS, "ManagedCluster").await?,
        works: kube.list(WORKS, "ManifestWork").await?,
        secrets: items(&kube.request(Method::GET, &secrets, None).await?["items"]).to_vec(),
    })
}
