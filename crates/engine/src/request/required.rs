//! Objects that Crossplane fetches for the function.
//!
//! The function can read an object only by asking for it, so the response always lists all that the
//! reconcile has used. Each key spells out its selector, so an answer to an earlier question is
//! never taken for another's.

use std::collections::BTreeMap;

use slipway_api::settings::{ENVIRONMENT_API_VERSION, ENVIRONMENT_KIND, PROFILE_LABEL};
use slipway_wire::Reader;
use slipway_wire::proto::resource_selector::Match;
use slipway_wire::proto::{MatchLabels, Requirements, Resource, ResourceSelector, Resources};

use crate::observed::Observed;
use crate::record::ObjectRef;
use crate::secret::SecretValue;

/// The objects that a preview reads, since it has no Crossplane to fetch them.
pub trait KnownObjects {
    fn named(&self, kind: &str, namespace: Option<&str>, name: &str) -> Option<&Resource>;
    fn profiles(&self, namespace: &str) -> Vec<&Resource>;
    fn has_any_profile(&self) -> bool;
}

pub struct Required<'a> {
    /// In a preview: the objects to read in place of fetched ones, and the value of any Secret that
    /// is not among them.
    known: Option<(&'a dyn KnownObjects, &'a str)>,
    fetched: &'a BTreeMap<String, Resources>,
    reader: &'a Reader,
    asked: BTreeMap<String, ResourceSelector>,
    is_complete: bool,
}

impl<'a> Required<'a> {
    pub fn new(fetched: &'a BTreeMap<String, Resources>, reader: &'a Reader) -> Self {
        Self {
            known: None,
            fetched,
            reader,
            asked: BTreeMap::new(),
            is_complete: true,
        }
    }

    pub fn known(known: &'a dyn KnownObjects, any_secret: &'a str, reader: &'a Reader) -> Self {
        static NOTHING: BTreeMap<String, Resources> = BTreeMap::new();
        Self {
            known: Some((known, any_secret)),
            ..Self::new(&NOTHING, reader)
        }
    }

    /// Until this is true, "not found" may only mean "not fetched yet".
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    pub fn requirements(&self) -> Requirements {
        Requirements {
            resources: self.asked.clone(),
        }
    }

    pub fn named(
        &mut self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Option<Observed<'a>> {
        if let Some((known, _)) = self.known {
            return known
                .named(kind, namespace, name)
                .map(|found| Observed::read(found, self.reader));
        }
        let key = format!(
            "slipway/{api_version}/{kind}/{}/{name}",
            namespace.unwrap_or_default()
        );
        let selector = ResourceSelector {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            namespace: namespace.map(str::to_owned),
            r#match: Some(Match::MatchName(name.to_owned())),
        };
        self.ask(key, selector)
            .into_iter()
            .find(|found| found.name == name && found.namespace == namespace)
    }

    pub fn object(&mut self, object: &ObjectRef) -> Option<Observed<'a>> {
        self.named(
            &object.api_version,
            &object.kind,
            object.namespace.as_deref(),
            &object.name,
        )
    }

    /// Those that have all of `labels`, each a name and a value.
    pub fn labelled(
        &mut self,
        api_version: &str,
        kind: &str,
        labels: &[(&str, &str)],
    ) -> Vec<Observed<'a>> {
        if let Some((known, _)) = self.known {
            let found = if let [(PROFILE_LABEL, namespace)] = labels {
                known.profiles(namespace)
            } else {
                Vec::new()
            };
            return found
                .into_iter()
                .map(|found| Observed::read(found, self.reader))
                .collect();
        }
        let spelt = Vec::from_iter(
            labels
                .iter()
                .map(|(label, value)| format!("{label}={value}")),
        )
        .join(",");
        let labels = labels
            .iter()
            .map(|&(label, value)| (label.to_owned(), value.to_owned()))
            .collect();
        let selector = ResourceSelector {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            namespace: None,
            r#match: Some(Match::MatchLabels(MatchLabels { labels })),
        };
        self.ask(format!("slipway/{api_version}/{kind}/{spelt}"), selector)
    }

    /// Whether any namespace has a profile. A selector cannot ask for a label of any value, so it
    /// asks for all.
    pub fn has_any_profile(&mut self) -> bool {
        if let Some((known, _)) = self.known {
            return known.has_any_profile();
        }
        let selector = ResourceSelector {
            api_version: ENVIRONMENT_API_VERSION.to_owned(),
            kind: ENVIRONMENT_KIND.to_owned(),
            namespace: None,
            r#match: Some(Match::MatchLabels(MatchLabels::default())),
        };
        let configs = self.ask(
            format!("slipway/{ENVIRONMENT_API_VERSION}/{ENVIRONMENT_KIND}"),
            selector,
        );
        configs.iter().any(|config| {
            config
                .object
                .at(&["metadata", "labels", PROFILE_LABEL])
                .is_some()
        })
    }

    pub fn secret(&mut self, namespace: &str, name: &str, key: &str) -> SecretValue {
        let Some(secret) = self.named("v1", "Secret", Some(namespace), name) else {
            return self.known.map_or(SecretValue::NoSecret, |(_, any)| {
                SecretValue::found(any.into())
            });
        };
        secret
            .secret_data()
            .find(|(found, _)| *found == key)
            .map_or(SecretValue::NoKey, |(_, value)| SecretValue::found(value))
    }

    fn ask(&mut self, key: String, selector: ResourceSelector) -> Vec<Observed<'a>> {
        let found = self.fetched.get(&key);
        self.is_complete &= found.is_some();
        self.asked.insert(key, selector);
        found
            .into_iter()
            .flat_map(|found| &found.items)
            .map(|item| Observed::read(item, self.reader))
            .collect()
    }
}
