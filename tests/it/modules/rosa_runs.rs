//! A claim's edits, through the function, real OpenTofu and the real rhcs plugin, to a stand-in for
//! OCM and back.

use std::io::Read;

use anyhow::{Context, Result};
use hcl::edit::structure::Body;
use rig::Rig;
use rig::rosa::{ETCD_KEY, KEY, PEM, PRIVATE, claim};
use serde_json::{Value, json};
use slipway_api::merge;
use testkit::kube::{items, text};
use testkit::ocm::Ocm;
use testkit::repo;
use testkit::tools::Tofu;

use super::source::ROSA;
use super::workdir::Workdir;

/// The test as the Workspace's provider.
struct Runner {
    rig: Rig,
    ocm: Ocm,
    workdir: Workdir,
    /// Variables from `env`, or from a platform's patch.
    further: Value,
    /// How many of OCM's writes the test has looked at.
    writes_seen: usize,
}

/// `module`, with a stand-in for all that it has in AWS.
fn without_aws(module: &str, ocm: &Ocm) -> Result<String> {
    let is_aws = |block: &hcl::edit::structure::Block| {
        block
            .labels
            .first()
            .is_some_and(|kind| kind.as_str().starts_with("aws_"))
    };
    let rest: Body = module
        .replace(slipway_clouds::rosa::WORKSPACE.imports, "")
        .parse::<Body>()?
        .into_blocks()
        .filter(|block| !is_aws(block))
        .collect();
    let mut text = rest
        .to_string()
        .lines()
        .filter(|line| !line.contains("hashicorp/aws"))
        .collect::<Vec<_>>()
        .join("\n");
    for attachment in ["account", "operator", "registry"] {
        text = text.replace(
            &format!("aws_iam_role_policy_attachment.{attachment}"),
            "rhcs_rosa_oidc_config.this",
        );
    }
    let text = text
        .replace("data.aws_", "local.aws.")
        .replace("aws_iam_role.account", "local.aws.roles");
    let text = text.replace(
        "aws_iam_openid_connect_provider.this",
        "local.oidc_provider",
    );
    Ok(format!(
        "{text}\n{}{}",
        ROSA.file("tests/aws-stand-in.tf")?,
        provider_block(ocm)?
    ))
}

fn provider_block(ocm: &Ocm) -> Result<String> {
    let login: Value = serde_json::from_str(&ocm.login_json())?;
    let (url, token_url, id, secret) = (
        ocm.url(),
        ocm.token_url(),
        &login["clientId"],
        &login["clientSecret"],
    );
    Ok(format!(
        "provider \"rhcs\" {{\n url = {url:?}\n token_url = {token_url:?}\n client_id = {id}\n client_secret = {secret}\n}}\n"
    ))
}

fn first_revision() -> Result<String> {
    let mut json = String::new();
    let file = std::fs::File::open(repo::path("tests/fixtures/v0.1/rosa.desired.json.gz"))?;
    flate2::read::GzDecoder::new(file).read_to_string(&mut json)?;
    Ok(
        text(&serde_json::from_str::<Value>(&json)?["workspace"]["spec"]["forProvider"]["module"])
            .to_owned(),
    )
}

impl Runner {
    fn start(spec: Value, module: &str) -> Result<Self> {
        let tofu = Tofu::with_providers(&["rhcs"])?;
        let ocm = Ocm::start()?;
        let workdir = Workdir::new(tofu, &without_aws(module, &ocm)?)?;
        Ok(Self {
            rig: claim(spec).built(),
            ocm,
            workdir,
            further: json!({"pause_seconds": 0}),
            writes_seen: 0,
        })
    }

    fn send(&mut self, edit: Value) -> Result<()> {
        self.rig.edit_spec(edit);
        self.rig.reconcile();
        assert_eq!(
            self.rig.condition("Accepted").0,
            "True",
            "{:?}",
            self.rig.condition("Accepted")
        );
        let mut variables = self.rig.varmap().clone();
        merge(&mut variables, self.further.clone());
        // rhcs wants the region in a zone's name.
        self.workdir
            .files
            .write(
                "terraform.tfvars.json",
                variables.to_string().replace("name-of-use2", "us-east-2"),
            )
            .map(drop)
    }

    /// What was written to OCM.
    fn apply(&mut self, edit: Value) -> Result<Vec<String>> {
        self.send(edit)?;
        self.workdir.succeed(&["apply", "-auto-approve"])?;
        let state = self.state()?;
        let outputs = state["outputs"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, output)| output["sensitive"] != true);
        self.rig.get_mut("workspace")["status"]["atProvider"]["outputs"] = outputs
            .map(|(name, output)| (name, output["value"].clone()))
            .collect();
        self.rig.reconcile();
        Ok(self.take_writes())
    }

    fn fail(&mut self, edit: Value) -> Result<String> {
        self.send(edit)?;
        let output = self.workdir.fail(&["apply", "-auto-approve"])?;
        Ok(output
            .split_once("Error: ")
            .context("no error")?
            .1
            .to_owned())
    }

    fn name(&self) -> &str {
        text(&self.rig.varmap()["cluster_name"])
    }

    /// An object of the cluster in OCM. The empty path is the cluster itself.
    fn get(&self, path: &str) -> Value {
        self.ocm.get(self.name(), path)
    }

    /// The writes since the last call, sorted, with `cluster` in place of the cluster's name.
    fn take_writes(&mut self) -> Vec<String> {
        let all = self.ocm.writes("");
        let mut writes: Vec<_> = all[self.writes_seen..]
            .iter()
            .map(|write| write.replace(self.name(), "cluster"))
            .collect();
        self.writes_seen = all.len();
        writes.sort();
        writes
    }

    fn state(&self) -> Result<Value> {
        Ok(serde_json::from_slice(&std::fs::read(
            self.workdir.files.path().join("terraform.tfstate"),
        )?)?)
    }

    fn password(&self) -> Result<String> {
        self.state()?["outputs"]["password"]["value"]
            .as_str()
            .map(str::to_owned)
            .context("no password")
    }

    fn versions(&self) -> Value {
        json!(
            ["wantedVersion", "version", "workerVersion"]
                .map(|field| &self.rig.hub.composite["status"][field])
        )
    }

    fn settle_and_destroy(self) -> Result<()> {
        self.workdir.succeed(&["plan", "-detailed-exitcode"])?;
        self.destroy()
    }

    fn destroy(self) -> Result<()> {
        let own = items(&self.rig.get("workspace")["spec"]["forProvider"]["destroyArgs"])
            .iter()
            .map(text);
        self.workdir.succeed(
            &["destroy", "-auto-approve"]
                .into_iter()
                .chain(own)
                .collect::<Vec<_>>(),
        )?;
        assert_eq!(
            (self.get(""), &self.state()?["resources"]),
            (Value::Null, &json!([]))
        );
        Ok(())
    }
}

fn upgrades(writes: &[String]) -> Vec<&str> {
    writes
        .iter()
        .filter_map(|write| {
            write
                .strip_prefix("POST cluster/")?
                .strip_suffix("/upgrade_policies")
        })
        .collect()
}

#[test]
#[ignore = "needs tofu and SLIPWAY_RHCS"]
fn a_cluster_of_the_first_revision_takes_the_newest_then_pools_an_upgrade_and_sign_on() -> Result<()>
{
    let mut run = Runner::start(json!({}), &first_revision()?)?;
    run.further["openshift_version"] = "4.19.20".into();
    assert_eq!(run.apply(json!({}))?, ["POST cluster", "POST oidc_configs"]);
    let (built, password) = (run.get(""), run.password()?);

    // Meanwhile the platform has moved its version for new clusters, which must upgrade nothing.
    run.further["openshift_version"] = "4.19.21".into();
    run.workdir
        .files
        .write("main.tf", without_aws(ROSA.text, &run.ocm)?)?;
    assert_eq!(run.apply(json!({}))?, ["PATCH cluster"]);
    assert_eq!(run.get(""), built);

    let scaled = "node_pools/workers-1";
    run.ocm.edit(
        run.name(),
        scaled,
        json!({"replicas": 5, "labels": {"by": "hand"}}),
    )?;
    let claims = json!({"email": ["email"], "groups": ["groups"], "name": ["name"], "preferred_username": ["login"]});
    let sign_on = json!({"name": "sso", "issuer": "https://sso.invalid", "client_id": "id", "extra_scopes": ["email"], "claims": claims});
    merge(
        &mut run.further,
        json!({"sign_on": sign_on, "sign_on_client_secret": "first"}),
    );
    let gpu = json!({"zone": "use2-az2", "labels": {"gpu": "true"}, "taints": [{"key": "gpu", "effect": "NoSchedule"}]});
    let batch = json!({"zone": "use2-az1", "autoscaling": {"min": 1, "max": 4}});
    run.apply(json!({"version": "4.19.20", "machinePools": {"gpu": gpu, "batch": batch}}))?;
    assert_eq!(
        run.get("node_pools/gpu-1")["subnet"],
        run.rig.varmap()["private_subnet_ids"][1]
    );

    // One edit asks for both. The channel goes first, then the upgrade waits for its
    // acknowledgement.
    assert_eq!(
        run.apply(json!({"version": "4.20.3", "channel": "stable-4.20"}))?,
        ["PATCH cluster"]
    );
    let refusal = run.fail(json!({}))?;
    assert_eq!(
        run.rig
            .cloud
            .kind()
            .diagnoses()
            .find(&refusal)
            .map(|known| known.reason.as_str()),
        Some("UpgradeNotAcknowledged")
    );
    assert_eq!(
        upgrades(&run.apply(json!({"acknowledgeUpgradeTo": "4.20"}))?),
        ["control_plane"]
    );
    assert_eq!(run.versions(), json!(["4.20.3", "4.19.20", "4.19.20"]));
    run.ocm.finish_upgrades("");
    let pools = ["batch-0", "gpu-1", "workers-0", "workers-1", "workers-2"]
        .map(|pool| format!("node_pools/{pool}"));
    assert_eq!(upgrades(&run.apply(json!({}))?), pools);
    assert_eq!(run.versions(), json!(["4.20.3", "4.20.3", "4.19.20"]));
    run.ocm.finish_upgrades("");

    assert_eq!(
        run.apply(json!({"machinePools": {"batch": null}}))?,
        ["DELETE cluster/node_pools/batch-0"]
    );
    assert_eq!(run.versions(), json!(["4.20.3", "4.20.3", "4.20.3"]));
    run.further["sign_on_client_secret"] = "second".into();
    // The first identity provider is the admin's.
    let replaced = format!(
        "DELETE cluster/identity_providers/{}",
        text(&run.ocm.list(run.name(), "identity_providers")[1]["id"])
    );
    let writes = run.apply(json!({"version": null}))?;
    assert_eq!(
        writes,
        [
            &replaced,
            "PATCH cluster",
            "POST cluster/identity_providers"
        ]
    );
    assert_eq!(
        run.ocm.list(run.name(), "identity_providers")[1]["open_id"]["client_secret"],
        "second"
    );
    let scaled_now = run.get(scaled);
    assert_eq!(
        (
            &scaled_now["replicas"],
            &scaled_now["labels"],
            run.password()?
        ),
        (&json!(5), &json!({"by": "hand"}), password)
    );

    // A default pool that is deleted by hand is reported, stops no other change, and is then left
    // out.
    run.ocm.remove(run.name(), scaled);
    let refusal = run.fail(json!({"machinePools": {"gpu": {"count": 2}}}))?;
    assert_eq!(
        run.rig
            .cloud
            .kind()
            .diagnoses()
            .find(&refusal)
            .map(|known| known.reason.as_str()),
        Some("DefaultPoolMissing"),
        "{refusal}"
    );
    assert_eq!(run.take_writes(), ["PATCH cluster/node_pools/gpu-1"]);
    assert!(
        refusal.contains("with rhcs_hcp_machine_pool.default[\"workers-1\"],"),
        "{refusal}"
    );
    run.further["default_pools"] = json!(["workers-0", "workers-2"]);
    assert_eq!(run.apply(json!({}))?, [""; 0]);
    run.destroy()
}

#[test]
#[ignore = "needs tofu and SLIPWAY_RHCS"]
fn a_hardened_cluster_is_built_as_asked_changes_its_proxy_and_cannot_be_made_classic() -> Result<()>
{
    let spec = json!({
        "version": "4.19.21", "egress": "Zero", "zones": ["use2-az1"], "fips": true, "requireImdsV2": true,
        "encryption": {"kmsKeyArn": KEY, "etcdKmsKeyArn": ETCD_KEY}, "workers": {"diskSizeGiB": 100},
        "proxy": {"httpsProxy": "http://proxy.example:3128"}, "machinePools": {"apps": {}},
    });
    let mut run = Runner::start(spec, ROSA.text)?;
    merge(
        &mut run.further,
        json!({"admin_username": "operator", "admin_password": "First-password-1"}),
    );
    run.apply(json!({}))?;
    let cluster = run.get("");
    for (pointer, value) in [
        ("/api/listening", json!("internal")),
        ("/properties/zero_egress", json!("true")),
        ("/fips", json!(true)),
        ("/aws/kms_key_arn", json!(KEY)),
        ("/aws/etcd_encryption/kms_key_arn", json!(ETCD_KEY)),
        ("/aws/ec2_metadata_http_tokens", json!("required")),
        ("/nodes/compute_root_volume/aws/size", json!(100)),
        ("/proxy/https_proxy", json!("http://proxy.example:3128")),
        ("/version/raw_id", json!("4.19.21")),
    ] {
        assert_eq!(cluster.pointer(pointer), Some(&value), "{pointer}");
    }
    assert_eq!(
        run.ocm.list(run.name(), "ingresses")[0]["listening"],
        "internal"
    );
    assert_eq!(
        run.get("node_pools/apps-0")["aws_node_pool"]["ec2_metadata_http_tokens"],
        "required"
    );

    merge(
        &mut run.further,
        json!({"admin_password": "Second-password-2", "tags": {"new": "tag"}}),
    );
    let edit = json!({"proxy": {"httpsProxy": null, "trustBundle": PEM}, "billingAccount": "111122223333"});
    assert_eq!(run.apply(edit)?, ["PATCH cluster"]);
    let cluster = run.get("");
    assert_eq!(
        [
            &cluster["proxy"]["https_proxy"],
            &cluster["aws"]["billing_account_id"]
        ],
        ["", "111122223333"]
    );
    assert_eq!(run.password()?, "First-password-1");

    // Only a patch of the platform's could send this.
    merge(
        &mut run.further,
        json!({"classic": true, "default_pools": []}),
    );
    let refusal = run.fail(json!({}))?;
    assert!(
        refusal.contains("will not be built again") || refusal.contains("classic is fixed"),
        "{refusal}"
    );
    assert_eq!(run.take_writes(), [""; 0]);
    merge(
        &mut run.further,
        json!({"classic": null, "default_pools": null}),
    );
    run.send(json!({}))?;
    run.settle_and_destroy()
}

#[test]
#[ignore = "needs tofu and SLIPWAY_RHCS"]
fn a_private_classic_cluster_in_existing_subnets_is_built_scaled_and_upgraded() -> Result<()> {
    let pools =
        json!({"batch": {"autoscaling": {"min": 0, "max": 6}}, "gpu": {"subnetId": PRIVATE[2]}});
    let network = json!({"privateSubnetIds": [PRIVATE[1], PRIVATE[2], PRIVATE[0]]});
    let spec = json!({"controlPlaneType": "Classic", "version": "4.19.20", "apiServerVisibility": "Private", "machinePools": pools,
        "existingNetwork": network, "machineCidr": "10.8.0.0/20"});
    let mut run = Runner::start(spec, ROSA.text)?;
    run.apply(json!({}))?;
    let cluster = run.get("");
    assert_eq!(
        cluster["nodes"]["availability_zones"],
        json!(["us-east-2b", "us-east-2c", "us-east-2a"])
    );
    assert_eq!(run.get("machine_pools/gpu")["subnets"], json!([PRIVATE[2]]));
    assert_eq!(
        [&cluster["multi_az"], &cluster["aws"]["private_link"]],
        [true, true]
    );
    assert_eq!(
        (&cluster["hypershift"], &cluster["aws"]["subnet_ids"]),
        (&Value::Null, &run.rig.varmap()["private_subnet_ids"])
    );
    let outputs = run.state()?["outputs"].take();
    assert_eq!(
        outputs["clusterDomain"]["value"],
        format!("{}.invalid", text(&cluster["domain_prefix"]))
    );
    let issuer = text(&outputs["oidcIssuer"]["value"]);
    assert!(
        !issuer.is_empty() && !issuer.contains("://"),
        "IAM writes an issuer without a scheme: {issuer}"
    );

    let writes = run.apply(
        json!({"version": "4.19.21", "machinePools": {"gpu": null, "batch": {"autoscaling": null, "count": 3}}}),
    )?;
    assert_eq!(
        writes,
        [
            "DELETE cluster/machine_pools/gpu",
            "PATCH cluster",
            "PATCH cluster/machine_pools/batch",
            "POST cluster/upgrade_policies"
        ]
    );
    run.settle_and_destroy()
}

#[test]
#[ignore = "needs tofu and SLIPWAY_RHCS"]
fn a_value_that_is_corrected_after_an_unrecorded_create_is_refused_until_it_is_put_back()
-> Result<()> {
    for spec in [
        json!({"apiServerVisibility": "Private"}),
        json!({"controlPlaneType": "Classic", "version": "4.19.20"}),
    ] {
        let mut run = Runner::start(spec, ROSA.text)?;
        run.further["first_build"] = true.into();
        run.apply(json!({}))?;
        let unsaved = [
            "terraform_data.built",
            "terraform_data.first_built",
            "terraform_data.fixed",
        ];
        run.workdir
            .succeed(&[&["state", "rm"], &unsaved[..]].concat())?;

        run.further["replicas"] = 6.into();
        let refusal = run.fail(json!({}))?;
        assert!(
            refusal.contains("replicas is fixed once the cluster exists: it was 3 and is now 6"),
            "{refusal}"
        );
        run.further["replicas"] = 3.into();
        assert_eq!(run.apply(json!({}))?, [""; 0]);
    }
    Ok(())
}

/// A failed run saves every output that its plan knew. After a loss of state, Vault would get a
/// password that opens nothing.
#[test]
#[ignore = "needs tofu and SLIPWAY_RHCS"]
fn no_admin_is_given_out_before_the_state_has_a_cluster() -> Result<()> {
    let mut run = Runner::start(json!({}), ROSA.text)?;
    run.ocm.refuse_creates("", Some("Duplicate cluster name"));
    for password in ["", "", "Another-password-1"] {
        run.further["admin_password"] = password.into();
        run.fail(json!({}))?;
        let outputs = run.state()?["outputs"].take();
        assert_eq!(
            [&outputs["username"], &outputs["password"]],
            [&Value::Null; 2]
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs tofu and SLIPWAY_RHCS"]
fn pools_of_either_kind_of_cluster_sleep_and_wake_and_a_classic_one_can_be_spot() -> Result<()> {
    for (control_plane, path, most) in [
        ("Hosted", "node_pools/batch-0", "max_replica"),
        ("Classic", "machine_pools/batch", "max_replicas"),
    ] {
        let is_classic = control_plane == "Classic";
        let spec = json!({
            "controlPlaneType": control_plane, "version": "4.19.20", "zones": ["use2-az1"],
            "machinePools": {"batch": {"spot": is_classic, "autoscaling": {"min": 0, "max": 4}}},
            "activeHours": {"start": "00:00", "duration": "8h", "timeZone": "UTC"},
        });
        let mut run = Runner::start(spec, ROSA.text)?;
        for (hour, replicas, max) in [
            (1, json!(null), json!(4)),
            (9, json!(0), json!(null)),
            (25, json!(null), json!(4)),
        ] {
            run.rig.hub.now = jiff::Timestamp::from_second(hour * 3600)?;
            run.apply(json!({}))?;
            let pool = run.get(path);
            assert_eq!(
                (&pool["replicas"], &pool["autoscaling"][most]),
                (&replicas, &max),
                "{pool:#}"
            );
            assert_eq!(
                pool["aws"]["spot_market_options"].is_object(),
                is_classic,
                "{pool:#}"
            );
        }
        run.settle_and_destroy()?;
    }
    Ok(())
}

#[test]
#[ignore = "needs tofu and SLIPWAY_RHCS"]
fn an_unacknowledged_upgrade_is_taken_back_when_its_window_closes() -> Result<()> {
    let window = json!({"start": "00:00", "duration": "4h", "timeZone": "UTC"});
    let spec = json!({"version": "4.19.20", "zones": ["use2-az1"], "maintenanceWindow": window});
    let mut run = Runner::start(spec, ROSA.text)?;
    run.apply(json!({}))?;
    run.send(json!({"version": "4.20.3"}))?;
    let refusal = rig::errors::packed(&format!("Error: {}", run.fail(json!({}))?));
    run.rig
        .set_condition("workspace", "Synced", "False", "ReconcileError", &refusal);

    run.rig.hub.now = jiff::Timestamp::from_second(5 * 3600)?;
    let writes = run.apply(json!({"acknowledgeUpgradeTo": "4.20"}))?;
    assert_eq!(upgrades(&writes), [""; 0]);
    run.rig
        .set_condition("workspace", "Synced", "True", "ReconcileSuccess", "");

    run.rig.hub.now = jiff::Timestamp::from_second(24 * 3600)?;
    run.rig.reconcile();
    assert_eq!(upgrades(&run.apply(json!({}))?), ["control_plane"]);
    Ok(())
}
