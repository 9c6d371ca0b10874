//! A cluster's ClusterVersion: what it says, and the patches that change it.

use serde_json::{Value, json};
use slipway_api::Reason;
use slipway_api::version::Version;
use slipway_clients::hub::Fields;
use slipway_clients::spoke::Session;

use super::Write;
use crate::kinds::cluster::Problem;

const PATH: &str = "/apis/config.openshift.io/v1/clusterversions/version";
/// Tells a request of Slipway's from a person's. It is written together with the request.
const REQUESTED: &str = "slipway.crossplane.io/requested-version";

/// The `version` of a part of a ClusterVersion.
pub(super) fn version_in(part: &Value) -> Option<Version> {
    Version::reported(part["version"].as_str()?)
}

pub(super) struct ClusterVersion {
    object: Value,
    /// The newest version that the control plane has completed.
    pub completed: Version,
}

impl ClusterVersion {
    pub async fn read(session: &Session) -> Result<Self, Problem> {
        let object = session.get(PATH).await?.unwrap_or_default();
        let completed = completions(&object).next().ok_or_else(|| {
            let cause = "the cluster has no ClusterVersion that shows a completed install";
            Problem::failed(Reason::UpgradeBlocked, cause)
                .remedy("check with `oc get clusterversion` that it is an installed OpenShift")
        })?;
        Ok(Self { object, completed })
    }

    /// The version that the control plane had before the present one.
    pub fn previous(&self) -> Option<Version> {
        completions(&self.object).find(|it| *it != self.completed)
    }

    /// The target of the upgrade that the control plane is in.
    pub fn under_way(&self) -> Option<Version> {
        let newest = &self.object["status"]["history"][0];
        version_in(newest).filter(|_| newest["state"] != "Completed")
    }

    /// The version that has been asked for, and that the cluster has not begun on. ARO leaves the
    /// installed version in this field, which asks for nothing.
    pub fn requested(&self) -> Option<Version> {
        version_in(&self.object["spec"]["desiredUpdate"]).filter(|it| *it > self.completed)
    }

    pub fn is_our_request(&self, release: Version) -> bool {
        self.object.annotation(REQUESTED).and_then(Version::read) == Some(release)
    }

    /// Whether the status answers the present spec.
    pub fn is_observed(&self) -> bool {
        self.object["status"]["observedGeneration"] == self.object["metadata"]["generation"]
    }

    /// The condition of this type, if it has this status.
    pub fn condition(&self, type_: &str, status: &str) -> Option<&Value> {
        Some(self.object.condition(type_)).filter(|it| it["status"] == status)
    }

    pub fn channel(&self) -> &str {
        self.object["spec"]["channel"].text()
    }

    /// The updates that Red Hat recommends for this cluster, each with its image.
    pub fn offers(&self) -> impl Iterator<Item = (Version, &str)> {
        let updates = self.object["status"]["availableUpdates"].items().iter();
        updates.filter_map(|it| Some((Version::read(it["version"].text())?, it["image"].text())))
    }

    /// The known risks of an update that is offered only on conditions.
    pub fn risks_of(&self, release: Version) -> &[Value] {
        let mut updates = self.object["status"]["conditionalUpdates"].items().iter();
        let update = updates.find(|it| version_in(&it["release"]) == Some(release));
        update.map_or(&[], |it| it["risks"].items())
    }

    pub fn set_channel(&self, channel: &str) -> Write {
        let what = format!("set the cluster's channel to {channel}");
        self.write(json!({"spec": {"channel": channel}}), what)
    }

    /// Every field of `desiredUpdate` is named, so that neither the image of the installed release
    /// nor somebody's `force` is carried over.
    pub fn request(&self, release: Version, image: &str) -> Write {
        let version = release.to_string();
        let update =
            json!({"version": version, "image": image, "force": null, "architecture": null});
        let patch = json!({"metadata": {"annotations": {REQUESTED: version}}, "spec": {"desiredUpdate": update}});
        self.write(patch, format!("asked the cluster to upgrade to {release}"))
    }

    pub fn withdraw(&self, release: Version) -> Write {
        let patch = json!({"metadata": {"annotations": {REQUESTED: null}}, "spec": {"desiredUpdate": null}});
        let what = format!("withdrew the upgrade to {release}, which the cluster had refused");
        self.write(patch, what)
    }

    fn write(&self, patch: Value, what: String) -> Write {
        Write {
            path: PATH,
            read: self.object.clone(),
            patch,
            what,
        }
    }
}

/// The completed versions, newest first.
fn completions(object: &Value) -> impl Iterator<Item = Version> {
    let history = object["status"]["history"].items().iter();
    history
        .filter(|entry| entry["state"] == "Completed")
        .filter_map(version_in)
}
