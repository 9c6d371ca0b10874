//! An ARO cluster's service principal, and who needs a role on its network.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use slipway_api::claim::{Progress, TenantSecretRef};
use slipway_api::names::is_uuid;
use slipway_api::{DesiredValue, Diagnostic, Diagnostics, Reason, quoted, short_hash};
use slipway_engine::layout::{Context, FixedValues};
use slipway_engine::secret::{Source, Unusable};

use super::claim::AroSpec;
use super::settings::Azure;
use super::{pull_secret, rotation};

pub const INPUTS: [&str; 3] = ["clientId", "clientSecret", "pullSecret"];
const FIELD: &str = "spec.servicePrincipalSecret";
const CONTENTS: &str = "JSON with spClientId, spClientSecret and spObjectId";
const MAX_PRINCIPALS: usize = 16;
const CHECKED_KEY: &str = "checkedPrincipals";

pub struct Credentials {
    pub inputs: BTreeMap<&'static str, DesiredValue>,
    pub principals: Vec<Principal>,
    pub route_table_principals: Vec<Principal>,
    pub rotation: Option<rotation::Status>,
    pub prerequisites: Vec<Diagnostic>,
}

/// What Slipway made for the cluster, and so gives roles on. It gives none on anything else: a claim could
/// otherwise get its own principal a role on any network that it can name.
#[derive(Clone, Copy)]
pub struct Owned {
    pub network: bool,
    pub route_table: bool,
}

/// Azure cannot move a role assignment to another principal, so each principal has a key of its own.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Principal {
    /// A name for the principal, which never changes.
    key: String,
    /// Its object id.
    object_id: String,
    /// The type to state in its role assignment. Azure then does not check the id, so it is absent where it can be.
    principal_type: Option<&'static str>,
}

impl Principal {
    fn new(role: &str, object_id: &str) -> Self {
        let key = format!("{role}-{}", short_hash(object_id, 8));
        Self {
            key,
            object_id: object_id.to_owned(),
            principal_type: Some("ServicePrincipal"),
        }
    }

    fn on_route_table(&self) -> Self {
        Self {
            key: format!("routes-{}", self.key),
            object_id: self.object_id.clone(),
            ..*self
        }
    }

    fn has_its_roles(&self, owned: Owned, context: &Context<'_>) -> bool {
        context.observed.is_item_ready(&self.key)
            && (!owned.route_table || context.observed.is_item_ready(&self.on_route_table().key))
    }
}

/// The object ids that have played one role, the cluster's or the resource provider's, as the record keeps them.
#[derive(Default, Serialize, Deserialize)]
struct History {
    /// Those that the cluster may have used. Nothing here can tell when it has stopped, so they keep their role.
    proven: Vec<String>,
    /// The one named last. Until its role assignment is ready it may be a typing error, and can be replaced.
    latest: Option<String>,
}

impl History {
    fn recorded(role: &str, fixed_values: &FixedValues<'_>, diagnostics: &mut Diagnostics) -> Self {
        fixed_values
            .recorded(&format!("{role}Principals"), diagnostics)
            .unwrap_or_default()
    }

    /// `named` is what the role's source says, if it could be read.
    fn advance(
        role: &str,
        named: Option<Option<String>>,
        owned: Owned,
        context: &Context<'_>,
        fixed_values: &mut FixedValues<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let is_live = context.progress >= Progress::Workspace;
        let mut history = Self::recorded(role, fixed_values, diagnostics);
        if let Some(latest) = history
            .latest
            .as_ref()
            .filter(|latest| is_live && !history.proven.contains(latest))
        {
            let built_with_it = fixed_values.recorded_progress() < Progress::Workspace;
            if built_with_it || Principal::new(role, latest).has_its_roles(owned, context) {
                history.proven.push(latest.clone());
            }
        }
        if let Some(named) = named {
            history.latest = named.or(history.latest.filter(|_| is_live));
        }
        fixed_values.remember(&format!("{role}Principals"), &history);
        history
    }

    fn principals(&self, role: &str) -> impl Iterator<Item = Principal> {
        let newest = self
            .latest
            .iter()
            .filter(|latest| !self.proven.contains(latest));
        self.proven
            .iter()
            .chain(newest)
            .map(move |id| Principal::new(role, id))
    }
}

struct ServicePrincipal {
    client_id: String,
    client_secret: String,
    object_id: Option<String>,
}

pub fn gather(
    spec: &AroSpec,
    owned: Owned,
    context: &Context<'_>,
    fixed_values: &mut FixedValues<'_>,
    diagnostics: &mut Diagnostics,
) -> Credentials {
    let secret = spec.service_principal_secret.as_ref();
    let mut prerequisites = Vec::new();
    let is_live = context.progress >= Progress::Workspace;
    // The cluster then has managed identities, or is adopted and keeps its own principal.
    let needs_none = context.is_native() && secret.is_none();
    let principal = match read(secret, context) {
        Ok(principal) => Some(principal),
        Err(_) if needs_none => None,
        Err(unusable) => {
            match unusable {
                Unusable::Absent(diagnostic) => prerequisites.push(diagnostic),
                // A running cluster keeps working with Slipway's copy of the Secret, so a faulty
                // rotation need not refuse the claim.
                Unusable::Invalid(errors) if is_live => prerequisites.extend(errors),
                Unusable::Invalid(errors) => diagnostics.errors.extend(errors),
            }
            None
        }
    };

    let needs_no_role = !owned.network || Azure::of(context.settings).principals_authorized;
    let object_id = principal
        .as_ref()
        .map(|principal| principal.object_id.clone());
    if let (Some(None), Some(secret), false) = (&object_id, secret, needs_no_role) {
        let name = quoted(&secret.secret_name);
        let message = format!(
            "Secret {name} has no spObjectId, so the cluster's principal cannot be given its role on the network"
        );
        let remedy = "add the id that `az ad sp show --id <spClientId> --query id` prints";
        prerequisites.push(Diagnostic::new(
            FIELD,
            Reason::ObjectIdMissing,
            message,
            remedy,
        ));
    }
    let (principals, is_proven) = if owned.network {
        role_holders(object_id, owned, context, fixed_values, diagnostics)
    } else {
        (Vec::new(), false)
    };
    let route_table_principals = principals
        .iter()
        .filter(|_| owned.route_table)
        .map(Principal::on_route_table)
        .collect();

    let rotation = principal
        .as_ref()
        .and_then(|new| rotation::status(&new.client_id, &new.client_secret, context, diagnostics));
    let has_role = needs_no_role || is_proven;
    let [client_id, client_secret] = match principal {
        Some(new) if !is_live || has_role || context.observed.is_copied(&new.client_id) => {
            [new.client_id, new.client_secret].map(DesiredValue::New)
        }
        // A cluster that switched to a principal without a role could no longer manage its
        // machines.
        Some(new) => {
            [new.client_id, new.client_secret].map(|value| DesiredValue::Keep(Some(value)))
        }
        None if needs_none => [String::new(), String::new()].map(DesiredValue::New),
        None => [DesiredValue::Keep(None), DesiredValue::Keep(None)],
    };
    let pull_secret = match spec.common.adopt {
        Some(_) => DesiredValue::New(String::new()),
        None => pull_secret::supply(
            spec.pull_secret_ref.as_ref(),
            context,
            fixed_values,
            &mut prerequisites,
            diagnostics,
        ),
    };
    Credentials {
        inputs: INPUTS
            .into_iter()
            .zip([client_id, client_secret, pull_secret])
            .collect(),
        principals,
        route_table_principals,
        rotation,
        prerequisites,
    }
}

/// All who need a role, and whether the principal that the tenant's Secret names has had its roles.
fn role_holders(
    object_id: Option<Option<String>>,
    owned: Owned,
    context: &Context<'_>,
    fixed_values: &mut FixedValues<'_>,
    diagnostics: &mut Diagnostics,
) -> (Vec<Principal>, bool) {
    let known_before = ["cluster", "provider"].map(|role| {
        (
            role,
            History::recorded(role, fixed_values, &mut Diagnostics::default()),
        )
    });
    let cluster = History::advance(
        "cluster",
        object_id.clone(),
        owned,
        context,
        fixed_values,
        diagnostics,
    );
    let provider_id = Azure::of(context.settings)
        .resource_provider_object_id
        .as_ref()
        .map(|id| id.to_lowercase());
    let provider = History::advance(
        "provider",
        Some(provider_id),
        owned,
        context,
        fixed_values,
        diagnostics,
    );
    let mut principals: Vec<Principal> = cluster.principals("cluster").collect();
    if principals.len() > MAX_PRINCIPALS {
        let message =
            format!("names a new principal, and {MAX_PRINCIPALS} earlier ones still have a role");
        let remedy = "go back to an earlier principal and rotate its secret instead";
        diagnostics.error(FIELD, Reason::TooManyPrincipals, message, remedy);
    }
    principals.extend(provider.principals("provider"));

    // Azure cannot change the type of a role assignment, so one that may exist keeps what it has.
    let was_checked: BTreeSet<String> = fixed_values
        .recorded(CHECKED_KEY, diagnostics)
        .unwrap_or_default();
    let is_new = |key: &str| {
        known_before
            .iter()
            .flat_map(|(role, it)| it.principals(role))
            .all(|it| it.key != key)
    };
    let mut checked = BTreeSet::new();
    for principal in &mut principals {
        let is_proven = [&cluster, &provider]
            .iter()
            .any(|history| history.proven.contains(&principal.object_id));
        let is_made = is_proven || context.observed.is_item_ready(&principal.key);
        let may_be_checked = was_checked.contains(&principal.key) || is_new(&principal.key);
        if may_be_checked && (is_made || !Azure::of(context.settings).assert_principal_type) {
            principal.principal_type = None;
            checked.insert(principal.key.clone());
        }
    }
    if checked.is_empty() {
        fixed_values.forget(CHECKED_KEY);
    } else {
        fixed_values.remember(CHECKED_KEY, &checked);
    }
    (
        principals,
        object_id
            .flatten()
            .is_some_and(|id| cluster.proven.contains(&id)),
    )
}

fn read(
    secret: Option<&TenantSecretRef>,
    context: &Context<'_>,
) -> Result<ServicePrincipal, Unusable> {
    let Some(secret) = secret else {
        let remedy = format!(
            "name a Secret and a key that holds {CONTENTS}. Only with the setting builder: Native does a new cluster need none"
        );
        return Err(Unusable::Invalid(vec![Diagnostic::new(
            FIELD,
            Reason::Required,
            "is missing",
            remedy,
        )]));
    };
    let source = Source::of_tenant(FIELD, secret, CONTENTS);
    let object = source.read(context.tenant_secret)?;
    if !object.contains_key("spClientId") && object.contains_key("appId") {
        let remedy = "rename appId to spClientId and password to spClientSecret, and add as spObjectId the id that \
                      `az ad sp show --id <appId> --query id` prints";
        return Err(Unusable::Invalid(vec![
            source.invalid("has the names that the az command prints", remedy),
        ]));
    }
    let uuid = |text: &str| (!is_uuid(text)).then_some("use the UUID that `az ad sp show` prints");
    let client_id = source.member(&object, "spClientId", uuid);
    let client_secret = source.member(&object, "spClientSecret", |text| {
        // It travels in an environment variable, which cannot hold a NUL. A line end at its end
        // comes from a script, and is no part of the secret.
        (text.trim().is_empty() || text.ends_with(['\r', '\n']) || text.contains('\0')).then_some(
            "use the password that `az ad sp credential reset` prints, with no line end after it",
        )
    });
    let is_aros = |id: &str| {
        Azure::of(context.settings)
            .resource_provider_object_id
            .as_ref()
            .is_some_and(|its| its.eq_ignore_ascii_case(id))
    };
    let has_object_id = object.get("spObjectId").is_some_and(|id| !id.is_null());
    let object_id = has_object_id
        .then(|| {
            source
                .member(&object, "spObjectId", uuid)
                .map(|id| id.to_lowercase())
        })
        .transpose();
    match (client_id, client_secret, object_id) {
        (Ok(client_id), Ok(_), Ok(Some(object_id)))
            if client_id.eq_ignore_ascii_case(&object_id) =>
        {
            let remedy = "use the id that `az ad sp show --id <spClientId> --query id` prints";
            Err(Unusable::Invalid(vec![
                source.invalid("has the client id as its spObjectId", remedy),
            ]))
        }
        (Ok(_), Ok(_), Ok(Some(object_id)))
            if context.progress < Progress::Built && is_aros(&object_id) =>
        {
            let remedy = "use the id that `az ad sp show --id <spClientId> --query id` prints";
            Err(Unusable::Invalid(vec![source.invalid(
                "has the id of ARO's resource provider as its spObjectId",
                remedy,
            )]))
        }
        (Ok(client_id), Ok(client_secret), Ok(object_id)) => Ok(ServicePrincipal {
            client_id,
            client_secret,
            object_id,
        }),
        (client_id, client_secret, object_id) => Err(Unusable::Invalid(
            [client_id.err(), client_secret.err(), object_id.err()]
                .into_iter()
                .flatten()
                .collect(),
        )),
    }
}
