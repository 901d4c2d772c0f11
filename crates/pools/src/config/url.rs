//! The address of a pool or node.

use std::fmt;
use std::net::{Ipv6Addr, SocketAddr};
use std::str::FromStr;

use super::error::ConfigError;
use crate::redaction::Password;

/// The protocol that a URL's scheme specifies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scheme {
    /// The usual pool protocol of the algorithm.
    Stratum,
    EthProxy,
    EthereumStratum,
    /// Pearl's protocol, with targets that the pool has scaled by the work of a tile.
    FinalTargets,
    Http,
}

/// The names of each scheme, without TLS and with TLS.
const SCHEMES: [(Scheme, [&str; 2]); 5] = [
    (Scheme::Stratum, ["stratum+tcp", "stratum+ssl"]),
    (Scheme::EthProxy, ["stratum1+tcp", "stratum1+ssl"]),
    (Scheme::EthereumStratum, ["stratum2+tcp", "stratum2+ssl"]),
    (Scheme::FinalTargets, ["stratum-final+tcp", "stratum-final+ssl"]),
    (Scheme::Http, ["http", "https"]),
];

/// The scheme, host and port of a pool or node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PoolUrl {
    pub(crate) scheme: Scheme,
    pub(crate) tls: bool,
    pub(crate) host: String,
    pub(crate) port: u16,
    /// A node's path, without surrounding slashes. It is secret: hosted nodes put a token here.
    pub(crate) path: Password,
}

impl PoolUrl {
    /// Returns `None` unless `host` is a host name or an IP address, and `port` is not zero.
    fn new(host: &str, port: u16) -> Option<Self> {
        let is_name_character = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        let is_name = (1..=253).contains(&host.len()) && host.chars().all(is_name_character);
        let valid = port != 0 && (is_name || host.parse::<Ipv6Addr>().is_ok());
        valid.then(|| Self::new_plain_tcp(host.to_ascii_lowercase(), port))
    }

    fn new_plain_tcp(host: String, port: u16) -> Self {
        Self { scheme: Scheme::Stratum, tls: false, host, port, path: Password::new("") }
    }

    /// Parses `HOST:PORT`, with an IPv6 address in brackets.
    pub(crate) fn from_authority(authority: &str, default_port: Option<u16>) -> Option<Self> {
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok()?),
            None => (authority, default_port?),
        };
        let host = match host.strip_prefix('[') {
            Some(bracketed) => bracketed.strip_suffix(']'),
            None => Some(host).filter(|host| !host.contains(':')),
        };
        Self::new(host?, port)
    }

    /// The host name or IP address.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// `HOST:PORT`, with an IPv6 address in brackets.
    pub fn authority(&self) -> String {
        let Self { host, port, .. } = self;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }

    /// Returns `HOST-PORT`, which is valid in a file name on every platform.
    pub(crate) fn format_file_name(&self) -> String {
        format!("{}-{}", self.host.replace(':', "_"), self.port)
    }

    /// Returns this URL with TLS enabled.
    pub fn with_tls(self) -> Self {
        Self { tls: true, ..self }
    }

    /// Returns this URL with the HTTP scheme, which nodes use.
    pub fn with_http_scheme(self) -> Self {
        Self { scheme: Scheme::Http, ..self }
    }

    /// Whether the scheme is HTTP or HTTPS, which nodes use.
    pub fn is_http(&self) -> bool {
        self.scheme == Scheme::Http
    }

    /// Returns this URL with another `host` and `port`.
    pub(crate) fn with_address(&self, host: &str, port: u16) -> Option<Self> {
        let Self { host, port, .. } = Self::new(host, port)?;
        Some(Self { host, port, ..self.clone() })
    }

    /// Whether `other` is this host, or has the same registrable domain.
    pub(crate) fn shares_domain_with(&self, other: &Self) -> bool {
        let domain = self.find_registrable_domain();
        self.host == other.host || (domain.is_some() && domain == other.find_registrable_domain())
    }

    /// Returns the host's public suffix, private ones included, with the label before it. An IP
    /// address has none.
    fn find_registrable_domain(&self) -> Option<&str> {
        let name = self.host.strip_suffix('.').unwrap_or(&self.host);
        // No top-level domain starts with a digit, and resolvers read `010.1` as an IPv4 address.
        let (_, top_level_domain) = name.rsplit_once('.')?;
        top_level_domain.starts_with(char::is_alphabetic).then(|| psl::domain_str(name))?
    }

    /// Whether the host is `domain` or one of its subdomains.
    pub(crate) fn is_in_domain(&self, domain: &str) -> bool {
        self.host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }
}

impl FromStr for PoolUrl {
    type Err = ConfigError;

    fn from_str(url: &str) -> Result<Self, ConfigError> {
        if url.contains('@') {
            return Err(ConfigError::Credentials);
        }
        let url = url.trim();
        let (scheme, rest) = url.split_once("://").unwrap_or(("stratum+tcp", url));
        let (scheme, tls) =
            parse_scheme(&scheme.to_ascii_lowercase()).ok_or(ConfigError::Scheme)?;
        let rest = rest.split('#').next().unwrap_or_default();
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let is_node = scheme == Scheme::Http;
        let default_port = is_node.then_some(if tls { 443 } else { 80 });
        let path = Password::new(if is_node { path.trim_matches('/') } else { "" });
        let address = Self::from_authority(authority, default_port).ok_or(ConfigError::Address)?;
        Ok(Self { scheme, tls, path, ..address })
    }
}

/// Returns the scheme, and whether `name` specifies TLS.
fn parse_scheme(name: &str) -> Option<(Scheme, bool)> {
    let name = name.strip_prefix("daemon+").unwrap_or(name);
    let (protocol, transport) = match name {
        "tcp" | "ssl" | "tls" => ("stratum", name),
        "stratums" | "stratumss" => ("stratum", "ssl"),
        "https" => ("http", "ssl"),
        _ => name.split_once('+').unwrap_or((name, "tcp")),
    };
    let scheme = match protocol {
        "stratum" => Scheme::Stratum,
        "stratum1" | "ethproxy" => Scheme::EthProxy,
        "stratum2" | "ethstratum" | "nicehash" | "ethnh" => Scheme::EthereumStratum,
        "stratum-final" => Scheme::FinalTargets,
        "http" | "getwork" => Scheme::Http,
        _ => return None,
    };
    let uses_tls = matches!(transport, "ssl" | "tls" | "tls12" | "tcps");
    (uses_tls || transport == "tcp").then_some((scheme, uses_tls))
}

impl From<SocketAddr> for PoolUrl {
    fn from(address: SocketAddr) -> Self {
        Self::new_plain_tcp(address.ip().to_string(), address.port())
    }
}

impl fmt::Display for PoolUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = SCHEMES.iter().find(|(scheme, _)| *scheme == self.scheme);
        let name = names.map_or("", |(_, names)| names[usize::from(self.tls)]);
        write!(f, "{name}://{}", self.authority())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_normalised() {
        for (input, expected) in [
            ("Pool.Example:3333", "stratum+tcp://pool.example:3333"),
            ("STRATUM+TCP://pool.example:3333/#xnsub", "stratum+tcp://pool.example:3333"),
            ("stratum+tcp://[::1]:1", "stratum+tcp://[::1]:1"),
            ("stratum+tcps://pool.example:1", "stratum+ssl://pool.example:1"),
            ("stratum1+tls12://pool.example:1", "stratum1+ssl://pool.example:1"),
            ("stratum2+tcp://pool.example:1", "stratum2+tcp://pool.example:1"),
            ("ethproxy+tcp://pool.example:1", "stratum1+tcp://pool.example:1"),
            ("ethproxy://pool.example:1", "stratum1+tcp://pool.example:1"),
            ("ethstratum+ssl://pool.example:1", "stratum2+ssl://pool.example:1"),
            ("nicehash+tcp://pool.example:1", "stratum2+tcp://pool.example:1"),
            ("stratumss://pool.example:1", "stratum+ssl://pool.example:1"),
            ("tls://pool.example:1", "stratum+ssl://pool.example:1"),
            ("getwork://node.example:1", "http://node.example:1"),
            ("daemon+https://node.example/token", "https://node.example:443"),
            ("http://[::1]", "http://[::1]:80"),
        ] {
            assert_eq!(input.parse::<PoolUrl>().unwrap().to_string(), expected);
        }
    }

    #[test]
    fn invalid_urls_are_rejected() {
        let error = |url: &str| url.parse::<PoolUrl>().unwrap_err();
        for url in ["", "pool.example", ":1", "a:0", "a:65536", "::1:3333", "[::1:1", "a b:1"] {
            assert_eq!(error(url), ConfigError::Address, "{url}");
        }
        assert_eq!(error("stratum+udp://pool.example:80"), ConfigError::Scheme);
        assert_eq!(error("stratum+tcp://u:p@pool.example:1"), ConfigError::Credentials);
    }

    #[test]
    fn hosts_share_a_domain_only_within_the_registrable_domain() {
        for (configured, other, shared) in [
            ("eu.pool.example", "us.pool.example", true),
            ("eu.pool.example", "pool.example", true),
            ("pool.example", "eu.pool.example", true),
            ("127.0.0.1", "127.0.0.1", true),
            ("eu.pool.example", "eu.notpool.example", false),
            ("eu.pool.example", "pool.example.other.example", false),
            ("pool.example", "other.example", false),
            ("pool.example.", "other.example.", false),
            ("pool.co.uk", "other.co.uk", false),
            ("eu.pool.co.uk", "us.pool.co.uk", true),
            ("eu.abc.io", "us.abc.io", true),
            ("a.eu.pool.example", "b.us.pool.example.", true),
            ("pool.duckdns.org", "eu.pool.duckdns.org", true),
            ("pool.duckdns.org", "other.duckdns.org", false),
            ("pool.duckdns.org.", "other.duckdns.org.", false),
            ("pool.duckdns.org", "duckdns.org", false),
            ("duckdns.org", "other.duckdns.org", false),
            ("pool.ddns.net", "other.ddns.net", false),
            ("a.compute-1.amazonaws.com", "b.compute-1.amazonaws.com", false),
            ("localhost", "localhost", true),
            ("localhost", "other", false),
            ("127.0.0.1", "0x80.0.0.1", false),
            ("::ffff:127.0.0.1", "::ffff:128.0.0.1", false),
            ("pool.example", "127.0.0.1", false),
            ("127.0.0.1", "128.0.0.1", false),
        ] {
            let url = |host| PoolUrl::new(host, 1).unwrap();
            assert_eq!(url(configured).shares_domain_with(&url(other)), shared, "{other}");
        }
    }
}
