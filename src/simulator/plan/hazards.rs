//! Changes that may make Argo CD delete an object, although both sides have the object.

use super::Consequence::Destroys;
use super::{Change, Sides};
use crate::simulator::claim::sync_options;
use crate::simulator::{Claim, Link, Located};

pub fn of_claim(sides: &Sides<'_>, old: &Claim, new: &Claim) -> Vec<Change> {
    let own = of_object("it", &old.source, &new.source);
    // Argo CD heeds the first option when it prunes, and the second when the Application itself is
    // deleted.
    let is_kept = |namespace: &&Located| {
        ["Prune=false", "Delete=false"]
            .iter()
            .all(|it| sync_options(&namespace.document.value).contains(it))
    };
    let namespace = sides
        .old
        .sources
        .namespaces
        .get(&old.namespace)
        .filter(|it| !is_kept(it));
    let with_namespace =
        namespace.and_then(
            |was| match sides.new.sources.namespaces.get(&new.namespace) {
                Some(is) => of_object("its Namespace", was, is),
                None => Some(Change::of_claim(
                    Destroys,
                    "Its Namespace is gone, and deleting that deletes the claim.",
                )),
            },
        );
    Vec::from_iter(own.or(with_namespace))
}

/// An object that gains a further Application loses nothing.
pub fn of_object(what: &str, old: &Located, new: &Located) -> Option<Change> {
    let lost = old
        .deployed_by
        .iter()
        .find(|link| !new.deployed_by.contains(link))?;
    let title = &lost.title;
    let Some(difference) = new
        .deployed_by
        .iter()
        .find(|link| link.title == *title)
        .map(|link| lost.difference(link))
    else {
        return Some(Change::of_claim(
            Destroys,
            format!("The {title} no longer deploys {what}, so Argo CD may prune that."),
        ));
    };
    let why =
        format!("The {title} no longer has the same {difference}, so Argo CD may prune {what}.");
    // A change to the Application itself is allowed once, by its name, for all that it deploys.
    let allowed_as = (difference != Link::PLACE)
        .then(|| format!("argoproj.io/{}", title.replacen(' ', "/", 1)).to_lowercase());
    Some(Change {
        allowed_as,
        ..Change::of_claim(Destroys, why)
    })
}
