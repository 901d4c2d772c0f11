//! The add-rotate-XOR round functions that several hash families share.

pub mod blake;
pub mod salsa;
