//! A secret or a module for a template, which either replaces or keeps what an existing object has.

/// Has no `Debug`, because most of these are secrets.
#[derive(Clone)]
pub enum DesiredValue {
    /// Written whether or not the resource exists.
    New(String),
    /// A resource that exists keeps what it has. A new one gets this value, or waits if there is
    /// none.
    Keep(Option<String>),
}
