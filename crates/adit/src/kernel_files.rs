//! The tuning file and the kernel override.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use config::DeviceSettings;
use devices::DeviceError;
use devices::opencl::{self, KernelOverride, Settings, TuningFile};
use tracing::warn;

type Contents = (Option<Arc<TuningFile>>, Option<Arc<KernelOverride>>);

pub struct KernelFiles {
    tuning_file: Option<PathBuf>,
    no_tuning: bool,
    kernel_override: Option<PathBuf>,
    /// Read once, so that each error is logged once and a pipe can be used as a file.
    contents: OnceLock<Contents>,
}

impl KernelFiles {
    pub fn new(settings: &DeviceSettings) -> Self {
        let DeviceSettings { tuning_file, no_tuning, kernel_override, .. } = settings.clone();
        Self { tuning_file, no_tuning, kernel_override, contents: OnceLock::new() }
    }

    /// Adds both files to `settings`. An invalid tuning file only causes a warning.
    pub fn add_to_settings(&self, settings: Settings) -> Result<Settings, DeviceError> {
        let (tuning_file, kernel_override) = match self.contents.get() {
            Some(files) => files.clone(),
            None => {
                let kernel_override =
                    self.kernel_override.as_deref().map(KernelOverride::read).transpose()?;
                self.contents
                    .get_or_init(|| (self.read_tuning_or_warn(), kernel_override.map(Arc::new)))
                    .clone()
            }
        };
        Ok(Settings { tuning_file, kernel_override, ..settings })
    }

    /// Rereads the tuning file. `None` with `--no-tuning`, or without a home directory.
    pub fn read_tuning(&self) -> Result<Option<Arc<TuningFile>>, DeviceError> {
        self.get_tuning_path().map(|path| TuningFile::read(&path).map(Arc::new)).transpose()
    }

    pub fn get_tuning_path(&self) -> Option<PathBuf> {
        self.tuning_file
            .clone()
            .or_else(opencl::get_default_tuning_path)
            .filter(|_| !self.no_tuning)
    }

    fn read_tuning_or_warn(&self) -> Option<Arc<TuningFile>> {
        if let Some(path) = self.tuning_file.as_ref().filter(|it| !self.no_tuning && !it.exists()) {
            warn!("tuning file {} does not exist; using the defaults", path.display());
        }
        self.read_tuning().inspect_err(|error| warn!("{error}; using the defaults")).ok()?
    }
}
