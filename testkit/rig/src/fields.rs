//! The claims and edits that the property tests range over. A new field of a claim needs a place in
//! both tables.

use serde_json::{Value, json};
use slipway::simulator::cloud::secret;
use slipway_api::merge;

use crate::rosa::{BOUNDARY, ETCD_KEY, KEY, PEM, PRIVATE, PUBLIC};
use crate::{CANARY, Cloud, Rig};

pub const NETWORK_ID: &str = "/subscriptions/dddddddd-0000-0000-0000-000000000001/resourceGroups/net/providers/Microsoft.Network/virtualNetworks/shared";
pub const ENCRYPTION_SET_ID: &str = "/subscriptions/dddddddd-0000-0000-0000-000000000001/resourceGroups/keys/providers/Microsoft.Compute/diskEncryptionSets/own";

pub fn existing_network() -> Value {
    json!({"id": NETWORK_ID, "controlPlaneSubnet": "masters", "workerSubnet": "nodes"})
}

pub fn own_pull_secret() -> String {
    json!({"auths": {"registry.example": {"auth": CANARY}}}).to_string()
}

/// Patches of the rig's spec, each a sound claim. Together they set every field.
pub fn starts(cloud: Cloud) -> Vec<Value> {
    let own = match cloud {
        Cloud::Aro => vec![
            json!({
                "version": "4.20.1", "domain": "chosen", "egress": "UserDefinedRouting", "fips": true,
                "subnet": "10.8.0.0/20", "controlPlaneSubnet": "10.8.2.0/24", "workerNodeSubnet": "10.8.3.0/24",
                "podCidr": "10.160.0.0/14", "serviceCidr": "172.29.0.0/16", "encryption": {"atHost": true},
                "controlPlane": {"machineSize": "Standard_D32s_v5"},
                "workers": {"count": 4, "machineSize": "Standard_E8s_v5", "diskSizeGiB": 200},
                "pullSecretRef": {"secretName": "own-pull", "key": "json"}, "acknowledgeUpgradeTo": "4.20",
                "machinePools": {"accel": {
                    "zone": "2", "machineSize": "Standard_E16s_v5", "diskSizeGiB": 500, "count": 1,
                    "labels": {"example.com/gpu": "large"}, "taints": [{"key": "reserved", "value": "ml", "effect": "NoSchedule"}],
                }},
            }),
            json!({
                "existingNetwork": {"id": NETWORK_ID, "controlPlaneSubnet": "first", "workerSubnet": "second", "preconfiguredNSG": true},
                "domain": "prod.example.com", "encryption": {"diskEncryptionSetId": ENCRYPTION_SET_ID},
                "apiServerVisibility": "Public", "ingressVisibility": "Private",
                "machinePools": {"elastic": {"autoscaling": {"min": 0, "max": 4}, "spot": true}},
            }),
        ],
        Cloud::Rosa => vec![
            json!({
                "zones": ["use2-az2"], "machineCidr": "10.8.0.0/20", "podCidr": "10.160.0.0/14", "serviceCidr": "172.29.0.0/16",
                "hostPrefix": 25, "workers": {"count": 4, "machineSize": "m6i.2xlarge", "diskSizeGiB": 150}, "egress": "Zero",
                "version": "4.19.20", "channel": "stable-4.19", "acknowledgeUpgradeTo": "4.19", "domain": "chosen",
                "machinePools": {"accel": {
                    "zone": "use2-az2", "machineSize": "g5.2xlarge", "diskSizeGiB": 500, "count": 1,
                    "labels": {"example.com/gpu": "large"}, "taints": [{"key": "reserved", "value": "ml", "effect": "NoSchedule"}],
                }},
                "fips": true, "requireImdsV2": true, "encryption": {"etcd": true, "kmsKeyArn": KEY, "etcdKmsKeyArn": ETCD_KEY},
                "billingAccount": "444455556666", "permissionsBoundary": BOUNDARY,
            }),
            json!({
                "controlPlaneType": "Classic", "version": "4.19.20", "apiServerVisibility": "Public", "ingressVisibility": "Public",
                "existingNetwork": {"privateSubnetIds": PRIVATE, "publicSubnetIds": PUBLIC}, "machineCidr": "10.8.0.0/20",
                "machinePools": {"elastic": {"subnetId": PRIVATE[1], "autoscaling": {"min": 0, "max": 4}, "spot": true}},
                "proxy": {
                    "httpProxy": "http://proxy.example:3128", "httpsProxy": "https://proxy.example", "noProxy": [".inside.example"],
                    "trustBundle": PEM,
                },
            }),
        ],
    };
    let mut starts = [vec![json!({})], own].concat();
    merge(&mut starts[1], common_fields());
    starts.push(json!({"signOn": {"groups": [{"name": "builders", "role": "edit", "namespaces": ["shop"]}]}}));
    starts.push(json!({
        "maintenanceWindow": period("Sat"), "activeHours": period("Thu"),
        "endsAt": "1970-02-01T00:00:00Z", "deletionProtection": false, "tags": {"cost": "first"},
    }));
    starts
}

/// The rig's clock stands at the start of a Thursday.
fn period(day: &str) -> Value {
    json!({"days": [day], "start": "00:00", "duration": "8h", "timeZone": "Europe/Berlin"})
}

pub fn adopted_id(cloud: Cloud) -> &'static str {
    match cloud {
        Cloud::Aro => {
            "/subscriptions/dddddddd-0000-0000-0000-000000000001/resourceGroups/old/providers/Microsoft.RedHatOpenShift/openShiftClusters/old"
        }
        Cloud::Rosa => "2p0123456789abcdefghijklmnopqrst",
    }
}

/// The fields that no start has, because such a claim builds nothing.
pub fn adoption(cloud: Cloud) -> Value {
    json!({"adopt": {"id": adopted_id(cloud), "destroyWithClaim": true}})
}

fn common_fields() -> Value {
    json!({"deletionProtection": true, "tags": {"cost": "first"}, "fleetLabels": {"tier": "bronze"}, "parameters": {"note": "noted"}})
}

/// What a platform must have set for all of the above.
fn input() -> Value {
    let limits = json!({
        "existingNetworks": ["*"], "encryptionKeys": ["*"], "billingAccounts": ["*"], "permissionsBoundaries": ["*"],
        "fleetLabels": {"tier": ["*"]},
    });
    let client_secret =
        json!({"namespace": "crossplane-system", "name": "sign-on", "key": "secret"});
    let sign_on = json!({"issuer": "https://id.example", "clientId": "fleet", "clientSecretRef": client_secret});
    let note = json!({"example.com/note": "{{claim.spec.parameters.note}}"});
    json!({
        "settings": {"limits": limits, "signOn": sign_on},
        "parameters": {"properties": {"note": {"type": "string"}}},
        "patches": {"workspace": {"template": {"metadata": {"annotations": note}}}},
    })
}

/// For each fixed field, a sound value other than the default.
pub fn other_values(cloud: Cloud) -> Vec<(&'static str, Value)> {
    let common = [
        ("podCidr", json!("10.192.0.0/14")),
        ("serviceCidr", json!("172.31.0.0/16")),
        ("adopt.id", json!(adopted_id(cloud))),
    ];
    let own = match cloud {
        Cloud::Aro => vec![
            ("location", json!("westus")),
            ("subnet", json!("10.0.0.0/19")),
            ("controlPlaneSubnet", json!("10.0.4.0/24")),
            ("workerNodeSubnet", json!("10.0.5.0/24")),
            ("apiServerVisibility", json!("Public")),
            ("ingressVisibility", json!("Public")),
            ("controlPlane.machineSize", json!("Standard_D16s_v5")),
            ("workers.machineSize", json!("Standard_D8s_v5")),
            ("workers.diskSizeGiB", json!(256)),
            ("domain", json!("other.example.com")),
            ("existingNetwork", existing_network()),
            ("egress", json!("UserDefinedRouting")),
            ("fips", json!(true)),
            ("encryption.atHost", json!(true)),
            ("encryption.diskEncryptionSetId", json!(ENCRYPTION_SET_ID)),
            (
                "pullSecretRef",
                json!({"secretName": "own-pull", "key": "json"}),
            ),
        ],
        Cloud::Rosa => vec![
            ("region", json!("us-west-2")),
            ("zones", json!(["use2-az3", "use2-az2", "use2-az1"])),
            ("machineCidr", json!("10.1.0.0/16")),
            ("hostPrefix", json!(24)),
            ("workers.count", json!(6)),
            ("workers.machineSize", json!("m6i.xlarge")),
            ("adminSecret", Value::Null),
            ("controlPlaneType", json!("Classic")),
            ("domain", json!("shop")),
            ("apiServerVisibility", json!("Private")),
            ("ingressVisibility", json!("Private")),
            ("egress", json!("SingleNat")),
            (
                "existingNetwork",
                json!({"privateSubnetIds": ["subnet-0000000a", "subnet-0000000b"]}),
            ),
            ("workers.diskSizeGiB", json!(200)),
            ("fips", json!(true)),
            ("requireImdsV2", json!(false)),
            ("encryption", json!({"etcd": true})),
        ],
    };
    own.into_iter().chain(common).collect()
}

/// Edits that a live cluster takes. Those that it refuses are in `other_values`.
pub fn changeable(cloud: Cloud) -> Vec<(&'static str, Value)> {
    let common = [
        ("deletionProtection", json!(false)),
        ("tags.cost", json!("second")),
        ("fleetLabels.tier", json!("silver")),
        ("parameters.note", json!("edited")),
        (
            "signOn.groups",
            json!([{"name": "readers", "role": "view"}]),
        ),
        ("maintenanceWindow", period("Sun")),
        ("activeHours", period("Mon")),
        ("endsAt", json!("1970-03-01T00:00:00Z")),
    ];
    let own = match cloud {
        Cloud::Aro => vec![
            ("servicePrincipalSecret.secretName", json!("spare")),
            ("version", json!("4.20.2")),
            ("acknowledgeUpgradeTo", json!("4.21")),
            ("workers.count", json!(6)),
            ("machinePools.added", json!({"labels": {"new": "pool"}})),
            ("machinePools.accel.count", json!(3)),
            ("machinePools.elastic", Value::Null),
        ],
        Cloud::Rosa => vec![
            ("version", json!("4.19.22")),
            ("channel", json!("stable-4.20")),
            ("acknowledgeUpgradeTo", json!("4.20")),
            ("machinePools.added", json!({"labels": {"new": "pool"}})),
            ("machinePools.accel.count", json!(3)),
            ("machinePools.elastic", Value::Null),
            ("proxy.httpProxy", json!("http://other.example")),
            ("billingAccount", json!("777788889999")),
            (
                "permissionsBoundary",
                json!("arn:aws:iam::aws:policy/PowerUserAccess"),
            ),
        ],
    };
    own.into_iter().chain(common).collect()
}

/// What an accepted edit of a field may change, as parts of `<composed key>.<path>`. All else must
/// stay.
pub fn moved_by(field: &str) -> &'static [&'static str] {
    match field.split('.').next().unwrap() {
        "version" => &[
            "varmap.openshift_version",
            "varmap.wanted_version",
            "varmap.channel_pending",
            "upgrade.spec.forProvider.version",
        ],
        "channel" => &["varmap.channel"],
        "acknowledgeUpgradeTo" => &[
            "varmap.acknowledged_upgrade",
            "forProvider.acknowledgeUpgradeTo",
        ],
        "workers" => &["pools.spec.forProvider.workerCount"],
        "activeHours" => &[
            "varmap.machine_pools",
            "forProvider.machinePools",
            "forProvider.workerCount",
        ],
        "maintenanceWindow" => moved_by("version"),
        "machinePools" if field.starts_with("machinePools.added") => &[
            "varmap.machine_pools.added",
            "forProvider.machinePools.added",
        ],
        "machinePools" if field.starts_with("machinePools.accel") => &[
            "varmap.machine_pools.accel",
            "forProvider.machinePools.accel",
        ],
        "machinePools" if field.starts_with("machinePools.elastic") => &[
            "varmap.machine_pools.elastic",
            "forProvider.machinePools.elastic",
        ],
        "machinePools" => &["varmap.machine_pools", "forProvider.machinePools"],
        "proxy" => &["varmap.proxy"],
        "billingAccount" => &["varmap.billing_account"],
        "permissionsBoundary" => &["varmap.permissions_boundary"],
        "tags" => &[".tags.cost"],
        "fleetLabels" => &["registration.spec.forProvider.labels.tier"],
        "parameters" => &["example.com/note"],
        "signOn" => &[
            "login.spec.forProvider.groups",
            "varmap.sign_on",
            "forProvider.env",
            "signOnClientSecret",
        ],
        _ => &[],
    }
}

/// The fields that take any text, with `*` for a map's key or a list's position. All others take
/// only names.
pub const FREE_TEXT: &[&str] = &[
    "tags.*",
    "tags.@key",
    "parameters.*",
    "signOn.groups.*.name",
];

/// A new claim, with every Secret and setting that the tables name.
pub fn rig(cloud: Cloud, start: &Value) -> Rig {
    let mut rig = Rig::new(cloud);
    rig.edit_spec(start.clone());
    rig.hub.input = input();
    rig.hub.put(secret(
        &rig.namespace,
        "own-pull",
        "json",
        &own_pull_secret(),
    ));
    rig.hub
        .put(secret("crossplane-system", "sign-on", "secret", CANARY));
    rig.hub.put(secret(
        &rig.namespace,
        "spare",
        "json",
        &cloud.tenant_json(CANARY).to_string(),
    ));
    rig
}

/// The schema one step further in, with the step's name in a path of the schema.
pub fn step<'a>(schema: &'a Value, key: &'a str) -> (&'a str, &'a Value) {
    match (&schema["properties"][key], &schema["items"]) {
        (Value::Null, Value::Null) => ("*", &schema["additionalProperties"]),
        (Value::Null, items) => ("*", items),
        (property, _) => (key, property),
    }
}
