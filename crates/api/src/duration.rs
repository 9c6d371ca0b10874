//! Lengths of time, as claims, settings and flags write them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

/// Reads `500ms`, `1h30m`, `90d` and the like. A day has 24 hours. A length must be greater than
/// zero.
pub fn parse(text: &str) -> Option<Duration> {
    let span: Span = text.parse().ok()?;
    let duration =
        Duration::try_from(span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?).ok()?;
    (!duration.is_zero()).then_some(duration)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_are_read_as_go_writes_them_and_in_days() {
        for (text, millis) in [
            ("500ms", 500),
            ("1m30s", 90_000),
            ("1.5h", 5_400_000),
            ("90d", 7_776_000_000),
        ] {
            assert_eq!(parse(text), Some(Duration::from_millis(millis)), "{text}");
        }
        for bad in [
            "",
            "0s",
            "10",
            "s",
            "-1s",
            "1mo",
            "1é",
            "99999999999999999999999h",
        ] {
            assert_eq!(parse(bad), None, "{bad}");
        }
    }
}
