//! What Slipway asks of the CA bundles and SSH host keys that it passes on.

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;
use x509_cert::der::{AnyRef, Decode};

/// Whether the text has PEM certificates, each whole, and no other block, such as a private key.
pub fn is_certificates(text: &str) -> bool {
    let certificates =
        CertificateDer::pem_slice_iter(text.trim_start_matches('\u{feff}').as_bytes());
    // DER starts with the tag of a sequence.
    let whole = certificates
        .take_while(|read| read.as_ref().is_ok_and(|der| der.first() == Some(&0x30)))
        .count();
    whole > 0
        && ["-----BEGIN ", "-----END "]
            .iter()
            .all(|mark| text.matches(mark).count() == whole)
}

/// Whether Go, and so OpenShift, can read each certificate: it starts at the start of a line, and
/// none of it is missing.
pub fn are_intact(text: &str) -> bool {
    let mut certificates =
        CertificateDer::pem_slice_iter(text.trim_start_matches('\u{feff}').as_bytes());
    is_certificates(text)
        && certificates.all(|read| read.is_ok_and(|der| AnyRef::from_der(&der).is_ok()))
}

/// Whether the text is what `ssh-keyscan` prints: comments, and lines of hosts, a key type and a
/// key.
pub fn is_known_hosts(text: &str) -> bool {
    let is_entry = |line: &str| {
        let mut fields = line
            .split_whitespace()
            .skip_while(|field| field.starts_with('@'));
        fields
            .nth(2)
            .is_some_and(|key| key.starts_with("AAAA") && BASE64_STANDARD.decode(key).is_ok())
    };
    let mut entries = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .peekable();
    entries.peek().is_some() && entries.all(is_entry)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_certificates_pass() {
        let block =
            |label: &str| format!("-----BEGIN {label}-----\r\nMAA=\r\n-----END {label}-----\r\n");
        let one = block("CERTIFICATE");
        assert!(is_certificates(&format!("# Example CA\n{one}{one}")));
        let begun = "-----BEGIN CERTIFICATE-----\n";
        assert!(!is_certificates(&format!(
            "{one}MAA=\n-----END PRIVATE KEY-----\n"
        )));
        for bad in [
            String::new(),
            begun.into(),
            format!("{one}{begun}"),
            format!("{one}{}", block("PRIVATE KEY")),
        ] {
            assert!(!is_certificates(&bad), "{bad}");
        }
    }

    #[test]
    fn host_keys_name_their_host() {
        assert!(is_known_hosts(
            "# git.example.com:22\n[git.example.com]:2222 ssh-ed25519 AAAAC3Nz\n"
        ));
        for bad in [
            "",
            "ssh-ed25519 AAAAC3Nz",
            "SHA256:abc",
            "-----BEGIN OPENSSH PRIVATE KEY-----",
        ] {
            assert!(!is_known_hosts(bad), "{bad}");
        }
    }
}
