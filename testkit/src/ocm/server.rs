//! Logins, and all that takes time: slow answers, installs and uninstalls.

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::error::Error;
use super::logins::hide_secrets;
use super::{STRANGER_CLIENT_ID, Shared, Urls};
use crate::kube::text;
use crate::stand_in::{
    OPERATION_TIME, Reply, Request, Secrets, TICK, accept, call, lock, serve, token,
};
use crate::traffic::Call;

pub const TOKEN_PATH: &str = "/auth/realms/redhat-external/protocol/openid-connect/token";
/// The cluster exists from the start of this time, so a client that stops meanwhile never learns
/// its id.
const CREATE_TIME: Duration = Duration::from_millis(1500);

pub async fn run(listener: TcpListener, state: Shared) -> Result<()> {
    accept(listener, |stream| {
        let state = Arc::clone(&state);
        serve(stream, move |request| answer(Arc::clone(&state), request))
    })
    .await
}

async fn answer(state: Shared, request: Request) -> Reply {
    lock(&state).requests += 1;
    if request.path == TOKEN_PATH {
        return issue_token(&lock(&state).secrets, &request);
    }
    let Some(login) = request.login() else {
        return Error::new(401, "Bearer token is malformed").reply();
    };
    let path = (request.path.trim_start_matches("/api/clusters_mgmt/v1/"))
        .trim_start_matches("/api/accounts_mgmt/v1/");
    while request.method == "GET" && lock(&state).is_about_to_settle(path) {
        tokio::time::sleep(TICK).await;
    }
    let (name, answer, traffic) = {
        let mut state = lock(&state);
        let name = state.subject_of(&request, path);
        let answer = state.answer(&request, path, login == STRANGER_CLIENT_ID);
        (name, answer, state.traffic.clone())
    };
    let mut is_create = false;
    match (
        &*request.method,
        &Vec::from_iter(path.split('/'))[..],
        &answer,
    ) {
        ("POST", ["clusters"], Ok((201, cluster))) => {
            is_create = true;
            let path = format!("clusters/{}", text(&cluster["id"]));
            tokio::spawn(install(Arc::clone(&state), path, name.clone()));
        }
        ("DELETE", ["clusters", _], Ok(_)) => {
            drop(tokio::spawn(uninstall(Arc::clone(&state), path.into())))
        }
        _ => {}
    }
    let mut reply = match answer {
        Ok((status, Value::Null)) => Reply::empty(status),
        Ok((status, mut body)) => {
            hide_secrets(&mut body);
            Reply::json(status, &body)
        }
        Err(error) => error.reply(),
    };
    let call = Call {
        is_write: request.method != "GET"
            && request.parameter("dryRun") != "true"
            && !path.starts_with("aws_inquiries/"),
        ..Call::new(&request, &name, &login, reply.status)
    };
    if is_create && lock(&state).faults.any(&name, |it| it.loses_create_replies) {
        reply = Error::new(504, "Gateway timeout").reply();
    }
    let reply = traffic.pass(call, reply).await;
    if is_create {
        tokio::time::sleep(CREATE_TIME).await;
    }
    reply
}

async fn install(state: Shared, path: String, name: String) {
    tokio::time::sleep(CREATE_TIME).await;
    run_operation(&state, &path).await;
    let (failure, hook) = {
        let state = lock(&state);
        let hook = state
            .on_install
            .clone()
            .filter(|_| state.state_of(&path) == "installing");
        (
            state
                .faults
                .find(&name, |faults| faults.install_failure.clone()),
            hook,
        )
    };
    let outcome = match (failure, hook) {
        (Some(message), _) => Err(message),
        (None, Some(hook)) => call(hook, name)
            .await
            .ok_or_else(|| "The install hook panicked".to_owned()),
        (None, None) => Ok(Urls::fake(&name)),
    };
    lock(&state).finish_install(&path, outcome);
}

async fn uninstall(state: Shared, path: String) {
    run_operation(&state, &path).await;
    lock(&state).remove(&path);
}

async fn run_operation(state: &Shared, path: &str) {
    tokio::time::sleep(OPERATION_TIME).await;
    while lock(state).is_held(path) {
        tokio::time::sleep(TICK).await;
    }
}

fn access_token(client_id: &str) -> String {
    token(json!({"typ": "Bearer", "appid": client_id}))
}

fn issue_token(secrets: &Secrets, request: &Request) -> Reply {
    let (client_id, secret) = basic_login(request)
        .unwrap_or((request.field("client_id"), request.field("client_secret")));
    if secrets.accepts(&client_id, &secret) != Some(true) {
        let refusal = json!({"error": "invalid_client", "error_description": "Invalid client or Invalid client credentials"});
        return Reply::json(401, &refusal);
    }
    Reply::json(
        200,
        &json!({"token_type": "Bearer", "expires_in": 900, "access_token": access_token(&client_id)}),
    )
}

fn basic_login(request: &Request) -> Option<(String, String)> {
    let login = BASE64_STANDARD
        .decode(request.header("authorization")?.strip_prefix("Basic ")?)
        .ok()?;
    String::from_utf8(login)
        .ok()?
        .split_once(':')
        .map(|(id, secret)| (id.into(), secret.into()))
}
