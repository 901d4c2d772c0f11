//! Large allocations in reserved or transparent huge pages, without changing system settings.

use std::ops::{Deref, DerefMut};
use std::{fs, io};

use memmap2::{MmapMut, MmapOptions};

/// The requested huge page size.
pub const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Maps zeroed memory that is committed on first access, in transparent huge pages if the system
/// allows them. The mapping may be longer than `bytes`.
pub fn map_lazily(bytes: usize) -> io::Result<MmapMut> {
    // The system aligns a mapping for huge pages if its length is a multiple of them.
    let length =
        if bytes > HUGE_PAGE_BYTES / 2 { bytes.next_multiple_of(HUGE_PAGE_BYTES) } else { bytes };
    let memory = MmapMut::map_anon(length)?;
    #[cfg(target_os = "linux")]
    memory.advise(memmap2::Advice::HugePage).ok();
    Ok(memory)
}

/// Zeroed memory that will all be used: in reserved huge pages, if enough
/// of them are free, and else in transparent ones.
pub struct Pages {
    mapping: MmapMut,
    start: usize,
    bytes: usize,
    reserved: bool,
}

impl Pages {
    /// Allocates exactly `bytes`, aligned to a huge page.
    pub fn new(bytes: usize) -> io::Result<Self> {
        let rounded_bytes = bytes.next_multiple_of(HUGE_PAGE_BYTES);
        let size = Some(HUGE_PAGE_BYTES.ilog2() as u8);
        // Other systems ignore the request.
        if cfg!(target_os = "linux")
            && let Ok(mapping) = MmapOptions::new().len(rounded_bytes).huge(size).map_anon()
        {
            return Ok(Self { mapping, start: 0, bytes, reserved: true });
        }
        // Linux before 6.7 does not align the mapping.
        let mapping = map_lazily(rounded_bytes + HUGE_PAGE_BYTES)?;
        let start = mapping.as_ptr().addr().wrapping_neg() % HUGE_PAGE_BYTES;
        Ok(Self { mapping, start, bytes, reserved: false })
    }

    /// Whether the memory is in reserved huge pages.
    pub fn is_reserved(&self) -> bool {
        self.reserved
    }

    /// Returns the fraction of the resident memory that is in huge pages. `None` if the system
    /// does not report it.
    pub fn read_huge_page_fraction(&self) -> Option<f64> {
        if self.reserved {
            return Some(1.0);
        }
        parse_huge_page_fraction(
            &fs::read_to_string("/proc/self/smaps").ok()?,
            self.as_ptr().addr(),
        )
    }
}

impl Deref for Pages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.mapping[self.start..][..self.bytes]
    }
}

impl DerefMut for Pages {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.mapping[self.start..][..self.bytes]
    }
}

/// Linux merges adjacent mappings of one kind in `smaps`, so the fraction covers all of them.
fn parse_huge_page_fraction(smaps: &str, address: usize) -> Option<f64> {
    let contains_address = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let parse_address = |text| usize::from_str_radix(text, 16).ok();
        Some((parse_address(start)?..parse_address(end)?).contains(&address))
    };
    let entry = smaps.lines().skip_while(|line| contains_address(line) != Some(true));
    let parse_kib = |name| {
        let value = entry.clone().find_map(|line| line.strip_prefix(name))?;
        value.split_whitespace().next()?.parse::<f64>().ok()
    };
    Some(parse_kib("AnonHugePages:")? / parse_kib("Rss:")?.max(1.0))
}

/// Returns the size of the unused reserved huge pages, which the system does not count as free.
pub fn read_free_reserved_bytes() -> u64 {
    let read_count = |name| {
        let path = format!("/sys/kernel/mm/hugepages/hugepages-2048kB/{name}_hugepages");
        fs::read_to_string(path).ok().and_then(|text| text.trim().parse().ok()).unwrap_or(0u64)
    };
    read_count("free").saturating_sub(read_count("resv")) * HUGE_PAGE_BYTES as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_are_zeroed_aligned_and_exact() {
        for bytes in [64, HUGE_PAGE_BYTES, HUGE_PAGE_BYTES + 64] {
            let pages = Pages::new(bytes).unwrap();
            assert_eq!((pages.len(), pages.as_ptr().addr() % HUGE_PAGE_BYTES), (bytes, 0));
            assert!(pages.iter().all(|&byte| byte == 0));
        }
    }

    #[test]
    fn fraction_is_read_from_the_mapping_that_contains_the_address() {
        let smaps = "1000-2000 rw-p 0 00:00 0\nRss:  4 kB\nAnonHugePages:  0 kB\n\
                     2000-a00000 rw-p 0 00:00 0\nRss:  8192 kB\nAnonHugePages:  6144 kB\n";
        let fractions =
            [0x1fff, 0x2000, 0xa00000].map(|address| parse_huge_page_fraction(smaps, address));
        assert_eq!(fractions, [Some(0.0), Some(0.75), None]);
    }
}
