//! A JSON-RPC node on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

pub struct MockNode {
    pub port: u16,
    pub requests: Receiver<Value>,
}

impl MockNode {
    /// Serves getwork with an unreachable target, accepts any block and rejects any address.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, (sender, requests)) = (listener.local_addr().unwrap().port(), channel());
        std::thread::spawn(move || {
            for request in listener.incoming().flatten().flat_map(serve_request) {
                sender.send(request).ok();
            }
        });
        Self { port, requests }
    }

    pub fn get_flags(&self) -> String {
        format!("-o http://127.0.0.1:{} -u user -p password", self.port)
    }
}

fn serve_request(stream: TcpStream) -> io::Result<Value> {
    let (mut reader, mut body_length) = (BufReader::new(&stream), 0);
    // The miner tries Stratum first, and falls back to getwork when that connection closes.
    if reader.fill_buf()?.starts_with(b"{") {
        return Err(io::ErrorKind::InvalidData.into());
    }
    for line in reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()) {
        if let Some(value) = line.to_lowercase().strip_prefix("content-length:") {
            body_length = value.trim().parse().unwrap();
        }
    }
    let request: Value = serde_json::from_reader(reader.take(body_length))?;
    let result = match request["method"].as_str().unwrap() {
        "getwork" if request["params"][0].is_string() => json!(true),
        "getwork" => json!({"data": "01".repeat(128), "target": "ff".repeat(8) + &"00".repeat(24)}),
        "submit_block" => json!({"status": "OK"}),
        "validateaddress" => json!({"isvalid": false}),
        _ => Value::Null,
    };
    let body = json!({"id": request["id"], "result": result, "error": null}).to_string();
    let headers = format!("Connection: close\r\nContent-Length: {}", body.len());
    (&stream).write_all(format!("HTTP/1.1 200 OK\r\n{headers}\r\n\r\n{body}").as_bytes())?;
    Ok(request)
}
