//! OpenShift's version numbers.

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
