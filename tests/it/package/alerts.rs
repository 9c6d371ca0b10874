//! The alert rules, evaluated by the real promtool.

use anyhow::Result;
use serde_json::{Value, json};
use testkit::kube::{items, text};
use testkit::process::Scratch;
use testkit::{repo, tools, yaml};

use super::run;

fn rules() -> Result<Value> {
    Ok(yaml::read("package/install/monitoring/alerts.yaml")?[0]["spec"].take())
}

/// One sample a minute for four hours.
fn series(name: &str, value: u64) -> Value {
    json!({"series": name, "values": format!("{value}+0x240")})
}

/// A claim of which just these conditions are False.
fn claim(name: &str, unmet: &[&str]) -> [Value; 5] {
    [
        "Accepted",
        "ClusterReady",
        "VaultReady",
        "FleetReady",
        "Ready",
    ]
    .map(|kind| {
        let labels =
            format!(r#"kind="Rosa",claim_namespace="team",claim="{name}",type="{kind}",pod="p""#);
        series(
            &format!("slipway_claim_condition{{{labels}}}"),
            (!unmet.contains(&kind)).into(),
        )
    })
}

/// Each alert is written as its name and the value of its label `claim`, `name` or `pool`.
fn firing(at: &str, alerts: &[(&str, &str)]) -> Value {
    let samples = alerts.iter().map(
        |(alert, label)| json!({"labels": format!("{{alertname={alert:?}{label}}}"), "value": 1}),
    );
    let expr = r#"count by (alertname, claim, name, pool) (ALERTS{alertstate="firing"})"#;
    json!({"expr": expr, "eval_time": at, "exp_samples": Value::from_iter(samples)})
}

#[test]
#[ignore = "needs promtool"]
fn each_alert_fires_for_its_own_fault_and_not_during_a_normal_build() -> Result<()> {
    let claims = [
        claim("fine", &[]),
        claim(
            "building",
            &["ClusterReady", "VaultReady", "FleetReady", "Ready"],
        ),
        claim("unpublished", &["VaultReady", "FleetReady", "Ready"]),
        claim("unjoined", &["FleetReady", "Ready"]),
        claim("refused", &["Accepted"]),
    ];
    let others = [
        series("slipway_leader", 1),
        series(
            r#"up{container="kube-state-metrics",pod="slipway-claim-metrics-1"}"#,
            1,
        ),
        series(
            r#"slipway_certificate_expiry_timestamp_seconds{name="soon"}"#,
            29 * 86_400,
        ),
        series(
            r#"slipway_certificate_expiry_timestamp_seconds{name="later"}"#,
            31 * 86_400,
        ),
        series(
            r#"slipway_managed_resources{kind="VaultPublication",synced="False"}"#,
            1,
        ),
    ];
    let early = [
        ("SlipwayClusterUnpublished", r#",claim="unpublished""#),
        ("SlipwayClusterUnjoined", r#",claim="unjoined""#),
        ("SlipwayClaimRefused", r#",claim="refused""#),
        ("SlipwayCredentialsExpiring", r#",name="soon""#),
        ("SlipwayProviderFailing", ""),
    ];
    let stuck = [
        r#",claim="building""#,
        r#",claim="unpublished""#,
        r#",claim="unjoined""#,
    ];
    let late = [
        early.as_slice(),
        &stuck.map(|label| ("SlipwayClusterStuck", label)),
    ]
    .concat();
    let stage = |name: &str, reason: &str| {
        series(
            &format!(
                r#"slipway_claim_condition{{claim="{name}",type="ClusterReady",reason="{reason}"}}"#
            ),
            1,
        )
    };
    let credential = |time: &str, value| {
        series(
            &format!(r#"slipway_credential_{time}_timestamp_seconds{{entry="e"}}"#),
            value,
        )
    };
    // The credential is that of a cluster which caps tokens at an hour.
    let stalled = [
        stage("drifting", "NotSynced"),
        series(r#"slipway_claim_info{claim="slow",upgrade="Stalled"}"#, 1),
        series(r#"slipway_claim_info{claim="busy",upgrade="Running"}"#, 1),
        series(r#"slipway_password_rotation_failing{name="stale"}"#, 1),
        series(r#"slipway_cluster_limited_support{name="limited"}"#, 1),
        credential("renewal", 1800),
        credential("expiry", 4800),
    ];
    let stalls = [
        ("SlipwayClusterDegraded", r#",claim="drifting""#),
        ("SlipwayUpgradeStalled", r#",claim="slow""#),
        ("SlipwayPasswordRotationFailing", r#",name="stale""#),
        ("SlipwayClusterSupportLimited", r#",name="limited""#),
        ("SlipwayProviderCredentialUnrenewed", ""),
    ];
    let end = |name: &str, hours: u64| {
        series(
            &format!(r#"slipway_claim_end_timestamp_seconds{{claim="{name}"}}"#),
            hours * 3600,
        )
    };
    let dated = [
        end("soon", 20),
        end("later", 40),
        end("overdue", 0),
        end("ended", 0),
        series(
            r#"slipway_claim_condition{claim="ended",type="Accepted",reason="Ended"}"#,
            1,
        ),
        series(r#"slipway_claim_condition{claim="ended",type="Ready"}"#, 0),
    ];
    let ends = [
        ("SlipwayClusterEndsSoon", r#",claim="soon""#),
        ("SlipwayClusterNotEnded", r#",claim="overdue""#),
    ];
    let pools = [
        ("roomy", 256, 26),
        ("low", 256, 25),
        ("small", 4, 2),
        ("started", 4, 3),
        ("unused", 2, 2),
        ("empty", 4, 0),
    ]
    .map(|(pool, all, free)| {
        [("ranges", all), ("free_ranges", free)].map(|(gauge, value)| {
            series(
                &format!(r#"slipway_address_pool_{gauge}{{pool="{pool}",prefix_length="20"}}"#),
                value,
            )
        })
    });
    let problems = ["OtherHub", "VaultSealed"].map(|reason| {
        series(
            &format!(r#"slipway_record_problems{{reason="{reason}"}}"#),
            1,
        )
    });
    let of_vault = [
        ("SlipwayOtherHub", ""),
        ("SlipwayAddressPoolLow", r#",pool="low""#),
        ("SlipwayAddressPoolLow", r#",pool="small""#),
        ("SlipwayAddressPoolExhausted", r#",pool="empty""#),
        ("SlipwayRecordsNotCopied", ""),
    ];
    let tests = json!([
        {
            "interval": "1m",
            "input_series": ([&others[..2], pools.as_flattened(), &problems].concat()),
            "promql_expr_test": [firing("1m", &of_vault[..1]), firing("15m", &of_vault[..4]), firing("45m", &of_vault)],
        },
        {
            "interval": "1m",
            "input_series": ([claims.as_flattened(), &others].concat()),
            "promql_expr_test": [firing("5m", &[]), firing("90m", &early), firing("3h", &late)],
        },
        {
            "interval": "5m",
            "input_series": ([&others[..2], &stalled].concat()),
            "promql_expr_test": [firing("10m", &[]), firing("13h", &stalls)],
        },
        {
            "interval": "5m",
            "input_series": ([&others[..2], &dated].concat()),
            "promql_expr_test": [firing("4h", &ends)],
        },
        {
            "interval": "1m",
            "input_series": [series("slipway_leader", 0)],
            "promql_expr_test": [firing("15m", &[("SlipwayProviderDown", ""), ("SlipwayClaimMetricsDown", "")])],
        },
    ]);
    let files = Scratch::new()?;
    files.write("rules.json", rules()?.to_string())?;
    let suite = files.write(
        "tests.json",
        json!({"rule_files": ["rules.json"], "tests": tests}).to_string(),
    )?;
    run(tools::command("promtool")?
        .args(["test", "rules"])
        .arg(suite))
    .map(drop)
}

#[test]
fn the_alerts_use_only_metrics_that_something_reports() -> Result<()> {
    let provider = run(std::process::Command::new("grep")
        .args(["-rh", ""])
        .arg(repo::path("crates/provider/src")))?;
    let exporter = yaml::read("package/install/monitoring/claim-metrics-config.yaml")?.remove(0);
    let exported = |metric: &str| {
        items(&exporter["spec"]["resources"]).iter().all(|kind| {
            let prefix = text(&kind["metricNamePrefix"]);
            let mut metrics = items(&kind["metrics"]).iter();
            metrics.any(|it| metric == format!("{prefix}_{}", text(&it["name"])))
        })
    };
    for rule in items(&rules()?["groups"][0]["rules"]) {
        for word in text(&rule["expr"]).split(|c: char| !c.is_alphanumeric() && c != '_') {
            if let Some(name) = word.strip_prefix("slipway_") {
                assert!(
                    exported(word) || provider.contains(&format!("\"{name}\"")),
                    "nothing reports {word}"
                );
            }
        }
    }
    Ok(())
}
