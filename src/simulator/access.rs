//! Renders a `ClusterAccess`, against a simulated cluster that is ready.

use serde_json::{Value, json};
use slipway_api::access::{COMPOSITE_KIND, KIND, Timestamp, read_timestamp};
use slipway_api::claim::API_VERSION;
use slipway_api::composite::KEY_ANNOTATION;
use slipway_api::composite::{CLAIM_NAMESPACE_LABEL, CLAIM_REF, ClaimRef, RESOURCE_REFS};
use slipway_api::labels::CLUSTER_LABEL;
use slipway_api::settings::{ENVIRONMENT_KIND, INSTALLATION_CONFIG, PROFILE_LABEL, Settings};
use slipway_api::{Diagnostic, Reason, SettingsLayer, input, merge};
use slipway_engine::{Engine, Identity, Verdict};
use slipway_wire as wire;

use super::crossplane::Simulator;
use super::render::{Composed, Rendering, unreadable};
use super::{Access, Sources};

const COMPOSITION: &str = "Composition";

/// A claim, with the platform's Input and settings for it.
pub struct AccessCase<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub spec: &'a Value,
    /// The Input of the Composition for `ClusterAccess`.
    pub input: &'a Value,
    /// The EnvironmentConfigs, and the Composition of the cluster. Other objects are skipped.
    pub objects: &'a [&'a Value],
}

/// The smallest spec that asks for access to the cluster with this name. A grant is the same on
/// every kind of cluster.
pub(crate) fn smallest_spec(cluster: &str) -> Value {
    json!({"clusterRef": {"kind": slipway_clouds::rosa::API.kind, "name": cluster}, "role": "view"})
}

/// Calls [`render`] for a claim among the sources.
pub(crate) fn render_claim(
    engine: &Engine,
    sources: &Sources,
    claim: &Access,
) -> Result<Rendering, Vec<Diagnostic>> {
    with_case(sources, claim, |case| render(engine, case))
}

/// Calls [`simulate`] for a claim among the sources.
pub(super) fn simulate_claim(sources: &Sources, claim: &Access, created: Timestamp) -> Simulator {
    with_case(sources, claim, |case| simulate(case, created))
}

fn with_case<T>(sources: &Sources, claim: &Access, then: impl FnOnce(&AccessCase<'_>) -> T) -> T {
    let Access {
        namespace,
        name,
        source,
    } = claim;
    let of_cluster = clusters_composition(sources, claim);
    let layers = sources
        .layers(namespace)
        .map(|config| &config.document.value);
    let objects: Vec<&Value> = layers.chain(&of_cluster).collect();
    let spec = Some(&source.document.value["spec"]).filter(|spec| spec.is_object());
    then(&AccessCase {
        namespace,
        name,
        spec: spec.unwrap_or(&json!({})),
        input: &sources.input(claim),
        objects: &objects,
    })
}

/// The Composition of the claim's kind of cluster, cut down to its settings. A hub always has one.
fn clusters_composition(sources: &Sources, claim: &Access) -> Option<Value> {
    let api = crate::engine()
        .kind_named(
            claim
                .source
                .document
                .get("spec.clusterRef.kind")?
                .as_str()?,
        )?
        .api();
    let input = json!({"apiVersion": input::API_VERSION, "settings": sources.input_for(api.composite_kind)["settings"]});
    let metadata = json!({"name": format!("slipway-{}", api.slug)});
    Some(
        json!({"kind": COMPOSITION, "metadata": metadata, "spec": {"pipeline": [{"input": input}]}}),
    )
}

/// The settings of the claim's cluster, from all layers.
pub(super) fn settings(sources: &Sources, claim: &Access) -> Value {
    let mut of_cluster = clusters_composition(sources, claim).unwrap_or_default();
    let of_input = of_cluster.pointer_mut("/spec/pipeline/0/input/settings");
    let of_input = of_input.map(Value::take).filter(Value::is_object);
    let mut settings = of_input.unwrap_or_else(|| json!({}));
    merge(&mut settings, sources.settings(claim));
    settings
}

/// The setting `access`, from all layers.
pub(super) fn limits(sources: &Sources, claim: &Access) -> Value {
    settings(sources, claim)["access"].take()
}

/// Reconciles the claim as if it were created now.
pub fn render(engine: &Engine, case: &AccessCase<'_>) -> Result<Rendering, Vec<Diagnostic>> {
    let now = Timestamp::now();
    let mut simulator = simulate(case, now);
    let answer = simulator.reconcile(engine).map_err(unreadable)?.answer;
    let mut warnings = match answer.verdict {
        Verdict::Refused(diagnostics) => return Err(diagnostics),
        Verdict::Composed { warnings, .. } => warnings,
        Verdict::Fetch => Vec::new(),
    };
    if let Some(end) = case.spec["endsAt"]
        .as_str()
        .and_then(read_timestamp)
        .filter(|end| *end <= now)
    {
        let message = format!("{end} has passed, so the claim gives no access");
        warnings.push(Diagnostic::new(
            "spec.endsAt",
            Reason::GrantEnded,
            message,
            "delete the claim",
        ));
    }
    let mut objects = Vec::new();
    for (key, resource) in answer
        .response
        .desired
        .into_iter()
        .flat_map(|desired| desired.resources)
    {
        let mut object = wire::decode(resource.bytes()).map_err(unreadable)?;
        merge(
            &mut object,
            json!({"metadata": {"annotations": {KEY_ANNOTATION: key}}}),
        );
        objects.push(Composed {
            key,
            stage: Some(0),
            object,
        });
    }
    Ok(Rendering {
        objects,
        stages: vec![("Access".to_owned(), None)],
        warnings,
        notes: Vec::new(),
    })
}

/// A simulator in which the claim was created at `created`, and its cluster is ready.
pub fn simulate(case: &AccessCase<'_>, created: Timestamp) -> Simulator {
    let AccessCase {
        namespace, name, ..
    } = *case;
    let mut spec = case.spec.clone();
    // A claim that was read back from a hub has references, which mean nothing in the simulator.
    merge(&mut spec, ClaimRef { namespace, name }.binding(KIND));
    merge(&mut spec, json!({RESOURCE_REFS: null}));
    let metadata = json!({"name": format!("{name}-xxxxx"), "uid": "pretended", "creationTimestamp": created.to_string()});
    let composite = json!({"apiVersion": API_VERSION, "kind": COMPOSITE_KIND, "metadata": metadata, "spec": spec});
    let mut simulator = Simulator {
        now: Timestamp::UNIX_EPOCH,
        composite,
        input: case.input.clone(),
        objects: Default::default(),
    };

    let mut layers = vec![(SettingsLayer::Input, case.input["settings"].clone())];
    let is_installations = |metadata: &Value| metadata["name"] == INSTALLATION_CONFIG;
    let is_profile = |metadata: &Value| metadata["labels"][PROFILE_LABEL] == namespace;
    for is_layer in [&is_installations as &dyn Fn(&Value) -> bool, &is_profile] {
        for config in case
            .objects
            .iter()
            .filter(|it| it["kind"] == ENVIRONMENT_KIND && is_layer(&it["metadata"]))
        {
            let name = config["metadata"]["name"]
                .as_str()
                .unwrap_or_default()
                .to_owned();
            layers.push((
                SettingsLayer::EnvironmentConfig(name),
                config["data"].clone(),
            ));
            simulator.put((*config).clone());
        }
    }
    case.objects
        .iter()
        .filter(|it| it["kind"] == COMPOSITION)
        .for_each(|it| simulator.put((*it).clone()));
    // If the settings or the reference cannot be read, the reconcile reports why.
    let settings = crate::engine().merge_settings(layers, &mut Vec::new());
    let settings: Settings = serde_json::from_value(settings).unwrap_or_default();
    let cluster = &case.spec["clusterRef"];
    if let (Some(kind), Some(claim)) = (
        cluster["kind"]
            .as_str()
            .and_then(|kind| crate::engine().kind_named(kind)),
        cluster["name"].as_str(),
    ) {
        finished_cluster(kind, namespace, claim, &settings)
            .into_iter()
            .for_each(|object| simulator.put(object));
    }
    simulator
}

/// The two objects in which the engine looks a cluster up: its composite and its publication.
fn finished_cluster(
    kind: &dyn slipway_engine::ClusterKind,
    namespace: &str,
    claim: &str,
    settings: &Settings,
) -> [Value; 2] {
    let (api, builder) = (kind.api(), kind.builder());
    let identity = Identity::new(
        settings.installation.as_deref().unwrap_or("placeholder"),
        namespace,
        api.slug,
        claim,
    );
    let (mount, path) = (
        &settings.vault.mount,
        identity.path_under(&settings.vault.prefix),
    );
    let (provider, name) = ("slipway.crossplane.io/v1alpha1", |key: &str| {
        format!("{}-{key}", identity.name)
    });
    let composite = json!({
        "apiVersion": API_VERSION,
        "kind": api.composite_kind,
        "metadata": {"name": claim, "labels": {CLAIM_NAMESPACE_LABEL: namespace}},
        "spec": {
            CLAIM_REF: {"namespace": namespace, "name": claim},
            RESOURCE_REFS: [
                {"apiVersion": provider, "kind": "VaultPublication", "name": name("publication")},
                {"apiVersion": settings.workspace.provider.api_version(), "kind": builder.object_kind(), "name": name(builder.entry_name())},
            ],
        },
        "status": {"connection": {"vault": {"mount": mount, "path": path}}},
    });
    let publication = json!({
        "apiVersion": provider,
        "kind": "VaultPublication",
        "metadata": {"name": name("publication"), "labels": {CLUSTER_LABEL: identity.name}},
        "spec": {
            "providerConfigRef": {"name": settings.provider_config},
            "forProvider": {"owner": identity.owner(), "mount": mount, "path": path},
        },
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    });
    [composite, publication]
}
