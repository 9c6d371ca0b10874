//! The admin of a ROSA cluster.
//!
//! The cluster manager gets only a password's hash, and gives nothing back. So a password is stored
//! in the connection Secret, under keys of its own, before it is sent. It moves to `password` once
//! the cluster is known to have it. If there is no such password, because the cluster is adopted or
//! the Secret is lost, the cluster gets a further admin and keeps its own.

use secrecy::ExposeSecret;

use super::{Cx, spec};
use crate::cloud::CloudError;
use crate::cloud::cluster_manager::{Admin, Cluster, ClusterManager};
use crate::cloud::password::{self, new_password, random_text};
use crate::kinds::cluster::{Connection, Problem, owner, remember, secret_text};

const FIRST_ADMIN: &str = "cluster-admin";
const NEXT_USERNAME: &str = "nextUsername";
const NEXT_PASSWORD: &str = "nextPassword";
/// A random mark, which the cluster has too if it was created with the next password.
const NEXT_MARK: &str = "nextMark";
/// Keeps a Secret that an earlier cluster has left from passing for this one's.
const CLUSTER_ID: &str = "clusterID";

/// The name of the further admin, and of its identity provider. No other owner has the same.
pub(super) fn added_username(cx: &Cx) -> String {
    password::added_username(&owner(cx))
}

/// Removes the further admin, and those that rotations have put in its place.
pub(super) async fn remove_added(
    cx: &Cx,
    manager: &impl ClusterManager,
    cluster: &str,
) -> Result<(), CloudError> {
    manager.remove_admin(cluster, &added_username(cx)).await?;
    let prefix = password::rotated_username_prefix(&owner(cx));
    let is_rotated = |username: &str| username.starts_with(&prefix);
    manager.remove_admins(cluster, &is_rotated).await
}

/// Stores the admin that the cluster is about to be created with, and gives it with its mark.
pub(super) async fn prepare_first(cx: &Cx) -> Result<(Admin, String), Problem> {
    let mut connection = Connection::read(cx).await?;
    let mut supplied = None;
    if let Some(refs) = &spec(cx).admin {
        let username = secret_text(cx, &refs.username_ref, "admin").await?;
        let password = secret_text(cx, &refs.password_ref, "admin").await?;
        supplied = Some((username, password))
            .filter(|(username, password)| !username.is_empty() && !password.is_empty());
    }
    let stored = connection
        .get(NEXT_USERNAME)
        .zip(connection.get(NEXT_PASSWORD));
    let stored = stored.map(|(username, password)| (username.to_owned(), password.to_owned()));
    let (username, password) = match supplied.or_else(|| stored.clone()) {
        Some(admin) => admin,
        None => (FIRST_ADMIN.to_owned(), new_password()?),
    };
    // An earlier request may still arrive, so another password must have another mark.
    let is_same = stored.is_some_and(|stored| (&stored.0, &stored.1) == (&username, &password));
    let mark = connection
        .get(NEXT_MARK)
        .filter(|_| is_same)
        .map_or_else(random_text, |mark| Ok(mark.to_owned()))?;
    connection
        .store(
            cx,
            &[
                (NEXT_USERNAME, Some(&username)),
                (NEXT_PASSWORD, Some(&password)),
                (NEXT_MARK, Some(&mark)),
            ],
        )
        .await?;
    Ok((
        Admin {
            username,
            password: password.into(),
        },
        mark,
    ))
}

/// Brings the Secret up to date with the cluster. Gives whether it has an admin's login.
pub(super) async fn publish(cx: &Cx, cluster: &Cluster) -> Result<bool, Problem> {
    let mut connection = Connection::read(cx).await?;
    let has_login = |connection: &Connection| {
        connection.get(CLUSTER_ID) == Some(&cluster.id)
            && [Connection::USERNAME, Connection::PASSWORD]
                .iter()
                .all(|key| connection.get(key).is_some())
    };
    if !has_login(&connection)
        && cluster.admin_mark.is_some()
        && connection.get(NEXT_MARK) == cluster.admin_mark.as_deref()
    {
        promote(cx, &mut connection, cluster).await?;
    }
    if !has_login(&connection) {
        return Ok(false);
    }
    let urls = [
        (Connection::API_URL, &cluster.api_url),
        (Connection::CONSOLE_URL, &cluster.console_url),
    ];
    let known_urls = urls
        .into_iter()
        .filter(|(_, url)| url.is_some())
        .map(|(key, url)| (key, url.as_deref()));
    connection.store(cx, &Vec::from_iter(known_urls)).await?;
    Ok(true)
}

/// Gives the cluster a further admin, whose login goes into the Secret.
pub(super) async fn add(
    cx: &mut Cx,
    manager: &impl ClusterManager,
    cluster: &Cluster,
) -> Result<(), Problem> {
    let (mut connection, username) = (Connection::read(cx).await?, added_username(cx));
    let stored = connection
        .get(NEXT_PASSWORD)
        .filter(|_| connection.get(NEXT_USERNAME) == Some(&username));
    let password = stored.map_or_else(new_password, |password| Ok(password.to_owned()))?;
    let admin = Admin {
        username,
        password: password.into(),
    };
    let next = [
        (NEXT_USERNAME, Some(admin.username.as_str())),
        (NEXT_PASSWORD, Some(admin.password.expose_secret())),
        (NEXT_MARK, None),
    ];
    connection.store(cx, &next).await?;
    remember(cx, |known| known.cloud.has_added_admin = true).await?;
    manager.set_admin(&cluster.id, &admin).await?;
    promote(cx, &mut connection, cluster).await
}

async fn promote(cx: &Cx, connection: &mut Connection, cluster: &Cluster) -> Result<(), Problem> {
    let [username, password] =
        [NEXT_USERNAME, NEXT_PASSWORD].map(|key| connection.get(key).map(str::to_owned));
    let changes = [
        (Connection::USERNAME, username.as_deref()),
        (Connection::PASSWORD, password.as_deref()),
        (CLUSTER_ID, Some(&cluster.id)),
        (NEXT_USERNAME, None),
        (NEXT_PASSWORD, None),
        (NEXT_MARK, None),
    ];
    connection.store(cx, &changes).await
}
