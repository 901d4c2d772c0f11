//! Windows paths in JSON strings, whose backslashes people rarely escape.

/// Doubles the backslashes of each string in `text` that was written without escapes.
pub fn escape_literal_backslashes(text: &str) -> String {
    let (mut escaped, mut rest, mut previous_string) = (String::new(), text, "");
    while let Some(start) = rest.find(['"', '\'', '/']) {
        let (before, token) = rest.split_at(start);
        escaped += before;
        let find_end =
            |terminator: &str| token[2..].find(terminator).map_or(token.len(), |i| i + 3);
        let length = match token.as_bytes() {
            [b'/', b'/', ..] => find_end("\n"),
            [b'/', b'*', ..] => (find_end("*/") + 1).min(token.len()),
            [b'/', ..] => 1,
            _ => {
                let (quote, body) = token.split_at(1);
                // A password may have any escape that JSON defines.
                let (length, is_literal) =
                    scan_string(body, quote, previous_string.contains("pass"));
                (previous_string, rest) = (&body[..length], &body[(length + 1).min(body.len())..]);
                escaped += quote;
                escaped += &previous_string.replace('\\', if is_literal { "\\\\" } else { "\\" });
                escaped += &body[length..body.len() - rest.len()];
                continue;
            }
        };
        escaped += &token[..length];
        rest = &token[length..];
    }
    escaped + rest
}

/// Returns the offset of the closing `quote` in `body`, and whether the string's backslashes are
/// literal: it starts with a drive, or has an escape that is invalid or gives a control character.
fn scan_string(body: &str, quote: &str, allows_control_characters: bool) -> (usize, bool) {
    let first_quote = body.find(quote).unwrap_or(body.len());
    let bytes = body.as_bytes();
    if let [letter, b':', b'\\', next, ..] = bytes
        && letter.is_ascii_alphabetic()
        && *next != b'\\'
        && !allows_control_characters
    {
        return (first_quote, true);
    }
    let mut offset = 0;
    while let Some(&byte) = bytes.get(offset).filter(|&&byte| [byte] != quote.as_bytes()) {
        offset += match (byte, &bytes[offset + 1..]) {
            (b'\\', [b'\\' | b'"' | b'\'' | b'/', ..]) => 2,
            (b'\\', [b'b' | b'f' | b'n' | b'r' | b't', ..]) if allows_control_characters => 2,
            (b'\\', [b'u', digits @ ..]) if digits.iter().take(4).all(u8::is_ascii_hexdigit) => 2,
            // A string with an escaped quote uses escapes throughout.
            (b'\\', _) if offset < first_quote && !has_escaped_quote(body, first_quote) => {
                return (first_quote, true);
            }
            _ => 1,
        };
    }
    (offset, false)
}

/// Whether the quote at `offset` follows a backslash, and more of the string follows it.
fn has_escaped_quote(body: &str, offset: usize) -> bool {
    let after = body.get(offset + 1..).unwrap_or_default().trim_start_matches([' ', '\t']);
    body[..offset].ends_with('\\')
        && !after.is_empty()
        && !after.starts_with([',', '}', ']', '\r', '\n'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unescaped_paths_are_escaped() {
        let paths = [r"C:\Users\me\new.txt", r"C:\users\", r"logs\new", r"\\nas\share", r"é\é\"];
        for path in paths {
            let text = format!("{{/* \" */ \"log\": \"{path}\", // it's\n\"next\": \"1\"}}");
            assert_eq!(escape_literal_backslashes(&text), text.replace('\\', r"\\"));
        }
    }

    #[test]
    fn valid_escapes_are_unchanged() {
        let text =
            r#"{"log": "C:\\new\\", "user": "\u00e9\"\/", "pass": "a\tb", "_": "a\n\"b\" c"}"#;
        assert_eq!(escape_literal_backslashes(text), text);
    }

    #[test]
    fn text_without_backslashes_is_unchanged_and_no_text_panics() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let parts = ["\"", "'", "/", "*", "\\", "\n", "é", "u", "C:", ","];
            let text: String = (0..random.u8(..9)).filter_map(|_| random.choice(parts)).collect();
            assert_eq!(escape_literal_backslashes(&text).replace('\\', ""), text.replace('\\', ""));
        }
    }
}
