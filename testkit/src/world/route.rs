//! Addresses of a tenant's own for a cluster that tenants share, so that a test can cut one off.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;

use super::clusters::Outputs;
use crate::link::{Link, Replies};
use crate::openshift::Cluster;
use crate::stand_in::lock;

/// The way from one tenant's credentials to a cluster that other tenants share.
#[derive(Clone, Default)]
pub struct Route(Arc<OnceLock<[(String, Link); 2]>>);

impl Route {
    /// From now on the cluster answers nobody who comes this way.
    pub fn cut(&self) {
        self.links()
            .for_each(|link| link.set(Replies::Dropped { one_in: 1 }));
    }

    pub fn was_tried_since_the_cut(&self) -> bool {
        self.links().any(|link| link.disturbed() > 0)
    }

    fn links(&self) -> impl Iterator<Item = &Link> {
        self.0.get().into_iter().flatten().map(|(_, link)| link)
    }

    pub(super) async fn lead(&self, outputs: &mut Outputs, cluster: &Cluster) -> Result<()> {
        if self.0.get().is_none() {
            let to = async |url: &str| anyhow::Ok((url.to_owned(), Link::to(url).await?));
            let _ = self
                .0
                .set([to(&outputs["apiURL"]).await?, to(cluster.api_url()).await?]);
        }
        for (url, link) in self.0.get().into_iter().flatten() {
            outputs
                .values_mut()
                .for_each(|value| *value = value.replace(url, &link.url()));
        }
        Ok(())
    }
}

/// By tenant's namespace.
#[derive(Clone, Default)]
pub(super) struct Routes(Arc<Mutex<BTreeMap<String, Route>>>);

impl Routes {
    pub fn add(&self, namespace: &str) -> Route {
        lock(&self.0).entry(namespace.into()).or_default().clone()
    }

    pub fn of_tenant(&self, namespace: &str) -> Option<Route> {
        lock(&self.0).get(namespace).cloned()
    }

    /// A cluster's name starts with its claim's namespace.
    pub fn of_cluster(&self, name: &str) -> Option<Route> {
        let routes = lock(&self.0);
        let mut routes = routes.iter();
        let found = routes.find(|(namespace, _)| name.starts_with(&format!("{namespace}-")));
        found.map(|(_, route)| route.clone())
    }
}
