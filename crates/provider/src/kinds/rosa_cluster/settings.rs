//! The channel, the billing account and the proxy of a running cluster.

use std::collections::BTreeSet;

use slipway_api::provider::{RosaClusterParameters, RosaProxy};
use slipway_api::{Reason, short_digest};

use super::steps::{Step, Steps};
use super::{Cx, KnownRosa, spec};
use crate::cloud::aws::Partition;
use crate::cloud::cluster_manager::{Cluster, ClusterManager};
use crate::kinds::cluster::{Problem, remember};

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
        .filter(|_| spec.adopt.is_none() && Partition::of_region(&spec.region).bills_own_account());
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
