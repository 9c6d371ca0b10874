//! The syntax of names.

fn is_lower_alphanumeric(byte: u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
}

/// Lower-case letters, digits and inner hyphens.
fn is_dns_word(word: &str) -> bool {
    let has_plain_ends = !word.is_empty() && !word.starts_with('-') && !word.ends_with('-');
    has_plain_ends
        && word
            .bytes()
            .all(|byte| is_lower_alphanumeric(byte) || byte == b'-')
}

/// A namespace's name.
pub fn is_dns_label(name: &str) -> bool {
    name.len() <= 63 && is_dns_word(name)
}

/// The name of most Kubernetes objects.
pub fn is_dns_subdomain(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(is_dns_word)
}

/// A key of a Secret, or one segment of a Vault or Git path.
pub fn is_plain_segment(segment: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    (1..=253).contains(&segment.len())
        && segment != "."
        && !segment.starts_with("..")
        && segment.bytes().all(is_plain)
}

pub fn is_plain_path(path: &str) -> bool {
    path.len() <= 253 && path.split('/').all(is_plain_segment)
}

pub fn is_label_value(value: &str) -> bool {
    let has_plain_ends = value.trim_matches(['-', '_', '.']) == value;
    value.is_empty() || (value.len() <= 63 && has_plain_ends && is_plain_segment(value))
}

pub fn is_label_key(key: &str) -> bool {
    let (prefix, name) = key
        .split_once('/')
        .map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_dns_subdomain) && !name.is_empty() && is_label_value(name)
}

pub fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// Whether the fleet hub sets this label on a ManagedCluster itself, or reads it as "this is the
/// hub".
pub fn is_hubs_label(key: &str) -> bool {
    ["openshiftVersion", "feature.open-cluster-management.io/"]
        .iter()
        .any(|own| key.starts_with(own))
        || ["local-cluster", "name", "clusterID"].contains(&key)
}

/// Text that Argo CD will not take for a template.
pub fn is_plain_git_text(text: &str) -> bool {
    text.chars()
        .all(|c| !c.is_whitespace() && !c.is_control() && !"{}".contains(c))
}

pub enum GitUrlProblem {
    NotAnAddress,
    HoldsCredential,
}

pub fn git_url_problem(url: &str) -> Option<GitUrlProblem> {
    if !is_plain_git_text(url) || url.contains(['?', '#']) || !url.contains(':') {
        return Some(GitUrlProblem::NotAnAddress);
    }
    let (scheme, rest) = url.split_once("://").unwrap_or(("ssh", url));
    let (user, _) = rest.split('/').next()?.rsplit_once('@')?;
    (scheme != "ssh" || user.contains(':')).then_some(GitUrlProblem::HoldsCredential)
}
