//! Errors in the settings of a pool.

/// An invalid pool setting. No message includes the URL, which may contain a secret.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum ConfigError {
    #[error("the URL must start with stratum+tcp:// or stratum+ssl://, or for a node with http://")]
    Scheme,
    #[error("{algorithm} does not support this URL scheme; it requires {schemes}")]
    WrongScheme { algorithm: &'static str, schemes: &'static str },
    #[error("the URL holds a user or a password; give them with -u and -p")]
    Credentials,
    #[error("the login in the URL is not UTF-8 after decoding; write a literal % as %25")]
    LoginEncoding,
    #[error("the URL must be stratum+tcp://HOST:PORT, with an IPv6 address in brackets")]
    Address,
    #[error("a proxy must be SOCKS5, written as [socks5://][USER:PASSWORD@]HOST:PORT")]
    Proxy,
    #[error("a fingerprint is the SHA-256 of the certificate, as 64 hex digits")]
    Fingerprint,
    #[error("the coinbase hash is sha256 or sha256d")]
    CoinbaseHash,
}
