//! The schema as clap's arguments, for help, man pages, completions and the subcommands.

use clap::{Arg, ArgAction, ArgMatches, ValueHint};

use crate::error::Origin;
use crate::import::set_algorithm;
use crate::merge::Layer;
use crate::schema::{Key, Section};
use crate::setting::Setting;

/// The sections that subcommands other than `config` take their settings from. Those may define
/// flags of their own with the names of other settings.
const SUBCOMMAND_SECTIONS: [Section; 5] =
    [Section::Algorithm, Section::Devices, Section::Launch, Section::Monitor, Section::Log];

/// The argument of one setting. Those of [`Section::Log`] are global.
pub fn create_argument(key: Key) -> Arg {
    let definition = key.get_definition();
    let argument = Arg::new(definition.name)
        .long(definition.name)
        .short(definition.short)
        .visible_aliases(definition.alias)
        .help(definition.help)
        .help_heading(definition.section.get_help_heading())
        .conflicts_with_all((key == Key::Quiet).then(|| Key::Debug.get_name()))
        .global(definition.section == Section::Log);
    if key.is_switch() {
        return argument.action(ArgAction::SetTrue);
    }
    let hint = match definition.value_name {
        "FILE" | "PATH" | "DIRECTORY" => ValueHint::AnyPath,
        _ => ValueHint::Unknown,
    };
    argument.action(ArgAction::Append).value_name(definition.value_name).value_hint(hint)
}

fn iter_keys(sections: &[Section]) -> impl Iterator<Item = Key> {
    Key::iter_public().filter(|key| sections.contains(&key.get_definition().section))
}

/// The arguments of every setting in `sections`.
pub fn create_arguments(sections: &[Section]) -> Vec<Arg> {
    iter_keys(sections).map(create_argument).collect()
}

/// The arguments of mining, except those of the log. They only document what `load` parses.
pub fn create_mining_arguments() -> Vec<Arg> {
    use Section::{Algorithm, Devices, Launch, Monitor, Pool, Run, Unattended};
    let help = "A config file: Adit's TOML, or that of sgminer, XMRig, xmr-stak or cpuminer. Flags \
                override it";
    let files = Arg::new("config").short('c').long("config").action(ArgAction::Append).help(help);
    let mut arguments = vec![files.value_name("FILE").value_hint(ValueHint::FilePath)];
    arguments
        .extend(create_arguments(&[Algorithm, Run, Unattended, Devices, Launch, Pool, Monitor]));
    arguments
}

pub fn import_matches(matches: &ArgMatches) -> Layer {
    let mut layer = Layer::default();
    for key in iter_keys(&SUBCOMMAND_SECTIONS) {
        let (name, origin) = (key.get_name(), Origin::default().with_key(key.get_name()));
        // Each lookup fails if the subcommand lacks the argument, or if it has the other type.
        if let Ok(Some(true)) = matches.try_get_one::<bool>(name) {
            layer.set(key, true, &origin);
        }
        for text in matches.try_get_many::<String>(name).ok().flatten().into_iter().flatten() {
            match key {
                Key::Algorithm => set_algorithm(text, &origin, &mut layer),
                _ => layer.push_flag(Setting::new(key, text.as_str(), &origin)),
            }
        }
    }
    layer
}
