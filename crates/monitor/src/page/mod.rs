//! The web page: its static assets, the documents that it polls, and the commands that it sends.

mod command;
mod document;

pub use self::command::parse_command;
pub use self::document::{build_document, build_history_document};

/// Returns the content type and content of the asset at `path`.
pub fn find_asset(path: &str) -> Option<(&'static str, &'static str)> {
    const JAVASCRIPT: &str = "text/javascript; charset=utf-8";
    Some(match path {
        "/" => ("text/html; charset=utf-8", include_str!("../../page/index.html")),
        "/page.css" => ("text/css; charset=utf-8", include_str!("../../page/page.css")),
        "/icon.svg" => ("image/svg+xml", include_str!("../../page/icon.svg")),
        "/page.js" => (JAVASCRIPT, include_str!("../../page/page.js")),
        "/api.js" => (JAVASCRIPT, include_str!("../../page/api.js")),
        "/chart.js" => (JAVASCRIPT, include_str!("../../page/chart.js")),
        "/dom.js" => (JAVASCRIPT, include_str!("../../page/dom.js")),
        "/view.js" => (JAVASCRIPT, include_str!("../../page/view.js")),
        _ => return None,
    })
}
