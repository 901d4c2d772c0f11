//! Adit's native format: TOML whose keys are the long flags.

use super::translator::translate_native_key;
use super::tree::Node;
use crate::diagnostics::Diagnostics;
use crate::error::Result;
use crate::merge::{Layer, PartialConfig};

/// The version of the format.
pub const FORMAT_VERSION: u32 = 1;

pub fn import_file(root: &Node, diagnostics: &mut Diagnostics) -> Result<PartialConfig> {
    if let Some(version) = root.get("version")
        && version.parse_number::<u32>()? != FORMAT_VERSION
    {
        return Err(version
            .origin
            .create_error(format!("unsupported format version; expected {FORMAT_VERSION}")));
    }
    let common = root.get_entries().iter().filter(|entry| !entry.is_one_of(&["version", "pools"]));
    let common = import_table(common, diagnostics);
    let mut partial = PartialConfig { common, ..PartialConfig::default() };
    for table in root.get("pools").map_or(Ok(&[][..]), Node::get_tables)? {
        let mut pool = import_table(table.get_entries(), diagnostics);
        for global in pool.extract_if(|setting| !setting.key.is_pool_scoped()) {
            let message = "this setting is global; put it above the [[pools]]";
            diagnostics.add_error(global.origin.create_error(message));
        }
        partial.pools.push(pool);
    }
    Ok(partial)
}

fn import_table<'a>(
    entries: impl IntoIterator<Item = &'a Node>,
    diagnostics: &mut Diagnostics,
) -> Layer {
    let mut layer = Layer::default();
    for entry in entries {
        diagnostics.record_error(translate_native_key(entry, &mut layer));
    }
    layer
}
