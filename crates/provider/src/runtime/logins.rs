//! Tries a ProviderConfig's logins to the clouds, so that a wrong one shows before a cluster needs it.

use slipway_api::provider::{AWS_LOGIN, AZURE_LOGIN, CLUSTER_MANAGER_LOGIN, ProviderConfig};

use super::dependencies::Dependent;
use crate::Error;
use crate::cloud::CloudError;
use crate::cloud::cluster_manager::ClusterManager;
use crate::shared::Shared;

/// A condition's type, and the result for it. The result is `None` if there is no such login.
pub(super) type Check = (&'static str, Option<Result<String, Error>>);

/// The clients keep a login that has worked, so most calls make no request.
pub(super) async fn check(
    shared: &Shared,
    config: &ProviderConfig,
    reader: &Dependent,
) -> [Check; 3] {
    let failed = |error: CloudError| Error::failed(error.reason(), error.message);
    let azure = async {
        let azure = shared.azure(config, reader).await?;
        azure.check().await.map_err(failed)?;
        Ok(format!(
            "logged in to the subscription {}",
            azure.subscription()
        ))
    };
    let aws = async {
        let iam = shared
            .aws(config, reader)
            .await?
            .aws
            .iam()
            .await
            .map_err(failed)?;
        Ok(format!("logged in to the account {}", iam.caller.account))
    };
    let cluster_manager = async {
        let organization = shared
            .aws(config, reader)
            .await?
            .cluster_manager
            .organization()
            .await
            .map_err(failed)?;
        Ok(format!("logged in to the organisation {organization}"))
    };
    let (has_azure, has_aws) = (config.spec.azure.is_some(), config.spec.aws.is_some());
    let (azure, aws, cluster_manager) = tokio::join!(
        async { if has_azure { Some(azure.await) } else { None } },
        async { if has_aws { Some(aws.await) } else { None } },
        async {
            if has_aws {
                Some(cluster_manager.await)
            } else {
                None
            }
        },
    );
    [
        (AZURE_LOGIN, azure),
        (AWS_LOGIN, aws),
        (CLUSTER_MANAGER_LOGIN, cluster_manager),
    ]
}
