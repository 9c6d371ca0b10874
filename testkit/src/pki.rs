//! A throwaway certificate authority.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

pub struct Ca {
    issuer: Issuer<'static, KeyPair>,
    pem: String,
}

/// A certificate, its key and its issuer's certificate, all in PEM.
#[derive(Clone)]
pub struct Identity {
    pub cert: String,
    pub key: String,
    pub ca: String,
}

impl Ca {
    pub fn new(name: &str) -> Result<Self> {
        let mut params = subject(name, &[])?;
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![
            KeyUsagePurpose::KeyCertSign,
            KeyUsagePurpose::DigitalSignature,
        ];
        let key = KeyPair::generate()?;
        let pem = params.self_signed(&key)?.pem();
        Ok(Self {
            issuer: Issuer::new(params, key),
            pem,
        })
    }

    /// The authority's own certificate.
    pub fn pem(&self) -> &str {
        &self.pem
    }

    /// A server certificate for `127.0.0.1` and `localhost`.
    pub fn server(&self) -> Result<Identity> {
        self.server_for(&["127.0.0.1", "localhost"])
    }

    /// A server certificate for these DNS names and IP addresses.
    pub fn server_for(&self, hosts: &[&str]) -> Result<Identity> {
        self.issue(
            subject("server", hosts)?,
            ExtendedKeyUsagePurpose::ServerAuth,
        )
    }

    /// A client certificate. Kubernetes reads `user` from its common name and `group` from its
    /// organisation.
    pub fn client(&self, user: &str, group: Option<&str>) -> Result<Identity> {
        let mut params = subject(user, &[])?;
        if let Some(group) = group {
            params
                .distinguished_name
                .push(DnType::OrganizationName, group);
        }
        self.issue(params, ExtendedKeyUsagePurpose::ClientAuth)
    }

    /// A client certificate that expires at the given time.
    pub fn client_until(&self, user: &str, expiry: std::time::SystemTime) -> Result<Identity> {
        let mut params = subject(user, &[])?;
        params.not_after = expiry.into();
        self.issue(params, ExtendedKeyUsagePurpose::ClientAuth)
    }

    fn issue(
        &self,
        mut params: CertificateParams,
        purpose: ExtendedKeyUsagePurpose,
    ) -> Result<Identity> {
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![purpose];
        let key = KeyPair::generate()?;
        Ok(Identity {
            cert: params.signed_by(&key, &self.issuer)?.pem(),
            key: key.serialize_pem(),
            ca: self.pem.clone(),
        })
    }
}

fn subject(common_name: &str, hosts: &[&str]) -> Result<CertificateParams> {
    let mut params =
        CertificateParams::new(hosts.iter().map(ToString::to_string).collect::<Vec<_>>())?;
    params.distinguished_name = DistinguishedName::new();
    params
        .distinguished_name
        .push(DnType::CommonName, common_name);
    Ok(params)
}

impl Identity {
    /// Writes `tls.crt`, `tls.key` and `ca.crt`, as in a mounted TLS Secret.
    pub fn write_to(&self, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder)?;
        for (name, pem) in [
            ("tls.crt", &self.cert),
            ("tls.key", &self.key),
            ("ca.crt", &self.ca),
        ] {
            std::fs::write(folder.join(name), pem)?;
        }
        Ok(())
    }

    /// Serves TLS with this certificate, and asks clients for none.
    pub fn acceptor(&self) -> Result<tokio_rustls::TlsAcceptor> {
        let chain = vec![CertificateDer::from_pem_slice(self.cert.as_bytes())?];
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes())?;
        let config = rustls::ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        );
        let config = config
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)?;
        Ok(Arc::new(config).into())
    }
}

/// An HTTP client that trusts this authority alone and uses no proxy. Its connections belong to the
/// runtime that made them.
pub fn http_client(ca_pem: &str) -> Result<reqwest::Client> {
    install_crypto_provider();
    let roots = [reqwest::Certificate::from_pem(ca_pem.as_bytes())?];
    Ok(reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only(roots)
        .timeout(crate::wait::DEADLINE)
        .build()?)
}

/// Makes aws-lc-rs the process's rustls provider, unless it has one.
pub fn install_crypto_provider() {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
}
