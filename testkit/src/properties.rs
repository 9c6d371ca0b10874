//! The configuration of property tests.

use proptest::test_runner::{Config, RngSeed};

/// Property tests run the same cases every time. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for
/// others.
pub fn seeded(cases: u32) -> Config {
    let config = Config {
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let is_set = |name| std::env::var_os(name).is_some();
    Config {
        cases: if is_set("PROPTEST_CASES") {
            config.cases
        } else {
            cases
        },
        rng_seed: if is_set("PROPTEST_RNG_SEED") {
            config.rng_seed
        } else {
            RngSeed::Fixed(1)
        },
        ..config
    }
}
