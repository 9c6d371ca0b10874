//! A stand-in for OLM and for the one operator that it can install, OpenShift GitOps.
//!
//! As upstream: `admin` may write Subscriptions and only read OperatorGroups; a Subscription needs
//! its catalog and exactly one OperatorGroup, for all namespaces; Argo CD's kinds do not exist
//! before the install; and the operator creates its default instance a while after OLM has reported
//! it installed. Of Argo CD there is only the verdict on an ApplicationSet's repository: one on a
//! host named `private.…` needs its CA or its host key.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use crate::hub::now;
use crate::kube::{Changes, Kube, Ref, Scope, condition, items, schemaless, text};

const SUBSCRIPTIONS: &str = "operators.coreos.com/v1alpha1";
const GROUPS: &str = "operators.coreos.com/v1";
const INSTANCES: &str = "argoproj.io/v1beta1";
const SETS: &str = "argoproj.io/v1alpha1";
const PACKAGE: &str = "openshift-gitops-operator";
const VERSION: &str = "openshift-gitops-operator.v1.20.0";
const TICK: Duration = Duration::from_millis(400);

pub(super) async fn install(kube: &Kube) -> Result<()> {
    let kinds = [
        (SUBSCRIPTIONS, "Subscription", Scope::Namespaced),
        (GROUPS, "OperatorGroup", Scope::Namespaced),
    ];
    kube.install_upstream(&kinds).await?;
    kube.install_crds(&[schemaless(
        SUBSCRIPTIONS,
        "ClusterServiceVersion",
        Scope::Namespaced,
    )])
    .await?;
    let rules = json!([
        {"apiGroups": ["operators.coreos.com"], "resources": ["subscriptions"], "verbs": ["*"]},
        {"apiGroups": ["operators.coreos.com"], "resources": ["operatorgroups", "clusterserviceversions"], "verbs": ["get", "list", "watch"]},
    ]);
    let metadata = json!({"name": "aggregate-olm", "labels": {"rbac.authorization.k8s.io/aggregate-to-admin": "true"}});
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata, "rules": rules});
    kube.apply(&role).await.map(drop)
}

pub(super) async fn run(kube: Kube) -> Result<()> {
    let mut changes = Changes::new(&kube);
    changes.watch(SUBSCRIPTIONS, "Subscription", "");
    changes.watch(GROUPS, "OperatorGroup", "");
    let (mut argo_is_served, mut has_failed) = (false, false);
    loop {
        tokio::time::sleep(TICK).await;
        // Like a real controller, it meets a failure by trying again.
        if !changes.take() && !has_failed {
            continue;
        }
        let argo_was_served = argo_is_served;
        has_failed = reconcile_all(&kube, &mut argo_is_served).await.is_err();
        if argo_is_served && !argo_was_served {
            changes.watch(INSTANCES, "ArgoCD", "");
            changes.watch(SETS, "ApplicationSet", "");
            changes.watch(
                "v1",
                "ConfigMap",
                "fieldSelector=metadata.namespace%3Dopenshift-gitops",
            );
        }
    }
}

/// One object's failure does not keep the others from their turn.
async fn reconcile_all(kube: &Kube, argo_is_served: &mut bool) -> Result<()> {
    let mut outcome = Ok(());
    for subscription in kube.list(SUBSCRIPTIONS, "Subscription").await? {
        outcome = outcome.and(reconcile(kube, &subscription, argo_is_served).await);
    }
    if *argo_is_served {
        for set in kube.list(SETS, "ApplicationSet").await? {
            outcome = outcome.and(read_repository(kube, &set).await);
        }
    }
    outcome
}

async fn reconcile(kube: &Kube, subscription: &Value, argo_is_served: &mut bool) -> Result<()> {
    if subscription["status"]["installedCSV"].is_string() {
        return create_default_instance(kube, subscription).await;
    }
    let (at, spec) = (Ref::of(subscription), &subscription["spec"]);
    let groups = kube
        .select(GROUPS, "OperatorGroup", at.namespace.as_deref(), "")
        .await?;
    let channel = text(&spec["channel"]);
    let catalog = (text(&spec["sourceNamespace"]), text(&spec["source"]));
    let resolves = catalog == ("openshift-marketplace", "redhat-operators")
        && spec["name"] == PACKAGE
        && (channel == "latest" || channel.starts_with("gitops-"));
    let mut status = if catalog.1 == "unpullable" {
        let message = "bundle unpacking failed. Reason: DeadlineExceeded, and Message: Job was active longer than specified deadline";
        json!({"conditions": [{"type": "BundleUnpackFailed", "status": "True", "reason": "BundleUnpackFailed", "message": message}]})
    } else if catalog.1 == "uninstallable" {
        let message = "error creating csv openshift-gitops-operator.v1.20.0: admission webhook denied the request";
        json!({"conditions": [{"type": "InstallPlanFailed", "status": "True", "reason": "InstallComponentFailed", "message": message}]})
    } else if !resolves {
        let message = format!(
            "constraints not satisfiable: no operators found from catalog {} in namespace {} referenced by subscription {}",
            catalog.1, catalog.0, at.name
        );
        json!({"conditions": [
            {"type": "CatalogSourcesUnhealthy", "status": "False", "reason": "AllCatalogSourcesHealthy"},
            {"type": "ResolutionFailed", "status": "True", "reason": "ConstraintsNotSatisfiable", "message": message},
        ]})
    } else if groups.len() != 1 || !items(&groups[0]["spec"]["targetNamespaces"]).is_empty() {
        json!({"state": "UpgradePending", "conditions": []})
    } else {
        if !*argo_is_served {
            let kinds = [
                (INSTANCES, "ArgoCD", Scope::Namespaced),
                (SETS, "ApplicationSet", Scope::Namespaced),
            ];
            kube.install_upstream(&kinds).await?;
            *argo_is_served = true;
        }
        let metadata = json!({"namespace": at.namespace, "name": VERSION});
        let version = json!({"apiVersion": SUBSCRIPTIONS, "kind": "ClusterServiceVersion", "metadata": metadata});
        kube.patch_status(
            &Ref::of(&kube.apply(&version).await?),
            &json!({"phase": "Succeeded", "message": null}),
        )
        .await?;
        json!({"state": "AtLatestKnown", "installedCSV": VERSION, "conditions": []})
    };
    if status
        .as_object()
        .into_iter()
        .flatten()
        .any(|(key, value)| subscription["status"][key] != *value)
    {
        status["lastUpdated"] = now().into();
        kube.patch_status(&at, &status).await?;
    }
    Ok(())
}

async fn read_repository(kube: &Kube, set: &Value) -> Result<()> {
    let (at, url) = (
        Ref::of(set),
        text(&set["spec"]["generators"][0]["git"]["repoURL"]),
    );
    let host = url
        .split(['/', '@', ':'])
        .find(|part| part.starts_with("private."));
    let data = async |name| {
        let found = kube
            .get(&Ref::namespaced(
                "v1",
                "ConfigMap",
                "openshift-gitops",
                name,
            ))
            .await?;
        anyhow::Ok(found.unwrap_or_default()["data"].take())
    };
    let error = match host {
        Some(host) if url.starts_with("https://") => data("argocd-tls-certs-cm").await?[host]
            .is_null()
            .then_some("x509: certificate signed by unknown authority"),
        Some(host) => {
            let is_known =
                text(&data("argocd-ssh-known-hosts-cm").await?["ssh_known_hosts"]).contains(host);
            (!is_known).then_some("ssh: handshake failed: knownhosts: key is unknown")
        }
        None => None,
    };
    let (status, reason, message) = match error {
        Some(error) => (
            "True",
            "ApplicationGenerationFromParamsError",
            format!("error generating params from git: {error}"),
        ),
        None => (
            "False",
            "ApplicationSetUpToDate",
            "Successfully generated parameters for all Applications".into(),
        ),
    };
    if condition(set, "ErrorOccurred")["message"] != message {
        let verdict = json!({"type": "ErrorOccurred", "status": status, "reason": reason, "message": message});
        kube.patch_status(&at, &json!({"conditions": [verdict]}))
            .await?;
    }
    Ok(())
}

/// The operator leaves alone an instance that is there before it, which then lacks all of these
/// defaults.
async fn create_default_instance(kube: &Kube, subscription: &Value) -> Result<()> {
    let mut environment = items(&subscription["spec"]["config"]["env"]).iter();
    if environment.any(|variable| {
        variable["name"] == "DISABLE_DEFAULT_ARGOCD_INSTANCE" && variable["value"] == "true"
    }) {
        return Ok(());
    }
    let instance = json!({
        "apiVersion": INSTANCES,
        "kind": "ArgoCD",
        "metadata": {"namespace": "openshift-gitops", "name": "openshift-gitops"},
        "spec": {
            "applicationSet": {},
            "sso": {"provider": "dex", "dex": {"openShiftOAuth": true}},
            "rbac": {"defaultPolicy": "", "policy": "g, cluster-admins, role:admin\n", "scopes": "[groups]"},
        },
    });
    if kube.get(&Ref::of(&instance)).await?.is_none() {
        kube.create_namespace("openshift-gitops").await?;
        tokio::time::sleep(TICK * 3).await;
        kube.create(&instance).await?;
    }
    Ok(())
}
