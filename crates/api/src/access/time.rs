//! Lengths of time and end dates, as claims and settings write them.

use std::fmt;

pub use jiff::Timestamp;

pub(super) const LIFETIME_PATTERN: &str = r"^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$";
pub(super) const TIMESTAMP_PATTERN: &str =
    r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[-+][0-9]{2}:[0-9]{2})$";

const UNITS: [(char, u32); 4] = [('d', 86_400), ('h', 3_600), ('m', 60), ('s', 1)];

/// In seconds, and never none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lifetime(pub u32);

impl Lifetime {
    /// Reads `90d`, `1h30m` and the like.
    pub fn read(mut text: &str) -> Option<Self> {
        let mut seconds = 0_u32;
        for (unit, length) in UNITS {
            let Some((count, rest)) = text.split_once(unit) else { continue };
            let count: u32 = Some(count).filter(|count| !count.starts_with('+'))?.parse().ok()?;
            (seconds, text) = (seconds.checked_add(count.checked_mul(length)?)?, rest);
        }
        (text.is_empty() && seconds > 0).then_some(Self(seconds))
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

/// Reads RFC 3339, to the second. The parser alone would also take forms that the API server refuses.
pub fn read_timestamp(text: &str) -> Option<Timestamp> {
    let fits = |text: &str, form: &str| {
        text.len() == form.len()
            && text
                .bytes()
                .zip(form.bytes())
                .all(|(is, form)| if form == b'0' { is.is_ascii_digit() } else { is == form })
    };
    let (clock, rest) = text.split_at_checked(19)?;
    let zone = rest.strip_prefix('.').map_or(rest, |rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
    let is_plain = fits(clock, "0000-00-00T00:00:00") && ["Z", "+00:00", "-00:00"].iter().any(|form| fits(zone, form));
    let second = text.parse::<Timestamp>().ok().filter(|_| is_plain)?.as_second();
    Timestamp::from_second(second).ok().filter(|_| second >= 0)
}
