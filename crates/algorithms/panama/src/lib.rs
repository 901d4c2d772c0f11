//! Panama.

mod panama;

use stages::{Tuning, export_stages};

pub use self::panama::Panama;

export_stages! {
    /// Panama.
    pub static PANAMA: HashAdapter<Panama> = {
        digests: [64],
        variants: [words Panama],
        tuning: |_| Tuning::default(),
    };
}
