//! The constants of SHA-2, whose initial value BLAKE shares.

/// The first 64 fractional bits of the square roots of the first primes: SHA-512's initial value.
pub const SQUARE_ROOTS: &[u64; 8] = &{
    let mut roots = [0; 8];
    let mut i = 0;
    while i < 8 {
        // Computed bit by bit, because the square would overflow 128 bits.
        let mut root = find_nth_prime(i).isqrt();
        let (mut remainder, mut bit) = (find_nth_prime(i) - root * root, 0);
        while bit < 64 {
            (remainder, root) = (4 * remainder, 2 * root);
            if remainder > 2 * root {
                (remainder, root) = (remainder - 2 * root - 1, root + 1);
            }
            bit += 1;
        }
        roots[i] = root as u64;
        i += 1;
    }
    roots
};

/// The first 64 fractional bits of the cube roots of the first primes.
pub const CUBE_ROOTS: [u64; 80] = {
    let mut roots = [0; 80];
    let mut i = 0;
    while i < 80 {
        let (prime, mut root, mut bit) = (find_nth_prime(i), 0, 1 << 66);
        while bit != 0 {
            if compute_cube_high_bits(root | bit) < prime {
                root |= bit;
            }
            bit >>= 1;
        }
        roots[i] = root as u64;
        i += 1;
    }
    roots
};

/// Returns ⌊x³ / 2¹⁹²⌋ for `x` below 2⁶⁸, by long multiplication with 48-bit limbs.
const fn compute_cube_high_bits(x: u128) -> u128 {
    const LIMB_MASK: u128 = (1 << 48) - 1;
    let low = (x & LIMB_MASK) * x;
    let high = (x >> 48) * x + (low >> 48);
    let carry = (high & LIMB_MASK) * x + (((low & LIMB_MASK) * x) >> 48);
    ((high >> 48) * x + (carry >> 48)) >> 96
}

const fn find_nth_prime(mut index: usize) -> u128 {
    let (mut candidate, mut divisor) = (2, 2);
    loop {
        if divisor * divisor > candidate {
            if index == 0 {
                return candidate;
            }
            (index, candidate, divisor) = (index - 1, candidate + 1, 2);
        } else if candidate % divisor == 0 {
            (candidate, divisor) = (candidate + 1, 2);
        } else {
            divisor += 1;
        }
    }
}
