//! Running the tests together with those that need servers.

use std::process::Command;
use std::thread;

use anyhow::{Result, ensure};

use crate::{cargo, package, supplied, tools};

/// Suites that do one thing at a time and often wait. The test harness would leave cores idle
/// during them, so a whole run gives each group a process of its own, beside all other tests.
const GROUPS: [&[&str]; 3] = [
    LONGEST,
    &["fleet::", "provider::"],
    &["journey::", "lifecycle::every_scenario"],
];

/// This group is one long chain of steps. The others give way to it, or it would end alone, with
/// idle cores.
const LONGEST: &[&str] = &["recovery::"];

/// Dozens of Go programs run at once. With these settings each spends less CPU on collecting
/// garbage and on idle threads.
const GO_SETTINGS: [(&str, &str); 2] = [("GOGC", "400"), ("GOMAXPROCS", "1")];

pub fn run(args: &[&str]) -> Result<()> {
    tools::require_all(&tools::ALL)?;
    package::prepare_for_tests()?;
    cargo::build_programs()?;
    let outcome = if args.is_empty() {
        run_all()
    } else {
        cargo::run(&mut command(args)?)
    };
    for need in supplied::missing() {
        eprintln!("Not run without {}: {}", need.name, need.tests.join(", "));
    }
    outcome
}

fn run_all() -> Result<()> {
    cargo::run(cargo::command().args(["test", "--no-run"]))?;
    let mut others = command(&[])?;
    let mut runs = Vec::new();
    for filters in GROUPS {
        others.args(filters.iter().flat_map(|filter| ["--skip", filter]));
        let mut group = command(&[])?;
        group.args(filters);
        if filters != LONGEST {
            group = cargo::niced(&group);
        }
        runs.push((filters.join(" and "), group));
    }
    runs.push(("the other suites".to_owned(), cargo::niced(&others)));

    let threads: Vec<_> = runs
        .into_iter()
        .map(|(name, mut run)| (name, thread::spawn(move || cargo::run(&mut run))))
        .collect();
    let mut failed = Vec::new();
    for (name, thread) in threads {
        if !matches!(thread.join(), Ok(Ok(()))) {
            failed.push(name);
        }
    }
    ensure!(
        failed.is_empty(),
        "tests failed in {}",
        failed.join(", and in ")
    );
    Ok(())
}

/// `cargo test ARGS…` with the ignored tests, except those that need what nobody has supplied.
fn command(args: &[&str]) -> Result<Command> {
    let mut cargo = cargo::test()?;
    cargo.envs(GO_SETTINGS).arg("--no-fail-fast").args(args);
    if !args.contains(&"--") {
        cargo.arg("--");
    }
    cargo.arg("--include-ignored");
    for test in supplied::missing().iter().flat_map(|need| need.tests) {
        cargo.args(["--skip", test]);
    }
    Ok(cargo)
}
