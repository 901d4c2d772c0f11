//! Reads and parses a request. The protocol requires no terminator.

use std::io;

use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt};

/// Smaller than a TCP segment, so that a browser's request either exceeds this limit or is
/// recognizable as HTTP.
const MAX_REQUEST_BYTES: usize = 1024;

#[derive(Debug, PartialEq, Eq)]
pub enum Request {
    Command { name: String, parameter: String, is_json: bool },
    InvalidJson,
    MissingCommand,
}

/// JSON is read up to its closing brace. A text request must arrive in a single read.
pub async fn read_request(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Request> {
    let (mut buffer, mut length) = ([0; MAX_REQUEST_BYTES + 1], 0);
    loop {
        let read_length = stream.read(&mut buffer[length..]).await?;
        length += read_length;
        if length > MAX_REQUEST_BYTES {
            return Err(io::Error::other(format!("request exceeds {MAX_REQUEST_BYTES} bytes")));
        }
        let received = String::from_utf8_lossy(&buffer[..length]);
        let text = received.trim_start();
        if !text.starts_with('{') {
            return parse_text_request(text);
        }
        match serde_json::Deserializer::from_str(text).into_iter::<Value>().next() {
            Some(Ok(json)) => return Ok(parse_json_request(&json)),
            Some(Err(error)) if error.is_eof() && read_length > 0 && !text.ends_with('}') => {}
            _ => return Ok(Request::InvalidJson),
        }
    }
}

fn parse_json_request(json: &Value) -> Request {
    let Some(name) = json["command"].as_str() else { return Request::MissingCommand };
    let parameter = match &json["parameter"] {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    Request::Command { name: name.to_ascii_lowercase(), parameter, is_json: true }
}

fn parse_text_request(text: &str) -> io::Result<Request> {
    let line = text.split(['\n', '\0']).next().unwrap_or_default().trim_end();
    // Prevents cross-protocol requests: a web page controls the HTTP method and path, and `quit|`
    // is a valid method.
    if line.contains(" /") || line.contains(" HTTP/") {
        return Err(io::Error::other("HTTP request on the sgminer API port"));
    }
    let (name, parameter) = line.split_once('|').unwrap_or((line, ""));
    let (name, parameter) = (name.to_ascii_lowercase(), parameter.to_owned());
    Ok(Request::Command { name, parameter, is_json: false })
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn read_two_chunks(first: &str, second: &str) -> Option<Request> {
        read_request(&mut first.as_bytes().chain(second.as_bytes())).await.ok()
    }

    #[tokio::test]
    async fn text_and_json_parse_with_or_without_a_terminator() {
        let gpu_request =
            |is_json| Request::Command { name: "gpu".into(), parameter: "1".into(), is_json };
        assert_eq!(read_two_chunks("GPU|1", "").await, Some(gpu_request(false)));
        assert_eq!(read_two_chunks("gpu|1\r\n", "quit").await, Some(gpu_request(false)));
        let json = read_two_chunks("{\n\"command\":\"g", "pu\",\"parameter\":1}\0").await;
        assert_eq!(json, Some(gpu_request(true)));
        assert_eq!(read_two_chunks("{\"command\":", "").await, Some(Request::InvalidJson));
        assert_eq!(read_two_chunks("{}", "").await, Some(Request::MissingCommand));
    }

    #[tokio::test]
    async fn http_and_oversized_requests_are_rejected() {
        let oversized = format!("quit|{}", "a".repeat(MAX_REQUEST_BYTES));
        for text in
            ["quit| / HTTP/1.1\r\n", "GET /+pools+", "POST / HTTP/1.1\r\n\r\nquit", &oversized]
        {
            assert_eq!(read_two_chunks(text, "").await, None, "{text}");
        }
    }
}
