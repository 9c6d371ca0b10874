//! Limited support leaves a cluster ready and synced, so an alert needs a series of its own.

use kube::ResourceExt;
use kube::runtime::reflector::Store;
use prometheus_client::registry::Registry;
use slipway_api::provider::RosaCluster;

use crate::runtime::register_gauges;

pub(in crate::kinds) fn register_metric(registry: &mut Registry, clusters: Store<RosaCluster>) {
    let help = "1 for each RosaCluster whose support Red Hat has limited.";
    register_gauges(registry, "cluster_limited_support", help, move || {
        let limited = clusters.state_filter(|cluster| {
            let status = cluster.status.as_ref();
            status.is_some_and(|it| !it.at_provider.limited_support.is_empty())
        });
        let series = limited.iter().map(|it| (vec![("name", it.name_any())], 1));
        series.collect()
    });
}

#[cfg(test)]
mod tests {
    use kube::runtime::{reflector, watcher};
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_cluster_in_limited_support_has_a_series() {
        let (store, mut writer) = reflector::store();
        for (name, reasons) in [
            ("fine", json!([])),
            ("limited", json!(["A role is missing"])),
        ] {
            let cluster = json!({
                "metadata": {"name": name},
                "spec": {"forProvider": {"region": "us-east-2"}, "writeConnectionSecretToRef": {"namespace": "a", "name": name}},
                "status": {"atProvider": {"limitedSupport": reasons}},
            });
            writer.apply_watcher_event(&watcher::Event::Apply(
                serde_json::from_value(cluster).unwrap(),
            ));
        }
        let (mut registry, mut text) = (Registry::default(), String::new());
        register_metric(&mut registry, store);
        prometheus_client::encoding::text::encode(&mut text, &registry).unwrap();
        let series = Vec::from_iter(text.lines().filter(|line| !line.starts_with('#')));
        assert_eq!(series, [r#"cluster_limited_support{name="limited"} 1"#]);
    }
}
