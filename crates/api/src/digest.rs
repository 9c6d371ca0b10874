//! The short digest in names and marks. It is stored on clusters and in Vault, so it can never change.

use sha2::{Digest, Sha256};

/// 64 bits of the SHA-256, in hexadecimal.
pub fn short_digest(text: &str) -> String {
    Sha256::digest(text)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_is_the_start_of_the_sha_256() {
        assert_eq!(super::short_digest("abc"), "ba7816bf8f01cfea");
    }
}
