//! What `doctor` and `status` make of the clusters' records, and of the index in Vault.

use anyhow::{Result, ensure};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use slipway::doctor::Code::*;
use slipway::status::Who;
use slipway_api::claim::Progress;
use slipway_api::record_copy::{
    ASK_VAULT, COPY_FINALIZER, CopyProblem, RECORD_KEY, REPLY_KEY, REQUEST_KEY,
};
use slipway_api::{Diagnostic, Reason, merge};
use slipway_engine::{Identity, Record};
use testkit::crossplane::NAMESPACE;
use testkit::kube::{Ref, text};

use super::command::{User, ageless};
use super::hub::{Hub, condition, object};
use super::plants::Step::{self, *};
use super::plants::{Plant, environment, plant};
use super::status::{CLAIMS, claim};
use crate::lifecycle::policies::create_as_crossplane;

const INSTALLATION: &str = "prod-hub";
const RANGE: &str = "10.64.0.0/20";
pub const INDEX: &str = "slipway-provider/clusters/_index/prod-hub";

fn place(config: &str, mount: &str, prefix: &str) -> Value {
    json!({"providerConfig": config, "mount": mount, "prefix": prefix})
}

fn usual() -> Value {
    place("default", "secret", "clusters")
}

/// The record of a released ROSA cluster that is pinned to this place. `network` is merged into a
/// private one that Slipway has made.
fn record(namespace: &str, name: &str, place: &Value, network: Value) -> Value {
    let settings = json!({
        "providerConfig": place["providerConfig"], "vault.mount": place["mount"], "vault.prefix": place["prefix"],
    });
    let record = Record {
        progress: Progress::Published,
        settings: settings.as_object().cloned().unwrap_or_default(),
        spec: json!({"region": "eu-west-1"}),
        ..Record::new(Identity::new(INSTALLATION, namespace, "rosa", name))
    };
    let mut request =
        json!({"network": {"ranges": [RANGE], "isPrivate": true, "field": "spec.machineCidr"}});
    merge(&mut request["network"], network);
    let labels = json!({
        "slipway.crossplane.io/cluster": record.identity.name,
        "crossplane.io/claim-namespace": namespace,
        "crossplane.io/claim-name": name,
    });
    // Without this, the guards keep a released cluster's record from being cleared away.
    let annotations = json!({"slipway.crossplane.io/delete-unchecked": "true"});
    let map = json!({
        "metadata": {"namespace": NAMESPACE, "labels": labels, "annotations": annotations},
        "data": {RECORD_KEY: record.to_text(), REQUEST_KEY: request.to_string()},
    });
    object(
        "v1",
        "ConfigMap",
        &format!("{}-record", record.identity.name),
        map,
    )
}

fn owned(mut record: Value) -> Value {
    record["metadata"]["ownerReferences"] =
        json!([{"apiVersion": CLAIMS, "kind": "xRosa", "name": "x", "uid": "x"}]);
    record
}

fn pinned_to(place: Value) -> Value {
    record("lab", "web", &place, json!({}))
}

/// Has the provider's reply stand in the record.
pub async fn reply(hub: &Hub, record: &Ref, mut reply: Value) -> Result<()> {
    let mut map = hub.kube.get(record).await?.unwrap_or_default();
    reply["uid"] = map["metadata"]["uid"].clone();
    map["data"][REPLY_KEY] = reply.to_string().into();
    hub.kube.replace(&map).await.map(drop)
}

/// An index of this hub that lists `lab/rosa/web`.
fn index(listing: Value) -> Step {
    let mut whole = json!({"place": usual(), "network": {"ranges": [RANGE]}, "changedAt": "2026-01-01T00:00:00Z"});
    merge(&mut whole, listing);
    VaultIndex(json!({"clusters": {"prod-hub/lab/rosa/web": whole}}))
}

pub fn overlaps() -> Vec<Plant> {
    let two = |one: Value, other: Value| {
        [("one", one), ("two", other)]
            .map(|(name, network)| Create(record("lab", name, &usual(), network)))
    };
    let shared = || json!({"field": null});
    vec![
        plant(
            &[NetworksOverlap],
            "lab/rosa/one (10.64.0.0/20) overlaps that of lab/rosa/two",
            two(json!({}), json!({"ranges": ["10.64.8.0/22"]})),
        ),
        plant(&[], "", two(json!({}), json!({"routingDomain": "lab"}))),
        plant(&[], "", two(shared(), shared())),
    ]
}

pub fn in_vault() -> Vec<Plant> {
    let settings = |pointer, value| Set(environment("slipway"), pointer, value);
    let pool = |range: &str| {
        settings(
            "/data/addressPool",
            json!({"ranges": [range], "prefixLength": 20}),
        )
    };
    let older = || place("default", "secret", "clusters/older");
    let confirmed = || {
        settings(
            "/data/vault",
            json!({"moveFrom": {"prefix": "clusters/older"}}),
        )
    };
    let mut forged = pinned_to(place("default", "gone", "clusters"));
    forged["metadata"]["namespace"] = "payments".into();
    let of_other_hub = || VaultIndex(json!({"hub": "the-lost-hub"}));
    let takeover = object(
        "v1",
        "ConfigMap",
        "slipway-takeover",
        json!({"metadata": {"namespace": NAMESPACE}}),
    );
    let wanted = json!({"metadata": {"namespace": "payments"}, "spec": {"region": "eu-west-1", "deletionProtection": false}});
    let listing = json!({"place": usual(), "network": {}, "changedAt": "2026-01-01T00:00:00Z"});
    vec![
        plant(
            &[VaultMountMissing, VaultMoveUnconfirmed],
            "it has the entries of lab/rosa/web",
            [Create(owned(pinned_to(place(
                "default", "gone", "clusters",
            ))))],
        ),
        plant(
            &[VaultConfigInvalid, VaultMoveUnconfirmed],
            "the ProviderConfig former is missing",
            [Create(owned(pinned_to(place(
                "former", "secret", "clusters",
            ))))],
        ),
        plant(
            &[VaultPolicyTooNarrow, VaultMoveUnfinished],
            "secret/data/left/",
            [
                Create(owned(pinned_to(usual()))),
                Reply(
                    Ref::of(&pinned_to(usual())),
                    json!({"place": usual(), "otherPlace": place("default", "secret", "left")}),
                ),
            ],
        ),
        plant(
            &[VaultMoveUnconfirmed],
            r#"set `vault.moveFrom: {prefix: "clusters/older"}`"#,
            [Create(owned(pinned_to(older())))],
        ),
        plant(
            &[VaultMoveUnfinished],
            "have yet to move",
            [Create(owned(pinned_to(older()))), confirmed()],
        ),
        plant(
            &[VaultMoveUnfinished],
            "may still have entries of lab/rosa/web",
            [
                Create(owned(pinned_to(usual()))),
                Reply(
                    Ref::of(&pinned_to(usual())),
                    json!({"place": usual(), "otherPlace": older()}),
                ),
            ],
        ),
        plant(
            &[VaultMoveUnfinished],
            "a released cluster does not move",
            [Create(pinned_to(older())), confirmed()],
        ),
        plant(
            &[OtherHub],
            "over, run `kubectl -n crossplane-system create configmap slipway-takeover --from-literal=hub=",
            [of_other_hub()],
        ),
        plant(
            &[OtherHub],
            "delete the earlier ConfigMap",
            [of_other_hub(), Create(takeover)],
        ),
        plant(
            &[NotChecked],
            "is damaged",
            [VaultIndex(json!({"clusters": 1}))],
        ),
        plant(
            &[ClusterUnclaimed],
            "`vault kv metadata delete -mount=secret slipway-provider/clusters/_records/lab/rosa/web`",
            [index(json!({}))],
        ),
        plant(
            &[ClusterReleased],
            "lab/rosa/web (10.64.0.0/20) is released",
            [index(json!({})), Create(pinned_to(usual()))],
        ),
        plant(
            &[NetworkLeftBehind],
            "left its network",
            [index(json!({"isLeft": true}))],
        ),
        plant(
            &[AddressPoolLow, NetworkLeftBehind],
            "has 0 of its 1 /20 ranges left, so a new claim",
            [index(json!({"isLeft": true})), pool(RANGE)],
        ),
        plant(
            &[AddressPoolLow],
            "has 1 of its 2 /20 ranges left",
            [Create(owned(pinned_to(usual()))), pool("10.64.0.0/19")],
        ),
        // A claimed cluster, a roomy pool, and a tenant's ConfigMap that looks like a record.
        plant(
            &[],
            "",
            [
                Create(object(CLAIMS, "Rosa", "web", wanted)),
                VaultIndex(json!({"clusters": {"prod-hub/payments/rosa/web": listing}})),
                Create(owned(pinned_to(usual()))),
                pool("10.64.0.0/18"),
                Create(forged),
            ],
        ),
    ]
}

pub async fn status_shows_ranges_and_who_must_act_on_a_refusal(hub: &Hub) -> Result<()> {
    let tenant = User::bound_to(&hub.server, "slipway:viewer", "ranges", false).await?;
    for (name, field, reason) in [
        (
            "exhausted",
            "settings.addressPool",
            Reason::AddressPoolExhausted,
        ),
        ("exists", "record", Reason::ClusterExists),
        ("fenced", "record", Reason::OtherHub),
        ("overlaps", "spec.machineCidr", Reason::NetworksOverlap),
    ] {
        let message = Diagnostic::new(field, reason, "is refused", "put it right").to_string();
        let refused = condition("Accepted", "False", reason.as_str(), &message);
        claim(hub, "ranges", name, json!({}), Some(&[refused])).await?;
    }
    let dated = json!({"spec": {"endsAt": "2991-01-01T00:00:00Z", "deletionProtection": false}});
    let ready = claim(hub, "ranges", "ready", dated, Some(&[])).await?;
    hub.kube
        .patch_status(&ready, &json!({
            "addressRanges": [RANGE, "10.1.0.0/24"],
            "inventory": {"account": "payments", "minNodes": 3, "maxNodes": 9, "minVCPUs": 12, "maxVCPUs": 36},
            "sleep": {"asleep": true, "until": "2990-01-01T00:00:00Z"},
        }))
        .await?;
    let table = tenant.text("status -n ranges -o wide").await?;
    let expected = [
        "NAME REGION RANGE ACCOUNT NODES VCPUS ASLEEP ENDS VERSION AGE STATE STAGE WHO CAUSE",
        "rosa/exhausted eu-west-1 - - - - - - 4.19.20 AGE Refused - platform AddressPoolExhausted",
        "rosa/exists eu-west-1 - - - - - - 4.19.20 AGE Refused - platform ClusterExists",
        "rosa/fenced eu-west-1 - - - - - - 4.19.20 AGE Refused - platform OtherHub",
        "rosa/overlaps eu-west-1 - - - - - - 4.19.20 AGE Refused - owner NetworksOverlap",
        "rosa/ready eu-west-1 10.64.0.0/20,10.1.0.0/24 payments 3-9 12-36 yes 2991-01-01T00:00:00Z 4.19.20 AGE Ready - - -",
        "",
        "ranges: 1 cluster (1 asleep), 3-9 nodes and 12-36 vCPUs when awake",
    ];
    ensure!(ageless(&table) == expected, "{table}");
    let tree = tenant.text("status -n ranges ready").await?;
    ensure!(
        tree.ends_with("Range:   10.64.0.0/20, 10.1.0.0/24\n"),
        "{tree}"
    );
    ensure!(tenant.json("status -n ranges ready").await?["addressRanges"][0] == RANGE);
    Ok(())
}

fn problem(reason: Reason) -> Value {
    let diagnostic = Diagnostic::new("record", reason, "has a problem", "put it right");
    json!({"problem": CopyProblem::new(diagnostic, reason == Reason::OtherHub)})
}

pub async fn status_shows_a_teardown_that_waits_for_vault(hub: &Hub) -> Result<()> {
    let tenant = User::bound_to(&hub.server, "slipway:viewer", "asking", false).await?;
    let map = Ref::of(
        &hub.kube
            .create(&record("asking", "web", &usual(), json!({})))
            .await?,
    );
    let spec = json!({
        "region": "eu-west-1",
        "deletionProtection": false,
        "claimRef": {"apiVersion": CLAIMS, "kind": "Rosa", "namespace": "asking", "name": "web"},
        "resourceRefs": [{"apiVersion": "v1", "kind": "ConfigMap", "namespace": NAMESPACE, "name": map.name}],
    });
    let metadata = json!({
        "labels": {"crossplane.io/claim-namespace": "asking"},
        "annotations": {ASK_VAULT: "true", "slipway.crossplane.io/delete-unchecked": "true"},
    });
    let composite = object(
        CLAIMS,
        "xRosa",
        "web-x",
        json!({"metadata": metadata, "spec": spec}),
    );
    let composite = Ref::of(&create_as_crossplane(&hub.kube, &composite).await?);
    // Crossplane repeats the real guard's refusal on the claim.
    let refusal = hub.kube.delete(&composite).await.err();
    let refusal = refusal
        .map(|error| format!("{error:#}"))
        .unwrap_or_default();
    let held = json!({
        "metadata": {"finalizers": ["example.com/held"]},
        "spec": {"deletionProtection": false, "resourceRef": {"apiVersion": CLAIMS, "kind": "xRosa", "name": "web-x"}},
    });
    let unsynced = condition("Synced", "False", "ReconcileError", &refusal);
    hub.kube
        .delete(&claim(hub, "asking", "web", held, Some(&[unsynced])).await?)
        .await?;

    let row = async |user: &User, name: &str, end: &str| {
        let table = user.text("status -n asking").await?;
        let is_it = |row: &String| row.starts_with(&format!("rosa/{name} ")) && row.ends_with(end);
        ensure!(
            ageless(&table).iter().any(is_it),
            "wanted {end:?}:\n{table}"
        );
        Ok(())
    };
    for user in [&tenant, &hub.operator] {
        row(user, "web", "Deleting - - AskingVault").await?;
    }
    let by_hand = "kubectl annotate xrosa/web-x slipway.crossplane.io/ask-vault-";
    let lookup = slipway_clients::hub::Lookup::open(hub.server.client().await?).await?;
    let later = Timestamp::now() + SignedDuration::from_mins(10);
    let late = slipway::status::named(&lookup, None, "asking", "web", later)
        .await?
        .remove(0);
    let remedy = late.first_cause().and_then(|cause| cause.remedy.as_ref());
    ensure!(
        late.who == Who::Platform && remedy.is_some_and(|it| it.contains(by_hand)),
        "{late:?}"
    );
    for reason in [Reason::VaultSealed, Reason::OtherHub] {
        reply(hub, &map, problem(reason)).await?;
        row(
            &hub.operator,
            "web",
            &format!("Deleting - platform {reason}"),
        )
        .await?;
        let tree = hub.operator.text("status -n asking web").await?;
        ensure!(
            tree.contains("record: has a problem.")
                && tree.contains(by_hand) == (reason != Reason::OtherHub),
            "{tree}"
        );
    }

    // After a deletion in the background, only the record is left.
    let mut last = owned(record("asking", "last", &usual(), json!({})));
    last["metadata"]["finalizers"] = json!([COPY_FINALIZER]);
    let last = Ref::of(&hub.kube.create(&last).await?);
    hub.kube.delete(&last).await?;
    row(&hub.operator, "last", "Deleting - - AskingVault").await?;
    reply(hub, &last, problem(Reason::VaultSealed)).await?;
    let left = hub.operator.json("status -n asking last").await?;
    ensure!(
        left["who"] == "Platform"
            && left["addressRanges"] == json!([RANGE])
            && text(&left["causes"][0]["message"]).starts_with("Only the record is left."),
        "{left:#}"
    );
    Ok(())
}
