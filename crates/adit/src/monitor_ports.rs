//! Opens the ports of the APIs and the web page.

use config::MonitorSettings;
use monitor::{AllowList, BindError, HttpSettings, Listeners, SgminerSettings};
use tracing::warn;

const DEFAULT_SGMINER_PORT: u16 = 4028;
const DEFAULT_HTTP_HOST: &str = "127.0.0.1";

/// Opens the ports that `settings` enable.
pub fn open_ports(settings: &MonitorSettings) -> Result<Listeners, BindError> {
    Listeners::bind(build_sgminer_settings(settings), build_http_settings(settings))
}

fn build_sgminer_settings(settings: &MonitorSettings) -> Option<SgminerSettings> {
    if !settings.api_listen
        && (settings.api_port.is_some()
            || settings.api_allow_list.is_some()
            || settings.api_network)
    {
        warn!("sgminer's API is disabled without --api-listen");
    }
    let allowed = settings
        .api_allow_list
        .clone()
        .or(settings.api_network.then(AllowList::allow_read_from_any));
    settings.api_listen.then(|| SgminerSettings {
        port: settings.api_port.unwrap_or(DEFAULT_SGMINER_PORT),
        allow_list: allowed.unwrap_or_default(),
    })
}

fn build_http_settings(settings: &MonitorSettings) -> Option<HttpSettings> {
    let token = settings.http_access_token.clone().filter(|token| !token.is_empty());
    match settings.http_port {
        None if settings.http_host.is_some() || token.is_some() => {
            warn!("HTTP is disabled without --http-port")
        }
        Some(_) if settings.http_allow_control && token.is_none() => {
            warn!("HTTP is read-only without --http-access-token")
        }
        _ => {}
    }
    Some(HttpSettings {
        port: settings.http_port?,
        host: settings.http_host.as_deref().unwrap_or(DEFAULT_HTTP_HOST).to_owned(),
        token,
        allow_control: settings.http_allow_control,
    })
}
