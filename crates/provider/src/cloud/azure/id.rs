//! The resource id of an ARO cluster.

use std::fmt;

use super::PROVIDER;

const TYPE: &str = "openShiftClusters";

#[derive(Clone, Debug)]
pub(crate) struct ClusterId {
    pub subscription: String,
    pub resource_group: String,
    pub name: String,
}

impl ClusterId {
    pub fn parse(text: &str) -> Option<Self> {
        let parts: Vec<&str> = text.split('/').collect();
        let ["", _, subscription, _, resource_group, _, _, _, name] = parts[..] else {
            return None;
        };
        let id = Self {
            subscription: subscription.into(),
            resource_group: resource_group.into(),
            name: name.into(),
        };
        let is_plain = |part: &str| !part.trim_matches('.').is_empty();
        (id.is(text) && id.segments().all(is_plain)).then_some(id)
    }

    /// Azure ignores the case of an id.
    pub fn is(&self, text: &str) -> bool {
        self.to_string().eq_ignore_ascii_case(text)
    }

    pub(super) fn segments(&self) -> impl Iterator<Item = &str> {
        let Self {
            subscription,
            resource_group,
            name,
        } = self;
        [
            "subscriptions",
            subscription,
            "resourceGroups",
            resource_group,
            "providers",
            PROVIDER,
            TYPE,
            name,
        ]
        .into_iter()
    }
}

impl fmt::Display for ClusterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.segments()
            .try_for_each(|segment| write!(f, "/{segment}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_id_of_a_cluster_is_read() {
        let id = "/subscriptions/s/resourcegroups/g/providers/microsoft.redhatopenshift/openshiftclusters/c";
        assert_eq!(ClusterId::parse(id).map(|id| id.name).as_deref(), Some("c"));
        for other in [
            format!("{id}/x"),
            id.replace("/g/", "/../"),
            id.replace("openshiftclusters", "other"),
            String::new(),
        ] {
            assert!(ClusterId::parse(&other).is_none(), "{other}");
        }
    }
}
