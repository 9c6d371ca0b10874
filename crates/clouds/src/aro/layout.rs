//! Works out the layout of an ARO cluster.

use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::Serialize;
use slipway_api::claim::Progress;
use slipway_api::common::Visibility;
use slipway_api::{Diagnostic, Diagnostics, Reason};
use slipway_engine::layout::{
    Common, Context, FixedValues, Footprint, Layout, NodeGroup, Polling, Unrouted, Used,
};
use slipway_workspace::recovery::{self, Recovery};

use super::claim::{AroSpec, Egress};
use super::credentials::{self, Owned, Principal};
use super::domain::{self, Domain};
use super::fields::{API, PODS, SERVICES, WORKERS};
use super::identities::{self, ManagedIdentities};
use super::network::{self, Network};
use super::options::{self, Options};
use super::outputs::PROVISIONING_STATE;
use super::settings::Azure;
use super::{catalog, rotation, tags, upgrade, workers};
use crate::adoption::{self, Adoption};
use crate::{capacity, native};

/// The kinds by which a Composition connects a cluster's virtual network to another.
const CONNECTING_KINDS: &[&str] = &[
    "VirtualNetworkPeering",
    "VirtualHubConnection",
    "VirtualNetworkGatewayConnection",
    "PrivateLinkService",
];
const ONLY_FOR_NEW: &[&str] = &[
    "subnet",
    "controlPlaneSubnet",
    "workerNodeSubnet",
    "pullSecretRef",
];
const CONTROL_PLANE_NODES: u32 = 3;
/// ARO offers no other.
const HOST_PREFIX: u32 = 23;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Values {
    #[serde(flatten)]
    common: Common,
    /// The cluster that the claim adopts, if it adopts one.
    adopt: Option<Adoption>,
    /// Whether a VersionCheck is to ask the cloud about the version. False once the cluster's own object exists.
    checks_version: bool,
    /// The Azure region.
    location: String,
    #[serde(flatten)]
    versions: upgrade::Values,
    /// Whether Slipway makes the virtual network.
    owns_network: bool,
    /// Whether Slipway makes a route table, as it does for user-defined routing on its own network.
    owns_route_table: bool,
    /// The network that the claim names, if it names one.
    existing_network: Option<network::Existing>,
    /// The range of the virtual network. Absent on an existing network.
    network_cidr: Option<String>,
    /// The range of the control plane's subnet. Absent on an existing network.
    control_plane_cidr: Option<String>,
    /// The range of the workers' subnet. Absent on an existing network.
    worker_cidr: Option<String>,
    /// The range of the pods.
    pod_cidr: String,
    /// The range of the services.
    service_cidr: String,
    /// Who can reach the API server.
    api_visibility: Visibility,
    /// Who can reach the routes.
    ingress_visibility: Visibility,
    /// The size of the control plane's machines.
    control_plane_size: String,
    #[serde(flatten)]
    workers: workers::Values,
    /// The domain as ARO is given it: one name, or a whole domain.
    domain: String,
    /// The whole domain, which follows `api.` and `*.apps.`.
    cluster_domain: String,
    /// The same, if it is not one of ARO's.
    custom_domain: Option<String>,
    /// The A records that a custom domain needs. Absent for one of ARO's.
    dns_records: Option<domain::DnsRecords>,
    /// The claim's egress. Absent for ARO's default.
    outbound_type: Option<Egress>,
    #[serde(flatten)]
    options: Options,
    /// The principals that need a role on Slipway's own network.
    principals: Vec<Principal>,
    /// Those that need one on its route table.
    route_table_principals: Vec<Principal>,
    /// The operators that need identities and roles. Absent unless the cluster has managed identities.
    managed_identities: Option<ManagedIdentities>,
    /// What `status.servicePrincipal` shows. Absent until the cluster is built.
    service_principal: Option<rotation::Status>,
}

pub fn resolve(
    context: &Context<'_>,
    fixed_values: &mut FixedValues<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Layout> {
    let spec: AroSpec = context.read_spec(&API);
    let azure = Azure::of(context.settings);
    azure.check(diagnostics);
    catalog::check_tags(&context.settings.tags, diagnostics);
    warn_of_unused(&spec, diagnostics);
    let adopt = adoption::decide(
        spec.common.adopt.as_ref(),
        ONLY_FOR_NEW,
        context,
        fixed_values,
        diagnostics,
    );
    let has_identities = identities::decide(&spec, context, fixed_values, diagnostics);

    let location = fixed_values.keep_value("location", diagnostics, || spec.location.clone());
    let platforms_version = azure.version.clone().unwrap_or_default();
    let versions = upgrade::resolve(&spec, platforms_version, context, fixed_values, diagnostics);
    let network = Network::decide(&spec, fixed_values, diagnostics);
    let (ranges, existing_network) = (network.ranges(), network.into_existing());
    let pods = fixed_values.keep_written_range("podCidr", &PODS, diagnostics);
    let services = fixed_values.keep_written_range("serviceCidr", &SERVICES, diagnostics);
    fixed_values.check_relations(diagnostics);

    let api_visibility = fixed_values.keep_value("apiVisibility", diagnostics, || {
        spec.api_server_visibility.unwrap_or_default()
    });
    let ingress_visibility = fixed_values.keep_value("ingressVisibility", diagnostics, || {
        spec.ingress_visibility.unwrap_or_default()
    });
    let egress = fixed_values.keep_unless("egress", Egress::default(), diagnostics, |_| {
        Some(spec.egress.unwrap_or_default())
    });
    let outbound_type = egress.filter(|egress| *egress != Egress::default());
    if outbound_type.is_some()
        && [api_visibility, ingress_visibility].contains(&Some(Visibility::Public))
    {
        let message = "UserDefinedRouting leaves the cluster without a public address, so nothing of it can be Public";
        let remedy =
            "make spec.apiServerVisibility and spec.ingressVisibility Private, or use LoadBalancer";
        diagnostics.error("spec.egress", Reason::Conflict, message, remedy);
    }
    let control_plane_size = fixed_values.keep_value("controlPlaneSize", diagnostics, || {
        spec.control_plane
            .clone()
            .unwrap_or_default()
            .machine_size
            .unwrap_or_else(|| "Standard_D8s_v5".into())
    });
    let mut footprint = Footprint::default();
    let workers = workers::resolve(&spec, context, fixed_values, &mut footprint, diagnostics);
    let worker_count = workers.as_ref().map(|workers| workers.most);
    if let Some((workers, subnet)) = worker_count.zip(ranges.workers) {
        capacity::check_subnet(workers, subnet, WORKERS.field, diagnostics);
    }
    if let Some((workers, pods)) = worker_count.zip(pods) {
        capacity::check_pods(
            workers.saturating_add(CONTROL_PLANE_NODES),
            pods,
            HOST_PREFIX,
            diagnostics,
        );
    }
    let domain = Domain::decide(
        &spec,
        location.as_deref(),
        context,
        fixed_values,
        diagnostics,
    );
    let options = Options::decide(&spec, existing_network.as_ref(), fixed_values, diagnostics);
    catalog::warn_of_unknown(
        location.as_deref(),
        control_plane_size.as_deref(),
        workers.as_ref().map(|it| it.values.worker_size.as_str()),
        diagnostics,
    );
    let owns_network = existing_network.is_none() && spec.common.adopt.is_none();
    let owned = Owned {
        network: owns_network,
        route_table: owns_network && outbound_type.is_some(),
    };
    let credentials = credentials::gather(&spec, owned, context, fixed_values, diagnostics);

    let domain = domain?;
    let common = Common::new(context);
    let dropped_tags = tags::dropped(&common.tags, context, fixed_values, diagnostics);
    let recovery = Recovery {
        is_first_build: recovery::is_first_build(context),
        dropped_tags,
        ..Recovery::default()
    };
    let managed_identities = has_identities.then(|| {
        ManagedIdentities::new(owned.route_table, options.disk_encryption_set_id.is_some())
    });
    let values = Values {
        common,
        adopt,
        checks_version: native::checks_version(context),
        managed_identities,
        location: location?,
        versions: versions?,
        owns_network,
        owns_route_table: owned.route_table,
        existing_network,
        network_cidr: ranges.network.map(|range| range.to_string()),
        control_plane_cidr: ranges.control_plane.map(|range| range.to_string()),
        worker_cidr: ranges.workers.map(|range| range.to_string()),
        pod_cidr: pods?.to_string(),
        service_cidr: services?.to_string(),
        api_visibility: api_visibility?,
        ingress_visibility: ingress_visibility?,
        control_plane_size: control_plane_size?,
        workers: workers?.values,
        dns_records: domain.dns_records(context),
        domain: domain.name,
        custom_domain: domain.is_custom.then(|| domain.whole.clone()),
        cluster_domain: domain.whole,
        outbound_type,
        options,
        principals: credentials.principals,
        route_table_principals: credentials.route_table_principals,
        service_principal: credentials.rotation,
    };
    Some(Layout {
        extra_variables: recovery.into_variables(),
        unrouted: unrouted(&spec, context),
        upgrade: None,
        changeable: &[],
        footprint: values.footprint(footprint, ranges.network, spec.domain.is_some()),
        values: serde_json::to_value(values).ok()?,
        inputs: credentials.inputs,
        prerequisites: credentials.prerequisites,
        // The output is read before the update that repairs the cluster, so only the next run can
        // report that.
        polling: context
            .observed
            .output(PROVISIONING_STATE)
            .filter(|state| state == "Failed")
            .map(|_| Polling::Slow),
    })
}

impl Values {
    /// Adds all else to the footprint of the workers.
    fn footprint(
        &self,
        mut workers: Footprint,
        own_network: Option<Ipv4Net>,
        names_domain: bool,
    ) -> Footprint {
        let size = Used::new(
            "spec.controlPlane.machineSize",
            self.control_plane_size.clone(),
        );
        workers.machine_sizes.insert(0, size);
        let control_plane = NodeGroup {
            count: [CONTROL_PLANE_NODES; 2],
            vcpus: catalog::vcpus(&self.control_plane_size),
        };
        workers.node_groups.insert(0, control_plane);
        let endpoints = [
            ("spec.apiServerVisibility", self.api_visibility),
            ("spec.ingressVisibility", self.ingress_visibility),
        ];
        let used = |field, value: Option<&String>| {
            Vec::from_iter(value.map(|value| Used::new(field, value.clone())))
        };
        // The platform has allowed an adopted cluster as a whole, with the network and the key that it has.
        let existing = self
            .existing_network
            .as_ref()
            .filter(|_| self.adopt.is_none());
        let encryption_set = self
            .options
            .disk_encryption_set_id
            .as_ref()
            .filter(|_| self.adopt.is_none());
        Footprint {
            region: Some(Used::new("spec.location", self.location.clone())),
            public: endpoints
                .iter()
                .filter(|(_, is)| *is == Visibility::Public)
                .map(|(at, _)| (*at).into())
                .collect(),
            ranges: own_network
                .iter()
                .map(|range| Used::new("spec.subnet", *range))
                .collect(),
            // The footprint lists subnets, since teams may share a network. A limit that lists the
            // network also allows its subnets.
            existing_networks: [
                used(
                    "spec.existingNetwork.controlPlaneSubnet",
                    existing.map(|it| &it.control_plane_subnet_id),
                ),
                used(
                    "spec.existingNetwork.workerSubnet",
                    existing.map(|it| &it.worker_subnet_id),
                ),
                // Some managed identities get a role on the whole network.
                used(
                    "spec.existingNetwork.id",
                    existing
                        .filter(|_| self.managed_identities.is_some())
                        .map(|it| &it.id),
                ),
            ]
            .concat(),
            encryption_keys: used(options::SET_FIELD, encryption_set),
            domains: used(domain::FIELD, names_domain.then_some(&self.domain)),
            ..workers
        }
    }
}

/// ARO's default is a private API server, and a network that Slipway makes is connected to no other.
fn unrouted(spec: &AroSpec, context: &Context<'_>) -> Option<Unrouted> {
    let is_private_by_default = spec.api_server_visibility.is_none()
        && spec.existing_network.is_none()
        && spec.common.adopt.is_none();
    let is_new = context.progress < Progress::Network;
    let is_routed = Azure::of(context.settings).routes_to_private_clusters;
    if !is_new || !is_private_by_default || is_routed {
        return None;
    }
    let message = "is not set, so the cluster would be private, on a network that the hub has no route to, and \
                       would never be ready";
    let remedy = "set it to Public, or to Private if you will connect the network yourself; a platform that connects \
                      every new network says so in the setting azure.routesToPrivateClusters";
    let error = Diagnostic::new(
        "spec.apiServerVisibility",
        Reason::NoRouteFromHub,
        message,
        remedy,
    );
    Some(Unrouted {
        error,
        connecting_kinds: CONNECTING_KINDS,
    })
}

fn warn_of_unused(spec: &AroSpec, diagnostics: &mut Diagnostics) {
    if spec.firewall_subnet.is_some() {
        diagnostics.warn(
            "spec.firewallSubnet",
            Reason::UnusedField,
            "has no effect",
            "remove it",
        );
    }
    if spec.pull_secret.is_some() {
        let message = "has no effect, and anyone who can read the claim can read it";
        diagnostics.warn(
            "spec.pullSecret",
            Reason::UnusedField,
            message,
            "remove it; the pull secret comes from spec.pullSecretRef, or else from the platform's settings",
        );
    }
}
