//! moto, a program that emulates AWS. Tests use its IAM, STS, EC2 and S3.
//!
//! It checks no signature and no permission, and every change is visible at once.

mod tap;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

pub use self::tap::{Refusal, Tap};
use crate::process::Process;
use crate::{pki, ports, repo, tools};

pub const ACCOUNT_ID: &str = "123456789012";
const PROGRAM: &str = "moto_server";
/// IAM and S3 look the same from every region.
const ANY_REGION: &str = "us-east-1";
const RETRIES: usize = 3;

pub struct Moto {
    url: String,
    bucket: String,
    process: Process,
}

/// A subnet to be made.
pub struct Subnet<'a> {
    pub cidr: &'a str,
    /// The zone's name, such as `us-east-2a`.
    pub zone: &'a str,
    pub tags: &'a [(&'a str, &'a str)],
}

pub struct Vpc {
    pub id: String,
    /// In the order in which the subnets were given.
    pub subnet_ids: Vec<String>,
}

impl Moto {
    /// Starts moto with AWS's managed policies and one empty bucket, which the methods for objects
    /// use.
    pub async fn start(bucket: &str) -> Result<Self> {
        let port = ports::free()?;
        let mut command = Command::new(program()?);
        command.args(["--host", "127.0.0.1", "--port", &port.to_string()]);
        command.envs([
            ("MOTO_IAM_LOAD_MANAGED_POLICIES", "true"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ]);
        // Packages of the user's own Python must not replace those that were installed with moto.
        command
            .env("PYTHONNOUSERSITE", "1")
            .env_remove("PYTHONPATH")
            .env_remove("PYTHONHOME");
        let process = Process::spawn("moto", &mut command)?;
        process.wait_for_port(port).await?;
        let moto = Self {
            url: format!("http://127.0.0.1:{port}"),
            bucket: bucket.into(),
            process,
        };
        moto.s3(Method::PUT, "", Vec::new())
            .await?
            .context("cannot make the bucket")?;
        // The first call to IAM loads the managed policies, which takes seconds and must not happen
        // twice at once.
        moto.role_names().await?;
        Ok(moto)
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// The environment that points AWS's clients here. With an IP address, they put a bucket's name
    /// in the path.
    pub fn env(&self) -> Vec<(String, String)> {
        env_for(&self.url)
    }

    /// How many requests it has answered, by its log.
    pub fn requests(&self) -> usize {
        self.process.logs().matches(" HTTP/1.1").count()
    }

    /// An AWS credentials file with a default profile.
    pub fn credentials_file(&self) -> String {
        "[default]\naws_access_key_id = testing\naws_secret_access_key = testing\n".into()
    }

    pub async fn role_names(&self) -> Result<Vec<String>> {
        let mut names = elements(
            &self.iam("ListRoles", &[("MaxItems", "1000")]).await?,
            "RoleName",
        );
        names.sort();
        Ok(names)
    }

    /// A role's `trust` policy, `tags`, `boundary` and attached `policies`.
    pub async fn role(&self, name: &str) -> Result<Value> {
        let named = [("RoleName", name)];
        let role = self.iam("GetRole", &named).await?;
        let attached = self.iam("ListAttachedRolePolicies", &named).await?;
        // IAM escapes the document as a URL's query would be.
        let trust = format!("trust={}", first(&role, "AssumeRolePolicyDocument")?);
        let trust = crate::stand_in::form(trust.replace("&quot;", "\"").as_bytes());
        let tags = elements(&role, "Key")
            .into_iter()
            .zip(elements(&role, "Value"));
        Ok(json!({
            "trust": serde_json::from_str::<Value>(&trust["trust"])?,
            "tags": Value::from_iter(tags),
            "boundary": elements(&role, "PermissionsBoundaryArn").pop(),
            "policies": elements(&attached, "PolicyArn"),
        }))
    }

    /// The names of the account's own policies.
    pub async fn policy_names(&self) -> Result<Vec<String>> {
        Ok(elements(
            &self
                .iam("ListPolicies", &[("Scope", "Local"), ("MaxItems", "1000")])
                .await?,
            "PolicyName",
        ))
    }

    /// The ARNs of the OIDC providers.
    pub async fn oidc_providers(&self) -> Result<Vec<String>> {
        Ok(elements(
            &self.iam("ListOpenIDConnectProviders", &[]).await?,
            "Arn",
        ))
    }

    /// Detaches the role's policies first, as IAM demands.
    pub async fn delete_role(&self, name: &str) -> Result<()> {
        let role = ("RoleName", name);
        for policy in elements(
            &self.iam("ListAttachedRolePolicies", &[role]).await?,
            "PolicyArn",
        ) {
            self.iam("DetachRolePolicy", &[role, ("PolicyArn", &policy)])
                .await?;
        }
        self.iam("DeleteRole", &[role]).await.map(drop)
    }

    pub async fn create_vpc(
        &self,
        region: &str,
        cidr: &str,
        subnets: &[Subnet<'_>],
    ) -> Result<Vpc> {
        let id = first(
            &self
                .ec2(region, "CreateVpc", &[("CidrBlock", cidr)])
                .await?,
            "vpcId",
        )?;
        let mut subnet_ids = Vec::new();
        for subnet in subnets {
            let wanted = [
                ("VpcId", id.as_str()),
                ("CidrBlock", subnet.cidr),
                ("AvailabilityZone", subnet.zone),
            ];
            let subnet_id = first(
                &self.ec2(region, "CreateSubnet", &wanted).await?,
                "subnetId",
            )?;
            for (key, value) in subnet.tags {
                self.tag(region, &subnet_id, key, value).await?;
            }
            subnet_ids.push(subnet_id);
        }
        Ok(Vpc { id, subnet_ids })
    }

    /// Makes a security group in the region's default VPC, and gives its id.
    pub async fn create_security_group(&self, region: &str, name: &str) -> Result<String> {
        let wanted = [("GroupName", name), ("GroupDescription", name)];
        first(
            &self.ec2(region, "CreateSecurityGroup", &wanted).await?,
            "groupId",
        )
    }

    /// Sets a tag on a resource of EC2.
    pub async fn tag(&self, region: &str, id: &str, key: &str, value: &str) -> Result<()> {
        self.ec2(
            region,
            "CreateTags",
            &[
                ("ResourceId.1", id),
                ("Tag.1.Key", key),
                ("Tag.1.Value", value),
            ],
        )
        .await
        .map(drop)
    }

    /// The first thousand keys in the bucket.
    pub async fn keys(&self) -> Result<Vec<String>> {
        let list = self
            .s3(Method::GET, "?list-type=2", Vec::new())
            .await?
            .context("the bucket is gone")?;
        Ok(elements(&String::from_utf8(list)?, "Key"))
    }

    pub async fn get_object(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.s3(Method::GET, &format!("/{key}"), Vec::new()).await
    }

    pub async fn put_object(&self, key: &str, contents: impl Into<Vec<u8>>) -> Result<()> {
        self.s3(Method::PUT, &format!("/{key}"), contents.into())
            .await?
            .context("the bucket is gone")
            .map(drop)
    }

    pub async fn delete_object(&self, key: &str) -> Result<()> {
        self.s3(Method::DELETE, &format!("/{key}"), Vec::new())
            .await
            .map(drop)
    }

    /// Assumes a role and makes a call with it, so that IAM reports it as used.
    pub async fn use_role(&self, name: &str) -> Result<()> {
        let arn = format!("arn:aws:iam::{ACCOUNT_ID}:role/{name}");
        let call = [("Action", "AssumeRole"), ("Version", "2011-06-15")];
        let session = [("RoleArn", arn.as_str()), ("RoleSessionName", "operator")];
        let xml = self.query("sts", ANY_REGION, &call, &session).await?;
        let key = xml
            .split("<AccessKeyId>")
            .nth(1)
            .and_then(|rest| rest.split('<').next());
        let request = self.request_as(
            key.context("no access key")?,
            "sts",
            ANY_REGION,
            Method::POST,
            "/",
        )?;
        let request = request.header("content-type", "application/x-www-form-urlencoded");
        request
            .body("Action=GetCallerIdentity&Version=2011-06-15")
            .send()
            .await?
            .error_for_status()?;
        Ok(())
    }

    /// Makes any call to IAM, and returns its XML.
    pub async fn iam(&self, action: &str, parameters: &[(&str, &str)]) -> Result<String> {
        self.query(
            "iam",
            ANY_REGION,
            &[("Action", action), ("Version", "2010-05-08")],
            parameters,
        )
        .await
    }

    /// Makes any call to EC2, and returns its XML.
    pub async fn ec2(
        &self,
        region: &str,
        action: &str,
        parameters: &[(&str, &str)],
    ) -> Result<String> {
        self.query(
            "ec2",
            region,
            &[("Action", action), ("Version", "2016-11-15")],
            parameters,
        )
        .await
    }

    async fn query(
        &self,
        service: &str,
        region: &str,
        call: &[(&str, &str)],
        parameters: &[(&str, &str)],
    ) -> Result<String> {
        let form = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(call)
            .extend_pairs(parameters)
            .finish();
        let send = async || {
            let request = self.request(service, region, Method::POST, "/")?;
            let request = request.header("content-type", "application/x-www-form-urlencoded");
            anyhow::Ok(request.body(form.clone()).send().await?)
        };
        let mut response = send().await?;
        // moto has no locks, and now and then answers 500 while other clients are writing.
        for _ in 0..RETRIES {
            if response.status() == StatusCode::INTERNAL_SERVER_ERROR {
                response = send().await?;
            }
        }
        let (status, xml) = (response.status(), response.text().await?);
        ensure!(
            status.is_success(),
            "moto answered {call:?} with {status}: {xml}"
        );
        Ok(xml)
    }

    /// `None` is a 404.
    async fn s3(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Option<Vec<u8>>> {
        let request = self.request("s3", ANY_REGION, method, &format!("/{}{path}", self.bucket))?;
        let response = request
            .header("content-type", "application/octet-stream")
            .body(body)
            .send()
            .await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        Ok(Some(response.error_for_status()?.bytes().await?.into()))
    }

    fn request(
        &self,
        service: &str,
        region: &str,
        method: Method,
        path: &str,
    ) -> Result<reqwest::RequestBuilder> {
        self.request_as("testing", service, region, method, path)
    }

    /// moto reads the access key, the service and the region from the signature's scope.
    fn request_as(
        &self,
        access_key: &str,
        service: &str,
        region: &str,
        method: Method,
        path: &str,
    ) -> Result<reqwest::RequestBuilder> {
        pki::install_crypto_provider();
        // A client's connections belong to one runtime, and tests on several runtimes share a moto.
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .timeout(crate::wait::DEADLINE)
            .build()?;
        let signature = format!(
            "AWS4-HMAC-SHA256 Credential={access_key}/20260101/{region}/{service}/aws4_request, SignedHeaders=host, Signature=0"
        );
        Ok(client
            .request(method, format!("{}{path}", self.url))
            .header("authorization", signature))
    }
}

fn env_for(url: &str) -> Vec<(String, String)> {
    vec![
        ("AWS_ENDPOINT_URL".into(), url.into()),
        ("AWS_EC2_METADATA_DISABLED".into(), "true".into()),
    ]
}

/// A conda prefix comes before `PATH`, where another Python's moto may be too old or lack the
/// server's packages.
fn program() -> Result<PathBuf> {
    let given = std::env::var("SLIPWAY_TOOLS")
        .ok()
        .filter(|prefix| !prefix.is_empty());
    let prefixes = given.as_deref().into_iter().chain([".tools"]);
    let installed = prefixes
        .map(|prefix| repo::path(prefix).join("bin").join(PROGRAM))
        .find(|path| path.is_file());
    installed
        .or_else(|| tools::find(PROGRAM))
        .context("moto is not installed; `cargo xtask test` installs it")
}

/// The text of every element of this name.
fn elements(xml: &str, name: &str) -> Vec<String> {
    xml.split(&format!("<{name}>"))
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('<')?.0.to_owned()))
        .collect()
}

fn first(xml: &str, name: &str) -> Result<String> {
    elements(xml, name)
        .into_iter()
        .next()
        .with_context(|| format!("no {name} in {xml}"))
}
