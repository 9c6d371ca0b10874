//! What an object's management and deletion policies allow.

use slipway_api::Reason;
use slipway_api::provider::{DeletionPolicy, ManagedSpec, ManagementAction};

use super::Error;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Policy {
    pub create: bool,
    pub update: bool,
    pub delete: bool,
}

impl Policy {
    /// The caller has already treated an empty list as a pause.
    pub fn of(spec: &ManagedSpec) -> Result<Self, Error> {
        let names = |action| spec.management_policies.contains(&action);
        if spec.management_policies == [ManagementAction::All] {
            return Ok(Self { create: true, update: true, delete: spec.deletion_policy == DeletionPolicy::Delete });
        }
        if names(ManagementAction::All) || !names(ManagementAction::Observe) {
            let message = r#"spec.managementPolicies must be ["*"], empty, or a list of actions that includes Observe"#;
            return Err(Error::failed(Reason::InvalidManagementPolicies, message));
        }
        // As in Crossplane, an explicit list overrides the deletion policy.
        Ok(Self {
            create: names(ManagementAction::Create),
            update: names(ManagementAction::Update),
            delete: names(ManagementAction::Delete),
        })
    }

    pub fn is_observe_only(self) -> bool {
        !(self.create || self.update || self.delete)
    }
}

#[cfg(test)]
mod tests {
    use ManagementAction::*;

    use super::*;

    fn allowed(actions: &[ManagementAction], deletion_policy: DeletionPolicy) -> Option<[bool; 3]> {
        let spec = ManagedSpec { management_policies: actions.into(), deletion_policy, ..ManagedSpec::default() };
        Policy::of(&spec).ok().map(|policy| [policy.create, policy.update, policy.delete])
    }

    #[test]
    fn the_deletion_policy_counts_only_beside_the_wildcard() {
        assert_eq!(allowed(&[All], DeletionPolicy::Delete), Some([true, true, true]));
        assert_eq!(allowed(&[All], DeletionPolicy::Orphan), Some([true, true, false]));
        assert_eq!(allowed(&[Observe, Delete], DeletionPolicy::Orphan), Some([false, false, true]));
        assert_eq!(allowed(&[Observe, Create, LateInitialize], DeletionPolicy::Delete), Some([true, false, false]));
    }

    #[test]
    fn a_list_needs_observe_and_cannot_hold_the_wildcard() {
        assert_eq!(allowed(&[Create, Delete], DeletionPolicy::Delete), None);
        assert_eq!(allowed(&[All, Observe], DeletionPolicy::Delete), None);
    }
}
