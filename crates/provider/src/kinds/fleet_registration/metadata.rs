//! The labels and marks that a registration keeps on its ManagedCluster.

use serde_json::{Map, Value, json};
use slipway_api::Reason;
use slipway_api::provider::{FleetRegistrationParameters, OWNER_MARK};
use slipway_clients::acm::{MANAGED_CLUSTER, ManagedCluster, Object};
use slipway_clients::hub::{Fields, contains};

use crate::Error;

/// The keys of the labels that the provider has set. It tells a label that was dropped from the
/// spec from a label of the hub's.
const OUR_LABELS: &str = "slipway.crossplane.io/labels";
/// On the ManagedCluster, the last `reimport` that was started. On the import Secret, the
/// `reimport` that the Secret is for.
pub(super) const REIMPORT: &str = "slipway.crossplane.io/reimport";
/// The ManagedCluster's resource version at the time that the hub was last given credentials for a
/// re-import.
pub(super) const HANDED_OVER_AT: &str = "slipway.crossplane.io/handed-over-at";
/// Records that the provider named the KlusterletConfig, so that it leaves alone one that a hub
/// administrator named.
const OUR_KLUSTERLET_CONFIG: &str = "slipway.crossplane.io/klusterlet-config";
/// The name, and the label, by which the hub knows itself.
pub(super) const LOCAL_CLUSTER: &str = "local-cluster";

/// Refuses a spec that would make a cluster look like the hub, or that sets labels which the hub's
/// controllers own.
pub(super) fn check(spec: &FleetRegistrationParameters) -> Result<(), Error> {
    let refuse = |message: String| Err(Error::refused(Reason::InvalidSpec, message));
    if spec.cluster_name == LOCAL_CLUSTER {
        return refuse(format!(
            "spec.forProvider.clusterName: {LOCAL_CLUSTER} is the hub itself; choose another name"
        ));
    }
    for key in spec.labels.keys() {
        if key == ManagedCluster::SET_LABEL {
            return refuse(format!(
                "spec.forProvider.labels: use the field clusterSet in place of {key}"
            ));
        }
        if slipway_api::names::is_hubs_label(key) {
            return refuse(format!(
                "spec.forProvider.labels: the hub sets {key} itself; remove it"
            ));
        }
    }
    Ok(())
}

/// Builds a new ManagedCluster. Its first import also counts for a `reimport` that is already in
/// the spec.
pub(super) fn new_cluster(spec: &FleetRegistrationParameters, owner: &str) -> Object {
    let mut metadata = wanted(spec, owner, None);
    metadata["name"] = spec.cluster_name.as_str().into();
    if let Some(request) = &spec.reimport {
        metadata["annotations"][REIMPORT] = request.as_str().into();
    }
    Object::new(
        MANAGED_CLUSTER,
        json!({"metadata": metadata, "spec": {"hubAcceptsClient": true}}),
    )
}

/// The merge patch that an existing ManagedCluster needs, if any. Its spec is left to the hub and
/// the klusterlet.
pub(super) fn patch(
    spec: &FleetRegistrationParameters,
    owner: &str,
    cluster: &ManagedCluster,
) -> Option<Value> {
    let patch = json!({"metadata": wanted(spec, owner, Some(&cluster.0))});
    (!contains(cluster.json(), &patch)).then_some(patch)
}

/// The metadata that the ManagedCluster should have. A null value removes a key.
fn wanted(spec: &FleetRegistrationParameters, owner: &str, found: Option<&Object>) -> Value {
    let annotation = |key| found.and_then(|found| found.annotation(key));
    let mut ours: Vec<_> = spec
        .labels
        .iter()
        .map(|(key, value)| (key.as_str(), value.as_str()))
        .collect();
    if let Some(set) = &spec.cluster_set {
        ours.push((ManagedCluster::SET_LABEL, set));
    }

    let earlier_keys = annotation(OUR_LABELS)
        .unwrap_or_default()
        .split_terminator(',');
    let mut labels: Map<_, _> = earlier_keys
        .map(|key| (key.to_owned(), Value::Null))
        .collect();
    for &(key, value) in &ours {
        let value = match found.and_then(|found| found.label(key)) {
            // The hub replaces `auto-detect` with what it detects, and that value must stay.
            Some(detected) if value == "auto-detect" => detected,
            _ => value,
        };
        labels.insert(key.into(), value.into());
    }

    let keys: Vec<_> = ours.iter().map(|&(key, _)| key).collect();
    let mut annotations = json!({OWNER_MARK: owner, OUR_LABELS: keys.join(",")});
    if spec.klusterlet_config.is_some() || annotation(OUR_KLUSTERLET_CONFIG).is_some() {
        for key in [ManagedCluster::KLUSTERLET_CONFIG, OUR_KLUSTERLET_CONFIG] {
            annotations[key] = spec.klusterlet_config.clone().into();
        }
    }
    json!({"labels": labels, "annotations": annotations})
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(labels: &[(&str, &str)]) -> FleetRegistrationParameters {
        let labels = labels
            .iter()
            .map(|&(key, value)| (key.into(), value.into()))
            .collect();
        FleetRegistrationParameters {
            cluster_name: "prod".into(),
            labels,
            ..Default::default()
        }
    }

    #[test]
    fn the_hubs_own_name_and_labels_are_refused() {
        for key in [
            "local-cluster",
            "name",
            "clusterID",
            "openshiftVersion-major",
            ManagedCluster::SET_LABEL,
        ] {
            assert!(
                check(&spec(&[(key, "x")]))
                    .unwrap_err()
                    .message
                    .contains(key)
            );
        }
        assert!(
            check(&FleetRegistrationParameters {
                cluster_name: "local-cluster".into(),
                ..spec(&[])
            })
            .is_err()
        );
        assert_eq!(check(&spec(&[("cloud", "Amazon")])), Ok(()));
    }

    #[test]
    fn a_new_cluster_needs_no_patch() {
        for spec in [
            spec(&[]),
            spec(&[("cloud", "Azure"), ("vendor", "auto-detect")]),
        ] {
            assert_eq!(
                patch(&spec, "us", &ManagedCluster(new_cluster(&spec, "us"))),
                None
            );
        }
    }

    #[test]
    fn only_a_klusterlet_config_that_we_named_is_taken_off() {
        let proxied = FleetRegistrationParameters {
            klusterlet_config: Some("proxy".into()),
            ..spec(&[])
        };
        let ours = new_cluster(&proxied, "us");
        assert_eq!(
            ours.annotation(ManagedCluster::KLUSTERLET_CONFIG),
            Some("proxy")
        );
        let removal = patch(&spec(&[]), "us", &ManagedCluster(ours)).unwrap();
        assert_eq!(
            removal["metadata"]["annotations"].get(ManagedCluster::KLUSTERLET_CONFIG),
            Some(&Value::Null)
        );

        let mut theirs = new_cluster(&spec(&[]), "us").json().clone();
        theirs["metadata"]["annotations"][ManagedCluster::KLUSTERLET_CONFIG] = "theirs".into();
        assert_eq!(
            patch(
                &spec(&[]),
                "us",
                &ManagedCluster(Object::new(MANAGED_CLUSTER, theirs))
            ),
            None
        );
    }

    #[test]
    fn only_labels_that_we_set_are_removed_and_what_the_hub_detected_stands() {
        let mut found = new_cluster(&spec(&[("cloud", "auto-detect"), ("tier", "gold")]), "us")
            .json()
            .clone();
        found["metadata"]["labels"] = json!({"cloud": "Amazon", "tier": "gold", "theirs": "x"});
        let found = ManagedCluster(Object::new(MANAGED_CLUSTER, found));
        let patch = patch(&spec(&[("cloud", "auto-detect")]), "us", &found).unwrap();
        assert_eq!(
            patch["metadata"]["labels"],
            json!({"cloud": "Amazon", "tier": null})
        );
    }
}
