//! Access without the admin password: `ClusterAccess` and sign-on.

mod grants;
mod limits;
mod sign_on;
