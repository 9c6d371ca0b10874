//! A ROSA cluster's network: its ranges, its zones and subnets, its egress, and who can reach it.

use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use slipway_api::claim::Progress;
use slipway_api::common::Visibility;
use slipway_api::{Diagnostics, Reason, quoted};
use slipway_engine::layout::{Context, FixedValues};

use super::catalog;
use super::claim::{Egress, ExistingNetwork, MAX_ZONES, RosaSpec};
use super::fields::{MACHINES, PODS, SERVICES};
use super::outputs::WORKER_SUBNET_IDS;
use super::settings::Aws;
use super::syntax::ZONE;

const ADOPTED_SUBNETS_KEY: &str = "adoptedSubnets";
/// 2^5 = 32 nodes must fit the pod range.
const NODE_BITS: u32 = 5;
/// What nodes without egress need of AWS, besides S3: each one's key, and its service.
const ENDPOINTS: [(&str, &str); 3] = [
    ("sts", "sts"),
    ("ecr-api", "ecr.api"),
    ("ecr-dkr", "ecr.dkr"),
];

/// What has been decided. A part is `None` if it has an error, so that the others can still be
/// checked.
pub struct Network {
    pub existing: Option<ExistingNetwork>,
    pub machines: Option<Ipv4Net>,
    pub pods: Option<Ipv4Net>,
    pub host_prefix: Option<u32>,
    /// What holds each share of the nodes: zone ids, or the ids of existing subnets.
    pub places: Option<Vec<String>>,
    /// Whether one place stands for all the subnets of an adopted cluster, which are not known.
    pub has_assumed_place: bool,
    pub api: Option<Visibility>,
    pub ingress: Option<Visibility>,
    services: Option<Ipv4Net>,
    subnets: Option<Vec<Subnets>>,
    egress: Option<Egress>,
}

/// One zone's subnets, as the record keeps them.
#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Subnets {
    /// The zone's id.
    key: String,
    /// The range of the nodes' subnet.
    private_cidr: String,
    /// The range of the subnet for load balancers and NAT.
    public_cidr: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Values {
    /// The zones in which Slipway makes subnets. Empty on an existing network.
    zones: Vec<Zone>,
    /// The range of the VPC.
    machine_cidr: String,
    /// The range of the pods.
    pod_cidr: String,
    /// The range of the services.
    service_cidr: String,
    /// The prefix length of each node's part of podCidr.
    host_prefix: u32,
    /// Who can reach the API server.
    api_visibility: Visibility,
    /// Who can reach the routes.
    ingress_visibility: Visibility,
    /// Whether the cluster has no way to the internet.
    is_egress_zero: bool,
    /// Whether Slipway makes public subnets, gateways and routes to the internet.
    has_gateways: bool,
    /// The claim's existingNetwork, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    existing_network: Option<ExistingNetwork>,
    /// The VPC endpoints that nodes without egress need. Absent on any other cluster, and on an existing network.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    endpoints: Vec<Endpoint>,
    /// Each of those endpoints in each zone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    endpoint_subnets: Vec<EndpointSubnet>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Zone {
    #[serde(flatten)]
    subnets: Subnets,
    /// The zone whose NAT gateway this one uses.
    nat_zone: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Endpoint {
    /// A name for it, such as ecr-api.
    key: &'static str,
    /// The end of the service's name, such as ecr.api.
    service: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct EndpointSubnet {
    /// A name for the pair.
    key: String,
    /// The endpoint's key.
    endpoint: &'static str,
    /// The zone's key.
    zone: String,
}

impl Network {
    pub fn decide(
        spec: &RosaSpec,
        aws: &Aws,
        fixed_values: &mut FixedValues<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let existing =
            fixed_values.keep_unless("existingNetwork", None, diagnostics, |diagnostics| {
                spec.existing_network
                    .iter()
                    .for_each(|existing| check_existing(existing, spec, diagnostics));
                // An empty list of public subnets says the same as none.
                Some(
                    spec.existing_network
                        .clone()
                        .map(|existing| ExistingNetwork {
                            public_subnet_ids: existing
                                .public_subnet_ids
                                .filter(|ids| !ids.is_empty()),
                            ..existing
                        }),
                )
            });
        let existing = existing.flatten();
        let egress = fixed_values.keep_unless("egress", Egress::NatPerZone, diagnostics, |_| {
            Some(spec.egress.unwrap_or_default())
        });
        let zone_ids = fixed_values.keep("zoneIds", diagnostics, |diagnostics| match existing {
            Some(_) if spec.zones.is_some() => None,
            Some(_) => Some(Vec::new()),
            None if spec.common.adopt.is_some() => Some(Vec::new()),
            None => choose_zones(spec, aws, diagnostics),
        });
        let machines = fixed_values.keep_written_range("machineCidr", &MACHINES, diagnostics);
        let pods = fixed_values.keep_written_range("podCidr", &PODS, diagnostics);
        let services = fixed_values.keep_written_range("serviceCidr", &SERVICES, diagnostics);
        fixed_values.check_relations(diagnostics);
        let subnets = fixed_values.keep("zones", diagnostics, |_| {
            carve(machines?, zone_ids.as_ref()?)
        });
        let host_prefix =
            fixed_values.keep_value("hostPrefix", diagnostics, || spec.host_prefix.unwrap_or(23));
        if let Some((pods, host_prefix)) = pods.zip(host_prefix) {
            check_room_for_nodes(pods, host_prefix, diagnostics);
        }

        let api =
            fixed_values.keep_unless("apiVisibility", Visibility::Public, diagnostics, |_| {
                let usual = if egress == Some(Egress::Zero) {
                    Visibility::Private
                } else {
                    Visibility::Public
                };
                Some(spec.api_server_visibility.unwrap_or(usual))
            });
        let ingress =
            fixed_values.keep_unless("ingressVisibility", Visibility::Public, diagnostics, |_| {
                spec.ingress_visibility.or(api)
            });
        let places = existing
            .as_ref()
            .map(|existing| existing.private_subnet_ids.clone())
            .or(zone_ids);
        let places = places.filter(|places| (1..=MAX_ZONES).contains(&places.len()));
        Self {
            existing,
            machines,
            pods,
            host_prefix,
            places,
            has_assumed_place: false,
            api,
            ingress,
            services,
            subnets,
            egress,
        }
    }

    /// What `rosa describe cluster` prints does not tell the workers' subnets from the others. So the claim
    /// of an adopted cluster need not name them, and the provider reports them.
    pub fn take_subnets_of_adopted(
        &mut self,
        context: &Context<'_>,
        fixed_values: &mut FixedValues<'_>,
        diagnostics: &mut Diagnostics,
    ) {
        if self.existing.is_some() {
            return;
        }
        let recorded: Option<Vec<String>> = fixed_values.recorded(ADOPTED_SUBNETS_KEY, diagnostics);
        let reported = context.observed.output(WORKER_SUBNET_IDS);
        let reported =
            reported.map(|ids| ids.split(',').take(MAX_ZONES).map(str::to_owned).collect());
        // A pool's name holds the position of its subnet, so the list cannot change once there may be pools.
        self.places = if context.progress >= Progress::Built {
            recorded.or(reported)
        } else {
            reported.or(recorded)
        };
        if let Some(subnets) = &self.places {
            fixed_values.remember(ADOPTED_SUBNETS_KEY, subnets);
        }
        self.existing = Some(ExistingNetwork {
            private_subnet_ids: self.places.clone().unwrap_or_default(),
            public_subnet_ids: None,
        });
        // An offline command has no provider to ask, and must still show what an edit does to the pools.
        self.has_assumed_place = self.places.is_none() && !context.is_being_built;
        if self.has_assumed_place {
            self.places = Some(vec![String::new()]);
        }
    }

    /// Refuses what ROSA does not offer together.
    pub fn check(&self, is_classic: bool, diagnostics: &mut Diagnostics) {
        let mut refuse = |field: &str, message: &str, remedy: &str| {
            diagnostics.error(field, Reason::NotOffered, message, remedy)
        };
        let is_private = self.api == Some(Visibility::Private);
        if self.egress == Some(Egress::Zero) && (is_classic || !is_private) {
            let remedy = "make the cluster so, or choose another egress";
            refuse(
                "spec.egress",
                "can be Zero only on a Hosted cluster with a private API",
                remedy,
            );
        }
        if self.ingress != self.api && (is_private || is_classic) {
            let message =
                "can differ from apiServerVisibility only on a Hosted cluster with a public API";
            refuse("spec.ingressVisibility", message, "leave it out");
        }
        let zones = self.places.as_ref().map(Vec::len);
        if is_classic && zones == Some(2) {
            let field = if self.existing.is_some() {
                "spec.existingNetwork.privateSubnetIds"
            } else {
                "spec.zones"
            };
            refuse(
                field,
                "gives two zones, which a Classic cluster cannot have",
                "list one or three",
            );
        }
        if let Some((existing, zones)) = self.existing.as_ref().zip(zones) {
            let field = "spec.existingNetwork.publicSubnetIds";
            match existing.public_subnet_ids.as_ref().map_or(0, Vec::len) {
                1.. if is_private => refuse(
                    field,
                    "is set, and a private cluster takes none",
                    "leave it out",
                ),
                _ if is_private => {}
                0 => refuse(
                    field,
                    "is not set, and a public API needs it",
                    "set it, or make apiServerVisibility Private",
                ),
                public if public > zones || (is_classic && public < zones) => {
                    refuse(
                        field,
                        &format!("lists {public} subnets for {zones} zones"),
                        "list one for each private subnet",
                    );
                }
                _ => {}
            }
        }
    }

    /// One of the nodes' subnets, which are all of one size, if Slipway makes them.
    pub fn own_subnet(&self) -> Option<Ipv4Net> {
        self.subnets.as_ref()?.first()?.private_cidr.parse().ok()
    }

    pub fn into_values(self) -> Option<Values> {
        let (egress, subnets) = (self.egress?, self.subnets?);
        let is_egress_zero = egress == Egress::Zero;
        let endpoints = if is_egress_zero && self.existing.is_none() {
            &ENDPOINTS[..]
        } else {
            &[]
        };
        let endpoint_subnets = endpoints.iter().flat_map(|(endpoint, _)| {
            subnets
                .iter()
                .map(move |Subnets { key: zone, .. }| EndpointSubnet {
                    key: format!("{endpoint}-{zone}"),
                    endpoint,
                    zone: zone.clone(),
                })
        });
        let endpoint_subnets = endpoint_subnets.collect();
        let first = subnets.first().map(|zone| zone.key.clone());
        let zones = subnets.into_iter().map(|subnets| Zone {
            nat_zone: match egress {
                Egress::NatPerZone => Some(subnets.key.clone()),
                Egress::SingleNat => first.clone(),
                Egress::Zero => None,
            },
            subnets,
        });
        Some(Values {
            zones: zones.collect(),
            machine_cidr: self.machines?.to_string(),
            pod_cidr: self.pods?.to_string(),
            service_cidr: self.services?.to_string(),
            host_prefix: self.host_prefix?,
            api_visibility: self.api?,
            ingress_visibility: self.ingress?,
            is_egress_zero,
            has_gateways: !is_egress_zero && self.existing.is_none(),
            existing_network: self.existing,
            endpoints: endpoints
                .iter()
                .map(|(key, service)| Endpoint { key, service })
                .collect(),
            endpoint_subnets,
        })
    }
}

fn check_existing(existing: &ExistingNetwork, spec: &RosaSpec, diagnostics: &mut Diagnostics) {
    if spec.zones.is_some() {
        let message = "cannot be chosen with spec.existingNetwork, whose subnets decide the zones";
        diagnostics.error(
            "spec.zones",
            Reason::FieldsConflict,
            message,
            "leave it out",
        );
    }
    if spec.egress.is_some_and(|egress| egress != Egress::Zero) {
        let message = "asks for NAT gateways, and Slipway makes none in spec.existingNetwork";
        diagnostics.error(
            "spec.egress",
            Reason::FieldsConflict,
            message,
            "leave it out",
        );
    }
    // A wrong default would show only in the Workspace, when it can no longer be corrected.
    if spec.machine_cidr.is_none() {
        let remedy = "set it to the range of the VPC, or to a part of it that holds every subnet";
        diagnostics.error(
            "spec.machineCidr",
            Reason::FieldNeeded,
            "is not set, and spec.existingNetwork needs it",
            remedy,
        );
    }
    let all: Vec<&String> = existing
        .private_subnet_ids
        .iter()
        .chain(existing.public_subnet_ids.iter().flatten())
        .collect();
    if let Some((_, id)) = all
        .iter()
        .enumerate()
        .find(|(index, id)| all[..*index].contains(id))
    {
        let message = format!("lists {} twice", quoted(id));
        diagnostics.error(
            "spec.existingNetwork",
            Reason::SubnetRepeated,
            message,
            "list each subnet once",
        );
    }
}

/// The claim's zones, or else the platform's for the region, or else the catalog's. Zones are never
/// guessed.
fn choose_zones(spec: &RosaSpec, aws: &Aws, diagnostics: &mut Diagnostics) -> Option<Vec<String>> {
    let region = &spec.region;
    let (field, zones) = match (&spec.zones, aws.zones.get(region)) {
        (Some(zones), _) => ("spec.zones".to_owned(), zones),
        (None, Some(zones)) => (format!("settings.aws.zones.{region}"), zones),
        (None, None) => {
            let zones = catalog::default_zones(region);
            if zones.is_none() && !diagnostics.has_error_at("spec.region") {
                let message = format!(
                    "is not set, and Slipway knows no safe zones in {}",
                    quoted(region)
                );
                let remedy = "check spec.region, or list the zone ids that `aws ec2 describe-availability-zones` gives for it";
                diagnostics.error("spec.zones", Reason::ZonesUnknown, message, remedy);
            }
            return zones;
        }
    };
    if !(1..=MAX_ZONES).contains(&zones.len()) {
        diagnostics.error(
            field,
            Reason::ZoneCount,
            format!("lists {} zones", zones.len()),
            format!("list one to {MAX_ZONES}"),
        );
        return None;
    }
    let prefix = catalog::zone_prefix(region);
    for (index, zone) in zones.iter().enumerate() {
        let field = format!("{field}[{index}]");
        if !ZONE.allows(zone) {
            if !diagnostics.has_error_at(&field) {
                diagnostics.error(
                    field,
                    Reason::InvalidName,
                    format!("{} is not allowed here", quoted(zone)),
                    format!("write {}", ZONE.form),
                );
            }
        } else if zones[..index].contains(zone) {
            diagnostics.error(
                field,
                Reason::ZoneRepeated,
                format!("{zone} is listed twice"),
                "list each zone once",
            );
        } else if let Some(prefix) = prefix.filter(|prefix| zone.split('-').next() != Some(prefix))
        {
            let remedy = format!("use ids that start with {prefix}-az");
            diagnostics.error(
                field,
                Reason::ZoneElsewhere,
                format!("{zone} is not in region {region}"),
                remedy,
            );
        }
    }
    Some(zones.clone())
}

/// Each zone's nodes get a quarter of the range. The last quarter is split again, for load balancers
/// and NAT. The smallest range allowed, a /24, so gives the smallest subnet that AWS allows, a /28.
fn carve(machines: Ipv4Net, zone_ids: &[String]) -> Option<Vec<Subnets>> {
    let quarters = |range: Ipv4Net| range.subnets(range.prefix_len() + 2).ok();
    let public = quarters(quarters(machines)?.last()?)?;
    let zones = zone_ids.iter().zip(quarters(machines)?.zip(public));
    Some(
        zones
            .map(|(id, (private, public))| Subnets {
                key: id.clone(),
                private_cidr: private.to_string(),
                public_cidr: public.to_string(),
            })
            .collect(),
    )
}

fn check_room_for_nodes(pods: Ipv4Net, host_prefix: u32, diagnostics: &mut Diagnostics) {
    let longest = host_prefix.saturating_sub(NODE_BITS);
    if u32::from(pods.prefix_len()) > longest && !diagnostics.has_error_at("spec.hostPrefix") {
        let message = format!(
            "{pods} has room for fewer than 32 nodes when spec.hostPrefix is {host_prefix}"
        );
        diagnostics.error(
            "spec.podCidr",
            Reason::RangeSize,
            message,
            format!("use a /{longest} or a larger range, or raise spec.hostPrefix"),
        );
    }
}
