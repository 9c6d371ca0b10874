//! Lets a network resource be made again after it was deleted outside Slipway.
//!
//! The cloud's provider copies what the cloud reports into an object's spec, and would ask for a
//! new resource with those values. It takes an empty text for no value, and does not copy over it.

use serde_json::json;
use slipway_api::merge;
use slipway_wire as wire;

use crate::kind::CopiedField;
use crate::observed::Observed;

/// `desired`, with the copied fields emptied for as long as the object fails. Afterwards its
/// provider fills them again.
pub fn emptied(desired: Vec<u8>, observed: &Observed<'_>, fields: &[CopiedField]) -> Vec<u8> {
    let is_in_the_way = |copied: &&CopiedField| {
        observed.reports_failure
            && (observed.api_version, observed.kind) == (copied.api_version, copied.kind)
            && observed
                .object
                .at(&["spec", "forProvider", copied.field])
                .is_some()
    };
    let Some(CopiedField { field, .. }) = fields.iter().find(is_in_the_way) else {
        return desired;
    };
    let Ok(mut object) = wire::decode(&desired) else {
        return desired;
    };
    // A platform's own blueprint may set the field.
    if object["spec"]["forProvider"][field].is_null() {
        merge(&mut object, json!({"spec": {"forProvider": {*field: ""}}}));
    }
    wire::encode(&object)
}
