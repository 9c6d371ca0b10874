//! What Crossplane, the provider and the tenants may do, as the API server's own authorizer judges
//! it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use slipway_api::claim::GROUP;
use slipway_api::settings::{ENVIRONMENT_API_VERSION, ENVIRONMENT_KIND, WorkspaceProvider};
use slipway_clients::hub::{Access, Error, Fields, Lookup, Subject, together};
use slipway_manifest as manifest;
use slipway_workspace::KIND as WORKSPACE;

use super::builders::RUNNERS;
use super::finding::{Code, Report};
use super::inventory::{Inventory, OWN_KINDS, account_of, group_of};

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const TENANT_ROLE: &str = "slipway:tenant";
const FLEET_RIGHTS: &str = include_str!("../../package/rbac/provider-fleet.yaml");
const ACCESS_RIGHTS: &str = include_str!("../../package/rbac/provider-access.yaml");
const WORKSPACE_RIGHTS: &str = include_str!("../../package/rbac/provider-workspaces.yaml");
const RECORD_RIGHTS: &str = include_str!("../../package/rbac/provider-records.yaml");
const APPLY_RBAC: &str = "run `kubectl apply --server-side -k package/rbac`";
const COMPOSE: [&str; 6] = ["get", "list", "watch", "create", "patch", "delete"];

/// Verbs on one resource. The `verb` of the access is unused.
type Need = (Access, Vec<String>);

pub async fn check(inventory: &Inventory<'_>, report: &mut Report) -> Result<(), Error> {
    // An unknown service account means that the Deployment is missing, which other checks report.
    if let Some((namespace, name)) = inventory
        .crossplane()
        .map(|(deployment, _)| account_of(deployment))
    {
        let fix = format!(
            "{APPLY_RBAC}, and check that Crossplane's RBAC manager is running. For a kind that no provider defines, \
             add a rule to package/rbac/crossplane.yaml"
        );
        if let Some(lacking) = lacking(
            inventory.hub,
            (namespace, name),
            crossplane_needs(inventory),
        )
        .await?
        {
            report.add(Code::CrossplaneLacksRights, lacking, fix);
        }
    }
    if let Some((namespace, name)) = inventory.provider_account() {
        let fix = format!(
            "{APPLY_RBAC}, with {namespace}/{name} as the bindings' subject, and check that Crossplane's RBAC manager is running"
        );
        let (of_records, of_own_blueprints) = record_needs(inventory);
        let needs = [provider_needs(inventory), of_records].concat();
        if let Some(lacking) = lacking(inventory.hub, (namespace, name), needs).await? {
            report.add(Code::ProviderLacksRights, lacking, &fix);
        }
        if let Some(lacking) = lacking(inventory.hub, (namespace, name), of_own_blueprints).await? {
            report.add(
                Code::ProviderCannotPause,
                format!(
                    "{lacking}, which a blueprint composes. If another hub takes over, this one cannot pause them"
                ),
                "give that account get and patch on them, as package/rbac/provider-records.yaml does for the built-in kinds",
            );
        }
        if let Some(lacking) =
            lacking(inventory.hub, (namespace, name), access_needs(inventory)).await?
        {
            let message = format!(
                "{lacking}, so the deletion of a grant may wait needlessly, or fail unreported"
            );
            report.add(Code::ProviderLacksAccessRights, message, fix);
        }
    }
    tenants(inventory, report).await
}

fn need<'a>(group: &str, resource: &str, verbs: impl IntoIterator<Item = &'a str>) -> Need {
    let access = Access {
        group: group.into(),
        resource: resource.into(),
        ..Access::default()
    };
    (access, verbs.into_iter().map(Into::into).collect())
}

fn crossplane_needs(inventory: &Inventory) -> Vec<Need> {
    let composed: BTreeSet<_> = inventory
        .uses
        .iter()
        .flat_map(|it| &it.composed_kinds)
        .collect();
    let composed = composed
        .into_iter()
        .filter_map(|(api_version, kind)| inventory.hub.resource((api_version, kind)));
    let settings = inventory
        .hub
        .resource((ENVIRONMENT_API_VERSION, ENVIRONMENT_KIND));
    let settings = settings.map(|it| {
        need(
            group_of(ENVIRONMENT_API_VERSION),
            &it.plural,
            ["get", "list"],
        )
    });
    composed
        .map(|it| need(&it.group, &it.plural, COMPOSE))
        .chain(settings)
        .collect()
}

/// What the RBAC manager gives every provider, and the rules that Slipway ships.
fn provider_needs(inventory: &Inventory) -> Vec<Need> {
    let mut needs = vec![need("", "secrets", COMPOSE)];
    let own = slipway_api::provider::crds()
        .into_iter()
        .map(|crd| crd.spec);
    for spec in own.filter(|spec| {
        inventory
            .hub
            .resources()
            .iter()
            .any(|it| it.group == spec.group && it.kind == spec.names.kind)
    }) {
        needs.push(need(
            &spec.group,
            &spec.names.plural,
            ["get", "list", "watch", "patch"],
        ));
        needs.push(need(
            &spec.group,
            &format!("{}/status", spec.names.plural),
            ["patch"],
        ));
    }
    let sets = inventory
        .composing("FleetRegistration")
        .map(|it| it.settings.fleet.cluster_set.as_str());
    let sets: BTreeSet<&str> = sets.collect();
    for (access, verbs) in rules_in(FLEET_RIGHTS)
        .into_iter()
        .filter(|_| !sets.is_empty())
    {
        // The shipped rule may be narrowed to the sets that are in use.
        let names = if access.resource == "managedclustersets/join" {
            Vec::from_iter(sets.clone())
        } else {
            vec![""]
        };
        needs.extend(names.into_iter().map(|name| {
            (
                Access {
                    name: name.into(),
                    ..access.clone()
                },
                verbs.clone(),
            )
        }));
    }
    needs.extend(
        rules_in(WORKSPACE_RIGHTS)
            .into_iter()
            .filter(|(access, _)| has_workspaces_of(inventory, &access.group)),
    );
    // An adoption checks that no Workspace has built its cluster, even on a hub that uses none.
    let unused = RUNNERS
        .map(WorkspaceProvider::api_version)
        .into_iter()
        .filter(|version| {
            inventory.hub.serves((version, WORKSPACE))
                && !has_workspaces_of(inventory, group_of(version))
        });
    if inventory.uses.iter().any(|it| it.adopts) {
        needs.extend(unused.map(|version| need(group_of(version), "workspaces", ["list"])));
    }
    needs
}

/// The shipped rules for records, and what the kinds need that those rules do not cover. A rule for
/// a whole group may be narrowed, so the composed kinds are asked about in its place.
fn record_needs(inventory: &Inventory) -> (Vec<Need>, Vec<Need>) {
    let (for_composed, mut shipped): (Vec<_>, Vec<_>) = rules_in(RECORD_RIGHTS)
        .into_iter()
        .partition(|(access, _)| matches!(access.resource.as_str(), "*" | "workspaces"));
    let for_new = inventory.uses.iter().flat_map(|it| &it.composed_kinds);
    let existing = inventory
        .records
        .iter()
        .flat_map(|it| it.request.objects.values());
    let kinds: BTreeSet<_> = for_new
        .map(|(api_version, kind)| (api_version.as_str(), kind.as_str()))
        .chain(existing.map(|it| (it.api_version.as_str(), it.kind.as_str())))
        .chain(
            inventory
                .runners()
                .map(|runner| (runner.api_version(), WORKSPACE)),
        )
        .filter(|(api_version, _)| !["v1", OWN_KINDS].contains(api_version))
        .collect();
    let resources = kinds
        .into_iter()
        .filter_map(|kind| inventory.hub.resource(kind));
    let mut others = Vec::new();
    for (group, plural) in BTreeSet::from_iter(resources.map(|it| (&it.group, &it.plural))) {
        let is_shipped = for_composed
            .iter()
            .any(|(access, _)| access.group == *group);
        let list = if is_shipped {
            &mut shipped
        } else {
            &mut others
        };
        list.push(need(group, plural, ["get", "patch"]));
    }
    (shipped, others)
}

/// The shipped rules for grants and sign-on, as far as they are about kinds that are in use.
fn access_needs(inventory: &Inventory) -> Vec<Need> {
    let is_used = |group: &str| match group {
        GROUP => inventory.offers_access,
        _ => has_workspaces_of(inventory, group),
    };
    rules_in(ACCESS_RIGHTS)
        .into_iter()
        .filter(|(access, _)| is_used(&access.group))
        .collect()
}

fn has_workspaces_of(inventory: &Inventory, group: &str) -> bool {
    inventory
        .runners()
        .any(|runner| group_of(runner.api_version()) == group)
}

fn rules_in(manifests: &str) -> Vec<Need> {
    let (documents, mut needs) = (manifest::parse(manifests).unwrap_or_default(), Vec::new());
    for rule in documents
        .iter()
        .flat_map(|document| document.value["rules"].items())
    {
        let texts = |field: &str| rule[field].items().iter().map(Fields::text);
        let mut names = Vec::from_iter(texts("resourceNames"));
        if names.is_empty() {
            names.push("");
        }
        for (group, resource) in
            texts("apiGroups").flat_map(|group| texts("resources").map(move |it| (group, it)))
        {
            let (access, verbs) = need(group, resource, texts("verbs"));
            needs.extend(names.iter().map(|name| {
                (
                    Access {
                        name: (*name).into(),
                        ..access.clone()
                    },
                    verbs.clone(),
                )
            }));
        }
    }
    needs
}

/// The sentence that says what the account may not do, if there is anything.
async fn lacking(
    hub: &Lookup,
    (namespace, name): (&str, &str),
    needs: Vec<Need>,
) -> Result<Option<String>, Error> {
    let subject = &Subject::service_account(namespace, name);
    let denied = together(needs.iter().map(|need| denied_verbs(hub, subject, need))).await;
    let mut by_verbs: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for ((access, _), verbs) in needs.iter().zip(denied) {
        let verbs = verbs?.join(", ");
        if !verbs.is_empty() {
            let what = format!("{}.{}", access.resource, access.group);
            by_verbs.entry(verbs).or_default().push(
                format!("{} {}", what.trim_end_matches('.'), access.name)
                    .trim_end()
                    .into(),
            );
        }
    }
    let clauses: Vec<String> = by_verbs
        .iter()
        .map(|(verbs, what)| format!("{verbs} {}", what.join(", ")))
        .collect();
    Ok((!clauses.is_empty()).then(|| {
        format!(
            "the service account {namespace}/{name} may not {}",
            clauses.join("; nor ")
        )
    }))
}

async fn denied_verbs<'a>(
    hub: &Lookup,
    subject: &Subject,
    (access, verbs): &'a Need,
) -> Result<Vec<&'a str>, Error> {
    let may = async |verb: &str| {
        hub.may(
            subject,
            &Access {
                verb: verb.into(),
                ..access.clone()
            },
        )
        .await
    };
    let mut denied = Vec::new();
    if verbs.len() == 1 || !may("*").await? {
        for verb in verbs {
            denied.extend((!may(verb).await?).then_some(verb.as_str()));
        }
    }
    Ok(denied)
}

/// Checks that the tenant's role gives no way to bypass the function's rules.
async fn tenants(inventory: &Inventory<'_>, report: &mut Report) -> Result<(), Error> {
    if inventory
        .hub
        .metadata((RBAC, "ClusterRole"), None, TENANT_ROLE)
        .await?
        .is_none()
    {
        let message = format!(
            "there is no ClusterRole {TENANT_ROLE}, and the roles that Crossplane generates give too much"
        );
        report.add(Code::TenantRoleMissing, message, APPLY_RBAC);
    }
    let platform: BTreeSet<&str> = inventory
        .uses
        .iter()
        .map(|it| it.settings.namespace.as_str())
        .collect();
    let mut bindings = inventory.hub.list((RBAC, "RoleBinding"), None, "").await?;
    bindings.extend(
        inventory
            .hub
            .list((RBAC, "ClusterRoleBinding"), None, "")
            .await?,
    );
    let mut questions = Vec::new();
    for binding in bindings
        .iter()
        .filter(|binding| binding["roleRef"]["name"] == TENANT_ROLE)
    {
        let own = binding.namespace().unwrap_or_default();
        let access = |verb: &str, group: &str, resource: &str, namespace: &str| Access {
            verb: verb.into(),
            namespace: namespace.into(),
            ..need(group, resource, []).0
        };
        let secrets = platform.iter().map(|namespace| {
            (
                access("get", "", "secrets", namespace),
                format!("read the Secrets in {namespace}, every cluster's password among them"),
            )
        });
        let statuses = inventory.clouds.iter().map(|cloud| {
            let resource = format!("{}s/status", cloud.kind.api().slug);
            (
                access("patch", GROUP, &resource, own),
                "write a claim's status, and so edit a fixed field".to_owned(),
            )
        });
        for (access, harm) in secrets.chain(statuses) {
            questions.extend(
                binding["subjects"]
                    .items()
                    .iter()
                    .map(|who| (who, own, access.clone(), harm.clone())),
            );
        }
    }
    let answers = questions.iter().map(|(who, own, access, _)| async {
        inventory.hub.may(&subject_of(who, own), access).await
    });
    for ((who, own, _, harm), may) in questions.iter().zip(together(answers).await) {
        if may? {
            let place = if own.is_empty() {
                "every namespace by a ClusterRoleBinding"
            } else {
                own
            };
            let message = format!(
                "the {} {}, a tenant in {place}, may {harm}",
                who["kind"].text(),
                who["name"].text()
            );
            report.add(
                Code::TenantTooPowerful,
                message,
                format!("take that away, and bind tenants to {TENANT_ROLE} alone, by a RoleBinding in their namespace"),
            );
        }
    }
    Ok(())
}

fn subject_of(subject: &Value, namespace: &str) -> Subject {
    let (name, signed_in) = (
        subject["name"].text().to_owned(),
        "system:authenticated".to_owned(),
    );
    match subject["kind"].text() {
        "ServiceAccount" => {
            Subject::service_account(subject["namespace"].as_str().unwrap_or(namespace), &name)
        }
        "Group" => Subject {
            user: String::new(),
            groups: vec![name, signed_in],
        },
        _ => Subject {
            user: name,
            groups: vec![signed_in],
        },
    }
}
