//! Lengths of time and end dates, as claims and settings write them.

use std::fmt;

pub use jiff::Timestamp;

use crate::rules::Syntax;

pub(crate) const LIFETIME_PATTERN: &str = r"^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$";
pub(crate) const TIMESTAMP_PATTERN: &str = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[-+][0-9]{2}:[0-9]{2})$";

const UNITS: [(char, u32); 4] = [('d', 86_400), ('h', 3_600), ('m', 60), ('s', 1)];

/// The parsers take more forms than the API server does, so the text must match these patterns
/// first.
static LIFETIME: Syntax = Syntax::new(usize::MAX, LIFETIME_PATTERN, "a length of time");
static TIMESTAMP: Syntax = Syntax::new(usize::MAX, TIMESTAMP_PATTERN, "a date, a time and a zone");

/// A length of time in seconds, greater than zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lifetime(pub u32);

impl Lifetime {
    pub const HOUR: Self = Self(3_600);
    pub const DAY: Self = Self(86_400);

    /// Reads `90d`, `1h30m` and the like.
    pub fn read(text: &str) -> Option<Self> {
        if !LIFETIME.allows(text) {
            return None;
        }
        crate::duration::parse(text)?
            .as_secs()
            .try_into()
            .ok()
            .map(Self)
    }

    pub fn after(self, start: Timestamp) -> Timestamp {
        Timestamp::from_second(start.as_second() + i64::from(self.0)).unwrap_or(Timestamp::MAX)
    }
}

impl fmt::Display for Lifetime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut left = self.0;
        for (unit, length) in UNITS {
            if left >= length {
                write!(f, "{}{unit}", left / length)?;
                left %= length;
            }
        }
        Ok(())
    }
}

/// Reads RFC 3339, to the second. A time before 1970 is refused.
pub fn read_timestamp(text: &str) -> Option<Timestamp> {
    if !TIMESTAMP.allows(text) {
        return None;
    }
    let second = text.parse::<Timestamp>().ok()?.as_second();
    if second < 0 {
        return None;
    }
    Timestamp::from_second(second).ok()
}
