//! The forms of a `Rosa`'s strings.

use base64::prelude::{BASE64_STANDARD, Engine};
use slipway_api::rules::Syntax;

const DNS_NAME_PATTERN: &str = "^[a-z]([-a-z0-9]*[a-z0-9])?$";

pub static REGION: Syntax = Syntax::new(
    40,
    "^[a-z]+(-[a-z]+)+-[0-9]+$",
    "the region's name, such as us-east-2",
);

pub static ZONE: Syntax = Syntax::new(
    20,
    "^[a-z]+[0-9]+-az[0-9]+$",
    "a zone id such as use2-az1; `aws ec2 describe-availability-zones` lists them",
);

pub static CHANNEL: Syntax = Syntax::new(
    24,
    r"^[a-z]+-(0|[1-9][0-9]{0,2})\.(0|[1-9][0-9]{0,2})$",
    "a channel such as stable-4.20 or eus-4.20",
);

pub static DOMAIN: Syntax = Syntax::new(
    15,
    DNS_NAME_PATTERN,
    "up to 15 lower-case letters, digits and inner hyphens, starting with a letter",
);

pub static POOL_NAME: Syntax = Syntax::new(
    30,
    DNS_NAME_PATTERN,
    "a name of up to 13 (Classic: 30) lower-case letters, digits and inner hyphens, starting with a letter",
);

pub static BILLING_ACCOUNT: Syntax = Syntax::new(
    12,
    "^[0-9]{12}$",
    "the twelve digits of an AWS account, in quotes",
);

pub static PERMISSIONS_BOUNDARY: Syntax = Syntax::new(
    700,
    "^arn:aws(-us-gov)?:iam::([0-9]{12}|aws):policy/[-_+=,.@/a-zA-Z0-9]+$",
    "a policy's ARN, such as arn:aws:iam::111122223333:policy/boundary",
);

pub static NO_PROXY: Syntax = Syntax::new(
    253,
    r"^\.?[a-zA-Z0-9][-.a-zA-Z0-9]*(/[0-9]+)?$",
    "one domain (.example.com), IPv4 address or range",
);

pub static MACHINE_SIZE: Syntax = Syntax::new(
    63,
    r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?\.[a-z0-9]([-a-z0-9]*[a-z0-9])?$",
    "an instance type such as m5.xlarge",
);

pub static SUBNET_ID: Syntax = Syntax::new(
    24,
    "^subnet-([0-9a-f]{8}|[0-9a-f]{17})$",
    "a subnet's id, such as subnet-0123456789abcdef0",
);

/// rhcs insists on the version and the variant of a key's UUID.
pub static KMS_KEY: Syntax = Syntax::new(
    120,
    concat!(
        "^arn:aws(-us-gov)?:kms:[a-z]+(-[a-z]+)+-[0-9]+:[0-9]{12}:key/",
        "(mrk-[0-9a-f]{32}|[0-9a-f]{8}-[0-9a-f]{4}-[1-5][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12})$",
    ),
    "a key's ARN, which ends in key/ and its id; an alias will not do",
);

/// This is not a [`Syntax`], because the error of a `Syntax` would quote a password in the URL.
pub fn is_proxy_url(url: &str, schemes: &[&str]) -> bool {
    let Some((scheme, rest)) = url.split_once("://") else {
        return false;
    };
    let address = rest.strip_suffix('/').unwrap_or(rest);
    let (host, port) = address.split_once(':').unwrap_or((address, "80"));
    let is_host = !host.is_empty()
        && host
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    let is_port = !port.starts_with('+') && port.parse::<u16>().is_ok();
    schemes.contains(&scheme) && is_host && is_port
}

/// PEM certificates with any text between them, as openssl prints it, and no part of another block,
/// such as a key.
///
/// A running cluster may have been accepted with indented certificates, which a PEM parser rejects.
/// So only the rule for new values uses a parser.
pub fn is_certificate_bundle(text: &str) -> bool {
    let (mut open, mut found) = (None::<String>, false);
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        match (line, &mut open) {
            ("-----BEGIN CERTIFICATE-----", None) => open = Some(String::new()),
            ("-----END CERTIFICATE-----", Some(body)) => {
                // DER starts with the tag of a sequence.
                if !BASE64_STANDARD
                    .decode(&body)
                    .is_ok_and(|der| der.first() == Some(&0x30))
                {
                    return false;
                }
                (open, found) = (None, true);
            }
            (_, Some(body)) => body.push_str(line),
            (_, None) if !line.starts_with("-----") => {}
            (_, None) => return false,
        }
    }
    found && open.is_none()
}

pub static CLUSTER_ID: Syntax = Syntax::new(
    32,
    "^[a-z0-9]{32}$",
    "the 32 characters that `rosa describe cluster` prints as the ID",
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bundle_may_have_comments_and_no_part_of_a_key() {
        let certificate = "  -----BEGIN CERTIFICATE-----
  MAA=
  -----END CERTIFICATE-----
";
        assert!(is_certificate_bundle(&format!(
            "# Copy from -----BEGIN on.
{certificate}"
        )));
        assert!(!is_certificate_bundle(&format!(
            "{certificate}MAA=
-----END PRIVATE KEY-----
"
        )));
    }
}
