//! GF(2⁸) arithmetic, for computing tables at compile time.

/// The AES reduction polynomial, without its x⁸ term.
pub const AES_POLYNOMIAL: u8 = 0x1b;

/// Multiplies in the field whose polynomial is x⁸ + `polynomial`.
pub const fn multiply(mut a: u8, mut b: u8, polynomial: u8) -> u8 {
    let mut product = 0;
    while b != 0 {
        if b & 1 == 1 {
            product ^= a;
        }
        a = (a << 1) ^ ((a >> 7) * polynomial);
        b >>= 1;
    }
    product
}

/// AES's S-box: the inverse in its field, then an affine map.
pub const AES_SBOX: [u8; 256] = {
    let mut sbox = [0x63; 256];
    // 3 generates the field, and 0xf6 is its inverse.
    let (mut power, mut inverse) = (1u8, 1u8);
    loop {
        let mut rotation = 0;
        while rotation < 5 {
            sbox[power as usize] ^= inverse.rotate_left(rotation);
            rotation += 1;
        }
        power = multiply(power, 3, AES_POLYNOMIAL);
        inverse = multiply(inverse, 0xf6, AES_POLYNOMIAL);
        if power == 1 {
            break sbox;
        }
    }
};

/// Combines an S-box and a matrix column in one table: byte `i` of entry `x` is `sbox[x] ×
/// column[i]`.
pub const fn build_column_table(sbox: &[u8; 256], column: &[u8], polynomial: u8) -> [u64; 256] {
    let mut table = [0; 256];
    let mut i = 0;
    while i < 256 * column.len() {
        let (x, byte) = (i % 256, i / 256);
        table[x] |= (multiply(sbox[x], column[byte], polynomial) as u64) << (8 * byte);
        i += 1;
    }
    table
}

/// [`build_column_table`] for a column of four bytes.
pub const fn build_column_table32(sbox: &[u8; 256], column: [u8; 4], polynomial: u8) -> [u32; 256] {
    let table64 = build_column_table(sbox, &column, polynomial);
    let mut table = [0; 256];
    let mut x = 0;
    while x < 256 {
        table[x] = table64[x] as u32;
        x += 1;
    }
    table
}
