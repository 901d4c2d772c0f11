//! The execution ports of the reference CPU (6.2), by cycle.

/// A program ends with the first operation that starts in this cycle or later.
pub(super) const LAST_CYCLE: usize = 170;

// The ports, in the order in which they are tried.
pub(super) const P5: u8 = 1;
pub(super) const P0: u8 = 2;
pub(super) const P1: u8 = 4;

/// The ports that a macro-op occupies for one cycle.
#[derive(Clone, Copy)]
pub(super) enum PortRequirement {
    /// An eliminated move between registers.
    Eliminated,
    AnyOf(u8),
    AllOf(u8),
}

impl PortRequirement {
    /// Returns the ports of `free` that satisfy this requirement.
    fn select_ports(self, free: u8) -> Option<u8> {
        match self {
            Self::Eliminated => Some(0),
            Self::AnyOf(ports) => (ports & free != 0).then(|| 1 << (ports & free).trailing_zeros()),
            Self::AllOf(ports) => (ports & free == ports).then_some(ports),
        }
    }
}

/// The free ports of each cycle.
pub(super) struct Ports([u8; LAST_CYCLE + 4]);

impl Ports {
    pub fn new() -> Self {
        Self([P0 | P1 | P5; _])
    }

    /// Returns the first cycle from `earliest` whose free ports satisfy `requirement`.
    pub fn find_free_cycle(&self, requirement: PortRequirement, earliest: usize) -> Option<usize> {
        match requirement {
            PortRequirement::Eliminated => Some(earliest),
            _ => (earliest..self.0.len())
                .find(|&cycle| requirement.select_ports(self.0[cycle]).is_some()),
        }
    }

    /// Like [`Self::find_free_cycle`], and also reserves the ports.
    pub fn reserve_ports(
        &mut self,
        requirement: PortRequirement,
        earliest: usize,
    ) -> Option<usize> {
        let cycle = self.find_free_cycle(requirement, earliest)?;
        if let Some(free) = self.0.get_mut(cycle) {
            *free &= !requirement.select_ports(*free)?;
        }
        Some(cycle)
    }
}
