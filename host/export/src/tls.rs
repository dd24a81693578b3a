//! Connections, with or without TLS.

use std::sync::Arc;

use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

type Certificates = Vec<CertificateDer<'static>>;

#[derive(Debug, Default)]
pub(crate) struct Tls {
    /// Trusted in place of the system's.
    pub(crate) roots: Option<Certificates>,
    pub(crate) client_chain: Option<Certificates>,
    pub(crate) client_key: Option<PrivateKeyDer<'static>>,
}

/// The versions of HTTP that a connector offers in TLS.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Versions {
    Http1,
    Http1And2,
}

/// A connector that trusts the system's certificates.
pub fn http_connector(versions: Versions) -> Result<HttpsConnector<HttpConnector>, crate::ExportError> {
    Ok(Tls::default().connector(versions)?)
}

impl Tls {
    pub(crate) fn read_certificates(path: &str) -> Result<Certificates, pem::Error> {
        let certificates = CertificateDer::pem_file_iter(path)?.collect::<Result<Vec<_>, _>>()?;
        if certificates.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(certificates) }
    }

    pub(crate) fn read_key(path: &str) -> Result<PrivateKeyDer<'static>, pem::Error> {
        PrivateKeyDer::from_pem_file(path)
    }

    pub(crate) fn connector(
        self,
        versions: Versions,
    ) -> Result<HttpsConnector<HttpConnector>, rustls::Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(
            self.roots.unwrap_or_else(|| rustls_native_certs::load_native_certs().certs),
        );
        // An explicit provider leaves the process's default to the embedder.
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds with only a C compiler"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let builder = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots);
        let config = match (self.client_chain, self.client_key) {
            (Some(chain), Some(key)) => builder.with_client_auth_cert(chain, key)?,
            (None, None) => builder.with_no_client_auth(),
            _ => return Err(rustls::Error::General("a client certificate and its key go together".into())),
        };

        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        // A model may think for minutes, and an idle connection would be forgotten by a NAT on the way.
        tcp.set_keepalive(Some(std::time::Duration::from_secs(30)));
        let builder = HttpsConnectorBuilder::new().with_tls_config(config).https_or_http();
        Ok(match versions {
            Versions::Http1 => builder.enable_http1().wrap_connector(tcp),
            Versions::Http1And2 => builder.enable_all_versions().wrap_connector(tcp),
        })
    }
}
