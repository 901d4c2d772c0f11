//! Pluck.

mod pluck;

use stages::{Tuning, export_stages};

pub use self::pluck::Pluck;

export_stages! {
    /// Pluck.
    pub static PLUCK: MemoryHardAdapter<Pluck> = {
        headers: [(80, 76)],
        variants: [words Pluck],
        tuning: |_| Tuning { work_items_per_unit: 256, ..Tuning::default() },
    };
}
