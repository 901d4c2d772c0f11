//! Executes commands: resolves their flat indices, and forwards them to a mining group.

use std::sync::Arc;

use tracing::info;

use super::{Engine, Location};
use crate::control::{Command, CommandError};
use crate::mining_group::MiningGroup;
use crate::stats::Stats;

impl Engine {
    pub(super) fn execute_command(&mut self, command: Command) -> Result<Arc<Stats>, CommandError> {
        match command {
            Command::Refresh => {}
            Command::Pause => self.set_paused(true),
            Command::Resume => self.set_paused(false),
            Command::EnableDevice(index) => self.set_device_enabled(index, true)?,
            Command::DisableDevice(index) => self.set_device_enabled(index, false)?,
            Command::SwitchToPool(index) => {
                let (group, local_index) = self.find_pool(index)?;
                group.switch_to_pool(local_index);
            }
            Command::EnablePool(index) => {
                let (group, local_index) = self.find_pool(index)?;
                group.enable_pool(local_index);
            }
            Command::DisablePool(index) => {
                let (group, local_index) = self.find_pool(index)?;
                group.disable_pool(local_index)?;
            }
            Command::RemovePool(index) => {
                let (group, local_index) = self.find_pool(index)?;
                group.remove_pool(local_index)?;
            }
            Command::AddPool { group_index, .. } if group_index >= self.groups.len() => {
                return Err(CommandError::NoSuchGroup(group_index));
            }
            Command::AddPool { group_index, pool } => {
                info!("added the pool {}", pool.config.url);
                self.add_pool(group_index, *pool);
            }
            Command::Stop => self.result = Some(Ok(())),
        }
        self.groups.iter_mut().for_each(|group| group.update_pause_states(self.is_paused));
        self.apply_schedules();
        Ok(self.publish_stats())
    }

    fn set_paused(&mut self, is_paused: bool) {
        if std::mem::replace(&mut self.is_paused, is_paused) != is_paused {
            info!("{}", if is_paused { "paused" } else { "resumed" });
        }
    }

    fn set_device_enabled(&mut self, index: usize, is_enabled: bool) -> Result<(), CommandError> {
        let location = self.device_locations.get(index).ok_or(CommandError::NoSuchDevice(index))?;
        self.groups[location.group_index].set_device_enabled(location.local_index, is_enabled);
        Ok(())
    }

    /// Returns the group and local index of the pool with the flat `index`, unless it is removed.
    fn find_pool(&mut self, index: usize) -> Result<(&mut MiningGroup, usize), CommandError> {
        match self.pool_locations.get(index) {
            Some(&Location { group_index, local_index })
                if !self.groups[group_index].is_pool_removed(local_index) =>
            {
                Ok((&mut self.groups[group_index], local_index))
            }
            _ => Err(CommandError::NoSuchPool(index)),
        }
    }
}
