//! What the commands do before they reach a hub.

use anyhow::{Result, ensure};
use serde_json::json;
use testkit::ports;
use testkit::process::Scratch;

use super::command::User;

const COMMANDS: [&str; 4] = ["status", "doctor", "kubeconfig deploy", "rotate prod"];

#[tokio::test]
async fn wrong_usage_is_named_before_anything_is_contacted() -> Result<()> {
    for (line, saying) in [
        ("status prod -A", "cannot be used with"),
        ("status cluster/prod", "aro/NAME or rosa/NAME"),
        ("status ../prod", "aro/NAME or rosa/NAME"),
        ("status -n a,b", "lower-case"),
        ("status --interval 1s", "--watch"),
        ("status --watch --interval 0s", "such as 90s"),
        ("doctor --skip dns", "possible values"),
        ("kubeconfig", "<NAME>"),
        ("kubeconfig rosa/prod", "add --admin"),
        ("kubeconfig prod --vault-path a/b", "--admin"),
        ("rotate", "<NAME>"),
        ("rotate prod --no-wait --timeout 1m", "--no-wait"),
    ] {
        let run = User::default().run(line).await?;
        ensure!(
            run.code == Some(2) && run.stderr.contains(saying),
            "{line}: {run:?}"
        );
    }
    Ok(())
}

#[tokio::test]
async fn the_help_has_examples_and_nothing_from_the_environment() -> Result<()> {
    let user = User::default()
        .with("VAULT_ADDR", "canary")
        .with("VAULT_TOKEN", "canary");
    for command in COMMANDS {
        let run = user.run(&format!("{command} --help")).await?;
        ensure!(
            ["Examples:\n", "--kubeconfig", "--context"]
                .iter()
                .all(|part| run.stdout.contains(part)),
            "{run:?}"
        );
        run.holds_no_secret()?;
    }
    Ok(())
}

#[tokio::test]
async fn a_kubeconfig_that_does_not_work_is_explained_and_never_quoted() -> Result<()> {
    let files = Scratch::new()?;
    let server = format!("https://127.0.0.1:{}", ports::free()?);
    let with_user = |name: &str, user| {
        let config = json!({
            "clusters": [{"name": "hub", "cluster": {"server": server, "insecure-skip-tls-verify": true}}],
            "users": [{"name": "me", "user": user}],
            "contexts": [{"name": "hub", "context": {"cluster": "hub", "user": "me"}}],
            "current-context": "hub",
        });
        files.write(name, config.to_string())
    };
    let plugin = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "/bin/sh", "args": ["-c", "echo canary; exit 1"]});
    for (file, saying) in [
        (files.path().join("absent"), "absent"),
        (
            files.write("broken", "users: [{token: canary")?,
            "malformed",
        ),
        (
            with_user("closed", json!({"token": "canary"}))?,
            "Connection refused",
        ),
        (with_user("plugin", json!({"exec": plugin}))?, "login"),
    ] {
        for command in COMMANDS {
            User::of(file.clone()).is_refused(command, saying).await?;
        }
    }
    Ok(())
}
