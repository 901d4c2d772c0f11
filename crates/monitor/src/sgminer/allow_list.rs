//! Access control for the sgminer API, by client address.

use std::net::{IpAddr, Ipv4Addr};
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// IPv4 networks, as in `W:127.0.0.1,10.0.0/24`. The first network that contains a client's address
/// determines its access.
#[derive(Clone, Debug, Default)]
pub struct AllowList(Vec<Network>);

#[derive(Clone, Copy, Debug)]
struct Network {
    address: Ipv4Addr,
    prefix_length: u32,
    access: Access,
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an IPv4 address or network, such as 10.0.0.0/24 or W:127.0.0.1")]
pub struct ParseNetworkError(String);

impl AllowList {
    /// Grants read access to every address.
    pub fn allow_read_from_any() -> Self {
        Self(vec![Network {
            address: Ipv4Addr::UNSPECIFIED,
            prefix_length: 0,
            access: Access::Read,
        }])
    }

    pub(crate) fn is_loopback_only(&self) -> bool {
        self.0.iter().all(|network| network.address.is_loopback() && network.prefix_length >= 8)
    }

    pub(crate) fn get_access(&self, peer: IpAddr) -> Option<Access> {
        let matching_network = self.0.iter().find(|network| network.contains(peer));
        matching_network
            .map(|network| network.access)
            .or(peer.is_loopback().then_some(Access::Read))
    }
}

impl FromStr for AllowList {
    type Err = ParseNetworkError;

    fn from_str(list: &str) -> Result<Self, ParseNetworkError> {
        let entries = list.split(',').map(str::trim).filter(|entry| !entry.is_empty());
        let parse =
            |entry: &str| Network::parse(entry).ok_or_else(|| ParseNetworkError(entry.to_owned()));
        entries.map(parse).collect::<Result<_, _>>().map(Self)
    }
}

impl Network {
    fn parse(entry: &str) -> Option<Self> {
        let (access, entry) = match entry.split_once(':') {
            Some(("W" | "w", rest)) => (Access::Write, rest),
            // In sgminer, the other groups have their own command lists. Adit makes them read-only.
            Some((group, rest)) if group.len() == 1 => (Access::Read, rest),
            _ => (Access::Read, entry),
        };
        let (address, prefix_length) = entry.split_once('/').unwrap_or((entry, "32"));
        let missing_octet_count = 3usize.checked_sub(address.matches('.').count())?;
        let address = (address.to_owned() + &".0".repeat(missing_octet_count)).parse().ok()?;
        let prefix_length = prefix_length.parse().ok().filter(|&bits| bits <= 32)?;
        Some(Self { address, prefix_length, access })
    }

    fn contains(&self, peer: IpAddr) -> bool {
        let IpAddr::V4(peer) = peer else { return false };
        (peer.to_bits() ^ self.address.to_bits()).leading_zeros() >= self.prefix_length
    }
}

#[cfg(test)]
mod tests {
    use super::Access::*;
    use super::*;

    fn get_access(list: &str, peer: &str) -> Option<Access> {
        list.parse::<AllowList>().unwrap().get_access(peer.parse().unwrap())
    }

    #[test]
    fn first_matching_network_determines_access() {
        let list = "10.0.0.9, W:10.0.0/24, A:192.168/16";
        let peers = ["10.0.0.9", "10.0.0.255", "10.0.1.0", "192.168.7.7", "127.0.0.1"];
        let expected = [Some(Read), Some(Write), None, Some(Read), Some(Read)];
        assert_eq!(peers.map(|peer| get_access(list, peer)), expected);
        assert_eq!(get_access("W:0/0", "203.0.113.1"), Some(Write));
        assert_eq!(get_access("", "203.0.113.1"), None);
    }

    #[test]
    fn list_is_loopback_only_unless_a_network_extends_beyond_loopback() {
        let lists = ["", "W:127.0.0.1", "127/8", "127/7", "0/0", "127.0.0.1,10.0.0.1"];
        let is_loopback_only =
            lists.map(|list| list.parse::<AllowList>().unwrap().is_loopback_only());
        assert_eq!(is_loopback_only, [true, true, true, false, false, false]);
    }

    #[test]
    fn invalid_entries_are_rejected() {
        for list in ["rig", "W:", "1.2.3.4/33", "1.2.3.4.5", "1.2.3.256", "::1", "1.2.3.4/"] {
            assert!(list.parse::<AllowList>().is_err(), "{list}");
        }
    }
}
