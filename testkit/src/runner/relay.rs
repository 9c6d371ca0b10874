//! Makes azapi's calls to Azure for the blocks that stand in for it, which cannot log in or wait
//! for an operation.
//!
//! `/state/METHOD/ID` answers in the form of a Terraform state, and `/call/METHOD/ID` with a status
//! and an error's text.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::azure::{Azure, TENANT_ID};
use crate::kube::text;
use crate::openshift::background::Background;
use crate::pki;
use crate::stand_in::{Reply, Request, TICK, accept, listen, serve};

pub struct Relay {
    pub url: String,
    _server: Background,
}

impl Relay {
    pub fn start(azure: Azure) -> Result<Self> {
        let (listener, address) = listen()?;
        let server = Background::spawn("azapi", move || {
            accept(listener, move |stream| {
                let azure = azure.clone();
                serve(stream, move |request| answer(azure.clone(), request))
            })
        })?;
        Ok(Self {
            url: format!("http://{address}"),
            _server: server,
        })
    }
}

async fn answer(azure: Azure, request: Request) -> Reply {
    let mut parts = request.path.splitn(4, '/').skip(1);
    let [form, method, id] = [(); 3].map(|()| parts.next().unwrap_or_default());
    match call(&azure, method, id, request.json()).await {
        Ok(reply) if form == "state" => {
            let outputs = json!({"reply": {"type": "string", "value": reply.to_string()}});
            Reply::json(
                200,
                &json!({"version": 4, "serial": 1, "lineage": "relay", "outputs": outputs}),
            )
        }
        Ok(_) => Reply::empty(200),
        Err(error) => Reply::content(
            400,
            "text/plain",
            format!("Failed to perform action\n\n{error:#}"),
        ),
    }
}

/// Null for a cluster that does not exist.
async fn call(azure: &Azure, method: &str, id: &str, body: Value) -> Result<Value> {
    let (http, login) = (
        pki::http_client(azure.ca())?,
        serde_json::from_str::<Value>(&azure.login_json())?,
    );
    let form = format!(
        "client_id={}&client_secret={}",
        text(&login["clientId"]),
        text(&login["clientSecret"])
    );
    let grant = http
        .post(format!("{}/{TENANT_ID}/oauth2/v2.0/token", azure.url()))
        .body(form)
        .send()
        .await?;
    let grant: Value = grant.json().await?;
    let token = text(&grant["access_token"]);

    let request = http.request(
        method.parse()?,
        format!("{}/{id}?api-version=2023-11-22", azure.url()),
    );
    let request = if body.is_null() {
        request
    } else {
        request.json(&body)
    };
    let response = request.bearer_auth(token).send().await?;
    let (status, operation) = (
        response.status(),
        response.headers().get("azure-asyncoperation").cloned(),
    );
    let mut reply: Value = response.json().await.unwrap_or_default();
    if status == 404 && method != "POST" {
        return Ok(Value::Null);
    }
    while let Some(url) = operation
        .as_ref()
        .filter(|_| !matches!(text(&reply["status"]), "Succeeded" | "Failed"))
    {
        tokio::time::sleep(4 * TICK).await;
        reply = http
            .get(url.to_str()?)
            .bearer_auth(token)
            .send()
            .await?
            .json()
            .await
            .context("no operation")?;
    }
    if let Some(code) = reply["error"]["code"].as_str() {
        bail!(
            "RESPONSE {}: {status}\nERROR CODE: {code}\n{reply:#}",
            status.as_u16()
        );
    }
    Ok(reply)
}
