//! Reads what `az aro show` prints.

use serde_json::Value;

use super::fields::{API, PODS, SERVICES};
use crate::ExistingCluster;

/// The words of an encryption set's id that Azure returns in any case, and a claim takes in only one.
const ID_WORDS: [&str; 5] = [
    "subscriptions",
    "resourceGroups",
    "providers",
    "Microsoft.Compute",
    "diskEncryptionSets",
];

/// Versions of the az command differ in the case of names such as `diskSizeGB`.
fn at<'a>(value: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(value, |value, step| {
        let mut fields = value.as_object().into_iter().flatten();
        fields
            .find(|(name, _)| name.eq_ignore_ascii_case(step))
            .map_or(&Value::Null, |(_, inner)| inner)
    })
}

pub fn read(description: &Value) -> Option<ExistingCluster> {
    let id = description["id"]
        .as_str()
        .filter(|id| id.to_lowercase().contains("/openshiftclusters/"))?;
    // The az command moves the members of `properties` up, and Azure itself does not.
    let properties = description.get("properties").unwrap_or(description);
    let of = |path| at(properties, path);
    let mut cluster = ExistingCluster::new(&API, id.rsplit('/').next()?, id);
    cluster.note_health(of("provisioningState"), "Succeeded");
    cluster.set("location", description["location"].clone());
    cluster.set("domain", of("clusterProfile.domain").clone());
    cluster.set_if_allowed("version", of("clusterProfile.version"));
    cluster.set_range(&PODS, of("networkProfile.podCidr"));
    cluster.set_range(&SERVICES, of("networkProfile.serviceCidr"));
    cluster.set(
        "apiServerVisibility",
        of("apiserverProfile.visibility").clone(),
    );
    let ingresses = of("ingressProfiles");
    let default = ingresses
        .as_array()
        .into_iter()
        .flatten()
        .find(|it| it["name"] == "default");
    cluster.set(
        "ingressVisibility",
        default.unwrap_or(&ingresses[0])["visibility"].clone(),
    );
    cluster.set(
        "egress",
        of("networkProfile.outboundType")
            .as_str()
            .filter(|it| *it == "UserDefinedRouting"),
    );
    cluster.set(
        "fips",
        (of("clusterProfile.fipsValidatedModules") == "Enabled").then_some(true),
    );
    cluster.set(
        "encryption.atHost",
        (of("masterProfile.encryptionAtHost") == "Enabled").then_some(true),
    );
    cluster.set(
        "encryption.diskEncryptionSetId",
        of("masterProfile.diskEncryptionSetId")
            .as_str()
            .map(with_usual_case),
    );
    cluster.set(
        "controlPlane.machineSize",
        of("masterProfile.vmSize").clone(),
    );
    let workers = &of("workerProfiles")[0];
    cluster.set_if_allowed("workers.count", at(workers, "count"));
    cluster.set("workers.machineSize", at(workers, "vmSize").clone());
    cluster.set("workers.diskSizeGiB", at(workers, "diskSizeGB").clone());
    cluster.notes.push(
        "spec.workers describes the workers of the install. Later MachineSets are left alone.",
    );
    if of("servicePrincipalProfile.clientId").is_string() {
        cluster.notes.push("The cluster keeps its service principal. To rotate its secret through the claim, add servicePrincipalSecret.");
    }
    Some(cluster)
}

fn with_usual_case(id: &str) -> String {
    // Only these positions hold a fixed word. The others hold names.
    let mut parts: Vec<&str> = id.split('/').collect();
    for (position, word) in [1, 3, 5, 6, 7].into_iter().zip(ID_WORDS) {
        if let Some(part) = parts
            .get_mut(position)
            .filter(|part| part.eq_ignore_ascii_case(word))
        {
            *part = word;
        }
    }
    parts.join("/")
}
