//! What the paths of a blueprint may name.

use slipway_api::shape::Shape;

use super::Schema;

#[derive(Clone)]
pub struct Vocabulary {
    pub claim: Shape,
    pub settings: Shape,
    pub layout: Shape,
    pub identity: Shape,
    pub inputs: &'static [&'static str],
    /// Entry names that the caller keeps for objects of its own.
    pub reserved: &'static [&'static str],
    /// A name that stands for another entry, and that entry's own name.
    pub alias: Option<(&'static str, &'static str)>,
}

impl Vocabulary {
    /// The entry that a name stands for.
    pub(super) fn entry_named<'a>(&self, name: &'a str) -> &'a str {
        match self.alias {
            Some((alias, entry)) if alias == name => entry,
            _ => name,
        }
    }

    /// The same, with `claim.spec.parameters` as the Input declares them.
    pub(super) fn with_parameters(&self, schema: Option<&Schema>) -> Self {
        let mut vocabulary = self.clone();
        if let (Some(schema), Shape::Object { fields, .. }) = (schema, &mut vocabulary.claim)
            && let Some(Shape::Object { fields, .. }) = fields.get_mut("spec")
        {
            fields.insert("parameters".to_owned(), schema.shape());
        }
        vocabulary
    }
}
