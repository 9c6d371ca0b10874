//! A third kind of cluster, with a builder that is no Workspace. Nothing outside this file knows of
//! either.

use std::sync::LazyLock;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use slipway_api::claim::{API_VERSION, ClaimApi, Progress};
use slipway_api::common::CommonSpec;
use slipway_api::composite::ClaimRef;
use slipway_api::field::Field;
use slipway_api::fixed::Fixed;
use slipway_api::settings::Section;
use slipway_api::shape::{Shape, schema_of};
use slipway_api::{Diagnostics, Reason, access, merge, xrd};
use slipway_engine::kind::Samples;
use slipway_engine::layout::{Context, FixedValues, Layout};
use slipway_engine::{Builder, ClusterKind, Engine, Verdict};
use slipway_wire::proto::{Capability, RequestMeta, Resource, RunFunctionRequest, State};
use slipway_wire::{decode, encode};

#[derive(Default, Deserialize, JsonSchema)]
#[expect(dead_code, reason = "the common fields are read by the engine")]
struct ToySpec {
    room: String,
    nodes: Option<u32>,
    #[serde(flatten)]
    common: CommonSpec,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Attic {
    shelf: String,
}

#[derive(Serialize, JsonSchema)]
struct Values {
    room: String,
    nodes: u32,
    shelf: String,
}

static API: ClaimApi = ClaimApi {
    kind: "Toy",
    composite_kind: "xToy",
    slug: "toy",
    description: "A cluster of toys.",
    region_field: "room",
    secret_field: "secret",
    ignored_fields: &[],
    spec_schema: schema_of::<ToySpec>,
    spec_shape: LazyLock::new(Shape::of::<ToySpec>),
    fields: &[
        Field::at("room").fixed(Fixed::since(Progress::Workspace, "room")),
        Field::at("nodes").between(1, 9),
    ],
    derived: &[],
    relations: &[],
    cross_field_rules: &[],
    settings: Section::of::<Attic>("attic", &[("attic.shelf", Progress::Workspace)]),
};

const BLUEPRINT: &str = r#"
stages: [Cluster]
resources:
  - name: box
    stage: Cluster
    irreplaceable: true
    template:
      apiVersion: toys.example.com/v1
      kind: ToyBox
      spec:
        forProvider: {room: "{{layout.room}}", nodes: "{{layout.nodes}}", shelf: "{{layout.shelf}}"}
"#;

struct ToyBox;

impl Builder for ToyBox {
    fn object_kind(&self) -> &'static str {
        "ToyBox"
    }

    fn entry_name(&self) -> &'static str {
        "box"
    }
}

struct Toy;

impl ClusterKind for Toy {
    fn api(&self) -> &'static ClaimApi {
        &API
    }

    fn builder(&self) -> &'static dyn Builder {
        &ToyBox
    }

    fn blueprint(&self) -> &'static str {
        BLUEPRINT
    }

    fn layout_schema(&self) -> Value {
        schema_of::<Values>()
    }

    fn resolve(
        &self,
        context: &Context<'_>,
        fixed: &mut FixedValues<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Option<Layout> {
        let spec: ToySpec = context.read_spec(&API);
        let Attic { shelf } = context.settings.section(&API.settings);
        let room = fixed.keep_value("room", diagnostics, || spec.room)?;
        let values = Values {
            room,
            nodes: spec.nodes.unwrap_or(1),
            shelf,
        };
        Some(Layout {
            values: json!(values),
            ..Layout::default()
        })
    }

    fn samples(&self) -> &'static Samples {
        &Samples {
            region: "nursery",
            needed_fields: &[],
            secret: "{}",
        }
    }
}

/// A stand-in for Crossplane, on a hub where nothing else exists and every object is ready at once.
struct Hub {
    engine: Engine,
    spec: Value,
    settings: Value,
    objects: State,
}

impl Hub {
    fn with_built_cluster() -> Self {
        let mut spec = ClaimRef {
            namespace: "children",
            name: "first",
        }
        .binding(API.kind);
        spec["room"] = json!("nursery");
        let settings =
            json!({"installation": "home", "requireProfile": false, "attic": {"shelf": "top"}});
        let mut hub = Self {
            engine: Engine::new(&[&Toy]),
            spec,
            settings,
            objects: State::default(),
        };
        for _ in 0..6 {
            assert_eq!(hub.reconcile(), []);
        }
        hub
    }

    /// Gives the reasons for which the claim is refused.
    fn reconcile(&mut self) -> Vec<Reason> {
        let composite =
            json!({"apiVersion": API_VERSION, "kind": API.composite_kind, "spec": self.spec});
        let mut request = RunFunctionRequest {
            meta: Some(RequestMeta {
                capabilities: vec![Capability::RequiredResources.into()],
                ..Default::default()
            }),
            observed: Some(State {
                composite: Some(Resource::new(encode(&composite))),
                ..self.objects.clone()
            }),
            input: Some(encode(&json!({"settings": self.settings})).into()),
            ..RunFunctionRequest::default()
        };
        loop {
            let answer = self.engine.run(&request, Timestamp::UNIX_EPOCH).unwrap();
            match answer.verdict {
                Verdict::Fetch => {
                    let asked = answer.response.requirements.unwrap().resources.into_keys();
                    request
                        .required_resources
                        .extend(asked.map(|key| (key, Default::default())));
                }
                Verdict::Refused(errors) => {
                    return errors.iter().map(|error| error.reason).collect();
                }
                Verdict::Composed { .. } => {
                    self.objects = answer.response.desired.unwrap();
                    self.objects.resources.values_mut().for_each(make_ready);
                    return Vec::new();
                }
            }
        }
    }

    fn object(&self, key: &str) -> Value {
        decode(self.objects.resources[key].bytes()).unwrap()
    }
}

fn make_ready(resource: &mut Resource) {
    let mut object = decode(resource.bytes()).unwrap();
    let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
    merge(
        &mut object,
        json!({"metadata": {"labels": {"crossplane.io/in-use": "true"}}, "status": status}),
    );
    *resource = Resource::new(encode(&object));
}

#[test]
fn it_is_built_and_its_builder_decides_the_progress() {
    let hub = Hub::with_built_cluster();
    assert_eq!(
        hub.object("box")["spec"]["forProvider"],
        json!({"room": "nursery", "nodes": 1, "shelf": "top"})
    );
    let status = &decode(hub.objects.composite.as_ref().unwrap().bytes()).unwrap()["status"];
    assert_eq!(
        *status,
        json!({"phase": "Ready", "fixed": {"room": "nursery"}})
    );
    assert!(
        hub.object("record")["data"]["record.json"]
            .as_str()
            .unwrap()
            .contains(r#""progress": "Built""#)
    );
}

#[test]
fn its_fields_and_settings_have_the_rules_that_it_declares() {
    let mut hub = Hub::with_built_cluster();
    merge(&mut hub.spec, json!({"room": "kitchen", "nodes": 10}));
    hub.settings["attic"] = json!({"shelve": "low"});
    assert_eq!(
        hub.reconcile(),
        [
            Reason::UnknownField,
            Reason::OutOfBounds,
            Reason::FixedField
        ]
    );

    merge(&mut hub.spec, json!({"room": "nursery", "nodes": 9}));
    hub.settings["attic"] = json!({"shelf": "low"});
    assert_eq!(hub.reconcile(), []);
    assert_eq!(
        hub.object("box")["spec"]["forProvider"],
        json!({"room": "nursery", "nodes": 9, "shelf": "top"})
    );
}

#[test]
fn its_cluster_is_never_made_a_second_time() {
    let mut hub = Hub::with_built_cluster();
    hub.objects.resources.remove("box");
    assert_eq!(hub.reconcile(), [Reason::ResourceVanished]);
}

#[test]
fn it_gets_an_xrd_and_can_be_granted_access_to() {
    let definition = xrd::definition(&API);
    let schema = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    assert_eq!(
        schema["properties"]["spec"]["properties"]["nodes"]["maximum"],
        9
    );
    assert_eq!(
        schema["x-kubernetes-validations"][0]["fieldPath"],
        ".spec.room"
    );
    assert_eq!(
        access::spec_schema([&API])["properties"]["clusterRef"]["properties"]["kind"]["enum"],
        json!(["Toy"])
    );
}
