//! The ways in which other miners give the number of CPU threads and their affinity.

use std::num::NonZero;

use super::assignment::set_value;
use super::tree::Node;
use crate::error::Result;
use crate::merge::Layer;
use crate::schema::Key;

fn get_cpu_count() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// A percentage of the logical CPUs.
pub fn convert_percentage(node: &Node, layer: &mut Layer) -> Result<()> {
    if let percent @ 1..100 = node.parse_number::<usize>()? {
        layer.set(Key::Threads, (get_cpu_count() * percent / 100).max(1).to_string(), &node.origin);
    }
    Ok(())
}

/// The number of logical CPUs that stay idle.
pub fn convert_reduction(node: &Node, layer: &mut Layer) -> Result<()> {
    if let idle_count @ 1.. = node.parse_number::<usize>()? {
        let count = get_cpu_count().saturating_sub(idle_count).max(1);
        layer.set(Key::Threads, count.to_string(), &node.origin);
    }
    Ok(())
}

/// Converts a table with `threads` and an `affinity` mask, or a list with one item for each thread.
/// An item is a CPU index, `[INTENSITY, INDEX]`, or a table with `affine_to_cpu`.
pub fn convert_thread_list(list: &Node, layer: &mut Layer) -> Result<()> {
    let count = list.get("threads").map_or(Ok(list.get_items().len()), Node::parse_number)?;
    layer.set(Key::Threads, count.to_string(), &list.origin);
    layer.set(Key::CpuAffinity, false, &list.origin);
    if let Some(mask) = list.get("affinity") {
        // -1 is no affinity.
        let is_set = !mask.parse_number::<i64>().is_ok_and(|mask| mask <= 0);
        return if is_set { set_value(Key::CpuAffinity, mask, layer) } else { Ok(()) };
    }
    // A thread with -1 or `false` may run on any CPU.
    let get_index = |item: &Node| {
        item.get("affine_to_cpu").or(item.get_items().last())?.parse_number::<u16>().ok()
    };
    match list.get_items().iter().map(get_index).collect::<Option<Vec<_>>>().as_deref() {
        None | Some([]) => {}
        // A single number would be a mask.
        Some([index]) => layer.set(Key::CpuAffinity, format!("{index}-{index}"), &list.origin),
        Some(indices) => {
            let items: Vec<_> = indices.iter().map(u16::to_string).collect();
            layer.set(Key::CpuAffinity, items.join(","), &list.origin);
        }
    }
    Ok(())
}
