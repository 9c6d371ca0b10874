//! A stand-in for the upjet providers of AWS and Azure, and for the clouds behind them.
//!
//! Like the real ones it gives an id only after a while, writes late-initialised fields and tags
//! into the spec, refuses to create what names a missing parent, and refuses to delete what another
//! resource still names. An object without an external name stands for nothing yet, and one whose
//! status and external name are taken away is made again.

use std::sync::Arc;

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};

use crate::controller::{
    Controller, MANAGED_FINALIZER, Reconciler, add_finalizer, available, deletes_outside, digits,
    follow_pause, has_finalizer, remove_finalizer, set_conditions, synced, unready, unsynced,
    update, with_conditions,
};
use crate::kube::{Kube, Mirror, Ref, condition, is_deleting, is_true, text};

const EXTERNAL_NAME: &str = "crossplane.io/external-name";
const CREATE_PENDING: &str = "crossplane.io/external-create-pending";
const SUBSCRIPTION: &str = "/subscriptions/00000000-0000-0000-0000-000000000000";

/// An object id that Entra does not know.
pub const UNKNOWN_PRINCIPAL: &str = "deadbeef-0000-4000-8000-000000000404";

/// Fields of `forProvider` that hold another resource's id.
const ID_FIELDS: [&str; 10] = [
    "vpcId",
    "subnetId",
    "allocationId",
    "routeTableId",
    "gatewayId",
    "natGatewayId",
    "vpcEndpointId",
    "securityGroupId",
    "networkSecurityGroupId",
    "scope",
];

/// Serves every AWS and Azure managed resource that the mirror sees.
pub fn start(kube: &Kube, mirror: &Mirror) -> Controller {
    Controller::default().with(
        mirror,
        Cloud {
            kube: kube.clone(),
            mirror: mirror.clone(),
        },
    )
}

/// Whether this is a managed resource of AWS or Azure.
pub fn is_cloud_resource(object: &Value) -> bool {
    is_of_a_cloud(text(&object["apiVersion"]))
}

fn is_of_a_cloud(api_version: &str) -> bool {
    api_version.contains("aws.upbound.io/") || api_version.contains("azure.upbound.io/")
}

fn resources(mirror: &Mirror) -> Vec<Arc<Value>> {
    mirror.select(|at| is_of_a_cloud(&at.api_version))
}

fn is_aws(object: &Value) -> bool {
    text(&object["apiVersion"]).contains("aws.upbound.io/")
}

/// Whether a resource with this id exists. Azure's ids ignore case.
pub(crate) fn exists(mirror: &Mirror, id: &str) -> bool {
    resources(mirror)
        .iter()
        .any(|object| id_of(object).eq_ignore_ascii_case(id))
}

fn id_of(object: &Value) -> &str {
    text(&object["status"]["atProvider"]["id"])
}

struct Cloud {
    kube: Kube,
    mirror: Mirror,
}

impl Reconciler for Cloud {
    fn handles(&self, at: &Ref) -> bool {
        is_of_a_cloud(&at.api_version)
    }

    async fn reconcile(&mut self, object: &Value) -> Result<()> {
        if follow_pause(&self.kube, object).await? {
            return Ok(());
        }
        if is_deleting(object) {
            return self.delete(object).await;
        }
        if is_true(object, "Ready") || add_finalizer(&self.kube, object, MANAGED_FINALIZER).await? {
            return Ok(());
        }
        if let Some(parent) = parents(object)
            .iter()
            .find(|id| id.is_empty() || !exists(&self.mirror, id))
        {
            return set_conditions(
                &self.kube,
                object,
                [unsynced(&format!(
                    "create failed: {parent:?} was not found"
                ))],
            )
            .await;
        }
        if let Some(error) = self.refusal(object) {
            return set_conditions(&self.kube, object, [unready("Creating"), unsynced(&error)])
                .await;
        }
        if condition(object, "Ready")["reason"] != "Creating" {
            return set_conditions(&self.kube, object, [unready("Creating"), synced()]).await;
        }
        let object = update(&self.kube, object, late_initialisation(object)).await?;
        let status = json!({"atProvider": observation(&object), "conditions": with_conditions(&object, [available(), synced()])});
        // Not strict: the server prunes the arguments that a kind does not repeat in its status.
        let path = format!("{}/status", self.kube.path(&Ref::of(&object)).await?);
        let patch = json!({"status": status});
        self.kube
            .request(
                Method::PATCH,
                &path,
                Some(("application/merge-patch+json", &patch)),
            )
            .await
            .map(drop)
    }
}

impl Cloud {
    fn refusal(&self, object: &Value) -> Option<String> {
        let (annotations, wanted) = (
            &object["metadata"]["annotations"],
            &object["spec"]["forProvider"],
        );
        if annotations[CREATE_PENDING].is_string() {
            return Some(format!(
                "cannot determine creation result - remove the {CREATE_PENDING} annotation"
            ));
        }
        let is_new = annotations[EXTERNAL_NAME].is_null();
        let is_same_role = |other: &Arc<Value>| {
            let its = &other["status"]["atProvider"];
            other["kind"] == "RoleAssignment"
                && ["scope", "principalId", "roleDefinitionName"]
                    .iter()
                    .all(|field| its[field] == wanted[field])
        };
        let error = match text(&object["kind"]) {
            // Azure looks a principal up only if it is not told its type.
            "RoleAssignment" if wanted["principalId"] == UNKNOWN_PRINCIPAL && wanted["principalType"].is_null() => format!(
                "unexpected status 400 (400 Bad Request) with error: PrincipalNotFound: Principal {} does not exist in \
                 the directory",
                UNKNOWN_PRINCIPAL.replace('-', "")
            ),
            "RoleAssignment" if is_new && resources(&self.mirror).iter().any(is_same_role) => {
                "unexpected status 409 (409 Conflict) with error: RoleAssignmentExists: The role assignment already exists."
                    .into()
            }
            "Subnet" if is_new && wanted["availabilityZoneId"].is_string() && !text(&wanted["availabilityZone"]).is_empty() => {
                "api error InvalidParameterCombination: a zone's name and its id cannot both be given".into()
            }
            "EIP" if is_new && !text(&wanted["networkInterface"]).is_empty() => {
                "api error InvalidNetworkInterfaceID.NotFound: the network interface does not exist".into()
            }
            _ => return None,
        };
        Some(format!("async create failed: {error}"))
    }

    async fn delete(&self, object: &Value) -> Result<()> {
        if !has_finalizer(object, MANAGED_FINALIZER) {
            return Ok(());
        }
        let id = id_of(object);
        let names_it = |other: &Value| {
            !id_of(other).is_empty() && parents(other).iter().any(|parent| parent == id)
        };
        if deletes_outside(object) && resources(&self.mirror).iter().any(|other| names_it(other)) {
            let refusal = unsynced(&format!(
                "delete failed: DependencyViolation: {id} has dependencies"
            ));
            return set_conditions(&self.kube, object, [unready("Deleting"), refusal]).await;
        }
        remove_finalizer(&self.kube, object, MANAGED_FINALIZER).await
    }
}

/// The ids of the resources that must exist for this one to.
fn parents(object: &Value) -> Vec<String> {
    let wanted = &object["spec"]["forProvider"];
    let mut ids: Vec<_> = ID_FIELDS
        .iter()
        .filter_map(|&field| wanted[field].as_str())
        .map(String::from)
        .collect();
    ids.extend(azure_parent(object));
    ids
}

fn azure_parent(object: &Value) -> Option<String> {
    let wanted = &object["spec"]["forProvider"];
    let group = format!(
        "{SUBSCRIPTION}/resourceGroups/{}",
        wanted["resourceGroupName"].as_str()?
    );
    Some(match wanted["virtualNetworkName"].as_str() {
        Some(network) => format!("{group}/providers/Microsoft.Network/virtualNetworks/{network}"),
        None => group,
    })
}

fn azure_name(object: &Value) -> &str {
    object["metadata"]["annotations"][EXTERNAL_NAME]
        .as_str()
        .unwrap_or(text(&object["metadata"]["name"]))
}

fn new_id(object: &Value) -> String {
    let kind = text(&object["kind"]);
    // A restored object says which resource it stands for.
    if let Some(id) = object["metadata"]["annotations"][EXTERNAL_NAME].as_str()
        && (is_aws(object) || kind == "RoleAssignment")
    {
        return id.into();
    }
    if is_aws(object) {
        let prefix = match kind {
            "InternetGateway" => "igw",
            "EIP" => "eipalloc",
            "NATGateway" => "nat",
            "RouteTable" => "rtb",
            "RouteTableAssociation" => "rtbassoc",
            "VPCEndpoint" => "vpce",
            other => &other.to_lowercase(),
        };
        // A resource that is made again has another id.
        let version: u64 = text(&object["metadata"]["resourceVersion"])
            .parse()
            .unwrap_or_default();
        return format!("{prefix}-{}{:05x}", digits(object, 12), version % (1 << 20));
    }
    let (name, parent) = (azure_name(object), azure_parent(object).unwrap_or_default());
    match kind {
        "ResourceGroup" => format!("{SUBSCRIPTION}/resourceGroups/{name}"),
        "VirtualNetwork" => format!("{parent}/providers/Microsoft.Network/virtualNetworks/{name}"),
        "Subnet" => format!("{parent}/subnets/{name}"),
        "UserAssignedIdentity" => {
            let name = text(&object["spec"]["forProvider"]["name"]);
            format!("{parent}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/{name}")
        }
        "RoleAssignment" => {
            let scope = text(&object["spec"]["forProvider"]["scope"]);
            format!(
                "{scope}/providers/Microsoft.Authorization/roleAssignments/{}",
                text(&object["metadata"]["uid"])
            )
        }
        other => format!("{parent}/providers/Microsoft.Network/{other}s/{name}"),
    }
}

/// What the provider writes into the object itself.
fn late_initialisation(object: &Value) -> Value {
    let (kind, wanted) = (text(&object["kind"]), &object["spec"]["forProvider"]);
    let named_by_cloud = is_aws(object) || kind == "RoleAssignment";
    let name = if named_by_cloud {
        new_id(object)
    } else {
        azure_name(object).into()
    };
    let mut fields = json!({});
    if is_aws(object) && wanted["tags"].is_object() {
        fields["tags"] = json!({
            "crossplane-kind": format!("{}.ec2.aws.upbound.io", kind.to_lowercase()),
            "crossplane-name": object["metadata"]["name"],
            "crossplane-providerconfig": object["spec"]["providerConfigRef"]["name"].as_str().unwrap_or("default"),
        });
    }
    let defaults = match (is_aws(object), kind) {
        (true, "VPC") => vec![("instanceTenancy", json!("default"))],
        (true, "Subnet") => vec![("availabilityZone", zone_name(wanted).into())],
        // The real one copies this only once a NAT gateway has the address.
        (true, "EIP") => vec![(
            "networkInterface",
            format!("eni-{}", digits(object, 17)).into(),
        )],
        (false, "Subnet") => vec![("privateLinkServiceNetworkPoliciesEnabled", json!(true))],
        _ => Vec::new(),
    };
    for (field, value) in defaults
        .into_iter()
        .filter(|(field, _)| wanted[field].is_null())
    {
        fields[field] = value;
    }
    json!({"metadata": {"annotations": {EXTERNAL_NAME: name}}, "spec": {"forProvider": fields}})
}

/// Each AWS account has its own map from zone ids to names, so here `az1` is not `a`.
fn zone_name(subnet: &Value) -> String {
    let number = text(&subnet["availabilityZoneId"])
        .chars()
        .last()
        .and_then(|digit| digit.to_digit(10))
        .unwrap_or(0);
    let letter = "fcabed".chars().nth(number as usize % 6).unwrap_or('a');
    format!("{}{letter}", text(&subnet["region"]))
}

fn observation(object: &Value) -> Value {
    let mut observed = object["spec"]["forProvider"].clone();
    observed["id"] = new_id(object).into();
    if is_aws(object)
        && object["kind"] == "Subnet"
        && text(&observed["availabilityZone"]).is_empty()
    {
        observed["availabilityZone"] = zone_name(&observed).into();
    }
    if object["kind"] == "UserAssignedIdentity" {
        observed["principalId"] = format!("00000000-0000-4000-8000-{}", digits(object, 12)).into();
    }
    if object["kind"] == "EIP" {
        observed["allocationId"] = new_id(object).into();
        observed["publicIp"] = "192.0.2.1".into();
    }
    observed
}
