//! All integration tests, in one binary.
//!
//! A test that needs a server or another program is marked `#[ignore]`. `cargo xtask test` installs what they need,
//! and runs them too.

mod access;
mod campaign;
mod cli;
mod compose;
mod crossplane;
mod examples;
mod fleet;
mod function;
mod harness;
mod journey;
mod lifecycle;
mod manual;
mod modules;
mod operating;
mod package;
mod platform;
mod provider;
mod recovery;
mod rosa;
mod scenario;
mod stand_ins;
mod wire;
mod xrds;

static BUILT: std::sync::LazyLock<testkit::world::Programs<'_>> =
    std::sync::LazyLock::new(|| testkit::world::Programs {
        function: testkit::repo::program("function-slipway"),
        provider: testkit::repo::program("provider-slipway"),
    });

/// Property tests run the same cases every time. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for others.
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    let config = Config { failure_persistence: None, max_shrink_iters: 200, ..Config::default() };
    let is_set = |name| std::env::var_os(name).is_some();
    Config {
        cases: if is_set("PROPTEST_CASES") { config.cases } else { cases },
        rng_seed: if is_set("PROPTEST_RNG_SEED") { config.rng_seed } else { RngSeed::Fixed(1) },
        ..config
    }
}
