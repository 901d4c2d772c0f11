//! The lists of GPU threads that XMRig and xmr-stak share.

use std::collections::{BTreeMap, BTreeSet};

use super::translator::Translator;
use super::tree::Node;
use crate::error::{Origin, Result};
use crate::merge::Layer;
use crate::schema::Key;

const USED_KEYS: [&str; 4] = ["index", "intensity", "worksize", "threads"];

/// The launch sizes of one GPU. Zero is automatic.
#[derive(Clone, Default)]
struct GpuSizes {
    /// One for each thread.
    intensities: Vec<u32>,
    work_group_size: u32,
}

impl GpuSizes {
    fn format_raw_intensity(&self) -> String {
        match self.intensities.iter().min() == self.intensities.iter().max() {
            true => self.intensities.first().unwrap_or(&0).to_string(),
            false => join_items(&self.intensities, "+"),
        }
    }
}

/// The GPUs of one list, by index.
pub struct GpuList {
    by_index: BTreeMap<u32, GpuSizes>,
    origin: Origin,
}

impl GpuList {
    pub fn import_list(list: &Node, translator: &mut Translator) -> Result<Self> {
        let mut by_index = BTreeMap::<u32, GpuSizes>::new();
        for thread in list.get_tables()? {
            let parse_number = |key| thread.get(key).map_or(Ok(0), Node::parse_number::<u32>);
            let (intensity, work_group_size) =
                (parse_number("intensity")?, parse_number("worksize")?);
            let gpu = by_index
                .entry(parse_number("index")?)
                .or_insert(GpuSizes { intensities: Vec::new(), work_group_size });
            let thread_count =
                thread.get("threads").map_or(1, |list| list.get_items().len().max(1));
            gpu.intensities.extend(std::iter::repeat_n(intensity, thread_count));
            let unused =
                thread.get_entries().iter().filter(|entry| !USED_KEYS.contains(&&*entry.get_key()));
            unused
                .filter(|entry| !entry.is_unset())
                .for_each(|entry| translator.diagnostics.add_ignored_key(&entry.origin));
        }
        Ok(Self { by_index, origin: list.origin.clone() })
    }

    pub fn get_indices(&self) -> BTreeSet<u32> {
        self.by_index.keys().copied().collect()
    }

    /// Selects the GPUs of `indices`, or no GPU if there are none.
    pub fn select_gpus(&self, indices: &BTreeSet<u32>, layer: &mut Layer) {
        match indices.is_empty() {
            true => layer.set(Key::NoGpu, true, &self.origin),
            false => layer.set(Key::OpenclDevices, join_items(indices, ","), &self.origin),
        }
    }

    /// Sets the sizes as lists in the order of `indices`.
    pub fn set_launch_sizes(&self, indices: &BTreeSet<u32>, layer: &mut Layer) {
        let get_sizes = |index| self.by_index.get(index).cloned().unwrap_or_default();
        let mut set_list = |key, format_size: fn(GpuSizes) -> String| {
            layer.set(
                key,
                join_items(indices.iter().map(get_sizes).map(format_size), ","),
                &self.origin,
            );
        };
        if !indices.is_empty() {
            set_list(Key::RawIntensity, |gpu| gpu.format_raw_intensity());
            set_list(Key::Worksize, |gpu| gpu.work_group_size.to_string());
            set_list(Key::GpuThreads, |gpu| gpu.intensities.len().to_string());
        }
    }

    /// Selects the GPUs and sets their launch sizes, for all pools.
    pub fn apply_to_layer(&self, layer: &mut Layer) {
        self.select_gpus(&self.get_indices(), layer);
        self.set_launch_sizes(&self.get_indices(), layer);
    }
}

fn join_items(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}
