//! What the claim says when a provider is stuck, and what it never says.

use rig::errors::{encodings, leaks, packed};
use rig::{CANARY, Cloud, PULL_SECRET, Rig};

/// The reason and message of `ClusterReady` when the Workspace fails so.
fn told(cloud: Cloud, error: &str) -> (String, String) {
    let mut rig = Rig::settled(cloud);
    rig.set_condition("workspace", "Ready", "False", "Creating", "");
    rig.set_condition("workspace", "Synced", "False", "ReconcileError", error);
    rig.reconcile();
    let (status, reason, message) = rig.condition("ClusterReady");
    assert_eq!((status, rig.phase()), ("False", "Cluster"));
    (reason.to_owned(), message.to_owned())
}

const QUOTA: &str = r#"
Error: creating Open Shift Cluster (Subscription: "0000"
Resource Group Name: "prod"): unexpected status 400 (400 Bad Request) with error: ResourceQuotaExceeded: Resource quota of
standardDSv5Family exceeded. Maximum allowed: 10, Current in use: 0, Additional requested: 44.

  with azurerm_redhat_openshift_cluster.this,
  on main.tf line 50, in resource "azurerm_redhat_openshift_cluster" "this":
  50: resource "azurerm_redhat_openshift_cluster" "this" {
    ├────────────────
    │ var.unknown is "quoted-by-terraform"

Error: a second one
"#;

#[test]
fn the_clouds_own_reason_is_unpacked_with_who_must_act() {
    let name = Rig::settled(Cloud::Aro).get("workspace")["metadata"]["name"]
        .as_str()
        .unwrap()
        .to_owned();
    let expected = format!(
        "resources.workspace: Workspace {name}: ResourceQuotaExceeded: Resource quota of standardDSv5Family exceeded. \
         Maximum allowed: 10, Current in use: 0, Additional requested: 44. The platform team must act: raise the quota \
         that the error names, or free some of it. Slipway then tries again by itself."
    );
    assert_eq!(
        told(Cloud::Aro, &packed(QUOTA)),
        ("QuotaExceeded".to_owned(), expected)
    );
}

#[test]
fn known_stuck_states_name_their_recovery_step() {
    let platform = "The platform team must act";
    for (cloud, error, reason, words) in [
        (Cloud::Aro, "cannot determine creation result - remove the crossplane.io/external-create-pending annotation if it is safe to proceed".to_owned(), "Retrying", ["provider-slipway has the run start again", "Nobody needs to act"]),
        (Cloud::Rosa, packed("Error: Error acquiring the state lock\n\nLock Info:\n  ID: 1234\n"), "StateLocked", ["force-unlock", platform]),
        (Cloud::Rosa, "create failed: cannot apply tofu configuration: shutdown while running tofu command: context deadline exceeded".to_owned(), "RunTimedOut", ["--timeout", platform]),
        (Cloud::Aro, "connect failed: cannot get credentials: secrets \"azure\" not found".to_owned(), "CredentialsMissing", ["secrets \"azure\" not found", platform]),
        (Cloud::Aro, "observe failed: cannot resolve variables: secrets \"x\" not found".to_owned(), "InputsMissing", ["restore the Secret", platform]),
        (Cloud::Rosa, packed("Error: Can't create cluster\n\nThe maximum number of addresses has been reached: AddressLimitExceeded"), "QuotaExceeded", ["AddressLimitExceeded", platform]),
        (Cloud::Rosa, packed("Error: Can't build cluster\n\nversion 4.1.1 is not in the list of\nsupported versions: [4.19.20]"), "VersionNotOffered", ["rosa list versions", "spec.version"]),
        (Cloud::Aro, packed("Error: A resource with the ID \"/subscriptions/0/resourceGroups/prod1\" already exists - to be managed via Terraform"), "AlreadyExists", ["/subscriptions/0/resourceGroups/prod1", "Restore the state"]),
        (Cloud::Aro, packed("Error: DuplicateClientID: The provided client ID is already in use by a cluster."), "PrincipalInUse", ["spec.servicePrincipalSecret", "The claim's owner must act"]),
        (Cloud::Rosa, packed("Error: Resource postcondition failed\n\n  on main.tf line 1:\n\npod_cidr is fixed once the\ncluster exists: it was 1 and is now 2."), "FixedValueChanged", ["it was 1 and is now 2", "spec.podCidr"]),
        (Cloud::Rosa, packed("Error: something new"), "ProviderError", ["something new", "kubectl describe workspace"]),
    ] {
        let (found, message) = told(cloud, &error);
        assert_eq!(found, reason, "{message}");
        assert!(words.iter().all(|words| message.contains(words)), "{message}");
    }
}

#[test]
fn a_workspace_that_is_ready_but_not_synced_is_reported_and_stays_ready() {
    let mut rig = Rig::settled(Cloud::Aro);
    rig.set_condition(
        "workspace",
        "Synced",
        "False",
        "ReconcileError",
        &packed(QUOTA),
    );
    rig.reconcile();
    let (status, reason, message) = rig.condition("ClusterReady");
    assert_eq!(
        (status, reason, rig.phase()),
        ("True", "NotSynced", "Ready")
    );
    assert!(message.contains("ResourceQuotaExceeded"));
}

#[test]
fn network_and_provider_trouble_reaches_the_claim_once() {
    let mut rig = Rig::settled(Cloud::Rosa);
    for zone in 1..=3 {
        let key = format!("nat-address.use2-az{zone}");
        rig.set_condition(&key, "Ready", "False", "Creating", "");
        rig.set_condition(
            &key,
            "LastAsyncOperation",
            "False",
            "AsyncCreateFailure",
            "api error AddressLimitExceeded",
        );
    }
    rig.set_condition(
        "publication",
        "Ready",
        "False",
        "VaultSealed",
        "Vault is sealed",
    );
    rig.set_condition(
        "registration",
        "Ready",
        "False",
        "Importing",
        "the hub is installing its agent",
    );
    rig.set_condition("seed", "Synced", "False", "ReconcilePaused", "");
    rig.reconcile();
    assert_eq!(
        (
            rig.phase(),
            rig.condition("NetworkReady").1,
            rig.condition("NetworkReady").2.lines().count()
        ),
        ("Network", "QuotaExceeded", 1)
    );
    assert!(
        rig.condition("VaultReady")
            .2
            .contains("Vault is sealed. The platform team must act")
    );
    assert!(
        rig.condition("FleetReady")
            .2
            .ends_with("the hub is installing its agent. Nobody needs to act.")
    );
    assert!(rig.condition("GitOpsReady").2.contains("is paused"));

    rig.set_condition(
        "registration",
        "Ready",
        "False",
        "WaitingForLogin",
        "cannot log in yet",
    );
    rig.reconcile();
    assert!(
        rig.condition("FleetReady")
            .2
            .ends_with("cannot log in yet. Nobody needs to act.")
    );
}

#[test]
fn a_claims_name_or_a_later_error_is_not_taken_for_the_cause() {
    let error = packed("Error: cluster quota-svc-prod already exists\n\nError: QuotaExceeded");
    assert_eq!(told(Cloud::Rosa, &error).0, "AlreadyExists");
    assert_eq!(
        told(
            Cloud::Rosa,
            &packed("Error: RequestLimitExceeded: slow down")
        )
        .0,
        "Retrying"
    );
}

#[test]
fn nobody_is_told_to_wait_for_what_will_not_come() {
    let mut rejected = Rig::new(Cloud::Rosa);
    rejected.until_exists("vpc");
    rejected.take("vpc");
    let synced = serde_json::json!({"type": "Synced", "status": "False", "message": "Unsynced resources: a, b, and vpc"});
    rejected.hub.composite["status"]["conditions"]
        .as_array_mut()
        .unwrap()
        .push(synced);
    rejected.reconcile();
    assert_eq!(rejected.condition("NetworkReady").1, "Rejected");

    let mut without_secrets = Rig::settled(Cloud::Aro);
    without_secrets.take("inputs");
    without_secrets.delete_tenant_secret();
    without_secrets.reconcile();
    assert_eq!(without_secrets.condition("ClusterReady").1, "SecretMissing");

    let mut restored = Rig::settled(Cloud::Aro);
    restored.restore(true, true);
    restored.reconcile();
    assert_eq!(
        restored.condition("ClusterReady").2,
        "Waiting for the provider of workspace to report on it. Nobody needs to act."
    );

    let mut unbuilt = Rig::new(Cloud::Rosa);
    unbuilt.until_exists("workspace");
    unbuilt.edit_spec(serde_json::json!({"workers": {"machineSize": "m6i.xlarge"}}));
    assert!(
        unbuilt.refusal()[0]
            .remedy
            .ends_with("delete the claim, whose cluster is not built yet, and make it again")
    );
}

#[test]
fn a_tenants_secret_that_is_full_of_other_strings_hides_no_password() {
    for count in [5_000, 100_000] {
        let mut rig = Rig::settled(Cloud::Aro);
        let mut secret = Cloud::Aro.tenant_json(CANARY);
        (0..count).for_each(|index| secret[format!("a{index}")] = format!("v-{index}-").into());
        rig.set_tenant_secret(&secret.to_string());
        rig.set_condition(
            "workspace",
            "Synced",
            "False",
            "ReconcileError",
            &format!("refused {CANARY}"),
        );
        rig.reconcile();
        assert!(
            rig.condition("ClusterReady")
                .2
                .contains("refused [removed]")
        );
        assert_eq!(
            rig.condition("Accepted")
                .2
                .contains("is larger than 128 KiB"),
            count > 5_000
        );
    }
}

#[test]
fn messages_hold_no_clock_times() {
    let at = |times: [&str; 3]| {
        packed(&format!(
            "Error: lock\n\nCreated: {} +0000 UTC {{\"at\":\"{}\",\"code\":7}} WESTUS:{}:abc",
            times[0], times[1], times[2]
        ))
    };
    let (_, message) = told(
        Cloud::Rosa,
        &at([
            "2026-01-02 03:04:05.678",
            "2026-01-02T03:04:05Z",
            "20260102T030405Z",
        ]),
    );
    assert_eq!(
        message,
        told(
            Cloud::Rosa,
            &at([
                "2027-11-12 13:14:15.1",
                "2027-11-12T13:14:15Z",
                "20271112T131415Z"
            ])
        )
        .1
    );
    assert!(
        message.contains(r#"Created: [time] +0000 UTC {"at":"[time]","code":7}"#),
        "{message}"
    );
}

#[test]
fn promise_6_no_known_secret_reaches_a_message_raw_or_encoded() {
    for cloud in Cloud::BOTH {
        for encoded in encodings(CANARY)
            .into_iter()
            .chain(encodings(&format!("Output-{CANARY}")))
        {
            for error in [
                packed(&format!(
                    "Error: refused {encoded}\n\nsaw [{encoded}] twice"
                )),
                format!("cannot log in with x{encoded}x"),
            ] {
                let (_, message) = told(cloud, &error);
                assert!(
                    !leaks(&message, CANARY) && message.contains("[removed]"),
                    "{message}"
                );
            }
        }
    }
    assert!(
        !told(
            Cloud::Aro,
            &packed(&format!("Error: bad {PULL_SECRET} or pull-canary"))
        )
        .1
        .contains("pull-canary")
    );
}

#[test]
fn secrets_that_slipway_never_saw_are_removed_by_their_looks() {
    for (text, secret) in [
        (r#"client_secret = "hunter two""#, "hunter"),
        (r#"{"password":"hun\"ter2","user":"x"}"#, "ter2"),
        ("token=hunter2&x", "hunter2"),
        ("Authorization: Bearer hunter2", "hunter2"),
        ("https://bot:hunter2@git.example/x", "hunter2"),
        ("login with abc8Q~Zx-9.kL_mn0pqrstuv failed", "Zx-9"),
        ("got wJalrXUtnFEMI7K7MDENGbPxRfiCYzz/abc", "FEMI"),
    ] {
        let (_, message) = told(Cloud::Rosa, &packed(&format!("Error: {text}")));
        assert!(
            !message.contains(secret) && message.contains("[removed]"),
            "{message}"
        );
    }
    // rhcs prints the old and the new password in prose.
    let (reason, message) = told(
        Cloud::Rosa,
        &packed(
            "Error: Attribute value cannot be changed\n\nAttribute admin_credentials, cannot be changed from oldpass to newpass",
        ),
    );
    assert!(
        reason == "AdminRefused" && !message.contains("oldpass"),
        "{message}"
    );
}

#[test]
fn a_cut_or_swollen_error_gives_a_short_cause_and_no_half_of_a_secret() {
    let error = packed(&format!(
        "Error: first\n\n{}",
        (0..150)
            .map(|count| format!("{count} {CANARY} "))
            .collect::<String>()
    ));
    let start = error.find("echo").unwrap();
    for end in (start..error.len()).step_by(23) {
        let (_, message) = told(Cloud::Aro, &error[..end]);
        assert!(
            message.contains("first") && !message.contains("Canary") && message.len() < 1200,
            "{message}"
        );
    }
    let (_, message) = told(
        Cloud::Aro,
        &packed(&format!("Error: swollen\n\n{}", "word ".repeat(2_000_000))),
    );
    assert!(message.contains("swollen: word word") && message.len() < 1200);
}

#[test]
fn a_faulty_secret_is_described_and_never_quoted() {
    for (cloud, secret, count) in [
        (
            Cloud::Rosa,
            format!(r#"{{"admin_username": "a/{CANARY}", "admin_password": "{CANARY} x"}}"#),
            2,
        ),
        (Cloud::Rosa, format!("{{{CANARY}"), 1),
        (
            Cloud::Aro,
            format!(
                r#"{{"spClientId": "{CANARY}", "spClientSecret": ["{CANARY}"], "spObjectId": "{CANARY}"}}"#
            ),
            3,
        ),
    ] {
        let mut rig = Rig::new(cloud);
        rig.set_tenant_secret(&secret);
        let reconciled = rig.reconcile();
        assert!(!leaks(
            &format!(
                "{:?}{:?}{:?}",
                reconciled.request, reconciled.answer.response, reconciled.answer.verdict
            ),
            CANARY
        ));
        assert_eq!(rig.refusal_codes(), vec!["InvalidSecret"; count]);
    }
}
