//! Converts each source to a [`PartialConfig`]. A file's keys determine its format.

mod adit;
mod assignment;
mod backslashes;
mod command_line;
mod cpu_threads;
mod cpuminer;
mod environment;
mod ethminer;
mod files;
mod gpu_threads;
mod key_tables;
mod lolminer;
mod mapping;
mod pool_scope;
mod profiles;
mod rigel;
mod sgminer;
mod short_flags;
mod srbminer;
mod syntax;
mod teamredminer;
mod tokenizer;
mod translator;
mod transport_security;
mod tree;
mod trex;
mod xmr_stak;
mod xmrig;
mod xmrig_profiles;

pub use adit::FORMAT_VERSION;
pub use assignment::set_algorithm;
pub use command_line::CommandLine;
use command_line::FileContext;
use profiles::Profiles;
use syntax::Syntax;
use translator::Translator;
use tree::Node;

use crate::diagnostics::Diagnostics;
use crate::error::Result;
use crate::merge::{Layer, PartialConfig, merge_sources};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Adit,
    Sgminer,
    Xmrig,
    XmrStak,
    Cpuminer,
    LolminerFlags,
    LolminerJson,
    Trex,
}

impl Format {
    fn detect(syntax: Syntax, root: &Node) -> Self {
        match syntax {
            Syntax::Toml => Self::Adit,
            Syntax::FlagLines => Self::LolminerFlags,
            _ if xmr_stak::matches_format(root) => Self::XmrStak,
            _ if lolminer::matches_format(root) => Self::LolminerJson,
            _ if trex::matches_format(root) => Self::Trex,
            _ if xmrig::matches_format(root) => Self::Xmrig,
            _ if cpuminer::matches_format(root) => Self::Cpuminer,
            _ => Self::Sgminer,
        }
    }
}

/// The files that `command_line` names, then its own settings, in order of rising precedence. A
/// source with an error may be incomplete or absent.
pub fn import_sources(
    command_line: &CommandLine,
    diagnostics: &mut Diagnostics,
) -> Vec<PartialConfig> {
    let files = read_files(command_line, diagnostics);
    let translator = &mut Translator {
        key_tables: &key_tables::KEY_TABLES,
        diagnostics,
        file_keys: Default::default(),
    };
    let (mut sources, mut xmrig_roots) = (Vec::new(), Vec::new());
    let mut context = FileContext::default();
    for (format, mut root) in files {
        let source = import_file(format, &mut root, command_line, &mut context, translator);
        let Some(source) = translator.diagnostics.record_error(source) else { continue };
        let layers = source.pools.iter().chain([&source.common]);
        context.algorithms.extend(layers.filter_map(Layer::get_algorithm));
        if format == Format::Xmrig {
            xmrig_roots.push((sources.len(), root));
        }
        sources.push(source);
    }
    let flags = command_line.import_flags(&context, translator);
    sources.extend(translator.diagnostics.record_error(flags));
    for (index, root) in xmrig_roots {
        let result = import_xmrig_profiles(&root, index, &mut sources, translator);
        translator.diagnostics.record_error(result);
    }
    sources
}

/// xmr-stak's files become one tree, which is the first.
fn read_files(command_line: &CommandLine, diagnostics: &mut Diagnostics) -> Vec<(Format, Node)> {
    let (mut files, mut xmr_stak_parts) = (Vec::new(), Vec::new());
    for path in command_line.iter_file_paths() {
        let file = path.and_then(|path| files::read_file(&xmr_stak::resolve_path(&path)));
        let Some((syntax, root)) = diagnostics.record_error(file) else { continue };
        match Format::detect(syntax, &root) {
            Format::XmrStak => xmr_stak_parts.push(root),
            format => files.push((format, root)),
        }
    }
    let xmr_stak = diagnostics.record_error(xmr_stak::combine_files(xmr_stak_parts)).flatten();
    xmr_stak.map(|root| (Format::XmrStak, root)).into_iter().chain(files).collect()
}

fn import_file(
    format: Format,
    root: &mut Node,
    command_line: &CommandLine,
    context: &mut FileContext,
    translator: &mut Translator,
) -> Result<PartialConfig> {
    translator.file_keys = root.list_keys().into_iter().collect();
    context.has_file = true;
    context.is_xmr_stak = format == Format::XmrStak;
    context.is_cpuminer = format == Format::Cpuminer;
    context.is_lolminer |= format == Format::LolminerJson;
    let source = match format {
        Format::Adit => adit::import_file(root, translator.diagnostics)?,
        Format::Sgminer => {
            let profiles = Profiles::from_file(root)?;
            context.profiles = profiles.with_fallback(&context.profiles);
            sgminer::import_file(root, &profiles, translator)?
        }
        Format::Xmrig => {
            environment::expand_variables(root, translator.diagnostics);
            xmrig::import_file(root, translator)?
        }
        Format::XmrStak => xmr_stak::import_file(root, translator)?,
        Format::Cpuminer => cpuminer::import_file(root, translator),
        Format::LolminerFlags => lolminer::import_flag_file(root, translator),
        Format::LolminerJson => {
            lolminer::import_json_file(root, command_line.find_lolminer_profile(), translator)?
        }
        Format::Trex => trex::import_file(root, translator)?,
    };
    source.normalize_pools(translator.diagnostics)
}

/// Adds the thread profiles in `root` to `sources[index]`, for the algorithms of the merged pools.
fn import_xmrig_profiles(
    root: &Node,
    index: usize,
    sources: &mut [PartialConfig],
    translator: &mut Translator,
) -> Result<()> {
    let merged = merge_sources(sources.to_vec(), &mut Diagnostics::default());
    let layers = if merged.pools.is_empty() { &[merged.common][..] } else { &merged.pools };
    let get_algorithm =
        |it: &Layer| it.get_algorithm().unwrap_or(registry::get_default_algorithm());
    let algorithms: Vec<_> = layers.iter().map(get_algorithm).collect();

    let are_pools_replaced = sources[index + 1..].iter().any(|later| !later.pools.is_empty());
    let source = &mut sources[index];
    let replaced_pools = are_pools_replaced.then(|| std::mem::take(&mut source.pools));
    let result = xmrig_profiles::import_profiles(root, &algorithms, source, translator);
    source.pools.extend(replaced_pools.into_iter().flatten());
    result
}
