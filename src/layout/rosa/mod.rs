//! The layout of a ROSA cluster with a hosted control plane.

mod admin;
mod catalog;

use std::sync::LazyLock;

use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Case, ClaimKind, Common, KindProfile, Layout, Pins, capacity, diagnosis, modules, read_spec};
use crate::api::rosa::{API, MACHINES, MAX_ZONES, PODS, RosaSpec, SERVICES, ZONE};
use crate::api::settings::Settings;
use crate::api::shape::Shape;
use crate::api::{Findings, quoted};

const DOMAIN_PREFIX_LENGTH: usize = 15;
const ROLE_PREFIX_LENGTH: usize = 32;
/// 2^5 = 32 nodes must fit the pod range.
const NODE_BITS: u32 = 5;

pub struct Rosa;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Values {
    #[serde(flatten)]
    common: Common,
    region: String,
    zones: Vec<Zone>,
    machine_cidr: String,
    pod_cidr: String,
    service_cidr: String,
    host_prefix: u32,
    worker_count: u32,
    worker_size: String,
    domain_prefix: String,
    role_prefix: String,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Zone {
    /// The zone's id.
    key: String,
    private_cidr: String,
    public_cidr: String,
}

impl ClaimKind for Rosa {
    fn profile(&self) -> &'static KindProfile {
        static PROFILE: LazyLock<KindProfile> = LazyLock::new(|| KindProfile {
            api: &API,
            cloud: "aws",
            secret_field: "adminSecret",
            placeholder_secret: r#"{"admin_username": "placeholder", "admin_password": "Placeholder-0000"}"#,
            ignored_fields: &[],
            inputs: &admin::INPUTS,
            blueprint: include_str!("../../../compositions/rosa/blueprint.yaml"),
            module: modules::ROSA,
            module_revision: 1,
            spec_shape: Shape::of::<RosaSpec>(),
            layout_shape: Shape::of::<Values>(),
            diagnoses: diagnosis::ROSA,
        });
        &PROFILE
    }

    fn lay_out(&self, case: &Case<'_>, pins: &mut Pins<'_>, findings: &mut Findings) -> Option<Layout> {
        let spec: RosaSpec = read_spec(case, &API);
        let workers = spec.workers.clone().unwrap_or_default();
        case.settings.aws.check(findings);
        catalog::check_tags(&case.settings.tags, findings);

        let region = pins.keep_value("region", findings, || spec.region.clone());
        let zone_ids = pins.keep("zoneIds", findings, |findings| choose_zones(&spec, case.settings, findings));
        let machines = pins.keep_written_range("machineCidr", &MACHINES, findings);
        let pods = pins.keep_written_range("podCidr", &PODS, findings);
        let services = pins.keep_written_range("serviceCidr", &SERVICES, findings);
        pins.check_relations(findings);
        let zones = pins.keep("zones", findings, |_| carve(machines?, zone_ids.as_ref()?));
        let host_prefix = pins.keep_value("hostPrefix", findings, || spec.host_prefix.unwrap_or(23));
        let zone_count = zone_ids.as_ref().map(|zones| zones.len().max(1) as u32);
        let worker_count =
            pins.keep("workerCount", findings, |_| workers.count.or(zone_count.map(|zones| zones.max(2))));
        let worker_size =
            pins.keep_value("workerSize", findings, || workers.machine_size.unwrap_or_else(|| "m5.xlarge".into()));
        let domain_prefix =
            pins.keep_value("domainPrefix", findings, || case.identity.short_name(DOMAIN_PREFIX_LENGTH, ""));
        let role_prefix = pins.keep_value("rolePrefix", findings, || case.identity.short_name(ROLE_PREFIX_LENGTH, ""));
        pins.keep_value("adminSupplied", findings, || spec.admin_secret.is_some());

        if let Some((pods, host_prefix)) = pods.zip(host_prefix) {
            check_room_for_nodes(pods, host_prefix, findings);
        }
        if let Some((workers, zones)) = worker_count.zip(zone_count) {
            check_spread(workers, zones, findings);
        }
        if let (Some(workers), Some(zones), Some(pods), Some(host_prefix)) = (worker_count, &zones, pods, host_prefix) {
            capacity::check_pods(workers, pods, host_prefix, findings);
            if let Some(subnet) = zones.first().and_then(|zone| zone.private_cidr.parse().ok()) {
                capacity::check_subnet(workers / zones.len() as u32, subnet, MACHINES.field, findings);
            }
        }
        catalog::warn_of_unknown(region.as_deref(), worker_size.as_deref(), findings);
        let (inputs, prerequisites) = admin::inputs(spec.admin_secret.as_ref(), case, findings);

        let values = Values {
            common: Common::new(case),
            region: region?,
            zones: zones?,
            machine_cidr: machines?.to_string(),
            pod_cidr: pods?.to_string(),
            service_cidr: services?.to_string(),
            host_prefix: host_prefix?,
            worker_count: worker_count?,
            worker_size: worker_size?,
            domain_prefix: domain_prefix?,
            role_prefix: role_prefix?,
        };
        Some(Layout { values: serde_json::to_value(values).ok()?, inputs, prerequisites })
    }
}

/// The claim's zones, else the platform's for the region, else the table's. Never a guess.
fn choose_zones(spec: &RosaSpec, settings: &Settings, findings: &mut Findings) -> Option<Vec<String>> {
    let region = &spec.region;
    let (field, zones) = match (&spec.zones, settings.aws.zones.get(region)) {
        (Some(zones), _) => ("spec.zones".to_owned(), zones),
        (None, Some(zones)) => (format!("settings.aws.zones.{region}"), zones),
        (None, None) => {
            let zones = catalog::default_zones(region);
            if zones.is_none() && !findings.refuses("spec.region") {
                let message = format!("is not set, and Slipway knows no safe zones in {}", quoted(region));
                let remedy =
                    "check spec.region, or list the zone ids that `aws ec2 describe-availability-zones` gives for it";
                findings.fault("spec.zones", "ZonesUnknown", message, remedy);
            }
            return zones;
        }
    };
    if !(1..=MAX_ZONES).contains(&zones.len()) {
        findings.fault(field, "ZoneCount", format!("lists {} zones", zones.len()), format!("list one to {MAX_ZONES}"));
        return None;
    }
    let prefix = catalog::zone_prefix(region);
    for (index, zone) in zones.iter().enumerate() {
        let field = format!("{field}[{index}]");
        if !ZONE.allows(zone) {
            if !findings.refuses(&field) {
                findings.fault(
                    field,
                    "InvalidName",
                    format!("{} is not allowed here", quoted(zone)),
                    format!("write {}", ZONE.form),
                );
            }
        } else if zones[..index].contains(zone) {
            findings.fault(field, "ZoneRepeated", format!("{zone} is listed twice"), "list each zone once");
        } else if let Some(prefix) = prefix.filter(|prefix| zone.split('-').next() != Some(prefix)) {
            let remedy = format!("use ids that start with {prefix}-az");
            findings.fault(field, "ZoneElsewhere", format!("{zone} is not in region {region}"), remedy);
        }
    }
    Some(zones.clone())
}

/// Each zone's nodes get a quarter of the range. The last quarter is split again, for load balancers
/// and NAT. The smallest range allowed, a /24, so gives the smallest subnet that AWS allows, a /28.
fn carve(machines: Ipv4Net, zone_ids: &[String]) -> Option<Vec<Zone>> {
    let quarters = |range: Ipv4Net| range.subnets(range.prefix_len() + 2).ok();
    let public = quarters(quarters(machines)?.last()?)?;
    let zones = zone_ids.iter().zip(quarters(machines)?.zip(public));
    Some(
        zones
            .map(|(id, (private, public))| Zone {
                key: id.clone(),
                private_cidr: private.to_string(),
                public_cidr: public.to_string(),
            })
            .collect(),
    )
}

fn check_room_for_nodes(pods: Ipv4Net, host_prefix: u32, findings: &mut Findings) {
    let longest = host_prefix.saturating_sub(NODE_BITS);
    if u32::from(pods.prefix_len()) > longest && !findings.refuses("spec.hostPrefix") {
        let message = format!("{pods} has room for fewer than 32 nodes when spec.hostPrefix is {host_prefix}");
        findings.fault(
            "spec.podCidr",
            "RangeSize",
            message,
            format!("use a /{longest} or a larger range, or raise spec.hostPrefix"),
        );
    }
}

fn check_spread(workers: u32, zones: u32, findings: &mut Findings) {
    if !workers.is_multiple_of(zones) && !findings.refuses("spec.workers.count") {
        let message = format!("{workers} workers cannot be spread evenly over {zones} zones");
        let remedy = format!("use a multiple of {zones}, such as {}", workers.saturating_add(zones - workers % zones));
        findings.fault("spec.workers.count", "WorkersUneven", message, remedy);
    }
}
