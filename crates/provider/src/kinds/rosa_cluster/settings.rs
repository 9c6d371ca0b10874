//! What can change on a running cluster besides its pools and its version: the channel, the billing
//! account, the proxy and sign-on.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;
use slipway_api::provider::{RosaClusterParameters, RosaProxy, RosaSignOn};
use slipway_api::{Reason, short_digest};

use super::steps::{Step, Steps};
use super::{Cx, KnownRosa, make_ours, spec};
use crate::cloud::cluster_manager::{Cluster, ClusterManager, IdentityProvider};
use crate::kinds::cluster::{Problem, known, remember, secret_text};

/// The identity provider that this object has added, or is about to.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(super) struct KnownSignOn {
    pub name: String,
    /// Of all its values. The cluster manager never gives the client's secret back.
    digest: String,
}

pub(super) fn plan(
    spec: &RosaClusterParameters,
    cluster: &Cluster,
    known: &KnownRosa,
    steps: &mut Steps,
) {
    if let Some(channel) = spec
        .channel
        .clone()
        .filter(|it| cluster.channel.as_ref() != Some(it))
    {
        steps.push(Step::SetChannel(channel));
    }
    let own_account = cluster
        .aws_account
        .as_ref()
        .filter(|_| spec.adopt.is_none() && !spec.region.starts_with("us-gov-"));
    let billed = spec
        .billing_account
        .as_ref()
        .or(own_account.filter(|_| cluster.billing_account.is_some()));
    if let Some(account) = billed.filter(|it| cluster.billing_account.as_ref() != Some(it)) {
        steps.push(Step::SetBillingAccount(account.clone()));
    }
    if let Some(proxy) = proxy_change(spec, cluster, known) {
        steps.push(Step::SetProxy(proxy));
    }
}

pub(super) fn trust_bundle_digest(spec: &RosaClusterParameters) -> Option<String> {
    spec.proxy
        .trust_bundle
        .as_deref()
        .filter(|pem| !pem.is_empty())
        .map(short_digest)
}

/// The three addresses are sent together, because the cluster manager checks them against each other.
fn proxy_change(
    spec: &RosaClusterParameters,
    cluster: &Cluster,
    known: &KnownRosa,
) -> Option<RosaProxy> {
    let (wanted, actual) = (&spec.proxy, &cluster.proxy);
    let differs = |wanted: &Option<String>, actual: &Option<String>| {
        wanted
            .as_deref()
            .is_some_and(|wanted| wanted != actual.as_deref().unwrap_or_default())
    };
    let has_other_exceptions = wanted.no_proxy.as_deref().is_some_and(|list| {
        let [wanted, actual] =
            [list, actual.no_proxy.as_deref().unwrap_or_default()].map(exceptions);
        // Without egress, ROSA adds AWS's own domains.
        let is_added = |place: &&str| cluster.has_zero_egress && place.ends_with(".amazonaws.com");
        !wanted.is_subset(&actual) || !actual.difference(&wanted).all(is_added)
    });
    let are_addresses_new = differs(&wanted.http_proxy, &actual.http_proxy)
        || differs(&wanted.https_proxy, &actual.https_proxy)
        || has_other_exceptions;
    let is_bundle_new = match wanted.trust_bundle.as_deref() {
        None => false,
        Some("") => actual.trust_bundle.is_some(),
        Some(_) => actual.trust_bundle.is_none() || known.trust_bundle != trust_bundle_digest(spec),
    };
    let addresses = if are_addresses_new {
        wanted.clone()
    } else {
        RosaProxy::default()
    };
    let trust_bundle = wanted.trust_bundle.clone().filter(|_| is_bundle_new);
    (are_addresses_new || is_bundle_new).then_some(RosaProxy {
        trust_bundle,
        ..addresses
    })
}

fn exceptions(list: &str) -> BTreeSet<&str> {
    list.split(',')
        .map(str::trim)
        .filter(|place| !place.is_empty())
        .collect()
}

pub(super) async fn set_proxy(
    cx: &mut Cx,
    manager: &impl ClusterManager,
    cluster: &str,
    proxy: &RosaProxy,
) -> Result<(), Problem> {
    // If the reply is lost and the spec goes back, the old digest must not pass for the cluster's.
    if proxy.trust_bundle.is_some() {
        remember(cx, |known| known.cloud.trust_bundle = None).await?;
    }
    manager.set_proxy(cluster, proxy).await.map_err(|error| {
        Problem::if_rejected(error, |it| {
            it.because(Reason::ProxyRefused)
                .remedy("correct the value that the error names")
                .at("proxy")
        })
    })?;
    let digest = trust_bundle_digest(spec(cx));
    remember(cx, |known| known.cloud.trust_bundle = digest)
        .await
        .map(drop)
}

struct WantedSignOn {
    provider: RosaSignOn,
    client_secret: String,
    known: KnownSignOn,
}

async fn wanted_sign_on(cx: &Cx) -> Result<Option<WantedSignOn>, Problem> {
    const FIELD: &str = "signOn.clientSecretRef";
    let Some(provider) = spec(cx).sign_on.clone() else {
        return Ok(None);
    };
    let client_secret = secret_text(cx, &provider.client_secret_ref, FIELD).await?;
    if client_secret.is_empty() {
        return Err(Problem::invalid(
            FIELD,
            "names an empty value",
            "put the client's secret there",
        ));
    }
    let RosaSignOn {
        issuer,
        client_id,
        extra_scopes,
        claims,
        ca,
        ..
    } = &provider;
    let digest = short_digest(
        &json!([issuer, client_id, client_secret, extra_scopes, claims, ca]).to_string(),
    );
    Ok(Some(WantedSignOn {
        known: KnownSignOn {
            name: provider.name.clone(),
            digest,
        },
        provider,
        client_secret,
    }))
}

/// Takes our own cluster to have the identity provider of the spec, if it has one of that name.
pub(super) async fn assumed_sign_on(cx: &Cx) -> Result<Option<KnownSignOn>, Problem> {
    Ok(wanted_sign_on(cx).await?.map(|wanted| wanted.known))
}

pub(super) async fn plan_sign_on(
    cx: &mut Cx,
    manager: &impl ClusterManager,
    cluster: &Cluster,
    steps: &mut Steps,
) -> Result<(), Problem> {
    let made = known(cx)?.cloud.sign_on;
    let wanted = match wanted_sign_on(cx).await {
        Ok(wanted) => wanted.map(|wanted| wanted.known),
        // Without its secret the provider is left as it is, and all else goes on.
        Err(problem) => {
            steps.report(problem);
            return Ok(());
        }
    };
    if made.is_none() && wanted.is_none() {
        return Ok(());
    }
    let (ours, others): (Vec<_>, Vec<_>) =
        (manager.identity_providers(&cluster.id).await?.into_iter())
            .partition(|provider| made.as_ref().is_some_and(|made| made.name == provider.name));
    let ours = ours.into_iter().next();
    if let Some(taken) = others
        .iter()
        .find(|other| wanted.as_ref().is_some_and(|it| it.name == other.name))
    {
        let cause = format!(
            "the cluster has an identity provider named {}, which somebody else has added",
            taken.name
        );
        steps.report(
            Problem::failed(Reason::NotOurs, cause)
                .remedy("remove that one, or give this one another name"),
        );
    } else if ours.is_none() || made != wanted {
        steps.push(Step::ReplaceSignOn(ours));
    }
    Ok(())
}

/// Red Hat's own clients never change an identity provider in place. Users keep their identities while the name stays.
pub(super) async fn replace_sign_on(
    cx: &mut Cx,
    manager: &impl ClusterManager,
    cluster: &str,
    old: Option<&IdentityProvider>,
) -> Result<(), Problem> {
    let wanted = wanted_sign_on(cx).await?;
    if let Some(old) = old {
        manager.delete_identity_provider(cluster, old).await?;
    }
    let Some(wanted) = wanted else {
        return remember(cx, |known| known.cloud.sign_on = None)
            .await
            .map(drop);
    };
    let note = |known: &mut KnownRosa, is_ours: bool| {
        known.sign_on = is_ours.then(|| wanted.known.clone())
    };
    let request = manager.add_sign_on(cluster, &wanted.provider, &wanted.client_secret);
    Ok(make_ours(cx, note, request).await??)
}
