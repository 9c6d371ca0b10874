//! The manual: the reference pages that are generated from the code, and the links between all
//! pages.

mod commands;
mod fields;
mod links;
mod page;
mod provider_fields;
mod reasons;
