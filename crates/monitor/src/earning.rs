//! Whether a mining group earns, and if not, why.

use engine::{DeviceState, DeviceStats, PoolFailureKind, PoolState, PoolStats, Stats};

use crate::escape::escape_control_characters;

/// The status of a table row or a group, which selects its color.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok,
    Neutral,
    Warning,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EarningState {
    /// Devices hash for a pool that has accepted a share, and has not failed since.
    Earning,
    /// The same, before the pool's first accepted share.
    AwaitingShare,
    NotEarning(Status, &'static str),
}

impl EarningState {
    pub fn from_stats(stats: &Stats, group_index: usize) -> Self {
        if stats.paused {
            return Self::NotEarning(Status::Warning, "paused");
        }
        let has_device = |state| stats.list_devices(group_index).any(|d| d.state == state);
        let is_out_of_use = |device: &DeviceStats| {
            matches!(device.state, DeviceState::Disabled | DeviceState::Retired)
        };
        if stats.list_devices(group_index).all(is_out_of_use) {
            return match has_device(DeviceState::Retired) {
                true => Self::NotEarning(Status::Error, "devices failed"),
                false => Self::NotEarning(Status::Warning, "devices disabled"),
            };
        }
        let active_pool = stats.find_active_pool(group_index);
        let failure = match active_pool {
            Some(pool) => pool.failure.as_ref(),
            None => rank_pools(stats, group_index).into_iter().find_map(|p| p.failure.as_ref()),
        };
        let (status, reason) = match (failure, active_pool) {
            (Some(failure), _) => (Status::Error, get_failure_name(failure.kind)),
            (None, None) => (Status::Neutral, "connecting"),
            (None, Some(pool)) if has_device(DeviceState::Mining) => {
                return if pool.shares.accepted > 0 { Self::Earning } else { Self::AwaitingShare };
            }
            _ if has_device(DeviceState::Preparing) => (Status::Neutral, "preparing"),
            _ if has_device(DeviceState::Cooling) => (Status::Warning, "cooling"),
            _ if has_device(DeviceState::Restarting) => (Status::Warning, "restarting"),
            _ if has_device(DeviceState::WorkUnsupported) => {
                (Status::Error, get_failure_name(PoolFailureKind::UnusableJobs))
            }
            _ => (Status::Neutral, "idle"),
        };
        Self::NotEarning(status, reason)
    }

    /// Returns the status and a short name for a table cell.
    pub fn describe_briefly(self) -> (Status, &'static str) {
        match self {
            Self::Earning | Self::AwaitingShare => (Status::Ok, "mining"),
            Self::NotEarning(status, reason) => (status, reason),
        }
    }
}

/// What the views show first about a group.
pub struct EarningSummary {
    pub state: EarningState,
    pub status: Status,
    pub headline: String,
    /// The current errors of its pools and devices, and the diagnoses of rejections.
    pub details: Vec<String>,
}

impl EarningSummary {
    pub fn from_stats(stats: &Stats, group_index: usize) -> Self {
        let state = EarningState::from_stats(stats, group_index);
        let details = list_problems(stats, group_index);
        let get_status = |status| if details.is_empty() { status } else { Status::Warning };
        let (status, headline) = match state {
            EarningState::Earning => (get_status(Status::Ok), "Earning".to_owned()),
            EarningState::AwaitingShare => {
                (get_status(Status::Neutral), "Mining: no share accepted yet".to_owned())
            }
            EarningState::NotEarning(status, reason) => (status, format!("Not earning: {reason}")),
        };
        Self { state, status, headline, details }
    }
}

/// The active pool has the state of its group, so it is "mining" only while that is true.
pub fn describe_pool_state(stats: &Stats, pool: &PoolStats) -> (Status, &'static str) {
    match (pool.state, pool.failure.as_ref().map(|failure| failure.kind)) {
        (PoolState::Disabled, _) => (Status::Neutral, "disabled"),
        (PoolState::Removed, _) => (Status::Neutral, "removed"),
        (_, Some(PoolFailureKind::Down)) => (Status::Error, "down"),
        (_, Some(kind)) => (Status::Error, get_failure_name(kind)),
        _ if pool.active => EarningState::from_stats(stats, pool.group_index).describe_briefly(),
        (PoolState::Down, None) => (Status::Error, "down"),
        (PoolState::Alive, None) => (Status::Ok, "alive"),
        (PoolState::Standby, None) => (Status::Neutral, "standby"),
        (PoolState::Connecting, None) => (Status::Neutral, "connecting"),
    }
}

pub fn get_device_status(stats: &Stats, device: &DeviceStats) -> Status {
    let pool = stats.find_active_pool(device.group_index);
    match device.state {
        DeviceState::Mining if pool.is_some_and(|pool| pool.failure.is_some()) => Status::Warning,
        DeviceState::Mining => Status::Ok,
        DeviceState::Cooling | DeviceState::Restarting => Status::Warning,
        DeviceState::Retired => Status::Error,
        _ => Status::Neutral,
    }
}

fn get_failure_name(kind: PoolFailureKind) -> &'static str {
    match kind {
        PoolFailureKind::Down => "pool down",
        PoolFailureKind::LoginRefused => "login refused",
        PoolFailureKind::SharesRejected => "all shares rejected",
        PoolFailureKind::NoAcceptedShare => "no share accepted",
        PoolFailureKind::UnusableJobs => "unusable jobs",
    }
}

/// Returns the active pool, followed by the others in order of priority.
fn rank_pools(stats: &Stats, group_index: usize) -> Vec<&PoolStats> {
    let mut pools: Vec<_> = stats.list_pools(group_index).collect();
    pools.sort_by_key(|pool| (!pool.active, pool.priority));
    pools
}

/// Omits fallbacks of lower priority than the active pool, since the group does not need them.
fn list_problems(stats: &Stats, group_index: usize) -> Vec<String> {
    let active_pool = stats.find_active_pool(group_index);
    let mut problems = Vec::new();
    for pool in rank_pools(stats, group_index) {
        let is_needed = active_pool.is_none_or(|active| pool.priority <= active.priority);
        if is_needed && (pool.active || pool.failure.is_some()) {
            let failure = pool.failure.iter().map(|failure| &failure.message);
            let messages = failure.chain(&pool.diagnosis);
            problems.extend(messages.map(|message| format!("{}: {message}", pool.url)));
        }
    }
    for device in stats.list_devices(group_index) {
        let (label, state) = (&device.label, device.state);
        match (state, &device.last_error) {
            (DeviceState::Retired | DeviceState::Restarting, Some(error)) => {
                problems.push(format!("{label} is {state}: {}", error.message));
            }
            (DeviceState::Cooling, _) => problems.push(format!("{label} is {state}")),
            _ => {}
        }
    }
    problems.iter().map(|problem| escape_control_characters(problem)).collect()
}

#[cfg(test)]
mod tests {
    use engine::PoolFailure;

    use super::*;
    use crate::test_fixtures::{create_stats, create_two_group_stats};

    fn set_failure(pool: &mut PoolStats, kind: PoolFailureKind, is_active: bool) {
        (pool.failure, pool.active) =
            (Some(PoolFailure { kind, message: "a\nb".into() }), is_active);
    }

    #[test]
    fn each_fault_changes_only_its_own_group_and_is_never_shown_as_mining() {
        use PoolFailureKind::{Down, LoginRefused, SharesRejected};
        type Fault = fn(&mut Stats);
        let faults: [(Fault, &str); 8] = [
            (|stats| set_failure(&mut stats.pools[1], Down, false), "pool down"),
            (|stats| set_failure(&mut stats.pools[1], LoginRefused, false), "login refused"),
            (|stats| set_failure(&mut stats.pools[1], SharesRejected, true), "all shares rejected"),
            (|stats| stats.pools[1].active = false, "connecting"),
            (|stats| stats.devices[2].state = DeviceState::Disabled, "devices disabled"),
            (|stats| stats.devices[2].state = DeviceState::Retired, "devices failed"),
            (|stats| stats.devices[2].state = DeviceState::Cooling, "cooling"),
            (|stats| stats.devices[2].state = DeviceState::Preparing, "preparing"),
        ];
        for (inject_fault, reason) in faults {
            let mut stats = create_two_group_stats();
            inject_fault(&mut stats);
            let headlines = [0, 1].map(|index| EarningSummary::from_stats(&stats, index).headline);
            assert_eq!(headlines, ["Earning".to_owned(), format!("Not earning: {reason}")]);
            assert_ne!(describe_pool_state(&stats, &stats.pools[1]).1, "mining", "{reason}");
        }
    }

    #[test]
    fn failed_preferred_pool_is_a_warning_and_failed_fallback_is_not() {
        let mut stats = create_stats(1);
        stats.pools.push(PoolStats { priority: 1, ..stats.pools[0].clone() });
        set_failure(&mut stats.pools[1], PoolFailureKind::Down, false);
        assert_eq!(EarningSummary::from_stats(&stats, 0).status, Status::Ok);

        stats.pools[0].priority = 2;
        let summary = EarningSummary::from_stats(&stats, 0);
        assert_eq!((summary.state, summary.status), (EarningState::Earning, Status::Warning));
        assert_eq!(summary.details, [r"stratum+tcp://pool.example:3333: a\nb"]);
    }
}
