//! Scenarios that share one hub, because a hub takes most of a minute to start.

use std::time::Instant;

use anyhow::Result;
use futures::future::{LocalBoxFuture, join_all};
use testkit::tools;
use tokio::sync::Mutex;

/// Held by a test whose hub has many clusters. Two such hubs would slow each other past their deadlines.
pub static BUSY_HUB: Mutex<()> = Mutex::const_new(());

/// A name, and the work.
pub type Scenario<'a> = (&'static str, LocalBoxFuture<'a, Result<()>>);

/// A list of scenarios, each named after the call that makes it.
macro_rules! scenarios {
    ($($module:ident::$name:ident $arguments:tt),* $(,)?) => {
        vec![$((
            concat!(stringify!($module), "::", stringify!($name), stringify!($arguments)),
            futures::FutureExt::boxed_local($module::$name $arguments),
        )),*]
    };
}
pub(crate) use scenarios;

/// Runs the scenarios side by side, and returns the names of those that failed.
///
/// Each result is printed as soon as it is known, because the test harness reports only the whole
/// test.
pub async fn run_all(scenarios: Vec<Scenario<'_>>) -> Vec<&'static str> {
    let runs = scenarios.into_iter().map(|(name, scenario)| async move {
        let started = Instant::now();
        let outcome = scenario.await;
        let verdict = match &outcome {
            Ok(()) => "ok".to_owned(),
            Err(error) => format!("FAILED: {error:#}"),
        };
        tools::note(&format!(
            "scenario {name}, after {:.0?} ... {verdict}",
            started.elapsed()
        ));
        outcome.is_err().then_some(name)
    });
    join_all(runs).await.into_iter().flatten().collect()
}
