//! Reads a kernel listing that the user has edited, and checks it against the generated program.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use adit_core::Algorithm;
use codegen::{GeneratedProgram, Options, Output};

use super::listing::{HEADING_PREFIX, HEADING_SEPARATOR, list_properties};
use super::text_file;
use crate::error::DeviceError;

const GROUP_SIZE_DEFINE: &str = "#define GROUP_SIZE";
const MAX_FILE_MEBIBYTES: u64 = 64;
const MISMATCH_HINT: &str = "print it with the flags of this run, including -d";

/// User-edited sources for some or all kernels of a program.
#[derive(Debug)]
pub struct KernelOverride {
    path: PathBuf,
    /// Keyed by kernel number, starting at 1.
    sections: BTreeMap<usize, Section>,
}

#[derive(Debug)]
struct Section {
    /// The kernel count of the program that it was printed from.
    kernel_count: usize,
    /// The properties that remain in its heading.
    properties: BTreeMap<String, String>,
    source: String,
}

impl KernelOverride {
    /// Reads a file in the format that `adit kernel` prints.
    pub fn read(path: &Path) -> Result<Self, DeviceError> {
        let text = text_file::read_text(path, MAX_FILE_MEBIBYTES)
            .map_err(|error| create_file_error(path, error))?;
        let sections = parse_sections(&text).map_err(|reason| create_file_error(path, reason))?;
        Ok(Self { path: path.into(), sections })
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Replaces the generated sources of `program`. Fails if the file was printed for another
    /// program.
    pub(super) fn apply(
        &self,
        algorithm: Algorithm,
        options: &Options,
        program: &mut GeneratedProgram,
    ) -> Result<(), DeviceError> {
        self.check_compatibility(algorithm, options, program)
            .map_err(|reason| create_file_error(&self.path, reason))?;
        for (number, section) in &self.sections {
            program.kernels[number - 1].source.clone_from(&section.source);
        }
        Ok(())
    }

    /// Adds the file's path to an error that its kernels may have caused.
    pub(super) fn annotate_error(&self, error: DeviceError) -> DeviceError {
        match error {
            DeviceError::File { .. } | DeviceError::TooLittleMemory { .. } => error,
            _ => create_file_error(&self.path, error),
        }
    }

    fn check_compatibility(
        &self,
        algorithm: Algorithm,
        options: &Options,
        program: &GeneratedProgram,
    ) -> Result<(), String> {
        if algorithm.solver().get_program_period().is_some() {
            return Err(format!("the kernels of {algorithm} change with the block height"));
        }
        if options.output != Output::Solutions {
            return Err("its kernels report solutions, and this command needs whole digests".into());
        }
        let count = program.kernels.len();
        for (number, section) in &self.sections {
            let kernel = &program.kernels[count.min(*number) - 1];
            let [algorithm, kernel_dialect, rest @ ..] =
                list_properties(algorithm, options, program, kernel);
            let mismatch = |key, printed: &str, required: &str| match printed == required {
                true => Ok(()),
                false => Err(format!(
                    "kernel {number} has {key} {printed}, and this run has {required}; \
                     {MISMATCH_HINT}"
                )),
            };
            let compare = |(key, required): (_, String)| {
                section
                    .properties
                    .get(key)
                    .map_or(Ok(()), |printed| mismatch(key, printed, &required))
            };
            [algorithm, kernel_dialect].into_iter().try_for_each(compare)?;
            mismatch("a kernel count of", &section.kernel_count.to_string(), &count.to_string())?;
            rest.into_iter().try_for_each(compare)?;
            let defined =
                section.source.lines().find_map(|line| line.strip_prefix(GROUP_SIZE_DEFINE));
            let defined = defined.and_then(|rest| rest.split_whitespace().next());
            if let Some(size) = defined.filter(|size| size.parse() != Ok(kernel.group_size)) {
                return Err(format!(
                    "kernel {number} defines a group size of {size}, and is launched with {}; \
                     choose that with --worksize",
                    kernel.group_size
                ));
            }
        }
        Ok(())
    }
}

fn create_file_error(path: &Path, reason: impl ToString) -> DeviceError {
    DeviceError::File { role: "kernel override", path: path.into(), reason: reason.to_string() }
}

fn parse_sections(text: &str) -> Result<BTreeMap<usize, Section>, String> {
    let expected = format!("a heading \"{HEADING_PREFIX}N of M\", as `adit kernel` prints it");
    let (mut sections, mut latest) = (BTreeMap::new(), None);
    for (line_number, line) in (1..).zip(text.lines()) {
        if let Some((number, section)) = parse_heading(line) {
            if !(1..=section.kernel_count).contains(&number) {
                return Err(format!("line {line_number}: there is no kernel {number}"));
            }
            if sections.insert(number, section).is_some() {
                return Err(format!("line {line_number}: kernel {number} comes twice"));
            }
            latest = Some(number);
        } else if let Some(section) = latest.and_then(|number| sections.get_mut(&number)) {
            section.source.extend([line, "\n"]);
        } else if !(line.trim().is_empty() || line.starts_with("//")) {
            return Err(format!("line {line_number} does not come under {expected}"));
        }
    }
    if let Some((number, _)) = sections.iter().find(|(_, it)| it.source.trim().is_empty()) {
        return Err(format!("kernel {number} has no source; remove its heading too"));
    }
    if sections.is_empty() { Err(format!("it lacks {expected}")) } else { Ok(sections) }
}

/// Parses a heading into the kernel's number and a section with an empty source.
fn parse_heading(line: &str) -> Option<(usize, Section)> {
    let (numbers, properties) = line.split_once(HEADING_SEPARATOR).unwrap_or((line, ""));
    let (number, count) = numbers.strip_prefix(HEADING_PREFIX)?.split_once(" of ")?;
    let properties = properties.split(';').filter_map(|property| property.split_once(':'));
    let properties =
        properties.map(|(key, value)| (key.trim().into(), value.trim().into())).collect();
    let section =
        Section { kernel_count: count.trim().parse().ok()?, properties, source: String::new() };
    Some((number.parse().ok()?, section))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::opencl::dialect::Dialect;
    use crate::opencl::listing::Listing;
    use crate::opencl::operations::create_generic_listing;
    use crate::opencl::settings::Settings;
    use crate::worker_config::WorkerConfig;

    fn create_listing(name: &str, settings: Settings) -> Listing {
        create_generic_listing(registry::find_algorithm(name).unwrap(), 0, &settings).unwrap()
    }

    fn apply_override(
        text: &str,
        Listing { algorithm, options, mut program }: Listing,
    ) -> Result<GeneratedProgram, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let kernel_override = KernelOverride::read(file.path());
        kernel_override
            .and_then(|it| it.apply(algorithm, &options, &mut program))
            .map_err(|it| it.to_string())?;
        Ok(program)
    }

    #[test]
    fn only_the_kernels_in_the_file_are_replaced() {
        let create_default = || create_listing("pluck", Settings::default());
        let single_kernel_text = create_default().to_string();
        let same = apply_override(
            &format!("\u{feff}{}", single_kernel_text.replace('\n', "\r\n")),
            create_default(),
        )
        .unwrap();
        assert_eq!(
            same.kernels[0].source.trim(),
            create_default().program.kernels[0].source.trim()
        );

        let chain = create_listing("nist5", Settings::default());
        let mut sources = Vec::from_iter(chain.program.kernels.iter().map(|it| it.source.clone()));
        sources[1] = "mine\n".into();
        let text = format!("// A note.\n\n// Kernel 2 of {}\nmine", sources.len());
        assert!(
            apply_override(&text, chain).unwrap().kernels.iter().map(|it| &it.source).eq(&sources)
        );
    }

    #[test]
    fn file_for_another_program_is_rejected_with_the_cause() {
        let create_default = || create_listing("scrypt", Settings::default());
        let with = |settings| create_listing("scrypt", settings).to_string();
        let with_sizes = |worker| with(Settings { worker, ..Settings::default() });
        let text = create_default().to_string();
        for (text, cause) in [
            (
                create_listing("keccak", Settings::default()).to_string(),
                "algorithm keccak, and this run has scrypt",
            ),
            (
                with(Settings { dialect: Some(Dialect::Nvidia), ..Settings::default() }),
                "form nvidia",
            ),
            (
                with_sizes(WorkerConfig { worksize: Some(32), ..WorkerConfig::default() }),
                "group size 32",
            ),
            (
                with_sizes(WorkerConfig { lookup_gap: Some(2), ..WorkerConfig::default() }),
                "lookup gap 2",
            ),
            (
                text.replace("#define GROUP_SIZE ", "#define GROUP_SIZE 9"),
                "defines a group size of 9",
            ),
            ("// Kernel 90 of 99\nx".into(), "a kernel count of 99"),
            ("// Kernel 0 of 1\nx".into(), "line 1: there is no kernel 0"),
            ("// Kernel 1 of 1\n\n".into(), "has no source"),
            (text.repeat(2), "kernel 1 comes twice"),
            (format!("#define X\n{text}"), "line 1 does not come under a heading"),
            (String::new(), "lacks a heading"),
        ] {
            let message = apply_override(&text, create_default()).unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
        let mut digests = create_default();
        digests.options.output = Output::Digests;
        assert!(apply_override(&text, digests).unwrap_err().contains("whole digests"));
        let by_height = create_listing("kawpow", Settings::default());
        assert!(
            apply_override(&by_height.to_string(), by_height).unwrap_err().contains("block height")
        );
    }
}
