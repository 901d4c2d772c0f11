//! The commands that act on one pool or device of a group.

use super::MiningGroup;
use crate::control::CommandError;

impl MiningGroup {
    pub fn set_device_enabled(&mut self, device_index: usize, is_enabled: bool) {
        self.workers[device_index].set_enabled(is_enabled);
    }

    pub fn switch_to_pool(&mut self, pool_index: usize) {
        self.enable_pool(pool_index);
        self.scheduler.prioritize_pool(pool_index);
    }

    pub fn enable_pool(&mut self, pool_index: usize) {
        self.scheduler.set_enabled(pool_index, true);
        self.pools[pool_index].yield_monitor.reset();
    }

    pub fn disable_pool(&mut self, pool_index: usize) -> Result<(), CommandError> {
        let mut other_indices = (0..self.pools.len()).filter(|&index| index != pool_index);
        if !other_indices.any(|index| self.scheduler.is_enabled(index)) {
            return Err(CommandError::LastEnabledPool);
        }
        self.scheduler.set_enabled(pool_index, false);
        Ok(())
    }

    pub fn remove_pool(&mut self, pool_index: usize) -> Result<(), CommandError> {
        self.disable_pool(pool_index)?;
        self.pools[pool_index].is_removed = true;
        Ok(())
    }

    pub fn is_pool_removed(&self, pool_index: usize) -> bool {
        self.pools[pool_index].is_removed
    }
}
