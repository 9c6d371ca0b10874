//! The cloud stand-ins are as awkward as the clouds. Other tests rely on that.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::azure::{self, Azure, Error, Outage};
use testkit::kube::text;
use testkit::moto::{Moto, Subnet};
use testkit::ocm::{self, Ocm, Urls};
use testkit::{pki, wait};

/// A logged-in client of one API.
struct Client {
    http: reqwest::Client,
    base: String,
    query: &'static str,
    token: String,
}

struct Answer {
    status: u16,
    body: Value,
    /// The URL of the operation that Azure started.
    operation: String,
}

impl Client {
    async fn of_azure(azure: &Azure, login: &str) -> Result<Self> {
        let (url, subscription) = (azure.url(), azure::SUBSCRIPTION_ID);
        let base = format!(
            "{url}/subscriptions/{subscription}/resourceGroups/group/providers/Microsoft.RedHatOpenShift/openShiftClusters"
        );
        let http = pki::http_client(azure.ca())?;
        let token = log_in(
            &http,
            &format!("{url}/{}/oauth2/v2.0/token", azure::TENANT_ID),
            login,
        )
        .await?;
        Ok(Self {
            http,
            base,
            query: "?api-version=2025-07-25",
            token,
        })
    }

    async fn of_ocm(ocm: &Ocm, login: &str) -> Result<Self> {
        pki::install_crypto_provider();
        let http = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .build()?;
        let token = log_in(&http, &ocm.token_url(), login).await?;
        Ok(Self {
            http,
            base: format!("{}/api/clusters_mgmt/v1", ocm.url()),
            query: "",
            token,
        })
    }

    async fn send(&self, method: &str, path: &str, body: Value) -> Result<Answer> {
        let request = self.http.request(
            method.parse()?,
            format!("{}/{path}{}", self.base, self.query),
        );
        let response = request.bearer_auth(&self.token).json(&body).send().await?;
        let operation = response
            .headers()
            .get("azure-asyncoperation")
            .map_or(Ok(""), |url| url.to_str())?
            .to_owned();
        Ok(Answer {
            status: response.status().as_u16(),
            operation,
            body: response.json().await.unwrap_or_default(),
        })
    }

    async fn status(&self, method: &str, path: &str) -> Result<u16> {
        Ok(self.send(method, path, json!({})).await?.status)
    }

    /// Sends a write to Azure and waits for its end. Gives the code of the error, which is empty
    /// after a success.
    async fn run(&self, method: &str, name: &str, body: Value) -> Result<String> {
        let answer = self.send(method, name, body).await?;
        ensure!(answer.status < 300, "{}", answer.body);
        wait::until("the operation", || async {
            let operation: Value = self
                .http
                .get(&answer.operation)
                .bearer_auth(&self.token)
                .send()
                .await?
                .json()
                .await?;
            ensure!(operation["endTime"].is_string(), "{operation}");
            Ok(text(&operation["error"]["code"]).to_owned())
        })
        .await
    }

    /// The statuses of PATCH, DELETE and listCredentials.
    async fn state_table_row(&self, name: &str) -> Result<[u16; 3]> {
        let credentials = self
            .status("POST", &format!("{name}/listCredentials"))
            .await?;
        Ok([
            self.status("PATCH", name).await?,
            self.status("DELETE", name).await?,
            credentials,
        ])
    }
}

async fn log_in(http: &reqwest::Client, url: &str, login: &str) -> Result<String> {
    let login: Value = serde_json::from_str(login)?;
    let (id, secret) = (text(&login["clientId"]), text(&login["clientSecret"]));
    let form = format!("grant_type=client_credentials&client_id={id}&client_secret={secret}");
    let answer: Value = http.post(url).body(form).send().await?.json().await?;
    answer["access_token"]
        .as_str()
        .map(Into::into)
        .with_context(|| answer.to_string())
}

async fn start_azure() -> Result<(Azure, Client)> {
    let azure = Azure::start()?;
    let client = Client::of_azure(&azure, &azure.login_json()).await?;
    Ok((azure, client))
}

async fn start_ocm() -> Result<(Ocm, Client)> {
    let ocm = Ocm::start()?;
    let client = Client::of_ocm(&ocm, &ocm.login_json()).await?;
    Ok((ocm, client))
}

fn cluster_path(cluster: &Value) -> String {
    format!("clusters/{}", text(&cluster["id"]))
}

#[tokio::test]
async fn an_old_platform_secret_works_until_it_is_revoked() -> Result<()> {
    let (azure, ocm) = (Azure::start()?, Ocm::start()?);
    let (old_azure, old_ocm) = (azure.login_json(), ocm.login_json());
    let (new_azure, new_ocm) = (azure.add_platform_secret(), ocm.add_platform_secret());
    Client::of_azure(&azure, &old_azure).await?;
    Client::of_ocm(&ocm, &old_ocm).await?;

    azure.revoke_old_platform_secrets();
    ocm.revoke_old_platform_secrets();
    let refusal = Client::of_azure(&azure, &old_azure)
        .await
        .err()
        .context("accepted")?;
    assert!(refusal.to_string().contains("AADSTS7000215"), "{refusal}");
    let refusal = Client::of_ocm(&ocm, &old_ocm)
        .await
        .err()
        .context("accepted")?;
    assert!(refusal.to_string().contains("invalid_client"), "{refusal}");
    Client::of_azure(&azure, &new_azure).await?;
    Client::of_ocm(&ocm, &new_ocm).await.map(drop)
}

#[tokio::test]
async fn a_create_that_azure_refuses_leaves_nothing() -> Result<()> {
    let (azure, client) = start_azure().await?;
    azure.plant(
        "group",
        "other",
        json!({"properties": {"servicePrincipalProfile": {"clientId": "taken"}}}),
    );
    azure.restrict_size("size", Some("Standard_D4s_v5"));
    azure.withdraw_version("version", Some("4.19.20"));
    azure.refuse_creates("quota", Some(Error::quota()));
    azure.set_outage("throttled", Some(Outage::Throttled));
    for (name, status, code) in [
        ("size-1", 400, "InvalidParameter"),
        ("version-1", 400, "InvalidParameter"),
        ("quota-1", 400, "ResourceQuotaExceeded"),
        ("throttled-1", 429, "SubscriptionRequestsThrottled"),
        ("plain", 400, "DuplicateClientID"),
    ] {
        let mut cluster = azure::plain_cluster(name);
        cluster["properties"]["servicePrincipalProfile"]["clientId"] = "taken".into();
        let answer = client.send("PUT", name, cluster).await?;
        assert_eq!(
            (answer.status, text(&answer.body["error"]["code"])),
            (status, code),
            "{name}"
        );
    }
    assert_eq!(
        (azure.names(), azure.writes("")),
        (vec!["other".to_owned()], vec![])
    );
    assert_eq!(client.status("DELETE", "plain").await?, 204);
    Ok(())
}

#[tokio::test]
async fn a_create_that_fails_late_leaves_a_cluster_that_takes_only_delete() -> Result<()> {
    let (azure, client) = start_azure().await?;
    azure.plant(
        "group",
        "other",
        json!({"properties": {"clusterProfile": {"domain": "late"}}}),
    );
    assert_eq!(
        client
            .run("PUT", "late", azure::plain_cluster("late"))
            .await?,
        "DuplicateDomain"
    );
    let failed = azure.cluster("late").context("no cluster")?;
    assert_eq!(failed["properties"]["provisioningState"], "Failed");
    assert_eq!(
        failed["systemData"]["createdAt"],
        failed["systemData"]["lastModifiedAt"]
    );

    azure.hold("late", true);
    assert_eq!(client.state_table_row("late").await?, [400, 202, 400]);
    assert_eq!(client.state_table_row("late").await?, [400, 400, 400]);
    azure.hold("late", false);
    wait::until("the deletion", || async {
        azure
            .cluster("late")
            .is_none()
            .then_some(())
            .context("still there")
    })
    .await?;
    assert_eq!(azure.writes("late"), ["PUT late", "DELETE late"]);
    Ok(())
}

#[tokio::test]
async fn an_update_is_stored_at_once_and_reaches_the_cluster_only_if_it_succeeds() -> Result<()> {
    let (azure, client) = start_azure().await?;
    azure.on_install(|name| azure::Login {
        password: "from the hook".into(),
        ..azure::Login::fake(name)
    });
    assert_eq!(
        client
            .run("PUT", "prod", azure::plain_cluster("prod"))
            .await?,
        ""
    );
    assert_eq!(
        client
            .send("POST", "prod/listCredentials", json!({}))
            .await?
            .body["kubeadminPassword"],
        "from the hook"
    );
    azure.edit("prod", json!({"tags": {"by": "policy"}}))?;
    azure.age("prod", 91)?;

    azure.set_busy("prod", true);
    assert_eq!(client.state_table_row("prod").await?, [400, 400, 200]);
    azure.set_busy("prod", false);

    let principal = json!({"clientId": "app", "clientSecret": "second"});
    let update =
        json!({"tags": {"team": "a"}, "properties": {"servicePrincipalProfile": principal}});
    azure.set_principal("app", &["first"]);
    assert_eq!(
        client.run("PATCH", "prod", update.clone()).await?,
        "InvalidServicePrincipalCredentials"
    );
    let cluster = client.send("GET", "prod", json!({})).await?.body;
    assert_eq!(cluster["tags"], update["tags"]);
    assert_eq!(
        cluster["properties"]["servicePrincipalProfile"],
        json!({"clientId": "app"})
    );
    assert_ne!(
        cluster["systemData"]["createdAt"],
        cluster["systemData"]["lastModifiedAt"]
    );
    assert_eq!(
        (
            azure.client_secret("prod").as_deref(),
            azure.kubeconfig_renewals("prod")
        ),
        (Some("first"), 0)
    );

    azure.set_principal("app", &["first", "second"]);
    assert_eq!(client.run("PATCH", "prod", update).await?, "");
    assert_eq!(
        (
            azure.client_secret("prod").as_deref(),
            azure.kubeconfig_renewals("prod")
        ),
        (Some("second"), 1)
    );

    azure.fail_deletes("prod", Some(Error::internal()));
    assert_eq!(
        client.run("DELETE", "prod", json!({})).await?,
        "InternalServerError"
    );
    assert_eq!(client.state_table_row("prod").await?, [400, 202, 400]);
    Ok(())
}

#[tokio::test]
async fn ocm_installs_slowly_refuses_duplicates_and_uninstalls_once() -> Result<()> {
    let (ocm, client) = start_ocm().await?;
    ocm.on_install(|name| Urls {
        api_url: "https://from-the-hook.invalid".into(),
        ..Urls::fake(name)
    });
    ocm.hold("prod", true);
    let path = cluster_path(
        &client
            .send("POST", "clusters", ocm::plain_cluster("prod"))
            .await?
            .body,
    );
    let cluster = client.send("GET", &path, json!({})).await?.body;
    assert_eq!(
        (text(&cluster["state"]), &cluster["api"]["url"]),
        ("installing", &Value::Null)
    );
    for (twin, reason) in [
        (json!({"name": "prod"}), "Duplicate cluster name"),
        (
            json!({"name": "other", "domain_prefix": "prod"}),
            "Duplicate cluster domain prefix",
        ),
    ] {
        let refusal = client.send("POST", "clusters", twin).await?.body;
        assert!(text(&refusal["reason"]).starts_with(reason), "{refusal}");
    }
    ocm.hold("prod", false);
    assert_eq!(
        client.send("GET", &path, json!({})).await?.body["api"]["url"],
        "https://from-the-hook.invalid"
    );

    ocm.plant("other", json!({}));
    assert_eq!(
        client
            .send("GET", "clusters?search=name = 'prod'", json!({}))
            .await?
            .body["total"],
        1
    );
    assert_eq!(
        [
            client.status("DELETE", &path).await?,
            client.status("DELETE", &path).await?
        ],
        [204, 400]
    );
    assert_eq!(client.status("GET", &path).await?, 404);
    assert_eq!(ocm.writes("prod"), ["POST prod", "DELETE prod"]);
    Ok(())
}

#[tokio::test]
async fn a_failed_install_keeps_its_message() -> Result<()> {
    let (ocm, client) = start_ocm().await?;
    ocm.fail_installs("prod", Some("No route to the internet"));
    let path = cluster_path(
        &client
            .send("POST", "clusters", ocm::plain_cluster("prod"))
            .await?
            .body,
    );
    let cluster = client.send("GET", &path, json!({})).await?.body;
    assert_eq!(
        [
            &cluster["state"],
            &cluster["status"]["provision_error_message"]
        ],
        ["error", "No route to the internet"]
    );
    Ok(())
}

#[tokio::test]
async fn ocm_refuses_pools_and_adds_to_no_proxy() -> Result<()> {
    let (ocm, client) = start_ocm().await?;
    let proxy = json!({"https_proxy": "http://proxy.invalid"});
    ocm.plant(
        "prod",
        json!({"properties": {"zero_egress": "true"}, "proxy": proxy}),
    );
    assert!(
        text(&ocm.get("prod", "")["proxy"]["no_proxy"]).contains("sts.us-east-2.amazonaws.com")
    );

    let pools = format!("{}/node_pools", cluster_path(&ocm.get("prod", "")));
    let (pool, first) = (
        json!({"id": "gpu", "aws_node_pool": {"instance_type": "p5.48xlarge"}}),
        format!("{pools}/workers"),
    );
    ocm.refuse_machine_type("prod", Some("p5.48xlarge"));
    assert_eq!(client.send("POST", &pools, pool.clone()).await?.status, 400);
    assert_eq!(client.status("DELETE", &first).await?, 400);
    ocm.lift_faults("prod");
    assert_eq!(client.send("POST", &pools, pool).await?.status, 201);
    ocm.refuse_pool_deletes("prod", Some("Not now"));
    assert_eq!(client.status("DELETE", &first).await?, 400);
    ocm.lift_faults("prod");
    ocm.set_outage("prod", Some(Outage::Unavailable));
    assert_eq!(
        [
            client.status("DELETE", &first).await?,
            client.status("GET", "versions").await?
        ],
        [503, 200]
    );
    ocm.set_outage("prod", None);
    assert_eq!(client.status("DELETE", &first).await?, 204);
    assert_eq!(
        ocm.writes("prod"),
        ["POST prod/node_pools", "DELETE prod/node_pools/workers"]
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs moto"]
async fn moto_keeps_roles_subnets_and_objects() -> Result<()> {
    let moto = Moto::start("state").await?;
    let (role, policy) = (
        ("RoleName", "installer"),
        "arn:aws:iam::aws:policy/service-role/ROSAInstallerPolicy",
    );
    moto.iam("CreateRole", &[role, ("AssumeRolePolicyDocument", "{}")])
        .await?;
    moto.iam("AttachRolePolicy", &[role, ("PolicyArn", policy)])
        .await?;
    assert_eq!(moto.role_names().await?, ["installer"]);
    moto.delete_role("installer").await?;
    assert_eq!(
        (moto.role_names().await?, moto.oidc_providers().await?),
        (vec![], vec![])
    );

    let subnet = Subnet {
        cidr: "10.0.0.0/24",
        zone: "us-east-2a",
        tags: &[("kubernetes.io/role/internal-elb", "1")],
    };
    let vpc = moto
        .create_vpc("us-east-2", "10.0.0.0/16", &[subnet])
        .await?;
    let described = moto
        .ec2(
            "us-east-2",
            "DescribeSubnets",
            &[("SubnetId.1", &vpc.subnet_ids[0])],
        )
        .await?;
    assert!(described.contains("internal-elb"), "{described}");

    moto.put_object("a/b", "text").await?;
    assert_eq!(
        (moto.keys().await?, moto.get_object("a/b").await?),
        (vec!["a/b".into()], Some(b"text".to_vec()))
    );
    moto.delete_object("a/b").await?;
    assert_eq!(moto.get_object("a/b").await?, None);
    Ok(())
}
