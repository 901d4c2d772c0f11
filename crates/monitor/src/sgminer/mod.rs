//! The sgminer API: one request and one reply per TCP connection.

mod allow_list;
mod commands;
mod reply;
mod reports;
mod request;

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use self::allow_list::Access;
pub use self::allow_list::AllowList;
use self::reply::Reply;
use self::request::Request;
use crate::context::MonitorContext;

/// The sgminer API's port and access control. Loopback clients always have read access.
pub struct SgminerSettings {
    /// The TCP port; 0 selects an ephemeral port.
    pub port: u16,
    /// The other networks with read access, and those with write access.
    pub allow_list: AllowList,
}

impl SgminerSettings {
    pub(crate) fn get_listen_address(&self) -> &'static str {
        if self.allow_list.is_loopback_only() { "127.0.0.1" } else { "0.0.0.0" }
    }

    pub(crate) fn is_peer_allowed(&self, peer: IpAddr) -> bool {
        self.allow_list.get_access(peer).is_some()
    }
}

pub(crate) async fn serve_connection(
    mut stream: TcpStream,
    settings: Arc<SgminerSettings>,
    context: Arc<MonitorContext>,
) -> io::Result<()> {
    let has_write_access =
        settings.allow_list.get_access(stream.peer_addr()?.ip()) == Some(Access::Write);
    let response = match request::read_request(&mut stream).await? {
        Request::InvalidJson => Reply::error(23, "Invalid JSON").to_json(),
        Request::MissingCommand => Reply::error(24, "Missing JSON 'command'").to_json(),
        Request::Command { name, is_json, .. } if name.contains('+') => {
            let replies = commands::execute_joined_commands(&name, &context);
            if is_json {
                reply::format_joined_json(&replies)
            } else {
                reply::format_joined_text(&replies)
            }
        }
        Request::Command { name, parameter, is_json } => {
            let reply =
                commands::execute_command(&name, &parameter, has_write_access, &context).await;
            if is_json { reply.to_json() } else { reply.to_text() }
        }
    };
    stream.write_all((response + "\0").as_bytes()).await?;
    stream.shutdown().await
}
