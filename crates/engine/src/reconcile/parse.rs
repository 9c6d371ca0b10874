//! Step 1: reads the claim's spec, the Composition's Input and the settings.

use std::sync::Arc;

use serde_json::Value;
use slipway_api::Diagnostic;
use slipway_api::composite::ClaimRef;
use slipway_api::input::Input;
use slipway_api::names::{is_dns_subdomain, is_plain_segment};
use slipway_blueprint::Blueprint;

use crate::kind::ClusterKind;
use crate::request::{Layers, Merged, Request, Stop};
use crate::secret::SecretValue;

/// What the tenant and the platform have written, without the parts that do not fit their schemas.
pub struct Parsed<'a> {
    pub kind: &'static dyn ClusterKind,
    pub claim: ClaimRef<'a>,
    pub spec: Value,
    /// It is without its settings.
    pub input: Input,
    pub settings: Merged,
    /// Whether a profile names the claim's namespace, even an empty one.
    pub is_named_by_profile: bool,
    pub tenant_secret: TenantSecret<'a>,
}

#[derive(Default)]
pub struct TenantSecret<'a> {
    pub value: SecretValue,
    pub resource_version: Option<&'a str>,
}

pub fn parse<'a>(
    request: &mut Request<'a>,
    errors: &mut Vec<Diagnostic>,
) -> Result<Parsed<'a>, Stop> {
    let kind = request.kind()?;
    let claim = request.composite.claim()?;
    // All that a settled cluster needs is asked for at once, so that Crossplane calls only twice.
    let layers = Layers::ask(&mut request.required, claim.namespace);
    let mut spec = match request.composite.claim_spec() {
        Ok(spec) => spec,
        // Even a claim that is too large to read waits for the settings, by which a role may have
        // been revoked.
        Err(error) => {
            request.ensure_fetched()?;
            blueprint_of(request, kind)?;
            return Err(error.into());
        }
    };
    kind.api().spec_shape.conform(&mut spec, "spec", errors);
    let tenant_secret = tenant_secret(request, &spec[kind.api().secret_field], claim);
    request.ensure_fetched()?;

    let mut input = request.input(errors)?;
    let settings = layers.merge(request.engine, input.settings.take(), errors);
    Ok(Parsed {
        kind,
        claim,
        spec,
        input,
        settings,
        is_named_by_profile: layers.is_named_by_profile(),
        tenant_secret,
    })
}

/// The Input's blueprint, for a reconcile that ends before the builder is chosen.
pub fn blueprint_of(request: &Request<'_>, kind: &dyn ClusterKind) -> Result<Arc<Blueprint>, Stop> {
    let mut errors = Vec::new();
    let input = Input {
        settings: None,
        ..request.input(&mut errors)?
    };
    compile(request, kind, input, &mut errors)
}

/// If there is no blueprint, the refusal takes over the earlier `errors`.
pub fn compile(
    request: &Request<'_>,
    kind: &dyn ClusterKind,
    input: Input,
    errors: &mut Vec<Diagnostic>,
) -> Result<Arc<Blueprint>, Stop> {
    let compiled = request.engine.blueprint(kind, input);
    compiled.map_err(|more| Stop::Refuse(errors.drain(..).chain(more).collect()))
}

/// A tenant's Secret is only ever read from the claim's own namespace.
fn tenant_secret<'a>(
    request: &mut Request<'a>,
    reference: &Value,
    claim: ClaimRef<'_>,
) -> TenantSecret<'a> {
    let (Some(name), Some(key)) = (reference["secretName"].as_str(), reference["key"].as_str())
    else {
        return TenantSecret::default();
    };
    if !is_dns_subdomain(name) || !is_plain_segment(key) {
        return TenantSecret::default();
    }
    let secret = request
        .required
        .named("v1", "Secret", Some(claim.namespace), name);
    TenantSecret {
        value: request.required.secret(claim.namespace, name, key),
        resource_version: secret
            .and_then(|secret| secret.text_at(&["metadata", "resourceVersion"])),
    }
}
