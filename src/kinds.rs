//! The kinds of claim that the command knows, by their names.

use slipway_api::access;
use slipway_api::claim::ClaimApi;
use slipway_clouds::KINDS;
use slipway_engine::ClusterKind;

pub fn by_slug(slug: &str) -> Option<&'static dyn ClusterKind> {
    KINDS.into_iter().find(|kind| kind.api().slug == slug)
}

/// The `kind` of each cluster's claim, and `ClusterAccess`.
pub fn claim_kinds() -> impl Iterator<Item = &'static str> {
    KINDS
        .into_iter()
        .map(|kind| kind.api().kind)
        .chain([access::KIND])
}

/// One text for each kind of cluster, joined as in "aro/NAME or rosa/NAME".
pub fn alternatives(text: impl Fn(&ClaimApi) -> String) -> String {
    KINDS.map(|kind| text(kind.api())).join(" or ")
}
