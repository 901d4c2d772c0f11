//! Converts the internal settings whose meaning depends on other settings.

use adit_core::JobFormat;

use super::layer::Layer;
use crate::diagnostics::Diagnostics;
use crate::error::Result;
use crate::schema::{DeviceSelector, Key, Value};

/// Removes the `coin` of a layer that has an `algorithm`. Fails if they disagree.
pub fn reconcile_coin(layer: &mut Layer, diagnostics: &mut Diagnostics) -> Result<()> {
    let Some(coin) = layer.get(Key::Algorithm).and(layer.get(Key::Coin)).cloned() else {
        return Ok(());
    };
    layer.remove(Key::Coin);
    let Some(algorithm) = layer.get_algorithm().map(|it| it.info().name) else { return Ok(()) };
    let coin_name = coin.get_text().unwrap_or_default();
    match Vec::from_iter(registry::find_coin_algorithms(coin_name))[..] {
        // Other miners use the coin only as a label.
        [] => diagnostics.add_ignored_key(&coin.origin),
        ref names if names.contains(&algorithm) => {}
        [expected, ..] => {
            return Err(coin.origin.create_error(format!(
                "the coin {coin_name} conflicts with the algorithm {algorithm}: it is mined with \
                 {expected}; remove one of the two settings"
            )));
        }
    }
    Ok(())
}

/// Moves a requested Ethash dialect into the URL's scheme. Other algorithms have only one dialect.
pub fn apply_ethash_scheme(pool: &mut Layer) {
    let is_ethash = (pool.get_algorithm())
        .is_some_and(|algorithm| algorithm.info().job_format == JobFormat::HeaderHashAndSeed);
    if let Some(Value::Url(url)) = pool.get(Key::Url).and_then(|setting| setting.get_value())
        && let Some((_, transport)) = url.to_string().split_once('+').filter(|_| is_ethash)
        && let Some(scheme) = pool.remove(Key::EthashScheme)
    {
        pool.replace_text(Key::Url, &format!("{}+{transport}", scheme.get_text().unwrap_or("")));
    }
}

/// Converts a temperature at which mining resumes to its distance from the cutoff. Of several
/// values, the highest cutoff and the lowest temperature apply.
pub fn convert_resume_temperature(common: &mut Layer) -> Result<()> {
    let get_temperatures = |key| match common.get(key).and_then(|setting| setting.get_value()) {
        Some(Value::TempCutoff(list) | Value::ResumeTemperature(list)) => {
            list.iter().flatten().copied().filter(|celsius| celsius.is_finite()).collect()
        }
        _ => Vec::new(),
    };
    if let Some(cutoff) = get_temperatures(Key::TempCutoff).into_iter().reduce(f64::max)
        && let Some(resume) = get_temperatures(Key::ResumeTemperature).into_iter().reduce(f64::min)
        && let Some(setting) = common.remove(Key::ResumeTemperature)
    {
        let hysteresis = (cutoff - resume).to_string();
        if let Err(message) = Key::TempHysteresis.parse_value(&hysteresis) {
            return Err(setting.origin.create_error(format!(
                "is {hysteresis} °C below the temperature limit; for that difference, {message}"
            )));
        }
        common.set(Key::TempHysteresis, hysteresis, &setting.origin);
    }
    Ok(())
}

/// Another order of device indices only matters if a device is selected by its index.
pub fn check_device_order(common: &mut Layer, pools: &[Layer], diagnostics: &mut Diagnostics) {
    let is_index = |selector: &DeviceSelector| matches!(selector, DeviceSelector::Index(_));
    let has_index =
        pools.iter().chain([&*common]).flat_map(Layer::iter).any(|setting| {
            match setting.get_value() {
                Some(Value::Devices(list) | Value::OpenclDevices(list)) => {
                    list.iter().any(is_index)
                }
                _ => false,
            }
        });
    if has_index && let Some(order) = common.remove(Key::DeviceOrder).filter(|it| !it.is_default())
    {
        diagnostics.add_unsupported(
            &order.origin,
            "Adit numbers the devices as `adit devices` lists them, and also takes PCI addresses",
        );
    }
}
