//! A lighter stand-in for the hub's controllers, for measuring the provider with a thousand
//! clusters.
//!
//! It takes the same steps in the same order, and installs no klusterlet: a cluster that hands over
//! a kubeconfig joins.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::{CLUSTERS, Hub, Product, import_secret, managed_cluster, new_condition};
use crate::kube::{Kube, Mirror, items, secret_data, text};

const TICK: Duration = Duration::from_millis(500);
const AT_ONCE: usize = 8;
const ACCEPTED: (&str, &str) = ("HubAcceptedManagedCluster", "HubClusterAdminAccepted");
const JOINED: [(&str, &str); 4] = [
    ACCEPTED,
    ("ManagedClusterImportSucceeded", "ManagedClusterImported"),
    ("ManagedClusterJoined", "ManagedClusterJoined"),
    (
        "ManagedClusterConditionAvailable",
        "ManagedClusterAvailable",
    ),
];

/// Installs ACM's kinds, and serves them until the result is dropped.
pub async fn start(kube: &Kube) -> Result<JoinSet<()>> {
    Hub::install(kube, Product::Acm).await?;
    let (kube, mirror) = (
        kube.clone(),
        Mirror::start(kube, &[(CLUSTERS, "ManagedCluster")]).await?,
    );
    let mut task = JoinSet::new();
    task.spawn(async move {
        let (mut accepted, mut joined) = (HashSet::new(), HashSet::new());
        loop {
            tokio::time::sleep(TICK).await;
            let clusters = mirror
                .objects()
                .into_iter()
                .map(|cluster| text(&cluster["metadata"]["name"]).to_owned());
            let new = clusters.filter(|name| !accepted.contains(name)).collect();
            accepted.extend(each(new, |name| accept(&kube, name)).await);
            if joined.len() < accepted.len() {
                joined.extend(
                    each(handed_over(&kube).await.unwrap_or_default(), |name| {
                        join(&kube, name)
                    })
                    .await,
                );
            }
        }
    });
    Ok(task)
}

/// The names for which the step went well.
async fn each<F: Future<Output = Result<String>>>(
    names: Vec<String>,
    step: impl Fn(String) -> F,
) -> Vec<String> {
    let outcomes: Vec<_> = stream::iter(names)
        .map(step)
        .buffer_unordered(AT_ONCE)
        .collect()
        .await;
    outcomes.into_iter().flatten().collect()
}

async fn accept(kube: &Kube, name: String) -> Result<String> {
    let metadata = json!({"name": name, "labels": {super::controller::NAMESPACE_LABEL: name}});
    kube.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
        .await?;
    set(kube, &name, &[ACCEPTED]).await.map(|()| name)
}

async fn handed_over(kube: &Kube) -> Result<Vec<String>> {
    let path = "/api/v1/secrets?fieldSelector=metadata.name%3Dauto-import-secret";
    let secrets = kube.request(Method::GET, path, None).await?;
    let whole = items(&secrets["items"])
        .iter()
        .filter(|secret| secret_data(secret).contains_key("kubeconfig"));
    Ok(whole
        .map(|secret| text(&secret["metadata"]["namespace"]).to_owned())
        .collect())
}

async fn join(kube: &Kube, name: String) -> Result<String> {
    set(kube, &name, &JOINED).await?;
    kube.delete(&import_secret(&name)).await.map(|()| name)
}

async fn set(kube: &Kube, name: &str, conditions: &[(&str, &str)]) -> Result<()> {
    let conditions = conditions
        .iter()
        .map(|(kind, reason)| new_condition(&Value::Null, kind, "True", reason, ""));
    kube.patch_status(
        &managed_cluster(name),
        &json!({"conditions": Vec::from_iter(conditions)}),
    )
    .await
    .map(drop)
}
