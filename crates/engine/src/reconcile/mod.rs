//! The reconcile of a cluster's claim, as a pipeline. Each step has a file of its name.
//!
//! 1. `parse`, `existing`, `claim`, `checks` and `resolve` work out what the cluster should be.
//!    `decide` runs these five, and collects their errors so that one refusal lists as many as it
//!    can.
//! 2. `place` matches the wanted objects with the existing ones. It uses `slot`, `ownership`,
//!    `usage` and `removal`. `safeguards` then checks that nothing would be lost.
//! 3. `write` renders the objects, and `report` writes the status and the conditions.
//!
//! Before `resolve`, `schedule` decides all that depends on the time, with `upgrade`, `sleep` and
//! `expiry`. Once a cluster has reached its end date, `ending` answers straight after `existing`.
//!
//! Several steps use `exchange`, through which the provider copies the record to Vault. It also
//! brings a range from the address pool for `addresses`, and a lost hub's ids for `taking_up`.
//!
//! A step that cannot go on returns a `Stop`. `hold` then gives an answer that changes no object,
//! unless `revocation` finds a role that must still be taken away. `preview` serves the command:
//! it decides, places and safeguards in the same way, but writes every object at once and reports
//! no status.

mod addresses;
mod builder_choice;
mod checks;
mod claim;
mod confirmation;
mod copied;
mod decide;
mod deletion;
mod ending;
mod exchange;
mod existing;
mod expiry;
mod hold;
mod leftovers;
mod ownership;
mod parse;
mod place;
mod preview;
mod removal;
mod report;
mod resolve;
mod retagging;
mod revocation;
mod safeguards;
mod schedule;
mod sleep;
mod slot;
mod stage;
mod taking_up;
mod upgrade;
mod usage;
mod write;

pub use self::confirmation::CONFIRM_ANNOTATION;
pub use self::hold::refused;
pub use self::preview::{NewObject, Preview, PreviewOptions};
pub use self::resolve::Leniency;
use self::resolve::Mode;
use crate::request::{Request, Stop};
use crate::response::{self, Answer};

pub fn answer(request: &mut Request<'_>) -> Answer {
    match compose(request) {
        Ok(answer) => within_size(request, answer),
        Err(Stop::Fetch) => within_size(request, hold::postponed(request)),
        Err(Stop::Refuse(errors)) => revocation::refused_but_revoking(request, errors),
    }
}

fn compose(request: &mut Request<'_>) -> Result<Answer, Stop> {
    let found = decide::find(request)?;
    if let Some(answer) = ending::answer(request, &found.parsed.spec, &found.existing)? {
        return Ok(answer);
    }
    let (decision, mut inventory, mut draft) = decide::decide(request, found, Mode::Live)?;
    let scope = decision.scope();
    let expansion = decision.claim.blueprint.expand(&scope)?;
    let placement = place::place(
        request,
        &decision,
        &expansion,
        &mut inventory,
        &draft.record,
    )?;
    draft.copy.objects = decision
        .exchange
        .objects(placement.inventory, &decision.confirmation);
    safeguards::check(request, &decision, &placement, &mut draft)?;
    let renderer = placement.renderer(&scope, &placement.objects);
    let written = write::write(request, &decision, &placement, &renderer, &mut draft)?;
    Ok(report::report(
        request, &decision, &placement, &renderer, written, draft,
    )?)
}

fn within_size(request: &Request<'_>, answer: Answer) -> Answer {
    match response::check_size(&answer.response) {
        Ok(()) => answer,
        Err(error) => refused(request, vec![error]),
    }
}
