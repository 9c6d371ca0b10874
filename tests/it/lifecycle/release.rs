//! `slipway release`.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use slipway::orphan::{Error, Orphaning, Step};
use slipway_clouds::KINDS;
use testkit::kube::{Ref, condition, is_deleting, items, text};
use testkit::process::Scratch;
use testkit::world::{Builder, World};
use testkit::{hub, ports, wait};

use super::CLAIMS;
use super::policies::{is_refused, try_delete};
use super::tenant::{Tenant, composite_of, until, vault_version};

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

async fn slipway(arguments: &[&str]) -> Result<Run> {
    let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_slipway"));
    let output = command
        .env_clear()
        .arg("release")
        .args(arguments)
        .kill_on_drop(true)
        .output()
        .await?;
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Run {
        code: output.status.code(),
        stdout,
        stderr,
    })
}

pub async fn slipway_release(world: &World, claim: &Ref) -> Result<Run> {
    let kubeconfig = world.server.admin_kubeconfig()?.display().to_string();
    let (namespace, target) = (
        claim.namespace.as_deref().unwrap_or_default(),
        format!("{}/{}", claim.kind, claim.name),
    );
    slipway(&[
        "--kubeconfig",
        &kubeconfig,
        "--context",
        "test",
        "--timeout",
        "30m",
        "-n",
        namespace,
        &target,
    ])
    .await
}

/// On ROSA, because only the objects know the ids of what AWS has made.
pub async fn keeps_everything_and_the_same_claim_takes_it_up(
    world: &World,
    builder: Builder,
) -> Result<()> {
    let tenant = Tenant::built_by(builder, "Rosa", &builder.namespace("released"))?;
    let before = tenant.build(world).await?;
    let (uids, specs) = (
        tenant.each(world, "/metadata/uid"),
        tenant.each(world, "/spec"),
    );
    let name = text(&before["status"]["connection"]["hubName"]);
    let hub_entry = world
        .kube
        .get(&hub::managed_cluster(name))
        .await?
        .context("not on the hub")?;

    let mistyped = slipway_release(
        world,
        &Ref {
            kind: "Aro".into(),
            ..tenant.claim.clone()
        },
    )
    .await?;
    ensure!(
        mistyped.code == Some(1)
            && mistyped
                .stderr
                .contains(&format!("there is no Aro {}/checkout", tenant.namespace)),
        "{mistyped:?}"
    );
    let run = slipway_release(world, &tenant.claim).await?;
    ensure!(
        run.code == Some(0) && run.stdout.contains("1 VPC") && run.stdout.contains(name),
        "{run:?}"
    );
    for at in [&tenant.claim, &composite_of(&before)] {
        ensure!(world.kube.get(at).await?.is_none(), "{at} is still there");
    }
    let again = slipway_release(world, &tenant.claim).await?;
    ensure!(
        again.code == Some(0) && again.stdout.contains("is released"),
        "{again:?}"
    );
    wait::until("the mirror to lose the claim", || async {
        world
            .mirror
            .get(&tenant.claim)
            .is_none()
            .then_some(())
            .context("not yet")
    })
    .await?;

    // Another region would mean another network, so the record must stop it.
    let mut moved = tenant.manifest.clone();
    moved["spec"]["region"] = "us-east-2".into();
    world.kube.create(&moved).await?;
    let refused = until(world, &tenant.claim, "a refusal", |claim| {
        condition(claim, "Accepted")["status"] == "False"
    });
    let refused = refused.await?;
    ensure!(
        text(&condition(&refused, "Accepted")["message"]).contains("eu-west-1"),
        "{:#}",
        refused["status"]
    );
    world.kube.delete(&tenant.claim).await?;
    world.kube.wait_until_gone(&tenant.claim).await?;

    let after = tenant.build(world).await?;
    ensure!(
        after["status"]["connection"] == before["status"]["connection"],
        "{:#}",
        after["status"]
    );
    ensure!(
        tenant.each(world, "/metadata/uid") == uids,
        "the objects are not the same ones"
    );
    ensure!(
        tenant.each(world, "/spec") == specs,
        "an object was changed"
    );
    ensure!(
        vault_version(world, &after).await? == Some(1),
        "the Vault entry was written again"
    );
    let still = world
        .kube
        .get(&Ref::of(&hub_entry))
        .await?
        .unwrap_or_default();
    ensure!(
        still["metadata"]["uid"] == hub_entry["metadata"]["uid"],
        "the cluster left the hub"
    );
    ensure!(
        world.hub.knobs(name, |knobs| knobs.imports.len()) == 1,
        "the cluster was imported again"
    );
    tenant.kept_its_cluster(world)?;
    tenant.nothing_was_ever_deleted(world)
}

/// A refused delete was once replayed when the Usage that had refused it went.
pub async fn leaves_a_cluster_that_no_delete_reaches(
    world: &World,
    builder: Builder,
) -> Result<()> {
    let mut tenant = Tenant::built_by(builder, "Rosa", &builder.namespace("undeletable"))?;
    tenant.manifest["spec"]["region"] = "us-east-2".into();
    tenant.manifest["spec"]["zones"] = json!(["use2-az1"]);
    let claim = tenant.build(world).await?;
    let (objects, cluster) = (tenant.each(world, "/metadata/uid"), tenant.cluster(world)?);
    let run = slipway_release(world, &tenant.claim).await?;
    ensure!(run.code == Some(0), "{run:?}");
    for at in objects.keys() {
        is_refused(
            try_delete(&world.kube, at, "Background").await,
            "which was released",
        )?;
        is_refused(world.kube.delete(at).await, "which was released")?;
        let object = world
            .kube
            .get(at)
            .await?
            .with_context(|| format!("{at} is gone"))?;
        ensure!(
            object["spec"]["replayDeletion"] != true,
            "{at} would replay a delete"
        );
    }

    // As an earlier release left it: the Usages replay, and a delete is on record.
    let attempt = json!({"metadata": {"annotations": {"usage.crossplane.io/deletion-attempt-with-policy": "Background"}}});
    world.kube.patch(&cluster, &attempt).await?;
    let usages = Vec::from_iter(objects.keys().filter(|at| {
        at.name
            .ends_with(&format!("registration-uses-{}", builder.entry()))
    }));
    ensure!(usages.len() == 1, "{:#?}", objects.keys());
    world
        .kube
        .patch(usages[0], &json!({"spec": {"replayDeletion": true}}))
        .await?;

    // The stand-in releases Usages one by one, and the other scenarios' teardowns may be ahead of
    // these.
    let patience = 3 * wait::DEADLINE;
    let start = world.server.log_position()?;
    let given_up =
        json!({"metadata": {"annotations": {"slipway.crossplane.io/delete-unchecked": "true"}}});
    for at in ["GitOpsSeed", "FleetRegistration"]
        .iter()
        .flat_map(|kind| objects.keys().filter(move |at| at.kind == *kind))
    {
        world.kube.patch(at, &given_up).await?;
        wait::within(patience, &format!("the delete of {at}"), || {
            world.kube.delete(at)
        })
        .await?;
        world.kube.wait_until_gone(at).await?;
    }
    wait::within(patience, "the replay", || async {
        let requests = world.server.requests_since(start)?;
        requests
            .iter()
            .any(|it| it.verb == "delete" && it.name == cluster.name)
            .then_some(())
            .context("none yet")
    })
    .await?;
    let still = world
        .kube
        .get(&cluster)
        .await?
        .context("the cluster's object is gone")?;
    ensure!(
        !is_deleting(&still) && !world.clusters.was_destroyed(&tenant.namespace),
        "the cluster was destroyed"
    );
    ensure!(
        vault_version(world, &claim).await? == Some(1),
        "the Vault entry is gone"
    );
    Ok(())
}

/// Every step is taken by a new run, which knows only what is on the hub.
pub async fn can_be_interrupted_at_every_step(world: &World, builder: Builder) -> Result<()> {
    let mut tenant = Tenant::built_by(builder, "Aro", &builder.namespace("interrupted"))?;
    // Then no guard stands between a wrong step and the cluster.
    tenant.manifest["spec"]["deletionProtection"] = false.into();
    let profile = json!({
        "apiVersion": "apiextensions.crossplane.io/v1beta1",
        "kind": "EnvironmentConfig",
        "metadata": {"name": tenant.namespace, "labels": {"slipway.crossplane.io/namespace": tenant.namespace}},
        "data": {"fleet": {"labels": {"tier": "gold"}}},
    });
    world.kube.create(&profile).await?;
    tenant.build(world).await?;
    let uids = tenant.each(world, "/metadata/uid");

    let api = KINDS
        .iter()
        .map(|kind| kind.api())
        .find(|api| api.kind == "Aro")
        .context("no Aro")?;
    let (client, steps) = (
        world.server.client().await?,
        std::cell::RefCell::new(Vec::new()),
    );
    wait::within(3 * wait::DEADLINE, "the release", || async {
        match Orphaning::new(client.clone(), api, &tenant.namespace, &tenant.claim.name)
            .step()
            .await
        {
            Ok(Step::Done) => return Ok(()),
            Ok(Step::Did(what)) => steps.borrow_mut().push(what),
            Ok(Step::WaitingFor(_)) | Err(Error::Stale { .. }) => {}
            Err(error) => bail!(wait::Hopeless(error.to_string())),
        }
        bail!("so far: {:#?}", steps.borrow())
    })
    .await?;
    let steps = steps.into_inner();
    let verbs: Vec<_> = steps
        .iter()
        .filter_map(|step| step.split(' ').next())
        .collect();
    ensure!(
        verbs
            == [
                "paused", "paused", "detached", "deleted", "unpaused", "deleted", "unpaused"
            ],
        "{steps:#?}"
    );
    for at in uids.keys() {
        let object = world
            .kube
            .get(at)
            .await?
            .with_context(|| format!("{at} is gone"))?;
        let owners = items(&object["metadata"]["ownerReferences"]);
        ensure!(
            owners.iter().all(|owner| owner["apiVersion"] != CLAIMS),
            "{at} is still owned"
        );
    }
    wait::until("the mirror to lose the claim", || async {
        world
            .mirror
            .get(&tenant.claim)
            .is_none()
            .then_some(())
            .context("not yet")
    })
    .await?;

    let claim = tenant.build(world).await?;
    ensure!(
        tenant.each(world, "/metadata/uid") == uids,
        "the objects are not the same ones"
    );
    tenant.nothing_was_ever_deleted(world)?;

    // The new composite has the objects as fully as the first had: it can remove a field, and tear
    // them down.
    world
        .kube
        .patch(
            &Ref::of(&profile),
            &json!({"data": {"fleet": {"labels": {"tier": null, "zone": "a"}}}}),
        )
        .await?;
    world
        .kube
        .patch(
            &tenant.claim,
            &json!({"metadata": {"annotations": {"example.com/look-again": "1"}}}),
        )
        .await?;
    let registration = uids
        .keys()
        .find(|at| at.kind == "FleetRegistration")
        .context("no registration")?;
    let labels = |object: &Value| object["spec"]["forProvider"]["labels"].clone();
    let edited = until(world, registration, "the new label", |object| {
        labels(object)["zone"] == "a"
    })
    .await?;
    ensure!(
        labels(&edited)["tier"].is_null(),
        "the first composite still holds a label"
    );
    tenant.kept_its_cluster(world)?;
    world.kube.delete(&tenant.claim).await?;
    tenant.leaves_nothing(world).await?;
    ensure!(
        vault_version(world, &claim).await?.is_none(),
        "the Vault entry is still there"
    );
    Ok(())
}

#[tokio::test]
async fn wrong_usage_is_named_before_anything_is_contacted() -> Result<()> {
    for (arguments, saying) in [
        (&["cluster/prod"][..], "aro/NAME or rosa/NAME"),
        (&["rosa"], "aro/NAME or rosa/NAME"),
        (&["rosa/prod", "other"], "unexpected argument"),
        (&["rosa/"], "lower-case"),
        (&["rosa/Prod"], "lower-case"),
        (&["rosa/prod", "-n", "a,b"], "lower-case"),
        (&["rosa/prod", "--timeout", "soon"], "such as 90s"),
    ] {
        let run = slipway(arguments).await?;
        ensure!(
            run.code == Some(2) && run.stderr.contains(saying),
            "{arguments:?}: {run:?}"
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_kubeconfig_that_does_not_work_is_explained_and_never_quoted() -> Result<()> {
    let files = Scratch::new()?;
    let nobody_listens = json!({
        "clusters": [{"name": "hub", "cluster": {"server": format!("http://127.0.0.1:{}", ports::free()?)}}],
        "users": [{"name": "me", "user": {"token": "canary-token"}}],
        "contexts": [{"name": "hub", "context": {"cluster": "hub", "user": "me", "namespace": "team-a"}}],
        "current-context": "hub",
    });
    let closed = files.write("closed", nobody_listens.to_string())?;
    for (file, context, saying) in [
        (files.path().join("absent"), "hub", "absent"),
        (
            files.write("broken", "users: [{token: canary-token")?,
            "hub",
            "malformed",
        ),
        (closed.clone(), "elsewhere", "elsewhere"),
        (closed, "hub", "Rosa team-a/prod: Connection refused"),
    ] {
        let file = file.display().to_string();
        let run = slipway(&[
            "rosas.crossplane.redhat-cop.com/prod",
            "--kubeconfig",
            &file,
            "--context",
            context,
        ])
        .await?;
        ensure!(run.code == Some(1) && run.stdout.is_empty(), "{run:?}");
        ensure!(
            run.stderr.contains(saying)
                && run.stderr.contains("remedy:")
                && !run.stderr.contains("canary"),
            "{run:?}"
        );
    }
    Ok(())
}
