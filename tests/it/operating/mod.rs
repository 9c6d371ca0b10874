//! The commands that talk to a hub, as the real binary against real servers.

pub mod command;
