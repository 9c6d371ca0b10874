//! The forms of a `Rosa`'s strings.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::names::{is_dns_label, is_label_key, is_label_value, is_uuid};
use crate::rules::Syntax;

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_lowercase())
}

pub const ZONE: Syntax = Syntax {
    field: "zones",
    max_length: 20,
    pattern: "^[a-z]+[0-9]+-az[0-9]+$",
    accepts: |id| {
        id.split_once("-az").is_some_and(|(region, zone)| {
            let (letters, digits) = region.split_at(region.trim_end_matches(|c: char| c.is_ascii_digit()).len());
            is_word(letters) && is_number(digits) && is_number(zone)
        })
    },
    form: "a zone id such as use2-az1; `aws ec2 describe-availability-zones` lists them",
};

fn is_region(name: &str) -> bool {
    name.rsplit_once('-')
        .is_some_and(|(area, number)| area.contains('-') && area.split('-').all(is_word) && is_number(number))
}

fn is_account(id: &str) -> bool {
    id.len() == 12 && is_number(id)
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// Whether `text` is letters, digits and `marks`, and not empty.
fn is_made_of(text: &str, marks: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

/// The parts of a version such as 4.19.20, if it has just `N`, without leading zeros.
pub fn numbers<const N: usize>(version: &str) -> Option<[u32; N]> {
    let read = |part: &str| part.parse().ok().filter(|number: &u32| *number < 1000 && number.to_string() == part);
    version.split('.').map(read).collect::<Option<Vec<u32>>>()?.try_into().ok()
}

/// The region, account and resource of an ARN of `service`.
fn arn_parts<'a>(arn: &'a str, service: &str) -> Option<[&'a str; 3]> {
    match arn.split(':').collect::<Vec<_>>()[..] {
        ["arn", "aws" | "aws-us-gov", its, region, account, resource] if its == service => {
            Some([region, account, resource])
        }
        _ => None,
    }
}

/// Has no `Syntax`, whose refusal would quote a password in the URL.
pub fn is_proxy_url(url: &str, schemes: &[&str]) -> bool {
    url.split_once("://").is_some_and(|(scheme, rest)| {
        let address = rest.strip_suffix('/').unwrap_or(rest);
        let (host, port) = address.split_once(':').unwrap_or((address, "80"));
        schemes.contains(&scheme) && is_made_of(host, "-._") && is_number(port) && port.parse::<u16>().is_ok()
    })
}

/// PEM certificates with any text between them, as openssl prints it, and no other block, such as a private key.
pub fn is_certificate_bundle(text: &str) -> bool {
    let (mut open, mut found) = (None::<String>, false);
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        match (line, &mut open) {
            ("-----BEGIN CERTIFICATE-----", None) => open = Some(String::new()),
            ("-----END CERTIFICATE-----", Some(body)) => {
                // DER starts with the tag of a sequence.
                if !BASE64_STANDARD.decode(&body).is_ok_and(|der| der.first() == Some(&0x30)) {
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

pub const REGION: Syntax = Syntax {
    field: "region",
    max_length: 40,
    pattern: "^[a-z]+(-[a-z]+)+-[0-9]+$",
    accepts: is_region,
    form: "the region's name, such as us-east-2",
};

pub const VERSION: Syntax = Syntax {
    field: "version",
    max_length: 11,
    pattern: r"^(0|[1-9][0-9]{0,2})(\.(0|[1-9][0-9]{0,2})){2}$",
    accepts: |version| numbers::<3>(version).is_some(),
    form: "an exact version such as 4.19.20; `rosa list versions` lists them",
};

pub const ACKNOWLEDGEMENT: Syntax = Syntax {
    field: "acknowledgeUpgradeTo",
    max_length: 7,
    pattern: r"^(0|[1-9][0-9]{0,2})\.(0|[1-9][0-9]{0,2})$",
    accepts: |version| numbers::<2>(version).is_some(),
    form: "a minor version in quotes, such as \"4.20\"",
};

pub const CHANNEL: Syntax = Syntax {
    field: "channel",
    max_length: 24,
    pattern: r"^[a-z]+-(0|[1-9][0-9]{0,2})\.(0|[1-9][0-9]{0,2})$",
    accepts: |channel| {
        channel.split_once('-').is_some_and(|(group, minor)| is_word(group) && numbers::<2>(minor).is_some())
    },
    form: "a channel such as stable-4.20 or eus-4.20",
};

pub const DOMAIN: Syntax = Syntax {
    field: "domain",
    max_length: 15,
    pattern: "^[a-z]([-a-z0-9]*[a-z0-9])?$",
    accepts: |name| is_dns_label(name) && name.starts_with(|first: char| first.is_ascii_lowercase()),
    form: "up to 15 lower-case letters, digits and inner hyphens, starting with a letter",
};

pub const POOL_NAME: Syntax = Syntax {
    field: "machinePools.@key",
    max_length: 30,
    form: "a name of up to 13 (Classic: 30) lower-case letters, digits and inner hyphens, starting with a letter",
    ..DOMAIN
};

pub const BILLING_ACCOUNT: Syntax = Syntax {
    field: "billingAccount",
    max_length: 12,
    pattern: "^[0-9]{12}$",
    accepts: is_account,
    form: "the twelve digits of an AWS account, in quotes",
};

pub const PERMISSIONS_BOUNDARY: Syntax = Syntax {
    field: "permissionsBoundary",
    max_length: 700,
    pattern: "^arn:aws(-us-gov)?:iam::([0-9]{12}|aws):policy/[-_+=,.@/a-zA-Z0-9]+$",
    accepts: |arn| {
        arn_parts(arn, "iam").is_some_and(|[region, account, resource]| {
            let is_policy = resource.strip_prefix("policy/").is_some_and(|name| is_made_of(name, "-_+=,.@/"));
            region.is_empty() && (account == "aws" || is_account(account)) && is_policy
        })
    },
    form: "a policy's ARN, such as arn:aws:iam::111122223333:policy/boundary",
};

pub const NO_PROXY: Syntax = Syntax {
    field: "proxy.noProxy",
    max_length: 253,
    pattern: r"^\.?[a-zA-Z0-9][-.a-zA-Z0-9]*(/[0-9]+)?$",
    accepts: |place| {
        let (host, prefix) = place.split_once('/').unwrap_or((place, "32"));
        let host = host.strip_prefix('.').unwrap_or(host);
        is_made_of(host, "-.") && !host.starts_with(['-', '.']) && is_number(prefix)
    },
    form: "one domain (.example.com), IPv4 address or range",
};

pub const fn machine_size(field: &'static str) -> Syntax {
    Syntax {
        field,
        max_length: 63,
        pattern: r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?\.[a-z0-9]([-a-z0-9]*[a-z0-9])?$",
        accepts: |size| size.split_once('.').is_some_and(|(family, size)| is_dns_label(family) && is_dns_label(size)),
        form: "an instance type such as m5.xlarge",
    }
}

pub const fn subnet_id(field: &'static str) -> Syntax {
    Syntax {
        field,
        max_length: 24,
        pattern: "^subnet-([0-9a-f]{8}|[0-9a-f]{17})$",
        accepts: |id| id.strip_prefix("subnet-").is_some_and(|id| matches!(id.len(), 8 | 17) && is_hex(id)),
        form: "a subnet's id, such as subnet-0123456789abcdef0",
    }
}

pub const fn kms_key(field: &'static str) -> Syntax {
    Syntax {
        field,
        max_length: 120,
        pattern: "^arn:aws(-us-gov)?:kms:[a-z]+(-[a-z]+)+-[0-9]+:[0-9]{12}:key/(mrk-[0-9a-f]{32}|[0-9a-f]{8}-[0-9a-f]{4}-[1-5][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12})$",
        accepts: |arn| {
            let is_id = |id: &str| match id.strip_prefix("mrk-") {
                Some(id) => id.len() == 32 && is_hex(id),
                // rhcs insists on a UUID's version and variant.
                None => {
                    is_uuid(id)
                        && id.split('-').all(is_hex)
                        && matches!([id.as_bytes()[14], id.as_bytes()[19]], [b'1'..=b'5', b'8' | b'9' | b'a' | b'b'])
                }
            };
            arn_parts(arn, "kms").is_some_and(|[region, account, resource]| {
                is_region(region) && is_account(account) && resource.strip_prefix("key/").is_some_and(is_id)
            })
        },
        form: "a key's ARN, which ends in key/ and its id; an alias will not do",
    }
}

pub const fn label_key(field: &'static str) -> Syntax {
    Syntax {
        field,
        max_length: 317,
        pattern: "^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[a-zA-Z0-9]([-_.a-zA-Z0-9]{0,61}[a-zA-Z0-9])?$",
        accepts: is_label_key,
        form: "a Kubernetes label key, such as example.com/gpu",
    }
}

pub const fn label_value(field: &'static str) -> Syntax {
    Syntax {
        field,
        max_length: 63,
        pattern: "^([a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?)?$",
        accepts: is_label_value,
        form: "up to 63 letters, digits and inner '-', '_' and '.'",
    }
}
