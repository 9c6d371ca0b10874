//! Access without the admin password, on the claim's side: `ClusterAccess`, sign-on and the
//! connection contract.

mod api;
pub mod contract;
mod grants;
mod limits;
mod rig;
mod sign_on;
