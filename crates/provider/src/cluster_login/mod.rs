//! ClusterLogin: the roles of groups on a cluster, and an OpenID Connect entry among its identity providers.
//!
//! The two halves do not wait for each other: a group loses its role even while the client's secret is missing.

mod oauth;
mod revision;

use serde_json::json;
use slipway_api::Reason;
use slipway_api::provider::{ClusterLogin, ClusterLoginParameters, GroupBinding, VaultEntryRef};
use slipway_clients::spoke::Session;

use self::oauth::Entry;
use super::fleet::bindings::{Bindings, RBAC, Right, check_namespaces};
use super::fleet::{Marks, target};
use super::pass::has_finalizer;
use super::{Context, Error, Kind, Observation, Readiness, State, credential};

type Cx = Context<ClusterLogin>;

/// False while a namespace or a role has yet to appear. GitOps often makes those, so `Ready` must not wait for them.
const GROUPS_BOUND: &str = "GroupsBound";

pub(super) struct ClusterLogins;

/// The writes that are due.
pub(super) struct Work {
    session: Session,
    bindings: Bindings,
    entry: Result<Entry, Error>,
}

impl Kind for ClusterLogins {
    type Resource = ClusterLogin;
    type Found = Option<Work>;
    const REVOKES: bool = true;

    fn external_name(login: &ClusterLogin) -> String {
        format!("{}#{}", login.spec.for_provider.cluster.credentials, marks(login).stem)
    }

    async fn observe(&self, cx: &mut Cx) -> Result<Observation<Self::Found>, Error> {
        let (spec, marks) = (cx.resource.spec.for_provider.clone(), marks(&cx.resource));
        if cx.is_deleting() {
            let work = match target::is_being_destroyed(cx, &spec.cluster).await {
                true => None,
                false => remains(cx).await?,
            };
            let state = if work.is_some() { State::Outdated } else { State::Absent };
            return Ok(Observation { state, readiness: Readiness::waiting(Reason::Deleting, ""), found: work });
        }
        check(&spec)?;
        let session = match target::reach(cx, &spec.cluster).await? {
            Some(session) => session,
            None if has_finalizer(&cx.resource) => return Err(credential::not_found(&spec.cluster.credentials)),
            None => return Err(target::not_there_yet(&spec.cluster)),
        };
        let bindings = Bindings::compare(&session, &marks, &Vec::from_iter(spec.groups.iter().map(right))).await?;
        cx.at_provider.bindings = i64::try_from(bindings.present).ok();
        match &bindings.obstacle {
            Some(obstacle) => cx.set_condition(GROUPS_BOUND, false, obstacle.reason, &obstacle.message),
            None => cx.remove_condition(GROUPS_BOUND),
        }
        let entry = async {
            cx.at_provider.redirect_url = match &spec.identity_provider {
                Some(provider) => {
                    session.oauth_issuer().await?.map(|url| format!("{url}/oauth2callback/{}", provider.name))
                }
                None => None,
            };
            Entry::compare(cx, &session, &marks, spec.identity_provider.as_ref()).await
        };
        let entry = entry.await;
        match entry {
            Err(error) if bindings.are_current() => Err(error),
            Ok(entry) if bindings.are_current() && entry.is_current() => {
                Ok(Observation::current(Readiness::Available, None))
            }
            entry => {
                let is_new = bindings.present == 0 && !entry.as_ref().is_ok_and(Entry::exists);
                let state = if is_new { State::Absent } else { State::Outdated };
                // A change to a login that works does not interrupt it.
                let readiness = if cx.draft.holds("Ready") {
                    Readiness::Available
                } else {
                    Readiness::waiting(Reason::Creating, "")
                };
                Ok(Observation { state, readiness, found: Some(Work { session, bindings, entry }) })
            }
        }
    }

    async fn create(&self, cx: &mut Cx, work: Self::Found) -> Result<(), Error> {
        self.update(cx, work).await
    }

    async fn update(&self, _: &mut Cx, work: Self::Found) -> Result<(), Error> {
        let Some(Work { session, bindings, entry }) = work else { return Ok(()) };
        bindings.remove_stale(&session).await?;
        let bound = bindings.add_missing(&session).await;
        entry?.write(&session).await.and(bound)
    }

    async fn delete(&self, cx: &mut Cx, work: Self::Found) -> Result<(), Error> {
        self.update(cx, work).await
    }

    fn uses_entry(login: &ClusterLogin, entry: &VaultEntryRef) -> bool {
        login.spec.for_provider.cluster.credentials == *entry
    }

    async fn maintain(&self, cx: &mut Cx) {
        revision::untie_claim(cx).await;
        credential::maintain(cx, &cx.resource.spec.for_provider.cluster.credentials.clone()).await;
    }

    async fn depart(&self, cx: &mut Cx) {
        credential::depart(cx, &cx.resource.spec.for_provider.cluster.credentials.clone()).await;
    }
}

/// What a login that is being deleted still has on the cluster.
async fn remains(cx: &Cx) -> Result<Option<Work>, Error> {
    let Some(session) = target::reach_to_remove(cx, &cx.resource.spec.for_provider.cluster).await? else {
        return Ok(None);
    };
    let marks = marks(&cx.resource);
    let bindings = Bindings::compare(&session, &marks, &[]).await?;
    let entry = Entry::compare(cx, &session, &marks, None).await;
    let is_left = bindings.present > 0 || !entry.as_ref().is_ok_and(Entry::is_current);
    Ok(is_left.then_some(Work { session, bindings, entry }))
}

fn marks(login: &ClusterLogin) -> Marks {
    Marks::of(login, login.spec.for_provider.owner.as_deref())
}

fn right(group: &GroupBinding) -> Right<'_> {
    let subject = json!({"apiGroup": RBAC, "kind": "Group", "name": group.name});
    Right { subject, role: &group.role, namespaces: group.namespaces.as_deref() }
}

fn check(spec: &ClusterLoginParameters) -> Result<(), Error> {
    for (index, group) in spec.groups.iter().enumerate() {
        check_namespaces(&format!("groups[{index}].namespaces"), group.namespaces.as_deref())?;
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
