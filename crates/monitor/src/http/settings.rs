//! The settings of the HTTP server.

/// The HTTP server's listen address and access control.
pub struct HttpSettings {
    /// The address to listen on.
    pub host: String,
    /// The TCP port; 0 selects an ephemeral port.
    pub port: u16,
    /// The bearer token required for every request except static assets.
    pub token: Option<String>,
    /// Whether a client authenticated with `token` may send commands.
    pub allow_control: bool,
}

impl HttpSettings {
    pub(crate) fn is_restricted(&self) -> bool {
        !self.allow_control || self.token.is_none()
    }
}
