//! Rejects cross-origin requests, DNS rebinding and requests without the bearer token.

use std::net::IpAddr;

use hyper::http::uri::Authority;
use hyper::{HeaderMap, StatusCode, header};
use subtle::ConstantTimeEq;

use super::settings::HttpSettings;

pub fn authorize_request(
    headers: &HeaderMap,
    settings: &HttpSettings,
    host_name: &str,
) -> Result<(), StatusCode> {
    let get_header =
        |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let host = get_header(header::HOST);
    let is_same_origin = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, authority)| Some(authority) == host.as_deref())
    };
    if get_header(header::ORIGIN).is_some_and(|origin| !is_same_origin(&origin)) {
        return Err(StatusCode::FORBIDDEN);
    }
    let Some(token) = &settings.token else {
        // With DNS rebinding, another site resolves its own domain to this address and becomes
        // same-origin. It can neither omit that domain from `Host` nor know a token.
        let allowed_names = ["localhost", &settings.host, host_name, &format!("{host_name}.local")];
        let is_allowed_host =
            host.is_none_or(|host| is_ip_address_or_allowed_name(&host, &allowed_names));
        return is_allowed_host.then_some(()).ok_or(StatusCode::MISDIRECTED_REQUEST);
    };
    let authorization = get_header(header::AUTHORIZATION).ok_or(StatusCode::UNAUTHORIZED)?;
    let is_valid_token = authorization.split_once(' ').is_some_and(|(scheme, client_token)| {
        scheme.eq_ignore_ascii_case("bearer")
            && client_token.as_bytes().ct_eq(token.as_bytes()).into()
    });
    is_valid_token.then_some(()).ok_or(StatusCode::FORBIDDEN)
}

fn is_ip_address_or_allowed_name(host: &str, allowed_names: &[&str]) -> bool {
    // The xmrig-api package sends a full URL as `Host`.
    host.trim_start_matches("http://").parse::<Authority>().is_ok_and(|authority| {
        let host = authority.host();
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || allowed_names.iter().any(|name| name.eq_ignore_ascii_case(host))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get_status_code(token: Option<&str>, headers: &[(&'static str, &str)]) -> u16 {
        let token = token.map(str::to_owned);
        let settings = HttpSettings { host: "::".into(), port: 0, token, allow_control: false };
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        authorize_request(&headers.collect(), &settings, "rig7")
            .map_or_else(|status| status.as_u16(), |()| 200)
    }

    #[test]
    fn without_token_only_ip_addresses_and_local_host_names_are_allowed() {
        for host in ["127.0.0.1:80", "[::1]:80", "10.1.2.3", "LocalHost:1", "rig7:9", "rig7.local"]
        {
            assert_eq!(get_status_code(None, &[("host", host)]), 200, "{host}");
        }
        for host in
            ["a.example", "127.0.0.1.a.example", "localhost.a.example:80", "rig7.example", ""]
        {
            assert_eq!(get_status_code(None, &[("host", host)]), 421, "{host}");
        }
    }

    #[test]
    fn token_allows_any_host_but_no_cross_origin_request() {
        let (host, valid_header) = (("host", "a.example:80"), ("authorization", "Bearer sesame"));
        let send_with = |extra_headers: &[_]| {
            get_status_code(Some("sesame"), &[&[host], extra_headers].concat())
        };
        assert_eq!([send_with(&[]), send_with(&[valid_header])], [401, 200]);
        for invalid_value in ["Bearer sesam", "Bearer sesame2", "Bearer ", "Basic sesame", "sesame"]
        {
            assert_eq!(send_with(&[("authorization", invalid_value)]), 403, "{invalid_value}");
        }
        let origins = ["http://a.example:80", "http://a.example:81", "null"];
        assert_eq!(
            origins.map(|origin| send_with(&[valid_header, ("origin", origin)])),
            [200, 403, 403]
        );
    }
}
