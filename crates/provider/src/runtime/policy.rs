//! What an object's management and deletion policies allow.

use serde_json::json;
use slipway_api::provider::{ManagedSpec, ManagementAction};
use slipway_api::{Reason, orphans};

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Policy {
    pub create: bool,
    pub update: bool,
    pub delete: bool,
}

impl Policy {
    /// An empty list is an error here. The caller must first treat it as a pause.
    pub fn of(spec: &ManagedSpec) -> Result<Self, Error> {
        let lists = |action| spec.management_policies.contains(&action);
        let allows_all = spec.management_policies == [ManagementAction::All];
        if !allows_all && (lists(ManagementAction::All) || !lists(ManagementAction::Observe)) {
            let message = r#"spec.managementPolicies must be ["*"], empty, or a list of actions that includes Observe"#;
            return Err(Error::failed(Reason::InvalidManagementPolicies, message));
        }
        Ok(Self {
            create: allows_all || lists(ManagementAction::Create),
            update: allows_all || lists(ManagementAction::Update),
            delete: !orphans(
                &json!(spec.deletion_policy),
                &json!(spec.management_policies),
            ),
        })
    }

    pub fn is_observe_only(self) -> bool {
        !(self.create || self.update || self.delete)
    }
}

#[cfg(test)]
mod tests {
    use ManagementAction::*;
    use slipway_api::provider::DeletionPolicy;

    use super::*;

    fn allowed(actions: &[ManagementAction], deletion_policy: DeletionPolicy) -> Option<[bool; 3]> {
        let spec = ManagedSpec {
            management_policies: actions.into(),
            deletion_policy,
            ..ManagedSpec::default()
        };
        Policy::of(&spec)
            .ok()
            .map(|policy| [policy.create, policy.update, policy.delete])
    }

    #[test]
    fn the_deletion_policy_counts_only_beside_the_wildcard() {
        assert_eq!(
            allowed(&[All], DeletionPolicy::Delete),
            Some([true, true, true])
        );
        assert_eq!(
            allowed(&[All], DeletionPolicy::Orphan),
            Some([true, true, false])
        );
        assert_eq!(
            allowed(&[Observe, Delete], DeletionPolicy::Orphan),
            Some([false, false, true])
        );
        assert_eq!(
            allowed(&[Observe, Create, LateInitialize], DeletionPolicy::Delete),
            Some([true, false, false])
        );
    }

    #[test]
    fn a_list_needs_observe_and_cannot_hold_the_wildcard() {
        assert_eq!(allowed(&[Create, Delete], DeletionPolicy::Delete), None);
        assert_eq!(allowed(&[All, Observe], DeletionPolicy::Delete), None);
    }
}
