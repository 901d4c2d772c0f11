//! The Stratum handshake.

use std::sync::Arc;

use pools::{Job, PoolConfig};
use serde_json::{Value, json};

use super::{SessionHarness, expect_job};

impl SessionHarness {
    pub fn with_config(configure: impl FnOnce(&mut PoolConfig)) -> Self {
        Self::for_algorithm("sha256d", configure)
    }

    pub fn new() -> Self {
        Self::with_config(|_| {})
    }

    pub fn subscribed(mut self) -> Self {
        self.send_line(json!({"id": 1, "result": [null, "aabb", 4]})).unwrap();
        self
    }

    pub fn logged_in() -> Self {
        let mut harness = Self::new().subscribed();
        harness.send_line(json!({"id": 2, "result": true})).unwrap();
        harness.take_sent_messages();
        harness
    }

    pub fn notify(&mut self, id: &str, clean: bool) -> Arc<Job> {
        expect_job(self.call("mining.notify", create_job_params(id, clean)))
    }
}

pub fn create_job_params(id: &str, clean: bool) -> Value {
    json!([id, "11".repeat(32), "01", "02", [], "20000000", "1d00ffff", "6b38a1f0", clean])
}
