//! The clouds, with the smallest claim, Secret and settings that each needs.

use serde_json::{Value, json};
use slipway_clouds::KINDS;
use slipway_engine::ClusterKind;

/// Short and plain, so that only knowing its value can remove it from a message.
pub const CANARY: &str = "Canary-p&ss/w0rd";
pub const CLIENT_ID: &str = "aaaaaaaa-0000-0000-0000-000000000001";
pub const OBJECT_ID: &str = "bbbbbbbb-0000-0000-0000-000000000001";
pub const PULL_SECRET: &str = r#"{"auths":{"quay.example":{"auth":"pull-canary"}}}"#;
pub const PLATFORM: &str = "crossplane-system";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cloud {
    Aro,
    Rosa,
}

impl Cloud {
    pub const BOTH: [Self; 2] = [Self::Aro, Self::Rosa];

    pub fn kind(self) -> &'static dyn ClusterKind {
        KINDS[self as usize]
    }

    pub fn workspace(self) -> &'static slipway_workspace::Workspace {
        match self {
            Self::Aro => &slipway_clouds::aro::WORKSPACE,
            Self::Rosa => &slipway_clouds::rosa::WORKSPACE,
        }
    }

    pub fn module_of_revision(self, revision: u32) -> String {
        let release = if revision == 1 {
            "v0.1"
        } else {
            "v0.1-revision-2"
        };
        let path = testkit::repo::path(format!(
            "tests/fixtures/{release}/{}.desired.json.gz",
            self.kind().api().slug
        ));
        let desired: Value = serde_json::from_reader(flate2::read::GzDecoder::new(
            std::fs::File::open(path).unwrap(),
        ))
        .unwrap();
        desired["workspace"]["spec"]["forProvider"]["module"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn spec(self) -> Value {
        let secret = json!({"secretName": "tenant", "key": "json"});
        match self {
            Self::Aro => json!({"location": "eastus", "servicePrincipalSecret": secret}),
            Self::Rosa => json!({"region": "us-east-2", "adminSecret": secret}),
        }
    }

    pub fn tenant_json(self, password: &str) -> Value {
        match self {
            Self::Aro => {
                json!({"spClientId": CLIENT_ID, "spClientSecret": password, "spObjectId": OBJECT_ID})
            }
            Self::Rosa => json!({"admin_username": "operator", "admin_password": password}),
        }
    }
}

pub fn settings() -> Value {
    json!({
        "installation": "hub",
        "gitops": {"repository": {"url": "https://git.example/fleet.git"}},
        "azure": {
            "resourceProviderObjectId": "cccccccc-0000-0000-0000-000000000001",
            "version": "4.19.20",
            "routesToPrivateClusters": true,
            "pullSecretRef": {"namespace": PLATFORM, "name": "pull", "key": "json"},
        },
    })
}
