//! The identity provider that a ROSA cluster's users sign on with.

use serde::{Deserialize, Serialize};
use serde_json::json;
use slipway_api::provider::RosaSignOn;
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

struct WantedSignOn {
    provider: RosaSignOn,
    client_secret: String,
    known: KnownSignOn,
}

async fn read_wanted(cx: &Cx) -> Result<Option<WantedSignOn>, Problem> {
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
pub(super) async fn assumed(cx: &Cx) -> Result<Option<KnownSignOn>, Problem> {
    Ok(read_wanted(cx).await?.map(|wanted| wanted.known))
}

pub(super) async fn plan(
    cx: &mut Cx,
    manager: &impl ClusterManager,
    cluster: &Cluster,
    steps: &mut Steps,
) -> Result<(), Problem> {
    let made = known(cx)?.cloud.sign_on;
    let wanted = match read_wanted(cx).await {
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
pub(super) async fn replace(
    cx: &mut Cx,
    manager: &impl ClusterManager,
    cluster: &str,
    old: Option<&IdentityProvider>,
) -> Result<(), Problem> {
    let wanted = read_wanted(cx).await?;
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
