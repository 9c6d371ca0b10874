//! RosaCluster: a cluster in Red Hat OpenShift Service on AWS, with the IAM roles that it needs.
//!
//! `create` makes the roles and asks for the cluster. Once there is one, `running` lists the steps
//! that are due, which `pools`, `upgrade`, `settings` and `sign_on` work out, and `steps` carries
//! them out. `delete` removes the roles only after the uninstall has ended.

mod admin;
mod adoption;
mod comparison;
mod create;
mod delete;
mod metric;
mod pools;
mod role_set;
mod roles;
mod running;
mod settings;
mod sign_on;
mod steps;
mod upgrade;
mod version;

use std::collections::BTreeSet;
use std::sync::Arc;

use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use slipway_api::Reason;
use slipway_api::provider::{KNOWN_CLUSTER, RosaCluster, RosaClusterParameters, SecretRef};

pub(super) use self::metric::register_metric;
pub(super) use self::version::check_version;
use super::cluster::adoption::{Adoptions, not_found};
use super::cluster::{self, ClusterObject, Problem, known, owner, remember, tags};
use crate::Error;
use crate::cloud::aws::Iam;
use crate::cloud::cluster_manager::{Call, Cluster, ClusterManager, OidcConfig};
use crate::cloud::{AwsAccount, CloudError};
use crate::runtime::{Context, ExternalClient, Observation};

type Cx = Context<RosaCluster>;
type Known = cluster::Known<KnownRosa>;

#[derive(Default)]
pub(super) struct RosaClusters {
    adoptions: Adoptions,
}

#[skip_serializing_none]
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct KnownRosa {
    /// The Red Hat organisation in which the build began. Other credentials would not see the cluster.
    organization: Option<String>,
    /// The AWS account and the prefix of the roles that this object makes, until they are removed.
    roles: Option<role_set::RoleSet>,
    /// It has no name, so it cannot be looked for.
    oidc_config: Option<OidcConfig>,
    /// The pools that this object has made, or is about to. A pool has no place for an owner mark.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pools: BTreeSet<String>,
    /// The count of first workers that was last applied.
    worker_count: Option<u32>,
    sign_on: Option<sign_on::KnownSignOn>,
    /// The digest of the trust bundle that the cluster has, which is never given back.
    trust_bundle: Option<String>,
    /// The version of the upgrade that this object has scheduled.
    upgrade: Option<String>,
    /// Whether this object has added an admin to the cluster, or is about to.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    has_added_admin: bool,
    /// Whether the cluster has been seen uninstalling, so that its absence from its organisation means that it is gone.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_uninstalling: bool,
}

pub(super) struct Plan(Next);

enum Next {
    Nothing,
    Create,
    Steps(Box<Cluster>, steps::Steps),
    Delete(delete::Deletion),
}

impl ClusterObject for RosaCluster {
    type Known = KnownRosa;

    fn external_name(&self) -> String {
        let spec = &self.spec.for_provider;
        match &spec.adopt {
            Some(adoption) => adoption.id.clone(),
            None => spec.cluster_name.clone().unwrap_or_else(|| self.name_any()),
        }
    }

    fn owner(&self) -> Option<&str> {
        self.spec.for_provider.owner.as_deref()
    }

    fn connection_secret(&self) -> &SecretRef {
        &self.spec.write_connection_secret_to_ref
    }
}

impl ExternalClient for RosaClusters {
    type Resource = RosaCluster;
    type Plan = Plan;

    const CALLS_A_CLOUD: bool = true;

    fn external_name(cluster: &RosaCluster) -> String {
        cluster.external_name()
    }

    async fn observe(&self, cx: &mut Cx) -> Result<Observation<Plan>, Error> {
        cx.at_provider.failure = None;
        let observed = if cx.is_terminating() {
            delete::observe(cx).await
        } else {
            self.observe_cluster(cx).await
        };
        observed.map_err(|problem| problem.record(&mut cx.at_provider.failure))
    }

    async fn update(&self, cx: &mut Cx, Plan(next): Plan) -> Result<(), Error> {
        // The futures of AWS's SDK are large, and a settled cluster never needs them.
        Box::pin(carry_out(cx, next))
            .await
            .map_err(|problem| problem.record(&mut cx.at_provider.failure))
    }

    async fn delete(&self, cx: &mut Cx, plan: Plan) -> Result<(), Error> {
        self.update(cx, plan).await
    }
}

impl RosaClusters {
    async fn observe_cluster(&self, cx: &mut Cx) -> Result<Observation<Plan>, Problem> {
        let (account, known) = (cx.aws().await?, known(cx)?);
        let manager = &account.cluster_manager;
        let Some(cluster) = find(cx, manager).await? else {
            running::mark_unusable(cx);
            return match (&known.id, &spec(cx).adopt) {
                (Some(id), _) => Err(cluster::missing(id)),
                (None, Some(adoption)) => Err(not_found(&adoption.id)),
                (None, None) => Ok(Observation::absent(Plan(Next::Create))),
            };
        };
        if known.id.is_none() && spec(cx).adopt.is_some() {
            adoption::adopt(cx, manager, &self.adoptions, &cluster).await?;
        } else if !is_ours(cx, &known, &cluster) {
            cx.at_provider.state = None;
            return Err(cluster::not_ours(&cluster.name));
        } else if known.id.is_none() {
            create::take_up(cx, manager, &cluster).await?;
        }
        running::observe(cx, manager, cluster).await
    }
}

fn spec(cx: &Cx) -> &RosaClusterParameters {
    &cx.resource.spec.for_provider
}

/// Reads the cluster by its id, or by its name until the id is known.
async fn find(cx: &mut Cx, manager: &impl ClusterManager) -> Result<Option<Cluster>, Problem> {
    let known = known(cx)?;
    let found = match known
        .id
        .as_ref()
        .or(spec(cx).adopt.as_ref().map(|it| &it.id))
    {
        Some(id) => manager.cluster(id).await?,
        None => {
            if let Some(earlier) = &known.cloud.organization {
                require_same(
                    "Red Hat organisation",
                    earlier,
                    &manager.organization().await?,
                )?;
            }
            manager.cluster_named(&cx.resource.external_name()).await?
        }
    };
    cx.at_provider.state = found.as_ref().map(|cluster| cluster.state_name.clone());
    Ok(found)
}

/// A cluster's tags never change, and its id is never used again.
fn is_ours(cx: &Cx, known: &Known, cluster: &Cluster) -> bool {
    known.id.is_some() || (spec(cx).adopt.is_none() && tags::is_owned_by(&cluster.tags, &owner(cx)))
}

/// Notes that something is ours before `request` makes it, because the reply may be lost. A refusal
/// takes the note back, so that what somebody else then makes under that name is not taken for ours.
async fn make_ours(
    cx: &mut Cx,
    note: impl Fn(&mut KnownRosa, bool) + Send + Sync,
    request: impl Call<()>,
) -> Result<Result<(), CloudError>, Problem> {
    remember(cx, |known| note(&mut known.cloud, true)).await?;
    let answer = request.await;
    if answer.as_ref().is_err_and(CloudError::is_refusal) {
        remember(cx, |known| note(&mut known.cloud, false)).await?;
    }
    Ok(answer)
}

/// Logs in to AWS, unless that is another account than the one that has the cluster's roles.
async fn iam(account: &AwsAccount, known: &Known) -> Result<Iam, Problem> {
    let iam = account.aws.iam().await?;
    if let Some(set) = &known.cloud.roles {
        require_same("AWS account", &set.account, &iam.caller.account)?;
    }
    Ok(iam)
}

fn require_same(what: &str, earlier: &str, now: &str) -> Result<(), Problem> {
    if earlier == now {
        return Ok(());
    }
    let cause = format!(
        "the cluster's build began in the {what} {earlier}, and the ProviderConfig now logs in to {now}"
    );
    Err(Problem::failed(Reason::AccountChanged, cause).remedy(format!(
        "put the earlier credentials back. To start again and leave behind what was made there, remove the annotation \
         {KNOWN_CLUSTER} from the RosaCluster"
    )))
}

async fn carry_out(cx: &mut Cx, next: Next) -> Result<(), Problem> {
    let account: Arc<AwsAccount> = match next {
        Next::Nothing => return Ok(()),
        _ => cx.aws().await?,
    };
    match next {
        Next::Nothing => Ok(()),
        Next::Create => create::start(cx, &account).await,
        Next::Steps(cluster, steps) => steps.carry_out(cx, &account, &cluster).await,
        Next::Delete(deletion) => deletion.carry_out(cx, &account).await,
    }
}
