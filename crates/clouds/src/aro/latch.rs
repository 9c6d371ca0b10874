//! Facts about a claim that hold for good once they have held.

use slipway_api::Diagnostics;
use slipway_engine::layout::FixedValues;

/// Whether `holds` is true now or has been before. Nothing is recorded until then, so the record of
/// a cluster that asks for nothing stays as it is.
pub fn ever(
    key: &str,
    holds: bool,
    fixed_values: &mut FixedValues<'_>,
    diagnostics: &mut Diagnostics,
) -> bool {
    if holds {
        fixed_values.remember(key, &true);
    }
    holds || fixed_values.recorded(key, diagnostics) == Some(true)
}
