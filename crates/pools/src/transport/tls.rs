//! TLS, with a certificate that a public CA signed or that the user pinned or accepts unverified.

use std::fmt;
use std::io::{self, ErrorKind};
use std::sync::{Arc, LazyLock, OnceLock};

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use sha2::{Digest, Sha256};
use tokio_rustls::TlsConnector;

use super::tcp::with_connect_timeout;
use crate::config::dialer::Stream;
use crate::config::fingerprint::Fingerprint;
use crate::config::pool_config::PoolConfig;
use crate::error::PoolError;

static PUBLIC_ROOTS: LazyLock<Arc<RootCertStore>> =
    LazyLock::new(|| Arc::new(webpki_roots::TLS_SERVER_ROOTS.iter().cloned().collect()));

pub(super) async fn connect_tls(
    stream: Stream,
    host: &str,
    config: &PoolConfig,
) -> Result<Stream, PoolError> {
    connect_tls_with_roots(stream, host, config, Arc::clone(&PUBLIC_ROOTS)).await
}

async fn connect_tls_with_roots(
    stream: Stream,
    host: &str,
    config: &PoolConfig,
    roots: Arc<RootCertStore>,
) -> Result<Stream, PoolError> {
    let create_error = |error: &dyn fmt::Display| {
        PoolError::Tls(config.create_redactor().sanitize(&error.to_string()))
    };
    let provider = create_provider();
    let authorities = WebPkiServerVerifier::builder_with_provider(roots, Arc::clone(&provider));
    let verifier = Arc::new(Verifier {
        authorities: authorities.build().map_err(|error| create_error(&error))?,
        pin: config.tls_fingerprint,
        checks_chain: config.verify_certificate && config.tls_fingerprint.is_none(),
        rejected_fingerprint: OnceLock::new(),
    });
    let settings = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| create_error(&error))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::clone(&verifier) as _)
        .with_no_client_auth();
    let name = ServerName::try_from(host.to_owned()).map_err(|error| create_error(&error))?;

    let handshake = TlsConnector::from(Arc::new(settings)).connect(name, stream);
    match (with_connect_timeout(handshake).await, verifier.rejected_fingerprint.get()) {
        (Ok(stream), _) => Ok(Box::new(stream)),
        (Err(_), Some(&actual)) if verifier.pin.is_some() => {
            Err(PoolError::FingerprintMismatch(actual))
        }
        (Err(error), Some(&fingerprint)) => {
            let reason = config.create_redactor().sanitize(&describe_certificate_error(&error));
            Err(PoolError::UntrustedCertificate { reason, fingerprint })
        }
        (Err(error), None) if suggests_plain_port(&error) => Err(PoolError::TlsUnsupported),
        (Err(error), None) => Err(create_error(&error)),
    }
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
fn create_provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn downcast_tls_error(error: &io::Error) -> Option<&Error> {
    error.get_ref()?.downcast_ref()
}

fn describe_certificate_error(error: &io::Error) -> String {
    match downcast_tls_error(error) {
        // `Other` is usually a self-signed certificate that has the CA flag.
        Some(Error::InvalidCertificate(
            CertificateError::UnknownIssuer | CertificateError::Other(_),
        )) => "it is not signed by a public certificate authority".to_owned(),
        Some(Error::InvalidCertificate(reason)) => reason.to_string(),
        _ => error.to_string(),
    }
}

/// A plain TCP port answers a ClientHello with text, closes, or waits for a line feed.
fn suggests_plain_port(error: &io::Error) -> bool {
    use ErrorKind::{ConnectionReset, TimedOut, UnexpectedEof};
    matches!(error.kind(), UnexpectedEof | ConnectionReset | TimedOut)
        || matches!(downcast_tls_error(error), Some(Error::InvalidMessage(_)))
}

/// A pin replaces the chain and host name checks. The handshake signature is always verified.
#[derive(Debug)]
struct Verifier {
    authorities: Arc<WebPkiServerVerifier>,
    pin: Option<Fingerprint>,
    checks_chain: bool,
    rejected_fingerprint: OnceLock<Fingerprint>,
}

impl Verifier {
    /// Returns the public key of an X.509 version 1 certificate, which `openssl x509 -signkey`
    /// creates and rustls parses only as a trust anchor.
    fn extract_v1_public_key(
        &self,
        certificate: &CertificateDer<'_>,
    ) -> Option<SubjectPublicKeyInfoDer<'static>> {
        const SEQUENCE: u8 = 0x30;
        if self.checks_chain || ParsedCertificate::try_from(certificate).is_ok() {
            return None;
        }
        let mut store = RootCertStore::empty();
        store.add(certificate.clone()).ok()?;
        let key = store.roots.pop()?.subject_public_key_info;
        let head = match u16::try_from(key.len()).ok()?.to_be_bytes() {
            [0, length @ ..0x80] => vec![SEQUENCE, length],
            [0, length] => vec![SEQUENCE, 0x81, length],
            [high, low] => vec![SEQUENCE, 0x82, high, low],
        };
        Some([&head[..], &key].concat().into())
    }
}

/// Supports only the signature schemes of TLS 1.3, which servers prefer in TLS 1.2 too.
fn verify_with_public_key(
    message: &[u8],
    key: &SubjectPublicKeyInfoDer<'_>,
    signature: &DigitallySignedStruct,
) -> Result<HandshakeSignatureValid, Error> {
    let algorithms = create_provider().signature_verification_algorithms;
    verify_tls13_signature_with_raw_key(message, key, signature, &algorithms)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let actual = Fingerprint(Sha256::digest(certificate).into());
        let result = match self.pin {
            _ if self.checks_chain => {
                self.authorities.verify_server_cert(certificate, chain, name, ocsp, now)
            }
            Some(pin) if pin != actual => {
                Err(CertificateError::ApplicationVerificationFailure.into())
            }
            _ => Ok(ServerCertVerified::assertion()),
        };
        result.inspect_err(|_| _ = self.rejected_fingerprint.set(actual))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self.extract_v1_public_key(certificate) {
            Some(key) => verify_with_public_key(message, &key, signature),
            None => self.authorities.verify_tls12_signature(message, certificate, signature),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self.extract_v1_public_key(certificate) {
            Some(key) => verify_with_public_key(message, &key, signature),
            None => self.authorities.verify_tls13_signature(message, certificate, signature),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.authorities.supported_verify_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rustls::ServerConfig;
    use tokio_rustls::TlsAcceptor;

    use super::*;

    #[tokio::test]
    async fn trusted_certificate_is_valid_only_for_its_host_name() {
        let issued = rcgen::generate_simple_self_signed(["pool.example".to_owned()]).unwrap();
        let mut roots = RootCertStore::empty();
        roots.add(issued.cert.der().clone()).unwrap();
        let server = ServerConfig::builder_with_provider(create_provider())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![issued.cert.der().clone()], issued.signing_key.into());
        let acceptor = TlsAcceptor::from(Arc::new(server.unwrap()));
        let algorithm = registry::find_algorithm("sha256d").unwrap();
        let config = PoolConfig::new(
            "ssl://pool.example:1".parse().unwrap(),
            "u",
            algorithm,
            registry::get_catalog(),
        )
        .unwrap();

        for (host, trusted) in [("pool.example", true), ("other.example", false)] {
            let (client_stream, server_stream) = tokio::io::duplex(1 << 16);
            let handshake = connect_tls_with_roots(
                Box::new(client_stream),
                host,
                &config,
                roots.clone().into(),
            );
            match tokio::join!(handshake, acceptor.accept(server_stream)).0 {
                Ok(_) => assert!(trusted),
                Err(error) => assert!(!trusted && error.to_string().contains("name"), "{error}"),
            }
        }
    }
}
