//! The function's certificates, which Crossplane replaces under a running pod.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tonic::transport::{Certificate, Identity, Server, ServerTlsConfig};

use super::StartError;

/// A connection that has shown no certificate by then is dropped, so that idle ones cannot use up
/// the descriptors.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
const RELOAD_INTERVAL: Duration = Duration::from_secs(5);

/// The contents of `tls.crt`, `tls.key` and `ca.crt`.
#[derive(PartialEq)]
pub struct Certificates {
    folder: PathBuf,
    files: [Vec<u8>; 3],
}

impl Certificates {
    pub fn read(folder: &Path) -> Result<Self, StartError> {
        let read = |name: &str| {
            std::fs::read(folder.join(name))
                .map_err(|error| StartError::Certificate(folder.join(name), error))
        };
        Ok(Self {
            folder: folder.into(),
            files: [read("tls.crt")?, read("tls.key")?, read("ca.crt")?],
        })
    }

    /// Makes the server demand a client certificate.
    pub fn secure(&self, server: Server) -> Result<Server, StartError> {
        let [certificate, key, ca] = &self.files;
        let config = ServerTlsConfig::new()
            .identity(Identity::from_pem(certificate, key))
            .client_ca_root(Certificate::from_pem(ca))
            .timeout(HANDSHAKE_TIMEOUT);
        server
            .tls_config(config)
            .map_err(|error| StartError::Tls(self.folder.clone(), error))
    }

    /// Completes when the folder holds other certificates that can be used.
    pub async fn replacement(&self) -> Self {
        loop {
            tokio::time::sleep(RELOAD_INTERVAL).await;
            match Self::read(&self.folder) {
                Ok(new) if new != *self && new.secure(Server::builder()).is_ok() => return new,
                _ => {}
            }
        }
    }
}
