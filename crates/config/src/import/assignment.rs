//! Assigns a source's value to the settings that it stands for.

use pools::PoolUrl;

use super::tree::Node;
use crate::error::{Origin, Result};
use crate::merge::Layer;
use crate::schema::{Key, Kind};

/// Sets `key` to the value of `node`. A value that combines several settings is split.
pub fn set_value(key: Key, node: &Node, layer: &mut Layer) -> Result<()> {
    let origin = &node.origin;
    match key {
        _ if key.is_switch() => layer.set(key, node.parse_boolean()?, origin),
        Key::Url => set_url(node.get_text()?, origin, layer),
        Key::Userpass => {
            let login = node.get_text()?.split_once(':');
            let (user, password) =
                login.ok_or_else(|| origin.create_error("expected USER:PASS"))?;
            layer.set(Key::User, user, origin);
            layer.set(Key::Pass, password, origin);
        }
        Key::User | Key::Pass | Key::ParamKey => layer.set(key, node.get_text()?, origin),
        Key::Param => {
            for item in node.get_items() {
                layer.set(key, item.get_text()?, &item.origin);
            }
        }
        _ => match node.join_items()? {
            // Generated files have an empty string for each unused key.
            value if value.is_empty() && origin.is_file() => {}
            value if key == Key::Algorithm => set_algorithm(&value, origin, layer),
            value if key.get_definition().kind != Kind::Text && is_numeric(&value) => {
                layer.set(key, value.replace('_', ""), origin);
            }
            value => layer.set(key, value, origin),
        },
    }
    Ok(())
}

/// Whether `value` is a comma list of numbers, which may have TOML's digit separators.
fn is_numeric(value: &str) -> bool {
    value.split(',').all(|item| item.replace('_', "").parse::<f64>().is_ok())
}

/// Sets the algorithm, and the parameter N of a name such as cpuminer's `scrypt:N`.
pub fn set_algorithm(text: &str, origin: &Origin, layer: &mut Layer) {
    let (name, n) = registry::split_parameterized_name(text).unzip();
    layer.set(Key::Algorithm, name.unwrap_or(text), origin);
    if let Some(n) = n {
        layer.set(Key::ParamN, n, origin);
    }
}

/// Sets the URL, the proxy of `PROXY|URL`, and the login of `SCHEME://USER:PASS@HOST:PORT`.
pub fn set_url(text: &str, origin: &Origin, layer: &mut Layer) {
    let (proxy, url_text) = text.rsplit_once('|').unzip();
    let url_text = url_text.unwrap_or(text);
    match PoolUrl::parse_with_login(url_text) {
        Ok((url, Some(login))) => {
            // A node's formatted URL omits its path.
            let address = url_text.rsplit('@').next().filter(|_| url.is_http());
            let path = address.and_then(|address| Some(&address[address.find('/')?..]));
            layer.set(Key::Url, format!("{url}{}", path.unwrap_or_default()), origin);
            layer.set(Key::User, login.user, origin);
            login.password.into_iter().for_each(|it| layer.set(Key::Pass, it, origin));
        }
        _ => layer.set(Key::Url, url_text, origin),
    }
    if let Some(proxy) = proxy {
        layer.set(Key::Proxy, proxy, origin);
    }
}
