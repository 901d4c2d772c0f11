//! The values of CryptoNight's `VARIANT` parameter. The original variant is 0.

pub(crate) const VARIANT_1: u8 = 1;
pub(crate) const VARIANT_2: u8 = 2;
pub(crate) const VARIANT_R: u8 = 3;
pub(crate) const VARIANT_HEAVY: u8 = 4;
