//! Fake values in the form of real ones, so that a template which cuts or joins them shows what it
//! would give.

use serde_json::Value;
use slipway_clouds::KINDS;
use slipway_engine::ClusterKind;
use slipway_engine::kind::SimulatedObject;

/// This is no valid version, because a plan must not judge an upgrade by a version that it made up.
const VERSION: &str = "4.x.y-fake";

/// The value at a `path` of the object's status.
///
/// The claim's own `kind` is asked first. The others are asked too, because a blueprint may compose
/// any cloud's objects.
pub fn status(
    kind: Option<&'static dyn ClusterKind>,
    object: &SimulatedObject<'_>,
    path: &[String],
) -> Value {
    let (key, field) = (object.key, path.last().map_or("value", String::as_str));
    if let Some(text) = kind
        .into_iter()
        .chain(KINDS)
        .find_map(|kind| kind.fake_status(object, field))
    {
        return text.into();
    }
    let ends_with = |endings: &[&str]| {
        endings
            .iter()
            .any(|ending| field.to_lowercase().ends_with(ending))
    };
    let text = match field {
        "usable" => return true.into(),
        "version" if object.kind == "VaultPublication" => return 1.into(),
        "version" | "workerVersion" => VERSION.to_owned(),
        _ if ends_with(&["url", "uri"]) => {
            format!("https://fake-{}.example.com/", key.replace('.', "-"))
        }
        // This range of addresses is reserved for documentation.
        _ if ends_with(&["ip", "ipaddress"]) => format!("192.0.2.{}", field.len()),
        _ if ends_with(&["fqdn", "dnsname", "hostname"]) => {
            format!("fake-{}.example.com", key.replace('.', "-"))
        }
        _ => format!("fake-{field}-of-{key}"),
    };
    text.into()
}
