//! The operations that accepted writes start, and the checks that fail them later.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::cluster::Cluster;
use super::{Error, Login, Shared, State};
use crate::kube::text;
use crate::stand_in::{OPERATION_TIME, Reply, TICK, call, lock, uuid};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Create,
    Update,
    Delete,
}

impl Kind {
    /// The state of the cluster, and the status of the operation, while it runs.
    fn running_state(self) -> &'static str {
        match self {
            Self::Create => "Creating",
            Self::Update => "Updating",
            Self::Delete => "Deleting",
        }
    }
}

pub struct Operation {
    kind: Kind,
    cluster_key: String,
    pub cluster_name: String,
    started: Timestamp,
    ended: Option<Timestamp>,
    error: Option<Error>,
}

impl State {
    /// Starts an operation on a stored cluster, and gives the answer to the write.
    pub(super) fn begin(
        &mut self,
        shared: &Shared,
        key: &str,
        kind: Kind,
        status: u16,
        api_version: &str,
    ) -> Reply {
        let Some(cluster) = self.clusters.get_mut(key) else {
            return Error::internal().reply(500);
        };
        let (id, name) = (uuid(), cluster.name.clone());
        cluster.set_state(kind.running_state());
        (cluster.operation, cluster.failed) = (Some(id.clone()), None);

        let (subscription, region) = (
            key.split('/').nth(2).unwrap_or_default(),
            text(&cluster.body["location"]),
        );
        let base = format!(
            "{}/subscriptions/{subscription}/providers/Microsoft.RedHatOpenShift/locations/{region}",
            self.url
        );
        let link = |list: &str| format!("{base}/{list}/{id}?api-version={api_version}");
        let reply = match kind {
            Kind::Delete => Reply::empty(status).header("location", &link("operationresults")),
            _ => Reply::json(status, &cluster.view()),
        };
        let reply =
            with_polling_hint(reply.header("azure-asyncoperation", &link("operationsstatus")));

        tokio::spawn(run(Arc::clone(shared), id.clone(), name.clone()));
        let started = Timestamp::now();
        let operation = Operation {
            kind,
            cluster_key: key.into(),
            cluster_name: name,
            started,
            ended: None,
            error: None,
        };
        self.operations.insert(id, operation);
        reply
    }

    /// Only this has the error. The cluster says no more than `Failed`.
    pub(super) fn operation_status(&self, id: &str) -> Reply {
        let Some(operation) = self.operations.get(id) else {
            return unknown_operation();
        };
        let mut body = json!({"name": id, "status": operation.kind.running_state(), "startTime": operation.started.to_string()});
        if let Some(ended) = operation.ended {
            body["endTime"] = ended.to_string().into();
            body["status"] = "Succeeded".into();
        }
        if let Some(error) = &operation.error {
            body["error"] = error.0.clone();
            body["status"] = "Failed".into();
        }
        self.outage(&operation.cluster_name)
            .unwrap_or_else(|| with_polling_hint(Reply::json(200, &body)))
    }

    /// This never reports a failure.
    pub(super) fn operation_result(&self, id: &str) -> Reply {
        let Some(operation) = self.operations.get(id) else {
            return unknown_operation();
        };
        self.outage(&operation.cluster_name).unwrap_or_else(|| {
            match self.clusters.get(&operation.cluster_key) {
                _ if operation.ended.is_none() => with_polling_hint(Reply::empty(202)),
                Some(cluster) if operation.kind != Kind::Delete => {
                    Reply::json(200, &self.view(cluster))
                }
                _ => Reply::empty(204),
            }
        })
    }

    /// The cluster that the operation works on, unless an outsider has removed it.
    fn subject(&self, id: &str) -> Option<(Kind, &Cluster)> {
        let operation = self.operations.get(id)?;
        let cluster = self.clusters.get(&operation.cluster_key)?;
        (cluster.operation.as_deref() == Some(id)).then_some((operation.kind, cluster))
    }

    fn failure(&self, kind: Kind, cluster: &Cluster) -> Option<Error> {
        let injected = self.faults.find(&cluster.name, |faults| match kind {
            Kind::Create => faults.create_failure.clone(),
            Kind::Update => faults.update_failure.clone(),
            Kind::Delete => faults.delete_failure.clone(),
        });
        match kind {
            Kind::Create => injected
                .or_else(|| self.wrong_secret(cluster))
                .or_else(|| self.domain_taken(cluster)),
            Kind::Update => injected.or_else(|| self.wrong_secret(cluster)),
            Kind::Delete => injected,
        }
    }

    fn wrong_secret(&self, cluster: &Cluster) -> Option<Error> {
        if self
            .secrets
            .accepts(cluster.client_id(), &cluster.stored_secret)?
        {
            return None;
        }
        let message = "Authorization using provided credentials failed. Please ensure that the provided application \
                       (client) id and client secret value are correct.";
        Some(
            Error::new("InvalidServicePrincipalCredentials", message)
                .target("properties.servicePrincipalProfile"),
        )
    }

    /// Only a domain without a dot is in ARO's own DNS zone, where it must be unique.
    fn domain_taken(&self, cluster: &Cluster) -> Option<Error> {
        let domain = cluster.property("/clusterProfile/domain");
        let is_taken = self
            .other_with(cluster, "/clusterProfile/domain", domain)
            .any(|other| other.login.is_some());
        let message = format!("The provided domain '{domain}' is already in use by a cluster.");
        (is_taken && !domain.contains('.')).then(|| Error::new("DuplicateDomain", &message))
    }

    fn finish(&mut self, id: &str, outcome: Result<Option<Login>, Error>) {
        let has_subject = self.subject(id).is_some();
        let Some(operation) = self.operations.get_mut(id) else {
            return;
        };
        operation.ended = Some(Timestamp::now());
        operation.error = outcome.as_ref().err().cloned();
        let Some(cluster) = self
            .clusters
            .get_mut(&operation.cluster_key)
            .filter(|_| has_subject)
        else {
            return;
        };
        cluster.operation = None;
        match outcome {
            Err(_) => {
                cluster.failed = Some(operation.kind);
                cluster.set_state("Failed");
            }
            Ok(Some(login)) => cluster.install(login),
            Ok(None) if operation.kind == Kind::Delete => {
                drop(self.clusters.remove(&operation.cluster_key))
            }
            Ok(None) => cluster.finish_update(),
        }
    }
}

async fn run(shared: Shared, id: String, name: String) {
    tokio::time::sleep(OPERATION_TIME).await;
    while lock(&shared).faults.any(&name, |faults| faults.is_held) {
        tokio::time::sleep(TICK).await;
    }
    let (verdict, hook) = {
        let state = lock(&shared);
        let subject = state.subject(&id).ok_or_else(Error::internal);
        (
            subject.and_then(|(kind, cluster)| state.failure(kind, cluster).map_or(Ok(kind), Err)),
            state.on_install.clone(),
        )
    };
    let outcome = match (verdict, hook) {
        (Err(error), _) => Err(error),
        (Ok(Kind::Create), Some(hook)) => {
            call(hook, name).await.map(Some).ok_or_else(Error::internal)
        }
        (Ok(Kind::Create), None) => Ok(Some(Login::fake(&name))),
        (Ok(_), _) => Ok(None),
    };
    lock(&shared).finish(&id, outcome);
}

/// ARO itself sends no `Retry-After`. Without one, clients sleep ten seconds between polls.
fn with_polling_hint(reply: Reply) -> Reply {
    reply.header("retry-after", "1")
}

fn unknown_operation() -> Reply {
    Error::new("NotFound", "The entity was not found.").reply(404)
}
