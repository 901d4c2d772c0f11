//! A command line in the syntax of Adit or of any miner that it replaces.

use std::collections::BTreeMap;
use std::path::PathBuf;

use adit_core::{Algorithm, JobFormat};

use super::assignment::set_value;
use super::pool_scope::{
    ALGORITHM_FLAGS, URL_FLAGS, add_flag, find_misplaced_algorithm, has_pool_prefix,
    share_single_values, share_trailing_login,
};
use super::profiles::Profiles;
use super::short_flags::{self, MinerHints};
use super::translator::Translator;
use super::tree::Node;
use super::{cpuminer, lolminer, rigel, sgminer, srbminer, tokenizer, xmr_stak, xmrig};
use crate::diagnostics::Diagnostics;
use crate::error::Result;
use crate::merge::{Layer, PartialConfig};
use crate::request::Request;
use crate::schema::{Key, Section};

/// `-c`, sgminer's include, and xmr-stak's flags for each of its files.
const FILE_FLAGS: [&str; 7] = ["c", "config", "include", "C", "poolconf", "amd", "cpu"];
const HELP_FLAGS: [&str; 2] = ["h", "help"];
const VERSION_FLAGS: [&str; 3] = ["V", "version", "version-long"];
const USER_FLAGS: [&str; 6] = ["u", "user", "username", "wallet", "O", "userpass"];
const POOL_PROFILE: &str = "pool-profile";
const DEFAULT_PROFILE: &str = "default-profile";
const LOLMINER_PROFILE: &str = "profile";

/// What the files of a command line contribute to its interpretation.
#[derive(Default)]
pub struct FileContext {
    pub has_file: bool,
    /// Whether the last file is xmr-stak's.
    pub is_xmr_stak: bool,
    /// Whether the last file is cpuminer's.
    pub is_cpuminer: bool,
    /// Whether any file is lolMiner's.
    pub is_lolminer: bool,
    pub algorithms: Vec<Algorithm>,
    pub profiles: Profiles,
}

/// The flags with their values, in order.
pub struct CommandLine(Vec<Node>);

impl CommandLine {
    /// Rewrites the syntax that is specific to one miner, so that each flag has one value and
    /// follows the URL that it applies to.
    pub fn parse(arguments: &[String], diagnostics: &mut Diagnostics) -> Self {
        let mut flags = tokenizer::split_arguments(arguments, diagnostics);
        lolminer::rename_flags(&mut flags);
        rigel::remove_algorithm_indices(&mut flags, diagnostics);
        Self(srbminer::reorder_flags(flags, diagnostics))
    }

    /// The request for the help or the version, if there is one.
    pub fn find_text_request(&self, diagnostics: &mut Diagnostics) -> Option<Request> {
        let (flag, request) =
            (self.find_flags(&HELP_FLAGS).next().map(|it| (it, Request::Help)))
                .or(self.find_flags(&VERSION_FLAGS).next().map(|it| (it, Request::Version)))?;
        if !flag.is_valueless() {
            diagnostics.add_error(flag.origin.create_error("this flag takes no value"));
        }
        Some(request)
    }

    /// Records an error for each flag that only `adit config` accepts.
    pub fn reject_output_flags(&self, diagnostics: &mut Diagnostics) {
        let is_output_key = |key: Key| key.get_definition().section == Section::Output;
        for node in &self.0 {
            if Key::find_by_name(&node.get_key()).is_some_and(is_output_key) {
                diagnostics
                    .add_error(node.origin.create_error("only `adit config` accepts this flag"));
            }
        }
    }

    pub fn iter_file_paths(&self) -> impl Iterator<Item = Result<PathBuf>> {
        self.find_flags(&FILE_FLAGS).map(|node| node.get_text().map(PathBuf::from))
    }

    pub(super) fn find_lolminer_profile(&self) -> Option<&Node> {
        self.find_flags(&[LOLMINER_PROFILE]).last()
    }

    pub(super) fn import_flags(
        &self,
        files: &FileContext,
        translator: &mut Translator,
    ) -> Result<PartialConfig> {
        let hints = self.collect_hints(files);
        let mut partial = PartialConfig::default();
        let (mut profile_flags, mut profile_selections, mut leading_pool_flags) =
            (Vec::new(), Vec::new(), Layer::default());
        let is_setting = |node: &&Node| {
            let lists: [&[&str]; 3] = [&FILE_FLAGS, &HELP_FLAGS, &VERSION_FLAGS];
            !lists.iter().any(|keys| node.is_one_of(keys))
        };
        for node in self.0.iter().filter(is_setting) {
            let mut translated = Layer::default();
            match node.origin.key.parse() {
                Ok(letter) => {
                    let layer = &mut translated;
                    let result =
                        short_flags::translate_short_flag(letter, node, &hints, translator, layer);
                    translator.diagnostics.record_error(result);
                }
                Err(_) if node.get_key().starts_with("profile-") => profile_flags.push(node),
                Err(_) if node.has_key(POOL_PROFILE) => {
                    profile_selections.push((partial.pools.len().saturating_sub(1), node))
                }
                Err(_) if node.has_key(DEFAULT_PROFILE) => {}
                Err(_) if node.has_key(LOLMINER_PROFILE) && files.is_lolminer => {}
                Err(_) => translator.translate_key(node, &mut translated),
            }
            for setting in translated.iter().cloned() {
                match partial.pools.is_empty()
                    && setting.key != Key::Url
                    && has_pool_prefix(&setting)
                {
                    true => leading_pool_flags.push(setting),
                    false => add_flag(setting, &mut partial),
                }
            }
        }
        // In sgminer, --pool-* flags that precede every -o apply to the first pool.
        let first_pool = partial.pools.first_mut().unwrap_or(&mut partial.common);
        *first_pool = leading_pool_flags.with_overrides(first_pool.clone());
        share_single_values(&mut partial);
        if !files.has_file && self.find_flags(&USER_FLAGS).count() == 1 {
            share_trailing_login(&mut partial);
        }

        let flag_profiles = Profiles::from_flags(profile_flags.into_iter());
        let all_profiles = flag_profiles.with_fallback(&files.profiles);
        partial.default_profile = match self.0.iter().rfind(|node| node.has_key(DEFAULT_PROFILE)) {
            None => flag_profiles.import_default(translator),
            name => all_profiles.import_selected(name, translator)?,
        };
        partial.common.remove_overridden_by(&partial.default_profile);
        // Only a pool's last --pool-profile applies.
        for (pool_index, name) in BTreeMap::from_iter(profile_selections) {
            let layer = partial.pools.get_mut(pool_index).unwrap_or(&mut partial.common);
            *layer =
                all_profiles.import_selected(Some(name), translator)?.with_overrides(layer.clone());
        }

        xmr_stak::merge_vendor_exclusions(&self.0, &mut partial.common);
        srbminer::apply_vendor_exclusions(&self.0, &mut partial.common, translator.diagnostics);
        xmrig::apply_variants(&mut partial);
        if !files.has_file {
            sgminer::infer_scrypt_from_launch_sizes(&mut partial, translator);
        }
        let mut partial = partial.normalize_pools(translator.diagnostics)?;
        cpuminer::convert_threads_to_gpus(&mut partial.common);
        self.warn_about_unnamed_ethminer_algorithm(&hints, translator.diagnostics);
        if let Some(flag) = find_misplaced_algorithm(&self.0) {
            let warning = "this applies to the preceding pool, and the first algorithm to the \
                           last pool; put each -a after its -o";
            translator.diagnostics.add_warning(&flag.origin, warning);
        }
        Ok(partial)
    }

    fn find_flags(&self, keys: &[&str]) -> impl Iterator<Item = &Node> {
        self.0.iter().filter(|node| node.is_one_of(keys))
    }

    fn collect_hints(&self, files: &FileContext) -> MinerHints {
        let has_flag = |keys: &[&str]| self.find_flags(keys).next().is_some();
        let find_algorithm = |node: &Node| {
            let mut layer = Layer::default();
            let key = if node.has_key("coin") { Key::Coin } else { Key::Algorithm };
            set_value(key, node, &mut layer).ok()?;
            layer.get_algorithm()
        };
        let named: Vec<_> = (self.find_flags(&ALGORITHM_FLAGS))
            .chain(self.find_flags(&["k", "kernel", "coin"]))
            .filter_map(find_algorithm)
            .collect();
        let has_scratchpad = |it: &Algorithm| it.info().job_format == JobFormat::ScratchpadBlob;
        let has_xmr_stak_flag =
            self.0.iter().any(|node| xmr_stak::KEY_TABLE.find_mapping(&node.get_key()).is_some());
        MinerHints {
            is_xmr_stak: has_xmr_stak_flag || files.is_xmr_stak,
            is_cpuminer: named.iter().any(has_scratchpad) || files.is_cpuminer,
            has_user_without_url: has_flag(&["u", "user"]) && !has_flag(&URL_FLAGS),
            has_parameter_flag: self.0.iter().any(short_flags::is_parameter_flag),
            algorithms: if named.is_empty() { files.algorithms.clone() } else { named },
        }
    }

    /// ethminer and kawpowminer have the same flags, and each mines one algorithm.
    fn warn_about_unnamed_ethminer_algorithm(
        &self,
        hints: &MinerHints,
        diagnostics: &mut Diagnostics,
    ) {
        let pool_flag = self.find_flags(&["P"]).find(|node| !node.is_valueless());
        if let Some(node) = pool_flag.filter(|_| hints.algorithms.is_empty()) {
            let warning = "no algorithm is named; on a line for ethminer or kawpowminer, add -a";
            diagnostics.add_warning(&node.origin, warning);
        }
    }
}
