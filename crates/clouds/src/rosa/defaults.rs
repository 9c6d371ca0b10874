//! Which of the platform's defaults cannot go with what a claim says.

use serde_json::Value;

pub fn displaced(written: &Value, defaults: &Value) -> Vec<String> {
    let has = |field: &str| written.get(field).is_some();
    let asks_for_nat = |spec: &Value| spec.get("egress").is_some_and(|egress| egress != "Zero");
    let fields = [
        ("zones", has("existingNetwork")),
        // The range that the platform gives new networks says nothing about one that exists.
        ("machineCidr", has("existingNetwork")),
        ("egress", has("existingNetwork") && asks_for_nat(defaults)),
        ("existingNetwork", has("zones") || asks_for_nat(written)),
        ("billingAccount", written["controlPlaneType"] == "Classic"),
    ];
    let mut paths: Vec<String> = fields
        .iter()
        .filter(|(_, is)| *is)
        .map(|(field, _)| (*field).to_owned())
        .collect();
    for (name, pool) in written["machinePools"].as_object().into_iter().flatten() {
        for (set, other) in [("count", "autoscaling"), ("autoscaling", "count")] {
            paths.extend(
                pool.get(set)
                    .map(|_| format!("machinePools.{name}.{other}")),
            );
        }
    }
    paths
}
