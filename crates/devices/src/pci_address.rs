//! PCI addresses, and their encodings in OpenCL extensions.

use std::fmt;
use std::str::FromStr;

/// A PCI address, written as `0000:01:00.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "PCI's own terms")]
pub struct PciAddress {
    pub domain: u32,
    pub bus: u8,
    pub device: u8,
    pub function: u8,
}

impl PciAddress {
    /// Decodes `cl_device_pci_bus_info_khr`, which is four words.
    pub(crate) fn from_khronos(bytes: &[u8]) -> Option<Self> {
        let words: [[u8; 4]; 4] = bytes.as_chunks().0.try_into().ok()?;
        let [domain, bus, device, function] = words.map(u32::from_ne_bytes);
        Some(Self { domain, bus: bus as u8, device: device as u8, function: function as u8 })
    }

    /// Decodes `cl_device_topology_amd`: a word that is 1 for PCI Express, 17 unused bytes, then
    /// bus, device and function.
    pub(crate) fn from_amd(bytes: &[u8]) -> Option<Self> {
        let &[.., bus, device, function] = <&[u8; 24]>::try_from(bytes).ok()?;
        bytes.starts_with(&1u32.to_ne_bytes()).then_some(Self { domain: 0, bus, device, function })
    }

    pub(crate) fn from_nvidia(bus: u64, slot: u64) -> Self {
        Self { domain: 0, bus: bus as u8, device: slot as u8 >> 3, function: slot as u8 & 7 }
    }
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { domain, bus, device, function } = self;
        write!(f, "{domain:04x}:{bus:02x}:{device:02x}.{function:x}")
    }
}

impl FromStr for PciAddress {
    type Err = std::num::ParseIntError;

    /// The domain and the function are optional.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (text, function) = text.split_once('.').unwrap_or((text, "0"));
        let (text, device) = text.rsplit_once(':').unwrap_or((text, ""));
        let (domain, bus) = text.split_once(':').unwrap_or(("0", text));
        let byte = |text| u8::from_str_radix(text, 16);
        Ok(Self {
            domain: u32::from_str_radix(domain, 16)?,
            bus: byte(bus)?,
            device: byte(device)?,
            function: byte(function)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADDRESS: PciAddress = PciAddress { domain: 0, bus: 0xa1, device: 2, function: 1 };

    #[test]
    fn pci_address_parses_in_lspci_and_nvidia_smi_formats() {
        for text in ["0000:a1:02.1", "00000000:A1:02.1", "a1:02.1"] {
            assert_eq!(text.parse(), Ok(ADDRESS));
        }
        assert_eq!("a1:02".parse(), Ok(PciAddress { function: 0, ..ADDRESS }));
        assert_eq!(ADDRESS.to_string(), "0000:a1:02.1");
        for text in ["", "a1", "gpu:0", "1:2:3:4", "100:00.0"] {
            assert!(text.parse::<PciAddress>().is_err(), "{text}");
        }
    }

    #[test]
    fn vendor_extensions_decode_to_the_same_address() {
        let khronos = [0u32, 0xa1, 2, 1].map(u32::to_ne_bytes).concat();
        assert_eq!(PciAddress::from_khronos(&khronos), Some(ADDRESS));
        let amd = [&1u32.to_ne_bytes()[..], &[0; 17], &[0xa1, 2, 1]].concat();
        assert_eq!(PciAddress::from_amd(&amd), Some(ADDRESS));
        assert_eq!(PciAddress::from_nvidia(0xa1, 2 << 3 | 1), ADDRESS);
        assert_eq!(PciAddress::from_khronos(&[0; 3]), None);
        assert_eq!(PciAddress::from_amd(&[0; 24]), None);
    }
}
