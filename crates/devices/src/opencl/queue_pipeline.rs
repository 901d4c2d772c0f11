//! The command queues that one thread drives: one, or two whose launches are pipelined.
//!
//! A kernel that is bound by table lookups leaves the logic units idle. In a pipeline, each launch
//! pauses after that kernel, and its tail runs concurrently with the same kernel of the next
//! launch, on the other queue. Independent queues rarely overlap like this: NVIDIA starts a kernel
//! with much local memory only on an idle compute unit, so it must start before the kernels that
//! share the unit.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::launcher::{LaunchResult, Launcher, SLOT_COUNT, SharedResources};
use crate::cl_error::ClError;
use crate::error::DeviceError;
use crate::nonce_search::NonceSearch;
use crate::worker::KernelProfile;

/// Has the methods of a [`Launcher`]. Slots and queues are both used round-robin.
pub(super) struct QueuePipeline {
    launchers: Vec<Launcher>,
    /// The slot whose tail segment has not been enqueued.
    deferred_slot: Option<usize>,
}

impl QueuePipeline {
    /// Creates one pipeline of both launchers if their plan overlaps kernels, and otherwise one for
    /// each.
    pub fn from_launchers(launchers: Vec<Launcher>) -> Vec<Self> {
        let new = |launchers| Self { launchers, deferred_slot: None };
        if launchers[0].shared.plan.find_overlapped_kernels().is_some() {
            return vec![new(launchers)];
        }
        launchers.into_iter().map(|launcher| new(vec![launcher])).collect()
    }

    pub fn shared(&self) -> &Arc<SharedResources> {
        &self.launchers[0].shared
    }

    pub fn count_slots(&self) -> usize {
        SLOT_COUNT * self.launchers.len()
    }

    /// Returns the number of segments to keep enqueued, so that the device never waits for the
    /// host.
    pub fn get_queue_depth(&self) -> usize {
        SLOT_COUNT + self.launchers.len() - 1
    }

    /// Returns the number of segments that the caller must enqueue for a launch.
    pub fn count_segments(&self) -> usize {
        match &self.launchers[..] {
            [launcher] => launcher.count_segments(),
            _ => 1,
        }
    }

    /// Returns the index of the launcher that owns `slot`, and the slot's index within it.
    fn locate_slot(&self, slot: usize) -> (usize, usize) {
        (slot % self.launchers.len(), slot / self.launchers.len())
    }

    pub fn start_launch(
        &mut self,
        slot: usize,
        search: NonceSearch,
        send_heartbeat: &dyn Fn(),
    ) -> Result<(), DeviceError> {
        let (queue, local_slot) = self.locate_slot(slot);
        self.launchers[queue].start_launch(local_slot, search, send_heartbeat)?;
        if self.launchers.len() > 1
            && let Some(previous_slot) = self.deferred_slot.replace(slot)
        {
            let (other_queue, other_slot) = self.locate_slot(previous_slot);
            if let Ok([this, other]) = self.launchers.get_disjoint_mut([queue, other_queue]) {
                other.enqueue_segment(other_slot, 1, this.get_event_before_overlap(local_slot))?;
            }
        }
        Ok(())
    }

    pub fn enqueue_segment(&mut self, slot: usize, segment: usize) -> Result<(), ClError> {
        let (queue, slot) = self.locate_slot(slot);
        self.launchers[queue].enqueue_segment(slot, segment, None)
    }

    pub fn wait_for_segment(
        &mut self,
        slot: usize,
        segment: usize,
        start_time: Instant,
        expected: Duration,
    ) -> Result<(), ClError> {
        // No later launch has enqueued this one's tail.
        if self.deferred_slot.take_if(|deferred| *deferred == slot).is_some() {
            self.enqueue_segment(slot, 1)?;
        }
        let (queue, slot) = self.locate_slot(slot);
        let segment = if self.launchers.len() > 1 { 1 } else { segment };
        self.launchers[queue].wait_for_segment(slot, segment, start_time, expected)
    }

    pub fn collect_solutions(&mut self, slot: usize) -> Result<LaunchResult, DeviceError> {
        let (queue, slot) = self.locate_slot(slot);
        self.launchers[queue].collect_solutions(slot)
    }

    /// All queues run the same kernels, so the first is representative.
    pub fn take_profiles(&mut self) -> Vec<KernelProfile> {
        self.launchers[0].take_profiles()
    }
}
