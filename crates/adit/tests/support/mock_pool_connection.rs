//! The server side of a pool connection on loopback, driven by the test.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};

use serde_json::{Value, json};

pub fn bind_loopback() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// A connection that exchanges one JSON message per line.
pub struct MockPoolConnection(BufReader<TcpStream>);

impl MockPoolConnection {
    pub fn accept(listener: &TcpListener) -> Self {
        Self(BufReader::new(listener.accept().unwrap().0))
    }

    pub fn send_result(&mut self, request: &Value, result: Value) {
        self.send_message(json!({"id": request["id"], "result": result}));
    }

    pub fn send_message(&mut self, message: Value) {
        self.try_send_message(message).unwrap();
    }

    pub fn try_send_message(&mut self, message: Value) -> std::io::Result<()> {
        self.0.get_mut().write_all(format!("{message}\n").as_bytes())
    }

    /// Returns the miner's next message, or `None` if it has disconnected.
    pub fn read_message(&mut self) -> Option<Value> {
        Some((&mut self.0).lines().next()?.ok()?.parse().unwrap())
    }

    /// Skips messages until a request for `method`. Returns `None` if the miner disconnects first.
    pub fn wait_for_request(&mut self, method: &str) -> Option<Value> {
        std::iter::from_fn(|| self.read_message()).find(|message| message["method"] == method)
    }

    pub fn expect_request(&mut self, method: &str) -> Value {
        self.wait_for_request(method)
            .unwrap_or_else(|| panic!("the miner disconnected before sending {method}"))
    }
}
