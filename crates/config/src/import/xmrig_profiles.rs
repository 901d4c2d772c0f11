//! XMRig's thread profiles. They depend on each pool's algorithm, which a later source may set.

use std::collections::BTreeSet;

use adit_core::Algorithm;

use super::cpu_threads::convert_thread_list;
use super::gpu_threads::GpuList;
use super::translator::Translator;
use super::tree::Node;
use super::xmrig::find_enabled_backend;
use crate::error::Result;
use crate::merge::{Layer, PartialConfig};
use crate::schema::Key;

const MAX_ALIAS_DEPTH: usize = 4;

/// Adds the profiles in `root` to `partial`, the settings of that file. `algorithms` has the
/// effective algorithm of each pool; those are the pools of `partial`, unless it has none.
pub fn import_profiles(
    root: &Node,
    algorithms: &[Algorithm],
    partial: &mut PartialConfig,
    translator: &mut Translator,
) -> Result<()> {
    if let Some(cpu) = root.get("cpu") {
        import_cpu_profiles(cpu, algorithms, partial)?;
    }
    match (find_enabled_backend(root, "opencl"), find_enabled_backend(root, "cuda")) {
        (Some(opencl), None) => import_gpu_profiles(opencl, algorithms, partial, translator),
        (None, Some(cuda)) => import_gpu_profiles(cuda, algorithms, partial, translator),
        _ => Ok(()),
    }
}

/// The profile in `section` for `algorithm`, for its family, or `*`.
fn find_profile(section: &Node, algorithm: Algorithm) -> Option<&Node> {
    let name = algorithm.info().name;
    let first = [name, name.split('/').next()?, "*"].into_iter().find_map(|it| section.get(it));
    let resolve_alias = |profile: &&Node| section.get(profile.get_text().ok()?);
    let last = std::iter::successors(first, resolve_alias).take(MAX_ALIAS_DEPTH).last();
    last.filter(|profile| profile.is_unset() || profile.get_text().is_err())
}

fn is_disabled(profile: &Node) -> bool {
    profile.get_text().is_ok() || profile.get_items().is_empty()
}

/// The first profile also applies to the pools that have none.
fn import_cpu_profiles(
    section: &Node,
    algorithms: &[Algorithm],
    partial: &mut PartialConfig,
) -> Result<()> {
    let profiles: Vec<_> = algorithms.iter().map(|&it| find_profile(section, it)).collect();
    let is_enabled = |profile: &&Node| !is_disabled(profile);
    if let Some(first) = profiles.iter().flatten().copied().find(is_enabled) {
        // An affinity that the file sets for all threads applies to a list that has none.
        let mut layer = Layer::default();
        convert_thread_list(first, &mut layer)?;
        layer.iter().filter(|it| !it.is_default()).for_each(|it| partial.common.push(it.clone()));
    } else if profiles.iter().all(Option::is_some) {
        partial.common.set(Key::NoCpu, true, &section.origin);
    }
    for (pool, profile) in partial.pools.iter_mut().zip(profiles) {
        profile.filter(is_enabled).map_or(Ok(()), |list| convert_thread_list(list, pool))?;
    }
    Ok(())
}

fn import_gpu_profiles(
    section: &Node,
    algorithms: &[Algorithm],
    partial: &mut PartialConfig,
    translator: &mut Translator,
) -> Result<()> {
    let (mut lists, mut disabled_count) = (Vec::new(), 0);
    for (index, &algorithm) in algorithms.iter().enumerate() {
        match find_profile(section, algorithm) {
            Some(profile) if is_disabled(profile) => disabled_count += 1,
            Some(list) => lists.push((index, GpuList::import_list(list, translator)?)),
            None => {}
        }
    }
    if disabled_count == algorithms.len() {
        partial.common.set(Key::NoGpu, true, &section.origin);
    }
    let indices: BTreeSet<_> = lists.iter().flat_map(|(_, gpus)| gpus.get_indices()).collect();
    for (index, gpus) in lists.into_iter().rev() {
        gpus.select_gpus(&indices, &mut partial.common);
        // CUDA's launch sizes have no equivalent.
        if section.has_key("opencl") {
            let layer = partial.pools.get_mut(index).unwrap_or(&mut partial.common);
            gpus.set_launch_sizes(&indices, layer);
        }
    }
    Ok(())
}
