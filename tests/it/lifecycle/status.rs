//! `slipway status` and `slipway kubeconfig --admin`, while real clusters come and go.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::kube::{Ref, condition, is_true, items, text};
use testkit::process::Scratch;
use testkit::world::{Builder, CLIENT_SECRET, World};
use testkit::{azure, wait};

use super::policies::delete_when_allowed;
use super::tenant::{Tenant, until};
use crate::operating::command::{User, ageless, is_admins, is_documented};

const NAMESPACE: &str = "shop";
const HOLD: &str = "example.com/failing-destroy";

pub async fn follows_two_clusters_from_the_claim_to_the_end(
    world: &World,
    builder: Builder,
) -> Result<()> {
    let tenant = &User::bound_to(&world.server, "slipway:tenant", NAMESPACE, false).await?;
    let operator = &User::of(world.server.admin_kubeconfig()?);
    let (aro, mut rosa) = (
        Tenant::built_by(builder, "Aro", NAMESPACE)?,
        Tenant::built_by(builder, "Rosa", NAMESPACE)?,
    );
    rosa.manifest["spec"]["compositeDeletePolicy"] = "Background".into();
    rosa.manifest["spec"]["deletionProtection"] = false.into();

    // The Aro claim's Secret is forgotten at first.
    aro.onboard(&world.kube).await?;
    world.kube.create(&aro.manifest).await?;
    rosa.build(world).await?;
    let is_stuck = |claim: &Value| {
        is_true(claim, "NetworkReady")
            && condition(claim, "ClusterReady")["reason"] == "SecretMissing"
    };
    until(
        world,
        &aro.claim,
        "the missing Secret to be reported",
        is_stuck,
    )
    .await?;
    let mut undocumented = Vec::new();
    for line in ["status -n shop", "status -n shop ledger"] {
        undocumented.extend(is_documented(line, &tenant.text(line).await?).err());
    }
    let (ours, theirs) = (
        tenant.json("status -n shop checkout").await?,
        operator.json("status -n shop checkout").await?,
    );
    ensure!(
        ours["state"] == "Ready"
            && ours["composite"].is_null()
            && ours["stages"][0]["objects"] == json!([]),
        "{ours:#}"
    );
    ensure!(
        theirs["composite"].is_string() && items(&theirs["stages"][0]["objects"]).len() > 10,
        "{theirs:#}"
    );

    world.clusters.hold(NAMESPACE, true);
    aro.move_in(&world.kube).await?;
    sees(
        tenant,
        "ledger",
        "Building Cluster Nobody: Network Ready, Cluster Building, Vault Waiting, Fleet Waiting, GitOps Waiting",
    )
    .await?;
    world.clusters.hold(NAMESPACE, false);
    aro.ready(world).await?;
    gets_each_admins_kubeconfig(world, tenant).await?;

    let object = aro.cluster(world)?;
    if builder == Builder::Workspace {
        outlast_the_destroy(world, &object).await?;
    }
    let mut watch = tenant.watch("status -n shop ledger -o json")?;
    let mut states = vec![watch.line().await?.context("the watch ended")?];
    world.clusters.hold(NAMESPACE, true);
    aro.unprotect(&world.kube).await?;
    for claim in [&aro.claim, &rosa.claim] {
        delete_when_allowed(&world.kube, claim).await?;
    }

    // The Aro claim still says that every stage is ready, and the Rosa claim is gone.
    let destroying = "Deleting Cluster Nobody: GitOps Gone, Fleet Gone, Cluster Deleting, Network Waiting, Vault Waiting";
    sees(operator, "ledger", destroying).await?;
    sees(operator, "checkout", destroying).await?;
    sees(
        tenant,
        "ledger",
        "Deleting  Nobody: GitOps Unknown, Fleet Unknown, Cluster Unknown, Network Unknown, Vault Unknown",
    )
    .await?;
    tenant
        .is_refused("status -n shop checkout", "there is no cluster checkout")
        .await?;
    let table = operator.text("status -A").await?;
    ensure!(
        ageless(&table).contains(&"shop rosa/checkout eu-west-1 - AGE Deleting Cluster - -".into()),
        "{table}"
    );

    if builder == Builder::Native {
        a_failed_deletion_is_told_without_its_secret(world, operator).await?;
    }
    world.clusters.hold(NAMESPACE, false);
    if builder == Builder::Workspace {
        until(world, &object, "the destroy to end", |it| {
            it["metadata"]["finalizers"] == json!([HOLD])
        })
        .await?;
        let shown = a_failed_destroy_is_told_without_its_secret(world, operator, &object).await?;
        undocumented.extend(shown.err());
        world
            .kube
            .patch(&object, &json!({"metadata": {"finalizers": []}}))
            .await?;
    }

    while let Some(line) = watch.line().await? {
        states.push(line);
    }
    let state_in =
        |line: &String| anyhow::Ok(text(&serde_json::from_str::<Value>(line)?["state"]).to_owned());
    let mut states = states.iter().map(state_in).collect::<Result<Vec<_>>>()?;
    states.dedup();
    ensure!(
        states == ["Ready", "Deleting", "Gone"] && watch.close().await?.code == Some(0),
        "{states:?}"
    );
    rosa.all_gone(world).await?;
    operator
        .is_refused("status -n shop checkout", "there is no cluster checkout")
        .await?;
    ensure!(
        undocumented.is_empty(),
        "{}",
        Vec::from_iter(undocumented.iter().map(ToString::to_string)).join("\n")
    );
    Ok(())
}

/// Keeps a Workspace after its stand-in has finished with it, so that it can be given a failure.
async fn outlast_the_destroy(world: &World, object: &Ref) -> Result<()> {
    let finalizers =
        world.kube.get(object).await?.context("it is gone")?["metadata"]["finalizers"].take();
    let finalizers = Value::from_iter(items(&finalizers).iter().cloned().chain([HOLD.into()]));
    world
        .kube
        .patch(object, &json!({"metadata": {"finalizers": finalizers}}))
        .await
        .map(drop)
}

/// Waits for the cluster's state, stage and who must act, and then each stage's state.
async fn sees(user: &User, name: &str, expected: &str) -> Result<()> {
    wait::within(3 * wait::DEADLINE, expected, || async {
        let cluster = user.json(&format!("status -n {NAMESPACE} {name}")).await?;
        let stages = items(&cluster["stages"])
            .iter()
            .map(|it| format!("{} {}", text(&it["name"]), text(&it["state"])));
        let whole = ["state", "stage", "who"]
            .map(|field| text(&cluster[field]))
            .join(" ");
        let seen = format!("{whole}: {}", Vec::from_iter(stages).join(", "));
        if seen != expected {
            // Each look is a process, which would take the machine from the hub that is being
            // waited for.
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        }
        ensure!(seen == expected, "{seen}");
        Ok(())
    })
    .await
}

/// ARO's entry has a certificate. ROSA's has only a password, which is exchanged for a token.
async fn gets_each_admins_kubeconfig(world: &World, tenant: &User) -> Result<()> {
    let files = Scratch::new()?;
    let token = world
        .vault
        .token_with_policy(
            "shop",
            r#"path "secret/data/clusters/shop/*" { capabilities = ["read"] }"#,
        )
        .await?;
    let member = tenant
        .with("VAULT_ADDR", world.vault.address())
        .with("VAULT_TOKEN", token);
    let member = member.with(
        "VAULT_CACERT",
        files.write("vault.crt", world.vault.ca_pem())?,
    );
    let ca = files.write("clusters.crt", world.clusters.ca_bundle())?;
    for (kind, name, proof) in [
        ("Aro", "ledger", "client-key-data"),
        ("Rosa", "checkout", "token"),
    ] {
        let printed = member
            .text(&format!(
                "kubeconfig -n shop --admin {name} --certificate-authority {}",
                ca.display()
            ))
            .await?;
        let path = format!("clusters/shop/{}/{name}", kind.to_lowercase());
        let entry = world
            .vault
            .kv_get("secret", &path)
            .await?
            .context("not in Vault")?;
        let password = entry["password"].as_str().context("no password")?;
        ensure!(
            printed.contains(proof) && !printed.contains(password),
            "the {kind} kubeconfig has the wrong login"
        );
        ensure!(
            is_admins(&printed).await?,
            "kubectl is not admin with the {kind} kubeconfig"
        );
    }
    Ok(())
}

/// Azure's error quotes the tenant's secret. The deletion goes on once Azure has recovered.
async fn a_failed_deletion_is_told_without_its_secret(
    world: &World,
    operator: &User,
) -> Result<()> {
    let (azure, prefix) = (&world.clusters.native.azure, format!("{NAMESPACE}-"));
    let error = azure::Error::new(
        "InternalServerError",
        &format!("cannot log in with {CLIENT_SECRET}"),
    );
    azure.fail_deletes(&prefix, Some(error));
    azure.hold(&prefix, false);
    let run = wait::until("the failure to be told", || async {
        let run = operator.run("status -n shop aro/ledger").await?;
        ensure!(run.stdout.contains("cannot log in with"), "{run:?}");
        Ok(run)
    })
    .await?;
    azure.fail_deletes(&prefix, None);
    run.holds_no_secret()
}

/// The inner result is whether the manual shows it.
async fn a_failed_destroy_is_told_without_its_secret(
    world: &World,
    operator: &User,
    workspace: &Ref,
) -> Result<Result<()>> {
    let message = format!(
        "delete failed: cannot destroy: Error acquiring the state lock as {CLIENT_SECRET} Lock Info: ID: 1"
    );
    let failure = json!({"type": "Synced", "status": "False", "reason": "ReconcileError", "message": message, "lastTransitionTime": "2026-01-01T00:00:00Z"});
    world
        .kube
        .patch_status(workspace, &json!({"conditions": [failure]}))
        .await?;
    let table = operator.text("status -n shop").await?;
    ensure!(
        ageless(&table)[1].ends_with("Deleting Cluster platform StateLocked"),
        "{table}"
    );
    let run = operator.run("status -n shop aro/ledger").await?;
    run.holds_no_secret()?;
    ensure!(run.stdout.contains("as [removed]"), "{run:?}");

    // Who may not read the Secrets cannot have their values taken out, and gets the diagnosis
    // alone.
    let groups = [
        "crossplane.redhat-cop.com",
        "slipway.crossplane.io",
        "opentofu.upbound.io",
        "azure.upbound.io",
    ];
    let groups = [
        &groups[..],
        &["network.azure.upbound.io", "authorization.azure.upbound.io"],
    ]
    .concat();
    let rules = json!([
        {"apiGroups": groups, "resources": ["*"], "verbs": ["get", "list"]},
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list"]},
    ]);
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "on-call"}, "rules": rules});
    world.kube.apply(&role).await?;
    let blind = User::bound_to(&world.server, "on-call", NAMESPACE, true)
        .await?
        .run("status -n shop aro/ledger")
        .await?;
    blind.holds_no_secret()?;
    ensure!(
        blind.stdout.contains("is withheld") && blind.stdout.contains("force-unlock"),
        "{blind:?}"
    );
    // The remedy names the Workspace's folder, whose uid is new in each run.
    let object = world
        .kube
        .get(workspace)
        .await?
        .context("the Workspace is gone")?;
    let uid = object["metadata"]["uid"]
        .as_str()
        .context("the Workspace has no uid")?;
    Ok(is_documented(
        "status -n shop aro/ledger",
        &run.stdout.replace(uid, "<uid>"),
    ))
}
