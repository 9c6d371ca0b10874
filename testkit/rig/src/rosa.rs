//! Sound values for the fields of a `Rosa` claim.

use serde_json::{Value, json};

use crate::{Cloud, Rig};

pub const KEY: &str = "arn:aws:kms:us-east-2:111122223333:key/1234abcd-12ab-44cd-86ef-1234567890ab";
pub const ETCD_KEY: &str =
    "arn:aws:kms:us-east-2:111122223333:key/mrk-1234abcd12ab34cd56ef1234567890ab";
pub const BOUNDARY: &str = "arn:aws:iam::111122223333:policy/team/boundary";
/// Has the form of a certificate, which is all that the function looks at.
pub const PEM: &str =
    "# A company\n-----BEGIN CERTIFICATE-----\nMAMCAQE=\n-----END CERTIFICATE-----\n";
pub const PRIVATE: [&str; 3] = ["subnet-0000000a", "subnet-0000000b", "subnet-0000000c"];
pub const PUBLIC: [&str; 3] = ["subnet-0000001a", "subnet-0000001b", "subnet-0000001c"];

/// A new claim, on a platform that lets it name any subnet, key, account and boundary.
pub fn claim(spec: Value) -> Rig {
    let mut rig = Rig::new(Cloud::Rosa);
    let any = json!(["*"]);
    let limits = json!({"existingNetworks": any, "encryptionKeys": any, "billingAccounts": any, "permissionsBoundaries": any});
    rig.edit_settings(json!({"limits": limits}));
    rig.edit_spec(spec);
    rig
}
