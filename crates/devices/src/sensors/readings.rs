//! The sensor values of one GPU.

/// A GPU's sensor values. Each is `None` if the GPU or its driver does not provide it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Readings {
    /// The GPU temperature: the edge temperature on AMD cards, the package temperature on Intel's.
    pub celsius: Option<f64>,
    /// The power draw.
    pub watts: Option<f64>,
    /// The first fan's speed, as a percentage of its maximum.
    pub fan_percent: Option<f64>,
    /// The first fan's speed, in revolutions per minute.
    pub fan_rpm: Option<f64>,
    /// The core clock.
    pub core_mhz: Option<f64>,
    /// The memory clock.
    pub memory_mhz: Option<f64>,
}
