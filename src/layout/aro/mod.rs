//! The layout of an Azure Red Hat OpenShift cluster.

mod catalog;
mod credentials;

use std::sync::LazyLock;

use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Case, ClaimKind, Common, KindProfile, Layout, Pins, capacity, diagnosis, modules, read_spec};
use crate::api::Findings;
use crate::api::aro::{API, AroSpec, CONTROL_PLANE, NETWORK, PODS, SERVICES, Visibility, WORKERS};
use crate::api::claim::Progress;
use crate::api::rules::{Range, overlap};
use crate::api::settings::{SecretKeyRef, Settings};
use crate::api::shape::Shape;

/// The domain stands in every route's host name, so it is kept well below the 63 that ARO allows.
const DOMAIN_LENGTH: usize = 30;

const CONTROL_PLANE_NODES: u32 = 3;
/// ARO offers no other.
const HOST_PREFIX: u32 = 23;

pub struct Aro;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Values {
    #[serde(flatten)]
    common: Common,
    location: String,
    network_cidr: String,
    control_plane_cidr: String,
    worker_cidr: String,
    pod_cidr: String,
    service_cidr: String,
    api_visibility: Visibility,
    ingress_visibility: Visibility,
    control_plane_size: String,
    worker_count: u32,
    worker_size: String,
    #[serde(rename = "workerDiskGiB")]
    worker_disk_gib: u32,
    domain: String,
    /// Those that need a role on the network.
    principals: Vec<credentials::Principal>,
}

impl ClaimKind for Aro {
    fn profile(&self) -> &'static KindProfile {
        static PROFILE: LazyLock<KindProfile> = LazyLock::new(|| KindProfile {
            api: &API,
            cloud: "azure",
            secret_field: "servicePrincipalSecret",
            placeholder_secret: r#"{"spClientId": "00000000-0000-0000-0000-000000000001", "spClientSecret": "placeholder",
                "spObjectId": "00000000-0000-0000-0000-000000000002"}"#,
            ignored_fields: &["firewallSubnet", "pullSecret"],
            inputs: &credentials::INPUTS,
            blueprint: include_str!("../../../compositions/aro/blueprint.yaml"),
            module: modules::ARO,
            module_revision: 1,
            spec_shape: Shape::of::<AroSpec>(),
            layout_shape: Shape::of::<Values>(),
            diagnoses: diagnosis::ARO,
        });
        &PROFILE
    }

    /// ARO reads the pull secret once, at creation.
    fn platform_secret<'a>(&self, settings: &'a Settings, progress: Progress) -> Option<&'a SecretKeyRef> {
        settings.azure.pull_secret_ref.as_ref().filter(|_| progress < Progress::Built)
    }

    fn lay_out(&self, case: &Case<'_>, pins: &mut Pins<'_>, findings: &mut Findings) -> Option<Layout> {
        let spec: AroSpec = read_spec(case, &API);
        let azure = &case.settings.azure;
        azure.check(findings);
        catalog::check_tags(&case.settings.tags, findings);
        warn_of_unused(&spec, findings);

        let location = pins.keep_value("location", findings, || spec.location.clone());
        let network = pins.keep_written_range("networkCidr", &NETWORK, findings);
        let written_workers = WORKERS.read(spec.worker_node_subnet.as_deref(), &mut Findings::default());
        let control_plane = pins.keep_range("controlPlaneCidr", &CONTROL_PLANE, findings, |findings| {
            subnet(&CONTROL_PLANE, spec.control_plane_subnet.as_deref(), network, 0, written_workers, findings)
        });
        let worker_subnet = pins.keep_range("workerCidr", &WORKERS, findings, |findings| {
            subnet(&WORKERS, spec.worker_node_subnet.as_deref(), network, 1, control_plane, findings)
        });
        let pods = pins.keep_written_range("podCidr", &PODS, findings);
        let services = pins.keep_written_range("serviceCidr", &SERVICES, findings);
        pins.check_relations(findings);

        let api_visibility =
            pins.keep_value("apiVisibility", findings, || spec.api_server_visibility.unwrap_or_default());
        let ingress_visibility =
            pins.keep_value("ingressVisibility", findings, || spec.ingress_visibility.unwrap_or_default());
        let control_plane_size = pins.keep_value("controlPlaneSize", findings, || {
            spec.control_plane.clone().unwrap_or_default().machine_size.unwrap_or_else(|| "Standard_D8s_v5".into())
        });
        let workers = spec.workers.clone().unwrap_or_default();
        let worker_count = pins.keep_value("workerCount", findings, || workers.count.unwrap_or(3));
        let worker_disk_gib = pins.keep_value("workerDiskGiB", findings, || workers.disk_size_gib.unwrap_or(128));
        let worker_size = pins
            .keep_value("workerSize", findings, || workers.machine_size.unwrap_or_else(|| "Standard_D4s_v5".into()));
        if let (Some(workers), Some(subnet), Some(pods)) = (worker_count, worker_subnet, pods) {
            capacity::check_subnet(workers, subnet, WORKERS.field, findings);
            capacity::check_pods(workers.saturating_add(CONTROL_PLANE_NODES), pods, HOST_PREFIX, findings);
        }
        // The domain must be unique among all of Azure's customers, who may well name their hubs and
        // teams alike. The resource provider's object id differs between their Azure tenants.
        let azure_tenant = azure.resource_provider_object_id.as_deref().unwrap_or_default();
        let domain = pins.keep_value("domain", findings, || case.identity.short_name(DOMAIN_LENGTH, azure_tenant));
        catalog::warn_of_unknown(location.as_deref(), control_plane_size.as_deref(), worker_size.as_deref(), findings);
        let credentials = credentials::gather(spec.service_principal_secret.as_ref(), case, pins, findings);

        let values = Values {
            common: Common::new(case),
            location: location?,
            network_cidr: network?.to_string(),
            control_plane_cidr: control_plane?.to_string(),
            worker_cidr: worker_subnet?.to_string(),
            pod_cidr: pods?.to_string(),
            service_cidr: services?.to_string(),
            api_visibility: api_visibility?,
            ingress_visibility: ingress_visibility?,
            control_plane_size: control_plane_size?,
            worker_count: worker_count?,
            worker_size: worker_size?,
            worker_disk_gib: worker_disk_gib?,
            domain: domain?,
            principals: credentials.principals,
        };
        Some(Layout {
            values: serde_json::to_value(values).ok()?,
            inputs: credentials.inputs,
            prerequisites: credentials.prerequisites,
        })
    }
}

/// The subnet as written, or else carved from the network: its /24 at `place`, or its half if it is
/// too small for that. If the other subnet is in the way, the first such block that is free.
fn subnet(
    range: &Range,
    written: Option<&str>,
    network: Option<Ipv4Net>,
    place: usize,
    other: Option<Ipv4Net>,
    findings: &mut Findings,
) -> Option<Ipv4Net> {
    if written.is_some() {
        return range.read(written, findings);
    }
    let network = network?;
    let blocks = network.subnets((network.prefix_len() + 1).max(24)).ok()?;
    let is_free = |block: &Ipv4Net| other.is_none_or(|other| !overlap(*block, other));
    let Some(block) = blocks.clone().nth(place).filter(is_free).or_else(|| blocks.clone().find(is_free)) else {
        let message =
            format!("is not set, and the other subnet ({}) leaves no room for it in spec.subnet ({network})", other?);
        findings.fault(
            format!("spec.{}", range.field),
            "NoRoom",
            message,
            "widen spec.subnet, or narrow the other subnet",
        );
        return None;
    };
    range.clear_of_reserved(block, NETWORK.field, findings)
}

fn warn_of_unused(spec: &AroSpec, findings: &mut Findings) {
    if spec.firewall_subnet.is_some() {
        findings.warn("spec.firewallSubnet", "UnusedField", "has no effect", "remove it");
    }
    if spec.pull_secret.is_some() {
        let message = "has no effect, and anyone who can read the claim can read it";
        findings.warn(
            "spec.pullSecret",
            "UnusedField",
            message,
            "remove it; the pull secret comes from the platform's settings",
        );
    }
}
