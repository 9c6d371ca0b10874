//! The Workspace as the builder of a cluster, on a simulated hub.

mod own_module;
mod recovery;
