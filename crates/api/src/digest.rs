//! The short digests in names and marks. They are stored in clouds, on clusters and in Vault, so
//! they can never change.

use sha2::{Digest, Sha256};

/// 64 bits of the SHA-256, in hexadecimal.
pub fn short_digest(text: &str) -> String {
    data_encoding::HEXLOWER.encode(&Sha256::digest(text)[..8])
}

/// The first `length` characters of the SHA-256, in lower-case base32.
pub fn short_hash(text: &str, length: usize) -> String {
    let mut hash = data_encoding::BASE32_NOPAD.encode(&Sha256::digest(text));
    hash.truncate(length);
    hash.to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_is_the_start_of_the_sha_256() {
        assert_eq!(super::short_digest("abc"), "ba7816bf8f01cfea");
        assert_eq!(super::short_hash("abc", 12), "xj4bnp4pahh6");
    }
}
