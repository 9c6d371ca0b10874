//! FleetRegistration: a ManagedCluster, imported with credentials read back from Vault.
//!
//! A registered cluster is observed and detached through the hub alone, so neither a sealed Vault nor a dead cluster
//! can disturb that. They are contacted when the hub needs credentials, and to keep the provider's own.

mod import;
mod metadata;

use std::time::Instant;

use futures::stream::BoxStream;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::runtime::reflector::Store;
use serde_json::{Value, json};
use slipway_api::Reason;
use slipway_api::provider::{
    FleetRegistration, FleetRegistrationObservation, FleetRegistrationParameters, OWNER_MARK, SecretRef, VaultEntryRef,
};
use slipway_clients::acm::{self, Hub, Import, ManagedCluster, Object, Product};
use slipway_clients::hub::{Fields, contains};

use self::import::{Need, Reimport};
use self::metadata::{HANDED_OVER_AT, LOCAL_CLUSTER, REIMPORT};
use super::credential::{self, Logins};
use super::fleet::{self, Pacing, unless_raced};
use super::{Context, Error, Kind, Observation, Readiness};

type Cx = Context<FleetRegistration>;

#[derive(Default)]
pub struct FleetRegistrations {
    pacing: Pacing,
}

/// Our ManagedCluster, and the writes that it is due.
pub struct Registration {
    cluster: ManagedCluster,
    /// The import Secret, whoever's it is.
    secret: Option<Object>,
    patch: Option<Value>,
    /// The add-ons as they should be and as they are, if those differ.
    addons: Option<(Object, Option<Object>)>,
    need: Need,
}

impl Kind for FleetRegistrations {
    type Resource = FleetRegistration;
    type Found = Option<Registration>;

    fn external_name(resource: &FleetRegistration) -> String {
        resource.spec.for_provider.cluster_name.clone()
    }

    fn adopts(registration: &FleetRegistration) -> bool {
        registration.spec.for_provider.adopt || registration.spec.for_provider.adopt_from.is_some()
    }

    async fn observe(&self, cx: &mut Cx) -> Result<Observation<Self::Found>, Error> {
        let (hub, spec, owner) = inputs(cx);
        let name = spec.cluster_name.as_str();
        if !cx.is_deleting() && !cx.is_observe_only() {
            metadata::check(&spec)?;
        }
        // The Secret is read first. The hub records that it has used one before deleting it, so in this order a
        // Secret that was used never looks like one that is missing.
        let secret =
            cx.secret(&SecretRef { namespace: name.into(), name: ManagedCluster::IMPORT_SECRET.into() }).await?;
        let secret = secret.map(|secret| Object::new(acm::SECRET, json!(secret)));
        let cluster = ManagedCluster::get(&hub, name).await?;
        let is_ours = |cluster: &ManagedCluster| cluster.owner() == Some(&owner);
        let Some(cluster) = cluster.filter(|cluster| is_ours(cluster) || !cx.is_deleting()) else {
            self.pacing.reset(name);
            cx.at_provider = FleetRegistrationObservation::default();
            return Ok(Observation::absent(None));
        };
        if !is_ours(&cluster) && !cx.is_observe_only() {
            may_adopt(&spec, &cluster)?;
        }
        cx.at_provider.cluster_name = Some(name.into());
        cx.at_provider.cluster_set = cluster.label(ManagedCluster::SET_LABEL).map(Into::into);

        let readiness = import::readiness(&cluster);
        let mut found = Registration { cluster, secret, patch: None, addons: None, need: Need::Nothing };
        if cx.is_deleting() {
            return Ok(Observation::current(readiness, Some(found)));
        }
        if found.cluster.is_terminating() {
            let message = format!("{} was deleted on the hub, and is registered anew once it is gone", found.cluster);
            return Ok(Observation::current(Readiness::waiting(Reason::Detaching, message), Some(found)));
        }
        check_cluster_set(cx, &hub, spec.cluster_set.as_deref()).await;
        self.plan(cx, &mut found).await?;
        let settled = found.patch.is_none() && found.addons.is_none() && found.need == Need::Nothing;
        let observation = if settled { Observation::current } else { Observation::outdated };
        Ok(observation(readiness, Some(found)))
    }

    async fn create(&self, cx: &mut Cx, _: Self::Found) -> Result<(), Error> {
        let (hub, spec, owner) = inputs(cx);
        can_import(hub.product().await?)?;
        namespace_is_free(&hub, &spec.cluster_name).await?;
        // Nothing appears on the hub until Vault has given back a login that works.
        let logins = Logins::require(cx, &spec.credentials).await?;
        logins.connect(cx).await.map_err(|error| import::first_login_failed(error, age(cx)))?;
        // Logging in takes time, and the hub would adopt a namespace that was made meanwhile.
        namespace_is_free(&hub, &spec.cluster_name).await?;
        Ok(hub.create(&metadata::new_cluster(&spec, &owner)).await?)
    }

    async fn update(&self, cx: &mut Cx, found: Self::Found) -> Result<(), Error> {
        let Some(mut found) = found else { return Ok(()) };
        let (hub, spec, owner) = inputs(cx);
        if let Some(patch) = found.patch.take() {
            if found.cluster.owner() != Some(&owner) {
                cx.note_adoption().await?;
            }
            let Some(patched) = unless_raced(hub.patch(&found.cluster.0, patch).await)? else { return Ok(()) };
            if found.cluster.owner() != Some(&owner) {
                cx.event(Reason::Adopted, format!("took over {patched}"));
            }
            found.cluster = ManagedCluster(patched);
        }
        match &found.addons {
            Some((wanted, None)) => drop(unless_raced(hub.create(wanted).await)?),
            Some((wanted, Some(existing))) => drop(unless_raced(hub.patch(existing, wanted.json().clone()).await)?),
            None => {}
        }
        match (found.need, &found.secret) {
            (Need::RemoveSecret, Some(secret)) => {
                hub.delete(secret).await?;
                cx.event(Reason::CredentialsRemoved, format!("removed {secret}, which the hub will not use"));
            }
            (Need::Nothing | Need::RemoveSecret, _) => {}
            (_, Some(secret)) if !holds_ours(&spec, &owner, secret) => {
                let message = format!("{secret} was put there by someone else; delete it to let the import go on");
                return Err(Error::failed(Reason::ImportSecretNotOurs, message));
            }
            _ => self.hand_over(cx, &found).await?,
        }
        Ok(())
    }

    async fn delete(&self, cx: &mut Cx, found: Self::Found) -> Result<(), Error> {
        let Some(Registration { cluster, secret, .. }) = found else { return Ok(()) };
        let (hub, spec, owner) = inputs(cx);
        // The hub may keep the namespace, and the credentials must not stay in it.
        if let Some(secret) = secret.filter(|secret| holds_ours(&spec, &owner, secret)) {
            hub.delete(&secret).await?;
        }
        if !cluster.is_terminating() {
            return Ok(hub.delete(&cluster.0).await?);
        }
        let works = hub.names(acm::MANIFEST_WORK, &spec.cluster_name).await?;
        Err(Error::waiting(Reason::Detaching, detaching(&cluster, &works)))
    }

    fn uses_entry(registration: &FleetRegistration, entry: &VaultEntryRef) -> bool {
        registration.spec.for_provider.credentials == *entry
    }

    async fn maintain(&self, cx: &mut Cx) {
        // Until there is a ManagedCluster, the admin login has never worked.
        if cx.at_provider.cluster_name.is_some() {
            credential::maintain(cx, &cx.resource.spec.for_provider.credentials.clone()).await;
        }
    }

    async fn depart(&self, cx: &mut Cx) {
        credential::depart(cx, &cx.resource.spec.for_provider.credentials.clone()).await;
    }

    fn wakes(&self, kube: &kube::Client, objects: &Store<FleetRegistration>) -> BoxStream<'static, String> {
        fleet::about(Hub::new(kube).changed_clusters(), objects, |object| &object.spec.for_provider.cluster_name)
    }
}

impl FleetRegistrations {
    /// Fills in the writes that are due.
    async fn plan(&self, cx: &mut Cx, found: &mut Registration) -> Result<(), Error> {
        let (hub, spec, owner) = inputs(cx);
        let (name, cluster) = (spec.cluster_name.as_str(), &found.cluster);
        found.patch = metadata::patch(&spec, &owner, cluster);

        let addons = hub.get(acm::ADDON_CONFIG, Some(name), name).await?;
        let product = if addons.is_some() { Some(Product::Acm) } else { hub.product().await? };
        cx.at_provider.hub = product.map(|product| product.name().into());
        let wanted = acm::addon_config(name, spec.addons.unwrap_or_default());
        let current = addons.as_ref().is_some_and(|addons| contains(addons.json(), wanted.json()));
        found.addons = (product == Some(Product::Acm) && !current).then_some((wanted, addons));

        let secret = found.secret.as_ref().filter(|secret| holds_ours(&spec, &owner, secret));
        let mut reimport = spec.reimport.as_deref().map(|request| Reimport {
            request,
            is_recorded_as_done: cx.at_provider.reimported.as_deref() == Some(request),
            has_failed: cx.draft.reason(REIMPORTED) == Some(Reason::ImportFailed),
        });
        if let Some(reimport) = reimport.as_mut().filter(|_| secret.is_none()) {
            look_for_hidden_failure(cx, &hub, cluster, reimport).await?;
        }
        let need = import::need(cluster, secret, reimport, Timestamp::now());
        match need {
            Need::Nothing | Need::RemoveSecret if reimport.is_some_and(|it| !it.has_succeeded(cluster)) => {
                if cluster.import() == Import::Applied {
                    cx.remove_condition(REIMPORTED);
                }
            }
            Need::Nothing | Need::RemoveSecret => {
                cx.at_provider.reimported = cluster.annotation(REIMPORT).map(Into::into);
                cx.remove_condition(REIMPORTED);
            }
            Need::Credentials => can_import(product)?,
            Need::StartReimport | Need::ContinueReimport => {
                can_import(product)?;
                // Ready cannot say this: a cluster that is available stays Ready throughout.
                match cluster.import() {
                    Import::Failed(why) => {
                        cx.set_condition(REIMPORTED, false, Reason::ImportFailed, import::failure(why))
                    }
                    Import::Retrying(why) => {
                        cx.set_condition(REIMPORTED, false, Reason::ImportFailed, import::retrying(why))
                    }
                    _ if need == Need::StartReimport => cx.remove_condition(REIMPORTED),
                    // The hub overwrites a failure with the old success, which must not hide it.
                    _ => {}
                }
            }
        }
        let paced = matches!(need, Need::Credentials | Need::ContinueReimport);
        if !paced && cluster.is_available() {
            self.pacing.reset(name);
        }
        let pause = self.pacing.pause_left(name, Instant::now()).filter(|_| paced);
        if let Some(next) = pause.and_then(|pause| Timestamp::now().checked_add(pause).ok()) {
            cx.wake_at(next);
        }
        found.need = if pause.is_some() { Need::Nothing } else { need };

        // The hub makes the namespace a moment after the ManagedCluster, and changes its status when it has.
        let writes_there = found.addons.is_some() || found.need != Need::Nothing;
        if writes_there && hub.get(acm::NAMESPACE, None, name).await?.is_none_or(|namespace| namespace.is_terminating())
        {
            (found.addons, found.need) = (None, Need::Nothing);
        }
        Ok(())
    }

    /// Gives the hub credentials that have just been read from Vault and proved on the cluster.
    async fn hand_over(&self, cx: &mut Cx, found: &Registration) -> Result<(), Error> {
        let (hub, spec, owner) = inputs(cx);
        let logins = Logins::require(cx, &spec.credentials).await?;
        if found.need == Need::StartReimport || matches!(found.cluster.import(), Import::Failed(_)) {
            logins.forget(cx);
        }
        let kubeconfig = match logins.lend(cx).await {
            Err(error) if found.need == Need::Credentials => return Err(import::first_login_failed(error, age(cx))),
            kubeconfig => kubeconfig?,
        };

        let reimport = spec.reimport.as_deref().filter(|_| found.need != Need::Credentials);
        let mut annotations = json!({OWNER_MARK: owner});
        if let Some(request) = reimport {
            annotations[REIMPORT] = request.into();
        }
        let wanted = acm::import_secret(&spec.cluster_name, annotations, &kubeconfig);
        let unchanged = found.secret.as_ref().is_some_and(|secret| contains(secret.json(), wanted.json()));
        if !unchanged {
            let written = match &found.secret {
                Some(secret) => hub.patch(secret, wanted.json().clone()).await.map(drop),
                None => hub.create(&wanted).await,
            };
            let Some(()) = unless_raced(written)? else { return Ok(()) };
            let message = format!("gave the hub a login from Vault to import the cluster of {} with", spec.credentials);
            cx.event(Reason::CredentialsHandedOver, message);
        }
        if found.secret.is_none() && cx.draft.reason(REIMPORTED) == Some(Reason::ImportFailed) {
            let failure = cx.draft.message(REIMPORTED).to_owned();
            cx.set_condition(REIMPORTED, false, Reason::ImportRetrying, failure);
        }
        if let Some(request) = reimport {
            let mut force = json!({"metadata": {"annotations": {REIMPORT: request}}});
            // Until an import is done the Secret is enough, and the annotation would start a second import beside it.
            if found.cluster.import() == Import::Done {
                force["metadata"]["annotations"][ManagedCluster::IMMEDIATE_IMPORT] = "".into();
            }
            if found.cluster.has_joined() {
                force["metadata"]["annotations"][HANDED_OVER_AT] =
                    found.cluster.json()["metadata"]["resourceVersion"].clone();
            }
            // An older hub is importing already, and has changed the object since it was read.
            let cluster = ManagedCluster::get(&hub, &spec.cluster_name).await?;
            let unforced = cluster.filter(|now| now.owner() == Some(&owner) && !contains(now.json(), &force));
            if let Some(cluster) = unforced {
                unless_raced(hub.patch(&cluster.0, force).await)?;
            }
        }
        self.pacing.attempted(&spec.cluster_name, Instant::now());
        Ok(())
    }
}

/// The condition that appears while a re-import is failing.
const REIMPORTED: &str = "Reimported";

/// An older hub shows a failure for less time than a pass takes, so the cluster's past states are read too.
async fn look_for_hidden_failure(
    cx: &mut Cx,
    hub: &Hub,
    cluster: &ManagedCluster,
    reimport: &mut Reimport<'_>,
) -> Result<(), Error> {
    let is_in_doubt = cluster.annotation(REIMPORT) == Some(reimport.request)
        && !reimport.has_failed
        && !reimport.is_confirmed(cluster);
    let Some(version) = cluster.annotation(HANDED_OVER_AT).filter(|_| is_in_doubt) else { return Ok(()) };
    let states = hub.cluster_history(&cx.resource.spec.for_provider.cluster_name, version).await?;
    let outcome = import::outcome(&states);
    if let Some(Import::Failed(why)) = outcome {
        cx.set_condition(REIMPORTED, false, Reason::ImportFailed, import::failure(why));
    }
    reimport.has_failed = matches!(outcome, None | Some(Import::Failed(_)));
    Ok(())
}

/// The hub accepts a cluster into a set that does not exist.
async fn check_cluster_set(cx: &mut Cx, hub: &Hub, set: Option<&str>) {
    const FOUND: &str = "ClusterSetFound";
    match set {
        Some(set) if hub.lacks_cluster_set(set).await => {
            let message =
                format!("the hub has no ManagedClusterSet {set}, so no placement selects the cluster; create it");
            cx.set_condition(FOUND, false, Reason::ClusterSetNotFound, message);
        }
        _ => cx.remove_condition(FOUND),
    }
}

fn inputs(cx: &Cx) -> (Hub, FleetRegistrationParameters, String) {
    let spec = &cx.resource.spec.for_provider;
    (Hub::new(&cx.kube), spec.clone(), cx.owner(spec.owner.as_deref()))
}

fn age(cx: &Cx) -> SignedDuration {
    let created = cx.resource.metadata.creation_timestamp.as_ref();
    created.map_or(SignedDuration::MAX, |created| Timestamp::now().duration_since(created.0))
}

fn holds_ours(spec: &FleetRegistrationParameters, owner: &str, secret: &Object) -> bool {
    secret.owner().is_some_and(|mark| mark == owner || Some(mark) == spec.adopt_from.as_deref())
}

fn may_adopt(spec: &FleetRegistrationParameters, ManagedCluster(cluster): &ManagedCluster) -> Result<(), Error> {
    let problem = match cluster.owner() {
        _ if cluster.label(LOCAL_CLUSTER) == Some("true") => "is the hub itself; choose another name".into(),
        None if !spec.adopt => "exists and was not made by Slipway; choose another name, or set adopt".into(),
        Some(mark) if Some(mark) != spec.adopt_from.as_deref() => {
            format!("belongs to {mark}; choose another name, or set adoptFrom to that mark")
        }
        _ => return Ok(()),
    };
    Err(Error::refused(Reason::NotOurs, format!("{cluster} {problem}")))
}

fn can_import(product: Option<Product>) -> Result<(), Error> {
    let problem = match product {
        Some(Product::Acm | Product::Mce) => return Ok(()),
        Some(Product::Ocm) => {
            "this hub runs plain Open Cluster Management, which cannot import a cluster from a Secret"
        }
        None => "this cluster is not a fleet hub: it has no ManagedCluster API",
    };
    Err(Error::failed(Reason::HubUnsupported, format!("{problem}; the platform team must install ACM or MCE")))
}

/// The hub adopts any namespace that has the cluster's name, and deletes it, with all that is in it, on detach.
async fn namespace_is_free(hub: &Hub, name: &str) -> Result<(), Error> {
    let Some(namespace) = hub.get(acm::NAMESPACE, None, name).await? else { return Ok(()) };
    if namespace.is_terminating() || namespace.label(ManagedCluster::NAMESPACE_LABEL).is_some() {
        let message = format!(
            "{namespace} is left from an earlier cluster; waiting for the hub or its administrator to remove it"
        );
        return Err(Error::waiting(Reason::NamespaceInUse, message));
    }
    let message =
        format!("{namespace} exists, and the hub would delete it when the cluster is detached; choose another name");
    Err(Error::refused(Reason::NotOurs, message))
}

fn detaching(cluster: &ManagedCluster, works: &[String]) -> String {
    let mut message = format!("waiting for the hub to detach {}", cluster);
    if !works.is_empty() {
        message += &format!("; ManifestWorks left: {}", works.join(", "));
    }
    message += &format!("; finalizers left: {}", cluster.finalizers().join(", "));
    if cluster.availability().is_true() {
        message +=
            ". If the cluster is unreachable, the hub notices in about five minutes and then detaches it by force";
    }
    message
}
