//! The address and credentials of a SOCKS5 proxy.

use std::str::FromStr;

use super::error::ConfigError;
use super::url::PoolUrl;
use crate::redaction::Password;

/// A SOCKS5 proxy. It resolves the pool's host name, so no DNS query leaks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proxy {
    pub(crate) address: PoolUrl,
    pub(crate) login: Option<(String, Password)>,
}

impl Proxy {
    /// Splits the optional proxy prefix from sgminer's `socks5:HOST:PORT|URL`.
    pub fn split_off(url: &str) -> Result<(Option<Self>, &str), ConfigError> {
        match url.rsplit_once('|') {
            Some((proxy, url)) => Ok((Some(proxy.parse()?), url)),
            None => Ok((None, url)),
        }
    }
}

impl FromStr for Proxy {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let text = text.trim();
        let rest = match text.split_once(':') {
            Some((scheme, rest)) => match scheme.to_ascii_lowercase().as_str() {
                "socks5" | "socks5h" => rest.trim_start_matches("//"),
                "socks4" | "socks4a" | "http" | "http0" | "https" => {
                    return Err(ConfigError::Proxy);
                }
                _ => text,
            },
            None => text,
        };
        let (login, authority) = match rest.rsplit_once('@') {
            Some((login, authority)) => {
                let (user, password) = login.split_once(':').ok_or(ConfigError::Proxy)?;
                (Some((user.to_owned(), Password::new(password))), authority)
            }
            None => (None, rest),
        };
        let address = PoolUrl::from_authority(authority.trim_end_matches('/'), None);
        Ok(Self { address: address.ok_or(ConfigError::Proxy)?, login })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_proxy_format_is_parsed() {
        let plain = Proxy { address: "tor.example:9050".parse().unwrap(), login: None };
        for text in ["tor.example:9050", "SOCKS5://tor.example:9050/", "socks5h:tor.example:9050"] {
            assert_eq!(text.parse(), Ok(plain.clone()), "{text}");
        }
        let (proxy, url) = Proxy::split_off("socks5:me:p@s:s|w@[::1]:1|pool.example:2").unwrap();
        let login = Some(("me".to_owned(), Password::new("p@s:s|w")));
        assert!(!format!("{proxy:?}").contains("p@s"));
        assert_eq!(proxy, Some(Proxy { address: "[::1]:1".parse().unwrap(), login }));
        assert_eq!(url, "pool.example:2");
        for text in ["", "tor.example", "http:a:1", "http://u:p@a:1", "socks4://a:1", "me@a:1"] {
            assert_eq!(text.parse::<Proxy>(), Err(ConfigError::Proxy), "{text}");
        }
    }
}
