//! The login inside a pool's URL, as in ethminer's `SCHEME://USER.WORKER:PASSWORD@HOST:PORT`.

use percent_encoding::percent_decode_str;

use super::error::ConfigError;
use super::url::{PoolUrl, Scheme};

/// The user and password of a URL. It has no `Debug`, because of the password.
#[derive(Clone, PartialEq, Eq)]
pub struct UrlLogin {
    /// The user, which may end in `.WORKER`.
    pub user: String,
    /// The password, if the URL has one.
    pub password: Option<String>,
}

impl PoolUrl {
    /// Parses a URL that may contain a login. `%XX` in the login is decoded, and backticks, which
    /// quote a part of it for ethminer, are removed. A pool's path is appended to the user, which
    /// is how ethminer sends `/WORKER/EMAIL`.
    pub fn parse_with_login(text: &str) -> Result<(Self, Option<UrlLogin>), ConfigError> {
        let text = text.trim();
        let (scheme, rest) = text.split_at(text.find("://").map_or(0, |offset| offset + 3));
        if !rest.contains('@') {
            return Ok((text.parse()?, None));
        }
        let parse_address = |address: &str| {
            let authority = address.split(['/', '#']).next().unwrap_or_default();
            format!("{scheme}{authority}").parse::<Self>()
        };
        // The `@` is in a path or a fragment, and must not select another host.
        if parse_address(rest).is_ok() {
            return Err(ConfigError::Credentials);
        }
        // The login and the path may both contain `@`.
        let mut splits = rest.match_indices('@').map(|(at, _)| (&rest[..at], &rest[at + 1..]));
        let split = splits.find(|(_, address)| parse_address(address).is_ok());
        let (login, address) = split.or(rest.rsplit_once('@')).unwrap_or_default();
        let url = parse_address(address)?;

        let mut is_quoted = false;
        let separator = login.find(|character| {
            is_quoted ^= character == '`';
            character == ':' && !is_quoted
        });
        let mut user = decode_login_part(&login[..separator.unwrap_or(login.len())])?;
        let password = separator.map(|at| decode_login_part(&login[at + 1..])).transpose()?;
        if url.scheme == Scheme::Http {
            return Ok((format!("{scheme}{address}").parse()?, Some(UrlLogin { user, password })));
        }
        let address = address.split('#').next().unwrap_or_default().trim_end_matches('/');
        user += &decode_login_part(address.find('/').map_or("", |offset| &address[offset..]))?;
        Ok((url, Some(UrlLogin { user, password })))
    }
}

fn decode_login_part(text: &str) -> Result<String, ConfigError> {
    let unquoted = text.replace('`', "");
    let decoded = percent_decode_str(&unquoted).decode_utf8();
    Ok(decoded.map_err(|_| ConfigError::LoginEncoding)?.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn login_is_split_from_the_url() {
        for (input, expected_url, user, password) in [
            ("stratum+tcp://W.rig@h:1", "stratum+tcp://h:1", "W.rig", None),
            ("W+5000:c=RVN,d=1@h:1/", "stratum+tcp://h:1", "W+5000", Some("c=RVN,d=1")),
            ("stratums://W.rig:p@s:s/w@[::1]:1", "stratum+ssl://[::1]:1", "W.rig", Some("p@s:s/w")),
            ("stratum2+tcp://a%2eb.rig:%40@h:1#xnsub", "stratum2+tcp://h:1", "a.b.rig", Some("@")),
            ("stratum://`kaspa:W`.rig:x@h:1", "stratum+tcp://h:1", "kaspa:W.rig", Some("x")),
            (
                "stratum1+tcp://W@h:1/rig/me@m.example",
                "stratum1+tcp://h:1",
                "W/rig/me@m.example",
                None,
            ),
            ("ethproxy+tcp://me@m.example:@h:1", "stratum1+tcp://h:1", "me@m.example", Some("")),
            ("http://rpc:secret@h/token", "http://h:80", "rpc", Some("secret")),
        ] {
            let (url, login) = PoolUrl::parse_with_login(input).unwrap();
            let login = login.unwrap();
            assert_eq!(url.to_string(), expected_url);
            assert_eq!((&*login.user, login.password.as_deref()), (user, password), "{input}");
            assert_eq!(url.path.reveal(), if url.is_http() { "token" } else { "" });
        }
        assert!(PoolUrl::parse_with_login("h:1").unwrap().1.is_none());
    }

    #[test]
    fn invalid_urls_with_a_login_are_rejected() {
        for (input, expected) in [
            ("stratum+tcp://W@h", ConfigError::Address),
            ("stratum+udp://W@h:1", ConfigError::Scheme),
            ("stratum+tcp://W%ff@h:1", ConfigError::LoginEncoding),
            ("https://node.example/token@other.example", ConfigError::Credentials),
        ] {
            assert_eq!(PoolUrl::parse_with_login(input).err(), Some(expected), "{input}");
        }
    }
}
