//! `slipway doctor`

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use slipway::doctor::{Check, Code, Severity};
use testkit::crossplane::NAMESPACE;
use testkit::kube::{Ref, items, secret, text};
use testkit::{ports, repo, wait, yaml};

use super::command::{User, is_documented};
use super::hub::{DOCTOR, Hub, condition};
use super::plants::{self, Plant, Step, own_config};
use super::records::{self, INDEX};

/// Discovery and the authorizer follow an edit within a moment.
const SETTLING: Duration = Duration::from_secs(45);
const POLICY: &str = "sys/policies/acl/provider-slipway";

#[test]
fn every_finding_has_a_planted_fault_and_is_in_the_manual() -> Result<()> {
    let planted: Vec<Code> = Check::ALL
        .into_iter()
        .flat_map(plants::of)
        .filter_map(|plant| plant.codes.first().copied())
        .collect();
    let manual = std::fs::read_to_string(repo::path("docs/operating/inspecting.md"))?;
    for code in Code::ALL {
        ensure!(
            planted.contains(code),
            "plants.rs has no fault for {code:?}"
        );
        let entry = format!(
            "`{code:?}`{}",
            if code.severity() == Severity::Warning {
                " (warning)"
            } else {
                " |"
            }
        );
        ensure!(
            manual.contains(&entry),
            "docs/operating/inspecting.md lacks {entry}"
        );
    }
    Ok(())
}

pub async fn finds_nothing(hub: &Hub) -> Result<()> {
    let printed = wait::within(SETTLING, "a clean report", || async {
        let printed = hub.doctor.text("doctor --strict").await?;
        ensure!(
            printed
                .lines()
                .filter(|line| line.starts_with("ok "))
                .count()
                == 7,
            "{printed}"
        );
        Ok(printed)
    });
    ensure!(printed.await?.ends_with("\n0 errors, 0 warnings.\n"));
    Ok(())
}

pub async fn calls_nothing_ok_on_an_empty_server(hub: &Hub) -> Result<()> {
    let run = &hub.before_install;
    let having = |verdict| {
        run.stdout
            .lines()
            .filter(|it| it.starts_with(verdict))
            .count()
    };
    ensure!(
        run.code == Some(1) && (having("ok "), having("unused ")) == (0, 4),
        "{run:?}"
    );
    Ok(())
}

pub async fn finds_each_planted_fault_and_no_other(hub: &Hub) -> Result<()> {
    hub.vault
        .write("sys/auth/approle", json!({"type": "approle"}))
        .await?;
    hub.vault
        .write(
            "auth/approle/role/slipway",
            json!({"token_policies": ["provider-slipway"]}),
        )
        .await?;
    let mut failures = Vec::new();
    for (check, plant) in Check::ALL
        .into_iter()
        .flat_map(|check| plants::of(check).into_iter().map(move |it| (check, it)))
    {
        let found = with(
            hub,
            &plant.steps,
            wait::within(SETTLING, "the finding", || is_found(hub, check, &plant)),
        )
        .await;
        failures.extend(
            found
                .err()
                .map(|error| format!("{:?}, {:?}: {error:#}", plant.codes, plant.saying)),
        );
        ensure!(failures.len() < 4, "{}", failures.join("\n"));
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    finds_nothing(hub).await
}

async fn is_found(hub: &Hub, check: Check, plant: &Plant) -> Result<()> {
    // Running every check for every fault would take a minute more.
    let others = Check::ALL
        .into_iter()
        .filter(|other| *other != check && !plant.codes.is_empty());
    let skips: String = others
        .map(|other| format!(" --skip {}", text(&json!(other))))
        .collect();
    let run = hub.doctor.run(&format!("doctor -o json{skips}")).await?;
    run.holds_no_secret()
        .context(wait::Hopeless("a leak".into()))?;
    let findings: Value = serde_json::from_str(&run.stdout).with_context(|| format!("{run:?}"))?;
    let found: BTreeSet<String> = items(&findings)
        .iter()
        .map(|finding| text(&finding["code"]).to_owned())
        .collect();
    ensure!(
        found == plant.codes.iter().map(|code| format!("{code:?}")).collect(),
        "{findings:#}"
    );
    ensure!(
        items(&findings)
            .iter()
            .all(|finding| !text(&finding["fix"]).is_empty()),
        "{findings:#}"
    );
    let says_it = |finding: &Value| {
        finding["code"] == json!(plant.codes[0])
            && ["message", "fix"]
                .iter()
                .any(|part| text(&finding[part]).contains(plant.saying))
    };
    ensure!(
        plant.codes.is_empty() || items(&findings).iter().any(says_it),
        "{findings:#}"
    );
    let has_error = plant
        .codes
        .iter()
        .any(|code| code.severity() == Severity::Error);
    ensure!(
        run.code == Some(has_error.into()) && run.stderr.is_empty(),
        "{run:?}"
    );
    Ok(())
}

pub async fn fails_on_what_it_may_not_check_and_on_warnings_only_if_strict(
    hub: &Hub,
) -> Result<()> {
    let viewer = User::bound_to(&hub.server, "slipway:viewer", "operations", false).await?;
    let run = viewer.run("doctor").await?;
    ensure!(
        run.code == Some(1) && run.stdout.matches("NotChecked: ").count() == Check::ALL.len(),
        "{run:?}"
    );

    let runtime = Ref::namespaced("apps/v1", "Deployment", NAMESPACE, "provider-opentofu");
    let arguments = |given: Value| {
        [Step::Set(
            runtime.clone(),
            "/spec/template/spec/containers/0/args",
            given,
        )]
    };
    with(hub, &arguments(json!(["--timeout=150m", "-l"])), async {
        ensure!(hub.doctor.run("doctor --strict").await?.code == Some(1));
        let skipping = hub
            .doctor
            .text("doctor --strict --skip workspaces,vault")
            .await?;
        ensure!(skipping.matches("skipped  ").count() == 2, "{skipping}");
        let coloured = hub.doctor.with("CLICOLOR_FORCE", "1");
        ensure!(coloured.text("doctor").await?.contains("\x1b[33mwarning"));
        ensure!(
            !coloured
                .with("NO_COLOR", "1")
                .text("doctor")
                .await?
                .contains('\x1b')
        );
        Ok(())
    })
    .await?;
    with(
        hub,
        &arguments(json!(["--max-reconcile-rate=8", "-l"])),
        async { is_documented("doctor", &hub.doctor.run("doctor").await?.stdout) },
    )
    .await
}

/// After all those runs, by the servers' own logs, which also hold what was tried and refused.
pub async fn has_changed_nothing(hub: &Hub) -> Result<()> {
    let writes = hub
        .server
        .writes()?
        .into_iter()
        .filter(|write| write.user == DOCTOR);
    let writes: BTreeSet<String> = writes
        .map(|it| format!("{} {}/{}", it.verb, it.resource, it.subresource))
        .collect();
    ensure!(
        Vec::from_iter(&writes)
            == [
                "create serviceaccounts/token",
                "create subjectaccessreviews/"
            ],
        "{writes:?}"
    );

    let log = std::fs::read_to_string(hub.files.path().join("vault-audit.log"))?;
    let entries: Vec<Value> = log
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<_, _>>()?;
    // Only this test's own requests come with the first root token.
    let doctors = entries
        .iter()
        .filter(|it| it["type"] == "request" && it["auth"]["display_name"] != "root");
    // Vault writes this entry itself, when the log is turned on.
    let doctors = doctors.filter(|it| it["request"]["path"] != "sys/audit/test");
    let requests = doctors.map(|it| {
        format!(
            "{} {}",
            text(&it["request"]["operation"]),
            text(&it["request"]["path"])
        )
    });
    let others: BTreeSet<String> = requests
        .filter(|request| !request.starts_with("read "))
        .collect();
    let expected = [
        "auth/approle/login",
        "auth/kubernetes/login",
        "auth/token/revoke-self",
        "sys/capabilities-self",
    ];
    ensure!(
        Vec::from_iter(others.clone()) == expected.map(|path| format!("update {path}")),
        "{others:?}"
    );

    for method in ["approle", "kubernetes"] {
        let leases = hub
            .vault
            .read(&format!("sys/leases/lookup/auth/{method}/login?list=true"))
            .await?
            .unwrap_or_default();
        ensure!(
            items(&leases["data"]["keys"]).is_empty(),
            "tokens of the {method} login are left: {leases}"
        );
    }
    Ok(())
}

/// How to put one thing back.
enum Undo {
    Restore(Value),
    Delete(Ref),
    Unseal,
    RemoveIndex,
    Policy(Value),
}

/// Makes the edits, awaits the check, and puts everything back.
async fn with(hub: &Hub, steps: &[Step], check: impl Future<Output = Result<()>>) -> Result<()> {
    let mut undos = Vec::new();
    let outcome = async {
        for step in steps {
            take(hub, step, &mut undos).await?;
        }
        check.await
    };
    let outcome = outcome.await;
    for undo in undos.into_iter().rev() {
        match undo {
            Undo::Restore(object) => {
                wait::until("an object to be put back", || restore(hub, object.clone())).await?
            }
            Undo::Delete(at) => hub
                .kube
                .delete(&at)
                .await
                .and(hub.kube.wait_until_gone(&at).await)?,
            Undo::RemoveIndex => hub
                .vault
                .delete(&format!("secret/metadata/{INDEX}"))
                .await
                .map(drop)?,
            Undo::Unseal => hub.vault.unseal().await?,
            Undo::Policy(policy) => hub
                .vault
                .write(POLICY, json!({"policy": policy}))
                .await
                .map(drop)?,
        }
    }
    outcome
}

async fn take(hub: &Hub, step: &Step, undos: &mut Vec<Undo>) -> Result<()> {
    let Hub { kube, vault, .. } = hub;
    if let Step::Delete(at) | Step::Set(at, ..) | Step::Status(at, _) = step {
        undos.push(Undo::Restore(
            kube.get(at)
                .await?
                .with_context(|| format!("there is no {at}"))?,
        ));
    }
    let login_by = |value: &str, auth: fn(Value) -> Value| {
        let reference = json!({"namespace": NAMESPACE, "name": "vault", "key": "value"});
        vec![
            Step::Create(secret(NAMESPACE, "vault", &[("value", value)])),
            Step::Set(own_config(), "/spec/vault/auth", auth(reference)),
        ]
    };
    let further = match step {
        Step::Create(object) => {
            return kube
                .create(object)
                .await
                .map(|made| undos.push(Undo::Delete(Ref::of(&made))));
        }
        Step::NativeAccount(cloud, logins) => {
            let file = format!("examples/hub/4-settings/native/{cloud}.yaml");
            let mut config = yaml::read(file)?.remove(0);
            let conditions = Value::from_iter(logins.iter().map(|(login, status)| {
                let mut tried = condition(login, status, "Tried", "the cloud's answer");
                tried["observedGeneration"] = 1.into();
                tried
            }));
            let status = json!({"conditions": conditions});
            for owner in ["slipway", "payments"] {
                config["metadata"]["name"] = format!("{owner}-{cloud}").into();
                let made = Ref::of(&kube.create(&config).await?);
                undos.push(Undo::Delete(made.clone()));
                kube.patch_status(&made, &status).await?;
            }
            return Ok(());
        }
        Step::Delete(at) => return kube.delete(at).await,
        Step::Status(at, status) => return kube.patch_status(at, status).await.map(drop),
        Step::Set(at, pointer, value) => {
            let (parent, field) = pointer.rsplit_once('/').context("not a pointer")?;
            let mut object = kube.get(at).await?.unwrap_or_default();
            object
                .pointer_mut(parent)
                .with_context(|| format!("{at} has no {parent}"))?[field] = value.clone();
            return kube.replace(&object).await.map(drop);
        }
        Step::Reply(at, reply) => return records::reply(hub, at, reply.clone()).await,
        Step::VaultIndex(rest) => {
            let system = kube
                .get(&Ref::cluster("v1", "Namespace", "kube-system"))
                .await?
                .unwrap_or_default();
            let mut index =
                json!({"hub": system["metadata"]["uid"], "since": "2026-01-01T00:00:00Z"});
            slipway_api::merge(&mut index, rest.clone());
            undos.push(Undo::RemoveIndex);
            let entry = json!({"data": {"format": "1", "json": index.to_string()}});
            return vault
                .write(&format!("secret/data/{INDEX}"), entry)
                .await
                .map(drop);
        }
        Step::VaultKv1 => return vault.mount_kv("kv", 1).await,
        Step::SealVault => return vault.seal().await.map(|()| undos.push(Undo::Unseal)),
        Step::VaultPolicy(policy) => {
            undos.push(Undo::Policy(
                vault.read(POLICY).await?.unwrap_or_default()["data"]["policy"].take(),
            ));
            return vault
                .write(POLICY, json!({"policy": policy}))
                .await
                .map(drop);
        }
        Step::VaultToken(parameters) => {
            let made = vault.write("auth/token/create", parameters.clone()).await?;
            login_by(
                text(&made["auth"]["client_token"]),
                |at| json!({"token": {"secretRef": at}}),
            )
        }
        Step::VaultAppRole(is_right) => {
            vault
                .write(
                    "auth/approle/role/slipway/role-id",
                    json!({"role_id": "slipway"}),
                )
                .await?;
            let made = vault
                .write("auth/approle/role/slipway/secret-id", json!({}))
                .await?;
            let id = if *is_right {
                text(&made["data"]["secret_id"])
            } else {
                "canary-secret-id"
            };
            login_by(
                id,
                |at| json!({"appRole": {"roleID": "slipway", "secretRef": at}}),
            )
        }
        Step::VaultElsewhere => {
            vec![Step::Set(
                own_config(),
                "/spec/vault/address",
                format!("http://127.0.0.1:{}", ports::free()?).into(),
            )]
        }
    };
    for step in &further {
        Box::pin(take(hub, step, undos)).await?;
    }
    Ok(())
}

async fn restore(hub: &Hub, mut object: Value) -> Result<()> {
    let (kube, at) = (&hub.kube, Ref::of(&object));
    let present = kube.get(&at).await?.unwrap_or_default();
    for field in ["uid", "resourceVersion"] {
        object["metadata"][field] = present["metadata"][field].clone();
    }
    let mut stored = if present.is_null() {
        kube.create(&object).await?
    } else {
        kube.replace(&object).await?
    };
    if stored["status"] != object["status"] && at.kind != "CustomResourceDefinition" {
        stored["status"] = object["status"].take();
        kube.request(
            Method::PUT,
            &format!("{}/status", kube.path(&at).await?),
            Some(("application/json", &stored)),
        )
        .await?;
    }
    Ok(())
}
