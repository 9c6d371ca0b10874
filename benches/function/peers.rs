//! Inputs with which the peers give the objects that we give.
//!
//! They get the objects ready-made, with no patch, check or gate to work out, which is the least
//! that they can cost.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::requests::Objects;

pub fn patch_and_transform(objects: &Objects) -> Value {
    let resources = objects
        .iter()
        .map(|(key, object)| json!({"name": key, "base": object}));
    json!({"apiVersion": "pt.fn.crossplane.io/v1beta1", "kind": "Resources", "resources": Vec::from_iter(resources)})
}

pub fn go_templating(objects: &Objects) -> Value {
    let documents = objects.iter().map(|(key, object)| {
        let mut object = object.clone();
        object["metadata"]["annotations"]["gotemplating.fn.crossplane.io/composition-resource-name"] =
            key.as_str().into();
        format!("---\n{}\n", object.to_string().replace("{{", r#"{{"{{"}}"#))
    });
    let inline = json!({"template": String::from_iter(documents)});
    json!({"apiVersion": "gotemplating.fn.crossplane.io/v1beta1", "kind": "GoTemplate", "source": "Inline", "inline": inline})
}

pub fn check_same(peer: &str, theirs: &Objects, ours: &Objects) -> Result<()> {
    ensure!(
        theirs.keys().eq(ours.keys()),
        "{peer} gave {} objects, and we {}",
        theirs.len(),
        ours.len()
    );
    for (key, object) in theirs {
        let mut object = object.clone();
        // What is left where the key's annotation was.
        if let Some(metadata) = object["metadata"].as_object_mut() {
            metadata.retain(|_, value| *value != json!({}));
        }
        ensure!(object == ours[key], "{peer} gave another {key}: {object}");
    }
    Ok(())
}
