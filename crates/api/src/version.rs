//! OpenShift's version numbers.

/// The parts of a version such as 4.19.20, if it has exactly `N`. A part has no sign and no leading zero.
pub fn numbers<const N: usize>(version: &str) -> Option<[u32; N]> {
    let read = |part: &str| part.parse().ok().filter(|number: &u32| number.to_string() == part);
    version.split('.').map(read).collect::<Option<Vec<u32>>>()?.try_into().ok()
}
