//! Resource Manager's calls for ARO clusters, and the checks that refuse a request at once.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::cluster::{Cluster, TYPE};
use super::operations::Kind;
use super::{Error, STRANGER_CLIENT_ID, Shared, State, catalog, error};
use crate::kube::text;
use crate::stand_in::{Reply, Request};

/// The number of parts in a cluster's resource id.
const ID_PARTS: usize = 8;

pub fn answer(state: &mut State, shared: &Shared, request: &Request) -> Reply {
    let Some(login) = request.login() else {
        return Error::new("InvalidAuthenticationToken", "The access token is invalid.").reply(401);
    };
    if login == STRANGER_CLIENT_ID {
        return denied(request);
    }
    if request.parameter("api-version").is_empty() {
        return Error::new(
            "MissingApiVersionParameter",
            "The api-version query parameter is required.",
        )
        .reply(400);
    }
    // Resource Manager ignores the case of a path.
    let lower = request.path.to_lowercase();
    let parts: Vec<_> = lower.split('/').filter(|part| !part.is_empty()).collect();
    let result = match parts[..] {
        [_, _, "providers", "microsoft.redhatopenshift"] => Ok(state.registration(&login)),
        [_, _, "providers", _, "locations", _, "openshiftversions"] => Ok(state.versions(&login)),
        [
            _,
            _,
            "providers",
            _,
            "locations",
            _,
            "platformworkloadidentityrolesets",
            minor,
        ] => Ok(catalog::role_set(minor)),
        [_, _, "providers", _, "locations", _, "operationsstatus", id] => {
            Ok(state.operation_status(id))
        }
        [_, _, "providers", _, "locations", _, "operationresults", id] => {
            Ok(state.operation_result(id))
        }
        [
            ref scope @ ..,
            "providers",
            "microsoft.redhatopenshift",
            "openshiftclusters",
        ] => Ok(state.list(scope)),
        [
            _,
            _,
            "resourcegroups",
            _,
            "providers",
            "microsoft.redhatopenshift",
            "openshiftclusters",
            _,
            ref action @ ..,
        ] => state.answer_cluster(shared, request, action),
        [
            ..,
            "microsoft.network",
            "virtualnetworks",
            _,
            "subnets",
            name,
        ] => Ok(subnet(name)),
        _ => Ok(Error::new(
            "NotFound",
            &format!("The stand-in does not serve {}.", request.path),
        )
        .reply(404)),
    };
    result.unwrap_or_else(|refusal| refusal.reply(400))
}

/// Every network has the same two subnets, one in each of the forms that Azure uses.
fn subnet(name: &str) -> Reply {
    let properties = match name {
        "worker" => json!({"addressPrefixes": ["10.200.2.0/23"]}),
        _ => json!({"addressPrefix": "10.200.0.0/23"}),
    };
    Reply::json(200, &json!({"name": name, "properties": properties}))
}

impl State {
    pub(super) fn view(&self, cluster: &Cluster) -> Value {
        let mut view = cluster.view();
        view["properties"]["provisioningState"] = self.provisioning_state(cluster).into();
        view
    }

    /// The name of the cluster that a path is about, or an empty string.
    pub(super) fn subject_of<'a>(&'a self, path: &'a str) -> &'a str {
        let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
        match parts.get(ID_PARTS - 2..ID_PARTS) {
            Some([list, name]) if list.eq_ignore_ascii_case("openShiftClusters") => name,
            Some([_, id]) => self.operations.get(*id).map_or("", |it| &it.cluster_name),
            _ => "",
        }
    }

    pub(super) fn outage(&self, name: &str) -> Option<Reply> {
        self.faults
            .find(name, |faults| faults.outage)
            .map(error::outage)
    }

    fn provisioning_state<'a>(&self, cluster: &'a Cluster) -> &'a str {
        let can_be_maintained =
            cluster.operation.is_none() && matches!(cluster.failed, None | Some(Kind::Update));
        if can_be_maintained && self.faults.any(&cluster.name, |faults| faults.is_busy) {
            return "AdminUpdating";
        }
        cluster.property("/provisioningState")
    }

    fn list(&self, scope: &[&str]) -> Reply {
        let scope = format!("/{}/", scope.join("/"));
        let inside = self
            .clusters
            .iter()
            .filter(|(key, _)| key.starts_with(&scope));
        let clusters: Vec<_> = inside.map(|(_, cluster)| self.view(cluster)).collect();
        self.outage("")
            .unwrap_or_else(|| Reply::json(200, &json!({"value": clusters})))
    }

    fn answer_cluster(
        &mut self,
        shared: &Shared,
        request: &Request,
        action: &[&str],
    ) -> Result<Reply, Error> {
        let parts: Vec<_> = request
            .path
            .split('/')
            .filter(|part| !part.is_empty())
            .take(ID_PARTS)
            .collect();
        let (id, group, name) = (
            format!("/{}", parts.join("/")),
            parts[3],
            parts[ID_PARTS - 1],
        );
        if let Some(reply) = self.outage(name) {
            return Ok(reply);
        }
        if self.faults.any(name, |faults| faults.is_hidden) {
            return Ok(denied(request));
        }
        let key = id.to_lowercase();
        let (kind, status) = match (request.method.as_str(), action, self.clusters.get(&key)) {
            ("PUT", [], None) => {
                let cluster = Cluster::new(&id, name, object(request)?);
                self.check_create(&cluster)?;
                self.clusters.insert(key.clone(), cluster);
                (Kind::Create, 201)
            }
            ("DELETE", [], None) => return Ok(Reply::empty(204)),
            (_, _, None) => {
                let message = format!(
                    "The Resource '{TYPE}/{name}' under resource group '{group}' was not found."
                );
                return Ok(Error::new("ResourceNotFound", &message).reply(404));
            }
            ("GET", [], Some(cluster)) => return Ok(Reply::json(200, &self.view(cluster))),
            ("POST", [action @ ("listcredentials" | "listadmincredentials")], Some(cluster)) => {
                return self.credentials(cluster, action);
            }
            ("PUT" | "PATCH", [], Some(cluster)) => {
                let mut wanted = object(request)?;
                if let Some((key, value)) = self.faults.find(name, |it| it.forced_tag.clone())
                    && wanted["tags"].is_object()
                {
                    wanted["tags"][key] = value.into();
                }
                self.check_update(cluster, &wanted)?;
                self.clusters
                    .entry(key.clone())
                    .and_modify(|cluster| cluster.store_update(wanted));
                (Kind::Update, 200)
            }
            ("DELETE", [], Some(cluster)) => {
                self.check_idle(cluster)?;
                (Kind::Delete, 202)
            }
            _ => {
                return Ok(
                    Error::new("NotFound", "The requested path could not be found.").reply(404),
                );
            }
        };
        self.writes.push((request.method.clone(), name.into()));
        Ok(self.begin(shared, &key, kind, status, request.parameter("api-version")))
    }

    fn credentials(&self, cluster: &Cluster, action: &str) -> Result<Reply, Error> {
        let state = self.provisioning_state(cluster);
        let is_usable = state != "Deleting" && cluster.failed != Some(Kind::Delete);
        let login = cluster
            .login
            .as_ref()
            .filter(|_| is_usable)
            .ok_or_else(|| not_allowed_in(state))?;
        let body = match action {
            "listcredentials" => {
                json!({"kubeadminUsername": login.username, "kubeadminPassword": login.password})
            }
            _ => json!({"kubeconfig": BASE64_STANDARD.encode(cluster.kubeconfig(login))}),
        };
        Ok(Reply::json(200, &body))
    }

    fn check_idle(&self, cluster: &Cluster) -> Result<(), Error> {
        match self.provisioning_state(cluster) {
            "Succeeded" | "Failed" => Ok(()),
            state => Err(not_allowed_in(state)),
        }
    }

    fn check_create(&self, cluster: &Cluster) -> Result<(), Error> {
        let name = &cluster.name;
        for (pointer, target) in [
            ("/masterProfile/vmSize", "properties.masterProfile.VMSize"),
            (
                "/workerProfiles/0/vmSize",
                "properties.workerProfiles[0].VMSize",
            ),
        ] {
            let (size, region) = (cluster.property(pointer), text(&cluster.body["location"]));
            if self.faults.any(name, |faults| {
                faults.restricted_size.as_deref() == Some(size)
            }) {
                let message = format!(
                    "The selected SKU '{size}' is restricted in region '{region}' for selected subscription"
                );
                return Err(Error::new("InvalidParameter", &message).target(target));
            }
        }
        let version = cluster.property("/clusterProfile/version");
        if self.is_withdrawn(name, version) {
            let message = format!("The requested OpenShift version '{version}' is invalid.");
            return Err(Error::new("InvalidParameter", &message)
                .target("properties.clusterProfile.version"));
        }
        if let Some(refusal) = self
            .faults
            .find(name, |faults| faults.create_refusal.clone())
        {
            return Err(refusal);
        }
        self.check_identities(cluster)?;
        self.check_client_id(cluster, cluster.client_id())?;
        let group = cluster.property("/clusterProfile/resourceGroupId");
        if self
            .other_with(cluster, "/clusterProfile/resourceGroupId", group)
            .next()
            .is_some()
        {
            let message =
                format!("The provided resource group '{group}' already contains a cluster.");
            return Err(Error::new("DuplicateResourceGroup", &message));
        }
        Ok(())
    }

    fn check_update(&self, cluster: &Cluster, wanted: &Value) -> Result<(), Error> {
        self.check_idle(cluster)?;
        if let Some(kind @ (Kind::Create | Kind::Delete)) = cluster.failed {
            let step = if kind == Kind::Create {
                "creation"
            } else {
                "deletion"
            };
            let message = format!(
                "Request is not allowed on cluster whose {step} failed. Delete the cluster."
            );
            return Err(Error::new("RequestNotAllowed", &message));
        }
        if let Some(field) = cluster.forbidden_change(wanted) {
            let message = format!("Changing property '{field}' is not allowed.");
            return Err(Error::new("PropertyChangeNotAllowed", &message).target(&field));
        }
        self.check_client_id(
            cluster,
            text(&wanted["properties"]["servicePrincipalProfile"]["clientId"]),
        )
    }

    fn check_client_id(&self, cluster: &Cluster, client_id: &str) -> Result<(), Error> {
        if self
            .other_with(cluster, "/servicePrincipalProfile/clientId", client_id)
            .next()
            .is_some()
        {
            let message =
                format!("The provided client ID '{client_id}' is already in use by a cluster.");
            return Err(Error::new("DuplicateClientID", &message));
        }
        Ok(())
    }

    /// The other clusters that have this value, unless it is empty.
    pub(super) fn other_with(
        &self,
        cluster: &Cluster,
        pointer: &str,
        value: &str,
    ) -> impl Iterator<Item = &Cluster> {
        let others = self
            .clusters
            .values()
            .filter(move |other| other.body["id"] != cluster.body["id"]);
        others.filter(move |other| {
            !value.is_empty() && other.property(pointer).eq_ignore_ascii_case(value)
        })
    }
}

fn denied(request: &Request) -> Reply {
    let message = format!(
        "The client does not have authorization to perform this action over scope '{}'.",
        request.path
    );
    Error::new("AuthorizationFailed", &message).reply(403)
}

fn not_allowed_in(state: &str) -> Error {
    Error::new(
        "RequestNotAllowed",
        &format!("Request is not allowed in provisioningState '{state}'."),
    )
}

fn object(request: &Request) -> Result<Value, Error> {
    let body = request.json();
    if body.is_object() && (body["properties"].is_object() || body["properties"].is_null()) {
        return Ok(body);
    }
    Err(Error::new(
        "InvalidRequestContent",
        "The request content was invalid and could not be deserialized.",
    ))
}
