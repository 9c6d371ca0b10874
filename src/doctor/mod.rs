//! Checks a hub before a build finds its faults, forty minutes in.
//!
//! `survey` reads what several checks need, and works out from the Compositions and the settings what claims will
//! use. Each check then compares that with the hub. All of it goes through [`Lookup`], which cannot store anything.

mod azure;
mod crossplane;
mod finding;
mod fleet;
mod packages;
mod rbac;
mod settings;
mod state;
mod survey;
mod vault;
mod workspaces;

use slipway_clients::hub::{Error, Lookup, together};

use self::finding::Report;
pub use self::finding::{Check, Code, Finding, Severity};
use self::survey::Survey;

/// The findings of every check but those skipped, in the order of the checks.
pub async fn examine(hub: &Lookup, skipped: &[Check]) -> Vec<Finding> {
    let survey = &Survey::take(hub).await;
    let checks = Check::ALL.into_iter().filter(|check| !skipped.contains(check)).map(|check| async move {
        let mut report = Report::new(check);
        let outcome = match survey {
            Ok(survey) => run(check, survey, &mut report).await,
            Err(error) => Err(error.clone()),
        };
        match outcome {
            Ok(()) => {}
            Err(error) if error.is_forbidden() => report.add(
                Code::NotChecked,
                error,
                "run this as a hub administrator, or leave the check out with --skip",
            ),
            Err(error) => report.add(Code::NotChecked, &error, error.remedy()),
        }
        report.findings
    });
    together(checks).await.concat()
}

async fn run(check: Check, survey: &Survey<'_>, report: &mut Report) -> Result<(), Error> {
    match check {
        Check::Crossplane => crossplane::check(survey, report).await,
        Check::Packages => packages::check(survey, report).await,
        Check::Settings => settings::check(survey, report).await,
        Check::Rbac => rbac::check(survey, report).await,
        Check::Workspaces => workspaces::check(survey, report).await,
        Check::Vault => vault::check(survey, report).await,
        Check::Fleet => fleet::check(survey, report).await,
    }
}
