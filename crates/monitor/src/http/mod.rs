//! The HTTP server: the web page, the XMRig API and the Prometheus metrics. It serves one request
//! per connection.

mod authorization;
mod settings;

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use engine::{Command, CommandError};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpStream;

pub use self::settings::HttpSettings;
use crate::context::MonitorContext;
use crate::{metrics, page, xmrig};

const MAX_HEADER_BYTES: usize = 16 * 1024;
const MAX_BODY_BYTES: usize = 4096;
const JSON_CONTENT_TYPE: &str = "application/json";

/// Forbid other origins to embed a response, and the page to run any script but its own.
const SECURITY_HEADERS: [(&str, &str); 4] = [
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
         img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
];

type Response = hyper::Response<Full<Bytes>>;

pub(crate) async fn serve_connection(
    stream: TcpStream,
    settings: Arc<HttpSettings>,
    context: Arc<MonitorContext>,
) -> io::Result<()> {
    let service = service_fn(|request| async {
        Ok::<_, Infallible>(
            handle_request(request, &settings, &context)
                .await
                .unwrap_or_else(create_error_response),
        )
    });
    let mut server = http1::Builder::new();
    server.keep_alive(false).half_close(true).max_buf_size(MAX_HEADER_BYTES);
    server.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
}

async fn handle_request(
    request: Request<Incoming>,
    settings: &HttpSettings,
    context: &MonitorContext,
) -> Result<Response, StatusCode> {
    let path = request.uri().path();
    let is_read_method = [Method::GET, Method::HEAD].contains(request.method());
    // Static assets need no token: they contain no statistics, and the page must load before it can
    // prompt for the token.
    if let Some((content_type, text)) = page::find_asset(path).filter(|_| is_read_method) {
        return Ok(create_response(content_type, text));
    }
    authorization::authorize_request(request.headers(), settings, &context.identity.host_name)?;

    let stats = context.control.get_stats();
    let build_summary = || {
        let history = context.copy_history(&stats);
        xmrig::build_summary(&stats, &context.identity, &history, settings.is_restricted())
    };
    let document = match path {
        // Some clients fetch the config at startup, and require it on any unrestricted API.
        "/1/config" | "/2/config" if is_read_method && !settings.is_restricted() => {
            xmrig::build_config(&stats, &context.identity)
        }
        "/1/config" | "/2/config" => return Err(StatusCode::FORBIDDEN),
        "/json_rpc" if request.method() == Method::POST => {
            handle_json_rpc(&read_control_request(request, settings).await?, context).await?
        }
        "/command" if request.method() == Method::POST => {
            let body = read_control_request(request, settings).await?;
            return Ok(handle_page_command(&body, context).await);
        }
        _ if !is_read_method => return Err(StatusCode::METHOD_NOT_ALLOWED),
        "/metrics" => {
            let content_type = "text/plain; version=0.0.4; charset=utf-8";
            return Ok(create_response(
                content_type,
                metrics::render_metrics(&stats, &context.identity),
            ));
        }
        "/page.json" => {
            let history = context.copy_history(&stats);
            page::build_document(&stats, &context.identity, &history, !settings.is_restricted())
        }
        "/history.json" => page::build_history_document(&context.copy_day_histories(&stats)),
        "/1/summary" | "/api.json" => xmrig::add_thread_hashrates(build_summary(), &stats),
        "/2/summary" => build_summary(),
        "/2/backends" => xmrig::build_backends(&stats),
        _ => return Err(StatusCode::NOT_FOUND),
    };
    Ok(create_response(JSON_CONTENT_TYPE, document.to_string()))
}

/// Returns the JSON body of an authorized request that controls the rig, if `settings` allow that.
async fn read_control_request(
    request: Request<Incoming>,
    settings: &HttpSettings,
) -> Result<Value, StatusCode> {
    if settings.is_restricted() {
        return Err(StatusCode::FORBIDDEN);
    }
    let content_type = request.headers().get(header::CONTENT_TYPE);
    if !content_type.is_some_and(|content_type| {
        content_type.as_bytes().starts_with(JSON_CONTENT_TYPE.as_bytes())
    }) {
        return Err(StatusCode::UNSUPPORTED_MEDIA_TYPE);
    }
    let body = Limited::new(request.into_body(), MAX_BODY_BYTES).collect().await;
    let body = body.map_err(|_| StatusCode::PAYLOAD_TOO_LARGE)?.to_bytes();
    serde_json::from_slice(&body).map_err(|_| StatusCode::BAD_REQUEST)
}

async fn handle_page_command(request: &Value, context: &MonitorContext) -> Response {
    let (status, error) = match page::parse_command(request, context) {
        Ok(command) => match context.control.send_command(command).await {
            Ok(_) => return create_response(JSON_CONTENT_TYPE, "{}"),
            Err(error @ CommandError::EngineStopped) => {
                (StatusCode::SERVICE_UNAVAILABLE, error.to_string())
            }
            Err(error) => (StatusCode::CONFLICT, error.to_string()),
        },
        Err(error) => (StatusCode::BAD_REQUEST, error.to_string()),
    };
    create_error_response_with_message(status, &error)
}

/// Handles an XMRig JSON-RPC request.
async fn handle_json_rpc(
    rpc_request: &Value,
    context: &MonitorContext,
) -> Result<Value, StatusCode> {
    let command = match rpc_request["method"].as_str() {
        Some("pause") => Command::Pause,
        Some("resume") => Command::Resume,
        // In XMRig, `stop` stops mining without exiting the process, and `start` resumes it.
        Some("stop") => Command::Pause,
        Some("start") => Command::Resume,
        _ => {
            let error = json!({"code": -32601, "message": "Method not found"});
            return Ok(json!({"jsonrpc": "2.0", "id": rpc_request["id"], "error": error}));
        }
    };
    context.control.send_command(command).await.map_err(|_| StatusCode::SERVICE_UNAVAILABLE)?;
    Ok(json!({"jsonrpc": "2.0", "id": rpc_request["id"], "result": {"status": "OK"}}))
}

fn create_response(content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    for (name, value) in SECURITY_HEADERS.into_iter().chain([("content-type", content_type)]) {
        let (name, value) = (HeaderName::from_static(name), HeaderValue::from_static(value));
        response.headers_mut().insert(name, value);
    }
    response
}

fn create_error_response(status: StatusCode) -> Response {
    let error = match status {
        StatusCode::MISDIRECTED_REQUEST => {
            "Host header not allowed: use the rig's IP address, or set --http-access-token"
        }
        _ => status.canonical_reason().unwrap_or_default(),
    };
    create_error_response_with_message(status, error)
}

fn create_error_response_with_message(status: StatusCode, error: &str) -> Response {
    let mut response = create_response(
        JSON_CONTENT_TYPE,
        json!({"status": status.as_u16(), "error": error}).to_string(),
    );
    *response.status_mut() = status;
    if status == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}
