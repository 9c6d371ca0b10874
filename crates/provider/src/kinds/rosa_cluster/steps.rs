//! The writes that are due on a ROSA cluster.

use slipway_api::Reason;
use slipway_api::provider::RosaProxy;

use super::role_set::RoleSet;
use super::{Cx, KnownRosa, admin, iam, make_ours, pools, roles, settings, sign_on, upgrade};
use crate::cloud::AwsAccount;
use crate::cloud::cluster_manager::{
    Cluster, ClusterManager, IdentityProvider, Ingress, OidcConfig, Pool,
};
use crate::kinds::cluster::{Problem, known, remember};

pub(super) enum Step {
    Protect(bool),
    MakePrivate(Ingress),
    AddAdmin,
    SyncRoles(RoleSet, OidcConfig),
    SetChannel(String),
    SetBillingAccount(String),
    SetProxy(RosaProxy),
    /// Removes the provider that is given, and adds the one of the spec, if there is one.
    ReplaceSignOn(Option<IdentityProvider>),
    CreatePool(Pool),
    /// It holds the pool as it is, and as it should be.
    UpdatePool(Box<[Pool; 2]>),
    DeletePool(String),
    /// It holds the new count, and each pool as it is and as it should be.
    ScaleFirstWorkers(u32, Vec<[Pool; 2]>),
    Upgrade(upgrade::Request),
}

/// The steps in their order, and what stands in the way of others.
#[derive(Default)]
pub(super) struct Steps {
    due: Vec<Step>,
    problems: Vec<Problem>,
}

impl Steps {
    pub fn push(&mut self, step: Step) {
        self.due.push(step);
    }

    pub fn report(&mut self, problem: impl Into<Option<Problem>>) {
        self.problems.extend(problem.into());
    }

    pub fn is_empty(&self) -> bool {
        self.due.is_empty() && self.problems.is_empty()
    }

    pub fn changes_channel(&self) -> bool {
        self.due
            .iter()
            .any(|step| matches!(step, Step::SetChannel(_)))
    }

    /// What the steps would change, as sentences.
    pub fn differences(&self) -> impl Iterator<Item = String> {
        let steps = self
            .due
            .iter()
            .map(|step| format!("the claim or the object would {}", step.describe()));
        steps.chain(
            self.problems
                .iter()
                .map(|problem| problem.cause().to_owned()),
        )
    }

    /// A step that is refused does not hold up the others. The first problem is the one that is reported.
    pub async fn carry_out(
        self,
        cx: &mut Cx,
        account: &AwsAccount,
        cluster: &Cluster,
    ) -> Result<(), Problem> {
        let mut problems = Vec::new();
        for step in self.due {
            // A pool may be deleted to make way for one that is refused, and its pods would have nowhere to go.
            let mut all = problems.iter().chain(&self.problems);
            if matches!(step, Step::DeletePool(_)) && all.any(|it| !it.pools.is_empty()) {
                continue;
            }
            match step.carry_out(cx, account, cluster).await {
                Ok(()) => cx.event(
                    Reason::UpdatedExternalResource,
                    format!("asked ROSA to {}", step.describe()),
                ),
                Err(problem) if problem.affects_account() => return Err(problem),
                Err(problem) => problems.push(problem),
            }
        }
        problems.extend(self.problems);
        let pools = problems
            .iter()
            .flat_map(|problem| problem.pools.clone())
            .collect();
        problems
            .into_iter()
            .next()
            .map_or(Ok(()), |first| Err(first.of_pools(pools)))
    }
}

impl Step {
    /// Completes "asked ROSA to ...".
    fn describe(&self) -> String {
        match self {
            Self::Protect(true) => "protect the cluster from deletion".to_owned(),
            Self::Protect(false) => "lift the cluster's deletion protection".to_owned(),
            Self::MakePrivate(_) => "make the routes private".to_owned(),
            Self::AddAdmin => "add an admin, because no admin's password is known".to_owned(),
            Self::SyncRoles(..) => "keep using its IAM roles, which now match the spec".to_owned(),
            Self::SetChannel(channel) => format!("change the channel to {channel}"),
            Self::SetBillingAccount(account) => format!("change the billingAccount to {account}"),
            Self::SetProxy(_) => "change the proxy".to_owned(),
            Self::ReplaceSignOn(_) => "change the identity provider for sign-on".to_owned(),
            Self::CreatePool(pool) => format!("create the pool {}", pool.name),
            Self::UpdatePool(pools) => format!("change the pool {}", pools[0].name),
            Self::DeletePool(name) => format!("delete the pool {name}"),
            Self::ScaleFirstWorkers(count, _) => format!("scale the first workers to {count}"),
            Self::Upgrade(request) => request.describe(),
        }
    }

    async fn carry_out(
        &self,
        cx: &mut Cx,
        account: &AwsAccount,
        cluster: &Cluster,
    ) -> Result<(), Problem> {
        let (manager, id) = (&account.cluster_manager, &cluster.id);
        match self {
            Self::Protect(is_protected) => manager.set_protection(id, *is_protected).await?,
            Self::MakePrivate(ingress) => manager.make_private(id, ingress).await?,
            Self::AddAdmin => admin::add(cx, manager, cluster).await?,
            Self::SyncRoles(set, oidc) => {
                let iam = iam(account, &known(cx)?).await?;
                roles::sync(cx, &iam, manager, set, oidc).await?;
            }
            Self::SetChannel(channel) => {
                manager.set_channel(id, channel).await.map_err(|error| {
                    Problem::if_rejected(error, |it| {
                        it.remedy("name a channel that `rosa describe cluster` offers")
                            .at("channel")
                    })
                })?
            }
            Self::SetBillingAccount(billed) => manager.set_billing_account(id, billed).await?,
            Self::SetProxy(proxy) => settings::set_proxy(cx, manager, id, proxy).await?,
            Self::ReplaceSignOn(old) => sign_on::replace(cx, manager, id, old.as_ref()).await?,
            Self::CreatePool(pool) => {
                let note = |known: &mut KnownRosa, is_ours: bool| {
                    known.pools.remove(&pool.name);
                    known.pools.extend(is_ours.then(|| pool.name.clone()));
                };
                make_ours(cx, note, manager.create_pool(cluster, pool))
                    .await?
                    .map_err(|error| pools::refused(&pool.name, error))?;
            }
            Self::UpdatePool(change) => {
                let [old, new] = &**change;
                manager
                    .update_pool(id, old, new)
                    .await
                    .map_err(|error| pools::refused(&new.name, error))?;
            }
            Self::DeletePool(name) => manager
                .delete_pool(id, name)
                .await
                .map_err(pools::not_deleted)?,
            Self::ScaleFirstWorkers(count, changes) => {
                for [old, new] in changes {
                    manager.update_pool(id, old, new).await.map_err(|error| {
                        Problem::if_rejected(error, |it| {
                            it.remedy("choose a count that ROSA accepts")
                                .at("workers.count")
                        })
                    })?;
                }
                remember(cx, |known| known.cloud.worker_count = Some(*count)).await?;
            }
            Self::Upgrade(request) => request.carry_out(cx, manager, id).await?,
        }
        Ok(())
    }
}
