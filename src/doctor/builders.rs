//! Which builders a hub uses, so that it is not asked for what only the other one needs.

use serde_json::Value;
use slipway_api::labels::CLUSTER_LABEL;
use slipway_api::provider::NativeKind;
use slipway_api::settings::{BuilderName, Settings, WorkspaceProvider};
use slipway_clients::hub::{Error, Fields, Lookup};
use slipway_engine::ClusterKind;
use slipway_workspace::KIND as WORKSPACE;

pub const RUNNERS: [WorkspaceProvider; 2] =
    [WorkspaceProvider::OpenTofu, WorkspaceProvider::Terraform];

/// A runner, and the name of one of its ProviderConfigs.
pub type RunnerConfig = (WorkspaceProvider, String);

/// The builder of a claim that neither adopts nor asks for anything that only one builder has.
pub fn for_new_clusters(
    kind: &dyn ClusterKind,
    input: &Value,
    merged: &Value,
    settings: &Settings,
) -> BuilderName {
    let wanted = match input["module"] {
        Value::Null => settings.builder,
        _ => BuilderName::Workspace,
    };
    kind.builder_needed_by(&merged["defaults"][kind.api().slug])
        .unwrap_or(wanted)
}

/// Whether `limits.adoptable`, which both clouds share, names a cluster of this kind.
pub fn may_adopt(kind: NativeKind, settings: &Settings) -> bool {
    // An id in Azure is a path, and one in OpenShift Cluster Manager is a single word.
    settings.limits.adoptable.iter().any(|id| match kind {
        NativeKind::AroCluster => id.starts_with('/'),
        NativeKind::RosaCluster => !id.contains('/'),
    })
}

/// What the clusters' Workspaces run with. A cluster keeps its builder when the settings change.
pub async fn of_existing_workspaces(hub: &Lookup) -> Result<Vec<RunnerConfig>, Error> {
    let mut configs = Vec::new();
    for runner in RUNNERS {
        let kind = (runner.api_version(), WORKSPACE);
        let workspaces = hub.list(kind, None, CLUSTER_LABEL).await?;
        configs.extend(workspaces.iter().map(|it| (runner, config_of(it).into())));
    }
    Ok(configs)
}

/// The name of a managed resource's ProviderConfig.
pub fn config_of(object: &Value) -> &str {
    match object["spec"]["providerConfigRef"]["name"].text() {
        "" => "default",
        name => name,
    }
}
