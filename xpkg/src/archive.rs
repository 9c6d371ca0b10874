//! Tar archives whose bytes depend only on their contents, so that two builds of one commit are
//! identical.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use tar::{Builder, EntryType, Header};

/// A tar archive in memory. Every entry is owned by root and has the modification time zero.
pub struct Archive(Builder<Vec<u8>>);

impl Archive {
    pub fn new() -> Self {
        Self(Builder::new(Vec::new()))
    }

    pub fn add_folder(&mut self, path: &Path) -> Result<()> {
        self.add(path, EntryType::Directory, 0o755, &[])
    }

    pub fn add_file(&mut self, path: &Path, mode: u32, contents: &[u8]) -> Result<()> {
        self.add(path, EntryType::Regular, mode, contents)
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        Ok(self.0.into_inner()?)
    }

    fn add(&mut self, path: &Path, kind: EntryType, mode: u32, contents: &[u8]) -> Result<()> {
        let mut header = Header::new_ustar();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        header.set_size(contents.len() as u64);
        Ok(self.0.append_data(&mut header, path, contents)?)
    }
}

/// Compresses bytes. The gzip header has no file name and no time.
pub fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

/// The SHA-256 digest, in lower-case hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
