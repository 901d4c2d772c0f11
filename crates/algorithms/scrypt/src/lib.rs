//! scrypt and NeoScrypt.

mod neoscrypt;
mod parameters;
mod scrypt;

use stages::{Tuning, export_stages};

pub use self::neoscrypt::NeoScrypt;
pub use self::parameters::{NeoScryptParameters, ScryptParameters};
pub use self::scrypt::Scrypt;

export_stages! {
    /// scrypt.
    pub static SCRYPT: MemoryHardAdapter<Scrypt> = {
        headers: [(80, 76)],
        variants: [words Scrypt],
        tuning: |context| Tuning {
            group_size: context.select_for_hopper(512, 128),
            work_items_per_unit: context.select_for_hopper(512, 1024),
            ..Tuning::default()
        },
    };

    /// NeoScrypt.
    pub static NEOSCRYPT: MemoryHardAdapter<NeoScrypt> = {
        headers: [(80, 76)],
        variants: [words NeoScrypt],
        tuning: |_| Tuning { max_unrolled_nodes: 0, group_size: 256, ..Tuning::default() },
    };
}
