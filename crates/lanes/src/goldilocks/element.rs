//! The field by its definition, for constants and tests.

use std::iter::Sum;
use std::ops::{Add, Mul, Sub};

use super::MODULUS;

/// A field element in canonical form. Its arithmetic divides, so it is not for lane programs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Element(u64);

impl Element {
    /// The additive identity.
    pub const ZERO: Self = Self(0);
    /// The multiplicative identity.
    pub const ONE: Self = Self(1);

    /// Returns the residue of `value`.
    pub fn new(value: impl Into<u128>) -> Self {
        Self((value.into() % u128::from(MODULUS)) as u64)
    }

    /// Returns the representative that is below [`MODULUS`].
    pub fn to_u64(self) -> u64 {
        self.0
    }

    /// Raises `self` to the power of `exponent`.
    pub fn pow(self, exponent: u64) -> Self {
        (0..u64::BITS).rev().fold(Self::ONE, |power, bit| {
            power * power * if exponent >> bit & 1 == 1 { self } else { Self::ONE }
        })
    }

    /// Returns the multiplicative inverse, or zero for zero.
    pub fn invert(self) -> Self {
        self.pow(MODULUS - 2)
    }
}

impl Add for Element {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(u128::from(self.0) + u128::from(other.0))
    }
}

impl Sub for Element {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(u128::from(self.0) + u128::from(MODULUS - other.0))
    }
}

impl Mul for Element {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::new(u128::from(self.0) * u128::from(other.0))
    }
}

impl Sum for Element {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Self::add)
    }
}
