//! The place and the passphrase of Terraform state, with the shipped ProviderConfigs.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use testkit::kube::{Kube, Ref, items, secret, text};
use testkit::yaml;

use super::hub;
use crate::lifecycle::policies::{delete_when_allowed, is_refused, refuses_to_delete, try_delete};

const UNCHECKED: &str = "slipway.crossplane.io/change-unchecked";

/// A cloud's ProviderConfig under a new name, with its Secrets in a namespace of that name.
async fn config(kube: &Kube, cloud: &str, name: &str) -> Result<Value> {
    let mut config =
        yaml::read(format!("examples/hub/4-settings/{cloud}/workspace.yaml"))?.remove(0);
    config["metadata"]["name"] = name.into();
    for credential in config["spec"]["credentials"]
        .as_array_mut()
        .into_iter()
        .flatten()
    {
        credential["secretRef"]["namespace"] = name.into();
    }
    kube.create_namespace(name).await?;
    kube.create(&config).await
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn a_backend_stays_where_it_is_while_it_has_users() -> Result<()> {
    let kube = hub().await?;
    for (cloud, places, login) in [
        (
            "rosa",
            ["example-slipway-state", "rosa.tfstate", "\"s3\""],
            "[\"aws.ini\"]",
        ),
        (
            "aro",
            ["exampleslipwaystate", "aro.tfstate", "\"slipway\""],
            ".clientSecret",
        ),
    ] {
        let config = config(&kube, cloud, &format!("backend-{cloud}")).await?;
        let (at, original) = (Ref::of(&config), text(&config["spec"]["configuration"]));
        let with =
            |old: &str, new: &str| json!({"spec": {"configuration": original.replace(old, new)}});
        kube.patch(&at, &with(places[0], "unused")).await?;
        kube.patch(&at, &with("", "")).await?;

        kube.patch_status(&at, &json!({"users": 1})).await?;
        for place in places {
            is_refused(
                kube.patch(&at, &with(place, &place.replace('s', "z")))
                    .await,
                "would lose theirs",
            )?;
        }
        let mut moved = items(&config["spec"]["credentials"]).to_vec();
        moved
            .iter_mut()
            .for_each(|credential| credential["secretRef"]["name"] = "other".into());
        is_refused(
            kube.patch(&at, &json!({"spec": {"credentials": moved}}))
                .await,
            "from another place",
        )?;
        is_refused(
            kube.patch(&at, &json!({"spec": {"credentials": []}})).await,
            "from another place",
        )?;
        is_refused(
            kube.patch(&at, &with("state-passphrase", "another")).await,
            "from another place",
        )?;
        for (old, new) in [
            ("\"pbkdf2\" \"passphrase\"", "\"pbkdf2\" \"main\""),
            ("trimspace(", "("),
            ("passphrase =", "# passphrase ="),
        ] {
            is_refused(
                kube.patch(&at, &with(old, new)).await,
                "could no longer be read",
            )?;
        }
        for commented in ["# backend \"", "// backend \"", "/* backend \"s3\" */ x \""] {
            is_refused(
                kube.patch(&at, &with("backend \"", commented)).await,
                "would lose theirs",
            )?;
        }
        kube.patch(
            &at,
            &with("backend \"", "# was: bucket = \"old\"\nbackend \""),
        )
        .await?;
        kube.patch(&at, &with(login, "other")).await?;
        kube.patch(&at, &with(" = ", "=")).await?;

        let mut confirmed = with(places[0], "copied");
        confirmed["metadata"]["annotations"][UNCHECKED] = "1".into();
        kube.patch(&at, &confirmed).await?;
        is_refused(
            kube.patch(&at, &with(places[0], "again")).await,
            "a new value",
        )?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn the_place_of_state_is_known_for_other_backends_too() -> Result<()> {
    let kube = hub().await?;
    for (backend, arguments) in [
        ("kubernetes", "secret_suffix = \"a\"\nnamespace = \"here\""),
        ("consul", "path = \"here\""),
        ("http", "address = \"https://state.example/here\""),
        (
            "pg",
            "conn_str = \"postgres://state:first@db.example/here\"",
        ),
        (
            "s3",
            "assume_role = { tags = { a = \"b\" } }\nendpoints = { s3 = \"https://here.example\" }",
        ),
        ("gcs", "bucket = local.here"),
    ] {
        let spec = |arguments: &str, outside: &str| {
            let blocks = format!("terraform {{\nbackend \"{backend}\" {{\n{arguments}\n}}\n}}");
            json!({"configuration": format!("{blocks}\nprovider \"vault\" {{\naddress = \"{outside}\"\n}}")})
        };
        let metadata = json!({"name": format!("backend-{backend}")});
        let config = json!({"apiVersion": super::WORKSPACES, "kind": "ProviderConfig", "metadata": metadata, "spec": spec(arguments, "a")});
        let at = Ref::of(&kube.create(&config).await?);
        kube.patch_status(&at, &json!({"users": 1})).await?;
        let moved = json!({"spec": spec(&arguments.replace("here", "there"), "a")});
        is_refused(kube.patch(&at, &moved).await, "would lose theirs")?;
        kube.patch(
            &at,
            &json!({"spec": spec(&arguments.replace(":first@", ":second@"), "b")}),
        )
        .await?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn a_passphrase_that_is_in_use_can_be_rotated_and_neither_changed_nor_deleted() -> Result<()>
{
    let kube = hub().await?;
    let config = config(&kube, "rosa", "passphrase").await?;
    let passphrase = Ref::of(
        &kube
            .create(&secret(
                "passphrase",
                "state-encryption",
                &[("passphrase", "first")],
            ))
            .await?,
    );
    let login = Ref::of(
        &kube
            .create(&secret(
                "passphrase",
                "aws-credentials",
                &[("credentials", "first")],
            ))
            .await?,
    );
    kube.patch_status(&Ref::of(&config), &json!({"users": 1}))
        .await?;
    refuses_to_delete(&kube, &passphrase, "holds the passphrase").await?;

    let set = |key: &str, value: Option<&str>| json!({"data": {key: value.map(|value| BASE64_STANDARD.encode(value))}});
    for edit in [set("passphrase", Some("second")), set("passphrase", None)] {
        is_refused(
            kube.patch(&passphrase, &edit).await,
            "changes the passphrase",
        )?;
    }
    kube.patch(&login, &set("credentials", Some("second")))
        .await?;
    try_delete(&kube, &login, "Background").await?;

    // The steps of docs/operating/runner.md.
    kube.patch(&passphrase, &set("passphrase-2", Some("second")))
        .await?;
    let rotated = config["spec"]
        .to_string()
        .replace("state-passphrase", "state-passphrase-2");
    let rotated: Value =
        serde_json::from_str(&rotated.replace(r#""key":"passphrase""#, r#""key":"passphrase-2""#))?;
    let specs = [&config["spec"], &rotated];
    let mut credentials = specs.map(|spec| items(&spec["credentials"])).concat();
    credentials.sort_by_key(Value::to_string);
    credentials.dedup();
    let both = json!({"configuration": specs.map(|spec| text(&spec["configuration"])).concat(), "credentials": credentials});
    for spec in [&both, &rotated] {
        kube.patch(&Ref::of(&config), &json!({"spec": spec}))
            .await?;
    }
    let without_first = set("passphrase", None);
    testkit::wait::until("the first to be free", || {
        kube.patch(&passphrase, &without_first)
    })
    .await?;
    refuses_to_delete(&kube, &passphrase, "holds the passphrase").await?;

    kube.patch_status(&Ref::of(&config), &json!({"users": 0}))
        .await?;
    delete_when_allowed(&kube, &passphrase).await
}
