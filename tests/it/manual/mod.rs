//! The manual: the reference pages that are generated from the code, the examples of the
//! guide to customising, and the links between all pages.

mod commands;
mod customising;
mod fields;
mod links;
mod page;
mod provider_fields;
mod reasons;
