//! A module that the Input brings, which templates read as `{{module}}`.

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};
use slipway_api::input::ModuleSource;

pub struct OwnModule {
    pub text: String,
    pub revision: u32,
    pub based_on: u32,
    /// Records keep this, to tell an edited text from the one that a cluster was given.
    pub digest: String,
}

impl OwnModule {
    pub(crate) fn new(source: &ModuleSource) -> Self {
        let digest = HEXLOWER.encode(&Sha256::digest(&source.text)[..12]);
        Self {
            text: source.text.clone(),
            revision: source.revision,
            based_on: source.based_on,
            digest,
        }
    }
}
