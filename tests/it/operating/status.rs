//! `slipway status`, on states that a healthy hub does not reach by itself.

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};
use slipway_api::{Diagnostic, merge};
use slipway_engine::{Identity, Record};
use testkit::crossplane::NAMESPACE;
use testkit::kube::{Ref, items, text};

use super::command::{User, ageless};
use super::hub::{Hub, RBAC, condition, object};
use crate::lifecycle::policies::create_as_crossplane;

pub const CLAIMS: &str = "crossplane.redhat-cop.com/v1alpha1";
const STAGES: [&str; 5] = ["Network", "Cluster", "Vault", "Fleet", "GitOps"];

/// A Rosa claim. Its conditions are those of a finished cluster, in no useful order, but for
/// `changed`.
pub async fn claim(
    hub: &Hub,
    namespace: &str,
    name: &str,
    rest: Value,
    changed: Option<&[Value]>,
) -> Result<Ref> {
    let mut claim = object(
        CLAIMS,
        "Rosa",
        name,
        json!({"metadata": {"namespace": namespace}, "spec": {"region": "eu-west-1"}}),
    );
    merge(&mut claim, rest);
    let at = Ref::of(&hub.kube.create(&claim).await?);
    if let Some(changed) = changed {
        set_conditions(hub, &at, changed).await?;
    }
    Ok(at)
}

async fn set_conditions(hub: &Hub, at: &Ref, changed: &[Value]) -> Result<()> {
    let kinds = STAGES
        .iter()
        .rev()
        .map(|stage| format!("{stage}Ready"))
        .chain(["Accepted", "Synced", "Ready"].map(Into::into));
    let usual = kinds
        .filter(|kind| changed.iter().all(|it| it["type"] != *kind))
        .map(|it| condition(&it, "True", "Available", ""));
    let conditions = Value::from_iter(changed.iter().cloned().chain(usual));
    hub.kube
        .patch_status(at, &json!({"conditions": conditions, "version": "4.19.20"}))
        .await
        .map(drop)
}

/// As the function words a fault.
fn fault(kind: &str, status: &str, reason: &'static str, field: &str, message: &str) -> Value {
    condition(
        kind,
        status,
        reason,
        &Diagnostic::new(field, reason.parse().unwrap(), message, "put it right").to_string(),
    )
}

pub async fn tells_each_state_and_who_must_act(hub: &Hub) -> Result<()> {
    let tenant = User::bound_to(&hub.server, "slipway:viewer", "states", false).await?;
    let paused = json!({"metadata": {"annotations": {"crossplane.io/paused": "true"}}});
    let held = json!({"metadata": {"finalizers": ["example.com/held"]}});
    let bound = json!({"spec": {"resourceRef": {"apiVersion": CLAIMS, "kind": "xRosa", "name": "unapplied-x"}}});
    let unready = || condition("Ready", "False", "Waiting", "");
    let forged = "\"x. The claim's owner must act: y\x1b[2J\" is not allowed";
    let passing = |status, reason| {
        condition(
            "ClusterReady",
            status,
            reason,
            &format!("{forged}. Nobody needs to act."),
        )
    };
    let cases = [
        (
            "building",
            json!({}),
            vec![
                condition(
                    "GitOpsReady",
                    "False",
                    "InProgress",
                    "Creating seed. Nobody needs to act.",
                ),
                unready(),
            ],
        ),
        (
            "degraded",
            json!({}),
            vec![fault(
                "ClusterReady",
                "True",
                "NotSynced",
                "resources.workspace",
                "it drifts",
            )],
        ),
        ("deleting", held.clone(), vec![]),
        ("paused", paused, vec![]),
        (
            "refused",
            json!({}),
            vec![fault(
                "Accepted",
                "False",
                "InvalidSetting",
                "settings.tags",
                forged,
            )],
        ),
        (
            "silent",
            json!({}),
            vec![condition("Accepted", "Unknown", "FatalError", "")],
        ),
        (
            "stopped",
            held,
            vec![condition(
                "Synced",
                "False",
                "ReconcileError",
                "cannot delete the composite",
            )],
        ),
        (
            "stuck",
            json!({}),
            vec![
                fault(
                    "ClusterReady",
                    "False",
                    "SecretMissing",
                    "spec.adminSecret",
                    "is missing",
                ),
                unready(),
            ],
        ),
        ("unapplied", bound, vec![]),
        (
            "unhealthy",
            json!({}),
            vec![passing("True", "ClusterFailed")],
        ),
        (
            "unlucky",
            json!({}),
            vec![passing("False", "Retrying"), unready()],
        ),
        ("unreached", json!({}), vec![passing("True", "Retrying")]),
        (
            "upgrading",
            json!({}),
            vec![condition(
                "ClusterReady",
                "True",
                "Upgrading",
                "To 4.20.3. Nobody needs to act.",
            )],
        ),
        (
            "warned",
            json!({}),
            vec![fault(
                "Accepted",
                "True",
                "OutOfPolicy",
                "spec.region",
                "is no longer allowed",
            )],
        ),
        (
            "worried",
            json!({}),
            vec![fault(
                "Accepted",
                "True",
                "AcceptedWithWarnings",
                "spec.workers",
                "is odd",
            )],
        ),
    ];
    for (name, rest, changed) in &cases {
        let at = claim(hub, "states", name, rest.clone(), Some(changed)).await?;
        if rest["metadata"]["finalizers"].is_array() {
            hub.kube.delete(&at).await?;
        }
        // The others have been upgraded past what their claims say.
        let wanted = if *name == "upgrading" {
            "4.20.3"
        } else {
            "4.19.9"
        };
        hub.kube
            .patch_status(&at, &json!({"wantedVersion": wanted}))
            .await?;
    }
    claim(hub, "states", "new", json!({}), None).await?;
    let reference =
        json!({"apiVersion": CLAIMS, "kind": "Rosa", "namespace": "states", "name": "unapplied"});
    let labels = json!({"crossplane.io/claim-namespace": "states"});
    let composite = json!({"metadata": {"labels": labels}, "spec": {"region": "eu-west-1", "claimRef": reference}});
    let composite = Ref::of(
        &create_as_crossplane(
            &hub.kube,
            &object(CLAIMS, "xRosa", "unapplied-x", composite),
        )
        .await?,
    );
    let failing = condition(
        "Synced",
        "False",
        "ReconcileError",
        "cannot apply vpc: forbidden",
    );
    hub.kube
        .patch_status(&composite, &json!({"conditions": [failing]}))
        .await?;

    let mut expected = [
        "NAME REGION VERSION AGE STATE STAGE WHO CAUSE",
        "rosa/building eu-west-1 4.19.20 AGE Building GitOps - -",
        "rosa/degraded eu-west-1 4.19.20 AGE Degraded Cluster platform resources.workspace: it drifts.",
        "rosa/deleting eu-west-1 4.19.20 AGE Deleting - - -",
        "rosa/new eu-west-1 - AGE Building - - -",
        "rosa/paused eu-west-1 4.19.20 AGE Paused - owner Paused",
        "rosa/refused eu-west-1 4.19.20 AGE Refused - platform InvalidSetting",
        "rosa/silent eu-west-1 4.19.20 AGE Unknown - platform FunctionSilent",
        "rosa/stopped eu-west-1 4.19.20 AGE Deleting - platform DeletionStopped",
        "rosa/stuck eu-west-1 4.19.20 AGE Stuck Cluster owner SecretMissing",
        "rosa/unapplied eu-west-1 4.19.20 AGE Ready - - -",
        "rosa/unhealthy eu-west-1 4.19.20 AGE Degraded Cluster - ClusterFailed",
        "rosa/unlucky eu-west-1 4.19.20 AGE Building Cluster - Retrying",
        "rosa/unreached eu-west-1 4.19.20 AGE Ready - - Retrying",
        "rosa/upgrading eu-west-1 4.19.20->4.20.3 AGE Ready - - To 4.20.3.",
        "rosa/warned eu-west-1 4.19.20 AGE Ready - - OutOfPolicy",
        "rosa/worried eu-west-1 4.19.20 AGE Ready - - spec.workers: is odd.",
    ];
    let table = tenant.text("status -n states").await?;
    ensure!(ageless(&table) == expected, "{table}");
    // Only the composite says that Crossplane cannot apply what the function composed.
    expected[10] = "rosa/unapplied eu-west-1 4.19.20 AGE Degraded - platform NotReconciled";
    let table = hub.operator.text("status -n states").await?;
    ensure!(ageless(&table) == expected, "{table}");

    let tree = tenant.text("status -n states refused").await?;
    ensure!(
        tree.contains(
            "│  The platform team must act: put it right.\n├─ Network  Ready\n├─ Cluster  Ready"
        ),
        "{tree}"
    );
    ensure!(!tree.contains('\x1b'), "{tree:?}");
    ensure!(tenant.json("status -n states rosa/upgrading").await?["wantedVersion"] == "4.20.3");
    let stuck = tenant.json("status -n states rosa/stuck").await?;
    let cause = json!({"reason": "SecretMissing", "message": "spec.adminSecret: is missing.", "who": "Owner", "remedy": "put it right"});
    ensure!(
        stuck["stages"][1]
            == json!({"name": "Cluster", "state": "Stuck", "causes": [cause], "objects": []}),
        "{stuck:#}"
    );

    // What only time can tell is judged as if it had passed.
    let lookup = slipway_clients::hub::Lookup::open(hub.server.client().await?).await?;
    let tomorrow =
        k8s_openapi::jiff::Timestamp::now() + k8s_openapi::jiff::SignedDuration::from_hours(24);
    for (name, reason) in [("new", "FunctionSilent"), ("deleting", "Overdue")] {
        let cluster = slipway::status::named(&lookup, None, "states", name, tomorrow)
            .await?
            .remove(0);
        ensure!(
            cluster
                .first_cause()
                .is_some_and(|cause| cause.reason == reason),
            "{cluster:?}"
        );
    }
    Ok(())
}

pub async fn shows_a_tenant_only_its_own(hub: &Hub) -> Result<()> {
    let tenant = User::bound_to(&hub.server, "slipway:viewer", "twins", false).await?;
    let empty = tenant.run("status -n twins").await?;
    ensure!(
        empty.stdout.is_empty()
            && empty.stderr == "There are no clusters in the namespace twins.\n",
        "{empty:?}"
    );
    ensure!(tenant.json("status -n twins").await? == json!([]));
    tenant.is_refused("status -A", "in place of -A").await?;
    tenant
        .is_refused("status -n states", "slipway:viewer")
        .await?;
    tenant
        .is_refused(
            "status -n twins prod",
            "there is no cluster prod in the namespace twins",
        )
        .await?;

    // A claim that names another's composite does not get that one's status, even from an operator.
    let bound = json!({"spec": {"resourceRef": {"apiVersion": CLAIMS, "kind": "xRosa", "name": "unapplied-x"}}});
    claim(hub, "twins", "prod", bound, Some(&[])).await?;
    ensure!(hub.operator.json("status -n twins prod").await?["composite"].is_null());
    let mut aro = testkit::yaml::read("examples/aro.yaml")?.remove(0);
    aro["metadata"] = json!({"namespace": "twins", "name": "prod"});
    hub.kube.create(&aro).await?;
    tenant
        .is_refused("status -n twins prod", "write aro/prod or rosa/prod")
        .await?;

    // With no -n, the namespace is that of the context that is asked for.
    let mut config = hub
        .server
        .kubeconfig(json!({"token": hub.server.admin_token()}));
    config["contexts"][0]["context"]["namespace"] = "twins".into();
    config["current-context"] = "elsewhere".into();
    let file = hub.files.write("twins.kubeconfig", config.to_string())?;
    let line = format!(
        "status aros.crossplane.redhat-cop.com/prod --kubeconfig {} --context test",
        file.display()
    );
    ensure!(User::default().json(&line).await?["kind"] == "Aro");
    Ok(())
}

pub async fn shows_an_operator_what_has_no_claim(hub: &Hub) -> Result<()> {
    let record = Record {
        spec: json!({"region": "us-east-1"}),
        ..Record::new(Identity::new("prod-hub", "twins", "rosa", "old"))
    };
    let labels = json!({
        "slipway.crossplane.io/cluster": record.identity.name,
        "crossplane.io/claim-namespace": "twins",
        "crossplane.io/claim-name": "old",
    });
    let map = json!({"metadata": {"namespace": NAMESPACE, "labels": labels}, "data": {Record::DATA_KEY: record.to_text()}});
    hub.kube
        .create(&object("v1", "ConfigMap", "old-record", map))
        .await?;
    let mut workspace = object(
        "opentofu.upbound.io/v1beta1",
        "Workspace",
        "old-workspace",
        json!({"metadata": {"labels": labels}}),
    );
    workspace["metadata"]["labels"]["slipway.crossplane.io/stage"] = "Cluster".into();
    hub.kube.create(&workspace).await?;
    hub.kube
        .patch_status(
            &Ref::of(&workspace),
            &json!({"conditions": [condition("Ready", "True", "Available", "")]}),
        )
        .await?;

    let table = hub.operator.text("status -A").await?;
    ensure!(
        ageless(&table).contains(&"twins rosa/old us-east-1 - AGE Released - - -".into()),
        "{table}"
    );
    let tree = hub.operator.text("status -n twins old").await?;
    ensure!(
        tree.contains("├─ Cluster  Ready\n│  └─ Workspace old-workspace  Ready\n"),
        "{tree}"
    );
    hub.operator
        .is_refused("status -n twins aro/old", "there is no cluster old")
        .await?;
    let tenant = User::bound_to(&hub.server, "slipway:viewer", "twins", false).await?;
    tenant
        .is_refused("status -n twins old", "there is no cluster old")
        .await
}

pub async fn shows_the_rest_when_something_cannot_be_read_or_believed(hub: &Hub) -> Result<()> {
    hub.kube.create_namespace("partial").await?;
    claim(hub, "partial", "sound", json!({}), Some(&[])).await?;
    // Deeper than a JSON reader goes by default. The API server takes it.
    hub.kube.create_namespace("nested").await?;
    let parameters = (0..200).fold(json!(1), |inner, _| json!({"a": inner}));
    let spec = json!({"region": "eu-west-1", "parameters": parameters});
    hub.kube
        .create(&object(
            CLAIMS,
            "Rosa",
            "deep",
            json!({"metadata": {"namespace": "nested"}, "spec": spec}),
        ))
        .await?;
    // A tenant's ConfigMaps that look like records: of a cluster that never was, and of no possible
    // namespace.
    for (name, namespace) in [("phantom", "partial"), ("garbled", "not a (name")] {
        let record = Record::new(Identity::new("prod-hub", namespace, "rosa", name));
        let labels = json!({
            "slipway.crossplane.io/cluster": record.identity.name,
            "crossplane.io/claim-namespace": "partial",
            "crossplane.io/claim-name": name,
        });
        let (metadata, data) = (
            json!({"namespace": "partial", "labels": labels}),
            json!({Record::DATA_KEY: record.to_text()}),
        );
        hub.kube
            .create(&object(
                "v1",
                "ConfigMap",
                name,
                json!({"metadata": metadata, "data": data}),
            ))
            .await?;
    }
    // A teardown with an object that the API server will not look up.
    let spec = json!({
        "region": "eu-west-1",
        "deletionProtection": false,
        "claimRef": {"apiVersion": CLAIMS, "kind": "Rosa", "namespace": "partial", "name": "unread"},
        "resourceRefs": [{"apiVersion": "v1", "kind": "ConfigMap", "namespace": NAMESPACE, "name": "100%"}],
    });
    let composite =
        json!({"metadata": {"labels": {"crossplane.io/claim-namespace": "partial"}}, "spec": spec});
    create_as_crossplane(&hub.kube, &object(CLAIMS, "xRosa", "unread-x", composite)).await?;
    let held = json!({
        "metadata": {"finalizers": ["example.com/held"]},
        "spec": {"deletionProtection": false, "resourceRef": {"apiVersion": CLAIMS, "kind": "xRosa", "name": "unread-x"}},
    });
    hub.kube
        .delete(&claim(hub, "partial", "unread", held, Some(&[])).await?)
        .await?;

    let table = hub.operator.text("status -A").await?;
    let rows = Vec::from_iter(
        ageless(&table)
            .into_iter()
            .filter(|row| row.starts_with("partial") || row.contains("garbled")),
    );
    let sound = "partial rosa/sound eu-west-1 4.19.20 AGE Ready - - -";
    ensure!(
        rows == [
            sound,
            "partial rosa/unread eu-west-1 4.19.20 AGE Deleting - - NotRead"
        ],
        "{table}"
    );
    ensure!(
        ageless(&table)
            .iter()
            .any(|row| row.starts_with("nested rosa/deep eu-west-1")),
        "{table}"
    );
    let tree = hub.operator.text("status -n partial unread").await?;
    ensure!(
        tree.contains("cannot read ConfigMap crossplane-system/100%"),
        "{tree}"
    );

    // One kind cannot be listed.
    let rule = |resource, verb| json!({"apiGroups": ["crossplane.redhat-cop.com"], "resources": [resource], "verbs": [verb]});
    let rules = json!({"rules": [rule("aros", "get"), rule("rosas", "list")]});
    hub.kube
        .create(&object(RBAC, "ClusterRole", "rosas", rules))
        .await?;
    let run = User::bound_to(&hub.server, "rosas", "partial", true)
        .await?
        .run("status -A")
        .await?;
    ensure!(
        ageless(&run.stdout).contains(&sound.into()) && run.code == Some(1),
        "{run:?}"
    );
    ensure!(
        run.stderr
            .contains("clusters may be missing: cannot list aros"),
        "{run:?}"
    );
    Ok(())
}

pub async fn watches_for_changes_until_the_pipe_closes(hub: &Hub) -> Result<()> {
    hub.kube.create_namespace("watched").await?;
    let (first, second) = tokio::try_join!(
        claim(hub, "watched", "first", json!({}), Some(&[])),
        claim(hub, "watched", "second", json!({}), Some(&[])),
    )?;
    let mut watch = hub.operator.watch("status -n watched")?;
    let mut next = async |words: &str| {
        let line = watch.line().await?.context("the watch ended")?;
        ensure!(
            ageless(&line)[0].starts_with(words),
            "wanted {words:?}, and got {line:?}"
        );
        Ok(())
    };
    for words in ["NAME", "rosa/first", "rosa/second"] {
        next(words).await?;
    }
    set_conditions(
        hub,
        &second,
        &[condition("Accepted", "Unknown", "FatalError", "")],
    )
    .await?;
    next("rosa/second eu-west-1 4.19.20 AGE Unknown").await?;
    hub.kube.delete(&second).await?;
    next("rosa/second eu-west-1 4.19.20 AGE Gone").await?;

    let ended = watch.close();
    hub.kube.delete(&first).await?;
    let run = ended.await?;
    ensure!(run.code == Some(0) && run.stderr.is_empty(), "{run:?}");
    Ok(())
}

pub async fn reads_a_fleet_of_more_than_one_page(hub: &Hub) -> Result<()> {
    hub.kube.create_namespace("many").await?;
    let names: Vec<String> = (0..260).map(|number| format!("c{number:03}")).collect();
    for some in names.chunks(20) {
        try_join_all(
            some.iter()
                .map(|name| claim(hub, "many", name, json!({}), None)),
        )
        .await?;
    }
    let fleet = hub.operator.json("status -n many").await?;
    ensure!(
        items(&fleet)
            .iter()
            .map(|cluster| text(&cluster["name"]))
            .eq(&names),
        "{} were listed",
        items(&fleet).len()
    );
    Ok(())
}
