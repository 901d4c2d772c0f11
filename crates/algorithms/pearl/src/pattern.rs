//! The patterns that partition rows and columns into tiles.

use std::fmt;
use std::str::FromStr;

/// A tile has at most 256 elements, and at least two rows and two columns.
pub(crate) const MAX_INDEX_COUNT: usize = 128;
const MAX_STRIDE_FACTOR: u32 = 256;
const MAX_PERIOD: u32 = 1 << 24;

/// The row or column indices of a tile, relative to its first: up to three nested progressions.
/// Shifted copies of a pattern partition each period.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern([Progression; 3]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Progression {
    /// The stride, as a multiple of the period of the inner progressions.
    stride_factor: u32,
    length: u32,
}

impl Pattern {
    /// Returns the pattern `0..length`.
    pub(crate) const fn with_length(length: u32) -> Self {
        let unused = Progression { stride_factor: 1, length: 1 };
        Self([Progression { length, ..unused }, unused, unused])
    }

    /// Returns the pattern whose indices are `indices`, if the consensus can encode it.
    pub(crate) fn from_indices(indices: &[u32]) -> Option<Self> {
        if indices.len() > MAX_INDEX_COUNT {
            return None;
        }
        let mut pattern = Self::with_length(1);
        let (mut index_count, mut period) = (1, 1u32);
        for progression in &mut pattern.0 {
            let Some(&stride) = indices.get(index_count) else { break };
            let stride_factor = Some(stride / period)
                .filter(|stride_factor| (1..=MAX_STRIDE_FACTOR).contains(stride_factor))?;
            let length = (indices.iter().step_by(index_count).zip(0..))
                .take_while(|&(&index, term)| stride.checked_mul(term) == Some(index))
                .count();
            period =
                stride.checked_mul(length as u32).filter(|&it| (1..=MAX_PERIOD).contains(&it))?;
            *progression = Progression { stride_factor, length: length as u32 };
            index_count *= length;
        }
        (pattern.list_indices(0) == indices).then_some(pattern)
    }

    /// Returns the number of indices in a tile.
    pub fn get_index_count(self) -> u32 {
        self.0.iter().map(|progression| progression.length).product()
    }

    /// Returns the length of the shortest index range that whole tiles cover.
    pub fn get_period(self) -> u32 {
        self.0.iter().map(|progression| progression.stride_factor * progression.length).product()
    }

    /// Returns the indices of tile `tile_index`, ascending. Tiles are ordered by their first index.
    pub fn list_indices(self, mut tile_index: u32) -> Vec<u32> {
        let (mut indices, mut offset, mut period) = (vec![0], 0, 1);
        for Progression { stride_factor, length } in self.0 {
            offset += tile_index % stride_factor * period;
            tile_index /= stride_factor;
            let stride = stride_factor * period;
            indices = (0..length)
                .flat_map(|term| indices.iter().map(move |index| index + term * stride))
                .collect();
            period = stride * length;
        }
        indices.iter().map(|index| index + offset + tile_index * period).collect()
    }

    /// Returns the index of the tile whose first index is `offset`, if there is one.
    pub(crate) fn find_tile_index(self, mut offset: u32) -> Option<u32> {
        let (mut tile_index, mut tile_count) = (0, 1);
        for Progression { stride_factor, length } in self.0 {
            let digit = Some(offset % (stride_factor * length)).filter(|&it| it < stride_factor)?;
            tile_index += digit * tile_count;
            offset /= stride_factor * length;
            tile_count *= stride_factor;
        }
        Some(tile_index + offset * tile_count)
    }

    /// Returns the stride factor and the length of each progression, the innermost first.
    pub(crate) fn list_progressions(self) -> [[u32; 2]; 3] {
        self.0.map(|progression| [progression.stride_factor, progression.length])
    }

    /// Returns its encoding in the mining configuration.
    pub(crate) fn encode_bytes(self) -> [[u8; 2]; 3] {
        self.0.map(|it| [(it.stride_factor - 1) as u8, (it.length - 1) as u8])
    }
}

impl FromStr for Pattern {
    type Err = ();

    /// Parses comma-separated indices and inclusive ranges, optionally in brackets: `0-3,8,9,10,11`.
    fn from_str(text: &str) -> Result<Self, ()> {
        let mut indices = Vec::new();
        for item in text.trim().trim_matches(['[', ']']).split(',') {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            let [first, last] = [first, last].map(|bound| bound.trim().parse::<u32>().ok());
            let range = first.zip(last).filter(|(first, last)| first <= last);
            let (first, last) = range.filter(|_| indices.len() <= MAX_INDEX_COUNT).ok_or(())?;
            indices.extend((first..=last).take(MAX_INDEX_COUNT + 1));
        }
        Self::from_indices(&indices).ok_or(())
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let indices = self.list_indices(0);
        let runs = indices.chunk_by(|left, right| left + 1 == *right).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        f.write_str(&runs.collect::<Vec<_>>().join(","))
    }
}
