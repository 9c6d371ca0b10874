//! Looks for secrets wherever they must not be.

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use testkit::kube::Ref;
use testkit::world::World;

/// Searches every version of every object but the data of Secrets, all events, and the logs.
pub async fn nothing_shows(world: &World, secrets: &[String]) -> Result<()> {
    let mut places = Vec::new();
    let mut in_secrets = String::new();
    for change in world.mirror.history() {
        let mut object = (*change.object).clone();
        if object["kind"] == "Secret" {
            in_secrets.push_str(&object["data"].take().to_string());
        }
        places.push((Ref::of(&object).to_string(), object.to_string()));
    }
    let events = world.kube.list("v1", "Event").await?;
    ensure!(!events.is_empty(), "there are no events to search");
    places.extend(
        events
            .iter()
            .map(|event| (Ref::of(event).to_string(), event.to_string())),
    );
    places.extend(
        world
            .processes()
            .map(|process| (format!("the log of {}", process.name()), process.logs())),
    );

    let forms: Vec<_> = secrets
        .iter()
        .flat_map(|secret| [secret.clone(), BASE64_STANDARD.encode(secret)])
        .collect();
    ensure!(
        forms.iter().any(|form| in_secrets.contains(form)),
        "the search misses secrets even where they belong"
    );
    for (place, contents) in &places {
        for form in &forms {
            ensure!(
                !contents.contains(form),
                "{place} shows the test's secret {form}"
            );
        }
    }
    Ok(())
}
