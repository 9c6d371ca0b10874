//! A real Vault on loopback, kept in memory, with a KV version 2 engine at `secret/`.

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::kube::{items, text};
use crate::pki::{self, Ca};
use crate::process::{Process, Scratch};
use crate::{ports, tools, wait};

pub struct Vault {
    process: Process,
    address: String,
    ca: Ca,
    root_token: String,
    unseal_key: String,
    scratch: Scratch,
}

/// One line of the audit log.
#[derive(Debug)]
pub struct Request {
    /// RFC 3339, in UTC.
    pub time: String,
    /// Such as `read`, `create`, `update` or `delete`.
    pub operation: String,
    pub path: String,
}

impl Vault {
    /// One server for the whole test binary, over plain HTTP. Use paths of your own, and never seal
    /// it.
    pub async fn shared() -> Result<&'static Self> {
        static SHARED: OnceCell<Vault> = OnceCell::const_new();
        SHARED.get_or_try_init(Self::start).await
    }

    /// A private server over plain HTTP.
    pub async fn start() -> Result<Self> {
        Self::launch(false).await
    }

    /// A private server over TLS, with a certificate from [`Self::ca_pem`].
    pub async fn start_tls() -> Result<Self> {
        Self::launch(true).await
    }

    async fn launch(tls: bool) -> Result<Self> {
        let (scratch, ca, port) = (Scratch::new()?, Ca::new("vault")?, ports::free()?);
        ca.server()?.write_to(scratch.path())?;
        let address = format!("{}://127.0.0.1:{port}", if tls { "https" } else { "http" });
        // Not `-dev`, which also takes the next port and wants to store its token in the home
        // folder.
        let config = json!({
            "storage": {"inmem": {}},
            "listener": {"tcp": {
                "address": format!("127.0.0.1:{port}"),
                "tls_disable": !tls,
                "tls_cert_file": scratch.path().join("tls.crt"),
                "tls_key_file": scratch.path().join("tls.key"),
            }},
            "api_addr": address,
            "disable_clustering": true,
            "disable_mlock": true,
        });
        let config = scratch.write("config.json", config.to_string())?;
        let mut command = tools::command("vault")?;
        command
            .args(["server", "-config"])
            .arg(config)
            .env_clear()
            .env("HOME", scratch.path());
        let process = Process::spawn("vault", &mut command)?;
        process.wait_for_port(port).await?;

        let mut vault = Self {
            process,
            address,
            ca,
            root_token: String::new(),
            unseal_key: String::new(),
            scratch,
        };
        let keys = vault
            .write(
                "sys/init",
                json!({"secret_shares": 1, "secret_threshold": 1}),
            )
            .await?;
        vault.root_token = keys["root_token"]
            .as_str()
            .context("Vault gave no root token")?
            .into();
        vault.unseal_key = keys["keys"][0]
            .as_str()
            .context("Vault gave no unseal key")?
            .into();
        vault.unseal().await?;
        vault.mount_kv("secret", 2).await?;
        Ok(vault)
    }

    /// Such as `http://127.0.0.1:21000`.
    pub fn address(&self) -> &str {
        &self.address
    }

    pub fn ca_pem(&self) -> &str {
        self.ca.pem()
    }

    pub fn root_token(&self) -> &str {
        &self.root_token
    }

    pub fn process(&self) -> &Process {
        &self.process
    }

    /// Calls `/v1/<path>` with this token, and returns the status and the body (null when there is
    /// none).
    pub async fn request_as(
        &self,
        token: &str,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<(u16, Value)> {
        // A client per call, since a shared server is used from many runtimes.
        let client = pki::http_client(self.ca.pem())?;
        let mut request = client
            .request(method, format!("{}/v1/{path}", self.address))
            .header("X-Vault-Token", token);
        if let Some(body) = body {
            request = request.json(&body);
        }
        let response = request.send().await?;
        let status = response.status().as_u16();
        Ok((
            status,
            serde_json::from_slice(&response.bytes().await?).unwrap_or_default(),
        ))
    }

    async fn expect_success(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<Value> {
        let (status, answer) = self
            .request_as(&self.root_token, method.clone(), path, body)
            .await?;
        ensure!(
            status < 300,
            "Vault answered {method} {path} with {status}: {answer}"
        );
        Ok(answer)
    }

    /// The whole answer to a GET as root, or `None` for 404.
    pub async fn read(&self, path: &str) -> Result<Option<Value>> {
        let (status, answer) = self
            .request_as(&self.root_token, Method::GET, path, None)
            .await?;
        ensure!(
            status < 300 || status == 404,
            "Vault answered GET {path} with {status}: {answer}"
        );
        Ok((status != 404).then_some(answer))
    }

    /// The whole answer to a POST as root.
    pub async fn write(&self, path: &str, body: Value) -> Result<Value> {
        self.expect_success(Method::POST, path, Some(body)).await
    }

    pub async fn delete(&self, path: &str) -> Result<()> {
        self.expect_success(Method::DELETE, path, None)
            .await
            .map(drop)
    }

    /// Mounts a KV engine of version 1 or 2, and waits until it serves.
    pub async fn mount_kv(&self, mount: &str, version: u8) -> Result<()> {
        let engine = json!({"type": "kv", "options": {"version": version.to_string()}});
        self.write(&format!("sys/mounts/{mount}"), engine).await?;
        let probe = format!("{mount}/config");
        wait::until("the KV engine", || self.read(&probe))
            .await
            .map(drop)
    }

    /// The keys and values of a KV version 2 entry.
    pub async fn kv_get(&self, mount: &str, path: &str) -> Result<Option<Value>> {
        Ok(self
            .read(&format!("{mount}/data/{path}"))
            .await?
            .map(|mut answer| answer["data"]["data"].take()))
    }

    /// The metadata of a KV version 2 entry: `current_version`, `created_time`, `custom_metadata`
    /// and so on.
    pub async fn kv_metadata(&self, mount: &str, path: &str) -> Result<Option<Value>> {
        Ok(self
            .read(&format!("{mount}/metadata/{path}"))
            .await?
            .map(|mut answer| answer["data"].take()))
    }

    /// Writes a new version of a KV version 2 entry.
    pub async fn kv_put(&self, mount: &str, path: &str, data: Value) -> Result<()> {
        self.write(&format!("{mount}/data/{path}"), json!({"data": data}))
            .await
            .map(drop)
    }

    /// Stores an HCL policy under `name`, and returns a token that has it.
    pub async fn token_with_policy(&self, name: &str, policy: &str) -> Result<String> {
        self.write(
            &format!("sys/policies/acl/{name}"),
            json!({"policy": policy}),
        )
        .await?;
        let answer = self
            .write("auth/token/create", json!({"policies": [name]}))
            .await?;
        Ok(answer["auth"]["client_token"]
            .as_str()
            .context("Vault gave no token")?
            .into())
    }

    /// Stores an HCL policy under `name`, and returns the secret id of an AppRole of that name and
    /// id that has it.
    pub async fn app_role(&self, name: &str, policy: &str) -> Result<String> {
        self.write(
            &format!("sys/policies/acl/{name}"),
            json!({"policy": policy}),
        )
        .await?;
        self.write("sys/auth/approle", json!({"type": "approle"}))
            .await?;
        let role = json!({"role_id": name, "token_policies": [name], "token_ttl": "1h"});
        self.write(&format!("auth/approle/role/{name}"), role)
            .await?;
        let answer = self
            .write(&format!("auth/approle/role/{name}/secret-id"), json!({}))
            .await?;
        Ok(answer["data"]["secret_id"]
            .as_str()
            .context("Vault gave no secret id")?
            .into())
    }

    /// The names in a folder; those of folders end in a slash.
    pub async fn list(&self, folder: &str) -> Result<Vec<String>> {
        let listing = self
            .read(&format!("{folder}?list=true"))
            .await?
            .unwrap_or_default();
        Ok(items(&listing["data"]["keys"])
            .iter()
            .map(|name| text(name).to_owned())
            .collect())
    }

    /// The path of every entry of a KV version 2 engine that has a version which is not deleted.
    pub async fn kv_paths(&self, mount: &str) -> Result<Vec<String>> {
        let (mut paths, mut folders) = (Vec::new(), vec![String::new()]);
        while let Some(folder) = folders.pop() {
            for name in self.list(&format!("{mount}/metadata/{folder}")).await? {
                let path = format!("{folder}{name}");
                if name.ends_with('/') {
                    folders.push(path);
                } else if self
                    .kv_metadata(mount, &path)
                    .await?
                    .is_some_and(|it| !is_deleted_whole(&it))
                {
                    paths.push(path);
                }
            }
        }
        Ok(paths)
    }

    /// Turns the audit log on, for [`Self::requests`].
    pub async fn log_requests(&self) -> Result<()> {
        let options = json!({"file_path": self.scratch.path().join("audit.log")});
        self.write(
            "sys/audit/file",
            json!({"type": "file", "options": options}),
        )
        .await
        .map(drop)
    }

    /// The requests that were answered without an error, other than the test's own.
    pub fn requests(&self) -> Result<Vec<Request>> {
        let log = std::fs::read_to_string(self.scratch.path().join("audit.log"))?;
        let entries = log
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let answered = entries.filter(|entry| {
            entry["type"] == "response"
                && entry["error"].is_null()
                && entry["auth"]["display_name"] != "root"
        });
        let request = |entry: Value| Request {
            time: text(&entry["time"]).into(),
            operation: text(&entry["request"]["operation"]).into(),
            path: text(&entry["request"]["path"]).into(),
        };
        Ok(answered.map(request).collect())
    }

    pub async fn seal(&self) -> Result<()> {
        self.write("sys/seal", json!({})).await.map(drop)
    }

    pub async fn unseal(&self) -> Result<()> {
        self.write("sys/unseal", json!({"key": self.unseal_key}))
            .await?;
        wait::until("Vault to unseal", || {
            self.expect_success(Method::GET, "sys/health", None)
        })
        .await
        .map(drop)
    }
}

/// Whether the metadata of a KV version 2 entry has versions, and shows each as deleted.
pub fn is_deleted_whole(metadata: &Value) -> bool {
    let versions = metadata["versions"]
        .as_object()
        .filter(|versions| !versions.is_empty());
    versions.is_some_and(|versions| {
        versions
            .values()
            .all(|version| version["deletion_time"] != "")
    })
}
