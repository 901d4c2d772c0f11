//! Escaping of untrusted text.

/// Escapes control characters (terminal escape sequences, line breaks) and Unicode bidirectional
/// formatting characters in `text`.
pub fn escape_control_characters(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        let is_bidi_control =
            matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match character.is_control() || is_bidi_control {
            true => escaped.extend(character.escape_debug()),
            false => escaped.push(character),
        }
    }
    escaped
}
