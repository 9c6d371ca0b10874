//! Checks that text is a plain Vault path.

use std::fmt;

use super::Error;

/// A checked mount and a checked path in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    pub(super) mount: String,
    pub(super) path: String,
}

impl Location {
    /// Refuses anything that URL handling could turn into another path.
    pub fn new(mount: &str, path: &str) -> Result<Self, Error> {
        Ok(Self {
            mount: checked(mount)?.to_owned(),
            path: checked(path)?.to_owned(),
        })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.mount, self.path)
    }
}

/// The check is strict because the URL library drops `.` segments, and resolves `..` even if it
/// hides a tab or a newline.
pub(super) fn checked(path: &str) -> Result<&str, Error> {
    let plain = |segment: &str| {
        segment.bytes().any(|byte| byte != b'.')
            && segment
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    };
    if path.split('/').all(plain) {
        Ok(path)
    } else {
        Err(Error::Path(path.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_segments_are_paths() {
        for good in ["a", "clusters/team-a/rosa/prod_1.2", ".hidden/a..b"] {
            assert_eq!(
                Location::new(good, good).unwrap().to_string(),
                format!("{good}/{good}")
            );
        }
        for bad in [
            "", "/a", "a/", "a//b", "a/../b", "a/./b", "a/.\t./b", "a/..\n", "a?b", "a#b", "%2e",
            "a b", "é",
        ] {
            assert_eq!(Location::new("secret", bad), Err(Error::Path(bad.into())));
            assert_eq!(Location::new(bad, "prod"), Err(Error::Path(bad.into())));
        }
    }
}
