//! TLS and proxy settings fail closed: no mistake in one results in a plain or direct connection.

use strsim::damerau_levenshtein;

use super::tree::Node;
use crate::error::Result;

/// The TLS and proxy keys of all miners, and their common synonyms, without separators.
const TRANSPORT_KEYS: [&str; 11] = [
    "tls",
    "ssl",
    "usetls",
    "usessl",
    "tlsurl",
    "tlsfingerprint",
    "fingerprint",
    "proxy",
    "socks",
    "socks5",
    "socksproxy",
];
/// Keys of at least this length match with two edits, shorter ones with one.
const LONG_KEY_LENGTH: usize = 10;

/// Whether `key` configures TLS or a proxy, ignoring case and separators.
pub fn is_transport_key(key: &str) -> bool {
    TRANSPORT_KEYS.contains(&&*normalize_key(key))
}

/// Whether an unknown `key`, or one of its words, is probably a misspelt TLS or proxy key.
pub fn resembles_transport_key(key: &str) -> bool {
    let is_similar = |word: &str| {
        TRANSPORT_KEYS.iter().any(|&known| {
            let max_distance = if known.len() >= LONG_KEY_LENGTH { 2 } else { 1 };
            damerau_levenshtein(word, known) <= max_distance
                || word.starts_with(known)
                || word.ends_with(known)
        })
    };
    let words = key.split(|character: char| !character.is_ascii_alphanumeric());
    words.chain([key]).any(|word| is_similar(&normalize_key(word)))
}

fn normalize_key(key: &str) -> String {
    key.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

/// Rejects a list, a table or an empty string as the value of a TLS or proxy key. Other miners'
/// files write an unset key as an empty string, so for those `allow_empty` is true.
pub fn check_transport_value(key: &str, node: &Node, allow_empty: bool) -> Result<()> {
    if is_transport_key(key)
        && !node.is_valueless()
        && !node.is_null()
        && node.get_text()?.trim().is_empty()
        && !allow_empty
    {
        return Err(node
            .origin
            .create_error("the value is empty; set a value or remove the setting"));
    }
    Ok(())
}
