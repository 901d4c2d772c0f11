//! The dimensions of the product and of its tiles, and their limits.

use std::fmt;
use std::ops::RangeInclusive;

use crate::pattern::Pattern;

pub(crate) const CONFIGURATION_BYTES: usize = 52;
const CERTIFICATE_VERSION: u32 = 3;
/// The minimum rank. A higher one earns no more for each step along k.
const BASE_RANK: u32 = 128;
const MAX_RANK: u32 = 1024;
const MAX_K: u32 = 1 << 16;
const MAX_DIMENSION: u32 = 1 << 24;
const TILE_SIZES: RangeInclusive<u32> = 32..=256;
/// The size of a tile's rows and columns. The consensus allows 4 MiB, less their Merkle paths.
const MAX_TILE_INPUT_BYTES: u32 = 3 << 20;
/// Every job hashes both matrices, and a device holds them with their noise.
const MAX_MATRIX_BYTES: u64 = 1 << 30;
/// The limit for a matrix that `matrix_seed` generates, which is stored in full.
const MAX_SEEDED_MATRIX_BYTES: u64 = 4 << 20;

/// The parameters of pearlhash. Methods assume that [`Self::check_mining_limits`] has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameters {
    /// The row count of A.
    pub m: u32,
    /// The column count of B.
    pub n: u32,
    /// The length of A's rows and of B's columns.
    pub k: u32,
    /// The rank of the noise, and the distance along k between transcript updates.
    pub rank: u32,
    /// The rows of a tile.
    pub row_pattern: Pattern,
    /// The columns of a tile.
    pub column_pattern: Pattern,
    /// For test vectors: the SHAKE256 input that generates the matrices, in place of constants.
    pub matrix_seed: Option<[u8; 8]>,
    /// For test vectors: the first row of the tile that an expanded header's nonce selects.
    pub row_offset: u32,
    /// For test vectors: the first column of that tile.
    pub column_offset: u32,
}

/// The attempt that a nonce selects:
/// `nonce = (matrix_index * column_tile_count + column_tile) * row_tile_count + row_tile`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TilePosition {
    /// Selects A, together with the extra nonce.
    pub matrix_index: u32,
    /// The tile index for [`Parameters::column_pattern`].
    pub column_tile: u32,
    /// The tile index for [`Parameters::row_pattern`].
    pub row_tile: u32,
}

impl Parameters {
    /// The parameters that Adit mines with.
    pub const DEFAULT: Self = Self {
        m: 768,
        n: 32768,
        k: 4096,
        rank: 128,
        row_pattern: Pattern::with_length(8),
        column_pattern: Pattern::with_length(16),
        matrix_seed: None,
        row_offset: 0,
        column_offset: 0,
    };

    /// The keys that [`Self::with_value`] accepts.
    pub const KEYS: &[&str] = &[
        "m",
        "n",
        "k",
        "rank",
        "row_pattern",
        "column_pattern",
        "matrix_seed",
        "row_offset",
        "column_offset",
        "certificate_version",
    ];

    /// Parses `value` as the parameter `key`. Constraints between parameters are not checked.
    pub fn with_value(mut self, key: &str, value: &str) -> Result<Self, String> {
        let describe_error = |expected: &str| format!("{key} must be {expected}, not {value:?}");
        let parse_integer = |min: u32, max: u32| {
            (value.trim().parse().ok().filter(|number| (min..=max).contains(number)))
                .ok_or_else(|| describe_error(&format!("an integer from {min} to {max}")))
        };
        let parse_pattern = || {
            value.parse().map_err(|()| {
                describe_error("a periodic list of up to 128 indices from 0, as in 0-7 or 0,1,8,9")
            })
        };
        match key {
            "m" => self.m = parse_integer(1, MAX_DIMENSION)?,
            "n" => self.n = parse_integer(1, MAX_DIMENSION)?,
            "k" => self.k = parse_integer(16 * BASE_RANK, MAX_K)?,
            "rank" => self.rank = parse_integer(BASE_RANK, MAX_RANK)?,
            "row_pattern" => self.row_pattern = parse_pattern()?,
            "column_pattern" => self.column_pattern = parse_pattern()?,
            "row_offset" => self.row_offset = parse_integer(0, MAX_DIMENSION)?,
            "column_offset" => self.column_offset = parse_integer(0, MAX_DIMENSION)?,
            "matrix_seed" => {
                let seed = hex::FromHex::from_hex(value.trim());
                self.matrix_seed = Some(seed.map_err(|_| describe_error("16 hex digits"))?);
            }
            "certificate_version" if value.trim().parse() == Ok(CERTIFICATE_VERSION) => {}
            "certificate_version" => return Err(describe_error(&CERTIFICATE_VERSION.to_string())),
            _ => return Err(format!("pearlhash has no parameter {key:?}")),
        }
        Ok(self)
    }

    /// Checks the limits that every proof must meet.
    pub(crate) fn check_consensus_limits(&self) -> Result<(), String> {
        let Self { m, n, k, rank, .. } = *self;
        if m.max(n) > MAX_DIMENSION {
            return Err(format!("m ({m}) and n ({n}) must be at most {MAX_DIMENSION}"));
        }
        if !rank.is_power_of_two() || !(BASE_RANK..=MAX_RANK).contains(&rank) {
            return Err(format!(
                "rank must be a power of two from {BASE_RANK} to {MAX_RANK}, not {rank}"
            ));
        }
        let min_k = 16 * rank;
        if !k.is_multiple_of(64) || !(min_k..=MAX_K).contains(&k) {
            return Err(format!(
                "at rank {rank}, k must be a multiple of 64 from {min_k} to {MAX_K}, not {k}"
            ));
        }
        let (height, width) = self.get_tile_shape();
        if (height | width) % 2 != 0 || !TILE_SIZES.contains(&(height * width)) {
            let (min, max) = TILE_SIZES.into_inner();
            return Err(format!(
                "row_pattern and column_pattern must have even lengths whose product is from \
                 {min} to {max}, not {height} and {width}"
            ));
        }
        if (height + width) * k > MAX_TILE_INPUT_BYTES {
            return Err(format!(
                "a tile's {height} rows and {width} columns of k = {k} bytes exceed \
                 {MAX_TILE_INPUT_BYTES} bytes"
            ));
        }
        Ok(())
    }

    /// Checks the consensus limits, that tiles cover the product exactly, and the memory limits.
    pub fn check_mining_limits(&self) -> Result<(), String> {
        self.check_consensus_limits()?;
        let Self { m, n, k, .. } = *self;
        let max_bytes = self.matrix_seed.map_or(MAX_MATRIX_BYTES, |_| MAX_SEEDED_MATRIX_BYTES);
        for (key, dimension, axis, pattern) in
            [("m", m, "row", self.row_pattern), ("n", n, "column", self.column_pattern)]
        {
            let period = pattern.get_period();
            if dimension == 0 || !dimension.is_multiple_of(period) {
                return Err(format!(
                    "{key} must be a multiple of {period}, the period of {axis}_pattern, not \
                     {dimension}"
                ));
            }
            if u64::from(dimension) * u64::from(k) > max_bytes {
                return Err(format!(
                    "{key} × k must be at most {max_bytes} bytes, not {dimension} × {k}"
                ));
            }
        }
        if self.get_row_tile_count().checked_mul(self.get_column_tile_count()).is_none() {
            return Err(format!("m = {m} and n = {n} give more tiles than there are nonces"));
        }
        self.compute_offset_nonce().map(drop)
    }

    /// Returns the row count and the column count of a tile.
    pub fn get_tile_shape(&self) -> (u32, u32) {
        (self.row_pattern.get_index_count(), self.column_pattern.get_index_count())
    }

    /// Returns the number of tiles along m.
    pub fn get_row_tile_count(&self) -> u32 {
        self.m / self.row_pattern.get_index_count()
    }

    /// Returns the number of tiles along n.
    pub fn get_column_tile_count(&self) -> u32 {
        self.n / self.column_pattern.get_index_count()
    }

    /// Returns the number of consecutive nonces that share one A.
    pub fn get_tiles_per_matrix(&self) -> u32 {
        self.get_row_tile_count() * self.get_column_tile_count()
    }

    /// Returns the number of transcript updates. Entries past the last whole step are not used.
    pub fn get_step_count(&self) -> u32 {
        self.k / self.rank
    }

    /// Returns the multiply-adds that the consensus credits for one tile.
    pub fn get_hashes_per_nonce(&self) -> u64 {
        let (height, width) = self.get_tile_shape();
        u64::from(height * width * self.get_step_count() * BASE_RANK)
    }

    /// Returns the matrix and the tile that `nonce` selects.
    pub fn decode_nonce(&self, nonce: u32) -> TilePosition {
        let tile_index = nonce % self.get_tiles_per_matrix();
        TilePosition {
            matrix_index: nonce / self.get_tiles_per_matrix(),
            column_tile: tile_index / self.get_row_tile_count(),
            row_tile: tile_index % self.get_row_tile_count(),
        }
    }

    /// Returns the nonce of the first matrix's tile at `row_offset` and `column_offset`.
    pub(crate) fn compute_offset_nonce(&self) -> Result<u32, String> {
        let find_tile_index = |axis: &str, pattern: Pattern, offset: u32, dimension: u32| {
            (pattern.find_tile_index(offset).filter(|_| offset < dimension))
                .ok_or_else(|| format!("{axis}_offset {offset} is not the first {axis} of a tile"))
        };
        let row_tile = find_tile_index("row", self.row_pattern, self.row_offset, self.m)?;
        let column_tile =
            find_tile_index("column", self.column_pattern, self.column_offset, self.n)?;
        Ok(column_tile * self.get_row_tile_count() + row_tile)
    }

    /// Returns the mining configuration of a dense INT8 product, which the job key commits to.
    pub(crate) fn encode_configuration(&self) -> [u8; CONFIGURATION_BYTES] {
        let mut bytes = [0; CONFIGURATION_BYTES];
        bytes[0..4].copy_from_slice(&self.k.to_le_bytes());
        bytes[4..6].copy_from_slice(&(self.rank as u16).to_le_bytes());
        bytes[8..14].copy_from_slice(self.row_pattern.encode_bytes().as_flattened());
        bytes[14..20].copy_from_slice(self.column_pattern.encode_bytes().as_flattened());
        bytes
    }
}

impl fmt::Display for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { m, n, k, rank, row_pattern, column_pattern, row_offset, column_offset, .. } =
            *self;
        write!(
            f,
            "m {m}, n {n}, k {k}, rank {rank}, rows {row_pattern}, columns {column_pattern}"
        )?;
        if let Some(seed) = self.matrix_seed {
            write!(f, ", matrix seed {}", hex::encode(seed))?;
        }
        if (row_offset, column_offset) != (0, 0) {
            write!(f, ", offsets {row_offset} and {column_offset}")?;
        }
        Ok(())
    }
}
