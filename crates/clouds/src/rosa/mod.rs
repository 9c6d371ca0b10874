//! Red Hat OpenShift Service on AWS.

mod admin;
mod catalog;
mod claim;
mod cloud_rules;
mod defaults;
mod diagnoses;
mod effects;
mod error_format;
pub(crate) mod existing;
mod fields;
mod layout;
mod network;
mod no_proxy;
mod outputs;
mod pools;
mod relabelling;
mod samples;
mod security;
mod settings;
mod site;
mod sleep;
mod syntax;
mod upgrade;
mod workers;

use serde_json::{Value, json};
use slipway_api::claim::ClaimApi;
use slipway_api::effect::{Edit, Effect};
use slipway_api::provider::{NativeKind, RosaOutputs};
use slipway_api::settings::{BuilderName, Settings};
use slipway_api::shape::schema_of;
use slipway_api::{Diagnostic, Diagnostics};
use slipway_engine::diagnosis::{Advice, Diagnoses, Failure};
use slipway_engine::kind::{
    CloudProvider, CopiedField, NetworkRanges, Samples, SimulatedObject, StarterClaim,
};
use slipway_engine::layout::sign_on::{self, Claims, SignOn, SignOnEntry};
use slipway_engine::layout::tags::{ImmutableTags, TagRules};
use slipway_engine::layout::{Context, FixedValues, Layout};
use slipway_engine::{Builder, ClusterKind};
use slipway_workspace::Workspace;

pub(crate) use self::error_format::ERROR_FORMAT;
pub use self::fields::API;
use self::settings::Aws;
use crate::native::{self, Native};
use crate::{ERROR_FORMATS, adoption, module_files};

/// Builds the cluster, hosted or Classic, with its IAM roles, machine pools and identity provider.
pub static WORKSPACE: Workspace = Workspace {
    module: module_files!("rosa":
        "versions", "variables", "ocm", "iam", "policies", "network", "admin", "hosted", "classic",
        "cluster", "pools", "sign_on", "fixed", "guard", "outputs", "import", "import_cluster"
    ),
    imports: module_files!("rosa": "import", "import_cluster"),
    revision: 3,
    error_formats: &ERROR_FORMATS,
};

const MACHINE_TAGS: ImmutableTags = ImmutableTags {
    entry: "workspace",
    path: &["spec", "forProvider", "varmap", "tags"],
    is_exclusive: true,
    what: "the cluster's machines",
};
const SUBNET_TAGS: ImmutableTags = ImmutableTags {
    entry: "private-subnet",
    path: &["spec", "forProvider", "tags"],
    is_exclusive: false,
    what: "the subnets",
};

const TAG_RULES: TagRules = TagRules {
    check: catalog::check_tags,
    reserved_prefixes: &["red-hat-", "rosa_", "operator_name"],
    immutable: &[MACHINE_TAGS, SUBNET_TAGS],
};

const NATIVE_TAG_RULES: TagRules = TagRules {
    immutable: &[
        ImmutableTags {
            entry: "cluster",
            path: &["spec", "forProvider", "tags"],
            ..MACHINE_TAGS
        },
        SUBNET_TAGS,
    ],
    ..TAG_RULES
};

const EC2: &str = "ec2.aws.upbound.io/v1beta1";
const COPIED_FIELDS: &[CopiedField] = &[
    // AWS rejects a zone's name beside its id.
    CopiedField {
        api_version: EC2,
        kind: "Subnet",
        field: "availabilityZone",
    },
    // The interface belongs to the old NAT gateway, and a new gateway does not have it.
    CopiedField {
        api_version: EC2,
        kind: "EIP",
        field: "networkInterface",
    },
];

static NATIVE: Native = Native {
    kind: NativeKind::RosaCluster,
    api: &API,
    outputs: schema_of::<RosaOutputs>,
    workspace: &WORKSPACE,
};

/// The kind with one of its builders.
pub struct Rosa(pub(crate) BuilderName);

impl ClusterKind for Rosa {
    fn api(&self) -> &'static ClaimApi {
        &API
    }

    fn builder(&self) -> &'static dyn Builder {
        match self.0 {
            BuilderName::Workspace => &WORKSPACE,
            BuilderName::Native => &NATIVE,
        }
    }

    fn variants(&self) -> &'static [&'static dyn ClusterKind] {
        &[&Self(BuilderName::Workspace), &Self(BuilderName::Native)]
    }

    fn overlay(&self) -> Option<&'static str> {
        (self.0 == BuilderName::Native)
            .then_some(include_str!("../../../../compositions/rosa/native.yaml"))
    }

    fn builder_needed_by(&self, spec: &Value) -> Option<BuilderName> {
        match spec.get("adopt") {
            Some(_) => Some(BuilderName::Native),
            None => (spec["controlPlaneType"] == "Classic").then_some(BuilderName::Workspace),
        }
    }

    fn blueprint(&self) -> &'static str {
        include_str!("../../../../compositions/rosa/blueprint.yaml")
    }

    fn layout_schema(&self) -> Value {
        schema_of::<layout::Values>()
    }

    fn resolve(
        &self,
        context: &Context<'_>,
        fixed: &mut FixedValues<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Option<Layout> {
        layout::resolve(context, fixed, diagnostics)
    }

    fn samples(&self) -> &'static Samples {
        &samples::SAMPLES
    }

    fn inputs(&self) -> &'static [&'static str] {
        const { &[admin::INPUTS[0], admin::INPUTS[1], sign_on::INPUT] }
    }

    fn check_settings(&self, settings: &Settings, diagnostics: &mut Diagnostics) {
        Aws::of(settings).check(diagnostics);
    }

    fn cloud_rule_violations(&self, context: &Context<'_>) -> Vec<Diagnostic> {
        cloud_rules::violations(context)
    }

    fn displaced_defaults(&self, written: &Value, defaults: &Value) -> Vec<String> {
        adoption::displaced_defaults(written, defaults)
            .unwrap_or_else(|| defaults::displaced(written, defaults))
    }

    fn network_ranges(&self) -> Option<&'static NetworkRanges> {
        Some(&fields::NETWORK_RANGES)
    }

    fn tag_rules(&self) -> &'static TagRules {
        match self.0 {
            BuilderName::Workspace => &TAG_RULES,
            BuilderName::Native => &NATIVE_TAG_RULES,
        }
    }

    /// On ROSA only OpenShift Cluster Manager may change a cluster's identity providers.
    fn sign_on_entry(&self) -> Option<SignOnEntry> {
        Some(sign_on_variable)
    }

    fn copied_fields(&self) -> &'static [CopiedField] {
        COPIED_FIELDS
    }

    fn diagnoses(&self) -> Diagnoses {
        Diagnoses(diagnoses::DIAGNOSES)
    }

    fn rephrase(&self, advice: Advice, failure: &Failure<'_>) -> Advice {
        native::rephrase(advice, failure)
    }

    fn cloud_provider(&self) -> Option<CloudProvider> {
        Some(CloudProvider {
            package: "provider-family-aws",
            config_api_version: "aws.upbound.io/v1beta1",
        })
    }

    fn starter_claim(&self, _name: &str) -> StarterClaim {
        samples::STARTER_CLAIM
    }

    fn fake_status(&self, object: &SimulatedObject<'_>, field: &str) -> Option<String> {
        samples::fake_status(object, field)
    }

    fn assume_earlier_defaults(&self, old: &mut Value, new: &Value) {
        effects::assume_imds_v1(old, new);
    }

    fn hidden_effect(&self, edit: Edit<'_>) -> Option<Effect> {
        effects::of_imds_in_claim(edit)
    }
}

/// The value of the module's variable `sign_on`.
fn sign_on_variable(sign_on: &SignOn) -> Value {
    let Claims {
        preferred_username,
        name,
        email,
        groups,
    } = &sign_on.claims;
    let mut entry = json!({
        "name": sign_on.name,
        "issuer": sign_on.issuer,
        "client_id": sign_on.client_id,
        "extra_scopes": sign_on.extra_scopes,
        "claims": {"preferred_username": preferred_username, "name": name, "email": email, "groups": groups},
    });
    if let Some(ca) = &sign_on.ca_bundle {
        entry["ca"] = ca.as_str().into();
    }
    entry
}
