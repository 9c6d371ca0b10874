//! Logging in to a new cluster. Names are resolved by the tests themselves, so no query leaves the
//! machine.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use rig::{Cloud, Rig};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use slipway_clients::spoke::{Connector, Credentials, Error, Network};
use testkit::kube::text;
use testkit::openshift::{Cluster, OAuth, Quirk};
use testkit::pki::Ca;
use testkit::{ports, yaml};

use super::proxy::Proxy;
use super::rig::{new_cluster, password};
use crate::provider::rig::CANARY;

/// Knows one name, which leads to this machine.
struct Resolver(&'static str);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let known = name.as_str() == self.0;
        let loopback: Addrs = Box::new(std::iter::once(SocketAddr::from(([127, 0, 0, 1], 0))));
        Box::pin(std::future::ready(if known {
            Ok(loopback)
        } else {
            Err("no such host".into())
        }))
    }
}

fn trusting(ca: &str) -> Network {
    Network {
        extra_cas: Some(ca.into()),
        resolver: Some(Arc::new(Resolver("alias.test"))),
        ..Network::default()
    }
}

fn by_password(url: &str, password: &str) -> Value {
    json!({"apiURL": url, "username": "cluster-admin", "password": password})
}

fn host(url: &str) -> &str {
    url.trim_start_matches("https://")
}

async fn set_up() -> Result<(&'static Cluster, OAuth, Network)> {
    let cluster = new_cluster().await?;
    Ok((
        cluster,
        cluster.oauth("cluster-admin", &password())?,
        trusting(cluster.ca_pem()),
    ))
}

/// The kubeconfig that the hub would be given.
async fn log_in(connector: &Connector, network: &Network, entry: &Value) -> Result<Value> {
    let session = connector
        .connect(
            network,
            &Credentials::from_entry(|key| entry[key].as_str())?,
        )
        .await?;
    yaml::parse_all(session.kubeconfig().expose_secret())?
        .pop()
        .context("an empty kubeconfig")
}

/// The reason and the message of a login that must fail.
async fn failure(network: &Network, entry: &Value) -> Result<(&'static str, String)> {
    let error: Error = log_in(&Connector::default(), network, entry)
        .await
        .err()
        .context("it worked")?
        .downcast()?;
    assert!(!format!("{error} {error:?}").contains(CANARY), "{error:?}");
    Ok((error.reason().as_str(), error.to_string()))
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn dns_route_tls_and_login_failures_are_told_apart_and_name_the_host() -> Result<()> {
    let (_, oauth, network) = set_up().await?;
    let stranger = trusting(Ca::new("another CA")?.pem());
    let closed = format!("https://127.0.0.1:{}", ports::free()?);
    let alias = oauth.api_url().replace("127.0.0.1", "alias.test");
    let cases = [
        (
            &network,
            "https://api.unknown.test:6443",
            "ClusterDNSFailed",
            "cannot resolve",
        ),
        (
            &network,
            &closed,
            "ClusterUnreachable",
            "the connection was refused",
        ),
        (
            &stranger,
            oauth.api_url(),
            "ClusterTLSFailed",
            "not from a trusted CA",
        ),
        (&network, &alias, "ClusterTLSFailed", "is for another name"),
    ];
    for (network, url, expected, words) in cases {
        let (reason, message) = failure(network, &by_password(url, &password())).await?;
        assert!(
            reason == expected && message.contains(words) && message.contains(host(url)),
            "{reason}: {message}"
        );
    }
    assert_eq!(
        oauth.attempts(),
        0,
        "the password went to a server that was not verified"
    );

    let (reason, message) = failure(&network, &by_password(oauth.api_url(), CANARY)).await?;
    assert!(
        reason == "ClusterLoginFailed" && message.contains(host(oauth.oauth_url())),
        "{reason}: {message}"
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_custom_domain_is_reached_once_its_owner_has_done_what_the_claim_says() -> Result<()> {
    let (cluster, oauth, mut network) = set_up().await?;
    let api = "api.shop.test";
    let entry = by_password(&oauth.api_url().replace("127.0.0.1", api), &password());
    let mut rig = Rig::new(Cloud::Aro);
    rig.edit_spec(json!({"domain": "shop.test"}));
    rig.until_exists("registration");
    let mut told = async |network: &Network| {
        let (reason, message) = failure(network, &entry).await?;
        rig.set_condition("registration", "Ready", "False", reason, &message);
        rig.set_condition(
            "registration",
            "Synced",
            "False",
            "ReconcileError",
            &message,
        );
        rig.reconcile();
        anyhow::Ok(rig.condition("FleetReady").2.to_owned())
    };

    assert!(told(&network).await?.contains("point api.shop.test at"));
    network.resolver = Some(Arc::new(Resolver(api)));
    assert!(
        told(&network)
            .await?
            .contains("give the API server a certificate for api.shop.test")
    );
    let owners = Ca::new("the owner's CA")?;
    oauth.set_api_certificate(&owners.server_for(&[api])?)?;
    assert!(
        told(&network)
            .await?
            .contains("one that the platform team has made the hub trust")
    );
    network.extra_cas = Some([cluster.ca_pem(), owners.pem()].concat());
    let kubeconfig = log_in(&Connector::default(), &network, &entry).await?;
    assert!(text(&kubeconfig["clusters"][0]["cluster"]["server"]).contains(api));
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn the_password_goes_over_https_only_and_follows_no_redirect() -> Result<()> {
    let (_, oauth, network) = set_up().await?;
    let cases = [
        (Quirk::PlainHttp, "the password was not sent", 0),
        (Quirk::Redirects, "redirects are not followed", 1),
        (Quirk::Denies, "access_denied", 2),
    ];
    for (quirk, words, attempts) in cases {
        oauth.set_quirk(Some(quirk));
        let (reason, message) =
            failure(&network, &by_password(oauth.api_url(), &password())).await?;
        assert!(
            reason == "ClusterLoginFailed" && message.contains(words),
            "{reason}: {message}"
        );
        assert_eq!(oauth.attempts(), attempts);
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_token_is_reused_until_it_is_refused_and_only_for_the_same_password() -> Result<()> {
    let (_, oauth, network) = set_up().await?;
    let (connector, entry) = (
        Connector::default(),
        by_password(oauth.api_url(), &password()),
    );
    let first = log_in(&connector, &network, &entry).await?;
    assert_eq!(log_in(&connector, &network, &entry).await?, first);
    assert_eq!(oauth.tokens(), [text(&first["users"][0]["user"]["token"])]);
    assert!(
        log_in(
            &connector,
            &network,
            &by_password(oauth.api_url(), "a guess")
        )
        .await
        .is_err()
    );

    oauth.expire_tokens();
    let second = log_in(&connector, &network, &entry).await?;
    assert_eq!(
        oauth.tokens()[1..],
        [text(&second["users"][0]["user"]["token"])]
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_kubeconfig_is_rebuilt_without_programs_files_or_skipped_verification() -> Result<()> {
    let (cluster, _, network) = set_up().await?;
    let mut given = yaml::parse_all(&cluster.admin_kubeconfig()?)?.remove(0);
    let certificate = given["users"][0]["user"].clone();
    given["users"][0]["user"]["exec"] = json!({"command": "no-such-program"});
    given["users"][0]["user"]["tokenFile"] = "no-such-file".into();
    given["clusters"][0]["cluster"]["certificate-authority"] = "no-such-file".into();
    given["clusters"][0]["cluster"]["insecure-skip-tls-verify"] = true.into();
    let entry = json!({"kubeconfig": given.to_string()});

    let rebuilt = log_in(&Connector::default(), &network, &entry).await?;
    let ca = BASE64_STANDARD.encode(cluster.ca_pem());
    assert_eq!(
        rebuilt["clusters"][0]["cluster"],
        json!({"server": cluster.api_url(), "certificate-authority-data": ca})
    );
    assert_eq!(rebuilt["users"][0]["user"], certificate);
    assert_eq!(
        failure(&trusting(Ca::new("another CA")?.pem()), &entry)
            .await?
            .0,
        "ClusterTLSFailed"
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_login_must_be_cluster_admin_and_a_dead_kubeconfig_gives_way_to_the_password()
-> Result<()> {
    let (cluster, oauth, _) = set_up().await?;
    // The kubeconfigs bring their own CA.
    let network = Network {
        resolver: Some(Arc::new(Resolver("alias.test"))),
        ..Network::default()
    };
    let kubeconfig = |token: &str| {
        cluster
            .server()
            .kubeconfig(json!({"token": token}))
            .to_string()
    };
    let weak = cluster
        .admin()?
        .service_account_token("default", "nobody")
        .await?;
    for (token, words) in [
        (weak.as_str(), "not cluster-admin"),
        (CANARY, "may have expired"),
    ] {
        let (reason, message) =
            failure(&network, &json!({"kubeconfig": kubeconfig(token)})).await?;
        assert!(
            reason == "ClusterLoginFailed" && message.contains(words),
            "{reason}: {message}"
        );
    }
    let mut both = by_password(oauth.api_url(), &password());
    both["kubeconfig"] = kubeconfig(CANARY).into();
    let rebuilt = log_in(&Connector::default(), &network, &both).await?;
    assert_eq!(
        oauth.tokens(),
        [text(&rebuilt["users"][0]["user"]["token"])]
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_failure_behind_a_proxy_names_the_proxy() -> Result<()> {
    let (_, oauth, network) = set_up().await?;
    let (refusing, closed) = (
        Proxy::to(&[]).await?.url,
        format!("http://127.0.0.1:{}", ports::free()?),
    );
    let cases = [
        (
            refusing.as_str(),
            "ClusterUnreachable",
            "would not open a tunnel",
        ),
        (&closed, "ClusterUnreachable", "the connection was refused"),
        (
            "http://proxy.unknown.test:3128",
            "ClusterDNSFailed",
            "cannot resolve",
        ),
    ];
    for (proxy, expected, words) in cases {
        let network = Network {
            proxy: Some(proxy.into()),
            ..network.clone()
        };
        let (reason, message) =
            failure(&network, &by_password(oauth.api_url(), &password())).await?;
        let named = message.contains(proxy.trim_start_matches("http://"));
        assert!(
            reason == expected && message.contains(words) && named,
            "{reason}: {message}"
        );
    }
    Ok(())
}
