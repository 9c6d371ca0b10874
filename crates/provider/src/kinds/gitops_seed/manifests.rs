//! What a seed sends to its cluster, in three ManifestWorks.
//!
//! The agent applies works in no fixed order, and retries a failed work at intervals that grow to
//! 17 minutes. So each work is created only when the one before it shows that it can succeed.

use serde_json::{Value, json};
use slipway_api::provider::{GitOpsOperator, GitRepository};
use slipway_clients::acm::{Manifest, ManifestWork};

/// Installs the operator.
pub(super) const OPERATOR_WORK: &str = "slipway-gitops-operator";
/// Only checks that the operator's default Argo CD exists. An earlier write would create an Argo CD
/// with no login and no ApplicationSet controller, and the operator would leave it that way.
pub(super) const INSTANCE_WORK: &str = "slipway-gitops-instance";
/// Points Argo CD at the repository.
pub(super) const BOOTSTRAP_WORK: &str = "slipway-gitops-bootstrap";

/// Both the name and the namespace of the default Argo CD.
pub(super) const ARGO: &str = "openshift-gitops";
pub(super) const REPOSITORY_SECRET: &str = "slipway-repository";
/// The name of the package, and of the namespace, OperatorGroup and Subscription that install it.
const OPERATOR: &str = "openshift-gitops-operator";
const RBAC: &str = "rbac.authorization.k8s.io";

pub(super) const INSTALLED_CSV: &str = "installedCSV";
pub(super) const PHASE: &str = "phase";
pub(super) const MESSAGE: &str = "message";
/// The conditions with which a Subscription reports that OLM has failed.
pub(super) const RESOLUTION_FAILED: &str = "ResolutionFailed";
pub(super) const UNPACK_FAILED: &str = "BundleUnpackFailed";
pub(super) const INSTALL_PLAN_FAILED: &str = "InstallPlanFailed";
/// The condition with which an ApplicationSet reports whether Argo CD could create its
/// Applications.
pub(super) const ERROR_OCCURRED: &str = "ErrorOccurred";

pub(super) fn operator(settings: &GitOpsOperator) -> Vec<Manifest> {
    // The agent is not cluster-admin, and may only read OperatorGroups until this role is
    // aggregated into its own.
    let verbs = ["get", "list", "watch", "create", "update", "patch"];
    let rights = json!({
        "apiVersion": format!("{RBAC}/v1"),
        "kind": "ClusterRole",
        "metadata": {"name": "slipway-gitops-seed", "labels": {"open-cluster-management.io/aggregate-to-work": "true"}},
        "rules": [
            {"apiGroups": ["operators.coreos.com"], "resources": ["operatorgroups"], "verbs": verbs},
            {"apiGroups": ["argoproj.io"], "resources": ["argocds", "applicationsets"], "verbs": verbs},
        ],
    });
    let rights = Manifest::applied("clusterroles", rights);
    if settings.preinstalled {
        return vec![rights];
    }
    let metadata = json!({"namespace": OPERATOR, "name": OPERATOR});
    let namespace =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": OPERATOR}});
    // An OperatorGroup without target namespaces covers all namespaces, which is the operator's
    // only mode.
    let mut group = json!({"apiVersion": "operators.coreos.com/v1", "kind": "OperatorGroup", "metadata": metadata});
    // Without this annotation, OLM releases from before May 2026 never retry a bundle that they
    // once failed to fetch.
    group["metadata"]["annotations"] =
        json!({"operatorframework.io/bundle-unpack-min-retry-interval": "5m"});
    let subscription = json!({
        "apiVersion": "operators.coreos.com/v1alpha1",
        "kind": "Subscription",
        "metadata": metadata,
        "spec": {
            "name": OPERATOR,
            "channel": settings.channel.as_deref().unwrap_or("latest"),
            "source": settings.catalog_source.as_deref().unwrap_or("redhat-operators"),
            "sourceNamespace": settings.catalog_source_namespace.as_deref().unwrap_or("openshift-marketplace"),
        },
    });
    let subscription = Manifest::applied("subscriptions", subscription)
        .reporting(INSTALLED_CSV, ".status.installedCSV")
        .reporting_condition(RESOLUTION_FAILED)
        .reporting_condition(UNPACK_FAILED)
        .reporting_condition(INSTALL_PLAN_FAILED);
    vec![
        rights,
        Manifest::applied("namespaces", namespace),
        Manifest::applied("operatorgroups", group),
        subscription,
    ]
}

/// OLM names the `installed` ClusterServiceVersion as soon as that exists. Only its phase shows
/// whether the operator runs.
pub(super) fn instance(installed: Option<&str>) -> Vec<Manifest> {
    let version = installed.map(|name| {
        let metadata = json!({"namespace": OPERATOR, "name": name});
        let version =
            json!({"apiVersion": "operators.coreos.com/v1alpha1", "kind": "ClusterServiceVersion", "metadata": metadata});
        Manifest::observed("clusterserviceversions", version)
            .reporting(PHASE, ".status.phase")
            .reporting(MESSAGE, ".status.message")
    });
    [Manifest::observed("argocds", argo_cd())]
        .into_iter()
        .chain(version)
        .collect()
}

/// A missing Argo CD is only observed, because applying the partial manifest would create one
/// without the operator's defaults.
pub(super) fn bootstrap(repository: &GitRepository, is_argo_cd_absent: bool) -> Vec<Manifest> {
    // The controller is cluster-admin, so a default role would give control of the cluster to
    // everyone who can log in.
    let mut no_default_role = argo_cd();
    no_default_role["spec"] = json!({"rbac": {"defaultPolicy": ""}});
    let controller_is_admin = json!({
        "apiVersion": format!("{RBAC}/v1"),
        "kind": "ClusterRoleBinding",
        "metadata": {"name": "slipway-gitops-controller"},
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": ARGO, "name": format!("{ARGO}-argocd-application-controller")}],
    });
    let mut manifests = vec![
        if is_argo_cd_absent {
            Manifest::observed("argocds", argo_cd())
        } else {
            Manifest::applied("argocds", no_default_role)
        },
        Manifest::applied("clusterrolebindings", controller_is_admin),
        Manifest::applied("applicationsets", application_set(repository))
            .reporting_condition(ERROR_OCCURRED),
    ];
    // The ArgoCD object has fields for the CA bundle and the host keys, but the operator reads them
    // only when it first creates the ConfigMaps.
    let host = url::Url::parse(&repository.url)
        .ok()
        .and_then(|url| url.host_str().map(str::to_owned));
    if let Some((host, bundle)) = host.zip(repository.ca_bundle.as_ref()) {
        manifests.push(config_map("argocd-tls-certs-cm", json!({host: bundle})));
    }
    if let Some(keys) = &repository.known_hosts {
        manifests.push(config_map(
            "argocd-ssh-known-hosts-cm",
            json!({"ssh_known_hosts": keys}),
        ));
    }
    if repository.credentials_secret_ref.is_some() {
        // The work holds only the Secret's name. The agent then reports its loss, so the provider
        // does not have to log in to the cluster on every reconcile.
        manifests.push(Manifest::observed("secrets", repository_secret()));
    }
    manifests
}

/// Whether a bootstrap work was written for a cluster whose Argo CD was missing.
pub(super) fn leaves_argo_cd_alone(bootstrap: &ManifestWork) -> bool {
    bootstrap["spec"]["workload"]["manifests"][0] == argo_cd()
}

/// The Secret's identity, without its data.
pub(super) fn repository_secret() -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": ARGO, "name": REPOSITORY_SECRET}})
}

fn config_map(name: &str, data: Value) -> Manifest {
    let metadata =
        json!({"namespace": ARGO, "name": name, "labels": {"app.kubernetes.io/part-of": "argocd"}});
    Manifest::applied(
        "configmaps",
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}),
    )
}

fn argo_cd() -> Value {
    json!({"apiVersion": "argoproj.io/v1beta1", "kind": "ArgoCD", "metadata": {"namespace": ARGO, "name": ARGO}})
}

fn application_set(repository: &GitRepository) -> Value {
    let (url, revision) = (
        &repository.url,
        repository.revision.as_deref().unwrap_or("HEAD"),
    );
    let folders = match repository.path.trim_end_matches('/') {
        "." => "*".into(),
        path => format!("{path}/*"),
    };
    json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ApplicationSet",
        "metadata": {"namespace": ARGO, "name": "slipway"},
        "spec": {
            "goTemplate": true,
            "goTemplateOptions": ["missingkey=error"],
            "generators": [{"git": {"repoURL": url, "revision": revision, "directories": [{"path": folders}]}}],
            // Without this, removing an Application removes its workloads, and a wrong path would
            // remove them all.
            "syncPolicy": {"preserveResourcesOnDeletion": true},
            "template": {
                "metadata": {"name": "{{.path.basenameNormalized}}"},
                "spec": {
                    "project": "default",
                    "source": {"repoURL": url, "targetRevision": revision, "path": "{{.path.path}}"},
                    "destination": {"server": "https://kubernetes.default.svc"},
                    "syncPolicy": {
                        "automated": {"prune": true, "selfHeal": true},
                        // Folders sync in parallel, so one may need a CRD that another has not
                        // installed yet.
                        "retry": {"limit": 20, "backoff": {"duration": "10s", "factor": 2, "maxDuration": "5m"}},
                    },
                },
            },
        },
    })
}
