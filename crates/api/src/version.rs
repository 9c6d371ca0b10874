//! OpenShift's version numbers.

use std::fmt;
use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::rules::Syntax;

/// The form of a claim's `version`.
pub static VERSION: Syntax = Syntax::new(
    11,
    r"^(0|[1-9][0-9]{0,2})(\.(0|[1-9][0-9]{0,2})){1,2}$",
    "an exact version such as 4.20.9, or a minor version in quotes such as \"4.20\"",
);

pub static MINOR_VERSION: Syntax = Syntax::new(
    7,
    r"^(0|[1-9][0-9]{0,2})\.(0|[1-9][0-9]{0,2})$",
    "a minor version in quotes, such as \"4.20\"",
);

/// An exact version, such as 4.20.9.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr,
)]
pub struct Version {
    pub minor: Minor,
    pub patch: u32,
}

/// A minor version, such as 4.20.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Minor([u32; 2]);

impl Version {
    pub fn read(text: &str) -> Option<Self> {
        let [major, minor, patch] = numbers(text)?;
        Some(Self {
            minor: Minor([major, minor]),
            patch,
        })
    }

    /// A version as a cloud reports it, which may be a release candidate's.
    pub fn reported(text: &str) -> Option<Self> {
        Self::read(text.split('-').next()?)
    }
}

impl Minor {
    pub fn read(text: &str) -> Option<Self> {
        numbers(text).map(Self)
    }

    /// The minor version of a claim's `version`, whether or not that is exact.
    pub fn named_in(text: &str) -> Option<Self> {
        Self::read(text).or(Version::read(text).map(|version| version.minor))
    }

    pub fn next(self) -> Self {
        let [major, minor] = self.0;
        Self([major, minor + 1])
    }

    /// Whether a cluster can be upgraded from `earlier` to this in one step.
    pub fn follows(self, earlier: Self) -> bool {
        self == earlier.next() || self.0 == [earlier.0[0] + 1, 0]
    }
}

impl fmt::Display for Minor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0[0], self.0[1])
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.minor, self.patch)
    }
}

impl FromStr for Version {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::read(text).ok_or("not an exact version")
    }
}

/// The parts of a version such as 4.19.20, if it has exactly `N`. A part has no sign and no leading
/// zero.
pub fn numbers<const N: usize>(version: &str) -> Option<[u32; N]> {
    // Reading only 16 bits lets a caller add to a part without overflow.
    let read = |part: &str| {
        part.parse::<u16>()
            .ok()
            .filter(|number| number.to_string() == part)
            .map(u32::from)
    };
    version
        .split('.')
        .map(read)
        .collect::<Option<Vec<u32>>>()?
        .try_into()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_has_plain_and_small_parts() {
        assert_eq!(numbers("4.19.20"), Some([4, 19, 20]));
        for bad in ["4.19", "4.019.1", "4.+19.1", "4.70000.1", "4.4294967295.0"] {
            assert_eq!(numbers::<3>(bad), None, "{bad}");
        }
    }
}
