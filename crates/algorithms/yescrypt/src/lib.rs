//! yescrypt and yespower.

mod parameters;
mod pwxform;
mod smix;
mod yescrypt;

use stages::{Tuning, export_stages};

pub use self::parameters::YespowerParameters;
pub use self::yescrypt::{ParameterizedYescrypt, Yescrypt, Yespower};

export_stages! {
    /// yescrypt.
    pub static YESCRYPT: MemoryHardAdapter<Yescrypt> = {
        headers: [(80, 76)],
        variants: [2 Yescrypt, 1 Yescrypt],
        tuning: |_| Tuning { uses_quad_subgroups: true, load_batch_size: 16, ..Tuning::default() },
    };

    /// yescrypt with any parameters.
    pub static PARAMETERIZED_YESCRYPT: MemoryHardAdapter<ParameterizedYescrypt> = {
        headers: [(80, 76)],
        variants: [2 ParameterizedYescrypt, 1 ParameterizedYescrypt],
        tuning: |_| Tuning::default(),
    };

    /// yespower.
    pub static YESPOWER: MemoryHardAdapter<Yespower> = {
        headers: [(80, 76)],
        variants: [2 Yespower, 1 Yespower],
        tuning: |_| Tuning::default(),
    };
}
