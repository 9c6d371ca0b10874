//! Previews many claims from one set of files, whose settings and Secrets are encoded only once.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Value, json};
use slipway_api::settings::{ENVIRONMENT_KIND, INSTALLATION_CONFIG};
use slipway_api::{Diagnostic, Reason, merge, nested};
use slipway_clouds::KINDS;
use slipway_engine::{Engine, KnownObjects, Leniency, Preview, PreviewOptions};
use slipway_wire as wire;
use slipway_wire::proto::{Resource, RunFunctionRequest, State};

use super::crossplane::{ObjectId, composite_of};
use super::{Access, Claim, Sources, access, cloud};

/// The reasons that refuse a new cluster, and are only warnings for a running one.
const BEYOND_POLICY: &[Reason] = &[
    Reason::OutsideLimits,
    Reason::ProfileRequired,
    Reason::TooManyTags,
    Reason::PullSecretMissing,
    Reason::NoRouteFromHub,
    Reason::InvalidNoProxy,
];
/// The reasons that may appear only because the settings are not among the files.
const UNKNOWN_POLICY: &[Reason] = &[Reason::OutsideLimits, Reason::MissingSetting];

/// Whether a claim is judged as a new cluster or as a running one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Age {
    /// The claim is created now.
    New,
    /// The cluster runs, and is older than any limit or rule that it breaks.
    Running,
}

impl Age {
    pub(super) fn tolerated(self) -> &'static [Reason] {
        if self == Self::Running {
            BEYOND_POLICY
        } else {
            &[]
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    /// Those among the files are read, and the others made up.
    AsGiven,
    MadeUp,
}

pub struct Batch<'a> {
    pub engine: &'a Engine,
    pub sources: &'a Sources,
    secrets: Secrets,
    /// The sources' objects in their order, encoded.
    encoded: Vec<Resource>,
    /// By composite kind.
    inputs: BTreeMap<&'static str, Resource>,
}

impl<'a> Batch<'a> {
    pub fn new(engine: &'a Engine, sources: &'a Sources, secrets: Secrets) -> Self {
        let resource = |value: &Value| Resource::new(wire::encode(value));
        let has_installation = sources
            .object(ENVIRONMENT_KIND, "", INSTALLATION_CONFIG)
            .is_some();
        let inputs = KINDS
            .iter()
            .map(|kind| kind.api().composite_kind)
            .map(|kind| {
                let mut input = sources.input_for(kind);
                if !has_installation {
                    let written =
                        std::mem::replace(&mut input["settings"], made_up_settings(sources));
                    if !written.is_null() {
                        merge(&mut input["settings"], written);
                    }
                }
                (kind, resource(&input))
            });
        let encoded = sources
            .objects
            .iter()
            .map(|object| resource(&object.document.value))
            .collect();
        Self {
            engine,
            sources,
            secrets,
            encoded,
            inputs: inputs.collect(),
        }
    }

    /// Whether any settings were given for this namespace.
    pub(super) fn knows_policy(&self, namespace: &str) -> bool {
        self.sources.layers(namespace).next().is_some()
    }

    pub(super) fn knows_limits_of(&self, claim: &Access) -> bool {
        self.knows_policy(&claim.namespace) || !access::limits(self.sources, claim).is_null()
    }

    /// The cluster that the claim builds.
    pub fn of_new(&self, claim: &Claim, age: Age) -> Result<Preview, Vec<Diagnostic>> {
        self.preview(claim, BTreeMap::new(), age)
    }

    /// The claim as an edit of a cluster that is ready.
    pub fn of_edit(&self, claim: &Claim, cluster: &Preview) -> Result<Preview, Vec<Diagnostic>> {
        self.preview(claim, cluster.observed.clone(), Age::New)
    }

    fn preview(
        &self,
        claim: &Claim,
        resources: BTreeMap<String, Resource>,
        age: Age,
    ) -> Result<Preview, Vec<Diagnostic>> {
        let api = claim.kind.api();
        let composite = composite_of(api, &claim.namespace, &claim.name, claim.source.spec());
        let request = RunFunctionRequest {
            observed: Some(State {
                composite: Some(Resource::new(wire::encode(&composite))),
                resources,
            }),
            input: self
                .inputs
                .get(api.composite_kind)
                .and_then(|input| input.resource.clone()),
            ..RunFunctionRequest::default()
        };
        let has_limits =
            self.sources.step(claim).is_some() && !self.sources.settings(claim)["limits"].is_null();
        let unknown = if has_limits || self.knows_policy(&claim.namespace) {
            &[]
        } else {
            UNKNOWN_POLICY
        };
        let premises = PreviewOptions {
            objects: self,
            now: Timestamp::now(),
            any_secret: claim.kind.samples().secret,
            leniency: Leniency {
                reasons: &[age.tolerated(), unknown].concat(),
                is_running: age == Age::Running,
            },
            provide: &|object| {
                cloud::provided(claim.kind, object, &claim.source.document.value["status"])
            },
        };
        let mut preview = self.engine.preview(&request, &premises)?;
        let is_sure = |diagnostic: &Diagnostic| {
            let needs_composition =
                diagnostic.field == "spec.parameters" && self.sources.step(claim).is_none();
            !unknown.contains(&diagnostic.reason)
                && (unknown.is_empty()
                    || (diagnostic.reason != Reason::OutOfPolicy && !needs_composition))
        };
        preview.warnings.retain(is_sure);
        Ok(preview)
    }
}

impl KnownObjects for Batch<'_> {
    fn named(&self, kind: &str, namespace: Option<&str>, name: &str) -> Option<&Resource> {
        if kind != ENVIRONMENT_KIND && (kind != "Secret" || self.secrets == Secrets::MadeUp) {
            return None;
        }
        let id = ObjectId {
            kind: kind.into(),
            namespace: namespace.unwrap_or_default().into(),
            name: name.into(),
        };
        self.encoded.get(*self.sources.places.get(&id)?)
    }

    fn profiles(&self, namespace: &str) -> Vec<&Resource> {
        self.sources
            .profiles
            .get(namespace)
            .into_iter()
            .flatten()
            .map(|index| &self.encoded[*index])
            .collect()
    }

    fn has_any_profile(&self) -> bool {
        !self.sources.profiles.is_empty()
    }
}

/// The lowest layer of settings, for when the installation's own are not given.
fn made_up_settings(sources: &Sources) -> Value {
    let mut settings = json!({"installation": "placeholder"});
    let followed = BTreeSet::from_iter(sources.claims.iter().filter_map(Claim::first_patch));
    if !followed.is_empty() {
        settings["versions"] = json!(followed);
    }
    for (path, value) in KINDS.iter().flat_map(|kind| kind.placeholder_settings()) {
        merge(&mut settings, nested(path, value));
    }
    settings
}
