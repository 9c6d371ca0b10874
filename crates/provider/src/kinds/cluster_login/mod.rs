//! ClusterLogin: the roles of groups on a cluster, and an OpenID Connect entry among its identity
//! providers.
//!
//! The two parts do not wait for each other. A group loses its role even while the client's secret
//! is missing.

mod oauth;
mod revision;

use serde_json::json;
use slipway_api::Reason;
use slipway_api::provider::{
    ClusterLogin, ClusterLoginParameters, GroupBinding, IdentityProvider, VaultEntryRef,
};
use slipway_clients::spoke::Session;

use self::oauth::OAuthPlan;
use crate::Error;
use crate::runtime::{
    Context, ExternalClient, ExternalState, Observation, Readiness, has_finalizer,
};
use crate::spoke::bindings::{Bindings, RBAC, Right, check_namespaces};
use crate::spoke::credential::{self, UsesEntry};
use crate::spoke::{Marks, target};

type Cx = Context<ClusterLogin>;

/// The condition that is false while a namespace or a role does not exist yet. GitOps often creates
/// those later, so `Ready` must not wait for them.
const GROUPS_BOUND: &str = "GroupsBound";

pub(super) struct ClusterLogins;

/// The writes that are due.
pub(super) struct LoginPlan {
    session: Session,
    bindings: Bindings,
    oauth: Result<OAuthPlan, Error>,
}

impl ExternalClient for ClusterLogins {
    type Resource = ClusterLogin;
    type Plan = Option<LoginPlan>;
    const REVOKES_ACCESS: bool = true;

    fn external_name(login: &ClusterLogin) -> String {
        format!(
            "{}#{}",
            login.spec.for_provider.cluster.credentials,
            marks(login).stem
        )
    }

    async fn observe(&self, cx: &mut Cx) -> Result<Observation<Self::Plan>, Error> {
        if cx.is_terminating() {
            let plan = plan_removal(cx).await?;
            let state = if plan.is_some() {
                ExternalState::Outdated
            } else {
                ExternalState::Absent
            };
            return Ok(Observation {
                state,
                readiness: Readiness::waiting(Reason::Deleting, ""),
                plan,
            });
        }
        let spec = cx.resource.spec.for_provider.clone();
        check(&spec)?;
        let session = match target::connect(cx, &spec.cluster).await? {
            Some(session) => session,
            None if has_finalizer(&cx.resource) => {
                return Err(credential::not_found(&spec.cluster.credentials));
            }
            None => return Err(target::waiting_for_cluster(&spec.cluster)),
        };
        let bindings = observe_bindings(cx, &session, &spec.groups).await?;
        match observe_oauth(cx, &session, spec.identity_provider.as_ref()).await {
            Err(error) if bindings.are_current() => Err(error),
            Ok(oauth) if bindings.are_current() && oauth.is_current() => {
                Ok(Observation::current(Readiness::Available, None))
            }
            oauth => {
                let is_new = bindings.present == 0 && !oauth.as_ref().is_ok_and(OAuthPlan::exists);
                let state = if is_new {
                    ExternalState::Absent
                } else {
                    ExternalState::Outdated
                };
                // A working login stays usable while it is changed.
                let readiness = if cx.conditions.is_true("Ready") {
                    Readiness::Available
                } else {
                    Readiness::waiting(Reason::Creating, "")
                };
                Ok(Observation {
                    state,
                    readiness,
                    plan: Some(LoginPlan {
                        session,
                        bindings,
                        oauth,
                    }),
                })
            }
        }
    }

    async fn update(&self, _: &mut Cx, plan: Self::Plan) -> Result<(), Error> {
        let Some(LoginPlan {
            session,
            bindings,
            oauth,
        }) = plan
        else {
            return Ok(());
        };
        bindings.remove_stale(&session).await?;
        let bound = bindings.add_missing(&session).await;
        oauth?.write(&session).await.and(bound)
    }

    async fn delete(&self, cx: &mut Cx, plan: Self::Plan) -> Result<(), Error> {
        self.update(cx, plan).await
    }

    async fn maintain(&self, cx: &mut Cx) {
        revision::unpin_claim(cx).await;
        credential::maintain(cx, &cluster_entry(cx)).await;
    }

    async fn on_deleted(&self, cx: &mut Cx) {
        credential::remove_if_last_user(cx, &cluster_entry(cx)).await;
    }
}

impl UsesEntry for ClusterLogin {
    fn uses_entry(&self, entry: &VaultEntryRef) -> bool {
        self.spec.for_provider.cluster.credentials == *entry
    }
}

fn cluster_entry(cx: &Cx) -> VaultEntryRef {
    cx.resource.spec.for_provider.cluster.credentials.clone()
}

async fn observe_bindings(
    cx: &mut Cx,
    session: &Session,
    groups: &[GroupBinding],
) -> Result<Bindings, Error> {
    let rights: Vec<_> = groups.iter().map(right).collect();
    let bindings = Bindings::compare(session, &marks(&cx.resource), &rights).await?;
    cx.at_provider.bindings = i64::try_from(bindings.present).ok();
    match &bindings.obstacle {
        Some(obstacle) => cx.set_condition(GROUPS_BOUND, false, obstacle.reason, &obstacle.message),
        None => cx.remove_condition(GROUPS_BOUND),
    }
    Ok(bindings)
}

async fn observe_oauth(
    cx: &mut Cx,
    session: &Session,
    provider: Option<&IdentityProvider>,
) -> Result<OAuthPlan, Error> {
    cx.at_provider.redirect_url = match provider {
        Some(provider) => session
            .oauth_issuer()
            .await?
            .map(|url| format!("{url}/oauth2callback/{}", provider.name)),
        None => None,
    };
    OAuthPlan::compare(cx, session, &marks(&cx.resource), provider).await
}

/// The writes that remove a terminating login from its cluster. Returns `None` if nothing is left.
async fn plan_removal(cx: &Cx) -> Result<Option<LoginPlan>, Error> {
    let cluster = &cx.resource.spec.for_provider.cluster;
    if target::is_being_destroyed(cx, cluster).await {
        return Ok(None);
    }
    let Some(session) = target::connect_for_removal(cx, cluster).await? else {
        return Ok(None);
    };
    let marks = marks(&cx.resource);
    let bindings = Bindings::compare(&session, &marks, &[]).await?;
    let oauth = OAuthPlan::compare(cx, &session, &marks, None).await;
    let is_left = bindings.present > 0 || !oauth.as_ref().is_ok_and(OAuthPlan::is_current);
    Ok(is_left.then_some(LoginPlan {
        session,
        bindings,
        oauth,
    }))
}

fn marks(login: &ClusterLogin) -> Marks {
    Marks::of(login, login.spec.for_provider.owner.as_deref())
}

fn right(group: &GroupBinding) -> Right<'_> {
    let subject = json!({"apiGroup": RBAC, "kind": "Group", "name": group.name});
    Right {
        subject,
        role: &group.role,
        namespaces: group.namespaces.as_deref(),
    }
}

fn check(spec: &ClusterLoginParameters) -> Result<(), Error> {
    for (index, group) in spec.groups.iter().enumerate() {
        check_namespaces(
            &format!("groups[{index}].namespaces"),
            group.namespaces.as_deref(),
        )?;
        if group.name.starts_with("system:") {
            let message = format!(
                "spec.forProvider.groups[{index}].name is one of Kubernetes' own groups, some of which hold everyone; \
                 name a group of the identity provider"
            );
            return Err(Error::refused(Reason::InvalidSpec, message));
        }
    }
    Ok(())
}
