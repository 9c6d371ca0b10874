//! VersionCheck: asks a cloud what an AroCluster or a RosaCluster asks before its install.
//!
//! Those kinds need their network first. This one needs nothing, so a claim hears of a wrong version
//! in seconds. It has no external resource, and never writes.

use slipway_api::provider::{NativeKind, VersionCheck};

use super::cluster::Problem;
use super::{aro_cluster, rosa_cluster};
use crate::Error;
use crate::runtime::{Context, ExternalClient, Observation, Readiness};

type Cx = Context<VersionCheck>;

pub(super) struct VersionChecks;

impl ExternalClient for VersionChecks {
    type Resource = VersionCheck;
    type Plan = ();

    const CALLS_A_CLOUD: bool = true;

    /// The name holds no part of the spec, so that any field can be corrected.
    fn external_name(_: &VersionCheck) -> String {
        "version-check".to_owned()
    }

    async fn observe(&self, cx: &mut Cx) -> Result<Observation<()>, Error> {
        cx.at_provider.failure = None;
        if cx.is_terminating() {
            return Ok(Observation::absent(()));
        }
        match ask(cx).await {
            Ok(()) => Ok(Observation::current(Readiness::Available, ())),
            Err(problem) => Err(problem.refusing().record(&mut cx.at_provider.failure)),
        }
    }

    async fn update(&self, _: &mut Cx, (): ()) -> Result<(), Error> {
        Ok(())
    }

    async fn delete(&self, _: &mut Cx, (): ()) -> Result<(), Error> {
        Ok(())
    }
}

async fn ask(cx: &Cx) -> Result<(), Problem> {
    let spec = &cx.resource.spec.for_provider;
    match spec.cluster_kind {
        NativeKind::AroCluster => {
            let location = spec.location.as_deref().ok_or_else(|| {
                Problem::invalid("location", "is not set", "name the Azure region")
            })?;
            let azure = cx.azure().await?;
            aro_cluster::check_version(&azure, location, &spec.version, &spec.operators).await
        }
        NativeKind::RosaCluster => {
            let account = cx.aws().await?;
            // The build needs this login too, and would try it only once the network is made.
            account.aws.iam().await?;
            let manager = &account.cluster_manager;
            rosa_cluster::check_version(manager, spec.channel.as_deref(), &spec.version).await
        }
    }
}
