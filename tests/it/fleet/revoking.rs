//! How a grant ends: by its date, by deletion, with its cluster, and across crashes.

use anyhow::{Context, Result};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use testkit::kube::{Ref, Scope, condition, is_true, text};
use testkit::{wait, yaml};

use super::rig::Fleet;
use super::site::{Grant, Site, marked};
use crate::provider::publication::Publication;
use crate::provider::rig::{API, force_delete};

const WORKSPACES: &str = "opentofu.upbound.io/v1beta1";
const HOLD: &str = "example.com/hold";

/// Takes the grant away and puts it back as a backup has it: with its annotations, and without a
/// status.
async fn restore(fleet: &mut Fleet, grant: &Grant) -> Result<()> {
    fleet.rig.kill();
    let mut backup = fleet.get(&grant.object).await?;
    force_delete(&fleet.kube, &grant.object).await?;
    let kept = &backup["metadata"];
    backup["metadata"] = json!({"name": kept["name"], "annotations": kept["annotations"], "finalizers": kept["finalizers"]});
    fleet.kube.create(&backup).await?;
    fleet.rig.restart(&[]).await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_grant_ends_on_its_date_and_stays_ended() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    fleet.rig.restart(&["--poll-interval=1h"]).await?;
    let site = Site::built(&fleet, "prod").await?;
    let audit = site.grant(&fleet, "audit");
    let in_seconds = |seconds| {
        format!(
            "{:.0}",
            Timestamp::now() + SignedDuration::from_secs(seconds)
        )
    };
    let end = in_seconds(900);
    let consumer = audit.bind(&fleet, json!({"endsAt": end})).await?;
    consumer.works().await?;
    let status = &fleet.get(&audit.object).await?["status"]["atProvider"];
    assert_eq!(
        (text(&status["expiresAt"]), &status["renewsAt"]),
        (end.as_str(), &Value::Null)
    );
    // Were the provider down at the end, the token would lapse by itself.
    let token =
        slipway_clients::spoke::AccountToken::parse(&audit.delivered(&fleet).await?["token"])
            .context("no token")?;
    assert!(token.lifetime().as_secs() <= 902);

    let fields = json!({"endsAt": in_seconds(2)});
    audit.apply(&fleet, fields.clone()).await?;
    fleet.says(&audit.object, "Ended").await?;
    audit.operation(&fleet, "Unbind Succeeded").await?;
    consumer.is_refused().await?;
    assert_eq!(audit.traces(&fleet).await?, [""; 0]);

    // Git applies it again; then the hub is restored; then the hub is rebuilt from Git alone.
    let writes = fleet.outside_writes();
    audit.apply(&fleet, fields.clone()).await?;
    restore(&mut fleet, &audit).await?;
    fleet.says(&audit.object, "Ended").await?;
    fleet.rig.kill();
    force_delete(&fleet.kube, &audit.object).await?;
    audit.apply(&fleet, fields).await?;
    fleet.rig.restart(&[]).await?;
    fleet.says(&audit.object, "Ended").await?;
    assert!(is_true(&fleet.get(&audit.object).await?, "Synced"));
    assert_eq!(fleet.outside_writes(), writes);

    // What has been seen to be revoked needs no cluster to be deleted.
    site.set_up(false);
    fleet.remove(&audit.object).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn revocation_is_never_assumed_unless_the_cluster_is_being_destroyed() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let site = Site::built(&fleet, "prod").await?;
    fleet
        .kube
        .install_upstream(&[(WORKSPACES, "Workspace", Scope::Cluster)])
        .await?;
    let metadata = json!({"name": site.member.name, "finalizers": ["example.com/destroying"]});
    let spec =
        json!({"deletionPolicy": "Orphan", "forProvider": {"source": "Inline", "module": ""}});
    let workspace =
        json!({"apiVersion": WORKSPACES, "kind": "Workspace", "metadata": metadata, "spec": spec});
    let workspace = Ref::of(&fleet.kube.apply(&workspace).await?);
    let cluster = json!({"workspaceRef": {"apiVersion": WORKSPACES, "name": workspace.name}});
    let [first, second, third, dated] =
        ["first", "second", "third", "dated"].map(|name| site.grant(&fleet, name));
    let consumer = first.bind(&fleet, json!({"cluster": cluster})).await?;
    second.bind(&fleet, json!({"cluster": cluster})).await?;
    let dated_consumer = dated.bind(&fleet, json!({"cluster": cluster})).await?;
    third
        .bind(&fleet, json!({"endsAt": "2999-01-01T00:00:00Z"}))
        .await?;

    // Neither a grant that has lost its finalizer nor a Workspace that leaves its cluster running
    // is an excuse.
    site.set_up(false);
    fleet.rig.kill();
    force_delete(&fleet.kube, &first.object).await?;
    first.apply(&fleet, json!({"cluster": cluster})).await?;
    fleet.rig.restart(&[]).await?;
    fleet.says(&first.object, "ClusterUnreachable").await?;
    fleet.kube.delete(&workspace).await?;
    fleet.kube.delete(&first.object).await?;
    let failed = first.operation(&fleet, "Unbind Failed").await?;
    assert!(
        failed["reason"] == "ClusterUnreachable"
            && text(&failed["message"]).contains("not revoked yet"),
        "{failed}"
    );
    assert_eq!(
        first.traces(&fleet).await?,
        ["ServiceAccount", "ClusterRoleBinding"]
    );
    fleet.rig.wait_for_reconciles(&first.object, 1).await?;
    let statuses = || {
        fleet.rig.taps.count(|call| {
            call.path
                .ends_with(&format!("{}/status", first.object.name))
        })
    };
    let before = statuses();
    fleet.rig.wait_for_reconciles(&first.object, 2).await?;
    assert_eq!(statuses(), before, "a lasting fault is one status write");
    // Nor does a grant say that it has ended while its account is there.
    third
        .apply(&fleet, json!({"endsAt": "2001-01-01T00:00:00Z"}))
        .await?;
    fleet
        .says_that(
            &third.object,
            "Ready",
            "ClusterUnreachable",
            "not revoked yet",
        )
        .await?;

    site.set_up(true);
    fleet.kube.wait_until_gone(&first.object).await?;
    consumer.is_refused().await?;
    fleet.says(&third.object, "Ended").await?;
    assert_eq!(
        [first.traces(&fleet).await?, third.traces(&fleet).await?].concat(),
        [""; 0]
    );

    site.set_up(false);
    fleet.kube.delete(&second.object).await?;
    second.operation(&fleet, "Unbind Failed").await?;
    fleet
        .kube
        .patch(&workspace, &json!({"spec": {"deletionPolicy": "Delete"}}))
        .await?;
    fleet.kube.wait_until_gone(&second.object).await?;
    assert_eq!(
        second.traces(&fleet).await?,
        ["ServiceAccount", "ClusterRoleBinding"]
    );

    // A destroy can fail, and a grant that has only ended is in nobody's way.
    dated
        .apply(
            &fleet,
            json!({"cluster": cluster, "endsAt": "2001-01-01T00:00:00Z"}),
        )
        .await?;
    fleet
        .says_that(
            &dated.object,
            "Ready",
            "ClusterUnreachable",
            "not revoked yet",
        )
        .await?;
    site.set_up(true);
    fleet
        .says_that(&dated.object, "Ready", "Ended", "has been revoked")
        .await?;
    dated_consumer.is_refused().await?;
    force_delete(&fleet.kube, &workspace).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_grant_blocks_no_teardown_and_does_not_carry_over_to_the_next_cluster() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let site = Site::new(&fleet, "prod").await?;
    let publication = site.publish(&fleet).await?;
    let [kept, deleted] = ["kept", "deleted"].map(|name| site.grant(&fleet, name));
    for grant in [&kept, &deleted] {
        grant.bind(&fleet, json!({})).await?;
        fleet
            .kube
            .wait_until_true(&grant.object, "CredentialKept")
            .await?;
    }

    site.set_up(false);
    fleet.kube.delete(&deleted.object).await?;
    deleted.operation(&fleet, "Unbind Failed").await?;
    fleet.remove(&publication).await?;
    fleet.kube.wait_until_gone(&deleted.object).await?;
    fleet.says(&kept.object, "ClusterGone").await?;
    assert_eq!(
        kept.traces(&fleet).await?,
        ["ServiceAccount", "ClusterRoleBinding"],
        "no kubeconfig is left"
    );
    assert_eq!(
        fleet
            .rig
            .vault
            .kv_metadata("secret", &site.credential_path())
            .await?,
        None
    );

    // The hub's own API server plays the new cluster.
    let successor = fleet
        .rig
        .server
        .kubeconfig(json!({"token": fleet.rig.server.admin_token()}));
    fleet
        .publish(&site.member, json!({"kubeconfig": successor.to_string()}))
        .await?;
    fleet.says(&kept.object, "ClusterReplaced").await?;
    restore(&mut fleet, &kept).await?;
    fleet.says(&kept.object, "ClusterReplaced").await?;
    assert_eq!(
        marked(&fleet.kube, &format!("AccessGrant/{}", kept.object.name)).await?,
        Vec::<Value>::new()
    );
    fleet.remove(&kept.object).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_deletion_ends_once_a_dead_clusters_entry_has_been_deleted_by_hand() -> Result<()> {
    let fleet = Fleet::start().await?;
    let site = Site::built(&fleet, "prod").await?;
    let [deleted, ended] = ["deleted", "ended"].map(|name| site.grant(&fleet, name));
    let spec = json!({"forProvider": {
        "cluster": {"credentials": {"mount": "secret", "path": site.path}},
        "groups": [{"name": "left-behind", "role": "view"}],
    }});
    let metadata = json!({"name": site.member.name});
    let login =
        json!({"apiVersion": API, "kind": "ClusterLogin", "metadata": metadata, "spec": spec});
    let login = Ref::of(&fleet.kube.apply(&login).await?);
    deleted.bind(&fleet, json!({})).await?;
    let consumer = ended.bind(&fleet, json!({})).await?;
    fleet.kube.wait_until_true(&login, "CredentialKept").await?;

    site.set_up(false);
    ended
        .apply(&fleet, json!({"endsAt": "2001-01-01T00:00:00Z"}))
        .await?;
    for object in [&deleted.object, &login] {
        fleet.kube.delete(object).await?;
        fleet.says(object, "ClusterUnreachable").await?;
    }
    fleet
        .rig
        .vault
        .delete(&format!("secret/metadata/{}", site.path))
        .await?;
    for object in [&deleted.object, &login] {
        fleet.kube.wait_until_gone(object).await?;
    }
    // That is no proof of a revocation, so one that stays goes on looking.
    fleet
        .says_that(&ended.object, "Ready", "Ended", "no cluster to ask")
        .await?;
    site.set_up(true);
    fleet
        .says_that(&ended.object, "Ready", "Ended", "has been revoked")
        .await?;
    consumer.is_refused().await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_publication_of_the_same_path_in_another_vault_holds_up_no_deletion() -> Result<()> {
    let (fleet, other) = tokio::try_join!(Fleet::start(), testkit::vault::Vault::start())?;
    let (site, rig) = (Site::built(&fleet, "prod").await?, &fleet.rig);
    let auth =
        json!({"token": {"secretRef": rig.secret_key("other-vault", other.root_token()).await?}});
    rig.configure(
        "other",
        json!({"vault": {"address": other.address(), "auth": auth}}),
    )
    .await?;
    let namesake = Publication {
        path: site.path.clone(),
        ..Publication::new(rig, "namesake")
    };
    namesake
        .publish(rig, json!({"providerConfigRef": {"name": "other"}}))
        .await?;
    let grant = site.grant(&fleet, "ci");
    grant.bind(&fleet, json!({})).await?;

    site.set_up(false);
    rig.vault
        .delete(&format!("secret/metadata/{}", site.path))
        .await?;
    fleet.remove(&grant.object).await?;
    namesake.delete(rig).await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn no_finalizer_of_another_controller_keeps_access_alive() -> Result<()> {
    let fleet = Fleet::start().await?;
    let site = Site::built(&fleet, "prod").await?;
    let grant = site.grant(&fleet, "held");
    let consumer = grant.bind(&fleet, json!({})).await?;
    consumer.works().await?;
    let finalizers = |names: &[&str]| json!({"metadata": {"finalizers": names}});
    let on_cluster = marked(&fleet.remote, &format!("AccessGrant/{}", grant.object.name)).await?;
    assert_eq!(on_cluster.len(), 2);
    for object in &on_cluster {
        fleet
            .remote
            .patch(&Ref::of(object), &finalizers(&[HOLD]))
            .await?;
    }
    fleet
        .kube
        .patch(
            &grant.object,
            &finalizers(&[HOLD, "finalizer.managedresource.crossplane.io"]),
        )
        .await?;

    fleet.kube.delete(&grant.object).await?;
    let is_let_go = |found: &Value| found["metadata"]["finalizers"] == json!([HOLD]);
    fleet
        .kube
        .wait_for(&grant.object, "the provider to let go", is_let_go)
        .await?;
    consumer.is_refused().await?;
    assert_eq!(
        grant.traces(&fleet).await?,
        ["ServiceAccount", "ClusterRoleBinding"],
        "their finalizers are left alone"
    );

    // A successor of the same name waits for them.
    force_delete(&fleet.kube, &grant.object).await?;
    grant.apply(&fleet, json!({})).await?;
    fleet.says(&grant.object, "FinalizerPending").await?;
    for object in &on_cluster {
        fleet
            .remote
            .patch(&Ref::of(object), &finalizers(&[]))
            .await?;
    }
    fleet.ready(&grant.object).await?;
    grant.consumer(&fleet).await?.works().await?;
    fleet.finish().await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_deleted_claim_is_told_that_its_revocation_is_failing() -> Result<()> {
    let fleet = Fleet::start().await?;
    let (site, namespace) = (Site::built(&fleet, "prod").await?, &fleet.rig.namespace);
    let grant = site.grant(&fleet, "ci");
    grant.bind(&fleet, json!({})).await?;
    // As Crossplane leaves the two.
    fleet
        .kube
        .install_xrd(&yaml::read("xrds/access.yaml")?[0])
        .await?;
    let mut claim = yaml::read("examples/access/audit.yaml")?.remove(0);
    claim["metadata"] = json!({"namespace": namespace, "name": "ci", "finalizers": [HOLD]});
    let claim = Ref::of(&fleet.kube.create(&claim).await?);
    let conditions = ["Accepted", "Granted"].map(
        |kind| json!({"type": kind, "status": "True", "reason": "Available", "lastTransitionTime": "2030-01-01T00:00:00Z"}),
    );
    let status =
        json!({"phase": "Active", "grantName": grant.object.name, "conditions": conditions});
    fleet.kube.patch_status(&claim, &status).await?;
    let labels =
        json!({"crossplane.io/claim-namespace": namespace, "crossplane.io/claim-name": "ci"});
    fleet
        .kube
        .patch(&grant.object, &json!({"metadata": {"labels": labels}}))
        .await?;

    site.set_up(false);
    fleet.kube.delete(&grant.object).await?;
    grant.operation(&fleet, "Unbind Failed").await?;
    fleet.rig.wait_for_reconciles(&grant.object, 1).await?;
    assert_eq!(
        fleet.get(&claim).await?["status"],
        status,
        "a claim that lives is the function's"
    );
    fleet.kube.delete(&claim).await?;
    let told = fleet
        .kube
        .wait_for_reason(&claim, "Granted", "RevocationFailed")
        .await?;
    assert!(
        text(&condition(&told, "Granted")["message"]).contains("cannot reach")
            && is_true(&told, "Accepted")
    );
    assert_eq!(
        [
            &told["status"]["phase"],
            &told["status"]["lastOperation"]["state"]
        ],
        ["Ending", "Failed"]
    );
    fleet.rig.wait_for_reconciles(&grant.object, 2).await?;
    assert_eq!(
        fleet
            .rig
            .taps
            .count(|call| call.is_write() && call.path.contains("/clusteraccesses/")),
        1
    );

    site.set_up(true);
    fleet.kube.wait_until_gone(&grant.object).await?;
    force_delete(&fleet.kube, &claim).await?;
    fleet.finish().await
}

/// Waits until the provider has been cut off, or else has finished. Returns whether it was cut off.
async fn is_cut_before(
    fleet: &Fleet,
    grant: &Grant,
    finished: impl Fn(Option<&Value>) -> bool,
) -> Result<bool> {
    wait::until("a cut or the end", || async {
        let is_finished = finished(fleet.kube.get(&grant.object).await?.as_ref());
        let is_cut = fleet.rig.taps.is_cut();
        (is_cut || is_finished).then_some(is_cut).context("neither")
    })
    .await
}

/// Every write counts: to the object, the cluster, the hub and Vault.
#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and vault"]
async fn a_crash_at_any_write_of_a_bind_or_an_unbind_leaves_nothing_behind() -> Result<()> {
    let mut fleet = Fleet::start().await?;
    let site = Site::new(&fleet, "prod").await?;
    site.publish(&fleet).await?;
    // This makes the provider's own credential, whose writes have a test of their own.
    let first = site.grant(&fleet, "first");
    first.bind(&fleet, json!({})).await?;
    fleet
        .kube
        .wait_until_true(&first.object, "CredentialKept")
        .await?;
    fleet.remove(&first.object).await?;
    let fields = json!({"namespaces": ["default", "kube-public"]});
    let is_ready = |found: Option<&Value>| found.is_some_and(|found| is_true(found, "Ready"));

    // Each round has two grants. One is deleted while half bound. The other's bind is finished, and
    // its unbind cut.
    let (mut binds, mut unbinds) = (0, 0);
    for n in 1.. {
        let [abandoned, resumed] =
            ["abandoned", "resumed"].map(|name| site.grant(&fleet, &format!("{name}-{n}")));
        fleet.rig.taps.heal();
        fleet.rig.taps.cut_at_write(n);
        abandoned.apply(&fleet, fields.clone()).await?;
        if !is_cut_before(&fleet, &abandoned, is_ready).await? {
            break;
        }
        binds += 1;
        fleet.rig.kill();
        fleet.kube.delete(&abandoned.object).await?;
        fleet.rig.restart(&[]).await?;
        fleet.kube.wait_until_gone(&abandoned.object).await?;
        assert_eq!(
            abandoned.traces(&fleet).await?,
            [""; 0],
            "deleted after write {n} of a bind"
        );

        fleet.rig.taps.cut_at_write(n);
        resumed.apply(&fleet, fields.clone()).await?;
        is_cut_before(&fleet, &resumed, is_ready).await?;
        fleet.rig.restart(&[]).await?;
        fleet.ready(&resumed.object).await?;
        fleet
            .kube
            .wait_until_true(&resumed.object, "CredentialKept")
            .await?;
        let whole = [
            "ServiceAccount",
            "RoleBinding",
            "RoleBinding",
            "Secret",
            "Vault",
        ];
        assert_eq!(
            resumed.traces(&fleet).await?,
            whole,
            "resumed after write {n} of a bind"
        );
        let in_vault = fleet
            .rig
            .vault
            .kv_get("secret", &resumed.vault_path)
            .await?;
        assert_eq!(in_vault, Some(json!(resumed.delivered(&fleet).await?)));
        let consumer = resumed.consumer(&fleet).await?;
        consumer.works().await?;

        fleet.rig.taps.cut_at_write(n);
        fleet.kube.delete(&resumed.object).await?;
        if is_cut_before(&fleet, &resumed, |found| found.is_none()).await? {
            unbinds += 1;
            fleet.rig.restart(&[]).await?;
        }
        fleet.kube.wait_until_gone(&resumed.object).await?;
        assert_eq!(
            resumed.traces(&fleet).await?,
            [""; 0],
            "after write {n} of an unbind"
        );
        consumer.is_refused().await?;
    }
    // Finalizer, pin, status, account, two bindings, token, Secret, mark, entry. Status, those
    // five, finalizer.
    assert!(binds >= 10 && unbinds >= 6, "{binds} and {unbinds}");
    fleet.finish().await
}
